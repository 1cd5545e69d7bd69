//! Gathers the records that a verdict rests on, and the results that are not recorded yet.

use std::collections::HashSet;
use std::fmt;

use chrono::{DateTime, Utc};

use crate::config::{RECEIPTS_FOLDER, RECORDS_FOLDER};
use crate::evidence::receipt::{FoundReceipts, Journal};
use crate::evidence::record::{
    FingerprintPair, Record, Records, RecordsElsewhere, Seal, prove_pairs,
};
use crate::evidence::trust::{
    SignatureIndex, Trust, TrustedSigner, keys_in_checkout, keys_left_by_default_branch,
};
use crate::fingerprint::{Fingerprints, Project};
use crate::support::console;
use crate::support::error::Result;
use crate::sys::git::{Repo, Snapshot};

/// All that is known about a project's results.
pub struct Evidence {
    pub records: Records,
    /// Results by the place where they wait. A fail counts at once, a pass only once it is recorded.
    unrecorded: Vec<(WaitingPlace, Records)>,
    /// The signatures and retractions on disk, which apply to the unrecorded results.
    side_files: SignatureIndex,
    /// The stored proofs that a `v1` fingerprint stands for a current one.
    stored_pairs: Vec<FingerprintPair>,
    /// The seals of earlier releases, newest version first. No lane's state rests on one.
    pub seals: Vec<Seal>,
    /// The commit whose config and `[trust]` apply, if that is not the judged commit.
    pub config_from: Option<String>,
    /// The places of the receipts and journal entries that cannot be read and were never recorded.
    /// Any of them may hold a fail.
    pub unreadable: Vec<String>,
    /// How many of the receipts that the command was given were refused. They too may hold a fail.
    pub refused: usize,
    /// The places where results were looked for, as `check` lists them.
    pub consulted: Vec<String>,
}

/// Where a result lies that is not among the judged records.
#[derive(Debug, Clone, PartialEq)]
pub enum WaitingPlace {
    Receipts,
    /// The journal has the attempt, and the usual folder does not have its receipt.
    Journal,
    /// The attempt is still running.
    Running,
    /// The attempt ran with uncommitted changes, so `record` refuses it.
    DirtyReceipts,
    /// The checkout has the record, and the judged commit does not.
    Checkout,
    /// The record has been deleted.
    Deleted,
    PullRequest {
        number: u64,
        url: String,
    },
}

impl WaitingPlace {
    /// Whether the result is a record somewhere, or can become one.
    pub(super) fn can_be_recorded(&self) -> bool {
        !matches!(self, Self::DirtyReceipts | Self::Running)
    }

    /// Whether the result has been recorded in this clone, only not in the judged files.
    pub(super) fn is_recorded_elsewhere(&self) -> bool {
        matches!(self, Self::Checkout | Self::Deleted)
    }
}

