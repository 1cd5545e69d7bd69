//! The strings of a JSON, TOML or YAML file, each with its keys and its place in the text.

use std::ops::Range;

use jsonc_parser::ast;
use regex::Regex;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

#[derive(Default)]
pub struct Document {
    pub text: String,
    pub leaves: Vec<Leaf>,
}

pub struct Leaf {
    /// An array's keys are its indexes.
    pub keys: Vec<String>,
    pub value: String,
    /// With its quotes.
    pub span: Range<usize>,
}

impl Document {
    /// `format` is a file name's extension. A text that cannot be read has no leaves.
    pub fn parse(format: &str, text: String) -> Self {
        let mut document = Self::default();
        match format {
            "json" => {
                let parsed = jsonc_parser::parse_to_ast(&text, &<_>::default(), &<_>::default());
                if let Some(value) = parsed.ok().and_then(|parsed| parsed.value) {
                    document.add_json(Vec::new(), &value);
                }
            }
            "toml" => {
                if let Ok(table) = DeTable::parse(&text) {
                    let root = Spanned::new(table.span(), DeValue::Table(table.into_inner()));
                    document.add_toml(Vec::new(), &root);
                }
            }
            "yaml" | "yml" => document.add_yaml(&text),
            _ => {}
        }
        Self { text, ..document }
    }

    /// The leaves at these keys, of which `*` stands for any.
    pub fn all(&self, keys: &[&str]) -> Vec<&Leaf> {
        let fits = |leaf: &&Leaf| {
            let mut pairs = leaf.keys.iter().zip(keys);
            leaf.keys.len() == keys.len() && pairs.all(|(key, want)| key == want || *want == "*")
        };
        self.leaves.iter().filter(fits).collect()
    }

    pub fn values(&self, keys: &[&str]) -> Vec<&str> {
        let leaves = self.all(keys).into_iter();
        leaves.map(|leaf| leaf.value.as_str()).collect()
    }

    pub fn value(&self, keys: &[&str]) -> Option<&str> {
        self.values(keys).first().copied()
    }

    /// The value of `key` in the table that holds `leaf`.
    pub fn beside(&self, leaf: &Leaf, key: &str) -> Option<&str> {
        let (_, table) = leaf.keys.split_last()?;
        self.value(
            &table
                .iter()
                .map(String::as_str)
                .chain([key])
                .collect::<Vec<_>>(),
        )
    }

    fn add(&mut self, keys: Vec<String>, value: &str, span: Range<usize>) {
        let value = value.to_owned();
        self.leaves.push(Leaf { keys, value, span });
    }

    fn add_json(&mut self, keys: Vec<String>, value: &ast::Value) {
        match value {
            ast::Value::StringLit(text) => {
                self.add(keys, &text.value, text.range.start..text.range.end);
            }
            ast::Value::Object(object) => {
                for property in &object.properties {
                    self.add_json(below(&keys, property.name.as_str()), &property.value);
                }
            }
            ast::Value::Array(array) => {
                for (index, item) in array.elements.iter().enumerate() {
                    self.add_json(below(&keys, index), item);
                }
            }
            _ => {}
        }
    }

    fn add_toml(&mut self, keys: Vec<String>, value: &Spanned<DeValue>) {
        match value.get_ref() {
            DeValue::String(text) => self.add(keys, text, value.span()),
            DeValue::Table(table) => {
                for (key, item) in table.iter() {
                    self.add_toml(below(&keys, key.get_ref()), item);
                }
            }
            DeValue::Array(array) => {
                for (index, item) in array.iter().enumerate() {
                    self.add_toml(below(&keys, index), item);
                }
            }
            _ => {}
        }
    }

    /// Block style, and lists on one line. Anything else yields no version, which then still counts.
    fn add_yaml(&mut self, text: &str) {
        let line = r#"(?m)^( *)(- +)?(?:["']?([\w./@-]+)["']? *:(?: +|$))?(.*?) *(?:(?:^| )#.*)?$"#;
        let item = r#""[^"]*"|'[^']*'|[^\[\], ]+"#;
        let (Ok(line), Ok(item)) = (Regex::new(line), Regex::new(item)) else {
            return;
        };
        // Each open key with twice its column. An item gets one more, as it may stand right under its key.
        let mut open: Vec<(usize, String)> = Vec::new();
        for found in line.captures_iter(text) {
            let indent = found[1].len();
            let dash = found.get(2);
            let key = found.get(3);
            if dash.is_some() {
                let depth = 2 * indent + 1;
                let previous = open.iter().find(|(at, _)| *at == depth);
                let previous = previous.and_then(|(_, index)| index.parse::<usize>().ok());
                open.retain(|(at, _)| *at < depth);
                open.push((depth, previous.map_or(0, |index| index + 1).to_string()));
            }
            if let Some(key) = key {
                let depth = 2 * (indent + dash.map_or(0, |dash| dash.len()));
                open.retain(|(at, _)| *at < depth);
                open.push((depth, key.as_str().to_owned()));
            }
            let value = found.get(4).filter(|value| !value.is_empty());
            let Some(value) = value.filter(|_| dash.or(key).is_some()) else {
                continue;
            };
            let keys: Vec<_> = open.iter().map(|(_, key)| key.clone()).collect();
            if value.as_str().starts_with('[') {
                for (index, item) in item.find_iter(value.as_str()).enumerate() {
                    let span = value.start() + item.start()..value.start() + item.end();
                    self.add(below(&keys, index), unquoted(item.as_str()), span);
                }
            } else if !value.as_str().starts_with(['{', '#']) {
                self.add(keys, unquoted(value.as_str()), value.range());
            }
        }
    }
}

fn below(keys: &[String], key: impl ToString) -> Vec<String> {
    [keys, &[key.to_string()]].concat()
}

fn unquoted(text: &str) -> &str {
    text.trim_matches(['"', '\''])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn yaml_keys_follow_the_indentation() {
        let text = "# a: 0\nversion: '1' # own\ndeps:\n- name: d\n  version: 2\n\n- name: e\nmore:\n  - x\nflow: [\"a/*\", b]\n";
        let document = Document::parse("yaml", text.into());
        let leaves = document.leaves.iter();
        let leaves = leaves.map(|leaf| format!("{}={}", leaf.keys.join("."), leaf.value));
        assert_eq!(
            Vec::from_iter(leaves).join(" "),
            "version=1 deps.0.name=d deps.0.version=2 deps.1.name=e more.0=x flow.0=a/* flow.1=b"
        );
    }
}
