//! Reads files as a checkout would write them, where git stores them through a filter such as LFS.

use std::fs;

use super::entry::{Entry, names};
use super::index::Index;
use super::snapshot::Snapshot;
use crate::support::error::Result;

const ATTRIBUTES: &str = ".gitattributes";

impl Snapshot {
    /// The content of a regular file, or `None` when there is none at that path.
    pub fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        match self.get(path).filter(|entry| entry.is_file()) {
            Some(entry) => Ok(self.read_all(&[entry])?.pop()),
            None => Ok(None),
        }
    }

    /// The contents of regular files, in order. One whose filter fails is given as it is stored.
    pub fn read_all(&self, entries: &[&Entry]) -> Result<Vec<Vec<u8>>> {
        let mut contents = self.read_stored(entries)?;
        let in_git: Vec<_> = entries
            .iter()
            .copied()
            .filter(|entry| !entry.on_disk)
            .collect();
        let filtered: Vec<_> = self
            .filters(&in_git)?
            .into_iter()
            .map(|(entry, _)| entry)
            .collect();
        if filtered.is_empty() {
            return Ok(contents);
        }
        let index = Index::of(&self.repo, self.attributes().chain(filtered.clone()))?;
        let folder = index.folder().join("files");
        let prefix = format!("--prefix={}/", folder.display());
        let checkout = ["checkout-index", &prefix, "-z", "--stdin"];
        if index.run(&checkout, &names(&filtered)).is_ok() {
            for (entry, content) in entries.iter().zip(&mut contents) {
                if entry.is_file()
                    && let Ok(written) = fs::read(folder.join(entry.name()))
                {
                    *content = written;
                }
            }
        }
        Ok(contents)
    }

    /// The same one at a time, for more than should be in memory at once.
    pub fn read_each(
        &self,
        entries: &[&Entry],
        take: &mut dyn FnMut(&Entry, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut rest = entries.iter();
        let mut next = |content: &[u8]| rest.next().map_or(Ok(()), |entry| take(entry, content));
        if entries.iter().any(|entry| entry.on_disk) || !self.filters(entries)?.is_empty() {
            return (self.read_all(entries)?.iter()).try_for_each(|content| next(content));
        }
        let ids: Vec<_> = entries.iter().map(|entry| entry.id.as_str()).collect();
        self.repo.each_blob(&ids, &mut next)
    }

    /// Those of these entries that have a filter, each with its name.
    pub(super) fn filters<'a>(&self, entries: &[&'a Entry]) -> Result<Vec<(&'a Entry, String)>> {
        if entries.is_empty() {
            return Ok(Vec::new());
        }
        let rules = self.read_stored(&Vec::from_iter(self.attributes()))?;
        if !(rules.iter()).any(|rules| memchr::memmem::find(rules, b"filter=").is_some()) {
            return Ok(Vec::new());
        }
        let mut ask = vec!["check-attr", "-z", "--stdin", "filter"];
        ask.extend((!self.is_work_tree).then_some("--cached"));
        let answer = Index::of(&self.repo, self.attributes())?.run(&ask, &names(entries))?;
        let values = answer.split(|byte| *byte == 0).skip(2).step_by(3);
        let named = entries.iter().zip(values.map(String::from_utf8_lossy));
        let named = named.filter(|(entry, value)| {
            entry.is_file() && !["unspecified", "unset", "set"].contains(&value.as_ref())
        });
        Ok(named.map(|(entry, name)| (*entry, name.into())).collect())
    }

    pub(super) fn attributes(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.is_attributes())
    }
}

impl Entry {
    pub(super) fn is_attributes(&self) -> bool {
        let folder = self.path.strip_suffix(ATTRIBUTES);
        self.is_file() && folder.is_some_and(|folder| folder.is_empty() || folder.ends_with('/'))
    }
}
