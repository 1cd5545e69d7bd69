//! Describes one job of the generated workflow. The template reads these fields by name.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use indexmap::IndexSet;
use serde::Serialize;

use super::runner_labels::{labels_for_lane, platform_of};
use crate::config::Config;
use crate::lanes::{JobKeys, Lane, Runbook};

pub const PLAN_JOB: &str = "plan";
/// The job without secrets that gives a result to the lanes whose steps do not run.
pub const SETTLE_JOB: &str = "settle";
/// The time that a job gets besides its lanes' timeouts, for checkout, setup, teardown and upload.
pub const OVERHEAD_MINUTES: u64 = 30;
/// The longest that a job may run on a hosted runner.
pub(super) const HOSTED_RUNNER_MINUTES: u64 = 6 * 60;
/// GitHub's limit for the size of one matrix.
pub(super) const MAX_LEGS_PER_JOB: usize = 256;
/// Each leg uploads an artifact, and GitHub lists 1,000 for a run. This leaves room for a re-run.
const MAX_LEGS_PER_RUN: usize = 450;

/// So many tries find the first bad one of 256 versions.
const BISECT_TRIES: u64 = 8;

/// What a lane asks of its job. Lanes share a job exactly when their placements are equal.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct JobPlacement {
    pub gate: String,
    pub secrets: BTreeSet<String>,
    pub runs_on: Vec<String>,
    pub environment: Option<String>,
    pub max_parallel: Option<NonZeroUsize>,
    /// Whether the lanes are checklists, whose steps run only when a person attests them.
    pub attended: bool,
    #[serde(flatten)]
    pub keys: JobKeys,
}

impl JobPlacement {
    pub(super) fn for_lane(lane: &Lane, config: &Config) -> Self {
        let mut secrets: BTreeSet<_> = lane
            .secrets_with_judge(config)
            .into_iter()
            .cloned()
            .collect();
        // Writing back a rotated secret can take further secrets.
        for (_, options) in lane.rotating_secrets(config) {
            secrets.extend(options.write_back_secrets().cloned());
        }
        Self {
            gate: lane.gate.clone(),
            secrets,
            runs_on: labels_for_lane(lane, config),
            environment: lane.settings.environment.clone(),
            max_parallel: lane.settings.max_parallel,
            attended: lane.is_checklist(),
            keys: lane.job.clone(),
        }
    }
}

/// A job that runs lanes of one gate. It is a matrix, and each leg of it gets a runner.
#[derive(Debug, Serialize)]
pub struct GateJob {
    pub id: String,
    #[serde(flatten)]
    pub placement: JobPlacement,
    /// The gates whose receipts the job reads.
    pub needs: Vec<String>,
    /// The ids of the jobs that must have ended before this one starts.
    pub waits_for: Vec<String>,
    /// The ids of further jobs that must have ended, only because they may not run beside it.
    pub follows: Vec<String>,
    pub timeout_minutes: u64,
    /// Set if a person may have to approve each leg by itself, so that lanes had better share one.
    pub joined_legs: Option<JoinedLegs>,
    pub is_mac: bool,
    /// See [`JobKeys::mark`].
    pub mark: Option<String>,
    /// Whether no other gate's job may run beside this one.
    pub is_exclusive: bool,
    /// The job's secrets that change when used, so that only one lane can have them at a time.
    pub rotating: BTreeSet<String>,
    /// The id of the [`BuildJob`] that provides pretag for this job's runner.
    pub build: String,
}

/// How many lanes share a leg of a job whose legs take turns in an environment. An approval covers
/// only the legs that are waiting, and such a job has one at a time.
#[derive(Debug, Serialize)]
pub struct JoinedLegs {
    pub lanes_per_leg: usize,
    pub timeout_minutes: u64,
}

impl JoinedLegs {
    /// Fills the time that a hosted runner allows. Gives nothing if two lanes do not fit into it.
    fn for_lanes_of(slowest_minutes: u64) -> Option<Self> {
        let fitting = (HOSTED_RUNNER_MINUTES - OVERHEAD_MINUTES) / slowest_minutes.max(1);
        if fitting < 2 {
            return None;
        }
        Some(Self {
            lanes_per_leg: fitting as usize,
            timeout_minutes: HOSTED_RUNNER_MINUTES,
        })
    }
}

