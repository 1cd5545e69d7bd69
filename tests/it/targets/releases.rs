//! The matrix, by release and by upstream version.

use serde_json::json;

use super::shipping::{MATRIX, Shipping};
use crate::support::{PRETAG, Ran, Sandbox, files_under, read_json};

#[test]
fn a_release_keeps_its_row_and_learns_of_new_versions() {
    let project = Shipping::new("", &[]);
    project.develop("1.9.0", "breaks 2.2.0");
    project.ship("v1.9.0", "2.1.0");
    assert!(!project.read(MATRIX).contains("Unreleased"));
    project.develop("1.10.0", "");
    project.ship("v1.10.0", "2.2.0");
    project.develop("1.9.1", "");
    project.ship("v1.9.1", "2.1.0");
    project.develop("1.10.0", "breaks 2.2.0");
    project.run_on("2.2.0", &[]).exits(1);
    project.run_on("2.2.0", &["--at", "v1.9.0"]).exits(1);
    project.run_on("2.2.0", &["--at", "v1.10.0"]).exits(0);
    project.record();
    project.shows(
        MATRIX,
        "<!-- pretag:matrix -->\n\n### Releases\n\n| Release | e2e (cli) |\n| --- | --- |\n\
         | Unreleased | ❌ fail: 2.2.0 |\n| v1.10.0 | ✅ pass: 2.2.0 |\n\n\
         <details>\n<summary>Earlier releases (2)</summary>\n\n\
         | Release | e2e (cli) |\n| --- | --- |\n| v1.9.1 | ✅ pass: 2.1.0 |\n\
         | v1.9.0 | ✅ pass: 2.1.0<br />❌ fail: 2.2.0† |\n\n</details>\n\n† Learned after the release.",
    );
    project.shows(MATRIX, "| e2e | ❌ fail | 1.10.0 |");

    let origin = format!("file://{}", project.path("").display());
    let clone = project.outside("shallow");
    project.git(&[
        "clone",
        "-q",
        "--depth=1",
        "--no-tags",
        &origin,
        clone.to_str().unwrap(),
    ]);
    std::fs::remove_file(clone.join(MATRIX)).unwrap();
    Ran::of(project.command(PRETAG).current_dir(&clone).arg("record")).exits(0);
    assert_eq!(
        project.read(&format!("../shallow/{MATRIX}")),
        project.read(MATRIX)
    );
}

#[test]
fn without_a_seal_each_version_shows_and_old_content_is_marked() {
    let project = Shipping::new("[gates.after]\nneeds = ['e2e']\nrun = 'true'", &[]);
    project.develop("1.0.0", "breaks 2.2.0");
    project.run_on("2.2.0", &[]).exits(1);
    project.run_on("2.1.0", &["e2e"]).exits(0);
    project.record();
    project.shows(
        MATRIX,
        "| e2e | ❌ fail | ✅ pass: 2.1.0<br />❌ fail: 2.2.0 |",
    );
    project.shows(MATRIX, "| after | not run |  |");
    assert!(!project.read(MATRIX).contains("stale"));

    project.develop("1.0.1", "");
    project.record();
    project.shows(MATRIX, "| e2e | ⏳ stale: ❌ fail |");
    project.run_on("2.2.0", &["e2e"]).exits(0);
    project.record();
    project.shows(
        MATRIX,
        "| e2e | ✅ pass | ✅ pass: 2.2.0<br />⏳ stale: ✅ pass: 2.1.0 |",
    );
}

#[test]
fn a_pass_without_a_version_is_no_pass_on_the_one_before() {
    let project = Shipping::new("", &[]);
    project.develop("1.0.0", "breaks 2.2.0");
    project.run_on("2.2.0", &[]).exits(1);
    project.run_on("version nightly7", &[]).exits(0);
    project.record();
    project.shows(MATRIX, "✅ pass: nightly7<br />❌ fail: 2.2.0 |");
}

#[test]
fn an_unready_release_says_so_and_its_words_stay_text() {
    let project = Shipping::new("", &[]);
    project
        .pretag(&["seal", "v1.0.0|<b>*x*", "--unready", "@all <i>late</i>"])
        .exits(0);
    project.shows(MATRIX, "| v1.0.0\\|&lt;b&gt;\\*x\\* ⚠️ unready | not run |");
    project.shows(
        MATRIX,
        "was not ready when it shipped: @&#8203;all &lt;i&gt;late&lt;/i&gt;\n",
    );
}

