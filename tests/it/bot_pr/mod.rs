//! `record --pr`, `check --remote` and `check --status`, against the stand-in.

mod description;
mod faults;
mod history;
mod issues;
mod remote;
mod rewritten;
mod settings;

use std::process::Command;

use crate::check::upgrade;
use crate::records::edit_json;
use crate::standin::StandIn;
use crate::support::{KEY, PRETAG, Ran, Sandbox};

const BRANCH: &str = "pretag-records/main";
const MATRIX: &str = "docs/compatibility.md";

/// Lane `e2e/x` fails while the file `x.fails` exists beside the repository.
const CONFIG: &str = r#"
[gates.e2e]
lanes = { name = ["a", "b", "c"] }
watch = ["src/**"]
run = 'echo "tried $LANE_NAME"; test ! -e "../$LANE_NAME.fails"'
"#;

struct World {
    sandbox: Sandbox,
    hub: StandIn,
}

impl World {
    fn new(config: &str) -> Self {
        Self::around(Sandbox::new(config))
    }

    fn around(sandbox: Sandbox) -> Self {
        let hub = StandIn::start(&sandbox);
        let sandbox = hub
            .connect(sandbox)
            .with_env("PRETAG_GITHUB_TIMEOUT", "10s");
        Self { sandbox, hub }
    }

    /// Runs `e2e/NAME` into a folder of its own, beside the repository.
    fn run(&self, name: &str) {
        let lane = format!("e2e/{name}");
        let out = format!("../receipts/{name}");
        self.sandbox.pretag(&["run", &lane, "--out", &out]);
    }

    fn recorder(&self, name: &str) -> Command {
        let mut command = self.sandbox.command(PRETAG);
        command.args(["record", "--pr", &format!("../receipts/{name}")]);
        command
    }

    fn record(&self, name: &str) -> Ran {
        Ran::of(&mut self.recorder(name))
    }

    #[track_caller]
    fn propose(&self, name: &str) -> Ran {
        self.run(name);
        self.record(name).exits(0)
    }

    fn file(&self, branch: &str, path: &str) -> String {
        self.hub.git(&["show", &format!("{branch}:{path}")])
    }

    /// The `x` of each record for `e2e/x` on a branch.
    fn records(&self, branch: &str) -> Vec<String> {
        let names = self
            .hub
            .git(&["ls-tree", "-r", "--name-only", branch, ".pretag"]);
        names
            .lines()
            .map(|name| name.split('-').nth(1).unwrap().to_owned())
            .collect()
    }

    /// A person's commit on a branch of `origin`.
    fn edit(&self, branch: &str, path: &str, change: impl FnOnce(String) -> String) {
        let git = |args: &[&str]| self.sandbox.git(args);
        git(&["fetch", "-q", "origin", branch]);
        git(&["checkout", "-q", "--detach", "FETCH_HEAD"]);
        let old = std::fs::read_to_string(self.sandbox.path(path)).unwrap_or_default();
        self.sandbox.write(path, change(old));
        self.sandbox.commit();
        git(&["push", "-q", "origin", &format!("HEAD:{branch}")]);
        git(&["checkout", "-q", "main"]);
    }

    #[track_caller]
    fn assert_nothing_forced(&self) {
        for exchange in self.hub.requests() {
            assert_ne!(exchange.request["force"], true);
            assert_ne!(exchange.method, "DELETE");
        }
    }
}

#[test]
fn one_pull_request_collects_every_run_and_the_checkout_stays_untouched() {
    let world = World::new(&format!(
        "[vars]\nrelease = '1.2'\n[record]\ntitle = 'Gates for {{{{ release }}}} on {{{{ base }}}}'\n\
         labels = ['release']\ndraft = true\n{CONFIG}"
    ));
    let state = || {
        let commands: [&[&str]; 3] = [&["status", "-s"], &["for-each-ref"], &["count-objects"]];
        commands.map(|args| world.sandbox.git(args))
    };
    let before = state();
    world.propose("a").says("Pull request #1");
    std::fs::write(world.sandbox.outside("b.fails"), "").unwrap();
    world.propose("b");
    assert_eq!(state(), before);

    let [pull] = &world.hub.pulls()[..] else {
        panic!("not one pull request")
    };
    assert_eq!((&*pull.title, pull.draft), ("Gates for 1.2 on main", true));
    assert_eq!(pull.labels, ["release"]);
    for wanted in [
        "2 results: 1 fail, 1 pass",
        "| e2e/a | ✅ pass | not run |",
        "tried b",
        MATRIX,
    ] {
        assert!(pull.body.contains(wanted), "{wanted}: {}", pull.body);
    }
    assert_eq!(world.records(BRANCH), ["a", "b"]);
    assert!(world.file(BRANCH, MATRIX).contains("| e2e/b | ❌ fail |"));
    let requests = world.hub.requests();
    let commit = requests
        .iter()
        .find(|r| r.path.ends_with("/git/commits"))
        .unwrap();
    assert_eq!(commit.response["verification"]["verified"], true);

    let again = Ran::of(world.recorder("a").args(["--format", "json"])).exits(0);
    assert_eq!(again.json()["pull_request"]["number"], 1);
    assert_eq!(again.lane("e2e/a")["new"], false);
    assert!(
        world.hub.requests()[requests.len()..]
            .iter()
            .all(|r| r.method == "GET")
    );
}

