//! Decides where each produced file lies in a folder that is filled with them.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::evidence::receipt::{safe_name, safe_path};
use crate::lanes::ProducedFile;

/// Whether every system, and a workflow's artifact, can hold a file under this path as it is.
pub fn is_portable_name(name: &str) -> bool {
    // A hidden file is fine, although a receipt has none of its own.
    name.split('/')
        .map(|part| part.strip_prefix('.').unwrap_or(part))
        .all(|part| !part.is_empty() && safe_name(part) == part)
}

/// Gives each file its path. That is its name, unless several lanes have given that name to
/// different bytes. Each of those then lies in a folder that is named after its lane.
pub fn lay_out<'a>(files: &[&'a ProducedFile]) -> BTreeMap<String, &'a ProducedFile> {
    let mut digests_by_name: HashMap<String, HashSet<&str>> = HashMap::new();
    for file in files {
        let digests = digests_by_name.entry(file.name.to_lowercase()).or_default();
        digests.insert(&file.sha256);
    }
    let mut by_path = BTreeMap::new();
    for &file in files {
        let path = if digests_by_name[&file.name.to_lowercase()].len() == 1 {
            file.name.to_string()
        } else {
            let path = format!("{}/{}", safe_path(&file.lane), file.name);
            // A record that names no lane must not make the path absolute.
            path.trim_start_matches('/').to_owned()
        };
        by_path.insert(path, file);
    }
    by_path
}
