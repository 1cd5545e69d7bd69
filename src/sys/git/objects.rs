//! Stores blobs, builds trees and merges files, without a checkout.
//!
//! These methods write into the repository's folder and index, so use them only on a scratch one.

use std::fs;

use super::repo::Repo;
use crate::support::error::{ErrorContext, Result};

impl Repo {
    /// Stores these contents exactly as they are, and returns their ids.
    pub fn store_blobs(&self, contents: &[&[u8]]) -> Result<Vec<String>> {
        let names = self.write_temporary_files(contents)?;
        let input: String = names.iter().map(|name| format!("{name}\n")).collect();
        let args = ["hash-object", "-w", "--no-filters", "--stdin-paths"];
        let ids = self.run_with_input(&args, input.as_bytes())?;
        Ok(String::from_utf8_lossy(&ids)
            .lines()
            .map(str::to_owned)
            .collect())
    }

    /// Builds a tree from that of `base`, and returns its id. Each change gives a path its mode and
    /// object id, or removes the path if it is `None`.
    pub fn tree_with<'a>(
        &self,
        base: &str,
        changes: impl IntoIterator<Item = (&'a String, &'a Option<(u32, String)>)>,
    ) -> Result<String> {
        let null_id = "0".repeat(base.len());
        let input: String = changes
            .into_iter()
            .map(|(path, change)| match change {
                Some((mode, id)) => format!("{mode:o} {id}\t{path}\0"),
                None => format!("0 {null_id}\t{path}\0"),
            })
            .collect();
        self.run(&["read-tree", base])?;
        self.run_with_input(&["update-index", "-z", "--index-info"], input.as_bytes())?;
        self.run_for_text(&["write-tree"])
    }

    /// Merges two versions of a file with their ancestor. A conflict gives `None`, unless
    /// `ours_wins` resolves it.
    pub fn merge_file(
        &self,
        [ours, ancestor, theirs]: [&[u8]; 3],
        ours_wins: bool,
    ) -> Result<Option<Vec<u8>>> {
        let names = self.write_temporary_files(&[ours, ancestor, theirs])?;
        let mut command = self.command(&["merge-file", "-p"]);
        if ours_wins {
            command.arg("--ours");
        }
        let output = command
            .args(names)
            .output()
            .or_internal(|| "cannot run git")?;
        if output.status.success() {
            Ok(Some(output.stdout))
        } else {
            Ok(None)
        }
    }

    /// Git can read several contents only from files. Returns their names, in order.
    fn write_temporary_files(&self, contents: &[&[u8]]) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for (index, content) in contents.iter().enumerate() {
            let name = format!("content-{index}");
            fs::write(self.root().join(&name), content)
                .or_internal(|| "cannot write a temporary file")?;
            names.push(name);
        }
        Ok(names)
    }
}
