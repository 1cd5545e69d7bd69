//! Reads the records of a commit or of the working tree. One that cannot be read is an error.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::OnceLock;

use super::files::{self, SIZE_LIMIT, StoreFolder};
use super::format::{STORED_SKEW, refuse_future};
use super::{RECORD_VERSION, Record};
use crate::config::{RECORDS_FOLDER, SIGNATURES_FOLDER};
use crate::evidence::receipt::{Receipt, Stored, contradiction, id_in, is_commit_id, versioned};
use crate::evidence::trust::{SIGNATURE_LIMIT, Signatures, Trust};
use crate::fingerprint::Project;
use crate::support::error::{Error, Result};
use crate::sys::git::{Repo, Snapshot};

const RESTORE: &str =
    "restore it from git's history, or record its receipt again after deleting it";

pub(super) const RECORDS: StoreFolder = StoreFolder {
    folder: RECORDS_FOLDER,
    limit: SIZE_LIMIT,
    remedy: RESTORE,
    share: 500,
};
const SIGNATURES: StoreFolder = StoreFolder {
    folder: SIGNATURES_FOLDER,
    limit: SIGNATURE_LIMIT,
    remedy: "restore it from git's history",
    share: 500,
};

/// Each lane's records, oldest first, with a fail last among those of one instant.
#[derive(Debug, Clone, Default)]
pub struct Records {
    all: Vec<Record>,
    /// Where each lane's lie in `all`.
    by_lane: HashMap<String, Range<usize>>,
    /// Where the first of each receipt lies. Made when first needed.
    by_receipt: OnceLock<HashMap<String, usize>>,
    /// The present id of each lane that has been renamed.
    renamed: HashMap<String, String>,
    trust: Trust,
}

impl Records {
    pub fn new(project: &Project, records: impl IntoIterator<Item = Record>) -> Self {
        let renames = project.runbook.lanes.iter().flat_map(|lane| {
            lane.former_ids
                .iter()
                .map(|old| (old.clone(), lane.id.clone()))
        });
        let mut all = Self {
            renamed: renames.collect(),
            trust: Trust::of(project),
            ..Self::default()
        };
        all.extend(records);
        all
    }

    /// Counts the records with this id for another lane.
    pub fn count_as(&mut self, id: &str, lane: &str) {
        if id != lane {
            self.renamed.insert(id.to_owned(), lane.to_owned());
            if self.by_lane.contains_key(id) {
                self.arrange();
            }
        }
    }

    /// Other records, under the same lanes' names and the same trust.
    pub fn alike(&self, records: impl IntoIterator<Item = Record>) -> Self {
        let mut others = Self {
            renamed: self.renamed.clone(),
            trust: self.trust.clone(),
            ..Self::default()
        };
        others.extend(records);
        others
    }

    pub fn read(project: &Project) -> Result<Self> {
        Ok(Self::new(
            project,
            Self::stored_in(&project.repo, &project.snapshot)?,
        ))
    }

    pub fn stored_in(repo: &Repo, snapshot: &Snapshot) -> Result<Vec<Record>> {
        let records = RECORDS.stored(repo, snapshot, Record::parse)?;
        Ok(signed(
            records,
            SIGNATURES.stored(repo, snapshot, unparsed)?,
        ))
    }

    /// Adds the records of other files, and says how many those hold. Most are here already, and
    /// only gain their signatures.
    pub fn add_stored(&mut self, repo: &Repo, snapshot: &Snapshot) -> Result<usize> {
        let known = HashSet::<&[u8]>::from_iter(self.all.iter().map(|record| &*record.file));
        let if_new = |path: &str, json: &[u8]| {
            let is_new = json.is_empty() || !known.contains(json);
            is_new
                .then(|| Record::parse(path, json).map(Box::new))
                .transpose()
        };
        let records = RECORDS.stored(repo, snapshot, if_new)?;
        let count = records.len();
        let signatures = SIGNATURES.stored(repo, snapshot, unparsed)?;
        self.extend(records.into_iter().flatten().map(|record| *record));
        self.attach(&Signatures::from_iter(signatures));
        Ok(count)
    }

    /// `files` are paths and contents.
    pub fn parse_signed(
        files: &[(String, Vec<u8>)],
        signatures: &Signatures,
    ) -> Result<Vec<Record>> {
        let parse = |(path, json): &(String, Vec<u8>)| {
            let mut record = Record::parse(path, json)?;
            record.attach(signatures);
            Ok(record)
        };
        files.iter().map(parse).collect()
    }

    pub fn in_work_tree(repo: &Repo) -> Result<Self> {
        RECORDS.on_disk(repo, Record::parse).map(Self::from_iter)
    }

    /// Those records of a commit whose path is `wanted`.
    pub fn parse_files(snapshot: &Snapshot, wanted: impl Fn(&str) -> bool) -> Result<Vec<Record>> {
        let records = RECORDS.in_commit(snapshot, wanted, Record::parse)?;
        Ok(signed(
            records,
            SIGNATURES.in_commit(snapshot, |_| true, unparsed)?,
        ))
    }

    pub fn trust(&self) -> &Trust {
        &self.trust
    }

