//! Requests to one repository, through octocrab, with the limits and retries that it leaves out.

use std::path::Path;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{ACCEPT, LINK, LOCATION};
use http::{HeaderMap, Method};
use octocrab::Octocrab;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tracing::Instrument;
use url::Url;

use super::api_error::{self, ApiError, Failure};
use super::body::{Body, Input, Variables};
use super::identity::{self, Identity, Repository};
use super::retry::{self, Replay, Retries};
use super::route::Route;
use crate::redact::{Redactor, Secrets};
use crate::support::console;
use crate::support::environment::variable;
use crate::support::error::{Cause, Error, Remedy, Result, chain};

const TIMEOUT_VARIABLE: &str = "PRETAG_GITHUB_TIMEOUT";
/// GitHub itself ends a request after ten seconds.
const TIMEOUT: Duration = Duration::from_secs(15);
const MAX_TIMEOUT: Duration = Duration::from_secs(3600);
/// A reply that never falls silent may still take only this many timeouts.
const TIMEOUTS_PER_REPLY: u32 = 60;
const MAX_JSON_BYTES: u64 = 64 << 20;
const MAX_REDIRECTS: usize = 5;
const MAX_PAGES: usize = 100;
const PAGE_SIZE: usize = 100;

pub struct GitHub {
    pub repository: Repository,
    octocrab: Octocrab,
    /// For redirects to other origins, which must not see the token.
    anonymous: reqwest::Client,
    /// `…/repos/OWNER/NAME`.
    base: Url,
    graphql: Url,
    site: String,
    token: SecretString,
    secrets: Secrets,
    timeout: Duration,
}

struct Request<'a> {
    method: Method,
    route: &'a Route,
    body: Option<&'a Body<'a>>,
    replay: Replay,
    max_bytes: u64,
}

impl<'a> Request<'a> {
    fn read(route: &'a Route, max_bytes: u64) -> Self {
        Self {
            method: Method::GET,
            route,
            body: None,
            replay: Replay::Safe,
            max_bytes,
        }
    }
}

struct Reply {
    headers: HeaderMap,
    body: Vec<u8>,
}

impl GitHub {
    /// Finds the repository and the token in the environment, else in `gh`'s login. Sends nothing yet.
    pub fn connect(root: &Path, secrets: &Secrets) -> Result<Self> {
        let identity = Identity::find(root)?;
        let token = match identity::environment_token(secrets)? {
            Some(token) => token,
            None => identity::login_token(&identity.site(), secrets)?.ok_or_else(|| {
                Error::usage("no GitHub token")
                    .remedy("set GITHUB_TOKEN or GH_TOKEN, or run `gh auth login`")
            })?,
        };
        Self::new(identity, token, secrets.clone())
    }

    fn new(identity: Identity, token: SecretString, secrets: Secrets) -> Result<Self> {
        let failed = || "cannot set up the GitHub client";
        let timeout = timeout()?;
        let anonymous = crate::support::http::client(timeout)
            .timeout(timeout * TIMEOUTS_PER_REPLY)
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .or_internal(failed)?;
        let octocrab = Octocrab::builder()
            // Every address is whole, and octocrab would put a path prefix before GraphQL's too.
            .base_uri(identity.api.origin().ascii_serialization())
            .or_usage(|| "GITHUB_API_URL")?
            .personal_token(token.clone())
            .build_with_reqwest(anonymous.clone())
            .or_internal(failed)?;
        Ok(Self {
            base: Route::new(format!("repos/{}", identity.repository)).below(&identity.api),
            graphql: identity.graphql(),
            site: identity.site(),
            repository: identity.repository,
            octocrab,
            anonymous,
            token,
            secrets,
            timeout,
        })
    }

    /// Knows the token, and every other secret met so far.
    pub fn redactor(&self) -> Redactor {
        self.secrets.redactor()
    }

    /// The environment that lets one git process use the token, on GitHub's site and nowhere else.
    pub fn git_env(&self) -> Vec<(String, String)> {
        let login =
            BASE64_STANDARD.encode(format!("x-access-token:{}", self.token.expose_secret()));
        // The empty value drops a header that a checkout has left behind: GitHub refuses two.
        let values = [String::new(), format!("Authorization: Basic {login}")];
        let inherited: usize = variable("GIT_CONFIG_COUNT")
            .and_then(|count| count.parse::<u16>().ok())
            .map_or(0, usize::from);
        let count = (inherited + values.len()).to_string();
        let mut env = vec![("GIT_CONFIG_COUNT".to_owned(), count)];
        for (index, value) in (inherited..).zip(values) {
            let key = format!("http.{}/.extraheader", self.site);
            env.push((format!("GIT_CONFIG_KEY_{index}"), key));
            env.push((format!("GIT_CONFIG_VALUE_{index}"), value));
        }
        env
    }

