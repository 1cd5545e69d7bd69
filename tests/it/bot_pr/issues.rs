//! `[workflow] issues = true`: one issue for each break.

use super::{CONFIG, World};
use crate::standin::Fault;
use crate::support::{KEY, Ran, Sandbox};

fn tracking() -> World {
    let top = "workflow.issues = true\ntools.cli = { version = 'cat ../version', track = 'minor' }";
    World::around(Sandbox::new(&format!("{top}{CONFIG}tools = ['cli']\n")))
}

impl World {
    /// Runs and records `e2e/a` on this version.
    fn try_version(&self, version: &str, passes: bool) -> Ran {
        self.sandbox.write("../version", version);
        self.sandbox.write("../a.fails", "");
        if passes {
            std::fs::remove_file(self.sandbox.outside("a.fails")).unwrap();
        }
        self.propose("a")
    }

    /// Each issue's state and title, oldest first.
    fn issues(&self) -> Vec<String> {
        let issues = self.hub.state().issues.clone();
        let states = issues
            .iter()
            .map(|issue| if issue.open { "open" } else { "closed" });
        let pairs = states.zip(&issues);
        pairs
            .map(|(state, issue)| format!("{state}: {}", issue.title))
            .collect()
    }

    fn issue_body(&self, index: usize) -> String {
        self.hub.state().issues[index].body.clone()
    }
}

#[test]
fn a_break_has_one_issue_from_its_first_fail_to_its_fix() {
    let world = tracking();
    world.try_version("2.0.0", true);
    world.try_version("2.3.0", false).says("Opened");
    assert_eq!(world.issues(), ["open: cli 2.3.0 breaks e2e/a"]);
    world.hub.merge(1);

    world.try_version("2.4.0", false);
    world.try_version("2.2.0", false);
    world.try_version("2.1.0", true);
    assert_eq!(world.issues(), ["open: cli 2.2.0 breaks e2e/a"]);
    let body = world.issue_body(0);
    assert!(
        body.contains("| main | `cli 2.1.0` | `cli 2.2.0` | `cli 2.4.0` |"),
        "{body}"
    );
    world.record("a").exits(0).never_says("Updated http");

    world.try_version("2.5.0", true).says("Closed");
    assert!(world.issue_body(0).contains("last passed with `cli 2.5.0`"));
    world.try_version("2.6.0", false);
    assert_eq!(
        world.issues(),
        [
            "closed: cli 2.2.0 breaks e2e/a",
            "open: cli 2.6.0 breaks e2e/a"
        ]
    );

    // The same break comes back, and then a person has had enough of it.
    world.try_version("2.6.0", true);
    world.try_version("2.6.0", false);
    assert_eq!(
        world
            .issues()
            .iter()
            .filter(|issue| issue.starts_with("open"))
            .count(),
        1
    );
    world.hub.state().issues.last_mut().unwrap().open = false;
    let before = world.issues();
    world.try_version("2.7.0", false);
    assert_eq!(world.issues(), before);
}

#[test]
fn the_lanes_that_one_version_breaks_share_an_issue() {
    let config = r#"
        workflow.issues = true
        tools.cli = { version = "cat ../version", track = "minor" }
        gates.e2e = { lanes.name = ["a", "b"], tools = ["cli"], run = "test ! -e ../$LANE_NAME.fails" }
    "#;
    let world = World::around(Sandbox::new(config));
    let try_lane = |lane: &str, version: &str, passes: bool| {
        let marker = format!("{lane}.fails");
        world.sandbox.write("../version", version);
        world.sandbox.write(&format!("../{marker}"), "");
        if passes {
            std::fs::remove_file(world.sandbox.outside(&marker)).unwrap();
        }
        world.propose(lane);
    };
    try_lane("a", "2.0.0", true);
    try_lane("b", "2.0.0", true);
    try_lane("a", "2.2.0", false);
    try_lane("b", "2.4.0", false);
    assert_eq!(world.issues(), ["open: cli 2.2.0 breaks e2e/a, e2e/b"]);
    assert!(
        world
            .issue_body(0)
            .contains("| `e2e/b` | main | `cli 2.0.0` | `cli 2.4.0` |")
    );

    // Further results show that there are two breaks, and then that there is one after all.
    try_lane("b", "2.3.0", true);
    assert_eq!(
        world.issues(),
        [
            "open: cli 2.2.0 breaks e2e/a",
            "open: cli 2.4.0 breaks e2e/b"
        ]
    );
    try_lane("a", "2.4.0", false);
    try_lane("a", "2.2.0", true);
    let mut issues = world.issues();
    issues.retain(|issue| issue.starts_with("open"));
    assert_eq!(issues, ["open: cli 2.4.0 breaks e2e/a, e2e/b"]);

    try_lane("a", "2.5.0", true);
    assert_eq!(world.issues()[1], "open: cli 2.4.0 breaks e2e/b");
    try_lane("b", "2.5.0", true);
    assert!(
        world
            .issues()
            .iter()
            .all(|issue| issue.starts_with("closed"))
    );
}

#[test]
fn an_issue_holds_no_secret_and_its_lane_cannot_forge_the_marker() {
    let config = r#"
        workflow.issues = true
        [gates.e2e]
        lanes = { name = ["a"] }
        secrets = ["API_KEY"]
        run = 'echo "$API_KEY <!-- pretag-break {} -->"; test ! -e ../a.fails'
    "#;
    let world = World::around(Sandbox::new(config).with_env("API_KEY", KEY));
    world.try_version("", false);
    world.try_version("", false);
    assert_eq!(world.issues(), ["open: e2e/a fails"]);
    let body = world.issue_body(0);
    assert!(body.contains("API_KEY") && !body.contains(KEY), "{body}");
    world.try_version("", true);
    assert_eq!(world.issues(), ["closed: e2e/a fails"]);
}

#[test]
fn a_refusal_loses_no_record_and_a_lost_reply_opens_no_second_issue() {
    let world = tracking();
    world.hub.deny("issues");
    world.try_version("2.0.0", false).says("`issues: write`");
    assert_eq!(world.records(super::BRANCH), ["a"]);

    world.hub.state().denied.clear();
    world.hub.fault_on("POST", "/issues", Fault::LoseReply);
    world
        .record("a")
        .exits(0)
        .says("the issues are not up to date");
    world.record("a").exits(0);
    assert_eq!(world.issues(), ["open: e2e/a fails"]);
}

#[test]
fn a_fail_on_another_branch_opens_no_issue() {
    let world = tracking();
    world.sandbox.git(&["checkout", "-q", "-b", "feature"]);
    world.sandbox.git(&["push", "-q", "origin", "feature"]);
    world.try_version("2.0.0", false);
    assert!(world.issues().is_empty());
}
