//! The files under `.pretag/signatures`, and which record each claims to be about. Nothing here
//! is verified.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::Value;

use crate::config::SIGNATURES_FOLDER;
use crate::evidence::receipt::digest;
use crate::support::error::{Error, Result};

/// Four times what the largest attestation, of 1,024 records, takes.
pub const SIGNATURE_LIMIT: usize = 1 << 20;

/// An SSH signature of one record, or a Sigstore bundle for the records of one run.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Signature {
    pub path: String,
    pub content: Arc<[u8]>,
}

/// One of the files that an in-toto statement is about.
#[derive(Deserialize)]
pub(super) struct Subject {
    #[serde(default)]
    name: String,
    #[serde(default)]
    digest: HashMap<String, String>,
}

/// A text as it was signed, however a checkout or an editor has saved it since.
pub fn canonical(content: &[u8]) -> String {
    let text = String::from_utf8_lossy(content);
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

impl Signature {
    /// `record` is the path of the record that it signs.
    pub fn ssh(record: &str, content: &[u8]) -> Self {
        Self {
            path: ssh_path(record),
            content: content.into(),
        }
    }

    /// The bundles of a file that has one, or one on each line. Each is named after its content.
    pub fn bundles(content: &[u8]) -> Result<Vec<Self>> {
        let refuse = |why| Error::usage(format!("it {why}"));
        if content.len() > SIGNATURE_LIMIT {
            return Err(refuse(too_large()));
        }
        let text = canonical(content);
        let bundle = |json: serde_json::Result<Value>| {
            let json = format!("{}\n", json.map_err(|cause| refuse(damaged(cause)))?);
            let name = digest(json.as_bytes());
            let bundle = Self {
                path: format!("{SIGNATURES_FOLDER}/{name:.16}.sigstore.json"),
                content: json.as_bytes().into(),
            };
            bundle.subjects().map_err(refuse)?;
            Ok(bundle)
        };
        serde_json::Deserializer::from_str(&text)
            .into_iter()
            .map(bundle)
            .collect()
    }

    pub fn is_ssh(&self) -> bool {
        self.path.ends_with(".sig")
    }

    pub fn sha256(&self) -> String {
        digest(canonical(&self.content).as_bytes())
    }

    pub(super) fn text(&self) -> Result<String, String> {
        if self.content.len() > SIGNATURE_LIMIT {
            Err(too_large())
        } else {
            Ok(canonical(&self.content))
        }
    }

    fn subjects(&self) -> Result<Vec<Subject>, String> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Bundle {
            dsse_envelope: Envelope,
        }
        #[derive(Deserialize)]
        struct Envelope {
            payload: String,
        }
        let bundle: Bundle = serde_json::from_str(&self.text()?).map_err(damaged)?;
        Subject::all(
            &BASE64_STANDARD
                .decode(bundle.dsse_envelope.payload)
                .map_err(damaged)?,
        )
    }
}

impl Subject {
    pub(super) fn all(statement: &[u8]) -> Result<Vec<Self>, String> {
        #[derive(Deserialize)]
        struct Statement {
            subject: Vec<Subject>,
        }
        let statement: Statement = serde_json::from_slice(statement).map_err(damaged)?;
        Ok(statement.subject)
    }

    pub(super) fn sha256(&self) -> Option<String> {
        Some(self.digest.get("sha256")?.to_lowercase())
    }
}

/// Many signatures, ready to be looked up by record.
#[derive(Default)]
pub struct Signatures {
    by_path: HashMap<String, Signature>,
    /// The paths of the bundles that list this digest, or this file name.
    by_subject: HashMap<String, BTreeSet<String>>,
    /// What is wrong with a bundle that does not say what it is about.
    pub(super) unreadable: Option<Arc<str>>,
}

impl Signatures {
    pub fn is_empty(&self) -> bool {
        self.by_path.is_empty()
    }

    /// Those that claim to be about the record at this path.
    pub fn of(&self, record: &str, sha256: impl FnOnce() -> String) -> Vec<Signature> {
        let digest = (!self.by_subject.is_empty()).then(sha256);
        let bundles = (digest.and_then(|digest| self.by_subject.get(&digest)))
            .or_else(|| self.by_subject.get(file_name(record)));
        let ssh = ssh_path(record);
        let paths = bundles.into_iter().flatten().chain([&ssh]);
        paths
            .filter_map(|path| self.by_path.get(path))
            .cloned()
            .collect()
    }
}

impl FromIterator<Signature> for Signatures {
    fn from_iter<I: IntoIterator<Item = Signature>>(signatures: I) -> Self {
        let mut all = Self::default();
        let mut unreadable = BTreeSet::new();
        for signature in signatures {
            match (!signature.is_ssh()).then(|| signature.subjects()) {
                Some(Ok(subjects)) => {
                    let keys = subjects.iter().flat_map(|subject| {
                        subject
                            .sha256()
                            .into_iter()
                            .chain([file_name(&subject.name).to_owned()])
                    });
                    for key in keys {
                        all.by_subject
                            .entry(key)
                            .or_default()
                            .insert(signature.path.clone());
                    }
                }
                Some(Err(why)) => drop(unreadable.insert(format!("{} {why}", signature.path))),
                None => {}
            }
            all.by_path.insert(signature.path.clone(), signature);
        }
        all.unreadable = unreadable.pop_first().map(Arc::from);
        all
    }
}

impl FromIterator<(String, Vec<u8>)> for Signatures {
    fn from_iter<I: IntoIterator<Item = (String, Vec<u8>)>>(files: I) -> Self {
        let files = files.into_iter();
        files
            .map(|(path, content)| Signature {
                path,
                content: content.into(),
            })
            .collect()
    }
}

fn ssh_path(record: &str) -> String {
    format!("{SIGNATURES_FOLDER}/{}.sig", file_name(record))
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn too_large() -> String {
    format!("is too large: over {} MiB", SIGNATURE_LIMIT >> 20)
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> String {
    format!(
        "is damaged: {}",
        crate::support::cut::head(&cause.to_string(), 120)
    )
}
