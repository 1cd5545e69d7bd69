//! Makes signatures of records, and verifies them without a network.

mod anchors;
mod record_signatures;
mod ring_provider;
mod signature;
mod signature_index;
mod signing_key;
mod sigstore;
mod ssh;
mod verifier;
mod workflow_identity;

pub use anchors::Anchors;
pub use record_signatures::{RecordSignatures, Stage};
pub use signature::{SIGNATURE_LIMIT, Signature, canonical};
pub use signature_index::Signatures;
pub use signing_key::SigningKey;
pub use verifier::{SignedRecord, Signer, Trust, Verification};
