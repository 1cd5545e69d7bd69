//! Finds the part of a file that a target owns. Fingerprint `v2` depends on these rules.

mod generated;
pub mod markers;
mod parts;
pub mod tables;
mod values;
pub mod visible;
mod wildcards;

pub use generated::{Generated, Placement};
pub use parts::Parts;
pub use values::parse_json;
pub use wildcards::Name;
