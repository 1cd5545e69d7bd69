//! Decides which receipts become records.

use chrono::Utc;

use super::expected::{ExpectedReceipts, check_is_expected, missing_receipts};
use super::format::Record;
use super::freshness::Freshness;
use super::parse::{MAX_RECEIPT_SKEW, MAX_RECORD_BYTES, MAX_RECORD_SKEW, refuse_future};
use super::standing::standing;
use super::store::Records;
use crate::config::Publish;
use crate::evidence::receipt::{FoundReceipts, JournalEntry, Receipt, StoredReceipt};
use crate::fingerprint::Project;
use crate::lanes::Runbook;
use crate::support::console;
use crate::support::error::{Error, ErrorContext, Result};
use crate::sys::git::Snapshot;

const CORRECT_CLOCK: &str = "correct the clock, delete this receipt and run the lane again";

/// The conditions that receipts must meet to be recorded.
pub struct Admission<'a> {
    pub project: &'a Project,
    /// Unless this is empty, these receipts must be there, and no others.
    pub expected: &'a [ExpectedReceipts],
    /// The existing records.
    pub recorded: &'a Records,
    /// Whether a bad receipt that no longer matters is passed over instead of refused. That suits
    /// the default folder, where old receipts pile up.
    pub forgives_old_receipts: bool,
}

/// A record that is ready to be stored.
pub struct Admitted {
    pub record: Record,
    /// Where its receipt was found.
    pub place: String,
}

impl Admission<'_> {
    /// Returns the records of the sound receipts, and an error for each of the others.
    pub fn admit(&self, found: FoundReceipts) -> (Vec<Admitted>, Vec<Error>) {
        let mut admitted = Vec::new();
        let mut rejected = Vec::new();
        for stored in &found.receipts {
            match self.admit_one(stored) {
                Ok(new) => admitted.push(new),
                Err(error) => rejected.push((stored, error)),
            }
        }

        let mut errors = found.refused;
        for (place, error) in &found.unreadable {
            if self.forgives_old_receipts && self.recorded.has_record_of_folder(place) {
                console::note(format!("Passed over {place}, which is recorded already"));
                errors.retain(|other| other.message() != error.message());
            }
        }
        for (stored, error) in rejected {
            match self.reason_to_pass_over(stored, &admitted) {
                Some(why) => console::note(format!("Passed over {}, which {why}", stored.place)),
                None => errors.push(error),
            }
        }
        let records: Vec<_> = admitted.iter().map(|new| &new.record).collect();
        errors.extend(missing_receipts(&records, self.expected));
        (admitted, errors)
    }

    /// Returns the records of the journal's adverse attempts, whether or not their receipts still
    /// exist. An attempt that these conditions or this config rule out stays in the journal.
    pub fn admit_journal(&self, entries: &[JournalEntry]) -> Vec<Admitted> {
        let mut admitted = Vec::new();
        for entry in entries.iter().filter(|entry| !entry.is_running) {
            if Record::from_receipt(&entry.stored).is_adverse()
                && let Ok(record) = self.make_record(&entry.stored)
            {
                let place = entry.stored.place.clone();
                admitted.push(Admitted { record, place });
            }
        }
        admitted
    }

    fn admit_one(&self, stored: &StoredReceipt) -> Result<Admitted> {
        stored.verify()?;
        Ok(Admitted {
            record: self
                .make_record(stored)
                .map_err(|error| error.at(&stored.place))?,
            place: stored.place.clone(),
        })
    }

    fn make_record(&self, stored: &StoredReceipt) -> Result<Record> {
        let receipt = &stored.receipt;
        let runbook = &self.project.runbook;
        let old_runbook = self.runbook_of_removed_lane(receipt);
        let Some(lane) = old_runbook.as_ref().unwrap_or(runbook).lane(&receipt.lane) else {
            let message = format!(
                "{} has no lane `{}`",
                runbook.source.name,
                receipt.lane.escape_debug()
            );
            return Err(
                Error::usage(message).remedy("record it where that lane is declared, or delete it")
            );
        };
        self.check_what_was_tested(receipt)?;

        let mut record = Record::from_receipt(stored);
        refuse_future(record.finished, MAX_RECEIPT_SKEW, CORRECT_CLOCK)?;
        refuse_future(record.ordering_time(), MAX_RECORD_SKEW, CORRECT_CLOCK)?;
        self.recorded
            .place_after_future_passes(&mut record, Utc::now());
        let redactor = runbook.secrets.redactor();
        if !lane.publishes_output() && receipt.publish != Publish::Summary {
            record.reduce_to_summary(&redactor);
        }
        record.redact_and_shorten(&redactor);

        let json = redactor.json(&record)?;
        if json.len() > MAX_RECORD_BYTES {
            let message = format!(
                "its record would be larger than {} KiB",
                MAX_RECORD_BYTES >> 10
            );
            return Err(
                Error::usage(message).remedy("shorten the lane's variables, captures or notes")
            );
        }
        // The JSON is read back, because targets must show what is stored, not what the receipt said.
        let mut record: Record =
            serde_json::from_str(&json).or_usage(|| "a secret's value is part of a field")?;
        record.file = json.as_bytes().into();
        Ok(record)
    }

    /// `run --at` can test a lane of an old release that today's config no longer has. For such a
    /// receipt, this returns the runbook of the tested commit.
    fn runbook_of_removed_lane(&self, receipt: &Receipt) -> Option<Runbook> {
        let runbook = &self.project.runbook;
        if receipt.ran_from.is_none() || runbook.lane(&receipt.lane).is_some() {
            return None;
        }
        let commit = receipt.config_from.as_ref().unwrap_or(&receipt.commit);
        let snapshot = Snapshot::of_commit(&self.project.repo, commit).ok()?;
        runbook.version_in(&snapshot)
    }

    /// Checks that the receipt is of an expected lane and commit, without uncommitted changes.
    fn check_what_was_tested(&self, receipt: &Receipt) -> Result<()> {
        let id = receipt.lane.escape_debug();
        check_is_expected(receipt, self.expected)?;
        if receipt.dirty {
            let files = receipt.uncommitted_files();
            let message = format!("{id} ran with uncommitted changes to {files}");
            return Err(Error::usage(message).remedy(
                "commit those files or list them in .gitignore, and run the lane again; or delete this receipt",
            ));
        }
        Ok(())
    }

    /// Says why leaving out a rejected receipt hides no result, or returns `None` if it might.
    fn reason_to_pass_over(
        &self,
        rejected: &StoredReceipt,
        admitted: &[Admitted],
    ) -> Option<&'static str> {
        if !self.forgives_old_receipts {
            return None;
        }
        let records = self.recorded;
        let rejected = Record::from_receipt(rejected);
        if records.contains(&rejected) {
            return Some("is recorded already");
        }
        let new_records = admitted
            .iter()
            .map(|new| &new.record)
            .filter(|record| record.lane == rejected.lane);
        let later_records = records
            .of_lane(&rejected.lane)
            .iter()
            .chain(new_records)
            .filter(|record| record.can_replace(&rejected));
        if standing(later_records, &Freshness::ANY).is_decided() {
            return Some("a later result has replaced");
        }
        None
    }
}
