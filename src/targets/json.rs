//! Changes the values that jq paths name in a JSON file, and no other byte.

use std::collections::HashMap;
use std::ops::Range;

use indexmap::IndexMap;
use jsonc_parser::ast::{Object, ObjectProp, Value as Node};
use jsonc_parser::common::Ranged;
use serde_json::{Map, Value};

use super::claim::{Claim, settle};
use super::order;
use super::page::Page;
use crate::regions::parse_json;
use crate::support::error::{Error, Result};
use crate::support::template::Variables;
use crate::sys::jq::{self, Lookup};

pub struct Assignment {
    pub filter: String,
    /// The `$names` that it mentions.
    pub variables: Variables,
    /// `None` only checks that the filter compiles.
    pub claim: Option<Claim>,
    /// Whether the path is that of one release or upstream version.
    pub is_versioned: bool,
}

impl Assignment {
    fn expression(&self) -> String {
        let bind =
            |(name, value): (&String, &String)| format!("{} as ${name} | ", Value::from(&**value));
        let bindings: String = self.variables.iter().map(bind).collect();
        let paths = format!("[path({}\n)]", self.filter);
        match self.claim {
            Some(_) => format!("({bindings}{paths})"),
            None => format!("({bindings}if false then {paths} else [] end)"),
        }
    }

    fn describe(&self) -> String {
        let values = self
            .variables
            .iter()
            .map(|(name, value)| format!(" with ${name} = {value:?}"));
        format!("`{}`{}", self.filter, values.collect::<String>())
    }
}

pub fn apply(page: &mut Page, assignments: &[Assignment]) -> Result<()> {
    let root = parse(page)?;

    let mut expressions: IndexMap<String, Vec<&Assignment>> = IndexMap::new();
    for assignment in assignments {
        expressions
            .entry(assignment.expression())
            .or_default()
            .push(assignment);
    }
    let mut claims: IndexMap<Vec<Value>, Vec<&Claim>> = IndexMap::new();
    let answers = paths(&root, &expressions).map_err(|why| {
        let remedy =
            "each key of `set` is a jq path, such as `.rows[] | select(.id == $id) | .status`";
        Error::usage(why).at(page.path).remedy(remedy)
    })?;
    for (sharing, paths) in expressions.values().zip(answers) {
        let own = || {
            sharing
                .iter()
                .filter_map(|assignment| assignment.claim.as_ref())
        };
        if paths.is_empty() && own().any(|claim| claim.text.is_some()) {
            return Err(
                Error::usage(format!("{} selects nothing", sharing[0].describe()))
                    .at(page.path)
                    .remedy(
                        "add that entry to the file, or narrow the target with `gates` or `where`",
                    ),
            );
        }
        for path in paths {
            claims.entry(path).or_default().extend(own());
        }
    }

    let mut editor = Editor {
        page,
        properties: HashMap::new(),
        splices: IndexMap::new(),
        additions: IndexMap::new(),
        sorts: assignments.iter().any(|assignment| assignment.is_versioned),
    };
    for (path, claims) in &claims {
        if let Some(text) = settle(claims) {
            editor.set(&root, path, text).map_err(|(at, why)| {
                let refusal = page.error(
                    at,
                    format!("cannot set {}: {why}", Value::from(path.clone())),
                );
                refusal.remedy("make the path name one string, number, boolean or new key")
            })?;
        }
    }
    let mut splices = editor.finish();
    splices.sort_by_key(|(range, _)| range.start);
    let mut text = String::new();
    let mut from = 0;
    for (range, new) in splices {
        text.extend([&page.text[from..range.start], &new]);
        from = range.end;
    }
    page.text = text + &page.text[from..];
    Ok(())
}

/// What each expression names. jq is asked only for those that are not plain.
fn paths(
    root: &Node,
    expressions: &IndexMap<String, Vec<&Assignment>>,
) -> Result<Vec<Vec<Vec<Value>>>, String> {
    let document = Value::from(root.clone());
    let mut lookup = Lookup::new(&document);
    let mut answers = Vec::new();
    let mut for_jq = Vec::new();
    for (index, (expression, sharing)) in expressions.iter().enumerate() {
        let found = lookup.paths(&sharing[0].filter, &sharing[0].variables);
        for_jq.extend(found.is_none().then_some((index, expression.as_str())));
        answers.push(
            found
                .filter(|_| sharing[0].claim.is_some())
                .unwrap_or_default(),
        );
    }
    let document = document.to_string();
    let (indexes, for_jq): (Vec<_>, Vec<_>) = for_jq.into_iter().unzip();
    let outputs = jq::in_batches(&for_jq, &document).collect::<Result<Vec<_>, _>>()?;
    for (index, output) in indexes.into_iter().zip(outputs.into_iter().flatten()) {
        answers[index] = serde_json::from_value(output).unwrap_or_default();
    }
    Ok(answers)
}

fn parse<'a>(page: &'a Page) -> Result<Node<'a>> {
    parse_json(&page.text).map_err(|(at, why)| {
        let refusal = page.error(at, format!("not JSON: {why}"));
        refusal.remedy("correct the file: it must hold one JSON value")
    })
}

struct Editor<'a> {
    page: &'a Page<'a>,
    /// Those of each object that a path has led through, by where it starts and by their name.
    properties: HashMap<usize, HashMap<&'a str, Vec<&'a ObjectProp<'a>>>>,
    splices: IndexMap<Range<usize>, String>,
    /// The new keys of each object, by where it starts.
    additions: IndexMap<usize, (&'a Object<'a>, Map<String, Value>)>,
    /// Whether new keys go in version order, not last.
    sorts: bool,
}

