//! Follows the JSONPath with which release-please names a value.
//!
//! It knows keys, indexes, `*`, `..` and a test for equality. No library is used, because
//! release-please's `===` is not standard JSONPath.

use regex::Regex;

use super::data_file::DataFile;
use super::leaf::StringLeaf;

/// Matches one segment: `.key`, `['key']` or `[?(@.key == 'value')]`. In TOML, release-please wraps
/// each value, so that a test there reads `@.key.value`.
const SEGMENT: &str = r#"(?x)\A(?:
    \.?(?<key>[\w*@-]+)
    | \.?\[["']?(?<bracketed_key>[^\]"'?(),]*)["']?\]
    | \.?\[\?\(@\.(?<tested_key>[\w-]+)(?:\.value)?\s*===?\s*["'](?<value>[^"']*)["']\)\])"#;

enum JsonPathSegment {
    /// The child with this key or index. `*` stands for any.
    Key(String),
    /// Any number of levels, written `..`.
    AnyDepth,
    /// Each child in which this key has this value.
    Having { key: String, value: String },
}

/// The strings that the path selects. A path with any other syntax selects nothing.
pub fn select<'a>(file: &'a DataFile, path: &str) -> Vec<&'a StringLeaf> {
    let Some(segments) = parse(path) else {
        return Vec::new();
    };
    file.leaves
        .iter()
        .filter(|leaf| matches_keys(file, &segments, &leaf.keys, 0))
        .collect()
}

fn parse(path: &str) -> Option<Vec<JsonPathSegment>> {
    let segment_pattern = Regex::new(SEGMENT).ok()?;
    let mut rest = path.strip_prefix('$').unwrap_or(path);
    let mut segments = Vec::new();
    while !rest.is_empty() {
        if let Some(after_dots) = rest.strip_prefix("..") {
            segments.push(JsonPathSegment::AnyDepth);
            rest = after_dots;
        }
        let groups = segment_pattern.captures(rest)?;
        let segment = match groups.name("key").or(groups.name("bracketed_key")) {
            Some(key) => JsonPathSegment::Key(key.as_str().to_owned()),
            None => JsonPathSegment::Having {
                key: groups["tested_key"].to_owned(),
                value: groups["value"].to_owned(),
            },
        };
        segments.push(segment);
        rest = &rest[groups[0].len()..];
    }
    Some(segments)
}

/// Whether the segments match a leaf's keys from index `depth` to their end.
fn matches_keys(
    file: &DataFile,
    segments: &[JsonPathSegment],
    keys: &[String],
    depth: usize,
) -> bool {
    let Some((segment, rest)) = segments.split_first() else {
        return depth == keys.len();
    };
    let Some(leaf_key) = keys.get(depth) else {
        return false;
    };
    match segment {
        JsonPathSegment::AnyDepth => {
            (depth..keys.len()).any(|deeper| matches_keys(file, rest, keys, deeper))
        }
        JsonPathSegment::Key(key) => {
            (key == "*" || key == leaf_key) && matches_keys(file, rest, keys, depth + 1)
        }
        JsonPathSegment::Having { key, value } => {
            matches_keys(file, rest, keys, depth + 1)
                && file.value_in(&keys[..=depth], key) == Some(value)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_selects_its_values_and_an_unknown_one_none() {
        let text =
            r#"{"v": "1", "": {"v": "2"}, "p": [{"n": "a", "v": "3"}, {"n": "b", "v": "4"}]}"#;
        let file = DataFile::parse("json", text.into());
        for (path, expected) in [
            ("$.v", "1"),
            ("$[''].v", "2"),
            ("$.p[1].v", "4"),
            ("$.p[*].v", "34"),
            ("$..v", "1234"),
            ("$.p[?(@.n.value == 'a')].v", "3"),
            ("$.p[?(@.n != 'a')].v", ""),
            ("$..", ""),
        ] {
            let values: String = select(&file, path)
                .iter()
                .map(|leaf| leaf.value.as_str())
                .collect();
            assert_eq!(values, expected, "{path}");
        }
    }
}
