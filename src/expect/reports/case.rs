//! Holds what a report says, whatever its format.

/// How a test ended. A worse status compares as greater.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Passed,
    Skipped,
    Failed,
}

/// A test, or a suite that failed or was skipped in a way that none of its tests shows.
#[derive(Debug, PartialEq)]
pub struct Case {
    /// The class or suite, where the report has one.
    pub group: Option<String>,
    pub name: String,
    pub status: Status,
    /// Why it failed, in the runner's words.
    pub message: String,
    /// What the report says of the failure beyond `message`.
    pub details: Option<String>,
    /// Whether an earlier try of the test failed.
    pub was_retried: bool,
}

impl Case {
    pub fn new(name: &str, status: Status, message: &str) -> Self {
        Self {
            group: None,
            name: name.to_owned(),
            status,
            message: message.trim().to_owned(),
            details: None,
            was_retried: false,
        }
    }

    /// Whether `wanted` is the test's name, alone or after its group and a usual separator.
    pub fn is_called(&self, wanted: &str) -> bool {
        if let Some(group) = &self.group
            && let Some(rest) = wanted.strip_prefix(group)
            && let Some("." | "::" | "#" | " " | " > ") = rest.strip_suffix(&self.name)
        {
            return true;
        }
        wanted == self.name
    }
}

/// The tests of one or more reports.
#[derive(Debug, Default, PartialEq)]
pub struct Report {
    pub cases: Vec<Case>,
    /// Skipped tests that a suite counts without listing them.
    pub unlisted_skips: usize,
}

impl Report {
    pub fn with(&self, status: Status) -> impl Iterator<Item = &Case> {
        self.cases.iter().filter(move |case| case.status == status)
    }

    pub fn passed_on_retry(&self) -> impl Iterator<Item = &Case> {
        self.with(Status::Passed).filter(|case| case.was_retried)
    }

    pub fn count(&self, status: Status) -> usize {
        let listed = self.with(status).count();
        match status {
            Status::Skipped => listed.saturating_add(self.unlisted_skips),
            _ => listed,
        }
    }

    pub fn append(&mut self, other: Self) {
        self.cases.extend(other.cases);
        self.unlisted_skips = self.unlisted_skips.saturating_add(other.unlisted_skips);
    }

    /// The numbers of passed, failed and skipped tests.
    pub fn counts(&self) -> [usize; 3] {
        [Status::Passed, Status::Failed, Status::Skipped].map(|status| self.count(status))
    }
}
