//! Compares a file or folder with how it was when the step started.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use walkdir::{DirEntry, WalkDir};

use super::files::Roots;
use super::finding::Observed;
use super::step_output::StepOutput;
use crate::config::{Expectation, Glob};
use crate::support::files;
use crate::support::template::Syntax;

/// The entries of `.git` that are compared. Even `git status` rewrites others, such as the index,
/// while a commit, a checkout or a new hook shows in these.
const COMPARED_GIT_ENTRIES: [&str; 5] = ["HEAD", "config", "hooks", "packed-refs", "refs"];

/// The state of a file or folder before a step, or the reason why it could not be read.
#[derive(Debug, Clone)]
pub struct Baseline(Result<TreeListing, Observed>);

/// Everything but folders at or below `root`.
#[derive(Debug, Clone)]
struct TreeListing {
    root: PathBuf,
    except: Vec<String>,
    entries: BTreeMap<PathBuf, EntryDigest>,
}

#[derive(Debug, Clone, PartialEq)]
struct EntryDigest {
    mode: u32,
    /// The hash of a file's content, or of a link's target.
    sha256: [u8; 32],
}

impl Baseline {
    /// Reads what the expectation's `unchanged` names. Returns `None` if it has no such key.
    pub fn take(expected: &Expectation, output: &StepOutput) -> Option<Self> {
        let path = expected.unchanged.as_ref()?;
        Some(Self(list_before_step(path, &expected.except, output)))
    }

    pub fn compare(&self, output: &StepOutput) -> Result<Observed, Observed> {
        let before = self.0.as_ref().map_err(Observed::clone)?;
        if !before.root.exists() {
            return Err(Observed::error("that it was removed"));
        }
        let after = TreeListing::read(&before.root, &before.except, &output.roots)?;

        let paths: BTreeSet<_> = before.entries.keys().chain(after.entries.keys()).collect();
        let mut changes = Vec::new();
        for path in &paths {
            let change = match (before.entries.get(*path), after.entries.get(*path)) {
                (old, new) if old == new => continue,
                (None, _) => "added",
                (_, None) => "removed",
                _ => "changed",
            };
            let shown = path.strip_prefix(&output.roots.workdir).unwrap_or(path);
            changes.push(format!("{change} {}", files::slashed(shown)));
        }
        let found = format!("{} of {} files different", changes.len(), paths.len());
        Ok(Observed::new(changes.is_empty(), found).listing(&changes))
    }
}

fn list_before_step(
    path_template: &str,
    except_templates: &[String],
    output: &StepOutput,
) -> Result<TreeListing, Observed> {
    let path = output.render(Syntax::Text, path_template)?;
    let root: PathBuf = output.roots.resolve(&path).components().collect();
    let mut except = Vec::new();
    for template in except_templates {
        except.push(output.render(Syntax::Glob, template)?);
    }
    if !root.exists() {
        return Err(Observed::error(
            "that it did not exist when the step started",
        ));
    }
    Ok(TreeListing::read(&root, &except, &output.roots)?)
}

impl TreeListing {
    fn read(root: &Path, except: &[String], roots: &Roots) -> io::Result<Self> {
        let mut globs = Vec::new();
        for pattern in except {
            globs.push(Glob::new(pattern).map_err(io::Error::other)?);
        }
        let walk = WalkDir::new(root).into_iter().filter_entry(|entry| {
            entry.depth() == 0 || !is_exempt(entry.path(), root, &globs, roots)
        });

        let mut entries = BTreeMap::new();
        for entry in walk {
            let entry = entry?;
            if let Some(digest) = digest(&entry)? {
                entries.insert(entry.into_path(), digest);
            }
        }
        Ok(Self {
            root: root.to_owned(),
            except: except.to_vec(),
            entries,
        })
    }
}

/// Returns `None` for a folder. A link is followed only if it is the root itself.
fn digest(entry: &DirEntry) -> io::Result<Option<EntryDigest>> {
    let path = entry.path();
    let is_root = entry.depth() == 0;
    if entry.file_type().is_dir() || (is_root && path.is_dir()) {
        return Ok(None);
    }
    let mut hasher = Sha256::new();
    if entry.file_type().is_file() || (is_root && path.is_file()) {
        io::copy(&mut File::open(path)?, &mut hasher)?;
    } else if let Ok(target) = fs::read_link(path) {
        hasher.update(target.as_os_str().as_encoded_bytes());
    }
    Ok(Some(EntryDigest {
        mode: files::mode(&path.symlink_metadata()?),
        sha256: hasher.finalize().into(),
    }))
}

fn is_exempt(path: &Path, root: &Path, except: &[Glob], roots: &Roots) -> bool {
    // A glob may start from the compared folder, from the working folder or from the top.
    let is_excepted = [root, &roots.workdir, Path::new("")]
        .into_iter()
        .filter_map(|base| path.strip_prefix(base).ok())
        .any(|name| except.iter().any(|glob| glob.covers(&files::slashed(name))));
    is_excepted || path == roots.receipts || is_git_bookkeeping(path)
}

fn is_git_bookkeeping(path: &Path) -> bool {
    path.parent().is_some_and(|parent| parent.ends_with(".git"))
        && !COMPARED_GIT_ENTRIES.iter().any(|name| path.ends_with(name))
}
