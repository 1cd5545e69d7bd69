//! Receipts that a release has written must open in every later one. Never edit the samples.

use crate::support::{Sandbox, files_under, project_path, read_json};

#[test]
fn version_1_receipts_are_verified_shown_and_recorded_whole() {
    let samples = project_path("fixtures/formats/v1");
    let sandbox = Sandbox::new(&std::fs::read_to_string(samples.join("receipts.toml")).unwrap());
    let receipts = samples.join("receipts");
    let receipts = receipts.to_str().unwrap();
    sandbox.pretag(&["record", receipts]).exits(0);
    sandbox.pretag(&["verify", receipts]).exits(0);
    sandbox
        .pretag(&["show", receipts, "--html", "page.html"])
        .exits(0);
    for text in [
        "[REDACTED:API_KEY]",
        "It greets.",
        "on screen",
        ".netrc",
        "Esc closes it",
        "notes.txt",
    ] {
        assert!(sandbox.read("page.html").contains(text), "{text}");
    }

    let records = files_under(&sandbox.path(".pretag/records"));
    for (record, sample) in records.iter().zip(["live-one", "modal"]) {
        let receipt = read_json(&samples.join("receipts").join(sample).join("receipt.json"));
        let record = read_json(record);
        for field in ["lane", "outcome", "commit", "fingerprint", "finished", "by"] {
            assert_eq!(record[field], receipt[field], "{field}");
        }
    }
    let live = read_json(&records[0]);
    assert_eq!(
        live["captures"],
        serde_json::json!({ "word": "hello", "cost": null })
    );
    assert_eq!(
        [
            &live["set"]["model"],
            &live["judge"],
            &live["reason"]["kind"]
        ],
        ["large", "stand-in", "quota"]
    );
    assert_eq!(read_json(&records[1])["attestation"]["note"], "Tried");
}
