//! Delivers and watches the files that `[secrets]` declares.
//!
//! Tools refresh their tokens in these files, and the new tokens must be masked too.

use std::fs;
use std::io::{self, ErrorKind};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use secrecy::ExposeSecret;
use serde_json::Value;

use super::visibility::{AFTER_STEPS, UnknownSecret};
use crate::config::Config;
use crate::lanes::read_secret_file;
use crate::redact::{Secret, Secrets};
use crate::support::files;

/// A secret's `file` in a lane's HOME.
pub struct LoginFile {
    /// The name of the secret.
    pub name: String,
    pub path: PathBuf,
    /// The file's newest content, if pretag is the one that puts it in place.
    pub delivered: Option<Secret>,
    /// Why output must be withheld, once the file could not be read. It is never cleared.
    pub unknown_secret: Option<UnknownSecret>,
    /// The steps that logged out, and so may have printed a token that the file held only briefly.
    pub logouts: Vec<UnknownSecret>,
    /// Whether the file held a login when the latest step began.
    was_logged_in: bool,
    /// The content when it was last saved. Only a delivered login that rotates has one.
    last_saved: Option<Secret>,
    /// Whether the running steps receive this login, so that the file is the one pretag delivered.
    is_in_place: bool,
    /// For a lane in a sandbox, its HOME, below which pretag follows no link.
    pub sandbox_home: Option<PathBuf>,
}

/// A change of a rotating login.
pub struct Rotation {
    pub old: Secret,
    pub new: Secret,
}

impl LoginFile {
    /// Returns every declared file in this HOME. That includes those that pretag does not deliver,
    /// because a tool finds its own login whatever the lane lists.
    pub fn all_in(
        home: &Path,
        config: &Config,
        to_deliver: &[Secret],
        has_sandbox: bool,
    ) -> Vec<Self> {
        let mut logins = Vec::new();
        for (name, options) in &config.secrets {
            let Some(file) = &options.file else {
                continue;
            };
            let delivered = to_deliver.iter().find(|secret| secret.name == *name);
            let last_saved = if options.rotates { delivered } else { None };
            logins.push(Self {
                name: name.clone(),
                path: home.join(file),
                delivered: delivered.cloned(),
                unknown_secret: None,
                logouts: Vec::new(),
                was_logged_in: false,
                last_saved: last_saved.cloned(),
                is_in_place: false,
                sandbox_home: has_sandbox.then(|| home.to_owned()),
            });
        }
        logins
    }

    /// Learns what the file holds now, and then writes a delivered login if its file is missing.
    pub fn put_in_place(&mut self, secrets: &Secrets) -> io::Result<()> {
        self.require_no_link()?;
        self.learn(secrets);
        if self.rotates() && !self.is_in_place {
            // A step that did not receive the login must not replace it with a file of its own.
            let _ = fs::remove_file(&self.path);
        }
        self.is_in_place = true;
        if let Some(secret) = &self.delivered
            && !self.exists()
        {
            files::write_private(&self.path, secret.value.expose_secret())?;
        }
        self.was_logged_in = self.is_logged_in();
        Ok(())
    }

    /// Learns what the file holds now, and then removes it if pretag delivers it.
    pub fn take_away(&mut self, secrets: &Secrets) -> io::Result<()> {
        self.require_no_link()?;
        self.learn(secrets);
        self.is_in_place = false;
        if self.delivered.is_some() && self.exists() {
            fs::remove_file(&self.path)?;
        }
        self.was_logged_in = self.is_logged_in();
        Ok(())
    }

    /// Marks these steps to be withheld if the login has gone since they began.
    pub fn check_for_logout(&mut self, steps: RangeInclusive<usize>) {
        if self.was_logged_in && !self.is_logged_in() {
            self.was_logged_in = false;
            let why = format!(
                "it may hold the secret {}, whose file was removed or emptied",
                self.name
            );
            self.logouts.push(UnknownSecret { steps, why });
        }
    }

