//! Gathers the records that a verdict rests on, and the results that are not recorded yet.

use std::fmt;

use chrono::{DateTime, Utc};

use crate::config::{RECEIPTS_FOLDER, RECORDS_FOLDER};
use crate::evidence::receipt::FoundReceipts;
use crate::evidence::record::{FingerprintPair, Record, Records, Seal, prove_pairs};
use crate::evidence::trust::Trust;
use crate::fingerprint::{Fingerprints, Project};
use crate::support::console;
use crate::support::error::Result;
use crate::sys::git::{Repo, Snapshot};

/// All that is known about a project's results.
pub struct Evidence {
    pub records: Records,
    /// Results by the place where they wait. A fail counts at once, a pass only once it is recorded.
    unrecorded: Vec<(WaitingPlace, Records)>,
    /// The stored proofs that a `v1` fingerprint stands for a current one.
    stored_pairs: Vec<FingerprintPair>,
    /// The seals of earlier releases, newest version first. No lane's state rests on one.
    pub seals: Vec<Seal>,
    /// The commit whose config and `[trust]` apply, if that is not the judged commit.
    pub config_from: Option<String>,
    /// The places of the checkout's receipts that cannot be read and were never recorded.
    /// Any of them may hold a fail.
    pub unreadable: Vec<String>,
    /// How many of the receipts that the command was given were refused. They too may hold a fail.
    pub refused: usize,
    /// The places where results were looked for, as `check` lists them.
    pub consulted: Vec<String>,
}

/// Where a result waits to become a record.
#[derive(Debug, Clone, PartialEq)]
pub enum WaitingPlace {
    Receipts,
    /// Among the receipts of runs with uncommitted changes, which `record` refuses.
    DirtyReceipts,
    PullRequest {
        number: u64,
        url: String,
    },
}

impl WaitingPlace {
    pub(super) fn can_be_recorded(&self) -> bool {
        *self != Self::DirtyReceipts
    }
}

/// Completes the sentence "The result is …".
impl fmt::Display for WaitingPlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Receipts => write!(f, "unrecorded in {RECEIPTS_FOLDER}"),
            Self::DirtyReceipts => write!(f, "in {RECEIPTS_FOLDER}, run with uncommitted changes"),
            Self::PullRequest { number, .. } => write!(f, "unmerged in pull request #{number}"),
        }
    }
}

/// A result that is not recorded yet, and where it waits.
#[derive(Clone, Copy)]
pub struct WaitingResult<'a> {
    pub place: &'a WaitingPlace,
    pub record: &'a Record,
}

impl Evidence {
    pub(super) fn new(records: Records, stored_pairs: Vec<FingerprintPair>) -> Self {
        Self {
            records,
            unrecorded: Vec::new(),
            stored_pairs,
            seals: Vec::new(),
            config_from: None,
            unreadable: Vec::new(),
            refused: 0,
            consulted: Vec::new(),
        }
    }

    /// Reads the project's own records and seals. For a working tree, also reads its receipts.
    pub fn gather(project: &Project) -> Result<Self> {
        let seals = Seal::read(project)?;
        let mut evidence = Self::new(Records::read(project)?, FingerprintPair::read(project)?);
        evidence.seals = seals;
        let count = evidence.records.all().count();
        evidence
            .consulted
            .push(format!("{RECORDS_FOLDER} ({count})"));
        if project.snapshot.is_work_tree {
            evidence.add_receipts(project);
        }
        Ok(evidence)
    }

    /// Like [`Self::gather`], but for a commit it also reads the checkout's records and receipts,
    /// because results come after the commit that they test.
    pub fn gather_with_checkout(project: &Project) -> Result<Self> {
        let mut evidence = Self::gather(project)?;
        if !project.snapshot.is_work_tree {
            let checkout = Snapshot::of_work_tree(&project.repo)?;
            evidence.follow_renames(project, &checkout);
            evidence.add_stored(&project.repo, &checkout, "the checkout")?;
            evidence.add_receipts(project);
        }
        Ok(evidence)
    }

    /// Adds the records and seals of another commit, or of the working tree. Errors and the list
    /// of consulted places call it `name`.
    pub fn add_stored(&mut self, repo: &Repo, snapshot: &Snapshot, name: &str) -> Result<()> {
        let count = self
            .records
            .add_stored(repo, snapshot)
            .map_err(|error| error.at(name))?;
        let pairs = FingerprintPair::stored_in(repo, snapshot).map_err(|error| error.at(name))?;
        let seals = Seal::stored_in(repo, snapshot).map_err(|error| error.at(name))?;
        self.stored_pairs.extend(pairs);
        self.add_seals(seals);
        self.consulted.push(format!("{name} ({count})"));
        Ok(())
    }

    /// Adds records that count as if they were stored in the project.
    pub fn add_records(&mut self, records: Vec<Record>, source: &str) {
        self.consulted.push(format!("{source} ({})", records.len()));
        self.records.extend(records);
    }