    pub async fn get<T: DeserializeOwned>(&self, route: &Route) -> Result<T, ApiError> {
        let request = Request::read(route, MAX_JSON_BYTES);
        let reply = self.send(&request).await?;
        self.parse(&request, &reply)
    }

    /// Like [`Self::get`], with `None` for a 404.
    pub async fn find<T: DeserializeOwned>(&self, route: &Route) -> Result<Option<T>, ApiError> {
        match self.get(route).await {
            Err(error) if error.status() == Some(404) => Ok(None),
            found => found.map(Some),
        }
    }

    /// Every page of a list, whether it is a bare array or the one array in an object.
    pub async fn list<T: DeserializeOwned>(&self, route: &Route) -> Result<Vec<T>, ApiError> {
        let mut items = Vec::new();
        for page in 1..=MAX_PAGES {
            // Counting pages keeps the token away from whatever address `Link` names.
            let route = route
                .clone()
                .query("per_page", PAGE_SIZE)
                .query("page", page);
            let request = Request::read(&route, MAX_JSON_BYTES);
            let reply = self.send(&request).await?;
            let array = match self.parse(&request, &reply)? {
                Value::Object(fields) => fields.into_values().find(Value::is_array),
                other => Some(other),
            };
            let found: Vec<T> = serde_json::from_value(array.unwrap_or_default())
                .map_err(|cause| self.error(&request, Failure::Unusable(cause.to_string())))?;
            items.extend(found);
            let links = reply.headers.get_all(LINK);
            let mut links = links.iter().filter_map(|link| link.to_str().ok());
            if !links.any(|link| link.contains("rel=\"next\"")) {
                return Ok(items);
            }
        }
        let failure = Failure::Unusable(format!("the list has more than {MAX_PAGES} pages"));
        Err(self.error(&Request::read(route, 0), failure))
    }

    /// An empty reply reads as JSON's `null`.
    pub async fn write<T: DeserializeOwned>(
        &self,
        method: Method,
        route: &Route,
        body: &Body<'_>,
        replay: Replay,
    ) -> Result<T, ApiError> {
        let request = Request {
            method,
            route,
            body: Some(body),
            replay,
            max_bytes: MAX_JSON_BYTES,
        };
        let reply = self.send(&request).await?;
        self.parse(&request, &reply)
    }

    /// GraphQL refuses with status 200, and a list of errors.
    pub(super) async fn mutate(
        &self,
        query: &'static str,
        input: Input<'_>,
    ) -> Result<(), ApiError> {
        let route = Route::graphql();
        let variables = Variables { input };
        let body = Body::Mutation { query, variables };
        let reply: Value = self
            .write(Method::POST, &route, &body, Replay::Safe)
            .await?;
        let messages = api_error::details(&reply);
        let failure = match messages.is_empty() {
            true if reply["data"].is_object() => return Ok(()),
            true => Failure::Unusable("it holds no data".into()),
            false => Failure::Refused {
                status: 200,
                messages,
            },
        };
        let request = Request {
            method: Method::POST,
            ..Request::read(&route, 0)
        };
        Err(self.error(&request, failure))
    }

    pub async fn download(&self, route: &Route, max_bytes: u64) -> Result<Vec<u8>, ApiError> {
        Ok(self.send(&Request::read(route, max_bytes)).await?.body)
    }

    /// The unit of every pause: a second, or less when the timeout has been shortened.
    pub(super) fn beat(&self) -> Duration {
        self.timeout.min(TIMEOUT) / 15
    }

    async fn send(&self, request: &Request<'_>) -> Result<Reply, ApiError> {
        let span =
            tracing::debug_span!("request", method = %request.method, path = request.route.path());
        let mut retries = Retries::new(request.replay, self.beat() / 2);
        loop {
            let failure = match self.attempt(request).instrument(span.clone()).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            tracing::debug!(?failure, "GitHub");
            let Some(pause) = retries.after(&failure) else {
                return Err(self.error(request, failure));
            };
            if matches!(failure, Failure::RateLimited(_)) {
                let pause = humantime::format_duration(pause);
                console::note(format!("Waiting {pause} for GitHub's rate limit"));
            }
            tokio::time::sleep(pause).await;
        }
    }

