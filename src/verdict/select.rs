//! What the evidence has to say about which lanes run.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use chrono::Utc;

use super::policy::{assess, judge, selected};
use super::{Scope, Waiting, WorkflowContext};
use crate::evidence::receipt::{Found, Outcome};
use crate::evidence::record::{Record, State};
use crate::evidence::trust::Stage;
use crate::fingerprint::Project;
use crate::lanes::{self, Plan, Request, Runbook};
use crate::support::console;
use crate::support::error::Result;
use crate::targets;

/// Validates the config and its targets, and decides what would run. With `only_pending`, that is
/// what `check` still wants. The receipts in `needs_from` count for needs as if they were recorded;
/// those in `out` are not paid for again.
pub fn select<'a>(
    project: &'a Project,
    mut request: Request,
    only_pending: bool,
    needs_from: Option<&Path>,
    out: Option<&Path>,
    briefing: &WorkflowContext,
) -> Result<Plan<'a>> {
    let runbook = &project.runbook;
    lanes::validate(runbook, &request.assignments)?;
    targets::validate(project)?;
    let mut fingerprints = project.fingerprints()?;
    runbook
        .lanes
        .iter()
        .try_for_each(|lane| fingerprints.of(lane).map(drop))?;

    // A job whose needs all failed to start has no folder at all.
    let found = Found::search(needs_from.filter(|path| path.exists())).verified();
    for error in &found.refused {
        console::warn(format!("a receipt was not consulted: {error}"));
    }
    request.passed = passed(project, &found, briefing)?;
    briefing.inform(&mut request, runbook);
    let mut left_out = HashMap::new();
    if briefing.is_scheduled {
        left_out = briefing.narrow_to_due(project, &mut request)?;
    } else if only_pending {
        narrow_to_pending(project, &mut request, out, briefing)?;
    }

    let mut plan = Plan::new(runbook, &request)?;
    for omitted in &mut plan.omitted {
        if let Some(why) = left_out.remove(&omitted.lane.id) {
            omitted.why = why;
        }
    }
    let has_needs = plan.lanes.iter().any(|planned| !planned.needs.is_empty());
    if let Some(folder) =
        needs_from.filter(|path| has_needs && !request.attesting && !path.exists())
    {
        let folder = folder.display();
        console::warn(format!(
            "--needs-from {folder}: there is no such folder, so only records decide"
        ));
    }
    Ok(plan)
}

/// For each lane that another needs, by index: whether its standing is a pass.
fn passed(
    project: &Project,
    of_this_run: &Found,
    briefing: &WorkflowContext,
) -> Result<BTreeMap<usize, bool>> {
    let lanes = &project.runbook.lanes;
    let needed: BTreeSet<_> = lanes.iter().flat_map(|lane| &lane.needs).collect();
    if needed.is_empty() {
        return Ok(BTreeMap::new());
    }
    let mut evidence = briefing.evidence(project)?;
    let mut fingerprints = project.fingerprints()?;
    evidence
        .records
        .extend(of_this_run.receipts.iter().map(|stored| {
            let mut record = Record::of(stored);
            record.vouchers.stage = Stage::OfThisRun;
            record
        }));
    let pairs = evidence.pairs(project, &mut fingerprints);
    let passed = needed.into_iter().map(|&index| {
        let judged = assess(
            &lanes[index],
            &mut fingerprints,
            &pairs,
            &evidence,
            Utc::now(),
        )?;
        Ok((index, judged.state() == State::Pass))
    });
    let passed = passed.collect();
    evidence.records.trust().trouble().and(passed)
}

/// Leaves the lanes that `check` still wants, and that `record` alone would not satisfy. A lane
/// that is named counts, even if it runs only on request or lies outside the profile.
fn narrow_to_pending(
    project: &Project,
    request: &mut Request,
    out: Option<&Path>,
    briefing: &WorkflowContext,
) -> Result<()> {
    let named = selected(&project.runbook, &request.selectors, Runbook::named)?;
    let scope = Scope {
        profile: request.profile.clone(),
        ..Scope::default()
    };
    let mut evidence = briefing.evidence(project)?;
    let elsewhere = Found::search(out)
        .receipts
        .into_iter()
        .filter(|stored| !stored.receipt.dirty);
    evidence.add(
        Waiting::Receipts,
        elsewhere.map(|stored| Record::of(&stored)),
    );
    let mut pending = BTreeSet::new();
    let mut lags = briefing.lags(project);
    let takes_all = request.selectors.is_empty() || request.profile.is_some();
    for (index, mut judged) in judge(project, &evidence, &scope)?.into_iter().enumerate() {
        if named.contains(&index) {
            judged.policy = Some(judged.lane.policy());
        }
        let waiting = judged
            .upcoming
            .map(|(_, record)| record)
            .filter(|record| judged.accepts(record));
        if waiting.is_some_and(|record| record.outcome == Outcome::Pass) {
            request.passed.insert(index, true);
        }
        let is_selected = judged.policy.is_some() && (takes_all || named.contains(&index));
        if is_selected && (judged.is_met() || waiting.is_some() || judged.state() == State::Fail) {
            let lane = judged.lane;
            let set = request.assignments.reaching(judged.lane);
            let unrecorded = evidence
                .unrecorded_of(&lane.id)
                .filter(|(place, _)| **place != Waiting::DirtyReceipts);
            let results = evidence
                .records
                .of_lane(&lane.id)
                .iter()
                .chain(unrecorded.map(|(_, record)| record));
            if let Some(lag) = lags.of(&judged, results, &set)? {
                request.lagging.insert(index, lag);
                pending.insert(index);
                continue;
            }
        }
        match (judged.is_met(), waiting) {
            (true, _) => false,
            (false, Some(_)) => request.unrecorded.insert(index),
            (false, None) => pending.insert(index),
        };
    }
    request.pending = Some(pending);
    evidence.records.trust().trouble()
}
