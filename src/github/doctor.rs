//! Whether a repository is set up for its workflow. What was not seen is unknown, never fine.

use serde::Serialize;
use shell_words::quote;

use crate::config::Config;
use crate::github::api::{Hidden, Seen, Settings};
use crate::github::workflow::{Demands, NamedSecret};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    Unknown,
    Problem,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub check: &'static str,
    /// The file, secret or environment.
    pub name: Option<String>,
    pub status: Status,
    pub message: String,
    pub remedy: Option<String>,
}

#[derive(Clone, Copy)]
pub enum File {
    Absent,
    Drifted,
    Current,
}

pub struct Facts<'a> {
    pub config: &'a Config,
    pub demands: &'a Demands,
    pub settings: &'a Settings,
    pub in_checkout: File,
    pub on_default_branch: Seen<File>,
    /// The branch that keeps git from making the bot's.
    pub in_the_way: Seen<Option<String>>,
}

/// A finding, before it is known of what.
struct Answer(Status, String, Option<String>);

fn ok(message: impl Into<String>) -> Answer {
    Answer(Status::Ok, message.into(), None)
}

fn problem(message: impl Into<String>, remedy: impl Into<String>) -> Answer {
    Answer(Status::Problem, message.into(), Some(remedy.into()))
}

fn unknown(message: impl Into<String>, remedy: impl Into<String>) -> Answer {
    Answer(Status::Unknown, message.into(), Some(remedy.into()))
}

/// `right` is the permission of a fine-grained token, and `page` where a person can look.
fn unseen(question: &str, hidden: &Hidden, right: &str, page: &str) -> Answer {
    let again = if hidden.is_forbidden {
        format!("use a token that may read \"{right}\"")
    } else {
        "run this again".to_owned()
    };
    let message = format!("cannot tell whether {question} ({})", hidden.cause);
    unknown(message, format!("look under {page}, or {again}"))
}

const GENERAL: &str = "Settings > Actions > General";

fn holds(names: &[String], name: &str) -> bool {
    names
        .iter()
        .any(|it| it.to_lowercase() == name.to_lowercase())
}

