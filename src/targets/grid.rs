//! A pipe table as it is typed, so that an edit keeps its style and every other byte.

use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use super::page::Page;
use crate::regions::visible::SeenRow;

pub struct Grid {
    pub range: Range<usize>,
    header: Line,
    rule: Line,
    rows: Vec<Line>,
    /// For each column, its width if the rows line up in it.
    widths: Vec<Option<usize>>,
    newline: &'static str,
}

#[derive(Clone)]
struct Line {
    /// Indentation or `> `, and the first pipe if there is one.
    lead: String,
    /// With their padding.
    cells: Vec<String>,
    /// The last pipe if there is one, and any space after it.
    tail: String,
    /// Empty on the last line of a file that does not end with a newline.
    end: String,
}

impl Line {
    /// `from` is where the table's text starts within the line.
    fn parse(line: &str, from: usize) -> Self {
        let body = line.trim_end_matches(['\r', '\n']);
        let from = body.len() - body.get(from..).unwrap_or_default().trim_start().len();
        let pipes = body.match_indices('|').map(|(at, _)| at);
        let mut pipes: Vec<_> = pipes
            .filter(|at| *at >= from && !body[..*at].ends_with('\\'))
            .collect();
        let mut start = from;
        if pipes.first() == Some(&from) {
            start = pipes.remove(0) + 1;
        }
        let stop = pipes.pop_if(|last| body[*last + 1..].trim().is_empty());
        let stop = stop.unwrap_or(body.len());
        let starts = std::iter::once(start).chain(pipes.iter().map(|at| at + 1));
        let cells = starts
            .zip(pipes.iter().chain([&stop]))
            .map(|(a, b)| body[a..*b].to_owned());
        Self {
            lead: body[..start].to_owned(),
            cells: cells.collect(),
            tail: body[stop..].to_owned(),
            end: line[body.len()..].to_owned(),
        }
    }

    /// A last cell with no pipe after it gets one now, and so the space before it.
    fn push(&mut self, cell: String, space: &str) {
        if let Some(last) = self
            .cells
            .last_mut()
            .filter(|last| self.tail.is_empty() && !last.ends_with(' '))
        {
            *last += space;
        }
        self.cells.push(cell);
    }

    fn to_text(&self) -> String {
        // An empty first or last cell needs an outer pipe to be seen at all.
        let pipe = |cell: Option<&String>, open: bool| match cell {
            Some(cell) if open && cell.trim().is_empty() => "|",
            _ => "",
        };
        let left = pipe(self.cells.first(), !self.lead.ends_with('|'));
        let right = pipe(self.cells.last(), self.tail.is_empty());
        format!(
            "{}{left}{}{right}{}",
            self.lead,
            self.cells.join("|"),
            self.tail
        )
    }
}

impl Grid {
    /// `seen` is the header and the rows, as the Markdown parser found them.
    pub fn parse(page: &Page, seen: &[SeenRow]) -> Self {
        let start = page.line_start(seen[0].range.start);
        let mut lines = page.text[start..].split_inclusive('\n');
        let mut end = start;
        let mut next = |row: Option<&SeenRow>| {
            let line = lines.next().unwrap_or_default();
            let rule_start = || line.find(['|', '-', ':']).unwrap_or(0);
            let from = row.map_or_else(rule_start, |row| row.range.start.saturating_sub(end));
            end += line.len();
            Line::parse(line, from)
        };
        let header = next(seen.first());
        let rule = next(None);
        let rows: Vec<_> = seen[1..].iter().map(|row| next(Some(row))).collect();
        let width = |(column, title): (usize, &String)| {
            let fits = |line: &&Line| {
                line.cells
                    .get(column)
                    .is_some_and(|c| c.width() == title.width())
            };
            (fits(&&rule) && rows.iter().filter(fits).count() * 2 >= rows.len())
                .then(|| title.width())
        };
        Self {
            range: start..end,
            widths: header.cells.iter().enumerate().map(width).collect(),
            newline: page.newline(start),
            header,
            rule,
            rows,
        }
    }

    /// The Markdown of each row's cell in this column.
    pub fn column(&self, column: usize) -> impl Iterator<Item = &str> {
        self.rows
            .iter()
            .map(move |row| row.cells.get(column).map_or("", |cell| cell.trim()))
    }

    pub fn set(&mut self, row: usize, column: usize, text: &str) {
        let present = self.rows[row].cells.len();
        let space = self.space();
        if self.rows[row]
            .cells
            .get(column)
            .map_or("", |cell| cell.trim())
            == text
        {
            return;
        }
        for missing in present..=column {
            let blank = self.padded(missing, "", "");
            self.rows[row].push(blank, space);
        }
        self.rows[row].cells[column] = self.padded(column, text, &self.rows[row].cells[column]);
    }

    /// Adds a row at the end with these cells, by column, and returns its index.
    pub fn add_row(&mut self, cells: &[(usize, String)]) -> usize {
        let text = |column| {
            cells
                .iter()
                .find(|(at, _)| *at == column)
                .map_or("", |(_, text)| text)
        };
        // Not the header, whose line may start with a list's bullet.
        let mut line = self.rule.clone();
        line.cells = (0..line.cells.len())
            .map(|at| self.padded(at, text(at), ""))
            .collect();
        line.tail = line.tail.trim_end().to_owned();
        line.end = self.newline.to_owned();

        self.rows.push(line);
        self.rows.len() - 1
    }

