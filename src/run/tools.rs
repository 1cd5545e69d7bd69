//! Probes the versions of a lane's tools: those that its steps saw.

use std::time::Duration;

use super::launcher::Launcher;
use super::problem::Problem;
use super::pwsh;
use crate::config::{Command, Form, Step, expression, first_match, is_range};
use crate::evidence::receipt::ReasonKind;
use crate::lanes::Planned;
use crate::redact::MASK_START;
use crate::support::cut;
use crate::support::template::{self, Variables, identifier};
use crate::support::text::{Sample, plain};
use crate::support::version::{Version, satisfies, version_in};
use crate::sys::process::{Ending, Limit};

const TIMEOUT: Duration = Duration::from_secs(60);

/// Notes the versions that `step` installs, or with no step those that no step installs.
pub fn probe(
    versions: &mut Variables,
    step: Option<&Step>,
    launcher: &Launcher,
    limit: &Limit,
) -> Result<(), Problem> {
    let lane = launcher.lane;
    let last_installer =
        |name: &String| lane.steps.iter().rfind(|step| step.installs.contains(name));
    let is_due = |name: &&String| {
        last_installer(name).map(std::ptr::from_ref) == step.map(std::ptr::from_ref)
    };
    for name in lane.settings.tools.iter().filter(is_due) {
        let version = read(name, step, launcher, limit)?;
        versions.insert(name.clone(), version.clone());
        let Some(written) = &launcher.machine.project.runbook.config.tools[name].require else {
            continue;
        };
        let range = launcher.render(written)?;
        if !is_range(&range) || !satisfies(&version, &range) {
            let message = format!(
                "{name} is `{version}`, and the gate requires `{}`",
                launcher.show(written)
            );
            return Err(Problem::new(ReasonKind::ToolVersion, message));
        }
    }
    Ok(())
}

/// Blocks unless the step, or with none the lane, has the PowerShell that it needs.
pub fn require_pwsh(
    step: Option<&Step>,
    launcher: &Launcher,
    limit: &Limit,
) -> Result<(), Problem> {
    if !pwsh::is_due(step, &launcher.lane.steps) {
        return Ok(());
    }
    let command = Form::Long(vec![pwsh::PROGRAM.to_owned(), "--version".to_owned()]);
    let launch = pwsh::quiet(launcher.probe_launch(&command, step)?);
    let mut process = launcher.spawn(&launch, pwsh::PROGRAM, false)?;
    match process
        .wait(&limit.within("probe", Some(TIMEOUT)))
        .map_err(Problem::from)
    {
        Ok(Ending::Code(0)) => {}
        Ok(ending) => return Err(pwsh::missing(&format!("gave {ending}"))),
        Err(problem) if problem.kind == ReasonKind::Timeout => {
            return Err(pwsh::missing("did not end"));
        }
        Err(problem) => return Err(problem),
    }
    let redactor = launcher.machine.redactor();
    let said = process
        .stdout()
        .redact(0..1 << 10, &redactor, &mut Default::default());
    pwsh::accept(&plain(&said.map_err(Problem::environment)?))
}

/// Forgets each version that is another by now, since it is unknown which one the steps tested.
/// A tool that is gone was still the one that they saw.
pub fn confirm(
    versions: &mut Variables,
    step: Option<&Step>,
    launcher: &Launcher,
    limit: &Limit,
) -> Result<(), Problem> {
    let mut changed = Ok(());
    versions.retain(|name, before| {
        // The step that installed it may have had a PATH of its own.
        let installer = launcher.lane.steps.iter().rfind(|step| step.installs.contains(name));
        let Some(now) = read(name, step.or(installer), launcher, limit).ok().filter(|now| now != before) else {
            return true;
        };
        let message = format!(
            "{name} was `{before}` and then `{now}`; give the step that installs it `installs = [\"{name}\"]`, or keep it from updating itself"
        );
        changed = Err(Problem::new(ReasonKind::ToolVersion, message));
        false
    });
    changed
}

/// Stops a lane that is wanted only for a new upstream version, if what it got is not new.
pub fn is_news(versions: &Variables, planned: &Planned) -> Result<(), Problem> {
    let (Some(lag), tracked) = (&planned.lag, &planned.lane.tracked) else {
        return Ok(());
    };
    let settled = tracked
        .iter()
        .zip(&lag.settled)
        .map(|((tool, track), levels)| {
            let version = versions.get(tool)?;
            levels
                .contains(&Version::parse(version)?.level(*track as usize))
                .then(|| format!("{tool} {version}"))
        });
    match settled.collect::<Option<Vec<_>>>() {
        None => Ok(()),
        Some(here) => Err(Problem::new(
            ReasonKind::ToolVersion,
            format!(
                "not run again on {}, which has its result; {}",
                here.join(", "),
                lag.why
            ),
        )),
    }
}

