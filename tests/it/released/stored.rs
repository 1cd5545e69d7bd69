//! What users stored with a release opens whole.

use serde_json::json;

use super::{Release, assert_keeps, items, releases};
use crate::support::{Sandbox, files_under, project_path, read_json};

#[test]
fn fingerprints_are_the_same() {
    for release in releases() {
        let plan = "plan * picker extra --set from=1 --allow-paid --format json";
        let args: Vec<_> = plan.split(' ').collect();
        let plan = release.recorded().pretag(&args).exits(0);
        let fingerprints = release.json("fingerprints.json");
        let fingerprints = fingerprints.as_object().unwrap();
        assert!(!fingerprints.is_empty());
        for (lane, fingerprint) in fingerprints {
            assert_eq!(plan.lane(lane)["fingerprint"], *fingerprint, "{lane}");
        }
    }
}

#[test]
fn records_give_the_same_verdict() {
    for release in releases() {
        let sandbox = release.recorded();
        let check = sandbox.pretag(&["check", "HEAD", "--format", "json"]);
        assert_keeps(&check.exits(1).json(), &release.json("verdict.json"), "");
    }
}

#[test]
fn receipts_match_their_records_and_are_recorded_the_same_again() {
    for release in releases() {
        let args = ["verify", "pretag-receipts", "--format", "json"];
        let verified = release.recorded().pretag(&args).exits(0).json();
        let sandbox = release.tested();
        sandbox.pretag(&["record"]).exits(0);
        let lanes = items(&verified["lanes"]);
        assert_eq!(lanes.len(), sandbox.receipt_folders().len());
        for lane in lanes {
            let path = lane["record"].as_str().unwrap();
            let then = release.json(&format!("recorded/{path}"));
            assert_keeps(&read_json(&sandbox.path(path)), &then, path);
        }
    }
}

#[test]
fn a_sealed_zip_verifies_alone_and_in_a_clone() {
    let mut releases = releases();
    releases.retain(|release| release.0.join("evidence.zip").exists());
    assert!(!releases.is_empty());
    for release in releases {
        let zip = release.0.join("evidence.zip");
        let args = ["verify", zip.to_str().unwrap(), "--format", "json"];
        for (sandbox, derived) in [(Sandbox::empty(), false), (release.recorded(), true)] {
            let sealed = json!({"signers": ["maintainer@example.invalid"], "derived": derived});
            let expected = json!({"verified": true, "releases": [sealed]});
            assert_keeps(&sandbox.pretag(&args).exits(0).json(), &expected, "");
        }
    }
}

#[test]
fn pages_are_rendered_again_in_place_and_records_are_left_alone() {
    const MATRIX: &str = "docs/compatibility.md";
    const MARKERS: [&str; 2] = ["<!-- pretag:matrix -->", "<!-- /pretag:matrix -->"];
    for release in releases() {
        let sandbox = release.recorded();
        for page in ["README.md", "STATUS.md", "data/compat.json"] {
            sandbox.write(page, release.text(&format!("tested/{page}")));
        }
        let old = sandbox.read(MATRIX);
        sandbox.write(MATRIX, old.replace("live/", "outdated/") + "Our own text\n");
        sandbox.pretag(&["record"]).exits(0);

        // The matrix's layout is pretag's own, and may change.
        let matrix = sandbox.read(MATRIX);
        assert_eq!(MARKERS.map(|marker| matrix.matches(marker).count()), [1, 1]);
        assert!(matrix.contains("live/") && !matrix.contains("outdated/"));
        assert!(matrix.ends_with("Our own text\n"));

        let folder = release.0.join("recorded");
        for file in files_under(&folder) {
            let path = file.strip_prefix(&folder).unwrap().to_str().unwrap();
            if path != MATRIX {
                let then = release.text(&format!("recorded/{path}"));
                assert_eq!(sandbox.read(path), then, "{path}");
            }
        }
    }
}

#[test]
fn one_record_in_a_full_clone_gives_a_shallow_clone_the_same_verdict() {
    for release in releases() {
        let sandbox = release.recorded();
        sandbox.pretag(&["record"]).exits(0);
        sandbox.commit();
        let origin = format!("file://{}", sandbox.path("").display());
        sandbox.git(&["clone", "-q", "--depth=1", &origin, "../clone"]);
        let check = sandbox.pretag(&["-C", "../clone", "check", "HEAD", "--format", "json"]);
        assert_keeps(&check.exits(1).json(), &release.json("verdict.json"), "");
    }
}

/// If this fails, `v2` or the pair's format has changed. Undo that; never update the sample.
#[test]
fn the_sample_pair_is_what_is_proved_of_the_first_release() {
    let release = Release(project_path("fixtures/released/017f70f"));
    let sandbox = release.recorded();
    sandbox.pretag(&["record"]).exits(0);
    let [sample] = &files_under(&project_path("fixtures/formats/v1/fingerprints"))[..] else {
        panic!("one sample");
    };
    let stored = sandbox
        .path(".pretag/fingerprints")
        .join(sample.file_name().unwrap());
    assert_keeps(&read_json(&stored), &read_json(sample), "");
}
