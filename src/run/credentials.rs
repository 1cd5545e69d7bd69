//! Finds the value of a secret: a rotated one, the variable's, or a `from` file's.

use std::collections::{HashMap, HashSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::problem::Problem;
use crate::config::SecretOptions;
use crate::evidence::receipt::ReasonKind;
use crate::fingerprint::Project;
use crate::lanes::{Lane, read_secret_file};
use crate::redact::Secret;
use crate::support::files;
use crate::support::text::decode;

/// The current values of the secrets, shared by all lanes of a command.
pub struct Credentials<'a> {
    project: &'a Project,
    rotated: Mutex<RotatedLogins>,
}

#[derive(Default)]
struct RotatedLogins {
    /// The newest value of each login that cannot be read back from its `from` file.
    in_memory: HashMap<String, Secret>,
    /// The names of the logins whose newest value could not be saved.
    unsaved: HashSet<String>,
}

impl<'a> Credentials<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self {
            project,
            rotated: Mutex::default(),
        }
    }

    /// Returns the secret's current value, or `None` if it is unset or blank.
    pub fn get(&self, name: &str) -> Result<Option<Secret>, Problem> {
        if let Some(login) = self.lock_rotated().in_memory.get(name) {
            return Ok(Some(login.clone()));
        }
        if let Some(secret) = Secret::from_env(name) {
            return Ok(Some(secret));
        }
        // The file is read each time, because another pretag command may have rotated it.
        match self.source_path(name) {
            Some(path) => self.read_source(name, &path),
            None => Ok(None),
        }
    }

    /// Returns those of these secrets that are set.
    pub fn get_all<'n>(
        &self,
        names: impl IntoIterator<Item = &'n String>,
    ) -> Result<Vec<Secret>, Problem> {
        let mut secrets = Vec::new();
        for name in names {
            secrets.extend(self.get(name)?);
        }
        Ok(secrets)
    }

    /// Where the secret's `from` leads on this machine.
    pub fn source_path(&self, name: &str) -> Option<PathBuf> {
        let root = self.project.repo.root();
        self.project.runbook.secret_source(name, root)
    }

    /// The file that `from` names, if it exists. Links are followed, so that saving keeps the link.
    pub fn existing_source(&self, name: &str) -> Option<PathBuf> {
        files::real(self.source_path(name)?).ok()
    }

    /// Where a rotated login is saved, if it has a `from`.
    pub fn save_path(&self, name: &str) -> Option<PathBuf> {
        self.existing_source(name).or(self.source_path(name))
    }

    /// Whether a lane gets the secret as a file in its HOME, and not as a variable.
    pub fn is_file(&self, name: &str) -> bool {
        self.options(name)
            .is_some_and(|options| options.file.is_some())
    }

    /// Fails unless every secret that the lane must have is set.
    pub fn require(&self, lane: &Lane) -> Result<(), Problem> {
        let mut missing = Vec::new();
        for name in self.required_names(lane) {
            if self.get(name)?.is_some() {
                continue;
            }
            match self.options(name).and_then(|options| options.from.as_ref()) {
                Some(from) => missing.push(format!("{name} (nor in {from})")),
                None => missing.push(name.clone()),
            }
        }
        if missing.is_empty() {
            return Ok(());
        }
        let message = format!("not set, or empty: {}", missing.join(", "));
        Err(Problem::new(ReasonKind::MissingSecret, message))
    }

    /// Gives this rotated login to the command's later lanes.
    pub fn keep_in_memory(&self, login: &Secret) {
        let name = login.name.clone();
        self.lock_rotated().in_memory.insert(name, login.clone());
    }

    /// Lets later lanes read a rotated login from its `from` file again.
    pub fn drop_from_memory(&self, name: &str) {
        self.lock_rotated().in_memory.remove(name);
    }

    pub fn mark_saved(&self, name: &str) {
        self.lock_rotated().unsaved.remove(name);
    }

    pub fn mark_unsaved(&self, name: &str) {
        self.lock_rotated().unsaved.insert(name.to_owned());
    }

    /// Whether the newest value of any rotated login could not be saved.
    pub fn has_unsaved(&self) -> bool {
        !self.lock_rotated().unsaved.is_empty()
    }

    fn required_names<'l>(&'l self, lane: &'l Lane) -> Vec<&'l String> {
        let config = &self.project.runbook.config;
        let mut names: Vec<_> = lane
            .secrets_with_judge(config)
            .into_iter()
            .filter(|name| !self.options(name).is_some_and(|options| options.optional))
            .collect();
        for (name, options) in lane.rotating_secrets(config) {
            // Only its `write-back` can save a login that came from a variable.
            if Secret::from_env(name).is_some() {
                names.extend(options.write_back_secrets());
            }
        }
        names
    }

    fn read_source(&self, name: &str, path: &Path) -> Result<Option<Secret>, Problem> {
        let content = match read_secret_file(path) {
            Ok(content) => content,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) => {
                let message = format!("{name} is not set, and its `from` cannot be read: {error}");
                return Err(Problem::new(ReasonKind::MissingSecret, message));
            }
        };
        let value = if self.is_file(name) {
            content
        } else {
            variable_value(&content)
        };
        if value.trim_ascii().is_empty() {
            return Ok(None);
        }
        let secret = Secret::new(name, value);
        self.project.runbook.secrets.learn([secret.clone()]);
        Ok(Some(secret))
    }

    fn options(&self, name: &str) -> Option<&SecretOptions> {
        self.project.runbook.config.secrets.get(name)
    }

    fn lock_rotated(&self) -> MutexGuard<'_, RotatedLogins> {
        self.rotated.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Returns the key that a file holds, without an editor's byte order mark and last line break.
fn variable_value(content: &[u8]) -> Vec<u8> {
    let text = decode(content);
    // Decoding replaces the bytes that are not text, and would so corrupt a binary key.
    if text.contains(char::REPLACEMENT_CHARACTER) {
        return content.trim_ascii().to_vec();
    }
    text.trim_ascii().as_bytes().to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_loses_what_an_editor_adds() {
        assert_eq!(variable_value(b"\xef\xbb\xbfkey\r\n"), b"key");
        assert_eq!(variable_value(b"\xff\xfek\0e\0y\0\n\0"), b"key");
    }

    #[test]
    fn a_key_that_is_not_text_keeps_its_bytes() {
        assert_eq!(variable_value(b"k\xe9y\n"), b"k\xe9y");
    }
}
