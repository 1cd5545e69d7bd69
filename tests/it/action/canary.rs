//! Scheduled runs, played job by job as the workflow plays them, and once on a laptop.

use super::legs::legs;
use super::planning::{connected, plan};
use super::{Step, step};
use crate::standin::StandIn;
use crate::support::Sandbox;

const CRON: &str = "0 0 * * *";

/// `cli` has the versions that `versions` in HOME lists. `live` fails on those in `broken`, and on
/// any while `flaky` exists, which it removes. Each run adds its content and version to `bill`.
const PROJECT: &str = r#"
[tools.cli]
versions = "cat ~/versions"
install = 'mkdir "$TOOL_DIR/bin"; echo "echo $TOOL_VERSION" >"$TOOL_DIR/bin/cli"; chmod +x "$TOOL_DIR/bin/cli"'
version = "cli"
TOOL_KEYS

[gates.live]
tools = ["cli"]
cost = "paid"
watch = ["src"]
steps = [{ run = '''
echo "$(cat src/app.txt) $(cli)" >>~/bill
echo 1
if rm ~/flaky 2>/dev/null || grep -qx "$(cli)" ~/broken; then exit 1; fi
''', spend = { matches = "1" } }]
"#;

struct Canary {
    sandbox: Sandbox,
    hub: StandIn,
}

/// What a run of the workflow came to.
struct Night {
    /// The legs of the gate's job, and then those of `settle`.
    legs: Vec<String>,
    is_green: bool,
    output: String,
}

impl Canary {
    fn new(top: &str, schedule_keys: &str, tool_keys: &str) -> Self {
        let schedule = format!("{{ cron = '{CRON}', allow-paid = true, {schedule_keys} }}");
        let project = PROJECT.replace("TOOL_KEYS", tool_keys);
        let (sandbox, hub) = connected(&format!(
            "{top}\nworkflow.schedule = [{schedule}]\n{project}"
        ));
        sandbox.write("../home/broken", "");
        Self { sandbox, hub }
    }

    fn upstream(&self, versions: &str, broken: &str) {
        self.sandbox
            .write("../home/versions", versions.replace(' ', "\n"));
        self.sandbox
            .write("../home/broken", broken.replace(' ', "\n"));
    }

    fn edit(&self, content: &str) {
        self.sandbox.write("src/app.txt", content);
        self.sandbox.commit();
        self.sandbox.git(&["push", "-q"]);
    }

    fn ship(&self, tag: &str) {
        self.edit(tag);
        self.sandbox.shell(&format!(
            "pretag run --pending --allow-paid; pretag record; rm -r pretag-receipts
            pretag seal {tag}; git tag {tag}; git add -A; git commit -qm Release; git push -q"
        ));
        self.take_bill();
    }

    /// The runs since the last call, each as its content and version.
    fn take_bill(&self) -> Vec<String> {
        let bill = std::fs::read_to_string(self.sandbox.outside("home/bill")).unwrap_or_default();
        self.sandbox.write("../home/bill", "");
        bill.lines().map(String::from).collect()
    }

    fn night(&self) -> Night {
        self.play(&plan(&self.sandbox, ("schedule", CRON)).exits(0))
    }

    /// Each job starts with a checkout that lacks the open pull request, and with no journal.
    fn play(&self, planned: &Step) -> Night {
        let handoff = planned.outputs["handoff"].as_str();
        let mut night = Night {
            legs: [legs(planned, "gate-live"), legs(planned, "settle")].concat(),
            is_green: true,
            output: planned.ran.output(),
        };
        for (number, leg) in night.legs.iter().enumerate() {
            let receipts = format!("../uploads/{number}");
            let inputs = [
                ("lanes", leg.as_str()),
                ("handoff", handoff),
                ("receipts", &receipts),
                ("needs-from", "../none"),
            ];
            let job = step(&self.sandbox, "run", &inputs).ran;
            assert!(matches!(job.code, Some(0 | 1 | 3)), "{}", job.output());
            night.is_green &= job.code == Some(0);
            night.output += &job.output();
            self.sandbox.shell("rm -rf .git/pretag/journal");
        }
        if planned.outputs["batch"].is_empty() {
            step(&self.sandbox, "issues", &[]).exits(0);
        } else {
            let inputs = [
                ("handoff", handoff),
                ("receipts", "../uploads"),
                ("base", "main"),
            ];
            step(&self.sandbox, "record", &inputs).exits(0);
        }
        self.sandbox.shell("rm -rf ../uploads");
        night
    }

