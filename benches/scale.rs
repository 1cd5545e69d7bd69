//! Each command's time and peak memory at the usual size and at ten times that.
//!
//!     cargo bench --bench scale
#![allow(clippy::print_stdout)]

mod support;

use support::{
    Cost, FILES_PER_LANE, RECORDS_PER_LANE, Sandbox, USUAL_LANES, add_seals, commit, make_stale,
    medians, pretag, project,
};

const USUAL_SEALS: usize = 10;

fn main() {
    let both = [1, 10].map(|times| {
        let lanes = USUAL_LANES * times;
        let seals = USUAL_SEALS * times;
        let files = lanes * FILES_PER_LANE;
        let records = lanes * RECORDS_PER_LANE;
        println!("{lanes} lanes, {files} files, {records} records, {seals} seals");
        let sandbox = project(lanes, 1);
        add_seals(&sandbox, seals);
        sandbox
    });
    let compare = |name: &str, rounds, measure: &dyn Fn(&Sandbox) -> Cost| {
        let [usual, tenfold] = medians(rounds, || both.each_ref().map(measure));
        print_comparison(name, usual, tenfold);
    };
    let command = |line: &str, exit| {
        let args: Vec<_> = line.split(' ').collect();
        compare(line, 5, &|sandbox| pretag(sandbox, &args, exit));
    };
    for line in [
        "plan",
        "plan --pending",
        "check",
        "check HEAD",
        "seal v3.0.0 --dry-run",
        "seal v2.0.0 --check",
    ] {
        command(line, 0);
    }
    compare("run", 1, &|sandbox| pretag(sandbox, &["run"], 0));
    for line in [
        "show",
        "show --html ../report.html",
        "verify pretag-receipts",
    ] {
        command(line, 0);
    }
    compare("record", 1, &|sandbox| pretag(sandbox, &["record"], 0));
    both.iter().for_each(make_stale);
    println!("With every lane stale:");
    command("check HEAD --format json", 1);

    let [usual, _] = &both;
    usual.git(&["mv", "packages", "moved"]);
    usual.git(&["checkout", "HEAD", "--", "packages"]);
    commit(usual);
    let listed = pretag(usual, &["check", "HEAD", "--format", "json"], 1);
    println!(
        "{:<32}{:>7.3} s {:>4.0} MiB",
        "the same, every file changed", listed.seconds, listed.mebibytes
    );

    compare_lists_of_versions();
}

/// Plans one run for each of 500 and of 5,000 versions, and judges by a stored list of them.
fn compare_lists_of_versions() {
    let both = [500, 5_000].map(project_with_versions);
    println!("With 500 and with 5,000 versions, each of which is wanted:");
    for (line, exit) in [("plan --pending", 0), ("check", 1), ("check --latest", 1)] {
        let args: Vec<_> = line.split(' ').collect();
        let [few, many] = medians(5, || {
            both.each_ref().map(|sandbox| pretag(sandbox, &args, exit))
        });
        print_comparison(line, few, many);
    }
}

fn project_with_versions(count: usize) -> Sandbox {
    let sandbox = Sandbox::new(
        r#"
        [tools.kit]
        versions = "cat versions"
        install = 'echo "$TOOL_VERSION" >"$TOOL_DIR/version"'
        version = 'cat "$LANE_TOOLS_KIT/version"'
        track = "patch"
        supports = ">=1"
        coverage = "every"
        [gates]
        first = { tools = ["kit"], run = "true" }
        second = { tools = ["kit"], needs = ["first"], run = "true" }
        "#,
    );
    // The numbers skip, so that the stored list is as long as it can be.
    let versions: Vec<_> = (0..count)
        .map(|n| format!("1.{}.{}", n / 50, n % 50 * 2))
        .collect();
    sandbox.write("versions", versions.join("\n"));
    commit(&sandbox);
    pretag(&sandbox, &["run"], 0);
    pretag(&sandbox, &["record"], 0);
    commit(&sandbox);
    sandbox
}

fn print_comparison(name: &str, usual: Cost, tenfold: Cost) {
    println!(
        "{name:<32}{:>7.3} s {:>4.0} MiB {:>8.3} s {:>4.0} MiB   {:>4.1} times the time, {:>4.1} the CPU",
        usual.seconds,
        usual.mebibytes,
        tenfold.seconds,
        tenfold.mebibytes,
        tenfold.seconds / usual.seconds,
        tenfold.cpu_seconds / usual.cpu_seconds,
    );
}
