use std::fs;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::sample::many_lanes;
use crate::support::Sandbox;

fn edit(sandbox: &Sandbox, change: impl FnOnce(&mut Value)) {
    let mut receipt = sandbox.receipt("many/000");
    change(&mut receipt);
    let path = sandbox.receipt_folder("many/000").join("receipt.json");
    fs::write(path, receipt.to_string()).unwrap();
}

const VERIFY: [&str; 2] = ["verify", "pretag-receipts"];

#[test]
fn a_zip_is_recorded_and_then_verified_against_its_records() {
    let sandbox = many_lanes(2, "echo fine");
    sandbox.pretag(&["show", "--zip", "../all.zip"]).exits(0);
    let verify = ["verify", "../all.zip"];
    sandbox
        .pretag(&verify)
        .exits(0)
        .says("many/001: its digests match; no record");
    sandbox.pretag(&["record", "../all.zip"]).exits(0);
    sandbox
        .pretag(&verify)
        .exits(0)
        .says("many/001: its digests match and its record agrees");
    sandbox.pretag(&VERIFY).exits(0).never_says("no record");
    let outside = sandbox.pretag(&["-C", "..", "verify", "all.zip"]);
    outside.exits(0).says("no records were compared");
}

#[test]
fn a_changed_missing_or_added_file_is_a_difference() {
    let sandbox = many_lanes(4, "echo fine");
    let file = |lane, name| sandbox.receipt_folder(lane).join(name);
    fs::write(file("many/000", "report.html"), "edited").unwrap();
    fs::remove_file(file("many/001", "report.html")).unwrap();
    fs::write(file("many/002", "extra.txt"), "added").unwrap();
    let verified = sandbox
        .pretag(&["verify", "pretag-receipts", "--format", "json"])
        .exits(1);
    assert_eq!(verified.json()["verified"], false);
    for (lane, file) in [
        ("many/000", "report.html"),
        ("many/001", "report.html"),
        ("many/002", "extra.txt"),
    ] {
        assert!(
            verified.lane(lane)["differences"][0]
                .as_str()
                .unwrap()
                .contains(file)
        );
    }
    assert_eq!(verified.lane("many/003")["differences"], json!([]));
}

#[test]
fn a_forgery_with_matching_digests_disagrees_with_the_record() {
    let sandbox = many_lanes(1, "echo fine");
    sandbox.pretag(&["record"]).exits(0);
    fs::write(
        sandbox.receipt_folder("many/000").join("report.html"),
        "forged",
    )
    .unwrap();
    edit(&sandbox, |receipt| {
        receipt["files"]["report.html"] = hex::encode(Sha256::digest("forged")).into();
    });
    sandbox
        .pretag(&VERIFY)
        .exits(1)
        .says("disagrees on: receipt digest");
}

#[test]
fn a_fail_edited_into_a_pass_is_a_difference() {
    let sandbox = many_lanes(1, "exit 1");
    edit(&sandbox, |receipt| receipt["outcome"] = "pass".into());
    sandbox.pretag(&VERIFY).exits(1).says("claims a pass");
}

#[test]
fn nothing_to_verify_is_never_a_success() {
    let sandbox = Sandbox::empty();
    sandbox.write("junk.zip", "not a zip");
    for path in ["missing", "junk.zip", "../home"] {
        sandbox.pretag(&["verify", path]).exits(2);
    }
}
