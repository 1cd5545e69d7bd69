//! What the stand-in knows, and which handler answers a request.

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::actions::Actions;
use super::issues::Issue;
use super::pulls::Pull;
use super::server::{Exchange, Fault, Trigger};
use super::settings::Settings;
use super::{REPOSITORY, shapes};

#[derive(Default)]
pub struct State {
    /// The repository setting that keeps Actions from opening pull requests.
    pub forbids_pulls: bool,
    /// Permissions that the token lacks for writing.
    pub denied: Vec<&'static str>,
    /// Whether a branch may not be moved to other workflow files, as is reported of GitHub.
    pub guards_workflows: bool,
    /// A rule against force-pushes.
    pub forbids_force: bool,
    /// The methods with which auto-merge may be turned on.
    pub auto_merges: Vec<&'static str>,
    pub settings: Settings,
    pub actions: Actions,
    pub(super) bare: PathBuf,
    pub(super) site: String,
    pub(super) prefix: String,
    /// The second port, which serves artifacts.
    pub(super) storage: String,
    pub pulls: Vec<Pull>,
    pub issues: Vec<Issue>,
    pub(super) statuses: Vec<Value>,
    pub(super) faults: Vec<(Trigger, Fault)>,
    pub(super) received: usize,
    pub(super) log: Vec<Exchange>,
}

pub struct Call {
    pub method: String,
    /// Decoded, and without the prefix.
    pub path: String,
    pub query: HashMap<String, String>,
    pub body: Value,
}

impl Call {
    /// A string field that the request must have.
    pub fn text(&self, field: &str) -> Result<&str, Answer> {
        let missing = || {
            Answer::error(
                422,
                &format!("Invalid request.\n\n\"{field}\" wasn't supplied."),
            )
        };
        self.body[field].as_str().ok_or_else(missing)
    }
}

pub struct Answer {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Value,
}

/// Both sides are answers; the split lets a handler refuse with `?`.
pub type Handled = Result<Answer, Answer>;

