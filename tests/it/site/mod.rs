//! `pretag site`: what it writes, and where it refuses to.

#[allow(dead_code, reason = "shared with the browser tests and the benchmark")]
mod history;

use std::collections::BTreeMap;

use quick_xml::events::Event;
use regex::Regex;
use serde_json::{Value, json};

use crate::support::{PRETAG, Ran, Sandbox, files_under, read_json};
use crate::targets::shipping::Shipping;
use history::History;

const MARKUP: &str = "<script>alert(1)</script>\"'&]]>";

fn build(sandbox: &Sandbox) -> Ran {
    sandbox.pretag(&["site", "--out", "../site"])
}

fn site_json(sandbox: &Sandbox, path: &str) -> Value {
    read_json(&sandbox.outside("site").join(path))
}

fn contents(sandbox: &Sandbox, folder: &str) -> BTreeMap<String, String> {
    let root = sandbox.outside(folder);
    let files = files_under(&root).into_iter().map(|file| {
        let path = file.strip_prefix(&root).unwrap().display().to_string();
        (path, std::fs::read_to_string(file).unwrap())
    });
    files.collect()
}

fn feed_titles(sandbox: &Sandbox) -> Vec<String> {
    let feed = sandbox.read("../site/feed.xml");
    let titles = Regex::new("<title>(.*)</title>").unwrap();
    let found = titles.captures_iter(&feed).skip(1);
    found.map(|title| title[1].to_owned()).collect()
}

