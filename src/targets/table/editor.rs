//! Writes cells into one table, and adds the rows and columns that it lacks.

use std::collections::HashSet;

use super::edit::{CellEdit, CellKey, EditsByCell, TableEdit};
use super::finder::{CellSpellings, TextFinder};
use super::grid::Grid;
use crate::config::{AddRows, suggest_spelling};
use crate::regions::visible::{VisibleTable, as_cell, fold_case, visible_name, visible_text};
use crate::support::error::{Error, Result};
use crate::targets::claim::winning_text;
use crate::targets::order::{self, KeyColumn, numbers_in};
use crate::targets::page::Page;

/// The most line numbers that one error lists.
const LISTED_LINES: usize = 10;

/// One table while it is being edited.
pub struct TableEditor<'a> {
    edit: &'a TableEdit,
    page: &'a Page<'a>,
    /// The table as it was before the edit.
    original: &'a VisibleTable,
    grid: Grid,
    /// The index of each key column.
    key_columns: Vec<usize>,
    column_finder: TextFinder,
    row_finder: TextFinder,
}

impl<'a> TableEditor<'a> {
    /// `key_titles` holds the comparison key of each key column's title.
    pub fn new(
        edit: &'a TableEdit,
        page: &'a Page<'a>,
        original: &'a VisibleTable,
        key_titles: &[String],
        edits: &EditsByCell,
    ) -> Result<Self> {
        let mut editor = Self {
            edit,
            page,
            original,
            grid: Grid::parse(page, original),
            key_columns: Vec::new(),
            column_finder: TextFinder::default(),
            row_finder: TextFinder::default(),
        };
        let wanted_titles = edits.keys().map(|cell| &cell.column).chain(key_titles);
        let header = &original.header;
        editor.column_finder = TextFinder::new(
            (0..header.cells.len()).map(|column| vec![CellSpellings::new(header, column)]),
            wanted_titles.map(std::slice::from_ref),
        );
        for title in key_titles {
            if let Some(column) = editor.find_column(title)? {
                editor.key_columns.push(column);
            }
        }
        let row_texts = original.rows.iter().map(|row| {
            editor
                .key_columns
                .iter()
                .map(|&column| CellSpellings::new(row, column))
                .collect()
        });
        editor.row_finder =
            TextFinder::new(row_texts, edits.keys().map(|cell| cell.row.as_slice()));
        Ok(editor)
    }

    /// Writes every cell that has a winning text, and returns the edited table.
    pub fn write_cells(mut self, edits: &EditsByCell) -> Result<Grid> {
        let mut written = HashSet::new();
        for (key, group) in edits {
            let claims: Vec<_> = group.iter().map(|cell| &cell.claim).collect();
            let Some(text) = winning_text(&claims) else {
                continue;
            };
            let cell = group[0];
            let column = self.find_or_add_column(key, cell)?;
            let row = self.find_or_add_row(key, cell)?;
            if self.key_columns.contains(&column) || !written.insert((row, column)) {
                let message = format!(
                    "ambiguous: the cell `{}` of `{}` is named twice",
                    cell.column,
                    cell.row.join(", ")
                );
                return Err(self
                    .error(message)
                    .remedy("spell out its row and column once, in `row` or `set`"));
            }
            self.grid.set(row, column, &as_cell(text));
        }
        if self.grid.row_count() > self.original.rows.len() {
            self.place_new_rows();
        }
        if self.edit.cells.iter().any(|cell| cell.is_column_versioned) {
            self.place_new_columns();
        }
        Ok(self.grid)
    }

    fn find_column(&self, title: &String) -> Result<Option<usize>> {
        match self.column_finder.find(std::slice::from_ref(title))[..] {
            [] => Ok(None),
            [column] => Ok(Some(column)),
            _ => Err(self
                .error(format!("ambiguous: several columns fit `{title}`"))
                .remedy("give the column's whole title, or rename one of them")),
        }
    }

    fn find_or_add_column(&mut self, key: &CellKey, cell: &CellEdit) -> Result<usize> {
        if let Some(column) = self.find_column(&key.column)? {
            return Ok(column);
        }
        let titles = &self.original.header.cells;
        let is_mistyped = cell.is_column_literal
            && titles
                .iter()
                .any(|title| is_misspelling(&key.column, title));
        if !self.edit.add_columns || is_mistyped {
            return Err(self
                .error(format!("this table has no column `{}`", cell.column))
                .remedy(format!(
                    "{} (or add the column)",
                    suggest(&cell.column, titles)
                )));
        }
        let column = self.grid.add_column(&as_cell(&cell.column));
        self.column_finder.insert(vec![key.column.clone()], column);
        Ok(column)
    }

