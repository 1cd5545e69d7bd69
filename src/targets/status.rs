//! Names the statuses that a page can show for a lane, with their words and signs.

use crate::evidence::receipt::Outcome;
use crate::evidence::record::Record;

/// A record's outcome, or the reason why the lane has no record to show.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ShownStatus {
    Pass,
    Fail,
    Waived,
    Blocked,
    Cancelled,
    Skipped,
    /// The lane last ran on other content.
    Stale,
    /// The lane's result is not signed as its gate demands.
    Untrusted,
    /// The lane has never run.
    Missing,
}

impl ShownStatus {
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

    /// The status's key in a target's `words`.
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

    /// The word for a target that has none of its own.
    pub fn word(self) -> &'static str {
        match self {
            Self::Missing => "not run",
            _ => self.name(),
        }
    }

    /// The word, with the record's trials if the record has this status, as in `pass (4/5)`.
    pub fn word_with_trials(self, record: Option<&Record>) -> String {
        if let Some(record) = record
            && self == record.outcome.into()
            && let Some(trials) = &record.trials
        {
            format!("{} ({trials})", self.word())
        } else {
            self.word().to_owned()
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

impl From<Outcome> for ShownStatus {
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
