//! One receipt in a folder or a zip, read as untrusted input.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::archive::{Archive, is_plain_path};
use super::{Outcome, RECEIPT_FILE, RECEIPT_VERSION, Reason, Receipt, StepReport, Trials, digest};
use crate::support::error::{Cause, Error, Remedy, Result};
use crate::support::files;

const DOCUMENT_LIMIT: u64 = 32 << 20;
const FILE_LIMIT: u64 = 512 << 20;
const RECEIPT_LIMIT: u64 = 2 << 30;
pub(super) const REPLACE: &str = "download it again, or delete it and run the lane again";

/// A receipt whose `receipt.json` has been read. Its other files are read on demand.
#[derive(Clone)]
pub struct Stored {
    pub receipt: Receipt,
    /// The SHA-256 of `receipt.json`, which lists the digests of the other files.
    pub digest: String,
    /// Where it was found, for messages.
    pub place: String,
    container: Container,
}

#[derive(Clone)]
pub(super) enum Container {
    Folder(PathBuf),
    /// With the start of its files' paths: empty, or ending in `/`.
    Zip(Arc<Archive>, String),
}

impl Stored {
    pub(super) fn open(container: Container, place: String) -> Result<Self> {
        let at = |error: Error| error.at(format!("{place}/{RECEIPT_FILE}"));
        let mut json = Vec::new();
        let copied = container.copy(RECEIPT_FILE, DOCUMENT_LIMIT, &mut json);
        copied.remedy(REPLACE).map_err(at)?;
        let version = |receipt: &Receipt| receipt.version;
        let receipt = versioned(&json, RECEIPT_VERSION, version, REPLACE).map_err(at)?;
        if let Some(flaw) = flaw(&receipt) {
            return Err(at(Error::usage(flaw).remedy(REPLACE)));
        }
        Ok(Self {
            receipt,
            digest: digest(&json),
            place,
            container,
        })
    }

    /// `receipt.json` or a file that it lists, provided that its digest is right.
    pub fn read(&self, path: &str) -> Result<Vec<u8>> {
        let listed = self.receipt.files.get(path);
        let wanted = listed.or((path == RECEIPT_FILE).then_some(&self.digest));
        let mut content = Vec::new();
        let copied = self.container.copy(path, FILE_LIMIT, &mut content);
        copied
            .and_then(|()| agrees(wanted, &digest(&content)))
            .map_err(|error| self.damaged(path, error))?;
        Ok(content)
    }

    /// Checks that the files are exactly those listed, without holding any in memory.
    pub fn verify(&self) -> Result<()> {
        let at = |error: Error| error.at(&self.place).remedy(REPLACE);
        let present = self.container.sizes().map_err(at)?;
        let total = present.values().copied().fold(0, u64::saturating_add);
        within(total, RECEIPT_LIMIT).map_err(at)?;
        // File managers leave hidden files behind; pretag never writes one.
        let hidden = |path: &str| path.split('/').any(|part| part.starts_with('.'));
        for path in present.keys().filter(|p| *p != RECEIPT_FILE && !hidden(p)) {
            if !self.receipt.files.contains_key(path) {
                return Err(self.damaged(path, Error::usage(UNLISTED)));
            }
        }
        for (path, wanted) in &self.receipt.files {
            let mut hasher = Sha256::new();
            let copied = self.container.copy(path, FILE_LIMIT, &mut hasher);
            copied
                .and_then(|()| agrees(Some(wanted), &format!("{:x}", hasher.finalize())))
                .map_err(|error| self.damaged(path, error))?;
        }
        Ok(())
    }

    fn damaged(&self, path: &str, error: Error) -> Error {
        error.at(format!("{}/{path}", self.place)).remedy(REPLACE)
    }
}

const UNLISTED: &str = "the receipt lists no digest for this file";

fn agrees(wanted: Option<&String>, found: &str) -> Result<()> {
    match wanted {
        Some(wanted) if wanted == found => Ok(()),
        Some(_) => Err(Error::usage(
            "changed since it was written: its SHA-256 digest does not match",
        )),
        None => Err(Error::usage(UNLISTED)),
    }
}

pub(super) fn within(size: u64, limit: u64) -> Result<()> {
    let over = || Error::usage(format!("larger than the limit of {} MiB", limit >> 20));
    (size <= limit).then_some(()).ok_or_else(over)
}