    /// Adds the receipts in the project's checkout, as results that wait to be recorded.
    pub fn add_receipts(&mut self, project: &Project) {
        let folder = project.repo.root().join(RECEIPTS_FOLDER);
        let found = FoundReceipts::search(Some(folder).filter(|folder| folder.exists()));
        warn_of_refused(&found);
        self.unreadable = found
            .unreadable
            .iter()
            .map(|(place, _)| place.clone())
            .filter(|place| !self.records.has_record_of_folder(place))
            .collect();
        let (dirty, clean): (Vec<_>, Vec<_>) = found
            .receipts
            .iter()
            .partition(|stored| stored.receipt.dirty);
        let count = self.add_unrecorded(
            WaitingPlace::Receipts,
            clean.into_iter().map(Record::from_receipt),
        ) + self.add_unrecorded(
            WaitingPlace::DirtyReceipts,
            dirty.into_iter().map(Record::from_receipt),
        );
        self.consulted
            .push(format!("{RECEIPTS_FOLDER} ({count} unrecorded)"));
    }

    /// Adds those of these results that are not recorded, and returns how many they are.
    pub fn add_unrecorded(
        &mut self,
        place: WaitingPlace,
        results: impl IntoIterator<Item = Record>,
    ) -> usize {
        let new = results
            .into_iter()
            .filter(|result| !self.records.contains(result));
        let waiting = self.records.with_same_settings(new);
        let count = waiting.all().count();
        self.unrecorded.push((place, waiting));
        count
    }

    /// A new seal replaces one with the same tag.
    fn add_seals(&mut self, seals: Vec<Seal>) {
        self.seals
            .retain(|old| seals.iter().all(|new| new.tag != old.tag));
        self.seals.extend(seals);
        Seal::sort(&mut self.seals);
    }

    /// Lets a lane of an older commit count the records made after its gate was renamed. The
    /// config in `later` tells the new names.
    pub fn follow_renames(&mut self, project: &Project, later: &Snapshot) {
        let runbook = &project.runbook;
        let Some(later_runbook) = runbook.version_in(later) else {
            return;
        };
        for later_lane in later_runbook
            .lanes
            .iter()
            .filter(|lane| !lane.former_ids.is_empty())
        {
            let ids: Vec<_> = later_lane
                .former_ids
                .iter()
                .chain([&later_lane.id])
                .collect();
            let Some(lane) = ids.iter().rev().find_map(|id| runbook.lane(id)) else {
                continue;
            };
            for id in ids {
                if runbook.lane(id).is_none() {
                    self.records.count_as(id, &lane.id);
                }
            }
        }
    }

    /// Takes the signers and trusted roots from a protected commit, and adds the seals that it has.
    pub fn trust_as_in(&mut self, protected: &Project) -> Result<()> {
        let trust = Trust::for_project(protected);
        for (_, waiting) in &mut self.unrecorded {
            waiting.set_trust(trust.clone());
        }
        self.records.set_trust(trust);
        self.add_seals(Seal::read(protected)?);
        let commit = &protected.snapshot.commit;
        self.consulted.push(format!("the config of {commit:.7}"));
        self.config_from = Some(commit.clone());
        Ok(())
    }

    /// Forgets the results that came after this time.
    pub fn forget_after(&mut self, time: DateTime<Utc>) {
        for (_, waiting) in &mut self.unrecorded {
            waiting.retain(|record| record.ordering_time() <= time);
        }
        self.records.retain(|record| record.ordering_time() <= time);
    }

    /// The results of all lanes that are not recorded yet.
    pub fn all_unrecorded(&self) -> impl Iterator<Item = &Record> {
        self.unrecorded
            .iter()
            .flat_map(|(_, waiting)| waiting.all())
    }

    /// The results of one lane that are not recorded yet.
    pub(super) fn unrecorded_of(&self, lane: &str) -> impl Iterator<Item = WaitingResult<'_>> {
        self.unrecorded.iter().flat_map(move |(place, waiting)| {
            let records = waiting.of_lane(lane).iter();
            records.map(move |record| WaitingResult { place, record })
        })
    }

    /// The stored pairs of fingerprints, and those that this clone can prove from its history.
    pub(super) fn pairs(
        &self,
        project: &Project,
        fingerprints: &mut Fingerprints,
    ) -> Vec<FingerprintPair> {
        let results = self.records.all().chain(self.all_unrecorded());
        let mut pairs = self.stored_pairs.clone();
        pairs.extend(prove_pairs(
            project,
            fingerprints,
            results,
            &self.stored_pairs,
            &project.repo,
        ));
        pairs
    }
}

pub(super) fn warn_of_refused(found: &FoundReceipts) {
    for error in &found.refused {
        console::warn(format!("a receipt was not consulted: {error}"));
    }
}
