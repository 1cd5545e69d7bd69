//! Finds the files that a gate's globs name.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::WalkDir;

use crate::config::Glob;
use crate::support::files::{real, slashed};
use crate::support::text::Text;

const MATCH_LIMIT: usize = 10_000;

/// The folders that a lane's paths start from.
#[derive(Debug, Clone)]
pub struct Roots {
    pub workdir: PathBuf,
    /// The folder that `~/` stands for.
    pub home: PathBuf,
    /// This folder is never searched, since earlier receipts would match.
    pub receipts: PathBuf,
    /// For a lane in a sandbox, the real paths below which every file that is found must lie.
    /// Otherwise a step could have pretag read for it, through a link.
    pub sandbox: Option<Arc<[PathBuf]>>,
}

/// A file that a glob matched.
#[derive(Debug, Clone)]
pub struct FoundFile {
    /// The path as the glob spells it.
    pub name: String,
    pub path: PathBuf,
}

/// All that one glob matched.
#[derive(Debug, Default)]
pub struct Matches {
    /// Everything but folders, sorted. A link is listed, and followed only if the glob spells it out.
    pub files: Vec<FoundFile>,
    /// The `.git` folders that were passed over.
    pub unsearched: Vec<FoundFile>,
}

impl Roots {
    /// Makes a path from the config absolute.
    pub fn resolve(&self, path: &str) -> PathBuf {
        match path.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => {
                self.home.join(rest.trim_start_matches('/'))
            }
            _ => self.workdir.join(path),
        }
    }

    /// Searches for the files that a glob matches.
    pub fn find(&self, pattern: &str) -> io::Result<Matches> {
        let glob = Glob::new(pattern).map_err(io::Error::other)?;
        // The search starts in the last folder that the glob names without a wildcard.
        let fixed = glob.prefix().trim_end_matches(|character| character != '/');
        let root = self.resolve(fixed);
        let mut matches = Matches::default();
        if !root.is_dir() {
            return Ok(matches);
        }
        let depth = glob.max_depth() - fixed.matches('/').count();
        let mut walk = WalkDir::new(&root)
            .min_depth(1)
            .max_depth(depth)
            .sort_by_file_name()
            .into_iter();
        while let Some(entry) = walk.next() {
            let entry = match entry {
                // A running program may remove files during the search.
                Err(error) if is_not_found(&error) => continue,
                entry => entry?,
            };
            let below = entry.path().strip_prefix(&root).unwrap_or(entry.path());
            let found = FoundFile {
                name: format!("{fixed}{}", slashed(below)),
                path: entry.path().to_owned(),
            };
            if !entry.file_type().is_dir() {
                if glob.matches(&found.name) {
                    matches.files.push(found);
                }
            } else if entry.file_name() == ".git" {
                walk.skip_current_dir();
                if glob.matches(format!("{}/config", found.name)) {
                    matches.unsearched.push(found);
                }
            } else if entry.path() == self.receipts {
                walk.skip_current_dir();
            }
            if matches.files.len() > MATCH_LIMIT {
                return Err(io::Error::other(format!(
                    "more than {MATCH_LIMIT} files match"
                )));
            }
        }
        if matches.files.iter().any(|file| self.leaves_sandbox(file)) {
            return Err(io::Error::other(
                "a file lies outside the sandbox, or is a link that leads there",
            ));
        }
        Ok(matches)
    }

    fn leaves_sandbox(&self, file: &FoundFile) -> bool {
        let (Some(open_paths), Ok(path)) = (&self.sandbox, real(&file.path)) else {
            return false;
        };
        !open_paths.iter().any(|open| path.starts_with(open))
    }
}

fn is_not_found(error: &walkdir::Error) -> bool {
    error.io_error().map(io::Error::kind) == Some(io::ErrorKind::NotFound)
}

/// Opens a regular file. Anything else, such as a pipe, could block for ever.
pub fn open(path: &Path) -> io::Result<Text> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    Ok(Text::in_file(Arc::new(File::open(path)?), metadata.len()))
}
