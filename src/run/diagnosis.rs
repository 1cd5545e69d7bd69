//! Finds out whether a failed step was in fact blocked, for example by a refused key.

use super::blocked_patterns::{BlockedPattern, PatternSearch};
use super::failed_files::failed_files;
use super::launcher::Launcher;
use super::problem::Problem;
use crate::config::{Step, compile_regex};
use crate::expect::Outputs;
use crate::support::cut;
use crate::support::template::Syntax;
use crate::support::text::Text;

/// What is known about a step that has failed.
pub struct FailedStep<'a> {
    pub step: &'a Step,
    pub outputs: Outputs,
    pub timed_out: bool,
    /// Whether the step came as far as its `expect`.
    pub was_checked: bool,
    /// Whether the relay saw its provider answer, so that a provider's words block nothing.
    pub was_served: bool,
}

/// Looks for a blocked pattern in what the step printed, and then in the files that failed its
/// expectations.
pub fn find_block(failed: FailedStep, launcher: &Launcher) -> Option<Problem> {
    let search = PatternSearch {
        gate_patterns: gate_patterns(launcher),
        uses_built_in: launcher.lane.settings.builtin_signals != Some(false) && !failed.was_served,
        timed_out: failed.timed_out,
        expected_texts: expected_texts(failed.step, launcher),
    };
    let mut block = search.find_in_output(&printed_texts(&failed.outputs, launcher));
    if block.is_none() && failed.was_checked {
        let files = files_that_failed(failed.step, failed.outputs, launcher)?;
        block = search.find_in_every_file(&files);
    }

    let secrets = launcher.secrets_of(failed.step);
    Some(Problem {
        suspect_secrets: secrets.map(|secret| secret.name.clone()).collect(),
        ..block?
    })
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
                is_retry_notice: false,
            });
        }
    }
    patterns
}

fn expected_texts(step: &Step, launcher: &Launcher) -> Vec<String> {
    step.expect
        .iter()
        .flat_map(|expected| [&expected.contains, &expected.equals])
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

fn files_that_failed(step: &Step, outputs: Outputs, launcher: &Launcher) -> Option<Vec<Text>> {
    let expectations = step.expect.clone();
    let output = launcher.step_output(outputs);
    let lane_start = launcher.started_at;
    let files = launcher
        .check_limit()
        .run_or_abandon(move || failed_files(&expectations, &output, lane_start));
    files.ok().flatten()
}
