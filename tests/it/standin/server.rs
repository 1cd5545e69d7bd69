//! The HTTP side: authentication, injected faults, the request log, and git's smart protocol.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State as Shared};
use axum::http::request::Parts;
use axum::response::Response;
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use serde::Serialize;
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};

use super::state::{Answer, Call, State, feed};
use super::{REPOSITORY, TOKEN};

type Hub = Arc<Mutex<State>>;
pub type Hook = Box<dyn FnOnce() + Send>;

pub enum Fault {
    /// This status and message, and nothing done.
    Refuse(u16, &'static str),
    /// The write is made, then answered with this status.
    FailAfter(u16),
    /// The write is made, then the connection is dropped.
    LoseReply,
    /// This status with `retry-after` in seconds, and nothing done.
    RetryAfter(u16, u64),
    /// 403 with `x-ratelimit-remaining: 0` and a reset this many seconds away.
    QuotaSpent(i64),
    /// Nothing done and nothing said.
    Hang,
    /// Runs before the request is served as usual: the place to win a race.
    Before(Hook),
    /// Runs once the write is made and before the reply: the place to kill the client.
    After(Hook),
}

pub enum Trigger {
    Number(usize),
    Request(&'static str, &'static str),
}

#[derive(Debug, Clone, Serialize)]
pub struct Exchange {
    pub method: String,
    /// Decoded, without the prefix and the query.
    pub path: String,
    pub query: String,
    pub request: Value,
    /// 0 when the stand-in hung.
    pub status: u16,
    pub response: Value,
}

pub fn start(bare: PathBuf, prefix: &str) -> (Runtime, Hub) {
    let mut builder = Builder::new_multi_thread();
    let runtime = builder.worker_threads(1).enable_all().build().unwrap();
    let hub = Hub::default();
    let listen = |router: Router<Hub>| {
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0"));
        let listener = listener.unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let router = router.layer(DefaultBodyLimit::disable());
        runtime.spawn(axum::serve(listener, router.with_state(hub.clone())).into_future());
        address
    };
    *hub.lock().unwrap() = State {
        bare,
        prefix: prefix.to_owned(),
        site: listen(Router::new().fallback(site)),
        storage: listen(Router::new().fallback(storage)),
        ..State::default()
    };
    (runtime, hub)
}

async fn site(Shared(hub): Shared<Hub>, head: Parts, body: Bytes) -> Response {
    let served = tokio::task::spawn_blocking(move || {
        if head.uri.path().starts_with(&format!("/{REPOSITORY}.git/")) {
            Ending::Reply(smart_http(&hub, &head, &body))
        } else {
            api(&hub, &head, &body)
        }
    });
    match served.await.unwrap() {
        Ending::Reply(response) => response,
        Ending::Silence => std::future::pending().await,
        // Unwinding ends the connection's task, without the noise of a panic.
        Ending::Drop => std::panic::resume_unwind(Box::new(())),
    }
}

enum Ending {
    Reply(Response),
    Silence,
    Drop,
}

fn api(hub: &Hub, head: &Parts, body: &[u8]) -> Ending {
    let query = head.uri.query().unwrap_or_default();
    let path = percent_decode_str(head.uri.path()).decode_utf8_lossy();
    let prefix = hub.lock().unwrap().prefix.clone();
    // GraphQL lies beside `/api/v3`, not below it.
    let prefix = if path.ends_with("/graphql") {
        prefix.trim_end_matches("/v3")
    } else {
        &prefix
    };
    let Some(path) = path.strip_prefix(prefix) else {
        return Ending::Reply(respond(Answer::not_found()));
    };
    let call = Call {
        method: head.method.to_string(),
        path: path.to_owned(),
        query: url::form_urlencoded::parse(query.as_bytes())
            .into_owned()
            .collect(),
        body: serde_json::from_slice(body).unwrap_or_default(),
    };
    let serve = || {
        if header(head, "authorization") == format!("Bearer {TOKEN}") {
            hub.lock()
                .unwrap()
                .answer(&call)
                .unwrap_or_else(|refusal| refusal)
        } else {
            Answer::error(401, "Bad credentials")
        }
    };
    let log = |answer: Answer| {
        hub.lock().unwrap().keep(Exchange {
            method: call.method.clone(),
            path: call.path.clone(),
            query: query.to_owned(),
            request: call.body.clone(),
            status: answer.status,
            response: answer.body.clone(),
        });
        answer
    };
    let limit = "API rate limit exceeded";
    let fault = hub.lock().unwrap().take_fault(&call);
    let answer = match fault {
        None => log(serve()),
        Some(Fault::Refuse(status, message)) => log(Answer::error(status, message)),
        Some(Fault::RetryAfter(status, seconds)) => {
            log(Answer::error(status, limit).header("retry-after", seconds))
        }
        Some(Fault::QuotaSpent(seconds)) => log(Answer::error(403, limit)
            .header("x-ratelimit-remaining", 0)
            .header(
                "x-ratelimit-reset",
                chrono::Utc::now().timestamp() + seconds,
            )),
        Some(Fault::FailAfter(status)) => {
            log(serve());
            Answer::error(status, "Server Error")
        }
        Some(Fault::LoseReply) => {
            log(serve());
            return Ending::Drop;
        }
        Some(Fault::Hang) => {
            log(Answer::new(0, Value::Null));
            return Ending::Silence;
        }
        Some(Fault::Before(hook)) => {
            hook();
            log(serve())
        }
        Some(Fault::After(hook)) => {
            let answer = log(serve());
            hook();
            answer
        }
    };
    Ending::Reply(respond(answer))
}

impl State {
    fn take_fault(&mut self, call: &Call) -> Option<Fault> {
        self.received += 1;
        let due = self.faults.iter().position(|(trigger, _)| match trigger {
            Trigger::Number(number) => *number == self.received,
            Trigger::Request(method, path) => call.method == *method && call.path.contains(path),
        })?;
        Some(self.faults.remove(due).1)
    }

