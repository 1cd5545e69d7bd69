//! Combines several answers to one question into one verdict.

use super::answer::{Criterion, Unusable};

/// Returns the last vote if the votes leave no doubt: they agree on every criterion, or they all
/// fail the same one. Each vote has one entry for each criterion, in the same order.
pub fn agree(mut votes: Vec<Vec<Criterion>>) -> Result<Vec<Criterion>, Unusable> {
    let last_vote = votes.pop().unwrap_or_default();
    let mut first_split = None;
    for (index, criterion) in last_vote.iter().enumerate() {
        let is_unanimous = votes.iter().all(|vote| vote[index].met == criterion.met);
        if is_unanimous && !criterion.met {
            return Ok(last_vote);
        }
        if !is_unanimous {
            first_split.get_or_insert(index);
        }
    }
    match first_split {
        Some(index) => Err(Unusable::new(
            format!("the votes are split on criterion {}", index + 1),
            &last_vote[index].text,
        )),
        None => Ok(last_vote),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(votes: &[[bool; 2]]) -> Result<Vec<bool>, String> {
        let votes = votes.iter().map(|vote| vote.map(criterion).to_vec());
        match agree(votes.collect()) {
            Ok(criteria) => Ok(criteria.iter().map(|criterion| criterion.met).collect()),
            Err(unusable) => Err(unusable.message),
        }
    }

    fn criterion(met: bool) -> Criterion {
        Criterion {
            text: "is polite".to_owned(),
            met,
            reason: "it says so".to_owned(),
            quote: None,
        }
    }

    #[test]
    fn unanimous_votes_stand() {
        assert_eq!(verdict(&[[true, true]; 3]), Ok(vec![true, true]));
        assert_eq!(verdict(&[[true, false]]), Ok(vec![true, false]));
    }

    #[test]
    fn a_majority_is_no_verdict() {
        let split = verdict(&[[true, false], [true, true], [true, true]]);
        assert_eq!(split.unwrap_err(), "the votes are split on criterion 2");
        assert!(verdict(&[[false, true], [true, false]]).is_err());
    }

    #[test]
    fn a_criterion_that_every_vote_fails_outweighs_a_split() {
        let votes = [[false, false], [true, false]];
        assert_eq!(verdict(&votes), Ok(vec![true, false]));
    }
}
