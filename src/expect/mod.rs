//! Holds a step's output and files against its expectations.

mod content;
pub mod files;
mod finding;
pub mod judge;
mod reports;
mod step_output;
mod totals;
mod unchanged;

pub use content::compile;
pub use finding::{CountedTests, FailedCase, Finding, Observed};
pub use step_output::{Input, Outputs, StepOutput};
pub use unchanged::Baseline;

use crate::config::Expectation;
use crate::support::template::Syntax;

/// Every mechanical check of one expectation. `baseline` is what `unchanged` compares with.
pub fn evaluate(
    expected: &Expectation,
    baseline: Option<&Baseline>,
    produced: &StepOutput,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Some(path) = &expected.unchanged {
        let wanted = format!("{} to be unchanged", produced.shown(Syntax::Text, path));
        let observed = baseline.map_or(Err(Observed::error("no earlier state")), |before| {
            before.compare(produced)
        });
        findings.push(Finding::new("unchanged", wanted, observed));
    }
    if expected.files.is_none() && !expected.reads_text() {
        return findings;
    }
    let inputs = produced.inputs(expected.subject());
    if let Some(glob) = &expected.files {
        let number = expected
            .count
            .map_or("at least 1".to_owned(), |count| format!("exactly {count}"));
        let wanted = format!(
            "{number} of the files {}",
            produced.shown(Syntax::Text, glob)
        );
        let observed = inputs.as_ref().map_err(Observed::clone).map(|inputs| {
            let holds = expected
                .count
                .map_or(!inputs.is_empty(), |count| inputs.len() == count);
            let names: Vec<_> = inputs.iter().filter_map(|input| input.name()).collect();
            Observed::new(holds, inputs.len()).listing(&names)
        });
        findings.push(Finding::new("files", wanted, observed));
    }
    let inputs = inputs.unwrap_or_default();
    if expected.reads_text() && !inputs.is_empty() {
        findings.extend(content::evaluate(expected, &inputs, produced));
    } else if findings.is_empty() {
        findings.push(Finding::new(
            "from",
            "output to read".to_owned(),
            Err(Observed::error("none")),
        ));
    }
    findings
}

/// Whether this one input passes the expectation's checks of text.
pub fn holds_for(expected: &Expectation, input: &Input, produced: &StepOutput) -> bool {
    let findings = content::evaluate(expected, std::slice::from_ref(input), produced);
    findings.iter().all(|finding| finding.observed.holds)
}
