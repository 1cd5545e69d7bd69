//! An in-toto test-result statement, for signing with GitHub's attestation action.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::review::{self, Lane, Review};
use crate::evidence::receipt::Outcome;
use crate::support::error::{Error, Result};

#[derive(PartialEq, Eq, PartialOrd, Ord, Clone, Copy)]
enum Grade {
    Passed,
    Warned,
    Failed,
}

/// The format has no word for a test that did not run, so such a lane has failed.
fn grade(lane: &Lane) -> Grade {
    match lane.receipt.outcome {
        Outcome::Pass if !lane.passed_after_failing() => Grade::Passed,
        Outcome::Pass | Outcome::Waived => Grade::Warned,
        _ if review::is_advisory(lane.receipt) => Grade::Warned,
        _ => Grade::Failed,
    }
}

pub fn statement(review: &Review) -> Result<Value> {
    let refuse = |why: String, remedy| {
        Err(Error::usage(why)
            .at("no statement was written")
            .remedy(remedy))
    };
    let [commit] = Vec::from_iter(&review.commits)[..] else {
        let why = format!("these lanes ran on {} commits", review.commits.len());
        return refuse(
            why,
            "a statement speaks of one commit: name only the receipts of one run",
        );
    };
    let receipts = || review.lanes.iter().map(|lane| lane.receipt);
    if let Some(dirty) = receipts().find(|receipt| receipt.dirty) {
        let why = format!("{} ran with uncommitted changes", dirty.lane);
        return refuse(why, "commit them and run the lane again");
    }
    let lanes = |wanted| -> Vec<_> {
        let lanes = review.lanes.iter().filter(|lane| grade(lane) == wanted);
        lanes.map(|lane| &lane.receipt.lane).collect()
    };
    let configuration = receipts().map(|receipt| {
        json!({
            "name": receipt.lane,
            "digest": { "gitCommit": commit },
            "annotations": { "fingerprint": receipt.fingerprint, "outcome": receipt.outcome },
        })
    });
    let mut predicate = json!({
        "result": match review.lanes.iter().map(grade).max() {
            Some(Grade::Passed) => "PASSED",
            Some(Grade::Warned) => "WARNED",
            _ => "FAILED",
        },
        "configuration": Vec::from_iter(configuration),
        "passedTests": lanes(Grade::Passed),
        "warnedTests": lanes(Grade::Warned),
        "failedTests": lanes(Grade::Failed),
    });
    let urls: BTreeSet<_> = receipts()
        .map(|receipt| receipt.workflow.as_ref()?.url.as_ref())
        .collect();
    if let [Some(url)] = Vec::from_iter(urls)[..] {
        predicate["url"] = json!(url);
    }
    Ok(json!({
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{ "name": "commit", "digest": { "gitCommit": commit } }],
        "predicateType": "https://in-toto.io/attestation/test-result/v0.1",
        "predicate": predicate,
    }))
}
