//! Reads from a model's reply who answered, how many tokens that took, and any error.

use std::sync::LazyLock;

use genai_prices::{ExtractRequest, Usage};
use regex::Regex;
use serde_json::{Map, Value, json};

use super::json_objects::JsonObjects;

/// The paths at which the known formats ask a model for work.
static MODEL_PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(/v1/messages|/completions|/v1/responses|/codex/responses|/embeddings|[:](generateContent|streamGenerateContent|rawPredict|streamRawPredict))/?$",
    )
    .expect("the expression is valid")
});
/// Most events of a stream have none of these keys, and need not be parsed.
static KEY_OF_INTEREST: LazyLock<regex::bytes::Regex> = LazyLock::new(|| {
    regex::bytes::Regex::new(r#""(usage|error|model|finishReason)"#)
        .expect("the expression is valid")
});

/// Whether a POST to this path asks a model for work, whatever its body says.
pub fn is_model_path(path: &str) -> bool {
    MODEL_PATH.is_match(path)
}

/// Whether this path only counts a request's tokens. Such a request names a model, but is free.
pub fn is_counting_path(path: &str) -> bool {
    let endings = ["/count_tokens", "/input_tokens", ":countTokens"];
    endings.iter().any(|ending| path.ends_with(ending))
}

/// The model in a path such as Gemini's `/v1beta/models/NAME:generateContent`.
pub fn model_in_path(path: &str) -> Option<&str> {
    let (_, rest) = path.rsplit_once("/models/")?;
    let (model, _) = rest.rsplit_once(':')?;
    Some(model)
}

/// Gathers what a reply's objects say, streamed or not.
#[derive(Default)]
pub struct ReplyReader {
    objects: JsonObjects,
    pub facts: ReplyFacts,
}

#[derive(Default)]
pub struct ReplyFacts {
    pub model: Option<String>,
    /// OpenAI's `service_tier`, which changes the price.
    pub service_tier: Option<String>,
    /// The text of the reply's error object.
    pub error: Option<String>,
    /// The newest value of each count. A stream reports running totals.
    counts: Map<String, Value>,
    /// Whether an event has said that the model is done.
    has_closing_event: bool,
}

impl ReplyReader {
    pub fn push(&mut self, chunk: &[u8]) {
        self.objects.push(chunk, |text| {
            if KEY_OF_INTEREST.is_match(text)
                && let Ok(object) = serde_json::from_slice(text)
            {
                self.facts.read(&object);
            }
        });
    }

    /// Whether the counts so far are the last. `has_ended` says that no more of the body follows.
    pub fn has_final_counts(&self, is_stream: bool, has_ended: bool) -> bool {
        let facts = &self.facts;
        if !facts.has_counts() || self.objects.is_incomplete() {
            return false;
        }
        // A chat stream gives its counts last. The other streams give provisional ones first.
        let is_chat = facts.counts.contains_key("prompt_tokens");
        facts.has_closing_event || (has_ended && (is_chat || !is_stream))
    }
}

impl ReplyFacts {
    fn read(&mut self, event: &Value) {
        // Streams wrap the reply in an event: Anthropic's as `message`, OpenAI's as `response`.
        let wrapped = [&event["message"], &event["response"]];
        let mut candidates = wrapped.into_iter();
        let reply = candidates.find(|value| value.is_object()).unwrap_or(event);

        for source in [event, reply] {
            if let Some(model) = source["model"].as_str().or(source["modelVersion"].as_str())
                && !model.is_empty()
            {
                self.model = Some(model.to_owned());
            }
            if let Some(tier) = source["service_tier"].as_str() {
                self.service_tier = Some(tier.to_owned());
            }
            for counts in [&source["usage"], &source["usageMetadata"]] {
                self.read_counts(counts);
            }
            if source["error"].is_object() || source["type"] == "error" {
                self.error = Some(source.get("error").unwrap_or(source).to_string());
            }
        }

        let has_no_choices = event["choices"].as_array().is_some_and(Vec::is_empty);
        self.has_closing_event |= event["type"] == "message_delta"
            || event["response"]["usage"].is_object()
            || (event["usage"].is_object() && has_no_choices)
            || (event["usage"].is_object() && event["choices"][0]["finish_reason"].is_string())
            || reply["candidates"][0]["finishReason"].is_string()
            || reply["promptFeedback"]["blockReason"].is_string();
    }

    fn read_counts(&mut self, counts: &Value) {
        // The limit keeps a stream of ever new names from filling the memory.
        const MOST_COUNTS: usize = 64;
        for (name, value) in counts.as_object().into_iter().flatten() {
            let has_room = self.counts.len() < MOST_COUNTS || self.counts.contains_key(name);
            if !value.is_null() && has_room {
                self.counts.insert(name.clone(), value.clone());
            }
        }
    }

    pub fn has_counts(&self) -> bool {
        self.format().is_some()
    }

    /// The counts in the terms of the price list.
    pub fn usage(&self) -> Option<Usage> {
        let (provider, flavor) = self.format()?;
        let reply = json!({ "usage": self.counts, "usageMetadata": self.counts });
        let request = ExtractRequest::from_value(&reply)
            .with_provider_id(provider)
            .with_api_flavor(flavor);
        let extracted = genai_prices::extract_provider_usage(&request).ok()?;
        Some(extracted.usage)
    }

    /// Tells the format by the names of its counts, and returns the price list's names for it.
    fn format(&self) -> Option<(&'static str, &'static str)> {
        let counts = &self.counts;
        if counts.contains_key("promptTokenCount") {
            Some(("google", "default"))
        } else if counts.contains_key("completion_tokens") {
            Some(("openai", "chat"))
        } else if counts.contains_key("prompt_tokens") {
            Some(("openai", "embeddings"))
        } else if counts.contains_key("input_tokens_details") {
            Some(("openai", "responses"))
        } else if counts.contains_key("input_tokens") {
            Some(("anthropic", "default"))
        } else {
            None
        }
    }
}