    fn is_logged_in(&self) -> bool {
        let Ok(content) = read_secret_file(&self.path) else {
            return false;
        };
        let login = Secret::new(&self.name, content);
        !login.is_too_short() && parse_json(&login).is_none_or(|json| has_text(&json))
    }

    /// Teaches the redactor what the file holds now, and keeps that content for later steps.
    pub fn learn(&mut self, secrets: &Secrets) {
        let current = match self
            .require_no_link()
            .and_then(|()| read_secret_file(&self.path))
        {
            Ok(content) => Secret::new(&self.name, content),
            Err(error) => {
                let is_absent =
                    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
                if !is_absent {
                    self.note_unreadable(&error);
                }
                return;
            }
        };
        if self.should_adopt(&current) {
            self.delivered = Some(current.clone());
        }
        if !current.is_too_short() {
            secrets.learn([current]);
        }
    }

    /// Returns the change since the last call, if this login rotates and has changed.
    pub fn take_rotation(&mut self, secrets: &Secrets) -> Option<Rotation> {
        if !self.rotates() {
            return None;
        }
        self.learn(secrets);
        let new = self.delivered.clone()?;
        let old = self.last_saved.replace(new.clone())?;
        if old == new {
            return None;
        }
        Some(Rotation { old, new })
    }

    /// The content that was last saved, if this login rotates and the running steps receive it.
    pub fn last_saved_if_in_place(&self) -> Option<&Secret> {
        if !self.is_in_place {
            return None;
        }
        self.last_saved.as_ref()
    }

    fn require_no_link(&self) -> io::Result<()> {
        require_no_link(&self.path, self.sandbox_home.as_deref())
    }

    fn rotates(&self) -> bool {
        self.last_saved.is_some()
    }

    fn exists(&self) -> bool {
        self.path.symlink_metadata().is_ok()
    }

    /// Whether the file's `current` content becomes the delivered login. A rotating login is saved
    /// beyond this lane, so it takes only a plausible login from a step that received it.
    fn should_adopt(&self, current: &Secret) -> bool {
        let Some(delivered) = &self.delivered else {
            return false;
        };
        !self.rotates() || (self.is_in_place && is_plausible_successor(delivered, current))
    }

    fn note_unreadable(&mut self, error: &io::Error) {
        self.unknown_secret = Some(UnknownSecret {
            steps: 0..=AFTER_STEPS,
            why: format!(
                "it may hold the secret {}, whose file cannot be read: {error}",
                self.name
            ),
        });
    }
}

/// Through a link, a confined step could have pretag read or remove a file outside its sandbox.
pub fn require_no_link(path: &Path, sandbox_home: Option<&Path>) -> io::Result<()> {
    let Some(home) = sandbox_home else {
        return Ok(());
    };
    let mut below_home = path.ancestors().take_while(|path| *path != home);
    if below_home.any(Path::is_symlink) {
        return Err(io::Error::other(
            "a link leads to it, which a sandbox does not allow",
        ));
    }
    Ok(())
}

/// A tool that logs out, or is killed as it writes, leaves a file that is no login. So a JSON
/// object must be followed by JSON with some text in it, and anything else by a file
/// that is not blank.
pub fn is_plausible_successor(old: &Secret, new: &Secret) -> bool {
    if parse_json(old).is_some_and(|json| json.is_object()) {
        parse_json(new).is_some_and(|json| has_text(&json))
    } else {
        !new.value.expose_secret().trim_ascii().is_empty()
    }
}

fn parse_json(secret: &Secret) -> Option<Value> {
    serde_json::from_slice(secret.value.expose_secret()).ok()
}

fn has_text(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.trim().is_empty(),
        Value::Array(items) => items.iter().any(has_text),
        Value::Object(members) => members.values().any(has_text),
        _ => false,
    }
}
