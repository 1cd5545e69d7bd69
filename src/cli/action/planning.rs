//! The action's `plan`.

use super::shared_inputs::attested_outcome;
use crate::cli::output::set_step_output;
use crate::cli::plan::as_text;
use crate::commands::plan_jobs::{JobPlanner, PlanJobsRequest};
use crate::commands::run_job::check_attestation;
use crate::commands::{Context, LaneSelection};
use crate::github::workflow::ActionInputs;
use crate::regions::GeneratedFiles;
use crate::support::console;
use crate::support::error::{Exit, Result};

pub async fn plan(mut inputs: ActionInputs, context: &Context) -> Result<Exit> {
    let attest = attested_outcome(&mut inputs)?;
    let has_note = inputs.text("note").is_some();
    let request = PlanJobsRequest {
        selection: LaneSelection {
            lanes: inputs.words("lanes")?,
            profile: inputs.text("profile"),
            pending: inputs.flag("pending")?,
            allow_paid: inputs.flag("allow-paid")?,
            budget: inputs.amount("budget")?,
            set: inputs.words("variables")?,
            at: inputs.text("at"),
            exact: attest.is_some(),
            attesting: attest.is_some(),
            ..LaneSelection::default()
        },
        attest,
        wiring: inputs.text("wiring"),
        base: inputs.text("base"),
        schedule: inputs.text("schedule"),
    };
    inputs.finish("plan")?;
    check_attestation(attest, has_note, &request.selection)?;

    let planner = JobPlanner::new(request, context).await?;
    let planned = planner.plan()?;
    if let Some(outcome) = attest {
        console::out(format!("To attest ({outcome}): {}", planned.lanes))?;
    } else {
        let project = &planner.project;
        let unwatched = GeneratedFiles::list(&project.runbook, &project.snapshot)?;
        console::out(as_text(&planned.plan, project, &unwatched))?;
    }
    set_step_output(context, "matrices", planned.matrices)?;
    set_step_output(context, "terms", planned.handoff)?;
    set_step_output(context, "lanes", planned.lanes)?;
    Ok(planned.exit)
}
