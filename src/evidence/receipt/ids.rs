//! Digests and random ids.

use sha2::{Digest, Sha256};

pub fn digest(content: &[u8]) -> String {
    format!("{:x}", Sha256::digest(content))
}

/// Twelve hex digits that nobody can guess.
pub fn random_id() -> String {
    let mut bytes = [0; 6];
    getrandom::fill(&mut bytes).expect("a system with random numbers");
    hex::encode(bytes)
}
