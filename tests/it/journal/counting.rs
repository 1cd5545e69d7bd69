//! Which results count, and which lanes stay in the way.

use std::fs;

use chrono::{TimeDelta, Utc};

use super::{LIVE, ready_but_broken};
use crate::records::edit_json;
use crate::support::{Sandbox, files_under};

fn tomorrow() -> String {
    (Utc::now() + TimeDelta::days(1)).to_rfc3339()
}

#[test]
fn a_requested_lane_that_failed_stays_in_the_way_through_time_and_edits() {
    let upgrade = "[gates.upgrade]\nwhen = 'requested'\nmax-age = '1h'\nrun = 'test ! -e ~/broken'";
    let sandbox = ready_but_broken(&format!(
        "[gates.unit]\nwatch = ['src']\nrun = 'true'\n{upgrade}"
    ));
    sandbox.run(&["upgrade"]).exits(1);
    sandbox.record_and_commit();
    sandbox.is_in_the_way("upgrade", &["--as-of", &tomorrow()]);
    sandbox.write("README.md", "An unrelated edit");
    sandbox.commit();
    sandbox.is_in_the_way("upgrade", &["HEAD"]);

    sandbox.mend();
    assert_eq!(sandbox.run(&["--pending"]).exits(0).ids(), ["upgrade"]);
    sandbox.record_and_commit();
    sandbox.write("README.md", "Another one");
    sandbox.commit();
    sandbox.pretag(&["check", "HEAD"]).exits(0);
}

#[test]
fn the_fail_of_a_needed_lane_is_in_the_way_outside_the_profile() {
    let config = "[profiles]\napi = ['api']\n[gates.build]\nrun = 'test ! -e ~/broken'\n\
                  [gates.api]\nneeds = ['build']\nwatch = ['src']\nrun = 'true'";
    let sandbox = ready_but_broken(config);
    sandbox.run(&["build"]).exits(1);
    sandbox.record_and_commit();
    sandbox.is_in_the_way("build", &["--profile", "api"]);
    sandbox.write("README.md", "This makes the fail stale");
    sandbox.commit();
    sandbox
        .pretag(&["seal", "v1.0.0", "--profile", "api"])
        .exits(1);

    sandbox.mend();
    assert_eq!(
        sandbox
            .run(&["--pending", "--profile", "api"])
            .exits(0)
            .ids(),
        ["build"]
    );
    sandbox.record_and_commit();
    sandbox.pretag(&["check", "--profile", "api"]).exits(0);
}

#[test]
fn a_result_with_another_value_is_an_experiment() {
    let config = "[gates.live]\nvars = { model = 'shipped' }\n\
                  run = '[ $LANE_MODEL = good ] || test ! -e ~/broken'";
    let sandbox = Sandbox::new(config);
    sandbox
        .pretag(&["run", "--set", "model=good"])
        .exits(0)
        .says("experiment");
    sandbox.record_and_commit();
    sandbox.is_in_the_way("live", &["HEAD"]);
    assert!(sandbox.read("docs/compatibility.md").contains("experiment"));

    // The declared value makes no experiment, and an experiment's fail takes no pass away.
    sandbox.run(&["--set", "model=shipped"]).exits(0);
    fs::write(sandbox.outside("home/broken"), "").unwrap();
    sandbox.run(&["--set", "model=other"]).exits(1);
    sandbox.record_and_commit();
    sandbox.pretag(&["seal", "v1.0.0"]).exits(0);
    sandbox.pretag(&["seal", "v1.0.0", "--check"]).exits(0);
    sandbox
        .pretag(&["seal", "v1.0.0", "--notes"])
        .says("model=other");

    sandbox.run(&[]).exits(1);
    sandbox.run(&["--set", "model=good"]).exits(0);
    sandbox.record_and_commit();
    sandbox.is_in_the_way("live", &["HEAD"]);
}

#[test]
fn the_working_tree_is_ready_only_if_head_is() {
    let sandbox = Sandbox::new("[gates.live]\nwatch = ['src']\nrun = 'true'");
    let good = sandbox.read("src/app.txt");
    sandbox.run(&[]).exits(0);
    sandbox.pretag(&["record"]).exits(0);
    // The records need not be committed for that.
    sandbox.pretag(&["check"]).exits(0);
    sandbox.write("src/app.txt", "untested");
    sandbox.commit();
    sandbox.write("src/app.txt", good);
    sandbox
        .pretag(&["check"])
        .exits(1)
        .says("would tag HEAD")
        .says("git commit");
    sandbox.commit();
    sandbox.pretag(&["check"]).exits(0);
}

#[test]
fn a_pass_from_a_fast_clock_does_not_outrank_a_later_fail() {
    let sandbox = ready_but_broken(LIVE);
    let [pass] = &files_under(&sandbox.path(".pretag/records"))[..] else {
        panic!("there is not exactly one record");
    };
    sandbox.git(&["clean", "-xdfq"]);
    sandbox.run(&[]).exits(1);
    let ahead = (Utc::now() + TimeDelta::minutes(10)).to_rfc3339();
    edit_json(pass, |record| record["finished"] = ahead.into());
    sandbox.commit();
    sandbox.is_in_the_way("live", &["HEAD"]);
    sandbox.record_and_commit();
    sandbox.is_in_the_way("live", &["HEAD", "--as-of", &tomorrow()]);
    sandbox.pretag(&["verify", "pretag-receipts"]).exits(0);
}

#[test]
fn a_fail_is_recorded_and_disclosed_although_only_the_later_pass_was_named() {
    let sandbox = Sandbox::new(LIVE);
    fs::write(sandbox.outside("home/broken"), "").unwrap();
    sandbox.run(&[]).exits(1);
    sandbox.mend();
    sandbox.run(&["--out", "../green"]).exits(0);
    sandbox
        .pretag(&["record", "../green"])
        .exits(0)
        .says("Recorded live: fail");
    sandbox
        .pretag(&["check", "--notes"])
        .exits(0)
        .says("after it had failed once");
}
