//! Narrows a scheduled run to the lanes that are due.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::due::{DueLane, LaneSchedule};
use super::obstacles::ObstacleFinder;
use crate::config::Schedule;
use crate::evidence::record::{State, standing};
use crate::fingerprint::Project;
use crate::lanes::{PlanRequest, ScheduleNotes};
use crate::support::console;
use crate::support::error::Result;
use crate::verdict::assess::assess_for_planning;
use crate::verdict::assessment::Assessment;
use crate::verdict::breaks::ContentHistory;
use crate::verdict::evidence::Evidence;
use crate::verdict::pending::recorded_or_recordable;
use crate::verdict::scope::Scope;
use crate::verdict::versions::VersionCheck;
use crate::verdict::workflow_context::WorkflowContext;

/// What a schedule has decided besides the lanes that run.
#[derive(Default)]
pub struct ScheduleFindings {
    /// Why each other lane of the schedule is left out, by its id.
    pub left_out: HashMap<String, String>,
    pub notes: ScheduleNotes,
}

/// Narrows the request to the lanes that lack a result which the schedule asks for, and that could
/// get one.
pub fn narrow_to_due(
    project: &Project,
    request: &mut PlanRequest,
    evidence: &Evidence,
    schedule: &Schedule,
    workflow: &WorkflowContext,
    versions: &mut VersionCheck,
) -> Result<ScheduleFindings> {
    let scope = Scope::of_profile(request.profile.clone());
    let assessments = assess_for_planning(project, evidence, &scope)?;
    let mut findings = ScheduleFindings::default();
    let mut scheduled = Vec::new();
    let mut due = BTreeMap::new();
    for (index, assessment) in assessments.iter().enumerate() {
        if assessment.counts() && (scope.profile.is_some() || !assessment.lane.is_requested()) {
            let lane = lane_schedule(assessment, schedule, project, evidence, workflow);
            if let Some(cause) = rejected_signature(assessment).or_else(|| lane.lacks_prepare()) {
                findings.hold_back(&lane, &cause);
                continue;
            }
            due.extend(lane.due(versions)?.map(|runs| (index, runs)));
            scheduled.push((index, lane));
        }
    }

    let mut obstacles = ObstacleFinder {
        lanes: &project.runbook.lanes,
        states: assessments
            .iter()
            .map(|assessment| upcoming_state(assessment, evidence))
            .collect(),
        due: due
            .iter()
            .filter(|(_, runs)| !runs.clearing_runs().is_empty())
            .map(|(&index, _)| index)
            .collect(),
        allow_paid: request.allow_paid,
        without_job: &workflow.lanes_without_job,
        cache: HashMap::new(),
    };
    for (index, state) in obstacles.states.iter().enumerate() {
        if *state == State::Pass {
            request.passed.insert(index, true);
        }
    }
    let mut pending = BTreeSet::new();
    for (index, lane) in scheduled {
        let runs = findings.admit(&lane, due.remove(&index), obstacles.find(index));
        let versions = runs
            .as_ref()
            .map(DueLane::clearing_runs)
            .unwrap_or_default();
        findings
            .notes
            .standing_fails
            .extend(lane.standing_fail(&versions));
        if let Some(runs) = runs {
            runs.wanted.add_to(request, index);
            pending.insert(index);
        }
    }
    request.pending = Some(pending);
    Ok(findings)
}

impl ScheduleFindings {
    /// Leaves out a lane that would be paid for in vain every night. Only a person can help, so the
    /// run is red.
    fn hold_back(&mut self, scheduled: &LaneSchedule, cause: &str) {
        let id = &scheduled.history.lane.id;
        let sentence = format!("{id} is not run again{}: {cause}", scheduled.at_release());
        self.notes.standing_fails.push(sentence);
        self.left_out.insert(id.clone(), cause.to_owned());
    }

    /// Returns the runs if they can take place. Otherwise it notes why the lane is left out.
    fn admit<'a>(
        &mut self,
        scheduled: &LaneSchedule,
        due: Option<DueLane<'a>>,
        obstacle: Option<String>,
    ) -> Option<DueLane<'a>> {
        let lane = scheduled.history.lane;
        let why = match (due, obstacle) {
            (Some(due), None) => {
                let follow_ups = &due.follow_ups;
                if follow_ups.iter().any(|run| {
                    run.confirms
                        || run.bisects_from.is_some()
                        || run.is_resumed
                        || run.may_be_pinned
                }) {
                    self.notes
                        .follow_ups
                        .insert(lane.id.clone(), follow_ups.clone());
                }
                return Some(due);
            }
            (Some(_), Some(obstacle)) => {
                if !lane.is_checklist() {
                    let release = scheduled.at_release();
                    console::warn(format!("{} is due{release}, but {obstacle}", lane.id));
                }
                obstacle
            }
            (None, _) if scheduled.schedule.new_versions_only && lane.tracked_tools.is_empty() => {
                "not due: it tracks no tool, so `new-versions-only` never runs it".to_owned()
            }
            (None, _) if scheduled.schedule.new_versions_only => {
                "not due: no tool that it tracks has a new version".to_owned()
            }
            (None, _) => "not due: its result is current".to_owned(),
        };
        self.left_out.insert(lane.id.clone(), why);
        None
    }
}

fn lane_schedule<'a>(
    assessment: &Assessment<'a>,
    schedule: &'a Schedule,
    project: &'a Project,
    evidence: &'a Evidence,
    workflow: &WorkflowContext,
) -> LaneSchedule<'a> {
    let lane = assessment.lane;
    let results = recorded_or_recordable(evidence, &lane.id);
    let content = &assessment.freshness;
    let snapshot = &project.snapshot;
    let seal = evidence
        .seals
        .iter()
        .find(|seal| !snapshot.is_work_tree && seal.commit == snapshot.commit);
    let history = match seal {
        Some(seal) => ContentHistory::of_release(lane, &seal.tag, results, content),
        None => ContentHistory::of_branch(lane, results, content),
    };
    LaneSchedule {
        schedule,
        config: &project.runbook.config,
        history,
        freshness: assessment.freshness.clone(),
        postpones_follow_ups: workflow.postpones_follow_ups,
    }
}

/// Why the lane's fresh pass does not count, if that is because its signature was rejected.
fn rejected_signature(assessment: &Assessment) -> Option<String> {
    let record = assessment.standing.record?;
    if assessment.standing.state != State::Untrusted || !record.has_rejected_signature() {
        return None;
    }
    assessment.freshness.signature_policy.objection(record)
}

fn upcoming_state(assessment: &Assessment, evidence: &Evidence) -> State {
    let results = recorded_or_recordable(evidence, &assessment.lane.id);
    standing(results, &assessment.freshness).state
}
