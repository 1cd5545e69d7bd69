//! Packs a sealed release's evidence into the files of one zip, and reads them back.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::json;

use super::contradictions::contradictions;
use crate::evidence::receipt::Archive;
use crate::evidence::record::{Record, Records, Seal};
use crate::evidence::trust::{Trust, TrustAnchors, canonical_text};
use crate::redact::Redactor;
use crate::support::error::{Error, ErrorContext, Result};

const WORKFLOW_FILE: &str = "trust/workflow.json";
const SIGNERS_FILE: &str = "trust/allowed_signers";
const ROOT_FILE: &str = "trust/trusted_root.json";
const PREVIOUS_SEAL_FILE: &str = "trust/previous-seal.json";
/// The most bytes to read from one zip. Its receipts do not count, since they are read elsewhere.
const SIZE_LIMIT: u64 = 256 << 20;

/// What the zip of a sealed release holds, apart from its receipts and its page.
pub struct ReleaseZip {
    pub seal: Seal,
    /// The earlier seal that the rules were compared with.
    pub since: Option<Seal>,
    pub records: Vec<Record>,
    /// The signers, roots and workflow that were trusted.
    pub anchors: TrustAnchors,
}

impl ReleaseZip {
    /// The content of each file, by its path. Records and signatures stand where the seal names
    /// them, in the form in which they were signed.
    pub fn files(&self, redactor: &Redactor) -> Result<BTreeMap<String, Vec<u8>>> {
        let mut files = BTreeMap::new();
        files.insert(self.seal.path(), redactor.json(&self.seal)?.into_inner());
        for record in &self.records {
            files.insert(record.path(), canonical_text(&record.file));
            for signature in record.signatures.all_files() {
                files.insert(signature.path.clone(), canonical_text(&signature.content));
            }
        }
        if let Some(signers) = &self.anchors.signers {
            files.insert(SIGNERS_FILE.to_owned(), signers.clone());
        }
        if let Some(root) = &self.anchors.root {
            files.insert(ROOT_FILE.to_owned(), root.clone());
        }
        if self.anchors.workflow.is_some() {
            let text = redactor.json(&json!(self.anchors))?;
            files.insert(WORKFLOW_FILE.to_owned(), text.into_inner());
        }
        if let Some(since) = &self.since {
            let text = redactor.json(&json!(since))?;
            files.insert(PREVIOUS_SEAL_FILE.to_owned(), text.into_inner());
        }
        Ok(files
            .into_iter()
            .map(|(path, text)| (path, text.into_bytes()))
            .collect())
    }

    /// Reads the zip of a release. Returns `None` if the path is no zip, or is one that has neither
    /// a seal nor a record.
    pub fn read(path: &Path) -> Option<Result<Self>> {
        if !path.is_file() {
            return None;
        }
        let archive = Archive::open(path.to_owned()).ok()?;
        if !archive
            .files
            .keys()
            .any(|name| Seal::is_path(name) || Record::is_path(name))
        {
            return None;
        }
        Some(Self::unpack(&archive).map_err(|error| error.at(path.display())))
    }

    fn unpack(archive: &Archive) -> Result<Self> {
        let mut reader = BoundedZipReader {
            archive,
            bytes_left: SIZE_LIMIT,
        };
        let seals = reader.read_matching(Seal::is_path)?;
        let [(seal_path, seal_json)] = seals.as_slice() else {
            return Err(Error::usage("it must hold exactly one seal"));
        };
        let seal = Seal::parse(seal_path, seal_json)?;
        let signatures = reader
            .read_matching(Record::is_signature_path)?
            .into_iter()
            .collect();
        let records = Records::parse_signed(&reader.read_matching(Record::is_path)?, &signatures)?;

        let signers = reader.read_text(SIGNERS_FILE)?;
        let root = reader.read_text(ROOT_FILE)?;
        let workflow_json = reader.read_text(WORKFLOW_FILE)?;
        let since = match reader.read_text(PREVIOUS_SEAL_FILE)? {
            Some(json) => Some(serde_json::from_str(&json).or_usage(|| PREVIOUS_SEAL_FILE)?),
            None => None,
        };
        let mut anchors: TrustAnchors = match workflow_json {
            Some(json) => serde_json::from_str(&json).or_usage(|| WORKFLOW_FILE)?,
            None => TrustAnchors::default(),
        };
        anchors.signers = signers;
        anchors.root = root;
        Ok(Self {
            seal,
            since,
            records,
            anchors,
        })
    }

    /// Where the seal does not follow from the records beside it, going by the zip's own signers.
    pub fn contradictions(&self) -> Result<Vec<String>> {
        contradictions(&self.seal, &self.records, &Trust::new(self.anchors.clone()))
    }
}

/// Reads files of a zip into memory, up to a limit for all of them together.
struct BoundedZipReader<'a> {
    archive: &'a Archive,
    bytes_left: u64,
}

impl BoundedZipReader<'_> {
    /// The path and content of each file whose path is wanted.
    fn read_matching(
        &mut self,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<(String, Vec<u8>)>> {
        let mut files = Vec::new();
        for (path, &(_, size)) in &self.archive.files {
            if !is_wanted(path) {
                continue;
            }
            if size > self.bytes_left {
                let limit = SIZE_LIMIT >> 20;
                return Err(Error::usage(format!(
                    "its records are larger than {limit} MiB"
                )));
            }
            self.bytes_left -= size;
            let mut content = Vec::new();
            self.archive.copy(path, &mut content).or_usage(|| path)?;
            files.push((path.clone(), content));
        }
        Ok(files)
    }

    fn read_text(&mut self, name: &str) -> Result<Option<String>> {
        let file = self.read_matching(|path| path == name)?.pop();
        Ok(file.map(|(_, content)| canonical_text(&content)))
    }
}
