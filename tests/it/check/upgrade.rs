//! Records with a `v1` fingerprint that missed the text around a table.

use std::path::PathBuf;

use super::{record, run, toggled, verdict};
use crate::records::{edit_json, records};
use crate::support::{Sandbox, files_under, read_json};

pub const TARGET: &str = "[[targets]]\nkind = 'table'\nfile = 'README.md'\nrow = { Gate = '{{ id }}' }\n\
                          set = { Result = '{{ status }}' }\nwords = { stale = 'outdated' }";
const TABLE: &str = "| Gate | Result |\n|-|-|\n";
const PAIRS: &str = ".pretag/fingerprints";

/// Commits a README with text beside its table, and returns the first lane's `v1` fingerprint.
pub fn add_readme(sandbox: &Sandbox) -> String {
    sandbox.write("README.md", TABLE);
    let plan = sandbox.pretag(&["plan", "--format", "json"]).json();
    sandbox.write("README.md", format!("Install it.\n\n{TABLE}"));
    sandbox.commit();
    plan["lanes"][0]["fingerprint"].as_str().unwrap().to_owned()
}

/// Each result is recorded at a commit of its own, as a release that knew only `v1` left it.
fn with_v1_records(passes: &[bool]) -> Sandbox {
    // `twin` has the same `v1` as `live`, and does not watch the README.
    let twin = format!("[gates.twin]\n{}\nwatch = ['src']", super::TOGGLED);
    let sandbox = toggled(&format!("{twin}\n{TARGET}"));
    let v1 = add_readme(&sandbox);
    sandbox.pretag(&["run", "twin"]).exits(0);
    for passes in passes {
        run(&sandbox, *passes);
        record(&sandbox);
    }
    for path in records(&sandbox) {
        edit_json(&path, |record| record["fingerprint"] = v1.as_str().into());
    }
    std::fs::remove_dir_all(sandbox.path("pretag-receipts")).unwrap();
    sandbox.commit();
    sandbox
}

fn pairs(sandbox: &Sandbox) -> Vec<PathBuf> {
    files_under(&sandbox.path(PAIRS))
}

/// Makes a shallow clone at `../clone`, and gives its verdict.
fn shallow_verdict(sandbox: &Sandbox) -> String {
    let _ = std::fs::remove_dir_all(sandbox.outside("clone"));
    let origin = format!("file://{}", sandbox.path("").display());
    sandbox.git(&["clone", "-q", "--depth=1", &origin, "../clone"]);
    verdict(sandbox, &["-C", "../clone", "HEAD"])
}

#[test]
fn it_is_fresh_by_its_commit_or_by_a_stored_pair_and_by_nothing_else() {
    let sandbox = with_v1_records(&[true]);
    assert_eq!(verdict(&sandbox, &["HEAD"]), "pass pass: ready");
    sandbox.pretag(&["record", "--check"]).exits(0);
    assert_eq!(shallow_verdict(&sandbox), "stale pass: not ready");
    (sandbox.pretag(&["-C", "../clone", "check"]))
        .says("run `pretag record` once in a full clone")
        .says("Next: git fetch --unshallow && pretag record");

    record(&sandbox);
    assert_eq!(pairs(&sandbox).len(), 1);
    sandbox.pretag(&["record"]).says("Nothing changed");
    assert_eq!(shallow_verdict(&sandbox), "pass pass: ready");
    (sandbox.pretag(&["-C", "../clone", "record", "--check"])).exits(0);

    sandbox.edit("README.md", "Install", "Remove");
    record(&sandbox);
    assert!(sandbox.read("README.md").contains("outdated"));
    (sandbox.pretag(&["check"]).exits(1)).says("changed since: README.md");
    assert_eq!(shallow_verdict(&sandbox), "stale pass: not ready");
}

#[test]
fn missed_content_that_changed_or_went_before_the_upgrade_makes_it_stale() {
    for (old, new) in [("Install", "Remove"), ("Install it.\n\n", "")] {
        let sandbox = with_v1_records(&[true]);
        sandbox.edit("README.md", old, new);
        sandbox.commit();
        assert_eq!(verdict(&sandbox, &["HEAD"]), "stale pass: not ready");
        record(&sandbox);
        assert_eq!(shallow_verdict(&sandbox), "stale pass: not ready");
    }
}

#[test]
fn a_record_says_that_v1_missed_nothing_if_its_run_would_have_known() {
    for (release, expected) in [("0.1.0", None), ("0.2.0", Some(true))] {
        let sandbox = toggled("");
        run(&sandbox, true);
        let receipt = sandbox.receipt_folder("live").join("receipt.json");
        edit_json(&receipt, |receipt| receipt["pretag"] = release.into());
        record(&sandbox);
        let record = read_json(&records(&sandbox)[0]);
        assert_eq!(record["v1_missed_nothing"].as_bool(), expected, "{release}");
    }
}

#[test]
fn the_commit_of_a_record_whose_v1_missed_nothing_is_not_examined() {
    let sandbox = with_v1_records(&[true]);
    // The mark is untrue here, so the verdict would be stale if the commit were examined.
    for path in records(&sandbox) {
        edit_json(&path, |record| record["v1_missed_nothing"] = true.into());
    }
    sandbox.edit("README.md", "Install it.\n\n", "");
    sandbox.commit();
    assert_eq!(verdict(&sandbox, &["HEAD"]), "pass pass: ready");
}

#[test]
fn a_fail_without_proof_does_not_leave_an_older_pass_standing() {
    let sandbox = with_v1_records(&[true, false]);
    assert_eq!(verdict(&sandbox, &[]), "fail pass: not ready");
    let fail = (records(&sandbox).into_iter()).find(|path| read_json(path)["outcome"] == "fail");
    edit_json(&fail.unwrap(), |it| it["commit"] = "1".repeat(40).into());
    assert_eq!(verdict(&sandbox, &[]), "stale pass: not ready");
    run(&sandbox, true);
    record(&sandbox);
    assert_eq!(verdict(&sandbox, &[]), "pass pass: ready");
}

#[test]
fn a_damaged_pair_is_an_error_that_names_it() {
    let sandbox = with_v1_records(&[true]);
    record(&sandbox);
    let pair = pairs(&sandbox).remove(0);
    let path = format!("{PAIRS}/{}", pair.file_name().unwrap().display());
    let sound = sandbox.read(&path);
    sandbox.write(&path, format!("\u{feff}{}", sound.replace('\n', "\r\n")));
    assert_eq!(verdict(&sandbox, &[]), "pass pass: ready");
    for (damaged, why) in [
        (sound[..40].to_owned(), "damaged"),
        (sound.replace("v2:", "v2:0"), "does not fit its name"),
        (sound.replace(": 1,", ": 2,"), "upgrade pretag"),
    ] {
        sandbox.write(&path, damaged);
        sandbox.commit();
        for args in [&["check"][..], &["check", "HEAD"], &["record"]] {
            sandbox.pretag(args).exits(2).says(&path).says(why);
        }
    }
}
