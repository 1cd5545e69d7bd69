//! What a release's readers should be told about a lane's results, in Markdown for release notes.

use indexmap::IndexSet;

use super::assessment::Assessment;
use super::explain::tracked_versions;
use crate::evidence::receipt::Outcome;
use crate::evidence::record::{
    Disclosure, DisclosureKind, RangeReview, Record, State, VersionedResult,
    fails_on_other_versions, with_versions,
};
use crate::redact::Redactor;
use crate::support::markdown::{code, link, one_line, prose};

/// The longest reason that a disclosure quotes.
const REASON_BYTES: usize = 200;
/// The most tests that a disclosure names.
const NAMED_TESTS: usize = 5;

/// A disclosure whose sentence is the lane's id followed by `predicate`.
pub fn about_lane(
    lane: &str,
    kind: DisclosureKind,
    predicate: &str,
    redactor: &Redactor,
) -> Disclosure {
    Disclosure {
        lane: Some(lane.to_owned()),
        kind,
        markdown: redactor.composed(&format!("{} {predicate}", code(lane))),
    }
}

/// All that there is to disclose about one lane's results.
pub fn for_lane(assessment: &Assessment, redactor: &Redactor) -> Vec<Disclosure> {
    let mut found = about_standing(assessment);
    for record in assessment.set_aside() {
        found.push(about_result_set_aside(record));
    }
    found
        .into_iter()
        .map(|(kind, predicate)| about_lane(&assessment.lane.id, kind, &predicate, redactor))
        .collect()
}

fn about_result_set_aside(record: &Record) -> (DisclosureKind, String) {
    let result = format!("{} of {}", record.outcome, linked_date(record));
    match record.retraction() {
        Some(retraction) if !record.experiment => {
            let by = match record.retraction_signers(&retraction).signers.first() {
                Some(signer) => signer.name(),
                None => &retraction.by,
            };
            let note = prose(&one_line(&retraction.note));
            let predicate = format!("had its {result} retracted by {}: {note}", prose(by));
            (DisclosureKind::Retraction, predicate)
        }
        _ => {
            let values = code(&record.overrides().unwrap_or_default());
            let predicate =
                format!("has an experiment with `--set` {values}, whose {result} does not count");
            (DisclosureKind::Override, predicate)
        }
    }
}

/// What there is to say about a lane that has passed, failed or been waived.
fn about_standing(assessment: &Assessment) -> Vec<(DisclosureKind, String)> {
    let Some(deciding) = assessment.standing.record else {
        return Vec::new();
    };
    if !matches!(
        assessment.state(),
        State::Pass | State::Fail | State::Waived
    ) {
        return Vec::new();
    }
    let records = assessment.history.iter().copied();
    let freshness = &assessment.freshness;
    let mut history = LaneHistory {
        assessment,
        deciding,
        results: with_versions(records.clone(), freshness),
    };
    let mut found: IndexSet<_> = about_result(&history, assessment.state())
        .into_iter()
        .collect();
    for fail in fails_on_other_versions(records.clone(), freshness, deciding) {
        let predicate = history.fail_on_other_version(fail.record);
        found.insert((DisclosureKind::FailOnOtherVersion, predicate));
    }
    found.extend(about_overrides(deciding));
    // A range rests on several results, and a retry is not hidden on any of them.
    if !freshness.ranges.is_empty() {
        for ground in RangeReview::new(records, freshness).grounds {
            if let Some(record) = ground.record {
                history.deciding = record;
                found.extend(about_result(&history, ground.state));
                found.extend(about_overrides(record));
            }
        }
    }
    found.into_iter().collect()
}

fn about_overrides(record: &Record) -> Option<(DisclosureKind, String)> {
    let predicate = format!("ran with `--set` {}", code(&record.overrides()?));
    Some((DisclosureKind::Override, predicate))
}

