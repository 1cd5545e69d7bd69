//! Prepares and holds what all lanes of one command share.

use std::io;
use std::path::Path;

use super::budget::RunBudget;
use super::machine::Machine;
use super::tested::Provenance;
use crate::config::{Amount, RECEIPTS_FOLDER, RECORDS_FOLDER, SIGNATURES_FOLDER};
use crate::evidence::receipt::{FoundReceipts, ReceiptFolder, ResultBackup, current_user};
use crate::evidence::record::LatestResultTimes;
use crate::fingerprint::Project;
use crate::lanes::Lane;
use crate::regions::GeneratedFiles;
use crate::support::error::{ErrorContext, Remedy, Result};
use crate::support::{console, cut};
use crate::sys::git::Snapshot;
use crate::sys::process::{Cancel, PrivateFolder};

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
}

/// The state that the lanes of one command share. Every lane's thread borrows it.
pub struct Session<'a> {
    pub(super) project: &'a Project,
    pub(super) provenance: Provenance<'a>,
    pub(super) receipts: ReceiptFolder,
    pub(super) latest_results: LatestResultTimes,
    pub(super) machine: Machine<'a>,
    pub(super) budget: RunBudget,
    pub(super) user: String,
    /// The commit of the user's checkout, if the run tests another commit.
    pub(super) ran_from: Option<String>,
}

impl<'a> Session<'a> {
    /// Prepares the run. Whatever would keep a receipt from being written fails here, before any
    /// lane has spent time or money.
    pub fn open(project: &'a Project, lanes: &[&Lane], options: &SessionOptions) -> Result<Self> {
        let provenance = Provenance::new(project, lanes)?;
        let (in_own_checkout, in_users_checkout): (Vec<&Lane>, Vec<&Lane>) = lanes
            .iter()
            .partition(|lane| provenance.commit_to_check_out(lane).is_some());
        warn_of_untracked_files(project, &in_users_checkout)?;

        let needs_isolation =
            !in_own_checkout.is_empty() || in_users_checkout.iter().any(|lane| lane.is_isolated());
        let mut machine = Machine::new(project, lanes, needs_isolation)?;
        for warning in project.redactor().warnings() {
            console::warn(warning);
        }

        let mut receipts = ReceiptFolder::create(options.receipts_folder)?;
        let backup = back_up_results(&machine, receipts.path())
            .or_internal(|| "cannot keep a second copy of the receipts")
            .remedy("free some space, or record and remove the old receipts")?;
        receipts.protect(backup);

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
            latest_results,
            machine,
            budget: RunBudget::new(options.budget, lanes),
            user: current_user(&project.repo).unwrap_or("unknown".to_owned()),
            ran_from: users_checkout.map(|checkout| checkout.commit),
        })
    }

    /// Whether a rotated login could not be saved. The user was warned when it happened.
    pub fn has_unsaved_login(&self) -> bool {
        self.machine.credentials.has_unsaved()
    }

    pub fn was_cancelled(&self) -> bool {
        self.machine.cancel.reason_to_stop().is_some()
    }
}

/// Copies the results that a gate's `git clean` would remove: uncommitted records, and receipts.
fn back_up_results(machine: &Machine, receipts: &Path) -> io::Result<ResultBackup> {
    let snapshot = &machine.project.snapshot;
    let root = machine.project.repo.root();
    let backup = ResultBackup::new(backup_folder(machine)?);

    for folder in [RECORDS_FOLDER, SIGNATURES_FOLDER] {
        for entry in &snapshot.entries[snapshot.range(folder)] {
            if !entry.is_tracked() {
                let path = root.join(&entry.path);
                backup.keep(&path, &path)?;
            }
        }
    }

    let receipt_folders = [receipts.to_owned(), root.join(RECEIPTS_FOLDER)]
        .into_iter()
        .filter(|folder| folder.starts_with(root));
    for path in FoundReceipts::search(receipt_folders).holders {
        backup.keep(&path, &path)?;
    }
    Ok(backup)
}

/// Prefers a folder beside git's own data, because there a copy can be a hard link.
fn backup_folder(machine: &Machine) -> io::Result<PrivateFolder> {
    if let Ok(git_folder) = machine.project.repo.git_folder()
        && let Ok(folder) = machine.janitor.create_folder(&git_folder)
    {
        return Ok(folder);
    }
    machine.janitor.create_folder(&machine.workspace_base)
}

/// The default `watch` covers only tracked files, so a gate could pass thanks to a file that the
/// commit lacks.
fn warn_of_untracked_files(project: &Project, lanes: &[&Lane]) -> Result<()> {
    let generated = GeneratedFiles::list(&project.runbook, &project.snapshot)?;
    let untracked: Vec<_> = project
        .snapshot
        .entries
        .iter()
        .filter(|entry| !entry.is_tracked() && !is_written_by_pretag(&entry.path, &generated))
        .map(|entry| entry.path.as_str())
        .collect();
    let uses_default_watch = lanes.iter().any(|lane| lane.settings.watch.is_empty());
    if uses_default_watch && !untracked.is_empty() {
        let files = cut::head(&untracked.join(", "), 200);
        console::warn(format!(
            "git does not track {files}; add and commit any that a gate depends on"
        ));
    }
    Ok(())
}

fn is_written_by_pretag(path: &str, generated: &GeneratedFiles) -> bool {
    let mut written = generated.paths.iter().chain(&generated.blocks);
    written.any(|prefix| Path::new(path).starts_with(prefix))
}
