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
    /// Whether the string is at these keys, of which `*` stands for any.
    pub fn is_at(&self, keys: &[&str]) -> bool {
        self.keys.len() == keys.len()
            && self
                .keys
                .iter()
                .zip(keys)
                .all(|(key, &wanted)| wanted == "*" || key == wanted)
    }
}
