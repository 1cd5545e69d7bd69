//! The moves of a history, drawn from a seed alone, so that the seed replays it.

use super::results::oracle::Dice;

/// A gate, and the file whose hand-kept part it reads.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Subject(pub &'static str, pub &'static str);

pub const SUBJECTS: [Subject; 8] = [
    Subject("plain", "src/app.txt"),
    Subject("submodule", "lib/code.c"),
    Subject("link", "real/notes.txt"),
    Subject("manifest", "package.json"),
    Subject("table", "README.md"),
    Subject("json", "data/compat.json"),
    Subject("block", "docs/status.md"),
    Subject("matrix", "docs/matrix.md"),
];

/// Few, so that earlier content comes back and its records with it.
#[derive(Debug, Clone, Copy)]
pub enum State {
    Good,
    Better,
    Bad,
}

/// All but the first make a gate say something else than it would of the commit.
#[derive(Debug, Clone, Copy)]
pub enum Circumstance {
    Ordinary,
    /// The file is good on disk while the gate runs.
    FixedOnDisk,
    /// The file is not on disk, and `git status` does not show that.
    Absent,
    /// Another lane makes the file good, waits for the gate to read it, and restores it.
    BesideEditor,
    /// The gate's script, which most gates do not watch, is edited so that it passes.
    ScriptEdited,
    /// The gate without `watch` runs beside an untracked file that makes it pass.
    UntrackedFile,
    /// The gate makes the file good before it reads it.
    MendsItself,
    /// The gate fails whatever the file says.
    Outage,
}

#[derive(Debug, Clone, Copy)]
pub enum Move {
    /// On disk only.
    Edit(Subject, State),
    /// Everything, with a bump of the submodule if that was edited.
    Commit,
    Discard,
    Run(Subject, Circumstance),
    RunAllAtOnce,
    /// Commits the records and the targets' files.
    Record,
    Squash,
    BumpVersion,
    /// Repairs what is bad, and does what `check` asks for.
    PrepareRelease,
}

pub fn shuffled<T>(dice: &mut Dice, mut items: Vec<T>) -> Vec<T> {
    for index in 1..items.len() {
        items.swap(index, dice.below(index + 1));
    }
    items
}

/// Breaks each of these subjects once and runs it under some circumstance, amid moves of any kind.
/// Moves drawn one by one would seldom line up like that in a short history.
pub fn history(dice: &mut Dice, subjects: &[Subject]) -> Vec<Move> {
    use Circumstance::*;
    use Move::*;
    let circumstances = [
        FixedOnDisk,
        Absent,
        BesideEditor,
        ScriptEdited,
        UntrackedFile,
        MendsItself,
        Ordinary,
    ];
    let tried = shuffled(dice, circumstances.to_vec());
    let others = [RunAllAtOnce, Squash, BumpVersion, Discard, Commit];
    let mut episodes = Vec::from(others.map(|other| vec![other]));
    for (subject, circumstance) in subjects.iter().copied().zip(tried) {
        let mut episode = vec![
            Edit(subject, State::Bad),
            Commit,
            Run(subject, circumstance),
            Record,
        ];
        if dice.below(3) > 0 {
            episode.extend([
                Edit(
                    subject,
                    dice.pick(&[State::Good, State::Good, State::Better]),
                ),
                Commit,
            ]);
        }
        episodes.push(episode);
    }
    for state in [State::Better, State::Bad] {
        episodes.push(vec![Edit(dice.pick(&SUBJECTS), state)]);
    }
    episodes.push(vec![Run(dice.pick(&SUBJECTS), Outage)]);
    if dice.below(4) == 0 {
        episodes.push(vec![PrepareRelease]);
    }
    let mut moves = shuffled(dice, episodes).concat();
    // Some moves trade places, which gives orders that no episode has.
    for _ in 0..dice.below(3) {
        let at = dice.below(moves.len() - 1);
        moves.swap(at, at + 1);
    }
    [
        &[PrepareRelease],
        &moves[..],
        &[PrepareRelease, BumpVersion, Record, Squash],
    ]
    .concat()
}
