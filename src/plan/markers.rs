//! Finds the part of a file that pretag owns.

use std::ops::Range;

use regex::Regex;

/// Removes a block with its markers. What is left is the same before and after pretag writes it.
pub fn without_block(text: &str, name: &str) -> String {
    let mut rest = text.to_owned();
    if let Some(block) = find(text, name) {
        rest.replace_range(block, "");
    }
    rest.trim_end().to_owned()
}

fn find(text: &str, name: &str) -> Option<Range<usize>> {
    let marker = |slash: &str| {
        let name = regex::escape(name);
        Regex::new(&format!(
            r"(<!--|\{{/\*)\s*{slash}pretag:{name}\s*(-->|\*/\}})"
        ))
        .ok()
    };
    let open = marker("")?.find(text)?;
    let close = marker("/")?.find_at(text, open.end())?;
    Some(open.start()..close.end())
}
