//! What a job of the workflow knows beyond its checkout, and which lanes a schedule wants.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::lag::Lags;
use super::policy::{Judged, judge};
use super::{Evidence, Scope};
use crate::evidence::record::{Record, State};
use crate::fingerprint::Project;
use crate::lanes::{Request, Runbook, UntestedVersion};
use crate::support::console;
use crate::support::error::Result;
use crate::support::template::Variables;

#[derive(Debug, Default)]
pub struct WorkflowContext {
    /// The records of the base branch and of its open bot PR, which count as if they were merged.
    pub proposed: Vec<Record>,
    /// The lanes will run on other machines, so this one's versions of their tools say nothing.
    pub runs_elsewhere: bool,
    /// A schedule asks, which takes a fail for an answer.
    pub is_scheduled: bool,
    /// From the plan job: the ids of the needed lanes that have passed.
    pub met: BTreeSet<String>,
    /// From the plan job: the lanes that are wanted only for a new upstream version.
    pub lags: BTreeMap<String, UntestedVersion>,
}

impl WorkflowContext {
    pub(super) fn evidence(&self, project: &Project) -> Result<Evidence> {
        let mut evidence = Evidence::at_hand(project)?;
        evidence.records.extend(self.proposed.iter().cloned());
        Ok(evidence)
    }

    pub(super) fn lags<'a>(&self, project: &'a Project) -> Lags<'a> {
        let mut lags = Lags::new(project);
        lags.asks_only_latest = self.runs_elsewhere;
        lags
    }

    /// Adds what the plan job has settled.
    pub(super) fn inform(&self, request: &mut Request, runbook: &Runbook) {
        for (index, lane) in runbook.lanes.iter().enumerate() {
            request
                .passed
                .extend(self.met.contains(&lane.id).then_some((index, true)));
            request
                .lagging
                .extend(self.lags.get(&lane.id).map(|lag| (index, lag.clone())));
        }
    }

    /// Leaves the lanes that have no fresh pass or fail for their tools' newest versions, and that
    /// could get one. Returns why each of the schedule's other lanes is left out, by its id.
    pub(super) fn narrow_to_due(
        &self,
        project: &Project,
        request: &mut Request,
    ) -> Result<HashMap<String, String>> {
        let evidence = self.evidence(project)?;
        let mut lags = self.lags(project);
        let scope = Scope {
            profile: request.profile.clone(),
            ..Scope::default()
        };
        let lanes = judge(project, &evidence, &scope)?;
        let mut due = BTreeSet::new();
        let mut left_out = HashMap::new();
        for (index, judged) in lanes.iter().enumerate() {
            let lane = judged.lane;
            if judged.policy.is_none() || (scope.profile.is_none() && lane.is_requested()) {
                continue;
            }
            if judged.standing.is_decided() {
                let Some(lag) = lags.of(
                    judged,
                    evidence.records.of_lane(&lane.id),
                    &Variables::new(),
                )?
                else {
                    let state = judged.standing.state;
                    left_out.insert(
                        lane.id.clone(),
                        format!("not due: its result ({state}) is current"),
                    );
                    continue;
                };
                request.lagging.insert(index, lag);
            }
            due.insert(index);
        }
        let mut prospects = Prospects {
            lanes: &lanes,
            due: &due,
            allow_paid: request.allow_paid,
            known: HashMap::new(),
        };
        let mut pending = BTreeSet::new();
        for &index in &due {
            let lane = lanes[index].lane;
            let Some(why) = prospects.obstacle(index) else {
                pending.insert(index);
                continue;
            };
            if !lane.is_checklist() {
                console::warn(format!("{} is due, but {why}", lane.id));
            }
            left_out.insert(lane.id.clone(), why);
        }
        request.pending = Some(pending);
        Ok(left_out)
    }
}

/// Keeps a schedule from starting, day after day, what could only be skipped or repeat a fail.
struct Prospects<'a> {
    lanes: &'a [Judged<'a>],
    due: &'a BTreeSet<usize>,
    allow_paid: bool,
    known: HashMap<usize, Option<String>>,
}

impl Prospects<'_> {
    fn obstacle(&mut self, index: usize) -> Option<String> {
        if let Some(known) = self.known.get(&index) {
            return known.clone();
        }
        let lanes = self.lanes;
        let lane = self.lanes[index].lane;
        let why = if lane.is_checklist() {
            Some("is a checklist for a person".to_owned())
        } else if lane.is_paid() && !self.allow_paid {
            Some("costs money, and the schedule has no `allow-paid`".to_owned())
        } else {
            let unmet = lane.needs.iter().find(|&&need| {
                let standing = lanes[need].standing;
                let may_run = self.due.contains(&need) || !standing.is_decided();
                standing.state != State::Pass && (!may_run || self.obstacle(need).is_some())
            });
            unmet.map(|need| format!("needs {}, which has no fresh pass", lanes[*need].lane.id))
        };
        self.known.insert(index, why.clone());
        why
    }
}
