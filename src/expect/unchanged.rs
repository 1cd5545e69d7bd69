//! Compares a file or folder with how it was when the step started.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use walkdir::{DirEntry, WalkDir};

use super::{Observed, StepOutput};
use crate::config::{Expectation, Glob};
use crate::support::files;
use crate::support::template::Syntax;

/// The mode and a digest of each entry, by its path.
type State = BTreeMap<PathBuf, (u32, [u8; 32])>;

#[derive(Debug, Clone)]
pub struct Baseline {
    root: PathBuf,
    except: Vec<String>,
    state: Result<State, Observed>,
}

impl Baseline {
    pub fn take(expected: &Expectation, produced: &StepOutput) -> Option<Self> {
        let path = expected.unchanged.as_ref()?;
        let mut baseline = Self {
            root: PathBuf::new(),
            except: Vec::new(),
            state: Ok(State::new()),
        };
        baseline.state = produced.render(Syntax::Text, path).and_then(|path| {
            baseline.root = produced.roots.resolve(&path).components().collect();
            let except = expected
                .except
                .iter()
                .map(|glob| produced.render(Syntax::Glob, glob));
            baseline.except = except.collect::<Result<_, _>>()?;
            if baseline.root.exists() {
                baseline.read(produced)
            } else {
                Err(Observed::error(
                    "that it did not exist when the step started",
                ))
            }
        });
        Some(baseline)
    }

    pub fn compare(&self, produced: &StepOutput) -> Result<Observed, Observed> {
        let before = self.state.as_ref().map_err(Observed::clone)?;
        if !self.root.exists() {
            return Err(Observed::error("that it was removed"));
        }
        let after = self.read(produced)?;
        let paths: BTreeSet<_> = before.keys().chain(after.keys()).collect();
        let describe = |path: &&PathBuf| {
            let change = match (before.get(*path), after.get(*path)) {
                (old, new) if old == new => return None,
                (None, _) => "added",
                (_, None) => "removed",
                _ => "changed",
            };
            let shown = path.strip_prefix(&produced.roots.workdir).unwrap_or(path);
            Some(format!("{change} {}", files::slashed(shown)))
        };
        let changes: Vec<_> = paths.iter().filter_map(describe).collect();
        let found = format!("{} of {} files different", changes.len(), paths.len());
        Ok(Observed::new(changes.is_empty(), found).listing(&changes))
    }

    fn read(&self, produced: &StepOutput) -> Result<State, Observed> {
        let globs = self
            .except
            .iter()
            .map(|glob| Glob::new(glob).map_err(io::Error::other));
        let globs: Vec<_> = globs.collect::<Result<_, _>>()?;
        let counts = |entry: &DirEntry| {
            let path = entry.path();
            // A glob may start from the watched folder, from the working folder or from the top.
            let spellings = [&self.root, &produced.roots.workdir, Path::new("")];
            let mut spellings = spellings
                .into_iter()
                .filter_map(|base| path.strip_prefix(base).ok());
            let excepted =
                spellings.any(|name| globs.iter().any(|glob| glob.covers(&files::slashed(name))));
            entry.depth() == 0
                || !(excepted || path == produced.roots.receipts || is_git_bookkeeping(path))
        };
        let mut state = State::new();
        for entry in WalkDir::new(&self.root).into_iter().filter_entry(counts) {
            let entry = entry.map_err(io::Error::from)?;
            let path = entry.path();
            let mut hasher = Sha256::new();
            if entry.file_type().is_dir() || path.is_dir() && entry.depth() == 0 {
                continue;
            } else if entry.file_type().is_file() || path.is_file() && entry.depth() == 0 {
                io::copy(&mut File::open(path)?, &mut hasher)?;
            } else if let Ok(target) = fs::read_link(path) {
                hasher.update(target.as_os_str().as_encoded_bytes());
            }
            state.insert(
                path.to_owned(),
                (
                    files::mode(&path.symlink_metadata()?),
                    hasher.finalize().into(),
                ),
            );
        }
        Ok(state)
    }
}

/// Even `git status` rewrites the index. A commit, a checkout or a new hook still shows.
fn is_git_bookkeeping(path: &Path) -> bool {
    let telling = ["HEAD", "config", "hooks", "packed-refs", "refs"];
    path.parent().is_some_and(|parent| parent.ends_with(".git"))
        && !telling.iter().any(|name| path.ends_with(name))
}
