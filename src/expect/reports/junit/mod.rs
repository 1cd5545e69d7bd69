//! Reads JUnit XML by its test cases. A header's totals can take a pass away, but never add one.

mod testcase;
#[cfg(test)]
mod tests;
mod xml;

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::case::{Case, Report, Status};
use testcase::{FAILURES, FLAKES, SKIPS};
use xml::Element;

const SUITES: [&str; 2] = ["testsuites", "testsuite"];

pub fn read(text: &str) -> Result<Report, String> {
    let document = xml::parse(text)?;
    if document.find(&SUITES).is_none() {
        return Err("XML without a <testsuite>; have the runner write JUnit's format".to_owned());
    }
    Ok(Suite::read(&document, false)?.report)
}

/// The tests below an element, and how much of what its header may count they show.
#[derive(Default)]
struct Suite {
    report: Report,
    entries: usize,
    failures: usize,
    skips: usize,
}

impl Suite {
    fn read(element: &Element, in_pytest: bool) -> Result<Self, String> {
        let in_pytest =
            in_pytest || matches!(element.attribute("name"), Some("pytest" | "pytest tests"));
        let mut suite = Self::default();
        let mut own = Vec::new();
        for child in &element.children {
            if child.name == "testcase" {
                own.push((child, suite.note(child)));
            } else if FAILURES.contains(&&*child.name) {
                let message = testcase::message(child);
                let case = Case::new("an error outside any test", Status::Failed, message);
                suite.report.cases.push(case);
                suite.failures += 1;
            } else {
                suite.append(Self::read(child, in_pytest)?);
            }
        }
        // pytest leaves a case without a name for the test that it was interrupted in.
        own.retain(|(_, case)| !case.name.is_empty() || case.status != Status::Passed);
        if !in_pytest && suite.counts_every_entry(element) {
            suite
                .report
                .cases
                .extend(own.into_iter().map(|(_, case)| case));
        } else {
            suite.report.cases.extend(without_reruns(own));
        }
        if SUITES.contains(&&*element.name) {
            suite.hold_to_failures(element)?;
            suite.hold_to_skips(element);
            suite.hold_to_nodes_passes(element);
        }
        Ok(suite)
    }

    fn note(&mut self, element: &Element) -> Case {
        let case = testcase::read(element);
        let count = |names: &[&str]| {
            let children = element.children.iter();
            children
                .filter(|child| names.contains(&&*child.name))
                .count()
        };
        self.entries += 1;
        self.failures +=
            count(&FLAKES) + count(&FAILURES).max((case.status == Status::Failed).into());
        self.skips += count(&SKIPS).max((case.status == Status::Skipped).into());
        case
    }

    fn append(&mut self, inner: Self) {
        self.report.append(inner.report);
        self.entries += inner.entries;
        self.failures += inner.failures;
        self.skips = self.skips.saturating_add(inner.skips);
    }

    /// Whether the runner says that cases of the same name are different tests.
    fn counts_every_entry(&self, element: &Element) -> bool {
        let is_entry = |child: &&Element| matches!(&*child.name, "testcase" | "testsuite");
        let direct = element.children.iter().filter(is_entry).count();
        let header = element.number("tests");
        [Some(self.entries), Some(direct)].contains(&header)
            || node_total(element, "tests").is_some()
    }

    fn hold_to_failures(&self, element: &Element) -> Result<(), String> {
        let failures =
            testcase::claimed_failures(element).max(testcase::says_failed(element).into());
        // Node also counts each test that holds a failed one, so only zero means anything.
        let node_failed = ["fail", "cancelled"].map(|key| node_total(element, key) > Some(0));
        if failures.max(node_failed.contains(&true).into()) <= self.failures {
            return Ok(());
        }
        Err(format!(
            "line {}: a suite counts failures that none of its cases shows; look for a failed hook \
             or a crash in the runner's output",
            element.line
        ))
    }

    fn hold_to_skips(&mut self, element: &Element) {
        let counts = ["skipped", "skips", "skip", "disabled"].map(|key| element.number(key));
        let claimed = if element.children.iter().any(|child| child.name == "skipped") {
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
        let mut left = hidden;
        for case in passes.take(hidden.saturating_sub(unlisted)) {
            case.status = Status::Skipped;
            left -= 1;
        }
        self.report.unlisted_skips = self.report.unlisted_skips.saturating_add(left);
        self.skips = self.skips.max(claimed);
    }

    /// Node writes an empty suite as a passed case, but leaves it out of its own total.
    fn hold_to_nodes_passes(&mut self, element: &Element) {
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

/// One case for all the entries of a test. The worst decides, since pytest writes a failed try
/// like a pass.
fn without_reruns(entries: Vec<(&Element, Case)>) -> Vec<Case> {
    let mut cases = Vec::<Case>::new();
    let mut places = HashMap::new();
    for (element, case) in entries {
        match places.entry(["file", "classname", "name"].map(|key| element.attribute(key))) {
            Entry::Vacant(place) => {
                place.insert(cases.len());
                cases.push(case);
            }
            Entry::Occupied(place) if case.status > cases[*place.get()].status => {
                cases[*place.get()] = case;
            }
            Entry::Occupied(_) => {}
        }
    }
    cases
}
