//! What the description tells a reviewer first.

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::{BRANCH, CONFIG, World};
use crate::support::{Ran, Sandbox};

impl World {
    /// Records, and returns the JSON's `ready` with the description.
    fn outlook(&self, name: &str) -> (bool, String) {
        let ran = Ran::of(self.recorder(name).arg("--format=json")).exits(0);
        let body = self.hub.open_pulls().remove(0).body;
        let ready = ran.json()["ready"].as_bool().unwrap();
        assert_eq!(
            body.starts_with("**Merging this makes `main` ready"),
            ready,
            "{body}"
        );
        (ready, body)
    }

    fn is_ready_once_merged(&self) -> bool {
        self.hub.squash(1);
        self.sandbox.git(&["pull", "-q", "--ff-only"]);
        let checked = self.sandbox.pretag(&["check", "HEAD", "--format=json"]);
        checked.json()["ready"] == true
    }
}

#[test]
fn it_opens_with_what_check_will_say_and_what_is_missing() {
    let world = World::new(CONFIG);
    world.sandbox.write("../b.fails", "");
    world.run("a");
    world.run("b");
    let opening = "**Merging this does not make `main` ready to tag:** 2 of 3 lanes do not meet \
        their policy.\n\n- `e2e/b`: fail\n- `e2e/c`: missing\n\nThis records";
    let body = world.outlook("").1;
    assert!(body.starts_with(opening), "{body}");

    std::fs::remove_file(world.sandbox.outside("b.fails")).unwrap();
    world.run("b");
    world.run("c");
    assert!(world.outlook("").0);
    assert!(world.is_ready_once_merged());
}

#[test]
fn a_base_that_moved_or_an_edit_on_the_branch_makes_passes_stale() {
    for branch in ["main", BRANCH] {
        let world = World::new(&CONFIG.replace(r#", "b", "c""#, ""));
        world.run("a");
        assert!(world.outlook("a").0);
        world.edit(branch, "src/<b>@all`.txt", |_| "new".into());
        let (ready, body) = world.outlook("a");
        assert!(!ready && body.contains("- `e2e/a`: stale, "), "{body}");
        let is_markup =
            |event: Event| matches!(event, Event::InlineHtml(_) | Event::Start(Tag::Link { .. }));
        assert!(
            !Parser::new_ext(&body, Options::all()).any(is_markup),
            "{body}"
        );
        assert!(!world.is_ready_once_merged());
    }
}

#[test]
fn a_config_that_is_loosened_or_broken_on_the_branch_makes_nothing_ready() {
    let world = World::new(CONFIG);
    world.propose("a");
    world.edit(BRANCH, "pretag.toml", |config| {
        config.replace(r#", "b", "c""#, "")
    });
    assert!(!world.outlook("a").0);
    world.edit(BRANCH, "pretag.toml", |config| config + "nonsense");
    world.run("b");
    let (ready, body) = world.outlook("b");
    assert!(!ready && body.contains("cannot be judged"), "{body}");
    assert_eq!(world.records(BRANCH), ["a", "b"]);
}

#[test]
fn it_names_the_upstream_version_that_breaks_a_lane() {
    let tool = "[tools.cli]\nversion = 'cat ../version'\ntrack = 'minor'\n";
    let world = World::around(Sandbox::new(&format!("{tool}{CONFIG}tools = ['cli']\n")));
    let with = |version: &str, name: &str| {
        world.sandbox.write("../version", version);
        world.run(name);
        world.outlook(name).1
    };
    with("2.1.5", "a");
    with("2.1.5", "b");
    world.hub.merge(1);
    world.sandbox.write("../a.fails", "");
    world.sandbox.write("../b.fails", "");
    let body = with("2.1.5", "b");
    assert!(!body.contains("upstream"), "{body}");
    let body = with("2.2.0", "a");
    let named = "`cli 2.2.0` breaks `e2e/a`: the same content passed with `cli 2.1.5`.";
    assert!(body.contains(named), "{body}");
    world.hub.merge(2);

    // The version that broke the lane is named, and no later one is blamed.
    with("2.3.0", "a");
    let body = with("2.4.0", "a");
    assert!(
        body.contains(&format!("{named} It still fails with `cli 2.4.0`.")),
        "{body}"
    );
    assert_eq!(body.matches("upstream").count(), 1, "{body}");
    std::fs::remove_file(world.sandbox.outside("a.fails")).unwrap();
    let body = with("2.5.0", "a");
    assert!(
        body.contains(&format!("{named} It passes again with `cli 2.5.0`.")),
        "{body}"
    );
    // This lane failed before the version came.
    assert!(!with("2.5.0", "b").contains("break `e2e/b`"));

    world.sandbox.write("src/new.txt", "new");
    world.sandbox.write("../a.fails", "");
    world.sandbox.commit();
    assert!(with("2.6.0", "a").contains("`cli 2.6.0` may break `e2e/a`"));
}

#[test]
fn a_fail_says_what_changed_since_a_pass_on_a_commit_that_must_be_fetched() {
    let world = World::new(CONFIG);
    world.propose("a");
    world.is_ready_once_merged();
    world.sandbox.write("src/fixes #1.txt", "");
    world.sandbox.commit();
    world.sandbox.git(&["push", "-q"]);
    world.sandbox.write("../a.fails", "");
    world.run("a");
    let body = world.outlook("a").1;
    assert!(body.contains(": the file `src/fixes #1.txt`.\n"), "{body}");
}
