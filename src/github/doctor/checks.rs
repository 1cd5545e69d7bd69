//! Lists the checks, and holds those of the workflow file and the repository's settings.

use chrono::{DateTime, Utc};

use super::finding::{Diagnosis, DoctorFinding, ok, problem, unknown, unreadable};
use crate::config::Config;
use crate::github::api::{ActionSource, MaybeReadable, RepositorySettings};
use crate::github::workflow::WorkflowRequirements;

const ACTIONS_PAGE: &str = "Settings > Actions > General";

/// How a copy of the workflow file compares with the one that the config generates.
#[derive(Clone, Copy)]
pub enum WorkflowFileState {
    Absent,
    Drifted,
    Current,
}

/// Everything that the checks look at.
pub struct DoctorFacts<'a> {
    /// The repository's name, as `OWNER/NAME`.
    pub repository: &'a str,
    pub config: &'a Config,
    pub requirements: &'a WorkflowRequirements,
    pub settings: &'a RepositorySettings,
    /// The state of the workflow file in the user's checkout.
    pub in_checkout: WorkflowFileState,
    /// The state of the workflow file on GitHub's default branch.
    pub on_default_branch: MaybeReadable<WorkflowFileState>,
    /// A branch whose name keeps git from making the bot's branch.
    pub branch_in_the_way: MaybeReadable<Option<String>>,
    /// The repository of pretag's action, unless that is this one.
    pub action_source: Option<MaybeReadable<ActionSource>>,
    /// When the newest trusted authority for private repositories began to sign.
    pub newest_private_authority: Option<DateTime<Utc>>,
    pub now: DateTime<Utc>,
}

