//! Wherever a fail is shown, it says what has changed since the lane last passed.

use serde_json::json;

use crate::support::Sandbox;

const CONFIG: &str = r#"
[tools.cli]
version = "cat ~/cli"

[gates.live]
tools = ["cli"]
watch = ["src"]
env = { MODE = "old" }
run = "test ! -e ~/fails"
"#;

/// The lane has passed on version 1.0.0 of its tool, and fails from now on.
fn passed_once() -> (Sandbox, String) {
    let sandbox = Sandbox::new(CONFIG);
    let commit = sandbox.git(&["rev-parse", "HEAD"]);
    sandbox.write("../home/cli", "1.0.0");
    sandbox.pretag(&["run"]).exits(0).never_says("last passed");
    sandbox.pretag(&["record"]).exits(0);
    sandbox.commit();
    sandbox.write("../home/fails", "");
    (sandbox, commit)
}

#[test]
fn a_fail_names_the_files_keys_and_versions_that_changed() {
    let (sandbox, passed_at) = passed_once();
    sandbox.write("src/app.txt", "two");
    sandbox.write("unwatched.txt", "");
    sandbox.edit("pretag.toml", "old", "new");
    sandbox.write("../home/cli", "1.1.0");
    sandbox.commit();
    let changes = format!(
        "at {passed_at:.7}: the file `src/app.txt`; the config key `env.MODE`; `cli` from `1.0.0` to `1.1.0`."
    );
    sandbox.pretag(&["run"]).exits(1).says(&changes);
    sandbox
        .pretag(&["show", "--html", "../page.html"])
        .says(&changes);
    assert!(
        sandbox
            .read("../page.html")
            .contains("the file <code>src/app.txt</code>")
    );
    sandbox.pretag(&["record"]).exits(0);
    sandbox.commit();
    sandbox
        .pretag(&["check"])
        .exits(1)
        .says(&changes)
        .says("First fix what fails in live.");
    let lane = sandbox.pretag(&["check", "--format", "json"]).lane("live");
    assert_eq!(lane["since_last_pass"]["files"], json!(["src/app.txt"]));
    assert_eq!(
        lane["since_last_pass"]["tools"],
        json!([{ "name": "cli", "before": "1.0.0", "after": "1.1.0" }])
    );

    let origin = format!("file://{}", sandbox.path("").display());
    sandbox.git(&["clone", "-q", "--depth=1", &origin, "../shallow"]);
    sandbox
        .pretag(&["-C", "../shallow", "check"])
        .says("fetch that commit to see which); `cli` from");
}

#[test]
fn it_says_so_if_nothing_changed_and_sees_uncommitted_edits() {
    let (sandbox, _) = passed_once();
    sandbox
        .pretag(&["run"])
        .exits(1)
        .says("No watched file, config key, tool version or model has changed");
    sandbox.write("src/app.txt", "edited");
    sandbox
        .pretag(&["run"])
        .exits(1)
        .says("the file `src/app.txt`.");
}

#[test]
fn a_release_is_compared_with_its_own_pass_and_not_with_the_branch() {
    let (sandbox, passed_at) = passed_once();
    sandbox.shell(
        "rm ~/fails; echo two > src/app.txt; git commit -qam two; pretag run; touch ~/fails",
    );
    sandbox.write("../home/cli", "1.1.0");
    let ran = sandbox.pretag(&["run", "--at", &passed_at]).exits(1);
    ran.says(&format!(
        "at {passed_at:.7}: `cli` from `1.0.0` to `1.1.0`."
    ));
}

#[test]
fn a_fail_names_the_model_that_changed() {
    let (sandbox, _) = passed_once();
    sandbox.pretag(&["run"]).exits(1);
    sandbox.pretag(&["record"]).exits(0);
    for path in crate::support::files_under(&sandbox.path(".pretag/records")) {
        let mut record = crate::support::read_json(&path);
        let model = format!("model-{}", record["outcome"].as_str().unwrap());
        record["models"] = json!([{ "model": model, "calls": 1, "input_tokens": 1, "output_tokens": 1, "cost": null }]);
        std::fs::write(path, record.to_string()).unwrap();
    }
    sandbox.commit();
    sandbox
        .pretag(&["check"])
        .says("`model` from `model-pass` to `model-fail`.");
}

#[test]
fn a_message_names_a_file_without_the_lanes_temporary_folder() {
    let sandbox = Sandbox::new(
        r#"
        [gates.a]
        workdir = "checkout"
        [[gates.a.steps]]
        run = 'echo "at $PWD/src/app.txt:1"; echo x > "$LANE_SCRATCH/out.txt"'
        expect = [{ files = "{{ scratch }}/out.txt", contains = "y" }]
        "#,
    );
    sandbox.pretag(&["run"]).exits(1).says("`scratch/out.txt`");
    sandbox.pretag(&["record"]).exits(0);
    let matrix = sandbox.read("docs/compatibility.md");
    assert!(matrix.contains("at src/app.txt:1"), "{matrix}");
    assert!(
        !matrix.contains(sandbox.outside("").to_str().unwrap()),
        "{matrix}"
    );
}

#[test]
fn a_version_is_compared_with_its_own_pass_and_not_with_another() {
    let sandbox = Sandbox::new(&CONFIG.replace("[gates", "track = 'minor'\n[gates"));
    sandbox.shell(
        "echo 1.0.0 > ~/cli; pretag run; echo two > src/app.txt; git commit -qam two
         echo 2.0.0 > ~/cli; pretag run; echo 1.0.0 > ~/cli; touch ~/fails",
    );
    sandbox
        .pretag(&["run"])
        .exits(1)
        .says(": the file `src/app.txt`.");
}
