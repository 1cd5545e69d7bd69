//! Talks to a background step: sends it lines, and listens to what it prints.

use std::time::{Duration, Instant};

use super::launcher::Launcher;
use super::problem::Problem;
use super::step::StepRun;
use crate::evidence::receipt::ReasonKind;
use crate::expect::Outputs;
use crate::sys::process::{LaterInput, Limit};

/// How long a line must stay unfinished before it is taken for a prompt.
const PROMPT_WAIT: Duration = Duration::from_millis(200);

/// Passes one line to the step's stdin, without waiting for the step to read it.
pub fn send_line(background: &mut StepRun, mut line: String) -> Result<(), Problem> {
    if !line.ends_with('\n') {
        line.push('\n');
    }
    if let Some(process) = &mut background.process
        && process.poll()?.is_none()
        && process.send(&LaterInput::Text(line)).is_ok()
    {
        return Ok(());
    }
    let name = background.name_template();
    let message = format!("`{name}` had ended before the line could be sent");
    Err(Problem::new(ReasonKind::Exit, message))
}

pub fn close_stdin(background: &mut StepRun) {
    if let Some(process) = &mut background.process {
        // This fails only if the command has ended, and then its stdin is closed already.
        let _ = process.send(&LaterInput::End);
    }
}

/// Waits until the listener's captures and expectations hold for what the background step has
/// printed since the last `listen`.
pub fn listen(
    listener: &mut StepRun,
    background: &mut StepRun,
    launcher: &mut Launcher,
    limit: &Limit,
) -> Result<(), Problem> {
    listener.begin_try(launcher);
    listener.calls = background.unheard.calls_or(&background.calls);
    let waited = wait_until_heard(listener, background, launcher, limit);
    background
        .unheard
        .skip(&listener.outputs(), launcher.open_call_window());

    listener.was_cut_short = waited.is_err();
    let Some(interruption) = waited? else {
        return listener.check_expectations(launcher);
    };
    listener.was_cut_short = interruption.kind != ReasonKind::Exit;
    // The last output may yet hold what was wanted.
    match listener.check_expectations(launcher) {
        Err(failure) => Err(interruption.with_last_failure(&failure)),
        Ok(()) if interruption.kind == ReasonKind::Exit => Ok(()),
        Ok(()) => Err(interruption),
    }
}

/// Returns what ended the wait, unless that was the wanted output. Either way the listener is left
/// with the output that it heard, and with its captures.
fn wait_until_heard(
    listener: &mut StepRun,
    background: &mut StepRun,
    launcher: &mut Launcher,
    limit: &Limit,
) -> Result<Option<Problem>, Problem> {
    let mut length = 0;
    let mut grew_at = Instant::now();
    loop {
        // Polling waits for a moment, and comes first so that no last words are missed.
        let interruption = match background.poll()? {
            Some(ending) => {
                let message = format!("`{}` gave {ending}", background.name_template());
                Some(Problem::new(ReasonKind::Exit, message))
            }
            None => limit.check().err().map(Problem::from),
        };
        let mut outputs = background.unheard.part_of(background.outputs());
        outputs.calls = listener.calls.json().as_str().into();
        if outputs.stdout.len() + outputs.stderr.len() > length {
            length = outputs.stdout.len() + outputs.stderr.len();
            grew_at = Instant::now();
        }
        if interruption.is_none() && grew_at.elapsed() < PROMPT_WAIT {
            outputs = whole_lines(outputs).map_err(Problem::environment)?;
        }

        listener.awaited_output = Some(outputs);
        listener.findings.clear();
        listener.take_captures(launcher)?;
        if interruption.is_some() || has_heard_enough(listener, launcher)? {
            return Ok(interruption);
        }
    }
}

fn has_heard_enough(listener: &StepRun, launcher: &Launcher) -> Result<bool, Problem> {
    if listener.require_no_failure().is_err() {
        return Ok(false);
    }
    let findings = listener.evaluate(&listener.step.expect, launcher)?;
    Ok(findings.iter().find_map(Problem::from_finding).is_none())
}

/// Leaves out a line that is still being written, so that neither a capture nor the next `listen`
/// gets half of it.
fn whole_lines(outputs: Outputs) -> std::io::Result<Outputs> {
    Ok(Outputs {
        stdout: outputs.stdout.whole_lines()?,
        stderr: outputs.stderr.whole_lines()?,
        ..outputs
    })
}
