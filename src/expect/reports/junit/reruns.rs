//! Makes one test of the several cases that a runner writes when it runs a test again.

use indexmap::IndexMap;

use super::super::case::{Case, Status};
use super::xml::Element;

/// The runners whose tests have unique names, so that a repeated case is always another try.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TestRunner {
    /// It writes each failed try but the last like a pass.
    Pytest,
    /// gotestsum writes the failed tries, and then the pass.
    Go,
    Other,
}

impl TestRunner {
    pub fn that_wrote(suite: &Element) -> Option<Self> {
        if matches!(suite.attribute("name"), Some("pytest" | "pytest tests")) {
            return Some(Self::Pytest);
        }
        let properties = suite
            .children
            .iter()
            .find(|child| child.name == "properties")?;
        for property in &properties.children {
            if property.attribute("name") == Some("go.version") {
                return Some(Self::Go);
            }
        }
        None
    }
}

/// Returns one case for each test, in the order of their first entries.
pub fn merge_reruns(entries: Vec<(&Element, Case)>, runner: TestRunner) -> Vec<Case> {
    let mut tries_by_test = IndexMap::<_, Vec<Case>>::new();
    for (element, case) in entries {
        let identity = ["file", "classname", "name"].map(|key| element.attribute(key));
        tries_by_test.entry(identity).or_default().push(case);
    }
    tries_by_test
        .into_values()
        .filter_map(|tries| merge_tries(tries, runner))
        .collect()
}

/// The first of the worst tries decides, unless the tries are those of a retry that passed.
fn merge_tries(mut tries: Vec<Case>, runner: TestRunner) -> Option<Case> {
    if passed_on_retry(&tries, runner) {
        return Some(Case {
            was_retried: true,
            ..tries.pop()?
        });
    }
    // Of equal elements, `max_by_key` returns the last.
    tries.into_iter().rev().max_by_key(|case| case.status)
}

fn passed_on_retry(tries: &[Case], runner: TestRunner) -> bool {
    let status_of_failed_try = match runner {
        TestRunner::Pytest => Status::Passed,
        TestRunner::Go => Status::Failed,
        TestRunner::Other => return false,
    };
    let Some((last, earlier)) = tries.split_last() else {
        return false;
    };
    last.status == Status::Passed
        && !earlier.is_empty()
        && earlier
            .iter()
            .all(|case| case.status == status_of_failed_try)
}
