//! The rules for `[record]`.

use crate::config::{ConfigPlace, Glob, RecordOptions, Regenerate, stays_inside};
use crate::support::error::Result;

pub fn check(options: &RecordOptions, place: &ConfigPlace) -> Result<()> {
    place.child("labels").ensure(
        options.labels.iter().all(|label| !label.trim().is_empty()),
        "a label is empty",
        "name it, or remove it",
    )?;
    for reviewer in &options.reviewers {
        place.child("reviewers").child(reviewer).ensure(
            reviewer.splitn(2, '/').all(is_account_name),
            "this is neither a login nor a team",
            "write `LOGIN` or `ORG/TEAM`, without `@`",
        )?;
    }
    if let Some(regenerate) = &options.regenerate {
        check_regenerate(regenerate, &place.child("regenerate"))?;
    }
    Ok(())
}

/// Whether this could name a user, organisation or team. An app's login ends in `[bot]`.
fn is_account_name(name: &str) -> bool {
    !name.is_empty()
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_.[]".contains(c))
}

fn check_regenerate(regenerate: &Regenerate, place: &ConfigPlace) -> Result<()> {
    place.child("run").ensure(
        !regenerate.run.is_blank(),
        "this command is empty",
        "give the command that rebuilds the pages",
    )?;
    place.child("writes").ensure(
        !regenerate.writes.is_empty(),
        "nothing that the command writes would be kept",
        "list globs of the files that it writes",
    )?;
    for glob in &regenerate.writes {
        let place = place.child("writes").child(glob);
        place.check(Glob::new(glob))?;
        // No fingerprint covers these files. If they were all files, no result could become stale.
        let is_only_wildcards = glob.chars().all(|c| "*./".contains(c));
        place.ensure(
            stays_inside(glob) && !is_only_wildcards,
            "this must name some of the repository's files, but not all of them",
            "give a glob from the repository's root, such as `docs/generated/**`",
        )?;
    }
    Ok(())
}
