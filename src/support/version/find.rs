//! Finds a tool's version in the output of a command such as `tool --version`.
//!
//! Each line makes at most one claim. Only the strongest kind of claim counts, and if several of
//! that kind disagree, the output is ambiguous.

use std::sync::LazyLock;

use regex::Regex;

use super::suffix::PRERELEASE_WORDS;

/// No banner is longer, and the bounds keep a flood of output cheap.
const MOST_LINES: usize = 2_000;
const MOST_WORDS: usize = 40;

/// How plainly a line gives a version as the tool's own, weakest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ClaimKind {
    /// A whole number among other words, which may be anything.
    Number,
    /// A warning says what "the version" is.
    Warning,
    /// It stands in brackets, after a key and a colon, in an indented line or deep in a sentence.
    Detail,
    /// It stands near the start of a line, or after the label "version" alone.
    Headline,
    /// The tool's name stands a few words before it.
    NearName,
    /// The tool's name stands right before it, or it is all that the line holds.
    Named,
}

/// A word of a line that may be a version.
#[derive(Clone, Copy)]
struct VersionWord<'a> {
    text: &'a str,
    start: usize,
    /// Whether it is only a whole number.
    is_number: bool,
    is_labelled: bool,
    is_in_brackets: bool,
}

static WORD: LazyLock<Regex> = LazyLock::new(|| compile(r#"[^\s,;()\[\]{}"'=]+"#));
static BRACKETS: LazyLock<Regex> = LazyLock::new(|| compile(r"\([^()]*\)"));
static DOTTED: LazyLock<Regex> =
    LazyLock::new(|| compile(r"(?:[0-9]+!)?[0-9]+(?:\.[0-9]+)+(?:[-+._~]?[0-9A-Za-z]+)*"));
static UNDOTTED: LazyLock<Regex> = LazyLock::new(|| {
    compile(&format!(
        r"^[vV]?([0-9]+(?:(?:-?(?i:{PRERELEASE_WORDS}|dev)|\+)[-+.0-9A-Za-z]*)?)\.?$"
    ))
});
/// A path, an address or a time of day.
static NO_VERSION: LazyLock<Regex> =
    LazyLock::new(|| compile(r"^[/~]|://|[0-9]:[0-9]{2}|[/\\].*[/\\]"));
static LABEL: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"(?i)(?:^|[^a-z])version(?: is)?["':= ]*$"#));
static OWN_LABEL: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"(?i)^[^a-z0-9]*(?:client )?version["':= ]*v?$"#));
static WARNING: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?i)^(?:\S+ +)?[^a-z0-9]*(?:warn|warning|notice|deprecat[a-z]+|picked up|using|node:[0-9]+)(?:[^a-z]|$)",
    )
});
/// A line that speaks of another version of the tool.
static NOTICE: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?i)available|out of date|upgrade|to update|(?:new|newer|latest) (?:version|release)|→|->",
    )
});
/// The place at which a line turns to another subject.
static DIGRESSION: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"(?i)(?:built|compiled|linked) (?:with|by|using|against|to) |copyright|licen[cs]e")
});
/// What may follow a whole number in a headline.
static DATE_OR_NOTHING: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"^["' ]*(?:$|\(|[0-9]{4}-[0-9]{2}-)"#));

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// Returns the versions that `output` may give as that of `tool`. More than one means that the
/// output is ambiguous.
pub fn versions_in<'a>(output: &'a str, tool: &str) -> Vec<&'a str> {
    let claims: Vec<_> = output
        .lines()
        .take(MOST_LINES)
        .filter_map(|line| claim_of(line, tool))
        .collect();
    let strongest = claims.iter().map(|(kind, _)| *kind).max();
    let mut versions: Vec<&str> = Vec::new();
    for (kind, version) in claims {
        if Some(kind) == strongest && !versions.iter().any(|other| agree(other, version)) {
            versions.push(version);
        }
    }
    versions
}

/// Whether one of the two only says more of the same version, as `12.2.140` does of `12.2`.
fn agree(a: &str, b: &str) -> bool {
    a == b || completes(a, b) || completes(b, a)
}

fn completes(longer: &str, shorter: &str) -> bool {
    let rest = longer.strip_prefix(shorter);
    rest.is_some_and(|rest| rest.starts_with(['.', '+']))
}

