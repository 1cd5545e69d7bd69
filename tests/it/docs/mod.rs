//! Holds the manual to the product: its configs, its commands, its links and its schema.

use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

use crate::support::{Sandbox, files_under, project_path};

fn pages() -> Vec<PathBuf> {
    let docs = files_under(&project_path("docs")).into_iter();
    let docs = docs.filter(|path| {
        path.extension().is_some_and(|e| e == "md") && !path.ends_with("compatibility.md")
    });
    docs.chain([project_path("README.md")]).collect()
}

fn events(page: &Path) -> Vec<Event<'static>> {
    let text = std::fs::read_to_string(page).unwrap();
    Parser::new_ext(&text, Options::ENABLE_TABLES)
        .map(Event::into_static)
        .collect()
}

/// Every code block in this language, with its page.
fn blocks(language: &str) -> Vec<(PathBuf, String)> {
    let mut blocks = Vec::new();
    for page in pages() {
        let mut open = None;
        for event in events(&page) {
            match (event, &mut open) {
                (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(tag))), _)
                    if *tag == *language =>
                {
                    open = Some(String::new())
                }
                (Event::Text(text), Some(code)) => code.push_str(&text),
                (Event::End(TagEnd::CodeBlock), _) => {
                    blocks.extend(open.take().map(|code| (page.clone(), code)))
                }
                _ => {}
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
    for (page, config) in blocks("toml") {
        sandbox.write(
            "pretag.toml",
            if config.contains("[gates.") {
                config
            } else {
                config + GATE
            },
        );
        let ran = sandbox.pretag(&["plan"]);
        assert_eq!(ran.code, Some(0), "{}:\n{}", page.display(), ran.stderr);
    }
}

#[test]
fn every_command_and_flag_exists() {
    let sandbox = Sandbox::empty();
    let call = Regex::new(r"(?m)(?:^|\| )pretag ([a-z]+)([^#|>\n]*)").unwrap();
    let flag = Regex::new(r" (--[a-z-]+)").unwrap();
    let mut helps = std::collections::HashMap::new();
    for (page, script) in blocks("sh") {
        for found in call.captures_iter(&script) {
            let help = helps
                .entry(found[1].to_owned())
                .or_insert_with(|| sandbox.pretag(&[&found[1], "--help"]).exits(0).stdout);
            for flag in flag.captures_iter(&found[2]) {
                let listed = |line: &str| line.split([' ', ',']).any(|word| word == &flag[1]);
                assert!(
                    help.lines().any(listed),
                    "{}: {}",
                    page.display(),
                    &found[0]
                );
            }
        }
    }
    assert!(helps.len() >= 10, "{:?}", helps.keys());
}

#[test]
fn every_link_leads_somewhere() {
    for page in pages() {
        for event in events(&page) {
            let (Event::Start(Tag::Link { dest_url, .. })
            | Event::Start(Tag::Image { dest_url, .. })) = event
            else {
                continue;
            };
            if dest_url.starts_with("https://") {
                continue;
            }
            let (path, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if path.is_empty() {
                page.clone()
            } else {
                page.with_file_name(path)
            };
            assert!(target.exists(), "{}: {dest_url}", page.display());
            if !anchor.is_empty() {
                let text = std::fs::read_to_string(&target).unwrap().to_lowercase();
                let slug = |line: &str| {
                    line.trim_start_matches('#')
                        .trim()
                        .replace(' ', "-")
                        .replace(|c: char| !c.is_alphanumeric() && c != '-', "")
                };
                assert!(
                    text.lines()
                        .any(|line| line.starts_with('#') && slug(line) == anchor),
                    "{}: {dest_url}",
                    page.display()
                );
            }
        }
    }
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

    let manual: String = pages()
        .iter()
        .map(|page| std::fs::read_to_string(page).unwrap())
        .collect();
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
