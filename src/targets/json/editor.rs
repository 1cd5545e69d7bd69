//! Sets values and adds keys in the text of a JSON file, in the style that the file has.

use std::collections::HashMap;
use std::ops::Range;

use indexmap::IndexMap;
use jsonc_parser::ast::{Array, Object, ObjectProp, Value as Node};
use jsonc_parser::common::Ranged;
use serde_json::{Map, Number, Value};

use crate::targets::order;
use crate::targets::page::Page;

/// Collects edits to a parsed JSON page, and then makes them all at once.
pub struct JsonEditor<'a> {
    page: &'a Page<'a>,
    /// Whether new keys go in version order, instead of last.
    pub sorts_new_keys: bool,
    /// The properties of each object that a path has led through, by the object's start. This
    /// saves searching a large object once for each lane.
    properties: HashMap<usize, PropertiesByName<'a>>,
    /// The new text for each range of the page. An empty range is an insertion.
    replacements: IndexMap<Range<usize>, String>,
    /// The keys to add to each object, by the object's start.
    additions: IndexMap<usize, NewKeys<'a>>,
}

/// A name has several properties if the object repeats it.
type PropertiesByName<'a> = HashMap<&'a str, Vec<&'a ObjectProp<'a>>>;

struct NewKeys<'a> {
    object: &'a Object<'a>,
    values: Map<String, Value>,
}

/// Why a path cannot be set, and where in the page it went wrong.
pub struct UnsettablePath {
    pub offset: usize,
    pub reason: &'static str,
}

fn refuse(node: &impl Ranged, reason: &'static str) -> Result<(), UnsettablePath> {
    Err(UnsettablePath {
        offset: node.start(),
        reason,
    })
}

impl<'a> JsonEditor<'a> {
    pub fn new(page: &'a Page<'a>) -> Self {
        Self {
            page,
            sorts_new_keys: false,
            properties: HashMap::new(),
            replacements: IndexMap::new(),
            additions: IndexMap::new(),
        }
    }

    /// Sets the value at `path` below `node` to `text`.
    pub fn set(
        &mut self,
        node: &'a Node<'a>,
        path: &[Value],
        text: &str,
    ) -> Result<(), UnsettablePath> {
        match (node, path) {
            (Node::Object(_) | Node::Array(_), []) => refuse(node, "it is an object or an array"),
            // An equal string stays as it is spelled, escapes and all.
            (Node::StringLit(old), []) if old.value == text => Ok(()),
            (_, []) => {
                self.replacements
                    .insert(node.start()..node.end(), literal_like(node, text));
                Ok(())
            }
            (Node::Array(array), [Value::Number(index), rest @ ..]) => {
                match element(array, index) {
                    Some(element) => self.set(element, rest, text),
                    None => refuse(node, "the array has no such element"),
                }
            }
            (Node::Object(object), [Value::String(key), rest @ ..]) => {
                match *self.properties_named(object, key) {
                    [] => self.add_key(object, path, text),
                    [property] => self.set(&property.value, rest, text),
                    [_, repeated, ..] => refuse(repeated, "ambiguous, as its key is there twice"),
                }
            }
            _ => refuse(node, "the file has nothing there to hold it"),
        }
    }

    fn properties_named(&mut self, object: &'a Object<'a>, name: &str) -> &[&'a ObjectProp<'a>] {
        let by_name = self.properties.entry(object.start()).or_insert_with(|| {
            let mut by_name = PropertiesByName::new();
            for property in &object.properties {
                by_name
                    .entry(property.name.as_str())
                    .or_default()
                    .push(property);
            }
            by_name
        });
        by_name.get(name).map(Vec::as_slice).unwrap_or_default()
    }

    fn add_key(
        &mut self,
        object: &'a Object<'a>,
        path: &[Value],
        text: &str,
    ) -> Result<(), UnsettablePath> {
        let new_keys = self.additions.entry(object.start()).or_insert(NewKeys {
            object,
            values: Map::new(),
        });
        if insert_nested(&mut new_keys.values, path, text) {
            Ok(())
        } else {
            refuse(object, "only an object's keys can be added")
        }
    }

