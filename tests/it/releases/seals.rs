//! Making, refusing and checking a seal.

use std::fs;

use chrono::{TimeDelta, Utc};

use super::LIVE;
use crate::records::edit_json;
use crate::standin::StandIn;
use crate::support::{KEY, Sandbox, files_under, project_path};

const SEAL: &str = ".pretag/releases/v1.json";

fn sealed() -> Sandbox {
    let sandbox = Sandbox::new(LIVE);
    sandbox.run_and_commit(&[]);
    sandbox.shell("git tag -a v1 -m one; pretag seal v1");
    sandbox.commit();
    sandbox
}

#[test]
fn a_commit_that_is_not_ready_is_sealed_only_with_a_note() {
    let sandbox = Sandbox::new(&format!("{LIVE}secrets = ['KEY']")).with_env("KEY", KEY);
    sandbox.change_app("broken");
    sandbox.run(&[]).exits(1);
    sandbox
        .pretag(&["seal", "v1"])
        .exits(1)
        .says("Nothing was sealed");
    sandbox
        .pretag(&["seal", "v1", "--unready=late"])
        .exits(2)
        .says("record that fail first");
    sandbox.pretag(&["record"]).exits(0);
    sandbox.pretag(&["seal", "v1", "--unready= "]).exits(2);
    sandbox
        .pretag(&["seal", "v1", "--unready=late", "--dry-run"])
        .exits(0)
        .says(SEAL);
    assert!(sandbox.seals().is_empty());
    let ran = sandbox
        .pretag(&["seal", "v1", "--unready", &format!("<b> & {KEY}")])
        .exits(0);
    sandbox.keeps_secret(&ran, KEY);
    sandbox
        .pretag(&["seal", "v1", "--notes"])
        .says("not ready")
        .says("`live` is fail")
        .never_says("&amp;");
    sandbox.pretag(&["seal", "v1", "--check"]).exits(0);
}

#[test]
fn a_seal_is_never_rewritten() {
    let sandbox = sealed();
    sandbox
        .pretag(&["seal", "v1"])
        .exits(0)
        .says("sealed already");
    sandbox
        .pretag(&["seal", "v1", "HEAD"])
        .exits(2)
        .says("the tag v1 points to");
    sandbox.git(&["tag", "-d", "v1"]);
    sandbox
        .pretag(&["seal", "v1"])
        .exits(2)
        .says("v1 is sealed at");
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    sandbox.shell("git clone -q --depth 1 file://$PWD ../shallow");
    sandbox
        .pretag(&["-C", "../shallow", "seal", "v2"])
        .exits(2)
        .says("shallow clone");
}

#[test]
fn check_finds_a_changed_record_or_verdict_and_minds_no_later_result() {
    let sandbox = sealed();
    let record = files_under(&sandbox.path(".pretag/records")).remove(0);
    let check = || sandbox.pretag(&["seal", "v1", "--check"]);
    sandbox.pretag(&["attest", "live", "--fail"]).exits(0);
    sandbox.pretag(&["record"]).exits(0);
    sandbox.commit();
    fs::write(
        &record,
        fs::read_to_string(&record).unwrap().replace('\n', "\r\n"),
    )
    .unwrap();
    check().exits(0);

    edit_json(&record, |record| record["by"] = "another".into());
    check().exits(1).says("has been changed");
    fs::write(&record, "{").unwrap();
    check().exits(1).says("damaged");
    fs::remove_file(&record).unwrap();
    check().exits(1).says("is gone");
    sandbox.git(&["checkout", "."]);
    edit_json(&sandbox.path(SEAL), |seal| {
        seal["lanes"][0]["state"] = "waived".into()
    });
    check()
        .exits(1)
        .says("live is sealed as waived, and is pass");
}

#[test]
fn a_damaged_or_newer_seal_is_an_error_that_names_it() {
    let sandbox = sealed();
    let sound = sandbox.read(SEAL);
    let cases = [
        (sound[..sound.len() / 2].to_owned(), "damaged"),
        (
            sound.replacen("\"version\": 1", "\"version\": 2", 1),
            "upgrade pretag",
        ),
        (sound.replace("\"v1\"", "\"v0\""), "does not fit its name"),
        (
            sound.replace("\"met\": true", "\"met\": false"),
            "contradicts",
        ),
    ];
    for (content, why) in cases {
        sandbox.write(SEAL, content);
        for command in [&["check"][..], &["record"], &["seal", "v2"]] {
            sandbox.pretag(command).exits(2).says(SEAL).says(why);
        }
    }
    sandbox.write(SEAL, format!("\u{feff}{}", sound.replace('\n', "\r\n")));
    sandbox.pretag(&["seal", "v1", "--check"]).exits(0);
}

