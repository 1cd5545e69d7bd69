//! Makes every check of one expectation, except for its rubric.

use super::finding::{Finding, Observed};
use super::origin::SortedFiles;
use super::step_output::{CheckInput, StepOutput};
use super::unchanged::Baseline;
use super::{content, totals};
use crate::config::Expectation;
use crate::support::template::Syntax;

/// Returns a finding for each check. `baseline` is what `unchanged` compares with.
pub fn evaluate(
    expected: &Expectation,
    baseline: Option<&Baseline>,
    output: &StepOutput,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Some(path) = &expected.unchanged {
        findings.push(check_unchanged(path, baseline, output));
    }
    if expected.files.is_none() && !expected.reads_text() {
        return findings;
    }

    let inputs = match &expected.files {
        Some(glob) => {
            let files = output.find_files(glob);
            findings.push(check_file_count(glob, expected.count, &files, output));
            let current = files.unwrap_or_default().current;
            current.into_iter().map(CheckInput::File).collect()
        }
        None => output.inputs(expected.subject()).unwrap_or_default(),
    };
    if expected.reads_text() && !inputs.is_empty() {
        findings.extend(content::evaluate(expected, &inputs, output));
    } else if expected.files.is_none() {
        let wanted = "output to read".to_owned();
        findings.push(Finding::new("from", wanted, Err(Observed::error("none"))));
    }
    findings
}

/// Whether this one input passes the expectation's checks of text.
pub fn holds_for(expected: &Expectation, input: &CheckInput, output: &StepOutput) -> bool {
    let findings = content::evaluate(expected, std::slice::from_ref(input), output);
    findings.iter().all(|finding| finding.observed.holds)
}

/// Whether one of the expectation's test reports has a failed test that is no known failure.
pub fn reports_failed_test(expected: &Expectation, output: &StepOutput) -> bool {
    let Some(tests) = &expected.tests else {
        return false;
    };
    let inputs = output.inputs(expected.subject()).unwrap_or_default();
    inputs
        .iter()
        .any(|input| totals::has_unknown_failure(tests, input, output))
}

fn check_unchanged(path: &str, baseline: Option<&Baseline>, output: &StepOutput) -> Finding {
    let wanted = format!("{} to be unchanged", output.shown(Syntax::Text, path));
    let observed = match baseline {
        Some(baseline) => baseline.compare(output),
        None => Err(Observed::error("no earlier state")),
    };
    Finding::new("unchanged", wanted, observed)
}

fn check_file_count(
    glob: &str,
    count: Option<usize>,
    files: &Result<SortedFiles, Observed>,
    output: &StepOutput,
) -> Finding {
    let number = match count {
        Some(count) => format!("exactly {count}"),
        None => "at least 1".to_owned(),
    };
    let wanted = format!("{number} of the files {}", output.shown(Syntax::Text, glob));
    let observed = match files {
        Ok(files) => count_files(files, count),
        Err(error) => error.clone(),
    };
    Finding::new("files", wanted, Ok(observed))
}

/// Counts as a clean checkout would, and names the files that were passed over.
fn count_files(files: &SortedFiles, wanted: Option<usize>) -> Observed {
    let SortedFiles { current, left_over } = files;
    let holds = match wanted {
        // The step may have been meant to remove the old file.
        Some(0) => current.is_empty() && left_over.is_empty(),
        Some(count) => current.len() == count,
        None => !current.is_empty(),
    };
    if left_over.is_empty() {
        let names: Vec<_> = current.iter().map(|file| &file.name).collect();
        return Observed::new(holds, current.len()).listing(&names);
    }
    let mut found = format!(
        "{}, and {} left over from before this attempt",
        current.len(),
        left_over.len()
    );
    if !holds && wanted != Some(0) {
        found += " (a check reads only what a step writes or git tracks)";
    }
    let names: Vec<_> = left_over.iter().map(|file| &file.name).collect();
    Observed::new(holds, found).listing(&names)
}
