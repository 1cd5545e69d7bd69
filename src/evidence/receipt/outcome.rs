//! Defines how an attempt can end, and the reasons why it did not pass.

use std::fmt;

use indexmap::IndexMap;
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
    NoCall,
}

/// Why an attempt or a step did not pass.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reason {
    pub kind: ReasonKind,
    pub message: Redacted<String>,
    /// The step that decided the outcome.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<Redacted<String>>,
    /// The signal that turned a failure into a block.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<Redacted<String>>,
    /// The line of output that the signal matched.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<Redacted<String>>,
    /// The new versions for which the lane was started, if it found older ones with a result.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub started_for: IndexMap<String, Redacted<String>>,
}

impl Reason {
    pub fn new(kind: ReasonKind, message: Redacted<String>) -> Self {
        Self {
            kind,
            message,
            step: None,
            rule: None,
            line: None,
            started_for: IndexMap::new(),
        }
    }
}

impl Outcome {
    /// Whether the outcome says something about the product: a pass, a fail or a waiver.
    pub fn decides(self) -> bool {
        matches!(self, Self::Pass | Self::Fail | Self::Waived)
    }
}

impl ReasonKind {
    /// Returns the outcome that this reason implies, or `None` for `attested`, which fits several.
    pub fn outcome(self) -> Option<Outcome> {
        match self {
            Self::Attested => None,
            Self::Exit | Self::Expectation | Self::Timeout | Self::LeakedProcess => {
                Some(Outcome::Fail)
            }
            Self::Needs | Self::NotAuthorised | Self::Budget => Some(Outcome::Skipped),
            Self::Signal => Some(Outcome::Cancelled),
            _ => Some(Outcome::Blocked),
        }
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
