//! A step of a gate, and the exit codes that it may end with.

use std::fmt;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Shell;
use super::expect::patterns;
use super::{
    Capture, Command, Expectation, Form, OnFailure, Period, Scalar, SpendSource, Terminal, Where,
};
use crate::support::template::Syntax;
use crate::sys::process::ProcessSignal;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Step {
    /// Its index in the gate's `steps`, for errors. None for a gate's own `run`.
    #[serde(skip)]
    pub position: Option<usize>,
    /// A name from `[steps]`, whose keys this step has unless it sets them itself.
    pub r#use: Option<String>,
    /// Tools of the gate whose version is taken after this step, not before the first.
    pub installs: Vec<String>,
    pub name: Option<String>,
    /// Without it, the step only checks files, or signals or awaits a background step.
    pub run: Option<Command>,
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
    /// Waits for this background step to end, and reads its output.
    pub r#await: Option<String>,
    /// Repeats the step at this interval until it passes or times out.
    pub poll: Option<Period>,
    /// Runs the command in a terminal.
    pub terminal: Option<Terminal>,
}

/// What a step does once it has sent its signals.
#[derive(Debug, Clone, Copy)]
pub enum Work<'a> {
    Command(&'a Command),
    InTerminal(&'a Command, &'a Terminal),
    Background(&'a Command),
    /// Waits for the background step with this name.
    Await(&'a str),
    /// Only checks files, and captures from them.
    Check,
}

impl Step {
    /// Validation has refused every other combination of these keys.
    pub fn work(&self) -> Work<'_> {
        match (&self.run, &self.terminal, &self.r#await) {
            (Some(command), ..) if self.background => Work::Background(command),
            (Some(command), Some(terminal), _) => Work::InTerminal(command, terminal),
            (Some(command), None, _) => Work::Command(command),
            (None, _, Some(name)) => Work::Await(name),
            (None, _, None) => Work::Check,
        }
    }

    pub fn has_script(&self) -> bool {
        matches!(self.run, Some(Form::Short(_)))
    }

    pub fn expectations(&self) -> impl Iterator<Item = &Expectation> {
        self.ready.iter().chain(&self.expect)
    }

    /// The templates that are filled in before the step's captures are known.
    pub fn opening_templates(&self) -> Vec<(Syntax, &str)> {
        let arguments = match &self.run {
            Some(Form::Long(arguments)) => arguments.as_slice(),
            _ => &[],
        };
        let texts = (self.name.iter().chain(arguments).chain(&self.stdin))
            .chain(self.env.values().map(|value| &value.0));
        let script = self.terminal.iter().flat_map(|terminal| &terminal.script);
        (texts.map(|text| (Syntax::Text, text.as_str())))
            .chain(script.filter_map(|action| action.template()))
            .chain(self.ready.iter().flat_map(Expectation::templates))
            .chain(self.capture.values().flat_map(Capture::templates))
            .chain(
                self.spend
                    .iter()
                    .flat_map(|it| patterns(&it.files, &it.matches, &it.jq)),
            )
            .chain(self.expect.iter().flat_map(Expectation::baseline_templates))
            .collect()
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "Form<Scalar, Vec<u8>>", rename_all = "kebab-case")]
pub enum Exits {
    Nonzero,
    Codes(Vec<u8>),
}

impl Default for Exits {
    fn default() -> Self {
        Self::Codes(vec![0])
    }
}

impl TryFrom<Form<Scalar, Vec<u8>>> for Exits {
    type Error = &'static str;

    fn try_from(written: Form<Scalar, Vec<u8>>) -> Result<Self, Self::Error> {
        let exits = match written {
            Form::Short(Scalar(word)) if word == "nonzero" => Some(Self::Nonzero),
            Form::Short(Scalar(code)) => code.parse().ok().map(|code| Self::Codes(vec![code])),
            Form::Long(codes) => (!codes.is_empty()).then_some(Self::Codes(codes)),
        };
        exits.ok_or("`exit` takes a code from 0 to 255, a list of them, or \"nonzero\"")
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
