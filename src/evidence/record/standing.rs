//! Says which of a lane's results counts. `check`, `needs`, `attest` and every page ask here.

use std::collections::BTreeMap;

use super::coverage::{RangeReview, results_in_range};
use super::deciding::{
    Standing, deciding_result, decisions_by_level, is_fail, most_relevant, standing_among,
};
use super::format::Record;
use super::freshness::Freshness;
use super::state::State;
use super::versions::{VersionLevel, VersionedResult, Versions, with_versions};
use crate::support::version::Version;

/// Finds a lane's standing from all of its `records`, in any order.
///
/// Without a supported range, the highest tracked version that has a fresh decision counts. With
/// one, the results outside it are ignored, and each gap inside it is in the way.
pub fn standing<'a>(
    records: impl IntoIterator<Item = &'a Record>,
    freshness: &Freshness,
) -> Standing<'a> {
    let results = results_in_range(records, freshness);
    if !freshness.ranges.is_empty()
        && let Some(standing) = RangeReview::of_results(&results, freshness).standing()
    {
        return standing;
    }
    standing_among(&results, freshness)
}

/// Whether a version that the lane's ranges want has neither a fresh pass, nor a fresh fail.
pub fn lacks_results_in_range<'a>(
    records: impl IntoIterator<Item = &'a Record>,
    freshness: &Freshness,
) -> bool {
    if freshness.ranges.is_empty() {
        return false;
    }
    let gaps = RangeReview::new(records, freshness).gaps;
    gaps.iter().any(|gap| gap.standing.state != State::Fail)
}

/// Finds the standing among the results that stand for these versions of the tracked tools, all at
/// once. `None` allows any version of its tool.
pub fn standing_on<'a>(
    records: impl IntoIterator<Item = &'a Record>,
    freshness: &Freshness,
    wanted: &[Option<Version>],
) -> Standing<'a> {
    let mut results = with_versions(records, freshness);
    results.retain(|result| result.stands_for(wanted, freshness));
    standing_among(&results, freshness)
}

/// Returns the attempt that the lane has not lived down, whatever its content and age: a fail that
/// no pass or waiver has cleared, or else an attempt without a result that none has followed.
pub fn unanswered<'a>(
    records: impl IntoIterator<Item = &'a Record>,
    freshness: &Freshness,
) -> Option<VersionedResult<'a>> {
    let freshness = freshness.for_any_content();
    let results = results_in_range(records, &freshness);
    // Inside a range, a pass on a higher version clears no fail.
    if !freshness.ranges.is_empty()
        && let Some(standing) = RangeReview::of_results(&results, &freshness).standing()
        && standing.state == State::Fail
    {
        return results
            .into_iter()
            .rfind(|result| Some(result.record) == standing.record);
    }
    let all: Vec<_> = results.iter().collect();
    let deciding = most_relevant(&all, &freshness)?;
    if is_fail(deciding) || !deciding.outcome.decides() {
        return Some(deciding.clone());
    }
    // An attempt on content that has passed says nothing new.
    let newest = results.last()?;
    if newest.outcome.decides() || newest.record.fingerprint == deciding.record.fingerprint {
        None
    } else {
        Some(newest.clone())
    }
}

/// Returns the deciding result at each tracked level that has a fresh decision.
pub fn by_level<'a>(
    records: impl IntoIterator<Item = &'a Record>,
    freshness: &Freshness,
) -> BTreeMap<VersionLevel, VersionedResult<'a>> {
    let results = with_versions(records, freshness);
    let fresh = results
        .iter()
        .filter(|result| freshness.covers(result.record));
    decisions_by_level(fresh)
        .values()
        .filter_map(|decisions| deciding_result(decisions, freshness))
        .map(|result| (result.level.clone(), result.clone()))
        .collect()
}

/// Returns the newest fresh decision on each exact version.
pub fn by_version<'a>(
    records: impl IntoIterator<Item = &'a Record>,
    freshness: &Freshness,
) -> BTreeMap<Versions, VersionedResult<'a>> {
    let mut newest = BTreeMap::new();
    for result in with_versions(records, freshness).into_iter().rev() {
        if result.outcome.decides()
            && freshness.covers(result.record)
            && !newest.contains_key(&result.versions)
            && freshness.trusts(result.record)
        {
            newest.insert(result.versions.clone(), result);
        }
    }
    newest
}

/// Returns the uncleared fails on other versions than that of `deciding`, one for each level. A fail
/// on an older version is included while it is fresh, and one on a newer version even when stale.
pub fn fails_on_other_versions<'a>(
    records: impl IntoIterator<Item = &'a Record>,
    freshness: &Freshness,
    deciding: &Record,
) -> Vec<VersionedResult<'a>> {
    let results = with_versions(records, freshness);
    let Some(deciding) = results
        .iter()
        .find(|result| std::ptr::eq(result.record, deciding))
    else {
        return Vec::new();
    };
    let on_newer_versions = decisions_by_level(
        results
            .iter()
            .filter(|result| result.versions > deciding.versions),
    );
    let fresh_on_other_levels = decisions_by_level(
        results
            .iter()
            .filter(|result| result.level != deciding.level && freshness.covers(result.record)),
    );
    let mut fails = BTreeMap::new();
    for (level, decisions) in on_newer_versions.into_iter().chain(fresh_on_other_levels) {
        let has_version = level.iter().any(Option::is_some);
        // Looking for a fail first avoids verifying signatures on a level that has none.
        if has_version
            && decisions.iter().any(|result| is_fail(result))
            && let Some(result) = deciding_result(&decisions, freshness)
            && is_fail(result)
        {
            fails.insert(level, result.clone());
        }
    }
    fails.into_values().collect()
}

#[cfg(test)]
mod tests {
    use chrono::{DateTime, Utc};

