//! Chooses the bash for a lane's scripts, and refuses one that could overlook a failure.

use super::problem::Problem;
use super::pwsh;
use crate::config::{CommandLine, ShortOrLong};
use crate::lanes::Lane;
use crate::support::environment::Environment;
use crate::sys::process::Bash;

/// Choosing a bash runs each one on the PATH, unconfined. In a sandbox a step may have put one
/// there, so the PATH's first is taken untried.
pub fn find_bash(lane: &Lane, environment: &Environment) -> Bash {
    if lane.has_sandbox() {
        Bash::untried()
    } else {
        Bash::find(environment.get("PATH"))
    }
}

/// Refuses a script whose failure the bash on this PATH could overlook.
pub fn require_strict_bash(
    lane: &Lane,
    command: &CommandLine,
    environment: &Environment,
) -> Result<(), Problem> {
    if let ShortOrLong::Short(script) = command
        && let Some(construct) = find_bash(lane, environment).would_overlook(script)
    {
        return Err(Problem::environment(format!(
            "this bash is older than 4.1, and does not stop at a failing `{construct}`; install a newer one (`brew install bash`), or follow each with `|| exit 1`"
        )));
    }
    Ok(())
}

/// Holds all steps to [`require_strict_bash`], so that a lane is refused before anything is spent.
pub fn require_strict_bash_for_steps(
    lane: &Lane,
    environment: &Environment,
) -> Result<(), Problem> {
    for step in &lane.steps {
        if let Some(command) = &step.run
            && pwsh::script_of(step).is_none()
        {
            require_strict_bash(lane, command, environment)?;
        }
    }
    Ok(())
}
