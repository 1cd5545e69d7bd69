//! Writes a first config that fits the repository: it runs the tests, and ignores a version bump.
//!
//! For the bump, `packages` finds the versions that the repository declares, `places` finds where
//! else they stand, and `version_bump` writes the entries of `ignore` for exactly those places.

mod changelogs;
mod data_file;
mod equal_numbers;
mod expressions;
mod leaf;
mod manifests;
mod packages;
mod paths;
mod places;
mod release_tools;
mod repo_files;
mod starter;
mod test_gate;
mod version_bump;
mod wording;
mod yaml;

pub use starter::starter;
pub use version_bump::{IgnoredBump, LinesByFile};
