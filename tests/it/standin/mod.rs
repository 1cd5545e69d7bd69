//! A stateful GitHub on loopback, over a real bare repository, that refuses what GitHub refuses.

mod actions;
mod git_data;
mod graphql;
mod issues;
mod pulls;
mod server;
mod settings;
mod shapes;
mod state;

use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::Value;
use tokio::runtime::Runtime;

use crate::support::Sandbox;
pub use actions::{Artifact, Run};
pub use pulls::Pull;
use server::Trigger;
pub use server::{Exchange, Fault};
pub use state::State;

pub const REPOSITORY: &str = "acme/widget";
/// Made up, in the long shape that GitHub gives to workflow and App tokens.
pub const TOKEN: &str =
    "ghs_123_madeUpHeaderQ7zP4kW9xVb3Tm8w.madeUpClaimsLd2Hs6Jf5Rn1Yc0Gu.madeUpSig-E5a_K8";

pub struct StandIn {
    state: Arc<Mutex<State>>,
    _runtime: Runtime,
}

impl StandIn {
    /// Becomes the sandbox's `origin`, and takes its `main` if it has a commit.
    pub fn start(sandbox: &Sandbox) -> Self {
        Self::start_at(sandbox, "")
    }

    /// With the API below a prefix such as `/api/v3`.
    pub fn start_at(sandbox: &Sandbox, prefix: &str) -> Self {
        let bare = sandbox.outside("github").join(format!("{REPOSITORY}.git"));
        let origin = bare.to_str().unwrap();
        sandbox.git(&["init", "-q", "--bare", "-b", "main", origin]);
        sandbox.git(&["remote", "add", "origin", origin]);
        if !sandbox.git(&["branch", "--list", "main"]).is_empty() {
            sandbox.git(&["push", "-q", "-u", "origin", "main"]);
        }
        let (runtime, state) = server::start(bare, prefix);
        Self {
            state,
            _runtime: runtime,
        }
    }

    /// Points the sandbox's commands here.
    pub fn connect(&self, sandbox: Sandbox) -> Sandbox {
        sandbox
            .with_env("GITHUB_API_URL", &self.api_url())
            .with_env("GITHUB_REPOSITORY", REPOSITORY)
            .with_env("GITHUB_TOKEN", TOKEN)
    }

    pub fn api_url(&self) -> String {
        let state = self.state();
        format!("{}{}", state.site, state.prefix)
    }

    /// The repository over smart HTTP, which wants the token.
    pub fn git_url(&self) -> String {
        format!("{}/{REPOSITORY}.git", self.state().site)
    }

    /// Everything that the server knows. It answers nothing while this is held.
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Runs git in the bare repository.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        self.state().git(args).unwrap()
    }

    /// The API requests so far, in order.
    pub fn requests(&self) -> Vec<Exchange> {
        self.state().log.clone()
    }

    /// Spoils the `n`th API request from now, counting from 1.
    pub fn fault_at(&self, n: usize, fault: Fault) {
        let mut state = self.state();
        let trigger = Trigger::Number(state.received + n);
        state.faults.push((trigger, fault));
    }

    /// Spoils the next request with this method whose path holds this text. Repeat it for more.
    pub fn fault_on(&self, method: &'static str, path: &'static str, fault: Fault) {
        let trigger = Trigger::Request(method, path);
        self.state().faults.push((trigger, fault));
    }

    /// Takes `contents`, `pull-requests`, `statuses` or `actions` write access from the token.
    pub fn deny(&self, permission: &'static str) {
        self.state().denied.push(permission);
    }

    /// Every pull request, open or not, oldest first.
    pub fn pulls(&self) -> Vec<Pull> {
        self.state().pulls.clone()
    }

    pub fn open_pulls(&self) -> Vec<Pull> {
        self.pulls().into_iter().filter(|pull| pull.open).collect()
    }

    /// Merges with a merge commit. The branch stays, as it does by default on GitHub.
    #[track_caller]
    pub fn merge(&self, number: usize) {
        self.state().land(number, false);
    }

    #[track_caller]
    pub fn squash(&self, number: usize) {
        self.state().land(number, true);
    }

    pub fn close(&self, number: usize) {
        self.state().close(number);
    }

    /// The bodies of the statuses posted so far, each with its commit as `sha`.
    pub fn statuses(&self) -> Vec<Value> {
        self.state().statuses.clone()
    }
}
