//! Finds receipts in folders and zips, at any depth.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use walkdir::WalkDir;

use super::archive::Archive;
use super::container::{Container, check_size};
use super::file_names::{PARTIAL_PREFIX, receipt_id_in};
use super::format::{RECEIPT_FILE, REPORT_FILE};
use super::parse::REPLACE_RECEIPT;
use super::stored::StoredReceipt;
use crate::support::error::{Error, ErrorContext, Result};

/// The limit for one unpacked zip together with the zips inside it.
const MAX_ZIP_BYTES: u64 = 8 << 30;
const MAX_ZIP_DEPTH: usize = 3;

/// What a search for receipts found. One bad receipt does not keep the others from being read.
#[derive(Default)]
pub struct FoundReceipts {
    /// The receipts, oldest first and each once. Their files have not been verified.
    pub receipts: Vec<StoredReceipt>,
    /// An error for everything that could not be read.
    pub refused: Vec<Error>,
    /// How many of `refused` are about a receipt whose `receipt.json` is damaged.
    pub damaged_count: usize,
    /// Those of `refused` that may hide a result, each with its place.
    pub unreadable: Vec<(String, Error)>,
}

impl FoundReceipts {
    /// Searches each path, which is a folder, a zip or a `receipt.json`. A missing folder is
    /// refused, and an empty one is not.
    pub fn search<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>) -> Self {
        let mut found = Self::default();
        for path in paths {
            let path = path.as_ref();
            if path.ends_with(RECEIPT_FILE)
                && let Some(folder) = path.parent()
            {
                // The parent of a bare file name is empty, so it needs the dot.
                found.search_path(&Path::new(".").join(folder));
            } else {
                found.search_path(path);
            }
        }
        found.remove_duplicates();
        found.receipts.sort_by_key(|stored| stored.receipt.finished);
        found
    }

    /// Moves the receipts whose files do not match their digests to `refused`.
    pub fn verified(mut self) -> Self {
        for stored in std::mem::take(&mut self.receipts) {
            match stored.verify() {
                Ok(()) => self.receipts.push(stored),
                Err(error) => self.refused.push(error),
            }
        }
        self
    }

    /// Keeps one sound copy of each receipt, and every damaged copy: neither may hide the other.
    fn remove_duplicates(&mut self) {
        let mut copies = HashMap::new();
        for stored in &self.receipts {
            *copies.entry(stored.digest.clone()).or_insert(0) += 1;
        }
        let mut kept = HashSet::new();
        self.receipts.retain(|stored| {
            let is_damaged_copy = copies[&stored.digest] > 1 && stored.verify().is_err();
            is_damaged_copy || kept.insert(stored.digest.clone())
        });
    }

    fn search_path(&mut self, root: &Path) {
        if let Err(cause) = root.metadata() {
            let remedy = "name a folder or zip of receipts; `pretag run` writes them";
            self.refused
                .push(Error::usage(cause).at(root.display()).remedy(remedy));
            return;
        }
        let mut walk = WalkDir::new(root)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|entry| {
                entry.depth() == 0 || !is_ignored(&entry.file_name().to_string_lossy())
            });
        while let Some(entry) = walk.next() {
            let entry = match entry.or_usage(|| "cannot look for receipts") {
                Ok(entry) => entry,
                Err(error) => {
                    self.add_unreadable(&root.display().to_string(), error);
                    continue;
                }
            };
            let path = entry.path();
            let place = path.display().to_string();
            let is_root = entry.depth() == 0;
            if entry.path_is_symlink() && !is_root {
                let error = Error::usage("a link is not followed").at(&place);
                self.add_unreadable(&place, error.remedy("name what it points to"));
            } else if is_receipt_folder(path) {
                self.add_receipt(Container::Folder(path.to_owned()), &place);
                walk.skip_current_dir();
            } else if path.is_file() && (is_root || is_zip(&place)) {
                let mut unpacked_bytes = 0;
                self.search_zip(
                    Archive::open(path.to_owned()),
                    &place,
                    1,
                    &mut unpacked_bytes,
                );
            }
        }
    }

    /// `unpacked_bytes` adds up the sizes of the outermost zip and of all zips inside it.
    fn search_zip(
        &mut self,
        opened: Result<Archive>,
        place: &str,
        depth: usize,
        unpacked_bytes: &mut u64,
    ) {
        let archive = match opened.and_then(|archive| count_size(archive, unpacked_bytes)) {
            Ok(archive) => Arc::new(archive),
            Err(error) => {
                self.add_unreadable(place, error.at(place).remedy(REPLACE_RECEIPT));
                return;
            }
        };
        let count_before = self.receipts.len() + self.refused.len();
        for path in archive.files.keys() {
            if path.split('/').any(is_ignored) {
                continue;
            }
            if let Some(prefix) = outermost_receipt_folder(&archive, path) {
                // A receipt owns all that lies below it, even the zips and receipts that it collected.
                if &path[prefix.len()..] == RECEIPT_FILE {
                    let container = Container::Zip {
                        archive: archive.clone(),
                        prefix: prefix.to_owned(),
                    };
                    self.add_receipt(container, format!("{place}/{prefix}").trim_end_matches('/'));
                }
            } else if is_zip(path) {
                let nested_place = format!("{place}/{path}");
                if depth < MAX_ZIP_DEPTH {
                    let nested = archive.open_nested(path);
                    self.search_zip(nested, &nested_place, depth + 1, unpacked_bytes);
                } else {
                    let error = Error::usage(format!("zips are nested over {MAX_ZIP_DEPTH} deep"))
                        .at(&nested_place)
                        .remedy("unpack the outer one");
                    self.add_unreadable(&nested_place, error);
                }
            }
        }
        if self.receipts.len() + self.refused.len() == count_before {
            let error = Error::usage(format!("this zip holds no {RECEIPT_FILE}"))
                .at(place)
                .remedy("name an artifact that pretag's action uploaded");
            self.refused.push(error);
        }
    }

    /// Takes back the refusal of this zip, if it was refused only for holding no receipt.
    pub fn allow_empty_zip(&mut self, place: &str) {
        if self
            .unreadable
            .iter()
            .all(|(unreadable, _)| unreadable != place)
        {
            self.refused.retain(|error| !error.is_at(place));
        }
    }

    fn add_receipt(&mut self, container: Container, place: &str) {
        match StoredReceipt::open(container, place) {
            Ok(stored) => self.receipts.push(stored),
            Err(error) => {
                self.damaged_count += 1;
                self.add_unreadable(place, error);
            }
        }
    }

    fn add_unreadable(&mut self, place: &str, error: Error) {
        self.unreadable.push((place.to_owned(), error.clone()));
        self.refused.push(error);
    }
}

