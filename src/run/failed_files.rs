//! Finds the files that a lane wrote and that failed an expectation, since they may show a block.

use crate::config::Expectation;
use crate::expect::{self, CheckInput, StepOutput};
use crate::support::text::Text;

/// Returns the content of each file that fails one of the expectations.
///
/// Returns `None` if any of them is unreadable or older than the trial, because nothing in such a
/// file can explain its failure.
pub fn failed_files(expectations: &[Expectation], output: &StepOutput) -> Option<Vec<Text>> {
    let mut failed = Vec::new();
    for expected in expectations {
        // A test report does not count, or one test's spent quota would excuse every other failure.
        if expected.files.is_none() || !expected.reads_text() || expected.tests.is_some() {
            continue;
        }
        for input in output.inputs(expected.subject()).ok()? {
            let CheckInput::File(file) = &input else {
                continue;
            };
            if expect::holds_for(expected, &input, output) {
                continue;
            }
            if !output.origin.was_written(&file.path) {
                return None;
            }
            failed.push(input.open().ok()?);
        }
    }
    Some(failed)
}
