//! The verdict as `check --format json` prints it. Programs read this, so no field may change.

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::config::Policy;
use crate::evidence::record::{Disclosure, Record, State};
use crate::verdict::{LaneVerdict, Regression, SealedRelease, Verdict};

/// The verdict in the form that the manual's page on `check` describes.
pub fn check_json(verdict: &Verdict) -> impl Serialize {
    VerdictJson {
        ready: verdict.ready,
        summary: &verdict.summary,
        commit: &verdict.commit,
        work_tree: verdict.work_tree,
        lanes: verdict
            .lanes
            .iter()
            .map(|lane| LaneVerdictJson::new(lane, verdict))
            .collect(),
        disclosures: &verdict.disclosures,
        consulted: &verdict.consulted,
        next: verdict.next.as_deref(),
        sealed: verdict.sealed.as_ref(),
    }
}

#[derive(Serialize)]
struct VerdictJson<'a> {
    ready: bool,
    summary: &'a str,
    commit: &'a str,
    work_tree: bool,
    lanes: Vec<LaneVerdictJson<'a>>,
    disclosures: &'a [Disclosure],
    consulted: &'a [String],
    next: Option<&'a str>,
    sealed: Option<&'a SealedRelease>,
}

#[derive(Serialize)]
struct LaneVerdictJson<'a> {
    lane: &'a str,
    state: State,
    policy: Policy,
    met: bool,
    why: &'a str,
    changed: Option<&'a [String]>,
    changed_keys: Option<&'a [String]>,
    since_last_pass: Option<&'a Regression>,
    // The remaining fields describe the result that explains the state.
    commit: Option<&'a str>,
    finished: Option<DateTime<Utc>>,
    /// The path of the result's record, if it is recorded.
    record: Option<String>,
    signer: Option<&'a str>,
    claimed_by: Option<&'a str>,
}

impl<'a> LaneVerdictJson<'a> {
    fn new(lane: &'a LaneVerdict, verdict: &'a Verdict) -> Self {
        let change = lane.change.as_ref();
        let result = lane.result.as_ref();
        Self {
            lane: &lane.lane,
            state: lane.state,
            policy: lane.policy,
            met: lane.met,
            why: &lane.why,
            changed: change.map(|change| &change.files[..]),
            changed_keys: change.map(|change| &change.keys[..]),
            since_last_pass: verdict.regression_of(lane),
            commit: result.map(|record| record.commit.as_str()),
            finished: result.map(|record| record.finished),
            record: if lane.is_recorded {
                result.map(Record::path)
            } else {
                None
            },
            signer: lane.signer.as_deref(),
            claimed_by: lane.claimed_by.as_deref(),
        }
    }
}
