//! Stores results, and says which one counts.

pub mod produced;
pub mod receipt;
pub mod record;
pub mod trust;
