//! Turns the backticks and Markdown in pretag's messages into what a reader sees.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use crate::support::ansi::escaped;
use crate::support::markdown::is_web_address;

/// A message as HTML, in which text between backticks is code.
pub fn message_as_html(message: &str) -> String {
    render_message(message, escaped, |code| {
        format!("<code>{}</code>", escaped(code))
    })
}

/// A message as plain text, in which text between backticks stands in quotation marks.
pub fn message_as_text(message: &str) -> String {
    render_message(message, str::to_owned, |code| format!("“{code}”"))
}

/// Renders the parts of a message that are between backticks with `code`, and the rest with `plain`.
fn render_message(message: &str, plain: fn(&str) -> String, code: fn(&str) -> String) -> String {
    // If a backtick is unpaired, one of them belongs to the user's text, and nothing tells which.
    if has_unpaired_backtick(message) {
        return plain(message);
    }
    let mut rendered = String::new();
    for (index, part) in message.split('`').enumerate() {
        let is_between_backticks = index % 2 == 1;
        if !is_between_backticks {
            rendered += &plain(part);
        } else if part.is_empty() {
            rendered += &plain("``");
        } else {
            rendered += &code(part);
        }
    }
    rendered
}

fn has_unpaired_backtick(text: &str) -> bool {
    text.matches('`').count() % 2 == 1
}

/// Splits a message into pretag's own words and the excerpt of output that follows them. The
/// excerpt starts with its colon, and any backticks in it are the gate's.
pub fn split_off_excerpt(message: &str) -> (&str, &str) {
    message
        .match_indices(": ")
        .map(|(index, _)| message.split_at(index))
        .find(|(words, _)| !has_unpaired_backtick(words))
        .unwrap_or((message, ""))
}

/// A disclosure as HTML. Of its Markdown, only code and links to the web become markup.
pub fn disclosure_as_html(markdown: &str) -> String {
    let mut html = String::new();
    let mut is_in_link = false;
    for event in Parser::new(markdown) {
        match event {
            Event::Code(code) => html += &format!("<code>{}</code>", escaped(&code)),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                html += &escaped(&text)
            }
            Event::Start(Tag::Link { dest_url, .. }) if is_web_address(&dest_url) => {
                is_in_link = true;
                html += &format!("<a href=\"{dest_url}\" rel=\"noreferrer\">");
            }
            Event::End(TagEnd::Link) if is_in_link => {
                is_in_link = false;
                html += "</a>";
            }
            _ => {}
        }
    }
    html
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paired_backticks_become_code() {
        assert_eq!(message_as_html("a `<b>` c"), "a <code>&lt;b&gt;</code> c");
        assert_eq!(message_as_html("`a`b` <i>"), "`a`b` &lt;i&gt;");
        assert_eq!(message_as_text("``x``"), "``x``");
        assert_eq!(split_off_excerpt("no `a: b`: `c`"), ("no `a: b`", ": `c`"));
    }

    #[test]
    fn a_disclosure_brings_no_markup_of_its_own() {
        assert_eq!(
            disclosure_as_html("`<a>` <b> [x](javascript:y) ![z](/z) [run](http://127.0.0.1/1)"),
            "<code>&lt;a&gt;</code> &lt;b&gt; x z \
             <a href=\"http://127.0.0.1/1\" rel=\"noreferrer\">run</a>"
        );
    }
}
