//! Turns pretag's messages into what a reader sees.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use crate::support::ansi::escaped;
use crate::support::markdown::is_web_address;

/// A message, with what it has between backticks passed to `quoted` and the rest to `plain`.
fn spans(message: &str, plain: fn(&str) -> String, quoted: fn(&str) -> String) -> String {
    // With an odd number, one belongs to the user's text, and there is no telling which.
    if message.matches('`').count() % 2 == 1 {
        return plain(message);
    }
    let parts = message.split('`').zip([false, true].into_iter().cycle());
    parts
        .map(|(part, is_quoted)| match is_quoted {
            true if part.is_empty() => plain("``"),
            true => quoted(part),
            false => plain(part),
        })
        .collect()
}

pub fn as_markup(message: &str) -> String {
    spans(message, escaped, |code| {
        format!("<code>{}</code>", escaped(code))
    })
}

pub fn as_text(message: &str) -> String {
    spans(message, str::to_owned, |code| format!("“{code}”"))
}

/// pretag's own words, and the excerpt of output after them, whose backticks are the gate's.
pub fn before_excerpt(found: &str) -> (&str, &str) {
    let mut joints = found.match_indices(": ").map(|(at, _)| found.split_at(at));
    let outside = joints.find(|(lead, _)| lead.matches('`').count() % 2 == 0);
    outside.unwrap_or((found, ""))
}

/// Of a disclosure's Markdown, only code and links to the web become markup.
pub fn disclosure(markdown: &str) -> String {
    let mut is_linked = false;
    let pieces = Parser::new(markdown).map(|event| match event {
        Event::Code(code) => format!("<code>{}</code>", escaped(&code)),
        Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => escaped(&text),
        Event::Start(Tag::Link { dest_url, .. }) if is_web_address(&dest_url) => {
            is_linked = true;
            format!("<a href=\"{dest_url}\" rel=\"noreferrer\">")
        }
        Event::End(TagEnd::Link) if std::mem::take(&mut is_linked) => "</a>".to_owned(),
        _ => String::new(),
    });
    pieces.collect()
}

/// A key by which runs of digits sort as numbers, so that 3.9 comes before 3.13.
pub fn natural(text: &str) -> Vec<(usize, &[u8])> {
    let runs = text
        .as_bytes()
        .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| {
        if run[0].is_ascii_digit() {
            (run.iter().skip_while(|digit| **digit == b'0').count(), run)
        } else {
            (usize::MAX, run)
        }
    })
    .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paired_backticks_become_code() {
        assert_eq!(as_markup("a `<b>` c"), "a <code>&lt;b&gt;</code> c");
        assert_eq!(as_markup("`a`b` <i>"), "`a`b` &lt;i&gt;");
        assert_eq!(as_text("``x``"), "``x``");
        assert_eq!(before_excerpt("no `a: b`: `c`"), ("no `a: b`", ": `c`"));
    }

    #[test]
    fn a_disclosure_brings_no_markup_of_its_own() {
        assert_eq!(
            disclosure("`<a>` <b> [x](javascript:y) ![z](/z) [run](http://127.0.0.1/1)"),
            "<code>&lt;a&gt;</code> &lt;b&gt; x z \
             <a href=\"http://127.0.0.1/1\" rel=\"noreferrer\">run</a>"
        );
    }

    #[test]
    fn numbers_sort_by_their_value() {
        let rising = ["3.9", "3.13", "3.13t", "10", "py2", "py10"];
        assert!(rising.map(natural).is_sorted());
    }
}
