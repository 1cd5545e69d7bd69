//! Reads from and writes to one repository, with the paging and retries that octocrab leaves out.

use std::path::Path;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::Method;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tracing::Instrument;
use url::Url;

use super::api_error::{ApiError, Failure};
use super::body::RequestBody;
use super::identity::{Repository, RepositoryLocation};
use super::retry::{Replay, Retries};
use super::route::Route;
use super::token::find_token;
use super::transport::{ApiReply, Transport};
use crate::redact::{Redactor, Secrets};
use crate::support::console;
use crate::support::environment::variable;
use crate::support::error::{ErrorContext, Remedy, Result};

const TIMEOUT_VARIABLE: &str = "PRETAG_GITHUB_TIMEOUT";
/// GitHub itself ends a request after ten seconds, so there is no point in waiting much longer.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_TIMEOUT: Duration = Duration::from_secs(3600);
const MAX_JSON_BYTES: u64 = 64 << 20;
const MAX_PAGES: usize = 100;
const PAGE_SIZE: usize = 100;

/// A client for one repository on GitHub.
pub struct GitHub {
    pub repository: Repository,
    transport: Transport,
    /// The URL that ends in `/repos/OWNER/NAME`.
    repository_url: Url,
    graphql_url: Url,
    site: String,
    token: SecretString,
    secrets: Secrets,
    timeout: Duration,
}

struct ApiRequest<'a> {
    method: Method,
    route: &'a Route,
    body: Option<&'a RequestBody<'a>>,
    replay: Replay,
    max_reply_bytes: u64,
    /// The file that a successful reply is written to, instead of being held in memory.
    reply_file: Option<&'a Path>,
}

impl<'a> ApiRequest<'a> {
    fn get(route: &'a Route, max_reply_bytes: u64) -> Self {
        Self {
            method: Method::GET,
            route,
            body: None,
            replay: Replay::Safe,
            max_reply_bytes,
            reply_file: None,
        }
    }
}

impl GitHub {
    /// Finds the repository and a token for it. No request is sent yet.
    pub fn connect(root: &Path, secrets: &Secrets) -> Result<Self> {
        let location = RepositoryLocation::find(root)?;
        let site = location.site();
        let token = find_token(&site, secrets)?;
        let timeout = configured_timeout()?;
        Ok(Self {
            transport: Transport::new(&location.api, &token, timeout, secrets)?,
            repository_url: Route::new(format!("repos/{}", location.repository))
                .below(&location.api),
            graphql_url: location.graphql_url(),
            repository: location.repository,
            site,
            token,
            secrets: secrets.clone(),
            timeout,
        })
    }

    /// A redactor that knows the token, and every other secret met so far.
    pub fn redactor(&self) -> Redactor {
        self.secrets.redactor()
    }

    /// The environment that lets one git process use the token, on GitHub's site and nowhere else.
    pub fn git_env(&self) -> Vec<(String, String)> {
        let login =
            BASE64_STANDARD.encode(format!("x-access-token:{}", self.token.expose_secret()));
        // The empty value drops any header that a checkout has left behind, as GitHub refuses two.
        let headers = [String::new(), format!("Authorization: Basic {login}")];
        let inherited_count = variable("GIT_CONFIG_COUNT")
            .and_then(|count| count.parse::<u16>().ok())
            .map_or(0, usize::from);
        let count = inherited_count + headers.len();
        let mut env = vec![("GIT_CONFIG_COUNT".to_owned(), count.to_string())];
        for (index, header) in (inherited_count..).zip(headers) {
            let key = format!("http.{}/.extraheader", self.site);
            env.push((format!("GIT_CONFIG_KEY_{index}"), key));
            env.push((format!("GIT_CONFIG_VALUE_{index}"), header));
        }
        env
    }

    pub async fn get<T: DeserializeOwned>(&self, route: &Route) -> Result<T, ApiError> {
        let request = ApiRequest::get(route, MAX_JSON_BYTES);
        let reply = self.send(&request).await?;
        self.parse(&request, &reply)
    }

