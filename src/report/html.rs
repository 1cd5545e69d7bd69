//! Renders the report as one page that needs no network and runs no script.

use std::collections::BTreeMap;

use serde::Serialize;

use super::attempt::Attempt;
use super::captioned::CaptionedVerdict;
use super::grid::{GateGrid, gate_grids};
use super::header::ReportHeader;
use super::markup;
use super::obstacles::{Obstacle, obstacles};
use super::preview::PreviewBudget;
use super::receipt_contents::ReceiptContents;
use super::receipt_files::ReceiptFiles;
use super::review::Review;
use super::row::ReportRow;
use super::rows::ReportRows;
use super::zip_guide::ZipGuide;
use crate::evidence::receipt::ReceiptDraft;
use crate::support::error::Result;

/// The variables of `page.html`.
#[derive(Serialize)]
struct PageContext<'a> {
    header: ReportHeader<'a>,
    /// Whether the page lies in the folder of its one receipt.
    is_receipt: bool,
    zip: Option<&'a ZipGuide>,
    obstacles: Vec<Obstacle<'a>>,
    gates: Vec<GateGrid<'a>>,
    lanes: &'a [ReportRow<'a>],
    other_attempts: &'a [Attempt<'a>],
    /// The key is a receipt's lane and id, with a space between them.
    contents: BTreeMap<String, ReceiptContents<'a>>,
}

/// The `report.html` that goes into one receipt's own folder.
pub fn receipt_page(draft: &ReceiptDraft) -> Result<String> {
    let unreadable_receipts = 0;
    let review = Review::new([&draft.receipt], unreadable_receipts);
    html(&review, None, ReceiptFiles::Own(draft))
}

/// The page of these receipts. Without a verdict, it says that it covers only what ran.
pub fn html(
    review: &Review,
    verdict: Option<&CaptionedVerdict>,
    files: ReceiptFiles,
) -> Result<String> {
    let rows = ReportRows::new(review, verdict);
    // The worst lanes come first, so their files are the first to get room on the page.
    let mut budget = PreviewBudget::new();
    let mut contents = BTreeMap::new();
    for receipt in rows.attempts().filter_map(Attempt::receipt) {
        let key = format!("{} {}", receipt.lane, receipt.id);
        contents.insert(key, ReceiptContents::new(receipt, files, &mut budget)?);
    }
    let context = PageContext {
        header: ReportHeader::new(review, verdict, &rows),
        is_receipt: matches!(files, ReceiptFiles::Own(_)),
        zip: verdict.and_then(|verdict| verdict.zip_guide.as_ref()),
        obstacles: obstacles(&rows.lanes),
        gates: gate_grids(&rows.lanes),
        lanes: &rows.lanes,
        other_attempts: &rows.other_attempts,
        contents,
    };
    markup::render("page.html", context)
}
