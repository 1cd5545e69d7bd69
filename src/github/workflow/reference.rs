//! Decides what the workflow writes after `uses:` to get pretag's action.

use std::sync::LazyLock;

use regex::Regex;

use crate::lanes::Runbook;
use crate::support::error::{Error, Result};

/// This release's own action. Only the release workflow knows where the project lives, and sets it.
const RELEASED_ACTION: Option<&str> = option_env!("PRETAG_ACTION");

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\A(\./[\w./-]*|\w[\w.-]*/[\w./-]+@[\w./+-]+)\z").expect("a valid pattern")
});

/// A checked reference to an action: `OWNER/REPOSITORY@VERSION` or `./FOLDER`.
#[derive(Debug, Clone)]
pub struct ActionReference(String);

impl ActionReference {
    pub fn parse(text: &str) -> Result<Self, String> {
        if REFERENCE.is_match(text) {
            Ok(Self(text.to_owned()))
        } else {
            Err("an action is named as OWNER/REPOSITORY@COMMIT, or as ./FOLDER".into())
        }
    }

    /// The action at the root of the user's own repository.
    pub(super) fn repository_root() -> Self {
        Self("./".to_owned())
    }

    /// Takes the reference that was `given` on the command line, else the config's, else the one
    /// in the existing `workflow`, else this release's.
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
            let place = runbook.source.place(&["workflow", "action"]);
            return place.check(Self::parse(text));
        }
        for candidate in [workflow.and_then(action_of_plan_step), RELEASED_ACTION] {
            if let Some(text) = candidate
                && let Ok(reference) = Self::parse(text)
            {
                return Ok(reference);
            }
        }
        let error = Error::usage("a pretag built from source does not know where its action is");
        Err(error.remedy(
            "name it with --action OWNER/REPOSITORY@COMMIT, or --action ./FOLDER for a copy in \
             this repository; `pretag init --no-workflow` needs no action",
        ))
    }

    /// Whether it still has a word that the manual writes in place of a real name.
    pub(super) fn is_placeholder(&self) -> bool {
        self.0.starts_with("OWNER/") || self.0.ends_with("@COMMIT")
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The action's repository as `OWNER/NAME`, and its version. A local action has neither.
    pub fn repository_and_version(&self) -> Option<(String, &str)> {
        let (path, version) = self.0.split_once('@')?;
        let owner_and_name: Vec<_> = path.split('/').take(2).collect();
        Some((owner_and_name.join("/"), version))
    }

    /// The reference without its version.
    pub(super) fn name(&self) -> &str {
        self.0.split_once('@').map_or(&self.0, |(name, _)| name)
    }
}

fn action_of_plan_step(workflow: &str) -> Option<&str> {
    let (_, step) = workflow.split_once("id: plan")?;
    step.trim_start()
        .strip_prefix("uses:")?
        .split_whitespace()
        .next()
}
