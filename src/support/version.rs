//! Finds a tool's version in what it printed, orders versions, and compares one with a range.

use std::fmt;
use std::sync::LazyLock;

use nodejs_semver::Range;
use regex::Regex;

fn pattern(regex: &str) -> Regex {
    Regex::new(regex).expect("a valid pattern")
}

static DOTTED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"([A-Za-z_]*)([0-9]+\.[0-9]+(?:(?:\.[0-9]+)*(?:a|b|rc|alpha|beta)[0-9]+\b|(?:\.[0-9]+)+(?:-[0-9A-Za-z]+(?:[.-][0-9A-Za-z]+)*)?)?)",
    )
});
/// A build that has a name and no number, such as a nightly.
static CALLED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\bversion:? +([\w.+-]*[0-9][\w.+-]*)"));
static BARE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|\s)[vV]?([0-9]+)(?:$|[\s,])"));
/// Where a line turns to another program, or to another version of this one.
static ASIDE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(built|compiled|linked) (with|by|using|against)\b|\bcopyright\b|^\W*(npm )?(warn|warning|notice|deprecat\w+|picked up)\b|^\(node:[0-9]|^.*\b(is available|update available|new(er)? (version|release))\b",
    )
});

/// The tool's own line comes first, so that its compiler's or runtime's number is not taken.
pub fn version_in<'a>(output: &'a str, tool: &str) -> Option<&'a str> {
    let lines = output
        .lines()
        .map(|line| line[..ASIDE.find(line).map_or(line.len(), |aside| aside.start())].trim());
    let after_name = |line: &'a str| {
        let (name, rest) = line.split_at_checked(tool.len())?;
        (name.eq_ignore_ascii_case(tool)
            && !rest.starts_with(|c: char| c.is_alphanumeric() || c == '.'))
        .then_some(rest)
    };
    let numbered = |line: &'a str| dotted(line).or_else(|| group(&CALLED, line));
    let mut own = lines.clone().filter_map(after_name);
    own.find_map(|rest| numbered(rest).or_else(|| group(&BARE, rest)))
        .or_else(|| lines.clone().find_map(numbered))
        .or_else(|| lines.clone().find_map(|line| group(&BARE, line)))
}

fn dotted(line: &str) -> Option<&str> {
    let mut all = DOTTED
        .captures_iter(line)
        .filter_map(|found| Some((found.get(1)?.is_empty(), found.get(2)?.as_str())));
    let (stands_alone, first) = all.next()?;
    // In `lua5.4: Lua 5.4.6`, the first is part of a name.
    let fuller = all.find(|(_, other)| !stands_alone && other.starts_with(&format!("{first}.")));
    Some(fuller.map_or(first, |(_, other)| other))
}

fn group<'a>(pattern: &Regex, line: &'a str) -> Option<&'a str> {
    Some(pattern.captures(line)?.get(1)?.as_str())
}

pub fn satisfies(version: &str, range: &str) -> bool {
    let check = || {
        let version = dotted(version).or_else(|| group(&BARE, version))?;
        let range = Range::parse(range).ok()?;
        let end = version.find(|c: char| !c.is_ascii_digit() && c != '.');
        let (numbers, suffix) = version.split_at(end.unwrap_or(version.len()));
        let suffix = &if suffix.starts_with(char::is_alphabetic) {
            format!("-{suffix}")
        } else {
            suffix.to_owned()
        };
        let mut numbers = numbers.split('.').chain(["0", "0"]).map(str::parse::<u64>);
        let [major, minor, patch] = [(); 3].map(|()| numbers.next()?.ok());
        let release = format!("{}.{}.{}", major?, minor?, patch?);
        let exact = nodejs_semver::Version::parse(release.clone() + suffix).ok()?;
        // Unlike npm, a nightly or a vendor's build counts where the release that it leads to does.
        let as_release = range.satisfies_with_prerelease(&exact, true)
            && range.satisfies(&nodejs_semver::Version::parse(release).ok()?);
        Some(range.satisfies(&exact) || as_release)
    };
    check().unwrap_or(false)
}

/// Ordered as in semantic versioning, with any number of parts.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// At least three, and no further zeros at the end.
    numbers: Vec<u64>,
    is_release: bool,
    /// Numbers come before words.
    prerelease: Vec<Result<u64, String>>,
}

