use std::fs;

use quick_xml::events::Event;
use serde_json::json;

use super::sample::{many_lanes, three_lanes};
use crate::support::{Sandbox, read_json};

#[test]
fn junit_is_well_formed_and_only_a_pass_is_bare() {
    let sandbox = three_lanes();
    sandbox.pretag(&["show", "--junit", "junit.xml"]).exits(0);
    let xml = sandbox.read("junit.xml");
    assert!(
        xml.starts_with("<?xml") && !xml.contains(['\x1b', '\x01']),
        "{xml}"
    );
    assert!(xml.contains(r#"tests="3" failures="1" errors="1" skipped="0""#));
    let mut reader = quick_xml::Reader::from_str(&xml);
    let mut elements = Vec::new();
    loop {
        match reader.read_event().unwrap() {
            Event::Start(start) => elements.push(start.name().0.escape_ascii().to_string()),
            Event::Eof => break,
            _ => {}
        }
    }
    assert_eq!(
        elements.join(" "),
        "testsuites testsuite testcase failure testcase testcase error"
    );
}

#[test]
fn the_zip_is_reproducible_and_can_be_read_again() {
    let sandbox = three_lanes();
    let first = sandbox.pretag(&["show", "--zip", "../one.zip"]).exits(0);
    fs::remove_dir_all(sandbox.path("pretag-receipts")).unwrap();
    let second = sandbox
        .pretag(&["show", "../one.zip", "--zip", "../two.zip"])
        .exits(0);
    assert_eq!(first.stdout, second.stdout);
    let bytes = |name| fs::read(sandbox.outside(name)).unwrap();
    assert!(bytes("one.zip") == bytes("two.zip"));
}

#[test]
fn only_a_pass_is_passed_in_a_statement() {
    let sandbox = three_lanes();
    let statement = |lanes: &[&str]| {
        let folders: Vec<_> = lanes
            .iter()
            .map(|lane| sandbox.receipt_folder(lane))
            .collect();
        let mut args = vec![
            "show",
            "--statement",
            "../s.json",
            "--predicate",
            "../p.json",
        ];
        args.extend(folders.iter().map(|folder| folder.to_str().unwrap()));
        sandbox.pretag(&args).exits(0);
        let statement = read_json(&sandbox.outside("s.json"));
        assert_eq!(
            statement["predicate"],
            read_json(&sandbox.outside("p.json"))
        );
        statement
    };
    let passed = statement(&["live/good"]);
    assert_eq!(passed["predicate"]["result"], "PASSED");
    assert_eq!(
        passed["subject"][0]["digest"]["gitCommit"],
        sandbox.git(&["rev-parse", "HEAD"])
    );
    for other in ["live/bad", "live/keyless"] {
        let predicate = &statement(&["live/good", other])["predicate"];
        assert_eq!(predicate["result"], "FAILED");
        assert_eq!(predicate["passedTests"], json!(["live/good"]));
        assert_eq!(predicate["failedTests"], json!([other]));
    }
    sandbox.pretag(&["attest", "live/bad", "--waive", "--note", "known"]);
    assert_eq!(
        statement(&["live/good", "live/bad"])["predicate"]["result"],
        "WARNED"
    );
}

#[test]
fn a_statement_speaks_of_one_commit_as_it_was_committed() {
    let refused = |sandbox: &Sandbox| {
        sandbox
            .pretag(&["show", "--statement", "../s.json"])
            .exits(2)
    };
    let sandbox = many_lanes(2, "true");
    sandbox.write("src/app.txt", "two\n");
    sandbox.pretag(&["run", "many/000"]).exits(0);
    refused(&sandbox).says("many/000 ran with uncommitted changes");
    sandbox.commit();
    sandbox.pretag(&["run", "many/000"]).exits(0);
    refused(&sandbox).says("ran on 2 commits");
}

#[test]
fn a_pass_on_one_version_hides_no_fail_on_another() {
    let sandbox = crate::support::Sandbox::new(
        r#"
        [tools.lib]
        version = 'echo "$LIB"'
        versions = "echo 1.0.0; echo 2.0.0"

        [gates.peer]
        tools = ["lib"]
        pass-env = ["LIB"]
        run = 'test "$LIB" = 2.0.0'
        "#,
    );
    sandbox.shell("LIB=1.0.0 pretag run || true; LIB=2.0.0 pretag run");
    let export = ["show", "--junit", "../junit.xml", "--html", "../page.html"];
    sandbox
        .pretag(&export)
        .says("1 of 2 lanes failed")
        .says("peer with lib 1.0.0: fail");
    let junit = sandbox.read("../junit.xml");
    assert!(junit.contains(r#"tests="2" failures="1""#) && junit.contains("peer with lib 2.0.0"));
    assert!(
        sandbox
            .read("../page.html")
            .contains("<span>peer with lib 1.0.0</span>")
    );
}
