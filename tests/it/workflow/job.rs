//! The gate keys that shape a job: `permissions`, `container`, `services`, `setup` and `exclusive`.

use super::generated::job;
use super::{ACTION, WORKFLOW, with_workflow};
use crate::support::Sandbox;

const DATABASE: &str = r#"
[gates.db]
lanes = { version = ["16", "17"] }
permissions = { id-token = "write" }
container = "node:22"
services = { postgres = { image = "postgres:{{ version }}", ports = ["5432:5432"] } }
setup = [{ uses = "actions/setup-python@v6", with = { python-version = "3.12", token = "${{ secrets.INDEX }}" } }]
run = "true"
"#;

fn mark(sandbox: &Sandbox, id: &str) -> String {
    let job = job(sandbox, id);
    job.split_once("PRETAG_JOB: \"").unwrap().1[..16].to_owned()
}

#[test]
fn each_job_has_its_lanes_values() {
    let sandbox = with_workflow(DATABASE);
    let second = job(&sandbox, "gate-db-2");
    for text in [
        "contents: read\n      id-token: write\n",
        "container:\n      image: \"node:22\"\n",
        "postgres:\n        image: \"postgres:17\"\n        ports:\n          - \"5432:5432\"\n",
        "- uses: actions/setup-python@v6\n        with:\n          python-version: \"3.12\"\n",
        "token: \"${{ secrets.INDEX }}\"",
    ] {
        assert!(second.contains(text), "{text} in\n{second}");
    }
    assert!(job(&sandbox, "build").contains("share: static"));
    assert!(sandbox.read(WORKFLOW).contains("secrets:\n      INDEX: "));
}

#[test]
fn such_a_lane_is_blocked_outside_the_job_that_was_made_for_it() {
    let others = r#"
        [gates.typed]
        lanes = { python = ["3.12"] }
        setup = [{ run = "install {{ python }}" }]
        run = "true"

        [gates.plain]
        permissions = { id-token = "write" }
        setup = [{ run = "install" }]
        run = "true"
    "#;
    let sandbox = with_workflow(&format!("{DATABASE}{others}"));
    let blocked = "blocked";
    let ran = sandbox.run(&[]).exits(3).says("pretag dispatch");
    assert_eq!(ran.lane("plain")["outcome"], "pass");
    for lane in ["db/16", "db/17", "typed/3.12"] {
        assert_eq!(sandbox.receipt(lane)["reason"]["kind"], "environment");
    }
    let in_job = mark(&sandbox, "gate-db-2");
    let ran = sandbox.with_env("PRETAG_JOB", &in_job).run(&[]);
    let outcomes = ["db/16", "db/17", "typed/3.12"].map(|lane| ran.lane(lane)["outcome"].clone());
    assert_eq!(outcomes, [blocked, "pass", blocked]);
}

#[test]
fn only_the_container_and_the_services_are_in_the_fingerprint() {
    let sandbox = Sandbox::new(DATABASE);
    let fingerprint = |old: &str, new: &str| {
        assert!(DATABASE.contains(old));
        sandbox.write("pretag.toml", DATABASE.replace(old, new));
        sandbox
            .pretag(&["plan", "--format", "json"])
            .exits(0)
            .lane("db/17")["fingerprint"]
            .clone()
    };
    let first = fingerprint("run", "run");
    for (old, new, is_same) in [
        ("node:22", "node:24", false),
        ("5432:5432", "5433:5432", false),
        ("\"node:22\"", "{ image = 'node:22' }", true),
        ("3.12", "3.13", true),
        ("id-token = \"write\"", "", true),
    ] {
        assert_eq!(fingerprint(old, new) == first, is_same, "{new}");
    }
}

