//! Finds the config on disk or in a commit, and loads it as a runbook.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::expand::expand;
use super::project_vars::ReadFile;
use super::{Runbook, needs, rules};
use crate::config::{CONFIG_PATHS, ConfigSource, stays_inside};
use crate::redact::{Pattern, Secret, Secrets};
use crate::support::error::{Error, ErrorContext, Remedy, Result};
use crate::support::files;
use crate::sys::git::{Links, Repo, Snapshot};

const NO_CONFIG_REMEDY: &str = "write one with `pretag init`, or name it with --config";

/// These variables are never secrets, and masking them would hide the paths in an error.
const PATH_VARIABLES: [&str; 3] = ["HOME", "PATH", "PWD"];

impl Runbook {
    /// Loads a config whose gates read no file through `[vars]`.
    pub fn new(source: ConfigSource, secrets: &Secrets) -> Result<Self> {
        Self::load(source, secrets, &|_| Ok(None))
    }

    /// Loads the config from disk. `path` is `--config`, relative to the current folder.
    pub fn from_disk(repo: &Repo, path: Option<&Path>, secrets: &Secrets) -> Result<Self> {
        let source = source_on_disk(repo, path)?;
        Self::load(source, secrets, &|file| {
            Ok(std::fs::read(repo.root().join(file)).ok())
        })
    }

    /// Loads the config that a commit holds. Only a `path` outside the repository is read from disk.
    pub fn from_commit(
        repo: &Repo,
        snapshot: &Snapshot,
        path: Option<&Path>,
        secrets: &Secrets,
    ) -> Result<Self> {
        let source = match path.map(|path| name_in_repo(repo, path)) {
            None => first_source_in(snapshot, &CONFIG_PATHS)?,
            Some(name) if stays_inside(&name) => first_source_in(snapshot, &[&name])?,
            Some(_) => source_on_disk(repo, path)?,
        };
        Self::load(source, secrets, &|file| snapshot.read(file))
    }

    /// This config file as the snapshot has it, if it is there and valid. The result is only to
    /// compare with, because its secrets are not masked.
    pub fn version_in(&self, snapshot: &Snapshot) -> Option<Self> {
        let source = source_in(snapshot, &self.source.name).ok()??;
        Self::parse(source, &self.secrets, &|file| snapshot.read(file)).ok()
    }

    /// Whether the snapshot has this very config.
    pub fn is_held_by(&self, snapshot: &Snapshot) -> bool {
        matches!(source_in(snapshot, &self.source.name), Ok(Some(source)) if source == self.source)
    }

    /// This config, with its `[vars]` read from the snapshot's files.
    pub fn with_vars_from(&self, snapshot: &Snapshot) -> Result<Self> {
        Self::load(self.source.clone(), &self.secrets, &|file| {
            snapshot.read(file)
        })
    }

    /// Parses the config and teaches `secrets` what it declares. From then on, nothing that leaves
    /// the process can show a declared secret.
    fn load(source: ConfigSource, secrets: &Secrets, read_file: ReadFile) -> Result<Self> {
        match Self::parse(source.clone(), secrets, read_file) {
            Ok(runbook) => {
                runbook.mask_declared_secrets();
                Ok(runbook)
            }
            Err(error) => {
                // The error quotes the file, and it is not known which of its words name secrets.
                mask_every_named_variable(&source, secrets);
                Err(error)
            }
        }
    }

    fn parse(source: ConfigSource, secrets: &Secrets, read_file: ReadFile) -> Result<Self> {
        let config = source.parse()?;
        let mut lanes = expand(&config, &source, read_file)?;
        needs::link(&mut lanes, &config, &source)?;
        let runbook = Self {
            config,
            source,
            lanes,
            secrets: secrets.clone(),
        };
        rules::check_runbook(&runbook)?;
        Ok(runbook)
    }

    fn mask_declared_secrets(&self) {
        let values = self
            .secret_names()
            .into_iter()
            .filter_map(|name| Secret::from_env(name));
        self.secrets.learn(values);
        let patterns: Vec<_> = self
            .config
            .redact
            .patterns
            .iter()
            .filter_map(|(name, regex)| Pattern::new(name, regex).ok())
            .collect();
        self.secrets.learn_patterns(&patterns);
        self.secrets
            .spare(self.identifiers().into_iter().map(String::as_str));
    }
}

/// Masks the value of each environment variable whose name occurs anywhere in the file.
fn mask_every_named_variable(source: &ConfigSource, secrets: &Secrets) {
    let values = source
        .words()
        .into_iter()
        .filter(|word| !PATH_VARIABLES.contains(word))
        .filter_map(Secret::from_env);
    secrets.learn(values);
}

/// Reads the config at `path`, or else at the first of the usual paths that exists.
fn source_on_disk(repo: &Repo, path: Option<&Path>) -> Result<ConfigSource> {
    let path = match path {
        Some(path) => path.to_owned(),
        None => CONFIG_PATHS
            .iter()
            .map(|name| repo.root().join(name))
            .find(|path| path.exists())
            .ok_or_else(|| no_config_in(repo.root().display()).remedy(NO_CONFIG_REMEDY))?,
    };
    let bytes = read_up_to_limit(&path)
        .or_usage(|| format!("cannot read {}", path.display()))
        .remedy(NO_CONFIG_REMEDY)?;
    ConfigSource::new(name_in_repo(repo, &path), bytes)
}

/// Stops one byte past the limit, which is enough for `ConfigSource::new` to refuse the file.
fn read_up_to_limit(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?
        .take(ConfigSource::SIZE_LIMIT as u64 + 1)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads the first of these files that the snapshot has.
fn first_source_in(snapshot: &Snapshot, names: &[&str]) -> Result<ConfigSource> {
    for name in names {
        if let Some(source) = source_in(snapshot, name)? {
            return Ok(source);
        }
    }
    let error = Error::usage(format!("found no {}", names.join(" or ")));
    Err(error.at(format!("commit {}", snapshot.commit)).remedy(
        "commit the config; if this commit is older than the config, name a later one with --config-from",
    ))
}

/// If `name` leads through a link, the source gets the file's real name, as it does on disk.
fn source_in(snapshot: &Snapshot, name: &str) -> Result<Option<ConfigSource>> {
    let real_name = match snapshot.get(name) {
        Some(entry) if entry.is_file() => Some(name.to_owned()),
        _ => Links::read(snapshot)?.follow(name).path,
    };
    if let Some(real_name) = real_name
        && let Some(bytes) = snapshot.read(&real_name)?
    {
        return ConfigSource::new(real_name, bytes).map(Some);
    }
    Ok(None)
}

fn no_config_in(place: impl Display) -> Error {
    Error::usage(format!("found neither {}", CONFIG_PATHS.join(" nor "))).at(place)
}

/// The path from the repository's root, or the absolute path if it lies elsewhere.
fn name_in_repo(repo: &Repo, path: &Path) -> String {
    let absolute = files::real(path)
        .or_else(|_| std::path::absolute(path))
        .unwrap_or_else(|_| path.to_owned());
    files::slashed(absolute.strip_prefix(repo.root()).unwrap_or(&absolute))
}
