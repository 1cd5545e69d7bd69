//! `seal --artifacts`, `verify --release`, and the statement's subjects.

use std::fs;

use super::{CONFIG, forget_files, kept_copies, lines, record, recorded, sha256};
use crate::support::{Sandbox, files_under, read_json};

fn verify(sandbox: &Sandbox, path: &str, tag: &str) -> crate::support::Ran {
    sandbox.pretag(&["verify", path, "--release", tag])
}

#[test]
fn the_tested_bytes_are_sealed_copied_out_and_verified() {
    let sandbox = recorded(CONFIG);
    let tested = format!("{}\n", lines(&sandbox, "tested")[0]);
    sandbox
        .pretag(&["seal", "v1.0.0", "--artifacts", "../out"])
        .exits(0);
    assert_eq!(
        files_under(&sandbox.outside("out")),
        [sandbox.outside("out/app.pkg")]
    );
    assert_eq!(sandbox.read("../out/app.pkg"), tested);
    let seal = read_json(&sandbox.path(".pretag/releases/v1.0.0.json"));
    assert_eq!(seal["produced"][0]["sha256"], *sha256(&tested));
    sandbox
        .pretag(&["seal", "v1.0.0", "--notes"])
        .says(&sha256(&tested));
    sandbox.git(&["tag", "v1.0.0"]);
    sandbox.commit();

    verify(&sandbox, "../out/app.pkg", "v1.0.0")
        .exits(0)
        .says("app.pkg of pack");
    verify(&sandbox, "../out", "v1.0.0").exits(0);
    sandbox
        .pretag(&["verify", "../out/app.pkg"])
        .exits(2)
        .says("--release TAG");
    verify(&sandbox, "../out/app.pkg", "v2.0.0")
        .exits(1)
        .says("not sealed");
    verify(&sandbox, "../nothing", "v1.0.0").exits(1);
    fs::create_dir(sandbox.outside("empty")).unwrap();
    verify(&sandbox, "../empty", "v1.0.0").exits(1);
    sandbox.write("../out/app.pkg", "built again\n");
    verify(&sandbox, "../out/app.pkg", "v1.0.0")
        .exits(1)
        .says("no file with these bytes");

    // A later build does not change what the release ships.
    sandbox.run(&["pack"]).exits(0);
    record(&sandbox);
    sandbox
        .pretag(&["seal", "v1.0.0", "--artifacts", "../out"])
        .exits(0)
        .says("was not the tested file");
    assert_eq!(sandbox.read("../out/app.pkg"), tested);
    let replaced = files_under(&sandbox.path(".git/pretag/replaced"));
    assert_eq!(fs::read_to_string(&replaced[0]).unwrap(), "built again\n");
    sandbox.write("../out/old.pkg", "of another release");
    verify(&sandbox, "../out", "v1.0.0")
        .exits(1)
        .says("old.pkg");

    let forged = sha256("of another release");
    sandbox.edit(".pretag/releases/v1.0.0.json", &sha256(&tested), &forged);
    verify(&sandbox, "../out/old.pkg", "v1.0.0")
        .exits(1)
        .says("does not hold");
}

#[test]
fn nothing_is_copied_unless_it_is_ready_and_sound() {
    let sandbox = recorded(CONFIG);
    let seal = ["seal", "v1.0.0", "--artifacts", "../out"];
    for copy in kept_copies(&sandbox, "app.pkg") {
        fs::write(copy, "swapped\n").unwrap();
    }
    sandbox
        .pretag(&seal)
        .exits(1)
        .says("app.pkg of pack has changed");
    forget_files(&sandbox);
    sandbox
        .pretag(&seal)
        .exits(1)
        .says("app.pkg of pack is not at hand")
        .never_says("git tag");

    sandbox.run(&["pack"]).exits(0);
    record(&sandbox);
    sandbox.pretag(&seal).exits(1);
    assert!(files_under(&sandbox.outside("out")).is_empty());

    sandbox.run(&["--pending"]).exits(0);
    record(&sandbox);
    sandbox.pretag(&seal).exits(0);
    assert_eq!(
        sandbox.read("../out/app.pkg").trim(),
        lines(&sandbox, "built")[1]
    );
}

#[test]
fn a_fail_after_the_seal_keeps_the_files_in_until_the_tag_exists() {
    let sandbox = recorded(&CONFIG.replace("run = 'cat", "run = 'test ! -e ../broken; cat"));
    sandbox.pretag(&["seal", "v1.0.0"]).exits(0);
    sandbox.commit();
    sandbox.write("../broken", "");
    sandbox.run(&["peer/old"]).exits(1);
    sandbox
        .pretag(&["seal", "v1.0.0", "--artifacts", "../out"])
        .exits(1)
        .says(" --artifacts ../out");
    assert!(!sandbox.outside("out").exists());
    sandbox
        .pretag(&["seal", "v1.0.0", "--zip", "../v1.zip"])
        .exits(1);
}