    fn issues(&self) -> Vec<(String, bool)> {
        let issues = self.hub.state().issues.clone();
        issues
            .into_iter()
            .map(|issue| (issue.title, issue.open))
            .collect()
    }
}

#[test]
fn a_break_is_found_on_each_supported_release_and_stays_red_until_its_fix() {
    let canary = Canary::new(
        "releases.supported = 2\nworkflow.issues = true",
        "supported = true, new-versions-only = true, confirm = true, bisect = true",
        "",
    );
    canary.upstream("2.0.0", "");
    canary.ship("v1.0.0");
    canary.ship("v1.1.0");

    // The branch has the content of the newest release, so one run serves both.
    canary.upstream("2.0.0 2.1.0 2.2.0 2.3.0", "2.2.0 2.3.0");
    let night = canary.night();
    assert_eq!(
        night.legs,
        ["live --with cli@2.3.0", "live --with cli@2.3.0 --at v1.0.0"]
    );
    assert!(!night.is_green);
    let tries =
        |tag| ["2.3.0", "2.3.0", "2.1.0", "2.2.0"].map(|version| format!("{tag} {version}"));
    assert_eq!(
        canary.take_bill(),
        [tries("v1.1.0"), tries("v1.0.0")].concat()
    );
    let title = "cli 2.2.0 breaks live".to_owned();
    assert_eq!(canary.issues(), [(title.clone(), true)]);
    let body = canary.hub.state().issues[0].body.clone();
    for place in ["main", "v1.1.0", "v1.0.0"] {
        assert!(
            body.contains(&format!("| {place} | `cli 2.1.0` | `cli 2.2.0` |")),
            "{body}"
        );
    }
    let description = canary.hub.pulls()[0].body.clone();
    assert_eq!(
        description.matches(" breaks `live`").count(),
        1,
        "{description}"
    );
    assert!(
        description.contains("`cli 2.2.0` breaks `live`"),
        "{description}"
    );

    canary.edit("unreleased");
    let night = canary.night();
    assert_eq!(night.legs, ["--still-failing"]);
    assert!(
        !night.is_green
            && night
                .output
                .contains("live still fails at v1.0.0 with cli 2.3.0")
    );

    // A later version of a known break is confirmed, but not bisected.
    canary.upstream("2.0.0 2.1.0 2.2.0 2.3.0 2.4.0", "2.2.0 2.3.0 2.4.0");
    assert!(!canary.night().is_green);
    assert_eq!(
        canary.take_bill(),
        ["unreleased 2.4.0", "v1.1.0 2.4.0", "v1.0.0 2.4.0"]
            .map(|run| [run; 2])
            .concat()
    );

    // Upstream's fix is a patch, and its first try fails by chance.
    canary.upstream("2.0.0 2.1.0 2.2.0 2.3.0 2.4.0 2.4.1", "2.2.0 2.3.0 2.4.0");
    canary.sandbox.write("../home/flaky", "");
    let night = canary.night();
    assert!(night.is_green, "{}", night.output);
    assert_eq!(canary.issues(), [(title, false)]);
    assert!(canary.night().legs.is_empty());
}

#[test]
fn a_quiet_night_closes_the_issue_of_a_break_that_a_person_has_mended() {
    let canary = Canary::new("workflow.issues = true", "new-versions-only = true", "");
    canary.upstream("2.0.0", "2.0.0");
    assert!(!canary.night().is_green);
    canary.upstream("2.0.0", "");
    canary.edit("mended");
    assert!(canary.night().output.contains("run the lane yourself"));
    canary.sandbox.shell("pretag run --allow-paid --out ../mine; pretag record ../mine; git add -A; git commit -qm Pass; git push -q");
    let night = canary.night();
    assert!(night.is_green && night.legs.is_empty(), "{}", night.output);
    assert_eq!(canary.issues(), [("live fails".to_owned(), false)]);
}

#[test]
fn later_nights_finish_what_the_budget_has_cut_short() {
    let canary = Canary::new(
        "workflow.issues = true",
        "new-versions-only = true, confirm = true, bisect = true, budget = 1",
        "",
    );
    canary.upstream("2.0.0", "");
    canary.night();
    canary.take_bill();
    canary.upstream("2.0.0 2.1.0 2.2.0 2.3.0 2.4.0", "2.3.0 2.4.0");
    for version in ["2.4.0", "2.4.0", "2.2.0", "2.3.0"] {
        let night = canary.night();
        assert!(!night.is_green);
        let bill = canary.take_bill();
        assert!(
            bill.len() == 1 && bill[0].ends_with(version),
            "{bill:?} {}",
            night.output
        );
    }
    assert_eq!(canary.night().legs, ["--still-failing"]);
    assert_eq!(
        canary.issues(),
        [("cli 2.3.0 breaks live".to_owned(), true)]
    );
}

