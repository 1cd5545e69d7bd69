//! Hands produced files to the action's last step, which uploads them.

use std::path::Path;

use crate::cli::output::set_step_output;
use crate::commands::Context;
use crate::github::workflow::artifact;
use crate::support::error::{Error, Result};

pub fn upload_files(folder: &Path, context: &Context) -> Result<()> {
    set_step_output(context, "receipts", folder.display())?;
    set_step_output(context, "artifact-name", artifact::files_name())
}

/// The whole folder is uploaded, so it must hold nothing that pretag has not searched for secrets.
pub fn require_empty(folder: &Path) -> Result<()> {
    if std::fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        let error = Error::usage("this folder is not empty").at(folder.display());
        return Err(error.remedy("name a new folder in the input files-to"));
    }
    Ok(())
}
