//! Decides which receipts become records.

use super::files::SIZE_LIMIT;
use super::format::{CLOCK_SKEW, STORED_SKEW, refuse_future};
use super::{Freshness, Record, Records, standing};
use crate::config::Publish;
use crate::evidence::receipt::{Found, Stored};
use crate::fingerprint::Project;
use crate::sys::git::Snapshot;

use crate::support::console;

use crate::support::error::{Cause, Error, Result};

/// What the receipts must be about.
pub struct Admission<'a> {
    pub project: &'a Project,
    /// When not empty: exactly these lanes.
    pub lanes: &'a [String],
    pub commit: Option<&'a str>,
    /// For the default folder, where old receipts pile up: the records that there are already.
    pub recorded: Option<&'a Records>,
}

/// A record that is ready to be stored.
pub struct Admitted {
    pub record: Record,

    /// Where its receipt was found.
    pub place: String,
}

impl Admission<'_> {
    /// The records of the sound receipts, and an error for each of the others.
    pub fn admit(&self, found: Found) -> (Vec<Admitted>, Vec<Error>) {
        let mut admitted = Vec::new();
        let mut rejected = Vec::new();
        for stored in &found.receipts {
            match stored
                .verify()
                .and_then(|()| self.one(stored).map_err(|error| error.at(&stored.place)))
            {
                Ok(record) => admitted.push(record),
                Err(error) => rejected.push((stored, error)),
            }
        }
        let mut refused = found.refused;
        for (place, error) in &found.unreadable {
            if self
                .recorded
                .is_some_and(|records| records.has_folder(place))
            {
                console::note(format!("Passed over {place}, which is recorded already"));
                refused.retain(|other| other.message() != error.message());
            }
        }
        for (stored, error) in rejected {
            match self
                .recorded
                .and_then(|records| leftover(&Record::of(stored), records, &admitted))
            {
                Some(why) => console::note(format!("Passed over {}, which {why}", stored.place)),
                None => refused.push(error),
            }
        }
        for lane in self.lanes {
            if !admitted.iter().any(|new| new.record.lane == *lane) {
                let remedy = "see why in its job's log, then run it again";
                refused.push(
                    Error::usage("this lane left no usable receipt")
                        .at(lane)
                        .remedy(remedy),
                );
            }
        }
        (admitted, refused)
    }

    fn one(&self, stored: &Stored) -> Result<Admitted> {
        let receipt = &stored.receipt;
        let id = receipt.lane.escape_debug();
        let refuse = |why: String, remedy: &str| Err(Error::usage(why).remedy(remedy));
        // The lane of an old release may be gone from today's config.
        let repo = &self.project.repo;
        let runbook = &self.project.runbook;
        let is_gone = receipt.ran_from.is_some() && runbook.lane(&receipt.lane).is_none();
        let then = is_gone
            .then(|| runbook.as_in(&Snapshot::of_commit(repo, &receipt.commit).ok()?))
            .flatten();
        let Some(lane) = then.as_ref().unwrap_or(runbook).lane(&receipt.lane) else {
            let unknown = format!("{} has no lane `{id}`", self.project.runbook.source.name);
            return refuse(
                unknown,
                "record it where that lane is declared, or delete it",
            );
        };
        if !self.lanes.is_empty() && !self.lanes.contains(&receipt.lane) {
            return refuse(format!("{id} is not one of the expected lanes"), ELSEWHERE);
        }
        if let Some(commit) = self.commit.filter(|commit| *commit != receipt.commit) {
            let other = format!("{id} ran on commit {}, not on {commit}", receipt.commit);
            return refuse(other, ELSEWHERE);
        }
        if receipt.dirty {
            let files = receipt.uncommitted_files();
            return refuse(
                format!("{id} ran with uncommitted changes to watched files: {files}"),
                "commit them, or set `workdir = \"checkout\"`, and run the lane again; delete this receipt, which describes no commit",
            );
        }
        let mut record = Record::of(stored);
        let clock = "correct the clock, delete this receipt and run the lane again";
        refuse_future(record.finished, CLOCK_SKEW, clock)?;
        refuse_future(record.ordered(), STORED_SKEW, clock)?;
        let redactor = self.project.runbook.secrets.redactor();
        if !lane.publishes_output() && receipt.publish != Publish::Summary {
            record.summarise(&redactor);
        }
        record.bound(&redactor);
        let json = redactor.json(&record)?;
        if json.len() > SIZE_LIMIT {
            let large = format!("its record would be larger than {} KiB", SIZE_LIMIT >> 10);
            return refuse(large, "shorten the lane's variables, captures or notes");
        }
        // Targets must show what is stored, not what the receipt said.
        let stored_as =
            serde_json::from_str(&json).or_usage(|| "a secret's value is part of a field")?;
        Ok(Admitted {
            record: Record {
                file: json.as_bytes().into(),
                ..stored_as
            },
            place: stored.place.clone(),
        })
    }
}

/// Why a receipt that cannot be recorded hides no result, if that is so.
fn leftover(old: &Record, records: &Records, admitted: &[Admitted]) -> Option<&'static str> {
    if records.contains(old) {
        return Some("is recorded already");
    }
    let new = admitted
        .iter()
        .map(|new| &new.record)
        .filter(|new| new.lane == old.lane);
    let newer = records
        .of_lane(&old.lane)
        .iter()
        .chain(new)
        .filter(|other| other.rank() > old.rank());
    standing(newer, &Freshness::ANY)
        .is_decided()
        .then_some("a later result has replaced")
}

const ELSEWHERE: &str = "if you trust this receipt, record it without --expect and --commit";