    fn find_or_add_row(&mut self, key: &CellKey, cell: &CellEdit) -> Result<usize> {
        let name = cell.row.join(", ");
        match self.row_finder.find(&key.row).as_slice() {
            [row] => Ok(*row),
            [] if self.edit.add_rows == AddRows::Never => Err(self
                .error(format!("this table has no row `{name}`"))
                .remedy("add it, or allow that with `add-rows`")),
            [] => {
                let mut key_cells = Vec::new();
                for (&column, text) in self.key_columns.iter().zip(&cell.row) {
                    key_cells.push((column, as_cell(&self.in_style_of_column(column, text))));
                }
                let row = self.grid.add_row(&key_cells);
                self.row_finder.insert(key.row.clone(), row);
                Ok(row)
            }
            several => {
                let starts = several
                    .iter()
                    .map(|&row| self.original.rows[row].range.start);
                let lines = list_lines(self.page, starts);
                Err(self
                    .error(format!(
                        "ambiguous: the rows on lines {lines} all fit `{name}`"
                    ))
                    .remedy("add a column that tells them apart to `row`"))
            }
        }
    }

    /// Writes plain text as code, if every old cell of the column is code.
    fn in_style_of_column(&self, column: usize, text: &str) -> String {
        let old_count = self.original.rows.len();
        let mut old_cells = self.grid.column(column).take(old_count);
        let is_code_column =
            old_count > 0 && old_cells.all(|cell| cell.starts_with('`') && cell.ends_with('`'));
        let is_plain = !text.is_empty() && visible_text(text) == text && !text.contains('`');
        if is_code_column && is_plain {
            format!("`{text}`")
        } else {
            text.to_owned()
        }
    }

    /// Moves the added rows from the table's end to where they belong.
    fn place_new_rows(&mut self) {
        let keys: Vec<_> = self
            .key_columns
            .iter()
            .map(|&position| KeyColumn {
                position,
                texts: self.grid.column(position).map(sorting_text).collect(),
            })
            .collect();
        let old_count = self.original.rows.len();
        let order = order::rows(&keys, old_count, self.edit.add_rows, &self.edit.row_order);
        self.grid.reorder_rows(&order);
    }

    /// Moves the added columns from the table's right into version order.
    fn place_new_columns(&mut self) {
        let mut titles = Vec::new();
        for (column, title) in self.grid.titles().enumerate() {
            let is_key = self.key_columns.contains(&column);
            titles.push(if is_key {
                String::new()
            } else {
                sorting_text(title)
            });
        }
        let order = order::columns(&titles, self.original.header.cells.len());
        self.grid.reorder_columns(&order);
    }

    fn error(&self, message: String) -> Error {
        self.page.error(self.original.start(), message)
    }
}

/// The text by which a cell is put in order. A footnote's number is no part of a version.
fn sorting_text(markdown: &str) -> String {
    let name = visible_name(markdown);
    if name.is_empty() {
        visible_text(markdown)
    } else {
        name
    }
}

/// Whether `wanted` looks like a typing mistake for the title `present`. Titles such as `Node 20`
/// and `Node 22`, `Plan A` and `Plan B`, or `x86` and `x64` differ on purpose.
fn is_misspelling(wanted: &str, present: &str) -> bool {
    let allowed_distance = wanted.len().div_ceil(8).min(2);
    wanted.len() > 3
        && wanted.split(' ').all(|word| word.len() > 1)
        && numbers_in(present) == numbers_in(wanted)
        && strsim::damerau_levenshtein(&fold_case(present), wanted) <= allowed_distance
}

/// Returns a remedy that names the text in `present` which is nearest to `wanted`.
pub fn suggest(wanted: &str, present: &[String]) -> String {
    let present: Vec<_> = present.iter().map(String::as_str).collect();
    suggest_spelling(wanted, &present)
}

/// Lists the line numbers of the first few offsets, for an error.
pub fn list_lines(page: &Page, offsets: impl Iterator<Item = usize>) -> String {
    let numbers: Vec<_> = offsets
        .take(LISTED_LINES)
        .map(|offset| page.line_number(offset).to_string())
        .collect();
    numbers.join(", ")
}
