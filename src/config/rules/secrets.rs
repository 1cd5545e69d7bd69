//! The rules for `[secrets.NAME]`.

use crate::config::{ConfigPlace, SecretOptions, stays_inside};
use crate::support::error::Result;

pub fn check(options: &SecretOptions, place: &ConfigPlace) -> Result<()> {
    if let Some(path) = &options.file {
        place.child("file").ensure(
            stays_inside(path),
            "a secret's file must lie inside the scratch HOME",
            "give a relative path without `~` or `..`, such as `.config/tool/auth.json`",
        )?;
    }
    if let Some(path) = &options.from {
        // pretag expands `~/`, but neither a bare `~` nor `~user`.
        let has_unknown_tilde = path.starts_with('~') && !path.starts_with("~/");
        place.child("from").ensure(
            !path.trim().is_empty() && !has_unknown_tilde,
            "this is not the path of a file",
            "start it with `~/` or `/`, or give it from the repository's root",
        )?;
    }
    if let Some(write_back) = &options.write_back {
        place.child("write-back").ensure(
            !write_back.run.is_blank(),
            "an empty command would store nothing",
            "give the command to run",
        )?;
    }
    let file = place.key("file", options.file.is_some());
    let rotates = place.key("rotates", options.rotates);
    let write_back = place.key("write-back", options.write_back.is_some());
    place.child("hosts").ensure(
        options.hosts.as_ref().is_none_or(|hosts| !hosts.is_empty()),
        "the key could go nowhere",
        "list the provider's host, or remove `hosts`",
    )?;
    place.key("hosts", options.hosts.is_some()).excludes(file)?;
    rotates.needs(file)?;
    write_back.needs(rotates)
}
