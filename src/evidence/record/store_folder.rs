//! Reads one of the folders under `.pretag/`, from a commit or from the disk.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use walkdir::WalkDir;

use crate::regions::markers;
use crate::support::error::{Error, ErrorContext, Remedy, Result};
use crate::support::files::slashed;
use crate::support::parallel::map_chunks;
use crate::sys::git::{Repo, Snapshot};

/// A folder of stored files of one kind, and how to read them.
pub struct StoreFolder {
    /// The folder's path from the repository's root.
    pub path: &'static str,
    pub extensions: &'static [&'static str],
    /// One byte more than this is read from the disk, so that the parser can refuse a larger file.
    pub max_file_bytes: usize,
    /// What to do about a damaged file.
    pub remedy: &'static str,
    /// The fewest files to give one reader thread, because each thread starts a git process of its own.
    pub min_files_per_thread: usize,
}

/// A function that turns a file's path and content into a value, on any thread.
pub trait ParseFile<T>: Fn(&str, &[u8]) -> Result<T> + Copy + Sync {}
impl<T, F: Fn(&str, &[u8]) -> Result<T> + Copy + Sync> ParseFile<T> for F {}

struct ListedFile {
    /// The path from the repository's root, as git spells it.
    git_path: String,
    disk_path: PathBuf,
}

impl StoreFolder {
    /// Whether the file at this path is one of the folder's stored files.
    pub fn includes(&self, path: &str) -> bool {
        let Some(rest) = path.strip_prefix(self.path) else {
            return false;
        };
        // macOS leaves `._` twins beside real files.
        rest.starts_with('/')
            && markers::has_extension(rest, self.extensions)
            && !rest.contains("/._")
    }

    /// Reads the files of a commit. For the working tree, it reads those on disk together with any
    /// that a sparse checkout leaves out.
    pub fn read<T: Send>(
        &self,
        repo: &Repo,
        snapshot: &Snapshot,
        parse: impl ParseFile<T>,
    ) -> Result<Vec<T>> {
        if !snapshot.is_work_tree {
            return self.read_snapshot(snapshot, |_| true, parse);
        }
        let listed = self.list_disk(repo)?;
        let on_disk: HashSet<_> = listed.iter().map(|file| file.git_path.as_str()).collect();
        let mut values = self.read_listed(&listed, parse)?;
        values.extend(self.read_snapshot(snapshot, |path| !on_disk.contains(path), parse)?);
        Ok(values)
    }

    /// Reads those of the snapshot's files whose path `is_wanted`.
    pub fn read_snapshot<T: Send>(
        &self,
        snapshot: &Snapshot,
        is_wanted: impl Fn(&str) -> bool,
        parse: impl ParseFile<T>,
    ) -> Result<Vec<T>> {
        let entries: Vec<_> = snapshot.entries[snapshot.range(self.path)]
            .iter()
            .filter(|entry| self.includes(&entry.path) && is_wanted(&entry.path))
            .collect();
        map_chunks(&entries, self.min_files_per_thread, |entries, values| {
            snapshot.read_each(entries, &mut |entry, content| {
                values.push(parse(&entry.path, content)?);
                Ok(())
            })
        })
    }

    /// Reads the files on disk without asking git, which may have been told to ignore them.
    pub fn read_disk<T: Send>(&self, repo: &Repo, parse: impl ParseFile<T>) -> Result<Vec<T>> {
        self.read_disk_where(repo, |_| true, parse)
    }

    /// Reads those of the files on disk whose path `is_wanted`.
    pub fn read_disk_where<T: Send>(
        &self,
        repo: &Repo,
        is_wanted: impl Fn(&str) -> bool,
        parse: impl ParseFile<T>,
    ) -> Result<Vec<T>> {
        let mut listed = self.list_disk(repo)?;
        listed.retain(|file| is_wanted(&file.git_path));
        self.read_listed(&listed, parse)
    }

    fn read_listed<T: Send>(
        &self,
        files: &[ListedFile],
        parse: impl ParseFile<T>,
    ) -> Result<Vec<T>> {
        let limit = self.max_file_bytes as u64 + 1;
        map_chunks(files, self.min_files_per_thread, |files, values| {
            let mut content = Vec::with_capacity(4 << 10);
            for ListedFile {
                git_path,
                disk_path,
            } in files
            {
                content.clear();
                File::open(disk_path)
                    .and_then(|file| file.take(limit).read_to_end(&mut content))
                    .or_internal(|| format!("cannot read {git_path}"))
                    .remedy("make it readable")?;
                values.push(parse(git_path, &content)?);
            }
            Ok(())
        })
    }

    fn list_disk(&self, repo: &Repo) -> Result<Vec<ListedFile>> {
        let root = repo.root();
        let folder = root.join(self.path);
        if !folder.exists() {
            return Ok(Vec::new());
        }
        let mut listed = Vec::new();
        for entry in WalkDir::new(folder) {
            let entry = entry.or_internal(|| format!("cannot list {}", self.path))?;
            let git_path = slashed(entry.path().strip_prefix(root).unwrap_or(entry.path()));
            if entry.file_type().is_dir() || !self.includes(&git_path) {
                continue;
            }
            if !entry.file_type().is_file() {
                let error = Error::usage("damaged: not a regular file");
                return Err(error.at(git_path).remedy(self.remedy));
            }
            listed.push(ListedFile {
                git_path,
                disk_path: entry.into_path(),
            });
        }
        Ok(listed)
    }
}
