//! How an attempt ended, and why.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::SignalKind;
use crate::redact::Redacted;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Pass,
    Fail,
    /// The product under test was never really tried.
    Blocked,
    Skipped,
    Cancelled,
    Waived,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ReasonKind {
    Exit,
    Expectation,
    Timeout,
    LeakedProcess,
    Attested,
    MissingSecret,
    MissingTool,
    ToolVersion,
    Auth,
    Quota,
    RateLimit,
    Overloaded,
    ModelAccess,
    Network,
    Environment,
    Judge,
    Needs,
    NotAuthorised,
    Signal,
    Budget,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reason {
    pub kind: ReasonKind,
    pub message: Redacted<String>,
    /// The step that decided it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<Redacted<String>>,
    /// The signal that turned a failure into a block.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<Redacted<String>>,
    /// The line of output that the signal matched.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<Redacted<String>>,
}

impl Reason {
    pub fn new(kind: ReasonKind, message: Redacted<String>) -> Self {
        Self {
            kind,
            message,
            step: None,
            rule: None,
            line: None,
        }
    }
}

impl Outcome {
    /// Whether it says something about the product.
    pub fn decides(self) -> bool {
        matches!(self, Self::Pass | Self::Fail | Self::Waived)
    }
}

impl ReasonKind {
    /// The outcome that this reason goes with; `None` for `attested`, which goes with several.
    pub fn outcome(self) -> Option<Outcome> {
        Some(match self {
            Self::Attested => return None,
            Self::Exit | Self::Expectation | Self::Timeout | Self::LeakedProcess => Outcome::Fail,
            Self::Needs | Self::NotAuthorised | Self::Budget => Outcome::Skipped,
            Self::Signal => Outcome::Cancelled,
            _ => Outcome::Blocked,
        })
    }
}

impl From<SignalKind> for ReasonKind {
    fn from(kind: SignalKind) -> Self {
        match kind {
            SignalKind::Auth => Self::Auth,
            SignalKind::Quota => Self::Quota,
            SignalKind::RateLimit => Self::RateLimit,
            SignalKind::Overloaded => Self::Overloaded,
            SignalKind::ModelAccess => Self::ModelAccess,
            SignalKind::Network => Self::Network,
            SignalKind::Environment => Self::Environment,
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for ReasonKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
