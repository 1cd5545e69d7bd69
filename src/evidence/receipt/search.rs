//! Finds receipts in folders and zips, at any depth.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex::Regex;
use walkdir::WalkDir;

use super::archive::Archive;
use super::stored::{Container, REPLACE, within};
use super::{RECEIPT_FILE, REPORT_FILE, Stored};
use crate::support::error::{Cause, Error, Result};

/// For one zip, unpacked, together with the zips inside it.
const ZIP_LIMIT: u64 = 8 << 30;
const ZIP_NESTING: usize = 3;

/// What a search found. One bad receipt costs none of the others.
#[derive(Default)]
pub struct Found {
    /// Oldest first, and each once. Their files have not been verified.
    pub receipts: Vec<Stored>,
    pub refused: Vec<Error>,
    /// How many of those are receipts whose `receipt.json` cannot be believed.
    pub damaged: usize,
    /// The places, among those refused, that may hold a result.
    pub unreadable: Vec<(String, Error)>,
    /// The folders and zips on disk that were read as receipts.
    pub holders: Vec<PathBuf>,
}

impl Found {
    /// Each path is a folder, a zip or a `receipt.json`. An empty folder is no error; a missing one is.
    pub fn search<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>) -> Self {
        let mut found = Self::default();
        for path in paths {
            found.search_path(path.as_ref());
        }
        // Of two copies, a damaged one must neither hide the sound one nor be hidden by it.
        let mut copies = HashMap::new();
        for stored in &found.receipts {
            *copies.entry(stored.digest.clone()).or_insert(0) += 1;
        }
        let mut seen = HashSet::new();
        found.receipts.retain(|stored| {
            (copies[&stored.digest] > 1 && stored.verify().is_err())
                || seen.insert(stored.digest.clone())
        });
        found.receipts.sort_by_key(|stored| stored.receipt.finished);
        found
    }

    /// Moves the receipts whose files do not match their digests to `refused`.
    pub fn verified(mut self) -> Self {
        self.receipts.retain(|stored| {
            let damage = stored.verify().err();
            damage.map(|error| self.refused.push(error)).is_none()
        });
        self
    }

    fn search_path(&mut self, path: &Path) {
        let path = match path.parent().filter(|_| path.ends_with(RECEIPT_FILE)) {
            Some(folder) => &Path::new(".").join(folder),
            None => path,
        };
        if let Err(cause) = path.metadata() {
            let remedy = "name a folder or zip of receipts; `pretag run` writes them";
            self.refused
                .push(Error::usage(cause).at(path.display()).remedy(remedy));
            return;
        }
        let walk = WalkDir::new(path).sort_by_file_name().into_iter();
        let mut walk =
            walk.filter_entry(|e| e.depth() == 0 || !is_litter(&e.file_name().to_string_lossy()));
        while let Some(entry) = walk.next() {
            let entry = match entry.or_usage(|| "cannot look for receipts") {
                Ok(entry) => entry,
                Err(error) => {
                    self.refuse(&path.display().to_string(), error);
                    continue;
                }
            };
            let path = entry.path();
            let named = entry.depth() == 0;
            let place = path.display().to_string();
            let holds = |name| path.join(name).symlink_metadata().is_ok();
            if entry.path_is_symlink() && !named {
                let link = Error::usage("a link is not followed").at(&place);
                self.refuse(&place, link.remedy("name what it points to"));
            } else if holds(RECEIPT_FILE)
                || (holds(REPORT_FILE) && holds("steps"))
                || (path.is_dir() && id_in(&place).is_some())
            {
                self.holders.push(path.to_owned());
                self.add(Container::Folder(path.to_owned()), place);
                walk.skip_current_dir();
            } else if path.is_file() && (named || is_zip(&place)) {
                self.holders.push(path.to_owned());
                let archive = Archive::open(path.to_owned());
                self.search_zip(archive, &place, 1, &mut 0);
            }
        }
    }

    fn search_zip(&mut self, archive: Result<Archive>, place: &str, depth: usize, size: &mut u64) {
        let archive = archive.and_then(|archive| {
            *size = size.saturating_add(archive.size());
            within(*size, ZIP_LIMIT).map(|()| Arc::new(archive))
        });
        let archive = match archive {
            Ok(archive) => archive,
            Err(error) => return self.refuse(place, error.at(place).remedy(REPLACE)),
        };
        let before = self.receipts.len() + self.refused.len();
        for path in archive.files.keys() {
            // The outermost receipt owns all that lies below it, collected zips and receipts too.
            let mut folders =
                std::iter::once(0).chain(path.match_indices('/').map(|(at, _)| at + 1));
            let holds = |end: &usize| {
                let file = format!("{}{RECEIPT_FILE}", &path[..*end]);
                archive.files.contains_key(&file)
            };
            let inner = format!("{place}/{path}");
            match folders.find(holds).map(|end| path.split_at(end)) {
                _ if path.split('/').any(is_litter) => {}
                Some((prefix, RECEIPT_FILE)) => {
                    let place = format!("{place}/{prefix}").trim_end_matches('/').to_owned();
                    let container = Container::Zip(archive.clone(), prefix.to_owned());
                    self.add(container, place);
                }
                None if is_zip(path) && depth < ZIP_NESTING => {
                    self.search_zip(archive.inner(path), &inner, depth + 1, size);
                }
                None if is_zip(path) => {
                    let deep = Error::usage(format!("zips are nested over {ZIP_NESTING} deep"));
                    self.refuse(&inner, deep.at(&inner).remedy("unpack the outer one"));
                }
                _ => {}
            }
        }
        if self.receipts.len() + self.refused.len() == before {
            let empty = Error::usage(format!("this zip holds no {RECEIPT_FILE}")).at(place);
            self.refused
                .push(empty.remedy("name an artifact that pretag's action uploaded"));
        }
    }

    fn refuse(&mut self, place: &str, error: Error) {
        self.unreadable.push((place.to_owned(), error.clone()));
        self.refused.push(error);
    }

    fn add(&mut self, container: Container, place: String) {
        match Stored::open(container, place.clone()) {
            Ok(stored) => self.receipts.push(stored),
            Err(error) => {
                self.damaged += 1;
                self.refuse(&place, error);
            }
        }
    }
}

/// The receipt's id, if this is the name that pretag gave to its folder.
pub fn id_in(place: &str) -> Option<&str> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"-[0-9]{8}T[0-9]{6}Z-([0-9a-f]{12})$").expect("a valid pattern")
    });
    Some(NAME.captures(place)?.get(1)?.as_str())
}

fn is_zip(name: &str) -> bool {
    let extension = Path::new(name).extension();
    extension.is_some_and(|extension| extension.eq_ignore_ascii_case("zip"))
}

/// A receipt that is still being written, or what git and macOS leave in a folder.
fn is_litter(name: &str) -> bool {
    name == ".git" || name.starts_with(".partial-") || name.starts_with("._")
}
