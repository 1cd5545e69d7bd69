//! Which lanes share a job: those of one gate that ask the same of it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::num::NonZeroUsize;

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::json;

use super::artifact::slug;
use super::labels::{runner, system_of, usual_runner};

use crate::config::Config;
use crate::evidence::receipt::digest;
use crate::lanes::{JobKeys, Lane, Runbook};
use crate::support::error::Result;

const BUILD_JOB: &str = "build";
pub const PLAN_JOB: &str = "plan";
pub const SETTLE_JOB: &str = "settle";
/// What a job gets besides its lanes' timeouts: for the checkout, the setup, teardown and upload.
pub const OVERHEAD_MINUTES: u64 = 30;

/// What the lanes of a job have in common.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct JobPlacement {
    pub gate: String,
    pub secrets: BTreeSet<String>,
    pub runs_on: Vec<String>,
    pub environment: Option<String>,
    pub max_parallel: Option<NonZeroUsize>,
    /// The steps around a checklist, which run only when a person attests it.
    pub attended: bool,
    #[serde(flatten)]
    pub keys: JobKeys,
}

#[derive(Debug, Serialize)]
pub struct Job {
    pub id: String,
    #[serde(flatten)]
    pub placement: JobPlacement,
    /// The gates whose receipts it reads.
    pub needs: Vec<String>,
    /// The ids of the jobs that must have ended first.
    pub waits_for: Vec<String>,
    /// Likewise, of the further jobs that it may not run beside.
    pub follows: Vec<String>,
    pub minutes: u64,
    pub is_mac: bool,
    /// See [`JobKeys::mark`].
    pub mark: Option<String>,
    /// No other gate's job may run beside it.
    pub is_exclusive: bool,
    /// Its secrets that only one lane can have at a time.
    pub rotating: BTreeSet<String>,
    /// The id of the job that gets pretag for its runner.
    pub build: String,
}

impl Job {
    /// Whether its legs run one by one, and runs of the workflow too.
    pub fn takes_turns(&self) -> bool {
        self.is_exclusive || !self.rotating.is_empty()
    }

    fn clashes_with(&self, other: &Self) -> bool {
        self.is_exclusive || other.is_exclusive || !self.rotating.is_disjoint(&other.rotating)
    }
}

/// A job without secrets that downloads or compiles pretag, for all jobs on one kind of runner.
#[derive(Debug, Serialize)]
pub struct Build {
    pub id: String,
    pub runs_on: Vec<String>,
    /// The ids of the gates' jobs that use it.
    pub serves: Vec<String>,
    /// One of them runs in a container, which has a C library of its own.
    pub is_static: bool,
}

#[derive(Debug, Serialize)]
pub struct Signing {
    pub attests: bool,
    pub key_secret: Option<String>,
}

#[derive(Debug)]
pub struct Jobs {
    pub all: Vec<Job>,
    /// The first is for the usual runner.
    pub builds: Vec<Build>,
    /// How the record job signs, if it does.
    pub signing: Option<Signing>,
    /// A bare checklist has no job.
    place_of_lane: HashMap<String, usize>,
}

