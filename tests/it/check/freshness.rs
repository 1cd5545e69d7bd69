//! Evidence is about content: what it survives, and what makes it stale.

use serde_json::json;

use super::{record, run, toggled, verdict};
use crate::records::{edit_json, record_file};
use crate::support::Sandbox;

#[test]
fn a_stale_lane_names_the_watched_files_that_changed() {
    let sandbox = toggled("watch = ['src/**', 'lib/*.txt']");
    sandbox.write("lib/gone.txt", "x");
    sandbox.write("lib/kept.txt", "x");
    sandbox.commit();
    run(&sandbox, true);
    record(&sandbox);
    sandbox.git(&["rm", "-q", "lib/gone.txt"]);
    sandbox.write("unwatched.txt", "x");
    sandbox.commit();
    sandbox.write("src/app.txt", "edited");
    sandbox.write("src/new.txt", "untracked");
    let changed = |args: &[&str]| {
        let ran = sandbox.pretag(&[&["check", "--format", "json"], args].concat());
        ran.exits(1).lane("live")["changed"].clone()
    };
    assert_eq!(changed(&["HEAD"]), json!(["lib/gone.txt"]));
    assert_eq!(
        changed(&[]),
        json!(["lib/gone.txt", "src/app.txt", "src/new.txt"])
    );
    sandbox
        .pretag(&["check"])
        .says("Next: git add -A && git commit; pretag run --pending");
    assert_eq!(verdict(&sandbox, &["HEAD~"]), "pass: ready");
}

#[test]
fn evidence_survives_a_bump_a_squash_and_a_shallow_clone() {
    let sandbox = toggled("ignore = [{ file = 'VERSION', matches = '[0-9.]+' }]");
    sandbox.write("VERSION", "1.0\n");
    sandbox.commit();
    run(&sandbox, true);
    record(&sandbox);
    sandbox.write("VERSION", "1.1\n");
    sandbox.git(&["checkout", "-q", "--orphan", "squashed"]);
    sandbox.commit();
    let origin = format!("file://{}", sandbox.path("").display());
    sandbox.git(&["clone", "-q", "--depth=1", &origin, "../clone"]);
    assert_eq!(
        verdict(&sandbox, &["-C", "../clone", "HEAD"]),
        "pass: ready"
    );
    sandbox.write("../clone/src/app.txt", "two");
    sandbox
        .pretag(&["-C", "../clone", "check"])
        .exits(1)
        .says("fetch that commit");
}

#[test]
fn age_and_a_changed_definition_make_a_lane_stale() {
    let sandbox = toggled("max-age = '30d'\n[gates.next]\nneeds = ['live']\nrun = 'true'");
    sandbox.pretag(&["run"]).exits(0);
    record(&sandbox);
    let planned = || {
        sandbox.pretag(&["plan", "next", "--format", "json"]).json()["lanes"]
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!(planned(), 1);
    edit_json(&record_file(&sandbox, "live"), |r| {
        r["finished"] = "2020-01-01T00:00:00Z".into()
    });
    sandbox.write(
        "pretag.toml",
        sandbox.read("pretag.toml").replace("'true'", "':'"),
    );
    assert_eq!(verdict(&sandbox, &[]), "stale stale: not ready");
    sandbox
        .pretag(&["check"])
        .says("older than its max-age")
        .says("definition in the config changed: `run`");
    assert_eq!(planned(), 2);
}

#[test]
fn nothing_that_pretag_writes_makes_evidence_stale() {
    let sandbox = toggled(
        r#"
        ignore = ["VERSION"]
        [vars]
        release = { file = "VERSION", matches = '.+' }
        [record]
        regenerate = { run = "mkdir -p out; cat docs/* > out/all", writes = ["out/**"] }
        [[targets]]
        kind = "matrix"
        file = "./docs//gates-{{ release }}.md"
        [[targets]]
        kind = "block"
        file = "src/SKILL.md"
        name = "status"
        template = "{{ release }}: {{ lanes[0].status }}\n"
        "#,
    );
    sandbox.write("VERSION", "1.9");
    sandbox.write(
        "src/SKILL.md",
        "Do it.\n<!-- pretag:status -->\n<!-- /pretag:status -->\n",
    );
    sandbox.commit();
    run(&sandbox, true);
    record(&sandbox);
    sandbox.write("VERSION", "1.10");
    record(&sandbox);
    assert!(
        sandbox.read("src/SKILL.md").contains("1.10: pass")
            && sandbox.path("docs/gates-1.9.md").exists()
    );
    assert_eq!(verdict(&sandbox, &["HEAD"]), "pass: ready");
    sandbox.write(
        "src/SKILL.md",
        sandbox.read("src/SKILL.md").replace("Do it", "Do not"),
    );
    assert_eq!(verdict(&sandbox, &[]), "stale: not ready");
}

#[test]
fn a_stale_lane_names_the_keys_of_the_config_that_changed() {
    let sandbox = toggled("env = { MODE = 'a' }\nwatch = ['src']");
    sandbox.write("lib.txt", "x");
    sandbox.commit();
    run(&sandbox, true);
    record(&sandbox);
    sandbox.edit("pretag.toml", "'a' }", "'b' }\ndescription = 'new'");
    sandbox.edit("pretag.toml", "'src'", "'src', 'lib.txt'");
    sandbox.write("src/app.txt", "two");
    let why =
        "changed since: src/app.txt; its definition in the config changed: `env.MODE`, `watch`";
    sandbox.pretag(&["check"]).exits(1).says(why);
    sandbox.commit();
    let check = sandbox.pretag(&["check", "HEAD", "--format", "json"]);
    assert_eq!(
        check.lane("live")["changed_keys"],
        json!(["env.MODE", "watch"])
    );
}

#[test]
fn a_partial_clone_fetches_its_records_together() {
    let sandbox = Sandbox::new("[gates.a]\nlanes = { n = [1, 2, 3, 4, 5, 6] }\nrun = 'true'");
    sandbox.run(&[]).exits(0);
    record(&sandbox);
    sandbox.commit();
    sandbox.git(&["config", "uploadpack.allowFilter", "true"]);
    let filter = "--filter=blob:none";
    let trace = sandbox.outside("trace");
    sandbox.git(&["clone", "--no-local", "--sparse", filter, ".", "../clone"]);
    let sandbox = sandbox.with_env("GIT_TRACE", trace.to_str().unwrap());
    sandbox
        .pretag(&["-C", "../clone", "check", "HEAD"])
        .exits(0);
    let trace = std::fs::read_to_string(trace).unwrap();
    // One for the records, and one for the matrix.
    assert_eq!(trace.matches("built-in: git fetch").count(), 2, "{trace}");
}
