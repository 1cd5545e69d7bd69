//! `seal --artifacts`: copies out the files that a release ships.

use std::fs;
use std::io;
use std::path::Path;

use tempfile::TempDir;
use walkdir::{DirEntry, WalkDir};

use super::context::Context;
use crate::evidence::produced::{FilesAtHand, digest_file, lay_out, stage_file};
use crate::evidence::record::Seal;
use crate::github::workflow::fetch_produced_files;
use crate::lanes::ProducedFile;
use crate::support::error::{Error, ErrorContext, Exit, Remedy, Result};
use crate::support::{console, cut, files};
use crate::sys::git::Repo;

const GIVE_A_FOLDER: &str = "give --artifacts a folder that you can write to";
/// Starts the name of the folder in which the copies wait until all are there.
const STAGING_PREFIX: &str = ".pretag-staging-";
/// Where git's folder keeps the files that a copy has replaced.
const REPLACED_FOLDER: &str = "pretag/replaced";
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
        return Err(error.remedy(
            "the gate that builds the release must have `produces`, count for the release, and pass",
        ));
    }
    let checkout = context.project()?;
    fetch_produced_files(&checkout, &seal.produced, receipts).await?;
    let at_hand = FilesAtHand::new(&checkout.repo, receipts)?;
    let by_path = lay_out(&seal.produced.iter().collect::<Vec<_>>());

    let cannot_write = || format!("cannot write to {}", folder.display());
    let staging = new_staging_folder(folder)
        .or_usage(cannot_write)
        .remedy(GIVE_A_FOLDER)?;
    for (path, file) in &by_path {
        if let Err(error) = at_hand.copy(file, &staging.path().join(path)) {
            console::error(&with_way_out(error, file, seal, &checkout.repo));
            return Ok(Exit::Failed);
        }
    }
    for (path, file) in &by_path {
        let target = folder.join(path);
        keep_if_different(&target, file, &checkout.repo)?;
        fs::create_dir_all(target.parent().unwrap_or(folder))
            .and_then(|()| files::rename(&staging.path().join(path), &target))
            .or_usage(cannot_write)
            .remedy(GIVE_A_FOLDER)?;
        console::note(format!("Copied {}", target.display()));
    }
    warn_unless_ignored(folder, &checkout.repo);
    Ok(Exit::Done)
}

/// Also clears away what an interrupted call has left.
fn new_staging_folder(folder: &Path) -> io::Result<TempDir> {
    fs::create_dir_all(folder)?;
    for entry in fs::read_dir(folder)?.flatten() {
        if entry
            .file_name()
            .to_string_lossy()
            .starts_with(STAGING_PREFIX)
        {
            files::remove_all(&entry.path())?;
        }
    }
    TempDir::with_prefix_in(STAGING_PREFIX, folder)
}

/// A file that is about to be replaced by other bytes may be somebody's only copy.
fn keep_if_different(target: &Path, file: &ProducedFile, repo: &Repo) -> Result<()> {
    if !target.is_file() || digest_file(target).is_ok_and(|sha256| sha256 == file.sha256) {
        return Ok(());
    }
    let replaced = repo.common_git_folder()?.join(REPLACED_FOLDER);
    let kept = fs::create_dir_all(&replaced)
        .and_then(|()| stage_file(target, &file.name, &replaced))
        .or_usage(|| format!("cannot set {} aside", target.display()))
        .remedy("move it away, or give --artifacts another folder")?;
    console::warn(format!(
        "{} was not the tested file, so it is replaced; the old one is now {}",
        target.display(),
        kept.path.display()
    ));
    Ok(())
}

fn with_way_out(error: Error, file: &ProducedFile, seal: &Seal, repo: &Repo) -> Error {
    let lane = shell_words::quote(&file.lane);
    let mut remedy = format!("put the receipt of {lane} into pretag-receipts");
    if !repo.has_tag(&seal.tag) {
        let at = if repo.is_ancestor(&seal.commit, "HEAD") {
            String::new()
        } else {
            format!(" --at {:.12}", seal.commit)
        };
        remedy += &format!(
            "; or run `pretag run {lane}{at}; pretag run --pending{at}; pretag record`, and seal again"
        );
    }
    error.at("no file was copied").remedy(remedy)
}

/// Refuses a folder from which a command such as `npm publish dist/*` would also ship untested
/// files. It may hold hidden ones, which such a glob passes over, and the release's `evidence_zip`.
pub fn refuse_other_files(seal: &Seal, folder: &Path, evidence_zip: Option<&Path>) -> Result<()> {
    let by_path = lay_out(&seal.produced.iter().collect::<Vec<_>>());
    let evidence_zip = evidence_zip.and_then(|zip| files::real(zip).ok());
    let walk = WalkDir::new(folder).min_depth(1).sort_by_file_name();
    let mut others = Vec::new();
    for entry in walk.into_iter().filter_entry(is_visible).flatten() {
        let path = entry.path();
        let name = files::slashed(path.strip_prefix(folder).unwrap_or(path));
        let is_zip = evidence_zip.is_some() && files::real(path).ok() == evidence_zip;
        if !entry.file_type().is_dir() && !by_path.contains_key(&name) && !is_zip {
            others.push(name);
        }
    }
    if others.is_empty() || by_path.is_empty() {
        return Ok(());
    }
    let error = Error::usage(format!(
        "{} holds files that are not part of {}, and could be published with it: {}",
        folder.display(),
        seal.tag,
        cut::list(&others, MOST_NAMES)
    ));
    Err(error
        .at("no file was copied")
        .remedy("move them away, or give --artifacts a new folder"))
}

fn is_visible(entry: &DirEntry) -> bool {
    !entry.file_name().to_string_lossy().starts_with('.')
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
