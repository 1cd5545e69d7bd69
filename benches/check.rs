//! Times `check HEAD` beside what git needs to list the files and read the records, and
//! `check` and `record` with many seals beside the same with none. Then it times `check` after a
//! long history beside the same after a short one, and beside an earlier pretag if one is named.
//!
//!     PRETAG_BENCH_EARLIER=/path/to/pretag cargo bench --bench check
#![allow(clippy::print_stdout)]

mod support;

use std::fmt::Write;
use std::fs::File;

use support::{Sandbox, USUAL_LANES, add_seals, cost, make_stale, medians, pretag, project};

/// 50,000 files and 10,000 records.
const DEPTH: usize = 5;
const SEALS: usize = 100;
const COMMITS: usize = USUAL_LANES * 50;

fn main() {
    let sandbox = project(USUAL_LANES, DEPTH);
    beside_git(&sandbox, "every lane fresh", 0);
    let sealed = project(USUAL_LANES, DEPTH);
    add_seals(&sealed, SEALS);
    for args in [&["check", "HEAD"][..], &["record"]] {
        let [bare, sealed] = medians(11, || [&sandbox, &sealed].map(|it| pretag(it, args, 0)));
        let ratio = sealed.seconds / bare.seconds;
        println!(
            "{} with {SEALS} seals: {ratio:.1} times as long as with none",
            args[0]
        );
    }
    long_history(&sandbox, &sealed);
    make_stale(&sandbox);
    beside_git(&sandbox, "every lane stale", 1);
}

/// Turns `long`, which has seals, into a copy of `short` that has a long history.
fn long_history(short: &Sandbox, long: &Sandbox) {
    long.git(&["rm", "-rq", ".pretag/releases"]);
    long.commit();
    add_history(long);
    let first = pretag(long, &["check", "HEAD"], 0).seconds;
    println!("The first check after {COMMITS} commits, which searches them: {first:.3} s");
    let earlier = std::env::var_os("PRETAG_BENCH_EARLIER");
    for args in [&["check", "HEAD"][..], &["check"]] {
        let line = args.join(" ");
        let [short_cost, long_cost] =
            medians(11, || [short, long].map(|sandbox| pretag(sandbox, args, 0)));
        let ratio = long_cost.seconds / short_cost.seconds;
        println!("{line} after {COMMITS} commits: {ratio:.2} times as long as after a few");
        if let Some(earlier) = &earlier {
            let round = || {
                [
                    cost(long.command(earlier).args(args), 0),
                    pretag(long, args, 0),
                ]
            };
            let [before, now] = medians(11, round).map(|cost| cost.seconds);
            println!(
                "  and {:.2} times as long as the earlier pretag ({now:.3} s over {before:.3} s)",
                now / before
            );
        }
    }
}

/// Puts many commits before `HEAD`. Now and then one of them adds a run's records.
fn add_history(sandbox: &Sandbox) {
    let listing = sandbox.git(&[
        "ls-tree",
        "-r",
        "--format=M 100644 %(objectname) %(path)",
        "HEAD",
        ".pretag/records",
    ]);
    let records: Vec<_> = listing.lines().collect();
    let mut runs = records.chunks(USUAL_LANES);
    let mut stream = String::new();
    for number in 0..COMMITS {
        stream +=
            "commit refs/heads/history\ncommitter test <test@example.invalid> 0 +0000\ndata 0\n";
        writeln!(
            stream,
            "M 100644 inline shared/lib.txt\ndata <<END\n{number}\nEND"
        )
        .unwrap();
        if number % USUAL_LANES == 0 {
            writeln!(stream, "{}", runs.next().unwrap_or_default().join("\n")).unwrap();
        }
    }
    std::fs::write(sandbox.outside("stream"), stream).unwrap();
    let mut import = sandbox.command("git");
    import
        .args(["fast-import", "--quiet"])
        .stdin(File::open(sandbox.outside("stream")).unwrap());
    cost(&mut import, 0);
    let head = sandbox.git(&[
        "commit-tree",
        "-p",
        "history",
        "-m",
        "Release",
        "HEAD^{tree}",
    ]);
    sandbox.git(&["reset", "-q", "--soft", &head]);
}

fn beside_git(sandbox: &Sandbox, case: &str, exit: i32) {
    let ids = sandbox.git(&["ls-tree", "-r", "--object-only", "HEAD", ".pretag"]);
    std::fs::write(sandbox.outside("ids"), ids + "\n").unwrap();
    let mut git = sandbox.command("bash");
    git.args(["-c", "git ls-tree -r HEAD && git cat-file --batch < ../ids"]);
    let round = || [cost(&mut git, 0), pretag(sandbox, &["check", "HEAD"], exit)];
    let [git, check] = medians(21, round).map(|cost| cost.seconds);
    let ratio = check / git;
    println!("check HEAD, {case}: {ratio:.1} times git ({check:.3} s over {git:.3} s)");
}
