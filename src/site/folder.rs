//! Writes the site into a folder, and never touches a file that pretag did not write there.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::files::SiteFiles;
use crate::evidence::receipt::digest;
use crate::support::error::{Error, ErrorContext, Result};
use crate::support::files;

/// Lists the digest and the path of each file that pretag wrote.
const LIST_FILE: &str = ".pretag-site";
const LIST_HEADING: &str = "# `pretag site` wrote these files, and replaces no others.";
const SUBFOLDERS: [&str; 2] = ["badges", "releases"];
/// No file of a site comes near this size.
const LARGEST_FILE: u64 = 1 << 30;

/// A folder that is absent, empty, or holds only an earlier site.
pub struct SiteFolder {
    root: PathBuf,
    /// The line of the list for each file that is there.
    present: BTreeSet<String>,
}

impl SiteFolder {
    /// Refuses a folder with anything else in it, including a file of the site that was edited.
    pub fn open(root: &Path) -> Result<Self> {
        let mut folder = Self {
            root: root.to_owned(),
            present: BTreeSet::new(),
        };
        if root.symlink_metadata().is_err() {
            return Ok(folder);
        }
        if !root.is_dir() {
            return Err(Error::usage("this is not a folder")
                .at(root.display())
                .remedy("give --out a new or empty folder"));
        }
        let list = read_ordinary_file(&root.join(LIST_FILE)).unwrap_or_default();
        let listed: BTreeSet<_> = list.lines().collect();
        for entry in WalkDir::new(root).min_depth(1).sort_by_file_name() {
            let entry = entry.or_usage(|| format!("cannot read {}", root.display()))?;
            let path = files::slashed(entry.path().strip_prefix(root).unwrap_or(entry.path()));
            let is_subfolder = entry.file_type().is_dir() && SUBFOLDERS.contains(&path.as_str());
            if listed.contains(LIST_HEADING) && (is_subfolder || path == LIST_FILE) {
                continue;
            }
            match read_ordinary_file(entry.path()).map(|text| list_line(&path, &text)) {
                Some(line) if listed.contains(line.as_str()) => folder.present.insert(line),
                _ => return Err(foreign(root, &path)),
            };
        }
        Ok(folder)
    }

    /// Writes the files that differ, and removes those that the site no longer has.
    pub fn write(&self, site: &SiteFiles) -> Result<()> {
        let lines: Vec<_> = site
            .iter()
            .map(|(path, text)| list_line(path, text))
            .collect();
        // The list names the old and the new files at first, so that an interrupted run can be repeated.
        self.write_list(self.present.iter().chain(&lines))?;
        for (_, path) in self.present.iter().filter_map(|line| line.split_once("  ")) {
            if !site.contains_key(path) {
                let path = self.root.join(path);
                fs::remove_file(&path)
                    .or_internal(|| format!("cannot remove {}", path.display()))?;
            }
        }
        for ((path, text), line) in site.iter().zip(&lines) {
            if !self.present.contains(line) {
                files::write(&self.root.join(path), text.as_bytes())?;
            }
        }
        self.write_list(lines.iter())
    }

    fn write_list<'l>(&self, lines: impl Iterator<Item = &'l String>) -> Result<()> {
        let lines: Vec<_> = lines.map(String::as_str).collect();
        let list = format!("{LIST_HEADING}\n{}\n", lines.join("\n"));
        files::write(&self.root.join(LIST_FILE), list.as_bytes())
    }
}

fn list_line(path: &str, text: &str) -> String {
    format!("{}  {path}", digest(text.as_bytes()))
}

/// Reads a text file that is no link, with the line endings that pretag wrote.
fn read_ordinary_file(path: &Path) -> Option<String> {
    let metadata = path.symlink_metadata().ok()?;
    if !metadata.is_file() || metadata.len() > LARGEST_FILE {
        return None;
    }
    Some(fs::read_to_string(path).ok()?.replace("\r\n", "\n"))
}

fn foreign(root: &Path, path: &str) -> Error {
    Error::usage(format!(
        "it holds {path}, which `pretag site` did not write"
    ))
    .at(root.display())
    .remedy("give --out a new or empty folder, or move that away")
}
