//! Finds the parts of a file that pretag owns.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use regex::Regex;

static MARKER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?:<!--|\{/\*)\s*(/?)\s*(?i:pretag)(:)\s*([\w.+/-]+?)\s*(?:-->|\*/\})";
    Regex::new(pattern).expect("a valid pattern")
});

/// The first line of a page that pretag makes for a matrix.
pub const MATRIX_TITLE: &str = "# Compatibility";
/// Stands above the markers that pretag adds for a matrix. Fingerprints leave out both lines.
pub const MATRIX_HEADING: &str = "## Release gates";

pub struct Marker<'a> {
    pub name: &'a str,
    pub closes: bool,
    pub range: Range<usize>,
}

/// Every marker of a file, but for those that a Markdown page only quotes as code.
pub fn all<'a>(path: &str, text: &'a str) -> Vec<Marker<'a>> {
    let code = if is_markdown(path) {
        code(text)
    } else {
        Vec::new()
    };
    let markers = MARKER.captures_iter(text).filter_map(|found| {
        Some(Marker {
            name: found.get(3)?.as_str(),
            closes: !found[1].is_empty(),
            range: found.get(0)?.range(),
        })
    });
    let markers = markers.filter(|marker| !is_within(&code, marker.range.start));
    markers.collect()
}

/// Removes blocks with their markers. What is left is the same before and after pretag writes.
pub fn without_blocks(path: &str, text: &str, is_ours: impl Fn(&str) -> bool) -> String {
    let mut rest = String::new();
    let mut from = 0;
    for pair in all(path, text).windows(2) {
        let open = &pair[0];
        let close = &pair[1];
        if !open.closes
            && close.closes
            && open.name.eq_ignore_ascii_case(close.name)
            && is_ours(open.name)
        {
            rest += &text[from..open.range.start];
            from = close.range.end;
        }
    }
    (rest + &text[from..]).trim_end().to_owned()
}

/// Makes sure that nothing in `text` can be taken for a marker.
pub fn defuse(text: &str) -> String {
    let mut defused = text.to_owned();
    let colons = MARKER.captures_iter(text).filter_map(|found| found.get(2));
    for colon in Vec::from_iter(colons).into_iter().rev() {
        defused.insert(colon.start(), '\\');
    }
    defused
}

pub fn is_name(name: &str) -> bool {
    let marker = format!("<!-- pretag:{name} -->");
    MARKER.captures(&marker).is_some_and(|m| &m[3] == name)
}

pub fn has_extension(path: &str, extensions: &[&str]) -> bool {
    let own = Path::new(path).extension().unwrap_or_default();
    extensions
        .iter()
        .any(|other| own.eq_ignore_ascii_case(other))
}

pub fn is_markdown(path: &str) -> bool {
    has_extension(
        path,
        &["md", "mdx", "markdown", "mdown", "mkd", "qmd", "rmd"],
    )
}

/// The fenced blocks and code spans of a Markdown page, in order.
pub fn code(text: &str) -> Vec<Range<usize>> {
    let events = Parser::new(text).into_offset_iter();
    let code = events.filter_map(|(event, range)| match event {
        Event::Code(_) | Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => Some(range),
        _ => None,
    });
    code.collect()
}

pub fn is_within(sorted: &[Range<usize>], at: usize) -> bool {
    let next = sorted.get(sorted.partition_point(|range| range.end <= at));
    next.is_some_and(|range| range.contains(&at))
}
