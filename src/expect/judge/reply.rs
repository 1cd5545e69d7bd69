//! Reads a provider's reply: its answer, its error and its count of tokens.

use serde_json::Value;

use super::Unusable;
use crate::config::Provider;
use crate::evidence::receipt::{JudgeUsage, ReasonKind};

pub fn answer(provider: Provider, reply: &Value, raw: &str) -> Result<String, Unusable> {
    let (stop, text) = match provider {
        Provider::Anthropic => {
            let blocks = reply["content"].as_array().into_iter().flatten();
            let texts = blocks.filter(|block| block["type"] == "text");
            (
                reply["stop_reason"].as_str(),
                texts.filter_map(|block| block["text"].as_str()).collect(),
            )
        }
        Provider::Openai => {
            let choice = &reply["choices"][0];
            let message = &reply["choices"][0]["message"];
            match message["refusal"]
                .as_str()
                .filter(|refusal| !refusal.is_empty())
            {
                Some(refusal) => (Some("refusal"), refusal.to_owned()),
                None => (
                    choice["finish_reason"].as_str(),
                    message["content"].as_str().unwrap_or_default().to_owned(),
                ),
            }
        }
    };
    match stop {
        Some("end_turn" | "stop") => Ok(text),
        Some("max_tokens" | "length") => Err(Unusable::answer(
            "the judge's answer was cut off; raise `max-tokens`",
            &text,
        )),
        Some("refusal" | "content_filter") => {
            Err(Unusable::answer("the judge refused to answer", &text))
        }
        _ => Err(Unusable::answer(
            "the provider's reply holds no finished answer",
            raw,
        )),
    }
}

pub fn error_kind(status: u16, error: &Value) -> ReasonKind {
    let is = |code: &str| error["type"] == code || error["code"] == code;
    // Anthropic reports an empty account, or a spend limit, as a plain bad request.
    let no_credit = error["message"].as_str().is_some_and(|text| {
        text.contains("credit balance is too low") || text.contains("API usage limits")
    });
    let at_limit = error["details"]["error_code"] == "enforced_spend_limit_reached";
    match status {
        _ if is("insufficient_quota") || is("billing_error") || no_credit || at_limit => {
            ReasonKind::Quota
        }
        _ if is("model_not_found") => ReasonKind::ModelAccess,
        401 => ReasonKind::Auth,
        402 => ReasonKind::Quota,
        403 | 404 => ReasonKind::ModelAccess,
        429 => ReasonKind::RateLimit,
        500..=599 => ReasonKind::Overloaded,
        _ => ReasonKind::Judge,
    }
}

pub fn usage(provider: Provider, reply: &Value) -> JudgeUsage {
    let count = |name: &str| reply["usage"][name].as_u64();
    let (input_tokens, output_tokens) = match provider {
        Provider::Anthropic => {
            let cached = ["cache_creation_input_tokens", "cache_read_input_tokens"];
            let mut cached = cached.into_iter().filter_map(count);
            let input = count("input_tokens").and_then(|n| cached.try_fold(n, u64::checked_add));
            (input, count("output_tokens"))
        }
        Provider::Openai => (count("prompt_tokens"), count("completion_tokens")),
    };
    JudgeUsage {
        requests: 1,
        input_tokens,
        output_tokens,
    }
}
