//! The one type that orders the versions of tools and the tags of releases.

use std::fmt;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::suffix::{PRERELEASE_WORDS, Suffix};

/// A version with any number of parts. The derived ordering depends on the order of the fields.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// What PEP 440 writes before a `!`.
    epoch: u64,
    /// There are at least three numbers, and no trailing zero after the third.
    numbers: Vec<u64>,
    suffix: Suffix,
}

/// Where a version may stand in a text, best place first.
static PLACES: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    let suffix = r"(?<suffix>[-+._~A-Za-z][-+._~0-9A-Za-z]*)?";
    let epoch = r"(?:(?<epoch>[0-9]+)!)?";
    let dotted = format!(r"{epoch}(?<numbers>[0-9]+(?:\.[0-9]+)+)");
    let date = r"[0-9]{4}-[01][0-9]-[0-3][0-9](?:[-.][0-9]+(?-u:\b))*";
    let after_name = r"^(?:[!-~]*?[-_/@])??[vV]?";
    [
        format!(r"^(?:[!-~]*[/@])?[vV]?{dotted}{suffix}$"),
        format!(r"{after_name}(?:(?<date>{date})|{dotted}){suffix}$"),
        format!("{dotted}{suffix}"),
        format!(
            r"{after_name}{epoch}(?<numbers>[0-9]+)(?<suffix>(?:[-.]?(?i:{PRERELEASE_WORDS}|dev)|\+)[!-~]*)?$"
        ),
    ]
    .map(|pattern| Regex::new(&pattern).expect("a valid pattern"))
});

impl Version {
    /// Reads the version in a text such as `1.2`, `19beta3`, `pkg-v1.2.0-rc.1` or `release-2026-09-30`.
    pub fn parse(text: &str) -> Option<Self> {
        Self::split_tag(text).1
    }

    /// Splits a tag into its version and what stands before that, which tells packages apart.
    /// The `v` of `v1.2` belongs to neither. A tag without a version has no such prefix.
    pub fn split_tag(tag: &str) -> (&str, Option<Self>) {
        let tag = tag.trim();
        // Most versions are plain, and lists of thousands are read.
        if tag.bytes().all(|c| c.is_ascii_digit() || c == b'.')
            && let Some(numbers) = numbers_of(tag)
        {
            return ("", Some(Self::from_numbers(numbers)));
        }
        let Some(found) = PLACES.iter().find_map(|place| place.captures(tag)) else {
            return ("", None);
        };
        let first = ["epoch", "date", "numbers"]
            .iter()
            .find_map(|group| found.name(group));
        let prefix = &tag[..first.map_or(0, |group| group.start())];
        let prefix = match prefix.strip_suffix(['v', 'V']) {
            Some(rest) if !rest.ends_with(char::is_alphabetic) => rest,
            _ => prefix,
        };
        (prefix, Self::from_captures(&found))
    }

    /// The release with these numbers.
    pub(super) fn from_numbers(mut numbers: Vec<u64>) -> Self {
        // `1.2`, `1.2.0` and `1.2.0.0` are the same version.
        while numbers.last() == Some(&0) {
            numbers.pop();
        }
        numbers.resize(numbers.len().max(3), 0);
        Self {
            epoch: 0,
            numbers,
            suffix: Suffix::default(),
        }
    }

    fn from_captures(found: &Captures) -> Option<Self> {
        let numbers = found.name("numbers").or(found.name("date"))?;
        let mut version = Self::from_numbers(numbers_of(numbers.as_str())?);
        if let Some(epoch) = found.name("epoch") {
            version.epoch = epoch.as_str().parse().ok()?;
        }
        if let Some(suffix) = found.name("suffix") {
            version.suffix = Suffix::parse(suffix.as_str());
        }
        Some(version)
    }

    pub fn is_prerelease(&self) -> bool {
        self.suffix.is_prerelease()
    }

    /// Whether a result on this version is one for `other` too, when the first `count` numbers tell
    /// results apart. A prerelease never stands for a release.
    pub fn stands_for(&self, other: &Self, count: usize) -> bool {
        self.leading_numbers(count) == other.leading_numbers(count)
            && (other.is_prerelease() || !self.is_prerelease())
    }

