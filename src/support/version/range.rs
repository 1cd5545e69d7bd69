//! Reads ranges of versions as npm, Cargo and PEP 440 write them.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::order::Version;

/// A set of versions, such as `>=2.1 <3`, `^1.4 || ^2` or `~=1.4, !=1.5.*`.
#[derive(Debug, Clone, PartialEq)]
pub struct VersionRange {
    text: String,
    pub syntax: RangeSyntax,
    /// A version is in the range if it meets all conditions of one alternative.
    alternatives: Vec<Alternative>,
}

/// The ecosystems differ on a version without an operator, and on a short one after `>` or `<=`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RangeSyntax {
    /// `1.2` is every `1.2.x`, as in npm and Cargo, unless an operator that only PEP 440 has occurs.
    #[default]
    Any,
    /// A version without an operator is `^1.2`.
    Cargo,
    /// `1.2` is `1.2.0`.
    Python,
}

impl RangeSyntax {
    /// The syntax of the ranges in a manifest, if its name tells.
    pub fn of_manifest(path: &str) -> Option<Self> {
        match path.rsplit('/').next()? {
            "package.json" => Some(Self::Any),
            "Cargo.toml" => Some(Self::Cargo),
            "pyproject.toml" | "setup.cfg" | "setup.py" => Some(Self::Python),
            name if name.starts_with("requirements") => Some(Self::Python),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
struct Alternative {
    conditions: Vec<VersionCondition>,
    /// The releases whose prereleases may be in the range, because it names one of those.
    with_prereleases: Vec<Version>,
}

#[derive(Debug, Clone, PartialEq)]
enum VersionCondition {
    From(Version),
    Below(Version),
    Above(Version),
    UpTo(Version),
    Not(Version),
    /// Neither the first version, nor one between it and the second.
    Outside(Version, Version),
}

/// The version after an operator, which may lack numbers or have wildcards for them.
struct Operand {
    version: Version,
    /// The numbers that are written.
    numbers: Vec<u64>,
    has_wildcard: bool,
    has_suffix: bool,
}

static COMPARISON: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x) ^ \s* (?<operator> ===? | != | ~[=>]? | \^ | [<>]=? | = )? \s* [vV]?
        (?<version> (?:[0-9]+!)?
            (?: (?<numbers> [0-9]+ (?:\.[0-9]+)* ) | [xX*] )
            (?: (?<wildcard> (?:\.[xX*])+ ) | (?<suffix> [-+._A-Za-z] [-+._0-9A-Za-z]* ) )? )
        (?: \s*,\s* | \s+ | $ )";
    Regex::new(pattern).expect("a valid pattern")
});

impl VersionRange {
    /// Returns `None` unless every word can be read, since a typo must not widen a range.
    pub fn parse(text: &str) -> Option<Self> {
        Self::parse_as(text, RangeSyntax::Any)
    }

    pub fn parse_as(text: &str, syntax: RangeSyntax) -> Option<Self> {
        let text = text.trim();
        let has_python_operator = ["==", "!=", "~="]
            .iter()
            .any(|operator| text.contains(operator));
        let reading = if has_python_operator {
            RangeSyntax::Python
        } else {
            syntax
        };
        // A Python requirement may have its range in brackets.
        let inner = text
            .strip_prefix('(')
            .and_then(|rest| rest.strip_suffix(')'));
        let mut alternatives = Vec::new();
        for alternative in inner.unwrap_or(text).split("||").map(str::trim) {
            if alternative.is_empty() && !text.is_empty() {
                return None;
            }
            alternatives.push(match alternative.split_once(" - ") {
                Some((low, high)) => {
                    Alternative::parse(&format!(">={low} <={high}"), RangeSyntax::Any)?
                }
                None => Alternative::parse(alternative, reading)?,
            });
        }
        Some(Self {
            text: text.to_owned(),
            syntax,
            alternatives,
        })
    }

    /// As in npm, a prerelease is in the range only if the range names one with the same numbers.
    pub fn contains(&self, version: &Version) -> bool {
        let version = version.without_build();
        self.alternatives
            .iter()
            .any(|alternative| alternative.contains(&version))
    }

    /// Like [`Self::contains`], but a nightly or a vendor's build counts wherever its release does.
    pub fn admits(&self, version: &Version) -> bool {
        self.contains(version)
            || (version.is_prerelease() && self.contains(&version.without_suffix()))
    }
}

impl Alternative {
    fn parse(mut text: &str, syntax: RangeSyntax) -> Option<Self> {
        let mut alternative = Self::default();
        while !text.is_empty() {
            let found = COMPARISON.captures(text)?;
            text = &text[found.get(0)?.end()..];
            let operator = found.name("operator").map_or("", |group| group.as_str());
            let Some(numbers) = found.name("numbers") else {
                // Only a wildcard is left, which allows every version.
                if found.name("suffix").is_some() || matches!(operator, "<" | ">" | "!=") {
                    return None;
                }
                continue;
            };
            let numbers = numbers
                .as_str()
                .split('.')
                .map(|number| number.parse().ok());
            let wildcard = found.name("wildcard").map_or("", |group| group.as_str());
            let operand = Operand {
                version: Version::parse(found["version"].strip_suffix(wildcard)?)?.without_build(),
                numbers: numbers.collect::<Option<_>>()?,
                has_wildcard: !wildcard.is_empty(),
                has_suffix: found.name("suffix").is_some(),
            };
            if operand.version.is_prerelease() {
                let release = operand.version.without_suffix();
                alternative.with_prereleases.push(release);
            }
            let conditions = operand.conditions(operator, syntax)?;
            alternative.conditions.extend(conditions);
        }
        Some(alternative)
    }

