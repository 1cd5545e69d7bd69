//! Holds what this machine gives to every command that a lane starts.

use std::path::PathBuf;

use super::credentials::Credentials;
use super::workspace;
use crate::config::{Config, RECEIPTS_FOLDER};
use crate::fingerprint::Project;
use crate::lanes::{Lane, is_credential};
use crate::redact::{Redactor, Secret, Secrets, is_path};
use crate::support::environment::{self, Environment};
use crate::support::error::{ErrorContext, Result};
use crate::sys::process::{Cancel, Janitor};

/// All that launching a lane's commands needs. Unlike a session it writes no receipts, so it also
/// serves to probe tools outside a run.
pub struct Machine<'a> {
    pub project: &'a Project,
    pub cancel: Cancel,
    /// pretag's own environment.
    pub parent_environment: Environment,
    pub credentials: Credentials<'a>,
    /// The names of all secrets in the config.
    pub secret_names: Vec<&'a String>,
    /// The folder under which workspaces are made.
    pub workspace_base: PathBuf,
    /// The folder that receipts go to, which no glob searches.
    pub receipts: PathBuf,
    pub janitor: Janitor,
    /// Carries a judge's HTTP requests.
    pub runtime: tokio::runtime::Handle,
    /// How many lanes run at once.
    pub jobs: usize,
    /// Whether workspaces stay on the disk after their lane has ended.
    pub keep_workspaces: bool,
}

impl<'a> Machine<'a> {
    /// Learns the secrets that these lanes could come across, and sets up for one lane at a time.
    /// With `needs_isolation`, workspaces must lie outside any git work tree.
    pub fn new(project: &'a Project, lanes: &[&Lane], needs_isolation: bool) -> Result<Self> {
        let parent_environment = environment::all();
        let runbook = &project.runbook;

        // A gate may use a credential that its `pass-env` names exactly, but must not publish it.
        let passed_credentials = lanes
            .iter()
            .flat_map(|lane| &lane.settings.pass_env)
            .filter(|name| {
                let value = parent_environment.get(name);
                // The path of a credentials file is no secret.
                value.is_some_and(|value| {
                    is_credential(name, value) && !is_path(value.as_encoded_bytes())
                })
            })
            .filter_map(|name| Secret::from_env(name));
        runbook.secrets.learn(passed_credentials);

        if !project.snapshot.is_work_tree {
            // An old commit's config may lack a secret that the checkout's config declares. Even a
            // config with an error teaches what it can, so the error is ignored.
            let _ = project.learn_secrets_of_checkout();
        }

        Ok(Self {
            project,
            cancel: Cancel::default(),
            parent_environment,
            credentials: Credentials::new(project),
            secret_names: runbook.secret_names().into_iter().collect(),
            workspace_base: workspace::base_folder(needs_isolation)?,
            receipts: project.repo.root().join(RECEIPTS_FOLDER),
            janitor: Janitor::start().or_internal(|| "cannot start a process")?,
            runtime: tokio::runtime::Handle::current(),
            jobs: 1,
            keep_workspaces: false,
        })
    }

    pub fn config(&self) -> &'a Config {
        &self.project.runbook.config
    }

    /// The secrets that are masked. Whatever they learn is masked for every lane.
    pub fn secrets(&self) -> &'a Secrets {
        &self.project.runbook.secrets
    }

    /// A redactor for the secrets that are known now, so take it as late as possible.
    pub fn redactor(&self) -> Redactor {
        self.project.redactor()
    }
}
