//! The names under which receipts are uploaded.

use crate::evidence::receipt::{WorkflowRun, random_id};

pub const PREFIX: &str = "pretag-receipts-";
/// Of the artifact in which the action shares pretag itself.
pub const BINARY_PREFIX: &str = "pretag-binary-";
const SLUG_CHARS: usize = 60;

/// Says whose receipts it holds and from which attempt. GitHub refuses a name that is taken, and two
/// jobs may run the same lane, so a part is random. `batch` is what the generated workflow finds it by.
pub fn name(first_lane: Option<&str>, batch: &str) -> String {
    let lane = first_lane.unwrap_or("all");
    let (gate, rest) = lane.split_once('/').unwrap_or((lane, ""));
    let attempt = WorkflowRun::current_attempt();
    let parts = [
        slug(gate),
        slug(rest),
        format!("attempt{attempt}"),
        random_id(),
        slug(batch),
    ];
    let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    format!("{PREFIX}{}", parts.join("-"))
}

/// Fit for a job's id, an artifact's name and a folder's.
pub fn slug(text: &str) -> String {
    let fit = |c: char| {
        if c.is_ascii_alphanumeric() || c == '_' {
            c.to_ascii_lowercase()
        } else {
            '-'
        }
    };
    text.chars().take(SLUG_CHARS).map(fit).collect()
}
