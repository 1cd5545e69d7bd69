//! Describes why a step or a lane did not pass.

use std::fmt::Display;

use crate::evidence::receipt::{Outcome, ReasonKind};
use crate::expect::Finding;
use crate::support::template::Variables;
use crate::support::text::Sample;
use crate::sys::process::Stop;

/// Why something did not pass. The publisher redacts it into a receipt's `reason`.
#[derive(Debug, Clone)]
pub struct Problem {
    pub kind: ReasonKind,
    /// The message holds none of the gate's output, so that even a summary-only lane
    /// can publish it.
    pub message: String,
    /// The piece of the gate's raw output that shows the problem.
    pub sample: Option<Sample>,
    /// The name of the blocked pattern that matched. The sample is then the matching line.
    pub matched_pattern: Option<Box<str>>,
    /// The secrets that a provider may have refused.
    pub suspect_secrets: Vec<String>,
    /// The new versions for which the lane was started, if it found older ones with a result.
    pub started_for: Option<Box<Variables>>,
}

impl Problem {
    pub fn new(kind: ReasonKind, message: impl Display) -> Self {
        Self {
            kind,
            message: message.to_string(),
            sample: None,
            matched_pattern: None,
            suspect_secrets: Vec::new(),
            started_for: None,
        }
    }

    /// A problem for which the machine is at fault, and not the product.
    pub fn environment(message: impl Display) -> Self {
        Self::new(ReasonKind::Environment, message)
    }

    /// Returns the problem that a failed check shows, and `None` for any other finding.
    pub fn from_finding(finding: &Finding) -> Option<Self> {
        if finding.outcome != Outcome::Fail {
            return None;
        }
        let kind = match finding.kind {
            "exit" => ReasonKind::Exit,
            _ => ReasonKind::Expectation,
        };
        let observed = &finding.observed;
        let message = format!("wanted {}, found {}", finding.wanted, observed.found);
        Some(Self::new(kind, message).with_sample(observed.sample.clone()))
    }

    pub fn with_sample(self, sample: Option<Sample>) -> Self {
        Self { sample, ..self }
    }

    /// Adds what was still failing to the problem that ended a wait, such as a timeout. A cancel or
    /// a block stays as it is.
    pub fn with_last_failure(self, last_failure: &Self) -> Self {
        if self.outcome() != Outcome::Fail {
            return self;
        }
        let message = format!("{}; {}", self.message, last_failure.message);
        Self::new(self.kind, message).with_sample(last_failure.sample.clone())
    }

    pub fn outcome(&self) -> Outcome {
        self.kind.outcome().unwrap_or(Outcome::Fail)
    }
}

impl From<Stop> for Problem {
    fn from(stop: Stop) -> Self {
        let kind = match stop {
            Stop::Cancelled(_) => ReasonKind::Signal,
            Stop::Timeout(_) => ReasonKind::Timeout,
            Stop::TooMuchOutput(_) => ReasonKind::Expectation,
            Stop::Machine(_) => ReasonKind::Environment,
        };
        Self::new(kind, stop)
    }
}
