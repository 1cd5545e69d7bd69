//! Receipts as untrusted input, and the records that come of them.

mod kept;
mod untrusted;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{KEY, Sandbox, files_under, project_path, read_json};

pub fn records(sandbox: &Sandbox) -> Vec<PathBuf> {
    files_under(&sandbox.path(".pretag/records"))
}

#[track_caller]
pub fn record_file(sandbox: &Sandbox, lane: &str) -> PathBuf {
    let mut files = records(sandbox).into_iter();
    files.rfind(|path| read_json(path)["lane"] == lane).unwrap()
}

pub fn edit_json(path: &Path, edit: impl FnOnce(&mut Value)) {
    let mut json = read_json(path);
    edit(&mut json);
    std::fs::write(path, format!("{json:#}")).unwrap();
}

#[test]
fn a_record_stands_alone_and_recording_twice_changes_nothing() {
    let sandbox = Sandbox::new(
        r#"
        vars = { release = "1.2" }
        tools.shell = { version = "echo shell 5.2.1" }
        [gates.live]
        secrets = ["API_KEY"]
        tools = ["shell"]
        vars = { model = { required = true } }
        caveats = ["Only {{ model }}"]
        [[gates.live.steps]]
        run = 'echo "id=7"'
        capture = { session = { matches = 'id=(\d)' }, cost = { matches = 'cost=(\d)', optional = true } }
        [[gates.live.steps]]
        run = 'echo "refused $API_KEY" >&2; exit 3'
        "#,
    )
    .with_env("API_KEY", KEY)
    .with_env("GITHUB_RUN_ID", "42")
    .with_env("GITHUB_REPOSITORY", "acme/widget")
    .with_env("GITHUB_SERVER_URL", "https://git.example.invalid");
    sandbox.pretag(&["run", "--set", "model=large"]).exits(1);
    sandbox
        .pretag(&["record", "--dry-run"])
        .exits(0)
        .says("+++ b/docs/compatibility.md");
    assert_eq!(sandbox.git(&["status", "-s"]), "");
    sandbox
        .pretag(&["record"])
        .exits(0)
        .says("Recorded live: fail");

    let record = read_json(&record_file(&sandbox, "live"));
    let expected = json!({
        "version": 1, "outcome": "fail", "commit": sandbox.git(&["rev-parse", "HEAD"]),
        "failure": "refused [REDACTED:API_KEY]", "by": "Test Maintainer", "tools": { "shell": "5.2.1" },
        "set": { "model": "large" }, "captures": { "session": "7", "cost": null },
        "vars": { "release": "1.2" }, "caveats": ["Only large"],
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&record[field], value, "{field}");
    }
    let page = sandbox.read("docs/compatibility.md");
    for shown in [
        "cost unknown",
        "shell 5.2.1",
        "model=large",
        "Only large",
        "widget/actions/runs/42)",
    ] {
        assert!(page.contains(shown), "{shown}: {page}");
    }
    sandbox.commit();
    sandbox.pretag(&["record"]).exits(0).says("Nothing changed");
    assert_eq!(sandbox.git(&["status", "-s"]), "");
}

#[test]
fn a_summary_lane_records_no_output_and_a_person_is_named() {
    let sandbox = Sandbox::new(
        "[gates.quiet]\npublish = 'summary'\nrun = 'echo private$((6*7)); false'\n[gates.manual]\nchecklist = ['Looks right']",
    );
    sandbox.pretag(&["run", "quiet"]).exits(1);
    sandbox
        .pretag(&["attest", "manual", "--pass", "--by", "Ada"])
        .exits(0);
    sandbox.pretag(&["record"]).exits(0);
    sandbox.commit();
    assert!(!sandbox.git(&["show"]).contains("private42"));
    assert_eq!(
        read_json(&record_file(&sandbox, "manual"))["attestation"]["by"],
        "Ada"
    );
    assert!(
        sandbox
            .read("docs/compatibility.md")
            .contains("| manual | ✅ pass (attested by Ada) |")
    );
}

#[test]
fn a_receipts_text_is_redacted_again_and_bounded() {
    let sandbox =
        Sandbox::new("[gates.live]\nsecrets = ['API_KEY']\nrun = 'false'").with_env("API_KEY", KEY);
    sandbox.pretag(&["run"]).exits(1);
    edit_json(
        &sandbox.receipt_folder("live").join("receipt.json"),
        |receipt| {
            receipt["failure"] = format!("{}{KEY} end", "é".repeat(100_000)).into();
            receipt["by"] = KEY.into();
            receipt["workflow"] =
                json!({ "run_id": 1, "attempt": 1, "url": "javascript:alert(1)" });
        },
    );
    sandbox.pretag(&["record"]).exits(0);
    let record = std::fs::read_to_string(record_file(&sandbox, "live")).unwrap();
    assert!(
        record.len() < 12_000
            && record.contains("é[REDACTED:API_KEY] end")
            && !record.contains(KEY)
    );
    let page = sandbox.read("docs/compatibility.md");
    assert!(!page.contains(KEY) && !page.contains("javascript"));
}

#[test]
fn a_record_that_cannot_be_written_is_not_reported_as_recorded() {
    let sandbox = Sandbox::new("[gates.unit]\nwatch = ['src']\nrun = 'true'");
    sandbox.pretag(&["run"]).exits(0);
    std::os::unix::fs::symlink(sandbox.outside("home"), sandbox.path(".pretag")).unwrap();
    sandbox
        .pretag(&["record"])
        .exits(2)
        .says(".pretag is a link")
        .never_says("Recorded");
    assert!(!sandbox.outside("home/records").exists());
}

#[test]
fn version_1_records_and_markers_are_read_whole() {
    let sandbox =
        Sandbox::new("[gates.direct]\nlanes = { backend = ['one', 'two'] }\nrun = 'true'");
    for sample in files_under(&project_path("fixtures/formats/v1/records")) {
        let name = sample.file_name().unwrap().display();
        sandbox.write(
            &format!(".pretag/records/{name}"),
            std::fs::read(&sample).unwrap(),
        );
    }
    sandbox.write(
        "docs/compatibility.md",
        "<!-- pretag:matrix -->\nold\n<!-- /pretag:matrix -->\n",
    );
    sandbox.pretag(&["record"]).exits(0);
    let page = sandbox.read("docs/compatibility.md");
    let shown = [
        "❌ fail (judged by sample-judge) | 0.9.0 | 2025-03-04 | `1111111` | agent 2.1.0",
        "Set: model=large. Observed: session s-17, cost unknown. Reason: wanted exit code 0",
        "error: the session closed early",
        "Proves delivery only",
        "📝 waived (attested by Sample Maintainer)",
    ];
    for text in shown {
        assert!(page.contains(text), "{text}: {page}");
    }
    assert!(!page.contains("old"));
}
