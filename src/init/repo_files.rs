//! Lists and reads the files of the repository that git tracks, or would track.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::data_file::DataFile;
use super::paths::{extension, join};
use crate::config::Glob;
use crate::support::error::Result;
use crate::support::text::decode;
use crate::sys::git::Repo;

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

    /// The file's text, with LF for line endings, since that is how `ignore` sees it.
    pub fn read(&self, path: &str) -> Option<String> {
        if !self.has(path) {
            return None;
        }
        let bytes = std::fs::read(self.root.join(path)).ok()?;
        Some(decode(&bytes).replace("\r\n", "\n"))
    }

    /// Parses a file by its extension. The result is empty if the file is missing.
    pub fn parse(&self, path: &str) -> DataFile {
        DataFile::parse(extension(path), self.read(path).unwrap_or_default())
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

    /// The folders with a `manifest` that the globs of a workspace in `root` include and do not
    /// exclude.
    pub fn workspace_members(
        &self,
        root: &str,
        manifest: &str,
        include: &[&str],
        exclude: &[&str],
    ) -> BTreeSet<String> {
        let included = self.folders_with(manifest, root, include);
        let excluded = self.folders_with(manifest, root, exclude);
        included.difference(&excluded).cloned().collect()
    }

    /// The folders that hold a file of this name, and that match one of the globs below `root`.
    fn folders_with(&self, file_name: &str, root: &str, globs: &[&str]) -> BTreeSet<String> {
        let mut folders = BTreeSet::new();
        for glob in globs {
            let folder_glob = join(&globset::escape(root), glob);
            for file in self.matching(&join(&folder_glob, file_name)) {
                folders.insert(join(file, ".."));
            }
        }
        folders
    }
}