impl GateJob {
    /// Makes the job for lanes that share `placement`. It does not wait for any other job yet.
    pub(super) fn new(
        id: String,
        build: String,
        placement: JobPlacement,
        lanes: &[&Lane],
        runbook: &Runbook,
    ) -> Self {
        let needed_gates: IndexSet<_> = lanes
            .iter()
            .flat_map(|lane| &lane.needs)
            .map(|&needed| &runbook.lanes[needed].gate)
            .collect();
        let mut rotating = BTreeSet::new();
        if let Some(lane) = lanes.first() {
            rotating.extend(
                lane.rotating_secrets(&runbook.config)
                    .map(|(name, _)| name.clone()),
            );
        }
        let is_mac = platform_of(&placement.runs_on) == Some("macos")
            || lanes
                .iter()
                .all(|lane| lane.settings.platform.as_deref() == Some("macos"));
        let mut job = Self {
            id,
            needs: needed_gates.into_iter().cloned().collect(),
            waits_for: Vec::new(),
            follows: Vec::new(),
            timeout_minutes: timeout_minutes(lanes, runbook),
            joined_legs: None,
            is_mac,
            mark: placement.keys.digest(),
            is_exclusive: lanes
                .iter()
                .any(|lane| lane.settings.exclusive == Some(true)),
            rotating,
            build,
            placement,
        };
        if job.takes_turns()
            && job.placement.environment.is_some()
            && job.timeout_minutes <= HOSTED_RUNNER_MINUTES
        {
            job.joined_legs = JoinedLegs::for_lanes_of(slowest_minutes(lanes));
        }
        job
    }

    /// Whether the job's legs must run one at a time, and so must whole runs of the workflow.
    pub(super) fn takes_turns(&self) -> bool {
        self.is_exclusive || !self.rotating.is_empty()
    }

    /// Whether the two jobs may not run at the same time.
    pub(super) fn clashes_with(&self, other: &Self) -> bool {
        self.is_exclusive || other.is_exclusive || !self.rotating.is_disjoint(&other.rotating)
    }
}

/// A job without secrets that downloads or compiles pretag, for all jobs on one kind of runner.
#[derive(Debug, Serialize)]
pub struct BuildJob {
    pub id: String,
    pub runs_on: Vec<String>,
    /// The ids of the gates' jobs that use this build.
    pub serves: Vec<String>,
    /// Whether one of those jobs runs in a container, which has a C library of its own.
    pub is_static: bool,
}

/// How many lanes share a leg. Each lane has a leg to itself until that would exceed GitHub's limits.
pub fn lanes_per_leg(lanes_in_job: usize, lanes_in_run: usize) -> usize {
    let to_fit_job = lanes_in_job.div_ceil(MAX_LEGS_PER_JOB);
    let to_fit_run = lanes_in_run.div_ceil(MAX_LEGS_PER_RUN);
    to_fit_job.max(to_fit_run).max(1)
}

/// Allows for a full leg in which every lane is as slow as the slowest may be.
fn timeout_minutes(lanes: &[&Lane], runbook: &Runbook) -> u64 {
    let leg_size = lanes_per_leg(lanes.len(), runbook.lanes.len()) as u64;
    let once = slowest_minutes(lanes).saturating_mul(leg_size);
    let with_follow_ups = once.saturating_mul(most_tries(lanes, &runbook.config));
    // A job that asks for more than a hosted runner gives would not get it.
    let longest = HOSTED_RUNNER_MINUTES - OVERHEAD_MINUTES;
    with_follow_ups
        .min(longest)
        .max(once)
        .saturating_add(OVERHEAD_MINUTES)
}

/// How often a schedule may run one of these lanes in its job.
fn most_tries(lanes: &[&Lane], config: &Config) -> u64 {
    let schedules = &config.workflow.schedule;
    let mut tries = 1;
    if schedules.iter().any(|schedule| schedule.confirm) {
        tries += 1;
    }
    let has_choice = lanes.iter().any(|lane| !lane.chosen_tools.is_empty());
    if has_choice && schedules.iter().any(|schedule| schedule.bisect) {
        tries += BISECT_TRIES;
    }
    tries
}

fn slowest_minutes(lanes: &[&Lane]) -> u64 {
    let seconds = lanes.iter().map(|lane| {
        lane.timeout()
            .as_secs()
            .saturating_mul(lane.trials().run as u64)
    });
    seconds.max().unwrap_or_default().div_ceil(60)
}
