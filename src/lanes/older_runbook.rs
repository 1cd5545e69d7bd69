//! Lets the config of an older commit use what today's config knows about getting a lane to run.
//! Nothing that is taken over is part of a fingerprint.

use super::{Lane, Runbook, tools};
use crate::config::Tool;

impl Runbook {
    /// Takes over today's `prepare`, today's sources of the tools' versions, and the profiles that
    /// this config lacks.
    pub fn take_over_from(&mut self, today: &Runbook) {
        for (name, tool) in &mut self.config.tools {
            if let Some(newer) = today.config.tools.get(name) {
                take_over_sources(tool, newer);
            }
        }
        for lane in &mut self.lanes {
            tools::classify(lane, &self.config);
            if let Some(successor) = today.successor_of(lane)
                && let Some(prepare) = &successor.settings.prepare
            {
                lane.settings.prepare = Some(prepare.clone());
            }
        }
        for (name, selectors) in &today.config.profiles {
            let own: Vec<_> = selectors
                .iter()
                .flat_map(|selector| self.selectors_like(selector, today))
                .collect();
            if !own.is_empty() {
                self.config.profiles.entry(name.clone()).or_insert(own);
            }
        }
    }

    /// The same lane in this newer config, or else another of its gate.
    fn successor_of(&self, older: &Lane) -> Option<&Lane> {
        self.lane(&older.id).or_else(|| {
            self.lanes.iter().find(|lane| {
                let former_names = &self.config.gates[&lane.gate].formerly;
                lane.gate == older.gate || former_names.contains(&older.gate)
            })
        })
    }

    /// Spells one of today's selectors for this config, in which a gate may have an earlier name.
    /// There is none if this config has no such lane.
    pub fn selectors_like(&self, selector: &str, today: &Runbook) -> Vec<String> {
        if self.select(selector).is_ok() {
            return vec![selector.to_owned()];
        }
        let selected = today.select_to_run(selector).unwrap_or_default();
        selected
            .into_iter()
            .flat_map(|index| &today.lanes[index].former_ids)
            .filter(|id| self.lane(id).is_some())
            .cloned()
            .collect()
    }
}

/// The tool keeps its `supports`, because that is what the older commit claimed.
fn take_over_sources(tool: &mut Tool, today: &Tool) {
    if today.has_list() || today.can_be_installed() {
        tool.package.clone_from(&today.package);
        tool.versions.clone_from(&today.versions);
        tool.install.clone_from(&today.install);
    }
    if today.knows_latest() {
        tool.latest.clone_from(&today.latest);
    }
    tool.track = today.track.or(tool.track);
}
