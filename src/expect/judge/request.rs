//! Writes a request for Anthropic's Messages API, or for OpenAI's chat completions.

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::Unusable;
use super::question::{INSTRUCTIONS, Question};
use crate::config::{JudgeModel, Provider, ShortOrLong};
use crate::evidence::receipt::ReasonKind;
use crate::redact::Secret;

/// Thinking counts against the limit.
const MAX_TOKENS: u32 = 16_384;
const SMALL_MAX_TOKENS: u32 = 4096;

/// What a server has refused so far.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Dialect {
    no_schema: bool,
    no_max_completion_tokens: bool,
    no_long_answer: bool,
}

impl Dialect {
    /// The same, less what this complaint about an invalid request names.
    pub(super) fn heeding(mut self, complaint: &str) -> Self {
        let complaint = complaint.to_lowercase();
        let names = |words: &[&str]| words.iter().any(|word| complaint.contains(word));
        self.no_schema |= names(&[
            "response_format",
            "response format",
            "output_config",
            "output format",
            "schema",
            "structured output",
        ]);
        let is_about_size = names(&["too large", "maximum", "at most", "less than", "exceed"]);
        self.no_long_answer |= is_about_size
            && names(&[
                "max_tokens",
                "max_completion_tokens",
                &MAX_TOKENS.to_string(),
            ]);
        self.no_max_completion_tokens |= !is_about_size && names(&["max_completion_tokens"]);
        self
    }
}

/// As with the makers' SDKs, Anthropic's base has no `/v1`, and OpenAI's has.
pub fn address(model: JudgeModel) -> String {
    let base = model.base_url.map(|base| base.trim_end_matches('/'));
    match model.provider {
        Provider::Anthropic => {
            format!(
                "{}/v1/messages",
                base.unwrap_or("https://api.anthropic.com")
                    .trim_end_matches("/v1")
            )
        }
        Provider::Openai => format!(
            "{}/chat/completions",
            base.unwrap_or("https://api.openai.com/v1")
        ),
    }
}

pub fn body(model: JudgeModel, question: &Question, dialect: Dialect) -> Value {
    let user = json!({ "role": "user", "content": question.prompt() });
    let most = match model.max_tokens {
        Some(most) => most.get(),
        None if dialect.no_long_answer => SMALL_MAX_TOKENS,
        None => MAX_TOKENS,
    };
    let schema = question.schema();
    let (mut body, (key, format)) = match model.provider {
        Provider::Anthropic => (
            json!({ "model": model.name, "max_tokens": most, "system": INSTRUCTIONS, "messages": [user] }),
            (
                "output_config",
                json!({ "format": { "type": "json_schema", "schema": schema } }),
            ),
        ),
        Provider::Openai => {
            let system = json!({ "role": "system", "content": INSTRUCTIONS });
            let limit = if model.plain_request || dialect.no_max_completion_tokens {
                "max_tokens"
            } else {
                "max_completion_tokens"
            };
            let named = json!({ "name": "verdict", "strict": true, "schema": schema });
            (
                json!({ "model": model.name, limit: most, "messages": [system, user] }),
                (
                    "response_format",
                    json!({ "type": "json_schema", "json_schema": named }),
                ),
            )
        }
    };
    if !model.plain_request && !dialect.no_schema {
        body[key] = format;
    }
    body
}

pub fn headers(model: JudgeModel, key: Option<&Secret>) -> Result<HeaderMap, Unusable> {
    let mut headers = HeaderMap::new();
    if model.provider == Provider::Anthropic {
        headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
    }
    if let Some(key) = key {
        let (name, scheme) = model.provider.key_header();
        headers.insert(name, sensitive(scheme, key)?);
    }
    for (name, value) in model.headers {
        let invalid = || Unusable::answer(format!("the judge's header `{name}` is invalid"), "");
        let value = match value {
            ShortOrLong::Short(text) => text.parse().map_err(|_| invalid())?,
            ShortOrLong::Long(header) => match Secret::from_env(&header.secret) {
                Some(secret) => sensitive("", &secret)?,
                // It is optional, or the lane would not have started.
                None => continue,
            },
        };
        headers.insert(name.parse::<HeaderName>().map_err(|_| invalid())?, value);
    }
    Ok(headers)
}

fn sensitive(scheme: &str, secret: &Secret) -> Result<HeaderValue, Unusable> {
    let bytes = [scheme.as_bytes(), secret.value.expose_secret().trim_ascii()].concat();
    let mut value = HeaderValue::from_bytes(&bytes).map_err(|_| Unusable {
        kind: ReasonKind::Auth,
        ..Unusable::answer(
            format!("{} holds characters that no API key has", secret.name),
            "",
        )
    })?;
    value.set_sensitive(true);
    Ok(value)
}
