//! Writes an in-toto test-result statement, for signing with GitHub's attestation action.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::review::{Review, ReviewedLane, is_advisory};
use crate::evidence::receipt::Outcome;
use crate::lanes::ProducedFile;
use crate::support::error::{Error, Result};

const NO_STATEMENT: &str = "no statement was written";

/// The three results that the format knows, from best to worst.
#[derive(PartialEq, Eq, PartialOrd, Ord, Clone, Copy)]
enum Grade {
    Passed,
    Warned,
    Failed,
}

/// The statement about the one commit that these receipts tested, and the files built from it.
pub fn statement(review: &Review) -> Result<Value> {
    let commit = tested_commit(review).map_err(|error| error.at(NO_STATEMENT))?;
    let mut subjects = file_subjects(review).map_err(|error| error.at(NO_STATEMENT))?;
    subjects.push(json!({ "name": "commit", "digest": { "gitCommit": commit } }));
    let configuration: Vec<_> = review
        .newest_receipts()
        .map(|receipt| {
            json!({
                "name": receipt.lane,
                "digest": { "gitCommit": commit },
                "annotations": { "fingerprint": receipt.fingerprint, "outcome": receipt.outcome },
            })
        })
        .collect();
    let result = match review.lanes.iter().map(grade).max() {
        Some(Grade::Passed) => "PASSED",
        Some(Grade::Warned) => "WARNED",
        Some(Grade::Failed) | None => "FAILED",
    };
    let mut predicate = json!({
        "result": result,
        "configuration": configuration,
        "passedTests": lanes_with(Grade::Passed, review),
        "warnedTests": lanes_with(Grade::Warned, review),
        "failedTests": lanes_with(Grade::Failed, review),
    });
    if let Some(url) = common_run_url(review) {
        predicate["url"] = json!(url);
    }
    Ok(json!({
        "_type": "https://in-toto.io/Statement/v1",
        "subject": subjects,
        "predicateType": "https://in-toto.io/attestation/test-result/v0.1",
        "predicate": predicate,
    }))
}

/// The files that the lanes have produced or were given, which must be of one build for each lane.
fn file_subjects(review: &Review) -> Result<Vec<Value>> {
    let mut builds: BTreeMap<&str, &[ProducedFile]> = BTreeMap::new();
    for receipt in review.newest_receipts() {
        let needed = receipt.needed.chunk_by(|a, b| a.lane == b.lane);
        for build in needed.chain(receipt.produced.chunk_by(|a, b| a.lane == b.lane)) {
            let lane = &build[0].lane;
            if let Some(other) = builds.insert(lane, build)
                && !other.iter().map(subject).eq(build.iter().map(subject))
            {
                let error = Error::usage(format!("these lanes ran on different builds of {lane}"));
                return Err(
                    error.remedy("name only the receipts of one run, or run them all again")
                );
            }
        }
    }
    Ok(builds.into_values().flatten().map(subject).collect())
}

fn subject(file: &ProducedFile) -> Value {
    json!({ "name": file.name, "digest": { "sha256": file.sha256 } })
}

/// The commit that every lane tested, exactly as it was committed.
fn tested_commit<'a>(review: &Review<'a>) -> Result<&'a str> {
    let commits: Vec<_> = review.commits.iter().copied().collect();
    let [commit] = commits[..] else {
        return Err(
            Error::usage(format!("these lanes ran on {} commits", commits.len()))
                .remedy("a statement describes one commit, so name only the receipts of one run"),
        );
    };
    if let Some(dirty) = review.newest_receipts().find(|receipt| receipt.dirty) {
        return Err(
            Error::usage(format!("{} ran with uncommitted changes", dirty.lane))
                .remedy("commit them and run the lane again"),
        );
    }
    Ok(commit)
}

/// The format has no word for a test that did not run, so such a lane counts as failed.
fn grade(lane: &ReviewedLane) -> Grade {
    match lane.receipt.outcome {
        Outcome::Pass if !lane.passed_after_failing() => Grade::Passed,
        Outcome::Pass | Outcome::Waived => Grade::Warned,
        _ if is_advisory(lane.receipt) => Grade::Warned,
        _ => Grade::Failed,
    }
}

fn lanes_with(wanted: Grade, review: &Review) -> Vec<String> {
    review
        .lanes
        .iter()
        .filter(|lane| grade(lane) == wanted)
        .map(ReviewedLane::name)
        .collect()
}

/// The address of the workflow run, if every lane ran in the same one.
fn common_run_url<'a>(review: &Review<'a>) -> Option<&'a str> {
    let urls: BTreeSet<_> = review
        .newest_receipts()
        .map(|receipt| receipt.workflow.as_ref()?.url.as_ref())
        .collect();
    match urls.first() {
        Some(&Some(url)) if urls.len() == 1 => Some(url.as_str()),
        _ => None,
    }
}