#[test]
fn a_sealed_fail_outlives_its_record() {
    let sandbox = Sandbox::new("[gates.flaky]\npolicy = 'must-record'\nrun = 'mkdir ../once'");
    for exit in [0, 1] {
        sandbox.pretag(&["run"]).exits(exit);
    }
    sandbox.pretag(&["record"]).exits(0);
    sandbox.pretag(&["seal", "v1"]).exits(0);
    let seal = read_json(&sandbox.path(".pretag/releases/v1.json"));
    std::fs::remove_file(sandbox.path(seal["lanes"][0]["record"]["path"].as_str().unwrap()))
        .unwrap();
    std::fs::remove_dir_all(sandbox.path("pretag-receipts")).unwrap();
    sandbox.forget_journal();
    sandbox.pretag(&["record"]).exits(0);
    assert!(
        sandbox
            .read(MATRIX)
            .contains("| Unreleased | ✅ pass |\n| v1 | ❌ fail |")
    );
}

#[test]
fn packages_have_their_own_tables_and_a_removed_lane_keeps_its_results() {
    let gates = "[gates.api]\nrun = 'true'\n[gates.web]\nlanes = { n = [1, 2, 3, 4, 5, 6] }\nrun = '[ $LANE_N != 3 ]'\npolicy = 'must-record'\n";
    let sandbox = Sandbox::new(&format!(
        "[profiles]\napi = ['api']\nweb = ['web']\n{gates}"
    ));
    sandbox.pretag(&["run"]).exits(1);
    sandbox.pretag(&["record"]).exits(0);
    sandbox.commit();
    for (tag, gate) in [("api-v1.0.0", "api"), ("web@2.0.0", "web")] {
        sandbox.pretag(&["seal", tag, "--profile", gate]).exits(0);
    }
    sandbox.edit("pretag.toml", "api = ['api']\n", "");
    sandbox.edit("pretag.toml", "[gates.api]\nrun = 'true'\n", "");
    sandbox.pretag(&["record"]).exits(0);
    let page = sandbox.read(MATRIX);
    for text in [
        "### Releases of api\n\n| Release | api |\n| --- | --- |\n| api-v1.0.0 | ✅ pass |\n",
        "### Releases of web\n\n| Release | 6 lanes |",
        "| web@2.0.0 | ✅ pass: 5 of 6<br />❌ fail: web/3 |",
    ] {
        assert!(page.contains(text), "{text}\n{page}");
    }
}

#[test]
fn thirty_releases_by_a_hundred_versions_stay_small() {
    let project = Shipping::new("", &[]);
    project.develop("1.0.0", "breaks 9.0.0");
    project.ship("v1.0.0", "1.0.0");
    project.run_on("9.0.0", &[]).exits(1);
    project.record();
    std::fs::remove_dir_all(project.path("pretag-receipts")).unwrap();
    let mut samples: Vec<_> = files_under(&project.path(".pretag/records"))
        .iter()
        .map(|path| read_json(path))
        .collect();
    samples.sort_by_key(|record| record["outcome"] == "fail");
    let mut seal = read_json(&project.path(".pretag/releases/v1.0.0.json"));
    for release in 0..30 {
        let tag = format!("v2.{release}.0");
        let fingerprint = format!("v1:{release:064x}");
        (seal["tag"], seal["lanes"][0]["fingerprint"]) = (json!(tag), json!(fingerprint));
        seal["lanes"][0]["v1"] = json!(null);
        project.write(&format!(".pretag/releases/{tag}.json"), seal.to_string());
        for minor in (0..100).filter(|minor| *minor != 40) {
            let mut record = samples[usize::from(minor > 70 + release)].clone();
            let id = format!("{release}-{minor}");
            (record["fingerprint"], record["receipt"]["id"]) = (json!(fingerprint), json!(id));
            record["tools"]["cli"] = json!(format!("3.{minor}.0"));
            project.write(&format!(".pretag/records/{id}.json"), record.to_string());
        }
    }
    project.pretag(&["record"]).exits(0);
    project.shows(MATRIX, "| v2.29.0 | ✅ pass: 3.41.0–3.99.0, 3.0.0–3.39.0 |");
    project.shows(
        MATRIX,
        "| v2.5.0 | ✅ pass: 3.41.0–3.75.0, 3.0.0–3.39.0<br />❌ fail: 3.76.0–3.99.0† |",
    );
    assert!(project.read(MATRIX).len() < 10_000);
}

#[test]
fn a_waiver_counts_only_for_the_releases_that_follow_it() {
    let project = Shipping::new("", &[]);
    project.develop("1.0.0", "breaks 2.2.0");
    project.ship("v1.0.0", "2.1.0");
    project.run_on("2.2.0", &[]).exits(1);
    project.record();
    project
        .pretag(&["attest", "e2e", "--waive", "--note", "known"])
        .exits(0);
    project.record();
    project.pretag(&["seal", "v1.0.1"]).exits(0);
    project.shows(MATRIX, "| v1.0.1 | ✅ pass: 2.1.0<br />📝 waived: 2.2.0 |");
    project.shows(MATRIX, "| v1.0.0 | ✅ pass: 2.1.0<br />❌ fail: 2.2.0† |");
}
