//! Random histories of results, in which no fail may be lost and no false pass may count.

pub mod oracle;

use std::fs;
use std::process::Stdio;

use chrono::{TimeDelta, Utc};
use rustix::process::Signal;

use super::{option, seeds};
use crate::support::{PRETAG, Sandbox, eventually, signal};
use oracle::{Ending, Gate, Move, World, history};

const CONFIG: &str = r#"
[gates.live]
trials = { run = 3, pass = 2 }
watch = ["src/**"]
vars = { model = "shipped" }
run = "bash next.sh"

[gates.extra]
when = "requested"
max-age = "1h"
watch = ["src/**"]
vars = { model = "shipped" }
steps = [{ run = "bash next.sh" }, { always = true, run = "bash next.sh" }]
"#;

/// Each call does what the next line of the script in `HOME` says, and passes once there is none.
const NEXT: &str = r#"
word=$(head -n 1 ~/script)
tail -n +2 ~/script > ~/rest && mv ~/rest ~/script
[ "$word" != hang ] || { echo yes > ~/hanging; sleep 60; }
[ "$word" != fail ]
"#;

struct Player {
    sandbox: Sandbox,
    /// The records that the last `Record` added.
    last_recorded: Vec<String>,
}

impl Player {
    fn new() -> Self {
        let sandbox = Sandbox::new(CONFIG);
        sandbox.write("next.sh", NEXT);
        sandbox.write("src/app.txt", "0");
        sandbox.commit();
        Self {
            sandbox,
            last_recorded: Vec::new(),
        }
    }

    fn play(&mut self, next: Move, world: &World) {
        let sandbox = &self.sandbox;
        match next {
            Move::Run(gate, ending) => self.run(gate, ending),
            Move::FailInSecondWorkTree(gate) => {
                sandbox.git(&["worktree", "add", "-q", "--detach", "../second"]);
                self.script(&["fail", "fail"]);
                sandbox
                    .pretag(&["-C", "../second", "run", name(gate)])
                    .exits(1);
                sandbox.git(&["worktree", "remove", "--force", "../second"]);
            }
            Move::Record => self.record(),
            Move::Clean => drop(sandbox.git(&["clean", "-xdfq"])),
            Move::Revert => {
                for path in self.last_recorded.drain(..) {
                    fs::remove_file(sandbox.path(&path)).unwrap();
                }
                sandbox.commit();
            }
            Move::Edit(content) => {
                sandbox.write("src/app.txt", content.to_string());
                sandbox.commit();
            }
            Move::Retract(gate) => {
                let exit = if world.newest_fail(gate).is_some() {
                    0
                } else {
                    2
                };
                sandbox
                    .pretag(&["retract", name(gate), "--note", "It was the network"])
                    .exits(exit);
                sandbox.commit();
            }
        }
    }

    fn script(&self, words: &[&str]) {
        fs::write(self.sandbox.outside("home/script"), words.join("\n")).unwrap();
    }

    fn run(&self, gate: Gate, ending: Ending) {
        let sandbox = &self.sandbox;
        let lane = name(gate);
        self.script(&[]);
        match ending {
            Ending::Pass => drop(sandbox.run(&[lane]).exits(0)),
            Ending::Experiment => drop(sandbox.run(&[lane, "--set", "model=other"]).exits(0)),
            Ending::DirtyPass => {
                sandbox.write("src/untracked.txt", "");
                sandbox.run(&[lane]).exits(0);
                fs::remove_file(sandbox.path("src/untracked.txt")).unwrap();
            }
            Ending::Fail => {
                self.script(&["fail", "fail"]);
                sandbox.run(&[lane]).exits(1);
            }
            Ending::CancelledAfterFailedTrial => self.fail_and_end(lane, Signal::INT),
            Ending::Killed => self.fail_and_end(lane, Signal::KILL),
        }
    }

    fn fail_and_end(&self, lane: &str, how: Signal) {
        self.script(&["fail", "hang"]);
        let mut command = self.sandbox.command(PRETAG);
        command
            .args(["run", lane])
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let hanging = self.sandbox.outside("home/hanging");
        eventually("the step hangs", || hanging.exists());
        signal(&child, how);
        child.wait().unwrap();
        fs::remove_file(hanging).unwrap();
    }

    fn record(&mut self) {
        let sandbox = &self.sandbox;
        let recorded = sandbox.pretag(&["record", "--format", "json"]).json();
        for refusal in recorded["refused"].as_array().unwrap() {
            assert!(
                refusal.to_string().contains("src/untracked.txt"),
                "{refusal}"
            );
        }
        let files = recorded["files"].as_array().unwrap().iter();
        self.last_recorded = files
            .map(|path| path.as_str().unwrap().to_owned())
            .filter(|path| path.starts_with(".pretag/records/"))
            .collect();
        sandbox.commit();
        sandbox.git(&["clean", "-xdfq"]);
    }

    fn is_ready(&self, options: &[&str]) -> bool {
        let checked = self.sandbox.pretag(&[&["check", "HEAD"], options].concat());
        assert!(matches!(checked.code, Some(0 | 1)), "{}", checked.output());
        checked.code == Some(0)
    }
}

fn name(gate: Gate) -> &'static str {
    match gate {
        Gate::Live => "live",
        Gate::Extra => "extra",
    }
}

#[test]
fn no_move_loses_a_fail_or_makes_a_false_pass() {
    let later = (Utc::now() + TimeDelta::days(1)).to_rfc3339();
    for seed in seeds() {
        let moves = history(seed, option("PRETAG_MODEL_MOVES", 40) as usize);
        let mut player = Player::new();
        let mut world = World::default();
        let mut times_ready = 0;
        for (index, &next) in moves.iter().enumerate() {
            player.play(next, &world);
            world.play(next);
            let is_ready = player.is_ready(&[]);
            let played = format!("PRETAG_MODEL_SEED={seed}, after {:#?}", &moves[..=index]);
            assert_ne!(world.is_ready(), Some(!is_ready), "{played}");
            if is_ready {
                times_ready += 1;
            } else {
                assert!(
                    !player.is_ready(&["--as-of", &later]),
                    "time made it ready: {played}"
                );
            }
        }
        assert!(
            0 < times_ready && times_ready < moves.len(),
            "seed {seed} is one-sided"
        );
    }
}
