//! One digest of a selection of files: a tree of SHA-256 over folders, so that lanes which watch
//! much the same files share the work.

use std::collections::HashMap;

use indexmap::IndexSet;
use sha2::{Digest, Sha256};

use super::states::{State, States, Stretch};
use crate::sys::git::{FILE, Snapshot};

const INTERNED: State = 2;

/// A file's mode, and its git id or the digest of the part of it that counts.
pub type Version = (u32, String);

type Remembered = (Vec<(Stretch, State)>, [u8; 32]);

pub struct Digests<'a> {
    snapshot: &'a Snapshot,
    versions: IndexSet<Version>,
    /// The last digest of each folder, by its first entry and the length of its path.
    folders: HashMap<(usize, usize), Remembered>,
}

impl<'a> Digests<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self {
            snapshot,
            versions: IndexSet::new(),
            folders: HashMap::new(),
        }
    }

    /// The state of a file that counts as this version, not as the snapshot has it.
    pub fn intern(&mut self, version: Version) -> State {
        INTERNED + self.versions.insert_full(version).0 as State
    }

    pub fn version(&self, at: usize, state: State) -> (u32, &str) {
        let entry = &self.snapshot.entries[at];
        match state.checked_sub(INTERNED) {
            Some(index) => {
                let (mode, id) = &self.versions[index as usize];
                (*mode, id)
            }
            None => (entry.mode, &entry.id),
        }
    }

    /// Adds how a file enters a digest, under its path from byte `depth` on.
    pub fn add_line(&self, lines: &mut String, at: usize, state: State, depth: usize) {
        let (mode, id) = self.version(at, state);
        lines.extend([&self.snapshot.entries[at].path[depth..], "\0"]);
        match mode {
            // Formatting would take longer than digesting.
            FILE => lines.push_str("100644"),
            other => lines.push_str(&format!("{other:o}")),
        }
        lines.extend([" ", id, "\0"]);
    }

    pub fn root(&mut self, states: &States) -> [u8; 32] {
        self.folder(states, 0..self.snapshot.entries.len(), 0)
    }

    /// Digests the selected files of the folder that `range` spans; its path is `depth` bytes long.
    fn folder(&mut self, states: &States, range: Stretch, depth: usize) -> [u8; 32] {
        let own = Vec::from_iter(states.within(range.clone()));
        match self.folders.get(&(range.start, depth)) {
            Some((last, digest)) if *last == own => return *digest,
            _ => {}
        }
        let entries = &self.snapshot.entries;
        let mut hasher = Sha256::new();
        let mut line = String::new();
        let mut at = range.start;
        for (stretch, state) in &own {
            at = at.max(stretch.start);
            while at < stretch.end {
                let path = &entries[at].path;
                if let Some(slash) = path[depth..].find('/') {
                    let end = depth + slash + 1;
                    let inner = self.snapshot.range_within(range.clone(), &path[..end]);
                    at = inner.end;
                    hasher.update(&path[depth..end]);
                    hasher.update(self.folder(states, inner, end));
                } else {
                    line.clear();
                    self.add_line(&mut line, at, *state, depth);
                    hasher.update(&line);
                    at += 1;
                }
            }
        }
        let digest = hasher.finalize().into();
        self.folders.insert((range.start, depth), (own, digest));
        digest
    }
}
