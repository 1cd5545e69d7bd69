//! What a schedule knows from the records and tells the run, which may not have them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::support::template::Variables;

#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct ScheduleNotes {
    /// A sentence for each fail on record that this run does not try again. They keep the run red.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub standing_fails: Vec<String>,
    /// The runs that call for more than their own result, by the lane's id.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub follow_ups: BTreeMap<String, Vec<FollowUp>>,
}

/// What to make of one scheduled run.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FollowUp {
    /// The run has these versions, and the defaults of its other tools.
    pub versions: Variables,
    /// Whether a fail is tried once more.
    pub confirms: bool,
    /// The versions of the last pass, if a fail is bisected from there.
    pub bisects_from: Option<Variables>,
    /// Whether the run is a second try, or part of a search, that an earlier night left unfinished.
    pub is_resumed: bool,
    /// The versions of a known fail, if the run takes up a search below it.
    pub bisects_to: Option<Variables>,
    /// Whether the lane brings its own version of a tool, and so may rightly stay on an old one.
    pub may_be_pinned: bool,
}

impl ScheduleNotes {
    pub fn follow_up(&self, lane_id: &str, versions: &Variables) -> Option<&FollowUp> {
        let of_lane = self.follow_ups.get(lane_id)?;
        of_lane
            .iter()
            .filter(|follow_up| are_among(&follow_up.versions, versions))
            .max_by_key(|follow_up| follow_up.versions.len())
    }
}

/// Whether each of `some` versions is also one of `all`.
pub fn are_among(some: &Variables, all: &Variables) -> bool {
    some.iter()
        .all(|(tool, version)| all.get(tool) == Some(version))
}
