//! Builds trees and merges files in a scratch repository, without a work tree.

use std::fs;

use super::Repo;
use crate::support::error::{Cause, Result};

impl Repo {
    /// Stores these contents exactly as they are, and returns their ids.
    pub fn store(&self, contents: &[&[u8]]) -> Result<Vec<String>> {
        let request: String = self
            .spill(contents)?
            .into_iter()
            .map(|name| name + "\n")
            .collect();
        let mut command = self.command(&["hash-object", "-w", "--no-filters", "--stdin-paths"]);
        let ids = Self::finish(&mut command, request.as_bytes())?;
        Ok(String::from_utf8_lossy(&ids)
            .lines()
            .map(str::to_owned)
            .collect())
    }

    /// The tree of `base` with each path set to a mode and an id, or removed.
    pub fn tree_with<'a>(
        &self,
        base: &str,
        changes: impl IntoIterator<Item = (&'a String, &'a Option<(u32, String)>)>,
    ) -> Result<String> {
        let line = |(path, change): (&String, &Option<(u32, String)>)| match change {
            Some((mode, id)) => format!("{mode:o} {id}\t{path}\0"),
            None => format!("0 {}\t{path}\0", "0".repeat(base.len())),
        };
        let request: String = changes.into_iter().map(line).collect();
        self.run(&["read-tree", base])?;
        let mut command = self.command(&["update-index", "-z", "--index-info"]);
        Self::finish(&mut command, request.as_bytes())?;
        self.text(&["write-tree"])
    }

    /// A three-way merge; `None` on a conflict, unless `ours_wins`.
    pub fn merge_file(
        &self,
        [ours, ancestor, theirs]: [&[u8]; 3],
        ours_wins: bool,
    ) -> Result<Option<Vec<u8>>> {
        let names = self.spill(&[ours, ancestor, theirs])?;
        let mut command = self.command(&["merge-file", "-p"]);
        let merged = command
            .args(ours_wins.then_some("--ours"))
            .args(names)
            .output();
        let merged = merged.or_internal(|| "cannot run git")?;
        Ok(merged.status.success().then_some(merged.stdout))
    }

    /// Puts contents in files, since git reads several only from there.
    fn spill(&self, contents: &[&[u8]]) -> Result<Vec<String>> {
        let spill = |(index, content): (usize, &&[u8])| {
            let name = format!("content-{index}");
            fs::write(self.root().join(&name), content)
                .or_internal(|| "cannot write a temporary file")?;
            Ok(name)
        };
        contents.iter().enumerate().map(spill).collect()
    }
}
