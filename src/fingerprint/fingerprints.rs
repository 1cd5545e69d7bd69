//! Computes each lane's fingerprint. Records store fingerprints, so the way in which one version of
//! them is computed never changes. docs/reference/formats.md spells it out.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::definition::Definition;
use super::selector::{FileScope, FileSelection, FileSelector};
use crate::config::Config;
use crate::lanes::{Lane, Runbook};
use crate::support::error::Result;
use crate::sys::git::{GitEntry, Snapshot};

/// A lane's fingerprint, in the two parts from which either version can be made.
#[derive(Debug, Clone, PartialEq)]
pub struct Fingerprint {
    /// The text `v1:` followed by 64 hex digits.
    pub v1: String,
    /// The watched files that `v1` misses, as the text that `v2` digests.
    pub missed: String,
}

impl Fingerprint {
    /// Returns the fingerprint that a new record holds: `v1` if that misses nothing, or else `v2`.
    pub fn current(&self) -> String {
        if self.missed.is_empty() {
            self.v1.clone()
        } else {
            format!("v2:{:x}", Sha256::digest(self.v1.clone() + &self.missed))
        }
    }
}

/// Identifies the content of a selection of files.
#[derive(PartialEq, Eq, Hash)]
struct SelectionDigest {
    v1: [u8; 32],
    missed: String,
}

/// Computes fingerprints on one snapshot, and shares the work between lanes.
pub struct Fingerprints<'a> {
    config: &'a Config,
    snapshot: &'a Snapshot,
    selector: FileSelector<'a>,
    by_lane_id: HashMap<String, Fingerprint>,
    /// The paths that differ between two selections. Lanes that watch the same files share one list.
    changed_paths: HashMap<[SelectionDigest; 2], Arc<[String]>>,
}

impl<'a> Fingerprints<'a> {
    pub fn new(runbook: &'a Runbook, snapshot: &'a Snapshot) -> Result<Self> {
        Ok(Self {
            config: &runbook.config,
            snapshot,
            selector: FileSelector::new(runbook, snapshot)?,
            by_lane_id: HashMap::new(),
            changed_paths: HashMap::new(),
        })
    }

    /// Returns the fingerprint that a new record of the lane would hold.
    pub fn current(&mut self, lane: &Lane) -> Result<String> {
        Ok(self.fingerprint(lane)?.current())
    }

    /// Returns the lane's fingerprint. A `watch` or `fixture` that matches no file is an error.
    pub fn fingerprint(&mut self, lane: &Lane) -> Result<Fingerprint> {
        if let Some(fingerprint) = self.by_lane_id.get(&lane.id) {
            return Ok(fingerprint.clone());
        }
        let selection = self.selector.select(lane)?;
        self.selector.check(lane, &selection)?;
        let files = self.digest(&selection);
        let definition = Definition::new(lane, self.config).to_json().to_string();
        let v1 = Sha256::new()
            .chain_update(files.v1)
            .chain_update(definition)
            .finalize();
        let fingerprint = Fingerprint {
            v1: format!("v1:{v1:x}"),
            missed: files.missed,
        };
        self.by_lane_id.insert(lane.id.clone(), fingerprint.clone());
        Ok(fingerprint)
    }

    /// Returns [`Fingerprint::missed`] alone, even for a lane whose `watch` matches no file.
    pub fn missed_by_v1(&mut self, lane: &Lane) -> Result<String> {
        let selection = self.selector.select(lane)?;
        Ok(self.missed_text(&selection))
    }

    /// Returns the files that count for any of these lanes, in whole or in part.
    pub fn files_in(&mut self, scope: FileScope, lanes: &[&Lane]) -> Result<Vec<&'a GitEntry>> {
        let entries = &self.snapshot.entries;
        let mut is_watched = vec![false; entries.len()];
        for lane in lanes {
            let selection = self.selector.select_in(scope, lane)?;
            for (range, _) in selection.v1.ranges() {
                is_watched[range].fill(true);
            }
            for index in selection.missed.keys() {
                is_watched[*index] = true;
            }
        }
        let watched = (0..entries.len()).filter(|index| is_watched[*index]);
        Ok(watched.map(|index| &entries[index]).collect())
    }

    /// Returns those of `paths` that count for the lane, in whole or in part.
    pub fn covered_among<'p>(
        &mut self,
        scope: FileScope,
        lane: &Lane,
        paths: impl Iterator<Item = &'p str>,
    ) -> Result<BTreeSet<&'p str>> {
        let selection = self.selector.select_in(scope, lane)?;
        let covered = paths.filter(|path| {
            let position = self.snapshot.position(path);
            position.is_some_and(|index| selection.includes(index))
        });
        Ok(covered.collect())
    }

    /// Returns the paths of the lane's watched files that differ in `other`, which must be for the
    /// same runbook on another snapshot.
    pub fn changed_files(
        &mut self,
        other: &mut Fingerprints,
        lane: &Lane,
    ) -> Result<Arc<[String]>> {
        self.changed_files_in(FileScope::Watched, other, lane)
    }

    pub fn changed_files_in(
        &mut self,
        scope: FileScope,
        other: &mut Fingerprints,
        lane: &Lane,
    ) -> Result<Arc<[String]>> {
        let selection_here = self.selector.select_in(scope, lane)?;
        let selection_there = other.selector.select_in(scope, lane)?;
        let digests = [self.digest(&selection_here), other.digest(&selection_there)];
        if digests[0] == digests[1] {
            return Ok(Arc::default());
        }
        if let Some(paths) = self.changed_paths.get(&digests) {
            return Ok(paths.clone());
        }
        let here = self.modes_and_ids(&selection_here);
        let there = other.modes_and_ids(&selection_there);
        let all_paths: BTreeSet<&str> = here.keys().chain(there.keys()).copied().collect();
        let changed: Arc<[String]> = all_paths
            .into_iter()
            .filter(|path| here.get(path) != there.get(path))
            .map(String::from)
            .collect();
        self.changed_paths.insert(digests, changed.clone());
        Ok(changed)
    }

    fn digest(&mut self, selection: &FileSelection) -> SelectionDigest {
        SelectionDigest {
            v1: self.selector.contents.digests.digest(&selection.v1),
            missed: self.missed_text(selection),
        }
    }

    fn missed_text(&self, selection: &FileSelection) -> String {
        let digests = &self.selector.contents.digests;
        let mut text = String::new();
        for (&index, &inclusion) in &selection.missed {
            digests.append_file(
                &mut text,
                &self.snapshot.entries[index].path,
                index,
                inclusion,
            );
        }
        text
    }

    /// Returns the mode and id of each selected file, by path. A path has a list of them, because
    /// several names that are not UTF-8 can be shown as the same path.
    fn modes_and_ids(&self, selection: &FileSelection) -> BTreeMap<&str, Vec<(u32, &str)>> {
        let digests = &self.selector.contents.digests;
        let mut by_path: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (index, inclusion) in selection.files() {
            let path = self.snapshot.entries[index].path.as_str();
            by_path
                .entry(path)
                .or_default()
                .push(digests.mode_and_id(index, inclusion));
        }
        by_path
    }
}
