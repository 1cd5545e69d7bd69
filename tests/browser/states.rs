//! The report on results of every kind, on repeated runs, and in the zip of a release.

use crate::support::{Sandbox, project_path};
use crate::tab::{DESKTOP, PHONE, Tab, in_each_browser};
use crate::{has, sample, show, tile};

const CONFIG: &str = r#"
[trust]
signers = "allowed_signers"

[judge]
run = "cat answer.json"

[gates.signed]
evidence = "signed"
run = "true"

[gates.unsigned]
evidence = "signed"
run = "true"

[gates.outdated]
run = "true"

[gates.absent]
run = "true"

[gates.pictures]
workdir = "scratch"
collect = ["*.png", ".env"]
run = 'cp "$LANE_REPO/picture.png" .; echo A=1 > .env'

[[gates.judged.steps]]
run = "echo The risks are to be written"
expect = [{ contains = "risks" }, { rubric = ["It names a risk"] }]

[gates.flaky]
trials = { run = 3, pass = 2 }
run = "false"
"#;

const ANSWER: &str = r#"{"criteria": [{"id": 1, "met": false, "reason": "It is a placeholder.", "quote": "to be written"}]}"#;

fn every_state() -> Sandbox {
    let sandbox = Sandbox::new(CONFIG);
    sandbox.make_key("robin");
    sandbox.write(
        "allowed_signers",
        format!("robin {}", sandbox.read("../robin.pub")),
    );
    sandbox.write("answer.json", ANSWER);
    sandbox.write("notes", "one");
    sandbox.write(
        "picture.png",
        std::fs::read(project_path("docs/images/report.png")).unwrap(),
    );
    sandbox.commit();
    sandbox.shell(
        "pretag run outdated; pretag record; echo two > notes; git add -A; git commit -qm notes
         pretag run signed; pretag record --sign-key ../robin
         pretag run unsigned pictures judged flaky || true; pretag record
         git add -A; git commit -qm results
         pretag check HEAD --html report.html || true",
    );
    sandbox
}

#[test]
fn each_kind_of_result_says_what_it_is() {
    let sandbox = every_state();
    in_each_browser(&sandbox, |tab| {
        for screen in [PHONE, DESKTOP] {
            tab.open("report.html", screen);
            has(
                &card_of(tab, "outdated"),
                &["stale", "changed since: notes"],
            );
            has(&card_of(tab, "absent"), &["missing", "never recorded"]);
            has(
                &card_of(tab, "unsigned"),
                &["untrusted", "has no signature"],
            );
            let verdict = [
                "It names a risk",
                "The model says: It is a placeholder.",
                "to be written",
            ];
            has(&card_of(tab, "judged"), &verdict);
            has(&card_of(tab, "flaky"), &["0/2 trials passed, of 2 needed"]);
            has(&card_of(tab, "signed"), &["by robin (signed)"]);
            has(
                &tab.one(".notices").words(),
                &["same definition and watched files in both"],
            );
            has(&card_of(tab, "pictures"), &["Withheld .env"]);

            tab.unfold();
            let picture = tab.one("img");
            assert!(
                picture.bottom - picture.top > 50.0 && picture.right <= screen.0,
                "{picture:?}"
            );
            assert_eq!(tab.all("#in-the-way .trials .fail").len(), 2);
            // The rubric and the exit codes of both trials are in their steps' lists.
            assert_eq!(tab.all(".step > div > .checks > .fail").len(), 3);
            assert_eq!(tab.state()["overflows"], false);
        }

        tab.open("report.html", PHONE);
        let fingerprints = "dd:has(+ dt + dd > a)";
        assert!(tab.all(fingerprints).iter().all(|fact| !fact.is_shown));
        tab.pretend("print");
        let printed = tab.all(fingerprints);
        assert!(printed.len() > 3 && printed.iter().all(|fact| fact.is_shown));
    });
}

/// Follows the lane's tile, which must open the lane even if it has passed.
fn card_of(tab: &Tab, lane: &str) -> String {
    tab.click(&tile(lane));
    let card = tab.one(":target");
    assert!(card.is_shown, "{card:?}");
    card.words()
}

#[test]
fn a_repeated_run_shows_its_own_cost_and_its_common_error_once() {
    let sandbox = Sandbox::new(
        r#"
        [vars]
        version = "2.0.0"
        [gates.many]
        lanes = { n = [1, 2, 3, 4, 5] }
        [[gates.many.steps]]
        run = 'echo {\"cost\": 0.25}; grep -q one src/app.txt || { echo Error: no such flag; echo bye; exit 1; } >&2'
        spend = { jq = ".cost" }
        "#,
    );
    let passed_at = sandbox.git(&["rev-parse", "--short=7", "HEAD"]);
    sandbox.pretag(&["run"]).exits(0);
    sandbox.write("src/app.txt", "two");
    sandbox.commit();
    sandbox.pretag(&["run"]).exits(1);
    show(&sandbox, "report.html");
    in_each_browser(&sandbox, |tab| {
        tab.open("report.html", PHONE);
        let obstacle = tab.one(".obstacles li");
        assert!(
            obstacle.is_within(PHONE) && !obstacle.hides_its_end,
            "{obstacle:?}"
        );
        has(
            &obstacle.words(),
            &[
                "5 fail many/1, many/2, many/3 and 2 more",
                "Error: no such flag",
            ],
        );
        has(&tab.one(".credits").words(), &["Spent 1.25"]);
        has(
            &card_of(tab, "many/1"),
            &["last passed on", &passed_at, "the file src/app.txt"],
        );
        has(
            &tab.words("#others summary")[0],
            &[&format!("commit {passed_at} · release 2.0.0")],
        );
    });
}

#[test]
fn the_page_of_a_zip_leads_to_the_seal_and_the_records() {
    let sandbox = sample::two_of_three();
    sandbox.shell(
        "pretag run live/c; pretag record; git add -A; git commit -qm results
         pretag seal v1.0.0 --zip ../evidence.zip",
    );
    let zip = std::fs::File::open(sandbox.outside("evidence.zip")).unwrap();
    zip::ZipArchive::new(zip)
        .unwrap()
        .extract(sandbox.path("zip"))
        .unwrap();
    in_each_browser(&sandbox, |tab| {
        tab.open("zip/index.html", PHONE);
        assert_eq!(tab.words("h1"), ["Sealed as ready"]);
        has(
            &tab.one("#zip").words(),
            &["pretag verify", "The results are unsigned."],
        );
        has(&tab.follow("#zip p a"), &["\"tag\": \"v1.0.0\""]);
        has(&tab.follow("#zip li a"), &["\"fingerprint\""]);
        assert_eq!(tab.all("#passed a[href*='/records/']").len(), 3);
    });
}
