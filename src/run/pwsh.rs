//! Knows how to run a step's script in PowerShell, and which PowerShell will do.

use super::problem::Problem;
use crate::config::{Shell, ShortOrLong, Step};
use crate::evidence::receipt::ReasonKind;
use crate::support::version::{Version, versions_in};
use crate::sys::process::Launch;

pub const PROGRAM: &str = "pwsh";
/// The script that PowerShell is started with. It runs the step's script from `PRETAG_SCRIPT`.
const WRAPPER_SCRIPT: &str = include_str!("pwsh.ps1");
/// The first version that can stop at a failing native command.
const OLDEST_VERSION: &str = "7.4";

/// Returns the step's script, if it is for PowerShell.
pub fn script_of(step: &Step) -> Option<&str> {
    match (&step.run, step.shell) {
        (Some(ShortOrLong::Short(script)), Some(Shell::Pwsh)) => Some(script),
        _ => None,
    }
}

/// The command line that runs the script given to [`pass_script`].
pub fn arguments(in_terminal: bool) -> Vec<String> {
    let mut arguments = vec![PROGRAM, "-NoLogo", "-NoProfile"];
    // Outside a terminal nobody would answer a prompt.
    if !in_terminal {
        arguments.push("-NonInteractive");
    }
    arguments.extend(["-Command", WRAPPER_SCRIPT]);
    arguments.into_iter().map(String::from).collect()
}

/// Hands the script over in a variable, so that it needs neither quoting nor a file.
pub fn pass_script(launch: &mut Launch, script: &str) {
    disable_telemetry_and_updates(launch);
    set_variable(launch, "PRETAG_SCRIPT", script);
}

pub fn disable_telemetry_and_updates(launch: &mut Launch) {
    set_variable(launch, "POWERSHELL_TELEMETRY_OPTOUT", "1");
    set_variable(launch, "POWERSHELL_UPDATECHECK", "Off");
}

/// Whether `step` may find another PowerShell than the lane started with, because it sets its own
/// PATH or because one of the lane's steps installs PowerShell.
pub fn may_differ_for(step: &Step, lane_steps: &[Step]) -> bool {
    let mut installed = lane_steps.iter().flat_map(|step| &step.installs);
    let mut variables = step.env.keys();
    installed.any(|tool| tool == PROGRAM) || variables.any(|name| name.eq_ignore_ascii_case("PATH"))
}

/// Fails unless this output of `pwsh --version` names a version that is recent enough.
pub fn check_version(output: &str) -> Result<(), Problem> {
    let [version] = versions_in(output, "PowerShell")[..] else {
        return Err(missing("named no version"));
    };
    // A preview counts as its release.
    let release = Version::parse(version).map(|version| version.without_suffix());
    if release >= Version::parse(OLDEST_VERSION) {
        return Ok(());
    }
    let message = format!(
        "PowerShell {version} does not stop at a failing native command; install {OLDEST_VERSION} or later"
    );
    Err(Problem::new(ReasonKind::ToolVersion, message))
}

/// The problem of a missing PowerShell. `what_happened` says how `pwsh --version` failed.
pub fn missing(what_happened: &str) -> Problem {
    let message = format!(
        "`pwsh --version` {what_happened}; put PowerShell {OLDEST_VERSION} or later on the PATH"
    );
    Problem::new(ReasonKind::MissingTool, message)
}

fn set_variable(launch: &mut Launch, name: &str, value: &str) {
    launch.environment.retain(|(other, _)| other != name);
    launch.environment.push((name.to_owned(), value.into()));
}
