//! A config together with the lanes that follow from it.

use indexmap::IndexSet;

use super::Lane;
use crate::config::{Config, ConfigSource, is_env_name};
use crate::redact::Secrets;

/// A checked config and its lanes. It is tied to no commit.
#[derive(Debug, Clone)]
pub struct Runbook {
    pub config: Config,
    pub source: ConfigSource,
    /// The lanes, in declared order.
    pub lanes: Vec<Lane>,
    /// The running command's secrets, which include those that this config declares.
    pub secrets: Secrets,
}

impl Runbook {
    /// The lane that has this id, or had it under an earlier name of its gate.
    pub fn lane(&self, id: &str) -> Option<&Lane> {
        self.lanes.iter().find(|lane| lane.has_id(id))
    }

    /// Every secret that the config declares anywhere.
    pub fn secret_names(&self) -> IndexSet<&String> {
        let config = &self.config;
        let mut names = IndexSet::new();
        for lane in &self.lanes {
            names.extend(&lane.settings.secrets);
        }
        names.extend(config.secrets.keys());
        if let Some(judge) = &config.judge {
            names.extend(judge.secrets());
        }
        for options in config.secrets.values() {
            names.extend(options.write_back_secrets());
        }
        // An override may fit no lane that is left. Its templates name no secret until rendered.
        for change in &config.overrides {
            names.extend(change.secrets.iter().filter(|name| is_env_name(name)));
        }
        names
    }

    /// The names by which records, pages and commands find things.
    pub(super) fn identifiers(&self) -> IndexSet<&String> {
        let mut names = IndexSet::new();
        for lane in &self.lanes {
            for (axis, value) in &lane.axes {
                names.extend([axis, value]);
            }
            names.insert(&lane.id);
            names.extend(lane.capture_names());
            names.extend(lane.settings.vars.keys());
        }
        names.extend(self.config.tools.keys());
        names.extend(self.config.profiles.keys());
        names.extend(self.config.vars.keys());
        names.extend(self.config.targets.iter().map(|target| &target.file));
        names
    }
}
