//! Finds the files that pretag writes, in whole or in part. What it writes must not make a result stale.

use std::collections::BTreeMap;

use rangemap::RangeSet;

use super::glob_matches::GlobMatches;
use crate::config::TargetKind;
use crate::lanes::Runbook;
use crate::regions::{GeneratedFiles, Placement};
use crate::support::error::Result;
use crate::support::template::Variables;
use crate::sys::git::Snapshot;

/// The files of a snapshot that pretag writes.
pub struct OwnFiles<'a> {
    /// The files that are pretag's own altogether, such as records.
    pub whole: RangeSet<usize>,
    /// The files that targets write a part of, in ascending order.
    pub target_files: Vec<usize>,
    placements: Vec<Placement<'a>>,
    /// For each of `target_files`, its indexes into `placements`.
    placements_by_file: BTreeMap<usize, Vec<usize>>,
}

impl<'a> OwnFiles<'a> {
    pub fn find(
        runbook: &'a Runbook,
        snapshot: &Snapshot,
        vars: &Variables,
        globs: &mut GlobMatches,
    ) -> Result<Self> {
        let place = runbook.source.place(&["record"]);
        let generated = GeneratedFiles::whole_files_only(runbook);
        let escaped_paths = generated.paths.iter().map(|path| globset::escape(path));
        let mut whole = RangeSet::new();
        for pattern in escaped_paths.chain(generated.globs.clone()) {
            whole.extend(globs.get(&pattern, &place)?.files.iter().cloned());
        }

        let mut placements = Vec::new();
        let mut placements_by_file: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (pattern, placement) in runbook.target_files(vars) {
            let target = &placement.target;
            let files: Vec<usize> = if target.kind == TargetKind::Block && target.each.is_none() {
                snapshot.position(&placement.file).into_iter().collect()
            } else {
                globs
                    .get(&pattern, &place)?
                    .files
                    .iter()
                    .cloned()
                    .flatten()
                    .collect()
            };
            for file in files {
                placements_by_file
                    .entry(file)
                    .or_default()
                    .push(placements.len());
            }
            placements.push(placement);
        }
        Ok(Self {
            whole,
            target_files: placements_by_file.keys().copied().collect(),
            placements,
            placements_by_file,
        })
    }

    /// Returns the targets that write in this file.
    pub fn placements_in(&self, file: usize) -> Vec<&Placement<'a>> {
        match self.placements_by_file.get(&file) {
            Some(indexes) => indexes
                .iter()
                .map(|index| &self.placements[*index])
                .collect(),
            None => Vec::new(),
        }
    }
}

pub fn are_all_blocks(placements: &[&Placement]) -> bool {
    placements.iter().all(|placement| {
        matches!(
            placement.target.kind,
            TargetKind::Block | TargetKind::Support
        )
    })
}

pub fn are_all_support_tables(placements: &[&Placement]) -> bool {
    placements
        .iter()
        .all(|placement| placement.target.kind == TargetKind::Support)
}
