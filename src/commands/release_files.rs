//! The files that a release ships: `seal --artifacts` copies them out, and `verify --release`
//! recognises them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use walkdir::WalkDir;

use super::audit::audit;
use super::context::Context;
use crate::evidence::produced::{FilesAtHand, digest_file, lay_out};
use crate::evidence::record::Seal;
use crate::fingerprint::Project;
use crate::github::workflow::fetch_produced_files;
use crate::lanes::ProducedFile;
use crate::support::error::{Error, ErrorContext, Exit, Remedy, Result};
use crate::support::{console, cut, files};
use crate::sys::git::Repo;

const GIVE_A_FOLDER: &str = "give --artifacts a folder that you can write to";
/// The most files to name in one message.
const MOST_NAMES: usize = 5;

/// Copies the release's files into `folder`, all of them or none. `receipts` is a further place to
/// look for them. The exit code is 1 if one is missing or has changed.
pub async fn copy_release_files(
    seal: &Seal,
    folder: &Path,
    receipts: Option<&Path>,
    context: &Context,
) -> Result<Exit> {
    if seal.produced.is_empty() {
        let error = Error::usage(format!("the seal of {} names no file", seal.tag));
        return Err(error.remedy("give the gate that builds the release `produces`"));
    }
    let checkout = context.project()?;
    fetch_produced_files(&checkout, &seal.produced, receipts).await?;
    let at_hand = FilesAtHand::new(&checkout.repo, receipts)?;
    let by_path = lay_out(&seal.produced.iter().collect::<Vec<_>>());

    let cannot_write = || format!("cannot write to {}", folder.display());
    let staging = fs::create_dir_all(folder)
        .and_then(|()| tempfile::tempdir_in(folder))
        .or_usage(cannot_write)
        .remedy(GIVE_A_FOLDER)?;
    for (path, file) in &by_path {
        if let Err(error) = at_hand.copy(file, &staging.path().join(path)) {
            console::error(&with_way_out(error, file, seal));
            return Ok(Exit::Failed);
        }
    }
    for path in by_path.keys() {
        let target = folder.join(path);
        fs::create_dir_all(target.parent().unwrap_or(folder))
            .and_then(|()| files::rename(&staging.path().join(path), &target))
            .or_usage(cannot_write)
            .remedy(GIVE_A_FOLDER)?;
        console::note(format!("Copied {}", target.display()));
    }
    warn_of_other_files(folder, &by_path, seal);
    warn_unless_ignored(folder, &checkout.repo);
    Ok(Exit::Done)
}

fn with_way_out(error: Error, file: &ProducedFile, seal: &Seal) -> Error {
    let lane = shell_words::quote(&file.lane);
    error.at("no file was copied").remedy(format!(
        "put the receipt of {lane} into pretag-receipts; or, while {} is not tagged, run \
         `pretag run {lane}; pretag run --pending; pretag record`, commit, and seal again",
        seal.tag
    ))
}

/// A command such as `npm publish dist/*` would ship these too.
fn warn_of_other_files(folder: &Path, copied: &BTreeMap<String, &ProducedFile>, seal: &Seal) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut others: Vec<_> = entries
        .filter(|entry| entry.path().is_file())
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .filter(|name| !name.starts_with('.') && !copied.contains_key(name))
        .collect();
    others.sort();
    if !others.is_empty() {
        console::warn(format!(
            "{} also holds files that are not part of {}: {}",
            folder.display(),
            seal.tag,
            cut::list(&others, MOST_NAMES)
        ));
    }
}

/// Such files would make lanes dirty, and `git add -A` would commit them with the seal.
fn warn_unless_ignored(folder: &Path, repo: &Repo) {
    let Ok(path) = files::real(folder) else {
        return;
    };
    let path = files::slashed(&path);
    // git refuses a path outside the repository, and there the files are in nobody's way.
    let untracked = repo.run(&["ls-files", "--others", "--exclude-standard", "--", &path]);
    if untracked.is_ok_and(|listing| !listing.is_empty()) {
        console::warn(format!(
            "git does not ignore {}; add it to .git/info/exclude before you commit",
            folder.display()
        ));
    }
}

/// What `verify --release` finds. Its fields are those of the command's JSON.
#[derive(Serialize)]
pub struct ReleaseFilesCheck {
    pub verified: bool,
    pub tag: String,
    /// Whether the release was sealed as ready.
    pub ready: bool,
    /// Why the seal vouches for no file at all.
    pub differences: Vec<String>,
    pub files: Vec<FileCheck>,
}

#[derive(Serialize)]
pub struct FileCheck {
    pub file: String,
    pub sha256: Option<String>,
    /// The release's file that has these bytes.
    pub sealed: Option<ProducedFile>,
    /// Why it is no file of the release.
    pub difference: Option<String>,
}

/// Holds each of these files, and each file in these folders, against the seal of `tag`.
pub fn verify_release_files(
    paths: &[PathBuf],
    tag: &str,
    context: &Context,
) -> Result<ReleaseFilesCheck> {
    let checkout = context.project()?;
    let seals = Seal::read(&checkout)?;
    let seal = seals.iter().find(|seal| *seal.tag == tag);
    let mut files = Vec::new();
    let differences = match seal {
        Some(seal) => {
            for path in paths.iter().flat_map(|path| files_at(path)) {
                files.push(check_file(&path, seal));
            }
            doubts_about(seal, &checkout, context)?
        }
        None => vec![format!(
            "{tag} is not sealed in this checkout; check out the branch that has its seal"
        )],
    };
    Ok(ReleaseFilesCheck {
        verified: differences.is_empty() && files.iter().all(|file| file.sealed.is_some()),
        tag: tag.to_owned(),
        ready: seal.is_some_and(|seal| seal.ready),
        differences,
        files,
    })
}

/// A seal is only a file, so it is derived again wherever the clone has its commit.
fn doubts_about(seal: &Seal, checkout: &Project, context: &Context) -> Result<Vec<String>> {
    if checkout.repo.resolve(&seal.commit).is_err() {
        console::warn(format!(
            "this clone lacks commit {:.12}, so the seal is taken as it is; fetch that commit to have the seal checked too",
            seal.commit
        ));
        return Ok(Vec::new());
    }
    Ok(
        audit(seal, &[], &checkout.repo, &checkout.snapshot, context)?
            .into_differences()
            .into_iter()
            .map(|difference| format!("the seal of {} does not hold: {difference}", seal.tag))
            .collect(),
    )
}

/// The files below a folder. Anything else, and a folder without files, stands for itself.
fn files_at(path: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in WalkDir::new(path).min_depth(1).sort_by_file_name() {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) => found.push(entry.into_path()),
            Err(error) => found.push(error.path().unwrap_or(path).to_owned()),
        }
    }
    if found.is_empty() {
        found.push(path.to_owned());
    }
    found
}

fn check_file(path: &Path, seal: &Seal) -> FileCheck {
    let mut check = FileCheck {
        file: path.display().to_string(),
        sha256: None,
        sealed: None,
        difference: None,
    };
    match digest_file(path) {
        Ok(sha256) => {
            let sealed = seal.produced.iter().find(|file| file.sha256 == sha256);
            if sealed.is_none() {
                check.difference = Some(format!("{} has no file with these bytes", seal.tag));
            }
            check.sealed = sealed.cloned();
            check.sha256 = Some(sha256);
        }
        Err(error) => check.difference = Some(format!("it cannot be read: {error}")),
    }
    check
}