impl Container {
    fn copy(&self, path: &str, limit: u64, to: &mut impl Write) -> Result<()> {
        let unreadable = || "cannot be read";
        match self {
            Self::Zip(archive, prefix) => {
                let path = format!("{prefix}{path}");
                within(archive.files.get(&path).map_or(0, |file| file.1), limit)?;
                archive.copy(&path, to).or_usage(unreadable)
            }
            Self::Folder(folder) => {
                let real = files::real(folder.join(path)).or_usage(unreadable)?;
                let stat = real.metadata().or_usage(unreadable)?;
                let unlinked = files::real(folder).or_usage(unreadable)?.join(path);
                if real != unlinked || !stat.is_file() {
                    return Err(Error::usage("is a link, or not a regular file"));
                }
                within(stat.len(), limit)?;
                let copied = File::open(real).and_then(|file| io::copy(&mut file.take(limit), to));
                copied.or_usage(unreadable).map(drop)
            }
        }
    }

    /// The size of everything in it but folders.
    fn sizes(&self) -> Result<BTreeMap<String, u64>> {
        let mut sizes = BTreeMap::new();
        match self {
            Self::Zip(archive, prefix) => {
                let below = archive.files.range(prefix.clone()..);
                sizes.extend(below.map_while(|(path, (_, size))| {
                    Some((path.strip_prefix(prefix)?.to_owned(), *size))
                }));
            }
            Self::Folder(folder) => {
                for entry in WalkDir::new(folder).min_depth(1) {
                    let entry = entry.or_usage(|| "cannot be listed")?;
                    let stat = entry.metadata().or_usage(|| "cannot be listed")?;
                    let path = entry.path().strip_prefix(folder).unwrap_or(entry.path());
                    if !stat.is_dir() {
                        sizes.insert(files::slashed(path), stat.len());
                    }
                }
            }
        }
        Ok(sizes)
    }
}

/// Parses a stored document. One in a newer format is named as such, whatever else has changed.
pub fn versioned<T: DeserializeOwned>(
    json: &[u8],
    newest: u32,
    version_of: impl FnOnce(&T) -> u32,
    remedy: &str,
) -> Result<T> {
    #[derive(Deserialize)]
    struct Header {
        version: u64,
    }
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    let parsed = serde_json::from_slice(json);
    let version = match &parsed {
        Ok(document) => version_of(document).into(),
        Err(_) => serde_json::from_slice(json).map_or(1, |header: Header| header.version),
    };
    if version > newest.into() {
        let known = format!("format version {version} is newer than this pretag reads ({newest})");
        return Err(Error::usage(known).remedy("upgrade pretag"));
    }
    if version == 0 {
        return Err(Error::usage("damaged: there is no format version 0").remedy(remedy));
    }
    parsed.or_usage(|| "damaged").remedy(remedy)
}

/// Why an outcome and its reason cannot both be true.
pub fn contradiction(
    outcome: Outcome,
    reason: Option<&Reason>,
    trials: Option<&Trials>,
) -> Option<&'static str> {
    let fits = match reason.map(|reason| reason.kind.outcome()) {
        None => outcome == Outcome::Pass,
        Some(None) => matches!(outcome, Outcome::Fail | Outcome::Blocked | Outcome::Waived),
        Some(Some(implied)) => implied == outcome,
    };
    (!fits)
        .then_some("damaged: its `outcome` contradicts its `reason`")
        .or_else(|| trials?.contradiction(outcome))
}

pub fn is_commit_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn flaw(receipt: &Receipt) -> Option<&'static str> {
    let trial = |number: usize| receipt.trials.as_ref()?.each.get(number.checked_sub(1)?);
    // A trial that did not pass may hold a step that failed.
    let counts = |step: &&StepReport| {
        step.trial
            .and_then(trial)
            .is_none_or(|it| it.outcome == Outcome::Pass)
    };
    let failed_step =
        (receipt.steps.iter().filter(counts)).any(|step| step.outcome == Outcome::Fail);
    let flaws = [
        (
            !receipt.files.keys().all(|path| is_plain_path(path)),
            "it lists a file outside the receipt",
        ),
        (
            !receipt
                .ran_from
                .iter()
                .chain([&receipt.commit])
                .all(|id| is_commit_id(id)),
            "damaged: its `commit` is not a commit id",
        ),
        (
            receipt.outcome == Outcome::Pass && failed_step,
            "damaged: it claims a pass, but one of its steps failed",
        ),
    ];
    let found = flaws.into_iter().find(|(holds, _)| *holds);
    (found.map(|(_, flaw)| flaw)).or(contradiction(
        receipt.outcome,
        receipt.reason.as_ref(),
        receipt.trials.as_ref(),
    ))
}
