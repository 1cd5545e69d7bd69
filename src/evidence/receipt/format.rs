//! Defines `receipt.json`, version 1. Users store these files, so a field may be added with a
//! default, and none may change.

use std::collections::BTreeMap;

use chrono::{DateTime, TimeDelta, Utc};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    CallReport, Host, JudgeUsage, ModelUsage, Outcome, Reason, Spend, StepReport, Trials,
    WorkflowRun,
};
use crate::config::{Amount, Policy, Publish, is_default};
use crate::lanes::ProducedFile;
use crate::lanes::label_of_run;
use crate::redact::{Redacted, Tally};
use crate::support::template::Variables;

pub const RECEIPT_VERSION: u32 = 1;
pub const RECEIPT_FILE: &str = "receipt.json";
pub const REPORT_FILE: &str = "report.html";

/// Redacted values, each under a name from the config.
pub type RedactedValues = IndexMap<String, Redacted<String>>;

/// The redacted evidence of one attempt at one lane.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Receipt {
    /// The version of this format.
    pub version: u32,
    /// A random id, which is different for every attempt.
    pub id: String,
    pub lane: String,
    pub outcome: Outcome,
    /// Why the attempt did not pass. Null for a pass.
    pub reason: Option<Reason>,
    /// The end of the deciding step's output, verbatim.
    pub failure: Option<Redacted<String>>,
    pub gate: String,
    pub axes: Variables,
    pub description: Option<Redacted<String>>,
    pub policy: Policy,
    pub publish: Publish,
    pub caveats: Vec<Redacted<String>>,
    pub commit: String,
    /// For `run --at`: the commit of the checkout that it was run from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ran_from: Option<String>,
    /// For `run --config-from`: the commit whose gates ran in place of the tested commit's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config_from: Option<String>,
    pub fingerprint: String,
    /// Whether the lane ran on files that were not the commit's. Such a receipt cannot be recorded.
    pub dirty: bool,
    /// The first few of those files.
    pub uncommitted: Vec<Redacted<String>>,
    pub started: DateTime<Utc>,
    pub finished: DateTime<Utc>,
    /// Present when the run knew of a result that was dated no earlier than `finished`, as happens
    /// with a slow clock. It holds that result's time, and this result counts as just after it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<DateTime<Utc>>,
    /// Who started the run, or who attested.
    pub by: Redacted<String>,
    pub host: Host,
    /// The version of pretag that wrote this.
    pub pretag: String,
    pub workflow: Option<WorkflowRun>,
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
    /// Values taken from steps; null is unknown. Secret ones are left out.
    pub captures: IndexMap<String, Option<Redacted<String>>>,
    /// The config's top-level `[vars]` at the tested commit.
    pub vars: RedactedValues,
    /// Present when a person, not a run, gave the result.
    pub attestation: Option<Attestation>,
    /// The model that judged a rubric.
    pub judge: Option<Redacted<String>>,
    /// Present when a provider was asked to judge.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judge_usage: Option<JudgeUsage>,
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
    /// The requests to relayed hosts in order, including those of every trial.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<CallReport>,
    /// The files that a pass has produced.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub produced: Vec<ProducedFile>,
    /// The files of the needed lanes, which the attempt was given to test.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needed: Vec<ProducedFile>,
    /// The steps in order, including those of every trial.
    pub steps: Vec<StepReport>,
    /// Processes that outlived the lane and were killed.
    pub leaked: Vec<Redacted<String>>,
    /// How often each name was masked.
    pub masked: Tally,
    pub withheld: Vec<Withheld>,
    /// The SHA-256 of every other file of the receipt but the produced ones, by its path: `steps/…`, `files/…`,
    /// `attachments/…` and `report.html`.
    pub files: BTreeMap<String, String>,
}

/// A result that a person gave.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attestation {
    pub by: Redacted<String>,
    pub note: Option<Redacted<String>>,
    pub items: Vec<ChecklistItem>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChecklistItem {
    pub text: Redacted<String>,
    /// Null when the person gave no result for this item.
    pub outcome: Option<Outcome>,
    pub note: Option<Redacted<String>>,
}

/// Something that was left out of the receipt, or cut short.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Withheld {
    pub path: Redacted<String>,
    pub reason: Redacted<String>,
    /// Under `publish = "summary"`: the digest of the redacted content.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
}

impl Receipt {
    /// The lane's id, with the versions that tell this run from the lane's others.
    pub fn label(&self) -> String {
        label_of_run(&self.lane, &listed_versions(&self.tools, &self.upstream))
    }

    pub fn spent(&self) -> Spend {
        Spend {
            known: self.spend,
            is_incomplete: self.spend_incomplete,
        }
    }

    /// Lists the files that make the receipt dirty, for a message.
    pub fn uncommitted_files(&self) -> String {
        let paths: Vec<_> = self.uncommitted.iter().map(|path| path.as_str()).collect();
        paths.join(", ")
    }
}

/// Returns the time by which a result is ordered: `finished`, or just past `after` if that is later.
pub fn ordering_time(finished: DateTime<Utc>, after: Option<DateTime<Utc>>) -> DateTime<Utc> {
    match after.and_then(|after| after.checked_add_signed(TimeDelta::nanoseconds(1))) {
        Some(just_after) => finished.max(just_after),
        None => finished,
    }
}

/// The versions of those `tools` that have a list in `upstream`. A lane may run on several of them.
pub fn listed_versions(tools: &RedactedValues, upstream: &RedactedValues) -> Variables {
    let mut versions = as_variables(tools);
    versions.retain(|tool, _| upstream.contains_key(tool));
    versions
}

pub fn as_variables(values: &RedactedValues) -> Variables {
    values
        .iter()
        .map(|(name, value)| (name.clone(), value.to_string()))
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn all_free_text_has_been_through_the_redactor() {
        let from_the_config = ["axes", "gate", "lane"];
        let from_pretag = [
            "commit",
            "config_from",
            "files",
            "fingerprint",
            "host.arch",
            "host.os",
            "id",
            "needed.lane",
            "needed.sha256",
            "pretag",
            "produced.lane",
            "produced.sha256",
            "ran_from",
            "steps.expectations.kind",
            "withheld.sha256",
        ];
        // `ReceiptDraft::add` makes these from a redacted path.
        let paths = ["steps.logs.path", "steps.snapshots.path"];
        let mut allowed = [&from_the_config[..], &from_pretag, &paths].concat();
        allowed.sort();
        assert_eq!(crate::redact::plain_strings::<super::Receipt>(), allowed);
    }
}
