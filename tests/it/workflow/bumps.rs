//! With the config from `init`, a version bump keeps the evidence and no other change does.

use crate::support::{Ran, Sandbox};

const NEXT: &str = "1.10.0-rc.1";

type Save = fn(String) -> Vec<u8>;

const PLAIN: Save = String::into_bytes;
const WINDOWS: Save = |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes();
const UTF_16: Save = |text| {
    let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
};

/// Files, each under a line `== PATH`. `OWN` is a version that the bump changes. `DEP` is something
/// that must count, and so is `SAME`, which at first equals the version. A path with `+` is added by
/// the bump, and one with `-` is removed.
fn files(project: &str) -> impl Iterator<Item = (&str, &str)> {
    let files = project.split("\n== ");
    files.map(|file| file.trim_start_matches("== ").split_once('\n').unwrap())
}

fn with_version(text: &str, own: &str) -> String {
    let text = text.replace("OWN", own).replace("DEP", "7.0.0");
    text.replace("SAME", "1.0.0") + "\n"
}

/// A project whose config is from `init`, and whose gates are met.
fn init(project: &str, save: Save) -> (Sandbox, Ran) {
    let sandbox = Sandbox::empty();
    for (path, text) in files(project).filter(|(path, _)| !path.starts_with('+')) {
        sandbox.write(
            path.trim_start_matches('-'),
            save(with_version(text, "1.0.0")),
        );
    }
    let said = sandbox.pretag(&["init", "--no-workflow"]).exits(0);
    sandbox.commit();
    sandbox.shell("pretag attest '*' --waive --note 'no toolchain'; pretag record");
    sandbox.commit();
    (sandbox, said)
}

/// Bumps the project, and expects its results to stay fresh.
fn bumped(tool: &str, project: &str, save: Save) -> Sandbox {
    let (sandbox, said) = init(project, save);
    said.says(&format!("made with {tool}:"));
    for (path, text) in files(project) {
        match path.strip_prefix('-') {
            Some(path) => std::fs::remove_file(sandbox.path(path)).unwrap(),
            None => sandbox.write(path.trim_start_matches('+'), save(with_version(text, NEXT))),
        }
    }
    sandbox.commit();
    let checked = sandbox.pretag(&["check", "HEAD"]);
    assert_eq!(
        checked.code,
        Some(0),
        "{}{}",
        checked.output(),
        sandbox.read("pretag.toml")
    );
    sandbox
}

/// Checks that a whole bump is ignored, and that no other change and no half-done bump is. Returns
/// the config.
fn holds(tool: &str, project: &str) -> String {
    bumped(tool, project, WINDOWS);
    let sandbox = bumped(tool, project, PLAIN);
    let config = sandbox.read("pretag.toml");
    for (path, text) in files(project).filter(|(path, _)| !path.starts_with(['+', '-'])) {
        let is_prose =
            path.starts_with(['R', 'C']) && (path.ends_with(".md") || path.ends_with(".rst"));
        // Moving along with the bump is what would most easily hide another number.
        for (mark, other) in [("DEP", "8.0.0"), ("SAME", NEXT), ("OWN", "1.0.0")] {
            for (at, _) in text.match_indices(mark) {
                // A package that nothing else names may keep its version.
                let declares = config.matches(&format!("version-of = \"{path}\"")).count() == 1;
                if mark == "OWN" && (is_prose || declares) {
                    continue;
                }
                let changed = format!("{}{other}{}", &text[..at], &text[at + mark.len()..]);
                sandbox.write(path, with_version(&changed, NEXT));
                let checked = sandbox.pretag(&["check"]);
                assert_eq!(checked.code, Some(1), "{path} is now:\n{changed}\n{config}");
                checked.says("changed since");
            }
        }
        sandbox.write(path, with_version(text, NEXT));
    }
    config
}

macro_rules! project {
    ($name:literal) => {
        include_str!(concat!("../../../fixtures/bumps/", $name, ".txt"))
    };
}

#[test]
fn plain_tags_with_cargo() {
    let config = holds("plain tags", project!("cargo"));
    assert!(config.contains("cargo test") && config.contains("[vars]"));
}

#[test]
fn plain_tags_with_a_uv_workspace() {
    let config = holds("plain tags", project!("uv"));
    assert!(config.contains("uv run pytest") && config.contains("[vars]"));
}

#[test]
fn plain_tags_with_go() {
    let project = "== go.mod\nmodule w\nrequire d vDEP\n== VERSION\nOWN\n== +CHANGELOG.md\nOWN\n";
    assert!(holds("plain tags", project).contains("go test ./..."));
}

#[test]
fn changesets_with_an_npm_workspace() {
    let config = holds("changesets", project!("changesets-npm"));
    assert!(config.contains("npm ci && npm test") && config.contains("holds = \"range\""));
}

#[test]
fn changesets_with_a_pnpm_workspace() {
    assert!(holds("changesets", project!("changesets-pnpm")).contains("pnpm test"));
}

#[test]
fn semantic_release_with_a_yarn_workspace() {
    assert!(holds("semantic-release", project!("semantic-release-yarn")).contains("yarn test"));
}

