//! Defines a record, version 1. Users store these files, so a field may be added with a default,
//! and none may change.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::{Amount, RECORDS_FOLDER, is_default};
use crate::evidence::receipt::{
    Attestation, Host, ModelUsage, Outcome, Reason, RedactedValues, Spend, TestTotals, Trials,
    WorkflowRun, digest, ordering_time,
};
use crate::evidence::trust::{RecordSignatures, canonical_text};
use crate::lanes::ProducedFile;
use crate::redact::Redacted;
use crate::support::markdown;

pub const RECORD_VERSION: u32 = 1;

/// One attempt at one lane, with enough detail to be understood after its receipt has expired.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Record {
    /// The version of this format.
    pub version: u32,
    pub lane: String,
    pub outcome: Outcome,
    /// Why the attempt did not pass. Null for a pass.
    pub reason: Option<Reason>,
    /// The end of the deciding step's output, verbatim. Null under `publish = "summary"`.
    pub failure: Option<Redacted<String>>,
    /// The tested commit.
    pub commit: String,
    /// For `run --at`: the commit of the checkout that it was run from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ran_from: Option<String>,
    /// For `run --config-from`: the commit whose gates ran in place of the tested commit's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config_from: Option<String>,
    pub fingerprint: String,
    /// Whether `fingerprint` is a `v1` fingerprint that is known to have missed none of the lane's
    /// content at the tested commit.
    #[serde(default, skip_serializing_if = "is_default")]
    pub v1_missed_nothing: bool,
    pub started: DateTime<Utc>,
    pub finished: DateTime<Utc>,
    /// Present when the run knew of a result that was dated no earlier than `finished`, as happens
    /// with a slow clock. It holds that result's time, and this result counts as just after it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<DateTime<Utc>>,
    /// Who started the run, or who attested.
    pub by: Redacted<String>,
    /// Present when a person, not a run, gave the result.
    pub attestation: Option<Attestation>,
    /// The model that judged a rubric.
    pub judge: Option<Redacted<String>>,
    /// The version of each tool. If the attempt ended before a tool was asked, the one that it was to test.
    pub tools: RedactedValues,
    /// The versions that existed of each tool that has a list, in a short form: `2.4.0..2.4.17 2.5.0`.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub upstream: RedactedValues,
    /// The lane's axes and `vars`, as they were used.
    pub variables: RedactedValues,
    /// The variables that `--set` gave.
    pub set: RedactedValues,
    /// Whether `--set` replaced a value that the config declares. Such a result never counts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub experiment: bool,
    /// Values taken from steps; null is unknown.
    pub captures: IndexMap<String, Option<Redacted<String>>>,
    /// The config's top-level `[vars]` at the tested commit.
    pub vars: RedactedValues,
    pub caveats: Vec<Redacted<String>>,
    /// Present when the gate has `trials`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trials: Option<Trials>,
    /// What its relayed calls cost, or the sum of the amounts that its steps reported.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spend: Option<Amount>,
    /// Whether an amount could not be read, so that more may have been spent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub spend_incomplete: bool,
    /// The models that answered through the relay, each with its totals.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub models: Vec<ModelUsage>,
    /// The files that a pass has produced.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub produced: Vec<ProducedFile>,
    /// The files of the needed lanes, which the attempt was given to test.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needed: Vec<ProducedFile>,
    pub steps: Vec<StepOutcome>,
    /// Processes that outlived the lane and were killed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub leaked: Vec<Redacted<String>>,
    pub host: Host,
    pub workflow: Option<WorkflowRun>,
    /// The version of pretag that ran the lane.
    pub pretag: String,
    pub receipt: ReceiptLink,
    /// The content of the record's file. It is empty for a receipt that has not been admitted.
    #[serde(skip)]
    pub file: Arc<[u8]>,
    #[serde(skip)]
    pub signatures: RecordSignatures,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StepOutcome {
    pub name: Redacted<String>,
    pub outcome: Outcome,
    /// How often a step that polls was tried, if more than once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attempts: Option<u32>,
    /// The command of a step that failed or was blocked, as the config spells it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<Redacted<String>>,
    /// The exit code of a step that failed or was blocked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// The totals of each `tests` expectation.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<TestTotals>,
    /// The first 20 tests that passed only on a retry. Empty under `publish = "summary"`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub retried_tests: Vec<Redacted<String>>,
}