/// A script is a template only if all that it names is the lane's: tools have `{{ … }}` formats too.
fn filled_in(script: &str, launcher: &Launcher) -> Result<Command, Problem> {
    let names = template::names(script).unwrap_or_default();
    let variables = launcher.values.real();
    let used: Vec<_> = variables
        .iter()
        .filter(|(name, _)| names.contains(&identifier(name.split('.').next().unwrap_or(name))))
        .collect();
    if used.is_empty() || used.len() < names.len() {
        return Ok(Form::Short(script.to_owned()));
    }
    let is_text = |value: &str| {
        value
            .chars()
            .all(|c| c.is_alphanumeric() || "-_./:@+=,%".contains(c))
    };
    match used.iter().find(|(_, value)| !is_text(value)) {
        None => launcher.render(script).map(Form::Short),
        Some((name, _)) => Err(Problem::environment(format!(
            "the value of `{name}` would be shell code in `{script}`; write `version` as a list of arguments"
        ))),
    }
}

fn read(
    name: &str,
    step: Option<&Step>,
    launcher: &Launcher,
    limit: &Limit,
) -> Result<String, Problem> {
    let tool = &launcher.machine.project.runbook.config.tools[name];
    let said = ask(name, tool.version.as_ref(), step, launcher, limit)?;
    let version = pick(name, tool.matches.as_ref(), &said)?;
    let is_cut = ["", "."]
        .iter()
        .any(|joint| said.contains(&format!("{version}{joint}{MASK_START}")));
    if is_cut && tool.track.is_some() {
        Err(Problem::new(
            ReasonKind::ToolVersion,
            format!(
                "a part of the version of {name} is masked, so it cannot be tracked; narrow the pattern or change the secret"
            ),
        ))
    } else {
        Ok(version)
    }
}

/// What `latest` says, else the installed version.
pub fn current(name: &str, launcher: &Launcher, limit: &Limit) -> Result<String, Problem> {
    let tool = &launcher.machine.project.runbook.config.tools[name];
    let Some(latest) = &tool.latest else {
        return read(name, None, launcher, limit);
    };
    let said = ask(name, Some(latest), None, launcher, limit)?;
    // `matches` is written for the tool's own banner, which `latest` need not print.
    pick(name, tool.matches.as_ref(), &said).or_else(|_| pick(name, None, &said))
}

/// What the command printed, redacted, since the version is a cut of it.
fn ask(
    name: &str,
    command: Option<&Command>,
    step: Option<&Step>,
    launcher: &Launcher,
    limit: &Limit,
) -> Result<String, Problem> {
    let command = match command {
        None => Form::Long(vec![name.to_owned(), "--version".to_owned()]),
        Some(Form::Short(script)) => filled_in(script, launcher)?,
        Some(arguments) => arguments.clone(),
    };
    let launch = launcher.probe_launch(&command, step)?;
    let mut process = launcher.spawn(&launch, name, false)?;
    let ending = process
        .wait(&limit.within("probe", Some(TIMEOUT)))
        .map_err(Problem::from);
    let output = process.stdout().then(&"\n".into()).then(&process.stderr());
    let missing = |why: String| {
        let message = format!(
            "{name} is not usable, so install it or correct `[tools.{name}]`; its probe {why}"
        );
        Err(Problem::new(ReasonKind::MissingTool, message)
            .showing(output.tail().and_then(Sample::detached)))
    };
    match ending {
        Ok(Ending::Code(0)) => {}
        Ok(ending) => return missing(format!("gave {ending}")),
        Err(problem) if problem.kind == ReasonKind::Timeout => return missing(problem.message),
        Err(problem) => return Err(problem),
    }

    let said = output.redact(
        0..1 << 20,
        &launcher.machine.redactor(),
        &mut Default::default(),
    );
    Ok(plain(&said.map_err(Problem::environment)?))
}

fn pick(name: &str, matches: Option<&String>, said: &str) -> Result<String, Problem> {
    let version = match matches {
        Some(pattern) => expression(pattern)
            .ok()
            .and_then(|e| first_match(&e, said.as_bytes())),
        None => Some(
            version_in(said, name)
                .unwrap_or(said.trim().lines().next().unwrap_or("unknown"))
                .to_owned(),
        ),
    };
    version
        .map(|version| cut::head(version.trim(), 100))
        .ok_or_else(|| {
            let message = format!("nothing that {name} printed fits its `matches`");
            Problem::new(ReasonKind::ToolVersion, message).showing(Sample::of(said))
        })
}
