//! `pretag plan`: says which lanes would run, and what they are likely to cost.

use indexmap::IndexMap;

use super::tested_content::{TestedContent, plan_contents};
use crate::config::{Amount, well_known_host};
use crate::evidence::receipt::Spend;
use crate::fingerprint::Project;
use crate::lanes::Plan;
use crate::regions::GeneratedFiles;
use crate::support::error::Result;
use crate::verdict::last_spends;

pub struct PlanResult<'a> {
    pub plan: Plan<'a>,
    /// What pretag itself writes, which no lane watches.
    pub unwatched: GeneratedFiles,
    /// What each lane of the plan spent the last time, in the plan's order.
    pub last_spends: Vec<Spend>,
    /// What the lanes that would run spent the last time, together.
    pub expected_spend: Spend,
}

/// Gives one result for each content.
pub fn plan(contents: &[TestedContent]) -> Result<Vec<PlanResult<'_>>> {
    let plans = plan_contents(contents)?;
    contents
        .iter()
        .zip(plans)
        .map(|(content, plan)| with_costs(plan, content))
        .collect()
}

fn with_costs<'a>(plan: Plan<'a>, content: &TestedContent) -> Result<PlanResult<'a>> {
    let TestedContent {
        project, selection, ..
    } = content;
    let unwatched = GeneratedFiles::list(&project.runbook, &project.snapshot)?;
    let last_spends = last_spends(project, &plan, &selection.workflow)?;
    let expected_spend = plan
        .lanes
        .iter()
        .zip(&last_spends)
        .filter(|(planned, _)| planned.refusal.is_none())
        .map(|(_, spend)| *spend)
        .sum();
    Ok(PlanResult {
        plan,
        unwatched,
        last_spends,
        expected_spend,
    })
}

impl PlanResult<'_> {
    /// The well-known keys that the plan's lanes get as they are, each with its usual host.
    pub fn suggested_hosts(&self, project: &Project) -> IndexMap<&str, &'static str> {
        let declared = &project.runbook.config.secrets;
        let mut suggestions = IndexMap::new();
        for planned in &self.plan.lanes {
            for name in &planned.lane.settings.secrets {
                let is_plain = declared
                    .get(name)
                    .is_none_or(|options| options.hosts.is_none() && options.file.is_none());
                if is_plain && let Some(host) = well_known_host(name) {
                    suggestions.insert(name.as_str(), host);
                }
            }
        }
        suggestions
    }
}

/// What the lanes of these plans spent the last time, if that was more than the budget.
pub fn spend_over(budget: Amount, results: &[PlanResult]) -> Option<Spend> {
    let spend: Spend = results.iter().map(|result| result.expected_spend).sum();
    if spend.known > Some(budget) {
        Some(spend)
    } else {
        None
    }
}
