//! The versions of a tool that exist: as a command prints them, and as a record stores them.

use serde_json::Value;

use super::order::Version;
use super::range::VersionRange;

const MOST_VERSIONS: usize = 50_000;
/// A record has room for the lists of several tools of this size.
const MOST_STORED_BYTES: usize = 200 << 10;
const LONGEST_VERSION: usize = 100;

/// A version whose text is safe as a command's argument and in a file's name.
#[derive(Debug, Clone, PartialEq)]
pub struct ListedVersion {
    pub version: Version,
    /// The version as upstream spells it.
    pub text: String,
}

impl ListedVersion {
    pub fn parse(text: &str) -> Option<Self> {
        let digits = text.strip_prefix(['v', 'V']).unwrap_or(text);
        if !is_plain_word(text) || !digits.starts_with(|c: char| c.is_ascii_digit()) {
            return None;
        }
        Some(Self {
            version: Version::parse(text)?,
            text: text.to_owned(),
        })
    }
}

fn is_plain_word(text: &str) -> bool {
    text.len() <= LONGEST_VERSION
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && !text.contains("..")
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._+-!".contains(c))
}

/// Versions in rising order, each once.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct VersionList(Vec<ListedVersion>);

impl VersionList {
    /// Reads one version on each line, or a JSON array. A plain word that is no version, such as
    /// `nightly`, is passed over. Anything else is refused, since the list may be an error's text.
    pub fn parse(output: &str) -> Result<Self, String> {
        let mut versions = Vec::new();
        for entry in entries_of(output.trim())? {
            if !is_plain_word(&entry) {
                return Err(format!("has the entry `{entry}`, which is no version"));
            }
            versions.extend(ListedVersion::parse(&entry));
        }
        if versions.is_empty() {
            return Err("holds no version".to_owned());
        }
        let list: Self = versions.into_iter().collect();
        if list.to_compact(None).len() > MOST_STORED_BYTES {
            return Err("is too long to be stored with a result".to_owned());
        }
        Ok(list)
    }

