//! Runs a step's script in PowerShell.

use super::problem::Problem;
use crate::config::{Form, Shell, Step};
use crate::evidence::receipt::ReasonKind;
use crate::support::version::{satisfies, version_in};
use crate::sys::process::Launch;

pub const PROGRAM: &str = "pwsh";
const HOST: &str = include_str!("pwsh.ps1");
/// The first that can stop at a failing native command.
const OLDEST: &str = "7.4";
const QUIET: [(&str, &str); 2] = [
    ("POWERSHELL_TELEMETRY_OPTOUT", "1"),
    ("POWERSHELL_UPDATECHECK", "Off"),
];

/// The step's script, if it is for PowerShell.
pub fn script_of(step: &Step) -> Option<&str> {
    match (&step.run, step.shell) {
        (Some(Form::Short(script)), Some(Shell::Pwsh)) => Some(script),
        _ => None,
    }
}

/// Makes `launch` run the script. It goes through a variable, so it needs no quoting and no file.
pub fn running(script: &str, mut launch: Launch) -> Launch {
    let arguments = [PROGRAM, "-NoLogo", "-NoProfile"].into_iter();
    // Nobody would answer a prompt.
    let arguments = arguments.chain((!launch.terminal).then_some("-NonInteractive"));
    let arguments = arguments.chain(["-Command", HOST]);
    launch.arguments = arguments.map(String::from).collect();
    with_variables(quiet(launch), [("PRETAG_SCRIPT", script)])
}

/// Whether to look for PowerShell now. Asked with no step when the lane starts, and then before each
/// step, which may have another than the lane started with.
pub fn is_due(step: Option<&Step>, steps: &[Step]) -> bool {
    let is_installed =
        || (steps.iter().flat_map(|step| &step.installs)).any(|name| name == PROGRAM);
    let has_own = |step: &Step| {
        is_installed()
            || step
                .env
                .keys()
                .any(|name| name.eq_ignore_ascii_case("PATH"))
    };
    match step {
        Some(step) => script_of(step).is_some() && has_own(step),
        None => steps
            .iter()
            .any(|step| script_of(step).is_some() && !has_own(step)),
    }
}

/// Without telemetry and the check for updates.
pub fn quiet(launch: Launch) -> Launch {
    with_variables(launch, QUIET)
}

/// Blocks unless this answer to `pwsh --version` names one that will do.
pub fn accept(said: &str) -> Result<(), Problem> {
    let version = version_in(said, PROGRAM).ok_or_else(|| missing("named no version"))?;
    // A preview counts as its release.
    let release = version.split('-').next().unwrap_or_default();
    if satisfies(release, &format!(">={OLDEST}")) {
        Ok(())
    } else {
        Err(Problem::new(
            ReasonKind::ToolVersion,
            format!(
                "PowerShell {version} does not stop at a failing native command; install {OLDEST} or later"
            ),
        ))
    }
}

pub fn missing(why: &str) -> Problem {
    let message = format!("`pwsh --version` {why}; put PowerShell {OLDEST} or later on the PATH");
    Problem::new(ReasonKind::MissingTool, message)
}

fn with_variables<'a>(
    mut launch: Launch,
    variables: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Launch {
    for (name, value) in variables {
        launch.environment.retain(|(other, _)| other != name);
        launch.environment.push((name.to_owned(), value.into()));
    }
    launch
}
