//! Finds the files that a lane's checks read, and that another lane could write at the same time.
//!
//! A file's time tells that it is new, but not which lane wrote it. So lanes that read by the same
//! glob take turns, or one could pass on the other's report.

use std::collections::BTreeSet;

use crate::config::{Step, Workdir};
use crate::lanes::PlannedLane;
use crate::support::template;

/// The lane's `files` globs, of checks and of `spend`, that lead outside its private folders.
pub fn shared_globs(planned: &PlannedLane) -> BTreeSet<String> {
    let lane = planned.lane;
    let mut variables = lane.template_variables();
    variables.extend(planned.assigned.clone());
    variables.insert("repo".to_owned(), ".".to_owned());

    let mut globs = BTreeSet::new();
    // A step that polls may be waiting for another lane's file on purpose.
    let steps = lane.steps.iter().filter(|step| step.poll.is_none());
    for source in steps.flat_map(Step::file_globs) {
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
