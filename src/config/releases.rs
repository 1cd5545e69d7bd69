//! The keys of `[releases]`.

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::Deserialize;

/// Which sealed releases users may still rely on.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReleaseOptions {
    /// The newest release of each of the last so many minor lines is supported. Default: 1.
    pub supported: NonZeroUsize,
}

impl Default for ReleaseOptions {
    fn default() -> Self {
        Self {
            supported: NonZeroUsize::MIN,
        }
    }
}
