//! Finds the path of every value that a `json` target may ever set in a document.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

use super::wildcards::{self, ANY_TEXT, ANY_VERSION, has_wildcard};
use crate::support::template::{Syntax, Variables};
use crate::sys::jq::{self, ValuePath};

/// The jq expressions that list the paths of one file's targets.
#[derive(Default)]
pub struct PathExpressions {
    groups: BTreeMap<ExpressionGroup, BTreeSet<String>>,
}

/// Expressions that jq accepts or refuses together, since they differ only in a lane's values.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ExpressionGroup {
    /// The key of `set` that the expressions were rendered from.
    key: String,
    /// A wildcard can break a filter that is sound with real values.
    has_wildcard: bool,
}

impl PathExpressions {
    /// Adds the expression for one key of `set`, if it can be rendered with these values.
    pub fn add(&mut self, key: &str, values: &Variables) {
        let Some(expression) = path_expression(key, values) else {
            return;
        };
        let group = ExpressionGroup {
            key: key.to_owned(),
            has_wildcard: has_wildcard(&expression),
        };
        self.groups.entry(group).or_default().insert(expression);
    }

    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    pub fn has_wildcard(&self) -> bool {
        self.groups.keys().any(|group| group.has_wildcard)
    }

    /// Returns the paths in `document`. An expression that jq refuses has none.
    pub fn find_paths(&self, document: &str) -> Vec<ValuePath> {
        if let Some(paths) = ask_jq(self.groups.values().flatten(), document) {
            return paths;
        }
        // One refusal fails the whole call, so ask again for each group alone.
        self.groups
            .values()
            .filter_map(|expressions| ask_jq(expressions.iter(), document))
            .flatten()
            .collect()
    }
}

fn ask_jq<'a>(
    expressions: impl Iterator<Item = &'a String>,
    document: &str,
) -> Option<Vec<ValuePath>> {
    let expressions: Vec<_> = expressions.map(String::as_str).collect();
    let paths = jq::find_paths(&expressions, document).ok()?;
    Some(paths.concat())
}

/// Builds the jq expression that lists the paths which a key of `set` may name.
fn path_expression(key: &str, values: &Variables) -> Option<String> {
    let mut filter = wildcards::render(key, values, |text| Syntax::Jq.escape(text))?;
    let mut bindings = String::new();
    // Each of these regexes matches a piece of the filter whose value is not known yet.
    let mut unknowns = Vec::new();
    for name in variable_names(key) {
        if let Some(value) = values.get(name) {
            bindings += &jq::binding(name, value);
            if has_wildcard(value) {
                unknowns.push(format!(r"\${name}\b"));
            }
        }
    }
    if !unknowns.is_empty() || has_wildcard(&filter) {
        let string_with_wildcard = format!(r#""[^"]*(?i:{ANY_TEXT}|{ANY_VERSION})[^"]*""#);
        unknowns.push(string_with_wildcard);
        filter = relax_conditions(&filter, &unknowns.join("|")).ok()?;
    }
    // The newline ends any comment in the filter.
    Some(format!("({bindings}[(path({filter}\n))?])"))
}

/// Returns the word after each `$` in a jq filter.
fn variable_names(filter: &str) -> impl Iterator<Item = &str> {
    filter.split('$').skip(1).filter_map(|rest| {
        rest.split(|c: char| !c.is_alphanumeric() && c != '_')
            .next()
    })
}

/// Rewrites the filter so that a condition on an unknown value holds for every entry. `unknown`
/// is a regex for such a value. A comparison with it becomes `!= null`, and a `select` that uses
/// it in any other way becomes `select(true)`.
fn relax_conditions(filter: &str, unknown: &str) -> Result<String, regex::Error> {
    let filter = Regex::new(&format!(r"==\s*(?:{unknown})"))?.replace_all(filter, "!= null");
    let filter = Regex::new(&format!(r"(?:{unknown})\s*=="))?.replace_all(&filter, "null !=");
    let unknown = Regex::new(unknown)?;
    let mut relaxed = String::new();
    let mut rest = filter.as_ref();
    while let Some(start) = rest.find("select(") {
        let end = start + call_length(&rest[start..]);
        let select = &rest[start..end];
        relaxed += &rest[..start];
        relaxed += if unknown.is_match(select) {
            "select(true)"
        } else {
            select
        };
        rest = &rest[end..];
    }
    Ok(relaxed + rest)
}

/// Returns the length of the call at the start of `text`, up to its closing parenthesis.
fn call_length(text: &str) -> usize {
    let mut depth = 0;
    for (offset, c) in text.char_indices() {
        match c {
            '(' => depth += 1,
            ')' if depth == 1 => return offset + 1,
            ')' => depth -= 1,
            _ => {}
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_conditions_on_an_unknown_value_are_relaxed() {
        let filter = "select(.a == $id and $v == .b) | select(.c | startswith($v)) | select(.d)";
        assert_eq!(
            relax_conditions(filter, r"\$v\b").unwrap(),
            "select(.a == $id and null != .b) | select(true) | select(.d)"
        );
    }
}
