//! Finds what release-please writes: its manifest, and each package's changelog, versions and
//! `extra-files`.

mod detect;
mod markers;
mod package;

pub use detect::detect_and_add;
