//! Identifies the files that cannot count by the git id in the snapshot: untracked files, and files
//! of which only a part counts.

use std::collections::HashMap;

use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256};
use sha2::{Digest, Sha256};

use super::cuts::{Cut, Cutter};
use super::inclusion::Inclusion;
use super::own_files::are_all_blocks;
use super::tree_digest::{FileIdentity, TreeDigests};
use crate::config::ConfigPlace;
use crate::regions::{Placement, TargetParts, markers};
use crate::support::error::Result;
use crate::support::template::Variables;
use crate::sys::git::{GitEntry, Snapshot};

/// Which of pretag's own writing is left out of a file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum OwnWriting {
    Nothing,
    /// Every pretag block is left out, even one that no target writes. This is what `v1` does.
    EveryBlock,
    /// Exactly the parts that the file's targets write are left out. This is what `v2` does.
    TargetParts,
    /// The file counts as it did before it had a support table, so adding one makes nothing stale.
    SupportTables,
}

/// A file, and what is left out of it.
#[derive(PartialEq, Eq, Hash)]
struct PartKey {
    index: usize,
    own: OwnWriting,
    cuts: Vec<Cut>,
}

/// Reads and digests the content of files, once for all lanes.
pub struct FileContents<'a> {
    snapshot: &'a Snapshot,
    pub digests: TreeDigests<'a>,
    pub cutter: Cutter<'a>,
    /// The variables that the targets' parts depend on.
    vars: Variables,
    parts: HashMap<PartKey, Inclusion>,
    untracked: HashMap<usize, Inclusion>,
    /// Each file without its targets' parts. This is kept because finding them may start jq.
    without_target_parts: HashMap<usize, Vec<u8>>,
}

impl<'a> FileContents<'a> {
    pub fn new(snapshot: &'a Snapshot, vars: Variables) -> Self {
        Self {
            snapshot,
            digests: TreeDigests::new(snapshot),
            cutter: Cutter::new(snapshot),
            vars,
            parts: HashMap::new(),
            untracked: HashMap::new(),
            without_target_parts: HashMap::new(),
        }
    }

    /// Says how a file counts without pretag's `own` writing, and without what `cuts`
    /// leave out. `placements` are the targets that write in the file.
    pub fn include_part(
        &mut self,
        index: usize,
        own: OwnWriting,
        placements: &[&Placement],
        cuts: &[Cut],
        place: &ConfigPlace,
    ) -> Result<Inclusion> {
        let key = PartKey {
            index,
            own,
            cuts: cuts.to_vec(),
        };
        if let Some(inclusion) = self.parts.get(&key) {
            return Ok(*inclusion);
        }
        let entry = &self.snapshot.entries[index];
        let content = match own {
            OwnWriting::Nothing => self.read_as_stored(entry)?,
            OwnWriting::EveryBlock => self.read_without_blocks(entry)?,
            OwnWriting::TargetParts => self.read_without_target_parts(index, placements)?,
            OwnWriting::SupportTables => self.read_without_support_tables(entry, placements)?,
        };
        let content = self.cutter.apply(cuts, &entry.path, content, place)?;
        // A file that holds nothing but pretag's part may not have existed before pretag wrote it.
        let inclusion = if own != OwnWriting::Nothing && content.is_empty() {
            Inclusion::Excluded
        } else if own == OwnWriting::SupportTables && cuts.is_empty() {
            self.digests.substitute(FileIdentity {
                mode: entry.mode,
                id: blob_id(&content, &self.snapshot.commit),
            })
        } else {
            self.digests.substitute(FileIdentity {
                mode: entry.mode,
                id: format!("part:{:x}", Sha256::digest(content)),
            })
        };
        self.parts.insert(key, inclusion);
        Ok(inclusion)
    }

    /// Says how each of these untracked files counts: as what git would store for it.
    pub fn include_untracked(&mut self, files: &[usize]) -> Result<Vec<(usize, Inclusion)>> {
        let mut new_files = files.to_vec();
        new_files.retain(|index| !self.untracked.contains_key(index));
        if !new_files.is_empty() {
            let entries: Vec<_> = new_files
                .iter()
                .map(|index| &self.snapshot.entries[*index])
                .collect();
            for (index, as_added) in new_files.into_iter().zip(self.snapshot.identify(&entries)?) {
                let inclusion = match as_added {
                    Some(GitEntry { mode, id, .. }) => {
                        self.digests.substitute(FileIdentity { mode, id })
                    }
                    None => Inclusion::Excluded,
                };
                self.untracked.insert(index, inclusion);
            }
        }
        Ok(files
            .iter()
            .map(|index| (*index, self.untracked[index]))
            .collect())
    }

    fn read_as_stored(&self, entry: &GitEntry) -> Result<Vec<u8>> {
        Ok(crlf_to_lf(&self.snapshot.read_stored(&[entry])?.concat()))
    }

    fn read_without_blocks(&self, entry: &GitEntry) -> Result<Vec<u8>> {
        let content = self.read_as_stored(entry)?;
        match str::from_utf8(&content) {
            Ok(text) => Ok(markers::without_blocks(&entry.path, text, |_| true).into_bytes()),
            Err(_) => Ok(content),
        }
    }

    fn read_without_support_tables(
        &self,
        entry: &GitEntry,
        placements: &[&Placement],
    ) -> Result<Vec<u8>> {
        let content = self.read_as_stored(entry)?;
        let Ok(text) = str::from_utf8(&content) else {
            return Ok(content);
        };
        let rest = markers::as_before_blocks(&entry.path, text, |name| {
            placements
                .iter()
                .any(|placement| placement.name.eq_ignore_ascii_case(name))
        });
        Ok(rest.into_bytes())
    }

    fn read_without_target_parts(
        &mut self,
        index: usize,
        placements: &[&Placement],
    ) -> Result<Vec<u8>> {
        if let Some(content) = self.without_target_parts.get(&index) {
            return Ok(content.clone());
        }
        let entry = &self.snapshot.entries[index];
        // A file with only blocks is read as `v1` reads it: without git's filters, and with its byte
        // order mark. If `v1` missed nothing of it, it then comes out the same.
        let like_v1 = are_all_blocks(placements);
        let mut content = if like_v1 {
            self.read_as_stored(entry)?
        } else {
            crlf_to_lf(&self.snapshot.read_all(&[entry])?.concat())
        };
        if let Ok(mut text) = str::from_utf8(&content) {
            if !like_v1 {
                text = text.trim_start_matches('\u{feff}');
            }
            let parts = TargetParts::new(placements, &self.vars);
            content = parts.remove_from(&entry.path, text).into_bytes();
        }
        self.without_target_parts.insert(index, content.clone());
        Ok(content)
    }
}

/// The id that git would give a file with this content, in the repository of this commit.
fn blob_id(content: &[u8], commit: &str) -> String {
    let algorithm = if commit.len() == 2 * SHA256.output_len() {
        &SHA256
    } else {
        &SHA1_FOR_LEGACY_USE_ONLY
    };
    let object = [format!("blob {}\0", content.len()).as_bytes(), content].concat();
    hex::encode(ring::digest::digest(algorithm, &object))
}

/// A checkout may turn LF into CRLF, which must not look like an edit.
fn crlf_to_lf(content: &[u8]) -> Vec<u8> {
    let mut converted = Vec::with_capacity(content.len());
    let mut start = 0;
    for carriage_return in memchr::memmem::find_iter(content, b"\r\n") {
        converted.extend_from_slice(&content[start..carriage_return]);
        start = carriage_return + 1;
    }
    converted.extend_from_slice(&content[start..]);
    converted
}
