//! What one check wanted, and what it found.

use std::fmt::Display;

use crate::evidence::receipt::{Outcome, TestTotals};
use crate::expect::judge::Criterion;

use crate::support::text::Sample;

#[derive(Debug, Clone)]
pub struct Observed {
    pub holds: bool,
    /// Holds none of the gate's output; that goes into the sample.
    pub found: String,
    pub sample: Option<Sample>,
    pub tests: Option<Box<CountedTests>>,
}

#[derive(Debug, Clone)]
pub struct CountedTests {
    pub totals: TestTotals,
    pub failures: Vec<FailedCase>,
}

#[derive(Debug, Clone)]
pub struct FailedCase {
    pub name: Sample,
    pub group: Option<Sample>,
    pub message: Sample,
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

    /// The check could not be made, which is never a pass.
    pub fn error(found: impl Display) -> Self {
        Self::new(false, found)
    }

    pub fn showing(self, sample: Option<Sample>) -> Self {
        Self {
            sample: sample.and_then(Sample::detached),
            ..self
        }
    }

    pub fn listing(self, names: &[impl AsRef<str>]) -> Self {
        let names: Vec<_> = names.iter().map(AsRef::as_ref).collect();
        self.showing(Sample::from_own_text(&names.join(", ")).filter(|_| !names.is_empty()))
    }
}

impl From<std::io::Error> for Observed {
    fn from(error: std::io::Error) -> Self {
        // A path in the message may come from the gate's output.
        Self::error("an error").showing(Sample::from_own_text(&error.to_string()))
    }
}

#[derive(Debug, Clone)]
pub struct Finding {
    pub kind: &'static str,
    pub outcome: Outcome,
    pub wanted: String,
    pub observed: Observed,
    pub criteria: Vec<Criterion>,
}

impl Finding {
    pub fn new(kind: &'static str, wanted: String, observed: Result<Observed, Observed>) -> Self {
        let (Ok(observed) | Err(observed)) = observed;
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
