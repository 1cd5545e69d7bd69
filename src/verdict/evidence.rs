//! The records that a verdict rests on, and the results that are not among them yet.

use chrono::{DateTime, Utc};

use crate::config::{RECEIPTS_FOLDER, RECORDS_FOLDER};
use crate::evidence::receipt::Found;
use crate::evidence::record::{Pair, Record, Records, Seal, prove};
use crate::evidence::trust::Trust;
use crate::fingerprint::{Fingerprints, Project};
use crate::support::console;
use crate::support::error::Result;
use crate::sys::git::{Repo, Snapshot};

pub struct Evidence {
    pub records: Records,
    /// A fail among these counts at once; a pass only once it is recorded.
    pub unrecorded: Vec<(Waiting, Records)>,
    pub stored_pairs: Vec<Pair>,
    /// Newest version first. No lane's state rests on one.
    pub seals: Vec<Seal>,
    /// The commit whose config and `[trust]` judge, if that is another.
    pub config_from: Option<String>,
    /// Receipts that cannot be read, and that no record was taken from. One may be a fail.
    pub unreadable: Vec<String>,
    /// Where all this came from.
    pub consulted: Vec<String>,
}

/// Where a result waits to become a record.
#[derive(Debug, Clone, PartialEq)]
pub enum Waiting {
    Receipts,
    /// Receipts of runs with uncommitted changes, which `record` refuses.
    DirtyReceipts,
    PullRequest {
        number: u64,
        url: String,
    },
}

impl Evidence {
    /// The project's records, and for the working tree its receipts too.
    pub fn gather(project: &Project) -> Result<Self> {
        let seals = Seal::read(project)?;
        let mut evidence = Self::new(Records::read(project)?, Pair::read(project)?);
        evidence.seals = seals;
        evidence.consulted.push(format!(
            "{RECORDS_FOLDER} ({})",
            evidence.records.all().count()
        ));
        if project.snapshot.is_work_tree {
            evidence.add_receipts(project);
        }
        Ok(evidence)
    }

    /// Also for a commit, all that the checkout has: results come after the commit that they test.
    pub fn at_hand(project: &Project) -> Result<Self> {
        let mut evidence = Self::gather(project)?;
        if !project.snapshot.is_work_tree {
            let checkout = Snapshot::of_work_tree(&project.repo)?;
            evidence.follow_renames(project, &checkout);
            evidence.add_stored(&project.repo, &checkout, "the checkout")?;
            evidence.add_receipts(project);
        }
        Ok(evidence)
    }

    pub fn new(records: Records, stored_pairs: Vec<Pair>) -> Self {
        Self {
            records,
            stored_pairs,
            seals: Vec::new(),
            config_from: None,
            unrecorded: Vec::new(),
            unreadable: Vec::new(),
            consulted: Vec::new(),
        }
    }

    /// Counts the records of another commit, or of the working tree, as well.
    pub fn add_stored(&mut self, repo: &Repo, snapshot: &Snapshot, name: &str) -> Result<()> {
        let count = (self.records.add_stored(repo, snapshot)).map_err(|error| error.at(name))?;
        self.stored_pairs
            .extend(Pair::stored_in(repo, snapshot).map_err(|error| error.at(name))?);
        self.consulted.push(format!("{name} ({count})"));
        self.add_seals(Seal::stored_in(repo, snapshot).map_err(|error| error.at(name))?);
        Ok(())
    }

    /// Counts for an older commit's lane what was recorded under a name that it has in these later files.
    pub fn follow_renames(&mut self, project: &Project, later: &Snapshot) {
        let own = &project.runbook;
        let later = project.runbook.as_in(later);
        let renamed = later
            .iter()
            .flat_map(|later| &later.lanes)
            .filter(|lane| !lane.former_ids.is_empty());
        for lane in renamed {
            let ids = || lane.former_ids.iter().chain([&lane.id]);
            let Some(then) = ids().rev().find_map(|id| own.lane(id)) else {
                continue;
            };
            for id in ids().filter(|id| own.lane(id).is_none()) {
                self.records.count_as(id, &then.id);
            }
        }
    }

    /// Takes the signers and roots from a protected commit, and the seals that it has.
    pub fn judge_by(&mut self, protected: &Project) -> Result<()> {
        let trust = Trust::of(protected);
        let commit = &protected.snapshot.commit;
        let waiting = self.unrecorded.iter_mut().map(|(_, records)| records);
        waiting
            .chain([&mut self.records])
            .for_each(|records| records.judge_by(trust.clone()));
        self.add_seals(Seal::read(protected)?);
        self.consulted.push(format!("the config of {commit:.7}"));
        self.config_from = Some(commit.clone());
        Ok(())
    }

    /// These replace the seals of the same tags.
    fn add_seals(&mut self, seals: Vec<Seal>) {
        self.seals
            .retain(|old| seals.iter().all(|new| new.tag != old.tag));
        self.seals.extend(seals);
        Seal::sort(&mut self.seals);
    }

    pub fn add_records(&mut self, records: Vec<Record>, source: &str) {
        self.consulted.push(format!("{source} ({})", records.len()));
        self.records.extend(records);
    }

    /// Forgets the results that came after this time.
    pub fn rewind(&mut self, time: DateTime<Utc>) {
        let waiting = self.unrecorded.iter_mut().map(|(_, records)| records);
        for records in waiting.chain([&mut self.records]) {
            records.retain(|record| record.ordered() <= time);
        }
    }

    pub fn add_receipts(&mut self, project: &Project) {
        let folder = project.repo.root().join(RECEIPTS_FOLDER);
        let found = Found::search(folder.exists().then_some(folder));
        for error in &found.refused {
            console::warn(format!("a receipt was not consulted: {error}"));
        }
        let hiding = found
            .unreadable
            .iter()
            .filter(|(place, _)| !self.records.has_folder(place));
        self.unreadable = hiding.map(|(place, _)| place.clone()).collect();
        let of = |dirty| {
            let receipts = found.receipts.iter();
            receipts
                .filter(move |s| s.receipt.dirty == dirty)
                .map(Record::of)
        };
        let count =
            self.add(Waiting::Receipts, of(false)) + self.add(Waiting::DirtyReceipts, of(true));
        (self.consulted).push(format!("{RECEIPTS_FOLDER} ({count} unrecorded)"));
    }

    /// Returns how many of them are not recorded.
    pub fn add(&mut self, waiting: Waiting, results: impl IntoIterator<Item = Record>) -> usize {
        let new = results.into_iter().filter(|r| !self.records.contains(r));
        let new = self.records.alike(new);
        let count = new.all().count();
        self.unrecorded.push((waiting, new));
        count
    }

    /// The stored pairs, and those that this clone can prove.
    pub(super) fn pairs(&self, project: &Project, fingerprints: &mut Fingerprints) -> Vec<Pair> {
        let waiting = self.unrecorded.iter().flat_map(|(_, all)| all.all());
        let results = self.records.all().chain(waiting);
        let stored = &self.stored_pairs;
        let proved = prove(project, fingerprints, results, stored, &project.repo);
        [stored.clone(), proved].concat()
    }

    pub(super) fn unrecorded_of(&self, lane: &str) -> impl Iterator<Item = (&Waiting, &Record)> {
        let places = self.unrecorded.iter();
        places.flat_map(move |(place, all)| all.of_lane(lane).iter().map(move |r| (place, r)))
    }
}
