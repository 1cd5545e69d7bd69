//! Everything that expectations and captures can look at.

use indexmap::IndexMap;

use super::Observed;
use super::files::{self, FoundFile, Roots};
use crate::config::{ReadTarget, StepStream};
use crate::support::template::{Syntax, Variables};
use crate::support::text::{Sample, Text};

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

#[derive(Debug, Clone)]
pub struct StepOutput {
    pub outputs: Outputs,
    pub roots: Roots,
    pub variables: Variables,
    /// The same variables, as a message may show them.
    pub shown: Variables,
    /// Whether messages must do without file names, which may come from the gate's output.
    pub discreet: bool,
}

#[derive(Debug, Clone)]
pub enum Input {
    Stream(Text),

    File(FoundFile),
}

impl Input {
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::File(found) => Some(&found.name),
            _ => None,
        }
    }

    pub fn open(&self) -> Result<Text, Observed> {
        let text = match self {
            Self::Stream(text) => return Ok(text.clone()),
            Self::File(found) => files::open(&found.path)?,
        };
        // `lacks` would hold for any such file.
        match text.read(0..2)?[..] {
            [0xff, 0xfe] | [0xfe, 0xff] => Err(Observed::error("UTF-16 text; write it as UTF-8")),
            _ => Ok(text),
        }
    }
}

impl StepOutput {
    pub fn render(&self, syntax: Syntax, template: &str) -> Result<String, Observed> {
        syntax.render(template, &self.variables).map_err(|error| {
            Observed::error(format!("that `{template}` cannot be filled in"))
                .showing(Sample::from_own_text(&error))
        })
    }

    /// A template for a message, in backticks.
    pub fn shown(&self, syntax: Syntax, template: &str) -> String {
        let rendered = syntax.render(template, &self.shown).ok();
        format!("`{}`", rendered.as_deref().unwrap_or(template))
    }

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

    pub fn inputs(&self, subject: ReadTarget) -> Result<Vec<Input>, Observed> {
        let Outputs {
            stdout,
            stderr,
            screen,
            snapshots,
            calls,
        } = &self.outputs;
        let of_screen = |text: &String| Input::Stream(text.as_str().into());
        let input = match subject {
            ReadTarget::Files(glob) => {
                let found = self.roots.find(&self.render(Syntax::Glob, glob)?)?;
                return Ok(found.files.into_iter().map(Input::File).collect());
            }
            ReadTarget::Snapshot(name) => snapshots.get(name).map(of_screen),
            ReadTarget::Stream(from) => match self.stream(from) {
                StepStream::Screen => screen.as_ref().map(of_screen),
                StepStream::Calls => Some(Input::Stream(calls.clone())),
                StepStream::Stdout => Some(Input::Stream(stdout.clone())),
                StepStream::Stderr => Some(Input::Stream(stderr.clone())),
                StepStream::Output => Some(Input::Stream(stdout.followed_by(stderr))),
            },
        };
        Ok(input.into_iter().collect())
    }

    /// Whether excerpts of this input may be shown. A terminal's text can hold a secret in
    /// pieces, so it is published only as whole screens.
    pub fn may_quote(&self, input: &Input) -> bool {
        self.outputs.screen.is_none() || matches!(input, Input::File(_))
    }

    fn stream(&self, from: Option<StepStream>) -> StepStream {
        let usual = self.outputs.screen.as_ref().map(|_| StepStream::Screen);
        from.or(usual).unwrap_or_default()
    }
}
