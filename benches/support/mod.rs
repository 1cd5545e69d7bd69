//! What the benchmarks share: repositories of a given size, and the measuring of commands.
#![allow(dead_code, reason = "no benchmark uses all of it")]

#[allow(unused_imports, reason = "shared with the tests")]
#[path = "../../tests/it/support/mod.rs"]
mod sandbox;

use std::io::{self, Seek};
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::Value;
use wait4::Wait4;

pub use sandbox::{PRETAG, Sandbox, files_under, read_json};

/// A debug build only shows that a benchmark still works.
pub const USUAL_LANES: usize = if cfg!(debug_assertions) { 4 } else { 200 };
pub const FILES_PER_LANE: usize = 50;
pub const RECORDS_PER_LANE: usize = 10;

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    /// With the processes that it waited for.
    pub cpu_seconds: f64,
    /// Of the largest of those.
    pub mebibytes: f64,
}

/// Runs a command that must give this exit code.
pub fn cost(command: &mut Command, exit: i32) -> Cost {
    let mut stderr = tempfile::tempfile().unwrap();
    command.stdout(Stdio::null());
    command.stderr(stderr.try_clone().unwrap());
    let start = Instant::now();
    let ended = command.spawn().and_then(Wait4::wait4).unwrap();
    if ended.status.code() != Some(exit) {
        stderr.rewind().unwrap();
        let said = io::read_to_string(stderr).unwrap();
        panic!("{command:?}: {}\n{said}", ended.status);
    }
    Cost {
        seconds: start.elapsed().as_secs_f64(),
        cpu_seconds: (ended.rusage.utime + ended.rusage.stime).as_secs_f64(),
        mebibytes: ended.rusage.maxrss as f64 / f64::from(1 << 20),
    }
}

/// The median cost of each part of a round. They take turns, so that a busy moment weighs on all.
pub fn medians<const N: usize>(rounds: usize, mut round: impl FnMut() -> [Cost; N]) -> [Cost; N] {
    let mut rounds: Vec<_> = (0..rounds).map(|_| round()).collect();
    std::array::from_fn(|part| {
        rounds.sort_by(|a, b| a[part].seconds.total_cmp(&b[part].seconds));
        rounds[rounds.len() / 2][part]
    })
}

pub fn pretag(sandbox: &Sandbox, args: &[&str], exit: i32) -> Cost {
    cost(sandbox.command(PRETAG).args(args), exit)
}

/// A gate of so many lanes that do nothing.
pub fn gate(name: &str, lanes: usize, keys: &str) -> String {
    let values = Vec::from_iter(0..lanes);
    format!("[gates.{name}]\nlanes = {{ n = {values:?} }}\nrun = 'true'\n{keys}\n")
}

/// In packages of 50, five to a folder.
pub fn with_files(config: &str, files: usize) -> Sandbox {
    let sandbox = Sandbox::new(config);
    sandbox.git(&["config", "gc.auto", "0"]);
    sandbox.write("shared/lib.txt", "one");
    for file in 0..files {
        let package = file / FILES_PER_LANE;
        let module = file % 10;
        let path = format!("packages/p{package}/m{module}/f{file}.txt");
        sandbox.write(&path, file.to_string());
    }
    commit(&sandbox);
    sandbox
}

/// Packed, as after a clone.
pub fn commit(sandbox: &Sandbox) {
    sandbox.commit();
    sandbox.git(&["repack", "-dq"]);
}

/// Half of the lanes watch everything, a quarter a folder of their own, and a quarter a `**/` glob
/// of their own. Each has really run once, and has older records besides.
/// `depth` multiplies the files and records of each.
pub fn project(lanes: usize, depth: usize) -> Sandbox {
    let watch = |glob| format!("watch = ['{glob}', 'shared/**/*.txt']");
    let config = [
        gate("wide", lanes / 2, ""),
        gate("narrow", lanes / 4, &watch("packages/p{{ n }}/**")),
        gate("globbed", lanes / 4, &watch("**/f{{ n }}.*")),
    ];
    let sandbox = with_files(&config.concat(), lanes * FILES_PER_LANE * depth);
    pretag(&sandbox, &["run", "--jobs", "2"], 0);
    pretag(&sandbox, &["record"], 0);
    std::fs::remove_dir_all(sandbox.path("pretag-receipts")).unwrap();
    for path in files_under(&sandbox.path(".pretag/records")) {
        let mut record = read_json(&path);
        for age in 1..RECORDS_PER_LANE * depth {
            let id = format!("{}-{age}", path.file_stem().unwrap().display());
            record["finished"] = format!("2020-01-01T00:00:{age:02}Z").into();
            record["fingerprint"] = old_fingerprint(age);
            record["receipt"]["id"] = id.as_str().into();
            let path = format!(".pretag/records/{id}.json");
            sandbox.write(&path, format!("{record:#}\n"));
        }
    }
    pretag(&sandbox, &["record"], 0);
    commit(&sandbox);
    sandbox
}

/// One real seal, and copies of it that count older records. Each holds the usual number of lanes.
pub fn add_seals(sandbox: &Sandbox, seals: usize) {
    pretag(sandbox, &["seal", "v2.0.0"], 0);
    let mut seal = read_json(&sandbox.path(".pretag/releases/v2.0.0.json"));
    seal["lanes"].as_array_mut().unwrap().truncate(USUAL_LANES);
    for minor in 1..seals {
        let tag = format!("v1.{minor}.0");
        let age = 1 + minor % (RECORDS_PER_LANE - 1);
        seal["tag"] = tag.as_str().into();
        for lane in seal["lanes"].as_array_mut().unwrap() {
            (lane["fingerprint"], lane["v1"]) = (old_fingerprint(age), Value::Null);
        }
        let path = format!(".pretag/releases/{tag}.json");
        sandbox.write(&path, format!("{seal:#}\n"));
    }
    pretag(sandbox, &["record"], 0);
    commit(sandbox);
}

fn old_fingerprint(age: usize) -> Value {
    format!("v1:{age:064x}").into()
}

pub fn make_stale(sandbox: &Sandbox) {
    sandbox.write("shared/lib.txt", "changed");
    commit(sandbox);
}
