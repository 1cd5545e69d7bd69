//! Does what a schedule asks for after a new fail: tries it once more, and finds its first bad version.

use super::bisect::{BisectRequest, bisect};
use super::context::Context;
use super::exits::graver_exit;
use super::lane_receipts::{LaneReceipt, exit_for};
use super::run_content::{RunRequest, RunResult, run_content};
use super::selection::LaneSelection;
use super::tested_content::TestedContent;
use crate::config::Amount;
use crate::evidence::receipt::{Outcome, Receipt, as_variables};
use crate::lanes::{FollowUp, Lane, Plan, PlannedLane, ScheduleNotes};
use crate::support::console;
use crate::support::error::{Exit, Result};
use crate::support::template::Variables;
use crate::support::version::Version;
use crate::verdict::{WorkflowContext, has_stayed_behind};

/// A scheduled run on one content, whose planned lanes have run.
pub struct ScheduledRun<'a> {
    pub request: &'a RunRequest,
    pub content: &'a TestedContent,
    pub notes: &'a ScheduleNotes,
    pub context: &'a Context,
    pub budget: &'a mut Option<Amount>,
    /// It has one receipt for each planned lane, and gains those of the further tries.
    pub result: RunResult,
}

impl ScheduledRun<'_> {
    /// Follows up each result, and gives the run the exit code of what stands afterwards.
    pub fn finish(mut self, plan: &Plan) -> Result<RunResult> {
        let first_tries: Vec<_> = self.result.lanes.receipts().cloned().collect();
        let mut deciding = Vec::new();
        for (planned, first_try) in plan.lanes.iter().zip(first_tries) {
            let follow_up = self
                .notes
                .follow_up(&planned.lane.id, &planned.versions)
                .cloned()
                .unwrap_or_default();
            let receipt = self.follow_up(planned, &follow_up, first_try)?;
            let is_pinned = follow_up.may_be_pinned
                && has_stayed_behind(receipt.reason.as_ref(), planned.untested_version.as_ref());
            if is_pinned {
                console::warn(format!(
                    "{} stays on its own version; give the tool a `require` that says which, and it will not be started for newer ones",
                    planned.lane.id
                ));
            } else if is_outside_ranges(planned) {
                report_outside(planned, &receipt);
            } else {
                deciding.push(receipt);
            }
        }
        if !self.has_to_stop() {
            self.result.exit = Exit::Done;
            if !deciding.is_empty() {
                self.result.exit = exit_for(deciding.iter());
            }
        }
        let exit = report_standing_fails(&self.notes.standing_fails);
        self.result.exit = graver_exit(self.result.exit, exit);
        Ok(self.result)
    }

    /// Returns the receipt that decides the planned run.
    fn follow_up(
        &mut self,
        planned: &PlannedLane,
        follow_up: &FollowUp,
        mut receipt: Receipt,
    ) -> Result<Receipt> {
        if follow_up.confirms && receipt.outcome == Outcome::Fail && !self.has_to_stop() {
            console::note(format!(
                "{} has failed{}, and is tried once more",
                planned.label(),
                self.content.at_release()
            ));
            if let Some(second) = self.try_again(planned)?
                && second.outcome.decides()
            {
                receipt = second;
            }
        }
        if let Some((good, bad)) = search_ends(follow_up, &receipt)
            && !self.has_to_stop()
            // The fail is worth recording whatever becomes of the search.
            && let Err(error) = self.bisect(planned, &good, &bad)
        {
            console::warn(error.at(format!("{} was not bisected", planned.lane.id)));
        }
        Ok(receipt)
    }

    fn try_again(&mut self, planned: &PlannedLane) -> Result<Option<Receipt>> {
        let content = TestedContent {
            project: self.content.project.clone(),
            release: self.content.release.clone(),
            selection: self.selection_of(planned),
        };
        let run = run_content(self.request, &content, self.budget)?;
        let receipt = run.lanes.receipts().last().cloned();
        self.add(run.lanes.0, run.exit);
        Ok(receipt)
    }

    fn bisect(&mut self, planned: &PlannedLane, good: &Variables, bad: &Variables) -> Result<()> {
        let Some(tool) = self.searchable_tool(planned.lane, good, bad) else {
            return Ok(());
        };
        let mut selection = self.selection_of(planned);
        selection
            .with
            .retain(|argument| !argument.starts_with(&format!("{tool}@")));
        let request = BisectRequest {
            selection,
            tool: Some(tool.to_owned()),
            good: good.get(tool).cloned(),
            bad: bad.get(tool).cloned(),
            trusts_ends: true,
        };
        let found = bisect(&request, self.context)?;
        if let Some(first_bad) = &found.first_bad
            && found.untested.is_empty()
        {
            console::note(format!(
                "{tool} {first_bad} is the first version on which {} fails{}",
                found.lane,
                self.content.at_release()
            ));
        } else {
            console::warn(format!(
                "the first version of {tool} on which {} fails is not known yet; `{}` goes on",
                found.lane,
                self.bisect_command(planned.lane)
            ));
        }
        *self.budget = found.remaining_budget;
        self.add(found.lanes.0, found.exit);
        Ok(())
    }

    /// The one tool that has risen since the `good` versions, if pretag can install those between.
    fn searchable_tool<'g>(
        &self,
        lane: &Lane,
        good: &'g Variables,
        bad: &Variables,
    ) -> Option<&'g str> {
        let mut risen = Vec::new();
        for (tool, version) in good {
            let failed = bad.get(tool).and_then(|text| Version::parse(text));
            if failed > Version::parse(version) {
                risen.push(tool.as_str());
            }
        }
        let tools = &self.content.project.runbook.config.tools;
        match risen[..] {
            [] => None,
            [tool] if tools[tool].has_list() && lane.is_given_version_of(tool, &tools[tool]) => {
                Some(tool)
            }
            [tool] => {
                console::warn(format!(
                    "{} was not bisected; give `[tools.{tool}]` a `package`, or `versions` and `install`",
                    lane.id
                ));
                None
            }
            _ => {
                console::warn(format!(
                    "{} was not bisected, since several tools have changed; choose one with `{} --tool NAME`",
                    lane.id,
                    self.bisect_command(lane)
                ));
                None
            }
        }
    }

    fn bisect_command(&self, lane: &Lane) -> String {
        let mut words = vec!["pretag", "bisect", &lane.id];
        if let Some(tag) = &self.content.release {
            words.extend(["--at", tag]);
        }
        if lane.is_paid() {
            words.push("--allow-paid");
        }
        shell_words::join(words)
    }

    /// Selects this very run again. What it needs has passed, or it would not have started.
    fn selection_of(&self, planned: &PlannedLane) -> LaneSelection {
        let selection = &self.content.selection;
        LaneSelection {
            lanes: vec![planned.lane.id.clone()],
            with: planned.with_arguments(),
            profile: None,
            pending: false,
            exact: true,
            budget: *self.budget,
            out: Some(selection.receipts_folder(&self.content.project)),
            workflow: WorkflowContext {
                passed_needs: planned
                    .needs
                    .iter()
                    .map(|(lane, _)| lane.id.clone())
                    .collect(),
                files_of_passed_needs: selection.workflow.files_of_passed_needs.clone(),
                has_older_files: selection.workflow.has_older_files,
                ..WorkflowContext::default()
            },
            ..selection.clone()
        }
    }

    fn add(&mut self, receipts: Vec<LaneReceipt>, exit: Exit) {
        self.result.lanes.0.extend(receipts);
        if matches!(exit, Exit::Cancelled | Exit::Internal) {
            self.result.exit = exit;
        }
    }

    fn has_to_stop(&self) -> bool {
        matches!(self.result.exit, Exit::Cancelled | Exit::Internal)
    }
}

