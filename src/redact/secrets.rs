//! The secrets that one command has met so far.

use std::fmt;
use std::sync::{Arc, PoisonError, RwLock, RwLockWriteGuard};

use super::pattern::Pattern;
use super::redactor::Redactor;
use super::secret::Secret;

/// One of these is passed to whatever learns a secret or publishes text. Clones share what they know.
#[derive(Clone, Default)]
pub struct Secrets(Arc<RwLock<Redactor>>);

impl Secrets {
    /// Masks these from now on.
    pub fn learn(&self, secrets: impl IntoIterator<Item = Secret>) {
        let secrets: Vec<_> = secrets.into_iter().collect();
        if !secrets.is_empty() {
            self.lock().learn(&secrets, &[]);
        }
    }

    pub fn learn_patterns(&self, patterns: &[Pattern]) {
        self.lock().learn(&[], patterns);
    }

    /// Leaves these public names whole in text that pretag composes.
    pub fn spare<'a>(&self, names: impl IntoIterator<Item = &'a str>) {
        self.lock().spare(names);
    }

    /// The redactor knows only what is known now, so take it as late as possible.
    pub fn redactor(&self) -> Redactor {
        self.0
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    fn lock(&self) -> RwLockWriteGuard<'_, Redactor> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secrets")
    }
}
