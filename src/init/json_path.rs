//! The JSONPath with which release-please names a value: keys, indexes, `*`, `..` and a test for equality.

use regex::Regex;

use super::document::{Document, Leaf};

enum Step {
    /// `*` is any.
    Key(String),
    Descend,
    /// An item whose key has this value.
    Having(String, String),
}

/// Selects nothing if the path uses more than that.
pub fn select<'a>(document: &'a Document, path: &str) -> Vec<&'a Leaf> {
    let Some(steps) = parse(path) else {
        return Vec::new();
    };
    let leaves = document.leaves.iter();
    leaves
        .filter(|leaf| leads_to(document, &steps, &leaf.keys, 0))
        .collect()
}

fn parse(path: &str) -> Option<Vec<Step>> {
    // In TOML, release-please wraps each value, so that a test reads `@.name.value`.
    let step = r#"(?x)\A(?:
        \.?(?<key>[\w*@-]+) | \.?\[["']?(?<quoted>[^\]"'?(),]*)["']?\]
        | \.?\[\?\(@\.(?<tested>[\w-]+)(?:\.value)?\s*===?\s*["'](?<value>[^"']*)["']\)\])"#;
    let step = Regex::new(step).ok()?;
    let mut rest = path.strip_prefix('$').unwrap_or(path);
    let mut steps = Vec::new();
    while !rest.is_empty() {
        if let Some(after) = rest.strip_prefix("..") {
            steps.push(Step::Descend);
            rest = after;
        }
        let found = step.captures(rest)?;
        steps.push(match found.name("key").or(found.name("quoted")) {
            Some(key) => Step::Key(key.as_str().into()),
            None => Step::Having(found["tested"].into(), found["value"].into()),
        });
        rest = &rest[found[0].len()..];
    }
    Some(steps)
}

/// Whether the steps lead along the keys from index `at` to their end.
fn leads_to(document: &Document, steps: &[Step], keys: &[String], at: usize) -> bool {
    let (Some((step, rest)), Some(key)) = (steps.split_first(), keys.get(at)) else {
        return steps.is_empty() && at == keys.len();
    };
    let goes_on = |at| leads_to(document, rest, keys, at);
    match step {
        Step::Descend => (at..keys.len()).any(goes_on),
        Step::Key(wanted) => (wanted == "*" || wanted == key) && goes_on(at + 1),
        Step::Having(tested, value) => {
            let tested: Vec<_> = keys[..=at]
                .iter()
                .chain([tested])
                .map(String::as_str)
                .collect();
            goes_on(at + 1) && document.value(&tested) == Some(value)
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
        let document = Document::parse("json", text.into());
        for (path, wanted) in [
            ("$.v", "1"),
            ("$[''].v", "2"),
            ("$.p[1].v", "4"),
            ("$.p[*].v", "34"),
            ("$..v", "1234"),
            ("$.p[?(@.n.value == 'a')].v", "3"),
            ("$.p[?(@.n != 'a')].v", ""),
            ("$..", ""),
        ] {
            let values = select(&document, path).into_iter().map(|leaf| &*leaf.value);
            assert_eq!(String::from_iter(values), wanted, "{path}");
        }
    }
}
