//! Works out what the results that are not recorded yet mean for a lane's standing.

use std::collections::HashSet;

use super::evidence::WaitingResult;
use crate::config::Policy;
use crate::evidence::receipt::Outcome;
use crate::evidence::record::{
    Freshness, Record, Standing, State, lacks_results_in_range, standing,
};

/// The standing once the `recordable` results are recorded. If they complete a range whose deciding
/// result is recorded already, the last of their decisions takes its place here.
pub fn upcoming_result<'a>(
    records: &'a [Record],
    recordable: &[&'a Record],
    now: Standing,
    freshness: &Freshness,
    policy: Policy,
) -> Standing<'a> {
    let all = records.iter().chain(recordable.iter().copied());
    if freshness.ranges.is_empty() {
        return standing(all, freshness);
    }
    let with_new_lists = freshness.with_lists_of(recordable);
    let mut upcoming = standing(all.clone(), &with_new_lists);
    let is_recorded = records.iter().any(|record| {
        upcoming
            .record
            .is_some_and(|other| std::ptr::eq(record, other))
    });
    let completes_range = match upcoming.state {
        State::Pass => now.state != State::Pass,
        State::Fail if policy == Policy::MustRecord => {
            lacks_results_in_range(records, freshness)
                && !lacks_results_in_range(all, &with_new_lists)
        }
        _ => false,
    };
    if completes_range && is_recorded {
        let decisions = recordable.iter().filter(|record| match record.outcome {
            Outcome::Fail => upcoming.state == State::Fail,
            outcome => outcome == Outcome::Pass,
        });
        upcoming.record = decisions.max_by_key(|record| record.rank()).copied();
    }
    upcoming
}

/// The receipt ids of the waiting attempts that a later pass has answered, where that pass is
/// recorded but not in the judged files. Such a pass meets no lane, but neither should a fail that
/// it cleared come back.
pub fn answered_elsewhere<'a>(
    records: &[Record],
    waiting: &[WaitingResult<'a>],
    freshness: &Freshness,
) -> HashSet<&'a String> {
    let elsewhere: Vec<_> = waiting
        .iter()
        .filter(|result| result.place.is_recorded_elsewhere())
        .map(|result| result.record)
        .collect();
    let mut answered = HashSet::new();
    if elsewhere.is_empty() {
        return answered;
    }
    let all = records.iter().chain(elsewhere);
    let of_present = standing(all.clone(), freshness);
    let of_any = standing(all.clone(), &freshness.for_any_content());
    for result in waiting.iter().filter(|result| result.record.is_adverse()) {
        let attempt = result.record;
        let deciding = if !freshness.ranges.is_empty() {
            standing_after(attempt, all.clone(), freshness)
        } else if freshness.may_have_content_of(attempt) {
            of_present
        } else {
            of_any
        };
        if matches!(deciding.state, State::Pass | State::Waived)
            && let Some(pass) = deciding.record
            && pass.rank() > attempt.rank()
            && !records.iter().any(|record| std::ptr::eq(record, pass))
        {
            answered.insert(&attempt.receipt.id);
        }
    }
    answered
}

/// The standing among the results that could answer an attempt inside a range.
fn standing_after<'a>(
    attempt: &Record,
    records: impl Iterator<Item = &'a Record>,
    freshness: &Freshness,
) -> Standing<'a> {
    let mut freshness = if freshness.may_have_content_of(attempt) {
        freshness.clone()
    } else {
        freshness.for_any_content()
    };
    freshness.ranges.clear();
    standing(
        records.filter(|record| record.can_replace(attempt)),
        &freshness,
    )
}

/// The standing's result, if it is one of those that wait to be recorded.
pub fn find_waiting<'a>(
    standing: Standing,
    waiting: &[WaitingResult<'a>],
) -> Option<WaitingResult<'a>> {
    let record = standing.record?;
    waiting
        .iter()
        .find(|result| std::ptr::eq(result.record, record))
        .copied()
}
