//! Finds what plain paths name in a document. jq would search all rows once for each lane.

use std::collections::HashMap;
use std::rc::Rc;

use serde_json::Value;

use super::plain::{Move, moves};
use crate::support::template::Variables;

/// Values with the keys and indexes that lead to them.
type Found<'a> = Rc<Vec<(Vec<Value>, &'a Value)>>;
/// By the texts under the keys that a `select` compares.
type Index<'a> = HashMap<Vec<&'a str>, Found<'a>>;

/// Remembers each beginning of a path, which most lanes share.
pub struct Lookup<'a> {
    found: Found<'a>,
    /// `None` stands for `[]`. A move that jq would refuse leads to no lookup.
    next: HashMap<Option<String>, Option<Lookup<'a>>>,
    indexes: HashMap<Vec<Vec<String>>, Option<Index<'a>>>,
    selected: HashMap<Vec<(Vec<String>, String)>, Lookup<'a>>,
}

impl<'a> Lookup<'a> {
    pub fn new(document: &'a Value) -> Self {
        Self::among(Rc::new(vec![(Vec::new(), document)]))
    }

    fn among(found: Found<'a>) -> Self {
        Self {
            found,
            next: HashMap::new(),
            indexes: HashMap::new(),
            selected: HashMap::new(),
        }
    }

    /// What `[path(filter)]` gives. `None` leaves it to jq: the filter is not plain, or may fail.
    pub fn paths(&mut self, filter: &str, variables: &Variables) -> Option<Vec<Vec<Value>>> {
        let mut moves = moves(filter, variables)?.into_iter();
        let end = moves.try_fold(self, |lookup, step| match step {
            Move::Key(key) => lookup.enter(Some(key)),
            Move::Each => lookup.enter(None),
            Move::Select(conditions) => lookup.select(conditions),
        })?;
        Some(end.found.iter().map(|(path, _)| path.clone()).collect())
    }

    fn enter(&mut self, key: Option<String>) -> Option<&mut Self> {
        let next = self.next.entry(key).or_insert_with_key(|key| {
            let mut found = Vec::new();
            for (path, value) in self.found.iter() {
                let mut add = |step, value| found.push(([&path[..], &[step]].concat(), value));
                match (key.as_deref(), value) {
                    (Some(key), _) => add(key.into(), member(value, key)?),
                    (None, Value::Array(items)) => {
                        (items.iter().enumerate()).for_each(|(at, item)| add(at.into(), item));
                    }
                    (None, Value::Object(members)) => {
                        members
                            .iter()
                            .for_each(|(key, item)| add(key.as_str().into(), item));
                    }
                    (None, _) => return None,
                }
            }
            Some(Self::among(Rc::new(found)))
        });
        next.as_mut()
    }

    fn select(&mut self, conditions: Vec<(Vec<String>, String)>) -> Option<&mut Self> {
        let compared = conditions.iter().map(|(keys, _)| keys.clone()).collect();
        let index = self.indexes.entry(compared).or_insert_with_key(|compared| {
            let mut index = Index::new();
            for (path, value) in self.found.iter() {
                let under = |keys: &Vec<String>| keys.iter().try_fold(*value, |v, k| member(v, k));
                let values = compared.iter().map(under).collect::<Option<Vec<_>>>()?;
                if let Some(texts) = values.into_iter().map(Value::as_str).collect() {
                    Rc::make_mut(index.entry(texts).or_default()).push((path.clone(), value));
                }
            }
            Some(index)
        });
        let texts: Vec<_> = conditions.iter().map(|(_, text)| text.as_str()).collect();
        let index: &Index = index.as_ref()?;
        let found = lookup(index, &texts).unwrap_or_default();
        Some(
            self.selected
                .entry(conditions)
                .or_insert_with(|| Self::among(found)),
        )
    }
}

fn lookup<'a: 't, 't>(index: &Index<'a>, texts: &[&'t str]) -> Option<Found<'a>> {
    let index: &HashMap<Vec<&'t str>, _> = index;
    index.get(texts).cloned()
}

fn member<'a>(value: &'a Value, key: &str) -> Option<&'a Value> {
    (value.is_object() || value.is_null()).then(|| &value[key])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::query::{Query, evaluate};
    use super::*;

    #[test]
    fn every_answer_is_that_of_jq() {
        let rows = json!([{"a": "x", "b": "y"}, {"a": "y"}, {"a": "x", "b": {"a": "x"}}, null]);
        let documents = [
            json!({"a": rows, "b": {"x": rows[0], "a": rows[2]}}),
            json!([rows[0], 1, rows[0]]),
            json!([{"a": 1}, {"a": ["x"]}, {"a": "x\n"}]),
            rows,
        ];
        let steps = [
            ".a",
            ".b[]",
            ".[]",
            ".[$v].a",
            r#".["b"]"#,
            "select(.a == $v)",
            r#"select("x\n" == .a)"#,
            r#"select(.a == $v and .b == "y").b"#,
            "select(.b.a == $v)",
            r#"select(.a == $v or .a == "y")"#,
        ];
        let variables = Variables::from([("v".to_owned(), "x".to_owned())]);
        let mut answered = 0;
        for document in &documents {
            let mut lookup = Lookup::new(document);
            let filters = (0..steps.len().pow(3)).map(|n| {
                let step = |place: u32| steps[n / steps.len().pow(place) % steps.len()];
                [step(0), step(1), step(2)].join(" | ")
            });
            let answers = filters.filter_map(|it| Some((lookup.paths(&it, &variables)?, it)));
            let (paths, filters): (Vec<_>, Vec<_>) = answers.unzip();
            let lists: Vec<_> = filters.iter().map(|it| format!("[path({it})]")).collect();
            for (lists, paths) in lists.chunks(50).zip(paths.chunks(50)) {
                let query = Query {
                    filter: format!("[{}]", lists.join(", ")),
                    variables: variables.clone(),
                    slurp: false,
                };
                let answer = evaluate(&query, document.to_string().as_bytes()).unwrap();
                assert_eq!(answer.trim(), json!(paths).to_string(), "{lists:?}");
            }
            answered += paths.iter().filter(|paths| !paths.is_empty()).count();
        }
        assert!(answered > 50, "{answered}");
    }
}