#[test]
fn a_job_that_takes_up_a_search_repeats_neither_of_its_ends() {
    let canary = Canary::new("", "bisect = true", "");
    canary.upstream("2.0.0 2.1.0 2.2.0 2.3.0", "2.3.0");
    // The job's checkout lacks these results, which wait in the pull request.
    canary.sandbox.shell(
        "pretag run --allow-paid --with cli@2.0.0 --with cli@2.3.0 --out ../mine || true
        pretag record --pr ../mine; rm -rf .git/pretag/journal; : >../home/bill",
    );
    assert_eq!(
        canary.night().legs,
        ["live --with cli@2.1.0", "--still-failing"]
    );
    let bill = canary.take_bill();
    assert!(bill.len() == 2 && bill[1].ends_with("2.2.0"), "{bill:?}");
}

#[test]
fn each_fail_in_a_range_keeps_its_issue_and_no_search_is_paid_for_twice() {
    let canary = Canary::new(
        "workflow.issues = true",
        "bisect = true",
        "supports = '>=2 <3'",
    );
    canary.upstream("2.0.0", "");
    canary.night();
    canary.take_bill();
    canary.upstream("2.0.0 2.1.0 2.2.0 3.0.0", "2.1.0 2.2.0 3.0.0");
    canary.night();
    assert_eq!(canary.take_bill().len(), 3);

    // A fix of one level leaves the run red for the other.
    canary.upstream("2.0.0 2.1.0 2.2.0 2.2.1 3.0.0", "2.1.0 2.2.0");
    assert_eq!(
        canary.night().legs,
        ["live --with cli@2.2.1", "--still-failing"]
    );
    canary.upstream("2.0.0 2.1.0 2.2.0 2.2.1 2.3.0 3.0.0", "2.1.0 2.2.0 2.3.0");
    canary.night();
    let open = ["2.1.0", "2.3.0"].map(|version| (format!("cli {version} breaks live"), true));
    assert_eq!(canary.issues(), open);
}

#[test]
fn a_patch_after_a_fail_is_tried_once_the_machine_has_it() {
    let (sandbox, _hub) = connected(
        r#"
        workflow.schedule = [{ cron = "0 0 * * *" }]
        tools.db = { version = "cat ~/db", track = "minor", latest = "cat ~/latest" }
        gates.live = { tools = ["db"], run = "! grep -x 2.0.0 ~/db" }
        "#,
    );
    for (latest, installed, ends) in [
        ("2.0.0", "2.0.0", &[("live", "fail exit")][..]),
        ("2.0.1", "2.0.0", &[("live", "blocked tool-version")]),
        ("2.0.1", "2.0.1", &[("live", "pass")]),
        ("2.0.2", "2.0.2", &[]),
    ] {
        sandbox.write("../home/latest", latest);
        sandbox.write("../home/db", installed);
        sandbox.run(&["--schedule"]).ends(ends);
    }
}

#[test]
fn a_version_outside_the_range_is_tried_and_its_fail_is_in_nobodys_way() {
    let canary = Canary::new(
        "workflow.issues = true",
        "budget = 9",
        "supports = '>=2 <3'",
    );
    canary.upstream("1.0.0 2.0.0 2.1.0 2.2.0 3.0.0", "3.0.0");
    let night = canary.night();
    let on = |versions: &[&str]| -> Vec<_> {
        versions
            .iter()
            .map(|version| format!("live --with cli@{version}"))
            .collect()
    };
    assert_eq!(night.legs, on(&["2.2.0", "2.0.0", "3.0.0"]));
    assert!(
        night.is_green && canary.issues().is_empty(),
        "{}",
        night.output
    );
    assert!(canary.night().legs.is_empty());

    canary.upstream("1.0.0 2.0.0 2.1.0 2.2.0 3.0.0 3.1.0", "3.0.0");
    let night = canary.night();
    assert_eq!(night.legs, on(&["3.1.0"]));
    assert!(
        night.output.contains("so the range can grow"),
        "{}",
        night.output
    );
    let description = canary.hub.pulls()[0].body.clone();
    assert!(
        description.contains("`live` passes with `cli 3.1.0`, which lies outside"),
        "{description}"
    );

    // A pass on a newer version does not hide a fail inside the range.
    canary.upstream("2.0.0 2.1.0 2.2.0 2.3.0 3.1.0", "2.3.0");
    assert!(!canary.night().is_green);
    canary.upstream("2.0.0 2.1.0 2.2.0 2.3.0 2.4.0 3.1.0", "2.3.0");
    let night = canary.night();
    assert_eq!(night.legs, ["live --with cli@2.4.0", "--still-failing"]);
    assert_eq!(
        canary.issues(),
        [("cli 2.3.0 breaks live".to_owned(), true)]
    );

    // Upstream mends that level, and the canary goes back to it.
    canary.upstream("2.0.0 2.1.0 2.2.0 2.3.0 2.3.1 2.4.0 3.1.0", "2.3.0");
    let night = canary.night();
    assert_eq!(night.legs, on(&["2.3.1"]));
    assert!(night.is_green && !canary.issues()[0].1, "{}", night.output);
}

