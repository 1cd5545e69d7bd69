//! The files of the repository that git tracks, or would track.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::document::Document;
use crate::config::Glob;
use crate::support::error::Result;
use crate::sys::git::Repo;

pub struct Tree {
    root: PathBuf,
    paths: BTreeSet<String>,
}

impl Tree {
    pub fn of(repo: &Repo) -> Result<Self> {
        let listing = repo.run(&[
            "ls-files",
            "-z",
            "--cached",
            "--others",
            "--exclude-standard",
        ])?;
        let paths = listing.split(|byte| *byte == 0).flat_map(str::from_utf8);
        let paths = paths.filter(|path| !path.split('/').any(|part| part == "node_modules"));
        Ok(Self {
            root: repo.root().to_owned(),
            paths: paths.map(str::to_owned).collect(),
        })
    }

    /// A link does not count: neither `ignore` nor `[vars]` would read what it points to.
    pub fn has(&self, path: &str) -> bool {
        let on_disk = || self.root.join(path).symlink_metadata();
        self.paths.contains(path) && on_disk().is_ok_and(|found| found.is_file())
    }

    /// Without a byte order mark, and with LF as `ignore` sees it.
    pub fn read(&self, path: &str) -> Option<String> {
        let bytes = std::fs::read(self.has(path).then(|| self.root.join(path))?).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        Some(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
    }

    /// Empty if the file is missing or damaged.
    pub fn document(&self, path: &str) -> Document {
        let format = path.rsplit('.').next().unwrap_or_default();
        Document::parse(format, self.read(path).unwrap_or_default())
    }

    pub fn matching(&self, glob: &str) -> Vec<&str> {
        let Ok(glob) = Glob::new(glob) else {
            return Vec::new();
        };
        let paths = self.paths.iter().map(String::as_str);
        paths.filter(|path| glob.matches(path)).collect()
    }

    /// The folders with a `manifest` that a workspace in `root` includes and does not exclude.
    pub fn members(
        &self,
        root: &str,
        manifest: &str,
        include: &[&str],
        exclude: &[&str],
    ) -> BTreeSet<String> {
        let folders = |globs: &[&str]| -> BTreeSet<String> {
            let root = globset::escape(root);
            let globs = globs.iter().map(|glob| join(&join(&root, glob), manifest));
            let files = globs.flat_map(|glob| self.matching(&glob));
            files.map(|file| join(file, "..")).collect()
        };
        &folders(include) - &folders(exclude)
    }
}

/// Resolves `.` and `..`. The repository's root is the empty path.
pub fn join(folder: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            part => parts.push(part),
        }
    }
    parts.join("/")
}

/// The path of `inner` from the folder `root` that holds it.
pub fn relative<'a>(root: &str, inner: &'a str) -> &'a str {
    inner
        .strip_prefix(root)
        .unwrap_or(inner)
        .trim_start_matches('/')
}
