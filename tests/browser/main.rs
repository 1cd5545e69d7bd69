//! The report and the site in headless Chromium and Firefox. `CHROMIUM` and `FIREFOX` name other programs.

#[path = "../it/site/history.rs"]
mod history;
#[path = "../it/report/sample.rs"]
#[allow(dead_code, reason = "shared with the main test binary")]
mod sample;
mod site;
mod states;
#[path = "../it/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "shared with the main test binary")]
mod support;
mod tab;

use serde_json::json;

use support::{Sandbox, eventually};
use tab::{DESKTOP, PHONE, Tab, in_each_browser};

fn show(sandbox: &Sandbox, page: &str) {
    sandbox.pretag(&["show", "--html", page]).exits(0);
}

fn tile(lane: &str) -> String {
    format!(".tile[aria-label^='{lane}:']")
}

#[track_caller]
fn has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in: {text}");
    }
}

#[test]
fn hostile_output_stays_text_and_nothing_is_requested() {
    let sandbox = sample::three_lanes();
    show(&sandbox, "guarded.html");
    // The policy is a second line of defence, so the page must be harmless without it.
    let guarded = sandbox.read("guarded.html");
    let unguarded = guarded.replace("Content-Security-Policy", "none");
    let injected = |page: &str| page.replace("<main>", &sample::MARKUP.replace("alert(1)", "0"));
    sandbox.write("guarded-injected.html", injected(&guarded));
    sandbox.write("unguarded-injected.html", injected(&unguarded));
    sandbox.write("unguarded.html", unguarded);
    in_each_browser(&sandbox, |tab| {
        for page in ["guarded.html", "unguarded.html"] {
            tab.open(page, PHONE);
            tab.unfold();
            let title = "Not ready to tag · repo";
            assert_eq!(
                tab.state(),
                json!({ "title": title, "resources": 0, "overflows": false })
            );
            let active =
                "script, img, body style, a:not([href^='#'], [href^='./pretag-receipts/'])";
            assert!(tab.all(active).is_empty() && tab.strays().is_empty());
            has(&tab.one("main").text, &[sample::MARKUP]);
        }
        // The policy does stop markup that gets through, and this test would notice it.
        tab.open("guarded-injected.html", PHONE);
        assert!(tab.state()["title"] != "run" && tab.strays().is_empty());
        tab.open("unguarded-injected.html", PHONE);
        assert_eq!(tab.state()["title"], "run");
        eventually("a request", || tab.strays().contains(&"/leak".to_owned()));
    });
}

#[test]
fn a_release_manager_reads_a_mixed_run() {
    let sandbox = sample::release();
    show(&sandbox, "pages/report.html");
    let own = sandbox.receipt_folder("direct/beta").join("report.html");
    let own = own
        .strip_prefix(sandbox.path(""))
        .unwrap()
        .to_str()
        .unwrap();
    in_each_browser(&sandbox, |tab| {
        for screen in [PHONE, DESKTOP] {
            tab.open("pages/report.html", screen);
            the_first_screen_has_the_verdict_and_each_reason(tab, screen);
            the_header_names_the_release_and_everyone(tab);
            a_failing_tile_leads_to_wanted_and_found(tab, screen);
            a_failed_test_has_its_name_and_message(tab);
            a_waiver_says_who_waived_what(tab);
            a_pass_with_a_failed_trial_is_a_pass(tab);
            tab.unfold();
            a_message_has_no_backticks_and_is_not_repeated(tab);
            a_long_log_is_cut_between_lines_and_links_to_the_rest(tab, "#in-the-way ");
            assert_eq!(tab.state()["overflows"], false);
        }
        tab.open(own, PHONE);
        has(
            tab.state()["title"].as_str().unwrap(),
            &["Receipt of direct/beta: fail"],
        );
        tab.unfold();
        a_long_log_is_cut_between_lines_and_links_to_the_rest(tab, "");
        has(&tab.follow("a[href$='receipt.json']"), &["direct/beta"]);
    });
}

fn the_first_screen_has_the_verdict_and_each_reason(tab: &Tab, screen: (f64, f64)) {
    assert_eq!(
        tab.words("h1, .detail"),
        ["Not ready to tag", "5 of 14 lanes are in the way."]
    );
    let wanted = [
        ["fail direct/beta", "to contain status: done"],
        ["fail suite", "resumes failed: the session id was lost"],
        ["blocked hosted/eu", "HOSTED_KEY"],
        ["blocked hosted/us", "HOSTED_KEY"],
        ["blocked hosted/asia", "HOSTED_KEY"],
    ];
    let lines = tab.all(".obstacles li");
    assert_eq!(lines.len(), wanted.len());
    for (line, parts) in lines.iter().zip(wanted) {
        has(&line.words(), &parts);
        assert!(line.is_within(screen), "{line:?}");
    }
    // The advisory fail comes first by name and in the config.
    let cards = [
        "direct/beta",
        "suite",
        "hosted/eu",
        "hosted/us",
        "hosted/asia",
        "audit",
        "picker",
    ];
    assert_eq!(tab.words("article h3 > :nth-child(2)"), cards);
    assert_eq!(tab.all("#in-the-way article").len(), 5);
}

