//! Compares a tool's version with a range in npm's syntax.

use nodejs_semver::{Range, Version as SemanticVersion};

use super::find::{bare_number, dotted_number};

/// Whether `version` lies in `range`. The answer is no if either of them cannot be read.
pub fn satisfies(version: &str, range: &str) -> bool {
    let Ok(range) = Range::parse(range) else {
        return false;
    };
    let Some((exact, release)) = exact_and_release(version) else {
        return false;
    };
    // Unlike in npm, a nightly or a vendor's build counts wherever the release it leads to does.
    range.satisfies(&exact)
        || (range.satisfies_with_prerelease(&exact, true) && range.satisfies(&release))
}

/// Reads a version such as `4.2rc1` both with its suffix (`4.2.0-rc1`) and without (`4.2.0`).
fn exact_and_release(text: &str) -> Option<(SemanticVersion, SemanticVersion)> {
    let version = dotted_number(text).or_else(|| bare_number(text))?;
    let suffix_start = version
        .find(|c: char| !c.is_ascii_digit() && c != '.')
        .unwrap_or(version.len());
    let (numbers, suffix) = version.split_at(suffix_start);

    // A semantic version has exactly three numbers, and a hyphen before its suffix.
    let mut numbers = numbers.split('.');
    let major: u64 = numbers.next()?.parse().ok()?;
    let minor: u64 = numbers.next().unwrap_or("0").parse().ok()?;
    let patch: u64 = numbers.next().unwrap_or("0").parse().ok()?;
    let release = format!("{major}.{minor}.{patch}");
    let exact = if suffix.starts_with(char::is_alphabetic) {
        format!("{release}-{suffix}")
    } else {
        format!("{release}{suffix}")
    };
    Some((
        SemanticVersion::parse(exact).ok()?,
        SemanticVersion::parse(release).ok()?,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_without_a_number_satisfies_no_range() {
        assert!(satisfies("n4.2.3", ">=4 <5"));
        assert!(satisfies("4.2.0rc1", "4"));
        assert!(satisfies("4.2.3.9", "4.2.3"));
        assert!(!satisfies("N-109421-g12ab", ">=6"));
    }
}
