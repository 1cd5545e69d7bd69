//! Sends one HTTP request to GitHub, follows its redirects and reads the reply.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use http::header::{ACCEPT, LINK, LOCATION};
use http::{HeaderMap, Method};
use octocrab::Octocrab;
use secrecy::SecretString;
use url::{Origin, Url};

use super::api_error::Failure;
use super::body::RequestBody;
use super::{retry, wording};
use crate::redact::Secrets;
use crate::support::error::{ErrorContext, Result, chain};

/// The timeout limits only silence. A reply that keeps trickling in is cut off after this many.
const TIMEOUTS_PER_REPLY: u32 = 60;
const MAX_REDIRECTS: usize = 5;

pub(super) struct Transport {
    /// The only origin that may see the token.
    api_origin: Origin,
    authenticated: Octocrab,
    /// The client for redirects to other origins.
    anonymous: reqwest::Client,
    secrets: Secrets,
}

/// A reply with a successful status.
pub(super) struct ApiReply {
    headers: HeaderMap,
    pub body: Vec<u8>,
}

impl ApiReply {
    pub fn has_next_page(&self) -> bool {
        self.headers
            .get_all(LINK)
            .iter()
            .filter_map(|link| link.to_str().ok())
            .any(|link| link.contains("rel=\"next\""))
    }
}

impl Transport {
    pub fn new(
        api: &Url,
        token: &SecretString,
        timeout: Duration,
        secrets: &Secrets,
    ) -> Result<Self> {
        const SETUP_FAILED: &str = "cannot set up the GitHub client";
        let anonymous = crate::support::http::client(timeout)
            .timeout(timeout * TIMEOUTS_PER_REPLY)
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .or_internal(|| SETUP_FAILED)?;
        let authenticated = Octocrab::builder()
            // Octocrab gets only the origin, or it would put the REST API's path before GraphQL's.
            .base_uri(api.origin().ascii_serialization())
            .or_usage(|| "GITHUB_API_URL")?
            .personal_token(token.clone())
            .build_with_reqwest(anonymous.clone())
            .or_internal(|| SETUP_FAILED)?;
        Ok(Self {
            api_origin: api.origin(),
            authenticated,
            anonymous,
            secrets: secrets.clone(),
        })
    }

    /// Makes the request once, and refuses a reply of more than `max_bytes`. With `reply_file`, the
    /// body of a successful reply goes there.
    pub async fn exchange(
        &self,
        method: &Method,
        mut url: Url,
        body: Option<&RequestBody<'_>>,
        max_bytes: u64,
        reply_file: Option<&Path>,
    ) -> Result<ApiReply, Failure> {
        tracing::debug!("{method} {url}");
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send(method, &url, body).await?;
            match redirect_target(&response, &url) {
                // A redirected write would turn into a read, and seem to have succeeded.
                Some(target) if method == Method::GET => url = target,
                _ => return self.receive(response, max_bytes, reply_file).await,
            }
        }
        Err(Failure::Unusable("it redirects without end".into()))
    }

    async fn send(
        &self,
        method: &Method,
        url: &Url,
        body: Option<&RequestBody<'_>>,
    ) -> Result<reqwest::Response, Failure> {
        if url.origin() != self.api_origin {
            let response = self.anonymous.get(url.clone()).send().await;
            // The URL of a download is signed, which makes it a credential.
            return response.map_err(|cause| network_failure(&cause.without_url()));
        }
        let head = http::Request::builder()
            .method(method.clone())
            .uri(url.as_str())
            .header(ACCEPT, "application/vnd.github+json");
        let request = self
            .authenticated
            .build_request(head, body)
            .map_err(|cause| Failure::Unreachable(chain(&cause)))?;
        match self.authenticated.execute(request).await {
            Ok(response) => Ok(response.map(reqwest::Body::wrap).into()),
            Err(cause) => Err(network_failure(&cause)),
        }
    }

    async fn receive(
        &self,
        mut response: reqwest::Response,
        max_bytes: u64,
        reply_file: Option<&Path>,
    ) -> Result<ApiReply, Failure> {
        let status = response.status();
        let mut body = Vec::new();
        match reply_file {
            Some(path) if status.is_success() => {
                let mut file = File::create(path).map_err(cannot_save)?;
                read_body(&mut response, max_bytes, &mut file).await?;
            }
            _ => read_body(&mut response, max_bytes, &mut body).await?,
        }
        let headers = std::mem::take(response.headers_mut());
        if status.is_success() {
            return Ok(ApiReply { headers, body });
        }
        let now = chrono::Utc::now().timestamp().unsigned_abs();
        let messages = wording::refusal_messages(&body, &self.secrets.redactor());
        Err(retry::classify_refusal(
            status.as_u16(),
            &headers,
            messages,
            now,
        ))
    }
}

fn redirect_target(response: &reqwest::Response, requested: &Url) -> Option<Url> {
    if !response.status().is_redirection() {
        return None;
    }
    let location = response.headers().get(LOCATION)?.to_str().ok()?;
    requested.join(location).ok()
}

async fn read_body(
    response: &mut reqwest::Response,
    max_bytes: u64,
    to: &mut impl Write,
) -> Result<(), Failure> {
    let mut length = 0;
    loop {
        let chunk = match response.chunk().await {
            Ok(Some(chunk)) => chunk,
            Ok(None) => return Ok(()),
            Err(cause) => return Err(network_failure(&cause.without_url())),
        };
        length += chunk.len() as u64;
        if length > max_bytes {
            let limit = max_bytes >> 20;
            return Err(Failure::Unusable(format!("it is larger than {limit} MiB")));
        }
        to.write_all(&chunk).map_err(cannot_save)?;
    }
}

fn cannot_save(error: io::Error) -> Failure {
    Failure::Unusable(format!("it cannot be saved: {error}"))
}

/// Describes a network error by reqwest's own cause, since octocrab's layers add nothing to it.
fn network_failure(error: &(dyn std::error::Error + 'static)) -> Failure {
    let mut causes = std::iter::successors(Some(error), |cause| cause.source());
    match causes.find_map(|cause| cause.downcast_ref::<reqwest::Error>()) {
        Some(cause) if cause.is_connect() => Failure::Unreachable(chain(cause)),
        Some(cause) => Failure::Lost(chain(cause)),
        None => Failure::Lost(chain(error)),
    }
}
