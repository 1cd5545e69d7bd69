//! No fail is lost, and no result counts that was not a pass of the commit as it is declared.

mod counting;
mod retract;

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Stdio};

use rustix::process::Signal;

use crate::support::{KEY, PRETAG, Sandbox, eventually, files_under, signal};

/// `live` fails while the file `broken` exists in the home folder.
const LIVE: &str = "[gates.live]\nwatch = ['src']\nrun = 'test ! -e ~/broken'\n";

/// A project whose commit is ready, and whose lanes fail from now on.
fn ready_but_broken(config: &str) -> Sandbox {
    let sandbox = Sandbox::new(config);
    sandbox.run(&[]).exits(0);
    sandbox.record_and_commit();
    sandbox.pretag(&["check", "HEAD"]).exits(0);
    fs::write(sandbox.outside("home/broken"), "").unwrap();
    sandbox
}

impl Sandbox {
    #[track_caller]
    fn record_and_commit(&self) {
        self.pretag(&["record"]).exits(0);
        self.commit();
    }

    fn mend(&self) {
        fs::remove_file(self.outside("home/broken")).unwrap();
    }

    fn journal_entries(&self) -> Vec<PathBuf> {
        let files = files_under(&self.path(".git/pretag/journal")).into_iter();
        files
            .filter(|file| file.ends_with("receipt.json"))
            .collect()
    }

    /// Starts `pretag run`, and returns once a step has made the file `waiting` in the home folder.
    fn run_until_waiting(&self) -> Child {
        let mut command = self.command(PRETAG);
        command
            .arg("run")
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let child = command.spawn().unwrap();
        let waiting = self.outside("home/waiting");
        eventually("a step waits", || waiting.exists());
        fs::remove_file(waiting).unwrap();
        child
    }

    #[track_caller]
    fn is_in_the_way(&self, lane: &str, rev: &[&str]) {
        let checked = self.pretag(&[&["check", "--format", "json"], rev].concat());
        assert_eq!(checked.exits(1).lane(lane)["met"], false);
    }
}

fn end(mut child: Child, how: Signal) {
    signal(&child, how);
    child.wait().unwrap();
}

#[test]
fn a_fail_outlives_its_receipt_until_its_record_is_committed() {
    let sandbox = ready_but_broken(LIVE);
    sandbox.run(&["--out", "../elsewhere"]).exits(1);
    fs::remove_dir_all(sandbox.outside("elsewhere")).unwrap();
    sandbox.is_in_the_way("live", &[]);
    sandbox.is_in_the_way("live", &["HEAD"]);
    sandbox.pretag(&["seal", "v1.0.0"]).exits(1);
    assert_eq!(
        sandbox
            .pretag(&["plan", "--pending", "--format", "json"])
            .ids(),
        ["live"]
    );

    sandbox
        .pretag(&["record"])
        .exits(0)
        .says("Recorded live: fail");
    sandbox.git(&["clean", "-xdfq"]);
    sandbox.is_in_the_way("live", &["HEAD"]);
    sandbox.record_and_commit();
    assert_eq!(sandbox.journal_entries().len(), 1);
    sandbox.pretag(&["record"]).exits(0);
    assert_eq!(sandbox.journal_entries(), [] as [PathBuf; 0]);
    sandbox.is_in_the_way("live", &["HEAD"]);
}

#[test]
fn a_pass_in_the_journal_is_never_recorded() {
    let sandbox = Sandbox::new(LIVE);
    sandbox.run(&[]).exits(0);
    sandbox.git(&["clean", "-xdfq"]);
    sandbox.pretag(&["record"]).exits(0).never_says("Recorded");
    sandbox.is_in_the_way("live", &[]);
    assert_eq!(sandbox.journal_entries().len(), 0);
}

#[test]
fn a_fail_from_another_machine_is_kept_once_it_is_recorded() {
    let sandbox = ready_but_broken(LIVE);
    sandbox.git(&["clone", "-q", ".", "../other"]);
    sandbox.pretag(&["-C", "../other", "run"]).exits(1);
    sandbox
        .pretag(&["record", "../other/pretag-receipts"])
        .exits(0);
    sandbox.git(&["clean", "-xdfq"]);
    sandbox.is_in_the_way("live", &["HEAD"]);
}

