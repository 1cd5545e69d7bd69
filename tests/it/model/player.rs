//! Makes each move with the real binary and real git, and holds pretag to its promises after it.

use std::collections::BTreeMap;
use std::fs;

use regex::Regex;

use super::history::{Circumstance, Move, SUBJECTS, State, Subject};
use super::project;
use crate::support::{Ran, Sandbox, read_json};

/// A field of each lane, by the lane's id.
type ByLane = BTreeMap<String, String>;

pub struct Player {
    sandbox: Sandbox,
    binary: String,
    minor: usize,
    /// The commit that was judged last, with its lanes' states.
    judged: (String, ByLane),
    pub ready: usize,
    pub not_ready: usize,
}

impl Player {
    pub fn new(sandbox: Sandbox, binary: String) -> Self {
        Self {
            sandbox,
            binary,
            minor: 0,
            judged: Default::default(),
            ready: 0,
            not_ready: 0,
        }
    }

    pub fn play(&mut self, next: Move) {
        match next {
            Move::Edit(subject, state) => self.edit(subject, state),
            Move::Commit => project::commit(&self.sandbox),
            Move::Discard => {
                drop(
                    self.sandbox
                        .git(&["reset", "-q", "--hard", "--recurse-submodules"]),
                )
            }
            Move::Run(subject, circumstance) => self.run_under(subject, circumstance),
            Move::RunAllAtOnce => drop(self.run(&["--jobs", "10"], &[])),
            Move::Record => self.record(),
            Move::Squash => self.keeps_the_verdict(|player| {
                player.sandbox.git(&["reset", "-q", "--soft", "root"]);
                player.sandbox.git(&["commit", "-q", "-m", "squashed"]);
            }),
            Move::BumpVersion => {
                // An uncommitted edit of the manifest would go along with the bump.
                self.sandbox.git(&["checkout", "-q", "package.json"]);
                self.keeps_the_verdict(|player| {
                    player.minor += 1;
                    player.replace(
                        "package.json",
                        r"1\.\d+\.0",
                        &format!("1.{}.0", player.minor),
                    );
                    player
                        .sandbox
                        .git(&["commit", "-q", "-m", "bump", "package.json"]);
                });
            }
            Move::PrepareRelease => self.prepare_release(),
        }
        self.judge();
    }

    /// The first promise. It is held for each lane, so that one that is stale cannot hide another's fault.
    fn judge(&mut self) -> ByLane {
        let head = self.sandbox.git(&["rev-parse", "HEAD"]);
        if head != self.judged.0 {
            let checked = self.pretag(&["check", "HEAD"], &[]);
            let states = by_lane(&checked, "state");
            let is_ready = checked.code == Some(0);
            for (gate, passes) in project::rerun_in_a_clone(&self.sandbox) {
                let is_claimed = is_ready || states[&gate] == "pass";
                assert!(
                    passes || !is_claimed,
                    "`{gate}` fails in a fresh clone, yet: {states:?}"
                );
            }
            *(if is_ready {
                &mut self.ready
            } else {
                &mut self.not_ready
            }) += 1;
            self.judged = (head, states);
        }
        self.judged.1.clone()
    }

    /// The second promise. Fingerprints also speak for the results that are being recorded.
    fn record(&mut self) {
        let fingerprints = || by_lane(&self.pretag(&["plan"], &[]), "fingerprint");
        let before = fingerprints();
        let mut is_any_dirty = false;
        let receipts = self.sandbox.receipt_folders();
        for folder in &receipts {
            is_any_dirty |= read_json(&folder.join("receipt.json"))["dirty"] == true;
        }
        let recorded = self.pretag(&["record"], &[]);
        if recorded.code != Some(0) {
            let refused = recorded.exits(2).json()["refused"].clone();
            let mut refused = refused.as_array().unwrap().iter();
            assert!(
                is_any_dirty && refused.all(|why| why.to_string().contains("pretag-receipts")),
                "{refused:?}"
            );
        }
        assert_eq!(before, fingerprints(), "recording changed a fingerprint");
        receipts
            .iter()
            .for_each(|folder| fs::remove_dir_all(folder).unwrap());
        self.sandbox
            .git(&["add", "--", ".", ":!src", ":!real", ":!package.json"]);
        self.sandbox
            .git(&["commit", "-q", "--allow-empty", "-m", "record"]);
    }

