//! A `record` or `seal` that dies at any moment is finished by running it again.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::time::{Duration, Instant};

use regex::Regex;

use crate::support::{PRETAG, Ran, Sandbox, files_under};

const ROUNDS: u64 = 14;

const CONFIG: &str = r#"
[trust]
signers = "signers"

[record]
regenerate = { run = "grep -c . docs/compatibility.md > docs/lines.txt", writes = ["docs/lines.txt"] }

[gates.live]
lanes = { n = ["a", "b", "c", "d"] }
evidence = "signed"
run = "true"

[gates.known]
policy = "must-record"
run = "false"
"#;

/// Gives the same numbers for the same seed.
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (self.0 >> 33) % limit
    }
}

/// What `git add -A` would commit. The day and the time of sealing are left out.
fn outcome(sandbox: &Sandbox) -> BTreeMap<String, String> {
    let time = Regex::new(r"\d{4}-\d\d-\d\d(T[\d:.]+Z)?").unwrap();
    let paths = sandbox.git(&["ls-files", "--cached", "--others", "--exclude-standard"]);
    paths
        .lines()
        .map(|path| {
            (
                path.to_owned(),
                time.replace_all(&sandbox.read(path), "").into(),
            )
        })
        .collect()
}

fn count_files(sandbox: &Sandbox) -> u64 {
    let folders = [".pretag", "docs"].map(|folder| files_under(&sandbox.path(folder)));
    folders.concat().len() as u64
}

/// Kills the command once there are `files` files, and `delay` has passed after that.
fn kill(sandbox: &Sandbox, args: &[&str], files: u64, delay: Duration) {
    let mut command = sandbox.command(PRETAG);
    command
        .args(args)
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    while count_files(sandbox) < files && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    std::thread::sleep(delay);
    child.kill().unwrap();
    child.wait().unwrap();
}

fn survives_kills(sandbox: &Sandbox, args: &[&str], seed: u64) {
    let files_before = count_files(sandbox);
    let start = Instant::now();
    sandbox.pretag(args).exits(0);
    let micros = start.elapsed().as_micros() as u64;
    let new_files = count_files(sandbox) - files_before;
    let undisturbed = outcome(sandbox);

    let mut dice = Dice(seed);
    for round in 0..ROUNDS {
        sandbox.shell("git checkout -q .; git clean -qfd");
        // The writes take a small part of the time, so every other round aims at one of them.
        if round % 2 == 0 {
            kill(sandbox, args, 0, Duration::from_micros(dice.below(micros)));
        } else {
            kill(
                sandbox,
                args,
                files_before + 1 + dice.below(new_files),
                Duration::ZERO,
            );
        }
        let left = outcome(sandbox);
        let strays: Vec<_> = left
            .keys()
            .filter(|path| !undisturbed.contains_key(*path))
            .collect();
        assert!(
            strays.is_empty(),
            "round {round} of {args:?} left {strays:?}"
        );
        sandbox.pretag(args).exits(0);
        assert_eq!(outcome(sandbox), undisturbed, "round {round} of {args:?}");
    }
}

#[test]
fn record_and_seal_give_the_same_files_wherever_they_were_killed() {
    let seed = std::env::var("PRETAG_TEST_SEED").map_or(25, |seed| seed.parse().unwrap());
    let sandbox = Sandbox::new(CONFIG);
    sandbox.make_key("key");
    sandbox.write(
        "signers",
        format!("ada@example.invalid {}", sandbox.read("../key.pub")),
    );
    sandbox.commit();
    sandbox.run(&[]).exits(1);

    survives_kills(&sandbox, &["record", "--sign-key", "../key"], seed);
    sandbox.commit();
    survives_kills(&sandbox, &["seal", "v1.0.0"], seed);
    sandbox.has_released(&["v1.0.0"]);
}

#[test]
fn a_tagged_release_gets_the_row_that_it_lacks() {
    let sandbox = Sandbox::new(super::LIVE);
    sandbox.run_and_commit(&[]);
    sandbox.shell("git tag v1.0.0; pretag seal v1.0.0; git checkout -q docs");
    sandbox
        .pretag(&["seal", "v1.0.0", "--zip", "../v1.zip"])
        .exits(0)
        .says("Wrote docs/compatibility.md");
    sandbox.has_released(&["v1.0.0"]);
}

#[cfg(unix)]
#[test]
fn a_page_that_was_half_written_leaves_nothing_to_commit() {
    let sandbox = Sandbox::new(super::LIVE);
    sandbox.write("docs/compatibility.md", "A line of prose.\n".repeat(20_000));
    sandbox.commit();
    sandbox.run(&[]).exits(0);
    // The kernel ends a process whose file grows past this limit.
    let script = format!("ulimit -c 0 -f 100; exec '{PRETAG}' record");
    let killed = Ran::of(sandbox.command("bash").args(["-c", &script]));
    assert_eq!(killed.code, None, "{}", killed.output());
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "?? .pretag/");
}
