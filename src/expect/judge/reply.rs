//! Reads a provider's reply: its answer, its error and its count of tokens.

use serde_json::Value;

use super::answer::Unusable;
use crate::config::Provider;
use crate::evidence::receipt::{JudgeUsage, ReasonKind};

/// What a model wrote, and the provider's word for why it stopped.
struct Completion<'a> {
    text: String,
    stop_reason: Option<&'a str>,
}

/// Returns the model's text, if it finished its answer. `raw` is the reply as it came.
pub fn answer(provider: Provider, reply: &Value, raw: &str) -> Result<String, Unusable> {
    let Completion { text, stop_reason } = match provider {
        Provider::Anthropic => anthropic_completion(reply),
        Provider::Openai => openai_completion(reply),
    };
    match stop_reason {
        // Together says `eos`, and older versions of TGI `eos_token`.
        Some("end_turn" | "stop" | "eos" | "eos_token") => Ok(text),
        Some("max_tokens" | "length") => Err(Unusable::new(
            "the judge's answer was cut off; raise `max-tokens`",
            &text,
        )),
        Some("refusal" | "content_filter") => {
            Err(Unusable::new("the judge refused to answer", &text))
        }
        _ => Err(Unusable::new(
            "the provider's reply holds no finished answer",
            raw,
        )),
    }
}

fn anthropic_completion(reply: &Value) -> Completion<'_> {
    let blocks = reply["content"].as_array().into_iter().flatten();
    Completion {
        text: blocks
            .filter(|block| block["type"] == "text")
            .filter_map(|block| block["text"].as_str())
            .collect(),
        stop_reason: reply["stop_reason"].as_str(),
    }
}

fn openai_completion(reply: &Value) -> Completion<'_> {
    let choice = &reply["choices"][0];
    let message = &choice["message"];
    match message["refusal"].as_str() {
        Some(refusal) if !refusal.is_empty() => Completion {
            text: refusal.to_owned(),
            stop_reason: Some("refusal"),
        },
        _ => Completion {
            text: message["content"].as_str().unwrap_or_default().to_owned(),
            stop_reason: choice["finish_reason"].as_str(),
        },
    }
}

/// Says why a provider refused a request, from the status and the reply's `error` object.
pub fn error_kind(status: u16, error: &Value) -> ReasonKind {
    if is_out_of_credit(error) {
        return ReasonKind::Quota;
    }
    if has_code(error, "model_not_found") {
        return ReasonKind::ModelAccess;
    }
    match status {
        401 => ReasonKind::Auth,
        402 => ReasonKind::Quota,
        403 | 404 => ReasonKind::ModelAccess,
        429 => ReasonKind::RateLimit,
        500..=599 => ReasonKind::Overloaded,
        _ => ReasonKind::Judge,
    }
}

fn is_out_of_credit(error: &Value) -> bool {
    // Anthropic reports an empty account, or a spend limit, as a plain bad request.
    let message = error["message"].as_str().unwrap_or_default();
    message.contains("credit balance is too low")
        || message.contains("API usage limits")
        || error["details"]["error_code"] == "enforced_spend_limit_reached"
        || has_code(error, "insufficient_quota")
        || has_code(error, "billing_error")
}

fn has_code(error: &Value, code: &str) -> bool {
    error["type"] == code || error["code"] == code
}

/// Reads the tokens of one answered request. A count that the reply lacks is unknown.
pub fn usage(provider: Provider, reply: &Value) -> JudgeUsage {
    let usage = &reply["usage"];
    match provider {
        Provider::Anthropic => JudgeUsage {
            requests: 1,
            input_tokens: anthropic_input_tokens(usage),
            output_tokens: usage["output_tokens"].as_u64(),
        },
        Provider::Openai => JudgeUsage {
            requests: 1,
            input_tokens: usage["prompt_tokens"].as_u64(),
            output_tokens: usage["completion_tokens"].as_u64(),
        },
    }
}

/// Anthropic counts cached tokens apart from the others.
fn anthropic_input_tokens(usage: &Value) -> Option<u64> {
    let mut total = usage["input_tokens"].as_u64()?;
    for cached in ["cache_creation_input_tokens", "cache_read_input_tokens"] {
        total = total.checked_add(usage[cached].as_u64().unwrap_or(0))?;
    }
    Some(total)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_finished_answer_is_read() {
        let mut reply = json!({ "stop_reason": "end_turn", "content": [
            { "type": "thinking", "text": "hmm" },
            { "type": "text", "text": "a" },
            { "type": "text", "text": "b" },
        ]});
        assert_eq!(answer(Provider::Anthropic, &reply, "").unwrap(), "ab");
        reply["stop_reason"] = json!("max_tokens");
        let cut_off = answer(Provider::Anthropic, &reply, "").unwrap_err();
        assert!(cut_off.message.contains("raise `max-tokens`"));

        let message = json!({ "content": "{}", "refusal": "No." });
        let reply = json!({ "choices": [{ "finish_reason": "stop", "message": message }] });
        let refused = answer(Provider::Openai, &reply, "").unwrap_err();
        assert_eq!(refused.detail, "No.");
        assert!(answer(Provider::Openai, &Value::Null, "<html>").is_err());
    }

    #[test]
    fn an_errors_own_words_outweigh_its_status() {
        let no_credit = json!({ "message": "Your credit balance is too low" });
        assert_eq!(error_kind(400, &no_credit), ReasonKind::Quota);
        let no_quota = json!({ "code": "insufficient_quota" });
        assert_eq!(error_kind(429, &no_quota), ReasonKind::Quota);
        assert_eq!(error_kind(429, &Value::Null), ReasonKind::RateLimit);
        assert_eq!(error_kind(400, &Value::Null), ReasonKind::Judge);
    }

    #[test]
    fn cached_tokens_count_as_input_and_a_missing_count_is_unknown() {
        let reply = json!({ "usage": { "input_tokens": 5, "cache_read_input_tokens": 20 } });
        let usage = usage(Provider::Anthropic, &reply);
        assert_eq!((usage.input_tokens, usage.output_tokens), (Some(25), None));
    }
}
