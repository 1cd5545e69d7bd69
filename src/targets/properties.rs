//! Whatever a file's style and a value's text, an edit changes what it names and nothing else, once.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::block;
use super::claim::Claim;
use super::order::RowOrder;
use super::page::Page;
use super::status::Status;
use super::table::{Cell, TableEdit};
use crate::config::AddRows;
use crate::redact::Redactor;
use crate::regions::visible::Outline;
use crate::support::error::Result;
use crate::support::markdown;

const HOSTILE: &str = r"([a1 \n\\`*_\[<>|&#{}:é-]|<!-- /pretag:x -->){0,8}[a|\\]";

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

/// A page with one table, whose rows are `r0`, `r1`, … and whose columns are `Key`, `c1` and `c2`.
fn page() -> impl Strategy<Value = (String, usize)> {
    let cell = select(&["x", " x ", " `a\\|b`  ", " 不明 ", "  **y**", " [l](u) "]);
    let style = (
        select(&["", "> ", "  "]),
        any::<[bool; 3]>(),
        select(&["\n", "\r\n"]),
    );
    let rule = select(&["---", " --- ", ":--:", " ---: "]);
    (vec([cell.clone(), cell], 1..4), style, rule).prop_map(
        |(rows, (lead, [left, right, more], end), rule)| {
            let pipe = |outer| if outer { "|" } else { "" };
            let line = |cells: [&str; 3]| {
                format!("{lead}{}{}{}", pipe(left), cells.join("|"), pipe(right))
            };
            let mut lines = vec![
                "Intro".to_owned(),
                String::new(),
                line(["Key ", " c1 ", " c2"]),
                line([rule; 3]),
            ];
            lines.extend(
                rows.iter()
                    .enumerate()
                    .map(|(at, [a, b])| line([&format!("r{at} "), a, b])),
            );
            lines.extend(more.then(|| format!("{end}After  {end}")));
            (lines.join(end), rows.len())
        },
    )
}

fn set_cell(page: &str, row: usize, column: usize, value: &str, add_rows: AddRows) -> String {
    let claim = Claim {
        status: Status::Pass,
        finished: None,
        text: Some(Redactor::default().composed(&markdown::text(value))),
    };
    let edit = TableEdit {
        heading: None,
        key_columns: vec!["key".to_owned()],
        cells: vec![Cell {
            row: vec![format!("r{row}")],
            column: format!("c{column}"),
            literal: false,
            has_versioned_column: false,
            claim,
        }],
        add_rows,
        row_order: RowOrder::AsAdded,
        hand_kept: false,
        add_columns: true,
    };
    edited(page, |page| edit.apply(page))
}

fn cells(page: &str) -> Vec<Vec<String>> {
    let rows = Outline::of(page).tables.into_iter().flatten();
    rows.map(|row| row.cells).collect()
}

/// Split at line ends and at the pipes that are not escaped.
fn pieces(page: &str) -> Vec<String> {
    let page = page.replace("\\|", "");
    page.split(['|', '\r', '\n']).map(str::to_owned).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), cases: 300, ..ProptestConfig::default() })]

    #[test]
    fn every_byte_outside_the_cell_survives((page, rows) in page(), row: Index, column in 1..3_usize, value in HOSTILE) {
        let row = row.index(rows);
        let after = set_cell(&page, row, column, &value, AddRows::Never);
        let mut expected = cells(&page);
        expected[row + 1][column] = markdown::one_line(&value);
        prop_assert_eq!(cells(&after), expected);
        let old = pieces(&page);
let new = pieces(&after);
        prop_assert_eq!(old.len(), new.len());
        prop_assert_eq!(old.iter().zip(&new).filter(|(old, new)| old != new).count(), 1);
    }

    #[test]
    fn a_new_row_and_column_disturb_no_other_cell((page, rows) in page(), top: bool, column in 1..4_usize, value in HOSTILE) {
        let after = set_cell(&page, 9, column, &value, if top { AddRows::Top } else { AddRows::Bottom });
        let mut expected = cells(&page);
        let at = if top { 1 } else { rows + 1 };
        expected.insert(at, vec!["r9".to_owned(), String::new(), String::new()]);
        if column == 3 {
            expected.iter_mut().for_each(|row| row.push(String::new()));
            expected[0][3] = "c3".to_owned();
        }
        expected[at][column] = markdown::one_line(&value);
        prop_assert_eq!(cells(&after), expected);
        prop_assert_eq!(after.contains("After  "), page.contains("After  "));
    }

    #[test]
    fn every_byte_outside_the_block_survives((page, _) in page(), value in HOSTILE, fenced: bool) {
        let before = format!("{page}\n\n<!-- pretag:x -->");
let after = format!("<!-- /pretag:x -->\n\n{page}");
        let content = if fenced { markdown::fenced(&value) } else { markdown::text(&value) };
        let text = edited(&format!("{before}\nold\n{after}"), |page| block::replace(page, "x", &content, &block::IfAbsent::Refuse, false));
        prop_assert!(text.starts_with(&before) && text.ends_with(&after) && !text.contains("old"));
        prop_assert_eq!(text.matches("pretag:x -->").count(), 2);
    }
}