    /// Returns the page's text with every edit made.
    pub fn finish(mut self) -> String {
        for new_keys in std::mem::take(&mut self.additions).into_values() {
            self.insert_keys(new_keys);
        }
        self.replacements
            .sort_by(|a, _, b, _| a.start.cmp(&b.start));
        let mut text = String::new();
        let mut from = 0;
        for (range, replacement) in &self.replacements {
            text += &self.page.text[from..range.start];
            text += replacement;
            from = range.end;
        }
        text + &self.page.text[from..]
    }

    fn insert_keys(&mut self, NewKeys { object, values }: NewKeys) {
        let old = &object.properties;
        let KeySpacing { comma, colon } = KeySpacing::detect(self.page, object);
        let old_names = old.iter().map(|property| property.name.as_str());
        let names: Vec<_> = old_names.chain(values.keys().map(String::as_str)).collect();
        let order = if self.sorts_new_keys {
            order::json_keys(&names, old.len())
        } else {
            (0..names.len()).collect()
        };

        let mut previous_old = None;
        for (position, index) in order.into_iter().enumerate() {
            if let Some(property) = old.get(index) {
                previous_old = Some(property);
                continue;
            }
            let name = names[index];
            let value = if self.sorts_new_keys {
                with_sorted_keys(&values[name])
            } else {
                values[name].clone()
            };
            let property = format!("{}{colon}{value}", Value::from(name));
            let (offset, insertion) = match (previous_old, old.first()) {
                (Some(previous), _) => (previous.end(), format!("{comma}{property}")),
                (None, Some(first)) => (first.start(), format!("{property}{comma}")),
                (None, None) if position == 0 => (object.start() + 1, property),
                (None, None) => (object.start() + 1, format!("{comma}{property}")),
            };
            self.replacements
                .entry(offset..offset)
                .or_default()
                .push_str(&insertion);
        }
    }
}

/// An object's separators, each with the white space that follows it.
struct KeySpacing {
    comma: String,
    colon: &'static str,
}

impl KeySpacing {
    /// Copies the spacing of the object's last key.
    fn detect(page: &Page, object: &Object) -> Self {
        let mut spacing = Self {
            comma: ", ".to_owned(),
            colon: ": ",
        };
        let Some(last) = object.properties.last() else {
            return spacing;
        };
        let before = &page.text[..last.start()];
        let space_before = &before[before.trim_end().len()..];
        if let Some((_, indent)) = space_before.rsplit_once('\n') {
            spacing.comma = format!(",{}{indent}", page.line_ending(object.start()));
        } else if !page.text[last.name.end()..last.value.start()].ends_with(' ') {
            spacing.comma = ",".to_owned();
            spacing.colon = ":";
        }
        spacing
    }
}

/// Spells `text` as JSON. A boolean or a number stays one if the text allows; all else is a string.
fn literal_like(old: &Node, text: &str) -> String {
    match (old, serde_json::from_str(text)) {
        (Node::BooleanLit(_), Ok(Value::Bool(_))) | (Node::NumberLit(_), Ok(Value::Number(_))) => {
            text.trim().to_owned()
        }
        _ => Value::from(text).to_string(),
    }
}

/// A negative index counts from the end, as in jq.
fn element<'a>(array: &'a Array<'a>, index: &Number) -> Option<&'a Node<'a>> {
    let mut index = index.as_i64()?;
    if index < 0 {
        index += array.elements.len() as i64;
    }
    array.elements.get(usize::try_from(index).ok()?)
}

/// Inserts `text` at `path`, with a new object for each key on the way. Returns false if the path
/// has an array index, or if another new value is in its way.
fn insert_nested(object: &mut Map<String, Value>, path: &[Value], text: &str) -> bool {
    let [Value::String(key), rest @ ..] = path else {
        return false;
    };
    let entry = object.entry(key);
    if rest.is_empty() {
        return entry.or_insert(text.into()).is_string();
    }
    match entry.or_insert(Map::new().into()) {
        Value::Object(inner) => insert_nested(inner, rest, text),
        _ => false,
    }
}

/// Puts the keys of a new value's objects in version order.
fn with_sorted_keys(value: &Value) -> Value {
    let Value::Object(object) = value else {
        return value.clone();
    };
    let keys: Vec<_> = object.keys().map(String::as_str).collect();
    order::json_keys(&keys, 0)
        .into_iter()
        .map(|index| (keys[index], with_sorted_keys(&object[keys[index]])))
        .collect()
}
