//! Counts the requests and tokens that judging a lane's rubrics used.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What the judge used. A token count is null if it is unknown for any one request.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JudgeUsage {
    /// The requests that the provider did not refuse, whether or not their answers could be used.
    pub requests: u32,
    /// The input tokens, including cached ones.
    pub input_tokens: Option<u64>,
    /// The output tokens, including those for thinking.
    pub output_tokens: Option<u64>,
}

impl JudgeUsage {
    /// The usage of one request that has not been answered.
    pub const UNANSWERED: Self = Self {
        requests: 1,
        input_tokens: None,
        output_tokens: None,
    };

    /// Adds up usages. Returns `None` if there are none.
    pub fn total(usages: impl IntoIterator<Item = Self>) -> Option<Self> {
        usages.into_iter().reduce(|sum, usage| Self {
            requests: sum.requests.saturating_add(usage.requests),
            input_tokens: add_counts(sum.input_tokens, usage.input_tokens),
            output_tokens: add_counts(sum.output_tokens, usage.output_tokens),
        })
    }
}

fn add_counts(left: Option<u64>, right: Option<u64>) -> Option<u64> {
    left?.checked_add(right?)
}

fn count_text(count: Option<u64>) -> String {
    match count {
        Some(count) => count.to_string(),
        None => "unknown".to_owned(),
    }
}

impl fmt::Display for JudgeUsage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let input = count_text(self.input_tokens);
        let output = count_text(self.output_tokens);
        write!(f, "{input} in, {output} out")
    }
}
