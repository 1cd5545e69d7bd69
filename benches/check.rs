//! Times `check HEAD` beside what git needs to list the files and read the records.
//!
//!     cargo bench --bench check
#![allow(clippy::print_stdout)]

#[allow(dead_code, unused_imports, reason = "shared with the tests")]
#[path = "../tests/it/support/mod.rs"]
mod support;

use std::process::{Command, Stdio};
use std::time::Instant;

use support::{PRETAG, Sandbox, files_under, read_json};

const RECORDS_PER_LANE: usize = 50;
const FILES_PER_LANE: usize = 250;

fn main() {
    let [small, large] = [20, 200].map(measure);
    println!(
        "Ten times the size takes {:.1} times as long",
        large / small
    );
}

/// Returns the time of the fresh case.
fn measure(lanes: usize) -> f64 {
    let sandbox = repository(lanes);
    let (records, files) = (lanes * RECORDS_PER_LANE, lanes * FILES_PER_LANE);
    println!("{lanes} lanes, {records} records, {files} other files");
    let fresh = compare(&sandbox, "every lane fresh", 0);
    sandbox.write("shared/lib.txt", "changed");
    sandbox.commit();
    compare(&sandbox, "every lane stale", 1);
    fresh
}

fn compare(sandbox: &Sandbox, case: &str, exit: i32) -> f64 {
    let mut git = sandbox.command("bash");
    git.args(["-c", "git ls-tree -r HEAD && git cat-file --batch < ../ids"]);
    let mut check = sandbox.command(PRETAG);
    check.args(["check", "HEAD"]);
    // In turns, so that a busy moment weighs on both.
    let rounds = [(); 11].map(|()| [seconds(&mut git, 0), seconds(&mut check, exit)]);
    let [git, check] = [0, 1].map(|column| {
        let mut times = rounds.map(|round| round[column]);
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    });
    let ratio = check / git;
    println!("  {case}: git {git:.3} s, check {check:.3} s, {ratio:.1} times git");
    check
}

/// Half of the lanes watch everything, and half a folder of their own. Each has really run once.
fn repository(lanes: usize) -> Sandbox {
    let values = Vec::from_iter(0..lanes / 2);
    let gate = |name| format!("[gates.{name}]\nlanes = {{ n = {values:?} }}\nrun = 'true'\n");
    let watch = "watch = ['packages/p{{ n }}/**', 'shared/**/*.txt']";
    let sandbox = Sandbox::new(&format!("{}{}{watch}", gate("wide"), gate("narrow")));
    sandbox.git(&["config", "gc.auto", "0"]);
    sandbox.write("shared/lib.txt", "one");
    for file in 0..lanes * FILES_PER_LANE {
        let (package, module) = (file / FILES_PER_LANE, file % 10);
        sandbox.write(
            &format!("packages/p{package}/m{module}/f{file}.txt"),
            file.to_string(),
        );
    }
    sandbox.commit();
    sandbox.pretag(&["run", "--jobs", "2"]).exits(0);
    sandbox.pretag(&["record"]).exits(0);
    for path in files_under(&sandbox.path(".pretag/records")) {
        let mut record = read_json(&path);
        for age in 1..RECORDS_PER_LANE {
            let id = format!("{}-{age}", path.file_stem().unwrap().display());
            record["finished"] = format!("2020-01-01T00:00:{age:02}Z").into();
            record["fingerprint"] = format!("v1:{age:064x}").into();
            record["receipt"]["id"] = id.as_str().into();
            sandbox.write(
                &format!(".pretag/records/{id}.json"),
                format!("{record:#}\n"),
            );
        }
    }
    sandbox.commit();
    sandbox.git(&["gc", "-q"]);
    let ids = sandbox.git(&["ls-tree", "-r", "--object-only", "HEAD", ".pretag"]);
    assert_eq!(ids.lines().count(), lanes * RECORDS_PER_LANE);
    std::fs::write(sandbox.outside("ids"), ids + "\n").unwrap();
    sandbox
}

fn seconds(command: &mut Command, exit: i32) -> f64 {
    let start = Instant::now();
    let status = command.stdout(Stdio::null()).status();
    assert_eq!(status.unwrap().code(), Some(exit));
    start.elapsed().as_secs_f64()
}
