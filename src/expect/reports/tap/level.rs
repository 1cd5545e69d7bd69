//! Collects the test points at one indentation, and holds them against their plan.

use super::super::case::{Case, Status};
use super::diagnostics::Diagnostics;
use super::point::{Directive, Point};

#[derive(Default)]
pub struct Level {
    pub indent: usize,
    cases: Vec<Case>,
    /// The number of tests that the current report plans. Several reports may follow one another.
    plan: Option<usize>,
    /// Each point's number, and its line.
    numbers: Vec<(usize, usize)>,
    has_ended_a_report: bool,
}

impl Level {
    pub fn new(indent: usize) -> Self {
        Self {
            indent,
            ..Self::default()
        }
    }

    pub fn set_plan(&mut self, tests: usize, remark: &str, line: usize) -> Result<(), String> {
        if self.plan.is_some() {
            self.end_report(line)?;
        }
        self.plan = Some(tests);
        if tests == 0 && remark.to_lowercase().contains("skip") {
            self.cases.push(Case::new(remark, Status::Skipped, ""));
        }
        if tests == 0 || !self.numbers.is_empty() {
            self.end_report(line)?;
        }
        Ok(())
    }

    /// Notes a point's number. After a complete plan, the number 1 starts another report.
    pub fn add_number(&mut self, number: Option<usize>, line: usize) -> Result<(), String> {
        if number == Some(1) && self.plan == Some(self.numbers.len()) {
            self.end_report(line)?;
        }
        self.numbers
            .push((number.unwrap_or(self.numbers.len() + 1), line));
        Ok(())
    }

    /// Starts a report at a version line, after which a plan must come.
    pub fn begin_report(&mut self, line: usize) -> Result<(), String> {
        self.end_report(line)?;
        self.has_ended_a_report = false;
        Ok(())
    }

    /// Checks that the report has each number of its plan exactly once.
    fn end_report(&mut self, line: usize) -> Result<(), String> {
        let mut numbers = std::mem::take(&mut self.numbers);
        let plan = match self.plan.take() {
            Some(plan) => plan,
            None if numbers.is_empty() => return Ok(()),
            None => return Err(format!("line {line}: {NO_PLAN}")),
        };
        if plan != numbers.len() {
            return Err(format!(
                "line {line}: TAP planned {plan} tests and reported {}; did the runner finish?",
                numbers.len()
            ));
        }
        // Tests that run in parallel may report in any order.
        numbers.sort_unstable();
        let mut previous = 0;
        for (number, line) in numbers {
            if number == previous || number > plan {
                return Err(format!(
                    "line {line}: this test's number is repeated or outside the plan 1..{plan}, so \
                     another test is missing; keep other output out of the TAP"
                ));
            }
            previous = number;
        }
        self.has_ended_a_report = true;
        Ok(())
    }

    pub fn finish(mut self, line: usize) -> Result<Vec<Case>, String> {
        self.end_report(line)?;
        if self.has_ended_a_report {
            Ok(self.cases)
        } else {
            Err(format!("line {line}: {NO_PLAN}"))
        }
    }

    /// Adds a test, or the tests of a suite.
    pub fn add(&mut self, point: &Point, diagnostics: &Diagnostics, subtests: Option<Vec<Case>>) {
        let status = status(point, diagnostics);
        let name = match status {
            Status::Failed => &point.description,
            _ => &point.name,
        };
        let is_suite = subtests.is_some()
            || diagnostics.value("type") == Some("suite")
            || (point.is_timed && is_test_file(name));
        let mut subtests = subtests.unwrap_or_default();
        for case in &mut subtests {
            case.group.get_or_insert_with(|| name.clone());
            let is_excused = point.directive == Some(Directive::Todo);
            if status == Status::Skipped && (is_excused || case.status == Status::Passed) {
                case.status = status;
            }
        }
        // Node says when a suite failed by itself, as in a hook.
        let failure = diagnostics.value("failureType");
        let is_shown_by_subtests = match status {
            Status::Passed => is_suite,
            Status::Failed if failure.is_some_and(|kind| kind != "subtestsFailed") => false,
            _ => subtests.iter().any(|case| case.status >= status),
        };
        self.cases.extend(subtests);
        if !is_shown_by_subtests {
            let message = match status {
                Status::Failed => diagnostics.message(),
                Status::Passed | Status::Skipped => String::new(),
            };
            self.cases.push(Case::new(name, status, &message));
        }
    }
}

pub const NO_PLAN: &str =
    "neither JUnit XML, nor TAP with a plan such as `1..5`; was it cut short?";

fn status(point: &Point, diagnostics: &Diagnostics) -> Status {
    match (point.is_ok, point.directive) {
        (true, None) => Status::Passed,
        (false, None) => Status::Failed,
        // Bats writes a skip as `not ok`, and Node a test that throws after it has asked to skip.
        (false, Some(Directive::Skip)) if diagnostics.reports_error() => Status::Failed,
        // Bats has no TODO, so this is part of a name.
        (false, Some(Directive::Todo)) if diagnostics.is_bats_failure() => Status::Failed,
        (_, Some(_)) => Status::Skipped,
    }
}

/// Vitest reports a file without tests like a test.
fn is_test_file(name: &str) -> bool {
    let Some((stem, _extension)) = name.rsplit_once('.') else {
        return false;
    };
    !name.contains(' ') && (stem.ends_with(".test") || stem.ends_with(".spec"))
}
