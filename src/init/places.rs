//! Finds the places where the version of one of the repository's own packages stands.
//!
//! There is one rule. A place holds a package's version, or a range that admits it, and the text
//! around it says whose version that is: by the package's name or folder, or by calling it just
//! "the version". A number that merely equals the version is no place.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use regex::Regex;

use super::data_file::DataFile;
use super::leaf::StringLeaf;
use super::packages::OwnPackage;
use super::paths::{folder_of, is_foreign, is_lock_file, is_prose, join};
use crate::config::VersionUse;

/// The keys whose value says what the other values of their table are about.
pub const NAME_KEYS: [&str; 4] = ["name", "package", "identifier", "id"];
/// The keys that mark an entry of a lock file as a copy from a registry.
const REGISTRY_KEYS: [&str; 4] = ["checksum", "integrity", "resolved", "registry"];

/// A place in a file that a bump changes.
#[derive(Clone)]
pub struct VersionPlace {
    /// An index into the packages.
    pub package: usize,
    pub holds: VersionUse,
    /// The name that ties the place to its package, as the file spells it.
    pub name: Option<String>,
}

/// What one file has of the packages' versions.
#[derive(Default)]
pub struct FoundPlaces {
    pub by_offset: BTreeMap<usize, VersionPlace>,
    /// The offsets of the numbers that equal a version, and that nothing ties to a package.
    pub unexplained: Vec<usize>,
}

/// Searches one file.
pub struct PlaceFinder<'a> {
    pub(super) path: &'a str,
    pub(super) data: &'a DataFile,
    pub(super) packages: &'a [OwnPackage],
    /// The strings of each table, by the keys that lead to it.
    tables: HashMap<&'a [String], Vec<&'a StringLeaf>>,
    pub(super) found: FoundPlaces,
}

impl<'a> PlaceFinder<'a> {
    pub fn search(path: &'a str, data: &'a DataFile, packages: &'a [OwnPackage]) -> FoundPlaces {
        let mut finder = Self {
            path,
            data,
            packages,
            tables: HashMap::new(),
            found: FoundPlaces::default(),
        };
        for leaf in &data.leaves {
            finder
                .tables
                .entry(leaf.table_keys())
                .or_default()
                .push(leaf);
        }
        for (index, package) in packages.iter().enumerate() {
            if package.file == path {
                finder.add(package.version.offset, index, VersionUse::Version, None);
            }
        }
        finder.add_named_values();
        if !is_foreign(path) {
            finder.add_requirements();
            finder.add_equal_numbers();
        }
        finder.found
    }

    /// Adds the place if it agrees with its package's version.
    pub(super) fn add(
        &mut self,
        offset: usize,
        package: usize,
        holds: VersionUse,
        name: Option<&str>,
    ) {
        let text = self.data.text.get(offset..).unwrap_or_default();
        let version = &self.packages[package].version.text;
        if !holds.agreeing_spans(text, version, self.path).is_empty() {
            self.found.by_offset.entry(offset).or_insert(VersionPlace {
                package,
                holds,
                name: name.map(String::from),
            });
        }
    }

    /// Adds the values that a key, or a value beside them, ties to a package.
    fn add_named_values(&mut self) {
        for leaf in &self.data.leaves {
            let value = leaf
                .value
                .trim_start_matches("workspace:")
                .trim_start_matches("npm:");
            let number = value.trim_start_matches(['^', '~', '<', '>', '=', ' ', 'v']);
            if !number.starts_with(|c: char| c.is_ascii_digit()) {
                continue;
            }
            let (Some((package, name)), Some(start)) =
                (self.owner_of(leaf), leaf.value_offset(&self.data.text))
            else {
                continue;
            };
            let end = start + leaf.value.len();
            // A lock file repeats a range, and an install fails if only the manifest's has moved.
            let must_move = is_lock_file(self.path) && !self.path.ends_with(".json");
            if !leaf.is_of_dependency() || must_move {
                self.add(end - number.len(), package, VersionUse::Version, Some(name));
            } else {
                self.add(end - value.len(), package, VersionUse::Range, Some(name));
            }
        }
    }

    /// The package that a value is about, and the name that says so.
    fn owner_of(&self, leaf: &'a StringLeaf) -> Option<(usize, &'a str)> {
        let mut keys = leaf.keys.iter().rev();
        let key = keys.next()?;
        if key != "version" && key != "specifier" {
            return Some((self.package_called(key)?, key));
        }
        if self.is_from_registry(leaf) {
            return None;
        }
        let parent = keys.next().map(String::as_str);
        let names = NAME_KEYS
            .iter()
            .filter_map(|key| self.value_beside(leaf, key));
        for name in parent.into_iter().chain(names) {
            if let Some(package) = self.package_called(name) {
                return Some((package, name));
            }
        }
        None
    }

    /// A name may also be a folder, from that of this file or from the root.
    fn package_called(&self, name: &str) -> Option<usize> {
        let folders = [join(folder_of(self.path), name), join("", name)];
        let by_name = self
            .packages
            .iter()
            .position(|package| package.is_named(name));
        by_name.or_else(|| {
            folders.iter().find_map(|folder| {
                self.packages
                    .iter()
                    .position(|package| package.folders.contains(folder))
            })
        })
    }

    pub(super) fn value_beside(&self, leaf: &StringLeaf, key: &str) -> Option<&'a str> {
        let table = self.tables.get(leaf.table_keys())?;
        let found = table.iter().find(|other| other.key() == key)?;
        Some(&found.value)
    }

    fn is_from_registry(&self, leaf: &StringLeaf) -> bool {
        let source_keys = [leaf.table_keys(), &["source".to_owned()]].concat();
        let in_source = self.tables.get(&source_keys[..]).into_iter().flatten();
        let beside = self.tables.get(leaf.table_keys()).into_iter().flatten();
        is_lock_file(self.path)
            && beside
                .chain(in_source)
                .any(|other| REGISTRY_KEYS.contains(&other.key()) || other.key() == "source")
    }

    /// Adds Python's requirements, such as `sibling[extra]>=1.2`.
    fn add_requirements(&mut self) {
        static REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
            let pattern =
                r#"(?m)(^|["'])[ \t]*(?<name>[0-9A-Za-z_.-]+)(\[[^\]\n]*\])? *(?<range>[=>~]=)"#;
            Regex::new(pattern).expect("a valid pattern")
        });
        if is_prose(self.path) || is_lock_file(self.path) {
            return;
        }
        for found in REQUIREMENT.captures_iter(&self.data.text) {
            let name = &found["name"];
            if let Some(package) = self
                .packages
                .iter()
                .position(|package| package.is_named(name))
                && let Some(range) = found.name("range")
            {
                self.add(range.start(), package, VersionUse::Range, Some(name));
            }
        }
    }
}
