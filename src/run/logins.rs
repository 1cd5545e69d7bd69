//! The files that `[secrets]` declares. Tools refresh their tokens there, and the new ones must
//! be masked too.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use secrecy::ExposeSecret;
use serde_json::Value;

use super::visibility::{END, Unlearnt};
use crate::config::Config;
use crate::lanes::read_secret_file;
use crate::redact::{Secret, Secrets};
use crate::support::files;

pub struct Login {
    pub name: String,
    pub path: PathBuf,
    /// The file's newest content, when pretag is the one that puts it in place.
    pub delivered: Option<Secret>,
    /// Set for good once the file has held something that could not be read.
    pub unlearnt: Option<Unlearnt>,
    /// For a delivered login that rotates: its content when it was last saved.
    saved: Option<Secret>,
    /// Whether the file that is there now is the one that pretag delivered.
    is_in_place: bool,
}

impl Login {
    /// Every declared file in this HOME, also those that pretag does not deliver: a tool finds
    /// its own login whatever the lane lists.
    pub fn all_in(home: &Path, config: &Config, delivered: &[Secret]) -> Vec<Self> {
        let declared = config.secrets.iter().filter_map(|(name, options)| {
            let delivered = delivered
                .iter()
                .find(|secret| secret.name == *name)
                .cloned();
            Some(Self {
                name: name.clone(),
                path: home.join(options.file.as_ref()?),
                saved: delivered.clone().filter(|_| options.rotates),
                delivered,
                is_in_place: false,
                unlearnt: None,
            })
        });
        declared.collect()
    }

    /// Writes or removes a delivered file, having first learnt what it now holds.
    pub fn offer(&mut self, wanted: bool, secrets: &Secrets) -> io::Result<()> {
        self.learn(secrets);
        if self.saved.is_some() && wanted && !self.is_in_place {
            // A step without the secret has no say in it.
            let _ = fs::remove_file(&self.path);
        }
        self.is_in_place = wanted;
        match (
            &self.delivered,
            wanted,
            self.path.symlink_metadata().is_ok(),
        ) {
            (Some(secret), true, false) => {
                files::write_private(&self.path, secret.value.expose_secret())
            }
            (Some(_), false, true) => fs::remove_file(&self.path),
            _ => Ok(()),
        }
    }

    pub fn learn(&mut self, secrets: &Secrets) {
        match read_secret_file(&self.path) {
            Ok(content) => {
                let secret = Secret::new(&self.name, content);
                if let Some(delivered) = &mut self.delivered
                    && (self.saved.is_none()
                        || (self.is_in_place && may_replace(delivered, &secret)))
                {
                    delivered.clone_from(&secret);
                }
                secrets.learn([secret].into_iter().filter(|secret| !secret.is_too_short()));
            }
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
            Err(error) => {
                let why = format!(
                    "it may hold the secret {}, whose file cannot be read: {error}",
                    self.name
                );
                self.unlearnt = Some(Unlearnt {
                    steps: 0..=END,
                    why,
                });
            }
        }
    }

    /// The saved content and the new one, once for each rotation.
    pub fn rotated(&mut self, secrets: &Secrets) -> Option<(Secret, Secret)> {
        self.saved.as_ref()?;
        self.learn(secrets);
        let new = self.delivered.clone()?;
        let old = self.saved.replace(new.clone())?;
        (old != new).then_some((old, new))
    }
}

/// A tool that logs out, or is killed as it writes, leaves a file that is no login.
fn may_replace(old: &Secret, new: &Secret) -> bool {
    let json = |secret: &Secret| serde_json::from_slice::<Value>(secret.value.expose_secret()).ok();
    match (json(old), json(new)) {
        (Some(Value::Object(_)), Some(new)) => has_text(&new),
        (Some(Value::Object(_)), None) => false,
        _ => !new.value.expose_secret().trim_ascii().is_empty(),
    }
}

fn has_text(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.trim().is_empty(),
        Value::Array(items) => items.iter().any(has_text),
        Value::Object(keys) => keys.values().any(has_text),
        _ => false,
    }
}
