//! Names a receipt's folder and files so that every system, and upload-artifact, can hold them.

use std::collections::BTreeMap;

use std::sync::LazyLock;

use regex::Regex;

use super::format::Receipt;
use crate::lanes::ProducedFile;
use crate::support::files;

/// The start of the name of a receipt's folder, or of a file in it, while it is being written.
pub const PARTIAL_PREFIX: &str = ".partial-";
const MAX_LANE_BYTES: usize = 60;
const MAX_NAME_BYTES: usize = 200;

/// Returns where a receipt holds a file that its lane has produced.
pub fn produced_path(file: &ProducedFile) -> String {
    format!("produced/{}", file.name)
}

impl Receipt {
    /// Returns `LANE-TIME-ID`.
    pub fn folder_name(&self) -> String {
        let lane = &self.lane[..self.lane.floor_char_boundary(MAX_LANE_BYTES)];
        let time = self.finished.format("%Y%m%dT%H%M%SZ");
        let name = format!("{lane}-{time}-{}", self.id);
        safe_name(&name.replace('/', "-"))
    }
}

/// Returns the receipt's id, if `place` ends in a name that [`Receipt::folder_name`] gave.
pub fn receipt_id_in(place: &str) -> Option<&str> {
    static TIME_AND_ID: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"-[0-9]{8}T[0-9]{6}Z-([0-9a-f]{12})$").expect("a valid pattern")
    });
    Some(TIME_AND_ID.captures(place)?.get(1)?.as_str())
}

/// Turns `path` into a relative path of which every part is a safe name.
pub fn safe_path(path: &str) -> String {
    let names: Vec<_> = path
        .split('/')
        .filter(|name| !name.is_empty())
        .map(safe_name)
        .collect();
    names.join("/")
}

pub fn safe_name(name: &str) -> String {
    let mut name = name.replace(|c: char| c.is_control() || "\":<>*?|\\".contains(c), "_");
    // upload-artifact leaves out hidden files.
    if name.starts_with('.') {
        name.replace_range(..1, "_");
    }
    name.truncate(name.floor_char_boundary(MAX_NAME_BYTES));
    // Windows takes a name such as `nul` for a device, and drops a final dot or space.
    if files::is_windows_device(&name) {
        name.insert(0, '_');
    }
    if name.ends_with(['.', ' ']) {
        name.push('_');
    }
    name
}

/// Paths of which no two collide, sorted by their parts in lower case.
#[derive(Debug, Default)]
pub struct PathSet(BTreeMap<Vec<String>, String>);

impl PathSet {
    pub fn insert(&mut self, path: &str) {
        self.0.insert(lower_case_parts(path), path.to_owned());
    }

    pub fn remove(&mut self, path: &str) {
        self.0.remove(&lower_case_parts(path));
    }

    /// Only a path's two neighbours are compared with it, since no other shares more of its parts.
    pub fn collides(&self, path: &str) -> bool {
        let parts = lower_case_parts(path);
        let before = self.0.range::<Vec<_>, _>(..&parts).next_back();
        let after = self.0.range::<Vec<_>, _>(&parts..).next();
        before
            .into_iter()
            .chain(after)
            .any(|(_, other)| paths_collide(path, other))
    }
}

fn lower_case_parts(path: &str) -> Vec<String> {
    path.split('/').map(str::to_lowercase).collect()
}

/// Whether two files cannot both exist, on a file system that may ignore case.
pub fn paths_collide(left: &str, right: &str) -> bool {
    let first_difference = left.split('/').zip(right.split('/')).find(|(a, b)| a != b);
    match first_difference {
        // The paths are equal, or one is a folder of the other.
        None => true,
        Some((a, b)) if a.is_ascii() && b.is_ascii() => a.eq_ignore_ascii_case(b),
        Some((a, b)) => a.to_lowercase() == b.to_lowercase(),
    }
}
