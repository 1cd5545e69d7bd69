//! Picks the result that decides among several.
//!
//! A *decision* is a pass, a fail or a waiver. A pass or waiver that is not trusted is treated as
//! absent. Verifying signatures is slow, so only a result that would decide something is verified.

use std::collections::BTreeMap;

use super::format::Record;
use super::freshness::Freshness;
use super::state::State;
use super::versions::{VersionLevel, VersionedResult};
use crate::evidence::receipt::Outcome;

/// A lane's state, and the record behind it.
#[derive(Debug, Clone, Copy)]
pub struct Standing<'a> {
    pub state: State,
    /// The record that explains the state. For `missing`, that is a fresh skipped or cancelled
    /// attempt, if there is one.
    pub record: Option<&'a Record>,
}

impl<'a> Standing<'a> {
    /// Returns the record, unless it is untrusted: a page must not show such a record.
    pub fn shown(&self) -> Option<&'a Record> {
        match self.state {
            State::Untrusted => None,
            _ => self.record,
        }
    }

    pub fn is_decided(&self) -> bool {
        matches!(self.state, State::Pass | State::Fail | State::Waived)
    }
}

/// Finds the standing among some of a lane's results, which come oldest first.
///
/// The highest tracked version with a fresh decision counts. On that version, the newest fail that
/// no pass has cleared decides, or else the newest decision. Without a fresh decision, the newest
/// fresh blocked attempt gives the state.
pub fn standing_among<'a>(results: &[VersionedResult<'a>], freshness: &Freshness) -> Standing<'a> {
    if let Some(fail) = expired_fail(results, freshness) {
        return Standing {
            state: State::Stale,
            record: Some(fail),
        };
    }
    let (fresh, stale): (Vec<_>, Vec<_>) = results
        .iter()
        .partition(|result| freshness.may_count(result.record));

    let best_fresh = most_relevant(&fresh, freshness);
    if let Some(result) = best_fresh
        && let Some(state) = state_given_by(result, freshness)
    {
        return Standing {
            state,
            record: Some(result.record),
        };
    }
    // Any fresh decision is untrusted, or it would have been the most relevant result.
    if let Some(untrusted) = fresh.iter().rfind(|result| result.outcome.decides()) {
        return Standing {
            state: State::Untrusted,
            record: Some(untrusted.record),
        };
    }
    if let Some(result) = most_relevant(&stale, freshness)
        && (result.outcome.decides() || result.outcome == Outcome::Blocked)
    {
        return Standing {
            state: State::Stale,
            record: Some(result.record),
        };
    }
    Standing {
        state: State::Missing,
        record: best_fresh.map(|result| result.record),
    }
}

/// Returns the fail that would decide the lane if it were not older than `max-age`. Time must not
/// clear it, or a younger pass on a lower version would take its place.
fn expired_fail<'a>(results: &[VersionedResult<'a>], freshness: &Freshness) -> Option<&'a Record> {
    if freshness.not_before.is_none() || freshness.fails_expire {
        return None;
    }
    let same_content: Vec<_> = results
        .iter()
        .filter(|result| freshness.has_content_of(result.record))
        .collect();
    let deciding = most_relevant(&same_content, freshness)?;
    if is_fail(deciding) && !freshness.covers(deciding.record) {
        Some(deciding.record)
    } else {
        None
    }
}

/// Returns the state that a lane's most relevant result gives it, if it gives any.
fn state_given_by(result: &VersionedResult, freshness: &Freshness) -> Option<State> {
    if !freshness.covers(result.record) {
        // This is a fail that may be of the present content. It must not leave an older pass standing.
        return Some(State::Stale);
    }
    match result.outcome {
        Outcome::Pass => Some(State::Pass),
        Outcome::Fail => Some(State::Fail),
        Outcome::Waived => Some(State::Waived),
        Outcome::Blocked => Some(State::Blocked),
        Outcome::Skipped | Outcome::Cancelled => None,
    }
}

/// Picks the deciding result of the highest level that has one, or else the newest blocked attempt,
/// or else the newest skipped or cancelled one.
pub fn most_relevant<'r, 'a>(
    oldest_first: &[&'r VersionedResult<'a>],
    freshness: &Freshness,
) -> Option<&'r VersionedResult<'a>> {
    for decisions in decisions_by_level(oldest_first.iter().copied())
        .values()
        .rev()
    {
        if let Some(result) = deciding_result(decisions, freshness) {
            return Some(result);
        }
    }
    let newest_blocked = oldest_first
        .iter()
        .rfind(|result| result.outcome == Outcome::Blocked);
    newest_blocked
        .or_else(|| {
            oldest_first
                .iter()
                .rfind(|result| !result.outcome.decides())
        })
        .copied()
}

pub fn decisions_by_level<'r, 'a>(
    oldest_first: impl Iterator<Item = &'r VersionedResult<'a>>,
) -> BTreeMap<&'r VersionLevel, Vec<&'r VersionedResult<'a>>> {
    let mut levels: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for result in oldest_first {
        if result.outcome.decides() {
            levels.entry(&result.level).or_default().push(result);
        }
    }
    levels
}

/// Picks, from the decisions of one level, the newest fail that is not cleared, or else the newest
/// trusted decision. A pass or waiver clears the earlier fails on its own version and on lower ones.
pub fn deciding_result<'r, 'a>(
    oldest_first: &[&'r VersionedResult<'a>],
    freshness: &Freshness,
) -> Option<&'r VersionedResult<'a>> {
    let mut newest_first = oldest_first.iter().copied().rev();
    let newest = newest_first.find(|result| freshness.trusts(result.record))?;
    if is_fail(newest) {
        return Some(newest);
    }
    // The newest pass clears no fail on a higher version, but a pass in between may.
    let mut later_passes = Vec::new();
    for result in newest_first {
        if is_at_least(newest, result) {
            continue;
        }
        if !is_fail(result) {
            later_passes.push(result);
            continue;
        }
        let is_cleared = later_passes
            .iter()
            .any(|pass| is_at_least(pass, result) && freshness.trusts(pass.record));
        if !is_cleared {
            return Some(result);
        }
    }
    Some(newest)
}

/// Whether `result` is on the same version as `other`, or on a higher one, for every tracked tool.
fn is_at_least(result: &VersionedResult, other: &VersionedResult) -> bool {
    result
        .versions
        .iter()
        .zip(&other.versions)
        .all(|(version, other)| version >= other)
}

pub fn is_fail(result: &VersionedResult) -> bool {
    result.outcome == Outcome::Fail
}
