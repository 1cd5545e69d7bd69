//! Names the artifacts in which jobs upload their receipts.

use crate::evidence::receipt::{WorkflowRun, random_id};

pub(super) const RECEIPTS_PREFIX: &str = "pretag-receipts-";
/// The prefix of the artifact in which a build job shares pretag itself.
pub(super) const BINARY_PREFIX: &str = "pretag-binary-";
const MAX_SLUG_CHARS: usize = 60;

/// A name that says whose receipts the artifact holds, and from which attempt.
///
/// One part is random, because two jobs may run the same lane and GitHub refuses a name that is
/// taken. The generated workflow finds the artifact by the gate at its start and `batch` at its end.
pub fn name(first_lane: Option<&str>, batch: &str) -> String {
    let lane = first_lane.unwrap_or("all");
    let (gate, axis_values) = lane.split_once('/').unwrap_or((lane, ""));
    let mut parts = vec![
        slug(gate),
        slug(axis_values),
        format!("attempt{}", WorkflowRun::current_attempt()),
        random_id(),
        slug(batch),
    ];
    parts.retain(|part| !part.is_empty());
    format!("{RECEIPTS_PREFIX}{}", parts.join("-"))
}

/// A name for an artifact with produced files alone: those of earlier runs, or of a release.
pub fn files_name() -> String {
    format!("pretag-files-{}", random_id())
}

/// Makes text safe for use in a job's id, an artifact's name and a file name.
pub(super) fn slug(text: &str) -> String {
    text.chars()
        .take(MAX_SLUG_CHARS)
        .map(|c| {
            if c.is_ascii_alphanumeric() || c == '_' {
                c.to_ascii_lowercase()
            } else {
                '-'
            }
        })
        .collect()
}
