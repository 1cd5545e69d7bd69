//! Finds the values that a `json` target may set, and what is left of the file without them.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};
use regex::Regex;
use serde_json::Value;

use super::wildcards::{self, ANY, Name, VERSION};
use crate::support::template::{Syntax, Variables};
use crate::sys::jq::{self, Lookup};

/// JSON, with comments and trailing commas allowed. An error has the byte that it is about.
pub fn parse_json(text: &str) -> Result<Node<'_>, (usize, String)> {
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    let parsed = parse_to_ast(text, &CollectOptions::default(), &options)
        .map_err(|error| (error.range().start, error.kind().to_string()))?;
    parsed.value.ok_or((0, "it is empty".to_owned()))
}

/// By a jq expression for a list of paths: the filter in it, and the variables that it binds.
pub type Expressions = BTreeMap<String, (String, Variables)>;

/// For the paths that a key of `set` may name.
pub fn paths_of(key: &str, values: &Variables) -> Option<(String, (String, Variables))> {
    let mut filter = wildcards::fill(key, values, |text| Syntax::Jq.escape(text))?;
    let mut bindings = String::new();
    let mut bound = Variables::new();
    let mut open = Vec::new();
    let words = key.split('$').skip(1);
    let names = words.filter_map(|rest| {
        rest.split(|c: char| !c.is_alphanumeric() && c != '_')
            .next()
    });
    for (name, value) in names.filter_map(|name| values.get_key_value(name)) {
        bindings += &format!("{} as ${name} | ", Value::from(value.as_str()));
        bound.insert(name.clone(), value.clone());
        open.extend(wildcards::is_open(value).then(|| format!(r"\${name}\b")));
    }
    if !open.is_empty() || wildcards::is_open(&filter) {
        open.push(format!(r#""[^"]*(?i:{ANY}|{VERSION})[^"]*""#));
        filter = widened(&filter, &open.join("|")).ok()?;
    }
    Some((
        format!("({bindings}[(path({filter}\n))?])"),
        (filter, bound),
    ))
}

/// The filter with every condition met that depends on an `open` value.
fn widened(filter: &str, open: &str) -> Result<String, regex::Error> {
    let filter = Regex::new(&format!(r"==\s*(?:{open})"))?.replace_all(filter, "!= null");
    let filter = Regex::new(&format!(r"(?:{open})\s*=="))?.replace_all(&filter, "null !=");
    let open = Regex::new(open)?;
    let mut rest = filter.as_ref();
    let mut widened = String::new();
    while let Some(start) = rest.find("select(") {
        let mut depth = 0;
        let close = rest[start..].find(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            c == ')' && depth == 0
        });
        let end = close.map_or(rest.len(), |close| start + close + 1);
        let condition = &rest[start..end];
        widened += &rest[..start];
        widened += if open.is_match(condition) {
            "select(true)"
        } else {
            condition
        };
        rest = &rest[end..];
    }
    Ok(widened + rest)
}

/// The file without the values that these [`paths_of`] name, or the keys that hold them. What is
/// left is the same before and after pretag writes. A path that jq refuses leaves out nothing.
pub fn without_values(text: &str, expressions: &Expressions) -> String {
    let Ok(root) = parse_json(text) else {
        return text.to_owned();
    };
    let document = Value::from(root.clone());
    let mut lookup = Lookup::new(&document);
    let mut paths = Vec::new();
    let mut for_jq = Vec::new();
    for (expression, (filter, variables)) in expressions {
        match lookup.paths(filter, variables) {
            Some(found) => paths.extend(found),
            None => for_jq.push(expression.as_str()),
        }
    }
    let document = document.to_string();
    // Apart, since a wildcard can break a filter that is sound with real values.
    let (open, exact): (Vec<_>, Vec<_>) = for_jq
        .into_iter()
        .partition(|text| wildcards::is_open(text));
    let batches = jq::in_batches(&open, &document).chain(jq::in_batches(&exact, &document));
    let answers = batches.flatten().flatten();
    let lists = answers.map(serde_json::from_value::<Vec<_>>);
    paths.extend(lists.flatten().flatten());
    let prepends = expressions.keys().any(|text| wildcards::is_open(text));
    without_paths(text, &root, paths, prepends)
}

/// `prepends` says that a key may be added in front of an object's first.
fn without_paths(text: &str, root: &Node, paths: Vec<Vec<Value>>, prepends: bool) -> String {
    let mut tree = Paths::default();
    paths.into_iter().for_each(|path| tree.insert(path));
    let mut cuts = Vec::new();
    if cut(text, root, &[&tree], prepends, &mut cuts) {
        cuts.extend([root.start()..root.start() + 1, root.end() - 1..root.end()]);
    }
    cuts.sort_by_key(|range| range.start);
    let mut rest = String::new();
    let mut from = 0;
    for range in cuts {
        rest += text.get(from..range.start).unwrap_or_default();
        from = from.max(range.end);
    }
    rest + &text[from..]
}

/// Paths that share their beginnings.
#[derive(Default)]
struct Paths {
    ends_here: bool,
    next: HashMap<Value, Paths>,
    /// The keys of `next` that hold wildcards.
    open: Vec<(Name, Value)>,
}

impl Paths {
    fn insert(&mut self, path: Vec<Value>) {
        let end = path.into_iter().fold(self, |paths, step| {
            let open = step.as_str().filter(|key| wildcards::is_open(key));
            if let Some(key) = open.filter(|_| !paths.next.contains_key(&step)) {
                paths.open.push((Name::new([key.to_owned()]), step.clone()));
            }
            paths.next.entry(step).or_default()
        });
        end.ends_here = true;
    }

    fn below<'a>(all: &[&'a Self], steps: &[Value]) -> Vec<&'a Self> {
        let mut below = Vec::new();
        for paths in all {
            let fits = |name: &Name| steps[0].as_str().is_some_and(|key| name.fits(key));
            let open = paths.open.iter().filter(|(name, _)| fits(name));
            let steps = steps.iter().chain(open.map(|(_, step)| step));
            below.extend(steps.filter_map(|step| paths.next.get(step)));
        }
        below
    }
}

