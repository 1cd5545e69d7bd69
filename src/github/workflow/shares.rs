//! Divides a run's budget among lanes that cannot see what the others spend.

use crate::config::Amount;

/// A share for each lane, from what it is expected to spend. The shares never exceed the budget.
///
/// If all fits, the rest is spread in proportion. If not, the lanes take what they expect in order,
/// and the last get nothing: a share of any size would let a lane start, and pay for a whole trial.
pub fn shares(budget: Amount, expected: &[Option<Amount>]) -> Vec<Amount> {
    let sum = |amounts: &[Amount]| {
        amounts
            .iter()
            .copied()
            .fold(Amount::default(), Amount::plus)
    };
    let known: Vec<_> = expected.iter().flatten().copied().collect();
    let equal = budget.divided(expected.len());
    let guess = match sum(&known).divided(known.len()) {
        mean if mean > Amount::default() => mean,
        _ => equal,
    };
    // A lane that was free last time must still be able to start.
    let least = equal.divided(100);
    let wanted: Vec<_> = expected
        .iter()
        .map(|it| it.unwrap_or(guess).max(least))
        .collect();
    let total = sum(&wanted);
    let mut left = budget;
    let share = |wanted: &Amount| {
        let share = budget.share(*wanted, total).max(*wanted).min(left);
        left = left.minus(share);
        share
    };
    wanted.iter().map(share).collect()
}

#[cfg(test)]
mod tests {
    use super::shares;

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
            let expected: Vec<_> = expected.split(' ').map(|it| it.parse().ok()).collect();
            let found = shares(budget.parse().unwrap(), &expected);
            assert_eq!(
                found
                    .iter()
                    .map(|it| it.to_string())
                    .collect::<Vec<_>>()
                    .join(" "),
                wanted
            );
        }
    }
}
