//! Holds a pipe table as it is typed, so that an edit keeps its style and every other byte.

use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use super::line::TableLine;
use crate::regions::visible::VisibleTable;
use crate::targets::page::Page;

/// The fewest dashes in the rule of a new column that lines up.
const MIN_DASHES: usize = 3;

/// The lines of one pipe table.
pub struct Grid {
    /// Where the table's lines stand in the page.
    pub range: Range<usize>,
    header: TableLine,
    /// The line of dashes below the header.
    rule: TableLine,
    rows: Vec<TableLine>,
    /// The width of each column in which the rows line up.
    widths: Vec<Option<usize>>,
    line_ending: &'static str,
}

impl Grid {
    /// Reads the lines of a table that the Markdown parser has found in the page.
    pub fn parse(page: &Page, table: &VisibleTable) -> Self {
        let start = page.line_start(table.start());
        let mut lines = page.text[start..].split_inclusive('\n');

        let header_line = lines.next().unwrap_or_default();
        let header = TableLine::parse(header_line, table.start() - start);
        // The Markdown parser does not say where the rule starts.
        let rule_line = lines.next().unwrap_or_default();
        let rule = TableLine::parse(rule_line, rule_line.find(['|', '-', ':']).unwrap_or(0));
        let mut end = start + header_line.len() + rule_line.len();
        let mut rows = Vec::new();
        for row in &table.rows {
            let line = lines.next().unwrap_or_default();
            rows.push(TableLine::parse(line, row.range.start.saturating_sub(end)));
            end += line.len();
        }

        let widths = header
            .cells
            .iter()
            .enumerate()
            .map(|(column, title)| aligned_width(column, title, &rule, &rows))
            .collect();
        Self {
            range: start..end,
            header,
            rule,
            rows,
            widths,
            line_ending: page.line_ending(start),
        }
    }

    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    /// Returns the Markdown of each column's title.
    pub fn titles(&self) -> impl Iterator<Item = &str> {
        self.header.cells.iter().map(|cell| cell.trim())
    }

    /// Returns the Markdown of each row's cell in this column.
    pub fn column(&self, column: usize) -> impl Iterator<Item = &str> {
        self.rows.iter().map(move |row| row.text(column))
    }

    pub fn set(&mut self, row: usize, column: usize, text: &str) {
        if self.rows[row].text(column) == text {
            return;
        }
        let space = self.space();
        for missing in self.rows[row].cells.len()..=column {
            let blank = self.blank_cell(missing);
            self.rows[row].push(blank, space);
        }
        self.rows[row].cells[column] = self.padded(column, text, &self.rows[row].cells[column]);
    }

    /// Adds a row at the end, and returns its index. `cells` gives the text of some columns.
    pub fn add_row(&mut self, cells: &[(usize, String)]) -> usize {
        // The rule is the model, because the header's line may start with a list's bullet.
        let mut line = self.rule.clone();
        for (column, cell) in line.cells.iter_mut().enumerate() {
            *cell = match cells.iter().find(|(position, _)| *position == column) {
                Some((_, text)) => self.padded(column, text, ""),
                None => self.blank_cell(column),
            };
        }
        line.suffix = line.suffix.trim_end().to_owned();
        line.ending = self.line_ending.to_owned();
        self.rows.push(line);
        self.rows.len() - 1
    }

    /// Adds an empty column on the right, and returns its index.
    pub fn add_column(&mut self, title: &str) -> usize {
        let column = self.header.cells.len();
        let space = self.space();
        let last_rule = &self.rule.cells[column - 1];
        let rule_space = if last_rule.starts_with(' ') { " " } else { "" };
        let rule_padding = 2 * rule_space.len();

        // The new column lines up if at least half of the others do.
        let dash_count = if self.widths.iter().flatten().count() * 2 >= column {
            let width = (title.width() + 2 * space.len()).max(MIN_DASHES + rule_padding);
            self.widths.push(Some(width));
            width - rule_padding
        } else {
            self.widths.push(None);
            last_rule.trim().len().max(1)
        };
        let mut rule_cell = format!("{rule_space}{}", "-".repeat(dash_count));
        if self.header.has_closing_pipe() {
            rule_cell += rule_space;
        }
        self.rule.push(rule_cell, rule_space);
        // The header must have the cell before `padded` can tell that its column is the last. The
        // placeholder holds the table's space, since `padded` reads that from the header's cells.
        self.header.push(space.to_owned(), space);
        self.header.cells[column] = self.padded(column, title, "");

        // A row that leaves out its last cells, or its last pipe, shows an empty cell as it is.
        let blank = self.blank_cell(column);
        for row in &mut self.rows {
            if row.cells.len() > column || (row.cells.len() == column && row.has_closing_pipe()) {
                row.cells.insert(column, blank.clone());
            }
        }
        column
    }

