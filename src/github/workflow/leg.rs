//! What one entry of a job's matrix stands for. The workflow passes it on without looking inside.

use std::fmt;

use super::handoff::PlanHandoff;

/// The work of one runner. It is written as the action's input `lanes` takes it.
#[derive(Debug, Clone, Default)]
pub struct Leg {
    pub lanes: Vec<String>,
}

impl Leg {
    pub fn from_words(words: Vec<String>) -> Self {
        Self { lanes: words }
    }

    /// The commit that the leg tests, unless that is the one which the workflow runs on.
    pub fn tested_commit<'a>(&'a self, handoff: &'a PlanHandoff) -> Option<&'a str> {
        handoff.is_elsewhere.then_some(handoff.commit.as_str())
    }
}

impl fmt::Display for Leg {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&shell_words::join(&self.lanes))
    }
}
