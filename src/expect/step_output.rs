//! Holds everything that a step's expectations and captures can read.

use indexmap::IndexMap;
use serde_json::Value;

use super::files::{self, FoundFile, Roots};
use super::finding::Observed;
use super::origin::{FileOrigin, SortedFiles};
use super::readable::{is_binary, readable};
use crate::config::{ReadTarget, StepStream};
use crate::support::template::{Syntax, Variables};
use crate::support::text::{Sample, Text};
use crate::sys::jq::JqQuery;

/// What a step printed or drew. Nothing in it is redacted.
#[derive(Debug, Clone, Default)]
pub struct Outputs {
    /// For a terminal step, every byte that was drawn.
    pub stdout: Text,
    pub stderr: Text,
    /// The last screen of a terminal step.
    pub screen: Option<String>,
    pub snapshots: IndexMap<String, String>,
    /// The step's relayed calls, as a JSON array.
    pub calls: Text,
}

/// A step's outputs, with the folders and variables that checking them needs.
#[derive(Debug, Clone)]
pub struct StepOutput {
    pub outputs: Outputs,
    pub roots: Roots,
    pub origin: FileOrigin,
    pub variables: Variables,
    /// The same variables, as a message may show them.
    pub shown: Variables,
    /// Whether messages must do without file names, which may come from the gate's output.
    pub discreet: bool,
}

/// One stream, screen or file that a check reads.
#[derive(Debug, Clone)]
pub enum CheckInput {
    /// One stream or screen, or both streams of a command.
    Streams(Vec<Text>),
    File(FoundFile),
}

impl CheckInput {
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::File(found) => Some(&found.name),
            Self::Streams(_) => None,
        }
    }

    /// Returns the text that a person would see: decoded, and without colour codes.
    pub fn open(&self) -> Result<Text, Observed> {
        let mut text = Text::default();
        for part in self.raw_parts()? {
            if matches!(self, Self::File(_)) && is_binary(&part)? {
                return Ok(part);
            }
            text = text.followed_by(&readable(&part)?);
        }
        Ok(text)
    }

    /// Returns the bytes as they were written.
    pub fn open_raw(&self) -> Result<Text, Observed> {
        let parts = self.raw_parts()?;
        Ok(parts
            .iter()
            .fold(Text::default(), |text, part| text.followed_by(part)))
    }

    fn raw_parts(&self) -> std::io::Result<Vec<Text>> {
        match self {
            Self::Streams(texts) => Ok(texts.clone()),
            Self::File(found) => Ok(vec![files::open(&found.path)?]),
        }
    }
}

impl StepOutput {
    /// Fills in a template with the real values. The text must not be shown.
    pub fn render(&self, syntax: Syntax, template: &str) -> Result<String, Observed> {
        syntax.render(template, &self.variables).map_err(|error| {
            Observed::error(format!("that `{template}` cannot be filled in"))
                .showing(Sample::from_own_text(&error))
        })
    }

    /// Fills in a template for a message, and puts it in backticks.
    pub fn shown(&self, syntax: Syntax, template: &str) -> String {
        let rendered = syntax.render(template, &self.shown).ok();
        format!("`{}`", rendered.as_deref().unwrap_or(template))
    }

    /// Names what a check reads, for a message.
    pub fn describe(&self, subject: ReadTarget) -> String {
        match subject {
            ReadTarget::Files(glob) => self.shown(Syntax::Text, glob),
            ReadTarget::Snapshot(name) => format!("snapshot `{name}`"),
            ReadTarget::Stream(from) => match self.stream(from) {
                StepStream::Stdout => "stdout".to_owned(),
                StepStream::Stderr => "stderr".to_owned(),
                StepStream::Output => "the output".to_owned(),
                StepStream::Screen => "the screen".to_owned(),
                StepStream::Calls => "the calls".to_owned(),
            },
        }
    }

    /// Returns what a check or `spend` reads, which is never a file that is left over from before
    /// the trial. The list is empty if there is no such file or screen.
    pub fn inputs(&self, subject: ReadTarget) -> Result<Vec<CheckInput>, Observed> {
        let ReadTarget::Files(glob) = subject else {
            return self.inputs_of_any_age(subject);
        };
        let SortedFiles { current, left_over } = self.find_files(glob)?;
        if current.is_empty() && !left_over.is_empty() {
            let names: Vec<_> = left_over.iter().map(|file| &file.name).collect();
            return Err(
                Observed::error("only files left over from before this attempt").listing(&names),
            );
        }
        Ok(current.into_iter().map(CheckInput::File).collect())
    }

    pub(super) fn find_files(&self, glob: &str) -> Result<SortedFiles, Observed> {
        let found = self.roots.find(&self.render(Syntax::Glob, glob)?)?;
        Ok(self.origin.sort(found.files)?)
    }

    /// Returns what a capture reads. It may well look at an old file, such as a login.
    pub fn inputs_of_any_age(&self, subject: ReadTarget) -> Result<Vec<CheckInput>, Observed> {
        let outputs = &self.outputs;
        let text = match subject {
            ReadTarget::Files(glob) => {
                let found = self.roots.find(&self.render(Syntax::Glob, glob)?)?;
                return Ok(found.files.into_iter().map(CheckInput::File).collect());
            }
            ReadTarget::Snapshot(name) => outputs
                .snapshots
                .get(name)
                .map(|screen| screen.as_str().into()),
            ReadTarget::Stream(from) => match self.stream(from) {
                StepStream::Screen => outputs.screen.as_deref().map(Text::from),
                StepStream::Calls => Some(outputs.calls.clone()),
                StepStream::Stdout => Some(outputs.stdout.clone()),
                StepStream::Stderr => Some(outputs.stderr.clone()),
                StepStream::Output => {
                    let both = vec![outputs.stdout.clone(), outputs.stderr.clone()];
                    return Ok(vec![CheckInput::Streams(both)]);
                }
            },
        };
        match text {
            Some(text) => Ok(vec![CheckInput::Streams(vec![text])]),
            None => Ok(Vec::new()),
        }
    }

    /// Runs a jq filter on `text`, with the lane's variables.
    pub fn query(&self, filter: &str, slurp: bool, text: &Text) -> Result<Vec<Value>, Observed> {
        let query = JqQuery {
            filter: filter.to_owned(),
            variables: self.variables.clone(),
            slurp,
        };
        query
            .run(&text.read_whole()?)
            .map_err(|error| Observed::error("an error").showing(Sample::from_own_text(&error)))
    }

    /// Whether excerpts of this input may be shown. A terminal's text can hold a secret in
    /// pieces, so it is published only as whole screens.
    pub fn may_quote(&self, input: &CheckInput) -> bool {
        self.outputs.screen.is_none() || matches!(input, CheckInput::File(_))
    }

    /// Without `from`, a terminal step reads its screen and any other step the default stream.
    fn stream(&self, from: Option<StepStream>) -> StepStream {
        match from {
            Some(stream) => stream,
            None if self.outputs.screen.is_some() => StepStream::Screen,
            None => StepStream::default(),
        }
    }
}
