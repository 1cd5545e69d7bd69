//! Writes and reads the hidden line by which pretag knows an issue as that of a break.

use serde::{Deserialize, Serialize};

use crate::evidence::receipt::digest;
use crate::verdict::Break;

const START: &str = "<!-- pretag-break ";
const END: &str = " -->";

/// It holds only digests, so no name can end the comment.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct IssueMarker {
    /// Tells apart the issues of several configs in one repository.
    pub config: String,
    pub lane: String,
    /// The first bad version, if the break blames one.
    first_bad: Option<String>,
    /// The earliest fail of each broken content. They identify the break while a bisection moves
    /// its first bad version, and for as long as any of the contents stays broken.
    fails: Vec<String>,
    /// Whether pretag has closed the issue. One that a person has closed stays closed.
    pub is_resolved: bool,
}

impl IssueMarker {
    pub fn new(config_name: &str, found: &Break) -> Self {
        let streak = found.streak();
        let mut first_bad = None;
        if streak.blames_version() {
            let versions = streak.first_bad.versions.iter().flatten();
            let versions: Vec<_> = versions.map(ToString::to_string).collect();
            first_bad = Some(short_digest(&versions.join(" ")));
        }
        let fails = found
            .contents
            .iter()
            .filter_map(|content| content.streak.fails.iter().min_by_key(|fail| fail.rank()))
            .map(|fail| short_digest(&fail.receipt.id))
            .collect();
        Self {
            config: short_digest(config_name),
            lane: short_digest(&found.lane.id),
            first_bad,
            fails,
            is_resolved: false,
        }
    }

    /// The last marker in the body is pretag's own, since a gate's output stands above it.
    pub fn find_in(body: &str) -> Option<Self> {
        let (_, rest) = body.rsplit_once(START)?;
        serde_json::from_str(rest.split_once(END)?.0).ok()
    }

    pub fn to_comment(&self) -> String {
        format!("{START}{}{END}", serde_json::json!(self))
    }

    /// Whether this marker was written for the break that has the `current` one now.
    pub fn is_about(&self, found: &Break, current: &Self) -> bool {
        let has_same_version = self.first_bad.is_some() && self.first_bad == current.first_bad;
        let mut fails = found
            .contents
            .iter()
            .flat_map(|content| &content.streak.fails);
        (self.lane == current.lane && has_same_version)
            || fails.any(|fail| self.fails.contains(&short_digest(&fail.receipt.id)))
    }
}

pub fn short_digest(text: &str) -> String {
    format!("{:.12}", digest(text.as_bytes()))
}
