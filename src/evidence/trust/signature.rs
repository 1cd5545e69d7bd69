//! Reads the files that travel with a record: its signatures and its retraction. Nothing here
//! verifies them.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::Value;

use crate::config::{RETRACTIONS_FOLDER, SIGNATURES_FOLDER};
use crate::evidence::receipt::digest;
use crate::support::cut;
use crate::support::error::{Error, Result};

/// The size limit of a signature's file. The largest attestation, of 1,024 records, takes a quarter.
pub const MAX_SIGNATURE_BYTES: usize = 1 << 20;

/// Why a signature does not count. It is the rest of a sentence that starts with the signature's
/// path, such as "is over other bytes".
pub type Rejection = String;

const RETRACTION_ENDING: &str = ".retraction.json";

/// An SSH signature of one file, a Sigstore bundle for the records of one run, or a retraction.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Signature {
    pub path: String,
    pub content: Arc<[u8]>,
}

/// One of the files that an in-toto statement is about.
#[derive(Deserialize)]
pub struct StatementSubject {
    #[serde(default)]
    pub name: String,
    /// The file's digests, by algorithm.
    #[serde(default)]
    digest: HashMap<String, String>,
}

/// Returns a text as it was signed, whatever byte order mark or line endings it has gained since.
pub fn canonical_text(content: &[u8]) -> String {
    let text = String::from_utf8_lossy(content);
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

impl Signature {
    /// Makes the file for an SSH signature of the record at `record_path`.
    pub fn ssh(record_path: &str, content: &[u8]) -> Self {
        Self {
            path: ssh_signature_path(record_path),
            content: content.into(),
        }
    }

    /// Splits a file that has one bundle, or one on each line. Each is named after its content.
    pub fn bundles(content: &[u8]) -> Result<Vec<Self>> {
        Self::split_bundles(content).map_err(|why| Error::usage(format!("it {why}")))
    }

    fn split_bundles(content: &[u8]) -> Result<Vec<Self>, Rejection> {
        let text = text_within_limit(content)?;
        let mut bundles = Vec::new();
        for document in serde_json::Deserializer::from_str(&text).into_iter::<Value>() {
            let json = format!("{}\n", document.map_err(damaged)?);
            let name = digest(json.as_bytes());
            let bundle = Self {
                path: format!("{SIGNATURES_FOLDER}/{name:.16}.sigstore.json"),
                content: json.as_bytes().into(),
            };
            // A bundle that does not say what it is about is refused.
            bundle.subjects()?;
            bundles.push(bundle);
        }
        Ok(bundles)
    }

    pub fn is_ssh(&self) -> bool {
        self.path.ends_with(".sig")
    }

    pub fn is_retraction(&self) -> bool {
        self.path.ends_with(RETRACTION_ENDING)
    }

    /// Whether this is a retraction, or the signature of one.
    pub fn belongs_to_retraction(&self) -> bool {
        self.path
            .trim_end_matches(".sig")
            .ends_with(RETRACTION_ENDING)
    }

    /// Returns the digest of the file, whichever line endings a checkout has given it.
    pub fn sha256(&self) -> String {
        digest(canonical_text(&self.content).as_bytes())
    }

    pub(super) fn text(&self) -> Result<String, Rejection> {
        text_within_limit(&self.content)
    }

    /// Lists the files that a bundle claims to be about.
    pub(super) fn subjects(&self) -> Result<Vec<StatementSubject>, Rejection> {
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
        let statement = BASE64_STANDARD
            .decode(bundle.dsse_envelope.payload)
            .map_err(damaged)?;
        parse_subjects(&statement)
    }
}

impl StatementSubject {
    pub fn sha256(&self) -> Option<String> {
        self.digest.get("sha256").map(|hex| hex.to_lowercase())
    }
}

/// Reads the subjects from the JSON of an in-toto statement.
pub fn parse_subjects(statement: &[u8]) -> Result<Vec<StatementSubject>, Rejection> {
    #[derive(Deserialize)]
    struct Statement {
        subject: Vec<StatementSubject>,
    }
    let statement: Statement = serde_json::from_slice(statement).map_err(damaged)?;
    Ok(statement.subject)
}

pub fn ssh_signature_path(record_path: &str) -> String {
    format!("{SIGNATURES_FOLDER}/{}.sig", file_name(record_path))
}

/// Where the retraction of the record at this path is stored.
pub fn retraction_path(record_path: &str) -> String {
    let name = file_name(record_path).trim_end_matches(".json");
    format!("{RETRACTIONS_FOLDER}/{name}{RETRACTION_ENDING}")
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn damaged(cause: impl Display) -> Rejection {
    format!("is damaged: {}", cut::head(&cause.to_string(), 120))
}

fn text_within_limit(content: &[u8]) -> Result<String, Rejection> {
    if content.len() > MAX_SIGNATURE_BYTES {
        return Err(format!(
            "is too large: over {} MiB",
            MAX_SIGNATURE_BYTES >> 20
        ));
    }
    Ok(canonical_text(content))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The payload is `{"subject":[]}`.
    const BUNDLE: &str = r#"{"dsseEnvelope":{"payload":"eyJzdWJqZWN0IjpbXX0="}}"#;

    #[test]
    fn the_canonical_text_undoes_a_checkout_and_nothing_else() {
        assert_eq!(canonical_text("\u{feff}a\r\nb\r\n".as_bytes()), "a\nb\n");
        for unchanged in ["a\rb", "a \n\n", "a\u{feff}"] {
            assert_eq!(canonical_text(unchanged.as_bytes()), unchanged);
        }
    }

    #[test]
    fn a_bundle_is_named_after_its_content_however_it_is_laid_out() {
        let spaced = BUNDLE.replace('{', "{\r\n  ");
        let bundles = Signature::bundles(format!("{BUNDLE}\n{spaced}").as_bytes()).unwrap();
        assert_eq!(bundles.len(), 2);
        assert_eq!(bundles[0], bundles[1]);
        assert!(!bundles[0].is_ssh());
    }

    #[test]
    fn a_damaged_or_oversized_file_of_bundles_is_refused() {
        for (content, expected) in [
            (format!("{BUNDLE}\n{{"), "it is damaged"),
            ("{}".to_owned(), "it is damaged"),
            (BUNDLE.replace("eyJ", "!!!"), "it is damaged"),
            (" ".repeat(MAX_SIGNATURE_BYTES + 1), "it is too large"),
        ] {
            let error = Signature::bundles(content.as_bytes()).unwrap_err();
            assert!(error.message().starts_with(expected), "{}", error.message());
        }
    }
}
