//! What a lane's rubrics took of a provider's tokens.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A count is null if it is unknown for any one request.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JudgeUsage {
    /// Those that the provider did not refuse, whether or not their answers could be used.
    pub requests: u32,
    /// Cached ones included.
    pub input_tokens: Option<u64>,
    /// Thinking included.
    pub output_tokens: Option<u64>,
}

impl JudgeUsage {
    /// One request that has not been answered.
    pub const UNANSWERED: Self = Self {
        requests: 1,
        input_tokens: None,
        output_tokens: None,
    };

    pub fn total(each: impl IntoIterator<Item = Self>) -> Option<Self> {
        let add = |a: Option<u64>, b: Option<u64>| a?.checked_add(b?);
        each.into_iter().reduce(|a, b| Self {
            requests: a.requests.saturating_add(b.requests),
            input_tokens: add(a.input_tokens, b.input_tokens),
            output_tokens: add(a.output_tokens, b.output_tokens),
        })
    }
}

impl fmt::Display for JudgeUsage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [input, output] = [self.input_tokens, self.output_tokens]
            .map(|count| count.map_or("unknown".to_owned(), |count| count.to_string()));
        write!(f, "{input} in, {output} out")
    }
}