/// Adds the archive's size to the total, and refuses the archive if that passes the limit.
fn count_size(archive: Archive, total_bytes: &mut u64) -> Result<Archive> {
    *total_bytes = total_bytes.saturating_add(archive.size());
    check_size(*total_bytes, MAX_ZIP_BYTES)?;
    Ok(archive)
}

/// A folder that has lost its `receipt.json` is recognised by its other files or by its name, so
/// that it is reported instead of passed over.
fn is_receipt_folder(path: &Path) -> bool {
    has_entry(path, RECEIPT_FILE)
        || (has_entry(path, REPORT_FILE) && has_entry(path, "steps"))
        || (path.is_dir() && receipt_id_in(&path.to_string_lossy()).is_some())
}

fn has_entry(folder: &Path, name: &str) -> bool {
    folder.join(name).symlink_metadata().is_ok()
}

/// Returns the outermost folder above `path` that has a `receipt.json`. The folder is empty for the
/// zip's root, and otherwise ends in `/`.
fn outermost_receipt_folder<'a>(archive: &Archive, path: &'a str) -> Option<&'a str> {
    let subfolders = path.match_indices('/').map(|(slash, _)| &path[..=slash]);
    std::iter::once("").chain(subfolders).find(|folder| {
        archive
            .files
            .contains_key(&format!("{folder}{RECEIPT_FILE}"))
    })
}

fn is_zip(name: &str) -> bool {
    Path::new(name)
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("zip"))
}

/// The search ignores a receipt that is still being written, and what git and macOS leave behind.
fn is_ignored(name: &str) -> bool {
    name.starts_with(PARTIAL_PREFIX) || name == ".git" || name.starts_with("._")
}
