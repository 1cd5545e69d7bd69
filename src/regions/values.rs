//! Removes from a JSON file the values that a `json` target may set.

use std::collections::HashMap;
use std::ops::Range;

use jsonc_parser::ast::{Object, Value as Node};
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};
use serde_json::Value;

use super::json_paths::PathExpressions;
use super::wildcards::{NamePattern, has_wildcard};
use crate::sys::jq::ValuePath;

/// Why a text is not JSON.
#[derive(Debug)]
pub struct JsonSyntaxError {
    pub offset: usize,
    pub message: String,
}

/// Parses JSON, with comments and trailing commas allowed.
pub fn parse_json(text: &str) -> Result<Node<'_>, JsonSyntaxError> {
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
    match parse_to_ast(text, &CollectOptions::default(), &options) {
        Ok(parsed) => parsed.value.ok_or_else(|| JsonSyntaxError {
            offset: 0,
            message: "it is empty".to_owned(),
        }),
        Err(error) => Err(JsonSyntaxError {
            offset: error.range().start,
            message: error.kind().to_string(),
        }),
    }
}

/// Removes the values that the expressions name, and the keys that hold them. What is left is the
/// same before and after pretag writes.
pub fn without_values(text: &str, expressions: &PathExpressions) -> String {
    let Ok(root) = parse_json(text) else {
        return text.to_owned();
    };
    let paths = expressions.find_paths(&Value::from(root.clone()).to_string());
    let remover = ValueRemover {
        text,
        may_prepend_keys: expressions.has_wildcard(),
        cuts: Vec::new(),
    };
    remover.remove(&root, paths)
}

/// Walks a document, and collects the ranges of its text that pretag may have written.
struct ValueRemover<'a> {
    text: &'a str,
    /// Whether pretag may add a key in front of an object's first, as it does with versions.
    may_prepend_keys: bool,
    cuts: Vec<Range<usize>>,
}

impl ValueRemover<'_> {
    fn remove(mut self, root: &Node, paths: Vec<ValuePath>) -> String {
        let mut tree = PathTree::default();
        for path in paths {
            tree.insert(path);
        }
        if self.cut_node(root, &[&tree]) {
            // The outer braces go too, so that nothing is left of a file that is all pretag's.
            self.cuts.push(root.start()..root.start() + 1);
            self.cuts.push(root.end() - 1..root.end());
        }
        self.cuts.sort_by_key(|cut| cut.start);
        let mut rest = String::new();
        let mut from = 0;
        for cut in self.cuts {
            // A cut that lies within an earlier one adds nothing.
            rest += self.text.get(from..cut.start).unwrap_or_default();
            from = from.max(cut.end);
        }
        rest + &self.text[from..]
    }

    /// Cuts what pretag may have written within `node`, and returns whether that is all of it.
    /// `trees` holds the rest of each path that leads to the node.
    fn cut_node(&mut self, node: &Node, trees: &[&PathTree]) -> bool {
        if trees.is_empty() {
            return false;
        }
        match node {
            Node::Array(array) => {
                for (index, element) in array.elements.iter().enumerate() {
                    let index_from_end = index as i64 - array.elements.len() as i64;
                    let subtrees: Vec<_> = trees
                        .iter()
                        .flat_map(|tree| [tree.child(index), tree.child(index_from_end)])
                        .flatten()
                        .collect();
                    self.cut_node(element, &subtrees);
                }
                // pretag never adds an array.
                false
            }
            Node::Object(object) => self.cut_object(object, trees),
            _ => {
                let is_set = trees.iter().any(|tree| tree.is_end);
                if is_set {
                    self.cuts.push(node.start()..node.end());
                }
                is_set
            }
        }
    }

    fn cut_object(&mut self, object: &Object, trees: &[&PathTree]) -> bool {
        // pretag adds an object only to hold the keys of a longer path.
        let mut is_all_cut = trees.iter().any(|tree| !tree.children.is_empty());
        let mut previous_end = object.start() + 1;
        for property in &object.properties {
            let subtrees: Vec<_> = trees
                .iter()
                .flat_map(|tree| tree.children_for_key(property.name.as_str()))
                .collect();
            // The comma and the space before a key go with it, but a comment there stays.
            let gap = self.text[previous_end..property.start()].trim_end();
            let cut_start = if gap.trim() == "," {
                previous_end
            } else {
                previous_end + gap.len()
            };
            if self.cut_node(&property.value, &subtrees) {
                self.cuts.push(cut_start..property.end());
            } else {
                // The first key that stays gains a comma when pretag puts another in front of it.
                if self.may_prepend_keys && is_all_cut {
                    self.cuts.push(cut_start..property.start());
                }
                is_all_cut = false;
            }
            previous_end = property.end();
        }
        is_all_cut
    }
}

/// A set of paths, stored so that they share their beginnings.
#[derive(Default)]
struct PathTree {
    /// Whether a path ends here.
    is_end: bool,
    /// The rest of the paths, by their next key or index.
    children: HashMap<Value, PathTree>,
    /// The keys of `children` that hold wildcards, each with the pattern that it stands for.
    wildcard_keys: Vec<(String, NamePattern)>,
}

impl PathTree {
    fn insert(&mut self, path: ValuePath) {
        let mut tree = self;
        for step in path {
            if let Some(key) = step.as_str()
                && has_wildcard(key)
                && !tree.children.contains_key(&step)
            {
                let pattern = NamePattern::new([key.to_owned()]);
                tree.wildcard_keys.push((key.to_owned(), pattern));
            }
            tree = tree.children.entry(step).or_default();
        }
        tree.is_end = true;
    }

    fn child(&self, step: impl Into<Value>) -> Option<&Self> {
        self.children.get(&step.into())
    }

    /// Returns the children under this very key, and under each wildcard that fits it.
    fn children_for_key(&self, key: &str) -> Vec<&Self> {
        let mut children: Vec<_> = self.child(key).into_iter().collect();
        for (wildcard_key, pattern) in &self.wildcard_keys {
            if pattern.matches(key) {
                children.extend(self.child(wildcard_key.as_str()));
            }
        }
        children
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::wildcards::ANY_VERSION;
    use super::*;

    fn without_paths(text: &str, paths: &Value) -> String {
        let remover = ValueRemover {
            text,
            may_prepend_keys: false,
            cuts: Vec::new(),
        };
        let paths = serde_json::from_value(paths.clone()).unwrap();
        remover.remove(&parse_json(text).unwrap(), paths)
    }

    #[test]
    fn a_value_goes_with_its_key_and_with_the_objects_that_were_added_for_it() {
        let paths = json!([["compat", "cli"], ["rows", -1]]);
        for text in [
            r#"{"main": "a", "rows": [1, 2]}"#,
            r#"{"main": "a", "rows": [1, "pass"], "compat": {"cli":"pass"}}"#,
        ] {
            assert_eq!(
                without_paths(text, &paths),
                r#"{"main": "a", "rows": [1, ]}"#
            );
        }
        assert_eq!(without_paths(r#"{"compat": {"cli": true}}"#, &paths), "");
        for kept in [r#"{"compat": 1}"#, r#"{"compat": {"cli": {}}}"#] {
            assert_eq!(without_paths(kept, &paths), kept);
        }
    }

    #[test]
    fn a_key_with_a_version_stands_for_every_release() {
        let text = r#"{"note": "x", /* why */ "v1.0": "pass", "v1.1": "fail"}"#;
        let paths = json!([[format!("v{ANY_VERSION}")]]);
        assert_eq!(without_paths(text, &paths), r#"{"note": "x", /* why */}"#);
    }
}
