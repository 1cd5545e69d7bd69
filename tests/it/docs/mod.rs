//! Holds the manual to the product: its configs, its commands, its links and its schema.

mod commands;
mod page;
mod reader;
mod stories;

use std::collections::HashMap;

use regex::Regex;

use crate::support::{Sandbox, files_under, project_path};
use page::{Page, name_of};

/// Every code block in this language that no story runs, with its place.
fn reference_blocks(language: &str) -> Vec<(String, String)> {
    let mut blocks = Vec::new();
    for page in Page::all() {
        if page.is_guide() || page.name == "README.md" {
            continue;
        }
        for block in page.blocks() {
            if block.language == language {
                blocks.push((format!("{}:{}", page.name, block.line), block.text));
            }
        }
    }
    assert!(blocks.len() > 10);
    blocks
}

#[test]
fn every_config_plans() {
    const GATE: &str = "\n[gates.direct]\nlanes = { backend = ['claude', 'codex'], mode = ['direct', 'workflow'] }\nrun = 'true'";
    let sandbox = Sandbox::new("");
    let project = project_path("fixtures/docs-project");
    for file in files_under(&project) {
        sandbox.write(
            file.strip_prefix(&project).unwrap().to_str().unwrap(),
            std::fs::read(&file).unwrap(),
        );
    }
    sandbox.commit();
    for (place, config) in reference_blocks("toml") {
        sandbox.write(
            "pretag.toml",
            if config.contains("[gates.") {
                config
            } else {
                config + GATE
            },
        );
        let ran = sandbox.pretag(&["plan"]);
        assert_eq!(ran.code, Some(0), "{place}:\n{}", ran.stderr);
    }
}

#[test]
fn every_command_and_flag_exists() {
    let sandbox = Sandbox::empty();
    let call = Regex::new(r"(?m)(?:^|\| )pretag ([a-z]+)([^#|>\n]*)").unwrap();
    let flag = Regex::new(r" (--[a-z-]+)").unwrap();
    let mut helps = HashMap::new();
    for (place, script) in reference_blocks("sh") {
        for found in call.captures_iter(&script) {
            let help = helps
                .entry(found[1].to_owned())
                .or_insert_with(|| sandbox.pretag(&[&found[1], "--help"]).exits(0).stdout);
            for flag in flag.captures_iter(&found[2]) {
                let listed = |line: &str| line.split([' ', ',']).any(|word| word == &flag[1]);
                assert!(help.lines().any(listed), "{place}: {}", &found[0]);
            }
        }
    }
    assert!(helps.len() >= 10, "{:?}", helps.keys());
}

#[test]
fn every_link_and_anchor_leads_somewhere() {
    let mut broken = Vec::new();
    for page in Page::all() {
        for link in page.links() {
            if !link.starts_with("https://") && !leads_somewhere(&page, &link) {
                broken.push(format!("{}: {link}", page.name));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

fn leads_somewhere(page: &Page, link: &str) -> bool {
    let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = match path {
        "" => page.path(),
        _ => page.path().with_file_name(path),
    };
    if !target.exists() {
        return false;
    }
    anchor.is_empty()
        || Page::read(&name_of(&target))
            .anchors()
            .contains(&anchor.to_owned())
}

#[test]
fn the_pages_that_the_program_and_its_scripts_name_exist() {
    let mention = r"docs/(?:guides|concepts|reference|internals)/[a-z-]+\.md(?:#[a-z-]+)?";
    let mention = Regex::new(mention).unwrap();
    let readme = Page::read("README.md");
    for place in ["src", ".ci", ".github", "action.yml"] {
        for file in files_under(&project_path(place)) {
            let text = std::fs::read_to_string(&file).unwrap_or_default();
            for link in mention.find_iter(&text) {
                let link = link.as_str();
                assert!(leads_somewhere(&readme, link), "{}: {link}", file.display());
            }
        }
    }
}

#[test]
fn the_index_lists_every_page() {
    let links = Page::read("docs/README.md").links();
    for page in Page::all() {
        if let Some(name) = page.name.strip_prefix("docs/") {
            let is_listed = links.iter().any(|link| link == name);
            assert!(
                is_listed || name == "README.md",
                "docs/README.md lacks {name}"
            );
        }
    }
}

#[test]
fn the_guides_and_concepts_can_be_read_in_an_hour() {
    let guides = Page::all().into_iter().filter(Page::is_guide);
    let words: usize = guides
        .map(|page| page.text.split_whitespace().count())
        .sum();
    assert!(
        words <= 15_000,
        "{words} words: move details to the reference"
    );
}

#[test]
fn the_committed_schema_is_current_and_the_manual_names_every_key() {
    let sandbox = Sandbox::empty();
    let schema = sandbox.pretag(&["schema"]).exits(0);
    let committed = std::fs::read_to_string(project_path("docs/pretag.schema.json")).unwrap();
    assert!(
        schema.stdout == committed,
        "run `cargo run -- schema > docs/pretag.schema.json`"
    );

    let manual: String = Page::all().into_iter().map(|page| page.text).collect();
    let schema = schema.json();
    for table in schema["definitions"].as_object().unwrap().values() {
        for key in table["properties"]
            .as_object()
            .into_iter()
            .flat_map(|keys| keys.keys())
        {
            assert!(
                manual.contains(&format!("`{key}")) || manual.contains(&format!("{key} = ")),
                "{key}"
            );
        }
    }
    for format in ["receipt", "record"] {
        assert!(
            sandbox.pretag(&["schema", format]).exits(0).json()["properties"]["outcome"]
                .is_object()
        );
    }
}

#[test]
fn completions_cover_the_commands() {
    let sandbox = Sandbox::empty();
    sandbox.write(
        "completions",
        sandbox.pretag(&["completions", "bash"]).exits(0).stdout,
    );
    let complete = "source completions; COMP_WORDS=(pretag run --allow); COMP_CWORD=2; _pretag pretag --allow run; echo $COMPREPLY";
    crate::support::Ran::of(sandbox.command("bash").args(["-c", complete])).says("--allow-paid");
    sandbox
        .pretag(&["completions", "zsh"])
        .says("#compdef pretag");
}