#[test]
fn versions_and_releases_fan_out_within_one_budget_and_none_is_lost() {
    let canary = Canary::new("releases.supported = 2", "", "");
    canary.upstream("2.0.0 2.1.0", "");
    canary.ship("v1.0.0");
    canary.ship("v1.1.0");
    let inputs = [
        ("supported", "true"),
        ("with", "cli@2.0.0 cli@latest"),
        ("allow-paid", "true"),
        ("budget", "3"),
    ];
    let planned = step(&canary.sandbox, "plan", &inputs).exits(0);
    assert_eq!(planned.outputs["fetch-depth"], "0");
    let handoff = planned.outputs["handoff"].as_str();
    let all = legs(&planned, "gate-live");
    assert_eq!(all.len(), 4);
    let record = [
        ("handoff", handoff),
        ("receipts", "../uploads"),
        ("base", "main"),
    ];
    for (number, (leg, exit)) in all.iter().zip([0, 0, 0, 3]).enumerate() {
        if number == 3 {
            step(&canary.sandbox, "record", &record)
                .exits(2)
                .ran
                .says("left no usable receipt");
        }
        let receipts = format!("../uploads/{number}");
        // The second attempt repeats no pass.
        for _ in 0..2 {
            let inputs = [
                ("lanes", leg.as_str()),
                ("handoff", handoff),
                ("receipts", &receipts),
                ("needs-from", "../uploads"),
            ];
            step(&canary.sandbox, "run", &inputs).exits(exit);
        }
    }
    assert_eq!(
        canary.take_bill(),
        ["v1.1.0 2.0.0", "v1.1.0 2.1.0", "v1.0.0 2.0.0"]
    );
    step(&canary.sandbox, "record", &record).exits(0);

    for inputs in [
        [("supported", "true"), ("at", "v1.0.0")],
        [("config-from", "HEAD"), ("lanes", "live")],
    ] {
        step(&canary.sandbox, "plan", &inputs).exits(2);
    }
}

#[test]
fn oldest_supported_and_latest_stay_green_and_start_once_for_each_version() {
    let (sandbox, _hub) = connected(
        r#"
        workflow.schedule = [{ cron = "0 0 * * *" }]
        tools.db = { version = "cat {{ scratch }}/db", track = "minor", latest = "cat ~/latest" }
        [gates.live]
        tools = ["db"]
        lanes.db = ["oldest", "latest"]
        steps = [{ run = 'cp ~/$LANE_DB "$LANE_SCRATCH/db"', installs = ["db"] }]
        "#,
    );
    sandbox.write("../home/oldest", "1.0.0");
    let night = || sandbox.run(&["--schedule"]).exits(0).ids().len();
    for (latest, started) in [
        ("2.0.0", 2),
        ("2.0.0", 1),
        ("2.0.0", 0),
        ("2.1.0", 2),
        ("2.1.0", 0),
    ] {
        sandbox.write("../home/latest", latest);
        assert_eq!(night(), started);
    }
    // Without an answer from `latest`, nobody knows that all is well.
    sandbox.write("../home/latest", "");
    sandbox.run(&["--schedule"]).exits(3);
}

