//! Describes what a `table` target wants written in one table.

use indexmap::IndexMap;

use crate::config::AddRows;
use crate::regions::visible::comparison_key;
use crate::targets::claim::Claim;
use crate::targets::order::RowOrder;

/// The cells to write in one table. Every text here is Markdown.
pub struct TableEdit {
    pub heading: Option<String>,
    /// The titles of the columns that identify a row.
    pub key_columns: Vec<String>,
    pub cells: Vec<CellEdit>,
    pub add_rows: AddRows,
    pub row_order: RowOrder,
    pub add_columns: bool,
    /// Whether to write even where a comment makes the table look generated.
    pub hand_kept: bool,
}

/// What one lane wants written in one cell.
pub struct CellEdit {
    /// The row's text in each key column.
    pub row: Vec<String>,
    /// The column's title.
    pub column: String,
    /// Whether the title was typed out with no template, and so may hold a typing mistake.
    pub is_column_literal: bool,
    /// Whether the column is that of one release or upstream version.
    pub is_column_versioned: bool,
    pub claim: Claim,
}

/// Names a cell by the [`comparison_key`] of its row's texts and of its column's title.
#[derive(PartialEq, Eq, Hash)]
pub struct CellKey {
    pub row: Vec<String>,
    pub column: String,
}

/// A table's edits, grouped by cell because several lanes may share one. No group is empty.
pub type EditsByCell<'a> = IndexMap<CellKey, Vec<&'a CellEdit>>;

impl TableEdit {
    pub(super) fn edits_by_cell(&self) -> EditsByCell<'_> {
        let mut groups = EditsByCell::new();
        for cell in &self.cells {
            let key = CellKey {
                row: cell.row.iter().map(|text| comparison_key(text)).collect(),
                column: comparison_key(&cell.column),
            };
            groups.entry(key).or_default().push(cell);
        }
        groups
    }
}
