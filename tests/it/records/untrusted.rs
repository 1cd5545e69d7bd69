//! Each bad receipt is refused by name, and costs the good one nothing.

use std::fs;
use std::io::{Cursor, Write};
use std::path::Path;

use serde_json::{Value, json};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::{edit_json, records};
use crate::support::{Sandbox, files_under, read_json};

type Entries = Vec<(String, Vec<u8>)>;

fn ran() -> Sandbox {
    let sandbox =
        Sandbox::new("[gates.good]\nrun = 'echo fine'\n[gates.bad]\nrun = 'echo broken; false'");
    sandbox.pretag(&["run"]).exits(1);
    sandbox.forget_journal();
    sandbox
}

fn entries(folder: &Path, prefix: &str) -> Entries {
    let entry = |path: std::path::PathBuf| {
        let name = path.strip_prefix(folder).unwrap().display();
        (format!("{prefix}{name}"), fs::read(&path).unwrap())
    };
    files_under(folder).into_iter().map(entry).collect()
}

fn writer(entries: Entries) -> ZipWriter<Cursor<Vec<u8>>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in entries {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(&content).unwrap();
    }
    zip
}

fn zip(entries: Entries) -> Vec<u8> {
    writer(entries).finish().unwrap().into_inner()
}

#[track_caller]
fn only_good_is_recorded(sandbox: &Sandbox, complaint: &str) {
    sandbox
        .pretag(&["record"])
        .exits(2)
        .says(complaint)
        .says("help:");
    let lanes: Vec<_> = records(sandbox)
        .iter()
        .map(|path| read_json(path)["lane"].clone())
        .collect();
    assert_eq!(lanes, ["good"], "{complaint}");
}

#[test]
fn receipts_are_found_at_any_depth_in_folders_and_zips_and_counted_once() {
    let sandbox = ran();
    let good = sandbox.receipt_folder("good");
    let bad = sandbox.receipt_folder("bad");
    let nested = zip(vec![("inner/a.ZIP".into(), zip(entries(&bad, "x/y/")))]);
    sandbox.write("../in/deep/er/outer.zip", nested);
    sandbox.write("../in/flat.zip", zip(entries(&good, "")));
    sandbox.write("../in/windows.zip", zip(entries(&good, "r\\")));
    sandbox.write("../in/.partial-1/receipt.json", "{");
    let recorded = sandbox
        .pretag(&["record", "../in", "--format", "json"])
        .exits(0);
    assert_eq!(recorded.json()["lanes"].as_array().unwrap().len(), 2);
    sandbox.pretag(&["record"]).exits(0).says("Nothing changed");
    sandbox
        .pretag(&["record", "../absent"])
        .exits(2)
        .says("../absent");
    sandbox
        .pretag(&["record", "src"])
        .exits(2)
        .says("no receipt here");
}

#[test]
fn a_receipt_that_lies_is_refused() {
    let lies: [(Value, &str); 8] = [
        (
            json!({ "version": 2, "outcome": { "new": true } }),
            "format version 2 is newer",
        ),
        (json!({ "outcome": "pass" }), "claims a pass"),
        (json!({ "outcome": "blocked" }), "contradicts"),
        (
            json!({ "finished": "2999-01-01T00:00:00Z" }),
            "in the future",
        ),
        (json!({ "lane": "../../escape" }), "has no lane"),
        (json!({ "commit": "--output=x" }), "not a commit id"),
        (
            json!({ "files": { "../../pretag.toml": "0" } }),
            "outside the receipt",
        ),
        (
            json!({ "dirty": true, "uncommitted": ["src/app.txt"] }),
            "uncommitted changes",
        ),
    ];
    let sandbox = ran();
    let path = sandbox.receipt_folder("bad").join("receipt.json");
    let honest = fs::read(&path).unwrap();
    for (lie, complaint) in lies {
        edit_json(&path, |json| {
            json.as_object_mut()
                .unwrap()
                .extend(lie.as_object().unwrap().clone())
        });
        only_good_is_recorded(&sandbox, complaint);
        fs::write(&path, &honest).unwrap();
    }
}

