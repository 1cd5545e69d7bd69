//! Finds the comments, such as `<!-- pretag:name -->`, that mark the blocks which pretag writes.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use regex::Regex;

/// Matches a marker in an HTML or MDX comment.
static MARKER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?:<!--|\{/\*)\s*(?<slash>/?)\s*(?i:pretag)(?<colon>:)\s*(?<name>[\w.+/-]+?)\s*(?:-->|\*/\})",
    )
    .expect("a valid pattern")
});

/// The first line of a page that pretag creates for a matrix. Fingerprints leave it out.
pub const MATRIX_TITLE: &str = "# Compatibility";
/// The heading above the markers that pretag adds for a matrix. Fingerprints leave it out.
pub const MATRIX_HEADING: &str = "## Release gates";

/// A comment that opens or closes a block.
pub struct Marker<'a> {
    pub name: &'a str,
    pub closes: bool,
    pub range: Range<usize>,
}

impl Marker<'_> {
    pub fn is_named(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }
}

/// Finds every marker of a file, except those that a Markdown page only quotes as code.
pub fn find_all<'a>(path: &str, text: &'a str) -> Vec<Marker<'a>> {
    let code = QuotedCode::find(path, text);
    MARKER
        .captures_iter(text)
        .filter_map(|found| {
            Some(Marker {
                name: found.name("name")?.as_str(),
                closes: !found["slash"].is_empty(),
                range: found.get(0)?.range(),
            })
        })
        .filter(|marker| !code.contains(marker.range.start))
        .collect()
}

/// Removes the blocks whose names `is_removed` accepts, along with their markers. What is left is
/// the same before and after pretag writes.
pub fn without_blocks(path: &str, text: &str, is_removed: impl Fn(&str) -> bool) -> String {
    let mut rest = String::new();
    let mut from = 0;
    for block in block_ranges(path, text, is_removed) {
        rest += &text[from..block.start];
        from = block.end;
    }
    rest += &text[from..];
    rest.trim_end().to_owned()
}

/// Undoes the adding of the blocks that `is_removed` accepts: removes each with its line, and with
/// the blank line that sets it apart. `text` must have LF line endings.
pub fn as_before_blocks(path: &str, text: &str, is_removed: impl Fn(&str) -> bool) -> String {
    let mut rest = String::new();
    let mut from = 0;
    for block in block_ranges(path, text, is_removed) {
        rest += &text[from..block.start];
        from = block.end;
        let after = &text[from..];
        if after.is_empty() && rest.ends_with("\n\n") {
            rest.truncate(rest.len() - 2);
        } else if after.starts_with('\n') && (rest.is_empty() || rest.ends_with('\n')) {
            from += 1;
            if rest.ends_with("\n\n") && (after == "\n" || after.starts_with("\n\n")) {
                rest.pop();
            }
        }
    }
    rest + &text[from..]
}

fn block_ranges(path: &str, text: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    for pair in find_all(path, text).windows(2) {
        let open = &pair[0];
        let close = &pair[1];
        let is_block = !open.closes && close.closes && close.is_named(open.name);
        if is_block && is_wanted(open.name) {
            ranges.push(open.range.start..close.range.end);
        }
    }
    ranges
}

/// Puts a backslash into anything in `text` that could be taken for a marker.
pub fn escape(text: &str) -> String {
    let mut escaped = String::new();
    let mut from = 0;
    for colon in MARKER
        .captures_iter(text)
        .filter_map(|found| found.name("colon"))
    {
        escaped += &text[from..colon.start()];
        escaped.push('\\');
        from = colon.start();
    }
    escaped + &text[from..]
}

/// Whether a marker with this name would be read back with the same name.
pub fn is_valid_name(name: &str) -> bool {
    let marker = format!("<!-- pretag:{name} -->");
    MARKER
        .captures(&marker)
        .is_some_and(|found| &found["name"] == name)
}

/// Whether the path ends in one of the extensions, in any letter case.
pub fn has_extension(path: &str, extensions: &[&str]) -> bool {
    let actual = Path::new(path).extension().unwrap_or_default();
    extensions
        .iter()
        .any(|extension| actual.eq_ignore_ascii_case(extension))
}

pub fn is_markdown(path: &str) -> bool {
    has_extension(
        path,
        &["md", "mdx", "markdown", "mdown", "mkd", "qmd", "rmd"],
    )
}

/// The fenced blocks and code spans of a Markdown page, in order.
pub struct QuotedCode(Vec<Range<usize>>);

impl QuotedCode {
    /// Finds nothing in a file that is not Markdown.
    pub fn find(path: &str, text: &str) -> Self {
        let mut ranges = Vec::new();
        if is_markdown(path) {
            for (event, range) in Parser::new(text).into_offset_iter() {
                if let Event::Code(_) | Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) =
                    event
                {
                    ranges.push(range);
                }
            }
        }
        Self(ranges)
    }

    pub fn contains(&self, offset: usize) -> bool {
        let next = self.0.partition_point(|range| range.end <= offset);
        self.0
            .get(next)
            .is_some_and(|range| range.contains(&offset))
    }
}
