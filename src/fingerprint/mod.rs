//! Digests what a lane tests: its definition and the files that it watches.
//!
//! Throughout this module, a file is identified by its index in the snapshot's sorted entries.

mod changed_keys;
mod contents;
mod cuts;
mod definition;
mod fingerprints;
mod glob_matches;
mod inclusion;
mod indirect;
mod own_files;
mod project;
mod reach;
mod selector;
mod tree_digest;

pub use changed_keys::changed_keys;
pub use fingerprints::{Fingerprint, Fingerprints};
pub use project::Project;
pub use selector::FileScope;
