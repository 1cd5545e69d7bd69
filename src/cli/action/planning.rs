//! The action's `plan`.

use indexmap::IndexMap;

use super::shared_inputs::attested_outcome;
use super::upload::upload_files;
use crate::cli::output::set_step_output;
use crate::cli::plan::as_text;
use crate::commands::plan_jobs::{JobPlan, JobPlanner, PlanJobsRequest};
use crate::commands::run_job::{check_attestation, check_tested_content};
use crate::commands::{Context, LaneSelection};
use crate::github::workflow::job_outputs::{array_items, hide_brackets};
use crate::github::workflow::{ActionInputs, ContentPlan};
use crate::regions::GeneratedFiles;
use crate::support::console;
use crate::support::error::{Error, Exit, Result};

/// The handoff reaches a later job in one variable, which Linux limits to 128 KiB.
const MAX_OUTPUT_BYTES: usize = 120 << 10;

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
            with: inputs.words("with")?,
            at: inputs.text("at"),
            supported: inputs.flag("supported")?,
            config_from: inputs.text("config-from"),
            schedule: inputs.text("schedule"),
            exact: attest.is_some(),
            attesting: attest.is_some(),
            ..LaneSelection::default()
        },
        attest,
        wiring: inputs.text("wiring"),
        base: inputs.text("base"),
        tag: inputs.text("tag"),
        joins_legs: inputs.flag("join-legs")?,
    };
    let is_dry_run = inputs.flag("dry-run")?;
    let seals = request.tag.is_some();
    inputs.finish("plan")?;
    check_attestation(attest, has_note, &request.selection)?;
    check_tested_content(&request.selection)?;

    let planner = JobPlanner::new(request, context).await?;
    let planned = planner.plan()?;
    if let Some(outcome) = attest {
        let lanes = shell_words::join(&planned.handoff.lanes);
        console::out(format!("To attest ({outcome}): {lanes}"))?;
    } else {
        print_plans(&planner, &planned)?;
    }
    let mut parts = planned.handoff.parts();
    // A seal is compared with the earlier tags.
    let needs_history = seals
        || parts.any(|part| part.is_elsewhere && !part.lanes.is_empty())
        || planned.handoff.is_elsewhere;
    set_outputs(&planned, is_dry_run, needs_history, context)?;
    if !is_dry_run && let Some(folder) = planner.hand_over_files(&planned.plans)? {
        upload_files(&folder, context)?;
    }
    Ok(planned.exit)
}

fn print_plans(planner: &JobPlanner, planned: &JobPlan) -> Result<()> {
    for (content, ContentPlan { release, plan }) in planner.contents.iter().zip(&planned.plans) {
        if let Some(tag) = release {
            console::out(format!("At {tag}"))?;
        }
        let project = &content.project;
        let unwatched = GeneratedFiles::list(&project.runbook, &project.snapshot)?;
        console::out(as_text(plan, project, &unwatched))?;
    }
    Ok(())
}

fn set_outputs(
    planned: &JobPlan,
    is_dry_run: bool,
    needs_history: bool,
    context: &Context,
) -> Result<()> {
    let handoff = &planned.handoff;
    let terms = serde_json::to_string(handoff)?;
    let handoff_text = hide_brackets(&terms);
    if handoff_text.len() > MAX_OUTPUT_BYTES {
        let limit = MAX_OUTPUT_BYTES >> 10;
        let error = Error::usage(format!("the planned lanes' ids come to over {limit} KiB"));
        return Err(error.remedy("dispatch them in parts"));
    }
    let mut matrices = IndexMap::new();
    let mut legs = IndexMap::new();
    for (job, job_legs) in &planned.matrices {
        let texts: Vec<_> = job_legs.iter().map(ToString::to_string).collect();
        // Without legs no job starts, which is all that a dry run means to the workflow.
        legs.insert(job, array_items(if is_dry_run { &[] } else { &texts }));
        matrices.insert(job, texts);
    }
    let makes_receipts = !is_dry_run && handoff.parts().any(|part| !part.lanes.is_empty());
    let batch = if makes_receipts {
        handoff.batch.as_str()
    } else {
        ""
    };
    let outputs = [
        ("commit", handoff.commit.clone()),
        (
            "fetch-depth",
            if needs_history { "0" } else { "1" }.to_owned(),
        ),
        ("batch", batch.to_owned()),
        ("handoff", handoff_text),
        ("lanes", shell_words::join(&handoff.lanes)),
        ("terms", terms),
        ("matrices", serde_json::to_string(&matrices)?),
        ("legs", serde_json::to_string(&legs)?),
    ];
    for (name, value) in outputs {
        set_step_output(context, name, value)?;
    }
    Ok(())
}
