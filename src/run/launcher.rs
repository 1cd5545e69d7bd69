//! Launches a lane's commands with its folders, variables, environment and secrets.

use std::ffi::OsString;

use std::path::Path;

use indexmap::IndexMap;
use secrecy::ExposeSecret;

use super::logins::Login;
use super::machine::Machine;
use super::problem::Problem;
use super::pwsh;
use super::values::Values;
use super::visibility::{Unlearnt, Visibility};
use super::workspace::Workspace;
use crate::config::{Command, Form, Step};
use crate::evidence::receipt::{ReasonKind, random_id};
use crate::expect::files::Roots;
use crate::expect::{Outputs, StepOutput};
use crate::lanes::inherited;
use crate::lanes::{Lane, env_name};
use crate::redact::Secret;
use crate::support::echo::Echo;
use crate::support::environment::Environment;
use crate::support::files;
use crate::support::template::{self, Variables};
use crate::support::text::Sample;
use crate::sys::git::Snapshot;
use crate::sys::process::{Bash, Launch, Process, Sink};

pub struct Launcher<'a> {
    pub machine: &'a Machine<'a>,
    pub lane: &'a Lane,
    pub values: Values,
    /// By the name of a secret capture.
    pub unlearnt: IndexMap<String, Unlearnt>,
    /// Whether output is shown as it comes, rather than when the lane has ended.
    pub is_live: bool,
    /// Whether output may yet turn out not to be publishable.
    pub is_discreet: bool,
    pub logins: Vec<Login>,
    pub workspace: Workspace,
    /// A newer file was written while the lane ran.
    pub began: std::time::SystemTime,
    secrets: Vec<Secret>,
    environment: Environment,
}

impl<'a> Launcher<'a> {
    /// `set` are the values of `--set`. With `checkout`, the lane gets that commit's files.
    pub fn set_up(
        machine: &'a Machine,
        lane: &'a Lane,
        set: &Variables,
        checkout: Option<&Snapshot>,
    ) -> Result<Self, Problem> {
        let project = machine.project;
        let options = &project.runbook.config.secrets;
        let present = lane
            .settings
            .secrets
            .iter()
            .map(|name| machine.credentials.get(name));
        let present = present
            .collect::<Result<Vec<_>, _>>()?
            .into_iter()
            .flatten();
        let file_of = |secret: &Secret| options.get(&secret.name)?.file.clone();
        let (in_files, secrets): (Vec<_>, Vec<_>) =
            present.partition(|secret| file_of(secret).is_some());
        let own_home = lane.has_own_home() || !in_files.is_empty();

        let workspace = machine
            .janitor
            .folder(&machine.base)
            .and_then(|folder| {
                Workspace::create(folder, project, checkout, lane, own_home, machine.keep)
            })
            .map_err(|error| {
                Problem::environment(format!("cannot prepare the lane's folder: {error}"))
            })?;
        let mut variables = lane.template_variables();
        variables.extend(set.clone());
        variables.insert("nonce".to_owned(), random_id() + &random_id());
        variables.insert("repo".to_owned(), files::slashed(&workspace.repo));
        variables.insert("scratch".to_owned(), files::slashed(&workspace.scratch));

        let mut environment = inherited(
            &machine.parent,
            &lane.settings.pass_env,
            &machine.secret_names,
        );
        environment.extend(workspace.variables());
        for (name, value) in &lane.settings.env {
            environment.insert(name.clone(), fill(&value.0, &variables)?.into());
        }
        let home = environment.get("HOME").map(Path::new);
        let config = &project.runbook.config;
        let logins = home.map_or(Vec::new(), |home| Login::all_in(home, config, &in_files));
        for login in logins.iter().filter(|login| login.delivered.is_some()) {
            // The secret takes the place of a `home-fixture`'s file.
            let _ = std::fs::remove_file(&login.path);
        }
        let for_bash = lane
            .steps
            .iter()
            .filter(|step| pwsh::script_of(step).is_none());
        for command in for_bash.filter_map(|step| step.run.as_ref()) {
            require_strictness(command, &environment)?;
        }
        // A secret that is learnt only later could not be masked in what was shown before.
        let in_use =
            |login: &Login| lane.settings.secrets.contains(&login.name) || login.path.exists();
        let mut captures = lane.steps.iter().flat_map(|step| step.capture.values());
        let is_discreet = !lane.publishes_output()
            || logins.iter().any(in_use)
            || captures.any(|capture| capture.secret);
        Ok(Self {
            machine,
            lane,
            values: Values {
                given: variables,
                captured: IndexMap::new(),
            },
            unlearnt: IndexMap::new(),
            is_live: machine.jobs == 1 && !is_discreet,
            is_discreet,
            logins,
            workspace,
            began: super::failed_files::dividing_time(lane),
            secrets,
            environment,
        })
    }

