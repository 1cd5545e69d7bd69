//! Decides whether something that pays may start: a lane, a trial, a step or a relayed call.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::charges::{AttemptCharges, Charge, TrialCost};
use super::problem::Problem;
use crate::config::Amount;
use crate::evidence::receipt::{Outcome, ReasonKind, Receipt, SpendHistories, SpendHistory};
use crate::lanes::Lane;
use crate::relay::{Call, CallBudget, CallCosts};
use crate::support::{console, cut};

/// The limit of `--budget`, and what all attempts of the run are charged.
pub struct RunBudget {
    limit: Option<Amount>,
    histories: SpendHistories,
    attempts: SharedAttempts,
}

/// One attempt's access to its gate's budget and to the run's. Clones share what was spent.
#[derive(Clone)]
pub struct AttemptBudget {
    run_limit: Option<Amount>,
    may_spend: bool,
    attempts: SharedAttempts,
    /// This attempt's place in `attempts`.
    position: usize,
}

#[derive(Clone, Default)]
struct SharedAttempts(Arc<Mutex<Vec<BudgetedAttempt>>>);

struct BudgetedAttempt {
    lane_id: String,
    charges: AttemptCharges,
    is_tearing_down: bool,
    has_ended: bool,
}

impl RunBudget {
    /// Warns of the paid lanes whose cost will be unknown, because they report no spend.
    pub fn new(limit: Option<Amount>, lanes: &[&Lane], histories: SpendHistories) -> Self {
        let uncounted_ids: Vec<_> = lanes
            .iter()
            .filter(|lane| lane.is_uncounted())
            .map(|lane| lane.id.as_str())
            .collect();
        if limit.is_some() && !uncounted_ids.is_empty() {
            console::warn(format!(
                "--budget cannot count what {} will spend, so no paid work may start afterwards; give the secret `hosts`, or the step that pays a `spend`",
                cut::list(&uncounted_ids, 5)
            ));
        }
        Self {
            limit,
            histories,
            attempts: SharedAttempts::default(),
        }
    }

    /// Whether the budget covers what `lane` and the running lanes are all expected to cost. If it
    /// does not, the lane waits for them, since they may turn out cheaper.
    pub fn has_room_for<'l>(&self, lane: &Lane, running: impl Iterator<Item = &'l Lane>) -> bool {
        let running: Vec<&Lane> = running.filter(|other| other.may_spend()).collect();
        let Some(limit) = self.limit else {
            return true;
        };
        if !lane.may_spend() || running.is_empty() {
            return true;
        }

        let attempts = self.attempts.lock();
        let mut committed = total_charge(&attempts).plus(self.reservation(lane));
        for other in running {
            let spent = attempts
                .iter()
                .rfind(|attempt| attempt.lane_id == other.id && !attempt.has_ended)
                .map(|attempt| attempt.charges.known());
            committed = committed.plus(self.reservation(other).minus(spent.unwrap_or_default()));
        }
        committed <= Charge::Of(limit)
    }

    pub fn begin_attempt(&self, lane: &Lane) -> AttemptBudget {
        let history = self.history(lane);
        let mut attempts = self.attempts.lock();
        attempts.push(BudgetedAttempt {
            lane_id: lane.id.clone(),
            charges: AttemptCharges::new(lane.settings.budget, lane.trials().run, history),
            is_tearing_down: false,
            has_ended: false,
        });
        AttemptBudget {
            run_limit: self.limit,
            may_spend: lane.may_spend(),
            attempts: self.attempts.clone(),
            position: attempts.len() - 1,
        }
    }

    /// What is left of the limit, if there is one.
    pub fn remaining(&self) -> Option<Amount> {
        let limit = self.limit?;
        Some(match total_charge(&self.attempts.lock()) {
            Charge::Of(charged) => limit.minus(charged),
            Charge::AllThatIsLeft => Amount::ZERO,
        })
    }

    fn reservation(&self, lane: &Lane) -> Charge {
        let expected = self.history(lane).last.known.or(lane.settings.budget);
        expected.map_or(Charge::AllThatIsLeft, Charge::Of)
    }

    fn history(&self, lane: &Lane) -> SpendHistory {
        self.histories.get(&lane.id).copied().unwrap_or_default()
    }
}

impl AttemptBudget {
    /// Fails once the gate's budget or the run's is reached.
    pub fn check(&self) -> Result<(), Problem> {
        let attempts = self.attempts.lock();
        let own = &attempts[self.position].charges;
        check_limit("lane", own.limit(), own.known(), own.charge())?;
        let known = attempts.iter().map(|attempt| attempt.charges.known()).sum();
        check_limit("run", self.run_limit, known, total_charge(&attempts))
    }

    /// Takes note of what the running trial's `spend` keys have reported so far.
    pub fn set_reported(&self, cost: TrialCost) {
        self.change(|attempt| attempt.charges.set_reported(cost));
    }

    /// Says whether the running step is one of teardown, which must be able to clean up.
    pub fn set_tearing_down(&self, is_tearing_down: bool) {
        self.change(|attempt| attempt.is_tearing_down = is_tearing_down);
    }

    /// Charges the trial what its receipt says. Under `--budget`, the receipt of a paid trial that
    /// nothing has measured is first marked as having spent an unknown amount.
    pub fn end_trial(&self, lane: &Lane, receipt: &mut Receipt) {
        let has_started = receipt.steps.iter().any(|step| step.started.is_some());
        let has_paid = has_started && lane.pays_once_started(receipt.outcome == Outcome::Pass);
        if self.run_limit.is_some() && has_paid && receipt.spend.is_none() {
            receipt.spend_incomplete = true;
        }
        self.change(|attempt| attempt.charges.end_trial(receipt.outcome, receipt.spent()));
    }

    pub fn end_attempt(&self) {
        self.change(|attempt| attempt.has_ended = true);
    }

    fn change(&self, change: impl FnOnce(&mut BudgetedAttempt)) {
        change(&mut self.attempts.lock()[self.position]);
    }
}

impl CallBudget for AttemptBudget {
    fn admit(&self, call: &Call) -> Result<(), String> {
        let is_tearing_down = self.attempts.lock()[self.position].is_tearing_down;
        // Any call may pay, but teardown and free lanes are kept only from calling a model.
        if call.is_to_model || (self.may_spend && !is_tearing_down) {
            self.check().map_err(|problem| problem.message)?;
        }
        Ok(())
    }

    fn update(&self, costs: CallCosts) {
        let cost = TrialCost {
            known: costs.priced(),
            unknown_amounts: costs.unknown_calls,
        };
        self.change(|attempt| attempt.charges.set_metered(cost));
    }
}

impl SharedAttempts {
    fn lock(&self) -> MutexGuard<'_, Vec<BudgetedAttempt>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn total_charge(attempts: &[BudgetedAttempt]) -> Charge {
    let charges = attempts.iter().map(|attempt| attempt.charges.charge());
    charges.fold(Charge::NOTHING, Charge::plus)
}

fn check_limit(
    owner: &str,
    limit: Option<Amount>,
    known: Amount,
    charge: Charge,
) -> Result<(), Problem> {
    let Some(limit) = limit.filter(|limit| charge >= Charge::Of(*limit)) else {
        return Ok(());
    };
    // A later run of one command gets only what the earlier ones have left.
    let message = if limit == Amount::ZERO {
        format!("nothing is left of the {owner}'s budget")
    } else if known >= limit {
        format!("the {owner} has spent {known} of its budget of {limit}")
    } else {
        format!("a spend is unknown, so the {owner}'s budget of {limit} may be reached")
    };
    Err(Problem::new(ReasonKind::Budget, message))
}
