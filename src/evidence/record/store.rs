//! Reads the records of a commit or of the working tree, and looks them up by lane or by receipt.
//! A record that cannot be read is an error, because it may be a fail.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::OnceLock;

use chrono::{DateTime, Utc};

use super::format::Record;
use super::parse::RECORDS;
use super::signers::{committed_side_files, side_files};
use crate::evidence::receipt::{Outcome, Receipt, StoredReceipt, receipt_id_in};
use crate::evidence::trust::{SignatureIndex, Trust};
use crate::fingerprint::Project;
use crate::support::error::Result;
use crate::sys::git::{Repo, Snapshot};

/// A set of records, together with the trust by which their signatures are judged.
#[derive(Debug, Clone, Default)]
pub struct Records {
    /// Sorted by lane, and within a lane by [`Record::rank`].
    all: Vec<Record>,
    /// Where each lane's records lie in `all`.
    by_lane: HashMap<String, Range<usize>>,
    /// Where the first record of each receipt id lies in `all`. It is built when first needed.
    by_receipt: OnceLock<HashMap<String, usize>>,
    /// The present id of each renamed lane, by its former id.
    renamed: HashMap<String, String>,
    trust: Trust,
}

impl Records {
    pub fn new(project: &Project, records: impl IntoIterator<Item = Record>) -> Self {
        let mut set = Self {
            trust: Trust::for_project(project),
            ..Self::default()
        };
        for lane in &project.runbook.lanes {
            for former_id in &lane.former_ids {
                set.renamed.insert(former_id.clone(), lane.id.clone());
            }
        }
        set.extend(records);
        set
    }

    /// Makes a set of other records, with the same renamed lanes and the same trust as this one.
    pub fn with_same_settings(&self, records: impl IntoIterator<Item = Record>) -> Self {
        let mut set = Self {
            renamed: self.renamed.clone(),
            trust: self.trust.clone(),
            ..Self::default()
        };
        set.extend(records);
        set
    }

    /// Reads the project's records with their signatures.
    pub fn read(project: &Project) -> Result<Self> {
        let records = Self::stored_in(&project.repo, &project.snapshot)?;
        Ok(Self::new(project, records))
    }

    /// Reads the records on disk without their signatures. This needs no config.
    pub fn in_work_tree(repo: &Repo) -> Result<Self> {
        Ok(RECORDS
            .read_disk(repo, Record::parse)?
            .into_iter()
            .collect())
    }

    /// Reads the records of a commit or of the working tree, with their signatures.
    pub fn stored_in(repo: &Repo, snapshot: &Snapshot) -> Result<Vec<Record>> {
        let records = RECORDS.read(repo, snapshot, Record::parse)?;
        Ok(with_side_files(records, &side_files(repo, snapshot)?))
    }

    /// Reads those records of a commit whose path `is_wanted`, with their signatures.
    pub fn read_matching(
        snapshot: &Snapshot,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<Record>> {
        let records = RECORDS.read_snapshot(snapshot, is_wanted, Record::parse)?;
        Ok(with_side_files(records, &committed_side_files(snapshot)?))
    }

    /// Parses records from their paths and contents, and attaches their signatures.
    pub fn parse_signed(
        files: &[(String, Vec<u8>)],
        signatures: &SignatureIndex,
    ) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        for (path, json) in files {
            let mut record = Record::parse(path, json)?;
            record.attach(signatures);
            records.push(record);
        }
        Ok(records)
    }

    /// Adds the records and signatures of another snapshot, and returns how many records it holds.
    pub fn add_stored(&mut self, repo: &Repo, snapshot: &Snapshot) -> Result<usize> {
        // Most of the snapshot's records are here already, and are not parsed again.
        let known_files: HashSet<&[u8]> = self.all.iter().map(|record| &*record.file).collect();
        let records = RECORDS.read(repo, snapshot, |path: &str, json: &[u8]| {
            // An empty file is damaged, although a record that is not stored has an empty `file` too.
            if !json.is_empty() && known_files.contains(json) {
                return Ok(None);
            }
            // The box keeps the many `None`s small.
            Ok(Some(Box::new(Record::parse(path, json)?)))
        })?;
        let count = records.len();
        self.extend(records.into_iter().flatten().map(|record| *record));
        self.attach(&side_files(repo, snapshot)?);
        Ok(count)
    }

    /// Counts the records whose lane id is `id` as records of `lane`.
    pub fn count_as(&mut self, id: &str, lane: &str) {
        if id == lane {
            return;
        }
        self.renamed.insert(id.to_owned(), lane.to_owned());
        if self.by_lane.contains_key(id) {
            self.sort_and_index();
        }
    }

    pub fn trust(&self) -> &Trust {
        &self.trust
    }

    /// Judges all signatures by `trust` instead of the project's own `[trust]`.
    pub fn set_trust(&mut self, trust: Trust) {
        for record in &mut self.all {
            record.signatures.set_trust(&trust);
        }
        self.trust = trust;
    }

