//! Finds the files that a lane's checks read, and that another lane could write at the same time.
//!
//! A file's time tells that it is new, but not which lane wrote it. So lanes whose globs could
//! match the same file take turns, or one could pass on the other's report.

use std::collections::BTreeSet;

use crate::config::{Step, Workdir};
use crate::lanes::PlannedLane;
use crate::support::template;

/// The lane's globs, of checks, `spend` and `produces`, that lead outside its private folders.
pub fn shared_globs(planned: &PlannedLane) -> BTreeSet<String> {
    let lane = planned.lane;
    let mut variables = lane.template_variables();
    variables.extend(planned.assigned.clone());
    variables.insert("repo".to_owned(), ".".to_owned());

    let mut globs = BTreeSet::new();
    // A step that polls may be waiting for another lane's file on purpose.
    let steps = lane.steps.iter().filter(|step| step.poll.is_none());
    let produced = lane.settings.produces.iter();
    for source in steps.flat_map(Step::file_globs).chain(produced) {
        // A glob with `scratch`, `nonce` or a capture cannot be rendered yet, and is the lane's own.
        let Ok(glob) = template::render(source, &variables) else {
            continue;
        };
        let is_shared = if glob.starts_with("~/") {
            !lane.has_own_home()
        } else {
            lane.settings.workdir.unwrap_or_default() == Workdir::Repo
        };
        if is_shared {
            globs.insert(glob.trim_start_matches("./").to_owned());
        }
    }
    globs
}

/// Whether a file could match a glob of each set.
pub fn may_overlap(first: &BTreeSet<String>, second: &BTreeSet<String>) -> bool {
    first
        .iter()
        .any(|one| second.iter().any(|other| may_match_same_file(one, other)))
}

/// Two globs are known to be apart only if the text before or after their wildcards differs.
fn may_match_same_file(one: &str, other: &str) -> bool {
    let (one_start, one_end) = fixed_ends(one);
    let (other_start, other_end) = fixed_ends(other);
    (one_start.starts_with(other_start) || other_start.starts_with(one_start))
        && (one_end.ends_with(other_end) || other_end.ends_with(one_end))
}

/// The text before a glob's first wildcard, and after its last.
fn fixed_ends(glob: &str) -> (&str, &str) {
    let mut pieces = glob.split(['*', '?', '[', ']', '{', '}', '\\']);
    let start = pieces.next().unwrap_or_default();
    let end = pieces.next_back().unwrap_or(start);
    // `**/` also matches no folder at all.
    (start, end.trim_start_matches('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_are_apart_only_if_no_file_can_match_both() {
        for (one, other, overlap) in [
            ("out/*.xml", "out/unit.xml", true),
            ("**/junit.xml", "junit.xml", true),
            ("out/**", "**/*.json", true),
            ("out/{a,b}.xml", "out/b.xml", true),
            ("out/a.xml", "out/b.xml", false),
            ("out/a-*.xml", "out/b-*.xml", false),
            ("out/*.xml", "out/*.json", false),
        ] {
            assert_eq!(may_match_same_file(one, other), overlap, "{one} {other}");
            assert_eq!(may_match_same_file(other, one), overlap, "{other} {one}");
        }
    }
}
