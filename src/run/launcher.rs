//! Launches a lane's commands with its folders, variables, environment and secrets.

use std::path::Path;
use std::time::Duration;

use indexmap::IndexMap;

use super::bash::{find_bash, require_strict_bash, require_strict_bash_for_steps};
use super::budget::AttemptBudget;
use super::call_diagnosis::StepCalls;
use super::call_window::CallWindow;
use super::environment::{allowed_environment, base_environment, fill_in, secret_value};
use super::install::InstalledTools;
use super::logins::TrialLogins;
use super::machine::Machine;
use super::problem::Problem;
use super::pwsh;
use super::relaying::TrialRelay;
use super::sandbox::Sandbox;
use super::slug::slug;
use super::variables::LaneVariables;
use super::visibility::{UnknownSecret, Visibility};
use super::workspace::{Workspace, WorkspaceOptions};
use crate::config::{CommandLine, ShortOrLong, Step};
use crate::evidence::receipt::random_id;
use crate::expect::files::Roots;
use crate::expect::{FileOrigin, Outputs, StepOutput};
use crate::lanes::{Lane, env_name, needs_variable, version_variable};
use crate::redact::Secret;
use crate::support::echo::Echo;
use crate::support::environment::Environment;
use crate::support::files;
use crate::support::template::{self, Variables};
use crate::sys::git::Snapshot;
use crate::sys::process::{Confinement, FirstInput, Launch, Limit, Process, Sink};

const CHECK_TIMEOUT: Duration = Duration::from_secs(600);
const STREAMS: [&str; 2] = ["stdout", "stderr"];

/// All that the commands of one trial run with. Dropping it removes the trial's folders.
pub struct Launcher<'a> {
    pub machine: &'a Machine<'a>,
    pub lane: &'a Lane,
    pub variables: LaneVariables,
    /// The secret captures that may have missed their secret, by name.
    pub missed_captures: IndexMap<String, UnknownSecret>,
    /// Whether output is shown as it comes, rather than when the lane has ended.
    pub shows_output_live: bool,
    /// Whether output may yet turn out not to be publishable.
    pub may_withhold_output: bool,
    pub logins: TrialLogins,
    /// Present once it has started, if the lane has secrets with `hosts` that are set.
    pub relay: Option<TrialRelay>,
    pub workspace: Workspace,
    pub tools: InstalledTools,
    sandbox: Option<Sandbox>,
    pub file_origin: FileOrigin,
    /// The secrets that steps receive as environment variables. A relayed one is its stand-in.
    env_secrets: Vec<Secret>,
    /// The environment without secrets, the lane's variables or a step's `env`.
    base_environment: Environment,
}

impl<'a> Launcher<'a> {
    /// Fetches the lane's secrets and makes its folders. `set` holds the values of `--set`. With
    /// `checkout`, the lane gets a copy of that commit in place of the user's checkout.
    pub fn new(
        machine: &'a Machine,
        lane: &'a Lane,
        set: &Variables,
        checkout: Option<&Snapshot>,
    ) -> Result<Self, Problem> {
        let names = lane.settings.secrets.iter();
        let unrelayed = names.filter(|name| !lane.relayed_secrets.contains(name));
        let (file_secrets, env_secrets): (Vec<_>, Vec<_>) = machine
            .credentials
            .get_all(unrelayed)?
            .into_iter()
            .partition(|secret| machine.credentials.is_file(&secret.name));

        let options = WorkspaceOptions {
            checkout,
            has_own_home: lane.has_own_home() || !file_secrets.is_empty(),
            keep: machine.keep_workspaces,
        };
        let workspace = create_workspace(machine, lane, options)?;

        let sandbox = match lane.settings.sandbox_paths() {
            Some(paths) => Some(Sandbox::new(&paths, machine, &workspace)?),
            None => None,
        };

        let mut variables = LaneVariables::new(lane, set);
        variables.given.extend([
            ("nonce".to_owned(), random_id() + &random_id()),
            ("repo".to_owned(), files::slashed(&workspace.repo)),
            ("scratch".to_owned(), files::slashed(&workspace.scratch)),
        ]);
        for gate in &lane.needed_producers {
            let folder = files::slashed(&workspace.needs.join(gate));
            variables.given.insert(needs_variable(gate), folder);
        }
        let base_environment = base_environment(machine, lane, &workspace, &variables.given)?;

        let logins = TrialLogins::start(machine, lane, &base_environment, &file_secrets)?;
        require_strict_bash_for_steps(lane, &base_environment)?;

        // Output that is shown before a secret is learnt could not have masked it.
        let mut captures = lane.steps.iter().flat_map(|step| step.capture.values());
        let may_learn_secrets =
            logins.is_any_used_by(lane) || captures.any(|capture| capture.secret);
        let may_withhold_output = !lane.publishes_output() || may_learn_secrets;
        Ok(Self {
            machine,
            lane,
            variables,
            missed_captures: IndexMap::new(),
            shows_output_live: machine.jobs == 1 && !may_withhold_output,
            may_withhold_output,
            logins,
            relay: None,
            file_origin: FileOrigin::at_trial_start(lane, &workspace.root, &machine.project.repo),
            workspace,
            tools: InstalledTools::default(),
            sandbox,
            env_secrets,
            base_environment,
        })
    }

