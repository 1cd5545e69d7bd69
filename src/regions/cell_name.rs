//! Reads the name in a table's cell, apart from the logos and notes that decorate it.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Tag, TagEnd};
use regex::Regex;

/// Collects a cell's name from the parser's events.
#[derive(Default)]
pub struct CellName {
    text: String,
    /// The `alt` of an HTML image, which is the name of a cell that has no other.
    picture: String,
    /// How many images and elements of small print are open.
    open_decorations: usize,
    has_ended: bool,
}

impl CellName {
    pub fn read(&mut self, event: &Event) {
        match event {
            Event::Start(Tag::TableCell) => *self = Self::default(),
            Event::Start(Tag::Image { .. }) => self.open_decorations += 1,
            Event::End(TagEnd::Image) => self.close_decoration(),
            Event::InlineHtml(html) => self.read_tag(html),
            Event::Text(part) | Event::Code(part)
                if self.open_decorations == 0 && !self.has_ended =>
            {
                self.text += part;
            }
            _ => {}
        }
    }

    fn read_tag(&mut self, html: &str) {
        static ALT: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"(?i)\balt=["']([^"']*)"#).expect("a valid pattern"));

        let name = html.split([' ', '>']).next().unwrap_or_default();
        match name.trim_end_matches('/').to_lowercase().as_str() {
            "<sup" | "<sub" | "<small" => self.open_decorations += 1,
            "</sup" | "</sub" | "</small" => self.close_decoration(),
            "<br" => self.has_ended = !self.text.trim().is_empty(),
            "<img" => {
                if let Some(alt) = ALT.captures(html) {
                    self.picture = alt[1].to_owned();
                }
            }
            _ => {}
        }
    }

    fn close_decoration(&mut self) {
        self.open_decorations = self.open_decorations.saturating_sub(1);
    }

    pub fn text(&self) -> &str {
        if self.text.trim().is_empty() {
            &self.picture
        } else {
            &self.text
        }
    }
}

/// Removes the emoji and the signs of footnotes at both ends of a name. `C++` and `.NET` stay whole.
pub fn without_signs(name: &str) -> &str {
    static AROUND: LazyLock<Regex> = LazyLock::new(|| {
        let sign = r"\s|\*|:[a-z_][a-z0-9_+-]*:|\[\^?[0-9a-z]\]|\[\^[^\]]*\]|[[^\x00-\x7f]--[\p{L}\p{Nd}]]";
        Regex::new(&format!("^(?:{sign})*(.*?)(?:{sign})*$")).expect("a valid pattern")
    });

    if name.is_ascii() && !name.contains(['*', ':', '[']) {
        return name;
    }
    match AROUND.captures(name).and_then(|found| found.get(1)) {
        Some(inner) if !inner.is_empty() => inner.as_str(),
        _ => name,
    }
}
