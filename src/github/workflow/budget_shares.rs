//! Divides a run's budget among lanes that cannot see what the others spend.

use std::collections::BTreeMap;

use super::handoff::PlanHandoff;
use crate::config::Amount;
use crate::evidence::receipt::SpendHistories;
use crate::lanes::Plan;

/// Divides the budget among the runs that may spend, and returns the labels of those that get
/// nothing. Each of `parts` is the handoff, the plan and the past costs of one content.
pub fn share_out_budget(
    budget: Amount,
    parts: &mut [(&mut PlanHandoff, &Plan, SpendHistories)],
) -> Vec<String> {
    let mut runs = Vec::new();
    let mut expected = Vec::new();
    let mut is_all_taken = false;
    for (position, (handoff, plan, histories)) in parts.iter_mut().enumerate() {
        handoff.shares = Some(BTreeMap::new());
        for planned in &plan.lanes {
            let lane = planned.lane;
            if planned.refusal.is_some() || !lane.is_budgeted() {
                continue;
            }
            runs.push((position, planned.label()));
            if is_all_taken {
                continue;
            }
            let history = histories.get(&lane.id).copied().unwrap_or_default();
            expected.push(history.last.known.or(lane.settings.budget));
            match history.unknown_amount(lane.settings.budget, lane.trials().run) {
                Some(amount) => handoff.unknown_amounts.extend([(lane.id.clone(), amount)]),
                // Nothing will say what such a lane costs, so it is charged all that is left.
                None => is_all_taken = lane.is_uncounted(),
            }
        }
    }

    let mut amounts = divide_budget(budget, &expected).into_iter();
    let mut unfunded = Vec::new();
    for (position, label) in runs {
        let share = amounts.next().unwrap_or_default();
        if share == Amount::ZERO {
            unfunded.push(label.clone());
        }
        let (handoff, _, _) = &mut parts[position];
        handoff.shares.get_or_insert_default().insert(label, share);
    }
    unfunded
}

/// Gives each lane a share of the budget, from what it is expected to spend, if that is known.
///
/// If the budget covers all lanes, what is left over is spread in proportion. If not, the lanes
/// take what they expect in order, and the last get nothing. That is better than small shares for
/// all, because a share of any size lets a lane start, and so pay for a whole step.
fn divide_budget(budget: Amount, expected: &[Option<Amount>]) -> Vec<Amount> {
    let known: Vec<_> = expected.iter().flatten().copied().collect();
    let known_mean = known
        .iter()
        .copied()
        .sum::<Amount>()
        .divided_by(known.len());
    let equal_share = budget.divided_by(expected.len());
    let guess = if known_mean > Amount::default() {
        known_mean
    } else {
        equal_share
    };
    // A lane that was free last time must still be able to start.
    let minimum = equal_share.divided_by(100);
    let estimates: Vec<_> = expected
        .iter()
        .map(|amount| amount.unwrap_or(guess).max(minimum))
        .collect();

    let total = estimates.iter().copied().sum();
    let mut remaining = budget;
    let mut shares = Vec::new();
    for estimate in estimates {
        let proportional = budget.share(estimate, total);
        let share = proportional.max(estimate).min(remaining);
        remaining = remaining.minus(share);
        shares.push(share);
    }
    shares
}

#[cfg(test)]
mod tests {
    use super::divide_budget;

    #[test]
    fn the_shares_follow_what_is_expected_and_stay_within_the_budget() {
        for (budget, expected, wanted) in [
            ("9", "? ? ?", "3.00 3.00 3.00"),
            ("8", "1 3", "2.00 6.00"),
            ("12", "1 ? 3", "2.00 4.00 6.00"),
            ("2.5", "1 1 1 1", "1.00 1.00 0.50 0.00"),
            ("2", "0 5", "0.01 1.99"),
            ("4", "0 0", "2.00 2.00"),
            ("0", "? 1", "0.00 0.00"),
            ("1e9", "1e9 1e9", "1000000000.00 0.00"),
        ] {
            let expected: Vec<_> = expected.split(' ').map(|word| word.parse().ok()).collect();
            let shares = divide_budget(budget.parse().unwrap(), &expected);
            let shares: Vec<_> = shares.iter().map(ToString::to_string).collect();
            assert_eq!(shares.join(" "), wanted);
        }
    }
}