    /// The Markdown of each column's title.
    pub fn titles(&self) -> impl Iterator<Item = &str> {
        self.header.cells.iter().map(|cell| cell.trim())
    }

    /// `order` has every row's index once.
    pub fn reorder_rows(&mut self, order: &[usize]) {
        self.rows = order.iter().map(|at| self.rows[*at].clone()).collect();
    }

    /// `order` has every column's index once. This is the last edit.
    pub fn reorder_columns(&mut self, order: &[usize]) {
        if order.is_sorted() {
            return;
        }
        let blanks: Vec<_> = (0..order.len()).map(|at| self.padded(at, "", "")).collect();
        let space = self.space();
        for line in [&mut self.header, &mut self.rule]
            .into_iter()
            .chain(&mut self.rows)
        {
            for blank in blanks.iter().skip(line.cells.len()) {
                line.push(blank.clone(), space);
            }
            let mut cells: Vec<_> = order.iter().map(|at| line.cells[*at].clone()).collect();
            if line.tail.is_empty() {
                // Only the last cell goes without the space before a pipe.
                for cell in cells
                    .iter_mut()
                    .filter(|cell| cell.starts_with(' ') && !cell.ends_with(' '))
                {
                    cell.push(' ');
                }
                if let Some(last) = cells.last_mut() {
                    last.truncate(last.trim_end().len());
                }
            }
            line.cells.splice(..order.len(), cells);
        }
    }

    /// Adds an empty column on the right, and returns its index.
    pub fn add_column(&mut self, title: &str) -> usize {
        let column = self.header.cells.len();
        let space = self.space();
        let lines_up = self.widths.iter().flatten().count() * 2 >= column;

        let rule = self.rule.cells[column - 1].clone();
        let rule_space = if rule.starts_with(' ') { " " } else { "" };
        let width = (title.width() + 2 * space.len()).max(3 + 2 * rule_space.len());
        let dashes = if lines_up {
            "-".repeat(width - 2 * rule_space.len())
        } else {
            "-".repeat(rule.trim().len().max(1))
        };
        self.widths.push(lines_up.then_some(width));

        let open_ended = self.header.tail.is_empty();
        let rule_end = if open_ended { "" } else { rule_space };
        self.rule
            .push(format!("{rule_space}{dashes}{rule_end}"), rule_space);
        self.header.push(space.to_owned(), space);
        self.header.cells[column] = self.padded(column, title, "");
        let blank = self.padded(column, "", "");

        // A row that leaves out its last cells, or its last pipe, shows an empty cell as it is.
        for row in self.rows.iter_mut().filter(|row| row.cells.len() >= column) {
            if row.cells.len() > column || !row.tail.is_empty() {
                row.cells.insert(column, blank.clone());
            }
        }
        column
    }

    fn space(&self) -> &'static str {
        let spaced = |cell: &String| cell.starts_with(' ') || cell.ends_with(' ');
        if self.header.cells.iter().all(spaced) {
            " "
        } else {
            ""
        }
    }

    /// `text` with the padding of the cell that it replaces, or else of its column.
    fn padded(&self, column: usize, text: &str, old: &str) -> String {
        let outer_left = column == 0 && !self.rule.lead.ends_with('|');
        let outer_right = column + 1 == self.header.cells.len() && self.rule.tail.is_empty();
        let unless = |outer: bool| if outer { "" } else { self.space() };
        let mut left = unless(outer_left);
        let mut right = unless(outer_right);
        if !old.trim().is_empty() {
            (left, right) = (
                &old[..old.len() - old.trim_start().len()],
                &old[old.trim_end().len()..],
            );
        }
        if text.ends_with('\\') && right.is_empty() {
            right = " ";
        }
        let width = self.widths.get(column).copied().flatten();
        let Some(width) = width.filter(|_| !outer_right) else {
            return format!("{left}{text}{}", if text.is_empty() { "" } else { right });
        };
        let least = |pad: &str| usize::from(!pad.is_empty());
        let spare = width.saturating_sub(text.width() + least(left) + least(right));
        let rule = self.rule.cells[column].trim();
        let moved = left.len() > 1 || old.trim().is_empty();
        let before = match (rule.starts_with(':'), rule.ends_with(':')) {
            (true, true) if moved && !outer_left => spare / 2,
            (false, true) if moved && !outer_left => spare,
            _ => 0,
        };
        let (before, after) = (before + least(left), spare - before + least(right));
        format!("{:before$}{text}{:after$}", "", "")
    }

    pub fn to_text(&self) -> String {
        let lines = || [&self.header, &self.rule].into_iter().chain(&self.rows);
        let mut text = String::new();
        for line in lines() {
            let end = if line.end.is_empty() {
                self.newline
            } else {
                &line.end
            };
            text += &(line.to_text() + end);
        }
        if lines().any(|line| line.end.is_empty()) {
            text.truncate(text.trim_end_matches(['\r', '\n']).len());
        }
        text
    }
}