    /// Lets the lane's commands find and read these tools.
    pub fn use_tools(&mut self, tools: InstalledTools) -> Result<(), Problem> {
        tools.add_to(&mut self.base_environment, self.machine.config())?;
        if let Some(sandbox) = &mut self.sandbox {
            for (_, folder) in tools.folders() {
                sandbox.open_for_reading(folder);
            }
        }
        self.tools = tools;
        Ok(())
    }

    /// The version of the tool that this run is to test, if it is given one.
    pub fn planned_version(&self, tool: &str) -> Option<&str> {
        let version = self.variables.given.get(&version_variable(tool))?;
        Some(version.as_str()).filter(|version| !version.is_empty())
    }

    /// Gives the steps stand-ins for the lane's secrets with `hosts`. Until then they get nothing
    /// for those secrets, so a relay that fails to start cannot expose one.
    pub fn start_relay(&mut self, budget: &AttemptBudget) -> Result<(), Problem> {
        let secrets = self
            .machine
            .credentials
            .get_all(&self.lane.relayed_secrets)?;
        if secrets.is_empty() {
            return Ok(());
        }
        let relay = TrialRelay::start(&secrets, self.machine.config(), budget)?;
        for other in self.secrets_of(&Step::default()) {
            relay.require_no_key_in(other)?;
        }
        let folder = &self.workspace.root.join("relay");
        self.base_environment = relay.environment(&self.base_environment, self.lane, folder)?;
        self.env_secrets.extend(relay.stand_ins.clone());
        self.relay = Some(relay);
        Ok(())
    }

    /// A window on the relayed calls from now on.
    pub fn open_call_window(&self) -> CallWindow {
        CallWindow::open(self.relay.as_ref().map(|relay| &relay.ledger))
    }

    /// The calls in the window, with what is known about the step's secrets.
    pub fn calls_of(&self, step: &Step, window: &CallWindow) -> StepCalls {
        let names = self.secrets_of(step).map(|secret| secret.name.clone());
        let (relayed_secrets, others): (Vec<_>, Vec<_>) =
            names.partition(|name| self.lane.relayed_secrets.contains(name));
        StepCalls {
            calls: window.calls(),
            relayed_secrets,
            has_other_secrets: !others.is_empty(),
        }
    }

    /// What may be published, as far as is known now.
    pub fn visibility(&self) -> Visibility {
        let unknown_secrets = self
            .logins
            .unknown_secrets()
            .chain(self.missed_captures.values())
            .cloned()
            .collect();
        Visibility::new(self.lane, unknown_secrets)
    }

    /// Fills in a template with the real values. The text must not be shown.
    pub fn render(&self, template: &str) -> Result<String, Problem> {
        fill_in(template, &self.variables.unmasked())
    }

    /// Fills in a template with what may be shown now. A broken template comes back as it is.
    pub fn render_masked(&self, template: &str) -> String {
        if !template::is_template(template) {
            return template.to_owned();
        }
        let visibility = self.visibility();
        let masked = self
            .variables
            .masked(&self.machine.redactor(), |step| visibility.shows(step));
        template::render(template, &masked).unwrap_or(template.to_owned())
    }

    /// The secrets that a step receives, as variables or as files.
    pub fn secrets_of(&self, step: &Step) -> impl Iterator<Item = &Secret> {
        self.env_secrets
            .iter()
            .chain(self.logins.delivered())
            .filter(|secret| step.receives(&secret.name))
    }

