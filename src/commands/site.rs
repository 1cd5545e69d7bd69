//! `pretag site`: writes the compatibility of all releases as a static site.

use std::path::PathBuf;

use super::context::Context;
use crate::config::OWN_FOLDERS;
use crate::site::{SiteFolder, site_files};
use crate::support::console;
use crate::support::error::Result;
use crate::sys::git::Repo;

pub struct SiteRequest {
    pub out: PathBuf,
    /// The project's name, for the titles.
    pub name: Option<String>,
}

/// Writes the site of the records in `HEAD`, and returns the paths of its files within the folder.
pub fn site(request: &SiteRequest, context: &Context) -> Result<Vec<String>> {
    let folder = SiteFolder::open(&request.out)?;
    let project = context.project_at(Some("HEAD"))?;
    let (files, has_uncommitted) = std::thread::scope(|scope| {
        let asking = scope.spawn(|| has_uncommitted_results(&project.repo));
        let files = site_files(&project, request.name.as_deref());
        (files, asking.join().unwrap_or(false))
    });
    let files = files?;
    folder.write(&files)?;
    if has_uncommitted {
        console::warn("the site lacks the records and seals that are not committed yet");
    }
    Ok(files.into_keys().collect())
}

fn has_uncommitted_results(repo: &Repo) -> bool {
    let mut arguments = vec![
        "--no-optional-locks",
        "status",
        "--porcelain",
        "-unormal",
        "--",
    ];
    arguments.extend(OWN_FOLDERS);
    repo.run(&arguments)
        .is_ok_and(|changes| !changes.is_empty())
}
