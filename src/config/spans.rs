//! Finds the part of the config's text that a path of keys leads to.

use std::ops::Range;

use toml::Spanned;
use toml::de::DeValue;

/// An entry of a table, or an item of a list.
struct TomlChild<'a> {
    /// The entry's key, or the item's index.
    key: String,
    /// What an error about this child underlines.
    span: Range<usize>,
    value: &'a Spanned<DeValue<'a>>,
}

/// Follows the path, skipping each part that cannot be found, and returns the span of the last
/// part that can.
pub fn locate<'a>(root: &'a DeValue<'a>, path: &[String]) -> Option<Range<usize>> {
    let mut span = None;
    let mut node = root;
    for part in path {
        let found = children(node)
            .into_iter()
            .find(|child| child.key == *part)
            .or_else(|| search(node, part))
            // A lane may have the value from an override instead of from its gate.
            .or_else(|| search(root.get("overrides")?.get_ref(), part));
        if let Some(child) = found {
            span = Some(child.span);
            node = child.value.get_ref();
        }
    }
    span
}

fn children<'a>(node: &'a DeValue<'a>) -> Vec<TomlChild<'a>> {
    match node {
        DeValue::Table(table) => table
            .iter()
            .map(|(key, value)| TomlChild {
                key: key.get_ref().to_string(),
                span: key.span(),
                value,
            })
            .collect(),
        DeValue::Array(items) => items
            .iter()
            .enumerate()
            .map(|(index, value)| TomlChild {
                key: index.to_string(),
                span: value.span(),
                value,
            })
            .collect(),
        _ => Vec::new(),
    }
}

/// The first string or key that equals `wanted`, at any depth below `node`.
fn search<'a>(node: &'a DeValue<'a>, wanted: &str) -> Option<TomlChild<'a>> {
    children(node).into_iter().find_map(|child| {
        if child.value.get_ref().as_str() == Some(wanted) {
            let span = child.value.span();
            Some(TomlChild { span, ..child })
        } else if node.is_table() && child.key == wanted {
            Some(child)
        } else {
            search(child.value.get_ref(), wanted)
        }
    })
}
