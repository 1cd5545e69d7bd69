//! Shows a lane as it will stand once the results at hand are recorded.

use crate::evidence::record::{Record, State};
use crate::verdict::{LaneVerdict, NewerResult};

/// A lane's state as a report gives it. Unlike `check`, a report is often read right after a run,
/// so it shows the result of that run although it is not recorded yet.
pub struct LaneOutlook<'a> {
    pub state: State,
    /// The explanation of the state, unless the result's own reason explains it.
    pub why: Option<String>,
    pub result: Option<&'a Record>,
    /// Whether `result` still has to be recorded.
    pub is_unrecorded: bool,
    pub signer: Option<&'a str>,
    /// The result's `by`, if it is signed and no signer has that name.
    pub claimed_by: Option<&'a str>,
}

impl<'a> LaneOutlook<'a> {
    pub fn new(lane: &'a LaneVerdict) -> Self {
        if let Some(NewerResult::Upcoming { record, state, .. }) = &lane.newer {
            return Self {
                state: *state,
                why: None,
                result: Some(record),
                is_unrecorded: true,
                signer: None,
                claimed_by: None,
            };
        }
        Self {
            state: lane.state,
            why: explanation(lane),
            result: lane.result.as_ref(),
            is_unrecorded: lane.counts && !lane.is_recorded,
            signer: lane.signer.as_deref(),
            claimed_by: lane.claimed_by.as_deref(),
        }
    }
}

fn explanation(lane: &LaneVerdict) -> Option<String> {
    if lane.is_explained_by_result() {
        return None;
    }
    let Some(NewerResult::Ignored { outcome, cause }) = &lane.newer else {
        return Some(lane.why.clone());
    };
    let ignored = format!("its newest attempt ({outcome}) does not count: {cause}");
    if lane.result.is_some() {
        Some(format!("{}; {ignored}", lane.why))
    } else {
        Some(ignored)
    }
}
