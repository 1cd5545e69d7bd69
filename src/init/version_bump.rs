//! Turns the places of the packages' versions into the entries of `ignore`, and says what they are.

use std::collections::{BTreeMap, BTreeSet};

use aho_corasick::AhoCorasick;
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::changelogs::changelogs;
use super::data_file::DataFile;
use super::expressions::PlacedText;
use super::packages::{OwnPackage, find_packages};
use super::paths::is_tool_setting;
use super::places::PlaceFinder;
use super::release_tools::waiting_notes;
use super::repo_files::RepoFiles;
use crate::config::{VERSION_PATTERN, VersionUse};
use crate::support::error::{ErrorContext, Result};

/// An entry of `ignore`, or the value of a variable that is read from a file.
#[derive(Serialize, Default)]
pub struct ConfigEntry {
    file: String,
    /// There is none for a whole file.
    matches: Option<String>,
    version_of: Option<String>,
    holds: Option<VersionUse>,
}

/// The numbers of some lines, by the path of their file.
pub type LinesByFile = BTreeMap<String, BTreeSet<usize>>;

/// What a starter config ignores of a version bump. Its fields are those of `init`'s JSON.
#[derive(Serialize, Default)]
pub struct IgnoredBump {
    /// The lines in which a version is ignored.
    pub versions: LinesByFile,
    /// The globs of the files that are ignored altogether.
    pub files: Vec<String>,
    /// The lines that have the same number as a version, and still count.
    pub not_ignored: LinesByFile,
}

/// The part of a starter config that is about version bumps.
pub struct VersionBump {
    pub ignore: Vec<ConfigEntry>,
    /// Where `[vars]` can read the project's version.
    pub release_name: Option<ConfigEntry>,
    pub ignored: IgnoredBump,
}

/// Places in any number of files that one entry of `ignore` can describe.
#[derive(PartialEq, Eq, Hash)]
struct EntryKey {
    package: usize,
    is_declaration: bool,
    holds: VersionUse,
    pattern: String,
}

struct BumpCollector<'a> {
    packages: &'a [OwnPackage],
    files_by_entry: IndexMap<EntryKey, IndexSet<String>>,
    ignored: IgnoredBump,
}

impl VersionBump {
    pub fn find(files: &RepoFiles) -> Result<Self> {
        let packages = find_packages(files);
        let changelogs = changelogs(files, &packages);
        let mut collector = BumpCollector {
            packages: &packages,
            files_by_entry: IndexMap::new(),
            ignored: IgnoredBump::default(),
        };
        let versions = packages.iter().map(|package| &package.version.text);
        let versions = AhoCorasick::new(versions).or_internal(|| "cannot search for versions")?;
        for path in files.all() {
            if changelogs.contains(path) || is_tool_setting(path) {
                continue;
            }
            // A range need not spell out the version that it admits.
            if let Some(text) = files.read(path)
                && (versions.is_match(&text) || text.contains("ependenc"))
            {
                collector.add_file(path, &DataFile::parse(path, text));
            }
        }

        let mut ignored = collector.ignored;
        ignored.files = files.globs_for(&changelogs);
        ignored
            .files
            .extend(waiting_notes(files).iter().map(ToString::to_string));
        let whole_files = ignored.files.iter().map(|glob| ConfigEntry {
            file: glob.clone(),
            ..ConfigEntry::default()
        });
        let mut entries = collector.files_by_entry;
        entries.sort_by_cached_key(|key, _| (key.package, !key.is_declaration));
        let parts = entries
            .iter()
            .map(|(key, paths)| key.to_entry(paths, &packages, files));
        Ok(Self {
            ignore: whole_files.chain(parts).collect(),
            release_name: release_name(&entries, &packages),
            ignored,
        })
    }
}

impl BumpCollector<'_> {
    fn add_file(&mut self, path: &str, data: &DataFile) {
        let found = PlaceFinder::search(path, data, self.packages);
        let text = PlacedText {
            path,
            text: &data.text,
            places: &found.by_offset,
        };
        let mut covered = BTreeSet::new();
        let mut not_ignored = found.unexplained;
        for (&offset, place) in &found.by_offset {
            let package = &self.packages[place.package];
            let declared = &package.version;
            let is_declaration = package.file == path && declared.offset == offset;
            if covered.contains(&offset) && !is_declaration {
                continue;
            }
            let mut expression = None;
            if is_declaration {
                let names_package = false;
                expression =
                    text.try_pattern(&declared.expression, offset, &declared.text, names_package);
            }
            let Some(expression) =
                expression.or_else(|| text.expression_for(offset, &declared.text))
            else {
                not_ignored.push(offset);
                continue;
            };
            covered.extend(expression.offsets);
            let key = EntryKey {
                package: place.package,
                is_declaration,
                holds: place.holds,
                pattern: expression.pattern,
            };
            self.files_by_entry
                .entry(key)
                .or_default()
                .insert(path.to_owned());
        }
        add_lines(&mut self.ignored.versions, path, &data.text, covered);
        add_lines(&mut self.ignored.not_ignored, path, &data.text, not_ignored);
    }
}

fn add_lines(
    lines: &mut LinesByFile,
    path: &str,
    text: &str,
    offsets: impl IntoIterator<Item = usize>,
) {
    let line_ends: Vec<_> = text.match_indices('\n').map(|(end, _)| end).collect();
    for offset in offsets {
        let line = line_ends.partition_point(|&end| end < offset) + 1;
        lines.entry(path.to_owned()).or_default().insert(line);
    }
}

impl EntryKey {
    fn to_entry(
        &self,
        paths: &IndexSet<String>,
        packages: &[OwnPackage],
        files: &RepoFiles,
    ) -> ConfigEntry {
        let globs = files.globs_for(paths);
        ConfigEntry {
            file: match globs.as_slice() {
                [glob] => glob.clone(),
                _ => format!("{{{}}}", globs.join(",")),
            },
            matches: Some(self.pattern.clone()),
            version_of: Some(packages[self.package].file.clone()),
            holds: Some(self.holds).filter(|&holds| holds != VersionUse::Version),
        }
    }
}

/// The version names the release if it is that of the root, or of the only package.
fn release_name(
    entries: &IndexMap<EntryKey, IndexSet<String>>,
    packages: &[OwnPackage],
) -> Option<ConfigEntry> {
    let key = entries.keys().find(|key| {
        let package = &packages[key.package];
        let is_main = packages.len() == 1 || package.folders[0].is_empty();
        key.is_declaration && is_main && package.has_real_version()
    })?;
    Some(ConfigEntry {
        file: packages[key.package].file.clone(),
        matches: Some(format!("{}({VERSION_PATTERN})", key.pattern)),
        ..ConfigEntry::default()
    })
}