fn the_header_names_the_release_and_everyone(tab: &Tab) {
    has(&tab.one(".subject").words(), &["acme/relay 1.4.0"]);
    let credits = [
        "Run by Test Maintainer",
        "Waived by Robin",
        "agent 2.1.7",
        "Spent 0.75",
    ];
    has(&tab.one(".credits").words(), &credits);
    has(&tab.one(".counts").words(), &["2 fail 1 fail (advisory)"]);
    let first =
        "First fix what fails in direct/beta, suite; export the missing secrets (HOSTED_KEY).";
    has(&tab.one(".next").words(), &[first]);
    assert!(!tab.one(".notices").text.contains("Attested"));
    let disclosed = tab.words("#disclosures li").join("\n");
    has(
        &disclosed,
        &[
            "picker was waived by Robin",
            "1 of its 3 trials failed (2/3) · not recorded yet",
        ],
    );
}

fn a_failing_tile_leads_to_wanted_and_found(tab: &Tab, screen: (f64, f64)) {
    tab.click(&tile("direct/beta"));
    let compared = tab.one(":target .compare");
    assert!(compared.is_within(screen), "{compared:?}");
    has(
        &compared.words(),
        &["WANTED", "status: done", "FOUND no match"],
    );
    let end = tab.one(":target .end");
    assert!(
        end.words().ends_with("300 the last line") && !end.hides_its_end,
        "{end:?}"
    );
    // It is longer than its box, which the check above would otherwise not put to the test.
    assert!(tab.one(":target .end pre").top < end.top);
}

fn a_failed_test_has_its_name_and_message(tab: &Tab) {
    tab.click(&tile("suite"));
    assert_eq!(
        tab.words(":target .found p"),
        ["1 passed, 1 failed, 1 skipped"]
    );
    let test = tab.one(":target .tests li");
    assert!(test.is_shown);
    has(
        &test.words(),
        &[
            "resumes failed",
            "the session id was lost",
            "at resume (session.js:41)",
        ],
    );
    assert_eq!(tab.words(":target > .skips"), ["Skipped: uploads"]);
}

fn a_waiver_says_who_waived_what(tab: &Tab) {
    let parts = [
        "Waived by Robin",
        "for picker (The picker closes on Esc)",
        "no display here",
    ];
    has(&tab.one("#waived article").words(), &parts);
}

fn a_pass_with_a_failed_trial_is_a_pass(tab: &Tab) {
    assert_eq!(tab.one(&tile("chain")).label.unwrap(), "chain: pass");
    assert_ne!(
        tab.one(&tile("chain")).background,
        tab.one(&tile("install/npm")).background
    );
    tab.click(&tile("chain"));
    let trials = tab.one("#passed :target .trials");
    assert!(trials.is_shown);
    has(&trials.words(), &["trial 1: fail", "trial 3: pass"]);
    has(
        &tab.one(".lane:has(:target) > summary").words(),
        &["2/3 trials", "spent 0.75"],
    );
    assert!(tab.all(":target .compare").is_empty());
}

fn a_message_has_no_backticks_and_is_not_repeated(tab: &Tab) {
    let main = tab.one("main").text;
    assert!(!main.contains('`') && !tab.one("header").text.contains('`'));
    assert_eq!(
        tab.one("#waived").text.matches("no display here").count(),
        1
    );
    assert_eq!(main.matches("HOSTED_KEY").count(), 3);
    // The card has the unmet expectation, and so does the list of its step.
    assert_eq!(tab.one("#in-the-way").text.matches("to contain").count(), 2);
}

fn a_long_log_is_cut_between_lines_and_links_to_the_rest(tab: &Tab, within: &str) {
    let log = tab.one(&format!("{within}pre:has(.cut)"));
    let cut = tab.one(&format!("{within}.cut"));
    let (head, tail) = log.text.split_once(cut.text.trim()).unwrap();
    let last = head.trim().lines().last().unwrap();
    let first = tail.trim().lines().next().unwrap();
    let number = |line: &str| -> usize {
        let number = line
            .strip_prefix("line ")
            .and_then(|it| it.strip_suffix(" of the reply"));
        number
            .unwrap_or_else(|| panic!("cut in mid-line: {line}"))
            .parse()
            .unwrap()
    };
    let left_out = number(first) - number(last) - 1;
    has(&cut.text, &[&format!("{left_out} lines"), "steps/"]);
    assert_eq!(cut.counter_set, format!("line {}", number(first) - 1));
    let numbers = tab.all(&format!("{within}pre:has(.cut) > i:first-child"));
    assert_eq!(numbers[0].before, "counter(line)");
    let middle = format!("\nline {} of the reply\n", number(last) + left_out / 2);
    assert!(tab.follow(&format!("{within}.cut a")).contains(&middle));
}