    fn contains(&self, version: &Version) -> bool {
        if version.is_prerelease() && !self.with_prereleases.contains(&version.without_suffix()) {
            return false;
        }
        self.conditions.iter().all(|condition| match condition {
            VersionCondition::From(low) => version >= low,
            VersionCondition::Below(high) => version < high,
            VersionCondition::Above(low) => version > low,
            VersionCondition::UpTo(high) => version <= high,
            VersionCondition::Not(other) => version != other,
            VersionCondition::Outside(low, high) => version < low || version >= high,
        })
    }
}

impl Operand {
    fn conditions(&self, operator: &str, syntax: RangeSyntax) -> Option<Vec<VersionCondition>> {
        use VersionCondition::{Above, Below, From, Not, Outside, UpTo};
        let version = self.version.clone();
        let count = self.numbers.len();
        let operator = match operator {
            "" if syntax == RangeSyntax::Cargo && !self.has_wildcard => "^",
            operator => operator,
        };
        let is_python = syntax == RangeSyntax::Python;
        let is_exact = self.has_suffix || (is_python && !self.has_wildcard && !operator.is_empty());
        Some(match operator {
            ">=" => vec![From(version)],
            "<" => vec![Below(version)],
            ">" if is_exact => vec![Above(version)],
            ">" => vec![From(self.next_after(count)?)],
            "<=" if is_exact => vec![UpTo(version)],
            "<=" => vec![Below(self.next_after(count)?)],
            "!=" if is_exact => vec![Not(version)],
            "!=" => vec![Outside(version, self.next_after(count)?)],
            "^" => {
                let first_not_zero = self.numbers.iter().position(|&number| number > 0);
                let kept = first_not_zero.map_or(count, |index| index + 1);
                vec![From(version), Below(self.next_after(kept)?)]
            }
            "~" | "~>" => vec![From(version), Below(self.next_after(count.min(2))?)],
            "~=" => vec![From(version), Below(self.next_after(count - 1)?)],
            _ if is_exact => vec![From(version.clone()), UpTo(version)],
            _ => vec![From(version), Below(self.next_after(count)?)],
        })
    }

    /// The lowest release that differs from this one within its first `count` numbers.
    fn next_after(&self, count: usize) -> Option<Version> {
        let mut numbers = self.numbers[..count].to_vec();
        let last = numbers.last_mut()?;
        *last = last.checked_add(1)?;
        Some(self.version.with_numbers(numbers))
    }
}

impl fmt::Display for VersionRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_means_what_its_ecosystem_says() {
        for (range, inside, outside) in [
            (
                ">=3.18.0 <5",
                "3.18.0 4.9.9 4.0.0+b2",
                "3.17.9 5.0.0 4.0.0-beta.1 5.0.0-rc.1",
            ),
            ("^0.2.3 || ^2", "0.2.9 2.7", "0.3.0 1.0 3.0"),
            ("^0.0.3", "0.0.3", "0.0.4"),
            ("^0.x", "0.9", "1.0"),
            ("~1.2", "1.2.9", "1.3.0"),
            ("~1", "1.9", "2.0"),
            ("1.2 - 2.3", "1.2.0 2.3.9", "1.1.9 2.4.0"),
            ("2.x.x", "2.0 2.9", "3.0"),
            ("4.2.3", "4.2.3 4.2.3.9", "4.2.4"),
            ("> 1.2, <= 1.4", "1.3.0 1.4.7", "1.2.5 1.5.0"),
            ("*", "0.0.1 99", "1.0.0-rc.1"),
            (
                ">=2.0.0-beta.2",
                "2.0.0-beta.10 2.1.0",
                "2.0.0-beta.1 2.1.0-beta.1",
            ),
            ("~=1.4.2", "1.4.2 1.4.9.post1", "1.4.1 1.5"),
            ("~=1.4,!=1.5.*,!=1.7", "1.4 1.6 1.7.1", "1.5.3 1.7.0 2.0"),
            (">1.2,!=9", "1.2.1", "1.2.0"),
            ("==1.2", "1.2.0 1.2+local", "1.2.1"),
            ("==1!2.*", "1!2.5", "2.5 1!3.0"),
        ] {
            let parsed = VersionRange::parse(range).expect(range);
            for (versions, is_inside) in [(inside, true), (outside, false)] {
                for text in versions.split(' ') {
                    let version = Version::parse(text).unwrap();
                    assert_eq!(parsed.contains(&version), is_inside, "{text} in {range}");
                }
            }
        }
    }

    #[test]
    fn a_word_that_cannot_be_read_is_refused() {
        for text in [
            ">=2 <tree",
            "latest",
            "=>2",
            "~=1",
            "1 ||",
            ">=",
            "1.2 -",
            "2 | 3",
            "xyz",
        ] {
            assert_eq!(VersionRange::parse(text), None, "{text}");
        }
    }
}
