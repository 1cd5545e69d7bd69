//! `pretag site`: writes the compatibility of all releases as a static site.

use std::fs;
use std::path::PathBuf;

use super::context::Context;
use crate::config::OWN_FOLDERS;
use crate::fingerprint::Project;
use crate::site::{SiteFolder, site_files};
use crate::support::console;
use crate::support::error::Result;

pub struct SiteRequest {
    pub out: PathBuf,
    /// The project's name, for the titles.
    pub name: Option<String>,
}

/// Writes the site of the records in `HEAD`, and returns the paths of its files within the folder.
pub fn site(request: &SiteRequest, context: &Context) -> Result<Vec<String>> {
    let folder = SiteFolder::open(&request.out)?;
    let project = context.project_at(Some("HEAD"))?;
    let files = site_files(&project, request.name.as_deref())?;
    folder.write(&files)?;
    if OWN_FOLDERS
        .iter()
        .any(|folder| has_uncommitted_file(&project, folder))
    {
        console::warn("the site lacks the records and seals that are not committed yet");
    }
    Ok(files.into_keys().collect())
}

/// Only the names are compared, since pretag never rewrites a record.
fn has_uncommitted_file(project: &Project, folder: &str) -> bool {
    let entries = fs::read_dir(project.repo.root().join(folder));
    entries.into_iter().flatten().flatten().any(|entry| {
        let path = format!("{folder}/{}", entry.file_name().display());
        path.ends_with(".json") && project.snapshot.get(&path).is_none()
    })
}
