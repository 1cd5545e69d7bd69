//! Finds the signatures that claim to be about a record. Nothing here verifies them.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::signature::{Rejection, Signature, file_name, retraction_path, ssh_signature_path};

/// Many signatures, ready to be looked up by record.
#[derive(Default)]
pub struct SignatureIndex {
    by_path: HashMap<String, Signature>,
    /// For each digest and each file name that some bundle lists, the paths of those bundles.
    bundles_by_subject: HashMap<String, BTreeSet<String>>,
    /// What is wrong with the first bundle that does not say what it is about.
    pub(super) unreadable_bundle: Option<Arc<str>>,
}

impl SignatureIndex {
    pub fn is_empty(&self) -> bool {
        self.by_path.is_empty()
    }

    /// Returns the signatures that claim to be about the record at this path. `sha256` gives the
    /// record's digest, and is called only if there are bundles.
    pub fn for_record(&self, record_path: &str, sha256: impl FnOnce() -> String) -> Vec<Signature> {
        let mut paths = Vec::new();
        if !self.bundles_by_subject.is_empty() {
            // An edited record is still found by its name, so that a message can say what is wrong.
            let bundles = self
                .bundles_by_subject
                .get(&sha256())
                .or_else(|| self.bundles_by_subject.get(file_name(record_path)));
            if let Some(bundles) = bundles {
                paths.extend(bundles);
            }
        }
        let retraction = retraction_path(record_path);
        let named_after_record = [
            ssh_signature_path(record_path),
            ssh_signature_path(&retraction),
            retraction,
        ];
        paths.extend(&named_after_record);
        paths
            .into_iter()
            .filter_map(|path| self.by_path.get(path))
            .cloned()
            .collect()
    }

    fn index_bundle(&mut self, bundle: &Signature) -> Result<(), Rejection> {
        for subject in bundle.subjects()? {
            if let Some(sha256) = subject.sha256() {
                self.index_subject(sha256, bundle);
            }
            self.index_subject(file_name(&subject.name).to_owned(), bundle);
        }
        Ok(())
    }

    fn index_subject(&mut self, digest_or_name: String, bundle: &Signature) {
        self.bundles_by_subject
            .entry(digest_or_name)
            .or_default()
            .insert(bundle.path.clone());
    }
}

impl FromIterator<Signature> for SignatureIndex {
    fn from_iter<I: IntoIterator<Item = Signature>>(signatures: I) -> Self {
        let mut index = Self::default();
        let mut unreadable = BTreeSet::new();
        for signature in signatures {
            if !signature.is_ssh()
                && !signature.is_retraction()
                && let Err(why) = index.index_bundle(&signature)
            {
                unreadable.insert(format!("{} {why}", signature.path));
            }
            index.by_path.insert(signature.path.clone(), signature);
        }
        index.unreadable_bundle = unreadable.pop_first().map(Arc::from);
        index
    }
}

/// Collects signatures from their paths and contents.
impl FromIterator<(String, Vec<u8>)> for SignatureIndex {
    fn from_iter<I: IntoIterator<Item = (String, Vec<u8>)>>(files: I) -> Self {
        files
            .into_iter()
            .map(|(path, content)| Signature {
                path,
                content: content.into(),
            })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde_json::json;

    use super::*;

    const RECORD: &str = ".pretag/records/live.json";

    fn bundle(path: &str, name: &str, sha256: &str) -> Signature {
        let statement = json!({ "subject": [{ "name": name, "digest": { "sha256": sha256 } }] });
        let payload = BASE64_STANDARD.encode(statement.to_string());
        let content = json!({ "dsseEnvelope": { "payload": payload } }).to_string();
        Signature {
            path: path.to_owned(),
            content: content.as_bytes().into(),
        }
    }

    fn found_paths(signatures: &SignatureIndex, sha256: &str) -> Vec<String> {
        let found = signatures.for_record(RECORD, || sha256.to_owned());
        found.into_iter().map(|signature| signature.path).collect()
    }

    #[test]
    fn an_ssh_signature_belongs_to_the_record_of_its_name() {
        let files = [
            Signature::ssh(RECORD, b""),
            Signature::ssh("other.json", b""),
        ];
        let signatures = files.into_iter().collect();
        assert_eq!(
            found_paths(&signatures, "aa"),
            [".pretag/signatures/live.json.sig"]
        );
    }

    #[test]
    fn a_bundle_is_found_by_digest_or_else_by_name() {
        let files = [
            bundle("by-digest.json", "renamed.json", "AA"),
            bundle("by-name.json", "exported/live.json", "bb"),
            bundle("unrelated.json", "other.json", "cc"),
        ];
        let signatures = files.into_iter().collect();
        assert_eq!(found_paths(&signatures, "aa"), ["by-digest.json"]);
        assert_eq!(found_paths(&signatures, "dd"), ["by-name.json"]);
    }
}
