//! Defines what a receipt says about the calls that went through the relay.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Spend;
use crate::config::{Amount, is_default};
use crate::redact::Redacted;

/// The most calls that a receipt lists. Its totals count all of them.
pub const MOST_LISTED_CALLS: usize = 5000;
/// The most models that a receipt or a record lists.
pub const MOST_LISTED_MODELS: usize = 50;

/// One request to a relayed host.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CallReport {
    /// With its port, unless that is 443.
    pub host: Redacted<String>,
    pub method: Redacted<String>,
    /// Without the query.
    pub path: Redacted<String>,
    /// Null if the host did not answer.
    pub status: Option<u16>,
    /// The model that answered, or else the one that was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<Redacted<String>>,
    /// With those that were read from a cache, or written to one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input_tokens: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output_tokens: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<Amount>,
}

/// The totals of the calls that one model answered.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModelUsage {
    pub model: Redacted<String>,
    pub calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Null if none of the calls could be priced.
    pub cost: Option<Amount>,
    /// Whether a call could not be priced, so that more may have been spent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cost_incomplete: bool,
}

impl ModelUsage {
    /// Gives one entry for each model, in the order of their first calls.
    pub fn totals(usages: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut totals: Vec<Self> = Vec::new();
        for usage in usages {
            if let Some(total) = totals.iter_mut().find(|total| total.model == usage.model) {
                total.add(&usage);
            } else if totals.len() < MOST_LISTED_MODELS {
                totals.push(usage);
            }
        }
        totals
    }

    fn add(&mut self, other: &Self) {
        let spend = self.spent().plus(other.spent());
        self.calls = self.calls.saturating_add(other.calls);
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cost = spend.known;
        self.cost_incomplete = spend.is_incomplete;
    }

    fn spent(&self) -> Spend {
        Spend {
            known: self.cost,
            is_incomplete: self.cost_incomplete,
        }
    }
}

impl fmt::Display for ModelUsage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = if self.calls == 1 { "call" } else { "calls" };
        write!(
            f,
            "{}: {} {noun}, {} tokens in and {} out, for {}",
            self.model,
            self.calls,
            self.input_tokens,
            self.output_tokens,
            self.spent()
        )
    }
}
