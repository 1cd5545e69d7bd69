//! Assesses all lanes of a project together, since what counts depends on scope and `needs`.

use std::collections::{BTreeMap, BTreeSet};

use chrono::Utc;

use super::assessment::Assessment;
use super::evidence::Evidence;
use super::policy;
use super::producers::{ProducerPass, ProducerPasses};
use super::scope::Scope;
use super::stored_lists::StoredLists;
use crate::config::Policy;
use crate::evidence::record::Freshness;
use crate::fingerprint::Project;
use crate::lanes::{Lane, in_order};
use crate::support::error::Result;

/// Assesses every lane of the project, in declared order. The scope says which of them count.
pub fn assess_all<'a>(
    project: &'a Project,
    evidence: &'a Evidence,
    scope: &Scope,
) -> Result<Vec<Assessment<'a>>> {
    assess_lanes(project, evidence, scope, None, false)
}

/// Like [`assess_all`], for deciding what still has to run. What newer gates have found out about
/// a shipped release spares a run, although no verdict rests on it. So does a producer's pass that
/// is not recorded yet.
pub fn assess_for_planning<'a>(
    project: &'a Project,
    evidence: &'a Evidence,
    scope: &Scope,
) -> Result<Vec<Assessment<'a>>> {
    let seal = evidence.seals.iter().find(|seal| {
        // The point of `--config-from` is to try those gates, whatever others have found.
        let has_sealed_gates =
            project.config_from.is_none() || project.config_from == seal.config_from;
        !project.snapshot.is_work_tree && seal.commit == project.snapshot.commit && has_sealed_gates
    });
    assess_lanes(
        project,
        evidence,
        scope,
        seal.map(|seal| seal.commit.as_str()),
        true,
    )
}

fn assess_lanes<'a>(
    project: &'a Project,
    evidence: &'a Evidence,
    scope: &Scope,
    shipped_commit: Option<&str>,
    expects_recording: bool,
) -> Result<Vec<Assessment<'a>>> {
    let runbook = &project.runbook;
    let profile: Option<BTreeSet<usize>> = match &scope.profile {
        Some(name) => Some(runbook.profile(name)?.into_iter().collect()),
        None => None,
    };
    let mut required = BTreeSet::new();
    for selector in &scope.require {
        required.extend(runbook.select(selector)?);
    }
    let mut fingerprints = project.fingerprints()?;
    let pairs = evidence.pairs(project, &mut fingerprints);
    let now = scope.as_of.unwrap_or_else(Utc::now);

    let lanes = &runbook.lanes;
    let mut lists = StoredLists::new(evidence.records.all());
    let by_index = assess_with_files(
        lanes,
        in_order(lanes),
        evidence,
        expects_recording,
        |lane| {
            let mut freshness =
                Freshness::new(lane, &fingerprints.fingerprint(lane)?, &pairs, Some(now));
            freshness.fails_expire = scope.has_first_rules;
            freshness.shipped_commit = shipped_commit.map(String::from);
            lists.fill_in(&mut freshness);
            Ok(freshness)
        },
    )?;

    let mut assessments = Vec::new();
    for (index, mut assessment) in by_index {
        let lane = assessment.lane;
        assessment.list_sources = lists.fill_in(&mut assessment.freshness);
        if required.contains(&index) {
            assessment.policy = Some(policy::when_required(lane.policy()));
        } else if let Some(profile) = &profile {
            if !profile.contains(&index) {
                assessment.policy = None;
            }
        } else if lane.is_requested() {
            assessment.count_if_tried(evidence.records.of_lane(&lane.id));
        }
        assessments.push(assessment);
    }
    count_needed_producers(&mut assessments, lanes);
    if !scope.has_first_rules {
        for index in needed_by_met_lanes(&assessments) {
            assessments[index].require_if_failed();
        }
    }
    Ok(assessments)
}

/// Assesses the lanes with these indexes, which must list each lane after those that it needs.
/// `freshness_of` gives what a lane asks of a record, apart from its files. With
/// `expects_recording`, a producer's pass stands before it is recorded.
pub fn assess_with_files<'a>(
    lanes: &'a [Lane],
    indexes: Vec<usize>,
    evidence: &'a Evidence,
    expects_recording: bool,
    mut freshness_of: impl FnMut(&Lane) -> Result<Freshness>,
) -> Result<BTreeMap<usize, Assessment<'a>>> {
    let mut assessments = BTreeMap::new();
    let mut producers = ProducerPasses::default();
    for index in indexes {
        let lane = &lanes[index];
        let mut freshness = freshness_of(lane)?;
        freshness.wanted_files = producers.wanted_by(lane, evidence);
        let assessment = Assessment::new(lane, freshness, evidence);
        if lane.is_producer() {
            let upcoming = assessment.pass_once_recorded();
            let standing = if expects_recording {
                upcoming
            } else {
                assessment.standing_pass()
            };
            producers.insert(
                index,
                ProducerPass {
                    lane,
                    standing,
                    upcoming,
                },
            );
        }
        assessments.insert(index, assessment);
    }
    Ok(assessments)
}

/// Makes a producer count if a lane that counts rests on its pass, so that a seal names its files.
fn count_needed_producers(assessments: &mut [Assessment], lanes: &[Lane]) {
    for index in in_order(lanes).into_iter().rev() {
        if !assessments[index].counts() {
            continue;
        }
        for &need in &lanes[index].needs {
            let needed = &mut assessments[need];
            if needed.lane.is_producer() && !needed.counts() && needed.standing_pass().is_some() {
                needed.policy = Some(needed.lane.policy());
            }
        }
    }
}

/// The indexes of the lanes that a met lane needs, directly or not. An unmet lane is in the way
/// itself, and an advisory lane never is, so what those need is left out.
fn needed_by_met_lanes(assessments: &[Assessment]) -> BTreeSet<usize> {
    let mut to_visit: Vec<_> = assessments
        .iter()
        .filter(|assessment| !matches!(assessment.policy, None | Some(Policy::Advisory)))
        .filter(|assessment| assessment.is_met())
        .flat_map(|assessment| &assessment.lane.needs)
        .collect();
    let mut needed = BTreeSet::new();
    while let Some(&index) = to_visit.pop() {
        if needed.insert(index) {
            to_visit.extend(&assessments[index].lane.needs);
        }
    }
    needed
}
