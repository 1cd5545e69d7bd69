//! Says which steps pay, and reads what a step spent.

use super::capture::{describe_capture, find_values};
use super::launcher::Launcher;
use crate::config::{Amount, Capture, CaptureMethod, SpendSource, Step};
use crate::evidence::receipt::Spend;
use crate::expect::{Finding, Observed, Outputs, StepOutput};
use crate::lanes::Lane;
use crate::support::console;

/// Whether a budget that is reached keeps this step from starting, or from polling again.
///
/// Other steps still run, so that a lane which has done all its paying gets its result.
pub fn may_pay(lane: &Lane, index: usize) -> bool {
    let step = &lane.steps[index];
    if step.always || !starts_work(step) {
        return false;
    }
    if step.spend.is_some() || lane.is_uncounted() {
        return true;
    }
    // A later step that starts nothing may read what this one spends.
    let later = &lane.steps[index + 1..];
    let directly_after = later
        .iter()
        .take_while(|next| !starts_work(next))
        .filter(|next| next.r#await.is_none());
    let awaiting = later
        .iter()
        .filter(|next| step.background && next.r#await == step.name);
    directly_after
        .chain(awaiting)
        .any(|reader| reader.spend.is_some())
}

fn starts_work(step: &Step) -> bool {
    step.run.is_some() || !step.send.is_empty()
}

/// Returns the step's spend, and the finding that the receipt shows for it.
///
/// An amount that cannot be read fails nothing. It is unknown, and a warning says where and why.
pub fn read(
    step: &Step,
    source: &SpendSource,
    outputs: Outputs,
    launcher: &Launcher,
) -> (Spend, Finding) {
    let capture = source.as_capture();
    let output = launcher.step_output(outputs);
    let wanted = describe_capture("spend", &capture, &output);
    let takes_first_match = matches!(capture.method(), CaptureMethod::Match(_));
    let by_input = launcher
        .check_limit()
        .run_or_abandon(move || find_amounts(&capture, &output))
        .unwrap_or_else(|stop| vec![Err(Observed::error(stop))]);

    let mut spend = Spend::default();
    let mut first_error = None;
    for found in by_input {
        let mut texts = found.unwrap_or_else(|error| {
            first_error.get_or_insert(error);
            Vec::new()
        });
        if takes_first_match && texts.len() > 1 {
            let remark = "is its first match, and others differ; to add them up, use `jq`";
            warn(step, remark, launcher);
            texts.truncate(1);
        }
        let mut of_input = Spend::default();
        for text in texts {
            match parse_amount(&text, launcher).map(Spend::exactly) {
                Ok(total) if source.cumulative => of_input = of_input.with_running_total(total),
                Ok(part) => of_input = of_input.plus(part),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        spend = spend.plus(of_input);
    }

    let observed = match first_error {
        Some(error) => {
            spend.is_incomplete = true;
            warn_of_unknown_spend(step, &error, launcher);
            Observed::new(true, format!("unknown ({})", error.found)).showing(error.sample)
        }
        None => Observed::new(true, spend),
    };
    (spend, Finding::new("spend", wanted, Ok(observed)))
}

/// For each file or stream that `capture` reads, the texts of its amounts, or why it has none.
fn find_amounts(capture: &Capture, output: &StepOutput) -> Vec<Result<Vec<String>, Observed>> {
    let inputs = match output.inputs(capture.subject()) {
        Ok(inputs) if inputs.is_empty() => return vec![Err(Observed::error("no file"))],
        Ok(inputs) => inputs,
        Err(error) => return vec![Err(error)],
    };
    let mut by_input = Vec::new();
    for input in &inputs {
        let found = input
            .open()
            .and_then(|text| find_values(capture, output, &text, 2));
        by_input.push(match found {
            Ok(texts) if texts.iter().all(String::is_empty) => Err(Observed::error("no value")),
            Err(error) if !output.may_quote(input) => Err(Observed::error(error.found)),
            found => found,
        });
    }
    by_input
}

fn parse_amount(text: &str, launcher: &Launcher) -> Result<Amount, Observed> {
    // An amount is published as a number, where no redactor would mask it.
    let redactor = launcher.machine.redactor();
    if redactor.find_secret(text.as_bytes()).is_some() {
        return Err(Observed::error("a secret's value"));
    }
    text.parse::<Amount>().map_err(Observed::error)
}

fn warn_of_unknown_spend(step: &Step, error: &Observed, launcher: &Launcher) {
    let remark = match &error.sample {
        _ if launcher.may_withhold_output => "is unknown".to_owned(),
        Some(sample) => {
            let cause = sample.show(&launcher.machine.redactor());
            format!("is unknown ({}: {cause})", error.found)
        }
        None => format!("is unknown ({})", error.found),
    };
    warn(step, &remark, launcher);
}

fn warn(step: &Step, remark: &str, launcher: &Launcher) {
    let lane = launcher.lane;
    let lane_place = lane.place(&launcher.machine.project.runbook.source);
    let message = format!("the spend of {} {remark}", lane.id);
    console::warn(step.place(&lane_place).child("spend").error(message));
}
