//! The rules for a lane's `sandbox`.

use crate::config::{ConfigPlace, Home};
use crate::lanes::Lane;
use crate::support::error::Result;

/// `place` is that of the lane's gate.
pub fn check(lane: &Lane, place: &ConfigPlace) -> Result<()> {
    let Some(paths) = lane.settings.sandbox_paths() else {
        return Ok(());
    };
    place.child("home").ensure(
        lane.settings.home != Some(Home::Inherit),
        "a lane in a sandbox cannot have your home folder",
        "remove `home`, and list what the lane needs from there in the sandbox's `read`",
    )?;
    for path in paths.read.iter().chain(&paths.write) {
        let names_other_home = path.starts_with('~') && path != "~" && !path.starts_with("~/");
        place.child("sandbox").child(path).ensure(
            !path.is_empty() && !names_other_home && !path.contains(['*', '$', '\0']),
            &format!("the sandbox cannot open `{path}`"),
            "name one file or folder without `*` or `$`, such as `~/.nvm`, `/srv/data` or `target`",
        )?;
    }
    Ok(())
}
