//! What pretag itself writes, which no fingerprint covers.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Runbook;
use crate::config::{DEFAULT_MATRIX, RECEIPTS_FOLDER, RECORDS_FOLDER, TargetKind, WORKFLOW_PATH};
use crate::error::Result;
use crate::git::Snapshot;
use crate::template::{self, Variables};

#[derive(Debug, Default, Serialize)]
pub struct Generated {
    /// Files and folders that do not count at all.
    pub paths: BTreeSet<String>,
    /// What `regenerate` writes.
    pub globs: Vec<String>,
    /// Files that count outside the blocks with these names.
    pub blocks: BTreeMap<String, BTreeSet<String>>,
}

impl Generated {
    pub fn of(runbook: &Runbook, snapshot: &Snapshot) -> Result<Self> {
        let config = &runbook.config;
        let mut generated = Self::default();
        let always = [
            &runbook.source.name,
            RECORDS_FOLDER,
            RECEIPTS_FOLDER,
            WORKFLOW_PATH,
        ];
        generated.paths.extend(always.map(String::from));
        if config.targets.is_empty() {
            generated.paths.insert(DEFAULT_MATRIX.to_owned());
        }
        if let Some(regenerate) = &config.record.regenerate {
            generated.globs.clone_from(&regenerate.writes);
        }
        for (index, target) in config.targets.iter().enumerate() {
            let name = target.name.as_deref().unwrap_or_default();
            let mut contexts = vec![Variables::new()];
            if template::is_template(&target.file) || template::is_template(name) {
                let vars = runbook.vars(snapshot)?;
                let lanes = runbook.lanes.iter();
                let lanes =
                    lanes.filter(|l| target.gates.is_empty() || target.gates.contains(&l.gate));
                let with_vars = |own| vars.clone().into_iter().chain::<Variables>(own).collect();
                contexts = lanes.map(|lane| with_vars(lane.variables())).collect();
            }
            let place = runbook.source.at(&["targets", &index.to_string(), "file"]);
            for variables in &contexts {
                let file = place.accepts(template::render(&target.file, variables))?;
                let file = file.trim_start_matches("./").to_owned();
                if target.kind == TargetKind::Block {
                    let name = place.accepts(template::render(name, variables))?;
                    generated.blocks.entry(file).or_default().insert(name);
                } else {
                    generated.paths.insert(file);
                }
            }
        }
        Ok(generated)
    }
}