/// Adds what pretag may have written within `node` to `cuts`, and says whether that is all of it.
fn cut(
    text: &str,
    node: &Node,
    paths: &[&Paths],
    prepends: bool,
    cuts: &mut Vec<Range<usize>>,
) -> bool {
    match node {
        _ if paths.is_empty() => false,
        Node::Array(array) => {
            for (at, element) in array.elements.iter().enumerate() {
                let from_end = at as i64 - array.elements.len() as i64;
                let below = Paths::below(paths, &[at.into(), from_end.into()]);
                cut(text, element, &below, prepends, cuts);
            }
            false
        }
        Node::Object(object) => {
            let mut whole = paths.iter().any(|paths| !paths.next.is_empty());
            let mut from = object.start() + 1;
            for property in &object.properties {
                let below = Paths::below(paths, &[property.name.as_str().into()]);
                // A comment before the key stays.
                let lead = text[from..property.start()].trim_end();
                let kept = if lead.trim() == "," { 0 } else { lead.len() };
                if cut(text, &property.value, &below, prepends, cuts) {
                    cuts.push(from + kept..property.end());
                } else {
                    cuts.extend((prepends && whole).then(|| from + kept..property.start()));
                    whole = false;
                }
                from = property.end();
            }
            whole
        }
        _ => {
            let is_set = paths.iter().any(|paths| paths.ends_here);
            cuts.extend(is_set.then(|| node.start()..node.end()));
            is_set
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn rest(text: &str, paths: Value) -> String {
        let paths = serde_json::from_value(paths).unwrap();
        without_paths(text, &parse_json(text).unwrap(), paths, false)
    }

    #[test]
    fn a_value_goes_with_its_key_and_with_the_objects_that_were_added_for_it() {
        let paths = json!([["compat", "cli"], ["rows", -1]]);
        for text in [
            r#"{"main": "a", "rows": [1, 2]}"#,
            r#"{"main": "a", "rows": [1, "pass"], "compat": {"cli":"pass"}}"#,
        ] {
            assert_eq!(rest(text, paths.clone()), r#"{"main": "a", "rows": [1, ]}"#);
        }
        assert_eq!(rest(r#"{"compat": {"cli": true}}"#, paths.clone()), "");
        for kept in [r#"{"compat": 1}"#, r#"{"compat": {"cli": {}}}"#] {
            assert_eq!(rest(kept, paths.clone()), kept);
        }
    }

    #[test]
    fn a_key_with_a_version_stands_for_every_release() {
        let text = r#"{"note": "x", /* why */ "v1.0": "pass", "v1.1": "fail"}"#;
        let paths = json!([[format!("v{VERSION}")]]);
        assert_eq!(rest(text, paths), r#"{"note": "x", /* why */}"#);
    }

    #[test]
    fn only_conditions_on_an_open_value_are_dropped() {
        let filter = "select(.a == $id and $v == .b) | select(.c | startswith($v)) | select(.d)";
        assert_eq!(
            widened(filter, r"\$v\b").unwrap(),
            "select(.a == $id and null != .b) | select(true) | select(.d)"
        );
    }
}
