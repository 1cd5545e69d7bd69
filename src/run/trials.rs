//! Runs as many trials of a lane as its outcome needs, and joins them into one result.

use indexmap::IndexSet;

use super::attested::Interviewer;
use super::budget::AttemptBudget;
use super::journaling::AttemptLog;
use super::problem::Problem;
use super::result::TrialResult;
use super::session::Session;
use super::single_trial;
use super::tested::CheckoutGuard;
use crate::config::TrialRule;
use crate::evidence::receipt::{
    JudgeUsage, MOST_LISTED_CALLS, ModelUsage, Outcome, Reason, ReasonKind, Receipt, ReceiptDraft,
    Spend, Trial, Trials,
};
use crate::lanes::PlannedLane;
use crate::redact::Redactor;
use crate::support::error::Result;

/// Runs trials until they decide the lane, or until a cancel, a budget or a refused key ends them.
/// A lane without `trials` runs once.
pub fn run(
    session: &Session,
    planned: &PlannedLane,
    person: Option<&Interviewer>,
    checkout: &mut CheckoutGuard,
    log: &mut AttemptLog,
) -> Result<TrialResult> {
    let budget = session.budget.begin_attempt(planned.lane);
    let result = run_within(&budget, session, planned, person, checkout, log);
    budget.end_attempt();
    result
}

fn run_within(
    budget: &AttemptBudget,
    session: &Session,
    planned: &PlannedLane,
    person: Option<&Interviewer>,
    checkout: &mut CheckoutGuard,
    log: &mut AttemptLog,
) -> Result<TrialResult> {
    let lane = planned.lane;
    let rule = lane.trials();
    let mut results = Vec::new();
    let interruption = loop {
        if let Some(cancelled) = session.machine.cancel.reason_to_stop() {
            break Some(Problem::from(cancelled));
        }
        if lane.may_spend()
            && let Err(over_budget) = budget.check()
        {
            break Some(over_budget);
        }

        let number = lane.settings.trials.map(|_| results.len() + 1);
        let mut result =
            single_trial::run(session, planned, person, number, checkout, log, budget)?;
        budget.end_trial(lane, &mut result.draft.receipt);
        if lane.settings.trials.is_none() {
            return Ok(result);
        }

        let is_last = would_stop_the_next(&result.draft.receipt);
        results.push(result);
        let so_far = tally(rule, &results);
        log.note_ended_trials(&so_far);
        if is_last || so_far.outcome().is_some() {
            break None;
        }
    };

    let redactor = session.project.redactor();
    match join(rule, results, interruption.as_ref(), &redactor) {
        Some(joined) => Ok(joined),
        None => {
            let problem = interruption.unwrap_or(Problem::environment("no trial started"));
            single_trial::not_started(session, planned, problem)
        }
    }
}

/// Whether the next trial would end as this one did, whatever the product does.
fn would_stop_the_next(trial: &Receipt) -> bool {
    let could_start = trial.steps.iter().any(|step| step.started.is_some());
    let is_refused = trial.reason.as_ref().is_some_and(|reason| {
        matches!(
            reason.kind,
            ReasonKind::Auth | ReasonKind::Quota | ReasonKind::Budget
        )
    });
    !could_start || is_refused
}

fn tally(rule: TrialRule, results: &[TrialResult]) -> Trials {
    let trials = results.iter().map(|result| {
        let receipt = &result.draft.receipt;
        Trial {
            outcome: receipt.outcome,
            reason: receipt.reason.as_ref().map(|reason| reason.kind),
            spend: receipt.spend,
        }
    });
    Trials::new(rule, trials.collect())
}

fn total_spend(results: &[TrialResult]) -> Spend {
    results
        .iter()
        .map(|result| result.draft.receipt.spent())
        .sum()
}

