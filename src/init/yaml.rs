//! Lists the scalars of a YAML file, each with its keys and its place in the text.

use std::ops::Range;

use saphyr_parser::{Event, Parser, ScalarStyle, Span};

use super::leaf::StringLeaf;

/// The scalars that have a value, up to the first mistake in the text. Aliases are not followed.
pub fn leaves(text: &str) -> Vec<StringLeaf> {
    // The parser counts characters, and a leaf's span counts bytes.
    let byte_offsets: Vec<_> = text
        .char_indices()
        .map(|(offset, _)| offset)
        .chain([text.len()])
        .collect();
    let mut leaves = Vec::new();
    let mut positions: Vec<YamlPosition> = Vec::new();
    for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
        match event {
            Event::MappingStart(..) => positions.push(YamlPosition::Key),
            Event::SequenceStart(..) => positions.push(YamlPosition::Item(0)),
            Event::MappingEnd | Event::SequenceEnd => {
                positions.pop();
                advance(&mut positions, "");
            }
            Event::Alias(_) => advance(&mut positions, ""),
            Event::Scalar(value, style, ..) => {
                let is_absent = value.is_empty() && style == ScalarStyle::Plain;
                if !is_absent && let Some(keys) = current_keys(&positions) {
                    let span = value_span(text, &byte_offsets, span, &value).unwrap_or_default();
                    leaves.push(StringLeaf {
                        keys,
                        value: value.to_string(),
                        span,
                    });
                }
                advance(&mut positions, &value);
            }
            _ => {}
        }
    }
    leaves
}

/// Where the parser is within one of the mappings or sequences that are open.
enum YamlPosition {
    Key,
    /// At the value of this key.
    Value(String),
    /// At the item with this index.
    Item(usize),
}

/// Moves past the node that has just ended. `text` is its text, or "" if it is no scalar.
fn advance(positions: &mut [YamlPosition], text: &str) {
    if let Some(position) = positions.last_mut() {
        *position = match position {
            YamlPosition::Key => YamlPosition::Value(text.to_owned()),
            YamlPosition::Value(_) => YamlPosition::Key,
            YamlPosition::Item(index) => YamlPosition::Item(*index + 1),
        };
    }
}

/// The keys that lead to the present node, or `None` if that node is itself part of a key.
fn current_keys(positions: &[YamlPosition]) -> Option<Vec<String>> {
    positions
        .iter()
        .map(|position| match position {
            YamlPosition::Key => None,
            YamlPosition::Value(key) => Some(key.clone()),
            YamlPosition::Item(index) => Some(index.to_string()),
        })
        .collect()
}

/// The bytes that spell the value, or `None` if escapes or folding make it differ from its text.
/// The parser's own span will not do, because after a quoted scalar it takes in a comment.
fn value_span(text: &str, byte_offsets: &[usize], span: Span, value: &str) -> Option<Range<usize>> {
    let span_start = *byte_offsets.get(span.start.index())?;
    let span_end = *byte_offsets.get(span.end.index())?;
    let start = span_start + text.get(span_start..span_end)?.find(value)?;
    Some(start..start + value.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Lists each leaf as `keys=value`, and checks that its span holds that value.
    fn describe(text: &str) -> String {
        let mut described = Vec::new();
        for leaf in leaves(text) {
            assert_eq!(text[leaf.span], leaf.value);
            described.push(format!("{}={}", leaf.keys.join("."), leaf.value));
        }
        described.join(" ")
    }

    #[test]
    fn yaml_keys_follow_the_indentation() {
        let text = "# a: 0\nversion: '1' # own\ndeps:\n- name: d\n  version: 2\n\n- name: e\nmore:\n  - x\nflow: [\"a/*\", b]\n";
        assert_eq!(
            describe(text),
            "version=1 deps.0.name=d deps.0.version=2 deps.1.name=e more.0=x flow.0=a/* flow.1=b"
        );
    }

    #[test]
    fn a_span_holds_just_the_value_after_wide_characters() {
        let text = "# café\nname: naïve ✓\ntag: \"latest\" # é 1.2.3\nversion: 2.0.0";
        assert_eq!(describe(text), "name=naïve ✓ tag=latest version=2.0.0");
    }

    #[test]
    fn aliases_and_absent_values_keep_the_keys_in_step() {
        let text = "a: &x 1\nb: *x\nc:\nd: [*x, 2]\ne: { f: 3 }\n";
        assert_eq!(describe(text), "a=1 d.1=2 e.f=3");
    }

    #[test]
    fn a_mistake_ends_the_list() {
        assert_eq!(describe("a: 1\nb: 2\nc: \"open\n"), "a=1 b=2");
    }
}
