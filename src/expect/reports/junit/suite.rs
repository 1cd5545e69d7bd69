//! Counts suites by their test cases. A header's totals can take a pass away, but never add one.

use super::super::case::{Case, Report, Status};
use super::reruns::{TestRunner, merge_reruns};
use super::testcase::{self, FAILURES, FLAKES, SKIPS};
use super::xml::{self, Element};

const SUITES: [&str; 2] = ["testsuites", "testsuite"];

pub fn read(text: &str) -> Result<Report, String> {
    let document = xml::parse(text)?;
    if document.find(&SUITES).is_none() {
        return Err("XML without a <testsuite>; have the runner write JUnit's format".to_owned());
    }
    Ok(Suite::read(&document, TestRunner::Other)?.report)
}

/// The tests below an element.
#[derive(Default)]
struct Suite {
    report: Report,
    /// The number of `<testcase>` elements, to compare with a header's `tests`.
    entries: usize,
    /// The most failures that a header may count for what these elements show.
    failures: usize,
    /// The most skips that a header may count for what these elements show.
    skips: usize,
}

impl Suite {
    fn read(element: &Element, outer_runner: TestRunner) -> Result<Self, String> {
        let runner = TestRunner::that_wrote(element).unwrap_or(outer_runner);
        let mut suite = Self::default();
        let mut direct_cases = Vec::new();
        for child in &element.children {
            if child.name == "testcase" {
                let case = testcase::read(child);
                suite.count_entry(child, case.status);
                // pytest leaves a case without a name for the test that it was interrupted in.
                if !case.name.is_empty() || case.status != Status::Passed {
                    direct_cases.push((child, case));
                }
            } else if child.is_one_of(&FAILURES) {
                let message = testcase::message(child);
                let case = Case::new("an error outside any test", Status::Failed, message);
                suite.report.cases.push(case);
                suite.failures += 1;
            } else {
                suite.append(Self::read(child, runner)?);
            }
        }

        if runner == TestRunner::Other && suite.counts_every_entry(element) {
            let cases = direct_cases.into_iter().map(|(_, case)| case);
            suite.report.cases.extend(cases);
        } else {
            suite
                .report
                .cases
                .extend(merge_reruns(direct_cases, runner));
        }
        if element.is_one_of(&SUITES) {
            suite.require_claimed_failures(element)?;
            suite.apply_claimed_skips(element);
            suite.limit_to_nodes_passes(element);
        }
        Ok(suite)
    }

    fn count_entry(&mut self, testcase: &Element, status: Status) {
        let failures = testcase.count_children(&FAILURES);
        let skips = testcase.count_children(&SKIPS);
        self.entries += 1;
        self.failures += testcase.count_children(&FLAKES);
        // An attribute can give the status without any such child.
        self.failures += failures.max(usize::from(status == Status::Failed));
        self.skips += skips.max(usize::from(status == Status::Skipped));
    }

    fn append(&mut self, inner: Self) {
        self.report.append(inner.report);
        self.entries += inner.entries;
        self.failures += inner.failures;
        self.skips = self.skips.saturating_add(inner.skips);
    }

    /// Whether the runner says that cases of the same name are different tests.
    fn counts_every_entry(&self, element: &Element) -> bool {
        let direct = element.count_children(&["testcase", "testsuite"]);
        let header = element.number("tests");
        [Some(self.entries), Some(direct)].contains(&header)
            || node_total(element, "tests").is_some()
    }

    /// Refuses a suite whose header counts more failures than its cases show.
    fn require_claimed_failures(&self, element: &Element) -> Result<(), String> {
        // Node also counts each test that holds a failed one, so its totals only say "at least one".
        let claims_any = testcase::says_failed(element)
            || node_total(element, "fail") > Some(0)
            || node_total(element, "cancelled") > Some(0);
        let claimed = testcase::claimed_failures(element).max(usize::from(claims_any));
        if claimed <= self.failures {
            return Ok(());
        }
        Err(format!(
            "line {}: a suite counts failures that none of its cases shows; look for a failed hook \
             or a crash in the runner's output",
            element.line
        ))
    }

    /// Adds the skips that the header counts and that no case shows.
    fn apply_claimed_skips(&mut self, element: &Element) {
        let counts = ["skipped", "skips", "skip", "disabled"].map(|key| element.number(key));
        let claimed = if element.count_children(&["skipped"]) > 0 {
            self.entries.max(1)
        } else {
            counts.into_iter().flatten().max().unwrap_or(0)
        };
        let hidden = claimed.saturating_sub(self.skips);
        // Unless the suite has tests that it does not list, the skips are among its passes.
        let unlisted = element
            .number("tests")
            .unwrap_or(0)
            .saturating_sub(self.entries);
        let cases = self.report.cases.iter_mut();
        let passes = cases.filter(|case| case.status == Status::Passed);
        let mut unassigned = hidden;
        for case in passes.take(hidden.saturating_sub(unlisted)) {
            case.status = Status::Skipped;
            unassigned -= 1;
        }
        self.report.unlisted_skips = self.report.unlisted_skips.saturating_add(unassigned);
        self.skips = self.skips.max(claimed);
    }

    /// Node writes an empty suite as a passed case, but leaves it out of its own total.
    fn limit_to_nodes_passes(&mut self, element: &Element) {
        let Some(most) = node_total(element, "pass") else {
            return;
        };
        let mut passes = 0;
        self.report.cases.retain(|case| {
            passes += usize::from(case.status == Status::Passed);
            case.status != Status::Passed || passes <= most
        });
    }
}

/// The number in a comment such as `<!-- pass 7 -->`.
fn node_total(element: &Element, key: &str) -> Option<usize> {
    let mut comments = element.comments.iter().rev();
    comments.find_map(|text| {
        text.trim()
            .strip_prefix(key)?
            .strip_prefix(' ')?
            .parse()
            .ok()
    })
}