    /// Describes a step's command: in the working folder, with the step's `env` and its secrets.
    pub fn step_launch(&self, step: &Step, command: &CommandLine) -> Result<Launch, Problem> {
        let environment = self.step_environment(step)?;
        let workdir = &self.workspace.workdir;
        let script = pwsh::script_of(step);
        if script.is_none() {
            // The step's own PATH may lead to another bash than the lane's does.
            require_strict_bash(self.lane, command, &environment)?;
        }
        let stdin = self.first_input(step)?;
        let in_terminal = step.terminal.is_some();

        let mut launch = match script {
            Some(script) => {
                let mut launch = self.launch(pwsh::arguments(in_terminal), environment, workdir);
                pwsh::pass_script(&mut launch, script);
                launch
            }
            None => self.command_launch(command, environment, workdir)?,
        };
        launch.stdin = stdin;
        launch.terminal = in_terminal;
        Ok(launch)
    }

    /// Describes a tool's probe: at the repository's root, with the lane's environment but no
    /// secrets. With a `step`, the probe gets that step's `env` too.
    pub fn probe_launch(
        &self,
        command: &CommandLine,
        step: Option<&Step>,
    ) -> Result<Launch, Problem> {
        let mut environment = self.lane_environment();
        if let Some(step) = step {
            self.add_step_env(&mut environment, step)?;
        }
        require_strict_bash(self.lane, command, &environment)?;
        self.command_launch(command, environment, &self.workspace.repo)
    }

    /// Describes a judge's command, which gets its own key and nothing of the lane's environment.
    pub fn judge_launch(
        &self,
        command: &CommandLine,
        key: Option<&Secret>,
    ) -> Result<Launch, Problem> {
        let mut environment = allowed_environment(self.machine, &[]);
        if let Some(key) = key {
            environment.insert(key.name.clone(), secret_value(key));
        }
        // The judge is not confined, so it must not run a script that a confined step has changed.
        let folder = match self.sandbox {
            Some(_) => self.machine.project.repo.root(),
            None => &self.workspace.repo,
        };
        self.command_launch(command, environment, folder)
    }

    /// Describes a `write-back`: in the user's checkout and HOME, with its own secrets, and with
    /// the new login on its stdin.
    pub fn write_back_launch(
        &self,
        command: &CommandLine,
        secrets: &[Secret],
        login: String,
    ) -> Result<Launch, Problem> {
        let mut environment = allowed_environment(self.machine, &[]);
        for secret in secrets {
            environment.insert(secret.name.clone(), secret_value(secret));
        }
        let users_checkout = self.machine.project.repo.root();
        let mut launch = self.command_launch(command, environment, users_checkout)?;
        launch.stdin = Some(FirstInput::only(login));
        Ok(launch)
    }

    /// Starts a step's command, whose output the user sees if the lane is shown live.
    pub fn spawn_step(
        &self,
        step: &Step,
        command: &CommandLine,
        name: &str,
    ) -> Result<Process, Problem> {
        let launch = self.step_launch(step, command)?;
        let mut sinks = STREAMS.map(|stream| self.silent_sink(name, stream));
        if self.shows_output_live {
            for sink in &mut sinks {
                sink.echo = Some(Echo::new(self.machine.secrets()));
            }
        }
        spawn(&launch, self.confinement(&launch), sinks)
    }

    /// Starts a command whose output the user never sees live, such as a probe.
    pub fn spawn_silent(&self, launch: &Launch, name: &str) -> Result<Process, Problem> {
        let sinks = STREAMS.map(|stream| self.silent_sink(name, stream));
        spawn(launch, self.confinement(launch), sinks)
    }

    /// Like [`Self::spawn_silent`], but outside the lane's sandbox. It is for a command that works
    /// for the user and not for the lane, such as a judge.
    pub fn spawn_unconfined(&self, launch: &Launch, name: &str) -> Result<Process, Problem> {
        spawn(
            launch,
            None,
            STREAMS.map(|stream| self.silent_sink(name, stream)),
        )
    }

    /// What the command may reach, if the lane has a sandbox.
    pub fn confinement(&self, launch: &Launch) -> Option<Confinement> {
        Some(self.sandbox.as_ref()?.confinement(launch))
    }

    /// Says where a stream's raw output is stored. Its file has a name only under `--keep`.
    pub fn silent_sink(&self, name: &str, stream: &str) -> Sink {
        let file_name = if self.workspace.keep {
            Some(format!("{}.{stream}.", slug(name)))
        } else {
            None
        };
        Sink {
            folder: self.workspace.root.clone(),
            name: file_name,
            echo: None,
        }
    }

