//! Defines what a receipt says about each step.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::test_results::TestResults;
use super::{Outcome, Reason};
use crate::redact::Redacted;

/// What happened in one step.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StepReport {
    pub name: Redacted<String>,
    /// The number of the step's trial, counted from 1. Present when the gate has `trials`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trial: Option<usize>,
    /// The command as the config spells it.
    pub command: Option<Redacted<String>>,
    /// The outcome is `skipped` when the step did not run.
    pub outcome: Outcome,
    pub reason: Option<Reason>,
    pub teardown: bool,
    pub background: bool,
    pub started: Option<DateTime<Utc>>,
    pub finished: Option<DateTime<Utc>>,
    /// How often the step was tried. Only a step that polls is tried more than once.
    pub attempts: u32,
    pub exit_code: Option<i32>,
    /// The number of the signal that ended the process.
    pub signal: Option<i32>,
    /// The logs of `stdout` and `stderr`. An empty stream has no log, and a terminal step has only screens.
    pub logs: Vec<NamedFile>,
    /// Screens of a terminal step, as text with colour codes. The last is named `last`.
    pub snapshots: Vec<NamedFile>,
    pub expectations: Vec<ExpectationReport>,
}

/// A file of the receipt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NamedFile {
    pub name: Redacted<String>,
    pub path: String,
}

/// What one expectation wanted and found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ExpectationReport {
    /// The config key of the expectation, such as `exit`, `contains`, `jq` or `capture`.
    pub kind: String,
    /// The outcome is `skipped` when the expectation was not evaluated, and `blocked` when the
    /// judge gave no usable answer.
    pub outcome: Outcome,
    pub wanted: Redacted<String>,
    pub found: Redacted<String>,
    /// The judge's answers to a rubric.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub criteria: Vec<CriterionReport>,
    /// What `tests` counted, if it could read the reports.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests: Option<TestResults>,
}

/// The judge's answer to one criterion of a rubric.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Criterion")]
pub struct CriterionReport {
    pub text: Redacted<String>,
    pub met: bool,
    pub reason: Redacted<String>,
    /// A passage that was confirmed to occur in the evidence.
    pub quote: Option<Redacted<String>>,
}