    /// In place of the project's own `[trust]`.
    pub fn judge_by(&mut self, trust: Trust) {
        self.all
            .iter_mut()
            .for_each(|record| record.vouchers.judge_by(&trust));
        self.trust = trust;
    }

    /// Gives each record those of these signatures that claim to be about it.
    pub fn attach(&mut self, signatures: &Signatures) {
        self.all
            .iter_mut()
            .for_each(|record| record.attach(signatures));
    }

    pub fn of_lane(&self, lane: &str) -> &[Record] {
        self.by_lane
            .get(self.renamed.get(lane).map_or(lane, String::as_str))
            .map_or(&[], |range| &self.all[range.clone()])
    }

    /// The record that was taken from this receipt.
    pub fn of_receipt(&self, stored: &Stored) -> Option<&Record> {
        let Receipt { lane, id, .. } = &stored.receipt;
        let mut own = self.of_lane(lane).iter();
        own.find(|record| record.receipt.id == *id)
            .or_else(|| self.with_receipt_id(id))
    }

    fn with_receipt_id(&self, id: &str) -> Option<&Record> {
        let places = self.by_receipt.get_or_init(|| {
            let all = self.all.iter().enumerate().rev();
            all.map(|(at, record)| (record.receipt.id.clone(), at))
                .collect::<HashMap<_, _>>()
        });
        self.all.get(*places.get(id)?)
    }

    /// Whether the receipt in the folder of this name was recorded, whatever the folder holds now.
    pub fn has_folder(&self, place: &str) -> bool {
        id_in(place).is_some_and(|id| self.with_receipt_id(id).is_some())
    }

    pub fn contains(&self, record: &Record) -> bool {
        let mut own = self.of_lane(&record.lane).iter();
        own.any(|other| other.receipt.id == record.receipt.id)
    }

    pub fn retain(&mut self, keep: impl Fn(&Record) -> bool) {
        self.all.retain(keep);
        self.arrange();
    }

    pub fn all(&self) -> impl Iterator<Item = &Record> {
        self.all.iter()
    }

    fn arrange(&mut self) {
        let lane = |record: &Record| {
            self.renamed
                .get(&record.lane)
                .unwrap_or(&record.lane)
                .clone()
        };
        // Through small keys, since a record is costly to move.
        self.all.sort_by_cached_key(|record| {
            let (time, is_fail, id) = record.rank();
            (lane(record), time, is_fail, id.to_owned())
        });
        // Two branches may hold one record. Copies that differ both count.
        self.all.dedup_by(|a, b| {
            let same = a.receipt == b.receipt && a.outcome == b.outcome && a.sha256() == b.sha256();
            if same {
                b.vouchers.add(a.vouchers.signatures().to_vec());
            }
            same
        });
        self.by_lane.clear();
        self.by_receipt.take();
        let mut start = 0;
        for own in self.all.chunk_by(|a, b| a.lane == b.lane) {
            let end = start + own.len();
            self.by_lane.entry(lane(&own[0])).or_insert(start..end).end = end;
            start = end;
        }
    }
}

fn unparsed(path: &str, content: &[u8]) -> Result<(String, Vec<u8>)> {
    Ok((path.to_owned(), content.to_vec()))
}

fn signed(mut records: Vec<Record>, signatures: Vec<(String, Vec<u8>)>) -> Vec<Record> {
    let signatures = Signatures::from_iter(signatures);
    records
        .iter_mut()
        .for_each(|record| record.attach(&signatures));
    records
}

impl Extend<Record> for Records {
    fn extend<I: IntoIterator<Item = Record>>(&mut self, records: I) {
        let mut new = Vec::from_iter(records);
        new.iter_mut()
            .for_each(|record| record.vouchers.judge_by(&self.trust));
        if self.all.is_empty() {
            self.all = new
        } else {
            self.all.append(&mut new)
        }
        self.arrange();
    }
}

impl FromIterator<Record> for Records {
    fn from_iter<I: IntoIterator<Item = Record>>(records: I) -> Self {
        let mut all = Self::default();
        all.extend(records);
        all
    }
}

impl Record {
    /// Whether a file is read as a record.
    pub fn is_path(path: &str) -> bool {
        files::is_kept_in(RECORDS_FOLDER, path)
    }

    pub fn parse(path: &str, json: &[u8]) -> Result<Self> {
        let read = || {
            let damaged = |why: &str| Err(Error::usage(why).remedy(RESTORE));
            if json.len() > SIZE_LIMIT {
                return damaged("damaged: too large to be a record");
            }
            let mut record: Self = versioned(json, RECORD_VERSION, |r: &Self| r.version, RESTORE)?;
            record.steps.shrink_to_fit();
            if let Some(why) = contradiction(
                record.outcome,
                record.reason.as_ref(),
                record.trials.as_ref(),
            ) {
                return damaged(why);
            }
            if !is_commit_id(&record.commit) {
                return damaged("damaged: its `commit` is not a commit id");
            }
            refuse_future(
                record.ordered(),
                STORED_SKEW,
                "correct this clock, or delete the record",
            )?;
            Ok(Self {
                file: json.into(),
                ..record
            })
        };
        read().map_err(|error| error.at(path))
    }
}