#[test]
fn a_damaged_folder_is_refused() {
    type Damage = fn(&Path);
    let damages: [(Damage, &str); 7] = [
        (
            |at| fs::write(at.join("report.html"), "x").unwrap(),
            "digest does not match",
        ),
        (
            |at| fs::remove_file(at.join("report.html")).unwrap(),
            "report.html: cannot be read",
        ),
        (
            |at| fs::remove_file(at.join("receipt.json")).unwrap(),
            "receipt.json: cannot be read",
        ),
        (
            |at| fs::write(at.join("extra"), "x").unwrap(),
            "lists no digest",
        ),
        (
            |at| fs::write(at.join("receipt.json"), "{\"ver").unwrap(),
            "damaged",
        ),
        (
            |at| {
                fs::File::create(at.join("report.html"))
                    .unwrap()
                    .set_len(1 << 30)
                    .unwrap()
            },
            "limit of 512 MiB",
        ),
        (
            |at| {
                fs::rename(at.join("steps"), at.join("../.steps")).unwrap();
                std::os::unix::fs::symlink("../.steps", at.join("steps")).unwrap();
            },
            "/steps",
        ),
    ];
    for (damage, complaint) in damages {
        let sandbox = ran();
        damage(&sandbox.receipt_folder("bad"));
        only_good_is_recorded(&sandbox, complaint);
    }
}

#[test]
fn a_bad_zip_is_refused_whole() {
    let sandbox = ran();
    let folder = sandbox.receipt_folder("bad");
    let sound = entries(&folder, "r/");
    fs::remove_dir_all(folder).unwrap();
    let with = |name: &str, content| zip([sound.clone(), vec![(name.into(), content)]].concat());
    let mut linked = writer(sound.clone());
    linked
        .add_symlink("r/link", "../../src", SimpleFileOptions::default())
        .unwrap();
    let deep = (0..3).fold(zip(sound.clone()), |inner, _| {
        zip(vec![("z.zip".into(), inner)])
    });
    let cases = [
        (with("../escaped", vec![1]), "not a plain path"),
        (with("/escaped", vec![1]), "not a plain path"),
        (with("r\\receipt.json", vec![1]), "there twice"),
        (linked.finish().unwrap().into_inner(), "is a link"),
        (zip(sound.clone())[..200].to_vec(), "not a readable zip"),
        (
            zip(vec![("notes.txt".into(), vec![1])]),
            "holds no receipt.json",
        ),
        (
            zip(vec![("receipt.json".into(), vec![b' '; 33 << 20])]),
            "limit of 32 MiB",
        ),
        (deep, "nested over 3 deep"),
    ];
    for (bytes, complaint) in cases {
        sandbox.write("pretag-receipts/artifact.zip", bytes);
        only_good_is_recorded(&sandbox, complaint);
    }
    assert!(!sandbox.path("escaped").exists());
}

#[test]
fn a_record_is_never_rewritten_from_an_edited_receipt() {
    let sandbox = ran();
    sandbox.pretag(&["record"]).exits(0);
    sandbox.commit();
    edit_json(
        &sandbox.receipt_folder("bad").join("receipt.json"),
        |json| json["by"] = "other".into(),
    );
    sandbox
        .pretag(&["record"])
        .exits(2)
        .says("differs from the receipt");
    assert_eq!(sandbox.git(&["status", "-s"]), "");
}

#[test]
fn only_the_expected_lanes_and_commit_are_accepted() {
    let sandbox = ran();
    sandbox.commit();
    sandbox
        .pretag(&["record", "--commit", "HEAD"])
        .exits(2)
        .says("ran on commit");
    assert!(records(&sandbox).is_empty());
    let expected = sandbox.pretag(&["record", "--commit", "HEAD~", "--expect", "good"]);
    expected
        .exits(2)
        .says("bad is not one of the expected lanes");
    assert_eq!(records(&sandbox).len(), 1);
}
