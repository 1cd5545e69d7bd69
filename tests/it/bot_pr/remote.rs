//! `check --remote` and `check --status`.

use super::{CONFIG, World};

/// Every lane's pass is merged, and in the checkout.
fn ready() -> World {
    let world = World::new(&format!("[profiles]\nquick = ['e2e/a']\n{CONFIG}"));
    world.sandbox.pretag(&["run"]).exits(0);
    world.sandbox.pretag(&["record", "--pr"]).exits(0);
    let waiting = world
        .sandbox
        .pretag(&["check", "HEAD", "--remote"])
        .exits(1);
    waiting
        .says("unmerged in pull request #1")
        .says("Next: gh pr merge");
    world.hub.squash(1);
    world.sandbox.git(&["pull", "-q"]);
    world
}

#[test]
fn a_newer_fail_in_the_open_pull_request_counts_until_it_is_rejected() {
    let world = ready();
    std::fs::write(world.sandbox.outside("b.fails"), "").unwrap();
    world.propose("b");
    world.sandbox.forget_journal();
    world
        .sandbox
        .pretag(&["check", "HEAD"])
        .exits(0)
        .never_says("pull request");
    let remote = world
        .sandbox
        .pretag(&["check", "HEAD", "--remote", "--format", "json"])
        .exits(1);
    assert_eq!(remote.lane("e2e/b")["state"], "fail");
    assert_eq!(
        remote.json()["consulted"][1],
        "pull request #2 (1 unmerged)"
    );
    world.sandbox.pretag(&["check", "--status"]).exits(1);
    assert_eq!(world.hub.statuses()[0]["state"], "failure");
    world.hub.close(2);
    world
        .sandbox
        .pretag(&["check", "HEAD", "--remote"])
        .exits(0)
        .says("no open bot pull request");
}

#[test]
fn a_status_describes_committed_content_and_a_profile_has_its_own() {
    let world = ready();
    world.sandbox.write("src/app.txt", "uncommitted");
    world.sandbox.pretag(&["check", "--status"]).exits(0);
    world
        .sandbox
        .pretag(&["check", "--status", "--profile", "quick"])
        .exits(0);
    let head = world.sandbox.git(&["rev-parse", "HEAD"]);
    world.sandbox.write(".pretag/records/broken.json", "{");
    world.sandbox.commit();
    world.sandbox.git(&["push", "-q"]);
    world.sandbox.pretag(&["check", "--status"]).exits(2);

    let statuses = world.hub.statuses();
    let seen: Vec<_> = statuses
        .iter()
        .map(|s| format!("{} {}", s["context"], s["state"]).replace('"', ""))
        .collect();
    assert_eq!(
        seen,
        ["pretag success", "pretag/quick success", "pretag error"]
    );
    assert_eq!(statuses[0]["sha"], head);
    world.sandbox.git(&["checkout", "-q", &head]);
    world.hub.deny("statuses");
    world
        .sandbox
        .pretag(&["check", &head, "--status"])
        .exits(4)
        .says("statuses: write");
}
