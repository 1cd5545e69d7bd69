//! Defines a seal, version 1, which is the verdict of one release. Users store these files, so a
//! field may be added with a default, and none may change.

use std::cmp::Reverse;
use std::sync::LazyLock;

use chrono::{DateTime, Utc};
use indexmap::IndexMap;
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::pairs::FingerprintPair;
use super::state::State;
use super::store_folder::StoreFolder;
use crate::config::{
    Amount, Coverage, EvidenceRule, Policy, SEALS_FOLDER, Track, TrialRule, WaiverRule, When,
};
use crate::evidence::receipt::{RedactedValues, Spend, digest, is_commit_id, parse_versioned};
use crate::evidence::trust::TrustedSigner;
use crate::fingerprint::Project;
use crate::lanes::ProducedFile;
use crate::lanes::SupportedRange;
use crate::redact::Redacted;
use crate::support::error::{Error, Result};
use crate::support::files::is_windows_device;
use crate::support::version::{RangeSyntax, Version, VersionRange};
use crate::sys::git::{Repo, Snapshot};

pub const SEAL_VERSION: u32 = 1;
/// This leaves room for the most lanes that a config may have.
const MAX_SEAL_BYTES: usize = 32 << 20;
const RESTORE: &str = "restore it from git's history";
const SEALS: StoreFolder = StoreFolder {
    path: SEALS_FOLDER,
    extensions: &["json"],
    max_file_bytes: MAX_SEAL_BYTES,
    remedy: RESTORE,
    min_files_per_thread: 8,
};

/// The verdict of one release.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Seal {
    /// The version of this format.
    pub version: u32,
    pub tag: Redacted<String>,
    pub commit: String,
    /// When it was sealed.
    pub time: DateTime<Utc>,
    /// The time of the verdict, where `--as-of` gave another.
    pub as_of: Option<DateTime<Utc>>,
    pub profile: Option<String>,
    /// The commit whose config and `[trust]` judged it, where `--config-from` gave another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config_from: Option<String>,
    /// The tag of the seal that its rules were compared with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<Redacted<String>>,
    /// The selectors that `--require` gave.
    pub require: Vec<Redacted<String>>,
    /// The config's top-level `[vars]` at the commit.
    pub vars: RedactedValues,
    pub ready: bool,
    /// Why it shipped although it was not ready.
    pub unready: Option<Redacted<String>>,
    /// The lanes that counted.
    pub lanes: Vec<SealedLane>,
    /// The files that their passes have produced, which are those to ship.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub produced: Vec<ProducedFile>,
    pub disclosures: Vec<Disclosure>,
    /// What all recorded attempts on this content spent, including those that it does not name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spend: Option<Amount>,
    /// Whether one of those attempts spent an unknown amount.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub spend_incomplete: bool,
    /// The retracted records and the experiments that the disclosures speak of.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub set_aside: Vec<RecordLink>,
    /// The proof for those of its records that have a `v1` fingerprint and need one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pairs: Vec<FingerprintPair>,
    /// Whose signatures counted, if the config has a `[trust]`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signers: Option<Vec<TrustedSigner>>,
    /// The version of pretag that wrote this.
    pub pretag: String,
}

/// The verdict on one lane of a release.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SealedLane {
    pub lane: String,
    pub fingerprint: String,
    /// The lane's `v1` fingerprint, if that differs from `fingerprint`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub v1: Option<String>,
    pub rules: SealedRules,
    /// The range that the release claims for each tool with `supports`.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub supports: RedactedValues,
    /// How to read those of the ranges that are not meant as in npm.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub supports_syntax: IndexMap<String, RangeSyntax>,
    /// Whether it is an advisory lane that `--require` made must-pass.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub raised: bool,
    pub state: State,
    /// Whether the state met the policy.
    pub met: bool,
    /// The record that explains the state.
    pub record: Option<RecordLink>,
    /// Who signed that record: a principal, or the workflow.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signer: Option<Redacted<String>>,
    /// The other records that the state or a disclosure depends on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_records: Vec<RecordLink>,
}

