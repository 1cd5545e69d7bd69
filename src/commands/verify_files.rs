//! `verify --release`: recognises the files that a release ships.

use std::path::{Path, PathBuf};

use serde::Serialize;
use walkdir::WalkDir;

use super::audit::audit;
use super::context::Context;
use crate::evidence::produced::digest_file;
use crate::evidence::record::Seal;
use crate::fingerprint::Project;
use crate::lanes::ProducedFile;
use crate::support::console;
use crate::support::error::Result;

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
