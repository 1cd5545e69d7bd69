//! Finds the `$LANE_…` variables that a script reads and that nothing defines. The shell would
//! take each for empty text, and the product would get the blame.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::env_names::env_name;
use super::lane::{BUILT_INS, Lane};
use crate::config::{CommandLine, suggest_spelling};
use crate::support::error::{Error, Result};
use crate::support::template::Variables;

/// An escaped character, a string in either kind of quotes, or a comment.
static QUOTING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?s)\\.|"(?:[^"\\]|\\.)*"|'[^']*'|(?:^|\s)#[^\n]*"#));
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)\\."));
/// The start of a here-document in which nothing is expanded.
static LITERAL_DOCUMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:^|[^<])<<-?\s*['"\\](?<end>[\w-]+)"#));
/// A lane's variable, with what stands before and after its name.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?<sigil>\$env:|\$\{#?|\$)?\b(?<name>LANE_[0-9A-Za-z_]+)(?<next>:?[-=+]| += | *\?\?)?",
    )
});

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// Fails if one of the lane's scripts reads a variable that it will not have. `assigned` holds the
/// values of `--set`.
pub fn check_script_variables(lane: &Lane, assigned: &Variables) -> Result<()> {
    let mut names: Vec<String> = BUILT_INS.map(String::from).into();
    names.extend(lane.template_variables().into_keys());
    names.extend(assigned.keys().cloned());
    names.extend(lane.needs_variables());
    let mut defined: Vec<String> = names.iter().map(|name| env_name(name)).collect();

    let prepare = lane.settings.prepare.as_ref();
    check_script(
        "prepare",
        prepare.and_then(CommandLine::script),
        lane,
        &defined,
    )?;
    for step in &lane.steps {
        check_script("run", step.script(), lane, &defined)?;
        defined.extend(step.capture.keys().map(|name| env_name(name)));
    }
    Ok(())
}

/// `defined` holds the environment variables that the script under this `key` will have.
fn check_script(key: &str, script: Option<&str>, lane: &Lane, defined: &[String]) -> Result<()> {
    let read = script.map(read_without_default).unwrap_or_default();
    let Some(name) = read.iter().find(|name| !defined.contains(name)) else {
        return Ok(());
    };
    let error = Error::usage(format!("`{key}` reads ${name}, which nothing defines"));
    Err(error.at(&lane.id).remedy(remedy_for(name, lane, defined)))
}

fn remedy_for(name: &str, lane: &Lane, defined: &[String]) -> String {
    let mut captures = lane.capture_names();
    if captures.any(|capture| env_name(capture) == name) {
        "read it only after the step that captures it".to_owned()
    } else if name.starts_with(&env_name("needs.")) {
        "list that gate in `needs`, and give it `produces`".to_owned()
    } else {
        let defined: Vec<&str> = defined.iter().map(String::as_str).collect();
        format!(
            "declare it in `vars`, give it with --set, or write `${{{name}:-}}` if it may be empty; \
             only the files in `produces` pass from one gate to another; {}",
            suggest_spelling(name, &defined)
        )
    }
}

/// The lane's variables that the script expands, and neither sets nor gives a default anywhere.
fn read_without_default(script: &str) -> BTreeSet<String> {
    let mut read = BTreeSet::new();
    let mut provided = BTreeSet::new();
    for mention in MENTION.captures_iter(&expanded_text(script)) {
        let name = mention["name"].to_owned();
        let next = mention.name("next").map_or("", |next| next.as_str());
        let is_provided = match mention.name("sigil").map(|sigil| sigil.as_str()) {
            // This is an assignment, or an argument of `read` or `for`.
            None => true,
            Some("${") => !next.is_empty(),
            Some("$env:") => matches!(next.trim(), "=" | "??"),
            Some(_) => false,
        };
        if is_provided {
            provided.insert(name);
        } else {
            read.insert(name);
        }
    }
    &read - &provided
}

/// The script without the parts in which the shell expands no variable.
fn expanded_text(script: &str) -> String {
    let script = without_literal_documents(script);
    let text = QUOTING.replace_all(&script, |quoted: &Captures| {
        if quoted[0].starts_with('"') {
            ESCAPE.replace_all(&quoted[0], " ").into_owned()
        } else {
            " ".to_owned()
        }
    });
    text.into_owned()
}

fn without_literal_documents(script: &str) -> String {
    let mut kept = Vec::new();
    let mut lines = script.lines();
    while let Some(line) = lines.next() {
        kept.push(line);
        if let Some(start) = LITERAL_DOCUMENT.captures(line) {
            lines.find(|line| line.trim() == &start["end"]);
        }
    }
    kept.join("\n")
}
