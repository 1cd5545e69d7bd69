//! Compares the options of a command with those that a release was sealed with.

use std::collections::BTreeSet;

use super::verdict_options::VerdictOptions;
use crate::evidence::record::Seal;
use crate::sys::git::Repo;

impl VerdictOptions {
    /// Whether an option says which lanes count, by which rules, or for what time.
    pub fn chooses_scope(&self) -> bool {
        self.profile.is_some()
            || !self.require.is_empty()
            || self.config_from.is_some()
            || self.as_of.is_some()
            || self.latest
    }

    /// Whether these options ask the very question that the seal has answered.
    pub fn has_scope_of(&self, seal: &Seal, repo: &Repo) -> bool {
        let required: BTreeSet<_> = self.require.iter().map(String::as_str).collect();
        let config_from = self.config_from.as_ref().map(|rev| repo.resolve(rev).ok());
        self.profile == seal.profile
            && required == seal.require.iter().map(|lane| lane.as_str()).collect()
            && config_from == seal.config_from.clone().map(Some)
            && self.as_of == seal.as_of
            && !self.latest
    }

    pub fn take_scope_of(&mut self, seal: &Seal) {
        self.profile = seal.profile.clone();
        self.require = seal.require.iter().map(ToString::to_string).collect();
        self.config_from = seal.config_from.clone();
        self.as_of = seal.as_of;
    }
}
