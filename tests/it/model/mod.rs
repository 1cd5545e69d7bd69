//! Random histories, in which pretag must keep two promises: a commit that it calls ready passes its
//! gates in a fresh clone, and recording makes no evidence stale. docs/internals/development.md has the options.

mod history;
mod player;
mod project;
mod results;

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::support::PRETAG;
use history::{SUBJECTS, history, shuffled};
use player::Player;
use results::oracle::Dice;

fn option(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| {
        value
            .parse()
            .unwrap_or_else(|_| panic!("{name} must be a whole number, not `{value}`"))
    })
}

fn seeds() -> impl Iterator<Item = u64> {
    let first = option("PRETAG_MODEL_SEED", 1);
    let count = option("PRETAG_MODEL_HISTORIES", 1);
    assert!(count > 0, "PRETAG_MODEL_HISTORIES must be at least 1");
    (0..count).map(move |offset| first.wrapping_add(offset))
}

fn play_histories(with_checkouts: bool) {
    let binary = std::env::var("PRETAG_MODEL_BINARY").unwrap_or(PRETAG.into());
    for seed in seeds() {
        // The two tests of a seed share the subjects out between them.
        let subjects = shuffled(&mut Dice(seed), SUBJECTS.to_vec());
        let half = subjects
            .chunks(SUBJECTS.len() / 2)
            .nth(with_checkouts.into());
        let mut dice = Dice(seed.rotate_left(8) ^ u64::from(with_checkouts));
        let moves = history(&mut dice, half.unwrap());
        let mut player = Player::new(project::create(&mut dice, with_checkouts), binary.clone());
        for (at, next) in moves.iter().enumerate() {
            if catch_unwind(AssertUnwindSafe(|| player.play(*next))).is_err() {
                let played: String = moves[..=at]
                    .iter()
                    .map(|it| format!("\n  {it:?}"))
                    .collect();
                panic!("PRETAG_MODEL_SEED={seed} fails at the last of these moves:{played}");
            }
        }
        let ready = player.ready;
        let not_ready = player.not_ready;
        let summary = format!(
            "seed {seed}: {} moves, {ready} commits ready, {not_ready} not",
            moves.len()
        );
        assert!(
            ready >= 5 && not_ready >= 4,
            "too one-sided to mean much: {summary}"
        );
    }
}

#[test]
fn histories_in_the_users_checkout() {
    play_histories(false);
}

#[test]
fn histories_with_private_checkouts() {
    play_histories(true);
}
