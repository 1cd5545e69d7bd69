//! Reads what a step spent.

use super::capture::capture;
use super::launcher::Launcher;
use crate::config::{Amount, SpendSource, Step};
use crate::evidence::receipt::Spend;
use crate::expect::{Finding, Observed, Outputs};
use crate::support::console;
use crate::sys::process::Limit;

/// An amount that cannot be read fails nothing. It is unknown, and a warning says where and why.
pub fn read(
    step: &Step,
    source: &SpendSource,
    outputs: Outputs,
    launcher: &Launcher,
    limit: &Limit,
) -> (Spend, Finding) {
    let wanted = source.as_capture();
    let produced = launcher.step_output(outputs);
    let taken = limit.race(move || capture("spend", &wanted, &produced));
    let wanted = taken
        .as_ref()
        .map_or("`spend`".to_owned(), |(_, finding)| finding.wanted.clone());
    let amount = match taken {
        Err(stop) => Err(format!("unknown ({stop})")),
        Ok((None, finding)) => Err(finding.observed.found),
        Ok((Some(text), _))
            if launcher
                .machine
                .redactor()
                .find_secret(text.as_bytes())
                .is_some() =>
        {
            Err("unknown (a secret's value)".to_owned())
        }
        Ok((Some(text), _)) => text
            .parse::<Amount>()
            .map_err(|why| format!("unknown ({why})")),
    };
    let (spend, found) = match amount {
        Ok(amount) => (Spend::of(amount), amount.to_string()),
        Err(why) => {
            let lane = launcher.lane;
            let place = step.place(&lane.place(&launcher.machine.project.runbook.source));
            let shown = if launcher.is_discreet {
                "unknown"
            } else {
                &why
            };
            console::warn(
                place
                    .child("spend")
                    .error(format!("the spend of {} is {shown}", lane.id)),
            );
            (Spend::UNKNOWN, why)
        }
    };
    (
        spend,
        Finding::new("spend", wanted, Ok(Observed::new(true, found))),
    )
}
