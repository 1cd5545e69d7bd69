//! What every command starts from: the config's path and the secrets that are known so far.

use std::path::PathBuf;

use crate::evidence::receipt;
use crate::fingerprint::Project;
use crate::github::bot_pr::BotPr;
use crate::redact::Secrets;
use crate::support::error::{ErrorContext, Result};
use crate::sys::git::{Repo, Snapshot};
use crate::sys::process::protect;

pub struct Context {
    /// The config file, if the user named one.
    pub config: Option<PathBuf>,
    pub secrets: Secrets,
}

/// The commit or working tree that a verdict is about.
pub struct JudgedProject {
    /// Its files, under the config that judges them.
    pub project: Project,
    /// The commit that `--config-from` names, whose config and signers apply.
    pub protected: Option<Project>,
}

impl Context {
    /// `secrets` is the command's one set of secrets, which the console redacts too.
    pub fn open(config: Option<PathBuf>, secrets: Secrets) -> Result<Self> {
        secrets.spare(receipt::vocabulary().iter().map(String::as_str));
        protect().or_internal(|| "cannot hide pretag's environment from what it runs")?;
        Ok(Self { config, secrets })
    }

    /// Loads the config and the files as they are in the working tree.
    pub fn project(&self) -> Result<Project> {
        Project::in_work_tree(Repo::discover()?, self.config.as_deref(), &self.secrets)
    }

    /// Loads them as they are in the commit `rev`, or in the working tree if there is none.
    pub fn project_at(&self, rev: Option<&str>) -> Result<Project> {
        let Some(rev) = rev else {
            return self.project();
        };
        let repo = Repo::discover()?;
        Project::at_commit(repo, self.config.as_deref(), rev, &self.secrets)
    }

    /// Loads the files of `rev`, with the config of the commit `config_from` if that is given.
    pub fn judged_project(
        &self,
        rev: Option<&str>,
        config_from: Option<&str>,
    ) -> Result<JudgedProject> {
        if config_from.is_none() {
            return Ok(JudgedProject {
                project: self.project_at(rev)?,
                protected: None,
            });
        }
        let protected = self.project_at(config_from)?;
        let repo = protected.repo.clone();
        let snapshot = match rev {
            Some(rev) => Snapshot::of_commit(&repo, rev)?,
            None => Snapshot::of_work_tree(&repo)?,
        };
        let runbook = protected.runbook.with_vars_from(&snapshot)?;
        Ok(JudgedProject {
            project: Project {
                repo,
                runbook,
                snapshot,
                config_from: Some(protected.snapshot.commit.clone()),
            },
            protected: Some(protected),
        })
    }

    /// Loads the commit `rev` in order to test it, with the gates of `config_from` if that is given.
    pub fn older_project(&self, rev: &str, config_from: Option<&str>) -> Result<Project> {
        let mut project = self.judged_project(Some(rev), config_from)?.project;
        if project.config_from.is_some() && project.runbook.is_held_by(&project.snapshot) {
            project.config_from = None;
        }
        Ok(project)
    }

    /// The bot's pull request to the branch `base`, opened for reading only.
    pub fn bot_pr<'a>(&'a self, project: &'a Project, base: Option<&'a str>) -> BotPr<'a> {
        let config_name = project.runbook.source.name.as_str();
        BotPr {
            checkout: &project.repo,
            config: self.config.as_ref().map(|_| config_name),
            base,
            writes: false,
            secrets: &self.secrets,
        }
    }
}