#[test]
fn an_odd_tag_is_safe_as_a_file_and_on_the_page() {
    let sandbox = sealed();
    let tags = ["../../out", "@scope/pkg@1.0.0", "a|b<script>", "V1"];
    for tag in tags {
        sandbox.pretag(&["seal", tag]).exits(0);
        sandbox.pretag(&["seal", tag, "--check"]).exits(0);
    }
    assert_eq!(
        fs::read_dir(sandbox.path(".pretag/releases"))
            .unwrap()
            .count(),
        tags.len() + 1
    );
    assert!(
        !sandbox
            .read("docs/compatibility.md")
            .contains("a|b<script>")
    );
    sandbox.pretag(&["seal", "two\nlines"]).exits(2);
}

#[test]
fn as_of_and_the_seal_keep_a_verdict_that_has_aged() {
    let sandbox = Sandbox::new(&format!("{LIVE}max-age = '1d'"));
    sandbox.shell("pretag attest live --waive --note 'No {key} & <none>'; pretag record; rm -r pretag-receipts");
    let ago = |days| (Utc::now() - TimeDelta::days(days) + TimeDelta::hours(1)).to_rfc3339();
    edit_json(
        &files_under(&sandbox.path(".pretag/records"))[0],
        |record| record["finished"] = ago(10).into(),
    );
    sandbox.commit();
    let then = ago(10);
    sandbox.pretag(&["check"]).exits(1).says("max-age");
    sandbox
        .pretag(&["check", "--as-of", &ago(11)])
        .exits(1)
        .says("never recorded");
    sandbox
        .pretag(&["check", "--as-of", &then, "--notes"])
        .exits(0)
        .says("`No {key} & <none>`");
    sandbox
        .pretag(&["check", "--as-of", &then, "--status"])
        .exits(2);
    sandbox
        .pretag(&["check", "--as-of=yesterday"])
        .exits(2)
        .says("RFC 3339");
    sandbox.pretag(&["seal", "v1", "--as-of", &then]).exits(0);
    sandbox
        .pretag(&["seal", "v1", "--notes"])
        .says("as of")
        .says("was waived");
    sandbox.pretag(&["seal", "v1", "--check"]).exits(0);
}

#[test]
fn notes_hold_no_cut_output() {
    let sandbox = Sandbox::new(
        r#"
        [gates.a]
        policy = "must-record"
        steps = [{ run = 'echo "{\"a\": \"<$(seq -s, 300)>\"}"', expect = [{ contains = "absent" }] }]
        "#,
    );
    sandbox.run_and_commit(&[]);
    let notes = sandbox
        .pretag(&["check", "--notes"])
        .exits(0)
        .says("found no match")
        .stdout;
    assert!(!notes.contains(['…', '{', '}', '&']), "{notes}");
}

#[test]
fn a_seal_joins_the_bot_pr_and_counts_its_records() {
    let sandbox = Sandbox::new(LIVE);
    let hub = StandIn::start(&sandbox);
    let sandbox = hub.connect(sandbox);
    sandbox.shell("pretag run --out ../receipts; pretag record --pr ../receipts");
    sandbox.pretag(&["seal", "v1"]).exits(1);
    for _ in 0..2 {
        sandbox.pretag(&["seal", "v1", "--pr"]).exits(0);
    }
    assert_eq!(hub.pulls().len(), 1);
    assert_eq!(
        hub.git(&["rev-list", "--count", "main..pretag-records/main"]),
        "2"
    );
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    let first = sandbox.git(&["rev-parse", "HEAD"]);
    sandbox.commit();
    sandbox
        .pretag(&["seal", "v1", "--pr"])
        .exits(2)
        .says("is sealed at");
    hub.merge(1);
    sandbox.shell(&format!(
        "git reset -q --hard {first}; git pull -q origin main"
    ));
    sandbox.has_released(&["v1"]);
}

#[test]
fn a_version_1_seal_opens_whole() {
    let sample = project_path("fixtures/formats/v1/releases/v1.2.0.json");
    let sandbox = Sandbox::new(LIVE);
    sandbox.write(".pretag/releases/v1.2.0.json", fs::read(&sample).unwrap());
    let read = sandbox
        .pretag(&["seal", "v1.2.0", "--notes", "--format=json"])
        .exits(0)
        .json();
    for (field, value) in crate::support::read_json(&sample).as_object().unwrap() {
        assert_eq!(read["seal"][field], *value, "{field}");
    }
    sandbox.pretag(&["record"]).exits(0);
    assert!(sandbox.read("docs/compatibility.md").contains("v1.2.0"));
}