    /// With `PRETAG_TEST_EXCHANGES` naming a folder, `.ci/run` gets a copy to validate.
    fn keep(&mut self, exchange: Exchange) {
        if let Some(folder) = std::env::var_os("PRETAG_TEST_EXCHANGES") {
            let name = format!(
                "{}-{}.jsonl",
                std::process::id(),
                self.site.rsplit(':').next().unwrap()
            );
            let mut options = std::fs::File::options();
            let file = options
                .create(true)
                .append(true)
                .open(Path::new(&folder).join(name));
            let line = serde_json::to_string(&exchange).unwrap() + "\n";
            file.unwrap().write_all(line.as_bytes()).unwrap();
        }
        self.log.push(exchange);
    }
}

/// The artifact store, which takes a token for a broken signature.
async fn storage(Shared(hub): Shared<Hub>, head: Parts) -> Response {
    if head.headers.contains_key("authorization") {
        return respond(Answer::error(
            403,
            "Server failed to authenticate the request",
        ));
    }
    if let Some(id) = head.uri.path().strip_prefix("/logs/") {
        return Response::new(hub.lock().unwrap().job_log(id).unwrap().clone().into());
    }
    match hub.lock().unwrap().artifact(&head.uri.path()[1..]) {
        Some(artifact) => Response::new(artifact.zip.clone().into()),
        None => respond(Answer::not_found()),
    }
}

/// A private repository's git endpoint, served by git's own CGI program.
fn smart_http(hub: &Hub, head: &Parts, body: &[u8]) -> Response {
    let login = BASE64_STANDARD.encode(format!("x-access-token:{TOKEN}"));
    let given: Vec<_> = head.headers.get_all("authorization").iter().collect();
    if given.len() != 1 || !given[0].as_bytes().ends_with(login.as_bytes()) {
        return respond(Answer::error(401, "Bad credentials").header("www-authenticate", "Basic"));
    }
    let mut git = hub.lock().unwrap().git_command();
    let root = hub
        .lock()
        .unwrap()
        .bare
        .ancestors()
        .nth(2)
        .unwrap()
        .to_owned();
    git.arg("http-backend").env("GIT_PROJECT_ROOT", root).envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REMOTE_USER", "x-access-token"),
        ("REQUEST_METHOD", head.method.as_str()),
        ("PATH_INFO", head.uri.path()),
        ("QUERY_STRING", head.uri.query().unwrap_or_default()),
        ("CONTENT_TYPE", header(head, "content-type")),
        ("HTTP_CONTENT_ENCODING", header(head, "content-encoding")),
        ("GIT_PROTOCOL", header(head, "git-protocol")),
    ]);
    let output = feed(&mut git, body).unwrap();
    let end = memchr::memmem::find(&output, b"\r\n\r\n").unwrap();
    let mut response = Response::builder();
    for line in str::from_utf8(&output[..end]).unwrap().lines() {
        response = match line.split_once(": ").unwrap() {
            ("Status", status) => response.status(&status[..3]),
            (name, value) => response.header(name, value),
        };
    }
    response.body(output[end + 4..].to_vec().into()).unwrap()
}

fn header<'a>(head: &'a Parts, name: &str) -> &'a str {
    head.headers
        .get(name)
        .map_or("", |value| value.to_str().unwrap())
}

fn respond(answer: Answer) -> Response {
    let mut response = Response::builder().status(answer.status);
    for (name, value) in answer.headers {
        response = response.header(name, value);
    }
    match answer.body {
        Value::Null => response.body(Body::empty()),
        body => response
            .header("content-type", "application/json")
            .body(body.to_string().into()),
    }
    .unwrap()
}
