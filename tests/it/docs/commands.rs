//! Generates the reference of commands from the help that clap prints.

use regex::Regex;

use super::page::Page;
use crate::support::Sandbox;

const INTRODUCTION: &str = "\
# Commands

<!-- Generated from the code. To update it: PRETAG_UPDATE_DOCS=1 cargo test --test it docs::commands -->

This page lists every command and flag. `pretag COMMAND --help` prints the same text.
";

/// Returns the paragraphs of a help text, on a terminal so wide that no line wraps.
fn help(sandbox: &Sandbox, args: &[&str]) -> Vec<String> {
    let text = sandbox.pretag(args).exits(0).stdout;
    text.trim().split("\n\n").map(String::from).collect()
}

/// Escapes what Markdown would take for HTML, emphasis or the end of a cell.
fn prose(text: &str) -> String {
    let mut parts: Vec<_> = text.split('`').map(String::from).collect();
    for outside_code in parts.iter_mut().step_by(2) {
        *outside_code = outside_code.replace('<', "&lt;").replace('*', "\\*");
    }
    parts.join("`").replace('|', "\\|")
}

/// Splits a list of flags or commands into each one's name and its description.
fn entries(list: &str) -> Vec<(String, String)> {
    let gap = Regex::new(r"\s{2,}").unwrap();
    let mut entries: Vec<(String, String)> = Vec::new();
    for line in list.lines() {
        // clap puts a description on a line of its own, further in than any flag, if it is long.
        if line.starts_with("        ") {
            let description = &mut entries.last_mut().unwrap().1;
            *description = format!("{description} {}", line.trim()).trim().to_owned();
            continue;
        }
        let mut parts = gap.splitn(line.trim(), 2).map(String::from);
        entries.push((parts.next().unwrap(), parts.next().unwrap_or_default()));
    }
    entries.retain(|(name, _)| name != "-h, --help" && name != "help");
    entries
}

fn table(title: &str, list: &str) -> String {
    let mut rows = String::new();
    for (name, description) in entries(list) {
        let mut shown = format!("`{}`", name.replace('|', "\\|"));
        if title == "Commands" {
            shown = format!("[{shown}](#pretag-{name})");
        }
        rows += &format!("| {shown} | {} |\n", prose(&description));
    }
    if rows.is_empty() {
        return rows;
    }
    format!("\n| {title} | |\n|---|---|\n{rows}")
}

/// Renders the help of one command, or of pretag itself.
fn section(sandbox: &Sandbox, command: Option<&str>) -> String {
    let words: Vec<_> = command.into_iter().collect();
    let mut text = format!("\n## {}\n", [&["pretag"], &words[..]].concat().join(" "));
    // Only the long help has the whole description, and only the short one has compact lists.
    let long = help(sandbox, &[&words[..], &["--help"]].concat());
    for paragraph in long.iter().take_while(|text| !text.starts_with("Usage:")) {
        text += &format!("\n{}.\n", prose(paragraph.trim_end_matches('.')));
    }
    let short = help(sandbox, &[&words[..], &["-h"]].concat());
    for paragraph in short.iter().skip_while(|text| !text.starts_with("Usage:")) {
        text += &match paragraph.split_once(":\n") {
            _ if paragraph.starts_with("Usage:") => format!("\n```text\n{paragraph}\n```\n"),
            Some(("Global options", _)) if command.is_some() => String::new(),
            Some(("Examples", examples)) => {
                let lines: Vec<_> = examples.lines().map(str::trim).collect();
                format!("\n```sh\n{}\n```\n", lines.join("\n"))
            }
            Some((title, list)) => table(title, list),
            None => format!("\n{}\n", prose(paragraph)),
        };
    }
    text
}

#[test]
fn the_reference_of_commands_is_current() {
    let sandbox = Sandbox::empty().with_env("COLUMNS", "1000");
    let mut generated = INTRODUCTION.to_owned() + &section(&sandbox, None);
    let overview = help(&sandbox, &["-h"]);
    let mut lists = overview.iter();
    let commands = lists.find_map(|paragraph| paragraph.strip_prefix("Commands:\n"));
    for (command, _) in entries(commands.unwrap()) {
        generated += &section(&sandbox, Some(&command));
    }

    let page = Page::read("docs/reference/cli.md");
    if std::env::var_os("PRETAG_UPDATE_DOCS").is_some() {
        return std::fs::write(page.path(), generated).unwrap();
    }
    assert!(
        page.text == generated,
        "run `PRETAG_UPDATE_DOCS=1 cargo test --test it docs::commands`"
    );
}