#[test]
fn release_plz_with_a_cargo_workspace() {
    assert!(holds("release-plz", project!("release-plz")).contains("[vars]"));
}

#[test]
fn release_please_with_packages_and_extra_files() {
    assert!(holds("release-please", project!("release-please")).contains("[vars]"));
}

#[test]
fn release_please_with_only_a_workflow() {
    let config = holds("release-please", project!("release-please-workflow"));
    assert!(config.contains("release = { file = \"version.txt\""));
}

#[test]
fn a_plugin_with_a_bun_workspace() {
    holds("plain tags", project!("plugin-bun"));
}

#[test]
fn maven_modules() {
    assert!(holds("plain tags", project!("maven")).contains("[vars]"));
}

#[test]
fn a_python_package_whose_version_is_in_its_source() {
    holds("plain tags", project!("python-dynamic"));
    bumped("plain tags", project!("python-dynamic"), UTF_16);
}

#[test]
fn init_says_which_lines_are_ignored_and_which_are_not() {
    let (_, said) = init(project!("python-dynamic"), PLAIN);
    said.says("ignore CHANGELOG.md, CHANGES.rst.")
        .says("  README.rst:1\n  docs/conf.py:1\n  pyproject.toml:7\n  src/ledger/__about__.py:1\n")
        .says("also stands in README.rst:1, pyproject.toml:4, src/ledger/__about__.py:2, where");
    let (_, said) = init(
        "== Cargo.toml\n[package\n== package.json\n{\"version\": 1}",
        PLAIN,
    );
    said.says("No version number was found");
}

#[test]
fn a_range_may_stay_as_long_as_it_admits_the_sibling() {
    let project = r#"== Cargo.toml
[workspace]
members = ["app", "lib", "old"]
== app/Cargo.toml
[package]
name = "app"
version = "3.0.0"
[dependencies]
lib = { path = "../lib", version = "1" }
== lib/Cargo.toml
[package]
name = "lib"
version = "OWN"
== old/Cargo.toml
[package]
name = "old"
version = "OWN""#;
    let (sandbox, _) = init(project, PLAIN);
    let check = || sandbox.pretag(&["check"]);
    sandbox.edit("lib/Cargo.toml", "1.0.0", "1.4.0");
    check().exits(0);
    sandbox.edit("lib/Cargo.toml", "1.4.0", "2.0.0");
    check().exits(1).says("changed since: app/Cargo.toml\n");
    sandbox.edit("app/Cargo.toml", "\"1\"", "\"2\"");
    check().exits(0);
    for (old, new) in [("lib", "old"), ("\"2\"", "\">=2\"")] {
        sandbox.edit("app/Cargo.toml", old, new);
        check().exits(1);
        sandbox.edit("app/Cargo.toml", new, old);
    }
}

#[test]
fn the_layout_of_a_json_file_with_a_version_does_not_count() {
    let project = "== package.json\n{\n  \"version\": \"OWN\",\n  \"files\": [\"a \\\" b\"]\n}";
    let (sandbox, _) = init(project, PLAIN);
    sandbox.edit("package.json", "[", "[\n    ");
    sandbox.pretag(&["check"]).exits(0);
    sandbox.edit("package.json", " b", "b");
    sandbox.pretag(&["check"]).exits(1);
}

#[test]
fn a_placeholder_does_not_name_the_release() {
    let project = "== package.json\n{\"version\": \"0.0.0-development\"}\n== .releaserc\n{}";
    let (sandbox, _) = init(project, PLAIN);
    assert!(!sandbox.read("pretag.toml").contains("[vars]"));
    let again = sandbox.pretag(&[
        "--config=new.toml",
        "init",
        "--no-workflow",
        "--format=json",
    ]);
    let again = again.exits(0).json();
    assert_eq!(again["release_tools"][0], "semantic-release");
    assert_eq!(again["ignored"]["versions"]["package.json"][0], 1);
}

#[test]
fn an_entry_must_say_where_its_version_is_declared() {
    for (keys, why) in [
        (
            "version-of = 'VERSION'",
            "where VERSION declares its version",
        ),
        ("holds = 'range'", "version-of"),
    ] {
        let ignore = format!("ignore = [{{ file = 'src/app.txt', matches = 'v', {keys} }}]");
        let sandbox = Sandbox::new(&format!("[gates.a]\nrun = 'true'\n{ignore}"));
        sandbox.pretag(&["plan"]).exits(2).says(why);
    }
}

#[test]
fn a_version_in_a_line_about_something_else_counts() {
    holds(
        "plain tags",
        r#"== build.gradle.kts
plugins {
  id("org.example.lint") version "SAME"
}
version = "OWN"
dependencies {
  implementation(group = "org.example", name = "log", version = "SAME")
}"#,
    );
}

#[test]
fn a_go_program_may_declare_its_version_beside_main() {
    holds(
        "plain tags",
        r#"== cmd/shop/main.go
package main

const protocolVersion = "SAME"
const version = "vOWN""#,
    );
}
