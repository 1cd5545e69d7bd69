//! Reads, writes and compares the repository's files. Changes are decided as data before any is
//! written.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::time::Duration;

use similar::TextDiff;

use crate::fingerprint::Project;
use crate::support::error::{Error, ErrorContext, Remedy, Result};
use crate::support::files;

const FILE_LIMIT: u64 = 64 << 20;
/// After this long, a diff settles for a result that is correct but not the shortest.
const DIFF_TIMEOUT: Duration = Duration::from_secs(5);

/// The new content of each path; `None` removes the file.
pub type FileEdits = BTreeMap<String, Option<Vec<u8>>>;

/// Reads a file that pretag may write. Returns `None` when it does not exist yet.
pub fn read_editable_file(project: &Project, path: &str) -> Result<Option<Vec<u8>>> {
    refuse_links(project, path)?;
    let mut content = None;
    if project.snapshot.is_work_tree {
        content = read_from_disk(&project.repo.root().join(path))
            .or_internal(|| format!("cannot read {path}"))?;
    }
    // This also covers a file that a sparse checkout leaves out of the working tree.
    if content.is_none() {
        content = project.snapshot.read(path)?;
    }
    if let Some(content) = &content
        && content.len() as u64 > FILE_LIMIT
    {
        return Err(
            Error::usage(format!("larger than {} MiB", FILE_LIMIT >> 20))
                .at(path)
                .remedy("show the records in a smaller file"),
        );
    }
    Ok(content)
}

/// Reads at most one byte more than [`FILE_LIMIT`].
fn read_from_disk(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let file = match File::open(path) {
        Ok(file) => file,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(error),
    };
    let mut content = Vec::new();
    file.take(FILE_LIMIT + 1).read_to_end(&mut content)?;
    Ok(Some(content))
}

/// Makes one edit in the working tree, whole or not at all.
pub fn write(project: &Project, draft: &Path, path: &str, content: Option<&[u8]>) -> Result<()> {
    refuse_links(project, path)?;
    let full_path = project.repo.root().join(path);
    match content {
        Some(content) => files::write_by_way_of(draft, &full_path, content),
        None => fs::remove_file(full_path)
            .or_internal(|| format!("cannot remove {path}"))
            .remedy("check the folder's permissions"),
    }
}

/// Refuses a path with a link or a submodule on the way, since those could lead anywhere.
fn refuse_links(project: &Project, path: &str) -> Result<()> {
    for (slash, _) in path.match_indices('/') {
        let folder = &path[..slash];
        if !is_folder_or_absent(project, folder) {
            return Err(not_ordinary(path, folder, "folder"));
        }
    }
    if !is_file_or_absent(project, path) {
        return Err(not_ordinary(path, path, "file"));
    }
    Ok(())
}

fn is_folder_or_absent(project: &Project, path: &str) -> bool {
    // A snapshot has entries for files, links and submodules, but none for folders.
    if project.snapshot.get(path).is_some() {
        return false;
    }
    if project.snapshot.is_work_tree
        && let Ok(metadata) = project.repo.root().join(path).symlink_metadata()
    {
        return metadata.is_dir();
    }
    true
}

fn is_file_or_absent(project: &Project, path: &str) -> bool {
    let snapshot = &project.snapshot;
    if snapshot.get(path).is_some_and(|entry| !entry.is_file()) {
        return false;
    }
    if !snapshot.is_work_tree {
        // In a commit, the path is a folder if any entry lies below it.
        return snapshot.range(&format!("{path}/")).is_empty();
    }
    match project.repo.root().join(path).symlink_metadata() {
        Ok(metadata) => metadata.is_file(),
        Err(_) => true,
    }
}

fn not_ordinary(path: &str, part: &str, kind: &str) -> Error {
    Error::usage(format!(
        "{part} is a link, or not an ordinary {kind} of this repository"
    ))
    .at(path)
    .remedy("name the file by its real path")
}

/// Returns one file's change as a unified diff.
pub fn diff(path: &str, before: Option<&[u8]>, after: Option<&[u8]>) -> String {
    let old_name = name_in_diff("a", path, before);
    let new_name = name_in_diff("b", path, after);
    let old = str::from_utf8(before.unwrap_or_default());
    let new = str::from_utf8(after.unwrap_or_default());
    let (Ok(old), Ok(new)) = (old, new) else {
        return format!("Binary files {old_name} and {new_name} differ\n");
    };
    TextDiff::configure()
        .timeout(DIFF_TIMEOUT)
        .diff_lines(old, new)
        .unified_diff()
        .header(&old_name, &new_name)
        .to_string()
}

fn name_in_diff(side: &str, path: &str, content: Option<&[u8]>) -> String {
    match content {
        Some(_) => format!("{side}/{path}"),
        None => "/dev/null".to_owned(),
    }
}