#[test]
fn a_laptop_follows_the_schedule_as_the_workflow_does() {
    let canary = Canary::new(
        "",
        "supported = true, confirm = true, bisect = true, budget = 3",
        "",
    );
    let sandbox = &canary.sandbox;
    canary.upstream("2.0.0", "");
    canary.ship("v1.0.0");
    canary.upstream("2.0.0 2.1.0", "");
    sandbox.write("../home/flaky", "");
    sandbox
        .run(&["--schedule"])
        .exits(0)
        .says("is tried once more");
    sandbox.pretag(&["record"]).exits(0);
    sandbox.pretag(&["check", "--notes"]).exits(0).says("fail");
    assert_eq!(canary.take_bill(), ["v1.0.0 2.1.0", "v1.0.0 2.1.0"]);

    // The budget ends the search, and the fail stands.
    canary.upstream("2.0.0 2.1.0 2.2.0 2.3.0 2.4.0 2.5.0", "2.4.0 2.5.0");
    sandbox
        .run(&["--schedule", CRON])
        .exits(1)
        .says("`pretag bisect live --allow-paid` goes on");
    assert_eq!(canary.take_bill().len(), 3);
    sandbox
        .pretag(&["plan", "--schedule"])
        .exits(0)
        .says("live still fails with cli 2.5.0");
    sandbox
        .run(&["--schedule"])
        .exits(1)
        .says("cli 2.4.0 is the first version");
    assert_eq!(canary.take_bill(), ["v1.0.0 2.4.0"]);
    sandbox
        .run(&["--schedule"])
        .exits(1)
        .says("Left out live, live at v1.0.0 (not due: its result is current)");
    assert!(canary.take_bill().is_empty());
    sandbox
        .pretag(&["run", "--schedule", "1 1 * * *"])
        .exits(2)
        .says(CRON);
}

#[test]
fn each_release_gets_its_result_before_a_search_spends_the_budget() {
    let canary = Canary::new("", "supported = true, bisect = true, budget = 1", "");
    canary.upstream("2.0.0", "");
    canary.ship("v1.0.0");
    canary.edit("unreleased");
    canary.upstream("2.0.0 2.1.0 2.2.0 2.3.0", "2.3.0");
    for run in ["unreleased 2.3.0", "v1.0.0 2.3.0", "unreleased 2.1.0"] {
        canary.sandbox.run(&["--schedule"]).exits(1);
        assert_eq!(canary.take_bill(), [run]);
    }
}

#[test]
fn a_search_goes_back_to_a_version_that_could_not_be_installed() {
    let canary = Canary::new("", "bisect = true", "");
    let sandbox = &canary.sandbox;
    sandbox.edit(
        "pretag.toml",
        "install = '",
        "install = 'test ! -e ~/lacks-$TOOL_VERSION || exit; ",
    );
    canary.upstream("2.0.0", "");
    canary.ship("v1.0.0");
    canary.upstream("2.0.0 2.1.0 2.2.0", "2.1.0 2.2.0");
    sandbox.write("../home/lacks-2.1.0", "");
    sandbox.run(&["--schedule"]).exits(1).says("not known yet");
    sandbox.shell("rm ../home/lacks-2.1.0");
    sandbox
        .run(&["--schedule"])
        .exits(1)
        .says("cli 2.1.0 is the first");
    assert_eq!(canary.take_bill(), ["v1.0.0 2.2.0", "v1.0.0 2.1.0"]);
}

#[test]
fn a_release_that_wants_a_prepare_is_paid_for_once() {
    let canary = Canary::new("", "supported = true, new-versions-only = true", "");
    let sandbox = &canary.sandbox;
    canary.upstream("2.0.0", "");
    canary.ship("v1.0.0");
    canary.edit("unreleased");
    sandbox.write(".git/info/exclude", "packages");
    sandbox.write("packages", "");
    canary.upstream("2.0.0 2.1.0", "2.1.0");
    sandbox.run(&["--schedule"]).exits(1);
    sandbox
        .run(&["--schedule"])
        .exits(1)
        .says("live is not run again at v1.0.0");
    assert_eq!(canary.take_bill(), ["unreleased 2.1.0", "v1.0.0 2.1.0"]);

    sandbox.edit("pretag.toml", "cost =", "prepare = 'true'\ncost =");
    sandbox.run(&["--schedule"]).ends(&[("live", "fail exit")]);
}

#[test]
fn a_second_try_gets_the_files_that_the_first_had() {
    let canary = Canary::new(
        r#"gates.pack = { run = 'echo built >"$LANE_SCRATCH/app"', produces = ["{{ scratch }}/app"], watch = ["src"] }
        overrides = [{ gate = "live", needs = ["pack"] }]"#,
        "confirm = true",
        "",
    );
    canary.upstream("2.0.0", "");
    let sandbox = &canary.sandbox;
    // Only the plan job knows of this pass, which waits in the pull request.
    sandbox.shell("pretag run pack --out ../packed; pretag record --pr ../packed");
    sandbox.write("../home/flaky", "");
    let night = canary.night();
    assert!(night.is_green, "{}", night.output);
    assert_eq!(canary.take_bill().len(), 2);
}
