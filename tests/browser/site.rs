//! The site, with 30 releases on 300 versions.

use std::collections::HashSet;

use serde_json::json;

use crate::has;
use crate::history::History;
use crate::tab::{DESKTOP, Element, PHONE, Tab, in_each_browser};

const NEWEST_ROW: &str = "#tool-cli tbody tr:first-child";

#[test]
fn a_user_finds_the_versions_that_work() {
    let sandbox = History::staircase(30, 39, 9);
    sandbox.pretag(&["site", "--out", "site"]).exits(0);
    in_each_browser(&sandbox, |tab| {
        for screen in [PHONE, DESKTOP] {
            tab.open("site/index.html", screen);
            let state =
                json!({ "title": "relay compatibility", "resources": 0, "overflows": false });
            assert_eq!(tab.state(), state);
            assert!(tab.all("script").is_empty());
            the_first_screen_has_the_newest_release(tab, screen);
            the_grid_opens_on_the_newest_versions(tab, screen);
            no_result_needs_its_colour(tab);
            the_whole_grid_fits_on_request(tab, screen);
            a_cell_leads_to_its_evidence(tab, screen);
        }
        tab.open("site/index.html", PHONE);
        text_stands_out(tab);
        tab.pretend("dark");
        text_stands_out(tab);
        assert!(tab.strays().is_empty());
    });
}

fn the_first_screen_has_the_newest_release(tab: &Tab, screen: (f64, f64)) {
    let card = tab.one("#supported article:first-child");
    assert!(card.is_within(screen), "{card:?}");
    has(
        &card.words(),
        &[
            "v1.30.0",
            "works 0.265.0–0.298.0",
            "fails 0.300.0 0.299.0",
            "partly 0.264.0",
        ],
    );
}

fn the_grid_opens_on_the_newest_versions(tab: &Tab, (width, _): (f64, f64)) {
    has(&tab.one("#tool-cli h2").words(), &["300 versions tested"]);
    assert_eq!(tab.all("#tool-cli tbody tr").len(), 30);
    let tag = tab.one(&format!("{NEWEST_ROW} th"));
    let newest = tab.one(&format!("{NEWEST_ROW} td:last-child a"));
    assert!(
        0.0 <= tag.left && tag.right <= newest.left && newest.right <= width,
        "{tag:?} {newest:?}"
    );
    assert_eq!(
        newest.label.unwrap(),
        "v1.30.0 with cli 0.299.0–0.300.0: fails"
    );

    // A keyboard stops once for each range, and never where there is no result.
    let links = tab.all(&format!("{NEWEST_ROW} td a"));
    assert_eq!(links.len(), 4);
    assert!(links.iter().all(|link| link.is_focusable));
    assert!(tab.one("#tool-cli .scroll").is_focusable);
}

fn no_result_needs_its_colour(tab: &Tab) {
    let cells = ["a.pass", "a.fail", "a.partial"].map(|cell| format!("{NEWEST_ROW} {cell} span"));
    let signs: HashSet<_> = cells
        .iter()
        .map(|cell| tab.all(cell).remove(0).before)
        .collect();
    assert_eq!(signs.len(), 3, "{signs:?}");
    let untested = tab.one(&format!("{NEWEST_ROW} .untested"));
    assert_eq!(untested.words(), "not tested");
    assert!(untested.before == "none" && tab.all(".untested a").is_empty());
}

fn the_whole_grid_fits_on_request(tab: &Tab, (width, _): (f64, f64)) {
    tab.click("#tool-cli input");
    let grid = tab.one("#tool-cli table");
    assert!(
        0.0 <= grid.left && grid.right <= width,
        "{} {}",
        grid.left,
        grid.right
    );
}

fn a_cell_leads_to_its_evidence(tab: &Tab, screen: (f64, f64)) {
    tab.visit("#tool-cli tbody tr:last-child a.fail");
    assert_eq!(tab.state()["title"], "relay v1.1.0 compatibility");
    assert_eq!(tab.state()["overflows"], false);
    let evidence = tab.one(":target");
    assert!(evidence.is_within(screen), "{evidence:?}");
    has(
        &evidence.words(),
        &["cli 0.39.0 fails", "live/resume fail on", "no such flag"],
    );
}

/// Holds the text of passes and fails to the contrast that WCAG asks for at level AA.
fn text_stands_out(tab: &Tab) {
    for selector in [
        "body",
        ".chip.pass",
        ".chip.fail",
        "#tool-cli tbody tr:last-child th",
    ] {
        let Element {
            colour, background, ..
        } = tab.all(selector).remove(0);
        let [text, behind] = [&colour, &background].map(|css| luminance(css) + 0.05);
        assert!(
            text.max(behind) / text.min(behind) >= 4.5,
            "{selector}: {colour} on {background}"
        );
    }
}

fn luminance(css: &str) -> f64 {
    let (_, channels) = css.split_once("rgb(").expect("an opaque colour");
    let channels = channels.split([',', ')']).zip([0.2126, 0.7152, 0.0722]);
    channels
        .map(|(channel, weight)| {
            let share = channel.trim().parse::<f64>().unwrap() / 255.0;
            weight * ((share + 0.055) / 1.055).powf(2.4)
        })
        .sum()
}
