//! Finds a tool's version in the output of a command such as `tool --version`.

use std::sync::LazyLock;

use regex::Regex;

/// A number such as `1.2`, `3.14.0rc1` or `2.4.0-beta.1`, with the letters that touch its front.
static DOTTED_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?x)
        (?<letters> [A-Za-z_]* )
        (?<number> [0-9]+\.[0-9]+
            (?: (?:\.[0-9]+)* (?:a|b|rc|alpha|beta) [0-9]+ \b
              | (?:\.[0-9]+)+ (?: -[0-9A-Za-z]+ (?:[.-][0-9A-Za-z]+)* )?
            )?
        )",
    )
});

/// Whatever follows the word "version". This finds a build such as the nightly `N-109421-g12ab`.
static LABELLED_BUILD: LazyLock<Regex> =
    LazyLock::new(|| compile(r"(?i)\bversion:? +([\w.+-]*[0-9][\w.+-]*)"));

/// A whole number that stands alone, as in `less 590`.
static BARE_NUMBER: LazyLock<Regex> =
    LazyLock::new(|| compile(r"(?:^|\s)[vV]?([0-9]+)(?:$|[\s,])"));

/// The place at which a line turns to another program, or to another version of this one.
static DIGRESSION: LazyLock<Regex> = LazyLock::new(|| {
    let alternatives = [
        r"\b(built|compiled|linked) (with|by|using|against)\b",
        r"\bcopyright\b",
        r"^\W*(npm )?(warn|warning|notice|deprecat\w+|picked up)\b",
        r"^\(node:[0-9]",
        r"^.*\b(is available|update available|new(er)? (version|release))\b",
    ];
    compile(&format!("(?i){}", alternatives.join("|")))
});

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// Returns the version of `tool` that `output` names. A line that starts with the tool's name is
/// preferred, so that the version of its compiler or its runtime is not taken.
pub fn version_in<'a>(output: &'a str, tool: &str) -> Option<&'a str> {
    let lines: Vec<_> = output.lines().map(without_digression).collect();
    lines
        .iter()
        .filter_map(|line| strip_tool_name(line, tool))
        .find_map(|rest| clear_version(rest).or_else(|| bare_number(rest)))
        .or_else(|| lines.iter().find_map(|line| clear_version(line)))
        .or_else(|| lines.iter().find_map(|line| bare_number(line)))
}

fn without_digression(line: &str) -> &str {
    match DIGRESSION.find(line) {
        Some(digression) => line[..digression.start()].trim(),
        None => line.trim(),
    }
}

/// Returns the rest of a line whose first word is the tool's name.
fn strip_tool_name<'a>(line: &'a str, tool: &str) -> Option<&'a str> {
    let (name, rest) = line.split_at_checked(tool.len())?;
    let word_goes_on = rest.starts_with(|c: char| c.is_alphanumeric() || c == '.');
    if word_goes_on || !name.eq_ignore_ascii_case(tool) {
        return None;
    }
    Some(rest)
}

/// Finds what is plainly a version, unlike a bare number, which may be anything.
fn clear_version(line: &str) -> Option<&str> {
    dotted_number(line).or_else(|| first_group(&LABELLED_BUILD, line))
}

pub(super) fn dotted_number(line: &str) -> Option<&str> {
    let mut matches = DOTTED_NUMBER.captures_iter(line);
    let first = matches.next()?;
    let first_number = first.name("number")?.as_str();
    if first["letters"].is_empty() {
        return Some(first_number);
    }
    // In `lua5.4: Lua 5.4.6`, the first number is part of a name and a later one completes it.
    let prefix = format!("{first_number}.");
    let fuller_number = matches
        .filter_map(|later| later.name("number"))
        .map(|number| number.as_str())
        .find(|number| number.starts_with(&prefix));
    Some(fuller_number.unwrap_or(first_number))
}

pub(super) fn bare_number(line: &str) -> Option<&str> {
    first_group(&BARE_NUMBER, line)
}

fn first_group<'a>(pattern: &Regex, line: &'a str) -> Option<&'a str> {
    Some(pattern.captures(line)?.get(1)?.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_is_the_tools_own() {
        let cases = [
            (
                "ffmpeg",
                "ffmpeg version n4.2.3\nbuilt with gcc 10.2.0 (GCC)",
                "4.2.3",
            ),
            (
                "ffmpeg",
                "ffmpeg version N-109421-g12ab Copyright (c) 2000-2022\nlibavutil 57.43.100",
                "N-109421-g12ab",
            ),
            ("ssh", "OpenSSH_9.2p1 Debian-2, OpenSSL 3.0.11", "9.2"),
            (
                "less",
                "less 590 (GNU regular expressions)\nlinked to ncurses 6.4",
                "590",
            ),
            (
                "server",
                "version: 4589 (eb7cf15a)\nbuilt with cc 11.4.0 for x86_64",
                "4589",
            ),
            ("go", "go version go1.22.1 linux/amd64", "1.22.1"),
            ("lua", "lua5.4: Lua 5.4.6", "5.4.6"),
            (
                "perl",
                "This is perl 5, version 36, subversion 0 (v5.36.0)",
                "5.36.0",
            ),
            (
                "cli",
                "npm warn engine: node 18.1.0\n2.4.0-beta.1 (Cli)\ncli 2.5.0 is available",
                "2.4.0-beta.1",
            ),
            ("cli", "Using Node.js v20.1.0\ncli/1.2.3 linux-x64", "1.2.3"),
            ("jq", "jq-1.6", "1.6"),
            (
                "chromium",
                "Chromium 156.0.8078.73 built on Debian",
                "156.0.8078.73",
            ),
            ("python", "Python 3.14.0rc1", "3.14.0rc1"),
        ];
        for (tool, output, version) in cases {
            assert_eq!(version_in(output, tool), Some(version), "{output}");
        }
        assert_eq!(
            version_in("tool nightly, built with gcc 10.2.0", "tool"),
            None
        );
    }
}
