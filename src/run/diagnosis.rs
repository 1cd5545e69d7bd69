//! Finds out whether a step was in fact blocked, for example by a refused key.

use super::blocked_patterns::BlockedPattern;
use super::failed_files::failed_files;
use super::last_error::{ProgramEnd, SignalSearch, shows_failed_test};
use super::launcher::Launcher;
use super::problem::Problem;
use crate::config::{Step, compile_regex};
use crate::expect::{self, Outputs};
use crate::support::cut;
use crate::support::template::Syntax;
use crate::support::text::Text;

/// What is known about a step that has failed, or whose command has exited with an error.
pub struct FailedStep<'a> {
    pub step: &'a Step,
    pub outputs: Outputs,
    pub timed_out: bool,
    pub exited_with_zero: bool,
    /// Whether the step came as far as its `expect`.
    pub was_checked: bool,
    /// Whether the relay saw its provider answer, so that a provider's words block nothing.
    pub was_served: bool,
}

/// Looks for a signal in what the step printed, and then in the files that failed its
/// expectations. A step with a failed test is never blocked by one.
pub fn find_block(failed: FailedStep, launcher: &Launcher) -> Option<Problem> {
    let search = SignalSearch {
        gate_patterns: gate_patterns(launcher),
        uses_built_in: launcher.lane.settings.builtin_signals != Some(false) && !failed.was_served,
        expected_texts: expected_texts(failed.step, launcher),
    };
    let printed = printed_texts(&failed.outputs, launcher);
    let block = match search.find_in_output(&printed, program_end(&failed)) {
        Some(block) => block,
        None if failed.was_checked => {
            search.find_in_every_file(&files_that_failed(&failed, launcher)?)?
        }
        None => return None,
    };
    if printed.iter().any(shows_failed_test) || has_report_with_failure(&failed, launcher) {
        return None;
    }

    let secrets = launcher.secrets_of(failed.step);
    Some(Problem {
        suspect_secrets: secrets.map(|secret| secret.name.clone()).collect(),
        ..block
    })
}

fn program_end(failed: &FailedStep) -> ProgramEnd {
    if failed.outputs.screen.is_some() {
        // A screen shows a prompt or a status line below its last message, however it ended.
        ProgramEnd::Other
    } else if failed.timed_out {
        ProgramEnd::Timeout
    } else if failed.exited_with_zero {
        ProgramEnd::Success
    } else {
        ProgramEnd::Other
    }
}

/// The gate's `signals`, without those that cannot be filled in or compiled.
fn gate_patterns(launcher: &Launcher) -> Vec<BlockedPattern> {
    let variables = launcher.variables.unmasked();
    let mut patterns = Vec::new();
    for signal in &launcher.lane.settings.signals {
        if let Ok(source) = Syntax::Regex.render(&signal.matches, &variables)
            && let Ok(regex) = compile_regex(&source)
        {
            let name = signal.name.clone();
            patterns.push(BlockedPattern {
                name: name.unwrap_or_else(|| cut::head(&signal.matches, 100)),
                kind: signal.kind,
                regex,
            });
        }
    }
    patterns
}

fn expected_texts(step: &Step, launcher: &Launcher) -> Vec<String> {
    step.expect
        .iter()
        .flat_map(|expected| [&expected.contains, &expected.equals, &expected.matches])
        .flatten()
        .filter_map(|template| launcher.render(template).ok())
        .collect()
}

/// The last screen of a terminal step, or both streams of any other step.
fn printed_texts(outputs: &Outputs, launcher: &Launcher) -> Vec<Text> {
    match &outputs.screen {
        Some(screen) => {
            let redactor = launcher.machine.redactor();
            let masked = redactor.screen(screen, &mut Default::default());
            vec![masked.as_str().into()]
        }
        None => vec![outputs.stdout.clone(), outputs.stderr.clone()],
    }
}

fn files_that_failed(failed: &FailedStep, launcher: &Launcher) -> Option<Vec<Text>> {
    let expectations = failed.step.expect.clone();
    let output = launcher.step_output(failed.outputs.clone());
    let files = launcher
        .check_limit()
        .run_or_abandon(move || failed_files(&expectations, &output));
    files.ok().flatten()
}

/// Reads the step's test reports, also if a wrong exit code kept them from being checked.
fn has_report_with_failure(failed: &FailedStep, launcher: &Launcher) -> bool {
    let expectations = failed.step.expect.clone();
    let output = launcher.step_output(failed.outputs.clone());
    let has_failure = launcher.check_limit().run_or_abandon(move || {
        expectations
            .iter()
            .any(|expected| expect::reports_failed_test(expected, &output))
    });
    has_failure.unwrap_or(true)
}
