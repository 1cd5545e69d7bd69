//! The action's `plan`: which lanes each job of the workflow runs, and on what terms.

use super::step::{Action, RESULTS, check_attestation};
use crate::cli::plan::as_text;
use crate::cli::selection::Selection;
use crate::evidence::record::Seal;
use crate::fingerprint::Project;
use crate::github::workflow::{Inputs, Jobs, PlanHandoff, matrices};
use crate::regions::Generated;
use crate::support::error::{Cause, Error, Exit, Result};
use crate::support::{console, cut};
use crate::verdict::last_spends;

/// The lanes and the terms each reach a later job in one variable, which Linux limits to 128 KiB.
const MAX_OUTPUT_BYTES: usize = 120 << 10;

impl Action {
    pub async fn plan(&self, mut inputs: Inputs) -> Result<Exit> {
        let attest = inputs.choice("attest", "none", &RESULTS)?;
        let [note, wiring, base, cron, at] =
            ["note", "wiring", "base", "schedule", "at"].map(|name| inputs.text(name));
        let mut selection = Selection {
            lanes: inputs.words("lanes")?,
            profile: inputs.text("profile"),
            pending: inputs.flag("pending")?,
            allow_paid: inputs.flag("allow-paid")?,
            budget: inputs.amount("budget")?,
            set: inputs.words("variables")?,
            exact: attest.is_some(),
            attesting: attest.is_some(),
            ..Selection::default()
        };
        inputs.finish("plan")?;
        check_attestation(attest, note.is_some(), &selection.lanes, at.is_some())?;
        let checkout = self.context.project()?;
        let mut jobs = Jobs::new(&checkout.runbook)?;
        if let Some(wiring) = &wiring
            && *wiring != jobs.wiring()
        {
            return Err(outgrown(&checkout));
        }
        if let Some(cron) = &cron {
            follow_schedule(&mut selection, cron, &checkout)?;
        }
        selection.briefing.runs_elsewhere = wiring.is_some();
        if let Some(base) = base.filter(|_| selection.pending) {
            selection.briefing.proposed = self
                .context
                .bot_pr(&checkout, Some(&base))
                .records()
                .await?;
        }
        let tested = at
            .map(|rev| {
                self.context
                    .project_at(Some(&vouched_commit(&rev, &checkout)?))
            })
            .transpose()?;
        if let Some(tested) = &tested {
            jobs.adopt(&tested.runbook, &checkout.runbook.config);
        }
        let project = tested.as_ref().unwrap_or(&checkout);

        let plan = selection.plan(project)?;
        let matrices = serde_json::to_string(&matrices(&jobs, &plan, attest)?);
        let mut terms = PlanHandoff::new(project, &plan, &jobs, selection.allow_paid);
        if let Some(budget) = selection.budget {
            let unfunded = terms.divide(
                budget,
                &plan,
                &last_spends(project, &plan, &selection.briefing)?,
            );
            if !unfunded.is_empty() {
                console::warn(format!(
                    "the budget of {budget} leaves nothing for {}; raise it, or select fewer lanes",
                    cut::list(&unfunded, 5)
                ));
            }
        }
        let terms = serde_json::to_string(&terms).or_internal(|| "cannot write JSON")?;
        let lanes = shell_words::join(plan.lanes.iter().map(|planned| &planned.lane.id));
        if lanes.len().max(terms.len()) > MAX_OUTPUT_BYTES {
            let limit = MAX_OUTPUT_BYTES >> 10;
            let error = Error::usage(format!("the planned lanes' ids come to over {limit} KiB"));
            return Err(error.remedy("dispatch them in parts"));
        }
        console::out(match attest {
            Some(result) => format!("To attest ({result}): {lanes}"),
            None => as_text(
                &plan,
                project,
                &Generated::of(&project.runbook, &project.snapshot)?,
            ),
        })?;
        self.output("matrices", matrices.or_internal(|| "cannot write JSON")?)?;
        self.output("terms", terms)?;
        self.output("lanes", lanes)?;
        Ok(selection.exit_if_idle(&plan).unwrap_or(Exit::Done))
    }
}

fn outgrown(project: &Project) -> Error {
    Error::usage("the workflow no longer fits the config")
        .at(project.runbook.config.workflow.path())
        .remedy("run `pretag workflow`, then commit and push the result")
}

fn follow_schedule(selection: &mut Selection, cron: &str, project: &Project) -> Result<()> {
    let mut schedules = project.runbook.config.workflow.schedule.iter();
    let schedule = schedules
        .find(|it| it.is_at(cron))
        .ok_or_else(|| outgrown(project))?;
    if !selection.lanes.is_empty()
        || selection.profile.is_some()
        || selection.allow_paid
        || selection.budget.is_some()
    {
        let error = Error::usage("the config says what a schedule runs");
        return Err(error.remedy("leave out the inputs lanes, profile, allow-paid and budget"));
    }
    selection.profile.clone_from(&schedule.profile);
    (selection.allow_paid, selection.budget) = (schedule.allow_paid, schedule.budget);
    (selection.pending, selection.briefing.is_scheduled) = (true, true);
    Ok(())
}

/// The commit that `rev` names. Its code gets the secrets that this branch may have, so the branch
/// must vouch for it.
fn vouched_commit(rev: &str, checkout: &Project) -> Result<String> {
    let repo = &checkout.repo;
    let seals = Seal::read(checkout)?;
    let commit = match seals.iter().find(|seal| *seal.tag == rev) {
        Some(seal) => repo.resolve(&seal.commit)?,
        None => repo
            .resolve(rev)
            .or_else(|error| repo.resolve(&format!("origin/{rev}")).map_err(|_| error))?,
    };
    let is_ancestor = || {
        repo.run(&["merge-base", "--is-ancestor", &commit, "HEAD"])
            .is_ok()
    };
    if seals.iter().any(|seal| seal.commit == commit) || is_ancestor() {
        Ok(commit)
    } else {
        Err(Error::usage(format!(
            "`{rev}` is neither sealed nor an ancestor of the commit that the workflow runs on"
        ))
        .remedy("start the workflow on a branch that has it, with `pretag dispatch --ref`"))
    }
}
