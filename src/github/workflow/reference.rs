//! What the workflow writes after `uses:` to get pretag's action.

use std::sync::LazyLock;

use regex::Regex;

use crate::lanes::Runbook;
use crate::support::error::{Error, Result};

/// Set by the release workflow, which alone knows where the project lives.
const RELEASED_AS: Option<&str> = option_env!("PRETAG_ACTION");

#[derive(Debug, Clone)]
pub struct ActionReference(String);

impl ActionReference {
    pub fn parse(text: &str) -> Result<Self, String> {
        static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?-u)\A(\./[\w./-]*|\w[\w.-]*/[\w./-]+@[\w./+-]+)\z")
                .expect("a valid pattern")
        });
        if REFERENCE.is_match(text) {
            Ok(Self(text.to_owned()))
        } else {
            Err("an action is named as OWNER/REPOSITORY@COMMIT, or as ./FOLDER".into())
        }
    }

    /// The one that was given, else the config's, else an earlier workflow's, else this release's.
    pub fn choose(
        given: Option<Self>,
        runbook: Option<&Runbook>,
        workflow: Option<&str>,
    ) -> Result<Self> {
        if let Some(given) = given {
            return Ok(given);
        }
        if let Some(runbook) = runbook
            && let Some(text) = &runbook.config.workflow.action
        {
            return runbook
                .source
                .at(&["workflow", "action"])
                .accepts(Self::parse(text));
        }
        let earlier = workflow.and_then(|text| {
            let after = text.split_once("id: plan")?.1.trim_start();
            after.strip_prefix("uses:")?.split_whitespace().next()
        });
        let mut candidates = earlier.into_iter().chain(RELEASED_AS);
        candidates.find_map(|text| Self::parse(text).ok()).ok_or_else(|| {
            Error::usage("a pretag built from source does not know where its action is")
                .remedy("name it with --action OWNER/REPOSITORY@COMMIT, or --action ./FOLDER for a copy in \
                     this repository; `pretag init --no-workflow` does without one")
        })
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}
