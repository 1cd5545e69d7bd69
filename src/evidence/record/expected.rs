//! Says which receipts a run was meant to leave, so that none is missed and no other slips in.

use indexmap::IndexMap;

use super::format::Record;
use crate::evidence::receipt::Receipt;
use crate::support::error::{Error, Result};

const DROP_EXPECTATIONS: &str =
    "if you trust this receipt, record it without --expect and --commit";

/// The receipts that are expected of one commit.
#[derive(Debug, Default, Clone)]
pub struct ExpectedReceipts {
    /// `None` accepts any commit.
    pub commit: Option<String>,
    /// One entry for each run, so a lane that runs on two versions has two. Without any, every
    /// lane is accepted.
    pub lanes: Vec<String>,
}

impl ExpectedReceipts {
    fn check(&self, receipt: &Receipt) -> Result<()> {
        let id = receipt.lane.escape_debug();
        if !self.lanes.is_empty() && !self.lanes.contains(&receipt.lane) {
            let message = format!("{id} is not one of the expected lanes");
            return Err(Error::usage(message).remedy(DROP_EXPECTATIONS));
        }
        if let Some(commit) = &self.commit
            && *commit != receipt.commit
        {
            let message = format!("{id} ran on commit {}, not on {commit}", receipt.commit);
            return Err(Error::usage(message).remedy(DROP_EXPECTATIONS));
        }
        Ok(())
    }
}

/// Refuses a receipt that fits none of the expectations, if there are any.
pub(super) fn check_is_expected(receipt: &Receipt, expected: &[ExpectedReceipts]) -> Result<()> {
    match expected.first() {
        Some(first) if expected.iter().all(|one| one.check(receipt).is_err()) => {
            first.check(receipt)
        }
        _ => Ok(()),
    }
}

/// An error for each lane that has fewer records than runs.
pub(super) fn missing_receipts(records: &[&Record], expected: &[ExpectedReceipts]) -> Vec<Error> {
    let mut runs: IndexMap<_, usize> = IndexMap::new();
    for ExpectedReceipts { commit, lanes } in expected {
        for lane in lanes {
            *runs.entry((lane, commit.as_ref())).or_default() += 1;
        }
    }
    for record in records {
        for commit in [None, Some(&record.commit)] {
            if let Some(missing) = runs.get_mut(&(&record.lane, commit)) {
                *missing = missing.saturating_sub(1);
            }
        }
    }
    runs.retain(|_, missing| *missing > 0);
    let mut errors = Vec::new();
    for (lane, commit) in runs.into_keys() {
        let place = match commit {
            Some(commit) if expected.len() > 1 => format!("{lane} at {commit:.12}"),
            _ => lane.clone(),
        };
        errors.push(Error::usage("a run of this lane left no usable receipt").at(place).remedy(
            "its job's log says why. If the upload failed, `pretag show --run ID` finds the receipt \
             in that log; if the job broke earlier, or its artifact is gone, run it again",
        ));
    }
    errors
}
