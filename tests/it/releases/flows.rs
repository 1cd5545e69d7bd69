//! Each way to release, through two releases. The one with a bot is in tests/changesets.rs.

use super::LIVE;
use crate::standin::StandIn;
use crate::support::Sandbox;

/// The commands that test, seal and tag `rev`. `options` are those that `run` and `seal` share.
fn release(tag: &str, rev: &str, options: &str) -> String {
    format!(
        "pretag run --at {rev} --pending {options}; pretag record
        pretag seal {tag} {rev} {options}; git tag {tag} {rev}; git add -A; git commit -m Seal"
    )
}

#[test]
fn a_tag_on_the_tested_commit_needs_one_run() {
    let sandbox = Sandbox::new(LIVE);
    for tag in ["v1.2.0", "v1.10.0"] {
        let tested = sandbox.change_app(tag);
        sandbox.shell(&release(tag, "HEAD", ""));
        assert_eq!(sandbox.git(&["rev-parse", tag]), tested);
        sandbox.pretag(&["check", tag]).exits(0);
    }
    sandbox.has_released(&["v1.10.0", "v1.2.0"]);
    assert_eq!(sandbox.calls(), 2);
}

#[test]
fn a_release_workflow_seals_from_a_shallow_clone() {
    let sandbox = Sandbox::new(LIVE);
    let hub = StandIn::start(&sandbox);
    let sandbox = hub.connect(sandbox);
    for (tag, pull) in [("v1.0.0", 1), ("v1.1.0", 3)] {
        sandbox.change_app(tag);
        sandbox.shell("git push -q origin main; pretag run --out ../receipts; pretag record --pr ../receipts; rm -r ../receipts");
        hub.squash(pull);
        let job = r#"
            origin=$(git remote get-url origin); rm -rf ../job; git pull -q origin main
            git clone -q --depth 1 "file://$PWD" ../job; cd ../job; git remote set-url origin "$origin"
            GITHUB_SHA=$(git rev-parse HEAD); pretag check "$GITHUB_SHA" --remote
            git tag "$TAG"; git push -q origin "$TAG"; git tag -d "$TAG"
            pretag seal "$TAG" "$GITHUB_SHA" --pr --base main; test -z "$(git status --porcelain)"
        "#;
        sandbox.shell(&format!("TAG={tag}{job}")).says("Sealed");
        hub.squash(pull + 1);
        sandbox.git(&["pull", "-q", "--tags", "origin", "main"]);
    }
    sandbox.has_released(&["v1.1.0", "v1.0.0"]);
}

#[test]
fn a_maintenance_branch_is_tested_and_sealed_from_main() {
    let sandbox = Sandbox::new(&format!("{LIVE}[gates.retired]\nrun = 'true'"));
    sandbox.git(&["branch", "release-1.x"]);
    sandbox.write(
        "pretag.toml",
        LIVE.replace("gates.live]", "gates.e2e]\nformerly = ['live']"),
    );
    sandbox.change_app("the next minor");
    sandbox.shell(&release("v1.1.0", "HEAD", ""));
    for tag in ["v1.0.1", "v1.0.2"] {
        sandbox.git(&["checkout", "-q", "release-1.x"]);
        sandbox.change_app(tag);
        sandbox.git(&["checkout", "-q", "main"]);
        // What is on disk here must not reach the backport's run.
        sandbox.change_app("broken");
        sandbox.shell(&release(tag, "release-1.x", ""));
    }
    sandbox.has_released(&["v1.1.0", "v1.0.2", "v1.0.1"]);
    sandbox.pretag(&["check"]).exits(1);
}

#[test]
fn the_packages_of_a_monorepo_are_released_apart() {
    let gate =
        |name| format!("[gates.{name}]\nwatch = ['{name}']\nrun = '! grep -q broken {name}'\n");
    let sandbox = Sandbox::new(&format!(
        "profiles = {{ api = ['api'], web = ['web'] }}\n{}{}",
        gate("api"),
        gate("web")
    ));
    sandbox.write("web", "broken");
    for version in ["v1.2.0", "v1.3.0"] {
        sandbox.write("api", version);
        sandbox.commit();
        sandbox.run_and_commit(&["web"]);
        sandbox.shell(&release(&format!("api-{version}"), "HEAD", "--profile api"));
    }
    sandbox
        .pretag(&["seal", "web-v2.0.0", "--profile=web"])
        .exits(1);
    sandbox.write("web", "mended");
    sandbox.commit();
    sandbox.shell(&release("web-v2.0.0", "HEAD", "--profile web"));
    sandbox.has_released(&["api-v1.3.0", "api-v1.2.0"]);
    sandbox.has_released(&["web-v2.0.0"]);
    assert!(
        sandbox
            .seals()
            .iter()
            .all(|seal| seal["lanes"].as_array().unwrap().len() == 1)
    );
}