#[test]
fn two_work_trees_fail_at_once_and_each_verdict_knows_of_both() {
    let sandbox = ready_but_broken(&format!("{LIVE}lanes = {{ n = [1, 2, 3, 4] }}\n"));
    sandbox.git(&["worktree", "add", "-q", "--detach", "../second"]);
    std::thread::scope(|scope| {
        scope.spawn(|| sandbox.run(&["live/1", "live/2", "--jobs", "2"]).exits(1));
        scope.spawn(|| {
            sandbox
                .run(&["-C", "../second", "live/3", "live/4"])
                .exits(1)
        });
    });
    sandbox.git(&["worktree", "remove", "--force", "../second"]);
    sandbox
        .pretag(&["check", "HEAD"])
        .exits(1)
        .says("4 of 4 lanes do not");
    let recorded = sandbox.pretag(&["record"]).exits(0).stdout;
    assert_eq!(recorded.matches(": fail").count(), 4);
}

const SLOW_TEARDOWN: &str = r#"
[gates.live]
secrets = ["API_KEY"]
steps = [
  { name = "call", run = 'echo "$API_KEY"; test ! -e ~/broken' },
  { always = true, run = '[ ! -e ~/broken ] || { touch ~/waiting; sleep 60; }' },
]
"#;

#[test]
fn a_failed_step_counts_during_the_teardown_and_after_a_kill() {
    let sandbox = Sandbox::new(SLOW_TEARDOWN).with_env("API_KEY", KEY);
    sandbox.run(&[]).exits(0);
    sandbox.record_and_commit();
    fs::write(sandbox.outside("home/broken"), "").unwrap();
    let running = sandbox.run_until_waiting();
    sandbox.pretag(&["check"]).exits(1).says("has not ended");
    // The entry may still change, so it is not recorded yet.
    sandbox.pretag(&["record"]).exits(0).never_says("Recorded");

    end(running, Signal::KILL);
    for entry in sandbox.journal_entries() {
        assert!(!fs::read_to_string(entry).unwrap().contains(KEY));
    }
    sandbox.record_and_commit();
    let checked = sandbox
        .pretag(&["check", "HEAD", "--format", "json"])
        .exits(1);
    assert_eq!(checked.lane("live")["state"], "fail");
}

#[test]
fn an_attempt_that_was_killed_before_any_fail_is_disclosed_and_sealed() {
    let config = "[gates.live]\nrun = '[ ! -e ~/broken ] || { touch ~/waiting; sleep 60; }'";
    let sandbox = ready_but_broken(config);
    end(sandbox.run_until_waiting(), Signal::KILL);
    sandbox
        .pretag(&["check", "--notes"])
        .exits(0)
        .says("a later attempt")
        .says("cancelled");
    sandbox.pretag(&["seal", "v1.0.0"]).exits(0);
    sandbox.commit();
    sandbox.git(&["clone", "-q", ".", "../clone"]);
    sandbox
        .pretag(&["-C", "../clone", "seal", "v1.0.0", "--check"])
        .exits(0);
    sandbox
        .pretag(&["seal", "v1.0.0", "--notes"])
        .says("a later attempt");
}

#[test]
fn failed_trials_add_up_over_cancelled_and_killed_runs() {
    let sandbox = ready_but_broken(
        r#"
        [gates.live]
        trials = { run = 3, pass = 2 }
        run = '''
        [ -e ~/broken ] || exit 0
        [ -e ~/tried ] || { touch ~/tried; exit 1; }
        rm ~/tried; touch ~/waiting; sleep 60'''
        "#,
    );
    end(sandbox.run_until_waiting(), Signal::INT);
    sandbox
        .pretag(&["check", "HEAD"])
        .exits(0)
        .says("1 failed in attempts");
    end(sandbox.run_until_waiting(), Signal::KILL);
    sandbox
        .pretag(&["check", "HEAD"])
        .exits(1)
        .says("more trials have failed");
    sandbox.record_and_commit();
    assert!(
        sandbox
            .read("docs/compatibility.md")
            .contains("| live | ❌ fail")
    );

    sandbox.mend();
    sandbox.run(&["--pending"]).exits(0);
    sandbox.record_and_commit();
    sandbox.pretag(&["seal", "v1.0.0"]).exits(0);
    sandbox.pretag(&["seal", "v1.0.0", "--check"]).exits(0);
}

