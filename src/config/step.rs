//! The keys of a step, and the exit codes that it may end with.

use std::fmt;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Capture, CommandLine, Expectation, OnFailure, Period, Scalar, Shell, ShortOrLong, SpendSource,
    Terminal, TerminalAction, Where,
};
use crate::support::template::Syntax;
use crate::sys::process::ProcessSignal;

/// One step of a gate: a command, and what must hold once it has run.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Step {
    /// The step's index in the gate's `steps`, for errors. It is `None` for a gate's own `run`.
    #[serde(skip)]
    pub position: Option<usize>,
    /// A name from `[steps]`, whose keys this step has unless it sets them itself.
    pub r#use: Option<String>,
    /// Tools of the gate whose version is taken after this step, not before the first.
    pub installs: Vec<String>,
    pub name: Option<String>,
    /// The command. Without one, the step only checks files, or deals with a background step.
    pub run: Option<CommandLine>,
    /// What runs a `run` string. Default: the gate's.
    pub shell: Option<Shell>,
    /// Text for the command's stdin, which is otherwise closed.
    pub stdin: Option<String>,
    pub env: IndexMap<String, Scalar>,
    /// Narrows the lane's secrets to these.
    pub secrets: Option<Vec<String>>,
    pub r#where: Where,
    pub timeout: Option<Period>,
    /// The exit code, a list of them, or "nonzero". Default: 0.
    pub exit: Option<Exits>,
    /// Values to keep, for later steps and for the record.
    pub capture: IndexMap<String, Capture>,
    /// Where the step says what it spent.
    pub spend: Option<SpendSource>,
    pub expect: Vec<Expectation>,
    /// `blocked` for setup, whose failure says nothing about the product.
    pub on_failure: OnFailure,
    /// Teardown: runs after a failure, a timeout or a cancel too.
    pub always: bool,
    /// Runs once the person has gone through the gate's checklist.
    pub after_checklist: bool,
    /// Goes on to the next step while this one runs.
    pub background: bool,
    /// What must hold before the step after a background step starts.
    pub ready: Vec<Expectation>,
    /// Signals to send, by the name of a background step.
    pub signal: IndexMap<String, ProcessSignal>,
    /// Lines to send, by the name of the background step whose stdin gets them.
    pub send: IndexMap<String, String>,
    /// Waits until what this background step printed since the last `listen` meets `expect` and `capture`.
    pub listen: Option<String>,
    /// Closes this background step's stdin, waits for it to end, and reads its output.
    pub r#await: Option<String>,
    /// Repeats the step at this interval until it passes or times out.
    pub poll: Option<Period>,
    /// Runs the command in a terminal.
    pub terminal: Option<Terminal>,
}

