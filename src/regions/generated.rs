//! Lists the files that pretag itself writes, wholly or in part. No fingerprint covers that writing.

use std::collections::BTreeSet;

use serde::Serialize;

use super::target_files::sealed_release_files;
use crate::config::TargetKind;
use crate::lanes::Runbook;
use crate::support::error::Result;
use crate::sys::git::Snapshot;

/// The files that pretag writes, grouped by how much of each still counts for a fingerprint.
#[derive(Debug, Default, Serialize)]
pub struct GeneratedFiles {
    /// Files and folders that do not count at all.
    pub paths: BTreeSet<String>,
    /// The globs of the files that `regenerate` writes, which do not count either.
    pub globs: Vec<String>,
    /// Files that count outside pretag's blocks.
    pub blocks: BTreeSet<String>,
    /// Files that count outside a target's table or values.
    pub parts: BTreeSet<String>,
}

impl GeneratedFiles {
    /// Lists all that pretag writes, including the files of targets.
    pub fn list(runbook: &Runbook, snapshot: &Snapshot) -> Result<Self> {
        let mut generated = Self::whole_files_only(runbook);
        let vars = runbook.target_vars(snapshot)?;
        for placement in runbook.present_placements(&vars) {
            generated.add_target_file(placement.target.kind, placement.file);
        }
        for (glob, placement) in sealed_release_files(runbook, &vars) {
            generated.add_target_file(placement.target.kind, glob);
        }
        Ok(generated)
    }

    /// Lists only the files that do not count at all, which leaves out those of targets.
    pub fn whole_files_only(runbook: &Runbook) -> Self {
        let globs = match &runbook.config.record.regenerate {
            Some(regenerate) => regenerate.writes.clone(),
            None => Vec::new(),
        };
        Self {
            paths: runbook.pretag_paths().map(String::from).collect(),
            globs,
            ..Self::default()
        }
    }

    fn add_target_file(&mut self, kind: TargetKind, file: String) {
        match kind {
            TargetKind::Block | TargetKind::Matrix | TargetKind::Support => {
                self.blocks.insert(file)
            }
            TargetKind::Table | TargetKind::Json => self.parts.insert(file),
        };
    }
}
