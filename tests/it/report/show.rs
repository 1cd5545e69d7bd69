use std::fs;

use super::sample::{MARKUP, many_lanes, three_lanes};
use crate::support::{KEY, Sandbox};

#[test]
fn a_reviewer_sees_the_verdict_and_wanted_beside_found() {
    let sandbox = three_lanes();
    let shown = sandbox
        .pretag(&["show"])
        .exits(0)
        .never_says(KEY)
        .never_says("\x1b")
        .never_says("##[error]");
    assert!(
        shown.stdout.starts_with("Not ready to tag")
            && shown.stdout.contains("\n1 of 3 lanes failed\n"),
        "{}",
        shown.stdout
    );
    shown
        .says("wanted")
        .says("is good")
        .says("missing-secret")
        .says("agent 2.1.7")
        .says("API_KEY (1)")
        .says("a credential file");

    let json = sandbox.pretag(&["show", "--format", "json"]).exits(0);
    assert_eq!(
        json.json()["counts"],
        serde_json::json!({ "fail": 1, "blocked": 1, "pass": 1 })
    );
    assert_eq!(json.lane("live/bad")["reason"]["kind"], "expectation");
}

#[test]
fn the_page_has_the_evidence_as_text() {
    let sandbox = three_lanes();
    sandbox.pretag(&["show", "--html", "out/all.html"]).exits(0);
    let own = fs::read_to_string(sandbox.receipt_folder("live/bad").join("report.html")).unwrap();
    for page in [sandbox.read("out/all.html"), own] {
        let escaped = MARKUP.replace('<', "&lt;").replace('>', "&gt;");
        for part in [
            "Wanted",
            "call &lt;b&gt;",
            &escaped,
            "var(--c2);\">green",
            "<mark>[REDACTED:API_KEY]",
            "summary.json",
        ] {
            assert!(page.contains(part), "{part} is not in {page}");
        }
        assert!(!page.contains("<script") && !page.contains(KEY));
    }
}

#[test]
fn the_page_shows_both_ends_of_a_long_log() {
    let sandbox = many_lanes(1, "seq 1000000 1030000");
    let page = fs::read_to_string(sandbox.receipt_folder("many/000").join("report.html")).unwrap();
    assert!(
        page.contains(">1000001\n") && page.contains(">1029999\n") && !page.contains("1010000")
    );
    assert!(page.contains("KiB) left out here"));
}

#[test]
fn an_attestation_says_who_and_why() {
    let sandbox = Sandbox::new("[gates.modal]\nchecklist = ['Esc closes the picker']\n");
    sandbox.pretag(&[
        "attest",
        "modal",
        "--pass",
        "--note",
        "no <display>",
        "--by",
        "Robin",
    ]);
    sandbox
        .pretag(&["show", "--html", "r.html"])
        .exits(0)
        .says("modal passed")
        .says("by Robin");
    let page = sandbox.read("r.html");
    for part in [
        "Attested by Robin",
        "no &lt;display&gt;",
        "Esc closes the picker",
    ] {
        assert!(page.contains(part), "{part}");
    }
}

#[test]
fn a_pass_does_not_hide_the_fail_before_it() {
    let sandbox = many_lanes(1, "test -e ../ready");
    fs::write(sandbox.outside("ready"), "").unwrap();
    sandbox.pretag(&["run"]).exits(0);
    let shown = sandbox
        .pretag(&["show", "--html", "r.html", "--predicate", "p.json"])
        .exits(0);
    shown
        .says("many/000 passed")
        .says("Passed after failing on the same content");
    assert!(sandbox.read("r.html").contains("Other attempts"));
    assert!(sandbox.read("p.json").contains(r#""result": "WARNED""#));
}

#[test]
fn a_damaged_receipt_is_named_and_nothing_looks_complete() {
    let sandbox = many_lanes(2, "echo fine");
    fs::write(
        sandbox.receipt_folder("many/001").join("report.html"),
        "edited",
    )
    .unwrap();
    let shown = sandbox.pretag(&["show", "--statement", "s.json"]).exits(2);
    shown
        .says("does not match")
        .says("The evidence is incomplete")
        .says("many/000")
        .says("s.json was not written");
    assert!(!sandbox.path("s.json").exists());
}

#[test]
fn nothing_to_show_is_an_error() {
    let sandbox = Sandbox::empty();
    sandbox.pretag(&["show"]).exits(2).says("pretag run");
    sandbox.pretag(&["show", "."]).exits(2).says("no receipt");
}

#[test]
fn the_job_summary_and_annotations_keep_to_githubs_limits() {
    let sandbox = many_lanes(13, r#"printf "<b>@all</b>\n\n::error::forged\n"; exit 1"#);
    let summary = sandbox.outside("summary.md");
    fs::write(&summary, "earlier\n").unwrap();
    let sandbox = sandbox
        .with_env("GITHUB_ACTIONS", "true")
        .with_env("GITHUB_STEP_SUMMARY", summary.to_str().unwrap());
    let shown = sandbox
        .pretag(&["show", "--github"])
        .exits(0)
        .says("::error title=4 more lanes::many/009%0A");
    let output = shown.output();
    assert_eq!(
        output
            .lines()
            .filter(|line| line.trim_start().starts_with("::"))
            .count(),
        10
    );
    let summary = fs::read_to_string(summary).unwrap();
    assert!(summary.starts_with("earlier\n") && summary.contains("13 of 13 lanes are in the way"));
    assert!(
        summary.contains("&lt;b&gt;@all&lt;/b&gt;&#10;&#10;"),
        "{summary}"
    );
}

#[test]
fn a_job_summary_that_would_be_dropped_is_shortened() {
    let sandbox = many_lanes(3, "exit 1");
    for folder in sandbox.receipt_folders() {
        let mut receipt = crate::support::read_json(&folder.join("receipt.json"));
        receipt["failure"] = "<".repeat(100_000).into();
        fs::write(folder.join("receipt.json"), receipt.to_string()).unwrap();
    }
    let sandbox = sandbox.with_env("GITHUB_STEP_SUMMARY", "summary.md");
    sandbox.pretag(&["show", "--github"]).exits(0);
    let summary = sandbox.read("summary.md");
    assert!(
        summary.len() < 1 << 20 && summary.contains("Shortened") && summary.contains("many/002")
    );
}

#[test]
fn the_page_has_terminal_screens_and_a_judges_answers() {
    let sandbox = Sandbox::new(
        r#"
        [judge]
        run = '''echo '{"criteria":[{"id":1,"met":false,"reason":"It is <empty>.","quote":"TODO"}]}' '''

        [[gates.ui.steps]]
        name = "picker"
        run = 'printf "\033[7mone\033[0m ready"; read -r _'
        terminal = { script = [{ wait = "ready" }, { snapshot = "menu" }, { press = "enter" }] }

        [[gates.ui.steps]]
        name = "write"
        run = "echo TODO"
        expect = [{ rubric = ["Is filled in"] }]
        "#,
    );
    sandbox.pretag(&["run"]).exits(1);
    let shown = sandbox.pretag(&["show", "--html", "r.html"]).exits(0);
    shown
        .says("Judged by a model: ui")
        .says("Is filled in: It is <empty>.");
    let page = sandbox.read("r.html");
    for part in [
        "screen: menu",
        "background:var(--c7);\">one",
        "The model says: It is &lt;empty&gt;.",
        "<blockquote>TODO",
    ] {
        assert!(page.contains(part), "{part} is not in {page}");
    }
}
