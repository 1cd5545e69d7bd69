//! The CPU time of a cold release build, beside that of the first release.
//!
//!     cargo bench --bench compile
#![allow(clippy::print_stdout)]

mod support;

use std::path::Path;
use std::process::Command;
use std::thread;

use support::cost;

const FIRST_RELEASE: &str = "017f70f";

fn main() {
    let project = env!("CARGO_MANIFEST_DIR");
    let folder = tempfile::tempdir().unwrap();
    let export = format!("git -C \"$0\" archive {FIRST_RELEASE} | tar -x");
    let mut bash = Command::new("bash");
    bash.args(["-o", "pipefail", "-c", &export, project]);
    let exported = bash.current_dir(&folder).status().unwrap();
    assert!(exported.success(), "run `git fetch --unshallow` first");
    // Side by side, so that a busy moment weighs on both.
    let (now, then) = thread::scope(|scope| {
        let then = scope.spawn(|| cpu_minutes(folder.path()));
        (cpu_minutes(project.as_ref()), then.join().unwrap())
    });
    let ratio = now / then;
    println!(
        "A cold release build: {ratio:.2} times the CPU of {FIRST_RELEASE}'s ({now:.1} minutes over {then:.1})"
    );
}

fn cpu_minutes(project: &Path) -> f64 {
    let target = tempfile::tempdir().unwrap();
    let cargo = |args: &[&str]| {
        let mut cargo = Command::new(env!("CARGO"));
        // A wrapper would answer from its cache.
        cargo.env("RUSTC_WRAPPER", "");
        cargo.env("CARGO_TARGET_DIR", target.path());
        cost(cargo.args(args).arg("--locked").current_dir(project), 0)
    };
    cargo(&["fetch"]);
    cargo(&["build", "--release"]).cpu_seconds / 60.0
}