impl DoctorFacts<'_> {
    /// Runs every check that applies to this config.
    pub fn findings(&self) -> Vec<DoctorFinding> {
        let path = Some(self.requirements.path.as_str());
        let mut findings = vec![
            self.check_workflow().into_finding("workflow", path),
            self.check_default_branch()
                .into_finding("default-branch", path),
        ];
        if !matches!(self.on_default_branch, Ok(WorkflowFileState::Absent)) {
            findings.push(self.check_enabled().into_finding("workflow-enabled", path));
        }
        findings.extend([
            self.check_actions().into_finding("actions", None),
            self.check_pull_requests()
                .into_finding("pull-requests", None),
            self.check_bot_branch().into_finding("bot-branch", None),
        ]);
        if let Some(source) = &self.action_source {
            let name = Some(self.requirements.action.as_str());
            findings.push(self.check_action(source).into_finding("action", name));
        }
        if let Some(trusted) = &self.config.trust.workflow {
            findings.extend(self.signing_findings(trusted));
        }
        if self.config.record.auto_merge {
            findings.push(self.check_auto_merge().into_finding("auto-merge", None));
        }
        for name in &self.requirements.environments {
            let diagnosis = self.check_environment(name);
            findings.push(diagnosis.into_finding("environment", Some(name)));
        }
        for secret in &self.requirements.secrets {
            let diagnosis = self.check_secret(secret);
            findings.push(diagnosis.into_finding("secret", Some(&secret.name)));
        }
        findings
    }

    fn check_workflow(&self) -> Diagnosis {
        let path = &self.requirements.path;
        let remedy = "run `pretag workflow`, then commit and push";
        match self.in_checkout {
            WorkflowFileState::Current => ok(format!("{path} fits the config")),
            WorkflowFileState::Drifted => {
                problem(format!("{path} has drifted from the config"), remedy)
            }
            WorkflowFileState::Absent => problem(format!("{path} does not exist"), remedy),
        }
    }

    fn check_default_branch(&self) -> Diagnosis {
        let branch = &self.settings.default_branch;
        let remedy = format!("commit {} and get it onto {branch}", self.requirements.path);
        let place = format!("on the default branch, {branch}");
        match &self.on_default_branch {
            Ok(WorkflowFileState::Current) => ok(format!("the workflow is current {place}")),
            Ok(WorkflowFileState::Drifted) => problem(
                format!("the workflow {place}, does not fit this config"),
                remedy,
            ),
            Ok(WorkflowFileState::Absent) => problem(
                format!("the workflow is not {place}, so GitHub cannot start it"),
                remedy,
            ),
            Err(failure) => unreadable(
                &format!("the workflow is {place}"),
                failure,
                "Contents",
                "Code",
            ),
        }
    }

    fn check_enabled(&self) -> Diagnosis {
        let file = self.config.workflow.file_name();
        match &self.settings.workflow_state {
            Ok(state) if state == "active" => ok("the workflow is enabled"),
            Ok(state) => problem(
                format!("the workflow is not enabled: {state}"),
                format!("run `gh workflow enable {file}`"),
            ),
            Err(failure) => unreadable("the workflow is enabled", failure, "Actions", "Actions"),
        }
    }

    fn check_actions(&self) -> Diagnosis {
        let policy = match &self.settings.actions {
            Ok(policy) => policy,
            Err(failure) => {
                return unreadable("Actions is on", failure, "Administration", ACTIONS_PAGE);
            }
        };
        if !policy.enabled {
            return problem("Actions is off", format!("turn it on under {ACTIONS_PAGE}"));
        }
        let unpinned = &self.requirements.unpinned_actions;
        if policy.sha_pinning_required && !unpinned.is_empty() {
            let names: Vec<_> = unpinned.iter().map(String::as_str).collect();
            return problem(
                format!(
                    "only actions that are named by a commit may run, unlike {}",
                    names.join(", ")
                ),
                "write the whole commit id after the `@` in the config, and run `pretag workflow`",
            );
        }
        let remedy = format!("under {ACTIONS_PAGE}, allow each action that the workflow `uses`");
        match policy.allowed_actions.as_deref() {
            None | Some("all") => ok("Actions is on"),
            Some("local_only") => problem("only the owner's own actions may run", remedy),
            Some(_) => unknown(
                "only selected actions may run, and pretag does not read which",
                remedy,
            ),
        }
    }

    fn check_pull_requests(&self) -> Diagnosis {
        let claim = "Actions may open pull requests";
        if let Some(name) = self.config.workflow.write_secret() {
            return ok(format!(
                "{name} opens the pull request, so Actions need not be allowed to"
            ));
        }
        match &self.settings.actions_may_open_pulls {
            Ok(true) => ok(claim),
            Ok(false) => problem(
                "Actions may not open pull requests",
                format!(
                    "turn on \"Allow GitHub Actions to create and approve pull requests\" under {ACTIONS_PAGE} (in the organisation first, if there is one)"
                ),
            ),
            Err(failure) => unreadable(claim, failure, "Administration", ACTIONS_PAGE),
        }
    }

    fn check_bot_branch(&self) -> Diagnosis {
        let claim = "no branch is in the way of the bot's branch";
        match &self.branch_in_the_way {
            Ok(None) => ok(claim),
            Ok(Some(other)) => problem(
                format!("the branch `{other}` keeps git from making the bot's branch"),
                format!("rename or delete `{other}`"),
            ),
            Err(failure) => unreadable(claim, failure, "Contents", "Code > Branches"),
        }
    }

    fn check_auto_merge(&self) -> Diagnosis {
        let setting = "\"Allow auto-merge\" under Settings > General";
        let has_own_token = self.config.workflow.write_secret().is_some();
        match self.settings.allows_auto_merge {
            Some(true) | None if !has_own_token => problem(
                "with the workflow's own token, auto-merge waits for a person to approve the checks, and the merge starts no workflow",
                "set `app` or `token-secret` under [workflow]",
            ),
            Some(true) => ok("auto-merge is allowed"),
            Some(false) => problem("auto-merge is not allowed", format!("turn on {setting}")),
            None => unknown(
                "cannot tell whether auto-merge is allowed",
                format!("look at {setting}, or use a token that may write \"Contents\""),
            ),
        }
    }
}
