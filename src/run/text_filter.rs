//! Redacts findings and problems for the publisher, and quotes only output that may be shown.

use super::lane_paths::LaneFolders;
use super::problem::Problem;
use super::variables::LaneVariables;
use super::visibility::{StepVisibility, Visibility};
use crate::evidence::receipt::{
    CriterionReport, ExpectationReport, FailedTest, Reason, TestResults,
};
use crate::expect::judge::Criterion;
use crate::expect::{CountedTests, FailedCase, Finding};
use crate::redact::{Redacted, Redactor};
use crate::support::cut;
use crate::support::template::{self, Variables};
use crate::support::text::Sample;

/// The longest message in a receipt, not counting the excerpt that follows it.
const MESSAGE_BYTES: usize = 2000;

/// Turns raw text into what a receipt may hold. A `step` parameter is the index of the step that
/// the text comes from, whose visibility applies.
pub struct TextFilter<'a> {
    redactor: &'a Redactor,
    visibility: &'a Visibility,
    masked_variables: Variables,
    folders: LaneFolders,
}

impl<'a> TextFilter<'a> {
    pub fn new(
        redactor: &'a Redactor,
        visibility: &'a Visibility,
        variables: &LaneVariables,
    ) -> Self {
        Self {
            redactor,
            visibility,
            folders: LaneFolders::new(&variables.given),
            masked_variables: variables.masked(redactor, |step| visibility.shows(step)),
        }
    }

    /// Redacts a name, a note or a message. Such text may be cut from something longer, so short
    /// pieces of a secret are masked too.
    pub fn text(&self, text: &str) -> Redacted<String> {
        self.redactor.screen(text, &mut Default::default())
    }

    /// Shortens the paths in text that has been redacted.
    pub fn with_short_paths(&self, redacted: &str) -> Redacted<String> {
        self.redactor
            .composed(&self.folders.shorten_paths(redacted))
    }

    /// Fills in a template of the config with what may be shown of the lane's variables.
    pub fn template(&self, source: &str) -> Redacted<String> {
        match template::render(source, &self.masked_variables) {
            Ok(text) => self.text(&text),
            Err(_) => self.text(source),
        }
    }

    /// Returns a piece of the step's output, unless that output may not be shown.
    pub fn excerpt(&self, sample: &Sample, step: usize) -> Option<Redacted<String>> {
        self.quote(&sample.show(self.redactor), step)
    }

    fn quote(&self, shown: &str, step: usize) -> Option<Redacted<String>> {
        if !self.visibility.shows(step) {
            return None;
        }
        Some(self.with_short_paths(&self.text(shown)))
    }

    pub fn reason(&self, problem: &Problem, step: usize) -> Reason {
        let mut message = problem.message.clone();
        if let StepVisibility::Withheld(why) = self.visibility.for_step(step) {
            message += &format!("; the output is withheld, since {why}");
        }
        let sample = problem.sample.as_ref();
        let mut reason = Reason::new(problem.kind, self.message(&message, sample, step));
        if let Some(pattern) = &problem.matched_pattern {
            reason.rule = Some(self.text(pattern));
            reason.line = sample.and_then(|line| self.excerpt(line, step));
        }
        for (tool, version) in problem.started_for.as_deref().into_iter().flatten() {
            reason.started_for.insert(tool.clone(), self.text(version));
        }
        reason
    }

    pub fn finding(&self, finding: &Finding, step: usize) -> ExpectationReport {
        let observed = &finding.observed;
        ExpectationReport {
            kind: finding.kind.to_owned(),
            outcome: finding.outcome,
            wanted: self.message(&finding.wanted, None, step),
            found: self.message(&observed.found, observed.sample.as_ref(), step),
            criteria: finding
                .criteria
                .iter()
                .map(|criterion| self.criterion(criterion, step))
                .collect(),
            tests: observed.tests.as_ref().map(|tests| self.tests(tests, step)),
        }
    }

    fn criterion(&self, criterion: &Criterion, step: usize) -> CriterionReport {
        let mut report = CriterionReport {
            text: self.message(&criterion.text, None, step),
            met: criterion.met,
            reason: Redacted::default(),
            quote: None,
        };
        // The judge's words may repeat the step's output.
        if self.visibility.shows(step) {
            report.reason = self.message(&criterion.reason, None, step);
            let quote = criterion.quote.as_ref();
            report.quote = quote.map(|quote| self.message(quote, None, step));
        }
        report
    }

    fn tests(&self, tests: &CountedTests, step: usize) -> TestResults {
        TestResults {
            totals: tests.totals,
            failures: tests
                .failures
                .iter()
                .filter_map(|case| self.failed_test(case, step))
                .collect(),
            retried_names: tests
                .retried_names
                .iter()
                .filter_map(|name| self.excerpt(name, step))
                .collect(),
            skipped_names: tests
                .skipped_names
                .iter()
                .filter_map(|name| self.excerpt(name, step))
                .collect(),
        }
    }

    fn failed_test(&self, case: &FailedCase, step: usize) -> Option<FailedTest> {
        let group = case.group.as_ref();
        let details = case.details.as_ref();
        Some(FailedTest {
            name: self.excerpt(&case.name, step)?,
            group: group.and_then(|group| self.excerpt(group, step)),
            message: self.excerpt(&case.message, step)?,
            details: details.and_then(|details| {
                self.quote(&details.show_up_to(MESSAGE_BYTES, self.redactor), step)
            }),
            known: case.is_known,
        })
    }

    /// Redacts and shortens a message, and appends its sample where that may be shown.
    fn message(&self, text: &str, sample: Option<&Sample>, step: usize) -> Redacted<String> {
        let mut message = cut::head(&self.with_short_paths(&self.text(text)), MESSAGE_BYTES);
        if let Some(sample) = sample
            && let Some(excerpt) = self.excerpt(sample, step)
            && !excerpt.is_empty()
        {
            message += &format!(": {excerpt}");
        }
        self.redactor.composed(&message)
    }
}
