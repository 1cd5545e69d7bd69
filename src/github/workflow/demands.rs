//! What a config's workflow asks of the repository.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{ActionReference, Workflow};
use crate::lanes::Runbook;
use crate::support::error::Result;
use crate::sys::git::Repo;

pub struct Demands {
    pub path: String,
    /// Whether the file that was found fits the config, as `workflow --check` judges it.
    pub is_current: bool,
    pub secrets: BTreeSet<NamedSecret>,
    pub environments: BTreeSet<String>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NamedSecret {
    pub name: String,
    /// That of the job which reads it.
    pub environment: Option<String>,
    /// Whether the job takes a variable of that name from its setup instead.
    pub has_fallback: bool,
}

/// `found` is the workflow's file, and empty if there is none.
pub fn demands(repo: &Repo, runbook: &Runbook, found: &str) -> Result<Demands> {
    // No demand depends on where the action is.
    let action = ActionReference::choose(None, Some(runbook), Some(found))
        .or_else(|error| ActionReference::parse("./").map_err(|_| error))?;
    let workflow = Workflow::new(repo, runbook, &action, false, found)?;
    let mut demands = Demands {
        path: runbook.config.workflow.path().to_owned(),
        is_current: workflow.text == found,
        secrets: BTreeSet::new(),
        environments: BTreeSet::new(),
    };
    demands.read(&workflow.text);
    Ok(demands)
}

impl Demands {
    /// From the generated text, so that no key which puts a secret there can be forgotten here.
    fn read(&mut self, text: &str) {
        static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
            [
                r"(?m)^  [\w-]+:$",
                r"(?m)^    environment: (.+)$",
                r"(?s)\$\{\{.*?\}\}",
                r"(?i)'[^']*'|[^\w.-]secrets\s*(?:\.\s*(\w+)|\[\s*'+(\w+))(\s*\|\|)?",
            ]
            .map(|pattern| Regex::new(pattern).expect("a valid pattern"))
        });
        let [job, environment, expression, secret] = &*PATTERNS;
        for job in job.split(text) {
            let unquoted = |text: &str| serde_json::from_str(text).unwrap_or(text.to_owned());
            let environment = environment.captures(job).map(|it| unquoted(&it[1]));
            let expressions = expression.find_iter(job);
            for found in expressions.flat_map(|it| secret.captures_iter(it.as_str())) {
                let name = found.get(1).or(found.get(2)).map(|it| it.as_str());
                let name = name.filter(|name| !name.eq_ignore_ascii_case("GITHUB_TOKEN"));
                self.secrets.extend(name.map(|name| NamedSecret {
                    name: name.to_owned(),
                    environment: environment.clone(),
                    has_fallback: found.get(3).is_some(),
                }));
            }
            self.environments.extend(environment);
        }
    }
}