    use super::*;
    use crate::config::Track;
    use crate::evidence::receipt::Outcome;
    use crate::evidence::record::State;
    use Outcome::{Blocked, Cancelled, Fail, Pass, Skipped, Waived};

    /// Each result has an outcome, the tracked tool's version, and the second at which it finished.
    /// Results before second 1 are stale.
    type GivenResults<'a> = [(Outcome, &'a str, i64)];

    fn at(second: i64) -> DateTime<Utc> {
        DateTime::from_timestamp(second, 0).unwrap()
    }

    fn history(results: &GivenResults) -> (Vec<Record>, Freshness) {
        let sample = include_str!(
            "../../../fixtures/formats/v1/records/direct-one-20250304T100009Z-3a3c084a1127881c.json"
        );
        let records = results.iter().map(|&(outcome, version, second)| Record {
            outcome,
            tools: serde_json::from_value(serde_json::json!({ "cli": version })).unwrap(),
            finished: at(second),
            ..serde_json::from_str(sample).unwrap()
        });
        let mut freshness = Freshness::ANY;
        freshness.not_before = Some(at(1));
        freshness.tracked = vec![("cli".to_owned(), Track::Minor)];
        (records.collect(), freshness)
    }

    fn state_of(results: &GivenResults) -> State {
        let (records, freshness) = history(results);
        let state = standing(&records, &freshness).state;
        assert_eq!(standing(records.iter().rev(), &freshness).state, state);
        state
    }

    fn disclosed(results: &GivenResults) -> Vec<String> {
        let (records, mut freshness) = history(results);
        // Here the stale results stand for results on other content.
        freshness.fails_expire = true;
        let fails = fails_on_other_versions(
            &records,
            &freshness,
            standing(&records, &freshness).record.unwrap(),
        );
        fails
            .iter()
            .map(|fail| fail.record.tools["cli"].to_string())
            .collect()
    }

    #[test]
    fn an_attempt_that_decided_nothing_erases_nothing() {
        for later in [Blocked, Skipped, Cancelled] {
            assert_eq!(
                state_of(&[(Pass, "2.1", 1), (later, "2.2", 2)]),
                State::Pass
            );
            assert_eq!(state_of(&[(Fail, "", 1), (later, "", 2)]), State::Fail);
        }
        assert_eq!(state_of(&[(Skipped, "", 1)]), State::Missing);
        assert_eq!(state_of(&[(Pass, "", 0), (Skipped, "", 2)]), State::Stale);
    }

    #[test]
    fn the_newest_decides_and_a_fail_wins_a_tie() {
        assert_eq!(state_of(&[(Fail, "", 1), (Waived, "", 2)]), State::Waived);
        assert_eq!(state_of(&[(Pass, "", 1), (Fail, "", 1)]), State::Fail);
        assert_eq!(
            state_of(&[(Pass, "2.1.9", 1), (Fail, "2.1.5", 2)]),
            State::Fail
        );
    }

    #[test]
    fn a_pass_clears_no_fail_on_a_higher_version() {
        assert_eq!(
            state_of(&[(Fail, "2.1.9", 1), (Pass, "2.1.5", 2)]),
            State::Fail
        );
        assert_eq!(
            state_of(&[(Fail, "2.2.0", 1), (Pass, "2.1.5", 2)]),
            State::Fail
        );
        assert_eq!(
            state_of(&[(Fail, "2.1.9", 1), (Pass, "2.1.10", 2), (Pass, "2.1.5", 3)]),
            State::Pass
        );
    }

    #[test]
    fn a_result_without_a_version_takes_the_highest_before_it() {
        assert_eq!(
            state_of(&[(Fail, "2.2.0", 1), (Pass, "2.1.0", 2), (Waived, "", 3)]),
            State::Waived
        );
        assert_eq!(
            state_of(&[(Pass, "2.2.0", 1), (Fail, "", 2), (Pass, "2.1.0", 3)]),
            State::Fail
        );
        assert_eq!(
            state_of(&[(Waived, "", 1), (Fail, "2.1.0", 2)]),
            State::Fail
        );
    }

    #[test]
    fn an_expired_fail_does_not_give_way_to_a_pass_on_a_lower_version() {
        assert_eq!(
            state_of(&[(Fail, "2.2.0", 0), (Pass, "2.1.0", 2)]),
            State::Stale
        );
        assert_eq!(
            state_of(&[(Fail, "2.2.0", -1), (Pass, "2.2.0", 0), (Pass, "2.1.0", 2)]),
            State::Pass
        );
        assert_eq!(
            state_of(&[(Fail, "2.0.0", 0), (Pass, "2.1.0", 2)]),
            State::Pass
        );
    }

    #[test]
    fn a_fail_elsewhere_is_disclosed_while_it_matters() {
        assert_eq!(
            disclosed(&[(Fail, "2.0.1", 1), (Pass, "2.1.0", 2)]),
            ["2.0.1"]
        );
        assert_eq!(
            disclosed(&[(Fail, "2.2.0", -1), (Fail, "2.1.9", 0), (Pass, "2.1.0", 2)]),
            ["2.1.9", "2.2.0"]
        );
        let nothing_to_disclose: [&GivenResults; 4] = [
            &[(Fail, "2.0.1", 0), (Pass, "2.1.0", 2)],
            &[(Fail, "2.2.0", -1), (Pass, "2.2.1", 0), (Pass, "2.1.0", 2)],
            &[(Fail, "2.0.1", 1), (Pass, "2.0.1", 2), (Pass, "2.1.0", 3)],
            &[(Fail, "", 1), (Pass, "2.1.0", 2)],
        ];
        for results in nothing_to_disclose {
            assert!(disclosed(results).is_empty(), "{results:?}");
        }
    }
}
