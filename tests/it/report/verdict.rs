//! The verdict at the top of a report. `tests/browser` has how the page looks.

use std::fs;

use super::sample::{MARKUP, release, two_of_three};
use crate::support::Sandbox;

#[track_caller]
fn has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in: {text}");
    }
}

/// The page that this command writes, from its header on.
#[track_caller]
fn page(sandbox: &Sandbox, args: &[&str], exit: i32) -> String {
    sandbox
        .pretag(&[args, &["--html", "../page.html"]].concat())
        .exits(exit);
    sandbox
        .read("../page.html")
        .split_once("<header")
        .unwrap()
        .1
        .to_owned()
}

fn all_recorded() -> Sandbox {
    let sandbox = two_of_three();
    sandbox.pretag(&["run", "live/c"]).exits(0);
    sandbox.pretag(&["record"]).exits(0);
    sandbox.commit();
    sandbox
}

#[test]
fn text_and_summary_open_with_the_verdict_and_say_each_thing_once() {
    let sandbox = release().with_env("GITHUB_STEP_SUMMARY", "../summary.md");
    let text = sandbox.pretag(&["show", "--github"]).exits(0).stdout;
    assert!(
        text.starts_with("Not ready to tag (the working tree at "),
        "{text}"
    );
    has(
        &text,
        &[
            "5 of 14 lanes are in the way",
            "2/3 trials, spent 0.75",
            "resumes: the session id was lost",
        ],
    );
    assert!(!text.contains('`'), "{text}");
    for once in ["to contain", "no display here", "1 passed, 1 failed"] {
        assert_eq!(text.matches(once).count(), 1, "{once} in {text}");
    }
    assert!(text.find("\nsuite: fail").unwrap() < text.find("\naudit: fail").unwrap());

    let summary = sandbox.read("../summary.md");
    assert!(
        summary.starts_with("<h3>❌ Not ready to tag</h3>"),
        "{summary}"
    );
    let (opening, rest) = summary.split_once("</ul>").unwrap();
    assert_eq!(opening.matches("<li>").count(), 5);
    has(
        opening,
        &[
            "acme/relay",
            "1.4.0",
            "test resumes failed: the session id was lost",
        ],
    );
    has(
        rest,
        &[
            "✅ pass, 2/3 trials, spent 0.75",
            "agent 2.1.7",
            "Spent 0.75",
        ],
    );
}

