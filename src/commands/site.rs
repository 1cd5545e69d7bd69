//! `pretag site`: writes the compatibility of all releases as a static site.

use std::fs;
use std::path::{Path, PathBuf};

use super::context::Context;
use crate::config::OWN_FOLDERS;
use crate::fingerprint::Project;
use crate::redact::Redacted;
use crate::site::{SiteFolder, site_files};
use crate::support::error::Result;
use crate::support::{console, files};

const IGNORE_ALL: &str = "# Untracked files would make lanes dirty.\n*\n";

pub struct SiteRequest {
    pub out: PathBuf,
    /// The project's name, for the titles.
    pub name: Option<String>,
}

/// Writes the site of the records in `HEAD`, and returns the paths of its files within the folder.
pub fn site(request: &SiteRequest, context: &Context) -> Result<Vec<String>> {
    let folder = SiteFolder::open(&request.out)?;
    let project = context.project_at(Some("HEAD"))?;
    let mut pages = site_files(&project, request.name.as_deref())?;
    if would_be_untracked(&request.out, &project) {
        pages.insert(".gitignore".to_owned(), Redacted::fixed(IGNORE_ALL));
    }
    folder.write(&pages)?;
    if OWN_FOLDERS
        .iter()
        .any(|folder| has_uncommitted_file(&project, folder))
    {
        console::warn("the site lacks the records and seals that are not committed yet");
    }
    Ok(pages.into_keys().collect())
}

/// Whether the folder lies in the checkout, and git neither ignores it nor has files in it.
fn would_be_untracked(folder: &Path, project: &Project) -> bool {
    // A pattern such as `_site/` matches only a folder that exists.
    let real_folder = fs::create_dir_all(folder).and_then(|()| files::real(folder));
    let (Ok(folder), Ok(root)) = (real_folder, files::real(project.repo.root())) else {
        return false;
    };
    let Ok(path) = folder.strip_prefix(root).map(files::slashed) else {
        return false;
    };
    project.snapshot.range(&format!("{path}/")).is_empty()
        && project
            .repo
            .run(&["check-ignore", "-q", "--", &path])
            .is_err()
}

/// Only the names are compared, since pretag never rewrites a record.
fn has_uncommitted_file(project: &Project, folder: &str) -> bool {
    let entries = fs::read_dir(project.repo.root().join(folder));
    entries.into_iter().flatten().flatten().any(|entry| {
        let path = format!("{folder}/{}", entry.file_name().display());
        path.ends_with(".json") && project.snapshot.get(&path).is_none()
    })
}
