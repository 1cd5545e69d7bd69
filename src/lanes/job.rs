//! What a lane asks of its job in the generated workflow, and whether the present job provides it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::config::Access;
use crate::support::environment::variable;

/// The environment variable in which a generated job states its [`JobKeys::mark`].
pub const JOB_VARIABLE: &str = "PRETAG_JOB";

/// Matches GitHub's `${{ … }}`, which does not end inside one of its own strings.
pub static GITHUB_EXPRESSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)\$\{\{(?:'[^']*'|[^'])*?\}\}").expect("a valid pattern"));

/// The keys that shape a lane's job, with the lane's axes filled in.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize)]
pub struct JobKeys {
    /// What the job's token may do besides reading the contents.
    pub permissions: BTreeMap<String, Access>,
    pub container: Option<Value>,
    pub services: BTreeMap<String, Value>,
    pub setup: Vec<Value>,
    /// Whether `setup` reads an axis, and so provides part of what the lane tests.
    pub(super) setup_reads_axis: bool,
}

impl JobKeys {
    pub(super) fn has_containers(&self) -> bool {
        self.container.is_some() || !self.services.is_empty()
    }

    /// A digest of what the lane tests that only its own job provides: the container, the
    /// services, and a `setup` that reads an axis. It is `None` if the lane can run anywhere.
    pub fn digest(&self) -> Option<String> {
        let setup = if self.setup_reads_axis {
            Some(&self.setup)
        } else {
            None
        };
        if !self.has_containers() && setup.is_none() {
            return None;
        }
        let values = canonical_json(&json!([self.container, self.services, setup]));
        Some(format!("{:.16x}", Sha256::digest(values)))
    }

    /// Why the lane cannot run here, if it needs its own job and this is not that job.
    pub fn why_not_here(&self) -> Option<String> {
        let wanted = self.digest()?;
        let key = if self.container.is_some() {
            "container"
        } else if !self.services.is_empty() {
            "services"
        } else {
            "setup"
        };
        match variable(JOB_VARIABLE) {
            Some(found) if found == wanted => None,
            Some(_) => Some(format!(
                "this job was generated from other values than the lane's `{key}`; run `pretag workflow` at the tested commit"
            )),
            None => Some(format!(
                "only its job in the generated workflow has the lane's `{key}`; start that with `pretag dispatch`"
            )),
        }
    }

    /// The container and each service, in the form that a fingerprint covers.
    pub fn definition(&self) -> (Option<String>, BTreeMap<&String, String>) {
        let container = self.container.as_ref().map(canonical_json);
        let services = self
            .services
            .iter()
            .map(|(name, service)| (name, canonical_json(service)))
            .collect();
        (container, services)
    }
}

/// Every `${{ … }}` in the strings of this value, at any depth.
pub fn expressions_in(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => expressions_in_text(text),
        Value::Array(items) => items.iter().flat_map(expressions_in).collect(),
        Value::Object(table) => table.values().flat_map(expressions_in).collect(),
        _ => Vec::new(),
    }
}

pub fn expressions_in_text(text: &str) -> Vec<&str> {
    GITHUB_EXPRESSION
        .find_iter(text)
        .map(|found| found.as_str())
        .collect()
}

/// JSON with sorted keys, so that their order in the config changes no digest.
fn canonical_json(value: &Value) -> String {
    let mut value = value.clone();
    value.sort_all_objects();
    value.to_string()
}
