//! Why something did not pass, before its output has been redacted.

use std::fmt::Display;

use crate::evidence::receipt::{Outcome, ReasonKind};
use crate::expect::{Finding, Observed};
use crate::support::text::Sample;
use crate::sys::process::Stop;

#[derive(Debug, Clone)]
pub struct Problem {
    pub kind: ReasonKind,
    /// Holds none of the gate's output, so that a summary-only lane may publish it.
    pub message: String,
    pub sample: Option<Sample>,
    /// The signal that matched; the sample is then its line.
    pub rule: Option<String>,
    /// The secrets that a provider may have refused.
    pub secrets: Vec<String>,
}

impl Problem {
    pub fn new(kind: ReasonKind, message: impl Display) -> Self {
        Self {
            kind,
            message: message.to_string(),
            sample: None,
            rule: None,
            secrets: Vec::new(),
        }
    }

    /// The machine, not the product, is at fault.
    pub fn environment(message: impl Display) -> Self {
        Self::new(ReasonKind::Environment, message)
    }

    /// What is wrong, if this check failed.
    pub fn of(finding: &Finding) -> Option<Self> {
        let kind = match finding.kind {
            "exit" => ReasonKind::Exit,
            _ => ReasonKind::Expectation,
        };
        let Observed { found, sample, .. } = &finding.observed;
        let message = format!("wanted {}, found {found}", finding.wanted);
        (finding.outcome == Outcome::Fail).then(|| Self::new(kind, message).showing(sample.clone()))
    }

    pub fn showing(self, sample: Option<Sample>) -> Self {
        Self { sample, ..self }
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
