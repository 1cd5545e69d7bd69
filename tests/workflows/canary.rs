//! Scheduled runs, on quiet days and on others.

use crate::act::Act;
use crate::generated::{merge, publish, states};
use crate::support::Sandbox;

const CRON: &str = "17 6 * * *";

#[test]
fn a_schedule_pays_once_for_each_new_upstream_version() {
    let sandbox = Sandbox::empty();
    let config = r#"
        profiles.canary = ["live"]
        tools.agent = { track = "minor", version = "cat OUT/installed", latest = "cat OUT/latest" }
        gates.other.run = "true"
        workflow.schedule = [{ cron = "0 0 * * 1" }, { cron = "17 6 * * *", profile = "canary", allow-paid = true }]

        [gates.live]
        cost = "paid"
        tools = ["agent"]
        run = "cat OUT/installed >>OUT/bill; ! grep -q 2.2 OUT/installed"
    "#;
    let out = sandbox.outside("home").display().to_string();
    sandbox.write("pretag.toml", config.replace("OUT", &out));
    let hub = publish(&sandbox);
    let mut days = 1..;
    let mut day = |latest: &str, installed: &str, exit: i32| {
        sandbox.write("../home/latest", latest);
        sandbox.write("../home/installed", format!("{installed}\n"));
        let (ran, jobs) = Act::new(&sandbox, &hub, days.next().unwrap()).schedule(CRON);
        (ran.exits(exit), Vec::from_iter(jobs).join(" "))
    };
    const BUSY: &str = "build gate-live plan record";

    assert_eq!(day("2.1.0", "2.1.0", 0).1, BUSY);
    // The pull request is still open, and counts.
    assert_eq!(day("2.1.7", "2.1.7", 0).1, "build plan");
    // The job has not got the new version yet.
    day("2.2.0", "2.1.7", 1)
        .0
        .says("not run again on agent 2.1.7");
    assert_eq!(day("2.2.0", "2.2.0", 1).1, BUSY);
    let body = hub.pulls()[0].body.clone();
    assert!(body.contains("agent 2.2.0"), "{body}");
    // A fail is an answer too, and keeps the run red.
    assert_eq!(day("2.2.0", "2.2.0", 1).1, "build plan settle");

    assert_eq!(sandbox.read("../home/bill"), "2.1.0\n2.2.0\n");
    merge(&sandbox, &hub);
    assert_eq!(states(&sandbox), ["other missing", "live fail"]);
}

#[test]
fn releases_and_versions_fan_out_as_jobs_and_a_break_gets_its_issue() {
    let sandbox = Sandbox::empty();
    let config = r#"
        workflow.issues = true
        workflow.schedule = [{ cron = "17 6 * * *", supported = true, new-versions-only = true, bisect = true }]

        [tools.agent]
        version = "agent"
        versions = "cat OUT/versions"
        install = 'mkdir "$TOOL_DIR/bin"; echo "echo $TOOL_VERSION" >"$TOOL_DIR/bin/agent"; chmod +x "$TOOL_DIR/bin/agent"'

        [gates.live]
        tools = ["agent"]
        setup = [{ run = "cp app.txt packages" }]
        run = 'echo "$(cat packages) $(agent)" >>OUT/bill; ! agent | grep -q "2.[23]"'
    "#;
    let out = sandbox.outside("home").display().to_string();
    sandbox.write("pretag.toml", config.replace("OUT", &out));
    sandbox.write(".gitignore", "packages\n");
    sandbox.write("../home/versions", "2.1.0\n");
    sandbox.shell(
        "echo shipped | tee packages >app.txt; git add -A; git commit -qm First; pretag run; pretag record
        pretag seal v1.0.0 HEAD; git tag v1.0.0; rm -r packages pretag-receipts ~/bill; echo next >app.txt",
    );
    // The release's own config has no `prepare`.
    sandbox.edit(
        "pretag.toml",
        "setup =",
        "prepare = 'cp app.txt packages'\nsetup =",
    );
    let hub = publish(&sandbox);

    sandbox.write("../home/versions", "2.1.0\n2.2.0\n2.3.0\n");
    let (ran, _) = Act::new(&sandbox, &hub, 1).schedule(CRON);
    ran.exits(1).says("live --with agent@2.3.0 --at v1.0.0");
    let bill = sandbox.read("../home/bill");
    let mut runs: Vec<_> = bill.lines().collect();
    runs.sort_unstable();
    assert_eq!(
        runs,
        ["next 2.2.0", "next 2.3.0", "shipped 2.2.0", "shipped 2.3.0"]
    );
    let issues = hub.state().issues.clone();
    assert_eq!(issues.len(), 1);
    assert_eq!(issues[0].title, "agent 2.2.0 breaks live");

    // On a quiet night the record job starts only for the issue.
    hub.state().issues.clear();
    let (ran, jobs) = Act::new(&sandbox, &hub, 2).schedule(CRON);
    ran.exits(1).says("live still fails at v1.0.0");
    assert_eq!(Vec::from_iter(jobs), ["build", "plan", "record", "settle"]);
    assert_eq!(hub.state().issues.len(), 1);
}