#[test]
fn a_change_after_the_seal_is_not_cleared_for_tagging_by_copying_something_out() {
    let sandbox = recorded(CONFIG);
    sandbox.pretag(&["seal", "v1.0.0"]).exits(0);
    sandbox.write("src/app.txt", "a last fix\n");
    sandbox.commit();
    let flag = "--artifacts=../out";
    sandbox
        .pretag(&["seal", "v1.0.0", flag])
        .exits(2)
        .says("is sealed at");
    sandbox.pretag(&["seal", "v1.0.0", "HEAD~1", flag]).exits(0);
}

#[test]
fn a_folder_with_other_files_is_refused_and_left_as_it_is() {
    let sandbox = recorded(CONFIG);
    let seal = [
        "seal",
        "v1.0.0",
        "--artifacts=../out",
        "--zip=../out/v1.zip",
    ];
    sandbox.write("../out/.gitkeep", "");
    for other in ["../out/app-0.9.pkg", "../out/linux/app.pkg"] {
        sandbox.write(other, "of another release");
        sandbox
            .pretag(&seal)
            .exits(2)
            .says(other.trim_start_matches("../out/"))
            .never_says("git tag");
        assert!(!sandbox.outside("out/app.pkg").exists());
        fs::remove_file(sandbox.path(other)).unwrap();
    }

    sandbox.write("../out/.pretag-staging-killed/app.pkg", "half");
    for _ in 0..2 {
        sandbox.pretag(&seal).exits(0).says("Next: git tag v1.0.0");
        assert_eq!(files_under(&sandbox.outside("out")).len(), 3);
    }
}

#[test]
fn the_report_names_the_files_of_both_lanes() {
    let sandbox = Sandbox::new(CONFIG);
    sandbox.run(&[]).exits(0);
    let digest = sha256(format!("{}\n", lines(&sandbox, "built")[0]));
    sandbox
        .pretag(&["show", "--html", "../report.html"])
        .exits(0)
        .says(&format!("app.pkg, SHA-256 {digest}"))
        .says(&format!("app.pkg of pack, SHA-256 {digest}"));
    let page = sandbox.read("../report.html");
    assert_eq!(page.matches("<dt>Produced</dt>").count(), 1);
    assert_eq!(page.matches("<dt>Needed</dt>").count(), 2);
    assert_eq!(page.matches(&digest).count(), 3);
}

#[test]
fn a_producer_outside_the_profile_is_sealed_with_the_lanes_that_need_it() {
    let sandbox = recorded(&format!("{CONFIG}\n[profiles]\nquick = ['peer/new']\n"));
    sandbox
        .pretag(&[
            "seal",
            "v1.0.0",
            "--profile",
            "quick",
            "--artifacts",
            "../out",
        ])
        .exits(0);
    sandbox.pretag(&["seal", "v1.0.0", "--check"]).exits(0);
    verify(&sandbox, "../out/app.pkg", "v1.0.0").exits(0);
}

#[test]
fn the_statement_is_about_the_produced_files() {
    let sandbox = Sandbox::new(CONFIG);
    sandbox.run(&[]).exits(0);
    let show = ["show", "--statement", "../statement.json"];
    sandbox.pretag(&show).exits(0);
    let subject = &read_json(&sandbox.outside("statement.json"))["subject"];
    let digest = sha256(format!("{}\n", lines(&sandbox, "built")[0]));
    assert_eq!(
        subject[0],
        serde_json::json!({ "name": "app.pkg", "digest": { "sha256": digest } })
    );
    assert_eq!(subject[1]["name"], "commit");

    sandbox.run(&["pack"]).exits(0);
    sandbox
        .pretag(&show)
        .exits(2)
        .says("different builds of pack");
}

#[test]
fn files_that_the_next_commit_would_take_are_pointed_out() {
    let sandbox = recorded(CONFIG);
    let seal = ["seal", "v1.0.0", "--artifacts", "dist"];
    sandbox
        .pretag(&seal)
        .exits(0)
        .says("git does not ignore dist");
    sandbox.write(".git/info/exclude", "dist\n");
    sandbox.pretag(&seal).exits(0).never_says("ignore");
}

#[test]
fn a_name_in_an_edited_record_leads_to_no_file_outside_the_folder() {
    let sandbox = Sandbox::new(CONFIG);
    sandbox.run(&[]).exits(0);
    sandbox.pretag(&["record"]).exits(0);
    forget_files(&sandbox);
    for path in files_under(&sandbox.path(".pretag/records")) {
        let record = fs::read_to_string(&path).unwrap();
        fs::write(path, record.replace("app.pkg", "../../precious")).unwrap();
    }
    sandbox.commit();
    sandbox.write("../precious", "mine");
    sandbox
        .pretag(&["seal", "v1.0.0", "--artifacts", "../out"])
        .exits(1)
        .says("not at hand");
    assert_eq!(sandbox.read("../precious"), "mine");
}
