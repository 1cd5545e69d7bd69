//! Finds the files that a lane wrote and that failed an expectation, since they may show a block.

use std::time::{Duration, SystemTime};

use crate::config::Expectation;
use crate::expect::{self, CheckInput, StepOutput};
use crate::lanes::Lane;
use crate::support::text::Text;

/// File times come from a clock that may lag by this much.
const FILE_CLOCK_LAG: Duration = Duration::from_millis(10);

/// Returns a time after that of every existing file, and before that of any file the lane writes.
/// If the lane checks files, this waits for the file clock to catch up.
pub fn mark_lane_start(lane: &Lane) -> SystemTime {
    let now = SystemTime::now();
    let mut expectations = lane.steps.iter().flat_map(|step| &step.expect);
    if expectations.any(is_about_file_content) {
        std::thread::sleep(FILE_CLOCK_LAG);
    }
    now
}

/// Returns the content of each file that fails one of the expectations.
///
/// Returns `None` if any of them is unreadable or older than the lane, because nothing in such a
/// file can explain its failure.
pub fn failed_files(
    expectations: &[Expectation],
    output: &StepOutput,
    lane_start: SystemTime,
) -> Option<Vec<Text>> {
    let mut failed = Vec::new();
    for expected in expectations {
        if !is_about_file_content(expected) {
            continue;
        }
        for input in output.inputs(expected.subject()).ok()? {
            let CheckInput::File(file) = &input else {
                continue;
            };
            if expect::holds_for(expected, &input, output) {
                continue;
            }
            let modified = file.path.metadata().ok()?.modified().ok()?;
            if modified <= lane_start {
                return None;
            }
            failed.push(input.open().ok()?);
        }
    }
    Some(failed)
}

/// A test report does not count, or one test's spent quota would excuse every other failure in it.
fn is_about_file_content(expected: &Expectation) -> bool {
    expected.files.is_some() && expected.reads_text() && expected.tests.is_none()
}
