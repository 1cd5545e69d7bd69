//! Counts the cases of test reports. A skip is never a pass.

use super::finding::{CountedTests, FailedCase};
use super::reports::{self, Case, Report, Status};
use super::step_output::Input;
use super::{Observed, StepOutput};
use crate::config::Tests;
use crate::evidence::receipt::TestTotals;
use crate::support::template::Syntax;
use crate::support::text::Sample;

const MOST_FAILURES: usize = 100;

pub fn wanted(tests: &Tests) -> String {
    let mut parts = vec![format!("at least {} passed", tests.min_passed.unwrap_or(1))];
    parts.extend(
        tests
            .max_skipped
            .map(|most| format!("at most {most} skipped")),
    );
    parts.push(if tests.known_failures.is_empty() {
        "none failed".to_owned()
    } else {
        "only known failures".to_owned()
    });
    parts.join(", ")
}

pub fn evaluate(
    tests: &Tests,
    inputs: &[Input],
    produced: &StepOutput,
) -> Result<Observed, Observed> {
    let mut report = Report::default();
    for input in inputs {
        report.append(read(input, produced)?);
    }
    let mut known = Vec::new();
    for (name, reason) in &tests.known_failures {
        known.push((produced.render(Syntax::Text, name)?, (name, reason)));
    }
    let is_known = |case: &Case| known.iter().any(|(name, _)| case.is_called(name));
    let (excused, unknown): (Vec<_>, _) = report.with(Status::Failed).partition(|c| is_known(c));

    let [passed, failed, skipped] = report.counts();
    let mut found = format!("{passed} passed, {failed} failed, {skipped} skipped");
    for (name, (written, reason)) in &known {
        if report.with(Status::Failed).any(|case| case.is_called(name)) {
            found += &format!(
                "; {} is a known failure ({reason})",
                produced.shown(Syntax::Text, written)
            );
        }
    }
    let enough = passed >= tests.min_passed.unwrap_or(1) && report.counts() != [0; 3];
    let holds =
        enough && unknown.is_empty() && tests.max_skipped.is_none_or(|most| skipped <= most);
    let may_quote = inputs.iter().all(|input| produced.may_quote(input));
    let failures = (unknown.iter().chain(&excused))
        .take(if may_quote { MOST_FAILURES } else { 0 })
        .filter_map(|case| failed_case(case, is_known(case)));
    let counted = CountedTests {
        totals: TestTotals {
            passed,
            failed,
            skipped,
        },
        failures: failures.collect(),
    };
    let names = unknown
        .iter()
        .map(|case| case.name.as_str())
        .collect::<Vec<_>>()
        .join(", ");
    // Alone after the totals, they would read as the skipped ones.
    let names = Sample::from_own_text(&format!("{names} failed")).filter(|_| !unknown.is_empty());
    Ok(Observed {
        tests: Some(counted.into()),
        ..Observed::new(holds, found).showing(names)
    })
}

fn failed_case(case: &Case, is_known: bool) -> Option<FailedCase> {
    let sample = |text: &str| Sample::from_own_text(text)?.detached();
    Some(FailedCase {
        name: sample(&case.name)?,
        group: case.group.as_deref().and_then(sample),
        message: sample(&case.message)?,
        is_known,
    })
}

fn read(input: &Input, produced: &StepOutput) -> Result<Report, Observed> {
    let bytes = input.open()?.read_whole()?;
    reports::read(&String::from_utf8_lossy(&bytes)).map_err(|why| {
        let place = input
            .name()
            .map_or(String::new(), |name| format!("{name}: "));
        let sample = Sample::from_own_text(&(place + &why)).filter(|_| produced.may_quote(input));
        Observed::error("an unusable report").showing(sample)
    })
}
