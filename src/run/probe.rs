//! Runs the command that prints a tool's version, and picks the version from its output.
//!
//! Where a function takes a `step`, the command runs with that step's `env`.

use std::time::Duration;

use super::launcher::Launcher;
use super::problem::Problem;
use super::pwsh;
use super::tool_command::tool_environment;
use super::variables::root_identifier;
use crate::config::{CommandLine, ShortOrLong, Step, compile_regex, first_match};
use crate::evidence::receipt::ReasonKind;
use crate::redact::MASK_START;
use crate::support::text::{Sample, Text, plain};
use crate::support::version::{Version, versions_in};
use crate::support::{cut, template};
use crate::sys::process::{Ending, Launch, Limit, Stop};

const PROBE_TIMEOUT: Duration = Duration::from_secs(60);
/// How much of a probe's output is searched for the version.
const OUTPUT_LIMIT: u64 = 1 << 20;
/// The same for `pwsh --version`, which prints one line.
const PWSH_OUTPUT_LIMIT: u64 = 1 << 10;
const LONGEST_VERSION: usize = 100;

/// Returns the version of the tool that the lane's commands find. If that is the one that the run
/// is planned on, it is spelled as in the plan.
pub fn installed_version(
    name: &str,
    step: Option<&Step>,
    launcher: &Launcher,
    limit: &Limit,
) -> Result<String, Problem> {
    let tool = &launcher.machine.config().tools[name];
    let launch = version_launch(name, step, launcher)?;
    let complaint =
        format!("{name} is not usable, so install it or correct `[tools.{name}]`; its probe");
    let output = run_probe(name, &launch, &complaint, launcher, limit)?;
    let candidates = candidates_in(name, tool.matches.as_deref(), &output)?;
    if let Some(planned) = launcher.planned_version(name)
        && candidates
            .iter()
            .any(|found| is_same_version(found, planned))
    {
        return Ok(planned.to_owned());
    }
    let version = only_candidate(name, candidates)?;

    let is_partly_masked = output.contains(&format!("{version}{MASK_START}"))
        || output.contains(&format!("{version}.{MASK_START}"));
    if is_partly_masked && tool.tracked_at().is_some() {
        let message = format!(
            "a part of the version of {name} is masked, so it cannot be tracked; narrow the pattern or change the secret"
        );
        return Err(Problem::new(ReasonKind::ToolVersion, message));
    }
    Ok(version)
}

/// Returns the version that the tool's `latest` prints, or without one the installed version.
pub fn latest_version(name: &str, launcher: &Launcher, limit: &Limit) -> Result<String, Problem> {
    let tool = &launcher.machine.config().tools[name];
    let Some(latest) = &tool.latest else {
        return installed_version(name, None, launcher, limit);
    };
    let launch = launcher.probe_launch(&filled_in(latest, launcher)?, None)?;
    let complaint = format!("the `latest` of `[tools.{name}]`");
    let output = run_probe(name, &launch, &complaint, launcher, limit)?;
    // `matches` is written for the tool's own banner, which `latest` need not print.
    let candidates = candidates_in(name, tool.matches.as_deref(), &output)
        .or_else(|_| candidates_in(name, None, &output))?;
    only_candidate(name, candidates)
}

/// Fails unless there is a PowerShell that is recent enough.
pub fn require_pwsh(
    step: Option<&Step>,
    launcher: &Launcher,
    limit: &Limit,
) -> Result<(), Problem> {
    let mut launch = launcher.probe_launch(&version_command(pwsh::PROGRAM), step)?;
    pwsh::disable_telemetry_and_updates(&mut launch);
    let mut process = launcher.spawn_silent(&launch, pwsh::PROGRAM)?;
    match process.wait(&limit.within("probe", Some(PROBE_TIMEOUT))) {
        Ok(Ending::Code(0)) => {
            let output = redacted_start(&process.stdout(), PWSH_OUTPUT_LIMIT, launcher)?;
            pwsh::check_version(&output)
        }
        Ok(ending) => Err(pwsh::missing(&format!("gave {ending}"))),
        Err(Stop::Timeout(_)) => Err(pwsh::missing("did not end")),
        Err(stop) => Err(stop.into()),
    }
}

/// The tool's `version`, or else its package manager's way to ask, or else `name --version`.
fn version_launch(name: &str, step: Option<&Step>, launcher: &Launcher) -> Result<Launch, Problem> {
    let tool = &launcher.machine.config().tools[name];
    let package = match (&tool.version, tool.upstream_package()) {
        (Some(command), _) => return launcher.probe_launch(&filled_in(command, launcher)?, step),
        (None, Some(package)) if tool.matches.is_none() && tool.install.is_none() => package,
        (None, _) => return launcher.probe_launch(&version_command(name), step),
    };
    let script = ShortOrLong::Short(package.manager.version.clone());
    let mut launch = launcher.probe_launch(&script, step)?;
    // A library is looked up from where the steps run.
    launch.folder = launcher.workspace.workdir.clone().into();
    let target = launcher
        .planned_version(name)
        .zip(launcher.tools.folder_of(name));
    launch
        .environment
        .retain(|(variable, _)| !variable.starts_with("TOOL_"));
    for (variable, value) in tool_environment(name, tool, target) {
        launch.environment.push((variable, value.into()));
    }
    Ok(launch)
}

