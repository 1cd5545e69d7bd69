//! Stores results, and says which one counts.

pub mod receipt;
pub mod record;
pub mod trust;
