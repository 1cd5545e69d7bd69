//! A runbook together with the files that it is about.

use std::path::Path;

use super::Fingerprints;
use crate::config::{Form, RECORDS_FOLDER};
use crate::lanes::Runbook;
use crate::lanes::var;
use crate::redact::{Redactor, Secrets};
use crate::support::error::Result;
use crate::support::template::Variables;
use crate::sys::git::{Repo, Snapshot};

#[derive(Debug, Clone)]
pub struct Project {
    pub repo: Repo,
    pub runbook: Runbook,
    pub snapshot: Snapshot,
}

impl Project {
    pub fn in_work_tree(repo: Repo, config: Option<&Path>, secrets: &Secrets) -> Result<Self> {
        let runbook = Runbook::read(&repo, config, secrets)?;
        runbook.learn_secret_files(repo.root());
        let snapshot = Snapshot::of_work_tree(&repo)?;
        Ok(Self {
            repo,
            runbook,
            snapshot,
        })
    }

    pub fn at_commit(
        repo: Repo,
        config: Option<&Path>,
        rev: &str,
        secrets: &Secrets,
    ) -> Result<Self> {
        let snapshot = Snapshot::of_commit(&repo, rev)?;
        let runbook = Runbook::committed(&repo, &snapshot, config, secrets)?;
        runbook.learn_secret_files(repo.root());
        Ok(Self {
            repo,
            runbook,
            snapshot,
        })
    }

    /// For a commit's project: also masks what the config on disk declares.
    pub fn learn_secrets_of_checkout(&self) -> Result<()> {
        let same = self.repo.root().join(&self.runbook.source.name);
        let path = same.exists().then_some(same.as_path());
        Runbook::read(&self.repo, path, &self.runbook.secrets)?
            .learn_secret_files(self.repo.root());
        Ok(())
    }

    /// Keep the result for all lanes: it shares their work.
    pub fn fingerprints(&self) -> Result<Fingerprints<'_>> {
        Fingerprints::new(&self.runbook, &self.snapshot)
    }

    /// For each of `commits` that git has: enough of its files, and of these, to compare lanes by.
    pub fn narrowed_against<'a>(
        &self,
        commits: &[&'a str],
    ) -> Result<Vec<(&'a str, Snapshot, Snapshot)>> {
        // No lane watches a record, and they are often most of what differs.
        let counts = |path: &str| {
            let name = path.strip_prefix(RECORDS_FOLDER);
            !name.is_some_and(|name| name.starts_with('/') && name.ends_with(".json"))
        };
        (self.snapshot).narrowed_against(commits, &self.runbook.var_files(), &counts)
    }

    /// Knows every secret met so far.
    pub fn redactor(&self) -> Redactor {
        self.runbook.secrets.redactor()
    }

    pub fn vars(&self) -> Result<Variables> {
        self.runbook.vars(&self.snapshot)
    }
}

impl Runbook {
    /// The files that `[vars]` are read from.
    pub fn var_files(&self) -> Vec<&str> {
        let files = self.config.vars.values().filter_map(|var| match var {
            Form::Long(part) => Some(part.file.trim_start_matches("./")),
            Form::Short(_) => None,
        });
        files.collect()
    }

    /// The top-level `[vars]`, as these files give them.
    pub fn vars(&self, snapshot: &Snapshot) -> Result<Variables> {
        let value = |name: &String| Ok((name.clone(), self.var(name, snapshot)?));
        self.config.vars.keys().map(value).collect()
    }

    pub fn var(&self, name: &str, snapshot: &Snapshot) -> Result<String> {
        var(&self.config, &self.source, name, &|path| {
            snapshot.read(path)
        })
    }
}
