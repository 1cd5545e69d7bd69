//! The paths that pretag uses in a repository, and the test that a user's path stays inside one.

use std::path::{Component, Path};

/// Where the config is looked for, from the repository's root.
pub const CONFIG_PATHS: [&str; 2] = ["pretag.toml", ".github/pretag.toml"];
pub const RECEIPTS_FOLDER: &str = "pretag-receipts";
pub const RECORDS_FOLDER: &str = ".pretag/records";
pub const SEALS_FOLDER: &str = ".pretag/releases";
pub const PAIRS_FOLDER: &str = ".pretag/fingerprints";
pub const SIGNATURES_FOLDER: &str = ".pretag/signatures";
pub const RETRACTIONS_FOLDER: &str = ".pretag/retractions";

/// The folders that pretag keeps under `.pretag`. Anything else there belongs to the user, and
/// `v1` fingerprints cover it.
pub const OWN_FOLDERS: [&str; 5] = [
    RECORDS_FOLDER,
    PAIRS_FOLDER,
    SEALS_FOLDER,
    SIGNATURES_FOLDER,
    RETRACTIONS_FOLDER,
];

/// Whether a path, joined to a folder, names something within that folder.
pub fn stays_inside(path: &str) -> bool {
    let mut parts = Path::new(path).components();
    !path.starts_with('~')
        && Path::new(path).file_name().is_some()
        && parts.all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}
