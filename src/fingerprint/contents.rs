//! Identifies the files that do not count by their git id: untracked ones, and those of which only
//! a part counts.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use super::digest::Digests;
use super::states::{OUT, State};
use crate::config::{Place, TargetKind, expression};
use crate::regions::Parts;
use crate::regions::Placement;
use crate::regions::markers;
use crate::support::error::Result;
use crate::support::template::Variables;
use crate::sys::git::Snapshot;

/// Which of pretag's own writing is left out of a file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Own {
    Nothing,
    /// As `v1` has it for the file of a `block` target.
    EveryBlock,
    /// What the file's targets write.
    Parts,
}

pub struct Contents<'a> {
    snapshot: &'a Snapshot,
    pub digests: Digests<'a>,
    vars: Variables,
    /// By entry, and by what is cut out of it.
    known: HashMap<(usize, Own, Vec<String>), State>,
    /// By entry: finding the parts may take a jq process.
    remainders: HashMap<usize, Vec<u8>>,
}

impl<'a> Contents<'a> {
    pub fn new(snapshot: &'a Snapshot, vars: Variables) -> Self {
        Self {
            snapshot,
            digests: Digests::new(snapshot),
            vars,
            known: HashMap::new(),
            remainders: HashMap::new(),
        }
    }

    /// The state of a file without pretag's `own` writing, and without what `ignored` matches.
    pub fn part(
        &mut self,
        at: usize,
        (own, placements): (Own, &[&Placement]),
        ignored: &[String],
        place: &Place,
    ) -> Result<State> {
        let key = (at, own, ignored.to_vec());
        if let Some(state) = self.known.get(&key) {
            return Ok(*state);
        }
        let entry = &self.snapshot.entries[at];
        let mut content = match own {
            Own::Parts => self.remainder(at, placements)?,
            _ => with_lf(self.snapshot.read_stored(&[entry])?.concat()),
        };
        if own == Own::EveryBlock
            && let Ok(text) = str::from_utf8(&content)
        {
            content = markers::without_blocks(&entry.path, text, |_| true).into_bytes();
        }
        for pattern in ignored {
            let ignored = place.child(pattern).accepts(expression(pattern))?;
            content = ignored.replace_all(&content, b"").into_owned();
        }
        // A file that holds nothing but pretag's part may not have existed before pretag wrote it.
        let state = if own != Own::Nothing && content.is_empty() {
            OUT
        } else {
            let id = format!("part:{:x}", Sha256::digest(content));
            self.digests.intern((entry.mode, id))
        };
        self.known.insert(key, state);
        Ok(state)
    }

    fn remainder(&mut self, at: usize, placements: &[&Placement]) -> Result<Vec<u8>> {
        if let Some(remainder) = self.remainders.get(&at) {
            return Ok(remainder.clone());
        }
        let entry = &self.snapshot.entries[at];
        // Read as `v1` reads it, so that a file of which `v1` missed nothing comes out the same.
        let only_blocks = placements
            .iter()
            .all(|p| p.target.kind == TargetKind::Block);
        let mut content = with_lf(if only_blocks {
            self.snapshot.read_stored(&[entry])?.concat()
        } else {
            self.snapshot.read_all(&[entry])?.concat()
        });
        if let Ok(text) = str::from_utf8(&content) {
            let text = text.trim_start_matches(|c| c == '\u{feff}' && !only_blocks);
            let parts = Parts::of(placements, &self.vars);
            content = parts.remove_from(&entry.path, text).into_bytes();
        }
        self.remainders.insert(at, content.clone());
        Ok(content)
    }

    /// The state of what git would store for each of these untracked files.
    pub fn identify(&mut self, untracked: Vec<usize>) -> Result<Vec<(usize, State)>> {
        let entries = &self.snapshot.entries;
        let key = |at: usize| (at, Own::Nothing, Vec::new());
        let new = untracked
            .iter()
            .filter(|at| !self.known.contains_key(&key(**at)));
        let (new, wanted): (Vec<usize>, Vec<_>) = new.map(|at| (*at, &entries[*at])).unzip();
        if !new.is_empty() {
            for (at, entry) in new.into_iter().zip(self.snapshot.identify(&wanted)?) {
                let state = entry.map_or(OUT, |it| self.digests.intern((it.mode, it.id)));
                self.known.insert(key(at), state);
            }
        }
        Ok(untracked
            .into_iter()
            .map(|at| (at, self.known[&key(at)]))
            .collect::<Vec<_>>())
    }
}

/// A checkout may turn LF into CRLF, which must not look like an edit.
fn with_lf(content: Vec<u8>) -> Vec<u8> {
    let mut plain = Vec::with_capacity(content.len());
    let mut from = 0;
    for at in memchr::memmem::find_iter(&content, b"\r\n") {
        plain.extend_from_slice(&content[from..at]);
        from = at + 1;
    }
    plain.extend_from_slice(&content[from..]);
    plain
}
