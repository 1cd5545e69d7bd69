//! The files that a lane wrote and that failed an expectation. They may say why.

use std::time::{Duration, SystemTime};

use crate::config::Expectation;
use crate::expect::{self, Input, StepOutput};
use crate::lanes::Lane;
use crate::support::text::Text;

/// File times come from a clock that may lag by this much.
const CLOCK_TICK: Duration = Duration::from_millis(10);

/// A time after every file that is there now, and before any that the lane will write.
pub fn dividing_time(lane: &Lane) -> SystemTime {
    let now = SystemTime::now();
    let mut expectations = lane.steps.iter().flat_map(|step| &step.expect);
    if expectations.any(is_about_file_content) {
        std::thread::sleep(CLOCK_TICK);
    }
    now
}

/// `None` if one of them cannot explain its failure: it is unreadable, or older than the lane.
pub fn failed_files(
    expectations: &[Expectation],
    produced: &StepOutput,
    since: SystemTime,
) -> Option<Vec<Text>> {
    let mut failed = Vec::new();
    for expected in expectations.iter().filter(|e| is_about_file_content(e)) {
        for input in produced.inputs(expected.subject()).ok()? {
            let Input::File(file) = &input else { continue };
            if expect::holds_for(expected, &input, produced) {
                continue;
            }
            if file.path.metadata().ok()?.modified().ok()? <= since {
                return None;
            }
            failed.push(input.open().ok()?);
        }
    }
    Some(failed)
}

/// Not a test report, where one test's spent quota would excuse every other failure.
fn is_about_file_content(expected: &Expectation) -> bool {
    expected.files.is_some() && expected.reads_text() && expected.tests.is_none()
}
