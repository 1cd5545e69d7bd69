//! Makes and recognises the ids in stored data: digests, random ids and commit ids.

use sha2::{Digest, Sha256};

/// Returns the SHA-256 of `content` in hex.
pub fn digest(content: &[u8]) -> String {
    format!("{:x}", Sha256::digest(content))
}

/// Returns twelve hex digits that nobody can guess.
pub fn random_id() -> String {
    let mut bytes = [0; 6];
    getrandom::fill(&mut bytes).expect("a system with random numbers");
    hex::encode(bytes)
}

/// Whether `text` is a whole SHA-1 or SHA-256 commit id.
pub fn is_commit_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
