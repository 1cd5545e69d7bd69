//! Groups a config's lanes into the jobs of the generated workflow.

use std::collections::{BTreeSet, HashMap, HashSet};

use indexmap::IndexMap;
use serde::Serialize;

use super::artifact::slug;
use super::job::{BuildJob, GateJob, JobPlacement};
use super::job_order::link_jobs;
use super::runner_labels::default_labels;
use crate::config::Config;
use crate::lanes::{Lane, Runbook};
use crate::support::error::Result;

/// The jobs that a config's workflow has, besides those that every workflow has.
#[derive(Debug)]
pub struct WorkflowJobs {
    pub gate_jobs: Vec<GateJob>,
    /// One build for each kind of runner. The first is for the default runner.
    pub builds: Vec<BuildJob>,
    /// How the record job signs, if it does.
    pub signing: Option<RecordJobSigning>,
    /// Whether a lane has `produces`, so that jobs hand files on.
    pub has_producers: bool,
    /// Whether a schedule tests the supported releases, for which the plan job needs the history.
    pub tests_releases: bool,
    /// Whether the record job keeps issues, for which it needs a permission.
    pub keeps_issues: bool,
    /// For each lane id, the index of its job in `all`. A lane without steps has no job.
    job_index_by_lane: HashMap<String, usize>,
}

/// How the record job signs records. The names of these fields are part of the wiring digest.
#[derive(Debug, Serialize)]
pub struct RecordJobSigning {
    /// Whether the job signs as the workflow, through GitHub's attestations.
    pub attests: bool,
    /// The secret that holds a signing key.
    pub key_secret: Option<String>,
}

impl RecordJobSigning {
    fn from_config(config: &Config) -> Option<Self> {
        let attests = config.trust.workflow.is_some();
        let key_secret = config.workflow.sign_key_secret.clone();
        if !attests && key_secret.is_none() {
            return None;
        }
        Some(Self {
            attests,
            key_secret,
        })
    }
}

impl WorkflowJobs {
    pub fn new(runbook: &Runbook) -> Result<Self> {
        let config = &runbook.config;
        let mut groups: IndexMap<JobPlacement, Vec<&Lane>> = IndexMap::new();
        for lane in runbook.lanes.iter().filter(|lane| !lane.steps.is_empty()) {
            let placement = JobPlacement::for_lane(lane, config);
            groups.entry(placement).or_default().push(lane);
        }

        let mut jobs = Self {
            gate_jobs: Vec::new(),
            builds: Vec::new(),
            signing: RecordJobSigning::from_config(config),
            has_producers: runbook.lanes.iter().any(Lane::is_producer),
            tests_releases: config
                .workflow
                .schedule
                .iter()
                .any(|schedule| schedule.supported),
            keeps_issues: config.workflow.issues,
            job_index_by_lane: HashMap::new(),
        };
        jobs.find_or_add_build(&default_labels(config));
        let mut taken_ids = HashSet::new();
        for (placement, lanes) in groups {
            let id = claim_job_id(&placement.gate, &mut taken_ids);
            jobs.add_job(id, placement, &lanes, runbook);
        }
        link_jobs(&mut jobs.gate_jobs, runbook)?;
        Ok(jobs)
    }

    fn add_job(&mut self, id: String, placement: JobPlacement, lanes: &[&Lane], runbook: &Runbook) {
        let build = self.find_or_add_build(&placement.runs_on);
        build.serves.push(id.clone());
        build.is_static |= placement.keys.container.is_some();
        let build_id = build.id.clone();

        let index = self.gate_jobs.len();
        self.gate_jobs
            .push(GateJob::new(id, build_id, placement, lanes, runbook));
        for lane in lanes {
            for lane_id in lane.former_ids.iter().chain([&lane.id]) {
                self.job_index_by_lane.insert(lane_id.clone(), index);
            }
        }
    }

    fn find_or_add_build(&mut self, runs_on: &[String]) -> &mut BuildJob {
        let wanted = label_set(runs_on);
        let found = self
            .builds
            .iter()
            .position(|build| label_set(&build.runs_on) == wanted);
        if let Some(index) = found {
            return &mut self.builds[index];
        }
        let index = self.builds.len();
        let id = if index == 0 {
            "build".to_owned()
        } else {
            format!("build-{}", index + 1)
        };
        self.builds.push(BuildJob {
            id,
            runs_on: runs_on.to_vec(),
            serves: Vec::new(),
            is_static: false,
        });
        &mut self.builds[index]
    }

    /// Finds jobs for the lanes that the `tested` commit has and the `current` config lacks. Any
    /// job of the lane's gate will do that has its secrets, containers and setup.
    pub fn assign_lanes_of_other_commit(&mut self, tested: &Runbook, current: &Config) {
        for lane in &tested.lanes {
            let wanted = JobPlacement::for_lane(lane, &tested.config);
            let found = self.gate_jobs.iter().position(|job| {
                let offered = &job.placement;
                let is_same_gate = offered.gate == lane.gate
                    || current.gates[&offered.gate].formerly.contains(&lane.gate);
                is_same_gate
                    && offered.secrets.is_superset(&wanted.secrets)
                    && offered.attended == wanted.attended
                    && job.mark == lane.job.digest()
            });
            if let Some(index) = found {
                self.job_index_by_lane
                    .entry(lane.id.clone())
                    .or_insert(index);
            }
        }
    }

    /// The ids of the lanes that have no job, or only one with other containers than they ask for.
    pub fn lanes_without_job(&self, tested: &Runbook) -> BTreeSet<String> {
        let lanes = tested.lanes.iter().filter(|lane| !lane.steps.is_empty());
        lanes
            .filter(|lane| {
                let wanted = lane.job.digest();
                self.for_lane(lane)
                    .is_none_or(|job| wanted.is_some() && job.mark != wanted)
            })
            .map(|lane| lane.id.clone())
            .collect()
    }

    pub(super) fn for_lane(&self, lane: &Lane) -> Option<&GateJob> {
        self.gate_jobs.get(*self.job_index_by_lane.get(&lane.id)?)
    }

    /// Whether runs of the workflow must wait for one another.
    pub(super) fn take_turns(&self) -> bool {
        self.gate_jobs.iter().any(GateJob::takes_turns)
    }
}

/// Runner labels as GitHub compares them, without regard to order or letter case.
fn label_set(labels: &[String]) -> BTreeSet<String> {
    labels.iter().map(|label| label.to_lowercase()).collect()
}

/// Names a job after its gate, with a number if that id is taken.
fn claim_job_id(gate: &str, taken: &mut HashSet<String>) -> String {
    let stem = format!("gate-{}", slug(gate));
    let mut id = stem.clone();
    let mut number = 1;
    while !taken.insert(id.clone()) {
        number += 1;
        id = format!("{stem}-{number}");
    }
    id
}
