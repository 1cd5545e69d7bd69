//! Writes JSON for a job's output without braces or brackets.
//!
//! The runner masks each line of a secret by itself, and drops an output that holds a mask. So one
//! secret that is indented JSON would drop every output with a brace in it. It masks a
//! line's URL encoding too, which is how a lane's id spells a bracket, so `%` is escaped as well.

use serde_json::Value;

/// Each bracket of JSON, and what stands for it in an output.
const STAND_INS: [(char, char); 4] = [('{', '('), ('}', ')'), ('[', '<'), (']', '>')];

/// The items of a JSON array without its brackets, which the workflow puts back for `fromJSON`.
pub fn array_items(items: &[String]) -> String {
    let quoted: Vec<_> = items
        .iter()
        .map(|item| Value::from(item.as_str()).to_string())
        .collect();
    let mut text = quoted.join(",").replace('%', &json_escape('%'));
    for (bracket, _) in STAND_INS {
        text = text.replace(bracket, &json_escape(bracket));
    }
    text
}

/// Swaps the brackets of a JSON text for others, which leaves it readable in a log.
pub fn hide_brackets(json: &str) -> String {
    let mut text = json.replace('%', &json_escape('%'));
    for (bracket, stand_in) in STAND_INS {
        // A stand-in that is there already lies inside a string, where an escape means the same.
        text = text
            .replace(stand_in, &json_escape(stand_in))
            .replace(bracket, &stand_in.to_string());
    }
    text
}

/// Undoes [`hide_brackets`].
pub fn restore_brackets(text: &str) -> String {
    let mut json = text.to_owned();
    for (bracket, stand_in) in STAND_INS {
        json = json.replace(stand_in, &bracket.to_string());
    }
    json
}

fn json_escape(c: char) -> String {
    format!("\\u{:04x}", u32::from(c))
}
