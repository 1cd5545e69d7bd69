//! The receipts that a command has written or fetched, and the exit code that they give.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::config::Policy;
use crate::evidence::receipt::{Outcome, Receipt, Spend};
use crate::evidence::record::SignaturePolicy;
use crate::fingerprint::Project;
use crate::lanes::Runbook;
use crate::run::FinishedLane;
use crate::support::error::Exit;
use crate::verdict::{Evidence, FailAfterPass, Regression, regressions};

#[derive(Debug, Clone)]
pub struct LaneReceipt {
    pub receipt: Receipt,
    /// Where the receipt is stored.
    pub path: PathBuf,
    /// For a fail: what has changed since the lane last passed.
    pub regression: Option<Regression>,
    /// The tag of the shipped release that was tested, if one was.
    pub release: Option<String>,
}

#[derive(Debug, Default)]
pub struct LaneReceipts(pub Vec<LaneReceipt>);

impl LaneReceipts {
    pub fn from_finished(finished: Vec<FinishedLane>) -> Self {
        let results = finished.into_iter().map(|lane| LaneReceipt {
            receipt: lane.receipt,
            path: lane.path,
            regression: None,
            release: None,
        });
        Self(results.collect())
    }

    /// Compares each fail with its lane's last pass. The results stand even if that cannot be done.
    pub fn explain_fails(&mut self, project: &Project) {
        let fails = self
            .receipts()
            .filter(|receipt| receipt.outcome == Outcome::Fail);
        let ids: HashSet<_> = fails.map(|receipt| receipt.id.clone()).collect();
        if ids.is_empty() {
            return;
        }
        let Ok(evidence) = Evidence::gather_with_checkout(project) else {
            return;
        };
        let mut pairs = Vec::new();
        for lane in &project.runbook.lanes {
            pairs.extend(FailAfterPass::in_evidence(lane, &evidence, |record| {
                ids.contains(&record.receipt.id)
            }));
        }
        let mut found = regressions(project, &pairs);
        for result in &mut self.0 {
            result.regression = found.remove(&result.receipt.id);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn receipts(&self) -> impl Iterator<Item = &Receipt> {
        self.0.iter().map(|result| &result.receipt)
    }

    /// The total leaves out a paid lane that ran and reported no amount.
    pub fn spend(&self) -> Spend {
        self.receipts().map(Receipt::spent).sum()
    }

    /// Whether the config has signers, and one of these lanes asks for a signature.
    pub fn want_signatures(&self, runbook: &Runbook) -> bool {
        runbook.config.trust.signers.is_some()
            && self
                .receipts()
                .filter_map(|receipt| runbook.lane(&receipt.lane))
                .any(|lane| SignaturePolicy::for_lane(lane).asks_for_signature())
    }

    pub fn exit(&self) -> Exit {
        exit_for(self.receipts())
    }
}

/// Advisory lanes never decide the exit code, unless no lane gave a result at all.
pub fn exit_for<'a>(receipts: impl Iterator<Item = &'a Receipt>) -> Exit {
    let all: Vec<_> = receipts.collect();
    let counted: Vec<_> = all
        .iter()
        .filter(|receipt| receipt.policy != Policy::Advisory)
        .map(|receipt| receipt.outcome)
        .collect();
    if all
        .iter()
        .any(|receipt| receipt.outcome == Outcome::Cancelled)
    {
        Exit::Cancelled
    } else if counted.contains(&Outcome::Fail) {
        Exit::Failed
    } else if counted.iter().all(|&outcome| is_result(outcome))
        && all.iter().any(|receipt| is_result(receipt.outcome))
    {
        Exit::Done
    } else {
        Exit::Incomplete
    }
}

fn is_result(outcome: Outcome) -> bool {
    matches!(outcome, Outcome::Pass | Outcome::Fail | Outcome::Waived)
}
