//! Makes the `tests` check, which counts the cases of test reports. A skip is never a pass.

use super::finding::{CountedTests, FailedCase, Observed};
use super::reports::{self, Case, Report, Status};
use super::step_output::{CheckInput, StepOutput};
use crate::config::Tests;
use crate::evidence::receipt::{RETRIED_NAME_LIMIT, TestTotals};
use crate::support::template::Syntax;
use crate::support::text::Sample;

/// The most failed tests, and the most skipped ones, that a finding lists by name.
const LISTED_TEST_LIMIT: usize = 100;
/// The most failed tests whose details a finding keeps.
const DETAILED_TEST_LIMIT: usize = 20;

/// Says what the check wants, as in "at least 40 passed, none failed".
pub fn describe(tests: &Tests) -> String {
    let mut wanted = format!("at least {} passed", tests.min_passed.unwrap_or(1));
    if let Some(most) = tests.max_skipped {
        wanted += &format!(", at most {most} skipped");
    }
    if tests.known_failures.is_empty() {
        wanted + ", none failed"
    } else {
        wanted + ", only known failures"
    }
}

/// Adds up the reports in all inputs, and holds the totals against `tests`.
pub fn evaluate(
    tests: &Tests,
    inputs: &[CheckInput],
    output: &StepOutput,
) -> Result<Observed, Observed> {
    let mut report = Report::default();
    for input in inputs {
        report.append(read_report(input, output)?);
    }
    let [passed, failed, skipped] = report.counts();
    let mut found = format!("{passed} passed, {failed} failed, {skipped} skipped");
    let retried = report.passed_on_retry().count();
    if retried > 0 {
        found += &format!("; {retried} passed only on a retry");
    }

    let mut known_names = Vec::new();
    for (template, reason) in &tests.known_failures {
        let name = output.render(Syntax::Text, template)?;
        if report
            .with(Status::Failed)
            .any(|case| case.is_called(&name))
        {
            let shown = output.shown(Syntax::Text, template);
            found += &format!("; {shown} is a known failure ({reason})");
        }
        known_names.push(name);
    }
    let (known, unknown): (Vec<_>, Vec<_>) = report
        .with(Status::Failed)
        .partition(|case| known_names.iter().any(|name| case.is_called(name)));

    let holds = report.counts() != [0; 3]
        && passed >= tests.min_passed.unwrap_or(1)
        && tests.max_skipped.is_none_or(|most| skipped <= most)
        && unknown.is_empty();
    let mut observed = Observed::new(holds, found);
    if !unknown.is_empty() {
        let names: Vec<_> = unknown.iter().map(|case| case.name.as_str()).collect();
        // Without the last word, names that follow the totals would read as the skipped tests.
        let sentence = format!("{} failed", names.join(", "));
        observed = observed.showing(Sample::from_own_text(&sentence));
    }

    let mut counted = CountedTests {
        totals: TestTotals {
            passed,
            failed,
            skipped,
            retried,
        },
        failures: Vec::new(),
        retried_names: Vec::new(),
        skipped_names: Vec::new(),
    };
    if inputs.iter().all(|input| output.may_quote(input)) {
        counted.failures = list_failures(&unknown, &known);
        counted.retried_names = list_names(report.passed_on_retry(), RETRIED_NAME_LIMIT);
        counted.skipped_names = list_names(report.with(Status::Skipped), LISTED_TEST_LIMIT);
    }
    observed.tests = Some(Box::new(counted));
    Ok(observed)
}

fn list_names<'a>(cases: impl Iterator<Item = &'a Case>, limit: usize) -> Vec<Sample> {
    cases
        .take(limit)
        .filter_map(|case| sample_start(&case.name))
        .collect()
}

/// Whether this report can be read, and has a failed test that `known-failures` does not list.
pub fn has_unknown_failure(tests: &Tests, input: &CheckInput, output: &StepOutput) -> bool {
    let Ok(report) = read_report(input, output) else {
        return false;
    };
    let known_names: Vec<_> = tests
        .known_failures
        .keys()
        .filter_map(|template| output.render(Syntax::Text, template).ok())
        .collect();
    report
        .with(Status::Failed)
        .any(|case| !known_names.iter().any(|name| case.is_called(name)))
}

/// Lists the first failed tests, with the known failures last.
fn list_failures(unknown: &[&Case], known: &[&Case]) -> Vec<FailedCase> {
    let unknown = unknown.iter().filter_map(|case| failed_case(case));
    let known = known
        .iter()
        .filter_map(|case| failed_case(case))
        .map(|case| FailedCase {
            is_known: true,
            ..case
        });
    let mut failures: Vec<_> = unknown.chain(known).take(LISTED_TEST_LIMIT).collect();
    for failure in failures.iter_mut().skip(DETAILED_TEST_LIMIT) {
        failure.details = None;
    }
    failures
}

fn failed_case(case: &Case) -> Option<FailedCase> {
    Some(FailedCase {
        name: sample_start(&case.name)?,
        group: case.group.as_deref().and_then(sample_start),
        message: sample_start(&case.message)?,
        details: case.details.as_deref().and_then(sample_start),
        is_known: false,
    })
}

/// Samples a text without keeping more of it than may be shown.
fn sample_start(text: &str) -> Option<Sample> {
    Sample::from_own_text(text)?.detached()
}

fn read_report(input: &CheckInput, output: &StepOutput) -> Result<Report, Observed> {
    let bytes = input.open()?.read_whole()?;
    reports::read(&String::from_utf8_lossy(&bytes)).map_err(|why| {
        let refusal = Observed::error("an unusable report");
        if !output.may_quote(input) {
            return refusal;
        }
        let explanation = match input.name() {
            Some(name) => format!("{name}: {why}"),
            None => why,
        };
        refusal.showing(Sample::from_own_text(&explanation))
    })
}