    async fn attempt(&self, request: &Request<'_>) -> Result<Reply, Failure> {
        let mut url = if request.route.is_graphql {
            self.graphql.clone()
        } else {
            request.route.below(&self.base)
        };
        tracing::debug!("{} {url}", request.method);
        for _ in 0..=MAX_REDIRECTS {
            let response = self.open(request, &url).await?;
            let location = response.headers().get(LOCATION);
            let next = location.and_then(|location| url.join(location.to_str().ok()?).ok());
            // A redirected write would turn into a read, and seem to have succeeded.
            let follows = request.method == Method::GET && response.status().is_redirection();
            match next {
                Some(next) if follows => url = next,
                _ => return receive(response, request.max_bytes, &self.redactor()).await,
            }
        }
        Err(Failure::Unusable("it redirects without end".into()))
    }

    async fn open(&self, request: &Request<'_>, url: &Url) -> Result<reqwest::Response, Failure> {
        if url.origin() != self.base.origin() {
            let response = self.anonymous.get(url.clone()).send().await;
            // The address is signed, which makes it a credential.
            return response.map_err(|cause| transport(&cause.without_url()));
        }
        let head = http::Request::builder()
            .method(request.method.clone())
            .uri(url.as_str())
            .header(ACCEPT, "application/vnd.github+json");
        let sent = self.octocrab.build_request(head, request.body);
        let sent = sent.map_err(|cause| Failure::Unreachable(chain(&cause)))?;
        match self.octocrab.execute(sent).await {
            Ok(response) => Ok(response.map(reqwest::Body::wrap).into()),
            Err(cause) => Err(transport(&cause)),
        }
    }

    fn parse<T: DeserializeOwned>(&self, request: &Request, reply: &Reply) -> Result<T, ApiError> {
        let body = reply.body.trim_ascii();
        serde_json::from_slice(if body.is_empty() { b"null" } else { body })
            .map_err(|cause| self.error(request, Failure::Unusable(cause.to_string())))
    }

    fn error(&self, request: &Request, failure: Failure) -> ApiError {
        ApiError {
            method: request.method.clone(),
            repository: self.repository.to_string(),
            path: request.route.path().to_owned(),
            failure,
        }
    }
}

async fn receive(
    mut response: reqwest::Response,
    max_bytes: u64,
    redactor: &Redactor,
) -> Result<Reply, Failure> {
    let mut body = Vec::new();
    while let Some(chunk) = response
        .chunk()
        .await
        .map_err(|cause| transport(&cause.without_url()))?
    {
        if (body.len() + chunk.len()) as u64 > max_bytes {
            let limit = max_bytes >> 20;
            return Err(Failure::Unusable(format!("it is larger than {limit} MiB")));
        }
        body.extend(chunk);
    }
    let headers = std::mem::take(response.headers_mut());
    if response.status().is_success() {
        return Ok(Reply { headers, body });
    }
    let now = chrono::Utc::now().timestamp().unsigned_abs();
    let messages = api_error::messages(&body, redactor);
    Err(retry::refusal(
        response.status().as_u16(),
        &headers,
        messages,
        now,
    ))
}

/// Finds reqwest's own error below octocrab's layers, which add nothing to it.
fn transport(error: &(dyn std::error::Error + 'static)) -> Failure {
    let mut causes = std::iter::successors(Some(error), |cause| cause.source());
    match causes.find_map(|cause| cause.downcast_ref::<reqwest::Error>()) {
        Some(cause) if cause.is_connect() => Failure::Unreachable(chain(cause)),
        Some(cause) => Failure::Lost(chain(cause)),
        None => Failure::Lost(chain(error)),
    }
}

fn timeout() -> Result<Duration> {
    let Some(text) = variable(TIMEOUT_VARIABLE) else {
        return Ok(TIMEOUT);
    };
    humantime::parse_duration(&text)
        .map(|timeout| timeout.min(MAX_TIMEOUT))
        .or_usage(|| TIMEOUT_VARIABLE)
        .remedy("write it like `30s`")
}
