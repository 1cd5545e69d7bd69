//! Explains why a result is not a pass. A receipt says some things in several places, such as its
//! reason, its expectations and its output, and this says each of them once.

use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use super::wording::split_off_excerpt;
use crate::evidence::receipt::{
    CriterionReport, ExpectationReport, FailedTest, Outcome, Reason, Receipt, TestResults,
};
use crate::evidence::record::Record;
use crate::support::cut;
use crate::support::markdown::one_line;

/// The most bytes of the one-line summary.
const LINE_BYTES: usize = 240;

/// Why a result is not a pass. For a pass, all of it is empty.
#[derive(Serialize, Default)]
pub struct FailureDetail<'a> {
    /// What the reason's message says beyond `unmet`.
    pub message: Option<String>,
    /// The line of output that a rule matched, unless the message or an excerpt quotes it.
    pub matched_line: Option<&'a str>,
    pub unmet: Vec<UnmetExpectation<'a>>,
    /// The end of the output, unless another field quotes all of it.
    pub output: Option<&'a str>,
    /// A summary in one line.
    pub line: String,
}

/// An expectation that was checked and did not hold.
#[derive(Serialize)]
pub struct UnmetExpectation<'a> {
    pub step: &'a str,
    pub wanted: &'a str,
    /// What was found, in pretag's own words.
    pub found: &'a str,
    /// The output that `found` goes on to quote, starting with its colon. It may be empty.
    pub excerpt: &'a str,
    /// The failed tests, without those that are known to fail.
    pub tests: Vec<&'a FailedTest>,
    pub criteria: &'a [CriterionReport],
    pub test_results: Option<&'a TestResults>,
}

impl<'a> FailureDetail<'a> {
    pub fn from_receipt(receipt: &'a Receipt) -> Self {
        let Some(reason) = &receipt.reason else {
            return Self::default();
        };
        let output = receipt.failure.as_ref().map(|output| output.as_str());
        let trial = deciding_trial(receipt);
        let mut unmet = Vec::new();
        let mut message = reason.message.to_string();
        for step in receipt.steps.iter().filter(|step| step.trial == trial) {
            for expectation in &step.expectations {
                if matches!(expectation.outcome, Outcome::Fail | Outcome::Blocked) {
                    unmet.push(UnmetExpectation::new(&step.name, expectation, output));
                    let repeated =
                        format!("wanted {}, found {}", expectation.wanted, expectation.found);
                    message = message.replacen(&repeated, "", 1);
                }
            }
        }
        Self::new(reason, &message, unmet, output)
    }

    /// A record keeps no expectations, so its reason's message stays whole.
    pub fn from_record(record: &'a Record) -> Self {
        let Some(reason) = &record.reason else {
            return Self::default();
        };
        let output = record.failure.as_ref().map(|output| output.as_str());
        Self::new(reason, &reason.message, Vec::new(), output)
    }

    /// `message` is what is left of the reason's message without the `unmet` expectations.
    fn new(
        reason: &'a Reason,
        message: &str,
        unmet: Vec<UnmetExpectation<'a>>,
        output: Option<&'a str>,
    ) -> Self {
        let message = without_repeated_excerpt(message.trim_matches([';', ' ']), output);
        let mut detail = Self {
            message: if message.is_empty() {
                None
            } else {
                Some(message.to_owned())
            },
            matched_line: None,
            line: summary_line(reason, &unmet, output),
            unmet,
            output: None,
        };
        if let Some(line) = &reason.line
            && !detail.quotes(line)
        {
            detail.matched_line = Some(line);
        }
        if let Some(output) = output.map(without_partial_first_line)
            && !detail.quotes(output)
            && detail.matched_line != Some(output.trim())
        {
            detail.output = Some(output);
        }
        detail
    }

    /// Whether the message or an excerpt holds all of this text.
    fn quotes(&self, text: &str) -> bool {
        let text = text.trim();
        self.message
            .as_ref()
            .is_some_and(|message| message.contains(text))
            || self.unmet.iter().any(|unmet| unmet.excerpt.contains(text))
    }
}

impl<'a> UnmetExpectation<'a> {
    fn new(step: &'a str, expectation: &'a ExpectationReport, output: Option<&str>) -> Self {
        let tests: Vec<_> = expectation
            .tests
            .iter()
            .flat_map(|results| &results.failures)
            .filter(|test| !test.known)
            .collect();
        let (found, mut excerpt) = split_off_excerpt(&expectation.found);
        let only_lists_tests = tests
            .first()
            .is_some_and(|test| excerpt.starts_with(&format!(": {}", test.name)));
        if only_lists_tests || is_better_read_in(output, excerpt) {
            excerpt = "";
        }
        Self {
            step,
            wanted: &expectation.wanted,
            found,
            excerpt,
            tests,
            criteria: &expectation.criteria,
            test_results: expectation.tests.as_ref(),
        }
    }
}

/// The number of the trial that speaks for the lane, which is the last one with the lane's outcome.
/// Trials are numbered from 1.
fn deciding_trial(receipt: &Receipt) -> Option<usize> {
    let trials = &receipt.trials.as_ref()?.each;
    let index = trials
        .iter()
        .rposition(|trial| trial.outcome == receipt.outcome)?;
    Some(index + 1)
}

/// Names the first failed test if there is one, and gives the reason's message otherwise.
fn summary_line(reason: &Reason, unmet: &[UnmetExpectation], output: Option<&str>) -> String {
    let tests: Vec<_> = unmet.iter().flat_map(|unmet| &unmet.tests).collect();
    let line = match tests[..] {
        [] => with_error_line(without_repeated_excerpt(&reason.message, output), output),
        [test] => format!("test {} failed: {}", test.name, test.message),
        [test, ..] => format!("test {} and others failed: {}", test.name, test.message),
    };
    cut::head(one_line(&line).trim_end_matches(':'), LINE_BYTES)
}

/// Adds the line that most likely says what went wrong, unless the message quotes output already.
fn with_error_line(message: &str, output: Option<&str>) -> String {
    static ERROR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)error\b|\b(?:fatal|panicked|exception)\b").expect("a valid pattern")
    });

    let mut lines = output.unwrap_or_default().lines().map(str::trim).rev();
    let line = lines.clone().find(|line| ERROR.is_match(line));
    match line.or_else(|| lines.find(|line| line.contains(char::is_alphabetic))) {
        Some(line) if split_off_excerpt(message).1.is_empty() => {
            format!("{message}; it printed: {line}")
        }
        _ => message.to_owned(),
    }
}

fn without_repeated_excerpt<'a>(message: &'a str, output: Option<&str>) -> &'a str {
    let (words, excerpt) = split_off_excerpt(message);
    if is_better_read_in(output, excerpt) {
        words
    } else {
        message
    }
}

/// An excerpt of several lines reads better in the output that it is from, if that is shown.
fn is_better_read_in(output: Option<&str>, excerpt: &str) -> bool {
    let lines = excerpt.trim_matches([':', ' ', '…', '\n']);
    lines.contains('\n') && output.is_some_and(|output| output.contains(lines))
}

/// Drops the partial line with which a cut output starts, unless that line is most of the output.
fn without_partial_first_line(output: &str) -> &str {
    match output.split_once('\n') {
        Some((first, rest)) if first.starts_with('…') && first.len() < rest.len() => rest,
        _ => output,
    }
}
