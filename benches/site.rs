//! Times `site` beside `check`, with 100 releases and 10,000 records.
//!
//!     cargo bench --bench site
#![allow(clippy::print_stdout)]

#[allow(dead_code, reason = "shared with the tests")]
#[path = "../tests/it/site/history.rs"]
mod history;
mod support;

use history::History;
use support::{Sandbox, USUAL_LANES, add_seals, medians, pretag, project};

/// A debug build only shows that the benchmark still works.
const RELEASES: usize = if cfg!(debug_assertions) { 4 } else { 100 };

fn main() {
    // Each release has two lanes, and so about 100 records.
    let tracking = History::staircase(RELEASES, 51, 3);
    tracking.git(&["repack", "-dq"]);
    beside_check(&tracking, "2 lanes on 350 versions of a tool", 1);

    let wide = project(USUAL_LANES, 5);
    add_seals(&wide, RELEASES);
    beside_check(&wide, &format!("{USUAL_LANES} lanes that track no tool"), 0);
}

fn beside_check(sandbox: &Sandbox, case: &str, exit_of_check: i32) {
    let [check, site] = medians(11, || {
        // Every file is written anew.
        let _ = std::fs::remove_dir_all(sandbox.outside("site"));
        [
            pretag(sandbox, &["check"], exit_of_check),
            pretag(sandbox, &["site", "--out", "../site"], 0),
        ]
    })
    .map(|cost| cost.seconds);
    let ratio = site / check;
    println!("site, {case}: {ratio:.1} times check ({site:.3} s over {check:.3} s)");
}