fn filled_in(command: &CommandLine, launcher: &Launcher) -> Result<CommandLine, Problem> {
    match command {
        ShortOrLong::Short(script) => Ok(ShortOrLong::Short(fill_in_script(script, launcher)?)),
        arguments => Ok(arguments.clone()),
    }
}

/// Returns what the probe printed on both streams. If it fails, `complaint` opens the message.
fn run_probe(
    name: &str,
    launch: &Launch,
    complaint: &str,
    launcher: &Launcher,
    limit: &Limit,
) -> Result<String, Problem> {
    let mut process = launcher.spawn_silent(launch, name)?;
    let ending = process.wait(&limit.within("probe", Some(PROBE_TIMEOUT)));
    let output = process.stdout_then_stderr();

    let failure = match ending {
        Ok(Ending::Code(0)) => return redacted_start(&output, OUTPUT_LIMIT, launcher),
        Ok(ending) => format!("gave {ending}"),
        Err(timeout @ Stop::Timeout(_)) => timeout.to_string(),
        Err(stop) => return Err(stop.into()),
    };
    let message = format!("{complaint} {failure}");
    let sample = output.sample_tail().and_then(Sample::detached);
    Err(Problem::new(ReasonKind::MissingTool, message).with_sample(sample))
}

fn version_command(program: &str) -> CommandLine {
    ShortOrLong::Long(vec![program.to_owned(), "--version".to_owned()])
}

/// A probe's output is redacted before the version is cut from it, since a cut could
/// split a secret.
fn redacted_start(output: &Text, length: u64, launcher: &Launcher) -> Result<String, Problem> {
    let redactor = launcher.machine.redactor();
    let redacted = output
        .redact(0..length, &redactor, &mut Default::default())
        .map_err(Problem::environment)?;
    Ok(plain(&redacted).trim_start_matches('\u{feff}').to_owned())
}

/// Fills in a script only if every name in it is a variable of the lane, because tools have
/// `{{ … }}` formats of their own.
fn fill_in_script(script: &str, launcher: &Launcher) -> Result<String, Problem> {
    let names = template::names(script).unwrap_or_default();
    let mut used = launcher.variables.unmasked();
    used.retain(|name, _| names.contains(&root_identifier(name)));
    if used.is_empty() || used.len() < names.len() {
        return Ok(script.to_owned());
    }
    for (name, value) in &used {
        if !is_safe_in_shell(value) {
            return Err(Problem::environment(format!(
                "the value of `{name}` would be shell code in `{script}`; write `version` as a list of arguments"
            )));
        }
    }
    launcher.render(script)
}

fn is_safe_in_shell(value: &str) -> bool {
    value
        .chars()
        .all(|c| c.is_alphanumeric() || "-_./:@+=,%".contains(c))
}

/// What `pattern` matches. Without a pattern, what looks like the tool's version, or else the
/// first line.
fn candidates_in(name: &str, pattern: Option<&str>, output: &str) -> Result<Vec<String>, Problem> {
    let Some(pattern) = pattern else {
        let mut found = versions_in(output, name);
        if found.is_empty() {
            found.push(output.trim().lines().next().unwrap_or("unknown"));
        }
        return Ok(found.into_iter().map(shortened).collect());
    };
    if let Ok(regex) = compile_regex(pattern)
        && let Some(version) = first_match(&regex, output.as_bytes())
    {
        return Ok(vec![shortened(&version)]);
    }
    let message = format!("nothing that {name} printed fits its `matches`");
    Err(Problem::new(ReasonKind::ToolVersion, message).with_sample(Sample::from_own_text(output)))
}

fn shortened(version: &str) -> String {
    cut::head(version.trim(), LONGEST_VERSION)
}

/// Several candidates go into the sample, because a message holds none of a command's output.
fn only_candidate(name: &str, candidates: Vec<String>) -> Result<String, Problem> {
    if let [version] = &candidates[..] {
        return Ok(version.clone());
    }
    let message = format!(
        "{name} printed several versions; give `[tools.{name}]` a `matches` that picks its own"
    );
    let sample = Sample::from_own_text(&cut::list(&candidates, 10));
    Err(Problem::new(ReasonKind::ToolVersion, message).with_sample(sample))
}

/// A program may name its build where its package does not, or the other way round.
fn is_same_version(found: &str, planned: &str) -> bool {
    let (Some(found), Some(planned)) = (Version::parse(found), Version::parse(planned)) else {
        return false;
    };
    found == planned || found.without_build() == planned || found == planned.without_build()
}
