//! The keys whose value is one of a few words.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Declares an enum for each key. Its first variant is the default, and each variant is displayed
/// as the config spells it.
macro_rules! choices {
    ($($(#[$doc:meta])* $name:ident { $default:ident $(, $other:ident)* })*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "kebab-case")]
        pub enum $name { #[default] $default, $($other),* }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}

choices! {
    /// What `check` asks of a lane.
    Policy { MustPass, MustRecord, Advisory }
    /// Who must have signed a pass for it to count.
    EvidenceRule { Any, Signed, Workflow }
    /// Which waivers count.
    WaiverRule { Any, Signed, Never }
    /// What a place has of a package's version: the version itself, a range that must admit it, or a mention that may be of an older one.
    VersionUse { Version, Range, Mention }
    /// Whether running a lane costs money.
    Cost { Free, Paid }
    /// Whether a lane runs by default, or only when it is named.
    When { Always, Requested }
    /// The folder in which a lane's steps start.
    Workdir { Repo, Scratch, Checkout }
    /// Whether a lane gets your HOME or an empty one.
    Home { Inherit, Scratch }
    /// How much of a lane's output its receipt holds.
    Publish { Full, Summary }
    /// The program that runs a `run` string.
    Shell { Bash, Pwsh }
    /// The outcome of a lane when this step fails.
    OnFailure { Fail, Blocked }
}
