//! Stands in for the lanes that earlier releases had, so that their results can still be shown.

use std::collections::{BTreeMap, HashSet};

use super::releases::all_ids;
use crate::config::LaneSettings;
use crate::evidence::record::{Seal, SealedLane};
use crate::lanes::{Lane, Runbook};

/// Returns the lanes that a seal counts and the config no longer has. Each has only its names, its
/// tracked tools and its rules of trust, as the first such seal gives them.
pub fn retired_lanes(runbook: &Runbook, seals: &[Seal]) -> Vec<Lane> {
    let configured_ids: HashSet<_> = runbook.lanes.iter().flat_map(all_ids).collect();
    let mut retired = BTreeMap::new();
    for sealed in seals.iter().flat_map(|seal| &seal.lanes) {
        if !configured_ids.contains(&sealed.lane) {
            retired.entry(&sealed.lane).or_insert(sealed);
        }
    }
    retired.into_values().map(retired_lane).collect()
}

fn retired_lane(sealed: &SealedLane) -> Lane {
    Lane {
        id: sealed.lane.clone(),
        gate: sealed.lane.split('/').next().unwrap_or_default().to_owned(),
        tracked_tools: sealed.rules.track.clone().into_iter().collect(),
        settings: LaneSettings {
            evidence: Some(sealed.rules.evidence),
            waivers: Some(sealed.rules.waivers),
            ..LaneSettings::default()
        },
        ..Lane::default()
    }
}
