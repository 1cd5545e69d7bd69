//! Spells paths and names in a way that works on every system.

use std::path::{MAIN_SEPARATOR, Path};

/// The environment variable that names the temporary folder.
pub const TEMP_FOLDER_VARIABLE: &str = if cfg!(windows) { "TMP" } else { "TMPDIR" };

/// Returns the path with `/` between its parts, as it is stored and as globs and scripts take it.
pub fn slashed(path: &Path) -> String {
    path.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}

/// Whether Windows takes this file name for a device, as it does `nul` and `COM1.txt`.
pub fn is_windows_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name);
    let stem = stem.trim_end().to_lowercase();
    if let Some(port) = stem.strip_prefix("com").or(stem.strip_prefix("lpt")) {
        return port.chars().count() == 1 && "0123456789¹²³".contains(port);
    }
    ["aux", "con", "conin$", "conout$", "nul", "prn"].contains(&stem.as_str())
}
