//! One string of a JSON, TOML or YAML file.

use std::ops::Range;

/// A string of a data file, with the keys that lead to it and its place in the text.
pub struct StringLeaf {
    /// The keys from the top of the file. In a list, an item's key is its index.
    pub keys: Vec<String>,
    pub value: String,
    /// The bytes of the text that hold the string. In JSON and TOML they include its quotes.
    pub span: Range<usize>,
}

impl StringLeaf {
    pub fn key(&self) -> &str {
        self.keys.last().map_or("", String::as_str)
    }

    /// The keys of the table or list that holds the string.
    pub fn table_keys(&self) -> &[String] {
        self.keys.split_last().map_or(&[], |(_, table)| table)
    }

    /// Whether the string says what its file asks of a package.
    pub fn is_of_dependency(&self) -> bool {
        self.keys.iter().any(|key| {
            let key = key.to_lowercase();
            key.contains("dependenc") || key.starts_with("require")
        })
    }

    /// Where the value starts in the text, unless it is written with escapes.
    pub fn value_offset(&self, text: &str) -> Option<usize> {
        Some(self.span.start + text.get(self.span.clone())?.find(&self.value)?)
    }
}
