//! Lists and reads the files of the repository that git tracks, or would track.

use std::collections::BTreeSet;
use std::path::PathBuf;

use indexmap::{IndexMap, IndexSet};

use super::data_file::DataFile;
use crate::config::Glob;
use crate::support::error::Result;
use crate::support::text::decode_exactly;
use crate::sys::git::Repo;

/// No larger file is read. The lock files of the largest projects take a fraction of this.
const MAX_FILE_BYTES: u64 = 16 << 20;

/// The files of the working tree, apart from ignored ones and those in `node_modules`.
pub struct RepoFiles {
    root: PathBuf,
    paths: BTreeSet<String>,
}

impl RepoFiles {
    pub fn list(repo: &Repo) -> Result<Self> {
        let listing = repo.run(&[
            "ls-files",
            "-z",
            "--cached",
            "--others",
            "--exclude-standard",
        ])?;
        let paths = listing
            .split(|byte| *byte == 0)
            .filter_map(|path| str::from_utf8(path).ok())
            .filter(|path| !path.split('/').any(|part| part == "node_modules"))
            .map(str::to_owned)
            .collect();
        Ok(Self {
            root: repo.root().to_owned(),
            paths,
        })
    }

    /// Whether there is a regular file at this path. A link does not count, because neither
    /// `ignore` nor `[vars]` would read what it points to.
    pub fn has(&self, path: &str) -> bool {
        if !self.paths.contains(path) {
            return false;
        }
        let metadata = self.root.join(path).symlink_metadata();
        metadata.is_ok_and(|metadata| metadata.is_file())
    }

    pub fn all(&self) -> impl Iterator<Item = &str> {
        self.paths.iter().map(String::as_str)
    }

    /// The file's text as `ignore` sees it, with LF for line endings. A binary file has none.
    pub fn read(&self, path: &str) -> Option<String> {
        let full_path = self.root.join(path);
        if !self.has(path) || full_path.metadata().ok()?.len() > MAX_FILE_BYTES {
            return None;
        }
        decode_exactly(&std::fs::read(full_path).ok()?).filter(|text| !text.contains('\0'))
    }

    /// Parses a file by its extension. The result is empty if the file is missing.
    pub fn parse(&self, path: &str) -> DataFile {
        DataFile::parse(path, self.read(path).unwrap_or_default())
    }

    /// The paths that a glob matches. An invalid glob matches none.
    pub fn matching(&self, glob: &str) -> Vec<&str> {
        let Ok(glob) = Glob::new(glob) else {
            return Vec::new();
        };
        self.paths
            .iter()
            .map(String::as_str)
            .filter(|path| glob.matches(path))
            .collect()
    }

    /// The paths of the GitHub workflows.
    pub fn workflows(&self) -> Vec<&str> {
        self.matching(".github/workflows/*.{yml,yaml}")
    }

    /// Globs for exactly these files. Files of one name in sibling folders share a glob such as
    /// `packages/*/NAME`, unless it would match another file too.
    pub fn globs_for(&self, paths: &IndexSet<String>) -> Vec<String> {
        let mut by_shared_glob: IndexMap<String, Vec<String>> = IndexMap::new();
        for path in paths {
            let own_glob = globset::escape(path).replace(',', "[,]");
            by_shared_glob
                .entry(in_any_sibling_folder(&own_glob))
                .or_default()
                .push(own_glob);
        }
        let mut globs = Vec::new();
        for (shared_glob, own_globs) in by_shared_glob {
            if own_globs.len() > 1
                && self
                    .matching(&shared_glob)
                    .iter()
                    .all(|path| paths.contains(*path))
            {
                globs.push(shared_glob);
            } else {
                globs.extend(own_globs);
            }
        }
        globs
    }
}

/// Turns `parent/folder/name` into `parent/*/name`. A shorter path stays as it is.
fn in_any_sibling_folder(path: &str) -> String {
    if let Some((folder, name)) = path.rsplit_once('/')
        && let Some((parent, _)) = folder.rsplit_once('/')
    {
        format!("{parent}/*/{name}")
    } else {
        path.to_owned()
    }
}
