//! Checks that a repository on GitHub is set up for its workflow. Whatever the token cannot see is
//! reported as unknown, never as fine.

use serde::Serialize;
use shell_words::quote;

use crate::config::Config;
use crate::github::api::{MaybeReadable, RepositorySettings, UnreadableSetting};
use crate::github::workflow::{RequiredSecret, WorkflowRequirements};

const ACTIONS_PAGE: &str = "Settings > Actions > General";

/// How a check came out. The variants are ordered from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DoctorStatus {
    Ok,
    Unknown,
    Problem,
}

/// The result of one check.
#[derive(Debug, Serialize)]
pub struct DoctorFinding {
    pub check: &'static str,
    /// The file, secret or environment that was checked.
    pub name: Option<String>,
    pub status: DoctorStatus,
    pub message: String,
    pub remedy: Option<String>,
}

/// How a copy of the workflow file compares with the one that the config generates.
#[derive(Clone, Copy)]
pub enum WorkflowFileState {
    Absent,
    Drifted,
    Current,
}

/// Everything that the checks look at.
pub struct DoctorFacts<'a> {
    pub config: &'a Config,
    pub requirements: &'a WorkflowRequirements,
    pub settings: &'a RepositorySettings,
    /// The state of the workflow file in the user's checkout.
    pub in_checkout: WorkflowFileState,
    /// The state of the workflow file on GitHub's default branch.
    pub on_default_branch: MaybeReadable<WorkflowFileState>,
    /// A branch whose name keeps git from making the bot's branch.
    pub branch_in_the_way: MaybeReadable<Option<String>>,
}

/// A [`DoctorFinding`] that does not yet say which check it comes from.
struct Diagnosis {
    status: DoctorStatus,
    message: String,
    remedy: Option<String>,
}

impl Diagnosis {
    fn into_finding(self, check: &'static str, name: Option<&str>) -> DoctorFinding {
        DoctorFinding {
            check,
            name: name.map(str::to_owned),
            status: self.status,
            message: self.message,
            remedy: self.remedy,
        }
    }
}

fn ok(message: impl Into<String>) -> Diagnosis {
    Diagnosis {
        status: DoctorStatus::Ok,
        message: message.into(),
        remedy: None,
    }
}

fn problem(message: impl Into<String>, remedy: impl Into<String>) -> Diagnosis {
    Diagnosis {
        status: DoctorStatus::Problem,
        message: message.into(),
        remedy: Some(remedy.into()),
    }
}

fn unknown(message: impl Into<String>, remedy: impl Into<String>) -> Diagnosis {
    Diagnosis {
        status: DoctorStatus::Unknown,
        message: message.into(),
        remedy: Some(remedy.into()),
    }
}

/// Reports that `claim` could not be checked. A fine-grained token needs `permission` to check it,
/// and a person can look at `page` instead.
fn unreadable(claim: &str, failure: &UnreadableSetting, permission: &str, page: &str) -> Diagnosis {
    let alternative = if failure.is_forbidden {
        format!("use a token that may read \"{permission}\"")
    } else {
        "run this again".to_owned()
    };
    let message = format!("cannot tell whether {claim} ({})", failure.cause);
    unknown(message, format!("look under {page}, or {alternative}"))
}

/// One of the places where GitHub looks for a job's secret.
struct SecretStore<'a> {
    description: &'static str,
    names: &'a MaybeReadable<Vec<String>>,
    /// The permission that a fine-grained token needs to list the names.
    permission: &'static str,
}

/// GitHub ignores letter case in the names of secrets and environments.
fn contains_name(names: &[String], wanted: &str) -> bool {
    let wanted = wanted.to_lowercase();
    names.iter().any(|name| name.to_lowercase() == wanted)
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
        match self.settings.allows_auto_merge {
            Some(true) => ok("auto-merge is allowed"),
            Some(false) => problem("auto-merge is not allowed", format!("turn on {setting}")),
            None => unknown(
                "cannot tell whether auto-merge is allowed",
                format!("look at {setting}, or use a token that may write \"Contents\""),
            ),
        }
    }

    fn check_environment(&self, name: &str) -> Diagnosis {
        let claim = format!("the environment `{name}` exists");
        let page = "Settings > Environments";
        match &self.settings.environments {
            Ok(names) if contains_name(names, name) => ok(claim),
            Ok(_) => problem(
                format!(
                    "there is no environment `{name}`; a run would make one without reviewers or secrets"
                ),
                format!("create it under {page}"),
            ),
            Err(failure) => unreadable(&claim, failure, "Actions", page),
        }
    }

    fn check_secret(&self, secret: &RequiredSecret) -> Diagnosis {
        let name = &secret.name;
        let mut subject = format!("the secret {name}");
        let mut command = format!("gh secret set {name}");
        if let Some(environment) = &secret.environment {
            subject += &format!(" for `{environment}`");
            command += &format!(" --env {}", quote(environment));
        }

        let stores = self.secret_stores(secret.environment.as_deref());
        for store in &stores {
            if let Ok(names) = store.names
                && contains_name(names, name)
            {
                return ok(format!("{subject} is set in {}", store.description));
            }
        }
        if self
            .config
            .secrets
            .get(name)
            .is_some_and(|options| options.optional)
        {
            return ok(format!("{subject} was not found, and is optional"));
        }
        for store in &stores {
            if let Err(failure) = store.names {
                let page = "Settings > Secrets and variables > Actions";
                return unreadable(
                    &format!("{subject} is set"),
                    failure,
                    store.permission,
                    page,
                );
            }
        }
        if secret.has_fallback {
            return unknown(
                format!(
                    "{subject} is not set, and only a run shows whether the job's setup exports it"
                ),
                format!("unless it does, run `{command}`"),
            );
        }
        problem(format!("{subject} is not set"), format!("run `{command}`"))
    }

    /// The places from which a job in this environment gets its secrets, in order of precedence.
    fn secret_stores(&self, environment: Option<&str>) -> Vec<SecretStore<'_>> {
        let settings = self.settings;
        let mut stores = Vec::new();
        // GitHub answers 404 for the secrets of a missing environment, as if they were hidden.
        if let Some(environment) = environment
            && !self.is_known_to_be_missing(environment)
            && let Some(names) = settings.environment_secrets.get(environment)
        {
            stores.push(SecretStore {
                description: "that environment",
                names,
                permission: "Environments",
            });
        }
        stores.push(SecretStore {
            description: "the repository",
            names: &settings.repository_secrets,
            permission: "Secrets",
        });
        stores.push(SecretStore {
            description: "the organisation",
            names: &settings.organisation_secrets,
            permission: "Secrets",
        });
        stores
    }

    fn is_known_to_be_missing(&self, environment: &str) -> bool {
        matches!(&self.settings.environments, Ok(names) if !contains_name(names, environment))
    }
}
