//! A receipt is the redacted evidence of one attempt at one lane. This module defines its format,
//! writes it, and reads it as untrusted input.

mod archive;
mod calls;
mod container;
mod draft;
mod file_names;
mod folder;
mod format;
mod ids;
mod journal;
mod judge_usage;
mod origin;
mod outcome;
mod parse;
mod search;
mod spend;
mod steps;
mod stored;
mod test_results;
mod trials;
mod vocabulary;

pub use archive::Archive;
pub use calls::*;
pub use draft::ReceiptDraft;
pub use file_names::{PathSet, receipt_id_in, safe_name, safe_path};
pub use folder::{GuardedReceipt, ReceiptFolder};
pub use format::*;
pub use ids::{digest, is_commit_id, random_id};
pub use journal::{Journal, JournalContents, JournalEntry, OpenEntry};
pub use judge_usage::JudgeUsage;
pub use origin::*;
pub use outcome::*;
pub use parse::{find_contradiction, parse_versioned};
pub use search::FoundReceipts;
pub use spend::{Spend, SpendHistories, SpendHistory};
pub use steps::*;
pub use stored::StoredReceipt;
pub use test_results::{FailedTest, RETRIED_NAME_LIMIT, TestResults, TestTotals};
pub use trials::{Trial, Trials};
pub use vocabulary::vocabulary;
