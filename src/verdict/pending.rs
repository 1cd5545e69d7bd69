//! Narrows a run to the lanes that `check` still wants, for `--pending`.

use std::collections::BTreeSet;

use super::assess::assess_for_planning;
use super::evidence::{Evidence, WaitingPlace};
use super::scope::Scope;
use super::versions::VersionCheck;
use crate::evidence::receipt::Outcome;
use crate::evidence::record::{Record, State};
use crate::fingerprint::Project;
use crate::lanes::PlanRequest;
use crate::support::error::Result;

/// Narrows the request to the lanes that `check` still wants, and that `record` alone would not
/// satisfy. The lanes in `named` count even if they run only on request or lie outside the profile.
pub fn narrow_to_pending(
    project: &Project,
    request: &mut PlanRequest,
    named: &BTreeSet<usize>,
    evidence: &Evidence,
    versions: &mut VersionCheck,
) -> Result<()> {
    let scope = Scope::of_profile(request.profile.clone());
    let selects_all_that_count = request.selectors.is_empty() || request.profile.is_some();
    let mut pending = BTreeSet::new();
    for (index, mut assessment) in assess_for_planning(project, evidence, &scope)?
        .into_iter()
        .enumerate()
    {
        let lane = assessment.lane;
        let is_named = named.contains(&index);
        if is_named && !assessment.counts() {
            assessment.policy = Some(lane.policy());
        }
        let upcoming = assessment.accepted_upcoming();
        if upcoming.is_some_and(|result| result.record.outcome == Outcome::Pass) {
            request.passed.insert(index, true);
        }

        // A lane runs on each version that its ranges want, and again if a tool has a new version.
        let is_selected = is_named || (selects_all_that_count && assessment.counts());
        let has_result =
            assessment.is_met() || upcoming.is_some() || assessment.state() == State::Fail;
        if is_selected && (has_result || !lane.supported.is_empty()) {
            let results = recorded_or_recordable(evidence, &lane.id);
            let set = request.assignments.for_lane(lane);
            let wanted = versions.wanted_runs(
                lane,
                &assessment.freshness,
                results,
                &set,
                assessment.retry_rule(),
            )?;
            if !wanted.runs.is_empty() {
                wanted.add_to(request, index);
                pending.insert(index);
                continue;
            }
        }

        if assessment.is_met() {
            continue;
        }
        if upcoming.is_some() {
            request.unrecorded.insert(index);
        } else {
            pending.insert(index);
        }
    }
    request.pending = Some(pending);
    evidence.records.trust().check_no_error()
}

pub(super) fn recorded_or_recordable<'a>(
    evidence: &'a Evidence,
    lane: &str,
) -> impl Iterator<Item = &'a Record> {
    let recordable = evidence
        .unrecorded_of(lane)
        .filter(|result| result.place.can_be_recorded() && *result.place != WaitingPlace::Deleted)
        .map(|result| result.record);
    evidence.records.of_lane(lane).iter().chain(recordable)
}
