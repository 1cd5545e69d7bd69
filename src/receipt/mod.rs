//! The redacted evidence of one attempt at one lane.

mod archive;
mod format;
mod origin;
mod outcome;
mod search;
mod steps;
mod stored;
mod write;

pub use format::*;
pub use origin::*;
pub use outcome::*;
pub use search::Found;
pub use steps::*;
pub use stored::{Stored, contradiction, is_commit_id, versioned};
pub use write::{Draft, Folder, digest, random_id};