impl Version {
    /// The dotted number in `text`, as in `pkg-v1.2.0-rc.1`, or a number that stands alone.
    pub fn parse(text: &str) -> Option<Self> {
        static PARTS: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"([0-9]+(?:\.[0-9]+)+|^[vV]?[0-9]+$)(?:(?:-|(?i:([a-z])))([0-9A-Za-z.-]*))?")
        });
        let found = PARTS.captures(text.trim())?;
        let numbers = found[1]
            .trim_start_matches(['v', 'V'])
            .split('.')
            .map(|number| number.parse().ok());
        let mut numbers: Vec<u64> = numbers.collect::<Option<_>>()?;
        while numbers.pop_if(|last| *last == 0).is_some() {}
        numbers.resize(numbers.len().max(3), 0);
        let suffix: String = [2, 3]
            .map(|group| found.get(group).map_or("", |part| part.as_str()))
            .into_iter()
            .collect();
        let parts = suffix.split('.').filter(|part| !part.is_empty());
        let prerelease: Vec<_> = parts
            .map(|part| part.parse().map_err(|_| part.to_owned()))
            .collect();
        Some(Self {
            numbers,
            is_release: prerelease.is_empty(),
            prerelease,
        })
    }

    /// Its numbers, if it is three of them and nothing else.
    pub fn plain(&self) -> Option<&[u64]> {
        (self.is_release && self.numbers.len() == 3).then_some(&self.numbers)
    }

    /// Its first `count` numbers, of at most three.
    pub fn level(&self, count: usize) -> Vec<u64> {
        self.numbers.iter().copied().take(count).collect()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            &self
                .numbers
                .iter()
                .map(u64::to_string)
                .collect::<Vec<_>>()
                .join("."),
        )?;
        let parts = self
            .prerelease
            .iter()
            .map(|part| part.clone().map_or_else(|word| word, |n| n.to_string()));
        if self.is_release {
            Ok(())
        } else {
            write!(f, "-{}", Vec::from_iter(parts).join("."))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_is_the_tools_own() {
        let cases = [
            (
                "ffmpeg",
                "ffmpeg version n4.2.3\nbuilt with gcc 10.2.0 (GCC)",
                "4.2.3",
            ),
            (
                "ffmpeg",
                "ffmpeg version N-109421-g12ab Copyright (c) 2000-2022\nlibavutil 57.43.100",
                "N-109421-g12ab",
            ),
            ("ssh", "OpenSSH_9.2p1 Debian-2, OpenSSL 3.0.11", "9.2"),
            (
                "less",
                "less 590 (GNU regular expressions)\nlinked to ncurses 6.4",
                "590",
            ),
            (
                "server",
                "version: 4589 (eb7cf15a)\nbuilt with cc 11.4.0 for x86_64",
                "4589",
            ),
            ("go", "go version go1.22.1 linux/amd64", "1.22.1"),
            ("lua", "lua5.4: Lua 5.4.6", "5.4.6"),
            (
                "perl",
                "This is perl 5, version 36, subversion 0 (v5.36.0)",
                "5.36.0",
            ),
            (
                "cli",
                "npm warn engine: node 18.1.0\n2.4.0-beta.1 (Cli)\ncli 2.5.0 is available",
                "2.4.0-beta.1",
            ),
            ("cli", "Using Node.js v20.1.0\ncli/1.2.3 linux-x64", "1.2.3"),
            ("jq", "jq-1.6", "1.6"),
            (
                "chromium",
                "Chromium 156.0.8078.73 built on Debian",
                "156.0.8078.73",
            ),
            ("python", "Python 3.14.0rc1", "3.14.0rc1"),
        ];
        for (tool, output, version) in cases {
            assert_eq!(version_in(output, tool), Some(version), "{output}");
        }
        assert_eq!(
            version_in("tool nightly, built with gcc 10.2.0", "tool"),
            None
        );
    }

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

    #[test]
    fn a_build_without_a_number_satisfies_no_range() {
        assert!(
            satisfies("n4.2.3", ">=4 <5")
                && satisfies("4.2.0rc1", "4")
                && satisfies("4.2.3.9", "4.2.3")
        );
        assert!(!satisfies("N-109421-g12ab", ">=6"));
    }
}