    /// Returns the numbers of a version that is `major.minor.patch` and nothing else.
    pub fn major_minor_patch(&self) -> Option<&[u64]> {
        if self.suffix == Suffix::default() && self.numbers.len() == 3 {
            Some(&self.numbers)
        } else {
            None
        }
    }

    /// Returns the first `count` numbers. Every version has at least three.
    pub fn leading_numbers(&self, count: usize) -> Vec<u64> {
        self.numbers.iter().copied().take(count).collect()
    }

    pub fn without_build(&self) -> Self {
        Self {
            suffix: self.suffix.without_build(),
            ..self.clone()
        }
    }

    pub fn without_suffix(&self) -> Self {
        self.with_numbers(self.numbers.clone())
    }

    /// The release with these numbers, in this version's epoch.
    pub(super) fn with_numbers(&self, numbers: Vec<u64>) -> Self {
        Self {
            epoch: self.epoch,
            ..Self::from_numbers(numbers)
        }
    }
}

fn numbers_of(text: &str) -> Option<Vec<u64>> {
    text.split(['.', '-'])
        .map(|number| number.parse().ok())
        .collect()
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.epoch > 0 {
            write!(f, "{}!", self.epoch)?;
        }
        let numbers: Vec<_> = self.numbers.iter().map(u64::to_string).collect();
        write!(f, "{}{}", numbers.join("."), self.suffix)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_rise_as_their_ecosystems_mean_them() {
        for rising in [
            "1.9 v1.10.0-alpha.2 1.10.0-alpha.10 1.10.0rc1 s3-v1.10 1.10.0.4 2 go2.0.1+build",
            "1.0.0-1 1.0.0-alpha 1.0.0-alpha.1 1.0.0-alpha.beta 1.0.0-beta.2 1.0.0-beta.11 1.0.0-dev 1.0.0-rc9 1.0.0-rc10 1.0.0",
            "4.1.dev2 4.1.dev10 4.1a1.dev1 4.1a1 4.1a1.post1 4.1b9 4.1b10 4.1c1 4.1rc2 4.1 4.1+cu118 4.1+cu121 4.1.post0 4.1.post2.dev1 4.1.post2 1!0.1",
            "2.9-rc 2.9 2.9a 2.9b 2.9za 3.0",
            "8.4p1 8.4p2 8.4p10 8.5",
            "1.7.0 1.7.0_9 1.7.0_80-b15 1.7.0_131",
            "16.4 17beta2 17-ea 17rc1 17 17.1",
            "7.0.0.beta1 7.0.0.RC2 7.0.0.Final 7.0.0.windows.2",
            "drop-2025-12-31 drop-2026-01-02 drop-2026-01-02.2 drop-2026-10-01",
        ] {
            let versions: Vec<_> = rising.split(' ').map(Version::parse).collect();
            assert!(versions[0].is_some(), "{rising}");
            for pair in versions.windows(2) {
                assert!(pair[0] < pair[1], "{pair:?}");
            }
        }
        for text in [
            "nightly",
            "N-109421-g12ab",
            "99999999999999999999.1",
            "7ae0b00",
            ".",
            "",
        ] {
            assert_eq!(Version::parse(text), None, "{text}");
        }
        assert_eq!(Version::parse("1.2+g0a1b2c3"), Version::parse("v1.2.0"));
    }

    #[test]
    fn a_tag_is_a_prefix_and_a_version() {
        for (tag, prefix, version) in [
            ("v1.2.0-rc.1", "", "1.2.0-rc.1"),
            ("4k-player@1.0.0", "4k-player@", "1.0.0"),
            ("@org/py3.12-shim@2.0.0", "@org/py3.12-shim@", "2.0.0"),
            ("lua5.4-bindings-v0.3", "lua5.4-bindings-", "0.3.0"),
            ("cli/v3", "cli/", "3.0.0"),
            ("dev1.4", "dev", "1.4.0"),
            ("2024-01-02", "", "2024.1.2"),
            ("weekly-2024-01-02", "weekly-", "2024.1.2"),
            ("1.4.0-2024-01-02", "", "1.4.0-2024.1.2"),
        ] {
            let (found_prefix, found) = Version::split_tag(tag);
            assert_eq!(
                (found_prefix, &*found.unwrap().to_string()),
                (prefix, version)
            );
        }
    }
}
