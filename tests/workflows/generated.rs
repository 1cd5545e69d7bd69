//! The generated workflow, from a dispatch to a pull request.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::act::{ACTION, Act, WORKFLOW};
use crate::standin::{StandIn, TOKEN};
use crate::support::{KEY, Sandbox, files_under, project_path, read_json};

const OTHER_KEY: &str = "OTHERm3Xv8Kd1Qs6Lz9Bt4Nw7Hc2Rf5Jy0Pg";

/// Writes the workflow and pushes everything to a private repository.
pub fn publish(sandbox: &Sandbox) -> StandIn {
    sandbox.pretag(&["workflow", "--action", ACTION]).exits(0);
    sandbox.commit();
    let hub = StandIn::start(sandbox);
    sandbox.git(&["remote", "set-url", "origin", &hub.git_url()]);
    hub
}

/// Merges the only pull request, and pulls.
pub fn merge(sandbox: &Sandbox, hub: &StandIn) {
    let pulls = hub.open_pulls();
    assert_eq!(pulls.len(), 1);
    hub.squash(pulls[0].number);
    let bare = hub.git(&["rev-parse", "--absolute-git-dir"]);
    sandbox.git(&["pull", "-q", "--ff-only", &bare, "main"]);
}

/// The sandbox's `check`, as each lane's state.
pub fn states(sandbox: &Sandbox) -> Vec<String> {
    let verdict = sandbox
        .pretag(&["check", "HEAD", "--format", "json"])
        .json();
    let lanes = verdict["lanes"].as_array().unwrap().iter();
    let word = |value: &Value| value.as_str().unwrap().to_owned();
    lanes
        .map(|lane| format!("{} {}", word(&lane["lane"]), word(&lane["state"])))
        .collect()
}

#[test]
fn a_new_user_gets_from_init_to_ready() {
    let sandbox = Sandbox::empty();
    sandbox.pretag(&["init", "--action", ACTION]).exits(0);
    let guide = std::fs::read_to_string(project_path("docs/guides/github.md"));
    let guide = guide.unwrap();
    let gates = guide
        .split("```toml")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    sandbox.write("pretag.toml", sandbox.read("pretag.toml") + gates);
    sandbox.write_script(
        "scripts/login.sh",
        r#"echo "logged in with $SERVICE_TOKEN""#,
    );
    sandbox.write_script(
        "scripts/live.sh",
        r#"echo "$1 called with $PROVIDER_API_KEY""#,
    );
    let hub = publish(&sandbox);
    sandbox.pretag(&["check"]).exits(1);

    let act = Act::new(&sandbox, &hub, 1)
        .secret("SERVICE_TOKEN", KEY)
        .secret("PROVIDER_API_KEY", OTHER_KEY)
        .input("allow-paid", "true");
    act.dispatch(WORKFLOW)
        .exits(0)
        .never_says(KEY)
        .never_says(OTHER_KEY);

    // All that each job's steps were handed, before pretag narrows it for a gate.
    let mut handed = BTreeMap::<_, BTreeSet<_>>::new();
    for env in act.environments() {
        let job = env
            .lines()
            .find_map(|line| line.strip_prefix("GITHUB_JOB="));
        let held = [KEY, OTHER_KEY, TOKEN]
            .into_iter()
            .filter(|value| env.contains(value));
        handed
            .entry(job.unwrap().to_owned())
            .or_default()
            .extend(held);
    }
    assert_eq!(
        json!(handed),
        json!({
            "build": [],
            "plan": [],
            "gate-no-conflict-markers": [],
            "gate-login": [KEY],
            "gate-live": [OTHER_KEY],
            "record": [TOKEN],
        })
    );

    merge(&sandbox, &hub);
    sandbox.pretag(&["check"]).exits(0);
}

#[test]
fn a_pass_and_a_fail_reach_one_pull_request_and_no_secret_reaches_an_artifact() {
    let sandbox = Sandbox::new(
        r#"
        [gates.call]
        lanes = { backend = ["good one", "bad"] }
        secrets = ["API_KEY"]
        collect = ["said.txt"]
        run = '''
        echo "$LANE_BACKEND uses $API_KEY" | tee said.txt
        printf %s "$API_KEY" | base64
        test "$LANE_BACKEND" != bad
        '''

        [gates.after]
        lanes = { backend = ["good one", "bad"] }
        needs = ["call"]
        run = "true"

        [gates.costly]
        cost = "paid"
        secrets = ["PAID_KEY"]
        run = "true"
        "#,
    );
    let hub = publish(&sandbox);
    let act = Act::new(&sandbox, &hub, 1)
        .secret("API_KEY", KEY)
        .secret("PAID_KEY", OTHER_KEY);
    act.dispatch(WORKFLOW).exits(1).never_says(KEY);
    assert!(!act.environments().concat().contains(OTHER_KEY));

    assert_eq!(act.artifacts().len(), 5);
    let uploaded = act.uploaded_text();
    assert!(uploaded.contains("good one uses [REDACTED:API_KEY]"));
    assert!(uploaded.contains("bad uses [REDACTED:API_KEY]"));
    let encoded = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, KEY);
    assert!(!uploaded.contains(&KEY[..8]) && !uploaded.contains(&encoded[..8]));

    let body = hub.pulls()[0].body.clone();
    assert!(
        body.contains("call/good one") && body.contains("call/bad"),
        "{body}"
    );
    merge(&sandbox, &hub);
    let matrix = sandbox.read("docs/compatibility.md");
    assert!(
        matrix.contains("bad uses [REDACTED:API_KEY]") && !matrix.contains(KEY),
        "{matrix}"
    );
    assert!(matrix.contains("/actions/runs/1"), "{matrix}");
    let states = states(&sandbox);
    for state in ["call/good one pass", "call/bad fail", "after/good one pass"] {
        assert!(states.iter().any(|found| found == state), "{states:?}");
    }
    assert!(
        uploaded.contains(r#""kind": "needs""#) && uploaded.contains(r#""kind": "not-authorised""#)
    );
}

