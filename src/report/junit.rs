//! Receipts for tools that read test reports.

use minijinja::Value;
use minijinja::value::Serde;

use super::attempt::Attempt;
use super::markup::render;
use super::review::Review;
use crate::support::error::Result;

/// A suite for each gate and a case for each lane. Only a pass has no child element.
pub fn junit(review: &Review) -> Result<String> {
    let lanes: Vec<_> = review
        .lanes
        .iter()
        .map(|lane| Attempt::of(lane.receipt))
        .collect();
    render(
        "junit.xml",
        Value::from_pairs([("lanes", Value::from(Serde(lanes)))]),
    )
}