    /// `order` has every row's index once.
    pub fn reorder_rows(&mut self, order: &[usize]) {
        self.rows = order.iter().map(|&row| self.rows[row].clone()).collect();
    }

    /// `order` has every column's index once. This must be the last edit, since it leaves the
    /// columns' widths in their old order.
    pub fn reorder_columns(&mut self, order: &[usize]) {
        if order.is_sorted() {
            return;
        }
        let blanks: Vec<_> = (0..order.len())
            .map(|column| self.blank_cell(column))
            .collect();
        let space = self.space();
        for line in [&mut self.header, &mut self.rule]
            .into_iter()
            .chain(&mut self.rows)
        {
            for blank in blanks.iter().skip(line.cells.len()) {
                line.push(blank.clone(), space);
            }
            line.reorder_cells(order);
        }
    }

    pub fn to_text(&self) -> String {
        let mut text = String::new();
        let mut lacked_final_newline = false;
        for line in [&self.header, &self.rule].into_iter().chain(&self.rows) {
            text += &line.to_text();
            if line.ending.is_empty() {
                // The file's last line may no longer be the table's last.
                lacked_final_newline = true;
                text += self.line_ending;
            } else {
                text += &line.ending;
            }
        }
        if lacked_final_newline {
            text.truncate(text.trim_end_matches(['\r', '\n']).len());
        }
        text
    }

    /// Returns what this table puts between a pipe and a cell's text, judging by its header.
    fn space(&self) -> &'static str {
        let is_spaced = self
            .header
            .cells
            .iter()
            .all(|cell| cell.starts_with(' ') || cell.ends_with(' '));
        if is_spaced { " " } else { "" }
    }

    fn blank_cell(&self, column: usize) -> String {
        self.padded(column, "", "")
    }

    /// Pads `text` like `old_cell`, which it replaces, or like its column if that cell is blank.
    fn padded(&self, column: usize, text: &str, old_cell: &str) -> String {
        let starts_line = column == 0 && !self.rule.has_opening_pipe();
        let ends_line = column + 1 == self.header.cells.len() && !self.rule.has_closing_pipe();
        let was_blank = old_cell.trim().is_empty();
        let mut left = if starts_line { "" } else { self.space() };
        let mut right = if ends_line { "" } else { self.space() };
        if !was_blank {
            left = &old_cell[..old_cell.len() - old_cell.trim_start().len()];
            right = &old_cell[old_cell.trim_end().len()..];
        }
        // A backslash right before the pipe would escape it.
        if text.ends_with('\\') && right.is_empty() {
            right = " ";
        }
        let width = match self.widths.get(column) {
            Some(&Some(width)) if !ends_line => width,
            _ if text.is_empty() => return left.to_owned(),
            _ => return format!("{left}{text}{right}"),
        };

        // In a column that lines up, a padded side keeps one space, and the rest fills the width.
        let min_left = left.len().min(1);
        let min_right = right.len().min(1);
        let spare = width.saturating_sub(text.width() + min_left + min_right);
        // Text that was typed at the left stays there, whatever alignment the rule asks for.
        let follows_alignment = !starts_line && (was_blank || left.len() > 1);
        let rule = self.rule.text(column);
        let spare_left = if !follows_alignment || !rule.ends_with(':') {
            0
        } else if rule.starts_with(':') {
            spare / 2
        } else {
            spare
        };
        let left = " ".repeat(min_left + spare_left);
        let right = " ".repeat(min_right + spare - spare_left);
        format!("{left}{text}{right}")
    }
}

/// Returns the width of a column's title, if the rule and at least half of the rows have it too.
fn aligned_width(
    column: usize,
    title: &str,
    rule: &TableLine,
    rows: &[TableLine],
) -> Option<usize> {
    let width = Some(title.width());
    let aligned_rows = rows
        .iter()
        .filter(|row| cell_width(row, column) == width)
        .count();
    if cell_width(rule, column) == width && aligned_rows * 2 >= rows.len() {
        width
    } else {
        None
    }
}

fn cell_width(line: &TableLine, column: usize) -> Option<usize> {
    line.cells.get(column).map(|cell| cell.width())
}