/// What there is to say about the deciding result, which gives this state.
fn about_result(history: &LaneHistory, state: State) -> Vec<(DisclosureKind, String)> {
    let deciding = history.deciding;
    let mut found = Vec::new();
    match state {
        State::Waived => found.push((DisclosureKind::Waiver, history.waiver())),
        State::Fail if history.assessment.is_met() => {
            found.push((DisclosureKind::Fail, history.shipped_fail()))
        }
        State::Pass => {
            let date = history.date_and_versions(deciding);
            if let Some(fails) = history.earlier_fails() {
                let predicate = format!("passed {date} after it had {fails}");
                found.push((DisclosureKind::PassAfterFail, predicate));
            }
            if let Some(trials) = history.failed_trials() {
                found.push((
                    DisclosureKind::FailedTrial,
                    format!("passed {date}, but {trials}"),
                ));
            }
            if let Some(tests) = retried_tests(deciding) {
                found.push((
                    DisclosureKind::RetriedTest,
                    format!("passed {date}, but {tests}"),
                ));
            }
            if let Some(attempt) = history.later_attempt() {
                let predicate = format!("passed {date}, but {attempt}");
                found.push((DisclosureKind::BlockedAfterPass, predicate));
            }
        }
        _ => {}
    }
    found
}

/// A lane's results, from which the parts of its disclosures are worded.
struct LaneHistory<'a> {
    assessment: &'a Assessment<'a>,
    /// The result that gives the lane its state.
    deciding: &'a Record,
    /// The results that count, oldest first.
    results: Vec<VersionedResult<'a>>,
}

impl LaneHistory<'_> {
    fn waiver(&self) -> String {
        let record = self.deciding;
        let by = match (record.signer(), record.unconfirmed_author()) {
            (Some(signer), Some(claim)) => {
                format!(
                    "{} (who claims it is {}'s waiver)",
                    prose(signer.name()),
                    prose(claim)
                )
            }
            _ => prose(&record.by),
        };
        let date = self.date_and_versions(record);
        let waiver = format!("was waived by {by} {date}: {}", prose(record.explanation()));
        match self.earlier_fails() {
            Some(fails) => format!("{waiver} (it had {fails})"),
            None => waiver,
        }
    }

    fn shipped_fail(&self) -> String {
        format!(
            "failed {} and ships as {}: {}",
            self.date_and_versions(self.deciding),
            self.assessment.lane.policy(),
            short_reason(self.deciding)
        )
    }

    /// Describes the fails on today's content, on the deciding result's version or on none.
    fn earlier_fails(&self) -> Option<String> {
        let deciding_level = self.find(self.deciding).map(|result| &result.level);
        let fails: Vec<_> = self
            .on_same_content()
            .filter(|result| {
                Some(&result.level) == deciding_level || result.level.iter().all(Option::is_none)
            })
            .filter(|result| result.outcome == Outcome::Fail)
            .map(|result| result.record)
            .collect();
        let last = fails.last()?;
        let times = match fails.len() {
            1 => "once".to_owned(),
            count => format!("{count} times"),
        };
        Some(format!(
            "failed {times} on the same content, last {}: {}",
            self.date_and_versions(last),
            short_reason(last)
        ))
    }

    /// Describes the trials that failed in the deciding pass, and in cancelled or blocked attempts.
    fn failed_trials(&self) -> Option<String> {
        let deciding_level = self.find(self.deciding).map(|result| &result.level);
        let failed_in_attempts: usize = self
            .on_same_content()
            .filter(|result| {
                Some(&result.level) == deciding_level && !result.record.outcome.decides()
            })
            .filter_map(|result| result.record.trials.as_ref())
            .map(|trials| trials.failed)
            .sum();
        let in_attempts =
            format!("{failed_in_attempts} failed in attempts that ended without a result");

        match &self.deciding.trials {
            Some(trials) if trials.failed > 0 => {
                let total = trials.each.len();
                let in_pass = format!("{} of its {total} trials failed ({trials})", trials.failed);
                if failed_in_attempts > 0 {
                    Some(format!("{in_pass}, and {in_attempts}"))
                } else {
                    Some(in_pass)
                }
            }
            _ if failed_in_attempts > 0 => Some(format!("of earlier trials, {in_attempts}")),
            _ => None,
        }
    }

    /// Describes the newest attempt since the deciding pass that started its steps and got no result.
    fn later_attempt(&self) -> Option<String> {
        let attempt = self
            .on_same_content()
            .map(|result| result.record)
            .filter(|record| record.was_cut_short() && record.rank() > self.deciding.rank())
            .last()?;
        Some(format!(
            "a later attempt {} was {}: {}",
            self.date_and_versions(attempt),
            attempt.outcome,
            short_reason(attempt)
        ))
    }

    fn fail_on_other_version(&self, fail: &Record) -> String {
        let has_same_content = self.assessment.freshness.has_content_of(fail);
        let content = if has_same_content {
            ""
        } else {
            ", on other content"
        };
        let freshness = &self.assessment.freshness;
        let bearing = if freshness.is_outside_ranges(fail) {
            "outside its supported range".to_owned()
        } else if !freshness.ranges.is_empty() && self.deciding.outcome == Outcome::Fail {
            "inside its supported range".to_owned()
        } else {
            let versions = self.counted_versions(self.deciding);
            format!("and counts as {} with {versions}", self.deciding.outcome)
        };
        format!(
            "failed with {} on {}{content}, {bearing}: {}",
            self.counted_versions(fail),
            linked_date(fail),
            short_reason(fail)
        )
    }

    /// The results that tested the lane's present content.
    fn on_same_content(&self) -> impl Iterator<Item = &VersionedResult<'_>> {
        let freshness = &self.assessment.freshness;
        self.results
            .iter()
            .filter(|result| freshness.has_content_of(result.record))
    }

    /// This record among the results. A fail that cannot be recorded is not among them.
    fn find(&self, record: &Record) -> Option<&VersionedResult<'_>> {
        self.results
            .iter()
            .find(|result| std::ptr::eq(result.record, record))
    }

    /// The versions that a result counts for: its own, or those that it took from an older result.
    fn counted_versions(&self, record: &Record) -> String {
        let Some(result) = self.find(record) else {
            return String::new();
        };
        let mut versions = Vec::new();
        for ((tool, _), counted) in self
            .assessment
            .lane
            .tracked_tools
            .iter()
            .zip(&result.versions)
        {
            if let Some(version) = record.tools.get(tool) {
                versions.push(format!("{tool} {version}"));
            } else if let Some(version) = counted {
                versions.push(format!("{tool} {version}"));
            }
        }
        prose(&versions.join(", "))
    }

    /// Such as `on 2026-01-31 with cli 2.1.0`.
    fn date_and_versions(&self, record: &Record) -> String {
        let versions = tracked_versions(record, self.assessment.lane);
        if versions.is_empty() {
            format!("on {}", linked_date(record))
        } else {
            format!(
                "on {} with {}",
                linked_date(record),
                prose(&versions.join(", "))
            )
        }
    }
}

