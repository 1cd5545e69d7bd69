//! Plans a run so that each lane gets the files that it needs: those of an earlier pass if they are
//! at hand, and else those of a new one.

use std::collections::BTreeMap;

use crate::evidence::produced::FilesAtHand;
use crate::lanes::{Plan, PlanRequest, ProducedFile, Runbook};
use crate::support::console;
use crate::support::error::Result;

/// Makes the plan. `standing_files` has the files of each producer that has passed, by its id.
pub fn plan_with_files<'a>(
    runbook: &'a Runbook,
    request: &mut PlanRequest,
    standing_files: BTreeMap<String, Vec<ProducedFile>>,
    at_hand: &FilesAtHand,
) -> Result<Plan<'a>> {
    let mut are_at_hand = BTreeMap::new();
    loop {
        let mut plan = Plan::new(runbook, request)?;
        let lacking_before = request.lacks_files.len();
        for id in plan.met_needs() {
            let Some(files) = standing_files.get(id) else {
                continue;
            };
            // Where no lane may be added, a lane that lacks a file is blocked when its turn comes.
            let is_usable = request.exact
                || *are_at_hand
                    .entry(id)
                    .or_insert_with(|| are_all_sound(files, at_hand));
            if !is_usable {
                request.lacks_files.insert(id.clone());
            }
        }
        // A producer that runs again may need files itself.
        if request.lacks_files.len() == lacking_before {
            plan.standing_files = standing_files;
            return Ok(plan);
        }
    }
}

fn are_all_sound(files: &[ProducedFile], at_hand: &FilesAtHand) -> bool {
    for file in files {
        if !at_hand.has_copy_of(file) {
            return false;
        }
        if let Err(error) = at_hand.check(file) {
            console::warn(format!("{}, so it is not used", error.message()));
            return false;
        }
    }
    true
}