/// Every link within the site leads to a file, and to an anchor in it.
fn assert_links_hold(sandbox: &Sandbox) {
    let site = contents(sandbox, "site");
    let links = Regex::new(r##"href="(\.\./)?([^"#:]*)(?:#([^"]*))?""##).unwrap();
    for (path, text) in &site {
        for link in links.captures_iter(text) {
            let page = if link[2].is_empty() { path } else { &link[2] };
            let target = site
                .get(page)
                .unwrap_or_else(|| panic!("{path}: {}", &link[0]));
            if let Some(anchor) = link.get(3) {
                let id = format!("id=\"{}\"", anchor.as_str());
                assert!(target.contains(&id), "{path}: {}", &link[0]);
            }
        }
    }
}

#[test]
fn a_version_passes_only_if_every_lane_passes_on_it() {
    let mut history = History::new();
    history.seal("v1.9.0", 1);
    history.test(1, "2.9.0", None);
    history.test(1, "2.10.0", Some("broke"));
    history.result(1, "chat", "2.11.0", Some("broke"));
    history.seal("v1.10.0", 2);
    history.test(2, "2.10.0", None);
    history.result(2, "chat", "2.11.0", None);
    let sandbox = history.sandbox;
    sandbox.commit();
    build(&sandbox).exits(0).says("index.html");
    assert_eq!(
        site_json(&sandbox, "support.json"),
        json!({ "releases": [
            { "tag": "v1.10.0", "tools": { "cli": { "2.10.0": "pass", "2.11.0": "partial" } } },
            { "tag": "v1.9.0", "tools": { "cli": { "2.9.0": "pass", "2.10.0": "fail", "2.11.0": "fail" } } },
        ] })
    );
    assert_eq!(
        site_json(&sandbox, "badges/cli.json"),
        json!({ "schemaVersion": 1, "label": "cli", "message": "works with 2.10.0", "color": "1a7f37" })
    );
    assert_links_hold(&sandbox);
    assert!(
        !contents(&sandbox, "site")
            .values()
            .any(|text| text.contains("Test Maintainer"))
    );
}

#[test]
fn the_feed_tells_of_breaks_and_of_each_kind_of_fix() {
    let mut history = History::new();
    history.seal("v1.0.0", 1);
    history.seal("v1.0.1", 1);
    history.test(1, "2.0.0", None);
    history.test(1, "2.1.0", Some("broke"));
    history.test(1, "2.2.0", None);
    history.test(1, "2.3.0", Some("broke"));
    history.test(1, "2.4.0", Some("broke"));
    history.test(2, "2.4.0", None);
    history.seal("v1.1.0", 2);
    history.test(2, "2.5.0", Some("outage"));
    history.test(2, "2.5.0", None);
    history.test(2, "1.0.0", Some("too old"));
    history.test(2, "1.1.0", Some("too old"));
    history.sandbox.commit();
    build(&history.sandbox).exits(0);
    assert_eq!(
        feed_titles(&history.sandbox),
        [
            "Break: v1.1.0 fails with cli 1.1.0",
            "Fix: v1.1.0 works with cli 2.5.0",
            "Break: v1.1.0 fails with cli 2.5.0",
            "Fix: v1.1.0 works with cli 2.4.0",
            "Break: v1.0.1, v1.0.0 fail with cli 2.3.0",
            "Fix: v1.0.1, v1.0.0 work with cli 2.2.0",
            "Break: v1.0.1, v1.0.0 fail with cli 2.1.0",
        ]
    );

    // A reader must not be told again of a break that a later run only confirms.
    let before = history.sandbox.read("../site/feed.xml");
    history.test(1, "2.3.0", Some("still"));
    history.sandbox.commit();
    build(&history.sandbox).exits(0);
    assert_eq!(history.sandbox.read("../site/feed.xml"), before);
}

#[test]
fn only_committed_records_count_and_every_clone_gives_the_same_bytes() {
    let project = Shipping::new("", &[]);
    build(&project).exits(0);
    project.shows("../site/index.html", "No release has been sealed yet");
    project.shows("../site/badges/cli.svg", "no release yet");
    assert_eq!(
        site_json(&project, "support.json"),
        json!({ "releases": [] })
    );

    project.develop("1.0.0", "breaks 2.1.0");
    project.ship("v1.0.0", "2.0.0");
    project.run_on("2.1.0", &[]).exits(1);
    project.pretag(&["record"]).exits(0);
    build(&project).exits(0).says("not committed");
    project.shows(
        "../site/badges/cli.svg",
        "<title>cli: works with 2.0.0</title>",
    );
    project
        .pretag(&["attest", "e2e", "--waive", "--note", "later"])
        .exits(0);
    project.record();
    build(&project).exits(0).never_says("not committed");
    project.shows(
        "../site/badges/cli.svg",
        "works with 2.0.0, fails with 2.1.0",
    );

    let origin = format!("file://{}", project.path("").display());
    project.git(&["clone", "-q", "--depth=1", "--no-tags", &origin, "../other"]);
    let mut in_clone = project.command(PRETAG);
    Ran::of(in_clone.args(["-C", "../other", "site", "--out", "../again"])).exits(0);
    assert_eq!(contents(&project, "again"), contents(&project, "site"));
}

#[test]
fn a_folder_with_anything_else_is_refused_and_left_alone() {
    let mut history = History::new();
    history.seal("v1.0.0", 1);
    let sandbox = history.sandbox;
    sandbox.commit();
    sandbox.write("../site/index.html", "mine");
    build(&sandbox).exits(2).says("it holds index.html");
    assert_eq!(contents(&sandbox, "site").len(), 1);
    sandbox.shell("rm ../site/index.html");

    for (change, undo) in [
        ("touch CNAME", "rm CNAME"),
        ("touch badges/mine.svg", "rm badges/mine.svg"),
        ("mkdir .git", "rmdir .git"),
        ("echo edited >> index.html", "rm index.html"),
        ("mv badges ../moved; ln -s ../moved badges", "rm badges"),
    ] {
        build(&sandbox).exits(0);
        sandbox.shell(&format!("cd ../site; {change}"));
        let before = contents(&sandbox, "site");
        build(&sandbox).exits(2).says("did not write");
        assert_eq!(contents(&sandbox, "site"), before);
        sandbox.shell(&format!("cd ../site; {undo}"));
    }

    sandbox.git(&["rm", "-q", ".pretag/releases/v1.0.0.json"]);
    sandbox.commit();
    build(&sandbox).exits(0);
    assert!(!sandbox.outside("site/releases/v1.0.0.html").exists());
}

#[test]
fn hostile_text_stays_text_in_every_file_and_file_name() {
    let config = "[tools.release]\nversion = 'echo 1.0.0'\ntrack = 'minor'\n\
                  [gates.a]\ntools = ['release']\npolicy = 'must-record'\ndescription = '<i>'\n\
                  [[gates.a.steps]]\nrun = 'cat src/app.txt'\nexpect = [{ contains = 'absent' }]\n";
    let sandbox = Sandbox::new(config);
    sandbox.write("src/app.txt", format!("{MARKUP}\x1b[31m\x01\n"));
    sandbox.commit();
    sandbox.pretag(&["run"]).exits(1);
    sandbox.pretag(&["record"]).exits(0);
    sandbox.commit();
    for tag in ["<b>/x\"&'-v2.0.0", "V1.0.0", "v1.0.0", "con"] {
        sandbox.pretag(&["seal", tag]).exits(0);
        sandbox.commit();
    }
    sandbox
        .pretag(&["site", "--out", "../site", "--name", MARKUP])
        .exits(0);

    let site = contents(&sandbox, "site");
    let mut names: Vec<_> = site.keys().map(|path| path.to_lowercase()).collect();
    names.sort();
    names.dedup();
    assert_eq!(names.len(), 12, "{names:?}");
    let plain_path = Regex::new(r"^(badges/|releases/)?[\w.-]+$").unwrap();
    for (path, text) in &site {
        assert!(
            plain_path.is_match(path) && !path.contains("con."),
            "{path}"
        );
        if path.ends_with(".json") {
            serde_json::from_str::<Value>(text).unwrap();
            continue;
        }
        for markup in ["<script", "<b>/x", "</b> <i>", "\x1b", "\x01"] {
            assert!(!text.contains(markup), "{markup} in {path}");
        }
        if path.ends_with(".svg") || path.ends_with(".xml") {
            let mut reader = quick_xml::Reader::from_str(text);
            while reader.read_event().unwrap() != Event::Eof {}
        }
    }
    assert!(site["badges/release.svg"].contains("&lt;b&gt;/x"));
    assert_links_hold(&sandbox);
}

#[test]
fn releases_with_the_same_content_do_not_repeat_long_evidence() {
    let mut history = History::new();
    history.seal("v1.0.0", 1);
    history.seal("v1.0.1", 1);
    for minor in 0..101 {
        history.test(1, &format!("2.{minor}.0"), None);
    }
    history.sandbox.commit();
    build(&history.sandbox).exits(0);
    let site = contents(&history.sandbox, "site");
    assert!(site["releases/v1.0.0.html"].contains("cli 2.50.0"));
    assert!(!site["releases/v1.0.1.html"].contains("cli 2.50.0"));
    assert_links_hold(&history.sandbox);
}
