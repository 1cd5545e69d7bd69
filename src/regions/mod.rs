//! Finds the part of a file that a target owns. Fingerprint `v2` depends on these rules.

pub mod cell_name;
mod generated;
mod json_paths;
pub mod markers;
mod parts;
mod placement;
pub mod tables;
mod target_files;
mod values;
pub mod visible;
mod wildcards;

pub use generated::GeneratedFiles;
pub use parts::TargetParts;
pub use placement::Placement;
pub use values::parse_json;
pub use wildcards::NamePattern;
