//! The keys of `[judge]`.

use std::num::{NonZeroU8, NonZeroU32};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CommandLine, Period, ShortOrLong};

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
    pub run: Option<CommandLine>,
    /// How often to ask. The answers must agree. Default: 1.
    pub votes: Option<NonZeroU8>,
    /// How long to wait for each answer. Default: 5m.
    pub timeout: Option<Period>,
    /// The longest answer that a provider may give, thinking included. Default: 16384.
    pub max_tokens: Option<NonZeroU32>,
    /// Further HTTP headers: a value, or `{ secret = "NAME" }`.
    pub headers: JudgeHeaders,
    /// For a server that knows neither structured output nor `max_completion_tokens`.
    pub plain_request: bool,
}

/// HTTP headers by name, each with its value or with the secret that holds it.
pub type JudgeHeaders = IndexMap<String, ShortOrLong<String, SecretHeader>>;

/// A header whose value is a secret.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SecretHeader {
    /// The environment variable that holds the header's whole value. No step receives it.
    pub secret: String,
}

/// The API that the judge's server speaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Provider {
    Anthropic,
    /// OpenAI, or any server with its chat completions API.
    Openai,
}

impl Provider {
    /// The header that carries the key, and what stands before the key in it.
    pub fn key_header(self) -> (&'static str, &'static str) {
        match self {
            Self::Anthropic => ("x-api-key", ""),
            Self::Openai => ("authorization", "Bearer "),
        }
    }
}

/// Who answers a rubric.
#[derive(Debug, Clone, Copy)]
pub enum Answerer<'a> {
    Model(JudgeModel<'a>),
    Command(&'a CommandLine),
}

/// The keys of a judge that is asked through a provider's API.
#[derive(Debug, Clone, Copy)]
pub struct JudgeModel<'a> {
    pub provider: Provider,
    pub name: &'a str,
    pub base_url: Option<&'a str>,
    pub max_tokens: Option<NonZeroU32>,
    pub headers: &'a JudgeHeaders,
    pub plain_request: bool,
}

impl Judge {
    /// The names of the secrets that hold the judge's key and its headers.
    pub fn secrets(&self) -> impl Iterator<Item = &String> {
        let header_secrets = self.headers.values().filter_map(|value| match value {
            ShortOrLong::Short(_) => None,
            ShortOrLong::Long(header) => Some(&header.secret),
        });
        self.secret.iter().chain(header_secrets)
    }

    /// Reads the keys as either a model or a command. The error says why they are neither, and a
    /// config with such an error does not load.
    pub fn answerer(&self) -> Result<Answerer<'_>, &'static str> {
        let base_url = self.base_url.as_deref();
        let max_tokens = self.max_tokens;
        match (self.provider, &self.model, &self.run) {
            (Some(provider), Some(name), None) => Ok(Answerer::Model(JudgeModel {
                provider,
                name,
                base_url,
                max_tokens,
                headers: &self.headers,
                plain_request: self.plain_request,
            })),
            (Some(_), None, None) => Err("the judge has no `model`"),
            (None, _, Some(_)) if base_url.is_some() || max_tokens.is_some() => {
                Err("`base-url` and `max-tokens` mean nothing to a command")
            }
            (None, _, Some(_)) if !self.headers.is_empty() || self.plain_request => {
                Err("`headers` and `plain-request` mean nothing to a command")
            }
            (None, _, Some(command)) => Ok(Answerer::Command(command)),
            _ => Err("a judge is either a provider or a command"),
        }
    }
}
