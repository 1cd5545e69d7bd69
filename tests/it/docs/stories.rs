//! Follows each guide from top to bottom, as its reader would.
//! docs/internals/development.md says how to write a page for this.

use super::page::Page;
use super::reader::Reader;

macro_rules! stories {
    ($($test:ident: $page:literal,)*) => {
        const FOLLOWED_PAGES: &[&str] = &[$($page),*];
        $(
            #[test]
            fn $test() {
                Reader::follow(&Page::read($page));
            }
        )*
    };
}

stories! {
    built_packages: "docs/guides/built-packages.md",
    first_run: "docs/guides/first-run.md",
    canary: "docs/guides/canary.md",
    gates: "docs/guides/gates.md",
    getting_started: "docs/getting-started.md",
    github: "docs/guides/github.md",
    installation: "docs/installation.md",
    manual_checks: "docs/guides/manual-checks.md",
    overview: "docs/concepts/overview.md",
    pages: "docs/guides/pages.md",
    paid_gates: "docs/guides/paid-gates.md",
    readme: "README.md",
    recipes: "docs/guides/recipes.md",
    recording: "docs/guides/recording.md",
    releasing: "docs/guides/releasing.md",
    security: "docs/concepts/security.md",
    signing: "docs/guides/signing.md",
    upstream_versions: "docs/guides/upstream-versions.md",
}

#[test]
fn every_guide_is_followed() {
    for page in Page::all() {
        let is_followed = FOLLOWED_PAGES.contains(&page.name.as_str());
        assert!(is_followed || !page.is_guide(), "list {} above", page.name);
    }
}
