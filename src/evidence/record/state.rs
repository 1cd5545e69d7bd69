//! Names the states that `check` can find a lane in.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a lane's results amount to for one commit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Pass,
    Fail,
    Waived,
    Blocked,
    Stale,
    Untrusted,
    Missing,
    NotRequired,
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
