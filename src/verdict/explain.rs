//! Says in words why a lane is in its state.

use super::assessment::Assessment;
use super::changes::LaneChange;
use super::evidence::{WaitingPlace, WaitingResult};
use super::range_gaps::describe_gaps;
use super::scope::Scope;
use crate::evidence::receipt::{Outcome, ReasonKind};
use crate::evidence::record::{Record, State};
use crate::lanes::Lane;
use crate::support::cut;
use crate::support::markdown::one_line;

/// The most files or keys to name in one list.
const MOST_NAMES: usize = 5;
/// The most bytes to quote of a result's message.
const MESSAGE_BYTES: usize = 200;

/// One line that explains the lane's state. `change` is what has changed since a stale lane ran.
pub fn why(assessment: &Assessment, change: Option<&LaneChange>, scope: &Scope) -> String {
    if !assessment.counts() {
        return match &scope.profile {
            Some(profile) => format!("not in profile {profile}"),
            None => "runs only on request, and has no fresh record".to_owned(),
        };
    }
    let standing = assessment.standing.record;
    let mut gaps = describe_gaps(assessment);
    let mut why = match standing {
        Some(record) => describe_standing(assessment, record, change),
        None if gaps.is_some() => gaps.take().unwrap_or_default(),
        None if assessment.set_aside().is_empty() => "never recorded".to_owned(),
        None => "has only results that do not count: experiments with `--set`, or retracted ones"
            .to_owned(),
    };
    if let Some(attempt) = assessment.counts_because
        && standing != Some(attempt)
    {
        why += &format!(
            "; it counts since its {} {}",
            attempt.outcome,
            date_and_commit(attempt)
        );
    }
    if let Some(place) = assessment.unrecorded_fail {
        why += &format!(" ({place})");
    }
    if let Some(gaps) = gaps {
        why += &format!("; {gaps}");
    }
    if let Some(WaitingResult { place, record }) = assessment.upcoming
        && Some(record) != standing
    {
        why += &format!("; its latest result ({}) is {place}", record.outcome);
    }
    one_line(&why)
}

/// Why recording this result would do nothing for its lane, if there is a reason to give.
pub fn why_ignored(assessment: &Assessment, result: WaitingResult) -> Option<String> {
    let record = result.record;
    let freshness = &assessment.freshness;
    if !record.outcome.decides() {
        Some(record.explanation().to_owned())
    } else if record.experiment {
        Some("it is an experiment: `--set` replaced a value of the config".to_owned())
    } else if freshness.is_outside_ranges(record) {
        Some("its version lies outside `supports`".to_owned())
    } else if freshness.sets_aside(record) {
        Some("it has been retracted".to_owned())
    } else if *result.place == WaitingPlace::DirtyReceipts {
        Some("it ran with uncommitted changes".to_owned())
    } else if !freshness.has_content_of(record) {
        Some("it tested other content".to_owned())
    } else if let Some(objection) = freshness.objection_to_files(record) {
        Some(objection)
    } else if !freshness.covers(record) {
        Some("it is older than its `max-age`".to_owned())
    } else {
        freshness.signature_policy.objection(record)
    }
}

/// `TOOL VERSION` for each tool that the lane tracks and the record has a version of.
pub fn tracked_versions(record: &Record, lane: &Lane) -> Vec<String> {
    let mut versions = Vec::new();
    for (tool, _) in &lane.tracked_tools {
        if let Some(version) = record.tools.get(tool) {
            versions.push(format!("{tool} {version}"));
        }
    }
    versions
}

fn describe_standing(
    assessment: &Assessment,
    record: &Record,
    change: Option<&LaneChange>,
) -> String {
    let outcome = record.outcome;
    match assessment.state() {
        State::Stale => {
            let cause = why_stale(assessment, record, change);
            format!("{outcome} {}; {cause}", date_and_commit(record))
        }
        State::Untrusted => {
            let objection = assessment.freshness.signature_policy.objection(record);
            format!(
                "{outcome} {}; {}",
                date_and_commit(record),
                objection.unwrap_or_default()
            )
        }
        State::Missing => format!(
            "only {outcome} {}",
            describe_result(record, assessment.lane)
        ),
        State::Fail if outcome != Outcome::Fail => format!(
            "more trials have failed than its rule allows, the last {}",
            date_and_commit(record)
        ),
        _ => describe_result(record, assessment.lane),
    }
}

fn date_and_commit(record: &Record) -> String {
    format!("on {} at {}", record.date(), record.short_commit())
}

/// When the result came about, with which versions, on whose word, and for what reason.
fn describe_result(record: &Record, lane: &Lane) -> String {
    let mut facts = vec![date_and_commit(record)];
    facts.extend(tracked_versions(record, lane));
    facts.extend(record.provenance_notes());
    if let Some(name) = record.unconfirmed_author()
        && record.attestation.is_none()
    {
        facts.push(format!("claimed to be run by {name}"));
    }
    let facts = facts.join(", ");

    let Some(reason) = &record.reason else {
        return facts;
    };
    let message = cut::head(&one_line(&reason.message), MESSAGE_BYTES);
    if reason.kind == ReasonKind::Attested {
        format!("{facts}: {message}")
    } else {
        format!("{facts}: {}: {message}", reason.kind)
    }
}

fn why_stale(assessment: &Assessment, record: &Record, change: Option<&LaneChange>) -> String {
    if let Some(untested) = &assessment.untested_version {
        return untested.why.clone();
    }
    if assessment.freshness.has_content_of(record)
        && let Some(objection) = assessment.freshness.objection_to_files(record)
    {
        return objection;
    }
    if let Some(max_age) = assessment.lane.settings.max_age
        && assessment.freshness.has_content_of(record)
    {
        return format!("older than its max-age of {max_age}");
    }
    if assessment.freshness.lacks_proof_of(record) {
        return "its `v1` fingerprint missed part of what the lane watches, and only that commit can \
                show it unchanged: run `pretag record` once in a full clone, and commit what it writes"
            .into();
    }
    for (name, value) in &assessment.lane.project_vars {
        if let Some(recorded) = record.vars.get(name)
            && recorded.as_str() != value
        {
            return format!("it reads `vars.{name}`, which has changed");
        }
    }
    match change {
        Some(change) => describe_change(change),
        None => "its watched files or definition changed (fetch that commit to see which)".into(),
    }
}

fn describe_change(change: &LaneChange) -> String {
    const DEFINITION_CHANGED: &str = "its definition in the config changed";

    let mut parts = Vec::new();
    if !change.files.is_empty() {
        parts.push(format!(
            "changed since: {}",
            cut::list(&change.files, MOST_NAMES)
        ));
    }
    if !change.keys.is_empty() {
        let keys: Vec<_> = change.keys.iter().map(|key| format!("`{key}`")).collect();
        parts.push(format!(
            "{DEFINITION_CHANGED}: {}",
            cut::list(&keys, MOST_NAMES)
        ));
    }
    if change.files.is_empty() && change.keys == ["targets"] && !change.target_files.is_empty() {
        let files = cut::list(&change.target_files, MOST_NAMES);
        parts.push(format!("that changes which part of {files} counts"));
    }
    if parts.is_empty() {
        return DEFINITION_CHANGED.to_owned();
    }
    parts.join("; ")
}