/// Describes the tests of a result that passed only on a retry.
fn retried_tests(record: &Record) -> Option<String> {
    let totals = record.steps.iter().flat_map(|step| &step.tests);
    let count = totals
        .map(|totals| totals.retried)
        .fold(0, usize::saturating_add);
    let sentence = match count {
        0 => return None,
        1 => "1 test passed only on a retry".to_owned(),
        _ => format!("{count} tests passed only on a retry"),
    };
    let names: Vec<_> = record
        .steps
        .iter()
        .flat_map(|step| &step.retried_tests)
        .take(NAMED_TESTS)
        .map(|name| code(&one_line(name)))
        .collect();
    match names.len() {
        0 => Some(sentence),
        named if named < count => Some(format!("{sentence}, among them {}", names.join(", "))),
        _ => Some(format!("{sentence}: {}", names.join(", "))),
    }
}

/// The result's date, as a link to its workflow run if it has one.
fn linked_date(record: &Record) -> String {
    link(&record.date(), record.url().unwrap_or_default())
}

/// A reason that reads well without being cut: the whole message, else the part before its excerpt
/// of output, else the kind of the reason. A person's note is always given whole.
fn short_reason(record: &Record) -> String {
    let message = one_line(record.explanation());
    let Some(reason) = &record.reason else {
        return prose(&message);
    };
    if record.attestation.is_some() || reads_well(&message) {
        return prose(&message);
    }
    if let Some(lead) = before_first_colon(&message)
        && reads_well(lead)
    {
        return prose(lead);
    }
    match &reason.step {
        Some(step) => prose(&format!("{} in {step}", reason.kind)),
        None => prose(&reason.kind.to_string()),
    }
}

/// Whether the text is short, has not been cut, and holds neither JSON nor a template.
fn reads_well(text: &str) -> bool {
    text.len() <= REASON_BYTES && !text.contains(['…', '{', '}'])
}

/// The text before the first `: ` that is not between backticks.
fn before_first_colon(message: &str) -> Option<&str> {
    message
        .match_indices(": ")
        .map(|(index, _)| &message[..index])
        .find(|lead| lead.matches('`').count() % 2 == 0)
}
