//! Loads a runbook together with the files that it is about.

use std::collections::BTreeSet;
use std::path::Path;

use super::fingerprints::Fingerprints;
use super::glob_matches::GlobMatches;
use crate::config::{RECORDS_FOLDER, ShortOrLong};
use crate::lanes::{Runbook, read_project_var};
use crate::redact::{Redactor, Secrets};
use crate::support::error::Result;
use crate::support::template::Variables;
use crate::sys::git::{Repo, Snapshot};

/// A repository with its config and files, as one commit or the working tree has them.
#[derive(Debug, Clone)]
pub struct Project {
    pub repo: Repo,
    pub runbook: Runbook,
    pub snapshot: Snapshot,
    /// The commit that the config comes from, if that is not the one with the files.
    pub config_from: Option<String>,
}

impl Project {
    pub fn in_work_tree(repo: Repo, config: Option<&Path>, secrets: &Secrets) -> Result<Self> {
        let runbook = Runbook::from_disk(&repo, config, secrets)?;
        runbook.learn_secret_files(repo.root());
        let snapshot = Snapshot::of_work_tree(&repo)?;
        Ok(Self {
            repo,
            runbook,
            snapshot,
            config_from: None,
        })
    }

    pub fn at_commit(
        repo: Repo,
        config: Option<&Path>,
        rev: &str,
        secrets: &Secrets,
    ) -> Result<Self> {
        let snapshot = Snapshot::of_commit(&repo, rev)?;
        let runbook = Runbook::from_commit(&repo, &snapshot, config, secrets)?;
        runbook.learn_secret_files(repo.root());
        Ok(Self {
            repo,
            runbook,
            snapshot,
            config_from: None,
        })
    }

    /// Makes the project of a commit also mask the secrets that the config on disk declares.
    pub fn learn_secrets_of_checkout(&self) -> Result<()> {
        let same_config = self.repo.root().join(&self.runbook.source.name);
        let config = if same_config.exists() {
            Some(same_config.as_path())
        } else {
            None
        };
        let on_disk = Runbook::from_disk(&self.repo, config, &self.runbook.secrets)?;
        on_disk.learn_secret_files(self.repo.root());
        Ok(())
    }

    /// Use one result of this for all lanes, since it shares the work between them.
    pub fn fingerprints(&self) -> Result<Fingerprints<'_>> {
        Fingerprints::new(&self.runbook, &self.snapshot)
    }

    /// Returns each of `commits` that git has, with its files and then this project's. Both are
    /// narrowed to what is needed to compare a lane between them.
    pub fn narrowed_against<'a>(
        &self,
        commits: &[&'a str],
    ) -> Result<Vec<(&'a str, Snapshot, Snapshot)>> {
        let mut keep = self.runbook.var_files();
        keep.extend(self.files_with_versions()?);
        // No lane watches a record, and records are often most of what differs.
        self.snapshot
            .narrowed_against(commits, &keep, &|path| !is_record(path))
    }

    /// The files in which `ignore` leaves out a version. Such a file can count differently without
    /// having changed, since its version may no longer agree with the declared one.
    fn files_with_versions(&self) -> Result<Vec<&str>> {
        let runbook = &self.runbook;
        let mut globs = GlobMatches::new(&self.snapshot, &runbook.lanes);
        let mut indexes = BTreeSet::new();
        for lane in &runbook.lanes {
            let place = lane.place(&runbook.source);
            for part in lane
                .ignored_parts()
                .filter(|part| part.version_of.is_some())
            {
                indexes.extend(
                    globs
                        .get(&part.file, &place)?
                        .files
                        .iter()
                        .cloned()
                        .flatten(),
                );
            }
        }
        let entries = &self.snapshot.entries;
        Ok(indexes
            .into_iter()
            .map(|index| entries[index].path.as_str())
            .collect())
    }

    /// Returns a redactor that knows every secret met so far.
    pub fn redactor(&self) -> Redactor {
        self.runbook.secrets.redactor()
    }

    pub fn vars(&self) -> Result<Variables> {
        self.runbook.vars(&self.snapshot)
    }
}

fn is_record(path: &str) -> bool {
    path.strip_prefix(RECORDS_FOLDER)
        .is_some_and(|rest| rest.starts_with('/') && rest.ends_with(".json"))
}

impl Runbook {
    /// Lists the files that `[vars]` are read from.
    pub fn var_files(&self) -> Vec<&str> {
        self.config
            .vars
            .values()
            .filter_map(|var| match var {
                ShortOrLong::Long(part) => Some(part.file.trim_start_matches("./")),
                ShortOrLong::Short(_) => None,
            })
            .collect()
    }

    /// Reads the top-level `[vars]`, taking those that come from files out of `snapshot`.
    pub fn vars(&self, snapshot: &Snapshot) -> Result<Variables> {
        self.config
            .vars
            .keys()
            .map(|name| Ok((name.clone(), self.var(name, snapshot)?)))
            .collect()
    }

    pub fn var(&self, name: &str, snapshot: &Snapshot) -> Result<String> {
        read_project_var(&self.config, &self.source, name, &|path| {
            snapshot.read(path)
        })
    }
}
