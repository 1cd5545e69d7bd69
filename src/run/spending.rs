//! Reads what a step spent.

use super::capture::take_capture;
use super::launcher::Launcher;
use crate::config::{Amount, SpendSource, Step};
use crate::evidence::receipt::Spend;
use crate::expect::{Finding, Observed, Outputs};
use crate::support::console;

/// Returns the step's spend, and the finding that the receipt shows for it.
///
/// An amount that cannot be read fails nothing. It is unknown, and a warning says where and why.
pub fn read(
    step: &Step,
    source: &SpendSource,
    outputs: Outputs,
    launcher: &Launcher,
) -> (Spend, Finding) {
    let limit = launcher.check_limit();
    let capture = source.as_capture();
    let output = launcher.step_output(outputs);
    let (wanted, amount) =
        match limit.run_or_abandon(move || take_capture("spend", &capture, &output)) {
            Ok((Some(text), finding)) => (finding.wanted, parse_amount(&text, launcher)),
            Ok((None, finding)) => (finding.wanted, Err(finding.observed.found)),
            Err(stop) => ("`spend`".to_owned(), Err(format!("unknown ({stop})"))),
        };

    let (spend, found) = match amount {
        Ok(amount) => (Spend::exactly(amount), amount.to_string()),
        Err(explanation) => {
            warn_of_unknown_spend(step, &explanation, launcher);
            (Spend::UNKNOWN, explanation)
        }
    };
    let observed = Observed::new(true, found);
    (spend, Finding::new("spend", wanted, Ok(observed)))
}

fn parse_amount(text: &str, launcher: &Launcher) -> Result<Amount, String> {
    // An amount is published as a number, where no redactor would mask it.
    let redactor = launcher.machine.redactor();
    if redactor.find_secret(text.as_bytes()).is_some() {
        return Err("unknown (a secret's value)".to_owned());
    }
    text.parse::<Amount>()
        .map_err(|why| format!("unknown ({why})"))
}

fn warn_of_unknown_spend(step: &Step, explanation: &str, launcher: &Launcher) {
    let lane = launcher.lane;
    let explanation = if launcher.may_withhold_output {
        "unknown"
    } else {
        explanation
    };
    let lane_place = lane.place(&launcher.machine.project.runbook.source);
    let message = format!("the spend of {} is {explanation}", lane.id);
    console::warn(step.place(&lane_place).child("spend").error(message));
}
