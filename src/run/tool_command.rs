//! Runs a tool's `versions` or `install`. They work for every lane, so they get nothing that is
//! one lane's: they run at the repository's root, in the user's HOME, and without secrets.

use std::path::Path;

use super::environment::{allowed_environment, fill_in};
use super::machine::Machine;
use super::problem::Problem;
use crate::config::{CommandLine, PackageManager, ShortOrLong, Tool};
use crate::evidence::receipt::ReasonKind;
use crate::lanes::{Lane, folder_variable, is_credential, version_variable};
use crate::support::environment::Environment;
use crate::support::files;
use crate::support::template::Variables;
use crate::support::text::{Sample, Text};
use crate::sys::process::{Bash, Ending, Launch, Limit, Process, Sink, Stop};

/// A command of `[tools.NAME]`.
pub struct ToolCommand<'a> {
    pub tool: &'a str,
    /// The command's key, for messages.
    pub key: &'a str,
    pub command: &'a CommandLine,
    /// For an install: the version, and the folder that it goes into.
    pub target: Option<(&'a str, &'a Path)>,
}

impl ToolCommand<'_> {
    /// Returns the command's stdout and stderr. Of the `lane`, only its `pass-env` matters.
    pub fn run(&self, machine: &Machine, lane: &Lane, limit: &Limit) -> Result<[Text; 2], Problem> {
        let temporary = machine
            .janitor
            .create_folder(&machine.workspace_base)
            .map_err(|error| Problem::environment(format!("cannot make a folder: {error}")))?;
        let mut environment = environment_without_credentials(machine, lane);
        environment.insert(
            files::TEMP_FOLDER_VARIABLE.to_owned(),
            temporary.path().into(),
        );
        let definition = &machine.config().tools[self.tool];
        for (name, value) in tool_environment(self.tool, definition, self.target) {
            environment.insert(name, value.into());
        }
        let launch = Launch {
            arguments: self.arguments(&environment)?,
            environment: environment.into_iter().collect(),
            folder: machine.project.repo.root().into(),
            stdin: None,
            terminal: false,
            scratch: Some(temporary.path().into()),
        };
        let sinks = std::array::from_fn(|_| Sink {
            folder: temporary.path().to_owned(),
            name: None,
            echo: None,
        });
        let mut process = Process::piped_within(&launch, None, sinks)
            .map_err(|error| Problem::environment(format!("cannot start a process: {error}")))?;
        let failure = match process.wait(limit) {
            Ok(Ending::Code(0)) => return Ok([process.stdout(), process.stderr()]),
            Ok(ending) => format!("gave {ending}"),
            Err(stop @ (Stop::Timeout(_) | Stop::TooMuchOutput(_))) => stop.to_string(),
            Err(stop) => return Err(stop.into()),
        };
        let output = process.stdout_then_stderr();
        let sample = output.sample_tail().and_then(Sample::detached);
        Err(self.problem(&failure).with_sample(sample))
    }

    /// The problem that blocks a lane. `failure` says what the command did.
    pub fn problem(&self, failure: &str) -> Problem {
        let command = format!("the `{}` of `[tools.{}]`", self.key, self.tool);
        let message = match self.target {
            Some((version, _)) => {
                format!(
                    "{} {version} is not installed: {command} {failure}",
                    self.tool
                )
            }
            None => format!("{command} {failure}"),
        };
        Problem::new(ReasonKind::MissingTool, message)
    }

    fn arguments(&self, environment: &Environment) -> Result<Vec<String>, Problem> {
        let templates = match self.command {
            ShortOrLong::Short(script) => {
                return Ok(Bash::find(environment.get("PATH")).arguments(script));
            }
            ShortOrLong::Long(templates) => templates,
        };
        let mut variables = Variables::new();
        if let Some((version, folder)) = self.target {
            variables.insert(version_variable(self.tool), version.to_owned());
            variables.insert(folder_variable(self.tool), files::slashed(folder));
        }
        let arguments = templates.iter().map(|text| fill_in(text, &variables));
        arguments.collect()
    }
}

/// The `TOOL_…` variables, which carry a version as data and never as part of a script.
pub fn tool_environment(name: &str, tool: &Tool, target: Option<(&str, &Path)>) -> Variables {
    let mut variables = Variables::from([("TOOL_NAME".to_owned(), name.to_owned())]);
    if let Some(package) = tool.upstream_package() {
        variables.insert("TOOL_PACKAGE".to_owned(), package.name.to_owned());
    }
    if let Some((version, folder)) = target {
        variables.insert("TOOL_VERSION".to_owned(), version.to_owned());
        variables.insert("TOOL_DIR".to_owned(), files::slashed(folder));
    }
    variables
}

/// What the lane inherits and what configures a package manager, but no credential, even if
/// `pass-env` names it.
fn environment_without_credentials(machine: &Machine, lane: &Lane) -> Environment {
    let mut pass_env = lane.settings.pass_env.clone();
    for manager in PackageManager::all().values() {
        pass_env.extend_from_slice(&manager.pass_env);
    }
    allowed_environment(machine, &pass_env)
        .into_iter()
        .filter(|(name, value)| !is_credential(name, value))
        .collect()
}
