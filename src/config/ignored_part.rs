//! An entry of `ignore` that leaves out only a part of a file.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::choices::VersionUse;
use crate::support::version::{Version, VersionRange};

/// Matches a version as a manifest declares it.
pub const VERSION_PATTERN: &str = "[0-9][0-9A-Za-z.+-]*";

static VERSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(VERSION_PATTERN).expect("a valid pattern"));

/// The part of a file that results do not depend on.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct IgnoredPart {
    /// A glob.
    pub file: String,
    /// A regular expression for the text to leave out. With `version-of`, for what precedes it.
    pub matches: String,
    /// The file that declares a version. Only that version is left out, and only where it follows a match.
    /// The first such entry for the file itself says where it declares the version.
    pub version_of: Option<String>,
    /// What follows a match. Default: the very version.
    pub holds: Option<VersionUse>,
}

/// The version with which `text` starts, if it starts with one.
pub fn leading_version(text: &str) -> Option<&str> {
    if !text.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    Some(VERSION.find(text)?.as_str())
}

impl VersionUse {
    /// The bytes at the start of `text` that are left out, because they agree with the `declared`
    /// version. `text` is a part of the file at `path`.
    pub fn agreeing_spans(self, text: &str, declared: &str, path: &str) -> Vec<Range<usize>> {
        let length = match self {
            Self::Range => return numbers_of_admitting_range(text, declared, path),
            Self::Version => length_of_same(text, declared),
            Self::Mention => {
                length_of_same(text, declared).or_else(|| length_of_older(text, declared))
            }
        };
        length.map(|length| 0..length).into_iter().collect()
    }
}

/// What follows the version, as in `1.2.0.tar.gz` or `1.2.0-rc.1`, still counts.
fn length_of_same(text: &str, declared: &str) -> Option<usize> {
    if let Some(rest) = text.strip_prefix(declared)
        && !rest.starts_with(|c: char| c.is_ascii_digit())
    {
        return Some(declared.len());
    }
    // A lock file may spell it in another way, such as `1.2.0rc1`.
    let found = leading_version(text)?;
    if Version::parse(found)? == Version::parse(declared)? {
        Some(found.len())
    } else {
        None
    }
}

fn length_of_older(text: &str, declared: &str) -> Option<usize> {
    let end = text.find(|c: char| !c.is_ascii_digit() && c != '.');
    let numbers = text[..end.unwrap_or(text.len())].trim_end_matches('.');
    if numbers.contains('.') && Version::parse(numbers)? < Version::parse(declared)? {
        Some(numbers.len())
    } else {
        None
    }
}

/// The operators of a range still count.
fn numbers_of_admitting_range(text: &str, declared: &str, path: &str) -> Vec<Range<usize>> {
    let end = text.find(['"', '\'', '\n', ';', '#']);
    let written = &text[..end.unwrap_or(text.len())];
    // For Cargo, a bare version is the lowest of those that are compatible with it.
    let range = if path.ends_with("Cargo.toml") && leading_version(written).is_some() {
        VersionRange::parse(&format!("^{written}"))
    } else {
        VersionRange::parse(written)
    };
    match (range, Version::parse(declared)) {
        (Some(range), Some(declared)) if range.contains(&declared) => VERSION
            .find_iter(written)
            .map(|found| found.range())
            .collect(),
        _ => Vec::new(),
    }
}
