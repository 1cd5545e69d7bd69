//! The verdict as plain data for a report.

use super::policy::{Judged, judge};
use super::report::LaneReport;
use super::{Evidence, Report, Scope, Waiting};
use crate::evidence::receipt::Outcome;
use crate::evidence::record::{Record, State};
use crate::fingerprint::Project;
use crate::report::{Judgement, Verdict};
use crate::support::error::Result;

impl Report {
    /// Takes what the report was made from. The project and the release are left unnamed.
    pub fn outline(
        &self,
        project: &Project,
        evidence: &Evidence,
        scope: &Scope,
    ) -> Result<Verdict> {
        let judged = judge(project, evidence, scope)?;
        let is_idle = judged.iter().all(|lane| lane.policy.is_none());
        let doubt = match &evidence.unreadable[..] {
            [] => is_idle.then_some("No lane is required, so nothing vouches for it"),
            _ => Some("A receipt that cannot be read may hold a fail"),
        };
        let lanes = judged.iter().zip(&self.lanes);
        Ok(Verdict {
            ready: self.ready,
            doubt: doubt.map(String::from),
            unmerged: None,
            project: None,
            release: None,
            commit: self.commit.clone(),
            work_tree: self.work_tree,
            profile: scope.profile.clone(),
            lanes: lanes
                .map(|(judged, told)| judgement(judged, told, evidence))
                .collect(),
            disclosures: self.disclosures.clone(),
            notices: scope
                .at
                .map(|time| {
                    format!(
                        "This is the verdict as of {}",
                        time.format("%Y-%m-%d %H:%M UTC")
                    )
                })
                .into_iter()
                .collect(),
            next: self.next.clone(),
        })
    }
}

fn judgement(judged: &Judged, told: &LaneReport, evidence: &Evidence) -> Judgement {
    let mut lane = Judgement {
        lane: judged.lane.id.clone(),
        gate: judged.lane.gate.clone(),
        axes: judged.lane.axes.clone(),
        state: told.state,
        policy: judged.policy,
        is_met: told.met,
        is_waiting: false,
        why: state_of(judged.standing.record)
            .filter(|own| *own == told.state)
            .map_or(Some(told.why.clone()), |_| None),
        result: judged.standing.record.cloned(),
        is_recorded: judged.unrecorded.is_none(),
        signer: told.signer.clone(),
        claimed_by: told.claimed_by.clone(),
    };
    // A recorded result that meets the policy is what the verdict rests on, whatever came after it.
    let is_settled = told.met && judged.standing.is_decided() && lane.is_recorded;
    // Only `--latest` makes these differ, and recording does not help with that.
    let lags = told.state != judged.state();
    if is_settled || lags || judged.policy.is_none() {
        return lane;
    }
    let upcoming = judged.upcoming.map(|(_, record)| record);
    let upcoming = upcoming.filter(|record| judged.freshness.covers(record));
    if let Some((record, state)) = upcoming.zip(state_of(upcoming)) {
        lane.is_waiting = !told.met && judged.accepts(record);
        (lane.state, lane.why, lane.result) = (state, None, Some(record.clone()));
        (lane.is_recorded, lane.signer, lane.claimed_by) = (false, None, None);
    } else if let Some(why) = &mut lane.why {
        let results = evidence.unrecorded_of(&judged.lane.id);
        let newest = results.max_by_key(|(_, record)| record.ordered());
        let is_newer = |record: &Record| {
            judged
                .standing
                .record
                .is_none_or(|old| old.ordered() < record.ordered())
        };
        let newest = newest.filter(|(_, record)| is_newer(record));
        match (
            newest.and_then(|(place, record)| useless(judged, place, record)),
            &lane.result,
        ) {
            (Some(newest), None) => *why = newest,
            (Some(newest), Some(_)) => *why += &format!("; {newest}"),
            (None, _) => {}
        }
    }
    lane
}

/// The state that this result gives its lane, if it is fresh and trusted.
fn state_of(result: Option<&Record>) -> Option<State> {
    match result?.outcome {
        Outcome::Pass => Some(State::Pass),
        Outcome::Fail => Some(State::Fail),
        Outcome::Waived => Some(State::Waived),
        Outcome::Blocked => Some(State::Blocked),
        Outcome::Skipped | Outcome::Cancelled => None,
    }
}

/// Why an unrecorded result does nothing for its lane.
fn useless(judged: &Judged, place: &Waiting, record: &Record) -> Option<String> {
    let cause = match place {
        _ if !record.outcome.decides() => record.explanation().to_owned(),
        Waiting::DirtyReceipts => "it ran with uncommitted changes".to_owned(),
        _ if !judged.freshness.has_content_of(record) => "it tested other content".to_owned(),
        _ if !judged.freshness.covers(record) => "it is older than its `max-age`".to_owned(),
        _ => judged.freshness.demand.objection(record)?,
    };
    Some(format!(
        "its newest attempt ({}) does not count: {cause}",
        record.outcome
    ))
}