#[test]
fn only_a_ready_commit_is_green() {
    let sandbox = sample::two_of_three();
    show(&sandbox, "partly.html");
    std::fs::rename(sandbox.path("pretag.toml"), sandbox.outside("pretag.toml")).unwrap();
    show(&sandbox, "no-config.html");
    std::fs::rename(sandbox.outside("pretag.toml"), sandbox.path("pretag.toml")).unwrap();
    // The pages are no part of what the lanes test.
    sandbox.write(".git/info/exclude", "*.html\n");
    sandbox.pretag(&["run", "live/c"]).exits(0);
    show(&sandbox, "unrecorded.html");
    sandbox.pretag(&["record"]).exits(0);
    sandbox.commit();
    sandbox
        .pretag(&["check", "HEAD", "--html", "ready.html"])
        .exits(0);
    in_each_browser(&sandbox, |tab| {
        let pages = [
            (
                "partly.html",
                "Not ready to tag",
                "missing live/c never recorded",
            ),
            (
                "no-config.html",
                "All 2 lanes passed",
                "This page covers only what ran",
            ),
            (
                "unrecorded.html",
                "Not ready to tag yet",
                "3 of 3 lanes only wait to be recorded",
            ),
            (
                "ready.html",
                "Ready to tag",
                "3 of 3 lanes meet their policy",
            ),
        ];
        for (page, headline, detail) in pages {
            tab.open(page, PHONE);
            let h1 = tab.one("h1");
            let header = tab.one("header");
            assert!(
                h1.words() == headline && header.is_within(PHONE),
                "{header:?}"
            );
            has(&header.words(), &[detail]);
            let is_green = h1.colour == tab.one(".counts .pass").colour;
            assert_eq!(is_green, page == "ready.html", "{page}");
        }
    });
}

#[test]
fn two_hundred_lanes_on_four_axes_show_what_the_failures_share() {
    let sandbox = Sandbox::new(
        r#"
        [gates.matrix]
        run = '[[ $LANE_PYTHON/$LANE_MODE != 3.13/resume ]]'
        [gates.matrix.lanes]
        os = ["linux", "macos"]
        python = ["3.13", "3.9", "3.10", "3.11", "3.12"]
        backend = ["alpha", "beta", "gamma", "delta"]
        mode = ["a", "batch", "resume", "stream", "tools"]
        "#,
    );
    sandbox.pretag(&["run", "--jobs", "4"]).exits(1);
    show(&sandbox, "report.html");
    in_each_browser(&sandbox, |tab| {
        for screen in [PHONE, DESKTOP] {
            tab.open("report.html", screen);
            let shared = tab.one(".shared");
            assert!(shared.is_within(screen));
            assert_eq!(
                shared.words(),
                "All 8 failed lanes of matrix have python 3.13 and mode resume."
            );
            has(
                &tab.one(".spread").words(),
                &["3.13 8 of 40 failed", "macos 4 of 100"],
            );
            assert_eq!(tab.words(".gate h3"), ["matrix by mode"]);

            let labels = tab.all(".group p");
            let tiles = tab.all(".tile");
            assert_eq!((labels.len(), tiles.len()), (40, 200));
            let pythons: Vec<_> = labels
                .iter()
                .step_by(4)
                .take(5)
                .map(|it| it.words())
                .collect();
            let rising = ["3.9", "3.10", "3.11", "3.12", "3.13"];
            assert_eq!(
                pythons,
                rising.map(|it| format!("os linux python {it} backend alpha"))
            );
            for (number, tile) in tiles.iter().enumerate() {
                assert!(
                    tile.right - tile.left >= 43.9 && tile.bottom - tile.top >= 43.9,
                    "{tile:?}"
                );
                let values = labels[number / 5].words();
                let values = values
                    .split(' ')
                    .skip(1)
                    .step_by(2)
                    .collect::<Vec<_>>()
                    .join("/");
                has(
                    tile.label.as_ref().unwrap(),
                    &[&format!("matrix/{values}/{}: ", tile.words())],
                );
            }
            // A group's first tile is nearer to its own label than to any other.
            for (number, tile) in tiles.iter().step_by(5).enumerate() {
                let gap = |label: &tab::Element| {
                    let across = (label.left - tile.right).max(tile.left - label.right);
                    across
                        .max(label.top - tile.bottom)
                        .max(tile.top - label.bottom)
                };
                let nearest =
                    (0..labels.len()).min_by(|a, b| gap(&labels[*a]).total_cmp(&gap(&labels[*b])));
                assert_eq!(nearest, Some(number));
            }
            tab.unfold();
            assert_eq!(tab.state()["overflows"], false);
        }
    });
}
