//! Decides how long the journal keeps an attempt.

use std::collections::HashSet;

use super::format::Record;
use super::freshness::Freshness;
use super::standing::standing;
use super::store::Records;
use crate::config::RECORDS_FOLDER;
use crate::evidence::receipt::{GuardedReceipt, Journal, JournalEntry};
use crate::support::error::Result;
use crate::sys::git::Repo;

/// Drops the entries that have done their job, and returns the receipts of the others that are in
/// this work tree, so that they can be put back if a gate removes them.
///
/// An attempt that speaks against its content stays until its record is committed on a branch. Any
/// other stays only while its receipt exists and its record is not committed.
pub fn tidy_journal(journal: &Journal, repo: &Repo) -> Result<Vec<GuardedReceipt>> {
    let mut entries = journal.read()?.entries;
    entries.retain(|entry| !entry.is_running);
    if entries.is_empty() {
        return Ok(Vec::new());
    }
    let committed: HashSet<_> = repo
        .files_below("HEAD", RECORDS_FOLDER)?
        .into_iter()
        .map(|file| file.path)
        .collect();
    // A commit on no branch is lost with the next checkout.
    let is_on_branch = repo.run(&["symbolic-ref", "--quiet", "HEAD"]).is_ok();
    let has_dirty_fail = entries.iter().any(is_dirty_fail);
    let mut committed_records = Records::default();
    if has_dirty_fail && is_on_branch {
        committed_records = Records::in_work_tree(repo).unwrap_or_default();
        committed_records.retain(|record| committed.contains(&record.path()));
    }

    let mut guarded = Vec::new();
    for entry in &entries {
        let record = Record::from_receipt(&entry.stored);
        let receipt_path = entry.receipt_path().filter(|path| path.exists());
        let is_committed = committed.contains(&record.path());
        let is_needed = if is_dirty_fail(entry) {
            // Such an attempt never becomes a record, so a later result has to take its place.
            !is_replaced(&record, &committed_records)
        } else if record.is_adverse() && !entry.stored.receipt.dirty {
            !(is_committed && is_on_branch)
        } else {
            !is_committed && receipt_path.is_some()
        };
        if !is_needed {
            journal.drop_entry(entry);
        } else if let Some(path) = receipt_path
            && path.starts_with(repo.root())
        {
            let id = record.receipt.id;
            guarded.push(GuardedReceipt { id, path });
        }
    }
    Ok(guarded)
}

fn is_dirty_fail(entry: &JournalEntry) -> bool {
    entry.stored.receipt.dirty && Record::from_receipt(&entry.stored).has_failure()
}

fn is_replaced(attempt: &Record, records: &Records) -> bool {
    let later = records
        .of_lane(&attempt.lane)
        .iter()
        .filter(|record| record.can_replace(attempt));
    standing(later, &Freshness::ANY).is_decided()
}
