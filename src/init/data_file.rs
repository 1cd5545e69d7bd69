//! Reads a JSON, TOML or YAML file as a flat list of its strings.

use jsonc_parser::{CollectOptions, ParseOptions, ast};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::leaf::StringLeaf;
use super::yaml;

/// The text of a JSON, TOML or YAML file, and the strings in it.
pub struct DataFile {
    pub text: String,
    pub leaves: Vec<StringLeaf>,
}

impl DataFile {
    /// `format` is a file name's extension. Text in an unknown format has no strings, and neither
    /// has invalid JSON or TOML.
    pub fn parse(format: &str, text: String) -> Self {
        let leaves = match format {
            "json" => json_leaves(&text),
            "toml" => toml_leaves(&text),
            "yaml" | "yml" => yaml::leaves(&text),
            _ => Vec::new(),
        };
        Self { text, leaves }
    }

    /// The strings at these keys, of which `*` stands for any.
    pub fn leaves_at(&self, keys: &[&str]) -> Vec<&StringLeaf> {
        self.leaves.iter().filter(|leaf| leaf.is_at(keys)).collect()
    }

    /// The values of [`Self::leaves_at`].
    pub fn values(&self, keys: &[&str]) -> Vec<&str> {
        self.leaves_at(keys)
            .into_iter()
            .map(|leaf| leaf.value.as_str())
            .collect()
    }

    /// The first of [`Self::values`].
    pub fn value(&self, keys: &[&str]) -> Option<&str> {
        self.values(keys).first().copied()
    }

    /// The value of `key` in the table that `table_keys` lead to.
    pub fn value_in(&self, table_keys: &[String], key: &str) -> Option<&str> {
        let keys: Vec<_> = table_keys.iter().map(String::as_str).chain([key]).collect();
        self.value(&keys)
    }

    /// The value of `key` in the table that holds `leaf`.
    pub fn value_beside(&self, leaf: &StringLeaf, key: &str) -> Option<&str> {
        let (_, table_keys) = leaf.keys.split_last()?;
        self.value_in(table_keys, key)
    }
}

fn json_leaves(text: &str) -> Vec<StringLeaf> {
    let mut leaves = Vec::new();
    if let Ok(parsed) =
        jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &ParseOptions::default())
        && let Some(root) = parsed.value
    {
        collect_json(&root, Vec::new(), &mut leaves);
    }
    leaves
}

fn collect_json(value: &ast::Value, keys: Vec<String>, leaves: &mut Vec<StringLeaf>) {
    match value {
        ast::Value::StringLit(string) => leaves.push(StringLeaf {
            keys,
            value: string.value.to_string(),
            span: string.range.start..string.range.end,
        }),
        ast::Value::Object(object) => {
            for property in &object.properties {
                collect_json(
                    &property.value,
                    with_key(&keys, property.name.as_str()),
                    leaves,
                );
            }
        }
        ast::Value::Array(array) => {
            for (index, item) in array.elements.iter().enumerate() {
                collect_json(item, with_key(&keys, index), leaves);
            }
        }
        _ => {}
    }
}

fn toml_leaves(text: &str) -> Vec<StringLeaf> {
    let mut leaves = Vec::new();
    if let Ok(table) = DeTable::parse(text) {
        let root = Spanned::new(table.span(), DeValue::Table(table.into_inner()));
        collect_toml(&root, Vec::new(), &mut leaves);
    }
    leaves
}

fn collect_toml(value: &Spanned<DeValue>, keys: Vec<String>, leaves: &mut Vec<StringLeaf>) {
    match value.get_ref() {
        DeValue::String(string) => leaves.push(StringLeaf {
            keys,
            value: string.to_string(),
            span: value.span(),
        }),
        DeValue::Table(table) => {
            for (key, item) in table.iter() {
                collect_toml(item, with_key(&keys, key.get_ref()), leaves);
            }
        }
        DeValue::Array(array) => {
            for (index, item) in array.iter().enumerate() {
                collect_toml(item, with_key(&keys, index), leaves);
            }
        }
        _ => {}
    }
}

fn with_key(keys: &[String], key: impl ToString) -> Vec<String> {
    [keys, &[key.to_string()]].concat()
}
