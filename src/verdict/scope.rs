//! The options that say which lanes a verdict is about, and for what time.

use chrono::{DateTime, Utc};

/// Which lanes are judged, and as of when. The default judges the whole config, now.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    /// With a profile, only its lanes count.
    pub profile: Option<String>,
    /// Selectors of lanes that count whatever their `when` is. An advisory lane must then pass.
    pub require: Vec<String>,
    /// The time from which `max-age` is measured, if that is not now.
    pub as_of: Option<DateTime<Utc>>,
    /// Whether to judge as 0.1.0 did, in order to check one of its seals.
    pub has_first_rules: bool,
}

impl Scope {
    pub(super) fn of_profile(profile: Option<String>) -> Self {
        Self {
            profile,
            ..Self::default()
        }
    }
}
