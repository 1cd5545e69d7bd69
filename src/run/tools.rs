//! Records which versions of its tools a lane tested, and blocks the lane if they will not do.

use super::launcher::Launcher;
use super::problem::Problem;
use super::{probe, pwsh};
use crate::config::Step;
use crate::evidence::receipt::ReasonKind;
use crate::lanes::{Lane, PlannedLane};
use crate::support::template::Variables;
use crate::support::version::{Version, VersionRange};
use crate::sys::process::Limit;

/// Probes the tools that `installer` is the last step to install, and checks their `require`.
/// Without an `installer`, it does so for the tools that no step installs.
pub fn record_versions(
    versions: &mut Variables,
    installer: Option<&Step>,
    launcher: &Launcher,
    limit: &Limit,
) -> Result<(), Problem> {
    for tool in &launcher.lane.settings.tools {
        let is_due = match (last_installer(launcher.lane, tool), installer) {
            (Some(last), Some(step)) => std::ptr::eq(last, step),
            (None, None) => true,
            _ => false,
        };
        if is_due {
            let version = probe::installed_version(tool, installer, launcher, limit)?;
            versions.insert(tool.clone(), version.clone());
            check_requirement(tool, &version, launcher)?;
        }
    }
    Ok(())
}

fn check_requirement(tool: &str, version: &str, launcher: &Launcher) -> Result<(), Problem> {
    let Some(requirement) = &launcher.machine.config().tools[tool].require else {
        return Ok(());
    };
    let range = launcher.render(requirement)?;
    if let Some(range) = VersionRange::parse(&range)
        && Version::parse(version).is_some_and(|version| range.admits(&version))
    {
        return Ok(());
    }
    let message = format!(
        "{tool} is `{version}`, and the gate requires `{}`",
        launcher.render_masked(requirement)
    );
    Err(Problem::new(ReasonKind::ToolVersion, message))
}

/// Probes the recorded tools again, with the `env` of `step` if one is given.
///
/// A version that has changed is forgotten and blocks the lane, because it is unknown which one
/// the steps tested. A tool that is gone keeps its version, which is still the one that they saw.
pub fn confirm_versions(
    versions: &mut Variables,
    step: Option<&Step>,
    launcher: &Launcher,
    limit: &Limit,
) -> Result<(), Problem> {
    let mut result = Ok(());
    for (tool, recorded) in versions.clone() {
        // The step that installed the tool may have had a PATH of its own.
        let step = step.or(last_installer(launcher.lane, &tool));
        if let Ok(current) = probe::installed_version(&tool, step, launcher, limit)
            // A secret that was learnt meanwhile is masked only in the current version.
            && current != *launcher.machine.redactor().text(&recorded)
        {
            versions.shift_remove(&tool);
            let message = format!(
                "{tool} was `{recorded}` and then `{current}`; give the step that installs it `installs = [\"{tool}\"]`, or keep it from updating itself"
            );
            result = Err(Problem::new(ReasonKind::ToolVersion, message));
        }
    }
    result
}

/// Blocks a lane that is wanted only for a new upstream version, if every tracked tool turns out
/// to have a version that has a result already.
pub fn require_untested_version(
    versions: &Variables,
    planned: &PlannedLane,
) -> Result<(), Problem> {
    let Some(untested) = &planned.untested_version else {
        return Ok(());
    };
    let mut already_tested = Vec::new();
    for ((tool, track), tested_levels) in planned.lane.tracked_tools.iter().zip(&untested.settled) {
        if let Some(text) = versions.get(tool)
            && let Some(version) = Version::parse(text)
            && tested_levels.contains(&version.leading_numbers(*track as usize))
        {
            already_tested.push(format!("{tool} {text}"));
        } else {
            return Ok(());
        }
    }
    let message = format!(
        "not run again on {}, which already has a result; {}",
        already_tested.join(", "),
        untested.why
    );
    Err(Problem::new(ReasonKind::ToolVersion, message))
}

/// Blocks the lane if a step needs the PowerShell that the lane starts with, and that will not do.
pub fn require_pwsh_at_start(launcher: &Launcher, limit: &Limit) -> Result<(), Problem> {
    let steps = &launcher.lane.steps;
    let is_needed = steps
        .iter()
        .any(|step| pwsh::script_of(step).is_some() && !pwsh::may_differ_for(step, steps));
    if is_needed {
        probe::require_pwsh(None, launcher, limit)?;
    }
    Ok(())
}

/// Does the same for a step whose PowerShell could not be checked when the lane started.
pub fn require_pwsh_before(step: &Step, launcher: &Launcher, limit: &Limit) -> Result<(), Problem> {
    if pwsh::script_of(step).is_some() && pwsh::may_differ_for(step, &launcher.lane.steps) {
        probe::require_pwsh(Some(step), launcher, limit)?;
    }
    Ok(())
}

fn last_installer<'a>(lane: &'a Lane, tool: &String) -> Option<&'a Step> {
    lane.steps.iter().rfind(|step| step.installs.contains(tool))
}
