//! Asks a provider over HTTP.

use std::time::Duration;

use reqwest::Response;
use reqwest::redirect::Policy;
use serde_json::Value;

use super::answer::{Answer, Unusable};
use super::question::Question;
use super::reply;
use super::request::{self, Dialect};
use crate::config::JudgeModel;
use crate::evidence::receipt::{JudgeUsage, ReasonKind};
use crate::redact::Secret;
use crate::support::error::chain;
use crate::support::http;

const BODY_LIMIT: usize = 4 << 20;
/// The client's timeout never applies, because the caller enforces the judge's own.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(24 * 3600);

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
    let client = http::client(CLIENT_TIMEOUT)
        .redirect(Policy::none())
        .build()
        .map_err(network_error)?;
    loop {
        let body = request::body(model, question, *dialect);
        let post = client
            .post(request::address(model))
            .json(&body)
            .headers(request::headers(model, key)?);
        // The request counts as paid until the reply shows otherwise.
        usage.push(JudgeUsage::UNANSWERED);
        let response = post.send().await;
        let was_free = match &response {
            Ok(response) => !response.status().is_success(),
            Err(error) => error.is_connect(),
        };
        if was_free {
            usage.pop();
        }
        let response = response.map_err(network_error)?;
        let status = response.status();
        let text = read_body(response).await?;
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
            dialect.drop_refused_features(&format!("{detail} {}", reply["error"]["param"]));
        }
        // A dialect only ever loses features, so the loop ends.
        if request::body(model, question, *dialect) == body {
            return Err(Unusable {
                kind,
                ..Unusable::new(format!("the judge's provider answered {status}"), detail)
            });
        }
    }
}

async fn read_body(mut response: Response) -> Result<String, Unusable> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(network_error)? {
        bytes.extend(chunk);
        if bytes.len() > BODY_LIMIT {
            let message = format!("the judge's reply is over {} MiB", BODY_LIMIT >> 20);
            return Err(Unusable::new(message, ""));
        }
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn network_error(error: reqwest::Error) -> Unusable {
    Unusable {
        kind: ReasonKind::Network,
        message: format!("cannot reach the judge: {}", chain(&error)),
        detail: String::new(),
    }
}
