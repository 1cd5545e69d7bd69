//! What this machine gives to every command that a lane starts.

use std::path::PathBuf;

use super::credentials::Credentials;
use super::workspace;
use crate::config::RECEIPTS_FOLDER;
use crate::fingerprint::Project;
use crate::lanes::Lane;
use crate::lanes::is_credential;
use crate::redact::{Redactor, Secret, Secrets};
use crate::support::environment::{self, Environment};
use crate::support::error::{Cause, Result};
use crate::sys::process::{Cancel, Janitor};

pub struct Machine<'a> {
    pub project: &'a Project,
    pub cancel: Cancel,
    /// pretag's own environment.
    pub parent: Environment,
    pub credentials: Credentials<'a>,
    pub secret_names: Vec<&'a String>,
    /// Where workspaces are made.
    pub base: PathBuf,
    /// Where receipts go, which no glob searches.
    pub receipts: PathBuf,
    pub janitor: Janitor,
    pub runtime: tokio::runtime::Handle,
    pub jobs: usize,
    pub keep: bool,
}

impl<'a> Machine<'a> {
    /// For one lane at a time. Learns the secrets that these lanes could come across.
    pub fn new(project: &'a Project, lanes: &[&Lane], needs_isolation: bool) -> Result<Self> {
        let parent = environment::all();
        let runbook = &project.runbook;
        // Passed by its exact name, a credential is the gate's to use, but still not to publish.
        let passed = lanes.iter().flat_map(|lane| &lane.settings.pass_env);
        let passed = passed.filter(|name| {
            parent
                .get(name)
                .is_some_and(|value| is_credential(name, value))
        });
        runbook
            .secrets
            .learn(passed.filter_map(|name| Secret::from_env(name)));
        // An old commit's config may not know of a secret that today's declares. An error there teaches what it can.
        let _ = (!project.snapshot.is_work_tree).then(|| project.learn_secrets_of_checkout());
        Ok(Self {
            project,
            cancel: Cancel::default(),
            parent,
            credentials: Credentials::new(project),
            secret_names: runbook.secret_names().into_iter().collect(),
            base: workspace::base(needs_isolation)?,
            receipts: project.repo.root().join(RECEIPTS_FOLDER),
            janitor: Janitor::start().or_internal(|| "cannot start a process")?,
            runtime: tokio::runtime::Handle::current(),
            jobs: 1,
            keep: false,
        })
    }

    pub fn secrets(&self) -> &'a Secrets {
        &self.project.runbook.secrets
    }

    pub fn redactor(&self) -> Redactor {
        self.project.redactor()
    }
}
