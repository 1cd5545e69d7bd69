//! What the lanes of one command share.

use std::path::{Path, PathBuf};

use super::budget::Budget;
use super::machine::Machine;
use crate::config::{Amount, RECEIPTS_FOLDER, RECORDS_FOLDER, SIGNATURES_FOLDER};
use crate::evidence::receipt::{Folder, Found, Receipt, ResultBackup, current_user};
use crate::evidence::record::LatestResultTimes;
use crate::fingerprint::Project;
use crate::lanes::Lane;
use crate::regions::Generated;
use crate::sys::git::Snapshot;
use crate::sys::process::{Cancel, Janitor};

use crate::run::tested::Provenance;
use crate::support::error::{Cause, Remedy, Result};
use crate::support::{console, cut};

pub struct Options<'a> {
    pub out: &'a Path,
    pub jobs: usize,
    pub keep: bool,
    pub budget: Option<Amount>,
}

pub struct Session<'a> {
    pub(super) project: &'a Project,
    pub(super) provenance: Provenance<'a>,
    pub(super) receipts: Folder,
    pub(super) known: LatestResultTimes,
    pub(super) machine: Machine<'a>,
    pub(super) budget: Budget,
    pub(super) user: String,
    /// The checkout's commit, when another one is tested.
    pub(super) ran_from: Option<String>,
}

/// A lane whose receipt has been written.
#[derive(Debug)]
pub struct Finished {
    pub receipt: Receipt,
    pub path: PathBuf,
    /// The secrets that a provider refused, or whose quota is spent.
    pub(super) refused: Vec<String>,
}

impl<'a> Session<'a> {
    /// Finds out all that could keep a receipt from being written, before anything is spent.
    pub fn open(project: &'a Project, lanes: &[&Lane], options: &Options) -> Result<Self> {
        let provenance = Provenance::new(project, lanes)?;
        let (private, shared): (Vec<&Lane>, Vec<_>) = lanes
            .iter()
            .partition(|lane| provenance.checkout(lane).is_some());
        warn_of_untracked(project, &shared)?;
        let needs_isolation = !private.is_empty() || shared.iter().any(|lane| lane.is_isolated());
        let machine = Machine::new(project, lanes, needs_isolation)?;
        project
            .redactor()
            .warnings()
            .into_iter()
            .for_each(console::warn);
        let mut receipts = Folder::create(options.out)?;
        let spare = spare(project, receipts.path(), &machine.janitor, &machine.base);
        let spare = spare.or_internal(|| "cannot keep a second copy of the receipts");
        receipts.protect(spare.remedy("free some space, or record and remove the old receipts")?);
        let elsewhere =
            (!project.snapshot.is_work_tree).then(|| Snapshot::of_work_tree(&project.repo));
        let elsewhere = elsewhere.transpose()?;
        Ok(Self {
            known: LatestResultTimes::read(
                &project.repo,
                elsewhere.iter().chain([&project.snapshot]),
                receipts.path(),
            ),
            ran_from: elsewhere.map(|checkout| checkout.commit),
            machine: Machine {
                cancel: Cancel::on_signals()?,
                receipts: receipts.path().to_owned(),
                jobs: options.jobs.min(lanes.len()).max(1),
                keep: options.keep,
                ..machine
            },
            budget: Budget::new(options.budget, lanes),
            user: current_user(&project.repo).unwrap_or("unknown".to_owned()),
            provenance,
            receipts,
            project,
        })
    }

    /// Whether a rotated login could not be saved. Each was reported when it happened.
    pub fn has_lost_a_login(&self) -> bool {
        self.machine.credentials.has_unsaved()
    }

    pub fn was_cancelled(&self) -> bool {
        self.machine.cancel.stop().is_some()
    }
}

/// Keeps the results that a gate's `git clean` would remove: receipts, and uncommitted records.
fn spare(
    project: &Project,
    receipts: &Path,
    janitor: &Janitor,
    base: &Path,
) -> std::io::Result<ResultBackup> {
    let root = project.repo.root();
    // Beside git's own data a copy can be a hard link.
    let near = project
        .repo
        .git_folder()
        .ok()
        .and_then(|folder| janitor.folder(&folder).ok());
    let spare = ResultBackup::new(near.map_or_else(|| janitor.folder(base), Ok)?);
    let records = [RECORDS_FOLDER, SIGNATURES_FOLDER]
        .into_iter()
        .flat_map(|folder| &project.snapshot.entries[project.snapshot.range(folder)]);
    let records = records
        .filter(|entry| !entry.is_tracked())
        .map(|entry| root.join(&entry.path));
    let found = Found::search(
        [receipts.to_owned(), root.join(RECEIPTS_FOLDER)]
            .into_iter()
            .filter(|path| path.starts_with(root)),
    );
    for path in records.chain(found.holders) {
        spare.keep(&path, &path)?;
    }
    Ok(spare)
}

/// The default `watch` covers tracked files, so a gate could rest on one that the commit lacks.
fn warn_of_untracked(project: &Project, lanes: &[&Lane]) -> Result<()> {
    let generated = Generated::of(&project.runbook, &project.snapshot)?;
    let is_ours = |path: &&str| {
        generated
            .paths
            .iter()
            .chain(&generated.blocks)
            .any(|own| Path::new(path).starts_with(own))
    };
    let untracked = project
        .snapshot
        .entries
        .iter()
        .filter(|entry| !entry.is_tracked());
    let untracked: Vec<_> = untracked
        .map(|entry| entry.path.as_str())
        .filter(|path| !is_ours(path))
        .collect();
    if !untracked.is_empty() && lanes.iter().any(|lane| lane.settings.watch.is_empty()) {
        let files = cut::head(&untracked.join(", "), 200);
        console::warn(format!(
            "git does not track {files}; add and commit any that a gate depends on"
        ));
    }
    Ok(())
}
