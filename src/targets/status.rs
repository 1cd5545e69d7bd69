//! What a page says of a lane.

use crate::evidence::receipt::Outcome;
use crate::evidence::record::Record;

/// An outcome, or one of the three states that have none.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Pass,
    Fail,
    Waived,
    Blocked,
    Cancelled,
    Skipped,
    Stale,
    Untrusted,
    Missing,
}

impl Status {
    /// With the trials of the record that has this status, as in `pass (4/5)`.
    pub fn word_for(self, record: Option<&Record>) -> String {
        let own = record.filter(|record| self == record.outcome.into());
        match own.and_then(|record| record.trials.as_ref()) {
            Some(trials) => format!("{} ({trials})", self.word()),
            None => self.word().to_owned(),
        }
    }

    pub const ALL: [Self; 9] = [
        Self::Pass,
        Self::Fail,
        Self::Waived,
        Self::Blocked,
        Self::Cancelled,
        Self::Skipped,
        Self::Stale,
        Self::Untrusted,
        Self::Missing,
    ];

    /// Its key in `words`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Waived => "waived",
            Self::Blocked => "blocked",
            Self::Cancelled => "cancelled",
            Self::Skipped => "skipped",
            Self::Stale => "stale",
            Self::Untrusted => "untrusted",
            Self::Missing => "missing",
        }
    }

    /// For a target that has no word of its own.
    pub fn word(self) -> &'static str {
        match self {
            Self::Missing => "not run",
            _ => self.name(),
        }
    }

    pub fn sign(self) -> &'static str {
        match self {
            Self::Pass => "✅",
            Self::Fail => "❌",
            Self::Waived => "📝",
            Self::Blocked => "🚧",
            Self::Stale => "⏳",
            Self::Untrusted => "❔",
            Self::Cancelled | Self::Skipped | Self::Missing => "➖",
        }
    }
}

impl From<Outcome> for Status {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Pass => Self::Pass,
            Outcome::Fail => Self::Fail,
            Outcome::Waived => Self::Waived,
            Outcome::Blocked => Self::Blocked,
            Outcome::Cancelled => Self::Cancelled,
            Outcome::Skipped => Self::Skipped,
        }
    }
}
