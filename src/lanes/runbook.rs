//! The config and the lanes that follow from it. Needs no commit.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::expand::expand;
use super::rules::{check, check_write_backs, is_env_name};
use super::{Lane, needs, vars};
use crate::config::{CONFIG_PATHS, Config, SecretOptions, Source, stays_inside};
use crate::redact::{Pattern, Secret, Secrets};
use crate::support::error::{Cause, Error, Remedy, Result};
use crate::support::files;
use crate::sys::git::{Links, Repo, Snapshot};

#[derive(Debug, Clone)]
pub struct Runbook {
    pub config: Config,
    pub source: Source,
    /// In declared order.
    pub lanes: Vec<Lane>,
    /// The command's secrets, which include those that this config declares.
    pub secrets: Secrets,
}

const START: &str = "write one with `pretag init`, or name it with --config";

impl Runbook {
    fn parse(source: Source, secrets: &Secrets, read: vars::Read) -> Result<Self> {
        let config = source.parse()?;
        // Each is read once, and only if a gate asks for it.
        let values = HashMap::<_, _>::from_iter(
            config
                .vars
                .keys()
                .map(|name| (name.as_str(), OnceCell::new())),
        );
        let var = |name: &str| {
            values[name]
                .get_or_init(|| vars::var(&config, &source, name, read))
                .clone()
        };
        let mut lanes = expand(&config, &source, &var)?;
        needs::link(&mut lanes, &config, &source)?;
        for gate in lanes.chunk_by(|a, b| a.gate == b.gate) {
            let secrets = gate
                .iter()
                .flat_map(|lane| &lane.settings.secrets)
                .collect();
            for lane in gate {
                check(lane, &secrets, &config, &lane.place(&source))?;
            }
        }
        check_write_backs(&lanes, &config, &source)?;
        let runbook = Self {
            config,
            source,
            lanes,
            secrets: secrets.clone(),
        };
        for name in runbook.config.profiles.keys() {
            runbook.profile(name)?;
        }
        let secrets = runbook.secret_names();
        for lane in &runbook.lanes {
            for name in &lane.settings.pass_env {
                lane.place(&runbook.source)
                    .child("pass-env")
                    .child(name)
                    .requires(
                        !secrets.contains(name),
                        &format!("`{name}` is a secret, which `pass-env` does not pass"),
                        "list it under the gate's `secrets`",
                    )?;
            }
        }
        Ok(runbook)
    }

    /// Reads the config from disk. `path` is `--config`, relative to the current folder.
    pub fn read(repo: &Repo, path: Option<&Path>, secrets: &Secrets) -> Result<Self> {
        Self::with_files(Self::source_on_disk(repo, path)?, secrets, &|path| {
            Ok(std::fs::read(repo.root().join(path)).ok())
        })
    }

