//! What the workflow's plan job settles for the jobs after it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::jobs::Jobs;
use super::shares::shares;
use crate::config::Amount;
use crate::evidence::receipt::{Receipt, Spend, digest};
use crate::fingerprint::Project;
use crate::lanes::{Need, Plan, UntestedVersion};
use crate::support::error::{Cause, Remedy, Result};

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlanHandoff {
    /// The commit that is tested.
    pub commit: String,
    /// Whether that is another than the run's own.
    pub is_elsewhere: bool,
    /// Ends the names of this plan's artifacts: one run may call the workflow several times.
    pub batch: String,
    pub allow_paid: bool,
    /// The needed lanes that do not run, since they have passed.
    pub met: BTreeSet<String>,
    pub lags: BTreeMap<String, UntestedVersion>,
    /// Under a budget: the share of each lane that may spend.
    pub shares: Option<BTreeMap<String, Amount>>,
    /// Today's names of the tested commit's gates, where they differ.
    pub renamed: BTreeMap<String, String>,
}

impl PlanHandoff {
    pub fn new(project: &Project, plan: &Plan, jobs: &Jobs, allow_paid: bool) -> Self {
        let lanes = plan.lanes.iter();
        let commit = project.snapshot.commit.clone();
        let asked: Vec<_> = lanes
            .clone()
            .map(|planned| (&planned.lane.id, &planned.set))
            .collect();
        let needs = lanes.clone().flat_map(|planned| &planned.needs);
        let renamed = lanes.clone().filter_map(|planned| {
            let then = &planned.lane.gate;
            let now = &jobs.of(planned.lane)?.placement.gate;
            (then != now).then(|| (then.clone(), now.clone()))
        });
        Self {
            batch: digest(
                json!([project.runbook.source.name, commit, asked])
                    .to_string()
                    .as_bytes(),
            )[..8]
                .to_owned(),
            is_elsewhere: !project.snapshot.is_work_tree,
            met: needs
                .filter(|(_, need)| *need == Need::Met)
                .map(|(lane, _)| lane.id.clone())
                .collect(),
            lags: lanes
                .filter_map(|planned| Some((planned.lane.id.clone(), planned.lag.clone()?)))
                .collect(),
            renamed: renamed.collect(),
            shares: None,
            commit,
            allow_paid,
        }
    }

    /// `last` is what each planned lane spent the last time. Returns the lanes that get nothing.
    pub fn divide<'a>(&mut self, budget: Amount, plan: &Plan<'a>, last: &[Spend]) -> Vec<&'a str> {
        let paying = plan
            .lanes
            .iter()
            .zip(last)
            .filter(|(it, _)| it.refusal.is_none() && it.lane.may_spend());
        let expected =
            paying.map(|(it, last)| (it.lane.id.as_str(), last.known.or(it.lane.settings.budget)));
        let (ids, expected): (Vec<_>, Vec<_>) = expected.unzip();
        let shares: Vec<_> = ids.into_iter().zip(shares(budget, &expected)).collect();
        self.shares = Some(
            shares
                .iter()
                .map(|(id, share)| ((*id).to_owned(), *share))
                .collect(),
        );
        let empty = shares
            .into_iter()
            .filter(|(_, share)| *share == Amount::default());
        empty.map(|(id, _)| id).collect()
    }

    /// What a job with these lanes may still spend, after its earlier attempts.
    pub fn budget_of(&self, lanes: &[String], earlier: &[&Receipt]) -> Option<Amount> {
        let shares = self.shares.as_ref()?;
        let own = lanes.iter().filter_map(|lane| shares.get(lane).copied());
        let earlier = earlier
            .iter()
            .filter(|receipt| lanes.contains(&receipt.lane));
        let spent: Spend = earlier.map(|receipt| receipt.spent()).sum();
        Some(if spent.is_incomplete {
            Amount::default()
        } else {
            own.fold(Amount::default(), Amount::plus)
                .minus(spent.known.unwrap_or_default())
        })
    }

    pub fn parse(text: &str) -> Result<Self> {
        let terms = serde_json::from_str(text).or_usage(|| "the input terms");
        terms.remedy("pass on the output `terms` of this pretag's plan")
    }

    /// The lane's id as the workflow's jobs would spell it.
    pub fn todays_id(&self, lane: &str) -> String {
        let gate = lane.split('/').next().unwrap_or(lane);
        self.renamed.get(gate).map_or(lane.to_owned(), |now| {
            format!("{now}{}", &lane[gate.len()..])
        })
    }
}
