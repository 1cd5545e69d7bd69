//! Times trivial lanes beside a bare `bash -c` loop, and in a large repository beside a tiny one.
//! Measures memory on a step that prints 2 GiB, and on a produced file of that size.
//!
//!     cargo bench --bench lanes
#![allow(clippy::print_stdout)]

mod support;

use support::{Cost, Sandbox, USUAL_LANES, cost, gate, medians, pretag, with_files};

const FILES: usize = USUAL_LANES * 100;

fn main() {
    for (what, keys) in [("", ""), (" with `watch`", "watch = ['**/*.txt']")] {
        let [tiny, large] =
            [0, FILES].map(|files| with_files(&gate("a", USUAL_LANES, keys), files));
        let mut bash = tiny.command("bash");
        let script = format!("for _ in {{1..{USUAL_LANES}}}; do bash -c true; done");
        bash.args(["-c", &script]);
        let round = || [cost(&mut bash, 0), run(&tiny), run(&large)];
        let [bare, tiny, large] = medians(5, round).map(|cost| cost.seconds);
        let over_bare = tiny / bare;
        let over_tiny = large / tiny;
        println!(
            "{USUAL_LANES} lanes{what}: {over_bare:.1} times a shell loop ({tiny:.3} s over {bare:.3} s)"
        );
        println!("  among {FILES} files: {over_tiny:.1} times as long ({large:.3} s)");
    }
    flood();
    large_file();
}

fn run(sandbox: &Sandbox) -> Cost {
    let cost = pretag(sandbox, &["run", "--jobs", "1"], 0);
    let receipts = sandbox.path("pretag-receipts");
    assert_eq!(
        std::fs::read_dir(&receipts).unwrap().count(),
        USUAL_LANES + 1
    );
    std::fs::remove_dir_all(receipts).unwrap();
    cost
}

/// The second lane reads pretag's peak, which by then includes the first one's receipt.
fn flood() {
    let sandbox = Sandbox::new(
        r#"
        [[gates.flood.steps]]
        run = 'echo first line; head -c 2147483648 < <(yes "a line of an endless log"); printf "\nlast line\n"'
        expect = [{ contains = "last line" }]
        [gates.peak]
        run = "grep VmHWM /proc/$(cut -d' ' -f4 /proc/$PPID/stat)/status || echo not measured without /proc"
        "#,
    );
    let time = pretag(&sandbox, &["run"], 0).seconds;
    let log = sandbox.published("flood", "stdout.log");
    assert!(log.starts_with("first line\n") && log.ends_with("last line\n"));
    println!(
        "2 GiB of output    {time:>7.3} s  {}",
        sandbox.published("peak", "stdout.log").trim()
    );
    println!("{}", sandbox.receipt("flood")["withheld"][0]["reason"]);
}

/// Times a produced file from its build to its verification, beside `sha256sum`. A secret is set,
/// so the file is searched too.
fn large_file() {
    let mebibytes = if cfg!(debug_assertions) { 8 } else { 2048 };
    let sandbox = Sandbox::new(
        r#"
        [gates.build]
        secrets = ["API_KEY"]
        run = 'ln "$HOME/image" "$LANE_SCRATCH"; touch "$LANE_SCRATCH/image"'
        produces = ["{{ scratch }}/image"]
        [gates.use]
        needs = ["build"]
        run = 'test -s "$LANE_NEEDS_BUILD/image"'
        "#,
    )
    .with_env("API_KEY", "CANARYq7Zp4kW9xVb3Tm8wLd2Hs6Jf5Rn1Yc0Gu");
    sandbox.shell(&format!("head -c {mebibytes}M /dev/urandom > ~/image"));
    let plain = cost(sandbox.command("sha256sum").arg("../home/image"), 0).seconds;
    println!("A produced file of {mebibytes} MiB, which sha256sum reads in {plain:.1} s:");
    for line in [
        "run build",
        "run use",
        "record",
        "seal v1 --artifacts ../out",
        "verify ../out/image --release v1",
    ] {
        let args: Vec<_> = line.split(' ').collect();
        let Cost {
            seconds, mebibytes, ..
        } = pretag(&sandbox, &args, 0);
        println!(
            "  {line:<34}{:>5.1} times as long ({seconds:.1} s), {mebibytes:.0} MiB",
            seconds / plain
        );
    }
}