impl Jobs {
    pub fn new(runbook: &Runbook) -> Result<Self> {
        let mut groups: IndexMap<JobPlacement, Vec<&Lane>> = IndexMap::new();
        for lane in runbook.lanes.iter().filter(|lane| !lane.steps.is_empty()) {
            let placement = JobPlacement::of(lane, &runbook.config);
            groups.entry(placement).or_default().push(lane);
        }
        let attests = runbook.config.trust.workflow.is_some();
        let key_secret = runbook.config.workflow.sign_key_secret.clone();
        let mut jobs = Self {
            signing: (attests || key_secret.is_some()).then_some(Signing {
                attests,
                key_secret,
            }),
            all: Vec::new(),
            builds: Vec::new(),
            place_of_lane: HashMap::new(),
        };
        let mut ids = HashSet::new();
        jobs.build_for(&usual_runner(&runbook.config));
        for (place, (placement, lanes)) in groups.into_iter().enumerate() {
            let needed = lanes.iter().flat_map(|lane| &lane.needs);
            let needs: IndexSet<_> = needed.map(|need| &runbook.lanes[*need].gate).collect();
            let longest = lanes
                .iter()
                .map(|lane| {
                    lane.timeout()
                        .as_secs()
                        .saturating_mul(lane.trials().run as u64)
                })
                .max();
            let per_leg = lanes_per_leg(lanes.len(), runbook.lanes.len()) as u64;
            let running = longest
                .unwrap_or_default()
                .div_ceil(60)
                .saturating_mul(per_leg);
            let id = unused_id(&placement.gate, &mut ids);
            let build = jobs.build_for(&placement.runs_on);
            build.serves.push(id.clone());
            build.is_static |= placement.keys.container.is_some();
            let build = build.id.clone();
            jobs.all.push(Job {
                id,
                build,
                mark: placement.keys.mark(),
                is_exclusive: lanes
                    .iter()
                    .any(|lane| lane.settings.exclusive == Some(true)),
                rotating: lanes[0]
                    .rotating(&runbook.config)
                    .map(|(name, _)| name.clone())
                    .collect(),
                is_mac: system_of(&placement.runs_on) == Some("macos")
                    || lanes
                        .iter()
                        .all(|lane| lane.settings.platform.as_deref() == Some("macos")),
                placement,
                needs: needs.into_iter().cloned().collect(),
                waits_for: Vec::new(),
                follows: Vec::new(),
                minutes: running.saturating_add(OVERHEAD_MINUTES),
            });
            let ids = lanes
                .iter()
                .flat_map(|lane| lane.former_ids.iter().chain([&lane.id]));
            let places = ids.map(|id| (id.clone(), place));
            jobs.place_of_lane.extend(places);
        }
        for place in 0..jobs.all.len() {
            jobs.all[place].waits_for = jobs.predecessors(place);
        }
        let order = jobs.order(runbook)?;
        jobs.keep_apart(&order);
        Ok(jobs)
    }

    fn build_for(&mut self, runs_on: &[String]) -> &mut Build {
        let labels = |all: &[String]| {
            all.iter()
                .map(|it| it.to_lowercase())
                .collect::<BTreeSet<_>>()
        };
        let found = self
            .builds
            .iter()
            .position(|build| labels(&build.runs_on) == labels(runs_on));
        let place = found.unwrap_or(self.builds.len());
        self.builds.extend(found.is_none().then(|| Build {
            id: match place {
                0 => BUILD_JOB.to_owned(),
                _ => format!("{BUILD_JOB}-{}", place + 1),
            },
            runs_on: runs_on.to_vec(),
            serves: Vec::new(),
            is_static: false,
        }));
        &mut self.builds[place]
    }

    /// Makes each job wait for the earlier ones that it may not run beside.
    fn keep_apart(&mut self, order: &[usize]) {
        for (count, &place) in order.iter().enumerate() {
            let earlier = order[..count].iter().map(|other| &self.all[*other]);
            let job = &self.all[place];
            let clashing = earlier
                .filter(|other| other.clashes_with(job) && !job.waits_for.contains(&other.id));
            let ids: Vec<_> = clashing.map(|other| other.id.clone()).collect();
            self.all[place].follows = ids;
        }
    }

    /// Finds jobs for the lanes that another commit has and this one lacks: any of the lane's gate
    /// that has its secrets, and was generated from its values.
    pub fn adopt(&mut self, then: &Runbook, now: &Config) {
        for lane in &then.lanes {
            let wanted = JobPlacement::of(lane, &then.config);
            let fits = |job: &Job| {
                let JobPlacement {
                    gate,
                    secrets,
                    attended,
                    ..
                } = &job.placement;
                (*gate == lane.gate || now.gates[gate].formerly.contains(&lane.gate))
                    && secrets.is_superset(&wanted.secrets)
                    && *attended == wanted.attended
                    && job.mark == lane.job.mark()
            };
            if let Some(place) = self.all.iter().position(fits) {
                self.place_of_lane.entry(lane.id.clone()).or_insert(place);
            }
        }
    }

    pub fn of(&self, lane: &Lane) -> Option<&Job> {
        Some(&self.all[*self.place_of_lane.get(&lane.id)?])
    }

    /// A digest of everything about the jobs that a workflow file fixes. Such files hold it, so it
    /// must come out the same in every release.
    pub fn wiring(&self) -> String {
        let mut later = json!(
            self.all
                .iter()
                .map(|job| (&job.placement.keys, job.is_exclusive, &job.rotating))
                .collect::<Vec<_>>()
        );
        if let Some(signing) = &self.signing {
            later = json!([later, signing]);
        }
        later.sort_all_objects();
        if self.are_plain() && !self.take_turns() {
            self.first_wiring()
        } else {
            format!(
                "{}-{:.8}",
                self.first_wiring(),
                digest(later.to_string().as_bytes())
            )
        }
    }

