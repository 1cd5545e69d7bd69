//! Which of a lane's results counts. `check`, `needs`, `attest` and every page ask here.
//!
//! A pass or waiver that is not trusted is absent. Only one that would decide something is verified.

use std::collections::BTreeMap;

use super::tried::{Level, VersionedResult, Versions, tried};
use super::{Freshness, Record, State};
use crate::evidence::receipt::Outcome;

#[derive(Debug, Clone, Copy)]
pub struct Standing<'a> {
    pub state: State,
    /// The record that explains the state. For `missing`, a fresh skipped or cancelled attempt.
    pub record: Option<&'a Record>,
}

impl<'a> Standing<'a> {
    /// The record that a page may show.
    pub fn shown(&self) -> Option<&'a Record> {
        self.record.filter(|_| self.state != State::Untrusted)
    }

    pub fn is_decided(&self) -> bool {
        matches!(self.state, State::Pass | State::Fail | State::Waived)
    }
}

/// Of the newest tracked version with a fresh pass, fail or waiver: its newest fail that no pass
/// has cleared, else its newest result. Failing that, the newest fresh blocked attempt.
/// `records` are all of one lane's, in any order.
pub fn standing<'a>(
    records: impl IntoIterator<Item = &'a Record>,
    freshness: &Freshness,
) -> Standing<'a> {
    let all = tried(records, freshness);
    let (fresh, old): (Vec<_>, Vec<_>) = all.iter().partition(|it| freshness.may_count(it.record));
    let (fresh, all_fresh) = (best(&fresh, freshness), fresh);
    let (state, record) = match fresh.map(|record| record.outcome) {
        // A fail that may be of this content must not leave an older pass standing.
        _ if fresh.is_some_and(|record| !freshness.covers(record)) => (State::Stale, fresh),
        Some(Outcome::Pass) => (State::Pass, fresh),
        Some(Outcome::Fail) => (State::Fail, fresh),
        Some(Outcome::Waived) => (State::Waived, fresh),
        Some(Outcome::Blocked) => (State::Blocked, fresh),
        _ => {
            // None of them is trusted, or it would have been the best.
            let untrusted = all_fresh.iter().rfind(|it| it.record.outcome.decides());
            let old = || {
                best(&old, freshness)
                    .filter(|old| old.outcome.decides() || old.outcome == Outcome::Blocked)
            };
            (untrusted.map(|it| (State::Untrusted, Some(it.record))))
                .or_else(|| Some((State::Stale, Some(old()?))))
                .unwrap_or((State::Missing, fresh))
        }
    };
    Standing { state, record }
}

/// The standing at each tracked level that has a fresh pass, fail or waiver.
pub fn by_level<'a>(
    records: impl IntoIterator<Item = &'a Record>,
    freshness: &Freshness,
) -> BTreeMap<Level, VersionedResult<'a>> {
    let all = tried(records, freshness);
    let levels = levels(all.iter().filter(|it| freshness.covers(it.record))).into_values();
    let deciding = levels.filter_map(|level| deciding(&level, freshness));
    deciding.map(|it| (it.level.clone(), it.clone())).collect()
}

/// The newest fresh pass, fail or waiver on each exact version.
pub fn by_version<'a>(
    records: impl IntoIterator<Item = &'a Record>,
    freshness: &Freshness,
) -> BTreeMap<Versions, VersionedResult<'a>> {
    let all = tried(records, freshness).into_iter();
    let fresh = all.filter(|it| it.record.outcome.decides() && freshness.covers(it.record));
    let mut newest = BTreeMap::new();
    for it in fresh.rev() {
        if !newest.contains_key(&it.versions) && freshness.trusts(it.record) {
            newest.insert(it.versions.clone(), it);
        }
    }
    newest
}

/// The uncleared fails on another version than that of `deciding`, one for each level: on an older
/// one while they are fresh, on a newer one even when they are stale.
pub fn fails_elsewhere<'a>(
    records: impl IntoIterator<Item = &'a Record>,
    freshness: &Freshness,
    deciding: &Record,
) -> Vec<VersionedResult<'a>> {
    let all = tried(records, freshness);
    let Some(own) = all.iter().find(|it| std::ptr::eq(it.record, deciding)) else {
        return Vec::new();
    };
    let newer = levels(all.iter().filter(|it| it.versions > own.versions));
    let fresh = levels(
        all.iter()
            .filter(|it| it.level != own.level && freshness.covers(it.record)),
    );
    let has_fail =
        |results: &[&VersionedResult]| results.iter().any(|it| it.record.outcome == Outcome::Fail);
    let fails = (newer.into_iter().chain(fresh))
        .filter(|(level, results)| level.iter().any(Option::is_some) && has_fail(results))
        .filter_map(|(level, results)| Some((level, self::deciding(&results, freshness)?)))
        .filter(|(_, it)| it.record.outcome == Outcome::Fail);
    BTreeMap::from_iter(fails).into_values().cloned().collect()
}

