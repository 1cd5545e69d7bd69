//! Digests what a lane tests: its definition and the files that it watches.

mod contents;
mod definition;
mod digest;
mod keys;
mod lane_digests;
mod matches;
mod project;
mod reach;
mod states;
mod watched;

pub use keys::changed_keys;
pub use lane_digests::{Fingerprint, Fingerprints};
pub use project::Project;