    /// Whether the config asks for nothing that 0.1.0 had no key for.
    fn are_plain(&self) -> bool {
        let is_plain =
            |job: &Job| job.placement.keys == JobKeys::default() && job.rotating.is_empty();
        self.signing.is_none() && self.all.iter().all(is_plain)
    }

    pub fn take_turns(&self) -> bool {
        self.all.iter().any(Job::takes_turns)
    }

    /// The part of the wiring that 0.1.0 knew.
    fn first_wiring(&self) -> String {
        let fixed = self.all.iter().map(|job| {
            let JobPlacement {
                secrets,
                runs_on,
                environment,
                max_parallel,
                attended,
                ..
            } = &job.placement;
            let id = &job.id;
            let needs = &job.needs;
            let minutes = job.minutes;
            json!([
                id,
                secrets,
                runs_on,
                environment,
                max_parallel,
                attended,
                needs,
                minutes
            ])
        });
        let fixed: serde_json::Value = fixed.collect();
        digest(fixed.to_string().as_bytes())[..16].to_owned()
    }

    fn predecessors(&self, place: usize) -> Vec<String> {
        let job = &self.all[place];
        let needed = self
            .all
            .iter()
            .filter(|other| job.needs.contains(&other.placement.gate));
        // GitHub limits each job alone, so the jobs of a limited gate take turns.
        let is_limited = |other: &&Job| {
            other.placement.gate == job.placement.gate && other.placement.max_parallel.is_some()
        };
        let turn = self.all[..place]
            .iter()
            .rfind(is_limited)
            .filter(|_| is_limited(&job));
        let settled = (!job.needs.is_empty()).then_some(SETTLE_JOB);
        let others = needed.chain(turn).map(|other| other.id.as_str());
        let all = [PLAN_JOB].into_iter().chain(settled).chain(others);
        all.map(str::to_owned).collect()
    }

    /// The jobs' places, each after those that it waits for. Overrides can make two gates need each
    /// other although no lane needs itself.
    fn order(&self, runbook: &Runbook) -> Result<Vec<usize>> {
        let mut order = Vec::new();
        let mut ended = HashSet::from([PLAN_JOB, SETTLE_JOB]);
        let mut waiting: Vec<_> = self.all.iter().enumerate().collect();
        while let Some(&(_, stuck)) = waiting.first() {
            let can_start = |(_, job): &(usize, &Job)| {
                job.waits_for.iter().all(|id| ended.contains(id.as_str()))
            };
            let (ready, rest): (Vec<_>, _) = waiting.into_iter().partition(can_start);
            runbook
                .source
                .at(&["gates", &stuck.placement.gate, "needs"])
                .requires(
                    !ready.is_empty(),
                    "this gate waits for gates that need one another, which jobs cannot do",
                    "move the lanes that need in the other direction to a gate of their own",
                )?;
            ended.extend(ready.iter().map(|(_, job)| job.id.as_str()));
            order.extend(ready.iter().map(|(place, _)| *place));
            waiting = rest;
        }
        Ok(order)
    }
}

impl JobPlacement {
    fn of(lane: &Lane, config: &Config) -> Self {
        let settings = &lane.settings;
        let runs_on = runner(lane, config);
        let storing = lane
            .rotating(config)
            .flat_map(|(_, options)| options.storing_secrets());
        Self {
            gate: lane.gate.clone(),
            secrets: lane
                .secrets_with_judge(config)
                .into_iter()
                .chain(storing)
                .cloned()
                .collect(),
            runs_on,
            environment: settings.environment.clone(),
            max_parallel: settings.max_parallel,
            attended: lane.is_checklist(),
            keys: lane.job.clone(),
        }
    }
}

fn unused_id(gate: &str, taken: &mut HashSet<String>) -> String {
    let base = format!("gate-{}", slug(gate));
    let mut id = base.clone();
    let mut number = 1;
    while !taken.insert(id.clone()) {
        number += 1;
        id = format!("{base}-{number}");
    }
    id
}

/// GitHub's limit for one matrix.
const LEGS_PER_JOB: usize = 256;
/// Each leg uploads an artifact, and GitHub lists 1,000 of a run's: this leaves room for a re-run.
const LEGS_PER_RUN: usize = 450;

/// A lane has a runner to itself until there are too many of them.
pub fn lanes_per_leg(in_job: usize, in_run: usize) -> usize {
    in_job
        .div_ceil(LEGS_PER_JOB)
        .max(in_run.div_ceil(LEGS_PER_RUN))
        .max(1)
}
