//! `pretag run`: runs the selected lanes on each content that is to be tested.

use super::context::Context;
use super::follow_up::ScheduledRun;
use super::run_content::run_planned;
pub use super::run_content::{RunRequest, RunResult};
use super::tested_content::plan_contents;
use crate::support::console;
use crate::support::error::{Exit, Result};

pub fn run(request: &RunRequest, context: &Context) -> Result<RunResult> {
    let contents = request.selection.contents(context)?;
    // A mistake in the last release must come to light before the first has been paid for.
    let plans = plan_contents(&contents)?;
    let mut total = RunResult::empty();
    let mut budget = contents
        .first()
        .and_then(|content| content.selection.budget);
    for (content, plan) in contents.iter().zip(&plans) {
        if contents.len() > 1 && !plan.lanes.is_empty() {
            console::note(format!("At {}", content.name()));
        }
        let mut result = run_planned(request, content, plan, &mut budget)?;
        if let Some(notes) = &plan.schedule_notes {
            let scheduled = ScheduledRun {
                request,
                content,
                notes,
                context,
                budget: &mut budget,
                result,
            };
            result = scheduled.finish(plan)?;
        }
        total.add(result);
        if total.exit == Exit::Cancelled {
            break;
        }
    }
    if contents.is_empty() && !request.selection.pending {
        total.exit = Exit::Incomplete;
    }
    Ok(total)
}
