//! Times trivial lanes beside a bare `bash -c` loop, and measures memory on a step that prints 2 GiB.
//!
//!     cargo bench --bench lanes
#![allow(clippy::print_stdout)]

#[allow(dead_code, unused_imports, reason = "shared with the tests")]
#[path = "../tests/it/support/mod.rs"]
mod support;

use std::process::{Command, Stdio};
use std::time::Instant;

use support::{PRETAG, Sandbox};

fn main() {
    let (few, many) = (lanes(200), lanes(2000));
    let mut bash = few.command("bash");
    bash.args(["-c", "for _ in {1..200}; do bash -c true; done"]);
    // In turns, so that a busy moment weighs on all three.
    let rounds = [(); 5].map(|()| [seconds(&mut bash), run(&few, 200), run(&many, 2000)]);
    let [bare, few, many] = [0, 1, 2].map(|column| {
        let mut times = rounds.map(|round| round[column]);
        times.sort_by(f64::total_cmp);
        times[2]
    });
    println!("200 times bash -c  {bare:>7.3} s");
    println!(
        "200 lanes          {few:>7.3} s  {:>5.1} times the loop",
        few / bare
    );
    println!(
        "2,000 lanes        {many:>7.3} s  {:>5.1} times 200 lanes",
        many / few
    );
    flood();
}

fn lanes(count: usize) -> Sandbox {
    let values = Vec::from_iter(0..count);
    Sandbox::new(&format!(
        "[gates.trivial]\nlanes = {{ n = {values:?} }}\nrun = 'true'"
    ))
}

fn run(sandbox: &Sandbox, count: usize) -> f64 {
    let time = seconds(sandbox.command(PRETAG).args(["run", "--jobs", "1"]));
    assert_eq!(
        std::fs::read_dir(sandbox.path("pretag-receipts"))
            .unwrap()
            .count(),
        count + 1
    );
    std::fs::remove_dir_all(sandbox.path("pretag-receipts")).unwrap();
    time
}

fn seconds(command: &mut Command) -> f64 {
    let start = Instant::now();
    let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status();
    assert!(status.unwrap().success());
    start.elapsed().as_secs_f64()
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
    let time = seconds(sandbox.command(PRETAG).arg("run"));
    let log = sandbox.published("flood", "stdout.log");
    assert!(log.starts_with("first line\n") && log.ends_with("last line\n"));
    println!(
        "2 GiB of output    {time:>7.3} s  {}",
        sandbox.published("peak", "stdout.log").trim()
    );
    println!("{}", sandbox.receipt("flood")["withheld"][0]["reason"]);
}
