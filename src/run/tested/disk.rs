//! The user's checkout as it was last seen, compared with the commit.

use std::collections::{BTreeSet, HashMap};

use super::difference::{Cause, Differences};
use super::expected::Expected;
use crate::config::{Form, Glob, RECEIPTS_FOLDER};
use crate::fingerprint::Fingerprints;
use crate::lanes::Lane;
use crate::support::error::Result;
use crate::support::files::tripwires::Tripwires;
use crate::sys::git::{Gap, Snapshot, StatSnapshot, WatchedPaths};

/// Where lanes keep writing in the checkout, guarding its folders costs more than it saves.
const GUARDINGS: usize = 4;

pub struct Disk {
    footprint: WatchedPaths,
    /// Taken before `snapshot`, so that an edit between the two shows in the next look.
    look: StatSnapshot,
    pub snapshot: Snapshot,
    gaps: Vec<(String, Gap)>,
    /// Untracked files that `snapshot` does not show.
    in_submodules: BTreeSet<String>,
    /// While none trips, the untracked files are those of `snapshot`.
    folders: Option<Tripwires>,
    guardings: usize,
    /// By lane id, until the disk changes.
    compared: HashMap<String, Differences>,
}

impl Disk {
    /// `committed` is [`Expected::fingerprints`].
    pub fn new(expected: &Expected, committed: &mut Fingerprints, lanes: &[&Lane]) -> Result<Self> {
        let footprint = WatchedPaths::of(&expected.commit, &committed.files(lanes)?)?;
        let look = footprint.look();
        let mut disk = Self {
            snapshot: Snapshot::of_work_tree(&expected.project.repo)?,
            gaps: footprint.gaps(&look)?,
            in_submodules: footprint.untracked_in_submodules()?,
            folders: None,
            guardings: 0,
            compared: HashMap::new(),
            footprint,
            look,
        };
        disk.compare(expected, committed, lanes)?;
        Ok(disk)
    }

    /// The untracked files that have come or gone since the last [`Self::refresh`].
    pub fn came_or_went(&mut self, expected: &Expected) -> Result<BTreeSet<String>> {
        let mut wires = self.folders.take();
        wires.take_if(|wires| !wires.unguarded().is_empty());
        if wires.is_some() {
            self.folders = wires;
            return Ok(BTreeSet::new());
        }
        if self.guardings < GUARDINGS && !self.footprint.has_submodules() {
            self.guardings += 1;
            wires = Some(self.snapshot.guard_folders(RECEIPTS_FOLDER)?);
        }
        let mut now = self.footprint.untracked_in_submodules()?;
        now.extend((expected.project.repo.untracked()?.into_iter()).map(|entry| entry.path));
        let differing = &now ^ &self.untracked();
        self.folders = wires.filter(|_| differing.is_empty());
        Ok(differing)
    }

    fn untracked(&self) -> BTreeSet<String> {
        let outer = self.snapshot.entries.iter().filter(|e| !e.is_tracked());
        let paths = outer.map(|entry| &entry.path).chain(&self.in_submodules);
        paths.cloned().collect()
    }

    /// Looks again, and asks git if anything moved. Adds the paths that were written meanwhile to
    /// those that are known to have been.
    pub fn refresh(&mut self, expected: &Expected, written: &mut BTreeSet<String>) -> Result<()> {
        if written.is_empty() && self.footprint.is_as_at(&mut self.look) {
            return Ok(());
        }
        let look = self.footprint.look();
        let touched = self.footprint.touched(&self.look, &look);
        written.extend(touched.into_iter().map(str::to_owned));
        if written.is_empty() && !look.has_other_index(&self.look) {
            self.look = look;
            return Ok(());
        }
        let untracked = self.untracked();
        let snapshot = Snapshot::of_work_tree(&expected.project.repo)?;
        let in_submodules = self.footprint.untracked_in_submodules()?;
        self.gaps = self.footprint.gaps(&look)?;
        (self.look, self.snapshot, self.in_submodules) = (look, snapshot, in_submodules);
        self.compared.clear();
        self.folders = None;
        written.extend(&untracked ^ &self.untracked());
        Ok(())
    }

    pub fn differences(&mut self, expected: &Expected, lane: &Lane) -> Result<Differences> {
        if !self.compared.contains_key(&lane.id) {
            self.compare(expected, &mut expected.fingerprints()?, &[lane])?;
        }
        Ok(self.compared[&lane.id].clone())
    }

    fn compare(
        &mut self,
        expected: &Expected,
        committed: &mut Fingerprints,
        lanes: &[&Lane],
    ) -> Result<()> {
        let is_same = self.snapshot.entries == expected.commit.entries;
        let mut on_disk = Fingerprints::new(&expected.project.runbook, &self.snapshot)?;
        for lane in lanes {
            let mut differences = Differences::default();
            if !is_same {
                differences.add(Cause::Uncommitted, on_disk.changed(committed, lane)?.iter());
            }
            if !self.gaps.is_empty() || !self.in_submodules.is_empty() {
                let watched = committed.files(&[lane])?;
                let paths: BTreeSet<_> = watched.iter().map(|entry| &entry.path).collect();
                for (path, gap) in self.gaps.iter().filter(|(path, _)| paths.contains(path)) {
                    differences.add(Cause::Gap(*gap), [path]);
                }
                differences.add(Cause::Uncommitted, named(lane, &self.in_submodules));
            }
            self.compared.insert(lane.id.clone(), differences);
        }
        Ok(())
    }

    /// Those of these paths that the lane watches, or would if they were still there.
    pub fn watched(
        &mut self,
        expected: &Expected,
        lane: &Lane,
        paths: &BTreeSet<String>,
    ) -> Result<Vec<String>> {
        let new = paths
            .iter()
            .filter(|path| expected.commit.get(path).is_none());
        let files = expected.fingerprints()?.files(&[lane])?;
        let differences = self.differences(expected, lane)?;
        let known = files
            .iter()
            .map(|entry| &entry.path)
            .chain(differences.paths());
        let known = known.filter(|path| paths.contains(*path)).cloned();
        Ok(known.chain(named(lane, new)).collect())
    }
}

/// The untracked paths that the lane's own globs name.
fn named<'p>(lane: &Lane, paths: impl IntoIterator<Item = &'p String>) -> Vec<String> {
    let settings = &lane.settings;
    let glob = |pattern: &String| Glob::new(pattern).ok();
    let fixture = settings.fixtures().map(|(_, path)| globset::escape(path));
    let watched = settings.watch.iter().cloned().chain(fixture);
    let watched: Vec<_> = watched.filter_map(|pattern| glob(&pattern)).collect();
    let ignored: Vec<_> = settings
        .ignore
        .iter()
        .filter_map(|ignored| match ignored {
            Form::Short(pattern) => glob(pattern),
            Form::Long(_) => None,
        })
        .collect();
    let any = |globs: &[Glob], path: &str| globs.iter().any(|glob| glob.covers(path));
    let named = paths
        .into_iter()
        .filter(|path| any(&watched, path) && !any(&ignored, path));
    named.cloned().collect()
}
