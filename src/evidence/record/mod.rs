//! The small durable facts taken from receipts, and what they say about a lane.

mod admit;
mod content;
mod demand;
mod files;
mod format;
mod freshness;
mod known;
mod order;
mod pairs;
mod seal;
mod signed;
mod standing;
mod state;
mod store;
mod tried;

pub use admit::{Admission, Admitted};
pub use content::prove;
pub use demand::SignaturePolicy;
pub use format::{RECORD_VERSION, Record};
pub use freshness::Freshness;
pub use known::LatestResultTimes;
pub use order::newest;
pub use pairs::Pair;
pub use seal::{
    Disclosure, DisclosureKind, RecordLink, Rules, SEAL_VERSION, Seal, SealedLane, SignatureLink,
};
pub use standing::{Standing, by_level, by_version, fails_elsewhere, standing};
pub use state::State;
pub use store::Records;
pub use tried::{VersionedResult, Versions, tried};
