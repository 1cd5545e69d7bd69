//! Reads files as a checkout would write them, also where git stores them through a filter such as
//! that of LFS.

use std::fs;

use super::entry::{GitEntry, join_names};
use super::snapshot::Snapshot;
use super::temporary_index::TemporaryIndex;
use crate::support::error::Result;

impl Snapshot {
    /// Reads the regular file at `path`, and returns `None` if there is none.
    pub fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        match self.get(path) {
            Some(entry) if entry.is_file() => Ok(self.read_all(&[entry])?.pop()),
            _ => Ok(None),
        }
    }

    /// Reads regular files, in order. If a filter fails, they are returned as git stores them.
    pub fn read_all(&self, entries: &[&GitEntry]) -> Result<Vec<Vec<u8>>> {
        let mut contents = self.read_stored(entries)?;
        let in_git: Vec<_> = entries
            .iter()
            .copied()
            .filter(|entry| !entry.is_only_on_disk)
            .collect();
        let filtered: Vec<_> = self
            .filters(&in_git)?
            .into_iter()
            .map(|(entry, _)| entry)
            .collect();
        if filtered.is_empty() {
            return Ok(contents);
        }

        // Git runs the filters as it checks these files out into a temporary folder.
        let index =
            TemporaryIndex::new(&self.repo, self.attribute_files().chain(filtered.clone()))?;
        let folder = index.folder().join("files");
        let prefix = format!("--prefix={}/", folder.display());
        let args = ["checkout-index", &prefix, "-z", "--stdin"];
        if index.run(&args, &join_names(&filtered)).is_err() {
            return Ok(contents);
        }
        for (entry, content) in entries.iter().zip(&mut contents) {
            if entry.is_file()
                && let Ok(checked_out) = fs::read(folder.join(entry.name()))
            {
                *content = checked_out;
            }
        }
        Ok(contents)
    }

    /// Like [`Self::read_all`], but calls `visit` with each file. If git holds all of the files and
    /// none has a filter, only one is in memory at a time.
    pub fn read_each(
        &self,
        entries: &[&GitEntry],
        visit: &mut dyn FnMut(&GitEntry, &[u8]) -> Result<()>,
    ) -> Result<()> {
        if entries.iter().any(|entry| entry.is_only_on_disk) || !self.filters(entries)?.is_empty() {
            for (entry, content) in entries.iter().zip(self.read_all(entries)?) {
                visit(entry, &content)?;
            }
            return Ok(());
        }
        let ids: Vec<_> = entries.iter().map(|entry| entry.id.as_str()).collect();
        let mut remaining = entries.iter();
        self.repo
            .for_each_blob(&ids, &mut |content| match remaining.next() {
                Some(entry) => visit(entry, content),
                None => Ok(()),
            })
    }

    /// Returns those of `entries` that have a filter, each with the filter's name.
    pub(super) fn filters<'a>(
        &self,
        entries: &[&'a GitEntry],
    ) -> Result<Vec<(&'a GitEntry, String)>> {
        if entries.is_empty() || !self.mentions_a_filter()? {
            return Ok(Vec::new());
        }
        let mut args = vec!["check-attr", "-z", "--stdin", "filter"];
        if !self.is_work_tree {
            args.push("--cached");
        }
        let index = TemporaryIndex::new(&self.repo, self.attribute_files())?;
        let output = index.run(&args, &join_names(entries))?;

        // Git prints three fields for each entry: the path, the attribute's name, and its value.
        let values = output.split(|byte| *byte == 0).skip(2).step_by(3);
        let mut filters = Vec::new();
        for (entry, value) in entries.iter().zip(values) {
            let names_a_filter = !matches!(value, b"unspecified" | b"unset" | b"set");
            if entry.is_file() && names_a_filter {
                filters.push((*entry, String::from_utf8_lossy(value).into_owned()));
            }
        }
        Ok(filters)
    }

    /// Most repositories have no filter, and this check spares them the temporary index.
    fn mentions_a_filter(&self) -> Result<bool> {
        let files: Vec<_> = self.attribute_files().collect();
        let contents = self.read_stored(&files)?;
        Ok(contents
            .iter()
            .any(|rules| memchr::memmem::find(rules, b"filter=").is_some()))
    }

    pub(super) fn attribute_files(&self) -> impl Iterator<Item = &GitEntry> {
        self.entries.iter().filter(|entry| entry.is_gitattributes())
    }
}
