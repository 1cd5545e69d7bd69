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
use super::paths::{folder_of, is_foreign, is_lock_file, is_prose, is_within, join};
use super::wording::{calls_it_the_version, ends_with_name, has_name, is_own_section, last_words};
use crate::config::VersionUse;

/// The keys whose value says what the other values of their table are about.
const NAME_KEYS: [&str; 4] = ["name", "package", "identifier", "id"];
/// The keys that mark an entry of a lock file as a copy from a registry.
const REGISTRY_KEYS: [&str; 4] = ["checksum", "integrity", "resolved", "registry"];

const COMMENT_STARTS: [&str; 4] = ["//", "/*", "* ", "# "];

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
    path: &'a str,
    data: &'a DataFile,
    packages: &'a [OwnPackage],
    /// The strings of each table, by the keys that lead to it.
    tables: HashMap<&'a [String], Vec<&'a StringLeaf>>,
    found: FoundPlaces,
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
    fn add(&mut self, offset: usize, package: usize, holds: VersionUse, name: Option<&str>) {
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

    fn value_beside(&self, leaf: &StringLeaf, key: &str) -> Option<&'a str> {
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

    /// Looks at each other number that equals a package's version.
    fn add_equal_numbers(&mut self) {
        static NUMBER: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"[0-9]+(\.[0-9]+)+").expect("a valid pattern"));
        let data = self.data;
        let whole_values: HashMap<_, _> = data
            .leaves
            .iter()
            .filter_map(|leaf| {
                let prefix = usize::from(leaf.value.starts_with('v'));
                Some((leaf.value_offset(&data.text)? + prefix, leaf))
            })
            .collect();
        for number in NUMBER.find_iter(&data.text) {
            let offset = number.start();
            let candidates = self.packages_with_version_at(offset, number.len());
            if candidates.is_empty() || self.is_within_a_place(offset) {
                continue;
            }
            match self.explain(offset, &candidates, whole_values.get(&offset).copied()) {
                Some((package, name)) if self.is_for_readers(offset) => {
                    self.add(offset, package, VersionUse::Mention, name);
                }
                Some((package, name)) => self.add(offset, package, VersionUse::Version, name),
                None if is_lock_file(self.path) => {}
                None if self.unnamed_owner(&candidates).is_none() => {}
                None => self.found.unexplained.push(offset),
            }
        }
    }

    /// The packages whose version starts at this offset, with the nearest to this file first.
    /// `digits` is the length of the dotted number there.
    fn packages_with_version_at(&self, offset: usize, digits: usize) -> Vec<usize> {
        let text = &self.data.text[offset..];
        let mut indexes: Vec<_> = (0..self.packages.len())
            .filter(|&index| {
                let package = &self.packages[index];
                let version = &package.version.text;
                package.has_real_version() && version.len() >= digits && text.starts_with(version)
            })
            .collect();
        indexes.sort_by_key(|&index| {
            let folder = &self.packages[index].folders[0];
            let depth = if is_within(self.path, folder) {
                folder.len() + 1
            } else {
                0
            };
            std::cmp::Reverse(depth)
        });
        indexes
    }

    /// Whether the offset is in documentation or in a comment, where an old version breaks nothing.
    fn is_for_readers(&self, offset: usize) -> bool {
        let line = self.data.line_around(offset).0.trim_start();
        is_prose(self.path) || COMMENT_STARTS.iter().any(|start| line.starts_with(start))
    }

    fn is_within_a_place(&self, offset: usize) -> bool {
        let Some((&start, place)) = self.found.by_offset.range(..=offset).next_back() else {
            return false;
        };
        let version = &self.packages[place.package].version.text;
        let spans = place
            .holds
            .agreeing_spans(&self.data.text[start..], version, self.path);
        spans.iter().any(|span| span.contains(&(offset - start)))
    }

    /// Says which of the candidates the number at this offset is the version of, and by what name.
    /// `leaf` is given if the number is a whole value of a data file.
    fn explain(
        &self,
        offset: usize,
        candidates: &[usize],
        leaf: Option<&'a StringLeaf>,
    ) -> Option<(usize, Option<&'a str>)> {
        let (before, after) = self.data.line_around(offset);
        if is_lock_file(self.path) && !after.contains("@workspace:") && !after.ends_with(')') {
            return None;
        }
        let artifact = self.data.artifact_before(offset);
        for &index in candidates {
            let package = &self.packages[index];
            let name = match artifact {
                Some(artifact) if package.is_named(artifact) => Some(artifact),
                Some(_) => None,
                None => ends_with_name(before, package),
            };
            if name.is_some() {
                return Some((index, name));
            }
        }
        let nearest = self.unnamed_owner(candidates)?;
        let package = &self.packages[nearest];
        let is_own = if artifact.is_some() || is_lock_file(self.path) {
            false
        } else if after.contains("x-release-please-") {
            true
        } else if let Some(leaf) = leaf {
            self.is_own_value(leaf, package)
        } else if self.is_for_readers(offset) {
            let is_tag = is_prose(self.path) && before.ends_with('v');
            is_tag || has_name(last_words(before), package) || calls_it_the_version(before, package)
        } else {
            self.data.text.trim().trim_start_matches('v') == package.version.text
                || calls_it_the_version(before, package)
        };
        if is_own { Some((nearest, None)) } else { None }
    }

    /// A version without a name is that of a package around the file, if there is any.
    fn unnamed_owner(&self, candidates: &[usize]) -> Option<usize> {
        let nearest = *candidates.first()?;
        if self.is_inside(&self.packages[nearest])
            || !self.packages.iter().any(|package| self.is_inside(package))
        {
            Some(nearest)
        } else {
            None
        }
    }

    fn is_inside(&self, package: &OwnPackage) -> bool {
        package.has_real_version() && is_within(self.path, &package.folders[0])
    }

    /// Whether a value is called the version, in a table that is about nothing else.
    fn is_own_value(&self, leaf: &StringLeaf, package: &OwnPackage) -> bool {
        if leaf.is_of_dependency() || !calls_it_the_version(leaf.key(), package) {
            return false;
        }
        let Some(section) = leaf.table_keys().last() else {
            return true;
        };
        match NAME_KEYS
            .iter()
            .find_map(|key| self.value_beside(leaf, key))
        {
            Some(name) => has_name(name, package),
            None => is_own_section(section, package),
        }
    }
}