#[test]
fn a_lane_does_not_start_if_the_journal_cannot_be_written() {
    let sandbox = Sandbox::new("[gates.live]\nrun = 'touch ~/ran'");
    sandbox.write(".git/pretag", "a file, where the folder belongs");
    sandbox
        .run(&[])
        .exits(4)
        .says("live was not started")
        .says("journal");
    assert!(!sandbox.outside("home/ran").exists());
}

#[test]
fn a_damaged_entry_is_reported_and_keeps_the_commit_from_being_ready() {
    let sandbox = ready_but_broken(LIVE);
    sandbox.run(&[]).exits(1);
    sandbox.git(&["clean", "-xdfq"]);
    let [entry] = &sandbox.journal_entries()[..] else {
        panic!("there is not exactly one entry");
    };
    let json = fs::read_to_string(entry).unwrap();
    for damaged in [
        "",
        &json[..json.len() / 2],
        &json.replacen("\"fail\"", "\"pass\"", 1),
    ] {
        fs::write(entry, damaged).unwrap();
        sandbox
            .pretag(&["check", "HEAD"])
            .exits(1)
            .says("journal")
            .says("Next: rm -r");
        sandbox.pretag(&["record"]).exits(2).says("damaged");
        sandbox
            .pretag(&["seal", "v1.0.0", "--unready", "Anyway"])
            .exits(1);
    }
}

#[test]
fn a_deleted_fail_counts_in_every_clone_until_a_later_pass() {
    let sandbox = ready_but_broken(LIVE);
    let before = sandbox.git(&["rev-parse", "HEAD"]);
    sandbox.run(&[]).exits(1);
    sandbox.record_and_commit();
    sandbox.git(&["branch", "failed"]);
    sandbox.git(&["revert", "--no-edit", "HEAD"]);
    sandbox.git(&["branch", "reverted"]);
    // A merge can drop a record too.
    sandbox.git(&["checkout", "-qb", "merged", &before]);
    sandbox.git(&[
        "merge", "-q", "--no-ff", "-s", "ours", "-m", "merge", "failed",
    ]);
    sandbox.git(&["branch", "earlier", &before]);

    sandbox.git(&["clone", "-q", "-b", "earlier", ".", "../clone"]);
    for _again_from_the_cache in 0..2 {
        for rev in ["origin/reverted", "origin/merged"] {
            sandbox
                .pretag(&["-C", "../clone", "check", rev])
                .exits(1)
                .says("deleted");
        }
        sandbox
            .pretag(&["-C", "../clone", "check", "HEAD"])
            .exits(0);
    }

    sandbox.mend();
    sandbox.run(&[]).exits(0);
    sandbox.record_and_commit();
    sandbox
        .pretag(&["check", "HEAD"])
        .exits(0)
        .says("after it had failed once");
}

#[test]
fn an_older_commit_knows_of_the_checkouts_fail_and_of_the_pass_that_cleared_it() {
    let sandbox = ready_but_broken(LIVE);
    sandbox.git(&["tag", "v1"]);
    sandbox.run(&[]).exits(1);
    sandbox.record_and_commit();
    sandbox.pretag(&["record"]).exits(0);
    sandbox.git(&["clean", "-xdfq"]);
    sandbox.is_in_the_way("live", &["v1"]);
    sandbox.mend();
    sandbox.run(&[]).exits(0);
    sandbox.record_and_commit();
    sandbox.pretag(&["check", "v1"]).exits(0);
}
