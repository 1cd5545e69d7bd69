//! Joins the trials of one attempt into one receipt.

use indexmap::IndexSet;

use super::problem::Problem;
use crate::config::TrialRule;
use crate::evidence::receipt::{
    Draft, JudgeUsage, Outcome, Reason, ReasonKind, Receipt, Spend, Trial, Trials,
};
use crate::redact::Redactor;

/// One go through a lane's steps, already redacted.
pub struct TrialResult {
    pub draft: Draft,
    /// The secrets that a provider refused, or whose quota is spent.
    pub refused: Vec<String>,
    /// Whether its output was shown as it came.
    pub was_live: bool,
}

pub fn tally(rule: TrialRule, played: &[TrialResult]) -> Trials {
    let each = played
        .iter()
        .map(|it| &it.draft.receipt)
        .map(|receipt| Trial {
            outcome: receipt.outcome,
            reason: receipt.reason.as_ref().map(|reason| reason.kind),
            spend: receipt.spend,
        });
    Trials::new(rule, each.collect())
}

pub fn spent(played: &[TrialResult]) -> Spend {
    played.iter().map(|it| it.draft.receipt.spent()).sum()
}

/// `stop` is what ended the trials before they had decided. `None` if there were none.
pub fn join(
    rule: TrialRule,
    played: Vec<TrialResult>,
    stop: Option<&Problem>,
    redactor: &Redactor,
) -> Option<TrialResult> {
    let trials = tally(rule, &played);
    let spend = spent(&played);
    let last = played.last()?;
    let outcome = match stop {
        // Or a tight budget would be a way to leave a likely fail off the record.
        Some(stop) if stop.kind == ReasonKind::Budget && trials.failed > 0 => Outcome::Fail,
        Some(stop) => stop.outcome(),
        None => trials.outcome().unwrap_or(last.draft.receipt.outcome),
    };
    let deciding = trials
        .each
        .iter()
        .rposition(|trial| trial.outcome == outcome);
    let was_live = played.iter().any(|it| it.was_live);
    let refused = deciding.map_or(Vec::new(), |at| played[at].refused.clone());

    let mut draft = Draft::new(Receipt {
        steps: Vec::new(),
        masked: Default::default(),
        withheld: Vec::new(),
        files: Default::default(),
        ..last.draft.receipt.clone()
    });
    let each = (1..)
        .zip(played)
        .map(|(number, it)| draft.add_trial(number, it.draft, redactor));
    let each = Vec::from_iter(each);
    let receipt = &mut draft.receipt;
    let own = stop.map(|stop| Reason::new(stop.kind, redactor.text(&stop.message)));
    (receipt.outcome, receipt.reason, receipt.failure) = (outcome, own, None);
    if let Some(deciding) = deciding.map(|at| each[at].clone()) {
        (receipt.reason, receipt.failure) = (deciding.reason, deciding.failure);
        (receipt.captures, receipt.caveats) = (deciding.captures, deciding.caveats);
    }
    receipt.started = each.first()?.started;
    receipt.judge_usage = JudgeUsage::total(each.iter().filter_map(|trial| trial.judge_usage));
    receipt.dirty = each.iter().any(|trial| trial.dirty);
    receipt.judge = each.iter().rev().find_map(|trial| trial.judge.clone());
    receipt.uncommitted = each
        .iter()
        .find(|it| it.dirty)
        .map_or(Vec::new(), |it| it.uncommitted.clone());
    receipt.leaked = each.iter().flat_map(|trial| trial.leaked.clone()).collect();
    (receipt.spend, receipt.spend_incomplete) = (spend.known, spend.is_incomplete);
    agree_on_tools(receipt, &each, redactor);
    if let Some(reason) = &mut receipt.reason {
        let cut_short = stop.filter(|stop| stop.kind != reason.kind);
        let cut_short =
            cut_short.map_or(String::new(), |stop| format!(", and then {}", stop.message));
        reason.message = redactor.composed(&format!(
            "{trials} trials passed, of {} needed{cut_short}; {}",
            rule.pass, reason.message
        ));
    }
    receipt.trials = Some(trials);
    Some(TrialResult {
        draft,
        refused,
        was_live,
    })
}

/// Trials on different versions of a tool add up to a pass for neither.
fn agree_on_tools(receipt: &mut Receipt, each: &[Receipt], redactor: &Redactor) {
    receipt.tools = each.iter().flat_map(|trial| trial.tools.clone()).collect();
    for tool in receipt.tools.keys().cloned().collect::<Vec<_>>() {
        let versions = each
            .iter()
            .filter_map(|trial| Some(trial.tools.get(&tool)?.as_str()));
        let versions = Vec::from_iter(IndexSet::<_>::from_iter(versions));
        if versions.len() == 1 {
            continue;
        }
        receipt.tools.shift_remove(&tool);
        if receipt.outcome == Outcome::Pass {
            let message = format!(
                "{tool} was {} in different trials; pin its version",
                versions.join(" and ")
            );
            receipt.outcome = Outcome::Blocked;
            receipt.reason = Some(Reason::new(
                ReasonKind::ToolVersion,
                redactor.composed(&message),
            ));
        }
    }
}
