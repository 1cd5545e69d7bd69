//! Changes named cells of a table that people keep, found by the text that a reader sees.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::claim::{Claim, settle};
use super::finder::{Finder, column_key, key};
use super::foreign;
use super::grid::Grid;
use super::order::{self, RowOrder, numbers};
use super::page::Page;
use crate::config::{AddRows, nearest};
use crate::regions::Name;
use crate::regions::tables::{Columns, Section, heading_key};
use crate::regions::visible::{Outline, SeenRow, as_cell, folded, seen};
use crate::support::error::{Error, Result};

/// Every text here is Markdown.
pub struct TableEdit {
    pub heading: Option<String>,
    /// The columns that identify a row.
    pub key_columns: Vec<String>,
    pub cells: Vec<Cell>,
    pub add_rows: AddRows,
    pub row_order: RowOrder,
    pub add_columns: bool,
    pub hand_kept: bool,
}

pub struct Cell {
    /// The row's text in each key column.
    pub row: Vec<String>,
    pub column: String,
    /// Whether the column's name was typed out, and so may hold a typing mistake.
    pub literal: bool,
    /// Whether the column is that of one release or upstream version.
    pub has_versioned_column: bool,
    pub claim: Claim,
}

/// The cells that lanes share, by the keys of their row and column.
type Shared<'a> = IndexMap<(Vec<String>, Vec<String>), Vec<&'a Cell>>;

impl TableEdit {
    pub fn apply(&self, page: &mut Page) -> Result<()> {
        let mut shared = Shared::new();
        for cell in &self.cells {
            let address = (key(&cell.row), column_key(&cell.column));
            shared.entry(address).or_default().push(cell);
        }
        let key_columns: Vec<_> = self.key_columns.iter().map(column_key).collect();
        let set_columns: HashSet<_> = shared.keys().map(|(_, column)| column).collect();
        let named = set_columns.iter().copied().chain(&key_columns).collect();
        let columns =
            |rows: &[SeenRow]| Finder::new(rows[0].cells.iter().map(|c| vec![c.clone()]), &named);

        let outline = Outline::of(&page.text);
        let name = |column: &Vec<String>| Name::exactly(&column[0]);
        let wanted = Columns {
            keys: key_columns.iter().map(name).collect(),
            set: set_columns.iter().copied().map(name).collect(),
        };
        let rows = self.choose(page, &outline, &wanted)?;
        let start = rows[0].range.start;
        if !self.hand_kept {
            foreign::refuse(page, start)?;
        }

        let mut editor = Editor {
            edit: self,
            page,
            grid: Grid::parse(page, rows),
            columns: columns(rows),
            rows,
        };
        let height = editor.fill(&key_columns, &shared)?;
        let grid = editor.grid;
        page.text.replace_range(grid.range.clone(), &grid.to_text());

        let tables = Outline::of(&page.text).tables;
        let intact = |now: &Vec<SeenRow>| now[0].range.start == start && now.len() == height;
        if tables.iter().any(intact) {
            Ok(())
        } else {
            Err(page
                .error(start, "the new text would break this table")
                .remedy("give the table outer pipes, or start its cells with ordinary text"))
        }
    }

    /// The one table under the heading that has the key columns.
    fn choose<'a>(
        &self,
        page: &Page,
        outline: &'a Outline,
        columns: &Columns,
    ) -> Result<&'a [SeenRow]> {
        let heading = self.heading.as_deref();
        let Some(section) = Section::find(outline, heading.map(heading_key).as_deref()) else {
            let heading = heading.unwrap_or_default();
            let known: Vec<_> = outline.headings.iter().map(|h| h.text.clone()).collect();
            let absent = Error::usage(format!("there is no heading `{heading}`")).at(page.path);
            return Err(absent.remedy(closest(heading, &known)));
        };
        let start = |rows: &[SeenRow]| rows[0].range.start;
        let tables = section.best(columns);
        let html = outline.html_tables.iter().find(|at| section.contains(**at));
        let wanted = self.key_columns.join("`, `");
        Err(match (tables.as_slice(), html, section.tables().next()) {
            ([only], ..) => return Ok(only),
            ([first, ..], ..) => {
                let lines = lines(page, tables.iter().map(|rows| start(rows)));
                let several = format!("ambiguous: the tables on lines {lines} all have `{wanted}`");
                (page.error(start(first), several))
                    .remedy("name a `heading` that has only one of them")
            }
            (_, Some(html), _) => page
                .error(
                    *html,
                    "this is an HTML table, and only Markdown pipe tables can be edited",
                )
                .remedy("rewrite it as a pipe table, or generate it with a `block` target"),
            (_, _, Some(other)) => page
                .error(
                    start(other),
                    format!("no table here has the column `{wanted}`"),
                )
                .remedy(closest(&self.key_columns[0], &other[0].cells)),
            _ => page
                .error(section.start(), "there is no Markdown table here")
                .remedy("write the table's header row and the rule below it"),
        })
    }
}

struct Editor<'a> {
    edit: &'a TableEdit,
    page: &'a Page<'a>,
    grid: Grid,
    /// As they were, the header first.
    rows: &'a [SeenRow],
    columns: Finder,
}

