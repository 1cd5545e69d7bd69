//! Gives a trial its own copy of the files that the lanes it needs have produced.

use std::fs;

use super::launcher::Launcher;
use super::problem::Problem;
use super::session::Session;
use crate::evidence::produced::{FilesAtHand, lay_out};
use crate::lanes::{PlannedLane, ProducedFile};
use crate::support::console;
use crate::support::error::{ErrorContext, Result};

/// The most files that one lane may be given, since its record names them all.
const FILE_COUNT_LIMIT: usize = 2000;

/// Fills the folders that the lane's `needs.GATE` variables name.
pub fn provide_needed_files(
    session: &Session,
    planned: &PlannedLane,
    launcher: &mut Launcher,
) -> Result<(), Problem> {
    let lane = planned.lane;
    if lane.needed_producers.is_empty() {
        return Ok(());
    }
    if planned.needed_files.len() > FILE_COUNT_LIMIT {
        return Err(Problem::environment(format!(
            "the gates that it needs produce more than {FILE_COUNT_LIMIT} files; pack them into archives"
        )));
    }
    launcher.file_origin.accept_produced(&planned.needed_files);
    let Err(error) = copy_files(session, planned, launcher) else {
        return Ok(());
    };
    // A person may have tried the files on another machine.
    if lane.steps.is_empty() {
        console::warn(format!("{}: {}", lane.id, error.message()));
        return Ok(());
    }
    Err(Problem::environment(format!(
        "{}; run {} again, and then this lane",
        error.message(),
        lane.needed_producers.join(" and ")
    )))
}

fn copy_files(session: &Session, planned: &PlannedLane, launcher: &Launcher) -> Result<()> {
    let places = session.needs_from.as_deref().into_iter();
    let at_hand = FilesAtHand::new(
        &session.project.repo,
        places.chain([session.receipts.path()]),
    )?;
    for gate in &planned.lane.needed_producers {
        let folder = launcher.workspace.needs.join(gate);
        fs::create_dir_all(&folder).or_internal(|| format!("cannot copy the files of {gate}"))?;
        let mut files: Vec<&ProducedFile> = planned.needed_files.iter().collect();
        files.retain(|file| file.gate() == gate);
        for (path, file) in lay_out(&files) {
            at_hand.copy(file, &folder.join(path))?;
        }
    }
    Ok(())
}
