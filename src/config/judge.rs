use std::num::{NonZeroU8, NonZeroU32};

use http::{HeaderName, HeaderValue};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Command, Form, Period, Place};
use crate::support::error;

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
    /// For each answer. Default: 5m.
    pub timeout: Option<Period>,
    /// The longest answer that a provider may give, thinking included. Default: 16384.
    pub max_tokens: Option<NonZeroU32>,
    /// Further HTTP headers: a value, or `{ secret = "NAME" }`.
    pub headers: Headers,
    /// For a server that knows neither structured output nor `max_completion_tokens`.
    pub plain_request: bool,
}

pub type Headers = IndexMap<String, Form<String, SecretHeader>>;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SecretHeader {
    /// The environment variable that holds the header's whole value. No step receives it.
    pub secret: String,
}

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
    Model(Model<'a>),
    Command(&'a Command),
}

#[derive(Debug, Clone, Copy)]
pub struct Model<'a> {
    pub provider: Provider,
    pub name: &'a str,
    pub base_url: Option<&'a str>,
    pub max_tokens: Option<NonZeroU32>,
    pub headers: &'a Headers,
    pub plain_request: bool,
}

impl Judge {
    /// The names of its key and of its headers' secrets.
    pub fn secrets(&self) -> impl Iterator<Item = &String> {
        let of_headers = self.headers.values().filter_map(|value| match value {
            Form::Short(_) => None,
            Form::Long(header) => Some(&header.secret),
        });
        self.secret.iter().chain(of_headers)
    }

    pub(super) fn validate_headers(&self, provider: Provider, place: &Place) -> error::Result<()> {
        let mut taken = vec![
            "host",
            "content-type",
            "content-length",
            "transfer-encoding",
        ];
        taken.extend(self.secret.as_ref().map(|_| provider.key_header().0));
        for (name, value) in &self.headers {
            let place = place.child("headers").child(name);
            place.requires(
                name.parse::<HeaderName>().is_ok(),
                "this is not a header's name",
                "use letters, digits and `-`",
            )?;
            place.requires(
                !taken.iter().any(|other| other.eq_ignore_ascii_case(name)),
                "this header is set already, by pretag or by an earlier key",
                "remove it",
            )?;
            taken.push(name);
            match value {
                Form::Short(text) => place.requires(
                    text.parse::<HeaderValue>().is_ok() && !text.contains("{{"),
                    "a header's value is one line of text, and no template",
                    "write the value itself, or `{ secret = \"NAME\" }`",
                ),
                Form::Long(SecretHeader { secret }) => place.requires(
                    secret.starts_with(|c: char| !c.is_ascii_digit())
                        && secret
                            .chars()
                            .all(|c| c.is_ascii_alphanumeric() || c == '_'),
                    "this `secret` is not the name of an environment variable",
                    "name the variable that holds the header's value",
                ),
            }?;
        }
        Ok(())
    }

    /// The error is what is wrong with its keys, which validation reports.
    pub fn answerer(&self) -> Result<Answerer<'_>, &'static str> {
        let base_url = self.base_url.as_deref();
        let max_tokens = self.max_tokens;
        match (self.provider, &self.model, &self.run) {
            (Some(provider), Some(name), None) => Ok(Answerer::Model(Model {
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
