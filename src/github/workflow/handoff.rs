//! Carries the decisions of the workflow's plan job to the jobs after it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::inputs::ActionInputs;
use super::job_outputs::restore_brackets;
use super::jobs::WorkflowJobs;
use super::leg::Leg;
use crate::config::Amount;
use crate::evidence::receipt::{Receipt, SpendHistory, digest};
use crate::fingerprint::Project;
use crate::lanes::{Need, Plan, ProducedFile, ScheduleNotes, UntestedVersion};
use crate::support::error::{Error, ErrorContext, Remedy, Result};

/// What the plan job has settled for the jobs after it. It travels as JSON.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlanHandoff {
    /// The commit that is tested.
    pub commit: String,
    /// The commit whose gates test it, if not its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config_from: Option<String>,
    /// The lane's id for each planned run, each of which must leave a receipt.
    #[serde(default)]
    pub lanes: Vec<String>,
    /// Whether the tested commit is not the one that the workflow runs on.
    pub is_elsewhere: bool,
    /// The suffix of this plan's artifact names, since one run may call the workflow several times.
    pub batch: String,
    pub allow_paid: bool,
    /// The lanes that planned lanes need, and that do not run because they have passed already.
    pub met: BTreeSet<String>,
    /// The files that those lanes have produced, by the lane's id.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub met_files: BTreeMap<String, Vec<ProducedFile>>,
    /// For each lane that has one, the tool version that it has not been tested with.
    pub lags: BTreeMap<String, UntestedVersion>,
    /// If the run has a budget, the share of each run that may spend, by its label.
    pub shares: Option<BTreeMap<String, Amount>>,
    /// If the run has a budget, what each lane is charged for an unknown amount. A lane that is not
    /// listed is charged its whole share.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub unknown_amounts: BTreeMap<String, Amount>,
    /// The current name of each gate that had another in the tested commit.
    pub renamed: BTreeMap<String, String>,
    /// Present if a schedule has started the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schedule_notes: Option<ScheduleNotes>,
    /// The same for each supported release that the run tests besides, by its tag.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub releases: BTreeMap<String, PlanHandoff>,
}

impl PlanHandoff {
    pub fn new(project: &Project, plan: &Plan, jobs: &WorkflowJobs, allow_paid: bool) -> Self {
        let mut handoff = Self {
            commit: project.snapshot.commit.clone(),
            config_from: project.config_from.clone(),
            schedule_notes: plan.schedule_notes.clone(),
            is_elsewhere: !project.snapshot.is_work_tree,
            batch: batch_id(project, plan),
            allow_paid,
            ..Self::default()
        };
        for id in plan.met_needs() {
            if let Some(files) = plan.standing_files.get(id) {
                handoff.met_files.insert(id.clone(), files.clone());
            }
        }
        for planned in &plan.lanes {
            let lane = planned.lane;
            handoff.lanes.push(lane.id.clone());
            for (needed, need) in &planned.needs {
                if *need == Need::Met {
                    handoff.met.insert(needed.id.clone());
                }
            }
            if let Some(version) = &planned.untested_version {
                handoff.lags.insert(lane.id.clone(), version.clone());
            }
            if let Some(job) = jobs.for_lane(lane)
                && job.placement.gate != lane.gate
            {
                handoff
                    .renamed
                    .insert(lane.gate.clone(), job.placement.gate.clone());
            }
        }
        handoff
    }

    pub fn add_release(&mut self, tag: &str, release: Self) {
        let batches = format!("{} {}", self.batch, release.batch);
        self.batch = format!("{:.8}", digest(batches.as_bytes()));
        self.releases.insert(tag.to_owned(), release);
    }

    /// This part, and then that of each release.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(self.releases.values())
    }

    /// The part about the content that the leg tests.
    pub fn for_leg(mut self, leg: &Leg) -> Result<Self> {
        let Some(tag) = &leg.release else {
            return Ok(self);
        };
        let Some(release) = self.releases.remove(tag) else {
            return Err(Error::usage(format!("the plan has no release {tag}"))
                .remedy("pass on the leg and the handoff of one plan"));
        };
        Ok(Self {
            batch: self.batch,
            ..release
        })
    }

    /// The commit that is tested, unless that is the one which the workflow runs on.
    pub fn other_commit(&self) -> Option<&str> {
        if self.is_elsewhere {
            Some(&self.commit)
        } else {
            None
        }
    }

    /// The fails on record that no job of this run tries again.
    pub fn standing_fails(&self) -> Vec<String> {
        let notes = self.parts().flat_map(|part| &part.schedule_notes);
        notes
            .flat_map(|notes| notes.standing_fails.clone())
            .collect()
    }

    /// Takes the action's input `handoff`, or else `terms`, which is the same with its brackets.
    pub fn from_inputs(inputs: &mut ActionInputs) -> Result<Option<Self>> {
        let (name, json) = if let Some(text) = inputs.text("handoff") {
            ("handoff", restore_brackets(&text))
        } else if let Some(json) = inputs.text("terms") {
            ("terms", json)
        } else {
            return Ok(None);
        };
        serde_json::from_str(&json)
            .or_usage(|| format!("the input {name}"))
            .remedy(format!("pass on the output `{name}` of this pretag's plan"))
    }

    /// What the leg may still spend, given the receipts of its earlier attempts. It is `None` if the
    /// run has no budget.
    pub fn remaining_budget(&self, leg: &Leg, earlier: &[&Receipt]) -> Option<Amount> {
        let shares = self.shares.as_ref()?;
        let granted: Amount = leg
            .labels()
            .filter_map(|label| shares.get(&label).copied())
            .sum();
        let charged = earlier
            .iter()
            .map(|receipt| self.charge_for(receipt).unwrap_or(granted))
            .sum();
        Some(granted.minus(charged))
    }

    /// What an earlier attempt takes of its lane's share. `None` stands for all that is left.
    fn charge_for(&self, receipt: &Receipt) -> Option<Amount> {
        let known = receipt.spend.unwrap_or_default();
        if !receipt.spend_incomplete {
            return Some(known);
        }
        let trials = receipt.trials.iter().flat_map(|trials| &trials.each);
        let unknown_trials = trials.filter(|trial| trial.spend.is_none()).count();
        let mut own = SpendHistory::default();
        own.add_attempt(receipt.outcome, receipt.spent(), receipt.trials.as_ref());
        let planned = self.unknown_amounts.get(&receipt.lane).copied();
        let each = planned.max(own.unknown_amount(None, 1))?;
        Some(known.plus(each.times(unknown_trials.max(1))))
    }

    /// The id of a lane of the tested commit, with its gate's current name.
    pub fn current_lane_id(&self, lane_id: &str) -> String {
        let gate = lane_id.split('/').next().unwrap_or(lane_id);
        match self.renamed.get(gate) {
            Some(current_name) => lane_id.replacen(gate, current_name, 1),
            None => lane_id.to_owned(),
        }
    }
}

/// A short digest of what the plan was asked to run.
fn batch_id(project: &Project, plan: &Plan) -> String {
    let lanes: Vec<_> = plan
        .lanes
        .iter()
        .map(|planned| (planned.label(), &planned.assigned))
        .collect();
    let request = json!([project.runbook.source.name, project.snapshot.commit, lanes]);
    format!("{:.8}", digest(request.to_string().as_bytes()))
}