    /// The folders that the lane's globs start from, and the one that they leave out.
    pub fn roots(&self) -> Roots {
        let home = self.base_environment.get("HOME");
        Roots {
            workdir: self.workspace.workdir.clone(),
            home: home.cloned().unwrap_or_default().into(),
            receipts: self.machine.receipts.clone(),
            sandbox: self.sandbox.as_ref().map(Sandbox::checkable_paths),
        }
    }

    /// Adds to a step's output the folders and variables that checking it needs.
    pub fn step_output(&self, outputs: Outputs) -> StepOutput {
        let redactor = self.machine.redactor();
        StepOutput {
            outputs,
            roots: self.roots(),
            origin: self.file_origin.clone(),
            variables: self.variables.unmasked(),
            shown: self
                .variables
                .masked(&redactor, |_step| !self.may_withhold_output),
            discreet: self.may_withhold_output,
        }
    }

    /// The time limit for checking a step. It is apart from the step's own, because a command that
    /// ended just in time has not timed out.
    pub fn check_limit(&self) -> Limit {
        Limit::for_teardown(&self.machine.cancel, CHECK_TIMEOUT)
    }

    fn first_input(&self, step: &Step) -> Result<Option<FirstInput>, Problem> {
        let stays_open = step.is_sent_to(&self.lane.steps);
        if step.stdin.is_none() && !stays_open {
            return Ok(None);
        }
        let text = self.render(step.stdin.as_deref().unwrap_or_default())?;
        Ok(Some(FirstInput { text, stays_open }))
    }

    fn lane_environment(&self) -> Environment {
        let mut environment = self.base_environment.clone();
        for (name, value) in self.variables.unmasked() {
            environment.insert(env_name(&name), value.into());
        }
        environment
    }

    fn step_environment(&self, step: &Step) -> Result<Environment, Problem> {
        let mut environment = self.lane_environment();
        if step.terminal.is_some() && !self.lane.settings.env.contains_key("TERM") {
            environment.insert("TERM".to_owned(), "xterm-256color".into());
        }
        self.add_step_env(&mut environment, step)?;
        for secret in &self.env_secrets {
            if step.receives(&secret.name) {
                environment.insert(secret.name.clone(), secret_value(secret));
            }
        }
        for login in &self.logins.files {
            if login.delivered.is_some() && step.receives(&login.name) {
                environment.insert(format!("{}_FILE", login.name), login.path.clone().into());
            }
        }
        Ok(environment)
    }

    fn add_step_env(&self, environment: &mut Environment, step: &Step) -> Result<(), Problem> {
        for (name, value) in &step.env {
            environment.insert(name.clone(), self.render(&value.0)?.into());
        }
        Ok(())
    }

    /// Describes a script for bash, or a list of arguments whose templates are filled in.
    fn command_launch(
        &self,
        command: &CommandLine,
        environment: Environment,
        folder: &Path,
    ) -> Result<Launch, Problem> {
        let arguments = match command {
            ShortOrLong::Short(script) => find_bash(self.lane, &environment).arguments(script),
            ShortOrLong::Long(templates) => templates
                .iter()
                .map(|template| self.render(template))
                .collect::<Result<_, _>>()?,
        };
        Ok(self.launch(arguments, environment, folder))
    }

    fn launch(&self, arguments: Vec<String>, environment: Environment, folder: &Path) -> Launch {
        let folder_to_remove = if self.workspace.keep {
            None
        } else {
            Some(self.workspace.root.clone().into())
        };
        Launch {
            arguments,
            environment: environment.into_iter().collect(),
            folder: folder.into(),
            stdin: None,
            terminal: false,
            scratch: folder_to_remove,
        }
    }
}

fn create_workspace(
    machine: &Machine,
    lane: &Lane,
    options: WorkspaceOptions,
) -> Result<Workspace, Problem> {
    machine
        .janitor
        .create_folder(&machine.workspace_base)
        .and_then(|folder| Workspace::create(folder, machine.project, lane, options))
        .map_err(|error| Problem::environment(format!("cannot prepare the lane's folder: {error}")))
}

fn spawn(
    launch: &Launch,
    confinement: Option<Confinement>,
    sinks: [Sink; 2],
) -> Result<Process, Problem> {
    Process::piped_within(launch, confinement.as_ref(), sinks)
        .map_err(|error| Problem::environment(format!("cannot start a process: {error}")))
}
