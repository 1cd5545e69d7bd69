//! The redacted evidence of one attempt at one lane.

mod archive;
mod folder;
mod format;
mod ids;
mod judge_usage;
mod origin;
mod outcome;
mod search;
mod spare;
mod spend;
mod steps;
mod stored;
mod test_results;
mod trials;
mod write;

pub use archive::Archive;
pub use folder::Folder;
pub use format::*;
pub use ids::{digest, random_id};
pub use judge_usage::JudgeUsage;
pub use origin::*;
pub use outcome::*;
pub use search::{Found, id_in};
pub use spare::ResultBackup;
pub use spend::Spend;
pub use steps::*;
pub use stored::{Stored, contradiction, is_commit_id, versioned};
pub use test_results::{FailedTest, TestResults, TestTotals};
pub use trials::{Trial, Trials};
pub use write::Draft;
