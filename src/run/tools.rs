//! Records which versions of its tools a lane tested, and blocks the lane if they will not do.

use super::launcher::Launcher;
use super::problem::Problem;
use super::{probe, pwsh};
use crate::config::Step;
use crate::evidence::receipt::ReasonKind;
use crate::lanes::{Lane, PlannedLane, env_name, name_versions, version_variable};
use crate::support::template::Variables;
use crate::support::version::Version;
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
            check_planned_version(tool, &version, launcher)?;
            check_requirement(tool, &version, launcher)?;
        }
    }
    Ok(())
}

fn check_planned_version(tool: &str, version: &str, launcher: &Launcher) -> Result<(), Problem> {
    let Some(planned) = launcher
        .planned_version(tool)
        .filter(|planned| *planned != version)
    else {
        return Ok(());
    };
    let variable = env_name(&version_variable(tool));
    let remedy = if launcher.lane.has_step_that_installs(tool) {
        format!("have the step with `installs` install ${variable}")
    } else if launcher.tools.folder_of(tool).is_some() {
        format!(
            "correct the `version` of `[tools.{tool}]`, or have a step with `installs` put ${variable} where the lane looks"
        )
    } else {
        format!("install that version, or give `[tools.{tool}]` a `package` or an `install`")
    };
    let message = format!("the lane finds {tool} `{version}`, and is to test {planned}; {remedy}");
    Err(Problem::new(ReasonKind::ToolVersion, message))
}

fn check_requirement(tool: &str, version: &str, launcher: &Launcher) -> Result<(), Problem> {
    let definition = &launcher.machine.config().tools[tool];
    let Some(requirement) = &definition.require else {
        return Ok(());
    };
    let range = launcher.render(requirement)?;
    if let Some(range) = definition.parse_range(&range)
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

/// Blocks a lane that is wanted only for a new upstream version, if its tracked tools turn out
/// to have versions that have a result together.
pub fn require_untested_version(
    versions: &Variables,
    planned: &PlannedLane,
) -> Result<(), Problem> {
    let Some(untested) = &planned.untested_version else {
        return Ok(());
    };
    let tracked = &planned.lane.tracked_tools;
    if !untested
        .settled
        .iter()
        .any(|settled| stand_for(settled, versions, planned))
    {
        return Ok(());
    }
    let mut already_tested = versions.clone();
    already_tested.retain(|tool, _| tracked.iter().any(|(name, _)| name == tool));
    let message = format!(
        "not run again on {}, which already has a result; {}",
        name_versions(&already_tested),
        untested.why
    );
    Err(Problem {
        started_for: Some(Box::new(untested.current.clone())),
        ..Problem::new(ReasonKind::ToolVersion, message)
    })
}

/// Whether a result on the `settled` versions is one for those that the lane has `found`. A version
/// that the plan has chosen, or that may be a fix, is wanted for itself and not for its level.
fn stand_for(settled: &[String], found: &Variables, planned: &PlannedLane) -> bool {
    let untested = planned.untested_version.as_ref();
    let may_be_fix = untested.is_some_and(|untested| untested.may_be_fix);
    settled
        .iter()
        .zip(&planned.lane.tracked_tools)
        .all(|(settled, (tool, track))| {
            let found = found.get(tool).and_then(|text| Version::parse(text));
            match Version::parse(settled).zip(found) {
                Some((settled, found)) if may_be_fix || planned.versions.contains_key(tool) => {
                    settled == found
                }
                Some((settled, found)) => settled.stands_for(&found, *track as usize),
                None => false,
            }
        })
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
