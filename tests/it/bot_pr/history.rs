//! What people do to the base, the branch and the pull request between two runs.

use super::{BRANCH, CONFIG, MATRIX, World};
use crate::standin::Fault;
use crate::support::Sandbox;

const TABLE: &str = r#"
[[targets]]
kind = "table"
file = "README.md"
row = { Client = "{{ name }}" }
set = { Status = "{{ status }}" }
"#;

fn with_table() -> World {
    let sandbox = Sandbox::new(&format!("{CONFIG}{TABLE}"));
    let rows = "| a | ? | one |\n| b | ? | two |\n| c | ? | three |\n";
    sandbox.write(
        "README.md",
        format!("Intro\n\n| Client | Status | Notes |\n|---|---|---|\n{rows}"),
    );
    sandbox.commit();
    World::around(sandbox)
}

#[test]
fn a_moved_base_is_never_reverted_even_in_the_row_that_was_written() {
    let world = with_table();
    world.propose("a");
    world.edit("main", "README.md", |page| page.replace("one", "ONE"));
    world.edit("main", "new.txt", |_| "new".into());
    world.propose("b");
    let parents = world.hub.git(&["rev-list", "--parents", "-1", BRANCH]);
    assert!(parents.ends_with(&world.hub.git(&["rev-parse", "main"])));
    world.hub.merge(1);
    assert!(
        world
            .file("main", "README.md")
            .contains("| a | pass | ONE |\n| b | pass | two |")
    );
    assert_eq!(world.file("main", "new.txt"), "new");
    world.assert_nothing_forced();
}

#[test]
fn a_persons_commit_survives_also_in_a_target_that_the_base_changed_too() {
    let world = with_table();
    world.propose("a");
    world.edit(BRANCH, "README.md", |page| {
        page.replace("Intro", "Reviewed")
    });
    world.edit(BRANCH, "NOTES.md", |_| "mine".into());
    world.edit("main", "README.md", |page| page.replace("two", "TWO"));
    world.propose("b");
    let page = world.file(BRANCH, "README.md");
    assert!(
        page.starts_with("Reviewed") && page.contains("| b | pass | TWO |"),
        "{page}"
    );
    assert_eq!(world.file(BRANCH, "NOTES.md"), "mine");
}

#[test]
fn a_persons_conflict_stops_the_recorder_and_is_named() {
    for path in ["README.md", "src/app.txt"] {
        let world = with_table();
        world.propose("a");
        world.edit(BRANCH, path, |text| format!("mine {text}"));
        world.edit("main", path, |text| format!("theirs {text}"));
        let tip = world.hub.git(&["rev-parse", BRANCH]);
        world.run("b");
        world
            .record("b")
            .exits(2)
            .says(&format!("{path}: a person's change"));
        assert_eq!(world.hub.git(&["rev-parse", BRANCH]), tip);
    }
}

#[test]
fn after_a_merge_or_a_squash_the_next_pull_request_holds_only_what_is_new() {
    for squash in [false, true] {
        let world = World::new(CONFIG);
        world.propose("a");
        if squash {
            world.hub.squash(1)
        } else {
            world.hub.merge(1)
        }
        world.record("a").exits(0).says("Nothing changed");
        world.edit("main", MATRIX, |page| {
            page.replace("# Compatibility", "# Support")
        });
        world.propose("b").says("Pull request #2");
        assert!(world.hub.pulls()[1].body.contains("1 result:"));
        world.hub.merge(2);
        assert_eq!(world.records("main"), ["a", "b"]);
        assert!(world.file("main", MATRIX).starts_with("# Support"));
        world.assert_nothing_forced();
    }
}

#[test]
fn rejected_records_do_not_come_back_not_even_from_their_receipts() {
    for branch_deleted in [false, true] {
        let world = with_table();
        world.propose("a");
        world.hub.close(1);
        if branch_deleted {
            world.hub.git(&["branch", "-D", BRANCH]);
        }
        world
            .record("a")
            .exits(0)
            .says("rejected in an earlier pull request");
        assert!(world.hub.open_pulls().is_empty());
        world.propose("b").says("Pull request #2");
        world.run("c");
        world.record("").exits(0);
        world.hub.merge(2);
        assert_eq!(world.records("main"), ["b", "c"]);
        assert!(world.file("main", "README.md").contains("| a | ? |"));
        world.assert_nothing_forced();
    }
}

#[test]
fn a_record_that_a_reviewer_removed_stays_removed() {
    let world = World::new(CONFIG);
    world.propose("a");
    world.sandbox.git(&["fetch", "-q", "origin"]);
    world.sandbox.git(&["checkout", "-q", BRANCH]);
    world.sandbox.git(&["rm", "-q", "-r", ".pretag"]);
    world.sandbox.commit();
    world.sandbox.git(&["push", "-q", "origin", BRANCH]);
    world.run("b");
    world.record("").exits(0);
    assert_eq!(world.records(BRANCH), ["b"]);
    assert!(world.file(BRANCH, MATRIX).contains("| e2e/a | not run"));
}

#[test]
fn a_pull_request_that_ends_during_the_push_loses_nothing() {
    for (ending, expected) in [
        ("close", &["b"][..]),
        ("squash", &["a", "b"]),
        ("merge", &["a", "b"]),
    ] {
        let world = std::sync::Arc::new(World::new(CONFIG));
        world.propose("a");
        let reviewer = world.clone();
        let end = move || match ending {
            "close" => reviewer.hub.close(1),
            "squash" => reviewer.hub.squash(1),
            _ => reviewer.hub.merge(1),
        };
        world
            .hub
            .fault_on("PATCH", "/git/refs", Fault::Before(Box::new(end)));
        world.propose("b").says("Pull request #2");
        world.hub.merge(2);
        assert_eq!(world.records("main"), expected, "{ending}");
    }
}