    pub fn learn_logins(&mut self) {
        let secrets = self.machine.secrets();
        self.logins
            .iter_mut()
            .for_each(|login| login.learn(secrets));
    }

    /// As far as is known now.
    pub fn visibility(&self) -> Visibility {
        let of_logins = self.logins.iter().flat_map(|login| &login.unlearnt);
        Visibility {
            is_summary: !self.lane.publishes_output(),
            unlearnt: of_logins.chain(self.unlearnt.values()).cloned().collect(),
        }
    }

    /// A template as it may be shown now.
    pub fn show(&self, template: &str) -> String {
        if !template::is_template(template) {
            return template.to_owned();
        }
        let visibility = self.visibility();
        let shown = self
            .values
            .shown(&self.machine.redactor(), |step| visibility.shows(step));
        template::render(template, &shown).unwrap_or(template.to_owned())
    }

    pub fn render(&self, template: &str) -> Result<String, Problem> {
        fill(template, &self.values.real())
    }

    /// The secrets that a step receives, as variables or as files.
    pub fn secrets_of(&self, step: &Step) -> impl Iterator<Item = &Secret> {
        let all = self
            .secrets
            .iter()
            .chain(self.logins.iter().flat_map(|login| &login.delivered));
        all.filter(|secret| receives(step, &secret.name))
    }

    /// Puts in place the secret files of these steps, and takes the others away.
    pub fn offer_files(&mut self, steps: &[&Step]) -> Result<(), Problem> {
        let secrets = self.machine.secrets();
        self.logins.iter_mut().try_for_each(|login| {
            let offered = login.offer(
                steps.iter().any(|step| receives(step, &login.name)),
                secrets,
            );
            offered
                .map_err(|error| Problem::environment(format!("{}: {error}", login.path.display())))
        })
    }

    pub fn step_launch(&self, step: &Step, command: &Command) -> Result<Launch, Problem> {
        let mut environment = self.lane_environment();
        if step.terminal.is_some() && !self.lane.settings.env.contains_key("TERM") {
            environment.insert("TERM".to_owned(), "xterm-256color".into());
        }
        for (name, value) in &step.env {
            environment.insert(name.clone(), self.render(&value.0)?.into());
        }
        environment.extend(
            self.secrets
                .iter()
                .filter(|secret| receives(step, &secret.name))
                .map(as_variable),
        );
        let files = self
            .logins
            .iter()
            .filter(|login| login.delivered.is_some() && receives(step, &login.name));
        environment
            .extend(files.map(|login| (format!("{}_FILE", login.name), login.path.clone().into())));
        let script = pwsh::script_of(step);
        if script.is_none() {
            // The step's own PATH may lead to another bash.
            require_strictness(command, &environment)?;
        }
        let nothing = Form::Long(Vec::new());
        let command = script.map_or(command, |_| &nothing);
        let launch = Launch {
            stdin: step
                .stdin
                .as_ref()
                .map(|text| self.render(text))
                .transpose()?,
            terminal: step.terminal.is_some(),
            ..self.launch(command, environment, &self.workspace.workdir)?
        };
        Ok(match script {
            Some(script) => pwsh::running(script, launch),
            None => launch,
        })
    }

    /// For a tool's probe: the lane's environment without its secrets, at the repository's root.
    /// With a step, that step's `env` too.
    pub fn probe_launch(&self, command: &Command, step: Option<&Step>) -> Result<Launch, Problem> {
        let mut environment = self.lane_environment();
        for (name, value) in step.iter().flat_map(|step| &step.env) {
            environment.insert(name.clone(), self.render(&value.0)?.into());
        }
        require_strictness(command, &environment)?;
        self.launch(command, environment, &self.workspace.repo)
    }

