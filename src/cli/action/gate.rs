//! The action's `run`, which is all that a gate's job does.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::step::{Action, RESULTS, check_attestation, receipts_folder};
use crate::cli::context::block_on;
use crate::cli::selection::Selection;
use crate::cli::{attest, judging, run, show};
use crate::evidence::receipt::{Found, Outcome, Receipt};
use crate::github::workflow::{Inputs, PlanHandoff, artifact};
use crate::lanes::Assignments;
use crate::support::console;
use crate::support::error::{Exit, Result};
use crate::support::template::Variables;
use crate::verdict::{Scope, WorkflowContext};

impl Action {
    pub fn run(&self, mut inputs: Inputs) -> Result<Exit> {
        let receipts = receipts_folder(&mut inputs);
        let mut lanes = inputs.words("lanes")?;
        let needs_from = inputs.text("needs-from").map(PathBuf::from);
        let terms = inputs
            .text("terms")
            .map(|text| PlanHandoff::parse(&text))
            .transpose()?;
        let mut share = None;
        if let Some(terms) = terms.as_ref().filter(|_| !lanes.is_empty()) {
            let found = Found::search(needs_from.iter().filter(|path| path.exists())).verified();
            let earlier = found.receipts.iter().map(|stored| &stored.receipt);
            let earlier: Vec<_> = earlier
                .filter(|receipt| receipt.commit == terms.commit)
                .collect();
            share = terms.budget_of(&lanes, &earlier);
            lanes.retain(|lane| !has_passed(lane, &earlier));
            if lanes.is_empty() {
                return Ok(Exit::Done);
            }
        }
        let terms = terms.unwrap_or_default();
        let artifact = artifact::name(
            lanes.first().map(|lane| terms.todays_id(lane)).as_deref(),
            &terms.batch,
        );
        let at = terms
            .is_elsewhere
            .then_some(terms.commit)
            .or_else(|| inputs.text("at"));
        let mut set = inputs.words("variables")?;
        if needs_from.is_some() {
            set = self.used_by(&lanes, &set, at.as_deref())?;
        }
        let allow_paid = inputs.flag("allow-paid")? || terms.allow_paid;
        let out = Some(PathBuf::from(&receipts));
        // Before the run, so that the upload finds them even if this process is killed.
        let announce = || {
            self.output("receipts", &receipts)?;
            self.output("artifact-name", artifact)
        };
        // One job among several has too few receipts for a verdict.
        let mut scope = needs_from.is_none().then(Scope::default);
        let exit = match inputs.choice("attest", "none", &RESULTS)? {
            Some(result) => {
                let note = inputs.text("note");
                inputs.finish("attest")?;
                check_attestation(Some(result), note.is_some(), &lanes, at.is_some())?;
                announce()?;
                let args = attest::Args {
                    lanes,
                    note,
                    out,
                    allow_paid,
                    set,
                    ..attest::Args::stating(result)
                };
                block_on(attest::execute(args, &self.context))?
            }
            None => {
                let selection = Selection {
                    profile: inputs.text("profile"),
                    pending: inputs.flag("pending")?,
                    budget: inputs.amount("budget")?.into_iter().chain(share).min(),
                    exact: needs_from.is_some(),
                    briefing: WorkflowContext {
                        met: terms.met,
                        lags: terms.lags,
                        ..WorkflowContext::default()
                    },
                    at,
                    lanes,
                    allow_paid,
                    set,
                    needs_from,
                    ..Selection::default()
                };
                if let Some(scope) = &mut scope {
                    scope.profile.clone_from(&selection.profile);
                }
                let jobs = inputs.count("jobs")?.unwrap_or(NonZeroUsize::MIN);
                inputs.finish("run")?;
                announce()?;
                let args = run::Args {
                    selection,
                    out,
                    jobs,
                    keep: false,
                };
                block_on(run::execute(args, &self.context))?
            }
        };
        let found = Found::search([receipts]);
        let verdict = scope.and_then(|scope| judging::of_receipts(&found, &scope, &self.context));
        let redactor = self.context.secrets.redactor();
        if let Err(error) = show::tell_github(&show::review(&found), verdict.as_ref(), &redactor) {
            console::warn(error.at("no job summary").message());
        }
        Ok(exit)
    }

    /// A job gets the whole run's variables, which the plan has checked, and only some lanes.
    fn used_by(
        &self,
        selectors: &[String],
        variables: &[String],
        at: Option<&str>,
    ) -> Result<Vec<String>> {
        if variables.is_empty() {
            return Ok(Vec::new());
        }
        let runbook = self.context.project_at(at)?.runbook;
        let assignments = Assignments::parse(variables)?;
        let mut used = Variables::new();
        let everything = selectors.is_empty().then_some("*");
        for selector in selectors.iter().map(String::as_str).chain(everything) {
            for place in runbook.select(selector)? {
                used.extend(assignments.reaching(&runbook.lanes[place]));
            }
        }
        Ok(used
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .collect())
    }
}

/// GitHub re-runs every job that waits for a failed one, whatever became of that job's own lanes.
fn has_passed(lane: &str, earlier: &[&Receipt]) -> bool {
    let newest = earlier.iter().rfind(|receipt| receipt.lane == lane);
    let passed = newest.is_some_and(|receipt| receipt.outcome == Outcome::Pass && !receipt.dirty);
    if passed {
        console::note(format!(
            "{lane} passed in an earlier attempt, and is not run again"
        ));
    }
    passed
}
