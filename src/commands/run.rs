//! `pretag run`: runs the selected lanes on each content that is to be tested.

use indexmap::IndexMap;

use super::context::Context;
use super::follow_up::ScheduledRun;
use super::run_content::run_planned;
pub use super::run_content::{RunRequest, RunResult};
use super::tested_content::{TestedContent, plan_contents};
use crate::lanes::Plan;
use crate::support::error::{Exit, Result};
use crate::support::{console, cut};

pub fn run(request: &RunRequest, context: &Context) -> Result<RunResult> {
    let contents = request.selection.contents(context)?;
    // A mistake in the last release must come to light before the first has been paid for.
    let plans = plan_contents(&contents)?;
    if plans.iter().all(|plan| plan.lanes.is_empty()) {
        explain_idleness(&contents, &plans);
    }
    let mut total = RunResult::empty();
    let mut budget = contents
        .first()
        .and_then(|content| content.selection.budget);
    let mut results = Vec::new();
    let mut is_cancelled = false;
    for (content, plan) in contents.iter().zip(&plans) {
        if contents.len() > 1 && !plan.lanes.is_empty() {
            console::note(format!("At {}", content.name()));
        }
        let result = run_planned(request, content, plan, &mut budget)?;
        is_cancelled = result.exit == Exit::Cancelled;
        results.push((content, plan, result));
        if is_cancelled {
            break;
        }
    }
    // Each release gets its result before second tries and searches may use up the budget.
    for (content, plan, mut result) in results {
        if !is_cancelled && let Some(notes) = &plan.schedule_notes {
            let scheduled = ScheduledRun {
                request,
                content,
                notes,
                context,
                budget: &mut budget,
                result,
            };
            result = scheduled.finish(plan)?;
            is_cancelled = result.exit == Exit::Cancelled;
        }
        total.add(result);
    }
    if contents.is_empty() && !request.selection.pending {
        total.exit = Exit::Incomplete;
    }
    Ok(total)
}

/// Says why each lane is left out, with one line for each reason.
fn explain_idleness(contents: &[TestedContent], plans: &[Plan]) {
    let mut lanes_by_reason: IndexMap<&str, Vec<String>> = IndexMap::new();
    for (content, plan) in contents.iter().zip(plans) {
        // The advice at the end of the run names the lanes that wait for a person.
        for omitted in plan.omitted.iter().filter(|omitted| !omitted.awaits_person) {
            let lane = format!("{}{}", omitted.lane.id, content.at_release());
            lanes_by_reason.entry(&omitted.why).or_default().push(lane);
        }
    }
    for (reason, lanes) in lanes_by_reason {
        console::note(format!("Left out {} ({reason})", cut::list(&lanes, 5)));
    }
}
