//! Recognises, by a page's comments, text that another tool generates and would overwrite.

use std::sync::LazyLock;

use regex::Regex;

use super::page::Page;
use crate::regions::markers::QuotedCode;
use crate::support::error::Result;
use crate::support::markdown::one_line;

/// A comment in HTML, in MDX, or written as a Markdown link definition.
static COMMENT: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"(?s)<!--(.*?)-->|\{/\*(.*?)\*/\}|\[//\]: # [("]([^\n]*)[)"]"#));
static START_WORD: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i)(^|[^a-z])(start|begin|beginning)s?($|[^a-z])|\[\[\[cog"));
static END_WORD: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i)^/|(^|[^a-z])(end|stop)s?($|[^a-z])|tocstop"));
static GENERATED_WARNING: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?i)(auto|machine).?generated|generated (by|from|with|file)|@generated|(is|was) generated|(do not|don't|never) (\w+ )?(edit|modify)",
    )
});
/// The comments of linters and includes, which mark regions that nothing rewrites.
static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?i)prettier|lint|spell|vale|dprint|mdformat|region|8<|release-please|pretag($|[^:])")
});
/// The comments that lay out a page. They are harmless unless they also speak of a generator.
static LAYOUT: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?i)(^|[^a-z])(tabs?|tabbed|columns?|layout|grid|accordion|collapse|collapsible|details|zone|moniker)($|[^a-z])",
    )
});

/// Only this many first words can make a comment an end marker, so that a sentence which happens
/// to hold "end" is not taken for one.
const MARKER_WORDS: usize = 6;
/// The most characters of a comment that an error quotes.
const QUOTE_LENGTH: usize = 160;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// Refuses to write at `offset` if that lies in a generated block or file.
pub fn refuse_if_generated(page: &Page, offset: usize) -> Result<()> {
    let Some(comment) = generator_comment(page, offset) else {
        return Ok(());
    };
    let quote: String = one_line(comment.text).chars().take(QUOTE_LENGTH).collect();
    let message = format!(
        "this lies in a generated block, which line {} marks with `{quote}`",
        page.line_number(comment.start)
    );
    Err(page.error(offset, message).remedy(
        "write to the generator's data with a `json` target, and run it with `[record] regenerate`; or, if nothing generates it, give the target `hand-kept = true`",
    ))
}

/// Finds the comment which says that the text at `offset` is generated.
fn generator_comment<'a>(page: &'a Page, offset: usize) -> Option<PageComment<'a>> {
    let mut unclosed: Vec<PageComment> = Vec::new();
    for comment in relevant_comments(page) {
        if !comment.is_end_marker() {
            unclosed.push(comment);
            continue;
        }
        let opener_index = unclosed
            .iter()
            .rposition(|opener| comment.closes_by_name(opener))
            .or_else(|| unclosed.iter().rposition(PageComment::may_open_block));
        if let Some(index) = opener_index {
            let opener = unclosed.remove(index);
            if opener.start < offset && offset < comment.start {
                return Some(opener);
            }
        }
    }
    unclosed
        .into_iter()
        .find(|comment| comment.warns_about(page, offset))
}

/// Returns the page's comments, except those that are quoted as code or known to be harmless.
fn relevant_comments<'a>(page: &'a Page) -> Vec<PageComment<'a>> {
    let code = QuotedCode::find(page.path, &page.text);
    COMMENT
        .captures_iter(&page.text)
        .filter_map(|found| {
            // Each kind of comment has a group of its own, and only one of them has matched.
            let text = found.iter().skip(1).flatten().next()?;
            Some(PageComment {
                start: found.get(0)?.start(),
                text: text.as_str().trim(),
            })
        })
        .filter(|comment| !code.contains(comment.start) && !comment.is_harmless())
        .collect()
}

struct PageComment<'a> {
    start: usize,
    /// The text between the comment's delimiters.
    text: &'a str,
}

impl PageComment<'_> {
    fn is_harmless(&self) -> bool {
        HARMLESS.is_match(self.text)
            || (LAYOUT.is_match(self.text) && !GENERATED_WARNING.is_match(self.text))
    }

    fn may_open_block(&self) -> bool {
        START_WORD.is_match(self.text) || GENERATED_WARNING.is_match(self.text)
    }

    /// Whether a word such as "end" comes early in the comment, and before any such as "start".
    fn is_end_marker(&self) -> bool {
        let first_words: Vec<_> = self.text.split_whitespace().take(MARKER_WORDS).collect();
        let first_words = first_words.join(" ");
        match (END_WORD.find(&first_words), START_WORD.find(&first_words)) {
            (Some(end_word), Some(start_word)) => end_word.start() < start_word.start(),
            (Some(_), None) => true,
            (None, _) => false,
        }
    }

    /// Whether this is `/name`, and the opener starts with that name.
    fn closes_by_name(&self, opener: &Self) -> bool {
        let Some(name) = self.text.strip_prefix('/') else {
            return false;
        };
        name.split_whitespace().next() == opener.text.split_whitespace().next()
    }

    /// Whether this comment, which has no end marker, warns against editing at `offset`. Such a
    /// warning speaks for the file that it heads, or else for the section that it is in.
    fn warns_about(&self, page: &Page, offset: usize) -> bool {
        if self.start >= offset || !GENERATED_WARNING.is_match(self.text) {
            return false;
        }
        let before = &page.text[..self.start];
        let heads_file = before.trim().is_empty()
            || (!before.contains("\n#") && self.text.to_lowercase().contains("file"));
        let section_start = page.text[..offset].rfind("\n#").unwrap_or(0);
        heads_file || self.start >= section_start
    }
}
