//! Tests that an edit changes what it names and nothing else, whatever the file's style and the
//! value's text, and that a second edit changes nothing more.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::block::{BlockEdit, IfAbsent};
use super::claim::Claim;
use super::order::RowOrder;
use super::page::Page;
use super::status::ShownStatus;
use super::table::{CellEdit, TableEdit};
use crate::config::AddRows;
use crate::redact::Redactor;
use crate::regions::visible::PageOutline;
use crate::support::error::Result;
use crate::support::markdown;

/// Generates values that are full of Markdown's special characters and of closing markers.
const AWKWARD_VALUE: &str = r"([a1 \n\\`*_\[<>|&#{}:é-]|<!-- /pretag:x -->){0,8}[a|\\]";

/// Applies an edit, and checks that a second time changes nothing.
fn edited(text: &str, edit: impl Fn(&mut Page) -> Result<()>) -> String {
    let mut page = Page {
        path: "page.md",
        text: text.to_owned(),
    };
    edit(&mut page).unwrap();
    let once = page.text.clone();
    edit(&mut page).unwrap();
    assert_eq!(page.text, once);
    once
}

/// Generates a page with one table, and the number of its rows. The rows are `r0`, `r1` and so on,
/// and the columns are `Key`, `c1` and `c2`.
fn page_with_table() -> impl Strategy<Value = (String, usize)> {
    let cell = select(&["x", " x ", " `a\\|b`  ", " 不明 ", "  **y**", " [l](u) "]);
    let rows = vec([cell.clone(), cell], 1..4);
    let style = (
        select(&["", "> ", "  "]),
        any::<[bool; 3]>(),
        select(&["\n", "\r\n"]),
    );
    let rule = select(&["---", " --- ", ":--:", " ---: "]);
    (rows, style, rule).prop_map(|(rows, (indent, flags, newline), rule)| {
        let [has_opening_pipe, has_closing_pipe, has_text_after] = flags;
        let opening = if has_opening_pipe { "|" } else { "" };
        let closing = if has_closing_pipe { "|" } else { "" };
        let mut table = vec!["Key | c1 | c2".to_owned(), [rule; 3].join("|")];
        for (index, [first, second]) in rows.iter().enumerate() {
            table.push(format!("r{index} |{first}|{second}"));
        }
        let mut lines = vec!["Intro".to_owned(), String::new()];
        lines.extend(
            table
                .iter()
                .map(|cells| format!("{indent}{opening}{cells}{closing}")),
        );
        if has_text_after {
            lines.push(format!("{newline}After  {newline}"));
        }
        (lines.join(newline), rows.len())
    })
}

fn set_cell(page: &str, row: usize, column: usize, value: &str, add_rows: AddRows) -> String {
    let claim = Claim {
        status: ShownStatus::Pass,
        finished: None,
        text: Some(Redactor::default().composed(&markdown::text(value))),
    };
    let edit = TableEdit {
        heading: None,
        key_columns: vec!["key".to_owned()],
        cells: vec![CellEdit {
            row: vec![format!("r{row}")],
            column: format!("c{column}"),
            is_column_literal: false,
            is_column_versioned: false,
            claim,
        }],
        add_rows,
        row_order: RowOrder::AsAdded,
        hand_kept: false,
        add_columns: true,
    };
    edited(page, |page| edit.apply(page))
}

fn set_block(page: &str, content: &str) -> String {
    let edit = BlockEdit {
        name: "x".to_owned(),
        content: Redactor::default().composed(content),
        if_absent: IfAbsent::Refuse,
        hand_kept: false,
    };
    edited(page, |page| edit.apply(page))
}

/// Returns the visible text of every cell, row by row from the header on.
fn visible_cells(page: &str) -> Vec<Vec<String>> {
    let mut cells = Vec::new();
    for table in PageOutline::parse(page).tables {
        cells.push(table.header.cells);
        cells.extend(table.rows.into_iter().map(|row| row.cells));
    }
    cells
}

/// Splits the page at line ends, and at the pipes that are not escaped.
fn raw_cells(page: &str) -> Vec<String> {
    let page = page.replace("\\|", "");
    page.split(['|', '\r', '\n']).map(str::to_owned).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        cases: 300,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_byte_outside_the_cell_survives(
        (page, row_count) in page_with_table(),
        row: Index,
        column in 1..3_usize,
        value in AWKWARD_VALUE,
    ) {
        let row = row.index(row_count);
        let after = set_cell(&page, row, column, &value, AddRows::Never);
        let mut expected = visible_cells(&page);
        expected[row + 1][column] = markdown::one_line(&value);
        prop_assert_eq!(visible_cells(&after), expected);
        let old = raw_cells(&page);
        let new = raw_cells(&after);
        prop_assert_eq!(old.len(), new.len());
        prop_assert_eq!(old.iter().zip(&new).filter(|(old, new)| old != new).count(), 1);
    }

    #[test]
    fn a_new_row_and_column_disturb_no_other_cell(
        (page, row_count) in page_with_table(),
        on_top: bool,
        column in 1..4_usize,
        value in AWKWARD_VALUE,
    ) {
        let add_rows = if on_top { AddRows::Top } else { AddRows::Bottom };
        let after = set_cell(&page, 9, column, &value, add_rows);
        let mut expected = visible_cells(&page);
        let new_row = if on_top { 1 } else { row_count + 1 };
        expected.insert(new_row, vec!["r9".to_owned(), String::new(), String::new()]);
        if column == 3 {
            for row in &mut expected {
                row.push(String::new());
            }
            expected[0][3] = "c3".to_owned();
        }
        expected[new_row][column] = markdown::one_line(&value);
        prop_assert_eq!(visible_cells(&after), expected);
        prop_assert_eq!(after.contains("After  "), page.contains("After  "));
    }

    #[test]
    fn every_byte_outside_the_block_survives(
        (page, _) in page_with_table(),
        value in AWKWARD_VALUE,
        fenced: bool,
    ) {
        let before = format!("{page}\n\n<!-- pretag:x -->");
        let after = format!("<!-- /pretag:x -->\n\n{page}");
        let content = if fenced { markdown::fenced(&value) } else { markdown::text(&value) };
        let text = set_block(&format!("{before}\nold\n{after}"), &content);
        prop_assert!(text.starts_with(&before) && text.ends_with(&after) && !text.contains("old"));
        prop_assert_eq!(text.matches("pretag:x -->").count(), 2);
    }
}
