//! Recognises the npm-style version ranges that a tool's `require` takes.

use nodejs_semver::Range;

/// The advice for text that is not a range.
pub const RANGE_REMEDY: &str = "write it like `>=2.1 <3`, `^1.0.3` or `2.x`";

/// Whether the text is a range, with no word left over.
///
/// The parser, like npm's, skips words that it cannot read, so a typo would silently widen the
/// range. That is why each word is also parsed alone.
pub fn is_range(range: &str) -> bool {
    let mut words = range.split("||").flat_map(str::split_whitespace);
    !range.contains(',') && words.all(is_range_word) && Range::parse(range).is_ok()
}

fn is_range_word(word: &str) -> bool {
    let version = word.trim_start_matches(['<', '>', '=', '^', '~']);
    version.is_empty() || word == "-" || Range::parse(version).is_ok()
}
