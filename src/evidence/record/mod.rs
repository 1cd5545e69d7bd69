//! A record is the small, lasting summary of a receipt. This module defines and reads records and
//! seals, and says which of a lane's records counts.

mod admit;
mod content;
mod coverage;
mod deciding;
mod elsewhere;
mod existing;
mod expected;
mod format;
mod freshness;
mod from_receipt;
mod journal_upkeep;
mod latest_times;
mod open_fails;
mod order;
mod pairs;
mod parse;
mod range_target;
mod retraction;
mod seal;
mod signature_policy;
mod signers;
mod standing;
mod state;
mod store;
mod store_folder;
mod supported;
mod upgrade;
mod versions;
mod wanted_files;

pub use admit::{Admission, Admitted};
pub use coverage::{RangeGap, RangeReview};
pub use deciding::Standing;
pub use elsewhere::{RecordsElsewhere, records_deleted_before};
pub use existing::{existing_versions, records_with_list};
pub use expected::ExpectedReceipts;
pub use format::Record;
pub use freshness::Freshness;
pub use journal_upkeep::tidy_journal;
pub use latest_times::LatestResultTimes;
pub use order::newest_receipt;
pub use pairs::FingerprintPair;
pub use retraction::Retraction;
pub use seal::{
    Disclosure, DisclosureKind, RecordLink, SEAL_VERSION, Seal, SealedLane, SealedRules,
    SignatureLink,
};
pub use signature_policy::SignaturePolicy;
pub use standing::{
    by_level, by_version, fails_on_other_versions, lacks_results_in_range, standing, standing_on,
    unanswered,
};
pub use state::State;
pub use store::Records;
pub use supported::supported_releases;
pub use upgrade::prove_pairs;
pub use versions::{VersionLevel, VersionedResult, Versions, with_versions};
pub use wanted_files::WantedFiles;
