//! Selects the files that a lane's results depend on. Two lanes that select the same paths and
//! content get the same selection, however their globs are spelled.

use std::collections::BTreeMap;

use rangemap::RangeSet;

use super::contents::{FileContents, OwnWriting};
use super::cuts::Cut;
use super::glob_matches::GlobMatches;
use super::inclusion::{Inclusion, Inclusions, index_set};
use super::indirect::{FilesWithCuts, IndirectFiles};
use super::own_files::{OwnFiles, are_all_blocks, are_all_support_tables};
use crate::config::{ConfigPlace, ShortOrLong};
use crate::lanes::{Lane, Runbook};
use crate::support::error::Result;
use crate::sys::git::Snapshot;

/// Which of a snapshot's files are selected for a lane. What the lane's `ignore` names, and what
/// pretag writes, is left out either way.
#[derive(Clone, Copy, PartialEq)]
pub enum FileScope {
    /// The files that the lane's fingerprint covers.
    Watched,
    /// The files that the lane's result may rest on: every tracked file, and each untracked one
    /// that `watch` names, or any if there is no `watch`. These are not opened, so they have no id.
    Readable,
}

/// How each file counts for one lane.
pub struct FileSelection {
    /// The files as a `v1` fingerprint covers them.
    pub v1: Inclusions,
    /// The files that `v1` misses in whole or in part, as `v2` covers them.
    pub missed: BTreeMap<usize, Inclusion>,
}

impl FileSelection {
    pub fn includes(&self, index: usize) -> bool {
        self.v1.includes(index) || self.missed.contains_key(&index)
    }

    /// Lists each file that counts, once.
    pub fn files(&self) -> impl Iterator<Item = (usize, Inclusion)> {
        let missed = self
            .missed
            .iter()
            .map(|(index, inclusion)| (*index, *inclusion));
        self.v1
            .ranges()
            .flat_map(|(range, inclusion)| range.map(move |index| (index, inclusion)))
            .filter(|(index, _)| !self.missed.contains_key(index))
            .chain(missed)
    }
}

/// Selects files from one snapshot, and shares the work between lanes.
pub struct FileSelector<'a> {
    runbook: &'a Runbook,
    snapshot: &'a Snapshot,
    tracked: RangeSet<usize>,
    untracked: Vec<usize>,
    own_files: OwnFiles<'a>,
    globs: GlobMatches<'a>,
    indirect: IndirectFiles<'a>,
    pub contents: FileContents<'a>,
}

impl<'a> FileSelector<'a> {
    pub fn new(runbook: &'a Runbook, snapshot: &'a Snapshot) -> Result<Self> {
        let vars = runbook.target_vars(snapshot)?;
        let mut globs = GlobMatches::new(snapshot, &runbook.lanes);
        let own_files = OwnFiles::find(runbook, snapshot, &vars, &mut globs)?;
        let (tracked, untracked): (Vec<_>, Vec<_>) =
            (0..snapshot.entries.len()).partition(|index| snapshot.entries[*index].is_tracked());
        Ok(Self {
            runbook,
            snapshot,
            tracked: index_set(&tracked),
            untracked,
            own_files,
            globs,
            indirect: IndirectFiles::new(snapshot),
            contents: FileContents::new(snapshot, vars),
        })
    }

    pub fn select(&mut self, lane: &Lane) -> Result<FileSelection> {
        self.select_in(FileScope::Watched, lane)
    }

    pub fn select_in(&mut self, scope: FileScope, lane: &Lane) -> Result<FileSelection> {
        let place = lane.place(&self.runbook.source);
        let mut v1 = self.named_files(scope, lane, &place)?;
        let mut cuts = self.partly_ignored_files(lane, &place)?;
        let mut maybe_missed = self
            .indirect
            .watched_by(lane, &v1, &mut self.globs, &place)?;

        v1.set_all(&self.own_files.whole, Inclusion::Excluded);
        maybe_missed.retain(|index, _| !self.own_files.whole.contains(index));

        // `v1` leaves out too much of a target's file: every block if it has only block targets, and
        // otherwise the whole file.
        for index in v1.included_among(&self.own_files.target_files) {
            let file_cuts = cuts.entry(index).or_default();
            maybe_missed.insert(index, file_cuts.clone());
            if !are_all_blocks(&self.own_files.placements_in(index)) {
                v1.set(index, Inclusion::Excluded);
            }
        }
        for (index, file_cuts) in cuts {
            if v1.includes(index) && self.snapshot.entries[index].is_file() {
                v1.set(index, self.v1_inclusion(index, &file_cuts, &place)?);
            }
        }
        let mut missed = BTreeMap::new();
        for (index, file_cuts) in maybe_missed {
            missed.insert(index, self.v2_inclusion(index, &file_cuts, &place)?);
        }

        let mut selection = FileSelection { v1, missed };
        if scope == FileScope::Watched {
            self.identify_untracked(&mut selection)?;
        }
        selection.missed.retain(|index, inclusion| {
            *inclusion != Inclusion::Excluded && *inclusion != selection.v1.get(*index)
        });
        Ok(selection)
    }

