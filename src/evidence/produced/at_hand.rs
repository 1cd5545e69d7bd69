//! Finds a produced file in the store or in a receipt, and refuses a copy whose digest is wrong.

use std::cell::OnceCell;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::digesting::{copy_regular_file, write_and_digest};
use super::layout::is_portable_name;
use super::store::ProducedStore;
use crate::config::RECEIPTS_FOLDER;
use crate::evidence::receipt::{FoundReceipts, StoredReceipt};
use crate::lanes::ProducedFile;
use crate::support::error::{Error, ErrorContext, Remedy, Result};
use crate::support::files;
use crate::sys::git::Repo;

const MAKE_ROOM: &str = "check the folder's permissions and the free space";

/// The produced files that this clone has.
pub struct FilesAtHand {
    store_sets: Vec<PathBuf>,
    receipt_places: Vec<PathBuf>,
    /// These are read only once the store has lacked a file.
    receipts: OnceCell<Vec<StoredReceipt>>,
}

/// A place that should hold a certain file.
enum FileSource<'a> {
    Store(PathBuf),
    Receipt(&'a StoredReceipt),
}

impl FilesAtHand {
    /// Looks in the store, in the usual folder of receipts, and in these folders or zips of receipts.
    pub fn new<'p>(repo: &Repo, places: impl IntoIterator<Item = &'p Path>) -> Result<Self> {
        let mut receipt_places = vec![repo.root().join(RECEIPTS_FOLDER)];
        receipt_places.extend(places.into_iter().map(Path::to_owned));
        receipt_places.dedup();
        Ok(Self {
            store_sets: ProducedStore::of(repo)?.sets(),
            receipt_places,
            receipts: OnceCell::new(),
        })
    }

    /// Whether there is any copy of the file, sound or not.
    pub fn has_copy_of(&self, file: &ProducedFile) -> bool {
        is_plain(file) && self.sources(file).next().is_some()
    }

    /// Fails unless there is a sound copy of the file.
    pub fn check(&self, file: &ProducedFile) -> Result<()> {
        if !self.has_copy_of(file) {
            return Err(not_at_hand(file));
        }
        self.write_sound_copy(file, || Ok(io::sink()))
    }

    /// Writes the file to `path`, and makes the folders above it. After an error nothing is there.
    pub fn copy(&self, file: &ProducedFile, path: &Path) -> Result<()> {
        // The path holds the file's name, so it is not touched until that is known to be plain.
        if !self.has_copy_of(file) {
            return Err(not_at_hand(file));
        }
        let copied = self.write_sound_copy(file, || create(path, file.executable));
        if copied.is_err() {
            let _ = fs::remove_file(path);
        }
        copied
    }

    /// Copies the files into a store, as one set for each lane.
    pub fn add_to(&self, store: &ProducedStore, files: &[ProducedFile]) -> Result<()> {
        const CANNOT_KEEP: &str = "cannot keep the produced files";

        for lane_files in files.chunk_by(|a, b| a.lane == b.lane) {
            let set = store
                .staging_area()
                .and_then(tempfile::tempdir_in)
                .or_internal(|| CANNOT_KEEP)
                .remedy(MAKE_ROOM)?;
            for file in lane_files {
                self.copy(file, &ProducedStore::path_in(set.path(), file))?;
            }
            store
                .keep(&lane_files[0].lane, set.path())
                .or_internal(|| CANNOT_KEEP)
                .remedy(MAKE_ROOM)?;
        }
        Ok(())
    }

    /// Tries each source in turn, and gives each a new writer from `open`.
    fn write_sound_copy<W: Write>(
        &self,
        file: &ProducedFile,
        open: impl Fn() -> io::Result<W>,
    ) -> Result<()> {
        let subject = format!("{} of {}", file.name, file.lane);
        let mut refusal = not_at_hand(file);
        for source in self.sources(file) {
            let writer = open()
                .or_internal(|| format!("cannot copy {subject}"))
                .remedy(MAKE_ROOM)?;
            let cause = match source.copy(file, writer) {
                Ok(sha256) if sha256 == file.sha256 => return Ok(()),
                Ok(_) => "has changed since it was produced: its SHA-256 differs".to_owned(),
                Err(error) => format!("cannot be copied: {error}"),
            };
            refusal = Error::usage(format!("{subject} {cause}"));
        }
        Err(refusal)
    }

    fn sources<'a>(&'a self, file: &'a ProducedFile) -> impl Iterator<Item = FileSource<'a>> {
        let in_store = self
            .store_sets
            .iter()
            .map(|set| ProducedStore::path_in(set, file))
            .filter(|path| path.exists())
            .map(FileSource::Store);
        let in_receipts = std::iter::once_with(|| self.receipts())
            .flatten()
            .filter(|stored| stored.has_produced(file))
            .map(FileSource::Receipt);
        in_store.chain(in_receipts)
    }

    fn receipts(&self) -> &[StoredReceipt] {
        self.receipts
            .get_or_init(|| FoundReceipts::search(&self.receipt_places).receipts)
    }
}

impl FileSource<'_> {
    /// Returns the SHA-256 of what was copied.
    fn copy(&self, file: &ProducedFile, to: impl Write) -> io::Result<String> {
        write_and_digest(to, |to| match self {
            Self::Store(path) => copy_regular_file(path, to),
            Self::Receipt(stored) => stored
                .copy_produced(file, to)
                .map_err(|error| io::Error::other(error.message())),
        })
    }
}

/// The names of the receipt's produced files that have changed. One that is gone is no damage,
/// since the evidence of a release does not hold them.
pub fn changed_files_in(stored: &StoredReceipt) -> Vec<&str> {
    let mut changed = Vec::new();
    for file in &stored.receipt.produced {
        if !is_plain(file) || !stored.has_produced(file) {
            continue;
        }
        let copied = FileSource::Receipt(stored).copy(file, io::sink());
        if !copied.is_ok_and(|sha256| sha256 == file.sha256) {
            changed.push(file.name.as_str());
        }
    }
    changed
}

/// The name and the digest come from a record, which anyone may have written, and become parts of paths.
fn is_plain(file: &ProducedFile) -> bool {
    is_portable_name(&file.name) && hex::decode(&file.sha256).is_ok()
}

fn not_at_hand(file: &ProducedFile) -> Error {
    Error::usage(format!("{} of {} is not at hand", file.name, file.lane))
}

fn create(path: &Path, is_executable: bool) -> io::Result<File> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let file = File::create(path)?;
    if is_executable {
        files::make_executable(path)?;
    }
    Ok(file)
}
