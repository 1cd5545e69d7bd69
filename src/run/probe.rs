//! Runs the command that prints a tool's version, and picks the version from its output.
//!
//! Where a function takes a `step`, the command runs with that step's `env`.

use std::time::Duration;

use super::launcher::Launcher;
use super::problem::Problem;
use super::pwsh;
use super::variables::root_identifier;
use crate::config::{CommandLine, ShortOrLong, Step, compile_regex, first_match};
use crate::evidence::receipt::ReasonKind;
use crate::redact::MASK_START;
use crate::support::text::{Sample, Text, plain};
use crate::support::version::versions_in;
use crate::support::{cut, template};
use crate::sys::process::{Ending, Limit, Stop};

const PROBE_TIMEOUT: Duration = Duration::from_secs(60);
/// How much of a probe's output is searched for the version.
const OUTPUT_LIMIT: u64 = 1 << 20;
/// The same for `pwsh --version`, which prints one line.
const PWSH_OUTPUT_LIMIT: u64 = 1 << 10;
const LONGEST_VERSION: usize = 100;

/// The key of `[tools.NAME]` that a probe's command comes from.
#[derive(Clone, Copy)]
enum ProbeCommand {
    Version,
    Latest,
}

/// Returns the version of the tool that the lane's commands find.
pub fn installed_version(
    name: &str,
    step: Option<&Step>,
    launcher: &Launcher,
    limit: &Limit,
) -> Result<String, Problem> {
    let tool = &launcher.machine.config().tools[name];
    let output = run_probe(
        name,
        ProbeCommand::Version,
        tool.version.as_ref(),
        step,
        launcher,
        limit,
    )?;
    let version = pick_version(name, tool.matches.as_deref(), &output)?;

    let is_partly_masked = output.contains(&format!("{version}{MASK_START}"))
        || output.contains(&format!("{version}.{MASK_START}"));
    if is_partly_masked && tool.track.is_some() {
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
    let output = run_probe(
        name,
        ProbeCommand::Latest,
        Some(latest),
        None,
        launcher,
        limit,
    )?;
    // `matches` is written for the tool's own banner, which `latest` need not print.
    pick_version(name, tool.matches.as_deref(), &output)
        .or_else(|_| pick_version(name, None, &output))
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

/// Runs `command`, or else `name --version`, and returns what it printed on both streams.
fn run_probe(
    name: &str,
    key: ProbeCommand,
    command: Option<&CommandLine>,
    step: Option<&Step>,
    launcher: &Launcher,
    limit: &Limit,
) -> Result<String, Problem> {
    let command = match command {
        None => version_command(name),
        Some(ShortOrLong::Short(script)) => ShortOrLong::Short(fill_in_script(script, launcher)?),
        Some(arguments) => arguments.clone(),
    };
    let launch = launcher.probe_launch(&command, step)?;
    let mut process = launcher.spawn_silent(&launch, name)?;
    let ending = process.wait(&limit.within("probe", Some(PROBE_TIMEOUT)));
    let output = process
        .stdout()
        .followed_by(&"\n".into())
        .followed_by(&process.stderr());

    let failure = match ending {
        Ok(Ending::Code(0)) => return redacted_start(&output, OUTPUT_LIMIT, launcher),
        Ok(ending) => format!("gave {ending}"),
        Err(timeout @ Stop::Timeout(_)) => timeout.to_string(),
        Err(stop) => return Err(stop.into()),
    };
    let message = match key {
        ProbeCommand::Version => format!(
            "{name} is not usable, so install it or correct `[tools.{name}]`; its probe {failure}"
        ),
        ProbeCommand::Latest => format!("the `latest` of `[tools.{name}]` {failure}"),
    };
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
    Ok(plain(&redacted))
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

/// Picks what `pattern` matches. Without a pattern, picks what looks like a version, or else the
/// first line.
fn pick_version(name: &str, pattern: Option<&str>, output: &str) -> Result<String, Problem> {
    let Some(pattern) = pattern else {
        let version = match versions_in(output, name)[..] {
            [] => output.trim().lines().next().unwrap_or("unknown"),
            [version] => version,
            ref candidates => return Err(ambiguity(name, candidates)),
        };
        return Ok(cut::head(version.trim(), LONGEST_VERSION));
    };
    if let Ok(regex) = compile_regex(pattern)
        && let Some(version) = first_match(&regex, output.as_bytes())
    {
        return Ok(cut::head(version.trim(), LONGEST_VERSION));
    }
    let message = format!("nothing that {name} printed fits its `matches`");
    Err(Problem::new(ReasonKind::ToolVersion, message).with_sample(Sample::from_own_text(output)))
}

/// The candidates go into the sample, because a message holds none of a command's output.
fn ambiguity(name: &str, candidates: &[&str]) -> Problem {
    let message = format!(
        "{name} printed several versions; give `[tools.{name}]` a `matches` that picks its own"
    );
    let sample = Sample::from_own_text(&cut::list(candidates, 10));
    Problem::new(ReasonKind::ToolVersion, message).with_sample(sample)
}
