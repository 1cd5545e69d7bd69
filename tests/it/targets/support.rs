//! The support table, which tells users which versions they can use.

use super::shipping::Shipping;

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
             A version that is not listed has not been tested. \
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
