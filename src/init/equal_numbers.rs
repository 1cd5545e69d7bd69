//! Decides about the numbers that equal a package's version, and that no key ties to it.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::leaf::StringLeaf;
use super::packages::OwnPackage;
use super::paths::{is_lock_file, is_prose, is_within};
use super::places::{NAME_KEYS, PlaceFinder};
use super::wording::{calls_it_the_version, ends_with_name, has_name, is_own_section, last_words};
use crate::config::VersionUse;

const COMMENT_STARTS: [&str; 4] = ["//", "/*", "* ", "# "];

impl<'a> PlaceFinder<'a> {
    /// Looks at each other number that equals a package's version.
    pub(super) fn add_equal_numbers(&mut self) {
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
