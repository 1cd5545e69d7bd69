//! Who vouches for a record: signatures, and their verification without a network.

mod anchors;
mod provider;
mod signature;
mod signing;
mod sigstore;
mod ssh;
mod verifier;
mod vouchers;

pub use anchors::Anchors;
pub use signature::{SIGNATURE_LIMIT, Signature, Signatures, canonical};
pub use signing::SigningKey;
pub use verifier::{Signed, Signer, Trust, Verified};
pub use vouchers::{RecordSignatures, Stage};
