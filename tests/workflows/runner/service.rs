//! The part of GitHub that a runner talks to during a job, on loopback.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{Method, StatusCode, Uri};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

/// What the runner has sent about its job.
#[derive(Default)]
pub struct Reported {
    pub log: String,
    pub summary: String,
    /// The job's conclusion, outputs and steps.
    pub completion: Value,
}

struct Shared {
    url: String,
    /// Holds `NAME.tar.gz` for each action.
    archives: PathBuf,
    reported: Mutex<Reported>,
}

pub struct Service {
    shared: Arc<Shared>,
    _runtime: Runtime,
}

impl Service {
    pub fn start(archives: PathBuf) -> Self {
        let runtime = Runtime::new().unwrap();
        let listener = runtime
            .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
            .unwrap();
        let shared = Arc::new(Shared {
            url: format!("http://{}/", listener.local_addr().unwrap()),
            archives,
            reported: Mutex::default(),
        });
        let router = axum::Router::new()
            .fallback(answer)
            .with_state(Arc::clone(&shared));
        runtime.spawn(async { axum::serve(listener, router).await });
        Self {
            shared,
            _runtime: runtime,
        }
    }

    pub fn url(&self) -> &str {
        &self.shared.url
    }

    pub fn take_reported(&self) -> Reported {
        std::mem::take(&mut self.shared.reported.lock().unwrap())
    }
}

async fn answer(
    State(shared): State<Arc<Shared>>,
    method: Method,
    uri: Uri,
    body: Bytes,
) -> (StatusCode, [(&'static str, &'static str); 1], Vec<u8>) {
    let json_type = [("content-type", "application/json")];
    let path = uri.path();
    let mut reported = shared.reported.lock().unwrap();
    if method == Method::GET {
        let archive = std::fs::read(shared.archives.join(&path[1..])).unwrap();
        return (StatusCode::OK, json_type, archive);
    }
    if method == Method::PUT {
        match path {
            "/job" => reported.log += &String::from_utf8_lossy(&body),
            "/summary" => reported.summary += &String::from_utf8_lossy(&body),
            _ => {}
        }
        return (StatusCode::CREATED, json_type, Vec::new());
    }
    let request: Value = serde_json::from_slice(&body).unwrap_or_default();
    let reply = if path.contains("runnerresolve") {
        resolve_actions(&request, &shared.url)
    } else if path.ends_with("completejob") {
        reported.completion = request;
        json!({})
    } else {
        let log = if path.contains("JobLogs") {
            "job"
        } else {
            "step"
        };
        json!({
            "ok": true,
            "logs_url": format!("{}{log}?signed", shared.url),
            "summary_url": format!("{}summary?signed", shared.url),
            "blob_storage_type": "plain",
            "soft_size_limit": 1 << 20,
        })
    };
    (StatusCode::OK, json_type, reply.to_string().into())
}

/// Says where each action that the job uses can be downloaded.
fn resolve_actions(request: &Value, url: &str) -> Value {
    let mut resolved = json!({});
    for wanted in request["actions"].as_array().unwrap() {
        let action = wanted["action"].as_str().unwrap();
        let version = wanted["version"].as_str().unwrap();
        let (_, name) = action.split_once('/').unwrap();
        resolved[format!("{action}@{version}")] = json!({
            "name": action,
            "resolved_name": action,
            "version": version,
            "resolved_sha": version,
            "tar_url": format!("{url}{name}.tar.gz"),
            "authentication": { "token": "made-up-download-token", "expires_at": "2099-01-01T00:00:00Z" },
        });
    }
    json!({ "actions": resolved })
}
