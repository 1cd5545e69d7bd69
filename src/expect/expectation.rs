//! Makes every check of one expectation, except for its rubric.

use super::content;
use super::finding::{Finding, Observed};
use super::step_output::{CheckInput, StepOutput};
use super::unchanged::Baseline;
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

    let inputs = output.inputs(expected.subject());
    if let Some(glob) = &expected.files {
        findings.push(check_file_count(glob, expected.count, &inputs, output));
    }
    let inputs = inputs.unwrap_or_default();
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
    inputs: &Result<Vec<CheckInput>, Observed>,
    output: &StepOutput,
) -> Finding {
    let number = match count {
        Some(count) => format!("exactly {count}"),
        None => "at least 1".to_owned(),
    };
    let wanted = format!("{number} of the files {}", output.shown(Syntax::Text, glob));
    let inputs = match inputs {
        Ok(inputs) => inputs,
        Err(error) => return Finding::new("files", wanted, Err(error.clone())),
    };
    let holds = match count {
        Some(count) => inputs.len() == count,
        None => !inputs.is_empty(),
    };
    let names: Vec<_> = inputs.iter().filter_map(CheckInput::name).collect();
    let observed = Observed::new(holds, inputs.len()).listing(&names);
    Finding::new("files", wanted, Ok(observed))
}
