//! Reads versions so that they can be ordered.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

/// A version with any number of parts, ordered as in semantic versioning.
///
/// The derived ordering depends on the order of the fields.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// There are at least three numbers, and no trailing zero after the third.
    numbers: Vec<u64>,
    /// This field makes a release sort after its prereleases.
    is_release: bool,
    prerelease: Vec<PrereleasePart>,
}

/// One dot-separated part of a suffix such as `rc.1`. Numbers sort before words.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum PrereleasePart {
    Number(u64),
    Word(String),
}

impl Version {
    /// Reads the dotted number in `text`, as in `pkg-v1.2.0-rc.1`, or a number that is all of it.
    pub fn parse(text: &str) -> Option<Self> {
        static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r"(?x)
                (?<numbers> [0-9]+(?:\.[0-9]+)+ | ^[vV]?[0-9]+$ )
                (?<suffix> (?:-|(?i:[a-z])) [0-9A-Za-z.-]* )?";
            Regex::new(pattern).expect("a valid pattern")
        });
        let captures = PATTERN.captures(text.trim())?;

        let mut numbers = Vec::new();
        for number in captures["numbers"]
            .trim_start_matches(['v', 'V'])
            .split('.')
        {
            numbers.push(number.parse().ok()?);
        }
        // `1.2`, `1.2.0` and `1.2.0.0` are the same version.
        while numbers.last() == Some(&0) {
            numbers.pop();
        }
        numbers.resize(numbers.len().max(3), 0);

        let prerelease = match captures.name("suffix") {
            Some(suffix) => parse_prerelease(suffix.as_str()),
            None => Vec::new(),
        };
        Some(Self {
            numbers,
            is_release: prerelease.is_empty(),
            prerelease,
        })
    }

    /// Returns the numbers of a version that is `major.minor.patch` and nothing else.
    pub fn major_minor_patch(&self) -> Option<&[u64]> {
        if self.is_release && self.numbers.len() == 3 {
            Some(&self.numbers)
        } else {
            None
        }
    }

    /// Returns the first `count` numbers. Every version has at least three.
    pub fn leading_numbers(&self, count: usize) -> Vec<u64> {
        self.numbers.iter().copied().take(count).collect()
    }
}

fn parse_prerelease(suffix: &str) -> Vec<PrereleasePart> {
    suffix
        .strip_prefix('-')
        .unwrap_or(suffix)
        .split('.')
        .filter(|part| !part.is_empty())
        .map(|part| match part.parse() {
            Ok(number) => PrereleasePart::Number(number),
            Err(_) => PrereleasePart::Word(part.to_owned()),
        })
        .collect()
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let numbers: Vec<_> = self.numbers.iter().map(u64::to_string).collect();
        f.write_str(&numbers.join("."))?;
        for (index, part) in self.prerelease.iter().enumerate() {
            let separator = if index == 0 { '-' } else { '.' };
            match part {
                PrereleasePart::Number(number) => write!(f, "{separator}{number}")?,
                PrereleasePart::Word(word) => write!(f, "{separator}{word}")?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_ordered_by_their_numbers() {
        let rising = [
            "1.9",
            "v1.10.0-alpha.2",
            "1.10.0-alpha.10",
            "1.10.0rc1",
            "s3-v1.10",
            "1.10.0.4",
            "2",
            "go2.0.1+build",
        ];
        let rising = rising.map(|text| Version::parse(text).unwrap());
        assert!(rising.is_sorted_by(|a, b| a < b), "{rising:?}");
        for text in ["nightly", "N-109421-g12ab", "99999999999999999999.1", ""] {
            assert_eq!(Version::parse(text), None);
        }
    }
}