/// Identifies the receipt that a record was made from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReceiptLink {
    pub id: String,
    /// The digest of its `receipt.json`, which lists the digests of its other files.
    pub sha256: String,
    /// The digests of its first collected and attached files, published or withheld, by path.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, String>,
}

impl Record {
    /// Returns where the record is stored. The path is the same for the same receipt, and different
    /// for any other.
    pub fn path(&self) -> String {
        let lane: String = self
            .lane
            .chars()
            .map(|c| if c.is_ascii_alphanumeric() { c } else { '-' })
            .take(60)
            .collect();
        let time = self.finished.format("%Y%m%dT%H%M%SZ");
        let unique = digest(format!("{}\n{}", self.lane, self.receipt.id).as_bytes());
        format!("{RECORDS_FOLDER}/{lane}-{time}-{unique:.16}.json")
    }

    /// Returns the digest of the record's file, whichever line endings a checkout has given it.
    pub fn sha256(&self) -> String {
        digest(canonical_text(&self.file).as_bytes())
    }

    /// Whether the attempt failed, or one of its trials did.
    pub fn has_failure(&self) -> bool {
        let has_failed_trial = self.trials.as_ref().is_some_and(|trials| trials.failed > 0);
        self.outcome == Outcome::Fail || (!self.outcome.decides() && has_failed_trial)
    }

    /// Whether the attempt was blocked or cancelled after its steps had started.
    pub fn was_cut_short(&self) -> bool {
        let has_started = self
            .steps
            .iter()
            .any(|step| step.outcome != Outcome::Skipped)
            || self
                .reason
                .as_ref()
                .is_some_and(|reason| reason.step.is_some());
        matches!(self.outcome, Outcome::Blocked | Outcome::Cancelled) && has_started
    }

    /// Whether the attempt speaks against its content, so that a verdict must not overlook it.
    pub fn is_adverse(&self) -> bool {
        self.has_failure() || self.was_cut_short()
    }

    pub fn spent(&self) -> Spend {
        Spend {
            known: self.spend,
            is_incomplete: self.spend_incomplete,
        }
    }

    /// Returns the time by which the record is ordered, which allows for a slow clock.
    pub fn ordering_time(&self) -> DateTime<Utc> {
        ordering_time(self.finished, self.after)
    }

    pub fn date(&self) -> String {
        self.finished.format("%Y-%m-%d").to_string()
    }

    pub fn short_commit(&self) -> &str {
        self.commit.get(..7).unwrap_or(&self.commit)
    }

    /// Returns the page of the workflow run, if that is a plain web address.
    pub fn url(&self) -> Option<&str> {
        let url = self.workflow.as_ref()?.url.as_ref()?.as_str();
        if markdown::is_web_address(url) {
            Some(url)
        } else {
            None
        }
    }

    /// Returns the reason's message, or else a person's note, or else nothing.
    pub fn explanation(&self) -> &str {
        if let Some(reason) = &self.reason {
            return reason.message.as_str();
        }
        match &self.attestation {
            Some(Attestation {
                note: Some(note), ..
            }) => note.as_str(),
            _ => "",
        }
    }

    /// Lists what `--set` gave as `name=value, …`, if it gave anything.
    pub fn overrides(&self) -> Option<String> {
        if self.set.is_empty() {
            return None;
        }
        let assignments: Vec<_> = self
            .set
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        Some(assignments.join(", "))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn all_free_text_has_been_through_the_redactor() {
        let names_and_digests = [
            "commit",
            "config_from",
            "fingerprint",
            "host.arch",
            "host.os",
            "lane",
            "needed.lane",
            "needed.sha256",
            "pretag",
            "produced.lane",
            "produced.sha256",
            "ran_from",
            "receipt.files",
            "receipt.id",
            "receipt.sha256",
        ];
        assert_eq!(
            crate::redact::plain_strings::<super::Record>(),
            names_and_digests
        );
    }
}
