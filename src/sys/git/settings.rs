//! Reads the parts of a repository's git config that a private checkout of it needs.

use super::entry::split_fields;
use super::repo::Repo;
use crate::support::error::Result;

/// One key of git's config, with its value.
pub(super) struct GitSetting {
    pub key: String,
    pub value: String,
}

impl GitSetting {
    pub fn new(key: &str, value: &str) -> Self {
        Self {
            key: key.to_owned(),
            value: value.to_owned(),
        }
    }
}

impl Repo {
    /// Returns the addresses that a checkout needs to find its submodules.
    pub(super) fn address_settings(&self) -> Vec<GitSetting> {
        self.settings_matching(r"^(remote\.origin\.url|submodule\..*\.url)$")
    }

    /// Returns the filters, such as that of LFS, through which a checkout writes files.
    pub(super) fn filter_settings(&self) -> Vec<GitSetting> {
        let mut settings = self.settings_matching(r"^filter\.");
        for setting in &mut settings {
            // `git lfs install --skip-smudge` is meant only for the user's own checkout.
            if setting.key.starts_with("filter.lfs.") {
                setting.value = setting.value.replace(" --skip", "");
            }
        }
        settings
    }

    /// Returns what a checkout needs to fetch missing content. These settings may hold credentials,
    /// so they must not be written to a file.
    pub(super) fn fetch_settings(&self) -> Result<Vec<GitSetting>> {
        let mut settings =
            self.settings_matching(r"^((credential|http|lfs|remote|url)\..*|core\.sshcommand)$");
        for setting in &mut settings {
            // This folder is relative to the repository that names it. Where it is not set,
            // git-lfs finds the content beside the borrowed objects.
            if setting.key == "lfs.storage" {
                let folder = self.common_git_folder()?.join(&setting.value);
                setting.value = folder.display().to_string();
            }
        }
        Ok(settings)
    }

    fn settings_matching(&self, key_pattern: &str) -> Vec<GitSetting> {
        // Git fails when no key matches.
        let listing = self
            .run(&["config", "-z", "--get-regexp", key_pattern])
            .unwrap_or_default();
        let mut settings = Vec::new();
        for field in split_fields(&listing) {
            let field = String::from_utf8_lossy(field);
            // To git, a key without a value is true.
            let (key, value) = field.split_once('\n').unwrap_or((&field, "true"));
            settings.push(GitSetting::new(key, value));
        }
        settings
    }
}
