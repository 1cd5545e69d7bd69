//! Digests a selection of files as a tree of SHA-256 digests, one for each folder. Lanes that watch
//! much the same files then share most of the work.

use std::collections::HashMap;
use std::ops::Range;

use indexmap::IndexSet;
use sha2::{Digest, Sha256};

use super::inclusion::{Inclusion, Inclusions};
use crate::sys::git::{FILE, Snapshot};

/// What a file contributes to a digest, besides its path.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct FileIdentity {
    pub mode: u32,
    /// The file's git id, or the digest of the part of it that counts.
    pub id: String,
}

/// A folder's digest, and the selection of its files that it was computed from.
struct FolderDigest {
    included: Vec<(Range<usize>, Inclusion)>,
    digest: [u8; 32],
}

/// Digests selections of one snapshot's files.
pub struct TreeDigests<'a> {
    snapshot: &'a Snapshot,
    /// The identities that [`Inclusion::Substituted`] refers to by index.
    substitutes: IndexSet<FileIdentity>,
    /// The last digest of each folder, by the index of its first file and the length of its path.
    folders: HashMap<(usize, usize), FolderDigest>,
}

impl<'a> TreeDigests<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self {
            snapshot,
            substitutes: IndexSet::new(),
            folders: HashMap::new(),
        }
    }

    /// Returns the inclusion for a file that counts with this identity instead of the snapshot's.
    /// Equal identities give equal inclusions.
    pub fn substitute(&mut self, identity: FileIdentity) -> Inclusion {
        let (number, _) = self.substitutes.insert_full(identity);
        Inclusion::Substituted(number)
    }

    /// Returns the mode and id with which an included file counts.
    pub fn mode_and_id(&self, index: usize, inclusion: Inclusion) -> (u32, &str) {
        if let Inclusion::Substituted(number) = inclusion {
            let substitute = &self.substitutes[number];
            return (substitute.mode, &substitute.id);
        }
        let entry = &self.snapshot.entries[index];
        (entry.mode, &entry.id)
    }

    /// Appends `NAME\0MODE ID\0`, which is how a file enters a digest.
    pub fn append_file(&self, text: &mut String, name: &str, index: usize, inclusion: Inclusion) {
        let (mode, id) = self.mode_and_id(index, inclusion);
        text.extend([name, "\0"]);
        if mode == FILE {
            // Formatting the usual mode would take longer than digesting the line.
            text.push_str("100644");
        } else {
            text.push_str(&format!("{mode:o}"));
        }
        text.extend([" ", id, "\0"]);
    }

    pub fn digest(&mut self, inclusions: &Inclusions) -> [u8; 32] {
        self.digest_folder(inclusions, 0..self.snapshot.entries.len(), 0)
    }

    /// Digests the included files of one folder. `files` are all files below the folder, and the
    /// first `prefix_len` bytes of their paths name it.
    fn digest_folder(
        &mut self,
        inclusions: &Inclusions,
        files: Range<usize>,
        prefix_len: usize,
    ) -> [u8; 32] {
        let key = (files.start, prefix_len);
        let included = inclusions.ranges_within(&files);
        if let Some(last) = self.folders.get(&key)
            && last.included == included
        {
            return last.digest;
        }
        let snapshot = self.snapshot;
        let mut hasher = Sha256::new();
        let mut line = String::new();
        let mut index = files.start;
        for (range, inclusion) in &included {
            // A subfolder that was digested in one go may have covered this range, or its start.
            index = index.max(range.start);
            while index < range.end {
                let path = &snapshot.entries[index].path;
                let name = &path[prefix_len..];
                if let Some(slash) = name.find('/') {
                    let subfolder = &path[..=prefix_len + slash];
                    let subfolder_files = snapshot.range_within(files.clone(), subfolder);
                    index = subfolder_files.end;
                    hasher.update(&name[..=slash]);
                    hasher.update(self.digest_folder(inclusions, subfolder_files, subfolder.len()));
                } else {
                    line.clear();
                    self.append_file(&mut line, name, index, *inclusion);
                    hasher.update(&line);
                    index += 1;
                }
            }
        }
        let digest = hasher.finalize().into();
        self.folders.insert(key, FolderDigest { included, digest });
        digest
    }
}
