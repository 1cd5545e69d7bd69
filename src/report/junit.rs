//! Renders receipts as JUnit XML, for tools that read test reports.

use serde::Serialize;

use super::attempt::Attempt;
use super::markup;
use super::review::Review;
use crate::support::error::Result;

/// The variables of `junit.xml`.
#[derive(Serialize)]
struct JunitContext<'a> {
    lanes: Vec<JunitCase<'a>>,
}

#[derive(Serialize)]
struct JunitCase<'a> {
    name: String,
    #[serde(flatten)]
    attempt: Attempt<'a>,
}

/// A test suite for each gate, and a test case for each lane. Only a pass has no child element.
pub fn junit(review: &Review) -> Result<String> {
    let lanes = review
        .lanes
        .iter()
        .map(|lane| JunitCase {
            name: lane.name(),
            attempt: Attempt::from_receipt(lane.receipt),
        })
        .collect();
    markup::render("junit.xml", JunitContext { lanes })
}