#[test]
fn inputs_full_of_shell_syntax_stay_text() {
    let sandbox = Sandbox::new(
        r#"
        gates.echo = { policy = "advisory", vars = { word = "" }, run = 'echo "got <$LANE_WORD>"' }
        gates.plain.run = "true"
        gates.look = { checklist = ["It looks right"] }
        "#,
    );
    let hub = publish(&sandbox);
    let mark = sandbox.outside("mark").display().to_string();
    let text = format!("$(touch {mark}); `touch {mark}` \" && touch {mark} # \\ $HOME");

    let act = Act::new(&sandbox, &hub, 1).input("variables", &format!("word='{text}'"));
    act.dispatch(WORKFLOW).exits(0);
    assert!(act.uploaded_text().contains(&format!("got <{text}>")));

    let act = Act::new(&sandbox, &hub, 2).input("lanes", &format!("'{text}'"));
    act.dispatch(WORKFLOW).exits(1).says("no lane matches");

    let act = Act::new(&sandbox, &hub, 3)
        .input("lanes", "look")
        .input("attest", "pass");
    act.input("note", &text).dispatch(WORKFLOW).exits(0);
    assert!(!sandbox.outside("mark").exists());

    merge(&sandbox, &hub);
    // The run with another word was an experiment, which meets no lane.
    assert_eq!(
        states(&sandbox),
        ["echo missing", "plain pass", "look pass"]
    );
    let records = files_under(&sandbox.path(".pretag/records"));
    let mut records = records.iter().map(|file| read_json(file));
    let look = records.find(|record| record["lane"] == "look").unwrap();
    assert_eq!(look["by"], "release-manager");
    assert!(
        look.to_string().contains(&json!(text).to_string()),
        "{look:#}"
    );

    // Nothing is left to do, and a dry run does nothing anyway.
    let requests = hub.requests().len();
    for (id, input) in [(4, "pending"), (5, "dry-run")] {
        let act = Act::new(&sandbox, &hub, id).input(input, "true");
        act.dispatch(WORKFLOW).exits(0);
        assert!(act.artifacts().is_empty());
    }
    assert!(
        hub.requests()[requests..]
            .iter()
            .all(|it| it.method == "GET")
    );
}

#[test]
fn a_lane_whose_job_died_in_setup_is_reported_and_the_others_are_recorded() {
    let sandbox = Sandbox::new(
        r#"
        gates.sound.run = "test -e tools-installed"
        gates.doomed.run = "true"
        workflow.setup = "./.github/actions/setup"
        "#,
    );
    let setup = "name: setup\ndescription: setup\nruns:\n  using: composite\n  steps:\n    - shell: bash\n      \
        run: touch tools-installed; test \"$GITHUB_JOB\" != gate-doomed\n";
    sandbox.write(".github/actions/setup/action.yml", setup);
    sandbox.write(".gitignore", "tools-installed\n");
    let hub = publish(&sandbox);
    let ran = Act::new(&sandbox, &hub, 1).dispatch(WORKFLOW).exits(1);
    ran.says("doomed: a run of this lane left no usable receipt");
    merge(&sandbox, &hub);
    assert_eq!(states(&sandbox), ["sound pass", "doomed missing"]);
}

#[test]
fn the_action_guards_a_release_in_a_workflow_of_ones_own() {
    let sandbox = Sandbox::new("gates.unit = { run = 'true', watch = ['src/**'] }");
    let own = ".github/workflows/release.yml";
    let workflow = r#"
on: workflow_dispatch
jobs:
  release:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - id: gate
        uses: ACTION
        with: { command: check, commit: "${{ github.sha }}", status: true }
      - run: echo "tagging, since ready is $READY"
        env: { READY: "${{ steps.gate.outputs.ready }}" }
"#;
    sandbox.write(own, workflow.replace("ACTION", ACTION));
    let hub = publish(&sandbox);
    Act::new(&sandbox, &hub, 1)
        .dispatch(own)
        .exits(1)
        .never_says("tagging");

    Act::new(&sandbox, &hub, 2)
        .dispatch(WORKFLOW)
        .exits(0)
        .says("pull-request-number=1");
    merge(&sandbox, &hub);
    Act::new(&sandbox, &hub, 3)
        .dispatch(own)
        .exits(0)
        .says("since ready is true");
    let posted: Vec<_> = hub
        .statuses()
        .iter()
        .map(|status| status["state"].clone())
        .collect();
    assert_eq!(posted, ["failure", "success"]);
}
