//! Compiles and applies the config's regular expressions, so that every key has the same dialect.

use regex::bytes::{Regex, RegexBuilder};

/// Compiles a pattern. Under `(?m)`, its `$` stops before a CRLF as it does before an LF.
pub fn compile_regex(pattern: &str) -> Result<Regex, String> {
    RegexBuilder::new(pattern)
        .crlf(true)
        .build()
        .map_err(|error| error.to_string())
}

/// The first group of the first match, or the whole match when there is no group.
pub fn first_match(expression: &Regex, text: &[u8]) -> Option<String> {
    all_matches(expression, text).next()
}

/// For each match, the first group that took part in it, or else the whole match.
pub fn all_matches(expression: &Regex, text: &[u8]) -> impl Iterator<Item = String> {
    expression.captures_iter(text).filter_map(|groups| {
        let first_group = groups.iter().skip(1).flatten().next();
        let found = first_group.or(groups.get(0))?;
        Some(String::from_utf8_lossy(found.as_bytes()).into_owned())
    })
}
