//! Reads one of the folders of files that pretag keeps in a repository.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use walkdir::WalkDir;

use crate::config::SIGNATURES_FOLDER;
use crate::regions::markers;
use crate::support::error::{Cause, Error, Remedy, Result};
use crate::support::files::slashed;
use crate::support::parallel::in_shares;
use crate::sys::git::{Repo, Snapshot};

pub const SIZE_LIMIT: usize = 1 << 20;

/// How the files of one folder are read.
pub struct StoreFolder {
    pub folder: &'static str,
    /// One byte more is read from the disk.
    pub limit: usize,
    pub remedy: &'static str,
    /// So many are worth a thread and a git process.
    pub share: usize,
}

/// Makes something of a file's path and content.
pub trait Parse<T>: Fn(&str, &[u8]) -> Result<T> + Copy + Sync {}
impl<T, F: Fn(&str, &[u8]) -> Result<T> + Copy + Sync> Parse<T> for F {}

/// macOS leaves `._` twins beside real files.
pub fn is_kept_in(folder: &str, path: &str) -> bool {
    let name = path.strip_prefix(folder).filter(|it| it.starts_with('/'));
    let kinds: &[_] = match folder {
        SIGNATURES_FOLDER => &["json", "jsonl", "sig"],
        _ => &["json"],
    };
    name.is_some_and(|name| markers::has_extension(name, kinds) && !name.contains("/._"))
}

impl StoreFolder {
    /// Those of a commit; or those on disk, and any that a sparse checkout leaves out.
    pub fn stored<T: Send>(
        &self,
        repo: &Repo,
        snapshot: &Snapshot,
        parse: impl Parse<T>,
    ) -> Result<Vec<T>> {
        if !snapshot.is_work_tree {
            return self.in_commit(snapshot, |_| true, parse);
        }
        let listed = self.list(repo)?;
        let present = HashSet::<_>::from_iter(listed.iter().map(|(path, _)| path.as_str()));
        let mut all = self.read(&listed, parse)?;
        all.extend(self.in_commit(snapshot, |path| !present.contains(path), parse)?);
        Ok(all)
    }

    pub fn in_commit<T: Send>(
        &self,
        snapshot: &Snapshot,
        wanted: impl Fn(&str) -> bool,
        parse: impl Parse<T>,
    ) -> Result<Vec<T>> {
        let below = snapshot.entries[snapshot.range(self.folder)].iter();
        let entries =
            below.filter(|entry| is_kept_in(self.folder, &entry.path) && wanted(&entry.path));
        in_shares(&Vec::from_iter(entries), self.share, |entries, parsed| {
            snapshot.read_each(entries, &mut |entry, content| {
                parse(&entry.path, content).map(|it| parsed.push(it))
            })
        })
    }

    /// Not through git, which may have been told to ignore them.
    pub fn on_disk<T: Send>(&self, repo: &Repo, parse: impl Parse<T>) -> Result<Vec<T>> {
        self.read(&self.list(repo)?, parse)
    }

    fn read<T: Send>(&self, listed: &[(String, PathBuf)], parse: impl Parse<T>) -> Result<Vec<T>> {
        in_shares(listed, self.share, |listed, parsed| {
            let mut content = Vec::with_capacity(4 << 10);
            for (path, whole) in listed {
                content.clear();
                File::open(whole)
                    .and_then(|file| file.take(self.limit as u64 + 1).read_to_end(&mut content))
                    .or_internal(|| format!("cannot read {path}"))
                    .remedy("make it readable")?;
                parsed.push(parse(path, &content)?);
            }
            Ok(())
        })
    }

    /// Each path as git spells it, and as the disk does.
    fn list(&self, repo: &Repo) -> Result<Vec<(String, PathBuf)>> {
        let root = repo.root();
        let folder = self.folder;
        let mut listed = Vec::new();
        let whole = root.join(folder);
        for entry in whole
            .exists()
            .then(|| WalkDir::new(&whole))
            .into_iter()
            .flatten()
        {
            let entry = entry.or_internal(|| format!("cannot list {folder}"))?;
            let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
            let path = slashed(path);
            if entry.file_type().is_dir() || !is_kept_in(folder, &path) {
                continue;
            }
            if !entry.file_type().is_file() {
                let damaged = Error::usage("damaged: not a regular file");
                return Err(damaged.at(path).remedy(self.remedy));
            }
            listed.push((path, entry.into_path()));
        }
        Ok(listed)
    }
}
