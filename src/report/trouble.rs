//! Why a result is not a pass, with each thing said once.

use serde::Serialize;

use super::wording::before_excerpt;
use crate::evidence::receipt::{
    CriterionReport, ExpectationReport, FailedTest, Outcome, Reason, Receipt,
};
use crate::redact::Redacted;
use crate::support::cut;
use crate::support::markdown::one_line;

const LINE_BYTES: usize = 240;

#[derive(Serialize, Default)]
pub struct FailureDetail<'a> {
    /// What the reason says beyond `unmet`.
    pub message: Option<String>,
    /// The line that a rule matched, if the message lacks it.
    pub seen: Option<&'a str>,
    pub unmet: Vec<Unmet<'a>>,
    /// The end of the output, unless the others quote all of it.
    pub output: Option<&'a str>,
    /// All of that in one line.
    pub line: String,
}

/// An expectation that was tried and did not hold.
#[derive(Serialize)]
pub struct Unmet<'a> {
    pub step: &'a str,
    pub wanted: &'a str,
    pub found: &'a str,
    /// The output that `found` goes on to quote, with its colon.
    pub excerpt: &'a str,
    /// Without the known failures.
    pub tests: Vec<&'a FailedTest>,
    pub criteria: &'a [CriterionReport],
}

impl<'a> FailureDetail<'a> {
    pub fn of(receipt: &'a Receipt) -> Self {
        // Of several trials, the last with the lane's outcome speaks for it.
        let mut each = receipt
            .trials
            .iter()
            .flat_map(|trials| (1..).zip(&trials.each));
        let deciding = each
            .by_ref()
            .filter(|(_, trial)| trial.outcome == receipt.outcome);
        let deciding = deciding.last().map(|(number, _)| number);
        let steps = receipt.steps.iter().filter(|step| step.trial == deciding);
        let unmet = steps.flat_map(|step| {
            let all = step.expectations.iter();
            all.filter(|it| matches!(it.outcome, Outcome::Fail | Outcome::Blocked))
                .map(|it| (step.name.as_str(), it))
        });
        Self::new(
            receipt.reason.as_ref(),
            receipt.failure.as_ref(),
            unmet.collect(),
        )
    }

    pub fn new(
        reason: Option<&'a Reason>,
        failure: Option<&'a Redacted<String>>,
        expectations: Vec<(&'a str, &'a ExpectationReport)>,
    ) -> Self {
        let Some(reason) = reason else {
            return Self::default();
        };
        let whole = reason.message.as_str();
        let rest = expectations.iter().fold(whole.to_owned(), |rest, (_, it)| {
            rest.replacen(&format!("wanted {}, found {}", it.wanted, it.found), "", 1)
        });
        // An excerpt of several lines reads better in the output that it is from.
        let is_in_output = |excerpt: &str| {
            let lines = excerpt.trim_matches([':', ' ', '…', '\n']);
            lines.contains('\n') && failure.is_some_and(|output| output.contains(lines))
        };
        let brief = |text| match before_excerpt(text) {
            (lead, excerpt) if is_in_output(excerpt) => lead,
            _ => text,
        };
        let message =
            Some(brief(rest.trim_matches([';', ' '])).to_owned()).filter(|it| !it.is_empty());
        let mut unmet: Vec<_> = expectations.into_iter().map(Unmet::new).collect();
        for unmet in unmet.iter_mut().filter(|it| is_in_output(it.excerpt)) {
            unmet.excerpt = "";
        }
        let is_new = |text: &&str| {
            let excerpts = unmet.iter().map(|it| it.excerpt);
            !(excerpts.chain(message.as_deref())).any(|said| said.contains(text.trim()))
        };
        let seen = reason
            .line
            .as_ref()
            .map(|line| line.as_str())
            .filter(is_new);
        let output = failure
            .map(|output| from_a_whole_line(output))
            .filter(is_new);
        let tests: Vec<_> = unmet.iter().flat_map(|it| &it.tests).collect();
        let line = match tests[..] {
            [] => brief(whole).to_owned(),
            [test] => format!("test {} failed: {}", test.name, test.message),
            [test, ..] => format!("test {} and others failed: {}", test.name, test.message),
        };
        Self {
            line: cut::head(one_line(&line).trim_end_matches(':'), LINE_BYTES),
            output: output.filter(|output| Some(output.trim()) != seen),
            message,
            seen,
            unmet,
        }
    }
}

impl<'a> Unmet<'a> {
    fn new((step, expectation): (&'a str, &'a ExpectationReport)) -> Self {
        let failures = expectation.tests.iter().flat_map(|tests| &tests.failures);
        let tests: Vec<_> = failures.filter(|test| !test.known).collect();
        let (found, excerpt) = before_excerpt(&expectation.found);
        // Their names would stand twice.
        let lists = |test: &&FailedTest| excerpt.starts_with(&format!(": {}", test.name));
        Self {
            step,
            wanted: &expectation.wanted,
            found,
            excerpt: if tests.first().is_some_and(lists) {
                ""
            } else {
                excerpt
            },
            tests,
            criteria: &expectation.criteria,
        }
    }
}

/// Drops the piece of a line with which a cut output starts.
fn from_a_whole_line(output: &str) -> &str {
    match output.split_once('\n') {
        Some((piece, rest)) if piece.starts_with('…') && piece.len() < rest.len() => rest,
        _ => output,
    }
}