fn best<'a>(oldest_first: &[&VersionedResult<'a>], freshness: &Freshness) -> Option<&'a Record> {
    let mut levels = levels(oldest_first.iter().copied()).into_values().rev();
    let decided = levels.find_map(|level| deciding(&level, freshness));
    let newest = |is: fn(Outcome) -> bool| {
        oldest_first
            .iter()
            .copied()
            .rfind(|it| is(it.record.outcome))
    };
    let best = decided
        .or_else(|| newest(|outcome| outcome == Outcome::Blocked))
        .or_else(|| newest(|outcome| !outcome.decides()));
    Some(best?.record)
}

/// The passes, fails and waivers at each level.
fn levels<'t, 'a>(
    oldest_first: impl Iterator<Item = &'t VersionedResult<'a>>,
) -> BTreeMap<&'t Level, Vec<&'t VersionedResult<'a>>> {
    let mut levels = BTreeMap::<_, Vec<_>>::new();
    for it in oldest_first.filter(|it| it.record.outcome.decides()) {
        levels.entry(&it.level).or_default().push(it);
    }
    levels
}

/// Of one level. A pass or waiver clears the earlier fails on its own version and on lower ones.
fn deciding<'t, 'a>(
    oldest_first: &[&'t VersionedResult<'a>],
    freshness: &Freshness,
) -> Option<&'t VersionedResult<'a>> {
    let mut results = oldest_first.iter().copied().rev();
    let newest = results.find(|it| freshness.trusts(it.record))?;
    if newest.record.outcome == Outcome::Fail {
        return Some(newest);
    }
    // With several tools, a pass must be at least as high in each.
    let covers = |pass: &VersionedResult, other: &VersionedResult| {
        pass.versions
            .iter()
            .zip(&other.versions)
            .all(|(a, b)| a >= b)
    };
    let mut higher = Vec::new();
    for it in results.filter(|it| !covers(newest, it)) {
        if it.record.outcome != Outcome::Fail {
            higher.push(it);
        } else if !higher
            .iter()
            .any(|pass| covers(pass, it) && freshness.trusts(pass.record))
        {
            return Some(it);
        }
    }
    Some(newest)
}

#[cfg(test)]
mod tests {
    use chrono::DateTime;

    use super::*;
    use crate::config::Track;
    use Outcome::{Blocked, Cancelled, Fail, Pass, Skipped, Waived};

    /// An outcome, the tracked tool's version, and its second. Those before second 1 are stale.
    type Given<'a> = [(Outcome, &'a str, i64)];

    fn history(results: &Given) -> (Vec<Record>, Freshness) {
        let sample = include_str!(
            "../../../fixtures/formats/v1/records/direct-one-20250304T100009Z-3a3c084a1127881c.json"
        );
        let at = |second| DateTime::from_timestamp(second, 0).unwrap();
        let records = results.iter().map(|&(outcome, version, second)| Record {
            outcome,
            tools: serde_json::from_value(serde_json::json!({ "cli": version })).unwrap(),
            finished: at(second),
            ..serde_json::from_str(sample).unwrap()
        });
        let mut freshness = Freshness::ANY;
        (freshness.not_before, freshness.tracked) =
            (Some(at(1)), vec![("cli".to_owned(), Track::Minor)]);
        (records.collect(), freshness)
    }

    fn state_of(results: &Given) -> State {
        let (records, freshness) = history(results);
        let state = standing(&records, &freshness).state;
        assert_eq!(standing(records.iter().rev(), &freshness).state, state);
        state
    }

    fn disclosed(results: &Given) -> Vec<String> {
        let (records, freshness) = history(results);
        let fails = fails_elsewhere(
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
    fn a_fail_elsewhere_is_disclosed_while_it_matters() {
        assert_eq!(
            disclosed(&[(Fail, "2.0.1", 1), (Pass, "2.1.0", 2)]),
            ["2.0.1"]
        );
        assert_eq!(
            disclosed(&[(Fail, "2.2.0", -1), (Fail, "2.1.9", 0), (Pass, "2.1.0", 2)]),
            ["2.1.9", "2.2.0"]
        );
        let none: [&Given; 4] = [
            &[(Fail, "2.0.1", 0), (Pass, "2.1.0", 2)],
            &[(Fail, "2.2.0", -1), (Pass, "2.2.1", 0), (Pass, "2.1.0", 2)],
            &[(Fail, "2.0.1", 1), (Pass, "2.0.1", 2), (Pass, "2.1.0", 3)],
            &[(Fail, "", 1), (Pass, "2.1.0", 2)],
        ];
        assert!(
            none.into_iter()
                .all(|results| disclosed(results).is_empty())
        );
    }
}
