//! Reads the headings and tables of a Markdown page as the text that a reader sees, so that links,
//! code and emphasis make no difference when two spellings are compared.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::cell_name::CellName;

/// The headings and tables of a page, in order. Every position is a byte offset in the page.
#[derive(Default)]
pub struct PageOutline {
    pub headings: Vec<VisibleHeading>,
    pub tables: Vec<VisibleTable>,
    /// Where each piece of HTML with a `<table` starts.
    pub html_tables: Vec<usize>,
}

pub struct VisibleHeading {
    pub start: usize,
    pub level: usize,
    pub text: String,
}

pub struct VisibleTable {
    pub header: VisibleRow,
    pub rows: Vec<VisibleRow>,
}

pub struct VisibleRow {
    pub range: Range<usize>,
    pub cells: Vec<String>,
    /// Each cell's text without its pictures, its small print and what follows a line break.
    pub names: Vec<String>,
}

impl VisibleTable {
    pub fn start(&self) -> usize {
        self.header.range.start
    }
}

impl PageOutline {
    pub fn parse(page: &str) -> Self {
        let options = Options::ENABLE_TABLES
            | Options::ENABLE_STRIKETHROUGH
            | Options::ENABLE_HEADING_ATTRIBUTES
            | Options::ENABLE_FOOTNOTES;
        // The parser's own option for front matter would take any two rules in the page for it.
        let body_start = front_matter_length(page);
        let mut outline = Self::default();
        let mut text = String::new();
        let mut cells = Vec::new();
        let mut name = CellName::default();
        let mut names = Vec::new();
        for (event, range) in Parser::new_ext(&page[body_start..], options).into_offset_iter() {
            let range = body_start + range.start..body_start + range.end;
            name.read(&event);
            match event {
                Event::Start(Tag::Heading { .. } | Tag::TableCell) => text.clear(),
                Event::Text(part) | Event::Code(part) => text += &part,
                Event::SoftBreak | Event::HardBreak => text.push(' '),
                Event::Html(html) | Event::InlineHtml(html) => {
                    let html = html.to_lowercase();
                    if html.contains("<table") {
                        outline.html_tables.push(range.start);
                    }
                    if html.starts_with("<br") {
                        text.push(' ');
                    }
                }
                Event::End(TagEnd::Heading(level)) => outline.headings.push(VisibleHeading {
                    start: range.start,
                    level: level as usize,
                    text: normalize_spaces(&text),
                }),
                Event::End(TagEnd::TableCell) => {
                    cells.push(normalize_spaces(&text));
                    names.push(normalize_spaces(name.text()));
                }
                Event::End(TagEnd::TableHead) => {
                    let cells = std::mem::take(&mut cells);
                    let names = std::mem::take(&mut names);
                    outline.tables.push(VisibleTable {
                        header: VisibleRow {
                            range,
                            cells,
                            names,
                        },
                        rows: Vec::new(),
                    });
                }
                Event::End(TagEnd::TableRow) => {
                    let cells = std::mem::take(&mut cells);
                    let names = std::mem::take(&mut names);
                    if let Some(table) = outline.tables.last_mut() {
                        table.rows.push(VisibleRow {
                            range,
                            cells,
                            names,
                        });
                    }
                }
                _ => {}
            }
        }
        outline
    }
}

/// Returns the length of the page's YAML front matter, or 0 if it has none.
fn front_matter_length(page: &str) -> usize {
    let mut lines = page.split_inclusive('\n');
    let first = lines.next().unwrap_or_default();
    if first.trim_end() != "---" {
        return 0;
    }
    let mut length = first.len();
    for line in lines {
        length += line.len();
        if line.trim_end() == "---" {
            return length;
        }
    }
    0
}

/// Returns what a reader sees of a cell that holds this Markdown.
pub fn visible_text(markdown: &str) -> String {
    as_header(markdown)
        .and_then(|mut header| header.cells.pop())
        .unwrap_or_default()
}

/// Like [`visible_text`], but without the cell's decoration.
pub fn visible_name(markdown: &str) -> String {
    as_header(markdown)
        .and_then(|mut header| header.names.pop())
        .unwrap_or_default()
}

fn as_header(markdown: &str) -> Option<VisibleRow> {
    let mut outline = PageOutline::parse(&format!("| {} |\n|-|\n", as_cell(markdown)));
    Some(outline.tables.pop()?.header)
}

/// Puts Markdown on one line and escapes its pipes, so that it cannot end its cell or row.
pub fn as_cell(markdown: &str) -> String {
    let lines: Vec<_> = markdown.trim().lines().map(str::trim).collect();
    lines
        .join(" ")
        .replace('\r', " ")
        .replace("\\|", "|")
        .replace('|', "\\|")
}

/// Drops the characters that have no width, and leaves one space between words.
fn normalize_spaces(text: &str) -> String {
    let text = text.replace(['\u{200b}', '\u{fe0f}', '\u{feff}'], "");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Makes texts equal that differ only in letter case or in the style of their apostrophes.
pub fn fold_case(text: &str) -> String {
    text.to_lowercase().replace(['‘', '’'], "'")
}

/// Returns the form in which Markdown is compared with a page's cells: its visible text, folded.
pub fn comparison_key(markdown: &str) -> String {
    fold_case(&visible_text(markdown))
}

/// Removes a footnote's star, and a trailing aside such as `(as of v2.3)`.
pub fn without_aside(text: &str) -> &str {
    let text = text.trim_end_matches(['*', '†', '‡']).trim_end();
    let mut depth = 0;
    for (offset, c) in text.char_indices().rev() {
        let before = &text[..offset];
        match c {
            ')' => depth += 1,
            '(' if depth == 1 && before.ends_with(' ') => return before.trim_end(),
            '(' if depth > 1 => depth -= 1,
            _ if depth == 0 => break,
            _ => {}
        }
    }
    text
}