/// What was asked of a lane, apart from its fingerprint.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Rules")]
pub struct SealedRules {
    pub policy: Policy,
    pub when: When,
    /// The `max-age`, in seconds.
    pub max_age: Option<u64>,
    pub watch: Vec<Redacted<String>>,
    /// Each is a glob, or `GLOB: EXPRESSION` for a part of a file.
    pub ignore: Vec<Redacted<String>>,
    /// The `track` of each tool.
    pub track: IndexMap<String, Track>,
    /// The `coverage` of each tool that has `supports`.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub coverage: IndexMap<String, Coverage>,
    #[serde(default)]
    pub evidence: EvidenceRule,
    #[serde(default)]
    pub waivers: WaiverRule,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trials: Option<TrialRule>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RecordLink {
    pub path: String,
    /// The digest of the file with LF line endings.
    pub sha256: String,
    /// The signatures and the retraction that the record had when it was sealed, sound or not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub signatures: Vec<SignatureLink>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SignatureLink {
    pub path: String,
    /// The digest of the file with LF line endings.
    pub sha256: String,
}

impl SealedLane {
    pub fn supported_ranges(&self) -> Vec<SupportedRange> {
        let ranges = self.supports.iter().filter_map(|(tool, text)| {
            let syntax = self.supports_syntax.get(tool).copied().unwrap_or_default();
            Some(SupportedRange {
                tool: tool.clone(),
                range: VersionRange::parse_as(text, syntax)?,
                required: None,
                coverage: self.rules.coverage.get(tool).copied().unwrap_or_default(),
            })
        });
        ranges.collect()
    }

    pub fn records(&self) -> impl Iterator<Item = &RecordLink> {
        self.record.iter().chain(&self.other_records)
    }
}

/// Something that a release's readers should be told.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Disclosure {
    /// Null for a disclosure about the whole release.
    pub lane: Option<String>,
    pub kind: DisclosureKind,
    pub markdown: Redacted<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DisclosureKind {
    Waiver,
    Fail,
    Override,
    PassAfterFail,
    FailedTrial,
    FailOnOtherVersion,
    AsOf,
    Unready,
    Weakened,
    BlockedAfterPass,
    RetriedTest,
    Retraction,
}

impl Seal {
    /// Reads the project's seals, newest version first. One that cannot be read is an error.
    pub fn read(project: &Project) -> Result<Vec<Self>> {
        Self::stored_in(&project.repo, &project.snapshot)
    }

    pub fn stored_in(repo: &Repo, snapshot: &Snapshot) -> Result<Vec<Self>> {
        let mut seals = SEALS.read(repo, snapshot, Self::parse)?;
        Self::sort(&mut seals);
        Ok(seals)
    }

    /// Reads the seals that the checkout has and the project's own files lack.
    pub fn only_on_disk(project: &Project) -> Result<Vec<Self>> {
        let snapshot = &project.snapshot;
        SEALS.read_disk_where(
            &project.repo,
            |path| snapshot.get(path).is_none(),
            Self::parse,
        )
    }

    /// Puts the newest version first. Tags without a version come last, newest first.
    pub fn sort(seals: &mut [Self]) {
        seals.sort_by_cached_key(|seal| {
            Reverse((Version::parse(&seal.tag), seal.time, seal.tag.clone()))
        });
    }

    /// Whether the file at this path is read as a seal.
    pub fn is_path(path: &str) -> bool {
        SEALS.includes(path)
    }

    pub fn parse(path: &str, json: &[u8]) -> Result<Self> {
        if json.len() > MAX_SEAL_BYTES {
            return Err(damaged(path, "too large to be a seal"));
        }
        let seal = parse_versioned(json, SEAL_VERSION, |seal: &Self| seal.version, RESTORE)
            .map_err(|error| error.at(path))?;
        if seal.path() != path {
            return Err(damaged(path, "its `tag` does not fit its name"));
        }
        if !is_commit_id(&seal.commit) {
            return Err(damaged(path, "its `commit` is not a commit id"));
        }
        let all_met = !seal.lanes.is_empty() && seal.lanes.iter().all(|lane| lane.met);
        if seal.ready != all_met || seal.ready != seal.unready.is_none() {
            return Err(damaged(
                path,
                "its `ready` contradicts its lanes or its `unready`",
            ));
        }
        Ok(seal)
    }

    pub fn path(&self) -> String {
        seal_path(&self.tag)
    }

    pub fn records(&self) -> impl Iterator<Item = &RecordLink> {
        self.lanes
            .iter()
            .flat_map(SealedLane::records)
            .chain(&self.set_aside)
    }

