//! Finds out whose site this is. Only the commit is asked, so that every clone gives the same site.

use serde::Serialize;

use crate::evidence::record::{Record, Records};
use crate::fingerprint::Project;

#[derive(Serialize)]
pub struct ProjectIdentity {
    pub name: Option<String>,
    /// The address of its repository, which its newest workflow run gives away.
    pub repository: Option<String>,
}

impl ProjectIdentity {
    /// `name` is the one that the user gave.
    pub fn new(project: &Project, records: &Records, name: Option<&str>) -> Self {
        let newest_run = records
            .all()
            .filter(|record| record.url().is_some())
            .max_by_key(|record| record.rank());
        let repository = newest_run
            .and_then(Record::url)
            .and_then(|url| url.split_once("/actions/runs/"))
            .map(|(repository, _)| repository);
        let name = name
            .map(String::from)
            .or_else(|| package_name(project))
            .or_else(|| Some(repository?.rsplit('/').next()?.to_owned()));
        Self {
            name,
            repository: repository.map(String::from),
        }
    }
}

/// The name in the manifest at the repository's root.
fn package_name(project: &Project) -> Option<String> {
    let places = [
        ("package.json", "/name"),
        ("Cargo.toml", "/package/name"),
        ("pyproject.toml", "/project/name"),
    ];
    places.into_iter().find_map(|(file, pointer)| {
        let content = project.snapshot.read(file).ok()??;
        let text = str::from_utf8(&content)
            .ok()?
            .trim_start_matches('\u{feff}');
        let manifest: serde_json::Value = if file.ends_with(".json") {
            serde_json::from_str(text).ok()?
        } else {
            toml::from_str(text).ok()?
        };
        Some(manifest.pointer(pointer)?.as_str()?.to_owned())
    })
}