/// Makes one result of all trials, or returns `None` if there were none.
fn join(
    rule: TrialRule,
    mut results: Vec<TrialResult>,
    interruption: Option<&Problem>,
    redactor: &Redactor,
) -> Option<TrialResult> {
    // A lane that passes ends with a trial that passed, whose files are then the lane's.
    let staged_set = results.last_mut()?.staged_set.take();
    let last = &results.last()?.draft.receipt;
    let trials = tally(rule, &results);
    let outcome = joined_outcome(&trials, last.outcome, interruption);
    // The last trial that had the lane's outcome explains it.
    let deciding = trials
        .each
        .iter()
        .rposition(|trial| trial.outcome == outcome);
    let refused_secrets = match deciding {
        Some(index) => results[index].refused_secrets.clone(),
        None => Vec::new(),
    };
    let was_shown_live = results.iter().any(|result| result.was_shown_live);
    let spend = total_spend(&results);

    let mut draft = ReceiptDraft::new(Receipt {
        outcome,
        reason: interruption
            .map(|problem| Reason::new(problem.kind, redactor.text(&problem.message))),
        failure: None,
        spend: spend.known,
        spend_incomplete: spend.is_incomplete,
        steps: Vec::new(),
        masked: Default::default(),
        withheld: Vec::new(),
        files: Default::default(),
        ..last.clone()
    });
    let mut trial_receipts = Vec::new();
    for (index, result) in results.into_iter().enumerate() {
        trial_receipts.push(draft.add_trial(index + 1, result.draft, redactor));
    }

    let receipt = &mut draft.receipt;
    if let Some(index) = deciding {
        copy_explanation(receipt, &trial_receipts[index]);
    }
    merge_details(receipt, &trial_receipts);
    merge_tool_versions(receipt, &trial_receipts, redactor);
    if let Some(reason) = &mut receipt.reason {
        reason.message =
            redactor.composed(&message_with_tally(reason, &trials, rule, interruption));
    }
    receipt.trials = Some(trials);
    Some(TrialResult {
        draft,
        refused_secrets,
        was_shown_live,
        staged_set,
    })
}

fn joined_outcome(trials: &Trials, last: Outcome, interruption: Option<&Problem>) -> Outcome {
    match interruption {
        Some(problem) => problem.outcome(),
        // A trial that a budget cut short might still have decided the lane.
        None if last == Outcome::Skipped => Outcome::Skipped,
        None => trials.outcome().unwrap_or(last),
    }
}

fn copy_explanation(joined: &mut Receipt, deciding: &Receipt) {
    joined.reason = deciding.reason.clone();
    joined.failure = deciding.failure.clone();
    joined.captures = deciding.captures.clone();
    joined.caveats = deciding.caveats.clone();
}

/// Fills in the fields that every trial contributes to.
fn merge_details(joined: &mut Receipt, trials: &[Receipt]) {
    if let Some(first) = trials.first() {
        joined.started = first.started;
    }
    joined.judge = trials.iter().rev().find_map(|trial| trial.judge.clone());
    joined.judge_usage = JudgeUsage::total(trials.iter().filter_map(|trial| trial.judge_usage));
    joined.models = ModelUsage::totals(trials.iter().flat_map(|trial| trial.models.clone()));
    let calls = trials.iter().flat_map(|trial| &trial.calls);
    joined.calls = calls.take(MOST_LISTED_CALLS).cloned().collect();
    joined.leaked = trials
        .iter()
        .flat_map(|trial| trial.leaked.clone())
        .collect();
}

/// Keeps the versions that all trials agree on. Trials on different versions of a tool add up to a
/// pass for neither version, so such a pass becomes a block.
fn merge_tool_versions(joined: &mut Receipt, trials: &[Receipt], redactor: &Redactor) {
    joined.tools = trials
        .iter()
        .flat_map(|trial| trial.tools.clone())
        .collect();
    let tools: Vec<String> = joined.tools.keys().cloned().collect();
    for tool in tools {
        let versions: IndexSet<&str> = trials
            .iter()
            .filter_map(|trial| trial.tools.get(&tool))
            .map(|version| version.as_str())
            .collect();
        if versions.len() == 1 {
            continue;
        }
        joined.tools.shift_remove(&tool);
        if joined.outcome == Outcome::Pass {
            let versions: Vec<&str> = versions.into_iter().collect();
            let message = redactor.composed(&format!(
                "{tool} was {} in different trials; pin its version",
                versions.join(" and ")
            ));
            joined.outcome = Outcome::Blocked;
            joined.reason = Some(Reason::new(ReasonKind::ToolVersion, message));
        }
    }
}

/// Puts the count of passed trials, and what interrupted them, before the reason's own message.
fn message_with_tally(
    reason: &Reason,
    trials: &Trials,
    rule: TrialRule,
    interruption: Option<&Problem>,
) -> String {
    let mut summary = format!("{trials} trials passed, of {} needed", rule.pass);
    if let Some(problem) = interruption
        && problem.kind != reason.kind
    {
        summary += &format!(", and then {}", problem.message);
    }
    format!("{summary}; {}", reason.message)
}
