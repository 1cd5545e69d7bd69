//! The output format, and the parts of a result that several commands print alike.

use serde_json::{Value, json};

use crate::commands::Context;
use crate::github::api::Pull;
use crate::github::workflow::runner;
use crate::support::error::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum OutputFormat {
    Text,
    Json,
}

impl OutputFormat {
    /// Refuses `--format json` for a command whose result has no JSON form.
    pub fn require_text(self, command: &str) -> Result<()> {
        match self {
            Self::Text => Ok(()),
            Self::Json => Err(Error::usage(format!("`{command}` has no JSON output"))
                .remedy("leave out --format json")),
        }
    }
}

pub fn error_messages(errors: &[Error]) -> Vec<&str> {
    errors.iter().map(Error::message).collect()
}

pub fn pull_request_json(pull: &Pull) -> Value {
    json!({ "number": pull.number, "url": pull.url })
}

pub fn pull_request_line(pull: &Pull) -> String {
    format!("Pull request #{}: {}", pull.number, pull.url)
}

/// Sets an output of the current step. It does nothing outside GitHub Actions.
pub fn set_step_output(context: &Context, name: &str, value: impl std::fmt::Display) -> Result<()> {
    runner::set_output(&context.secrets.redactor(), name, value)
}

pub fn set_pull_request_outputs(context: &Context, pull: Option<&Pull>) -> Result<()> {
    if let Some(pull) = pull {
        set_step_output(context, "pull-request-number", pull.number)?;
        set_step_output(context, "pull-request-url", &pull.url)?;
    }
    Ok(())
}