impl Facts<'_> {
    pub fn findings(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        let mut add = |check, name: Option<&String>, Answer(status, message, remedy)| {
            let name = name.cloned();
            findings.push(Finding {
                check,
                name,
                status,
                message,
                remedy,
            });
        };
        let path = Some(&self.demands.path);
        add("workflow", path, self.workflow());
        add("default-branch", path, self.default_branch());
        if !matches!(self.on_default_branch, Ok(File::Absent)) {
            add("workflow-enabled", path, self.workflow_enabled());
        }
        add("actions", None, self.actions());
        add("pull-requests", None, self.pull_requests());
        add("bot-branch", None, self.bot_branch());
        if self.config.record.auto_merge {
            add("auto-merge", None, self.auto_merge());
        }
        for name in &self.demands.environments {
            add("environment", Some(name), self.environment(name));
        }
        for secret in &self.demands.secrets {
            add("secret", Some(&secret.name), self.secret(secret));
        }
        findings
    }

    fn workflow(&self) -> Answer {
        let path = &self.demands.path;
        let remedy = "run `pretag workflow`, then commit and push";
        match self.in_checkout {
            File::Current => ok(format!("{path} fits the config")),
            File::Drifted => problem(format!("{path} has drifted from the config"), remedy),
            File::Absent => problem(format!("{path} does not exist"), remedy),
        }
    }

    fn default_branch(&self) -> Answer {
        let branch = &self.settings.default_branch;
        let remedy = format!("commit {} and get it onto {branch}", self.demands.path);
        let place = format!("on the default branch, {branch}");
        match &self.on_default_branch {
            Ok(File::Current) => ok(format!("the workflow is current {place}")),
            Ok(File::Drifted) => problem(
                format!("the workflow {place}, does not fit this config"),
                remedy,
            ),
            Ok(File::Absent) => problem(
                format!("the workflow is not {place}, so GitHub cannot start it"),
                remedy,
            ),
            Err(hidden) => unseen(
                &format!("the workflow is {place}"),
                hidden,
                "Contents",
                "Code",
            ),
        }
    }

    fn workflow_enabled(&self) -> Answer {
        let file = self.config.workflow.file_name();
        match &self.settings.workflow_state {
            Ok(state) if state == "active" => ok("the workflow is enabled"),
            Ok(state) => problem(
                format!("the workflow is not enabled: {state}"),
                format!("run `gh workflow enable {file}`"),
            ),
            Err(hidden) => unseen("the workflow is enabled", hidden, "Actions", "Actions"),
        }
    }

    fn actions(&self) -> Answer {
        let policy = match &self.settings.actions {
            Ok(policy) => policy,
            Err(hidden) => return unseen("Actions is on", hidden, "Administration", GENERAL),
        };
        let allow = format!("under {GENERAL}, allow each action that the workflow `uses`");
        match policy.allowed_actions.as_deref() {
            _ if !policy.enabled => {
                problem("Actions is off", format!("turn it on under {GENERAL}"))
            }
            None | Some("all") => ok("Actions is on"),
            Some("local_only") => problem("only the owner's own actions may run", allow),
            Some(_) => unknown(
                "only selected actions may run, and pretag does not read which",
                allow,
            ),
        }
    }

    fn pull_requests(&self) -> Answer {
        let question = "Actions may open pull requests";
        match (
            self.config.workflow.write_secret(),
            &self.settings.actions_open_pulls,
        ) {
            (Some(name), _) => ok(format!(
                "{name} opens the pull request, so Actions needs no leave to"
            )),
            (_, Ok(true)) => ok(question),
            (_, Ok(false)) => problem(
                "Actions may not open pull requests",
                format!(
                    "turn on \"Allow GitHub Actions to create and approve pull requests\" under {GENERAL} (in the organisation first, if there is one)"
                ),
            ),
            (_, Err(hidden)) => unseen(question, hidden, "Administration", GENERAL),
        }
    }

    fn bot_branch(&self) -> Answer {
        let question = "no branch is in the way of the bot's";
        match &self.in_the_way {
            Ok(None) => ok(question),
            Ok(Some(other)) => problem(
                format!("the branch `{other}` keeps git from making the bot's"),
                format!("rename or delete `{other}`"),
            ),
            Err(hidden) => unseen(question, hidden, "Contents", "Code > Branches"),
        }
    }

    fn auto_merge(&self) -> Answer {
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

    fn environment(&self, name: &str) -> Answer {
        let question = format!("the environment `{name}` exists");
        let page = "Settings > Environments";
        match &self.settings.environments {
            Ok(names) if holds(names, name) => ok(question),
            Ok(_) => problem(
                format!(
                    "there is no environment `{name}`; a run would make one without reviewers or secrets"
                ),
                format!("create it under {page}"),
            ),
            Err(hidden) => unseen(&question, hidden, "Actions", page),
        }
    }

    fn secret(&self, secret: &NamedSecret) -> Answer {
        let settings = self.settings;
        let name = &secret.name;
        let mut places = Vec::new();
        let mut what = format!("the secret {name}");
        let mut set = format!("gh secret set {name}");
        if let Some(environment) = &secret.environment {
            what += &format!(" for `{environment}`");
            set += &format!(" --env {}", quote(environment));
            // GitHub answers 404 both for what is hidden and for what is not there.
            let is_absent = settings
                .environments
                .as_ref()
                .is_ok_and(|all| !holds(all, environment));
            let own = settings
                .environment_secrets
                .get(environment)
                .filter(|_| !is_absent);
            places.extend(own.map(|names| ("that environment", names, "Environments")));
        }
        places.push(("the repository", &settings.repository_secrets, "Secrets"));
        places.push((
            "the organisation",
            &settings.organisation_secrets,
            "Secrets",
        ));

        let has = |names: &Seen<Vec<String>>| names.as_ref().is_ok_and(|all| holds(all, name));
        let hidden = places
            .iter()
            .find_map(|(_, names, right)| Some((names.as_ref().err()?, right)));
        let is_optional = self.config.secrets.get(name).is_some_and(|it| it.optional);
        match (places.iter().find(|(_, names, _)| has(names)), hidden) {
            (Some((place, ..)), _) => ok(format!("{what} is set in {place}")),
            _ if is_optional => ok(format!("{what} was not found, and is optional")),
            (_, Some((hidden, right))) => unseen(
                &format!("{what} is set"),
                hidden,
                right,
                "Settings > Secrets and variables > Actions",
            ),
            _ if secret.has_fallback => unknown(
                format!(
                    "{what} is not set, and only a run shows whether the job's setup exports it"
                ),
                format!("unless it does, run `{set}`"),
            ),
            _ => problem(format!("{what} is not set"), format!("run `{set}`")),
        }
    }
}