    pub fn spent(&self) -> Spend {
        Spend {
            known: self.spend,
            is_incomplete: self.spend_incomplete,
        }
    }

    /// Whether the seal was made under the rules of 0.1.0, by which it must be judged again.
    pub fn has_first_rules(&self) -> bool {
        self.pretag == "0.1.0"
    }

    /// Returns the time of the verdict. A newer record was not known to the release.
    pub fn judged_at(&self) -> DateTime<Utc> {
        self.as_of.unwrap_or(self.time)
    }

    /// Whether both tell a reader the same, even if they were made at other times from other records.
    pub fn says_the_same_as(&self, other: &Self) -> bool {
        self.without_circumstances() == other.without_circumstances()
    }

    fn without_circumstances(&self) -> Self {
        let mut seal = Self {
            time: DateTime::UNIX_EPOCH,
            spend: None,
            spend_incomplete: false,
            set_aside: Vec::new(),
            pairs: Vec::new(),
            pretag: String::new(),
            ..self.clone()
        };
        for lane in &mut seal.lanes {
            lane.record = None;
            lane.other_records.clear();
        }
        seal
    }

    /// Refuses to seal another commit under this seal's tag.
    pub fn check_same_commit(&self, commit: &str) -> Result<()> {
        if self.commit == commit {
            return Ok(());
        }
        let message = format!(
            "{} is sealed at {:.12}, not at {commit:.12}",
            self.tag, self.commit
        );
        Err(Error::usage(message)
            .at(self.path())
            .remedy("name that commit, or release under another tag; if that one was never tagged, delete this file"))
    }
}

fn damaged(path: &str, why: &str) -> Error {
    Error::usage(format!("damaged: {why}"))
        .at(path)
        .remedy(RESTORE)
}

/// A seal's file is named after its tag. If some file system would not take that name, it is
/// simplified, and a digest keeps similar tags apart.
fn seal_path(tag: &str) -> String {
    static PLAIN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^[a-z0-9][a-z0-9._+-]{0,79}$").expect("a valid pattern"));

    if PLAIN.is_match(tag) && !is_windows_device(tag) {
        return format!("{SEALS_FOLDER}/{tag}.json");
    }
    let name: String = tag
        .chars()
        .take(80)
        .map(|c| if c.is_ascii_alphanumeric() { c } else { '_' })
        .collect();
    format!("{SEALS_FOLDER}/{name}={:.12}.json", digest(tag.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tag_has_a_safe_file_of_its_own() {
        let long = "é".repeat(300);
        let tags = [
            "v1.2.0",
            "V1.2.0",
            "pkg/v1",
            "pkg_v1",
            "../../x",
            "._v1",
            "nul.1",
            "@a/b@1.0.0",
            &long,
        ];
        let names = tags.map(|tag| seal_path(tag)[SEALS_FOLDER.len() + 1..].to_lowercase());
        assert_eq!(names[0], "v1.2.0.json");
        for name in &names {
            assert!(name.len() < 100, "{name}");
            assert!(!name.contains('/'), "{name}");
            assert!(
                !name.starts_with('.') && !name.starts_with("nul."),
                "{name}"
            );
        }
        let distinct: std::collections::BTreeSet<_> = names.iter().collect();
        assert_eq!(distinct.len(), tags.len());
    }

    #[test]
    fn all_free_text_has_been_through_the_redactor() {
        let names_and_digests = [
            "commit",
            "config_from",
            "disclosures.lane",
            "lanes.fingerprint",
            "lanes.lane",
            "lanes.other_records.path",
            "lanes.other_records.sha256",
            "lanes.other_records.signatures.path",
            "lanes.other_records.signatures.sha256",
            "lanes.record.path",
            "lanes.record.sha256",
            "lanes.record.signatures.path",
            "lanes.record.signatures.sha256",
            "lanes.v1",
            "pairs.commit",
            "pairs.current",
            "pairs.lane",
            "pairs.recorded",
            "pretag",
            "produced.lane",
            "produced.sha256",
            "profile",
            "set_aside.path",
            "set_aside.sha256",
            "set_aside.signatures.path",
            "set_aside.signatures.sha256",
            "signers.id",
            "signers.valid_before",
        ];
        assert_eq!(crate::redact::plain_strings::<Seal>(), names_and_digests);
    }
}