    /// Gives each record those of `signatures` that claim to be about it.
    pub fn attach(&mut self, signatures: &SignatureIndex) {
        for record in &mut self.all {
            record.attach(signatures);
        }
    }

    /// Changes records in place. The change must not touch their lane or their time.
    pub fn update_each(&mut self, change: impl FnMut(&mut Record)) {
        self.all.iter_mut().for_each(change);
    }

    /// Places a fail after every pass or waiver of its lane that is dated later than `now`. Their
    /// clock was fast, and must not outrank a fail that has only just come in.
    pub fn place_after_future_passes(&self, attempt: &mut Record, now: DateTime<Utc>) {
        if !attempt.has_failure() {
            return;
        }
        let newest_pass = self
            .of_lane(&attempt.lane)
            .iter()
            .rfind(|record| matches!(record.outcome, Outcome::Pass | Outcome::Waived));
        if let Some(pass) = newest_pass
            && pass.ordering_time() > now.max(attempt.ordering_time())
        {
            attempt.after = Some(pass.ordering_time());
        }
    }

    pub fn retain(&mut self, keep: impl Fn(&Record) -> bool) {
        self.all.retain(keep);
        self.sort_and_index();
    }

    pub fn all(&self) -> impl Iterator<Item = &Record> {
        self.all.iter()
    }

    /// Returns a lane's records, oldest first, including those under its former ids.
    pub fn of_lane(&self, lane: &str) -> &[Record] {
        match self.by_lane.get(present_id(&self.renamed, lane)) {
            Some(range) => &self.all[range.clone()],
            None => &[],
        }
    }

    /// Finds the record that was made from this receipt.
    pub fn of_receipt(&self, stored: &StoredReceipt) -> Option<&Record> {
        let Receipt { lane, id, .. } = &stored.receipt;
        self.of_lane(lane)
            .iter()
            .find(|record| record.receipt.id == *id)
            .or_else(|| self.find_by_receipt_id(id))
    }

    /// Whether the receipt that this folder is named after was recorded, whatever the folder holds now.
    pub fn has_record_of_folder(&self, place: &str) -> bool {
        receipt_id_in(place).is_some_and(|id| self.find_by_receipt_id(id).is_some())
    }

    /// Whether the record's lane already has a record of the same receipt.
    pub fn contains(&self, record: &Record) -> bool {
        self.of_lane(&record.lane)
            .iter()
            .any(|other| other.receipt.id == record.receipt.id)
    }

    fn find_by_receipt_id(&self, id: &str) -> Option<&Record> {
        let indexes = self.by_receipt.get_or_init(|| {
            let mut indexes = HashMap::new();
            for (index, record) in self.all.iter().enumerate() {
                indexes.entry(record.receipt.id.clone()).or_insert(index);
            }
            indexes
        });
        self.all.get(*indexes.get(id)?)
    }

    fn sort_and_index(&mut self) {
        // Sorting cached keys moves each record only once, and records are large.
        self.all.sort_by_cached_key(|record| {
            let lane = present_id(&self.renamed, &record.lane);
            let (time, is_fail, receipt_id) = record.rank();
            (lane.to_owned(), time, is_fail, receipt_id.to_owned())
        });
        // Two branches may hold the same record. Copies that differ both count.
        self.all.dedup_by(|copy, kept| {
            let is_same = copy.receipt == kept.receipt
                && copy.outcome == kept.outcome
                && copy.sha256() == kept.sha256();
            if is_same {
                kept.signatures.add(copy.signatures.all_files().cloned());
            }
            is_same
        });

        self.by_receipt.take();
        self.by_lane.clear();
        let mut start = 0;
        for chunk in self.all.chunk_by(|a, b| a.lane == b.lane) {
            let end = start + chunk.len();
            // A renamed lane has several chunks in a row, one for each change of id.
            let lane = present_id(&self.renamed, &chunk[0].lane);
            let range = self.by_lane.entry(lane.to_owned()).or_insert(start..end);
            range.end = end;
            start = end;
        }
    }
}

fn present_id<'a>(renamed: &'a HashMap<String, String>, lane: &'a str) -> &'a str {
    match renamed.get(lane) {
        Some(present) => present,
        None => lane,
    }
}

fn with_side_files(mut records: Vec<Record>, files: &SignatureIndex) -> Vec<Record> {
    for record in &mut records {
        record.attach(files);
    }
    records
}

impl Extend<Record> for Records {
    fn extend<I: IntoIterator<Item = Record>>(&mut self, records: I) {
        let mut new: Vec<_> = records.into_iter().collect();
        for record in &mut new {
            record.signatures.set_trust(&self.trust);
        }
        // Taking over the vector saves a second copy of all records in memory.
        if self.all.is_empty() {
            self.all = new;
        } else {
            self.all.append(&mut new);
        }
        self.sort_and_index();
    }
}

impl FromIterator<Record> for Records {
    fn from_iter<I: IntoIterator<Item = Record>>(records: I) -> Self {
        let mut set = Self::default();
        set.extend(records);
        set
    }
}
