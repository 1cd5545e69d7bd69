//! Writes the job summary for GitHub Actions, within GitHub's limit on its size.

use serde::Serialize;

use super::captioned::CaptionedVerdict;
use super::header::ReportHeader;
use super::markup;
use super::obstacles::{Obstacle, obstacles};
use super::review::Review;
use super::row::{ReportRow, ReportSection};
use super::rows::ReportRows;
use crate::support::error::Result;

/// GitHub drops a step's whole summary past 1 MiB. This leaves room for what else the step writes.
const SUMMARY_BYTES: usize = 900 << 10;

/// The summary of a job's receipts, which opens with the verdict if there is one.
pub fn job_summary(review: &Review, verdict: Option<&CaptionedVerdict>) -> Result<String> {
    render_within(SUMMARY_BYTES, review, verdict)
}

/// The summary of a verdict alone. It leaves room for `check`'s own text, which follows it.
pub fn verdict_summary(verdict: &CaptionedVerdict) -> Result<String> {
    render_within(SUMMARY_BYTES / 2, &Review::new([], 0), Some(verdict))
}

/// The variables of `summary.html`.
#[derive(Serialize)]
struct SummaryContext<'a> {
    header: &'a ReportHeader<'a>,
    lanes: &'a [ReportRow<'a>],
    obstacles: Vec<Obstacle<'a>>,
    /// How many of the first lanes get the details of their failure.
    detailed: usize,
    shortened: bool,
}

/// Drops details, and then lanes, until the summary fits. The worst lanes are the last to go.
fn render_within(
    bytes: usize,
    review: &Review,
    verdict: Option<&CaptionedVerdict>,
) -> Result<String> {
    let rows = ReportRows::new(review, verdict);
    let header = ReportHeader::new(review, verdict, &rows);
    let listed = rows
        .lanes
        .partition_point(|row| row.section < ReportSection::Idle);
    let mut context = SummaryContext {
        header: &header,
        lanes: &rows.lanes[..listed],
        obstacles: obstacles(&rows.lanes),
        detailed: rows
            .lanes
            .partition_point(|row| row.section < ReportSection::Passed),
        shortened: false,
    };
    loop {
        let summary = markup::render("summary.html", &context)?;
        if summary.len() <= bytes || context.lanes.is_empty() {
            return Ok(summary);
        }
        if context.detailed > 0 {
            context.detailed /= 2;
        } else {
            context.lanes = &context.lanes[..context.lanes.len() / 2];
            context.obstacles.truncate(context.lanes.len());
        }
        context.shortened = true;
    }
}
