//! Reads a JSON, TOML or YAML file as a flat list of its strings.

use jsonc_parser::{CollectOptions, ParseOptions, ast};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::leaf::StringLeaf;
use super::paths::extension;
use super::yaml;

/// How far from a version the words stand that say whose it is.
const NEARBY_BYTES: usize = 200;

/// The text of a JSON, TOML or YAML file, and the strings in it.
pub struct DataFile {
    pub text: String,
    pub leaves: Vec<StringLeaf>,
}

impl DataFile {
    /// Text in an unknown format has no strings, and neither has invalid JSON or TOML.
    pub fn parse(path: &str, text: String) -> Self {
        let leaves = match extension(path) {
            "json" | "jsonc" => json_leaves(&text),
            "toml" => toml_leaves(&text),
            "yaml" | "yml" => yaml::leaves(&text),
            "lock" if text.starts_with('{') => json_leaves(&text),
            "lock" if text.contains("[[package]]") => toml_leaves(&text),
            "lock" if text.contains("__metadata:") => yaml::leaves(&text),
            _ => Vec::new(),
        };
        Self { text, leaves }
    }

    /// The string at these keys. If a key is repeated, the last one counts.
    pub fn leaf_at(&self, keys: &[&str]) -> Option<&StringLeaf> {
        self.leaves.iter().rfind(|leaf| leaf.keys == keys)
    }

    /// What stands before and after this offset on its line, up to a limit for minified files.
    pub fn line_around(&self, offset: usize) -> (&str, &str) {
        let start = self
            .text
            .ceil_char_boundary(offset.saturating_sub(NEARBY_BYTES));
        let end = self.text.floor_char_boundary(offset + NEARBY_BYTES);
        let before = self.text[start..offset].rsplit('\n').next();
        let after = self.text[offset..end].split('\n').next();
        (before.unwrap_or_default(), after.unwrap_or_default())
    }

    /// In Maven's XML, the artifact whose `<version>` starts at this offset.
    pub fn artifact_before(&self, offset: usize) -> Option<&str> {
        let before = self.text[..offset].strip_suffix("<version>")?.trim_end();
        let (_, artifact) = before.strip_suffix("</artifactId>")?.rsplit_once('>')?;
        Some(artifact)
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