    /// Like [`Self::get`], but a 404 gives `None`.
    pub async fn find<T: DeserializeOwned>(&self, route: &Route) -> Result<Option<T>, ApiError> {
        match self.get(route).await {
            Ok(found) => Ok(Some(found)),
            Err(error) if error.status() == Some(404) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Reads every page of a list. A page is either a bare array, or an object with one array in it.
    pub async fn list<T: DeserializeOwned>(&self, route: &Route) -> Result<Vec<T>, ApiError> {
        let mut items = Vec::new();
        // Counting the pages keeps the token away from whatever URL the `Link` header names.
        for page in 1..=MAX_PAGES {
            let page_route = route
                .clone()
                .query("per_page", PAGE_SIZE)
                .query("page", page);
            let request = ApiRequest::get(&page_route, MAX_JSON_BYTES);
            let reply = self.send(&request).await?;
            let array = match self.parse(&request, &reply)? {
                Value::Object(fields) => fields
                    .into_values()
                    .find(Value::is_array)
                    .unwrap_or_default(),
                other => other,
            };
            let page_items: Vec<T> =
                serde_json::from_value(array).map_err(|cause| self.unusable(&request, &cause))?;
            items.extend(page_items);
            if !reply.has_next_page() {
                return Ok(items);
            }
        }
        let failure = Failure::Unusable(format!("the list has more than {MAX_PAGES} pages"));
        Err(self.error(&Method::GET, route, failure))
    }

    /// Sends `body` and parses the reply. An empty reply reads as JSON's `null`.
    pub async fn write<T: DeserializeOwned>(
        &self,
        method: Method,
        route: &Route,
        body: &RequestBody<'_>,
        replay: Replay,
    ) -> Result<T, ApiError> {
        let request = ApiRequest {
            method,
            route,
            body: Some(body),
            replay,
            max_reply_bytes: MAX_JSON_BYTES,
            reply_file: None,
        };
        let reply = self.send(&request).await?;
        self.parse(&request, &reply)
    }

    pub async fn download(&self, route: &Route, max_bytes: u64, to: &Path) -> Result<(), ApiError> {
        let request = ApiRequest {
            reply_file: Some(to),
            ..ApiRequest::get(route, max_bytes)
        };
        self.send(&request).await.map(drop)
    }

    /// How long to wait before polling again, after this many polls. By default the pause starts
    /// at zero and grows by a second each time, up to ten.
    pub(super) fn poll_pause(&self, polls: u32) -> Duration {
        self.pause_unit() * polls.min(10)
    }

    /// The unit of every pause: a second, or less in proportion when the timeout is shortened.
    fn pause_unit(&self) -> Duration {
        self.timeout.min(DEFAULT_TIMEOUT) / 15
    }

    /// Sends the request, and sends it again for as long as [`Retries`] allows.
    async fn send(&self, request: &ApiRequest<'_>) -> Result<ApiReply, ApiError> {
        let method = &request.method;
        let route = request.route;
        let url = if route.is_graphql {
            self.graphql_url.clone()
        } else {
            route.below(&self.repository_url)
        };
        let span = tracing::debug_span!("request", %method, path = route.path());
        let mut retries = Retries::new(request.replay, self.pause_unit() / 2);
        loop {
            let exchange = self.transport.exchange(
                method,
                url.clone(),
                request.body,
                request.max_reply_bytes,
                request.reply_file,
            );
            let failure = match exchange.instrument(span.clone()).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            tracing::debug!(?failure, "GitHub");
            let Some(pause) = retries.pause_after(&failure) else {
                return Err(self.error(method, route, failure));
            };
            if matches!(failure, Failure::RateLimited(_)) {
                let pause = humantime::format_duration(pause);
                console::note(format!("Waiting {pause} for GitHub's rate limit"));
            }
            tokio::time::sleep(pause).await;
        }
    }

    fn parse<T: DeserializeOwned>(
        &self,
        request: &ApiRequest,
        reply: &ApiReply,
    ) -> Result<T, ApiError> {
        let body = reply.body.trim_ascii();
        let json = if body.is_empty() { b"null" } else { body };
        serde_json::from_slice(json).map_err(|cause| self.unusable(request, &cause))
    }

    fn unusable(&self, request: &ApiRequest, cause: &serde_json::Error) -> ApiError {
        let failure = Failure::Unusable(cause.to_string());
        self.error(&request.method, request.route, failure)
    }

    pub(super) fn error(&self, method: &Method, route: &Route, failure: Failure) -> ApiError {
        ApiError {
            method: method.clone(),
            repository: self.repository.to_string(),
            path: route.path().to_owned(),
            failure,
        }
    }
}

fn configured_timeout() -> Result<Duration> {
    let Some(text) = variable(TIMEOUT_VARIABLE) else {
        return Ok(DEFAULT_TIMEOUT);
    };
    let timeout = humantime::parse_duration(&text)
        .or_usage(|| TIMEOUT_VARIABLE)
        .remedy("write it like `30s`")?;
    Ok(timeout.min(MAX_TIMEOUT))
}
