//! A model of what happens to results, and of the verdict that they must give. It shares no code
//! with pretag. The binary is held to it here, and the pure decisions in `src/verdict/tests`.

/// SplitMix64, which no dependency's upgrade can change.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % limit as u64) as usize
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Gate {
    /// Always counts, and two of up to three trials must pass.
    Live,
    /// Runs on request, and has a `max-age`.
    Extra,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ending {
    Pass,
    Fail,
    /// One trial of `Live` fails, and the run is cancelled in the next.
    CancelledAfterFailedTrial,
    /// The first failure happens, and then pretag is killed. For `Live` that is one failed trial.
    Killed,
    /// It passes with `--set`.
    Experiment,
    /// It passes beside an untracked file that it watches.
    DirtyPass,
}

#[derive(Debug, Clone, Copy)]
pub enum Move {
    Run(Gate, Ending),
    /// The lane fails in a second work tree, which is then removed.
    FailInSecondWorkTree(Gate),
    /// Records, and commits the records.
    Record,
    /// `git clean -xdf`.
    Clean,
    /// Takes the records of the last `Record` out again, in a new commit.
    Revert,
    /// Commits this content. There are few, so that earlier content comes back.
    Edit(usize),
    /// Retracts the lane's newest fail, if it has one, and commits that.
    Retract(Gate),
}

/// Starts with a release that is ready, and returns to one now and then.
pub fn history(seed: u64, length: usize) -> Vec<Move> {
    let mut dice = Dice(seed);
    let release = [Move::Run(Gate::Live, Ending::Pass), Move::Record];
    let mut moves = release.to_vec();
    while moves.len() < length {
        let gate = dice.pick(&[Gate::Live, Gate::Extra]);
        match dice.below(16) {
            0 | 1 => moves.extend(release),
            2 => moves.push(Move::Run(gate, Ending::Pass)),
            3 => moves.push(Move::Run(gate, Ending::Fail)),
            4 => moves.push(Move::Run(Gate::Live, Ending::CancelledAfterFailedTrial)),
            5 => moves.push(Move::Run(gate, Ending::Killed)),
            6 => moves.push(Move::Run(gate, Ending::Experiment)),
            7 => moves.push(Move::Run(gate, Ending::DirtyPass)),
            8 => moves.push(Move::FailInSecondWorkTree(gate)),
            9 => moves.extend([Move::Run(Gate::Extra, Ending::Pass), Move::Record]),
            10 => moves.push(Move::Record),
            11 => moves.push(Move::Clean),
            12 => moves.push(Move::Revert),
            13 => moves.push(Move::Edit(dice.below(2))),
            _ => moves.push(Move::Retract(gate)),
        }
    }
    moves
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Storage {
    /// It has a receipt, or an entry in the journal.
    Unrecorded,
    /// It is a pass whose receipt was removed before it was recorded.
    Lost,
    /// Its record is in `HEAD`, since this call of `Record`.
    Committed(usize),
    Deleted,
}

#[derive(Debug)]
pub struct Attempt {
    pub gate: Gate,
    pub content: usize,
    pub ending: Ending,
    pub storage: Storage,
    pub is_retracted: bool,
}

impl Attempt {
    /// How many trials or runs failed.
    pub fn failures(&self) -> usize {
        match (self.ending, self.gate) {
            (Ending::Fail, Gate::Live) => 2,
            (Ending::Fail | Ending::CancelledAfterFailedTrial | Ending::Killed, _) => 1,
            _ => 0,
        }
    }
}

#[derive(Default)]
pub struct World {
    pub content: usize,
    /// The attempts, oldest first.
    pub attempts: Vec<Attempt>,
    pub record_calls: usize,
}

impl World {
    pub fn play(&mut self, next: Move) {
        match next {
            Move::Run(gate, ending) => self.attempt(gate, ending),
            Move::FailInSecondWorkTree(gate) => self.attempt(gate, Ending::Fail),
            Move::Edit(content) => self.content = content,
            Move::Record => {
                self.record_calls += 1;
                let committed = Storage::Committed(self.record_calls);
                self.store(Storage::Unrecorded, committed, |attempt| {
                    attempt.ending != Ending::DirtyPass
                });
            }
            Move::Clean => self.store(Storage::Unrecorded, Storage::Lost, |attempt| {
                attempt.failures() == 0
            }),
            Move::Revert => self.store(
                Storage::Committed(self.record_calls),
                Storage::Deleted,
                |_| true,
            ),
            Move::Retract(gate) => {
                if let Some(index) = self.newest_fail(gate) {
                    self.attempts[index].is_retracted = true;
                }
            }
        }
    }

    pub fn newest_fail(&self, gate: Gate) -> Option<usize> {
        self.attempts.iter().rposition(|attempt| {
            attempt.gate == gate && attempt.failures() > 0 && !attempt.is_retracted
        })
    }

    fn attempt(&mut self, gate: Gate, ending: Ending) {
        self.attempts.push(Attempt {
            gate,
            content: self.content,
            ending,
            storage: Storage::Unrecorded,
            is_retracted: false,
        });
    }

    fn store(&mut self, from: Storage, to: Storage, applies: impl Fn(&Attempt) -> bool) {
        for attempt in &mut self.attempts {
            if attempt.storage == from && applies(attempt) {
                attempt.storage = to;
            }
        }
    }

    /// Whether `HEAD` is ready. It is `None` where only a deleted pass has answered a fail, which
    /// may or may not have been recorded again since.
    pub fn is_ready(&self) -> Option<bool> {
        let strictly = self.is_ready_by(|storage| matches!(storage, Storage::Committed(_)));
        let leniently =
            self.is_ready_by(|storage| matches!(storage, Storage::Committed(_) | Storage::Deleted));
        if strictly == leniently {
            Some(strictly)
        } else {
            None
        }
    }

    /// `clears` says which passes clear the fails before them.
    fn is_ready_by(&self, clears: impl Fn(Storage) -> bool + Copy) -> bool {
        let has_passed = self.attempts.iter().any(|attempt| {
            (attempt.gate, attempt.content, attempt.ending)
                == (Gate::Live, self.content, Ending::Pass)
                && matches!(attempt.storage, Storage::Committed(_))
        });
        has_passed
            && self.failures_since_pass(Gate::Live, Some(self.content), clears) <= 1
            && self.failures_since_pass(Gate::Extra, Some(self.content), clears) == 0
            && (self.has_standing_pass(Gate::Extra)
                || self.failures_since_pass(Gate::Extra, None, clears) == 0)
    }

    /// Whether the gate has a committed pass on the present content. Fails on other content then
    /// say nothing against this one.
    fn has_standing_pass(&self, gate: Gate) -> bool {
        self.attempts.iter().any(|attempt| {
            (attempt.gate, attempt.content, attempt.ending) == (gate, self.content, Ending::Pass)
                && matches!(attempt.storage, Storage::Committed(_))
        })
    }

    fn failures_since_pass(
        &self,
        gate: Gate,
        content: Option<usize>,
        clears: impl Fn(Storage) -> bool,
    ) -> usize {
        self.attempts
            .iter()
            .rev()
            .filter(|attempt| {
                attempt.gate == gate && content.is_none_or(|content| content == attempt.content)
            })
            .take_while(|attempt| attempt.ending != Ending::Pass || !clears(attempt.storage))
            .filter(|attempt| !attempt.is_retracted)
            .map(Attempt::failures)
            .sum()
    }
}
