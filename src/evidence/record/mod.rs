//! A record is the small, lasting summary of a receipt. This module defines and reads records and
//! seals, and says which of a lane's records counts.

mod admit;
mod content;
mod format;
mod freshness;
mod from_receipt;
mod latest_times;
mod order;
mod pairs;
mod parse;
mod seal;
mod signature_policy;
mod signers;
mod standing;
mod state;
mod store;
mod store_folder;
mod upgrade;
mod versions;

pub use admit::{Admission, Admitted};
pub use format::Record;
pub use freshness::Freshness;
pub use latest_times::LatestResultTimes;
pub use order::newest_receipt;
pub use pairs::FingerprintPair;
pub use seal::{
    Disclosure, DisclosureKind, RecordLink, SEAL_VERSION, Seal, SealedLane, SealedRules,
    SignatureLink,
};
pub use signature_policy::SignaturePolicy;
pub use standing::{Standing, by_level, by_version, fails_on_other_versions, standing};
pub use state::State;
pub use store::Records;
pub use upgrade::prove_pairs;
pub use versions::{VersionedResult, Versions, with_versions};
