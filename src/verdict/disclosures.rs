//! What a release's readers should be told, in Markdown that is fit to paste into release notes.

use super::assessment::Assessment;
use crate::evidence::receipt::Outcome;
use crate::evidence::record::{Disclosure, DisclosureKind, Record, State, fails_elsewhere, tried};
use crate::lanes::Lane;
use crate::redact::Redactor;
use crate::support::markdown::{code, link, one_line, prose};

const REASON_BYTES: usize = 200;

/// `history` is the lane's records.
pub fn for_lane(judged: &Assessment, history: &[Record], redactor: &Redactor) -> Vec<Disclosure> {
    let lane = judged.lane;
    let counts = matches!(judged.state(), State::Pass | State::Fail | State::Waived);
    let Some(record) = judged.standing.record.filter(|_| counts) else {
        return Vec::new();
    };
    let all = tried(history, &judged.freshness);
    let level = all
        .iter()
        .find(|it| std::ptr::eq(it.record, record))
        .map(|it| &it.level);
    let fails = all.iter().filter(|it| {
        it.record.outcome == Outcome::Fail && judged.freshness.has_content_of(it.record)
    });
    let fails: Vec<_> = fails
        .filter(|it| Some(&it.level) == level || it.level.iter().all(Option::is_none))
        .collect();
    let after = fails.last().map(|fail| {
        let times = match fails.len() {
            1 => "once".to_owned(),
            count => format!("{count} times"),
        };
        format!(
            "failed {times} on the same content, last {}: {}",
            dated(fail.record, lane),
            reason(fail.record)
        )
    });
    let date = dated(record, lane);
    let mut found = Vec::new();
    match (record.outcome, after) {
        (Outcome::Waived, after) => {
            let by = match record.signer().zip(record.claim()) {
                Some((signer, claim)) => format!(
                    "{} (who claims it is {}'s waiver)",
                    prose(signer.name()),
                    prose(claim)
                ),
                None => prose(&record.by),
            };
            let note = prose(record.explanation());
            let after = after
                .map(|after| format!(" (it had {after})"))
                .unwrap_or_default();
            found.push((
                DisclosureKind::Waiver,
                format!("was waived by {by} {date}: {note}{after}"),
            ));
        }
        (Outcome::Fail, _) if judged.is_met() => {
            let policy = lane.policy();
            let why = reason(record);
            found.push((
                DisclosureKind::Fail,
                format!("failed {date} and ships as {policy}: {why}"),
            ));
        }
        (Outcome::Pass, Some(after)) => {
            found.push((
                DisclosureKind::PassAfterFail,
                format!("passed {date} after it had {after}"),
            ));
        }
        _ => {}
    }
    let attempts = all
        .iter()
        .filter(|it| Some(&it.level) == level && judged.freshness.has_content_of(it.record));
    let trials = failed_trials(record, attempts.map(|it| it.record))
        .filter(|_| record.outcome == Outcome::Pass);
    found.extend(trials.map(|what| {
        (
            DisclosureKind::FailedTrial,
            format!("passed {date}, but {what}"),
        )
    }));
    let versions_of = |record: &Record| {
        let own = all.iter().find(|it| std::ptr::eq(it.record, record));
        let known = lane
            .tracked
            .iter()
            .zip(own.into_iter().flat_map(|it| &it.versions));
        let named = known.filter_map(|((tool, _), version)| {
            let written = record.tools.get(tool).map(ToString::to_string);
            Some(format!(
                "{tool} {}",
                written.or(version.as_ref().map(ToString::to_string))?
            ))
        });
        prose(&Vec::from_iter(named).join(", "))
    };
    for fail in fails_elsewhere(history, &judged.freshness, record) {
        let content = if judged.freshness.has_content_of(fail.record) {
            ""
        } else {
            ", on other content"
        };
        let sentence = format!(
            "failed with {} on {}{content}, and counts as {} with {}: {}",
            versions_of(fail.record),
            day(fail.record),
            record.outcome,
            versions_of(record),
            reason(fail.record)
        );
        found.push((DisclosureKind::FailOnOtherVersion, sentence));
    }
    if let Some(overrides) = record.overrides() {
        found.push((
            DisclosureKind::Override,
            format!("ran with `--set` {}", code(&overrides)),
        ));
    }
    let disclose = |(kind, sentence)| Disclosure {
        lane: Some(lane.id.clone()),
        kind,
        markdown: redactor.composed(&format!("{} {sentence}", code(&lane.id))),
    };
    found.into_iter().map(disclose).collect()
}

/// The trials that failed in this pass, and in attempts that were cancelled or blocked.
fn failed_trials<'a>(pass: &Record, attempts: impl Iterator<Item = &'a Record>) -> Option<String> {
    let own = pass.trials.iter().filter(|trials| trials.failed > 0);
    let own = own.map(|trials| {
        format!(
            "{} of its {} trials failed ({trials})",
            trials.failed,
            trials.each.len()
        )
    });
    let undecided = attempts.filter(|record| !record.outcome.decides());
    let others: usize = undecided
        .flat_map(|record| &record.trials)
        .map(|trials| trials.failed)
        .sum();
    let others =
        (others > 0).then(|| format!("{others} failed in attempts that ended without a result"));
    let parts: Vec<_> = own.chain(others).collect();
    match (
        parts.is_empty(),
        pass.trials.as_ref().is_some_and(|trials| trials.failed > 0),
    ) {
        (true, _) => None,
        (false, true) => Some(parts.join(", and ")),
        (false, false) => Some(format!("of earlier trials, {}", parts.concat())),
    }
}

fn day(record: &Record) -> String {
    link(&record.date(), record.url().unwrap_or_default())
}

fn dated(record: &Record, lane: &Lane) -> String {
    let tools = lane
        .tracked
        .iter()
        .filter_map(|(tool, _)| Some(format!("{tool} {}", record.tools.get(tool)?)));
    match Vec::from_iter(tools).join(", ") {
        tools if tools.is_empty() => format!("on {}", day(record)),
        tools => format!("on {} with {}", day(record), prose(&tools)),
    }
}

/// Whole or not at all: the message, else its part before the excerpt of output, else its kind.
fn reason(record: &Record) -> String {
    let message = one_line(record.explanation());
    let Some(reason) = record
        .reason
        .as_ref()
        .filter(|_| record.attestation.is_none())
    else {
        return prose(&message);
    };
    let mut joints = message.match_indices(": ").map(|(at, _)| &message[..at]);
    let lead = joints.find(|lead| lead.matches('`').count() % 2 == 0);
    let reads_well = |text: &&str| text.len() <= REASON_BYTES && !text.contains(['…', '{', '}']);
    let step = reason.step.iter().map(|step| format!(" in {step}"));
    let kind = format!("{}{}", reason.kind, String::from_iter(step));
    prose(
        [message.as_str()]
            .into_iter()
            .chain(lead)
            .find(reads_well)
            .unwrap_or(&kind),
    )
}