    fn source_on_disk(repo: &Repo, path: Option<&Path>) -> Result<Source> {
        let usual = CONFIG_PATHS.map(|path| repo.root().join(path));
        let usual = usual
            .iter()
            .map(PathBuf::as_path)
            .find(|path| path.exists());
        let path = path
            .or(usual)
            .ok_or_else(|| missing(repo.root().display()))?;
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| {
                file.take(Source::SIZE_LIMIT as u64 + 1)
                    .read_to_end(&mut bytes)
            })
            .or_usage(|| format!("cannot read {}", path.display()))
            .remedy(START)?;
        Source::new(name_in(repo, path), bytes)
    }

    /// Reads the config that a commit holds; from disk only when `path` is outside the repository.
    pub fn committed(
        repo: &Repo,
        snapshot: &Snapshot,
        path: Option<&Path>,
        secrets: &Secrets,
    ) -> Result<Self> {
        let read = |path: &str| snapshot.read(path);
        let names = match path.map(|path| name_in(repo, path)) {
            Some(name) if !stays_inside(&name) => {
                return Self::with_files(Self::source_on_disk(repo, path)?, secrets, &read);
            }
            Some(name) => vec![name],
            None => CONFIG_PATHS.map(String::from).into(),
        };
        for name in names {
            if let Some(source) = source_in(snapshot, &name)? {
                return Self::with_files(source, secrets, &read);
            }
        }
        Err(missing(format!("commit {}", snapshot.commit))
            .remedy("commit the config, or name it with --config"))
    }

    /// This config as other files have it, if they have it and it is sound. Only to compare with.
    pub fn as_in(&self, snapshot: &Snapshot) -> Option<Self> {
        let source = source_in(snapshot, &self.source.name).ok()??;
        Self::parse(source, &self.secrets, &|path| snapshot.read(path)).ok()
    }

    /// This config, with its `[vars]` read from other files.
    pub fn over(&self, snapshot: &Snapshot) -> Result<Self> {
        Self::with_files(self.source.clone(), &self.secrets, &|path| {
            snapshot.read(path)
        })
    }

    /// For a config whose gates read no file through `[vars]`.
    pub fn new(source: Source, secrets: &Secrets) -> Result<Self> {
        Self::with_files(source, secrets, &|_| Ok(None))
    }

    /// From here on, nothing that leaves the process can show a declared secret.
    fn with_files(source: Source, secrets: &Secrets, read: vars::Read) -> Result<Self> {
        // An error quotes the file, and which of its words name secrets is not known then.
        let runbook = Self::parse(source.clone(), secrets, read).inspect_err(|_| {
            let words = source
                .words()
                .filter(|word| !["HOME", "PATH", "PWD"].contains(word));
            secrets.learn(words.filter_map(Secret::from_env));
        })?;
        let names = runbook.secret_names().into_iter();
        secrets.learn(names.filter_map(|name| Secret::from_env(name)));
        let patterns = runbook.config.redact.patterns.iter();
        let patterns = patterns.filter_map(|(name, regex)| Pattern::new(name, regex).ok());
        secrets.learn_patterns(&Vec::from_iter(patterns));
        secrets.spare(runbook.names());
        Ok(runbook)
    }

    /// The names by which records, pages and commands find things.
    fn names(&self) -> indexmap::IndexSet<&str> {
        let config = &self.config;
        let lanes = self.lanes.iter();
        let of_lanes = lanes.flat_map(|lane| {
            let captures = lane.steps.iter().flat_map(|step| step.capture.keys());
            let axes = lane.axes.iter().flat_map(|(axis, value)| [axis, value]);
            axes.chain([&lane.id])
                .chain(captures)
                .chain(lane.settings.vars.keys())
        });
        let files = config.targets.iter().map(|target| &target.file);
        let keys = config
            .tools
            .keys()
            .chain(config.profiles.keys())
            .chain(config.vars.keys());
        of_lanes
            .chain(keys)
            .chain(files)
            .map(String::as_str)
            .collect()
    }

    /// Every secret that the config declares anywhere.
    pub fn secret_names(&self) -> indexmap::IndexSet<&String> {
        let lanes = self.lanes.iter().flat_map(|lane| &lane.settings.secrets);
        let overrides = self
            .config
            .overrides
            .iter()
            .flat_map(|change| &change.secrets);
        let judge = self.config.judge.iter().flat_map(|judge| judge.secrets());
        (lanes.chain(self.config.secrets.keys()).chain(judge))
            .chain(
                self.config
                    .secrets
                    .values()
                    .flat_map(SecretOptions::storing_secrets),
            )
            .chain(overrides.filter(|name| is_env_name(name)))
            .collect()
    }

    /// By its id, or by one that it had.
    pub fn lane(&self, id: &str) -> Option<&Lane> {
        self.lanes.iter().find(|lane| lane.is_called(id))
    }
}

/// Under its real name where `name` leads through a link, as on disk.
fn source_in(snapshot: &Snapshot, name: &str) -> Result<Option<Source>> {
    let real = match snapshot.get(name) {
        Some(entry) if entry.is_file() => Some(name.to_owned()),
        _ => Links::of(snapshot)?.follow(name).path,
    };
    let Some(name) = real else { return Ok(None) };
    let content = snapshot.read(&name)?;
    content.map(|bytes| Source::new(name, bytes)).transpose()
}

fn missing(place: impl std::fmt::Display) -> Error {
    Error::usage(format!("found neither {}", CONFIG_PATHS.join(" nor ")))
        .at(place)
        .remedy(START)
}

/// The path from the repository's root, or the whole path when it lies elsewhere.
fn name_in(repo: &Repo, path: &Path) -> String {
    let whole = files::real(path).or_else(|_| std::path::absolute(path));
    let whole = whole.unwrap_or_else(|_| path.to_owned());
    let name = whole.strip_prefix(repo.root()).unwrap_or(&whole);
    files::slashed(name)
}
