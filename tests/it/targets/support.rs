//! The support table, which tells users which versions they can use.

use super::shipping::{GATE, Shipping};

const TARGET: &str =
    "[releases]\nsupported = 2\n[[targets]]\nkind = 'support'\nfile = 'README.md'\n";
const README: &str = "# Mine\n\n<!-- pretag:support -->\n<!-- /pretag:support -->\n\nMore\n";

#[test]
fn each_supported_release_has_the_ranges_that_work_and_fail() {
    let project = Shipping::new(TARGET, &[("README.md", README)]);
    project.record();
    project.shows("README.md", "No supported release has been sealed yet.");
    project.develop("1.0.0", "");
    project.ship("v1.0.0", "2.0.0");
    project.develop("1.1.0", "breaks 2.1.0");
    project.ship("v1.1.0", "2.0.0");
    project.run_on("2.1.0", &[]).exits(1);
    project.develop("1.2.0", "");
    for version in ["2.0.0", "2.1.3", "2.2.0"] {
        project.run_on(version, &[]).exits(0);
    }
    project.ship("v1.2.0", "2.4.0");
    assert_eq!(
        project.read("README.md"),
        README.replace(
            "<!-- /",
            "\n| Release | cli |\n| --- | --- |\n\
             | v1.2.0 | ✅ works: 2.4.0, 2.0.0–2.2.0 |\n\
             | v1.1.0 | ✅ works: 2.0.0<br />❌ fails: 2.1.0 |\n\n\
             Other releases are left out. A tool's version that is not listed has not been tested. \
             A range was tested on each minor version in it.\n\n<!-- /"
        )
    );
}

#[test]
fn a_fail_that_no_version_explains_stands_beside_the_tag() {
    let more = format!(
        "[gates.audit]\npolicy = 'advisory'\nrun = 'false'\n{TARGET}words = {{ pass = 'geht' }}\n"
    );
    let project = Shipping::new(&more, &[("README.md", "# Mine\n")]);
    project.ship("v1.0.0", "2.0.0");
    project.shows(
        "README.md",
        "| v1.0.0<br />⚠️ fails 1 check | geht: 2.0.0 |",
    );
    assert!(!project.read("README.md").contains("audit"));
}

#[test]
fn a_number_that_upstream_skipped_splits_no_range() {
    let project = Shipping::new(TARGET, &[("README.md", README)]);
    let listing =
        "track = \"minor\"\nversions = 'printf \"%s\\n\" 1.8.0 1.9.0 2.1.0 2.2.0 2.3.0 2.4.0'";
    project.edit("pretag.toml", "track = \"minor\"", listing);
    project.develop("1.0.0", "");
    for version in ["1.8.0", "1.9.0", "2.1.0"] {
        project.run_on(version, &[]).exits(0);
    }
    project.ship("v1.0.0", "2.3.0");
    project.shows("README.md", "| v1.0.0 | ✅ works: 2.3.0, 1.8.0–2.1.0 |");

    // The site shows the versions that exist and were not tested.
    project.pretag(&["site", "--out", "../site"]).exits(0);
    for version in ["2.2.0", "2.4.0"] {
        project.shows(
            "../site/index.html",
            &format!("class=\"faint\"><span>{version}<"),
        );
    }
}

#[test]
fn declaring_a_support_table_makes_no_result_stale() {
    let block = "<!-- pretag:support -->\n<!-- /pretag:support -->\n";
    for (before, after) in [
        ("# Mine\n", "# Mine\n"),
        ("# Mine", "# Mine"),
        ("# Mine\n\n", "# Mine\n\n"),
        ("# Mine\n\nMore\n", &format!("# Mine\n\n{block}\nMore\n")),
    ] {
        let project = Shipping::new("", &[("README.md", before)]);
        project.run_on("2.0.0", &[]).exits(0);
        project.record();
        let matrix = "[[targets]]\nkind = 'matrix'\nfile = 'docs/compatibility.md'\n";
        project.write("pretag.toml", format!("{GATE}{TARGET}{matrix}"));
        project.write("README.md", after);
        project.record();
        project.shows("README.md", "No supported release");
        project.pretag(&["check"]).exits(0);

        project.edit("README.md", "Mine", "Ours");
        project
            .pretag(&["check"])
            .exits(1)
            .says("changed since: README.md");
    }
}

#[test]
fn another_kind_of_target_names_its_file_when_it_makes_a_lane_stale() {
    let project = Shipping::new("", &[("a.md", "<!-- pretag:a --><!-- /pretag:a -->\n")]);
    project.run_on("2.0.0", &[]).exits(0);
    project.record();
    let block = "[[targets]]\nkind = 'block'\nfile = 'a.md'\nname = 'a'\ntemplate = 'x'\n\
                 [[targets]]\nkind = 'matrix'\nfile = 'docs/compatibility.md'\n";
    project.write("pretag.toml", format!("{GATE}{block}"));
    project
        .pretag(&["check"])
        .exits(1)
        .says("which part of a.md counts");
}

#[test]
fn users_see_the_declared_range_and_the_maintainer_which_release_leaves() {
    let project = Shipping::new(TARGET, &[("README.md", README)]);
    let range = "track = \"minor\"\nversions = 'echo 2.0.0'\nsupports = '>=2 <3'";
    project.edit("pretag.toml", "track = \"minor\"", range);
    project.develop("1.0.0", "");
    project.ship("v1.0.0", "2.0.0");
    project.shows("README.md", "v1.0.0 supports cli `>=2 <3`.");
    project.pretag(&["site", "--out", "_site"]).exits(0);
    project.shows("_site/index.html", "<code>&gt;=2 &lt;3</code>");
    project.shows("_site/badges/cli.json", "\"cli >=2 <3\"");
    project.pretag(&["site", "--out", "_site"]).exits(0);
    assert_eq!(project.git(&["status", "--porcelain"]), "");

    project
        .pretag(&["seal", "v1.0.1"])
        .exits(0)
        .says("v1.0.0 leaves the support table");
}
