//! The text that a reader sees, in the form in which two spellings are compared.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

#[derive(Default)]
pub struct Outline {
    pub headings: Vec<Heading>,
    /// Each table's rows, the header first.
    pub tables: Vec<Vec<SeenRow>>,
    /// Where each `<table` starts.
    pub html_tables: Vec<usize>,
}

pub struct Heading {
    pub start: usize,
    pub level: usize,
    pub text: String,
}

pub struct SeenRow {
    pub range: Range<usize>,
    pub cells: Vec<String>,
}

impl Outline {
    pub fn of(page: &str) -> Self {
        let options = Options::ENABLE_TABLES
            | Options::ENABLE_STRIKETHROUGH
            | Options::ENABLE_HEADING_ATTRIBUTES
            | Options::ENABLE_FOOTNOTES;
        // Not the parser's own option, which takes any two rules in the page for front matter.
        let body = front_matter(page);
        let mut outline = Self::default();
        let mut text = String::new();
        let mut cells = Vec::new();
        for (event, range) in Parser::new_ext(&page[body..], options).into_offset_iter() {
            let range = body + range.start..body + range.end;
            match event {
                Event::Start(Tag::Heading { .. } | Tag::TableCell) => text.clear(),
                Event::Start(Tag::Table(_)) => outline.tables.push(Vec::new()),
                Event::Text(part) | Event::Code(part) => text += &part,
                Event::SoftBreak | Event::HardBreak => text.push(' '),
                Event::Html(html) | Event::InlineHtml(html) => {
                    let html = html.to_lowercase();
                    outline
                        .html_tables
                        .extend(html.contains("<table").then_some(range.start));
                    text.extend(html.starts_with("<br").then_some(' '));
                }
                Event::End(TagEnd::Heading(level)) => outline.headings.push(Heading {
                    start: range.start,
                    level: level as usize,
                    text: spaced(&text),
                }),
                Event::End(TagEnd::TableCell) => cells.push(spaced(&text)),
                Event::End(TagEnd::TableHead | TagEnd::TableRow) => {
                    let cells = std::mem::take(&mut cells);
                    if let Some(rows) = outline.tables.last_mut() {
                        rows.push(SeenRow { range, cells });
                    }
                }
                _ => {}
            }
        }
        outline
    }
}

/// The length of the YAML front matter.
fn front_matter(page: &str) -> usize {
    let mut lines = page.split_inclusive('\n');
    let first = lines.next().filter(|line| line.trim_end() == "---");
    let mut length = first.map_or(0, str::len);
    for line in lines.filter(|_| first.is_some()) {
        length += line.len();
        if line.trim_end() == "---" {
            return length;
        }
    }
    0
}

/// What a reader sees of a cell that holds this Markdown.
pub fn seen(markdown: &str) -> String {
    let outline = Outline::of(&format!("| {} |\n|-|\n", as_cell(markdown)));
    let header = outline.tables.into_iter().flatten().next();
    header
        .and_then(|row| row.cells.into_iter().next())
        .unwrap_or_default()
}

/// Markdown that cannot end its cell or row.
pub fn as_cell(markdown: &str) -> String {
    let line = markdown
        .trim()
        .lines()
        .map(str::trim)
        .collect::<Vec<_>>()
        .join(" ");
    line.replace('\r', " ")
        .replace("\\|", "|")
        .replace('|', "\\|")
}

fn spaced(text: &str) -> String {
    let text = text.replace(['\u{200b}', '\u{fe0f}', '\u{feff}'], "");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn folded(text: &str) -> String {
    text.to_lowercase().replace(['‘', '’'], "'")
}

/// Without a trailing aside such as `(as of v2.3)`, or a footnote's star.
pub fn without_aside(text: &str) -> &str {
    let text = text.trim_end_matches(['*', '†', '‡']).trim_end();
    let mut depth = 0;
    for (at, c) in text.char_indices().rev() {
        match c {
            ')' => depth += 1,
            '(' if depth == 1 && text[..at].ends_with(' ') => return text[..at].trim_end(),
            '(' if depth > 1 => depth -= 1,
            _ if depth == 0 => break,
            _ => {}
        }
    }
    text
}
