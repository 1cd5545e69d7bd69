//! Tells from the words before a number whose version it is.

use std::sync::LazyLock;

use regex::Regex;

use super::packages::{OwnPackage, normalise_name};

/// With these words, as in `APP_VERSION`, it is still the project's own version. With any other, as
/// in `SCHEMA_VERSION`, it is that of something else.
const OWN_WORDS: [&str; 24] = [
    "app",
    "application",
    "assembly",
    "build",
    "cli",
    "client",
    "current",
    "file",
    "informational",
    "lib",
    "library",
    "name",
    "number",
    "package",
    "pkg",
    "plugin",
    "prefix",
    "product",
    "project",
    "release",
    "sdk",
    "server",
    "string",
    "version",
];

/// The tables in which a `version` is the project's own, besides those named by [`OWN_WORDS`].
const OWN_SECTIONS: [&str; 6] = [
    "bumpversion",
    "commitizen",
    "expo",
    "info",
    "meta",
    "metadata",
];

/// Whether the text ends by saying that "the version" comes next, as `const VERSION: &str = "` does.
pub fn calls_it_the_version(before: &str, package: &OwnPackage) -> bool {
    static IDENTIFIER: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?ix) (?<identifier> [0-9a-z_.-]* (version|release) [0-9a-z_-]* )
            ( :?\ &?('static\ )?str(ing)? | \[\] )? [\s"'`:=>(*]* v? \z"#;
        Regex::new(pattern).expect("a valid pattern")
    });
    let Some(found) = IDENTIFIER.captures(before) else {
        return false;
    };
    let lead = &before[..before.len() - found[0].len()];
    if before.contains("<?xml") || names_something_else(lead, package) {
        return false;
    }
    // In `module.exports.version`, only the last part counts.
    let identifier = found["identifier"].rsplit('.').next().unwrap_or_default();
    words_of(identifier).all(|word| is_own_word(&word, package))
}

/// A quoted text earlier in the line says what the line is about, as in `id("lint") version "`.
fn names_something_else(lead: &str, package: &OwnPackage) -> bool {
    static QUOTED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""[^"]+"|'[^']+'"#).expect("a valid pattern"));
    QUOTED.is_match(lead) && !has_name(lead, package)
}

pub fn is_own_section(key: &str, package: &OwnPackage) -> bool {
    OWN_SECTIONS.contains(&key) || words_of(key).all(|word| is_own_word(&word, package))
}

fn is_own_word(word: &str, package: &OwnPackage) -> bool {
    OWN_WORDS.contains(&word)
        || package
            .names
            .iter()
            .any(|name| words_of(name).any(|part| part == word))
}

/// Splits `appVersion`, `APP_VERSION` and `app-version` alike.
fn words_of(identifier: &str) -> impl Iterator<Item = String> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("[A-Z]?[a-z0-9]+|[A-Z0-9]+").expect("a valid pattern"));
    WORD.find_iter(identifier)
        .map(|word| word.as_str().to_lowercase())
}

/// The package's name, if the text ends with it and a separator, as `npx shop@`, `shop = "` and
/// `https://example.org/shop/releases/v` do.
pub fn ends_with_name<'a>(before: &'a str, package: &OwnPackage) -> Option<&'a str> {
    let mut text = before.trim_end_matches('v');
    text = text.trim_end_matches([' ', '"', '\'', '=', '(', '{', '^', '~', '>']);
    text = text
        .strip_suffix("{ version")
        .unwrap_or(text)
        .trim_end_matches([' ', '=']);
    let last_word = text.rsplit([' ', '\t']).next()?;
    find_name(last_word, package)
}

/// The few words before a number that may still be about it.
pub fn last_words(before: &str) -> &str {
    const WORDS: usize = 4;

    let start = before.rmatch_indices(' ').nth(WORDS - 1);
    &before[start.map_or(0, |(index, _)| index)..]
}

pub fn has_name(text: &str, package: &OwnPackage) -> bool {
    find_name(text, package).is_some()
}

/// Finds one of the package's names in the text, where it is no part of a longer name.
fn find_name<'a>(text: &'a str, package: &OwnPackage) -> Option<&'a str> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("(@[0-9A-Za-z_.-]+/)?[0-9A-Za-z][0-9A-Za-z_.-]*").expect("a valid pattern")
    });
    NAME.find_iter(text)
        .map(|found| found.as_str().trim_end_matches(['-', '_', '.']))
        .flat_map(|name| [name, name.trim_end_matches(".js")])
        .find(|name| package.names.contains(&normalise_name(name)))
}
