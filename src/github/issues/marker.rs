//! Writes and reads the hidden line by which pretag knows an issue as that of a break.

use serde::{Deserialize, Serialize};

use crate::evidence::receipt::digest;
use crate::github::break_text::versions;
use crate::verdict::{BrokenContent, SharedBreak};

const START: &str = "<!-- pretag-break ";
const END: &str = " -->";
/// The marker must leave room in a body, which GitHub limits to 65,536 characters.
const MAX_DIGESTS: usize = 200;

/// It holds only digests, so no name can end the comment.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct IssueMarker {
    /// Tells apart the issues of several configs in one repository.
    pub config: String,
    pub lanes: Vec<String>,
    /// The first bad version, if the break blames one.
    first_bad: Option<String>,
    /// The earliest fail of each broken content. They identify the break while a bisection moves
    /// its first bad version, and for as long as any of the contents stays broken.
    fails: Vec<String>,
    /// Whether pretag has closed the issue. One that a person has closed stays closed.
    pub is_resolved: bool,
}

impl IssueMarker {
    pub fn new(config_name: &str, cause: &SharedBreak) -> Self {
        let lanes = cause
            .breaks
            .iter()
            .map(|found| short_digest(&found.lane.id));
        let fails = broken_contents(cause)
            .filter_map(|content| content.streak.fails.iter().min_by_key(|fail| fail.rank()))
            .map(|fail| short_digest(&fail.receipt.id));
        Self {
            config: short_digest(config_name),
            lanes: lanes.take(MAX_DIGESTS).collect(),
            first_bad: first_bad_digest(cause),
            fails: fails.take(MAX_DIGESTS).collect(),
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

    pub fn is_about(&self, cause: &SharedBreak) -> bool {
        let mut fails = broken_contents(cause).flat_map(|content| &content.streak.fails);
        self.blames_version_of(cause)
            || fails.any(|fail| self.fails.contains(&short_digest(&fail.receipt.id)))
    }

    pub fn blames_version_of(&self, cause: &SharedBreak) -> bool {
        self.first_bad.is_some() && self.first_bad == first_bad_digest(cause)
    }
}

fn broken_contents<'c, 'a>(
    cause: &'c SharedBreak<'a>,
) -> impl Iterator<Item = &'c BrokenContent<'a>> {
    cause.breaks.iter().flat_map(|found| &found.contents)
}

fn first_bad_digest(cause: &SharedBreak) -> Option<String> {
    let found = cause.clearest();
    let streak = found.streak();
    if !streak.blames_version() {
        return None;
    }
    let names = versions(streak.first_bad.record, &streak.changed_tools(found.lane));
    Some(short_digest(&names.join(" ")))
}

pub fn short_digest(text: &str) -> String {
    format!("{:.12}", digest(text.as_bytes()))
}
