//! Finds the records that a commit or working tree lacks, but that this clone knows of.

use super::format::Record;
use super::parse::RECORDS;
use super::signers::side_files_on_disk;
use crate::config::RECORDS_FOLDER;
use crate::evidence::trust::SignatureIndex;
use crate::fingerprint::Project;
use crate::support::error::{Remedy, Result};
use crate::sys::git::{Repo, StoredFile};

/// The records that lie outside the judged files. Any of them may be a fail of the judged content.
pub struct RecordsElsewhere {
    /// For a commit, the records that only the disk or `HEAD` has.
    pub in_checkout: Vec<Record>,
    /// The records that were deleted, in the commit's history or from the working tree.
    pub deleted: Vec<Record>,
    /// The signatures and retractions on disk. It is empty if nothing could need them.
    pub side_files: SignatureIndex,
}

impl RecordsElsewhere {
    pub fn read(project: &Project) -> Result<Self> {
        let Project { repo, snapshot, .. } = project;
        let deleted_in_history = repo.deleted_below(&snapshot.commit, RECORDS_FOLDER)?;
        let mut deleted: Vec<_> = deleted_in_history.into_iter().collect();
        let mut in_checkout = Vec::new();
        if snapshot.is_work_tree {
            deleted.extend(repo.files_below(&snapshot.commit, RECORDS_FOLDER)?);
        } else {
            in_checkout = RECORDS.read_disk_where(
                repo,
                |path| snapshot.get(path).is_none(),
                Record::parse,
            )?;
            // A sparse checkout may leave the records of `HEAD` off the disk.
            if let Ok(head) = repo.resolve("HEAD")
                && head != snapshot.commit
            {
                let mut in_head = repo.files_below(&head, RECORDS_FOLDER)?;
                in_head.retain(|file| !repo.root().join(&file.path).exists());
                for (file, json) in read_missing(project, repo, &in_head)? {
                    in_checkout.push(Record::parse(&file.path, &json)?);
                }
            }
        }
        Ok(Self {
            side_files: side_files_on_disk(repo, !in_checkout.is_empty())?,
            in_checkout,
            deleted: read_deleted(project, repo, &deleted)?,
        })
    }
}

/// The records that the project lacks, and that `commit` of `repo` or an ancestor has deleted.
pub fn records_deleted_before(project: &Project, repo: &Repo, commit: &str) -> Result<Vec<Record>> {
    let files = repo.deleted_below(commit, RECORDS_FOLDER)?;
    let files: Vec<_> = files.into_iter().collect();
    read_deleted(project, repo, &files)
}

fn read_deleted(project: &Project, repo: &Repo, files: &[StoredFile]) -> Result<Vec<Record>> {
    // A record that was deleted because it was damaged must not stay an error for ever.
    Ok(read_missing(project, repo, files)?
        .into_iter()
        .filter_map(|(file, json)| Record::parse(&file.path, &json).ok())
        .collect())
}

/// Reads from `repo` those of these records that the project's own files lack.
fn read_missing<'a>(
    project: &Project,
    repo: &Repo,
    files: &'a [StoredFile],
) -> Result<Vec<(&'a StoredFile, Vec<u8>)>> {
    let missing: Vec<_> = files
        .iter()
        .filter(|file| Record::is_path(&file.path) && project.snapshot.get(&file.path).is_none())
        .collect();
    if missing.is_empty() {
        return Ok(Vec::new());
    }
    let blobs: Vec<_> = missing.iter().map(|file| file.blob.as_str()).collect();
    let contents = repo
        .blobs(&blobs)
        .remedy("fetch the history of .pretag/records, since a deleted record may be a fail")?;
    Ok(missing.into_iter().zip(contents).collect())
}