impl Editor<'_> {
    /// Returns how many rows the table has afterwards, with its header.
    fn fill(&mut self, key_columns: &[Vec<String>], shared: &Shared) -> Result<usize> {
        let mut keys = Vec::new();
        for column in key_columns {
            keys.extend(self.column(column)?);
        }
        let body = &self.rows[1..];
        let texts = |row: &SeenRow| keys.iter().map(|at| row.cells[*at].clone()).collect();
        let mut rows = Finder::new(
            body.iter().map(texts),
            &shared.keys().map(|(row, _)| row).collect(),
        );
        let mut height = body.len();
        let mut written = HashSet::new();
        for ((row_key, column_key), cells) in shared {
            let Some(text) = settle(&cells.iter().map(|cell| &cell.claim).collect::<Vec<_>>())
            else {
                continue;
            };
            let column = match self.column(column_key)? {
                Some(column) => column,
                None => self.add_column(column_key, cells[0])?,
            };
            let name = cells[0].row.join(", ");
            let row = match rows.find(row_key).as_slice() {
                [row] => *row,
                [] if self.edit.add_rows == AddRows::Never => {
                    let absent = format!("this table has no row `{name}`");
                    return Err(self
                        .error(absent)
                        .remedy("add it, or allow that with `add-rows`"));
                }
                [] => {
                    rows.exact.insert(row_key.clone(), vec![height]);
                    height += 1;
                    self.add_row(&keys, &cells[0].row)
                }
                several => {
                    let lines = lines(self.page, several.iter().map(|at| body[*at].range.start));
                    let ambiguous =
                        format!("ambiguous: the rows on lines {lines} all fit `{name}`");
                    return Err(self
                        .error(ambiguous)
                        .remedy("add a column that tells them apart to `row`"));
                }
            };
            if keys.contains(&column) || !written.insert((row, column)) {
                let twice = format!(
                    "ambiguous: the cell `{}` of `{name}` is named twice",
                    cells[0].column
                );
                return Err(self
                    .error(twice)
                    .remedy("spell out its row and column once, in `row` or `set`"));
            }
            self.grid.set(row, column, &as_cell(text));
        }
        if height > body.len() {
            let texts = |at: &usize| (*at, self.grid.column(*at).map(seen).collect());
            let edit = self.edit;
            let keys = keys.iter().map(texts).collect::<Vec<_>>();
            self.grid.reorder_rows(&order::rows(
                &keys,
                body.len(),
                edit.add_rows,
                &edit.row_order,
            ));
        }
        if self.edit.cells.iter().any(|cell| cell.has_versioned_column) {
            let titles = self.grid.titles().enumerate();
            let titles = titles.map(|(at, title)| (!keys.contains(&at)).then(|| seen(title)));
            let order = order::columns(&Vec::from_iter(titles), self.rows[0].cells.len());
            self.grid.reorder_columns(&order);
        }
        Ok(height + 1)
    }

    fn column(&self, key: &[String]) -> Result<Option<usize>> {
        match self.columns.find(key).as_slice() {
            [_, _, ..] => Err(self
                .error(format!("ambiguous: several columns fit `{}`", key[0]))
                .remedy("give the column's whole title, or rename one of them")),
            found => Ok(found.first().copied()),
        }
    }

    fn add_column(&mut self, key: &[String], cell: &Cell) -> Result<usize> {
        let titles = &self.rows[0].cells;
        let mistyped = |title: &String| {
            let distance = strsim::damerau_levenshtein(&folded(title), &key[0]);
            distance <= key[0].len().div_ceil(8).min(2)
                && numbers(title) == numbers(&key[0])
                && key[0].len() > 3
        };
        let words = |title: &str| title.split(' ').all(|word| word.len() > 1);
        if !self.edit.add_columns || (cell.literal && words(&key[0]) && titles.iter().any(mistyped))
        {
            let absent = self.error(format!("this table has no column `{}`", cell.column));
            return Err(absent.remedy(format!(
                "{} (or add the column)",
                closest(&cell.column, titles)
            )));
        }
        let column = self.grid.add_column(&as_cell(&cell.column));
        self.columns.exact.insert(key.to_vec(), vec![column]);
        Ok(column)
    }

    fn add_row(&mut self, keys: &[usize], texts: &[String]) -> usize {
        let styled = |(column, text): (&usize, &String)| {
            let is_code = |cell: &str| cell.starts_with('`') && cell.ends_with('`');
            let as_code = self.rows.len() > 1
                && self
                    .grid
                    .column(*column)
                    .take(self.rows.len() - 1)
                    .all(is_code);
            let plain = !text.is_empty() && seen(text) == *text && !text.contains('`');
            (
                *column,
                as_cell(&if as_code && plain {
                    format!("`{text}`")
                } else {
                    text.clone()
                }),
            )
        };
        let cells: Vec<_> = keys.iter().zip(texts).map(styled).collect();
        self.grid.add_row(&cells)
    }

    fn error(&self, message: String) -> Error {
        self.page.error(self.rows[0].range.start, message)
    }
}

fn closest(wanted: &str, known: &[String]) -> String {
    nearest(
        wanted,
        &known.iter().map(String::as_str).collect::<Vec<_>>(),
    )
}

fn lines(page: &Page, starts: impl Iterator<Item = usize>) -> String {
    starts
        .take(10)
        .map(|at| page.line(at).to_string())
        .collect::<Vec<_>>()
        .join(", ")
}