    /// For a judge: its own key, and nothing of the lane's.
    pub fn judge_launch(&self, command: &Command, key: Option<&Secret>) -> Result<Launch, Problem> {
        let mut environment = inherited(&self.machine.parent, &[], &self.machine.secret_names);
        environment.extend(key.map(as_variable));
        self.launch(command, environment, &self.workspace.repo)
    }

    /// For a `write-back`: its own secrets and the login, in the user's checkout and HOME.
    pub fn write_back_launch(
        &self,
        command: &Command,
        secrets: &[Secret],
        login: String,
    ) -> Result<Launch, Problem> {
        let mut environment = inherited(&self.machine.parent, &[], &self.machine.secret_names);
        environment.extend(secrets.iter().map(as_variable));
        let launch = self.launch(command, environment, self.machine.project.repo.root())?;
        Ok(Launch {
            stdin: Some(login),
            ..launch
        })
    }

    fn lane_environment(&self) -> Environment {
        let variables = self
            .values
            .real()
            .into_iter()
            .map(|(name, value)| (env_name(&name), value.into()));
        self.environment
            .clone()
            .into_iter()
            .chain(variables)
            .collect()
    }

    fn launch(
        &self,
        command: &Command,
        environment: Environment,
        folder: &Path,
    ) -> Result<Launch, Problem> {
        let arguments = match command {
            Form::Short(script) => Bash::find(environment.get("PATH")).arguments(script),
            Form::Long(arguments) => arguments
                .iter()
                .map(|a| self.render(a))
                .collect::<Result<_, _>>()?,
        };
        Ok(Launch {
            arguments,
            environment: environment.into_iter().collect(),
            folder: folder.into(),
            stdin: None,
            terminal: false,
            scratch: (!self.workspace.keep).then(|| self.workspace.root.clone().into()),
        })
    }

    pub fn spawn(&self, launch: &Launch, name: &str, echo: bool) -> Result<Process, Problem> {
        let sinks = ["stdout", "stderr"].map(|stream| self.sink(name, stream, echo));
        Process::piped(launch, sinks)
            .map_err(|error| Problem::environment(format!("cannot start a process: {error}")))
    }

    pub fn sink(&self, name: &str, stream: &str, echo: bool) -> Sink {
        Sink {
            folder: self.workspace.root.clone(),
            name: self
                .workspace
                .keep
                .then(|| format!("{}.{stream}.", slug(name))),
            echo: (echo && self.is_live).then(|| Echo::new(&self.machine.redactor())),
        }
    }

    pub fn roots(&self) -> Roots {
        Roots {
            workdir: self.workspace.workdir.clone(),
            home: self
                .environment
                .get("HOME")
                .cloned()
                .unwrap_or_default()
                .into(),
            receipts: self.machine.receipts.clone(),
        }
    }

    pub fn step_output(&self, outputs: Outputs) -> StepOutput {
        StepOutput {
            outputs,
            roots: self.roots(),
            variables: self.values.real(),
            shown: self
                .values
                .shown(&self.machine.redactor(), |_| !self.is_discreet),
            discreet: self.is_discreet,
        }
    }
}

/// Refuses a script whose failure the bash at hand could overlook.
fn require_strictness(command: &Command, environment: &Environment) -> Result<(), Problem> {
    let Form::Short(script) = command else {
        return Ok(());
    };
    match Bash::find(environment.get("PATH")).would_overlook(script) {
        Some(construct) => Err(Problem::environment(format!(
            "this bash is older than 4.1, and does not stop at a failing `{construct}`; install a newer one (`brew install bash`), or follow each with `|| exit 1`"
        ))),
        None => Ok(()),
    }
}

fn receives(step: &Step, secret: &String) -> bool {
    step.secrets
        .as_ref()
        .is_none_or(|names| names.contains(secret))
}

fn as_variable(secret: &Secret) -> (String, OsString) {
    (
        secret.name.clone(),
        files::os_string(secret.value.expose_secret()),
    )
}

fn fill(template: &str, variables: &Variables) -> Result<String, Problem> {
    template::render(template, variables).map_err(|error| {
        Problem::new(
            ReasonKind::Expectation,
            format!("cannot fill in `{template}`"),
        )
        .showing(Sample::of(&error))
    })
}

/// A short form of a name that fits in a file name.
pub fn slug(name: &str) -> String {
    let words = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    let slug = words.collect::<Vec<_>>().join("-").to_lowercase();
    slug.chars().take(40).collect()
}
