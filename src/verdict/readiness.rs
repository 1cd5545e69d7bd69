//! The rule that says whether a commit is ready to tag.

/// The few facts that decide whether a commit is ready.
#[derive(Debug, Clone, Default)]
pub struct Readiness {
    /// How many lanes count for the verdict.
    pub counted: usize,
    /// How many lanes do not meet their policy.
    pub unmet: usize,
    /// The places of the receipts and journal entries that cannot be read.
    pub unreadable: Vec<String>,
    /// How many of the receipts that the command was given were refused.
    pub refused: usize,
    /// For a working tree: why `HEAD`, whose files differ, is not ready.
    pub head_obstacle: Option<String>,
}

/// Why a commit would not be ready even if every lane met its policy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    /// A receipt in the checkout cannot be read, and may hold a fail.
    UnreadableReceipt,
    /// No lane counts, so nothing vouches for the commit.
    NoLaneCounts,
    /// A receipt that the command was given was refused, and may hold a fail.
    RefusedReceipt,
    /// The working tree is ready only thanks to changes that are not committed.
    HeadNotReady,
}

impl Readiness {
    /// A commit is ready when some lane counts, every lane meets its policy, no receipt could
    /// be hiding a fail, and what `git tag` would tag is ready too.
    pub fn is_ready(&self) -> bool {
        self.counted > 0
            && self.unmet == 0
            && self.unreadable.is_empty()
            && self.refused == 0
            && self.head_obstacle.is_none()
    }

    /// The first thing, apart from unmet lanes, that keeps the commit from being ready.
    pub fn doubt(&self) -> Option<Doubt> {
        if !self.unreadable.is_empty() {
            Some(Doubt::UnreadableReceipt)
        } else if self.counted == 0 {
            Some(Doubt::NoLaneCounts)
        } else if self.refused > 0 {
            Some(Doubt::RefusedReceipt)
        } else if self.head_obstacle.is_some() {
            Some(Doubt::HeadNotReady)
        } else {
            None
        }
    }

    /// Says in a few words why the commit is ready, or why it is not.
    pub(super) fn summary(&self) -> String {
        const MAY_HOLD_FAIL: &str = "a receipt that cannot be read may hold a fail";

        let Self { counted, unmet, .. } = *self;
        if unmet > 0 {
            return format!("{unmet} of {counted} lanes do not meet their policy");
        }
        match self.doubt() {
            Some(Doubt::UnreadableReceipt) => {
                format!("{MAY_HOLD_FAIL}: {}", self.unreadable.join(", "))
            }
            Some(Doubt::RefusedReceipt) => MAY_HOLD_FAIL.to_owned(),
            Some(Doubt::HeadNotReady) => format!(
                "its changes are not committed, and `git tag` would tag HEAD, where {}",
                self.head_obstacle.as_deref().unwrap_or_default()
            ),
            Some(Doubt::NoLaneCounts) => {
                "no lane is required, so nothing vouches for it".to_owned()
            }
            None => format!("{counted} of {counted} lanes meet their policy"),
        }
    }
}
