//! Brings the fails that a workflow's jobs could only keep in their logs to its `record` job.

use std::collections::HashSet;
use std::path::Path;

use super::context::Context;
use crate::evidence::receipt::{FoundReceipts, StoredReceipt, WorkflowRun};
use crate::evidence::record::Record;
use crate::github::api::GitHub;
use crate::github::workflow::{PlanHandoff, save_logged_receipts};
use crate::support::error::{Error, ErrorContext, Result};
use crate::support::{console, files};
use crate::sys::git::Repo;

/// Adds to the `receipts` folder each planned lane's fail that is in a log of this run, from any
/// attempt. A pass stays there, because the workflow must not vouch for what a job merely printed.
pub async fn recover_logged_fails(
    handoff: &PlanHandoff,
    receipts: &Path,
    context: &Context,
) -> Result<()> {
    let Some(run) = WorkflowRun::current(&context.secrets.redactor()) else {
        return Ok(());
    };
    let uploaded = FoundReceipts::search(Some(receipts).filter(|path| path.exists())).verified();
    let uploaded: HashSet<_> = uploaded
        .receipts
        .iter()
        .map(|stored| &stored.receipt.id)
        .collect();
    let planned: usize = handoff.parts().map(|part| part.lanes.len()).sum();
    if run.attempt == 1 && uploaded.len() >= planned {
        return Ok(());
    }

    let github = GitHub::connect(Repo::discover()?.root(), &context.secrets)?;
    let jobs = match github.failed_jobs(run.run_id).await {
        // GitHub shows a job its own run. Only an emulator, such as act, has runs that it does not know.
        Err(error) if error.status() == Some(404) => return Ok(()),
        jobs => jobs?,
    };
    let scratch = tempfile::tempdir().or_internal(|| "cannot make a folder for the logs")?;
    let mut has_damaged_copy = false;
    for zip in save_logged_receipts(&github, &jobs, scratch.path()).await? {
        let found = FoundReceipts::search([&zip]).verified();
        let Some(stored) = found.receipts.first() else {
            has_damaged_copy = true;
            continue;
        };
        if is_planned_fail(stored, handoff) && !uploaded.contains(&stored.receipt.id) {
            let bytes = std::fs::read(&zip).or_internal(|| "cannot read a log's receipt")?;
            files::write(&receipts.join(zip.file_name().unwrap_or_default()), &bytes)?;
            let lane = &stored.receipt.lane;
            console::note(format!("{lane}: its receipt comes from its job's log"));
        }
    }
    if has_damaged_copy {
        let error = Error::internal("a job's log lacks part of a receipt, which may be a fail");
        return Err(error.remedy(
            "read the logs of the failed jobs, and start their lanes in a new run once there is room",
        ));
    }
    Ok(())
}

/// One run may call the workflow several times, and each call records only its own lanes.
fn is_planned_fail(stored: &StoredReceipt, handoff: &PlanHandoff) -> bool {
    let receipt = &stored.receipt;
    let mut parts = handoff.parts();
    parts.any(|part| part.commit == receipt.commit && part.lanes.contains(&receipt.lane))
        && Record::from_receipt(stored).is_adverse()
}