/// Completes the sentence "The result is …".
impl fmt::Display for WaitingPlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Receipts => write!(f, "unrecorded in {RECEIPTS_FOLDER}"),
            Self::Journal => write!(f, "unrecorded in the journal"),
            Self::Running => write!(f, "from a run that has not ended"),
            Self::DirtyReceipts => write!(f, "from a run with uncommitted changes"),
            Self::Checkout => write!(f, "recorded in the checkout, but not in this commit"),
            Self::Deleted => write!(f, "in a record that was deleted"),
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
            side_files: SignatureIndex::default(),
            stored_pairs,
            seals: Vec::new(),
            config_from: None,
            unreadable: Vec::new(),
            refused: 0,
            consulted: Vec::new(),
        }
    }

    /// Reads the project's own records and seals, and all else that this clone knows: the records
    /// on disk and in the history, the receipts and the journal.
    pub fn gather(project: &Project) -> Result<Self> {
        let mut evidence = Self::stored_in(project)?;
        evidence.heed_default_branch(project)?;
        evidence.add_local_results(project)?;
        Ok(evidence)
    }

    /// Like [`Self::gather`], but the checkout's records count in full, passes too, because results
    /// come after the commit that they test.
    pub fn gather_with_checkout(project: &Project) -> Result<Self> {
        let mut evidence = Self::stored_in(project)?;
        evidence.heed_default_branch(project)?;
        if !project.snapshot.is_work_tree {
            let checkout = Snapshot::of_work_tree(&project.repo)?;
            evidence.follow_renames(project, &checkout);
            evidence.add_stored(&project.repo, &checkout, "the records in your checkout")?;
            evidence.drop_revoked_keys(project, &checkout)?;
        }
        evidence.add_local_results(project)?;
        Ok(evidence)
    }

    /// Adds the checkout's seals, which come after the commits that they seal, and stops trusting
    /// the keys that it has revoked. [`Self::gather_with_checkout`] does both already.
    pub fn heed_checkout(&mut self, project: &Project) -> Result<()> {
        if project.snapshot.is_work_tree {
            return Ok(());
        }
        self.add_seals(Seal::only_on_disk(project)?);
        if project.runbook.config.trust.signers.is_some() {
            self.drop_revoked_keys(project, &Snapshot::of_work_tree(&project.repo)?)?;
        }
        Ok(())
    }

    /// An old branch still lists a key that has been revoked since.
    fn drop_revoked_keys(&mut self, project: &Project, checkout: &Snapshot) -> Result<()> {
        if let Some(keys) = keys_in_checkout(project, checkout)? {
            self.trust_only(&keys);
        }
        Ok(())
    }

    /// A key is revoked on the default branch, and that also holds where an old one is checked out.
    fn heed_default_branch(&mut self, project: &Project) -> Result<()> {
        for keys in keys_left_by_default_branch(project)? {
            self.trust_only(&keys);
        }
        Ok(())
    }

    /// Stops trusting the SSH keys that are not among `allowed`.
    pub(super) fn trust_only(&mut self, allowed: &[TrustedSigner]) {
        let mut anchors = self.records.trust().anchors().clone();
        anchors.limit_to(allowed);
        if anchors.is_limited {
            self.set_trust(Trust::new(anchors));
        }
    }

    fn set_trust(&mut self, trust: Trust) {
        for (_, waiting) in &mut self.unrecorded {
            waiting.set_trust(trust.clone());
        }
        self.records.set_trust(trust);
    }

    fn stored_in(project: &Project) -> Result<Self> {
        let seals = Seal::read(project)?;
        let mut evidence = Self::new(Records::read(project)?, FingerprintPair::read(project)?);
        evidence.seals = seals;
        let count = evidence.records.all().count();
        evidence
            .consulted
            .push(format!("{RECORDS_FOLDER} ({count})"));
        Ok(evidence)
    }

    fn add_local_results(&mut self, project: &Project) -> Result<()> {
        let elsewhere = RecordsElsewhere::read(project)?;
        self.side_files = elsewhere.side_files;
        // A retraction that only the disk has is like any such record: it can take a pass away
        // from the commit, but not a fail.
        let side_files = &self.side_files;
        self.records.update_each(|record| {
            if !record.has_failure() && record.signatures.retraction_file().is_none() {
                record.attach_retraction(side_files);
            }
        });
        let in_checkout = self.add_unrecorded(WaitingPlace::Checkout, elsewhere.in_checkout);
        self.note_consulted("records that only the checkout has", in_checkout);
        self.add_deleted(elsewhere.deleted);
        self.add_receipts(project);
        self.add_journal(&project.repo)?;

        // After a rename, the later results of an old commit's lane bear the new name.
        let runbook = &project.runbook;
        let has_unknown_lane = self
            .all_unrecorded()
            .any(|result| runbook.lane(&result.lane).is_none());
        if has_unknown_lane && !project.snapshot.is_work_tree {
            self.follow_renames(project, &Snapshot::of_work_tree(&project.repo)?);
        }
        Ok(())
    }

    /// Adds records that the history has deleted. Their fails still count.
    pub fn add_deleted(&mut self, records: Vec<Record>) {
        let count = self.add_unrecorded(WaitingPlace::Deleted, records);
        self.note_consulted("deleted records", count);
    }

    fn note_consulted(&mut self, source: &str, count: usize) {
        if count > 0 {
            self.consulted.push(format!("{source} ({count})"));
        }
    }

    /// Adds the journal's adverse attempts. A pass in the journal is never taken for anything.
    fn add_journal(&mut self, repo: &Repo) -> Result<()> {
        let journal = Journal::of(repo)?.read()?;
        for (place, error) in journal.damaged {
            console::warn(format!("an attempt in the journal may be a fail: {error}"));
            self.unreadable.push(place);
        }
        let mut ended = Vec::new();
        let mut running = Vec::new();
        let mut dirty = Vec::new();
        for entry in &journal.entries {
            let attempt = Record::from_receipt(&entry.stored);
            if !attempt.is_adverse() {
                continue;
            }
            if entry.stored.receipt.dirty {
                dirty.push(attempt);
            } else if entry.is_running {
                running.push(attempt);
            } else {
                ended.push(attempt);
            }
        }
        running.retain(Record::has_failure);
        let count = self.add_unrecorded(WaitingPlace::Journal, ended)
            + self.add_unrecorded(WaitingPlace::Running, running)
            + self.add_unrecorded(WaitingPlace::DirtyReceipts, dirty);
        self.note_consulted("the journal", count);
        Ok(())
    }

    /// Puts each of these records in the place of the unrecorded attempt that it was made from, so
    /// that a seal can name and store it.
    pub fn use_as_recorded(&mut self, records: &[Record]) {
        for (_, waiting) in &mut self.unrecorded {
            let replacements: Vec<_> = records
                .iter()
                .filter(|record| waiting.contains(record))
                .cloned()
                .collect();
            let ids: HashSet<_> = replacements
                .iter()
                .map(|new| new.receipt.id.clone())
                .collect();
            waiting.retain(|old| !old.file.is_empty() || !ids.contains(&old.receipt.id));
            let missing: Vec<_> = replacements
                .into_iter()
                .filter(|new| !waiting.contains(new))
                .collect();
            waiting.extend(missing);
            waiting.attach(&self.side_files);
        }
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
    fn add_receipts(&mut self, project: &Project) {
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
        if count > 0 || project.snapshot.is_work_tree {
            self.consulted
                .push(format!("{RECEIPTS_FOLDER} ({count} unrecorded)"));
        }
    }

    /// Adds those of these results that are not recorded, and returns how many they are.
    pub fn add_unrecorded(
        &mut self,
        place: WaitingPlace,
        results: impl IntoIterator<Item = Record>,
    ) -> usize {
        let now = Utc::now();
        let mut new = Vec::new();
        for mut result in results {
            if self.is_known(&result) {
                continue;
            }
            if result.file.is_empty() {
                self.records.place_after_future_passes(&mut result, now);
            }
            result.attach(&self.side_files);
            new.push(result);
        }
        let waiting = self.records.with_same_settings(new);
        let count = waiting.all().count();
        self.unrecorded.push((place, waiting));
        count
    }

    /// Adds the records that wait in a pull request. One that is also at hand is then known as
    /// waiting there, because merging is all that it lacks.
    pub fn add_unmerged(&mut self, place: WaitingPlace, records: Vec<Record>) -> usize {
        let ids: HashSet<_> = records.iter().map(|record| &record.receipt.id).collect();
        for (_, waiting) in &mut self.unrecorded {
            waiting.retain(|result| !ids.contains(&result.receipt.id));
        }
        self.add_unrecorded(place, records)
    }

    fn is_known(&self, result: &Record) -> bool {
        // A deleted record that comes in again waits to be recorded like any other result.
        self.records.contains(result)
            || self.unrecorded.iter().any(|(place, waiting)| {
                (*place != WaitingPlace::Deleted || result.is_adverse()) && waiting.contains(result)
            })
    }

    /// A new seal replaces one with the same tag.
    pub fn add_seals(&mut self, seals: Vec<Seal>) {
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
                    for (_, waiting) in &mut self.unrecorded {
                        waiting.count_as(id, &lane.id);
                    }
                }
            }
        }
    }

    /// Takes the signers and trusted roots from a protected commit, and adds the seals that it has.
    pub fn trust_as_in(&mut self, protected: &Project) -> Result<()> {
        self.set_trust(Trust::for_project(protected));
        self.add_seals(Seal::read(protected)?);
        let commit = &protected.snapshot.commit;
        self.consulted.push(format!("the config of {commit:.7}"));
        self.config_from = Some(commit.clone());
        Ok(())
    }

    /// Forgets the results and retractions that came after this time.
    pub fn forget_after(&mut self, time: DateTime<Utc>) {
        for (_, waiting) in &mut self.unrecorded {
            forget_after(waiting, time);
        }
        forget_after(&mut self.records, time);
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
            // Records from another commit may have been added since the result was found.
            waiting
                .of_lane(lane)
                .iter()
                .filter(|record| !self.records.contains(record))
                .map(move |record| WaitingResult { place, record })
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

fn forget_after(records: &mut Records, time: DateTime<Utc>) {
    records.retain(|record| record.ordering_time() <= time);
    records.update_each(|record| {
        if record
            .retraction()
            .is_some_and(|retraction| retraction.time > time)
        {
            record.signatures.drop_retraction();
        }
    });
}

pub(super) fn warn_of_refused(found: &FoundReceipts) {
    for error in &found.refused {
        console::warn(format!("a receipt was not consulted: {error}"));
    }
}
