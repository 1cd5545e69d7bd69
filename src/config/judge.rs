use std::num::{NonZeroU8, NonZeroU32};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Command, Period};

/// The model that answers a `rubric`: a `provider` with a `model`, or a command.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Judge {
    pub provider: Option<Provider>,
    pub model: Option<String>,
    /// The environment variable that holds the judge's key. No step receives it.
    pub secret: Option<String>,
    pub base_url: Option<String>,
    /// A command that reads the prompt on stdin and answers in JSON.
    pub run: Option<Command>,
    /// How often to ask. The answers must agree. Default: 1.
    pub votes: Option<NonZeroU8>,
    /// For each answer. Default: 2m.
    pub timeout: Option<Period>,
    /// The longest answer that a provider may give. Default: 4096.
    pub max_tokens: Option<NonZeroU32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Provider {
    Anthropic,
    /// OpenAI, or any server with its chat completions API.
    Openai,
}