#[test]
fn a_pass_with_a_failed_trial_is_exported_as_a_pass() {
    let sandbox = release();
    let chain = sandbox.receipt_folder("chain");
    let exports = ["--junit=../junit.xml", "--predicate=../predicate.json"];
    let shown = sandbox.pretag(&[&["show", chain.to_str().unwrap()][..], &exports].concat());
    let text = shown.exits(0).stdout;
    assert!(
        !text
            .split_once("chain passed")
            .unwrap()
            .1
            .contains("wanted"),
        "{text}"
    );
    let junit = sandbox.read("../junit.xml");
    assert!(
        junit.contains(r#"failures="0""#) && !junit.contains("wanted"),
        "{junit}"
    );
    has(
        &sandbox.read("../predicate.json"),
        &[r#""result": "PASSED""#],
    );
}

#[test]
fn a_failed_lane_shows_only_the_trial_that_decided() {
    let sandbox = Sandbox::new("[gates.a]\ntrials = { run = 3, pass = 2 }\nrun = 'exit 1'\n");
    sandbox.pretag(&["run"]).exits(1);
    let text = sandbox
        .pretag(&["show"])
        .says("0/2 trials passed, of 2 needed")
        .stdout;
    assert_eq!(text.matches("wanted").count(), 1, "{text}");
}

#[test]
fn check_writes_its_verdict_from_records_alone() {
    let sandbox = release();
    sandbox.pretag(&["record"]).exits(0);
    sandbox.commit();
    sandbox.git(&["tag", "v1.4.0-rc.1"]);
    has(
        &page(&sandbox, &["check", "HEAD"], 1),
        &["Wanted", "./repo/pretag-receipts/"],
    );
    fs::remove_dir_all(sandbox.path("pretag-receipts")).unwrap();
    let parts = [
        "<h1>Not ready to tag</h1>",
        "5 of 14 lanes are in the way",
        "acme/relay v1.4.0-rc.1",
        "Next: <code>pretag run --pending",
        "1 skipped: resumes failed",
        "<code>picker</code> was waived by Robin",
        "the last line",
        "2/3 trials",
        "Spent</dt> <dd>0.75",
        "is not at hand",
    ];
    has(&page(&sandbox, &["check", "HEAD"], 1), &parts);
}

#[test]
fn a_page_is_ready_only_where_check_is() {
    let sandbox = all_recorded();
    for command in ["show", "check"] {
        has(&page(&sandbox, &[command], 0), &["<h1>Ready to tag</h1>"]);
    }
    // Its record stands, but a reader cannot tell what the damaged receipt held.
    fs::write(
        sandbox.receipt_folder("live/a").join("report.html"),
        "edited",
    )
    .unwrap();
    has(
        &page(&sandbox, &["show"], 2),
        &["<h1>Not ready to tag</h1>", "may hold a fail"],
    );

    let sandbox = Sandbox::new("[gates.a]\nwhen = 'requested'\nrun = 'true'\n");
    has(
        &page(&sandbox, &["check"], 1),
        &["<h1>Not ready to tag</h1>", "nothing vouches"],
    );
}

#[test]
fn a_fail_from_another_folder_counts() {
    let sandbox = Sandbox::new("[gates.a]\nwatch = ['src']\nrun = 'test ! -e ../fails'\n");
    sandbox.pretag(&["run"]).exits(0);
    sandbox.pretag(&["record"]).exits(0);
    sandbox.write("../fails", "");
    sandbox.pretag(&["run", "--out", "../elsewhere"]).exits(1);
    sandbox.forget_journal();
    let page = page(&sandbox, &["show", "../elsewhere"], 0);
    assert!(
        page.contains("<h1>Not ready to tag</h1>") && !page.contains("Next:"),
        "{page}"
    );
}

#[test]
fn a_pass_that_cannot_count_says_why() {
    let sandbox = two_of_three();
    sandbox.write("src/app.txt", "two\n");
    sandbox.pretag(&["run"]).exits(0);
    let parts = [
        "3 of 3 lanes are in the way",
        "(pass) does not count: it ran with uncommitted changes",
    ];
    has(&page(&sandbox, &["show"], 0), &parts);
}

#[test]
fn receipts_of_other_content_get_the_verdict_of_their_commit() {
    let sandbox = two_of_three();
    let tested = sandbox.git(&["rev-parse", "--short=7", "HEAD"]);
    sandbox.write("src/app.txt", "two\n");
    for _uncommitted_and_committed in 0..2 {
        let shown = sandbox
            .pretag(&["show"])
            .exits(0)
            .says("for the tested commit");
        shown
            .says(&format!("(commit {tested}). 1 of 3 lanes is in the way"))
            .says("missing live/c");
        sandbox.commit();
    }
}

#[test]
fn without_their_config_receipts_are_shown_with_no_verdict() {
    let sandbox = all_recorded();
    let own = fs::read_to_string(sandbox.receipt_folder("live/a").join("report.html")).unwrap();
    has(&own, &["covers only what ran"]);
    sandbox.write("pretag.toml", "[gates");
    sandbox
        .pretag(&["show"])
        .exits(0)
        .says("there is no verdict")
        .says("covers only what ran");

    let other = Sandbox::new("[gates.other]\nrun = 'true'\n");
    let receipts = sandbox.path("pretag-receipts");
    has(
        &page(&other, &["show", receipts.to_str().unwrap()], 0),
        &["covers only what ran"],
    );
}

#[test]
fn what_a_record_says_stays_text() {
    let sandbox = Sandbox::new("[gates.a]\nchecklist = ['x']\n");
    sandbox
        .pretag(&[
            "attest", "a", "--waive", "--by", "<script>", "--note", MARKUP,
        ])
        .exits(0);
    sandbox.pretag(&["record"]).exits(0);
    fs::remove_dir_all(sandbox.path("pretag-receipts")).unwrap();
    sandbox.git(&["tag", "<script>"]);
    let page = page(&sandbox, &["check"], 0);
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script") && !page.contains("<img"));
}

#[test]
fn a_page_names_the_signer_and_shows_another_name_as_a_claim() {
    let config = "[trust]\nsigners = 'signers'\n[gates.a]\nevidence = 'signed'\nwatch = ['src']\nrun = 'true'\n";
    let sandbox = Sandbox::new(config);
    sandbox.make_key("alice");
    sandbox.write("signers", format!("alice {}", sandbox.read("../alice.pub")));
    sandbox.commit();
    sandbox.pretag(&["run"]).exits(0);
    has(
        &page(&sandbox, &["show"], 0),
        &["<h1>Not ready to tag yet</h1>", "pretag record --sign"],
    );
    sandbox.pretag(&["record", "--sign-key=../alice"]).exits(0);
    let parts = [
        "Signed by</dt> <dd>alice",
        "alice (signed), claiming to be Test Maintainer",
    ];
    has(&page(&sandbox, &["show"], 0), &parts);

    fs::remove_dir_all(sandbox.path(".pretag/signatures")).unwrap();
    let page = page(&sandbox, &["check"], 1);
    assert!(
        page.contains("badge untrusted") && !page.contains("(signed)"),
        "{page}"
    );
}

#[test]
fn a_cancelled_lane_lines_up_with_the_others() {
    let sandbox = two_of_three();
    let file = sandbox.receipt_folder("live/b").join("receipt.json");
    let mut receipt = crate::support::read_json(&file);
    receipt["outcome"] = "cancelled".into();
    receipt["reason"] = serde_json::json!({ "kind": "signal", "message": "stopped" });
    fs::write(file, receipt.to_string()).unwrap();
    sandbox
        .pretag(&["show"])
        .says("  pass      live/a")
        .says("  cancelled live/b");
}
