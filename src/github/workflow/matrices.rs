//! Deals the planned lanes out to the legs of the workflow's jobs.

use indexmap::IndexMap;

use super::job::{MAX_LEGS_PER_JOB, SETTLE_JOB, lanes_per_leg};
use super::jobs::WorkflowJobs;
use super::leg::Leg;
use crate::evidence::receipt::Outcome;
use crate::lanes::{Lane, Plan, PlannedLane};
use crate::support::error::{Error, Result};

/// The legs of every job, by job id.
pub type Matrices<'a> = IndexMap<&'a str, Vec<Leg>>;

/// The plan for one content.
pub struct ContentPlan<'a> {
    /// The release's tag, if the content is one of the supported releases that a run fans out to.
    pub release: Option<&'a str>,
    pub plan: Plan<'a>,
}

/// Only lanes with the same key can share a leg.
#[derive(PartialEq, Eq, Hash)]
struct LegKey<'a> {
    release: Option<&'a str>,
    versions: Vec<String>,
    gate: Option<&'a str>,
}

/// Legs of any length, before they are cut to size.
type LongLegs<'a> = IndexMap<LegKey<'a>, Leg>;

/// A lane whose steps will not run goes to the settle job, which keeps it away from its secrets.
/// `attest` is the result that a person gives to the lanes, if that is what the run is for.
/// `joins_legs` says whether the workflow's timeouts allow for [`super::job::JoinedLegs`].
pub fn matrices<'a>(
    jobs: &'a WorkflowJobs,
    plans: &[ContentPlan],
    attest: Option<Outcome>,
    joins_legs: bool,
) -> Result<Matrices<'a>> {
    let mut by_job: IndexMap<&str, LongLegs> = IndexMap::new();
    for ContentPlan { release, plan } in plans {
        for planned in &plan.lanes {
            let (job_id, gate) = placement(jobs, planned, attest)?;
            let key = LegKey {
                release: *release,
                versions: planned.with_arguments(),
                gate,
            };
            let leg = by_job
                .entry(job_id)
                .or_default()
                .entry(key)
                .or_insert_with(|| Leg {
                    versions: planned.versions.clone(),
                    release: release.map(String::from),
                    ..Leg::default()
                });
            leg.lanes.push(planned.lane.id.clone());
        }
    }

    let runs_in_all = plans.iter().map(|content| content.plan.lanes.len()).sum();
    let mut matrices = Matrices::new();
    for job in &jobs.gate_jobs {
        let long_legs = by_job.swap_remove(job.id.as_str()).unwrap_or_default();
        let runs = long_legs.values().map(|leg| leg.lanes.len()).sum();
        let mut leg_size = lanes_per_leg(runs, runs_in_all);
        if joins_legs && let Some(joined) = &job.joined_legs {
            leg_size = leg_size.max(joined.lanes_per_leg);
        }
        matrices.insert(&job.id, cut_to_size(long_legs, leg_size));
    }
    let mut settle_legs: Vec<_> = by_job
        .into_values()
        .flat_map(IndexMap::into_values)
        .collect();
    let mut notes = plans
        .iter()
        .flat_map(|content| &content.plan.schedule_notes);
    if notes.any(|notes| !notes.standing_fails.is_empty()) {
        settle_legs.push(Leg {
            reports_standing_fails: true,
            ..Leg::default()
        });
    }
    matrices.insert(SETTLE_JOB, settle_legs);
    check_sizes(&matrices)?;
    Ok(matrices)
}

/// The id of the job that takes the lane, and the gate that its leg must be kept to.
fn placement<'j, 'p>(
    jobs: &'j WorkflowJobs,
    planned: &PlannedLane<'p>,
    attest: Option<Outcome>,
) -> Result<(&'j str, Option<&'p str>)> {
    let lane = planned.lane;
    let may_run = match attest {
        Some(result) => result == Outcome::Pass && lane.is_checklist(),
        None => planned.refusal.is_none(),
    };
    if may_run && let Some(job) = jobs.for_lane(lane) {
        Ok((&job.id, None))
    } else if may_run && !lane.steps.is_empty() {
        Err(no_job_error(lane))
    } else if attest.is_some() {
        // Attested lanes share a leg, since they may need each other.
        Ok((SETTLE_JOB, None))
    } else {
        // A job finds the receipts that it needs by the gate in an artifact's name.
        Ok((SETTLE_JOB, Some(&lane.gate)))
    }
}

fn cut_to_size(long_legs: LongLegs, size: usize) -> Vec<Leg> {
    let mut legs = Vec::new();
    for mut long in long_legs.into_values() {
        for lanes in std::mem::take(&mut long.lanes).chunks(size) {
            legs.push(Leg {
                lanes: lanes.to_vec(),
                ..long.clone()
            });
        }
    }
    legs
}

fn check_sizes(matrices: &Matrices) -> Result<()> {
    let Some((job, legs)) = matrices
        .iter()
        .find(|(_, legs)| legs.len() > MAX_LEGS_PER_JOB)
    else {
        return Ok(());
    };
    let message = format!(
        "the versions and releases come to {} jobs, and GitHub allows {MAX_LEGS_PER_JOB}",
        legs.len()
    );
    Err(Error::usage(message)
        .at(job)
        .remedy("dispatch them in parts, with the inputs lanes and with"))
}

fn no_job_error(lane: &Lane) -> Error {
    Error::usage("today's workflow has no job for this lane of the tested commit")
        .at(&lane.id)
        .remedy(
            "name the other lanes, or start that commit's own workflow with `pretag dispatch --ref`",
        )
}
