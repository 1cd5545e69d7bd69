//! Tests when a lane meets its policy.

use super::samples::{assess, lane, other_content, recorded, result, result_with};
use crate::config::Policy::{Advisory, MustPass, MustRecord};
use crate::evidence::receipt::Outcome::{Blocked, Fail, Pass, Skipped, Waived};
use crate::evidence::record::State;
use crate::lanes::UntestedVersion;
use crate::verdict::evidence::{Evidence, WaitingPlace};
use crate::verdict::lane_verdict::{LaneVerdict, NewerResult};
use crate::verdict::policy::when_required;
use crate::verdict::scope::Scope;

/// Whether the lane is met under `must-pass`, `must-record` and `advisory`, in that order.
fn met_by_policy(evidence: &Evidence) -> [bool; 3] {
    [MustPass, MustRecord, Advisory].map(|policy| assess(&lane(policy), evidence).is_met())
}

fn must_pass_verdict(evidence: &Evidence) -> LaneVerdict {
    let lane = lane(MustPass);
    LaneVerdict::new(&assess(&lane, evidence), None, evidence, &Scope::default())
}

#[test]
fn each_state_meets_the_policies_that_the_manual_lists() {
    let cases = [
        (result(Pass, 1), State::Pass, [true, true, true]),
        (result(Waived, 1), State::Waived, [true, true, true]),
        (result(Fail, 1), State::Fail, [false, true, true]),
        (result(Blocked, 1), State::Blocked, [false, false, true]),
        (result(Skipped, 1), State::Missing, [false, false, true]),
        (
            result_with(Pass, 1, other_content()),
            State::Stale,
            [false, false, true],
        ),
    ];
    for (record, state, met) in cases {
        let evidence = recorded([record]);
        assert_eq!(must_pass_verdict(&evidence).state, state);
        assert_eq!(met_by_policy(&evidence), met, "{state}");
    }
}

#[test]
fn requiring_a_lane_raises_only_an_advisory_policy() {
    assert_eq!(
        [MustPass, MustRecord, Advisory].map(when_required),
        [MustPass, MustRecord, MustPass]
    );
}

#[test]
fn a_lane_that_does_not_count_is_met_even_by_a_fail() {
    let lane = lane(MustPass);
    let evidence = recorded([result(Fail, 1)]);
    let mut assessment = assess(&lane, &evidence);
    assessment.policy = None;
    assert_eq!(assessment.state(), State::NotRequired);
    assert!(assessment.is_met());
}

#[test]
fn a_pass_counts_only_once_it_is_recorded() {
    let mut evidence = recorded([]);
    evidence.add_unrecorded(WaitingPlace::Receipts, [result(Pass, 1)]);
    let verdict = must_pass_verdict(&evidence);
    assert_eq!(verdict.state, State::Missing);
    assert!(!verdict.met);
    assert!(verdict.awaits_recording());
    assert!(!verdict.is_in_the_way());
}

#[test]
fn a_fail_counts_before_it_is_recorded() {
    for place in [WaitingPlace::Receipts, WaitingPlace::DirtyReceipts] {
        let mut evidence = recorded([result(Pass, 1)]);
        evidence.add_unrecorded(place, [result(Fail, 2)]);
        let verdict = must_pass_verdict(&evidence);
        assert_eq!(verdict.state, State::Fail);
        assert!(!verdict.is_recorded);
        assert!(verdict.is_in_the_way());
        assert_eq!(met_by_policy(&evidence), [false, false, true]);
    }
}

#[test]
fn a_pass_with_uncommitted_changes_leaves_the_lane_in_the_way() {
    let mut evidence = recorded([]);
    evidence.add_unrecorded(WaitingPlace::DirtyReceipts, [result(Pass, 1)]);
    let verdict = must_pass_verdict(&evidence);
    assert!(verdict.is_in_the_way());
    let Some(NewerResult::Ignored { cause, .. }) = verdict.newer else {
        panic!("the pass should be ignored");
    };
    assert_eq!(cause, "it ran with uncommitted changes");
}

#[test]
fn a_version_without_a_result_makes_a_pass_stale() {
    let lane = lane(MustPass);
    let evidence = recorded([result(Pass, 1)]);
    let mut assessment = assess(&lane, &evidence);
    assessment.untested_version = Some(UntestedVersion {
        why: "cli 3.0 has no result".to_owned(),
        ..UntestedVersion::default()
    });
    assert_eq!(assessment.state(), State::Stale);
    assert!(!assessment.is_met());
}
