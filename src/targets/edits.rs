//! Changes to the repository's files, decided as data before any is written.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::Path;

use similar::TextDiff;

use crate::fingerprint::Project;
use crate::support::error::{Cause, Error, Remedy, Result};
use crate::support::files;

const FILE_LIMIT: u64 = 64 << 20;

/// The new content of each path; `None` removes it.
pub type Edits = BTreeMap<String, Option<Vec<u8>>>;

/// A file that pretag may write, or `None` when it does not exist yet.
pub fn read(project: &Project, path: &str) -> Result<Option<Vec<u8>>> {
    refuse_links(project, path)?;
    let content = match project.snapshot.is_work_tree {
        true => match from_disk(&project.repo.root().join(path)) {
            // A sparse checkout may leave it out.
            Ok(None) => project.snapshot.read(path),
            read => read.or_internal(|| format!("cannot read {path}")),
        },
        false => project.snapshot.read(path),
    };
    let content = content?;
    if content
        .as_ref()
        .is_some_and(|content| content.len() as u64 > FILE_LIMIT)
    {
        let large = Error::usage(format!("larger than {} MiB", FILE_LIMIT >> 20));
        return Err(large.at(path).remedy("show the records in a smaller file"));
    }
    Ok(content)
}

fn from_disk(path: &Path) -> std::io::Result<Option<Vec<u8>>> {
    let mut content = Vec::new();
    match File::open(path).and_then(|file| file.take(FILE_LIMIT + 1).read_to_end(&mut content)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(|_| Some(content)),
    }
}

/// Makes one edit in the working tree, whole or not at all.
pub fn write(project: &Project, path: &str, content: Option<&[u8]>) -> Result<()> {
    refuse_links(project, path)?;
    let whole = project.repo.root().join(path);
    match content {
        Some(content) => files::write(&whole, content),
        None => (fs::remove_file(whole).or_internal(|| format!("cannot remove {path}")))
            .remedy("check the folder's permissions"),
    }
}

/// A link or a submodule on the way could lead anywhere.
fn refuse_links(project: &Project, path: &str) -> Result<()> {
    let snapshot = &project.snapshot;
    let folders = path.match_indices('/').map(|(at, _)| (&path[..at], true));
    for (part, is_folder) in folders.chain([(path, false)]) {
        let in_git = snapshot
            .get(part)
            .is_some_and(|e| is_folder || !e.is_file());
        let other = if snapshot.is_work_tree {
            (project.repo.root().join(part).symlink_metadata()).is_ok_and(|stat| {
                if is_folder {
                    !stat.is_dir()
                } else {
                    !stat.is_file()
                }
            })
        } else {
            !is_folder && !snapshot.range(&format!("{part}/")).is_empty()
        };
        if in_git || other {
            let kind = if is_folder { "folder" } else { "file" };
            let odd = format!("{part} is a link, or not an ordinary {kind} of this repository");
            return Err(Error::usage(odd)
                .at(path)
                .remedy("name the file by its real path"));
        }
    }
    Ok(())
}

/// One file's change as a unified diff.
pub fn diff(path: &str, before: Option<&[u8]>, after: Option<&[u8]>) -> String {
    let name = |side: &str, content: Option<&[u8]>| match content {
        Some(_) => format!("{side}/{path}"),
        None => "/dev/null".to_owned(),
    };
    let old_name = name("a", before);
    let new_name = name("b", after);
    match [before, after].map(|content| str::from_utf8(content.unwrap_or_default())) {
        [Ok(old), Ok(new)] => {
            let mut config = TextDiff::configure();
            let lines = config
                .timeout(std::time::Duration::from_secs(5))
                .diff_lines(old, new);
            lines
                .unified_diff()
                .header(&old_name, &new_name)
                .to_string()
        }
        _ => format!("Binary files {old_name} and {new_name} differ\n"),
    }
}