fn claim_of<'a>(line: &'a str, tool: &str) -> Option<(ClaimKind, &'a str)> {
    let line = match DIGRESSION.find(line) {
        Some(digression) => &line[..digression.start()],
        None => line,
    };
    if NOTICE.is_match(&BRACKETS.replace_all(line, "")) {
        return None;
    }
    let words = version_words(line);
    let first = words.iter().min_by_key(|word| {
        let is_bare = word.is_number && !word.is_labelled;
        (word.is_in_brackets, is_bare)
    })?;
    let kind = kind_of(first, line, tool)?;
    Some((kind, completion(&words, line).unwrap_or(first.text)))
}

/// In `lua5.4: Lua 5.4.6` and in `perl 5, version 36 (v5.36.0)`, the first number is part of a
/// name, and a later word completes it.
fn completion<'a>(words: &[VersionWord<'a>], line: &str) -> Option<&'a str> {
    let (first, later) = words.split_first()?;
    if !touches_name(first, line) && !first.is_number {
        return None;
    }
    let prefix = format!("{}.", first.text);
    let fuller = later.iter().find(|word| {
        // In brackets, a distribution often names its own build.
        let is_aside = word.is_in_brackets && !line[..word.start].ends_with('v');
        word.text.starts_with(&prefix) && !is_aside
    })?;
    Some(fuller.text)
}

fn touches_name(word: &VersionWord, line: &str) -> bool {
    let before = line[..word.start].trim_end_matches(['v', '-']);
    before.ends_with(char::is_alphabetic)
}

fn version_words(line: &str) -> Vec<VersionWord<'_>> {
    let mut words = Vec::new();
    for word in WORD.find_iter(line).take(MOST_WORDS) {
        if NO_VERSION.is_match(word.as_str()) {
            continue;
        }
        let before = &line[..word.start()];
        let is_labelled = LABEL.is_match(before);
        let number = DOTTED
            .find(word.as_str())
            .or_else(|| UNDOTTED.captures(word.as_str())?.get(1));
        let (text, offset) = match number {
            Some(number) => (number.as_str(), number.start()),
            // A nightly build may be called `N-109421-g12ab`.
            None if is_labelled && word.as_str().contains(|c: char| c.is_ascii_digit()) => {
                (word.as_str(), 0)
            }
            None => continue,
        };
        words.push(VersionWord {
            text,
            start: word.start() + offset,
            is_number: text.chars().all(|c| c.is_ascii_digit()),
            is_labelled,
            is_in_brackets: before.matches('(').count() > before.matches(')').count(),
        });
    }
    words
}

fn kind_of(word: &VersionWord, line: &str, tool: &str) -> Option<ClaimKind> {
    let before = BRACKETS.replace_all(&line[..word.start], " ");
    let after_name = words_after_name(&before, tool);
    if WARNING.is_match(line) {
        let is_own = word.is_labelled || after_name == Some(0);
        return if is_own {
            Some(ClaimKind::Warning)
        } else {
            None
        };
    }
    let word_count = before.split_whitespace().count();
    let after = &line[word.start + word.text.len()..];
    let is_stray_number = word.is_number && !word.is_labelled && !DATE_OR_NOTHING.is_match(after);
    Some(match after_name {
        Some(0) => ClaimKind::Named,
        _ if !word.is_number && line.trim_end().trim_start_matches('v') == word.text => {
            ClaimKind::Named
        }
        _ if is_stray_number => ClaimKind::Number,
        Some(1..=3) if !word.is_in_brackets => ClaimKind::NearName,
        _ if OWN_LABEL.is_match(&before) => ClaimKind::Headline,
        _ if word.is_in_brackets
            || before.contains(':')
            || line.starts_with(char::is_whitespace)
            || (touches_name(word, line) && word_count > 3)
            || word_count > 5 =>
        {
            ClaimKind::Detail
        }
        _ => ClaimKind::Headline,
    })
}

