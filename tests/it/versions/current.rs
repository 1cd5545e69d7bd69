//! Which results stand for the current versions of tools that pretag does not install.

use super::{record, run_and_record, runs, set_list};
use crate::support::Sandbox;

fn project(gate_keys: &str) -> Sandbox {
    let sandbox = Sandbox::new(&format!(
        r#"
        [tools]
        kit = {{ version = 'cat "$HOME/kit"', latest = 'cat "$HOME/latest"', track = "minor" }}
        host = {{ version = 'cat "$HOME/host"', track = "major" }}
        [gates.live]
        run = 'test ! -e "$HOME/broken"'
        {gate_keys}"#
    ));
    set_list(&sandbox, "latest", "5.2.0");
    sandbox
}

#[test]
fn a_prerelease_neither_stands_for_a_release_nor_hides_its_fail() {
    let sandbox = project("tools = ['kit']");
    for preview in ["5.2.0rc1", "5.3.0-next.4"] {
        set_list(&sandbox, "kit", preview);
        run_and_record(&sandbox, &[]);
        sandbox
            .pretag(&["check", "--latest"])
            .exits(1)
            .says("kit 5.2.0 has no result");
    }
    set_list(&sandbox, "kit", "5.2.0");
    sandbox.write("../home/broken", "");
    assert_eq!(run_and_record(&sandbox, &["--pending"]), "5.2.0 fail");
    let verdict = sandbox
        .pretag(&["check", "--latest", "--format=json"])
        .exits(1);
    assert_eq!(verdict.lane("live")["state"], "fail");
    assert_eq!(runs(&sandbox.run(&["--pending"])), "5.2.0 fail");
}

#[test]
fn the_current_versions_are_wanted_together() {
    let sandbox = project("tools = ['kit', 'host']");
    for (kit, host) in [("5.2.0", "7.0"), ("5.1.0", "8.0")] {
        set_list(&sandbox, "kit", kit);
        set_list(&sandbox, "host", host);
        run_and_record(&sandbox, &[]);
    }
    sandbox
        .pretag(&["check", "--latest"])
        .exits(1)
        .says("kit 5.2.0 and host 8.0 have no result");
    set_list(&sandbox, "kit", "5.2.1");
    sandbox.run(&["--pending"]).ends(&[("live", "pass")]);
    record(&sandbox);
    sandbox.pretag(&["check", "--latest"]).exits(0);
}

#[test]
fn a_lane_is_not_asked_for_a_version_that_it_rules_out() {
    let sandbox = project("tools = ['kit']");
    sandbox.edit(
        "pretag.toml",
        "track = \"minor\"",
        "track = 'minor', require = '4'",
    );
    sandbox.commit();
    set_list(&sandbox, "kit", "4.8.0");
    run_and_record(&sandbox, &[]);
    sandbox.pretag(&["check", "--latest"]).exits(0);
}

#[test]
fn an_ambiguous_banner_blocks_and_names_the_candidates() {
    let sandbox = project("tools = ['kit']");
    sandbox.write("../home/kit", "engine 3.1.0\nshell 0.4.2\n");
    let ran = sandbox.run(&[]).ends(&[("live", "blocked tool-version")]);
    ran.says("`matches`").says("3.1.0, 0.4.2");
}
