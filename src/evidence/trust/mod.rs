//! Makes signatures of records, and verifies them without a network.

mod anchors;
mod record_signatures;
mod ring_provider;
mod signature;
mod signature_index;
mod signers_file;
mod signing_key;
mod sigstore;
mod ssh;
mod verifier;
mod workflow_identity;

pub use anchors::{TrustAnchors, keys_in_checkout, keys_left_by_default_branch};
pub use record_signatures::{RecordSignatures, RecordingStage};
pub use signature::{MAX_SIGNATURE_BYTES, Signature, canonical_text, retraction_path};
pub use signature_index::SignatureIndex;
pub use signers_file::TrustedSigner;
pub use signing_key::SigningKey;
pub use sigstore::{RENEW_ROOT, SigstoreRoots};
pub use verifier::{SignedRecord, Signer, Trust, Verification};
