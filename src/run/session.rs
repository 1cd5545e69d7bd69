//! Prepares and holds what all lanes of one command share.

use std::path::{Path, PathBuf};

use super::budget::RunBudget;
use super::machine::Machine;
use super::prepare::MissingFiles;
use super::tested::Provenance;
use super::uncommitted_records::UncommittedRecords;
use crate::config::Amount;
use crate::evidence::produced::ProducedStore;
use crate::evidence::receipt::{Journal, ReceiptFolder, SpendHistories, current_user};
use crate::evidence::record::{LatestResultTimes, tidy_journal};
use crate::fingerprint::Project;
use crate::lanes::Lane;
use crate::support::console;
use crate::support::error::Result;
use crate::sys::git::Snapshot;
use crate::sys::process::Cancel;

/// What the user chose for the whole run.
pub struct SessionOptions<'a> {
    /// The folder that receipts are written to.
    pub receipts_folder: &'a Path,
    /// How many lanes may run at once.
    pub jobs: usize,
    /// Whether each lane's folders and raw output stay on the disk afterwards.
    pub keep_workspaces: bool,
    /// The most that all lanes together may spend.
    pub budget: Option<Amount>,
    /// What the records say that the lanes cost. Only a budget needs it.
    pub spend_histories: SpendHistories,
    /// Whether a paid lane starts although its result could not be recorded.
    pub allow_dirty: bool,
    /// The files that a person adds to the results. They make no lane dirty.
    pub attachments: &'a [PathBuf],
}

/// The state that the lanes of one command share. Every lane's thread borrows it.
pub struct Session<'a> {
    pub(super) project: &'a Project,
    pub(super) provenance: Provenance<'a>,
    pub(super) receipts: ReceiptFolder,
    pub(super) journal: Journal,
    pub(super) produced_store: ProducedStore,
    /// A further folder of receipts, which may hold the files of needed lanes.
    pub needs_from: Option<PathBuf>,
    pub(super) uncommitted_records: UncommittedRecords,
    pub(super) latest_results: LatestResultTimes,
    pub(super) machine: Machine<'a>,
    pub(super) budget: RunBudget,
    pub(super) allow_dirty: bool,
    pub(super) user: String,
    /// The commit of the user's checkout, if the run tests another commit.
    pub(super) ran_from: Option<String>,
    pub(super) missing_files: MissingFiles,
}

impl<'a> Session<'a> {
    /// Prepares the run. Whatever would keep a receipt from being written fails here, before any
    /// lane has spent time or money.
    pub fn open(project: &'a Project, lanes: &[&Lane], options: &SessionOptions) -> Result<Self> {
        let provenance = Provenance::new(project, lanes, options.attachments)?;
        let (in_own_checkout, in_users_checkout): (Vec<&Lane>, Vec<&Lane>) = lanes
            .iter()
            .partition(|lane| provenance.commit_to_check_out(lane).is_some());

        let needs_isolation =
            !in_own_checkout.is_empty() || in_users_checkout.iter().any(|lane| lane.is_isolated());
        let mut machine = Machine::new(project, lanes, needs_isolation)?;
        for warning in project.redactor().warnings() {
            console::warn(warning);
        }

        let mut receipts = ReceiptFolder::create(options.receipts_folder)?;
        let journal = Journal::of(&project.repo)?;
        receipts.keep_in(journal.clone(), tidy_journal(&journal, &project.repo)?);

        // When another commit is tested, the newest records may be in the user's checkout.
        let users_checkout = if project.snapshot.is_work_tree {
            None
        } else {
            Some(Snapshot::of_work_tree(&project.repo)?)
        };
        let snapshots = users_checkout.iter().chain([&project.snapshot]);
        let latest_results = LatestResultTimes::read(&project.repo, snapshots, receipts.path());

        machine.cancel = Cancel::on_signals()?;
        machine.receipts = receipts.path().to_owned();
        machine.jobs = options.jobs.min(lanes.len()).max(1);
        machine.keep_workspaces = options.keep_workspaces;

        Ok(Self {
            project,
            provenance,
            receipts,
            journal,
            produced_store: ProducedStore::of(&project.repo)?,
            needs_from: None,
            uncommitted_records: UncommittedRecords::read(project)?,
            latest_results,
            machine,
            budget: RunBudget::new(options.budget, lanes, options.spend_histories.clone()),
            allow_dirty: options.allow_dirty,
            user: current_user(&project.repo).unwrap_or("unknown".to_owned()),
            ran_from: users_checkout.map(|checkout| checkout.commit),
            missing_files: MissingFiles::find(project, lanes)?,
        })
    }

    /// Whether a rotated login could not be saved. The user was warned when it happened.
    pub fn has_unsaved_login(&self) -> bool {
        self.machine.credentials.has_unsaved()
    }

    /// What the lanes have left of the run's budget, if it has one.
    pub fn remaining_budget(&self) -> Option<Amount> {
        self.budget.remaining()
    }

    pub fn was_cancelled(&self) -> bool {
        self.machine.cancel.reason_to_stop().is_some()
    }
}
