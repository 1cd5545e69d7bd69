//! Writes a first config that fits the repository: it runs the tests, and ignores a version bump.

mod cargo;
mod data_file;
mod json_path;
mod leaf;
mod npm;
mod paths;
mod python;
mod release_please;
mod release_tools;
mod repo_files;
mod starter;
mod test_gate;
mod version_bump;
mod version_spans;
mod yaml;

pub use starter::starter;
