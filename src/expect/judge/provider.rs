//! Asks a provider over HTTP.

use std::time::{Duration, Instant};

use reqwest::redirect::Policy;
use reqwest::{RequestBuilder, Response};
use serde_json::Value;

use super::answer::{Answer, Unusable};
use super::question::Question;
use super::reply;
use super::request::{self, Dialect};
use super::window::check_read_whole;
use crate::config::JudgeModel;
use crate::evidence::receipt::{JudgeUsage, ReasonKind};
use crate::redact::Secret;
use crate::support::error::chain;
use crate::support::{console, http};

const BODY_LIMIT: usize = 4 << 20;
/// The client's timeout never applies, because the caller enforces the judge's own.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(24 * 3600);
/// How often a request is sent again after a passing trouble, which costs nothing.
const MAX_RETRIES: u32 = 2;
/// The pause before the first retry, unless the provider names one. It doubles each time.
const FIRST_PAUSE: Duration = Duration::from_millis(500);

/// A request that got no answer from the model.
struct FailedRequest {
    why: Unusable,
    /// Whether the same request may work in a moment, and this one was not paid for.
    is_passing: bool,
    retry_after: Option<Duration>,
}

impl From<Unusable> for FailedRequest {
    fn from(why: Unusable) -> Self {
        Self {
            why,
            is_passing: false,
            retry_after: None,
        }
    }
}

/// Gets one answer. Only a request that was refused, and so cost nothing, is sent again: without
/// what the server named as invalid, or after a pause that ends within `timeout`. `usage` is right
/// even if the caller stops waiting.
pub async fn ask_provider(
    model: JudgeModel<'_>,
    key: Option<&Secret>,
    question: &Question,
    timeout: Duration,
    dialect: &mut Dialect,
    usage: &mut Vec<JudgeUsage>,
) -> Result<Answer, Unusable> {
    // A redirect would carry the key to an address that the config does not name.
    let client = http::client(CLIENT_TIMEOUT)
        .redirect(Policy::none())
        .build()
        .map_err(network_error)?;
    let started = Instant::now();
    let mut retries = 0;
    loop {
        let body = request::body(model, question, *dialect);
        let post = client
            .post(request::address(model))
            .json(&body)
            .headers(request::headers(model, key)?);
        let failed = match send(post, model, question, dialect, usage).await {
            Ok(answer) => return Ok(answer),
            Err(failed) => failed,
        };
        // A dialect only ever loses features, so this cannot go on for ever.
        if request::body(model, question, *dialect) != body {
            continue;
        }
        let pause = failed
            .retry_after
            .unwrap_or(FIRST_PAUSE * 2u32.pow(retries));
        let has_time = started.elapsed().saturating_add(pause) < timeout;
        if !failed.is_passing || retries == MAX_RETRIES || !has_time {
            return Err(failed.why);
        }
        retries += 1;
        console::note(format!("{}; asking again", failed.why.message));
        tokio::time::sleep(pause).await;
    }
}

async fn send(
    post: RequestBuilder,
    model: JudgeModel<'_>,
    question: &Question,
    dialect: &mut Dialect,
    usage: &mut Vec<JudgeUsage>,
) -> Result<Answer, FailedRequest> {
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
    let response = response.map_err(|error| FailedRequest {
        is_passing: was_free,
        ..network_error(error).into()
    })?;
    let status = response.status();
    let retry_after = retry_after(&response);
    let text = read_body(response).await?;
    let reply: Value = serde_json::from_str(&text).unwrap_or_default();
    if status.is_success() {
        let counted = reply::usage(model.provider, &reply);
        let tokens_read = counted.input_tokens;
        usage.pop();
        usage.push(counted);
        check_read_whole(question, tokens_read)?;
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
    Err(FailedRequest {
        why: Unusable {
            kind,
            ..Unusable::new(format!("the judge's provider answered {status}"), detail)
        },
        is_passing: matches!(kind, ReasonKind::RateLimit | ReasonKind::Overloaded),
        retry_after,
    })
}

fn retry_after(response: &Response) -> Option<Duration> {
    let seconds = response.headers().get("retry-after")?.to_str().ok()?;
    Duration::try_from_secs_f64(seconds.trim().parse().ok()?).ok()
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
