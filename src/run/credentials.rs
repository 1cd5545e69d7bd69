//! The value that a lane gets for a secret: the variable's, a `from` file's, or a rotated one.

use std::collections::{HashMap, HashSet};
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use secrecy::ExposeSecret;

use super::problem::Problem;
use crate::evidence::receipt::ReasonKind;
use crate::fingerprint::Project;
use crate::lanes::{Lane, read_secret_file};
use crate::redact::Secret;

pub struct Credentials<'a> {
    project: &'a Project,
    rotated: Mutex<Rotated>,
}

#[derive(Default)]
struct Rotated {
    /// The newest value of each login that its `from` does not hold.
    held: HashMap<String, Secret>,
    unsaved: HashSet<String>,
}

impl<'a> Credentials<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self {
            project,
            rotated: Mutex::default(),
        }
    }

    /// `None` when it is unset or blank. A file is read each time: another command may have rotated it.
    pub fn get(&self, name: &str) -> Result<Option<Secret>, Problem> {
        let given = self
            .rotated()
            .held
            .get(name)
            .cloned()
            .or(Secret::from_env(name));
        let (None, Some(path)) = (&given, self.source(name)) else {
            return Ok(given);
        };
        let content = match read_secret_file(&path) {
            Ok(content) => content,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) => {
                let why = format!("{name} is not set, and its `from` cannot be read: {error}");
                return Err(Problem::new(ReasonKind::MissingSecret, why));
            }
        };
        let runbook = &self.project.runbook;
        let secret = Secret::new(
            name,
            match runbook.config.secrets[name].file {
                Some(_) => content,
                // An editor's last line break is no part of a key.
                None => content
                    .strip_prefix("\u{feff}".as_bytes())
                    .unwrap_or(&content)
                    .trim_ascii()
                    .to_vec(),
            },
        );
        let is_blank = secret.value.expose_secret().trim_ascii().is_empty();
        runbook
            .secrets
            .learn([secret.clone()].into_iter().filter(|_| !is_blank));
        Ok((!is_blank).then_some(secret))
    }

    /// Where the secret's `from` leads on this machine.
    pub fn source(&self, name: &str) -> Option<PathBuf> {
        self.project
            .runbook
            .secret_source(name, self.project.repo.root())
    }

    /// All that the lane must have before it starts.
    pub fn require(&self, lane: &Lane) -> Result<(), Problem> {
        let config = &self.project.runbook.config;
        let is_optional = |name: &&String| config.secrets.get(*name).is_some_and(|it| it.optional);
        let mut wanted: Vec<_> = lane
            .secrets_with_judge(config)
            .into_iter()
            .filter(|name| !is_optional(name))
            .collect();
        // A login from a variable has no other place to go.
        let unplaced = lane
            .rotating(config)
            .filter(|(name, _)| Secret::from_env(name).is_some());
        wanted.extend(unplaced.flat_map(|(_, options)| options.storing_secrets()));
        let mut missing = Vec::new();
        for name in wanted {
            if self.get(name)?.is_none() {
                let from = config
                    .secrets
                    .get(name)
                    .and_then(|options| options.from.as_ref());
                missing.push(from.map_or(name.clone(), |from| format!("{name} (nor in {from})")));
            }
        }
        if missing.is_empty() {
            Ok(())
        } else {
            Err(Problem::new(
                ReasonKind::MissingSecret,
                format!("not set, or empty: {}", missing.join(", ")),
            ))
        }
    }

    /// Notes a rotation. `is_in_source`: its `from` has it, and is where it is read.
    pub fn rotate(&self, login: &Secret, is_in_source: bool, is_saved: bool) {
        let mut rotated = self.rotated();
        let name = login.name.clone();
        if is_in_source {
            rotated.held.remove(&name)
        } else {
            rotated.held.insert(name.clone(), login.clone())
        };
        if is_saved {
            rotated.unsaved.remove(&name)
        } else {
            rotated.unsaved.insert(name)
        };
    }

    pub fn has_unsaved(&self) -> bool {
        !self.rotated().unsaved.is_empty()
    }

    fn rotated(&self) -> MutexGuard<'_, Rotated> {
        self.rotated.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
