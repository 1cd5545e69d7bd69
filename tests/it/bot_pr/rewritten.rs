//! A base that is force-pushed, or that changes a workflow file; a branch in the way.

use std::sync::Arc;

use super::{BRANCH, CONFIG, MATRIX, World};
use crate::standin::Fault;
use crate::support::Ran;

const WORKFLOW: &str = ".github/workflows/ci.yml";

impl World {
    /// With `a` proposed on a base whose last commit, which is returned, adds `leak.txt`.
    fn with_leak(config: &str) -> (Self, String) {
        let world = Self::new(config);
        world.edit("main", "leak.txt", |_| "leak".into());
        world.propose("a");
        let leak = world.hub.git(&["rev-parse", "main"]);
        (world, leak)
    }

    fn drop_last_commit(&self) {
        self.hub.git(&["update-ref", "refs/heads/main", "main~1"]);
    }

    /// The files outside `.pretag` that the pull request would change.
    fn offered(&self) -> Vec<String> {
        let sides = format!("main...{BRANCH}");
        let names = self
            .hub
            .git(&["diff", "--name-only", &sides, "--", ":!.pretag"]);
        names.lines().map(String::from).collect()
    }

    fn holds(&self, branch: &str, commit: &str) -> bool {
        self.hub.git(&["rev-list", branch]).contains(commit)
    }

    /// As a person who presses "Update branch".
    fn update_branch(&self) {
        let tree = self
            .hub
            .git(&["merge-tree", "--write-tree", BRANCH, "main"]);
        let subject = format!("-mMerge branch 'main' into {BRANCH}");
        let merge = ["commit-tree", &tree, &subject, "-p", BRANCH, "-p", "main"];
        self.hub
            .git(&["branch", "-f", BRANCH, &self.hub.git(&merge)]);
    }
}

#[test]
fn neither_the_files_nor_the_commits_that_the_base_dropped_come_back() {
    for rewrite in ["reset", "amend", "orphan", "updated", "closed"] {
        let (world, leak) = World::with_leak(CONFIG);
        world.drop_last_commit();
        match rewrite {
            "amend" | "updated" => world.edit("main", "other.txt", |_| "other".into()),
            "orphan" => {
                let root = world.hub.git(&["commit-tree", "-mAnew", "main^{tree}"]);
                world.hub.git(&["update-ref", "refs/heads/main", &root]);
            }
            "closed" => world.hub.close(1),
            _ => {}
        }
        if rewrite == "updated" {
            world.update_branch();
        }
        world.propose("b").never_says("warning");
        assert_eq!(world.offered(), [MATRIX], "{rewrite}");
        assert!(!world.holds(BRANCH, &leak), "{rewrite}");
        let kept = if rewrite == "closed" {
            &["b"][..]
        } else {
            &["a", "b"]
        };
        world.hub.merge(world.hub.open_pulls()[0].number);
        assert_eq!(world.records("main"), kept, "{rewrite}");
    }
}

#[test]
fn a_persons_commit_or_a_rule_keeps_the_history_and_the_reviewer_is_told_to_squash() {
    for by_person in [true, false] {
        let (world, leak) = World::with_leak(&format!("[record]\nauto-merge = true\n{CONFIG}"));
        let mut offered = vec![MATRIX];
        if by_person {
            world.edit(BRANCH, "NOTES.md", |_| "mine".into());
            offered.insert(0, "NOTES.md");
        } else {
            world.hub.state().forbids_force = true
        }
        let tip = world.hub.git(&["rev-parse", BRANCH]);
        world.drop_last_commit();
        world.hub.state().auto_merges = vec!["MERGE"];
        for name in ["b", "c"] {
            world.edit("main", "other.txt", |_| name.into());
            world.propose(name).says("Squash this pull request");
            assert_eq!(world.offered(), offered);
        }
        let pull = &world.hub.pulls()[0];
        assert!(pull.body.contains("Squash this") && pull.auto_merge.is_none());
        assert!(world.holds(BRANCH, &tip));
        world.hub.squash(1);
        assert!(!world.holds("main", &leak));
        assert_eq!(world.records("main"), ["a", "b", "c"]);
    }
}

#[test]
fn a_recorder_that_replaces_the_branch_overwrites_no_other() {
    let world = Arc::new(World::with_leak(CONFIG).0);
    world.drop_last_commit();
    world.run("c");
    let rival = world.clone();
    let overtake = move || drop(rival.record("c").exits(0));
    world
        .hub
        .fault_on("POST", "/graphql", Fault::Before(Box::new(overtake)));
    world.run("b");
    Ran::of(world.recorder("b").env("PRETAG_GITHUB_TIMEOUT", "2m")).exits(0);
    assert_eq!(world.records(BRANCH), ["a", "b", "c"]);
    assert_eq!(world.offered(), [MATRIX]);
}

#[test]
fn a_token_that_may_not_merge_in_a_workflow_file_loses_no_record() {
    for squashed in [false, true] {
        let world = World::new(CONFIG);
        world.hub.state().guards_workflows = true;
        world.propose("a");
        if squashed {
            world.hub.squash(1);
        }
        world.edit("main", WORKFLOW, |_| "on: push".into());
        world.propose("b");
        let ran = world.propose("c");
        // Only after the squash has the base changed the page too.
        assert_eq!(ran.output().contains("Update branch"), squashed);
        let tip = world.hub.git(&["rev-parse", BRANCH]);
        world.record("c").exits(0);
        assert_eq!(world.hub.git(&["rev-parse", BRANCH]), tip);
        if squashed {
            assert!(world.hub.pulls()[1].body.contains("### Not updated"));
            world.update_branch();
            world.record("c").exits(0).never_says("warning");
        }
        world.hub.merge(world.hub.open_pulls()[0].number);
        assert_eq!(world.records("main"), ["a", "b", "c"]);
        assert_eq!(world.file("main", WORKFLOW), "on: push");
        assert_eq!(world.file("main", MATRIX).matches("| ✅ pass").count(), 3);
    }
}

#[test]
fn a_branch_that_github_will_not_make_can_be_pushed_by_hand() {
    let world = World::new(CONFIG);
    world.run("a");
    let refusal = Fault::Refuse(403, "Resource not accessible by integration");
    world.hub.fault_on("POST", "/git/refs", refusal);
    world
        .record("a")
        .exits(4)
        .says("push the base to the bot's branch");
    world.hub.git(&["branch", BRANCH, "main"]);
    world.record("a").exits(0);
    assert_eq!(world.records(BRANCH), ["a"]);
}

#[test]
fn a_branch_in_the_way_is_named() {
    let world = World::new(CONFIG);
    world.run("a");
    for other in ["pretag-records", "pretag-records/main/old"] {
        world.hub.git(&["branch", other, "main"]);
        world
            .record("a")
            .exits(2)
            .says(&format!("rename or delete `{other}`"));
        world.hub.git(&["branch", "-D", other]);
    }
    world.hub.git(&["branch", "pretag-records/main-2", "main"]);
    world.record("a").exits(0);
}
