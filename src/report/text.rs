//! Renders a review of receipts as `show` prints it on a terminal.

use std::collections::HashSet;

use super::badge::{badge_width, badge_with_width, outcome_style};
use super::captioned::CaptionedVerdict;
use super::failure_detail::FailureDetail;
use super::headline::Headline;
use super::lane_outlook::LaneOutlook;
use super::receipt_text::{fact_lines, failure_lines};
use super::review::{Review, ReviewedLane, is_advisory};
use super::time::format_duration;
use super::wording::message_as_text;
use crate::evidence::receipt::{Outcome, Receipt};
use crate::support::ansi::plain;
use crate::support::console::{BAD, FAINT, GOOD, STRONG, UNSURE, paint};
use crate::support::markdown::one_line;
use crate::verdict::{Regression, Verdict};

/// With more lanes than this, those that passed get no details.
const FEW_LANES: usize = 10;
/// The most lanes in the way to list below the headline.
const MOST_OBSTACLES: usize = 10;
/// A longer id does not widen the column of ids.
const WIDEST_ID: usize = 60;

/// The verdict if there is one, then a line for each lane, then the lanes' details.
pub fn text(review: &Review, verdict: Option<&CaptionedVerdict>) -> String {
    let mut lines = match verdict {
        Some(verdict) => verdict_lines(verdict, review),
        None => vec![paint(
            FAINT,
            "This covers only what ran, and is no verdict.",
        )],
    };
    lines.push(paint(
        outcome_style(review.outcome),
        plain(&review.headline),
    ));
    lines.extend(review.notices.iter().map(|notice| notice_line(notice)));
    lines.push(String::new());
    lines.extend(lane_table(review));

    let mut detailed = review.not_passed();
    if review.lanes.len() <= FEW_LANES {
        detailed.extend(
            review
                .lanes
                .iter()
                .filter(|lane| lane.receipt.outcome == Outcome::Pass),
        );
    }
    for lane in detailed {
        lines.push(String::new());
        let regression =
            verdict.and_then(|captioned| captioned.verdict.regressions.get(&lane.receipt.id));
        lines.extend(lane_details(lane, regression));
    }
    lines.join("\n")
}

fn verdict_lines(captioned: &CaptionedVerdict, review: &Review) -> Vec<String> {
    let verdict = &captioned.verdict;
    let headline = Headline::new(captioned);
    let style = if headline.tone == Outcome::Pass {
        GOOD
    } else {
        BAD
    };
    let subject = if verdict.work_tree {
        "the working tree at"
    } else {
        "commit"
    };
    let mut lines = vec![format!(
        "{} ({subject} {:.7}). {}.",
        paint(style, headline.title),
        verdict.commit,
        plain(&headline.detail)
    )];
    let obstacles = unexplained_obstacles(verdict, review);
    lines.extend(
        obstacles
            .iter()
            .take(MOST_OBSTACLES)
            .map(|line| plain(line)),
    );
    if obstacles.len() > MOST_OBSTACLES {
        lines.push(format!("  and {} more", obstacles.len() - MOST_OBSTACLES));
    }
    lines.extend(captioned.notices.iter().map(|notice| notice_line(notice)));
    lines.push(String::new());
    lines
}

/// A line for each lane that is in the way, unless a receipt of the review explains why it is.
fn unexplained_obstacles(verdict: &Verdict, review: &Review) -> Vec<String> {
    let reviewed_ids: HashSet<_> = review.receipts().map(|receipt| &receipt.id).collect();
    let mut lines = Vec::new();
    for lane in verdict.lanes.iter().filter(|lane| lane.is_in_the_way()) {
        let outlook = LaneOutlook::new(lane);
        let why = match (outlook.why, outlook.result) {
            (Some(why), _) => why,
            (None, Some(record)) if !reviewed_ids.contains(&record.receipt.id) => {
                FailureDetail::from_record(record).line
            }
            (None, _) => continue,
        };
        let why = one_line(&message_as_text(&why));
        lines.push(format!("  {} {}: {why}", outlook.state, lane.lane));
    }
    lines
}

fn notice_line(notice: &str) -> String {
    format!("{}: {}", paint(UNSURE, "note"), plain(notice))
}

fn lane_table(review: &Review) -> Vec<String> {
    let id_width = review
        .lanes
        .iter()
        .map(|lane| plain(&lane.name()).chars().count())
        .max()
        .unwrap_or(0)
        .min(WIDEST_ID);
    let outcome_width = badge_width(review.newest_receipts().map(|receipt| receipt.outcome));
    let mut lines = Vec::new();
    for lane in &review.lanes {
        let receipt = lane.receipt;
        let badge = badge_with_width(receipt.outcome, outcome_width);
        let id = plain(&lane.name());
        let remarks = paint(FAINT, remarks(receipt).join(", "));
        lines.push(format!("  {badge} {id:id_width$}  {remarks}"));
    }
    lines
}

/// What the table says of a lane after its outcome and its id.
fn remarks(receipt: &Receipt) -> Vec<String> {
    let mut remarks = vec![format_duration(receipt.finished - receipt.started)];
    if is_advisory(receipt) {
        remarks.push("advisory".to_owned());
    }
    if let Some(trials) = &receipt.trials {
        remarks.push(format!("{trials} trials"));
    }
    let spend = receipt.spent();
    if spend.is_reported() {
        remarks.push(format!("spent {spend}"));
    }
    remarks
}

fn lane_details(lane: &ReviewedLane, regression: Option<&Regression>) -> Vec<String> {
    let receipt = lane.receipt;
    let id = paint(STRONG, plain(&lane.name()));
    let outcome = paint(outcome_style(receipt.outcome), receipt.outcome);
    let mut lines = vec![format!("{id}: {outcome}")];
    lines.extend(regression.map(|regression| format!("  {}", plain(&regression.sentence()))));
    for line in failure_lines(receipt).into_iter().chain(fact_lines(lane)) {
        lines.push(format!("  {line}"));
    }
    lines
}