    /// Refuses a `watch` or `fixture` that selects nothing, because results would never go stale.
    pub fn check(&mut self, lane: &Lane, selection: &FileSelection) -> Result<()> {
        let lane_place = lane.place(&self.runbook.source);
        for pattern in &lane.settings.watch {
            let place = lane_place.child("watch").child(pattern);
            if self.globs.get(pattern, &place)?.files.is_empty()
                && self
                    .indirect
                    .reached_by(pattern, &mut self.globs, &place)?
                    .is_empty()
            {
                return refuse_unmatched(lane, "watch", pattern, &place);
            }
        }
        for (key, path) in lane.settings.fixtures() {
            let place = lane_place.child(key).child(path);
            if self
                .globs
                .get(&globset::escape(path), &place)?
                .files
                .is_empty()
            {
                return refuse_unmatched(lane, key, path, &place);
            }
        }
        lane_place.child("watch").ensure(
            lane.settings.watch.is_empty() || selection.files().next().is_some(),
            &format!(
                "every file that {} watches is ignored, or written by pretag",
                lane.id
            ),
            "watch the files that the gate tests",
        )
    }

    /// Includes what `watch` names and `ignore` does not, and then the fixtures, even if ignored.
    fn named_files(
        &mut self,
        scope: FileScope,
        lane: &Lane,
        place: &ConfigPlace,
    ) -> Result<Inclusions> {
        let settings = &lane.settings;
        let mut files = Inclusions::default();
        if settings.watch.is_empty() || scope == FileScope::Readable {
            files.set_all(&self.tracked, Inclusion::Whole);
        }
        if settings.watch.is_empty() && scope == FileScope::Readable {
            files.set_all(&index_set(&self.untracked), Inclusion::Whole);
        }
        for pattern in &settings.watch {
            files.set_all(&self.globs.get(pattern, place)?.files, Inclusion::Whole);
        }
        for ignored in &settings.ignore {
            if let ShortOrLong::Short(pattern) = ignored {
                files.set_all(&self.globs.get(pattern, place)?.files, Inclusion::Excluded);
            }
        }
        for (_, path) in settings.fixtures() {
            let pattern = globset::escape(path);
            files.set_all(&self.globs.get(&pattern, place)?.files, Inclusion::Whole);
        }
        Ok(files)
    }

    fn partly_ignored_files(&mut self, lane: &Lane, place: &ConfigPlace) -> Result<FilesWithCuts> {
        let mut files = FilesWithCuts::new();
        for (pattern, cut) in self.contents.cutter.cuts_of(lane, place)? {
            let matched = self.globs.get(pattern, place)?;
            for index in matched.files.iter().cloned().flatten() {
                files.entry(index).or_default().push(cut.clone());
            }
        }
        Ok(files)
    }

    /// Says how a file counts without `cuts` and, if a target writes in it, without any block.
    fn v1_inclusion(
        &mut self,
        index: usize,
        cuts: &[Cut],
        place: &ConfigPlace,
    ) -> Result<Inclusion> {
        let placements = self.own_files.placements_in(index);
        let own = if placements.is_empty() {
            OwnWriting::Nothing
        } else if are_all_support_tables(&placements) {
            OwnWriting::SupportTables
        } else {
            OwnWriting::EveryBlock
        };
        self.contents
            .include_part(index, own, &placements, cuts, place)
    }

    /// Says how a file counts without `cuts` and without the parts that its targets write.
    fn v2_inclusion(
        &mut self,
        index: usize,
        cuts: &[Cut],
        place: &ConfigPlace,
    ) -> Result<Inclusion> {
        let placements = self.own_files.placements_in(index);
        if !self.snapshot.entries[index].is_file() || (placements.is_empty() && cuts.is_empty()) {
            return Ok(Inclusion::Whole);
        }
        let own = if placements.is_empty() {
            OwnWriting::Nothing
        } else if are_all_support_tables(&placements) {
            OwnWriting::SupportTables
        } else {
            OwnWriting::TargetParts
        };
        self.contents
            .include_part(index, own, &placements, cuts, place)
    }

    /// The snapshot has no git id for an untracked file, so each one that counts whole is given the
    /// id that it would have once added.
    fn identify_untracked(&mut self, selection: &mut FileSelection) -> Result<()> {
        let mut in_v1 = selection.v1.included_among(&self.untracked);
        in_v1.retain(|index| selection.v1.get(*index) == Inclusion::Whole);
        for (index, inclusion) in self.contents.include_untracked(&in_v1)? {
            selection.v1.set(index, inclusion);
        }

        let mut in_missed = Vec::new();
        for (&index, &inclusion) in &selection.missed {
            if inclusion == Inclusion::Whole && !self.snapshot.entries[index].is_tracked() {
                in_missed.push(index);
            }
        }
        selection
            .missed
            .extend(self.contents.include_untracked(&in_missed)?);
        Ok(())
    }
}

fn refuse_unmatched(lane: &Lane, key: &str, value: &str, place: &ConfigPlace) -> Result<()> {
    let error = place.error(format!("`{key}` of {} matches no file: {value}", lane.id));
    Err(error.remedy("give a path from the repository's root, to files that git does not ignore"))
}