/// Prints the fails that the run has not tried again, and returns the exit code that they give.
pub fn report_standing_fails(sentences: &[String]) -> Exit {
    for sentence in sentences {
        console::warn(sentence);
    }
    if sentences.is_empty() {
        Exit::Done
    } else {
        Exit::Failed
    }
}

/// The versions that pass and those that fail, if the run's `receipt` calls for a search.
fn search_ends(follow_up: &FollowUp, receipt: &Receipt) -> Option<(Variables, Variables)> {
    let mut good = follow_up.bisects_from.clone()?;
    let mut tried = as_variables(&receipt.tools);
    tried.retain(|tool, _| good.contains_key(tool));
    match receipt.outcome {
        Outcome::Fail => return Some((good, tried)),
        Outcome::Pass => good = tried,
        Outcome::Blocked => {}
        _ => return None,
    }
    Some((good, follow_up.bisects_to.clone()?))
}

fn is_outside_ranges(planned: &PlannedLane) -> bool {
    planned.lane.supported.iter().any(|supported| {
        let version = planned
            .versions
            .get(&supported.tool)
            .and_then(|text| Version::parse(text));
        version.is_some_and(|version| !supported.contains(&version))
    })
}

/// Nothing was promised about such a version, so its result leaves the run green.
fn report_outside(planned: &PlannedLane, receipt: &Receipt) {
    let label = planned.label();
    match receipt.outcome {
        Outcome::Pass => console::note(format!(
            "{label} passes outside `supports`, so the range can grow"
        )),
        outcome => console::note(format!(
            "{label} is outside `supports`, so its result ({outcome}) is in nobody's way"
        )),
    }
}