/// How many words, apart from "version", follow the tool's name in `text`, if the name is there.
fn words_after_name(text: &str, tool: &str) -> Option<usize> {
    let text = text.to_lowercase();
    let words = text
        .split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c))
        .map(|word| word.trim_matches(['-', '_', '.']))
        .filter(|word| !["", "v", "version", "is"].contains(word));
    words.rev().position(|word| word.eq_ignore_ascii_case(tool))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each case is the tool, what it prints, and the candidates.
    #[rustfmt::skip]
    const CASES: &[(&str, &str, &str)] = &[
        ("ffmpeg", "ffmpeg version n4.2.3\nbuilt with gcc 10.2.0 (GCC)", "4.2.3"),
        ("ffmpeg", "ffmpeg version N-109421-g12ab Copyright (c) 2000-2022\nlibavutil 57.43.100", "N-109421-g12ab"),
        ("ssh", "OpenSSH_9.2p1 Debian-2, OpenSSL 3.0.11", "9.2p1"),
        ("less", "less 590 (GNU regular expressions)\nlinked to ncurses 6.4", "590"),
        ("server", "version: 4589 (eb7cf15a)\nbuilt with cc 11.4.0 for x86_64", "4589"),
        ("go", "go version go1.22.1 linux/amd64", "1.22.1"),
        ("lua", "lua5.4: Lua 5.4.6", "5.4.6"),
        ("perl", "This is perl 5, version 36, subversion 0 (v5.36.0)", "5.36.0"),
        ("cli", "npm warn engine: node 18.1.0\n2.4.0-beta.1 (Cli)\ncli 2.5.0 is available", "2.4.0-beta.1"),
        ("cli", "Using Node.js v20.1.0\nother/1.2.3 linux-x64", "1.2.3"),
        ("cli", "cli 1.2.3 (1.3.0 is available)", "1.2.3"),
        ("jq", "jq-1.6", "1.6"),
        ("chromium", "Chromium 156.0.8078.73 built on Debian", "156.0.8078.73"),
        ("python", "Python 3.14.0rc1", "3.14.0rc1"),
        ("gcc", "gcc (Debian 12.2.0-14) 12.2.0", "12.2.0"),
        ("sh", "GNU bash, version 5.2.15(1)-release\nLicense GPLv3+: GNU GPL version 3 or later", "5.2.15"),
        ("redis", "Redis server v=7.2.4 sha=00000000:0 malloc=jemalloc-5.3.0 bits=64", "7.2.4"),
        ("mvn", "Apache Maven 3.9.1\nJava version: 21.0.2, vendor: Someone", "3.9.1"),
        ("kubectl", "Client Version: v1.30.2\nKustomize Version: v5.0.4", "1.30.2"),
        ("java", "openjdk 21 2023-09-19\nOpenJDK 64-Bit Server VM (build 21+35-Distro-122.04, mixed mode)", "21"),
        ("java", "openjdk version \"1.8.0_402\"\nOpenJDK Runtime Environment (build 1.8.0_402-b06)", "1.8.0_402"),
        ("java", "openjdk version \"11.0.2\"\nOpenJDK Runtime Environment Vendor11.68+17-CA (build 11.0.2+9)", "11.0.2"),
        ("kit", "systemd 250 (250.3-1~distro1)", "250"),
        ("kit", "8.1.0\n  Run \"npm i -g kit@8.2.0\" to update.", "8.1.0"),
        ("kit", "8.1.0\nTry kit 9.0", "8.1.0 9.0"),
        ("kit", "Using kit 1.2.3", "1.2.3"),
        ("psql", "psql (PostgreSQL) 17rc1", "17rc1"),
        ("tmux", "tmux 3.5a", "3.5a"),
        ("kit", "kit-helper version: 0.9.1\nAcme Kit version 6.1 (acme-6.1.0.7)", "6.1"),
        ("kit", "4.0.1 arm64\nkit WARN kit version 4.2.0 available", "4.0.1"),
        ("kit", "Warning: cannot reach 127.0.0.1:80\nWarning: the version is 0.8.2", "0.8.2"),
        ("kit", "12:00:01.250 starts /opt/kit-2.0/bin\n  card 0: rating 7.5\nVersion: 812", "812"),
        ("kit", "engine 3.1.0\nshell 0.4.2", "3.1.0 0.4.2"),
        ("kit", "kit client: 1.4.0\nkit server: 1.6.2", "1.4.0 1.6.2"),
        ("kit", "kit nightly, built with gcc 10.2.0", ""),
    ];

    #[test]
    fn the_version_is_the_tools_own_or_in_doubt() {
        for (tool, output, versions) in CASES {
            assert_eq!(versions_in(output, tool).join(" "), *versions, "{output}");
        }
    }
}