impl Answer {
    pub fn new(status: u16, body: Value) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body,
        }
    }

    pub fn error(status: u16, message: &str) -> Self {
        let docs = "https://docs.github.com/rest";
        Self::new(
            status,
            json!({"message": message, "documentation_url": docs}),
        )
    }

    pub fn not_found() -> Self {
        Self::error(404, "Not Found")
    }

    /// A 422 whose real reason is in `errors[]`.
    pub fn invalid(message: &str) -> Self {
        let mut answer = Self::error(422, "Validation Failed");
        answer.body["errors"] = json!([{"code": "custom", "message": message}]);
        answer
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

impl State {
    pub(super) fn answer(&mut self, call: &Call) -> Handled {
        if call.path == "/graphql" {
            return Ok(self.graphql(call));
        }
        let below = call.path.strip_prefix(&format!("/repos/{REPOSITORY}"));
        let Some(below) = below else {
            return self.elsewhere(call);
        };
        let parts: Vec<_> = below.split('/').skip(1).collect();
        let permission = match parts.first().copied() {
            Some("issues") if parts.len() <= 2 => "issues",
            Some("pulls" | "issues") => "pull-requests",
            Some(same @ ("statuses" | "actions")) => same,
            _ => "contents",
        };
        if call.method != "GET" && self.denied.contains(&permission) {
            return Err(Answer::error(403, "Resource not accessible by integration"));
        }
        if call.method == "GET"
            && let Some(answer) = self.setting(&parts, call)
        {
            return answer;
        }
        match (call.method.as_str(), parts.as_slice()) {
            ("GET", []) => Ok(Answer::new(200, self.repository())),
            ("GET", ["git", "ref", name @ ..]) => self.reference(200, &name.join("/")),
            ("POST", ["git", "refs"]) => self.create_ref(call),
            ("PATCH", ["git", "refs", name @ ..]) => self.update_ref(&name.join("/"), call),
            ("DELETE", ["git", "refs", name @ ..]) => self.delete_ref(&name.join("/")),
            ("POST", ["git", "blobs"]) => self.create_blob(call),
            ("POST", ["git", "trees"]) => self.create_tree(call),
            ("POST", ["git", "commits"]) => self.create_commit(call),
            ("GET", ["git", "commits", sha]) => self.commit(200, sha),
            ("POST", ["statuses", sha]) => self.create_status(sha, call),
            ("GET", ["pulls"]) => self.list_pulls(call),
            ("POST", ["pulls"]) => self.create_pull(call),
            ("GET" | "PATCH", ["pulls", number]) => self.update_pull(number, call),
            ("POST", ["pulls", number, "requested_reviewers"]) => {
                self.request_reviewers(number, call)
            }
            ("GET", ["pulls", number, "reviews"]) => self.list_reviews(number),
            ("POST", ["issues", number, "labels"]) => self.add_labels(number, call),
            ("GET", ["issues"]) => self.list_issues(call),
            ("POST", ["issues"]) => self.create_issue(call),
            ("PATCH", ["issues", number]) => self.update_issue(number, call),
            (_, ["actions", rest @ ..]) => self.answer_actions(rest, call),
            _ => Err(Answer::not_found()),
        }
    }

    /// One page of a list, as a bare array or under `key`.
    pub(super) fn page(&self, call: &Call, key: Option<&str>, items: Vec<Value>) -> Handled {
        let number = |name, default| call.query.get(name).map_or(default, |n| n.parse().unwrap());
        let (size, page): (usize, usize) = (number("per_page", 30).min(100), number("page", 1));
        let shown: Vec<_> = items.iter().skip(size * (page - 1)).take(size).collect();
        let body = match key {
            Some(key) => json!({"total_count": items.len(), key: shown}),
            None => json!(shown),
        };
        let answer = Answer::new(200, body);
        if size * page >= items.len() {
            return Ok(answer);
        }
        let address = format!("{}{}{}", self.site, self.prefix, call.path);
        let link = format!(
            "<{address}?per_page={size}&page={}>; rel=\"next\"",
            page + 1
        );
        Ok(answer.header("link", link))
    }

    fn create_status(&mut self, sha: &str, call: &Call) -> Handled {
        if !self.has(sha, "commit") {
            return Err(Answer::error(
                422,
                &format!("No commit found for SHA: {sha}"),
            ));
        }
        let description = call.text("description").unwrap_or_default();
        if description.chars().count() > 140 {
            return Err(Answer::invalid(
                "description is too long (maximum is 140 characters)",
            ));
        }
        let mut posted = call.body.clone();
        posted["sha"] = sha.into();
        self.statuses.push(posted);
        Ok(Answer::new(201, shapes::status(&self.site, &call.body)))
    }

    pub(super) fn has(&self, sha: &str, kind: &str) -> bool {
        self.git(&["cat-file", "-t", sha]).as_deref() == Ok(kind)
    }

    /// Where a ref such as `heads/main` points.
    pub fn tip(&self, name: &str) -> Option<String> {
        let name = format!("refs/{name}");
        self.git(&["show-ref", "--verify", "--hash", &name]).ok()
    }

    pub(super) fn is_ancestor(&self, older: &str, newer: &str) -> bool {
        let args = ["merge-base", "--is-ancestor", older, newer];
        self.git(&args).is_ok()
    }

    pub(super) fn git_command(&self) -> Command {
        let mut git = Command::new("git");
        git.env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_DIR", &self.bare)
            .args(["-c", "user.name=github-actions[bot]"])
            .args(["-c", "user.email=bot@example.invalid"]);
        git
    }

    pub(super) fn git(&self, args: &[&str]) -> Result<String, String> {
        self.git_with(args, b"")
    }

    pub(super) fn git_with(&self, args: &[&str], input: &[u8]) -> Result<String, String> {
        let output = feed(self.git_command().args(args), input)?;
        Ok(String::from_utf8_lossy(&output).trim().to_owned())
    }
}

/// A command's stdout, or its stderr if it fails.
pub(super) fn feed(command: &mut Command, input: &[u8]) -> Result<Vec<u8>, String> {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = piped.stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into_owned())
    }
}