#[test]
fn two_hundred_lanes_take_as_many_requests_as_one_and_the_body_fits() {
    let requests = |count: usize| {
        let names: Vec<_> = (0..count).collect();
        let world = World::new(&format!(
            "[record]\nlabels = ['release']\n[gates.e2e]\nlanes = {{ n = {names:?} }}\nrun = 'seq 1000000 1000100; false'"
        ));
        world.sandbox.pretag(&["run", "--jobs", "4"]).exits(1);
        world.sandbox.pretag(&["record", "--pr"]).exits(0);
        assert_eq!(world.records(BRANCH).len(), count);
        assert_eq!(
            world.hub.pulls()[0]
                .body
                .contains("more: see the changed files"),
            count > 1
        );
        world.hub.requests().len()
    };
    assert_eq!((requests(1), requests(200)), (6, 6));
}

#[test]
fn a_dry_run_prints_the_diff_and_writes_nothing() {
    let world = World::new(CONFIG);
    world.run("a");
    Ran::of(world.recorder("a").arg("--dry-run"))
        .exits(0)
        .says("+| e2e/a | ✅ pass");
    assert!(world.hub.requests().iter().all(|r| r.method == "GET"));
}

#[test]
fn it_works_from_a_shallow_detached_clone_over_http_below_a_path_prefix() {
    let sandbox = Sandbox::new(CONFIG);
    let hub = StandIn::start_at(&sandbox, "/api/v3");
    let world = World {
        sandbox: hub.connect(sandbox),
        hub,
    };
    world.propose("a");
    for step in 0..40 {
        world
            .sandbox
            .git(&["commit", "-q", "--allow-empty", "-m", &step.to_string()]);
    }
    world.sandbox.git(&["push", "-q", "origin", "main"]);
    let origin = format!(
        "file://{}",
        world.sandbox.git(&["remote", "get-url", "origin"])
    );
    world
        .sandbox
        .git(&["clone", "-q", "--depth=1", &origin, "../clone"]);
    world
        .sandbox
        .git(&["-C", "../clone", "checkout", "-q", "--detach"]);
    world.sandbox.git(&[
        "-C",
        "../clone",
        "remote",
        "set-url",
        "origin",
        &world.hub.git_url(),
    ]);
    world.run("b");
    Ran::of(world.recorder("b").args(["-C", "../clone", "-v"]))
        .exits(0)
        .never_says(crate::standin::TOKEN);
    assert_eq!(world.records(BRANCH), ["a", "b"]);
}

#[test]
fn regenerate_runs_the_bases_code_without_a_token_in_the_same_commit() {
    let sandbox = Sandbox::new(&format!(
        "[record]\nregenerate = {{ run = './generate', writes = ['out/**'] }}\n{CONFIG}secrets = ['API_KEY']\n"
    ));
    sandbox.write_script("generate", r"mkdir -p out; ls .pretag/records | wc -l > out/count; env > out/env; printf '\xff\0' > out/binary");
    sandbox.commit();
    let world = World::around(sandbox.with_env("API_KEY", KEY));
    world.propose("a");
    assert_eq!(
        world
            .hub
            .git(&["rev-list", "--count", &format!("main..{BRANCH}")]),
        "1"
    );
    assert_eq!(
        world
            .hub
            .git(&["cat-file", "-s", &format!("{BRANCH}:out/binary")]),
        "2"
    );
    let environment = world.file(BRANCH, "out/env");
    assert!(
        !environment.contains("TOKEN") && !environment.contains("API_KEY"),
        "{environment}"
    );

    world.edit(BRANCH, "generate", |_| {
        "#!/bin/sh\necho hijacked > out/count\n".into()
    });
    world.propose("b");
    assert_eq!(world.file(BRANCH, "out/count").trim(), "2");
    assert!(world.file(BRANCH, "generate").contains("hijacked"));
}

#[test]
fn a_refused_target_or_receipt_costs_no_record() {
    let world = World::new(&format!(
        "{CONFIG}[[targets]]\nkind = 'matrix'\nfile = '{MATRIX}'"
    ));
    world.run("a");
    world.edit("main", MATRIX, |_| "<!-- pretag:matrix -->\n".into());
    Ran::of(
        world
            .recorder("a")
            .args(["--expect", "e2e/a", "--expect", "e2e/b"]),
    )
    .exits(2)
    .says("docs/compatibility.md:1")
    .says("e2e/b: a run of this lane left no usable receipt");
    assert_eq!(world.records(BRANCH), ["a"]);
    assert!(world.hub.pulls()[0].body.contains("Not updated"));
}

#[test]
fn a_wrong_base_or_no_remote_is_named() {
    let world = World::new(CONFIG);
    world.run("a");
    Ran::of(world.recorder("a").args(["--base", "nope"]))
        .exits(2)
        .says("no branch `nope`");
    Ran::of(world.recorder("a").args(["--base", "a:b"]))
        .exits(2)
        .says("cannot be a base branch");
    world.sandbox.git(&["remote", "remove", "origin"]);
    world.record("a").exits(2).says("no remote `origin`");
}

#[test]
fn a_v1_receipt_is_proposed_with_the_pair_that_the_checkout_proves() {
    let config = CONFIG.replace("watch = [\"src/**\"]\n", "");
    let sandbox = Sandbox::new(&format!("{config}{}", upgrade::TARGET));
    let v1 = upgrade::add_readme(&sandbox);
    sandbox.pretag(&["run", "e2e/a"]).exits(0);
    let receipt = sandbox.receipt_folder("e2e/a").join("receipt.json");
    edit_json(&receipt, |it| it["fingerprint"] = v1.into());
    // So that the tested commit is not the base, which is all that is fetched.
    sandbox.commit();
    let world = World::around(sandbox);
    world.sandbox.pretag(&["record", "--pr"]).exits(0);
    let files = [
        "ls-tree",
        "-r",
        "--name-only",
        BRANCH,
        ".pretag/fingerprints",
    ];
    assert_eq!(world.hub.git(&files).lines().count(), 1);
    assert!(world.file(BRANCH, "README.md").contains("| e2e/a | pass |"));
}