#[test]
fn what_would_widen_a_job_or_become_code_is_refused() {
    for (keys, why) in [
        ("permissions.contents = 'write'", "no write permission"),
        ("permissions.packages = 'write'", "no write permission"),
        ("permissions.contents = 'none'", "must read"),
        ("permissions.id_token = 'write'", "id-token"),
        ("container = ''", "needs an image"),
        ("container = { imag = 'x' }", "unknown key `imag`"),
        ("container = 'x'\nplatform = 'macos'", "only on Linux"),
        ("services.'a b' = 'x'", "name of a service"),
        ("services.db = 'pg:{{ versio }}'", "unknown variable"),
        (
            "lanes.v = [1]\nservices.db = 'pg:${{ matrix.v }}'",
            "write `{{ v }}`",
        ),
        ("setup = ['make']", "either `run` or `uses`"),
        (
            "setup = [{ uses = 'a/b@v1', with.python = 3.10 }]",
            "a quoted string",
        ),
        (
            "lanes.v = ['1; id']\nsetup = [{ run = 'echo {{ v }}' }]",
            "would be code",
        ),
        (
            "lanes.v = [\"' || true || '\"]\nsetup = [{ run = 'x', if = \"'{{ v }}' == 'a'\" }]",
            "would be code",
        ),
        (
            "lanes.v = ['x --privileged']\ncontainer = { image = 'x', options = '--name {{ v }}' }",
            "would be code",
        ),
        (
            "lanes.v = ['${{ secrets.X }}']\nsetup = [{ run = 'x', env.V = '{{ v }}' }]",
            "become an expression",
        ),
        (
            "lanes = { v = ['$'], w = ['{{ secrets.X }}'] }\nsetup = [{ run = 'x', env.V = '{{ v }}{{ w }}' }]",
            "become an expression",
        ),
        (
            "setup = [{ run = 'x', env.'${{ insert }}' = 'x' }]",
            "no template",
        ),
        (
            "secrets = ['KEY']\nsetup = [{ run = 'x', env.K = '${{ secrets.key }}' }]",
            "none of those reaches",
        ),
        (
            "secrets = ['KEY']\nsetup = [{ run = \"echo ${{secrets['KEY']}}\" }]",
            "none of those reaches",
        ),
        (
            "setup = [{ run = 'x', env.K = '${{ toJSON(secrets) }}' }]",
            "every secret",
        ),
        (
            "setup = [{ run = 'x', env.K = '${{ secrets.BOT }}' }]\n[workflow]\ntoken-secret = 'BOT'",
            "a gate has this secret",
        ),
    ] {
        let sandbox = Sandbox::new(&format!("[gates.a]\nrun = 'true'\n{keys}"));
        let refused = sandbox.pretag(&["workflow", "--action", ACTION]);
        refused.exits(2).says(why).says("pretag.toml:");
    }
}

#[test]
fn an_exclusive_job_waits_for_the_earlier_ones_and_the_later_ones_for_it() {
    let sandbox = with_workflow(
        r#"
        gates.late = { needs = ["alone"], run = "true" }
        gates.early.run = "true"
        gates.alone = { exclusive = true, lanes.n = [1, 2], run = "true" }
        gates.other.run = "true"
        "#,
    );
    for (id, text) in [
        ("gate-early", "needs: [plan, build]"),
        ("gate-alone", "needs: [plan, gate-early, build]"),
        ("gate-alone", "max-parallel: 1"),
        ("gate-other", "needs: [plan, gate-alone, build]"),
        ("gate-late", "needs: [plan, settle, gate-alone, build]"),
    ] {
        assert!(job(&sandbox, id).contains(text), "{text} in {id}");
    }
}

#[test]
fn a_job_that_a_hosted_runner_would_cut_short_is_pointed_out() {
    for (keys, warns) in [
        ("timeout = '5h 30m'", false),
        ("timeout = '5h 31m'", true),
        ("timeout = '9h'\nruns-on = ['self-hosted']", false),
    ] {
        let sandbox = Sandbox::new(&format!("[gates.a]\nrun = 'true'\n{keys}"));
        let ran = sandbox.pretag(&["workflow", "--action", ACTION]).exits(0);
        assert_eq!(ran.stderr.contains("six hours"), warns, "{keys}");
    }
}

#[test]
fn jobs_with_a_rotating_login_take_turns_and_get_the_means_to_store_it() {
    let config = r#"
        secrets.LOGIN = { file = "auth.json", rotates = true, write-back = { run = "store", secrets = ["PAT"] } }
        gates.one = { secrets = ["LOGIN"], environment = "live", run = "true", trials = { run = 5, pass = 4 }, timeout = "10m" }
        gates.free.run = "true"
        gates.two = { secrets = ["LOGIN"], environment = "live", run = "true" }
    "#;
    let sandbox = with_workflow(config);
    for (id, text) in [
        ("gate-one", "timeout-minutes: 360"),
        ("gate-one", "max-parallel: 1"),
        ("gate-one", "PAT: ${{ secrets.PAT }}"),
        ("gate-free", "needs: [plan, build]"),
        ("gate-two", "needs: [plan, gate-one, build]"),
    ] {
        assert!(job(&sandbox, id).contains(text), "{text} in {id}");
    }
    assert!(
        sandbox.read(WORKFLOW).contains("\nconcurrency:\n")
            && !job(&sandbox, "gate-free").contains("PAT")
    );
    sandbox.write(
        "pretag.toml",
        config.replacen("environment = \"live\",", "", 1),
    );
    sandbox
        .pretag(&["workflow"])
        .exits(2)
        .says("give the gate an `environment`");
    sandbox.write("pretag.toml", config.replace("write-back = {", "} #"));
    sandbox.edit("pretag.toml", "true, }", "true }");
    sandbox
        .pretag(&["workflow"])
        .exits(0)
        .says("cannot hand on the rotated LOGIN");
}

#[test]
fn a_login_action_that_leaves_its_token_in_a_file_is_pointed_out() {
    for (options, warns) in [
        ("", true),
        (", with.create_credentials_file = 'false'", false),
    ] {
        let sandbox = Sandbox::new(&format!(
            "gates.a = {{ run = 'true', setup = [{{ uses = 'google-github-actions/auth@v3'{options} }}] }}"
        ));
        let ran = sandbox.pretag(&["workflow", "--action", ACTION]).exits(0);
        assert_eq!(ran.stderr.contains("gha-creds"), warns);
    }
}
