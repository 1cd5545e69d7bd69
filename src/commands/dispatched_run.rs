//! What became of a run that `pretag dispatch` started, and which exit code that gives.

use super::lane_receipts::LaneReceipts;
use crate::github::api::{Pull, RunConclusion};
use crate::support::error::{Error, Exit};

/// What is known about a run that was started.
#[derive(Default)]
pub struct DispatchedRun {
    pub id: u64,
    pub url: Option<String>,
    /// How the run ended, if it was followed to its end.
    pub ended: Option<RunConclusion>,
    /// The newest receipt of each lane.
    pub lanes: LaneReceipts,
    /// Why any other receipts could not be read.
    pub refused: Vec<Error>,
    pub pull_request: Option<Pull>,
    /// Whether lanes were skipped for want of `--allow-paid`.
    pub skipped_paid_lanes: bool,
    /// Whether the request was one that may rightly bring no receipt.
    pub(super) may_be_idle: bool,
}

impl DispatchedRun {
    /// Whether the release was sealed, if the run came as far as trying to.
    pub fn sealed(&self) -> Option<bool> {
        self.ended.as_ref()?.sealed
    }

    /// How the workflow ended, if it broke in a way that the lanes' receipts do not explain.
    pub fn unexplained_failure(&self) -> Option<&RunConclusion> {
        self.ended.as_ref().filter(|ended| {
            let is_unexplained = self.lanes.exit() == Exit::Done
                || self.lanes.is_empty()
                || ended.conclusion == "cancelled"
                || ended.failed_jobs.iter().any(|job| job == "record");
            ended.conclusion != "success" && ended.sealed.is_none() && is_unexplained
        })
    }

    /// The seal or else the lanes decide the exit code, unless the workflow itself broke.
    pub fn exit(&self) -> Exit {
        if let Some(sealed) = self.sealed() {
            return if sealed { Exit::Done } else { Exit::Failed };
        }
        let failure = self.unexplained_failure();
        let by_lanes = self.lanes.exit();
        if failure.is_some_and(|ended| ended.conclusion == "cancelled") {
            Exit::Cancelled
        } else if by_lanes == Exit::Failed {
            Exit::Failed
        } else if failure.is_some() || !self.refused.is_empty() {
            Exit::Internal
        } else if self.lanes.is_empty() && self.may_be_idle {
            Exit::Done
        } else {
            by_lanes
        }
    }
}