impl<'a> Editor<'a> {
    /// A refusal has the byte at which the path went wrong.
    fn set(
        &mut self,
        node: &'a Node<'a>,
        path: &[Value],
        text: &str,
    ) -> Result<(), (usize, &'static str)> {
        let refuse = |why| Err((node.start(), why));
        match (node, path) {
            (Node::Object(_) | Node::Array(_), []) => refuse("it is an object or an array"),
            (Node::StringLit(old), []) if old.value == text => Ok(()),
            (_, []) => {
                // A boolean or a number stays one, if the new text can.
                let keeps_type = matches!(
                    (node, serde_json::from_str(text)),
                    (Node::BooleanLit(_), Ok(Value::Bool(_)))
                        | (Node::NumberLit(_), Ok(Value::Number(_)))
                );
                let new = if keeps_type {
                    text.trim().to_owned()
                } else {
                    Value::from(text).to_string()
                };
                self.splices.insert(node.start()..node.end(), new);
                Ok(())
            }
            (Node::Array(array), [Value::Number(index), rest @ ..]) => {
                let from_end = |index: i64| {
                    if index < 0 {
                        index + array.elements.len() as i64
                    } else {
                        index
                    }
                };
                let index = index
                    .as_i64()
                    .and_then(|index| usize::try_from(from_end(index)).ok());
                match index.and_then(|index| array.elements.get(index)) {
                    Some(element) => self.set(element, rest, text),
                    None => refuse("the array has no such element"),
                }
            }
            (Node::Object(object), [Value::String(key), rest @ ..]) => {
                let properties = self.properties.entry(object.start()).or_insert_with(|| {
                    let mut by_name = HashMap::<_, Vec<_>>::new();
                    for property in &object.properties {
                        by_name
                            .entry(property.name.as_str())
                            .or_default()
                            .push(property);
                    }
                    by_name
                });
                let mut named = properties.get(key.as_str()).into_iter().flatten().copied();
                match (named.next(), named.next()) {
                    (Some(_), Some(again)) => {
                        Err((again.start(), "ambiguous, as its key is there twice"))
                    }
                    (Some(property), None) => self.set(&property.value, rest, text),
                    (None, _) => {
                        let (_, new) = self
                            .additions
                            .entry(object.start())
                            .or_insert((object, Map::new()));
                        add(new, path, text)
                            .ok_or((node.start(), "only an object's keys can be added"))
                    }
                }
            }
            _ => refuse("the file has nothing there to hold it"),
        }
    }

    /// New keys are spaced as the last one is.
    fn finish(mut self) -> Vec<(Range<usize>, String)> {
        let text = &self.page.text;
        for (start, (object, new)) in self.additions {
            let (lead, colon) = match object.properties.last() {
                Some(last) => {
                    let before = &text[..last.start()];
                    match before[before.trim_end().len()..].rsplit_once('\n') {
                        Some((_, indent)) => {
                            (format!(",{}{indent}", self.page.newline(start)), ": ")
                        }
                        None if text[last.name.end()..last.value.start()].ends_with(' ') => {
                            (", ".to_owned(), ": ")
                        }
                        None => (",".to_owned(), ":"),
                    }
                }
                None => (", ".to_owned(), ": "),
            };
            let old = &object.properties;
            let new = Vec::from_iter(new);
            let names = old.iter().map(|property| property.name.as_str());
            let names: Vec<_> = names
                .chain(new.iter().map(|(key, _)| key.as_str()))
                .collect();
            let order = if self.sorts {
                order::keys(&names, old.len())
            } else {
                Vec::from_iter(0..names.len())
            };
            let mut behind = None;
            for (position, index) in order.into_iter().enumerate() {
                let Some((key, value)) = index.checked_sub(old.len()).map(|index| &new[index])
                else {
                    behind = Some(old[index].end());
                    continue;
                };
                let value = if self.sorts {
                    sorted(value)
                } else {
                    value.clone()
                };
                let pair = format!("{}{colon}{value}", Value::from(key.as_str()));
                let (at, addition) = match (behind, old.first()) {
                    (Some(at), _) => (at, format!("{lead}{pair}")),
                    (None, Some(first)) => (first.start(), pair + &lead),
                    (None, None) if position == 0 => (start + 1, pair),
                    (None, None) => (start + 1, format!("{lead}{pair}")),
                };
                self.splices.entry(at..at).or_default().push_str(&addition);
            }
        }
        self.splices.into_iter().collect()
    }
}

fn sorted(value: &Value) -> Value {
    let Value::Object(object) = value else {
        return value.clone();
    };
    let keys: Vec<_> = object.keys().map(String::as_str).collect();
    let order = order::keys(&keys, 0).into_iter();
    Value::from_iter(order.map(|at| (keys[at], sorted(&object[keys[at]]))))
}

fn add(object: &mut Map<String, Value>, path: &[Value], text: &str) -> Option<()> {
    let (key, rest) = path.split_first()?;
    let entry = object.entry(key.as_str()?);
    match rest {
        [] => entry.or_insert(text.into()).is_string().then_some(()),
        _ => add(
            entry.or_insert(Map::new().into()).as_object_mut()?,
            rest,
            text,
        ),
    }
}
