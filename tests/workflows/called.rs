//! Releasing on GitHub: by the generated workflow itself, and by the guide's workflow that calls it.

use crate::act::{ACTION, Act, WORKFLOW};
use crate::generated::{merge, publish};
use crate::lint::lint_file;
use crate::support::{KEY, Sandbox, project_path};

const RELEASE: &str = ".github/workflows/release.yml";

#[test]
fn the_guides_release_workflow_tags_and_seals_only_when_ready() {
    let sandbox = Sandbox::empty();
    let config = r#"
        gates.look = { checklist = ["It looks right"], when = "requested" }

        [gates.live]
        cost = "paid"
        watch = ["app"]
        secrets = ["PROVIDER_API_KEY"]
        run = 'echo call >>OUT/bill; test -n "$PROVIDER_API_KEY"; grep -q sound app'
    "#;
    let out = sandbox.outside("home").display().to_string();
    sandbox.write("pretag.toml", config.replace("OUT", &out));
    sandbox.write("app", "broken");
    let guide = std::fs::read_to_string(project_path("docs/reference/release-flows.md")).unwrap();
    let (_, section) = guide.split_once("## A release in one run\n").unwrap();
    let workflow = section
        .split("```")
        .nth(1)
        .unwrap()
        .strip_prefix("yaml\n")
        .unwrap();
    sandbox.write(RELEASE, workflow.replace("OWNER/pretag@COMMIT", ACTION));
    let hub = publish(&sandbox);
    lint_file(&sandbox, RELEASE);

    let bare = hub.git(&["rev-parse", "--absolute-git-dir"]);
    // `gh release create TAG --target COMMIT --notes TEXT`
    let gh = format!(r#"git --git-dir '{bare}' tag "$3" "$5" && echo "$7" >'{out}/notes'"#);
    let release = |id, tag| {
        let act = Act::new(&sandbox, &hub, id).program("gh", &gh);
        act.secret("PROVIDER_API_KEY", KEY)
            .input("tag", tag)
            .dispatch(RELEASE)
    };
    release(1, "v1.0.0").exits(1);
    assert_eq!(hub.git(&["tag"]), "");

    sandbox.write("app", "sound");
    let commit = sandbox.commit();
    sandbox.git(&["push", "-q", &bare, "main"]);
    release(2, "v1.0.0").exits(0).never_says(KEY);
    assert_eq!(hub.git(&["rev-parse", "v1.0.0"]), commit);
    assert!(sandbox.read("../home/notes").contains("v1.0.0"));

    // Nothing has to run, since the pass waits in the pull request.
    release(3, "v1.0.1").exits(0);
    assert_eq!(sandbox.read("../home/bill"), "call\ncall\n");
    merge(&sandbox, &hub);
    for tag in ["v1.0.0", "v1.0.1"] {
        assert_eq!(hub.git(&["rev-parse", tag]), commit);
        sandbox.pretag(&["seal", tag, "--check"]).exits(0);
    }
}

#[test]
fn a_caller_learns_of_a_green_run_that_is_not_ready_and_may_call_twice() {
    let sandbox = Sandbox::new("gates.a.run = 'true'\ngates.b.run = 'true'\nprofiles.b = ['b']");
    let workflow = r#"
on: workflow_dispatch
jobs:
  first:
    uses: ./.github/workflows/pretag.yml
    with: { lanes: a }
  second:
    needs: first
    uses: ./.github/workflows/pretag.yml
    with: { profile: b }
  tell:
    needs: [first, second]
    runs-on: ubuntu-latest
    steps:
      - run: echo "ready ${{ needs.first.outputs.ready }} ${{ needs.second.outputs.ready }} ${{ needs.second.outputs.pull-request-url }}"
"#;
    sandbox.write(RELEASE, workflow);
    let hub = publish(&sandbox);
    let ran = Act::new(&sandbox, &hub, 1).dispatch(RELEASE).exits(0);
    let told = regex::Regex::new(r"ready false true \S+/pull/1").unwrap();
    assert!(told.is_match(&ran.output()), "{}", ran.output());
}

#[test]
fn one_dispatch_goes_from_the_gates_to_a_sealed_release() {
    let sandbox = Sandbox::new("gates.live = { watch = ['app'], run = 'grep -q sound app' }");
    sandbox.write("app", "broken");
    let hub = publish(&sandbox);
    let release = |id| {
        Act::new(&sandbox, &hub, id)
            .input("tag", "v1.0.0")
            .dispatch(WORKFLOW)
    };
    release(1).exits(1);
    merge(&sandbox, &hub);
    assert!(!sandbox.path(".pretag/releases").exists());

    sandbox.write("app", "sound");
    let commit = sandbox.commit();
    let bare = hub.git(&["rev-parse", "--absolute-git-dir"]);
    sandbox.git(&["push", "-q", &bare, "main"]);
    release(2).exits(0);
    merge(&sandbox, &hub);
    sandbox
        .pretag(&["seal", "v1.0.0", &commit, "--check"])
        .exits(0);
}
