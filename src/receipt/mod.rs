//! The redacted evidence of one attempt at one lane.

mod format;
mod origin;
mod outcome;
mod steps;
mod write;

pub use format::*;
pub use origin::*;
pub use outcome::*;
pub use steps::*;
pub use write::{Draft, Folder, digest, random_id};
