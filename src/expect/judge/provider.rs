//! Asks a provider over HTTP.

use std::time::Duration;

use reqwest::Response;
use reqwest::redirect::Policy;
use serde_json::Value;

use super::request::{self, Dialect};
use super::{Answer, Question, Unusable, reply};
use crate::config::JudgeModel;
use crate::evidence::receipt::{JudgeUsage, ReasonKind};
use crate::redact::Secret;
use crate::support::error::chain;
use crate::support::http;

const BODY_LIMIT: usize = 4 << 20;
/// The caller enforces the judge's own timeout.
const PATIENCE: Duration = Duration::from_secs(24 * 3600);

/// Gets one answer. Only a request that was refused as invalid, and so cost nothing, is sent
/// again, without what the server named. `usage` is right even if the caller stops waiting.
pub async fn ask_provider(
    model: JudgeModel<'_>,
    key: Option<&Secret>,
    question: &Question,
    dialect: &mut Dialect,
    usage: &mut Vec<JudgeUsage>,
) -> Result<Answer, Unusable> {
    // A redirect would carry the key to an address that the config does not name.
    let client = http::client(PATIENCE)
        .redirect(Policy::none())
        .build()
        .map_err(unreachable)?;
    loop {
        let body = request::body(model, question, *dialect);
        let post = client.post(request::address(model)).json(&body);
        let post = post.headers(request::headers(model, key)?);
        usage.push(JudgeUsage::UNANSWERED);
        let response = post.send().await;
        let was_free = match &response {
            Ok(response) => !response.status().is_success(),
            Err(error) => error.is_connect(),
        };
        if was_free {
            usage.pop();
        }
        let response = response.map_err(unreachable)?;
        let status = response.status();
        let text = text_of(response).await?;
        let reply: Value = serde_json::from_str(&text).unwrap_or_default();
        if status.is_success() {
            usage.pop();
            usage.push(reply::usage(model.provider, &reply));
            let name = reply["model"].as_str().unwrap_or(model.name);
            return Ok(Answer {
                text: reply::answer(model.provider, &reply, &text)?,
                model: name.chars().take(100).collect(),
            });
        }

        let kind = reply::error_kind(status.as_u16(), &reply["error"]);
        let detail = reply["error"]["message"].as_str().unwrap_or(&text);
        if kind == ReasonKind::Judge && matches!(status.as_u16(), 400 | 422) {
            *dialect = dialect.heeding(&format!("{detail} {}", reply["error"]["param"]));
        }
        // A dialect only ever loses features, so this ends.
        if request::body(model, question, *dialect) == body {
            return Err(Unusable {
                kind,
                ..Unusable::answer(format!("the judge's provider answered {status}"), detail)
            });
        }
    }
}

async fn text_of(mut response: Response) -> Result<String, Unusable> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
        bytes.extend(chunk);
        if bytes.len() > BODY_LIMIT {
            let message = format!("the judge's reply is over {} MiB", BODY_LIMIT >> 20);
            return Err(Unusable::answer(message, ""));
        }
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn unreachable(error: reqwest::Error) -> Unusable {
    Unusable {
        kind: ReasonKind::Network,
        message: format!("cannot reach the judge: {}", chain(&error)),
        detail: String::new(),
    }
}
