//! Writes a request for Anthropic's Messages API, or for OpenAI's chat completions.

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::answer::Unusable;
use super::question::{INSTRUCTIONS, Question};
use crate::config::{JudgeModel, Provider, ShortOrLong};
use crate::evidence::receipt::ReasonKind;
use crate::redact::Secret;

/// The default limit of an answer. It is high because a model's thinking counts against it.
const MAX_TOKENS: u32 = 16_384;
/// The limit for a server that refuses the default one.
const SMALL_MAX_TOKENS: u32 = 4096;

/// A complaint that holds one of these words is about the answer's schema.
const SCHEMA_WORDS: [&str; 6] = [
    "response_format",
    "response format",
    "output_config",
    "output format",
    "schema",
    "structured output",
];
/// A complaint that holds one of these words says that a number is too high.
const SIZE_WORDS: [&str; 5] = ["too large", "maximum", "at most", "less than", "exceed"];

/// The features of a request that a server has refused so far.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Dialect {
    no_schema: bool,
    no_max_completion_tokens: bool,
    no_long_answer: bool,
}

impl Dialect {
    /// Gives up the features that a server's complaint about an invalid request names.
    pub(super) fn drop_refused_features(&mut self, complaint: &str) {
        let complaint = complaint.to_lowercase();
        self.no_schema |= contains_any(&complaint, &SCHEMA_WORDS);
        if contains_any(&complaint, &SIZE_WORDS) {
            let limit = MAX_TOKENS.to_string();
            let limit_words = ["max_tokens", "max_completion_tokens", &limit];
            self.no_long_answer |= contains_any(&complaint, &limit_words);
        } else {
            self.no_max_completion_tokens |= complaint.contains("max_completion_tokens");
        }
    }
}

fn contains_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.contains(word))
}

/// Returns the URL to post to. As in the makers' SDKs, only OpenAI's base includes `/v1`.
pub fn address(model: JudgeModel) -> String {
    let base = model.base_url.map(|base| base.trim_end_matches('/'));
    match model.provider {
        Provider::Anthropic => {
            let base = base.unwrap_or("https://api.anthropic.com");
            format!("{}/v1/messages", base.trim_end_matches("/v1"))
        }
        Provider::Openai => {
            let base = base.unwrap_or("https://api.openai.com/v1");
            format!("{base}/chat/completions")
        }
    }
}

pub fn body(model: JudgeModel, question: &Question, dialect: Dialect) -> Value {
    let user = json!({ "role": "user", "content": question.prompt() });
    let max_tokens = match model.max_tokens {
        Some(configured) => configured.get(),
        None if dialect.no_long_answer => SMALL_MAX_TOKENS,
        None => MAX_TOKENS,
    };
    let sends_schema = !model.plain_request && !dialect.no_schema;

    let mut body = json!({ "model": model.name });
    match model.provider {
        Provider::Anthropic => {
            body["max_tokens"] = json!(max_tokens);
            body["system"] = json!(INSTRUCTIONS);
            body["messages"] = json!([user]);
            if sends_schema {
                let format = json!({ "type": "json_schema", "schema": question.schema() });
                body["output_config"] = json!({ "format": format });
            }
        }
        Provider::Openai => {
            if model.plain_request || dialect.no_max_completion_tokens {
                body["max_tokens"] = json!(max_tokens);
            } else {
                body["max_completion_tokens"] = json!(max_tokens);
            }
            body["messages"] = json!([{ "role": "system", "content": INSTRUCTIONS }, user]);
            if sends_schema {
                body["response_format"] = json!({
                    "type": "json_schema",
                    "json_schema": { "name": "verdict", "strict": true, "schema": question.schema() },
                });
            }
        }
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
        headers.insert(name, secret_header(scheme, key)?);
    }
    for (name, value) in model.headers {
        let value = match value {
            ShortOrLong::Short(text) => text.parse().map_err(|_| invalid_header(name))?,
            ShortOrLong::Long(header) => match Secret::from_env(&header.secret) {
                Some(secret) => secret_header("", &secret)?,
                // The secret is optional, or else the lane would not have started.
                None => continue,
            },
        };
        headers.insert(
            name.parse::<HeaderName>()
                .map_err(|_| invalid_header(name))?,
            value,
        );
    }
    Ok(headers)
}

fn invalid_header(name: &str) -> Unusable {
    Unusable::new(format!("the judge's header `{name}` is invalid"), "")
}

/// Makes a header value that the HTTP client keeps out of its logs.
fn secret_header(scheme: &str, secret: &Secret) -> Result<HeaderValue, Unusable> {
    let bytes = [scheme.as_bytes(), secret.value.expose_secret().trim_ascii()].concat();
    let mut value = HeaderValue::from_bytes(&bytes).map_err(|_| Unusable {
        kind: ReasonKind::Auth,
        ..Unusable::new(
            format!("{} holds characters that no API key has", secret.name),
            "",
        )
    })?;
    value.set_sensitive(true);
    Ok(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the complaint gives up the schema, `max_completion_tokens` and the long answer.
    fn dropped_by(complaint: &str) -> [bool; 3] {
        let mut dialect = Dialect::default();
        dialect.drop_refused_features(complaint);
        [
            dialect.no_schema,
            dialect.no_max_completion_tokens,
            dialect.no_long_answer,
        ]
    }

    #[test]
    fn a_complaint_drops_only_the_feature_that_it_names() {
        assert_eq!(dropped_by("Unknown Response_Format"), [true, false, false]);
        assert_eq!(
            dropped_by("unknown field max_completion_tokens"),
            [false, true, false]
        );
        assert_eq!(
            dropped_by("max_completion_tokens is too large"),
            [false, false, true]
        );
        assert_eq!(dropped_by("the prompt is too large"), [false; 3]);
    }
}
