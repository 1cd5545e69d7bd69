//! Describes what one check wanted, and what it found.

use std::fmt::Display;

use super::judge::Criterion;
use crate::evidence::receipt::{Outcome, TestTotals};
use crate::support::text::Sample;

/// What a check found. As the error of a `Result`, it says why the check could not be made.
#[derive(Debug, Clone)]
pub struct Observed {
    pub holds: bool,
    /// This text holds none of the gate's output, which belongs in the sample.
    pub found: String,
    pub sample: Option<Sample>,
    pub tests: Option<Box<CountedTests>>,
}

/// What a `tests` check read in its reports.
#[derive(Debug, Clone)]
pub struct CountedTests {
    pub totals: TestTotals,
    pub failures: Vec<FailedCase>,
    /// The names of the first tests that passed only on a retry.
    pub retried_names: Vec<Sample>,
    pub skipped_names: Vec<Sample>,
}

/// A failed test, in the unredacted words of its report.
#[derive(Debug, Clone)]
pub struct FailedCase {
    pub name: Sample,
    pub group: Option<Sample>,
    pub message: Sample,
    pub details: Option<Sample>,
    /// Whether `known-failures` lists the test.
    pub is_known: bool,
}

impl Observed {
    pub fn new(holds: bool, found: impl Display) -> Self {
        Self {
            holds,
            found: found.to_string(),
            sample: None,
            tests: None,
        }
    }

    /// An observation that fails its check, as it must when the check could not be made.
    pub fn error(found: impl Display) -> Self {
        Self::new(false, found)
    }

    /// Adds an excerpt, which is copied now because its file may yet change.
    pub fn showing(self, sample: Option<Sample>) -> Self {
        Self {
            sample: sample.and_then(Sample::detached),
            ..self
        }
    }

    /// Adds these names as the excerpt.
    pub fn listing(self, names: &[impl AsRef<str>]) -> Self {
        if names.is_empty() {
            return self;
        }
        let names: Vec<_> = names.iter().map(AsRef::as_ref).collect();
        self.showing(Sample::from_own_text(&names.join(", ")))
    }
}

impl From<std::io::Error> for Observed {
    fn from(error: std::io::Error) -> Self {
        // A path in the message may come from the gate's output.
        Self::error("an error").showing(Sample::from_own_text(&error.to_string()))
    }
}

/// The result of one check.
#[derive(Debug, Clone)]
pub struct Finding {
    /// The config key of the check, such as `contains`.
    pub kind: &'static str,
    pub outcome: Outcome,
    pub wanted: String,
    pub observed: Observed,
    /// For a rubric, the judge's answers.
    pub criteria: Vec<Criterion>,
}

impl Finding {
    pub fn new(kind: &'static str, wanted: String, observed: Result<Observed, Observed>) -> Self {
        let observed = observed.unwrap_or_else(|error| error);
        let outcome = if observed.holds {
            Outcome::Pass
        } else {
            Outcome::Fail
        };
        Self {
            kind,
            outcome,
            wanted,
            observed,
            criteria: Vec::new(),
        }
    }

    pub fn skipped(kind: &'static str, wanted: String) -> Self {
        let unchecked = Self::new(kind, wanted, Err(Observed::error("not checked")));
        Self {
            outcome: Outcome::Skipped,
            ..unchecked
        }
    }
}