    /// Must end ready: a pretag that never said so would keep both promises.
    fn prepare_release(&mut self) {
        for Subject(_, file) in SUBJECTS {
            self.replace(file, "state-Bad", "state-Good");
        }
        project::commit(&self.sandbox);
        if !self.sandbox.receipt_folders().is_empty() {
            self.record();
        }
        self.run(&["--pending", "--jobs", "1"], &[]).exits(0);
        self.record();
        let states = self.judge();
        assert!(
            states.values().all(|state| state == "pass"),
            "not ready: {states:?}"
        );
    }

    fn keeps_the_verdict(&mut self, change: impl FnOnce(&mut Self)) {
        let before = self.judge();
        change(self);
        assert_eq!(before, self.judge(), "the verdict changed");
    }

    fn run_under(&mut self, subject: Subject, circumstance: Circumstance) {
        let (Subject(gate, file), sandbox) = (subject, &self.sandbox);
        let before = sandbox.read(file);
        match circumstance {
            Circumstance::Ordinary => drop(self.run(&[gate], &[])),
            Circumstance::FixedOnDisk => {
                self.edit(subject, State::Good);
                self.run(&[gate], &[]);
                sandbox.write(file, before);
            }
            Circumstance::Absent if gate == "submodule" => {
                sandbox.git(&["submodule", "-q", "deinit", "-f", "lib"]);
                self.run(&[gate], &[]);
                sandbox.git(&["submodule", "-q", "update", "--init"]);
            }
            Circumstance::Absent => {
                sandbox.git(&["update-index", "--skip-worktree", file]);
                fs::remove_file(sandbox.path(file)).unwrap();
                // It may refuse to start without a target's file.
                self.pretag(&["run", gate], &[]);
                sandbox.write(file, before);
                sandbox.git(&["update-index", "--no-skip-worktree", file]);
            }
            Circumstance::BesideEditor => {
                let meet = tempfile::tempdir().unwrap();
                let env = [("MEET", meet.path().to_str().unwrap()), ("EDIT", file)];
                self.run(&[gate, "editor", "--jobs", "2"], &env);
                assert!(meet.path().join("restored").exists());
            }
            Circumstance::ScriptEdited => {
                sandbox.write("gate.sh", "true\n");
                self.run(&[gate], &[]);
                sandbox.git(&["checkout", "-q", "gate.sh"]);
            }
            Circumstance::UntrackedFile => {
                sandbox.write("skip-tests", "");
                self.run(&["whole"], &[]);
                fs::remove_file(sandbox.path("skip-tests")).unwrap();
            }
            Circumstance::MendsItself => {
                self.run(&[gate], &[("EDIT", file)]);
                sandbox.write(file, before);
            }
            Circumstance::Outage => {
                self.run(&[gate], &[("OUTAGE", "1")]).exits(1);
                project::commit(sandbox);
                let receipt = sandbox.receipt(gate);
                self.record();
                let fingerprints = by_lane(&self.pretag(&["plan"], &[]), "fingerprint");
                if receipt["dirty"] == false && receipt["fingerprint"] == fingerprints[gate] {
                    assert_eq!(self.judge()[gate], "fail", "the fail of `{gate}` was lost");
                }
            }
        }
    }

    fn edit(&self, Subject(_, file): Subject, state: State) {
        self.replace(file, r"state-\w+", &format!("state-{state:?}"));
    }

    fn replace(&self, file: &str, pattern: &str, with: &str) {
        let text = self.sandbox.read(file);
        self.sandbox
            .write(file, &*Regex::new(pattern).unwrap().replace(&text, with));
    }

    fn run(&self, args: &[&str], env: &[(&str, &str)]) -> Ran {
        let ran = self.pretag(&[&["run"], args].concat(), env);
        assert!(matches!(ran.code, Some(0 | 1)), "{}", ran.output());
        ran
    }

    fn pretag(&self, args: &[&str], env: &[(&str, &str)]) -> Ran {
        let mut command = self.sandbox.command(&self.binary);
        Ran::of(
            command
                .args(args)
                .args(["--format", "json"])
                .envs(env.iter().copied()),
        )
    }
}

fn by_lane(ran: &Ran, field: &str) -> ByLane {
    let json = ran.json();
    let lanes = json["lanes"]
        .as_array()
        .unwrap_or_else(|| panic!("{}", ran.output()));
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    lanes
        .iter()
        .map(|lane| (text(&lane["lane"]), text(&lane[field])))
        .collect()
}
