//! Defines what a receipt says about the test reports that one expectation read.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::redact::Redacted;

/// The most tests that passed on a retry which a receipt or a record names for one step.
pub const RETRIED_NAME_LIMIT: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TestTotals {
    pub passed: usize,
    /// The number of failed tests, including known failures.
    pub failed: usize,
    pub skipped: usize,
    /// How many of the passed tests passed only on a retry.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub retried: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TestResults {
    #[serde(flatten)]
    pub totals: TestTotals,
    /// The first 100 failed tests, with known failures last. Empty where
    /// the step's output is not published.
    #[serde(default)]
    pub failures: Vec<FailedTest>,
    /// The first 20 tests that passed only on a retry. Empty where the step's output is not published.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub retried_names: Vec<Redacted<String>>,
    /// The first 100 skipped tests. Empty where the step's output is not published.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped_names: Vec<Redacted<String>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FailedTest {
    pub name: Redacted<String>,
    /// The test's class or suite, where the report has one.
    pub group: Option<Redacted<String>>,
    /// The start of the test runner's message.
    pub message: Redacted<String>,
    /// The start of what the report says beyond the message, such as a stack trace. Only the first
    /// 20 failed tests have this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<Redacted<String>>,
    /// Whether `known-failures` names the test.
    pub known: bool,
}
