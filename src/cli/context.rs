//! What every command starts from: the global options and the project they point at.

use std::path::PathBuf;

use clap::ColorChoice;

use crate::evidence::receipt;
use crate::fingerprint::Project;
use crate::github::bot_pr::BotPr;
use crate::redact::Secrets;
use crate::support::console;
use crate::support::error::{Cause, Error, Exit, Result};
use crate::sys::git::{Repo, Snapshot};
use crate::sys::process::protect;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

pub struct Context {
    pub config: Option<PathBuf>,
    pub format: Format,
    pub secrets: Secrets,
}

impl Context {
    /// Makes the command's one set of secrets, before anything is printed or started.
    pub fn open(
        config: Option<PathBuf>,
        format: Format,
        colour: ColorChoice,
        verbosity: u8,
    ) -> Result<Self> {
        let secrets = Secrets::default();
        console::init(&secrets, colour, verbosity);
        secrets.spare(receipt::vocabulary().iter().map(String::as_str));
        protect().or_internal(|| "cannot hide pretag's environment from what it runs")?;
        Ok(Self {
            config,
            format,
            secrets,
        })
    }

    /// The config and the files as they are in the working tree.
    pub fn project(&self) -> Result<Project> {
        Project::in_work_tree(Repo::discover()?, self.config.as_deref(), &self.secrets)
    }

    /// As they are in this commit, if one is named.
    pub fn project_at(&self, rev: Option<&str>) -> Result<Project> {
        match rev {
            Some(rev) => Project::at_commit(
                Repo::discover()?,
                self.config.as_deref(),
                rev,
                &self.secrets,
            ),
            None => self.project(),
        }
    }

    /// The same under the config of another commit, if one is named, and that commit.
    pub fn project_under(
        &self,
        rev: Option<&str>,
        config_from: Option<&str>,
    ) -> Result<(Project, Option<Project>)> {
        if config_from.is_none() {
            return Ok((self.project_at(rev)?, None));
        }
        let protected = self.project_at(config_from)?;
        let repo = protected.repo.clone();
        let snapshot = match rev {
            Some(rev) => Snapshot::of_commit(&repo, rev)?,
            None => Snapshot::of_work_tree(&repo)?,
        };
        let runbook = protected.runbook.over(&snapshot)?;
        Ok((
            Project {
                repo,
                runbook,
                snapshot,
            },
            Some(protected),
        ))
    }

    /// The bot's pull request to this base, for reading.
    pub fn bot_pr<'a>(&'a self, project: &'a Project, base: Option<&'a str>) -> BotPr<'a> {
        BotPr {
            checkout: &project.repo,
            config: self
                .config
                .as_ref()
                .map(|_| project.runbook.source.name.as_str()),
            base,
            writes: false,
            secrets: &self.secrets,
        }
    }

    /// For a command whose result has no JSON form.
    pub fn text_only(&self, command: &str) -> Result<()> {
        match self.format {
            Format::Text => Ok(()),
            Format::Json => Err(Error::usage(format!("`{command}` has no JSON output"))
                .remedy("leave out --format json")),
        }
    }
}

pub fn block_on(command: impl Future<Output = Result<Exit>>) -> Result<Exit> {
    let runtime = tokio::runtime::Runtime::new().or_internal(|| "cannot start worker threads")?;
    let exit = runtime.block_on(command);
    // A prompt or a lookup may still hold a blocking thread; nothing is left to wait for.
    runtime.shutdown_background();
    exit
}
