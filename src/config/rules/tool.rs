//! The rules for a `[tools.NAME]` table.

use crate::config::{ConfigPlace, PackageManager, RANGE_REMEDY, Tool, compile_regex};
use crate::support::error::Result;
use crate::support::template::{self, Variables, is_template};

pub fn check(name: &str, tool: &Tool, place: &ConfigPlace) -> Result<()> {
    check_package(tool, &place.child("package"))?;
    let track = place.key("track", tool.tracked_at().is_some());
    place.key("latest", tool.latest.is_some()).needs(track)?;
    let supports = place.key("supports", tool.supports.is_some());
    place
        .key("coverage", tool.coverage.is_some())
        .needs(supports)?;
    place.child("supports").ensure(
        tool.supports.is_none() || tool.has_list(),
        "a range can be checked only against the versions that exist",
        "give the tool a `package`, or a `versions` command",
    )?;
    for (key, range) in [("require", &tool.require), ("supports", &tool.supports)] {
        // A template is checked later, once each lane has filled it in.
        if let Some(range) = range {
            place.child(key).ensure(
                is_template(range) || tool.parse_range(range).is_some(),
                "this is not a version range",
                RANGE_REMEDY,
            )?;
        }
    }
    if let Some(pattern) = &tool.matches {
        place.child("matches").check(compile_regex(pattern))?;
    }
    check_commands(name, tool, place)
}

fn check_package(tool: &Tool, place: &ConfigPlace) -> Result<()> {
    let Some(package) = &tool.package else {
        return Ok(());
    };
    let managers = PackageManager::all();
    if let Some((manager, _)) = package.split_once(':')
        && !managers.contains_key(manager)
    {
        return Err(place.unknown_name("package manager", manager, managers.keys()));
    }
    place.ensure(
        tool.upstream_package().is_some(),
        "this is not a package manager and a package's name",
        "write it like `npm:@scope/name` or `pypi:name`, without a version",
    )
}

/// All lanes share what `versions` and `install` do, so neither can read a lane's variables.
fn check_commands(name: &str, tool: &Tool, place: &ConfigPlace) -> Result<()> {
    let install_variables = [format!("versions.{name}"), format!("tools.{name}")];
    let commands = [
        ("versions", &tool.versions, &[][..]),
        ("install", &tool.install, &install_variables[..]),
    ];
    for (key, command, names) in commands {
        let Some(command) = command else { continue };
        let place = place.child(key);
        place.ensure(
            !command.is_blank(),
            "this command is empty",
            "give the command to run",
        )?;
        let variables: Variables = names
            .iter()
            .map(|name| (name.clone(), String::new()))
            .collect();
        for argument in command.arguments() {
            place.ensure(
                template::render(argument, &variables).is_ok(),
                &format!("`{argument}` cannot be filled in, since all lanes share this command"),
                "write it as a string; `install` reads $TOOL_VERSION and $TOOL_DIR",
            )?;
        }
    }
    Ok(())
}