    pub fn as_slice(&self) -> &[ListedVersion] {
        &self.0
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &ListedVersion> {
        self.0.iter()
    }

    pub fn releases(&self) -> impl DoubleEndedIterator<Item = &ListedVersion> {
        self.iter().filter(|listed| !listed.version.is_prerelease())
    }

    /// The highest version that is no prerelease.
    pub fn latest(&self) -> Option<&ListedVersion> {
        self.releases().next_back()
    }

    pub fn find(&self, version: &Version) -> Option<&ListedVersion> {
        let index = self
            .0
            .binary_search_by(|listed| listed.version.cmp(version));
        self.0.get(index.ok()?)
    }

    /// The versions above `low` and below `high`.
    pub fn between(&self, low: &Version, high: &Version) -> &[ListedVersion] {
        let start = self.0.partition_point(|listed| listed.version <= *low);
        let end = self.0.partition_point(|listed| listed.version < *high);
        self.0.get(start..end).unwrap_or_default()
    }

    /// Spells the releases, and the prereleases that `range` contains, in few bytes. Versions in
    /// which one number counts up become `2.4.0..2.4.17`.
    pub fn to_compact(&self, range: Option<&VersionRange>) -> String {
        let texts: Vec<&str> = self
            .iter()
            .filter(|listed| {
                !listed.version.is_prerelease()
                    || range.is_some_and(|range| range.contains(&listed.version))
            })
            .map(|listed| listed.text.as_str())
            .collect();
        let mut words = Vec::new();
        let mut rest = &texts[..];
        while let Some(first) = rest.first() {
            let length = length_of_series(rest);
            words.push(match length {
                1 => (*first).to_owned(),
                _ => format!("{first}..{}", rest[length - 1]),
            });
            rest = &rest[length..];
        }
        words.join(" ")
    }

    /// Reads what [`Self::to_compact`] wrote, and passes over what it could not have written.
    pub fn from_compact(text: &str) -> Self {
        text.split(' ')
            .flat_map(|word| {
                let (first, last) = word.split_once("..").unwrap_or((word, word));
                series(first, last)
            })
            .take(MOST_VERSIONS)
            .filter_map(|text| ListedVersion::parse(&text))
            .collect()
    }
}

impl FromIterator<ListedVersion> for VersionList {
    fn from_iter<T: IntoIterator<Item = ListedVersion>>(versions: T) -> Self {
        let mut versions: Vec<_> = versions.into_iter().collect();
        versions.sort_by(|a, b| a.version.cmp(&b.version));
        versions.dedup_by(|a, b| a.version == b.version);
        Self(versions)
    }
}

fn entries_of(output: &str) -> Result<Vec<String>, String> {
    let entries: Vec<String> = if output.starts_with(['[', '"']) {
        // npm prints a package's only version as a string.
        let values = match serde_json::from_str(output) {
            Ok(Value::Array(values)) => values,
            Ok(value) => vec![value],
            Err(_) => return Err("is not valid JSON".to_owned()),
        };
        let entries = values.into_iter().map(|value| match value {
            Value::String(text) => Ok(text),
            // JSON does not tell the number 1.10 from 1.1.
            Value::Number(number) if number.is_u64() => Ok(number.to_string()),
            _ => Err("has an entry that is no string".to_owned()),
        });
        entries.collect::<Result<_, _>>()?
    } else {
        let lines = output.lines().map(str::trim);
        let lines = lines.filter(|line| !line.is_empty());
        lines.take(MOST_VERSIONS + 1).map(String::from).collect()
    };
    if entries.len() > MOST_VERSIONS {
        return Err(format!("has more than {MOST_VERSIONS} entries"));
    }
    Ok(entries)
}

/// How many of the texts, from the first on, form one series.
fn length_of_series(texts: &[&str]) -> usize {
    let [first, second, ..] = texts else {
        return 1;
    };
    let Some(position) = first_difference(first, second) else {
        return 1;
    };
    let pairs = texts.windows(2);
    let steps =
        pairs.take_while(|pair| next_in_series(pair[0], position).as_deref() == Some(pair[1]));
    1 + steps.count()
}

/// The versions from `first` to `last`. There are none if the two form no series.
fn series(first: &str, last: &str) -> impl Iterator<Item = String> {
    let position = first_difference(first, last);
    let steps = match position {
        Some(position) => steps_between(first, last, position),
        None => Some(0),
    };
    std::iter::successors(Some(first.to_owned()), move |text| {
        next_in_series(text, position?)
    })
    .take(steps.map_or(0, |steps| steps.saturating_add(1)))
}

fn steps_between(first: &str, last: &str, position: usize) -> Option<usize> {
    let low: usize = first.split('.').nth(position)?.parse().ok()?;
    let high: usize = last.split('.').nth(position)?.parse().ok()?;
    high.checked_sub(low)
}

/// The index of the first dotted part in which two versions differ.
fn first_difference(a: &str, b: &str) -> Option<usize> {
    a.split('.').zip(b.split('.')).position(|(a, b)| a != b)
}

fn next_in_series(text: &str, position: usize) -> Option<String> {
    let mut parts: Vec<_> = text.split('.').collect();
    let number: u64 = parts.get(position)?.parse().ok()?;
    let next = number.checked_add(1)?.to_string();
    parts[position] = &next;
    Some(parts.join("."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_list_has_the_same_releases() {
        let printed = "1.0.0\r\n1.0.1\n1.0.2\n1.0.4\n1.1.0\n1.2.0\n1.3.0\nnightly\n2.0.0-rc.1\nv2.1\nv2.2\n24.08\n24.09\n24.10\n";
        let list = VersionList::parse(printed).unwrap();
        let compact = list.to_compact(None);
        assert_eq!(
            compact,
            "1.0.0..1.0.2 1.0.4 1.1.0..1.3.0 v2.1..v2.2 24.08 24.09..24.10"
        );
        assert!(
            VersionList::from_compact(&compact)
                .iter()
                .eq(list.releases())
        );
        let endless = VersionList::from_compact("1.0..1.99999999999 3..2 x..y");
        assert_eq!(endless.as_slice().len(), MOST_VERSIONS);
    }

    #[test]
    fn only_a_list_of_versions_is_one() {
        assert_eq!(
            VersionList::parse(r#"["1.2", 17]"#)
                .unwrap()
                .as_slice()
                .len(),
            2
        );
        for output in [
            "",
            "[]",
            "[1.10]",
            "[\"1.0\"",
            "error",
            "1.0\n../2.0",
            "1.0\n2.0;id",
            "-1.0",
        ] {
            assert!(VersionList::parse(output).is_err(), "{output}");
        }
    }
}
