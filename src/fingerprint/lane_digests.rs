//! A digest of what a lane's evidence depends on. Stored in records: its definition never changes
//! within a version, and docs/formats.md spells it out.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::definition::Definition;
use super::digest::Version;
use super::watched::{Selection, Watched};
use crate::config::Config;
use crate::lanes::Lane;
use crate::lanes::Runbook;
use crate::support::error::Result;
use crate::sys::git::{Entry, Snapshot};

/// The digest of a selection, and what `v1` misses of it.
type Content = ([u8; 32], String);

pub struct Fingerprints<'a> {
    config: &'a Config,
    snapshot: &'a Snapshot,
    watched: Watched<'a>,
    /// By lane id.
    known: HashMap<String, Fingerprint>,
    /// By the contents that were compared, so that lanes which watch the same share one list.
    changes: HashMap<[Content; 2], Arc<[String]>>,
}

/// A lane's fingerprint in its two halves.
#[derive(Debug, Clone, PartialEq)]
pub struct Fingerprint {
    /// `v1:` and 64 hex digits.
    pub v1: String,
    /// The watched content that `v1` misses, in the form in which it is digested.
    pub missed: String,
}

impl Fingerprint {
    /// `v1` where that missed nothing, else `v2`.
    pub fn current(&self) -> String {
        if self.missed.is_empty() {
            self.v1.clone()
        } else {
            format!("v2:{:x}", Sha256::digest(self.v1.clone() + &self.missed))
        }
    }
}

impl<'a> Fingerprints<'a> {
    pub fn new(runbook: &'a Runbook, snapshot: &'a Snapshot) -> Result<Self> {
        Ok(Self {
            config: &runbook.config,
            snapshot,
            watched: Watched::new(runbook, snapshot)?,
            known: HashMap::new(),
            changes: HashMap::new(),
        })
    }

    /// What a new record would hold. A `watch` or `fixture` that matches no file is an error.
    pub fn of(&mut self, lane: &Lane) -> Result<String> {
        Ok(self.halves(lane)?.current())
    }

    pub fn halves(&mut self, lane: &Lane) -> Result<Fingerprint> {
        if let Some(known) = self.known.get(&lane.id) {
            return Ok(known.clone());
        }
        let selection = self.watched.select(lane)?;
        self.watched.check(lane, &selection)?;
        let digest = Sha256::new()
            .chain_update(self.watched.contents.digests.root(&selection.v1))
            .chain_update(Definition::of(lane, self.config).to_json().to_string());
        let fingerprint = Fingerprint {
            v1: format!("v1:{:x}", digest.finalize()),
            missed: self.lines(&selection),
        };
        self.known.insert(lane.id.clone(), fingerprint.clone());
        Ok(fingerprint)
    }

    /// [`Fingerprint::missed`] alone, also where the lane would be refused.
    pub fn missed(&mut self, lane: &Lane) -> Result<String> {
        let selection = self.watched.select(lane)?;
        Ok(self.lines(&selection))
    }

    fn lines(&self, selection: &Selection) -> String {
        let mut lines = String::new();
        let digests = &self.watched.contents.digests;
        for (at, state) in &selection.missed {
            digests.add_line(&mut lines, *at, *state, 0);
        }
        lines
    }

    /// The files that any of these lanes watches, in whole or in part.
    pub fn files(&mut self, lanes: &[&Lane]) -> Result<Vec<&'a Entry>> {
        let mut is_watched = vec![false; self.snapshot.entries.len()];
        for lane in lanes {
            let Selection { v1, missed } = self.watched.select(lane)?;
            v1.all()
                .for_each(|(stretch, _)| is_watched[stretch].fill(true));
            missed.keys().for_each(|at| is_watched[*at] = true);
        }
        let entries = self.snapshot.entries.iter().zip(is_watched);
        Ok(entries
            .filter_map(|(entry, is)| is.then_some(entry))
            .collect())
    }

    /// The lane's watched files that differ in `other`, which is the same runbook on other files.
    pub fn changed(&mut self, other: &mut Fingerprints, lane: &Lane) -> Result<Arc<[String]>> {
        let here = self.watched.select(lane)?;
        let there = other.watched.select(lane)?;
        let contents = [self.content(&here), other.content(&there)];
        if contents[0] == contents[1] {
            return Ok(Arc::default());
        }
        if let Some(known) = self.changes.get(&contents) {
            return Ok(known.clone());
        }
        let here = self.versions(&here);
        let there = other.versions(&there);
        let paths: BTreeSet<_> = here.keys().chain(there.keys()).collect();
        let changed = paths.into_iter().filter(|p| here.get(*p) != there.get(*p));
        let changed = Arc::from_iter(changed.map(|path| (*path).to_owned()));
        self.changes.insert(contents, changed.clone());
        Ok(changed)
    }

    fn content(&mut self, selection: &Selection) -> Content {
        (
            self.watched.contents.digests.root(&selection.v1),
            self.lines(selection),
        )
    }

    /// By path, which names that are not UTF-8 may share.
    fn versions(&self, selection: &Selection) -> BTreeMap<&'a str, Vec<Version>> {
        let mut versions = BTreeMap::<_, Vec<_>>::new();
        for (at, state) in selection.states() {
            let (mode, id) = self.watched.contents.digests.version(at, state);
            let path = self.snapshot.entries[at].path.as_str();
            versions.entry(path).or_default().push((mode, id.into()));
        }
        versions
    }
}
