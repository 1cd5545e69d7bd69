//! Opens one receipt in a folder or a zip, and checks its files against their digests.

use std::io::Write;

use sha2::{Digest, Sha256};

use super::container::{Container, check_size};
use super::file_names::produced_path;
use super::format::{RECEIPT_FILE, Receipt};
use super::ids::digest;
use super::parse::{REPLACE_RECEIPT, parse_receipt};
use crate::lanes::{PRODUCED_GIB_LIMIT, ProducedFile};
use crate::support::error::{Error, Remedy, Result};

const MAX_JSON_BYTES: u64 = 32 << 20;
const MAX_FILE_BYTES: u64 = 512 << 20;
const MAX_TOTAL_BYTES: u64 = 2 << 30;
const UNLISTED: &str = "the receipt lists no digest for this file";

/// A receipt whose `receipt.json` has been read. Its other files are read on demand.
#[derive(Clone)]
pub struct StoredReceipt {
    pub receipt: Receipt,
    /// The SHA-256 of `receipt.json`, which lists the digests of the other files.
    pub digest: String,
    /// The path at which the receipt was found. Messages name it, and reports link to it.
    pub place: String,
    container: Container,
}

impl StoredReceipt {
    pub(super) fn open(container: Container, place: &str) -> Result<Self> {
        let json_place = format!("{place}/{RECEIPT_FILE}");
        let mut json = Vec::new();
        container
            .copy(RECEIPT_FILE, MAX_JSON_BYTES, &mut json)
            .remedy(REPLACE_RECEIPT)
            .map_err(|error| error.at(&json_place))?;
        Ok(Self {
            receipt: parse_receipt(&json).map_err(|error| error.at(&json_place))?,
            digest: digest(&json),
            place: place.to_owned(),
            container,
        })
    }

    /// Reads `receipt.json` or a file that it lists, provided that the file's digest is right.
    pub fn read(&self, path: &str) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        self.container
            .copy(path, MAX_FILE_BYTES, &mut content)
            .map_err(|error| self.file_error(path, error))?;
        self.check_digest(path, &digest(&content))?;
        Ok(content)
    }

    /// Whether the receipt lists these very bytes as produced, and holds a file in their place.
    pub fn has_produced(&self, file: &ProducedFile) -> bool {
        let mut listed = self.receipt.produced.iter();
        listed.any(|own| own.name == file.name && own.sha256 == file.sha256)
            && self.container.has(&produced_path(file))
    }

    /// Writes a produced file to `to`. The caller must check its digest.
    pub fn copy_produced(&self, file: &ProducedFile, to: &mut impl Write) -> Result<()> {
        let limit = PRODUCED_GIB_LIMIT << 30;
        self.container.copy(&produced_path(file), limit, to)
    }

    /// Checks that the files are exactly those listed, without holding any of them in memory.
    /// Produced files are checked where they are used, so that their loss loses no result.
    pub fn verify(&self) -> Result<()> {
        let mut sizes = self
            .container
            .sizes()
            .map_err(|error| self.receipt_error(error))?;
        for file in &self.receipt.produced {
            sizes.remove(&produced_path(file));
        }
        let total = sizes.values().copied().fold(0, u64::saturating_add);
        check_size(total, MAX_TOTAL_BYTES).map_err(|error| self.receipt_error(error))?;

        for path in sizes.keys() {
            // File managers leave hidden files behind, and pretag never writes one.
            let is_hidden = path.split('/').any(|part| part.starts_with('.'));
            if !is_hidden && self.expected_digest(path).is_none() {
                return Err(self.file_error(path, Error::usage(UNLISTED)));
            }
        }
        for path in self.receipt.files.keys() {
            let mut hasher = Sha256::new();
            self.container
                .copy(path, MAX_FILE_BYTES, &mut hasher)
                .map_err(|error| self.file_error(path, error))?;
            self.check_digest(path, &format!("{:x}", hasher.finalize()))?;
        }
        Ok(())
    }

    fn expected_digest(&self, path: &str) -> Option<&str> {
        match self.receipt.files.get(path) {
            Some(listed) => Some(listed),
            None if path == RECEIPT_FILE => Some(&self.digest),
            None => None,
        }
    }

    fn check_digest(&self, path: &str, actual: &str) -> Result<()> {
        let message = match self.expected_digest(path) {
            Some(expected) if expected == actual => return Ok(()),
            Some(_) => "changed since it was written: its SHA-256 digest does not match",
            None => UNLISTED,
        };
        Err(self.file_error(path, Error::usage(message)))
    }

    fn receipt_error(&self, error: Error) -> Error {
        error.at(&self.place).remedy(REPLACE_RECEIPT)
    }

    fn file_error(&self, path: &str, error: Error) -> Error {
        error
            .at(format!("{}/{path}", self.place))
            .remedy(REPLACE_RECEIPT)
    }
}