/// What a step does once it has sent its lines and signals.
#[derive(Debug, Clone, Copy)]
pub enum StepWork<'a> {
    Command(&'a CommandLine),
    InTerminal(&'a CommandLine, &'a Terminal),
    Background(&'a CommandLine),
    /// Waits for the background step with this name.
    Await(&'a str),
    /// Reads the new output of the background step with this name.
    Listen(&'a str),
    /// Only checks files, and captures from them.
    Check,
}

impl Step {
    /// A step receives all of the lane's secrets, unless it lists some.
    pub fn receives(&self, secret: &str) -> bool {
        self.secrets
            .as_ref()
            .is_none_or(|names| names.iter().any(|name| name == secret))
    }

    /// Reads the keys as one kind of work. The config's rules refuse the keys of two kinds together.
    pub fn work(&self) -> StepWork<'_> {
        match (&self.run, &self.terminal, &self.r#await) {
            (Some(command), ..) if self.background => StepWork::Background(command),
            (Some(command), Some(terminal), _) => StepWork::InTerminal(command, terminal),
            (Some(command), None, _) => StepWork::Command(command),
            (None, _, Some(name)) => StepWork::Await(name),
            (None, _, None) => self
                .listen
                .as_deref()
                .map_or(StepWork::Check, StepWork::Listen),
        }
    }

    /// The names of the background steps that this step deals with.
    pub fn background_names(&self) -> impl Iterator<Item = &String> {
        let told = self.send.keys().chain(self.signal.keys());
        told.chain(&self.listen).chain(&self.r#await)
    }

    /// Whether one of a lane's `steps` sends to this background step, before any awaits it.
    pub fn is_sent_to(&self, steps: &[Self]) -> bool {
        let Some(name) = &self.name else {
            return false;
        };
        if !self.background {
            return false;
        }
        let mut later = steps.iter().filter(|step| step.position > self.position);
        later
            .find(|step| step.send.contains_key(name) || step.r#await.as_ref() == Some(name))
            .is_some_and(|step| step.send.contains_key(name))
    }

    /// The globs by which the step's checks and its `spend` find files.
    pub fn file_globs(&self) -> impl Iterator<Item = &String> {
        let of_checks = self.expectations().filter_map(|check| check.files.as_ref());
        of_checks.chain(self.spend.iter().filter_map(|spend| spend.files.as_ref()))
    }

    /// The step's `run`, if that is written as one string for a shell.
    pub fn script(&self) -> Option<&str> {
        self.run.as_ref()?.script()
    }

    pub fn has_script(&self) -> bool {
        self.script().is_some()
    }

    /// What the step does in its terminal. A step without a terminal has no actions.
    pub fn terminal_actions(&self) -> &[TerminalAction] {
        match &self.terminal {
            Some(terminal) => &terminal.script,
            None => &[],
        }
    }

    /// The expectations of `ready` and of `expect`.
    pub fn expectations(&self) -> impl Iterator<Item = &Expectation> {
        self.ready.iter().chain(&self.expect)
    }

    /// The templates that are filled in before the step's captures are known.
    pub fn opening_templates(&self) -> Vec<(Syntax, &str)> {
        let arguments = self.run.iter().flat_map(CommandLine::arguments);
        let env_values = self.env.values().map(|Scalar(value)| value);
        let mut templates: Vec<_> = self
            .name
            .iter()
            .chain(arguments)
            .chain(&self.stdin)
            .chain(self.send.values())
            .chain(env_values)
            .map(|text| (Syntax::Text, text.as_str()))
            .collect();
        templates.extend(
            self.terminal_actions()
                .iter()
                .filter_map(TerminalAction::template),
        );
        templates.extend(self.ready.iter().flat_map(Expectation::templates));
        templates.extend(self.capture.values().flat_map(Capture::templates));
        templates.extend(self.spend.iter().flat_map(SpendSource::templates));
        templates.extend(self.expect.iter().flat_map(Expectation::baseline_templates));
        templates
    }
}

/// The exit codes with which a step passes.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "ShortOrLong<Scalar, Vec<u8>>", rename_all = "kebab-case")]
pub enum Exits {
    Nonzero,
    Codes(Vec<u8>),
}

impl Default for Exits {
    fn default() -> Self {
        Self::Codes(vec![0])
    }
}

impl TryFrom<ShortOrLong<Scalar, Vec<u8>>> for Exits {
    type Error = &'static str;

    fn try_from(written: ShortOrLong<Scalar, Vec<u8>>) -> Result<Self, Self::Error> {
        const INVALID: &str = "`exit` takes a code from 0 to 255, a list of them, or \"nonzero\"";
        match written {
            ShortOrLong::Short(Scalar(word)) if word == "nonzero" => Ok(Self::Nonzero),
            ShortOrLong::Short(Scalar(word)) => {
                let code = word.parse().map_err(|_| INVALID)?;
                Ok(Self::Codes(vec![code]))
            }
            ShortOrLong::Long(codes) if codes.is_empty() => Err(INVALID),
            ShortOrLong::Long(codes) => Ok(Self::Codes(codes)),
        }
    }
}

impl fmt::Display for Exits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nonzero => f.write_str("a nonzero exit code"),
            Self::Codes(codes) => {
                let codes: Vec<_> = codes.iter().map(u8::to_string).collect();
                write!(f, "exit code {}", codes.join(" or "))
            }
        }
    }
}
