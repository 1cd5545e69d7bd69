//! A record, version 1. Stored by users: a field may be added, with a default, and none may change.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::{DateTime, TimeDelta, Utc};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::{Amount, Publish, RECORDS_FOLDER, is_default};
use crate::evidence::receipt::{
    Attestation, Host, Outcome, REPORT_FILE, Reason, Spend, Stored, TestTotals, Trials, Values,
    WorkflowRun, digest, ordered,
};
use crate::evidence::trust::{RecordSignatures, canonical};
use crate::redact::{Redacted, Redactor};
use crate::support::cut;
use crate::support::error::{Error, Result};
use crate::support::markdown;

pub const RECORD_VERSION: u32 = 1;

/// For a receipt that pretag did not write. Its own hold far less.
const FAILURE_BYTES: usize = 8 << 10;
const TEXT_BYTES: usize = 2 << 10;
const MOST_TOTALS: usize = 100;
const MOST_FILES: usize = 100;
/// How far a runner's clock may be ahead of this one.
pub(super) const CLOCK_SKEW: TimeDelta = TimeDelta::seconds(60);
/// How far this clock may be behind the one that wrote a stored record.
pub(super) const STORED_SKEW: TimeDelta = TimeDelta::minutes(15);

/// One attempt at one lane, with enough to stand when its receipt has expired.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Record {
    /// The version of this format.
    pub version: u32,
    pub lane: String,
    pub outcome: Outcome,
    /// Null for a pass.
    pub reason: Option<Reason>,
    /// The end of the deciding step's output, verbatim. Null under `publish = "summary"`.
    pub failure: Option<Redacted<String>>,
    /// The tested commit.
    pub commit: String,
    /// For `run --at`: the commit of the checkout that it was run from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ran_from: Option<String>,
    pub fingerprint: String,
    pub started: DateTime<Utc>,
    pub finished: DateTime<Utc>,
    /// The time of the newest result that the run knew of, if its own clock said no later. The
    /// result counts as coming just after that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<DateTime<Utc>>,
    /// Who started the run, or who attested.
    pub by: Redacted<String>,
    /// Present when a person, not a run, gave the result.
    pub attestation: Option<Attestation>,
    /// The model that judged a rubric.
    pub judge: Option<Redacted<String>>,
    /// Versions, by tool.
    pub tools: Values,
    /// The lane's axes and `vars`, as they were used.
    pub variables: Values,
    /// Those of them that `--set` gave.
    pub set: Values,
    /// Values taken from steps; null is unknown.
    pub captures: IndexMap<String, Option<Redacted<String>>>,
    /// The config's top-level `[vars]` at the tested commit.
    pub vars: Values,
    pub caveats: Vec<Redacted<String>>,
    /// Present when the gate has `trials`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trials: Option<Trials>,
    /// The sum of the amounts that its steps reported.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spend: Option<Amount>,
    /// Whether an amount could not be read, so that more may have been spent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub spend_incomplete: bool,
    pub steps: Vec<StepOutcome>,
    /// Processes that outlived the lane and were killed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub leaked: Vec<Redacted<String>>,
    pub host: Host,
    pub workflow: Option<WorkflowRun>,
    /// The version of pretag that ran the lane.
    pub pretag: String,
    pub receipt: ReceiptLink,
    /// The bytes that it is stored as. Empty for one that is not.
    #[serde(skip)]
    pub file: Arc<[u8]>,
    #[serde(skip)]
    pub vouchers: RecordSignatures,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StepOutcome {
    pub name: Redacted<String>,
    pub outcome: Outcome,
    /// How often a step that polls was tried, if more than once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attempts: Option<u32>,
    /// For a step that failed or was blocked: as the config spells it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<Redacted<String>>,
    /// For such a step too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// The totals of each `tests` expectation.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<TestTotals>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReceiptLink {
    pub id: String,
    /// Of its `receipt.json`, which lists the digests of its other files.
    pub sha256: String,
    /// Those of its first collected and attached files, published or withheld, by path.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, String>,
}

impl Record {
    /// What a receipt says, before it is redacted and cut.
    pub fn of(stored: &Stored) -> Self {
        let receipt = stored.receipt.clone();
        let withheld = receipt
            .withheld
            .into_iter()
            .filter_map(|it| Some((it.path.into_inner(), it.sha256?)));
        let files = (receipt.files.into_iter().chain(withheld))
            .filter(|(path, _)| !path.starts_with("steps/") && path != REPORT_FILE);
        let steps = receipt.steps.into_iter().map(|step| StepOutcome {
            attempts: Some(step.attempts).filter(|tries| *tries > 1),
            command: step.command.filter(|_| step.reason.is_some()),
            exit_code: step.exit_code.filter(|_| step.reason.is_some()),
            name: step.name,
            outcome: step.outcome,
            tests: step
                .expectations
                .iter()
                .filter_map(|expectation| Some(expectation.tests.as_ref()?.totals))
                .take(MOST_TOTALS)
                .collect(),
        });
        let mut record = Self {
            version: RECORD_VERSION,
            lane: receipt.lane,
            outcome: receipt.outcome,
            reason: receipt.reason,
            failure: receipt.failure,
            commit: receipt.commit,
            ran_from: receipt.ran_from,
            fingerprint: receipt.fingerprint,
            started: receipt.started,
            finished: receipt.finished,
            after: receipt.after,
            by: receipt.by,
            attestation: receipt.attestation,
            judge: receipt.judge,
            tools: receipt.tools,
            variables: receipt.variables,
            set: receipt.set,
            captures: receipt.captures,
            vars: receipt.vars,
            caveats: receipt.caveats,
            trials: receipt.trials,
            spend: receipt.spend,
            spend_incomplete: receipt.spend_incomplete,
            steps: steps.collect(),
            leaked: receipt.leaked,
            host: receipt.host,
            workflow: receipt.workflow,
            pretag: receipt.pretag,
            receipt: ReceiptLink {
                id: receipt.id,
                sha256: stored.digest.clone(),
                files: files.take(MOST_FILES).collect(),
            },
            file: Arc::default(),
            vouchers: RecordSignatures::of_receipt(),
        };
        if receipt.publish == Publish::Summary {
            record.drop_output();
        }
        record
    }

    fn drop_output(&mut self) {
        self.failure = None;
        self.reason.iter_mut().for_each(|reason| reason.line = None);
    }

    /// For a receipt that holds output, of a lane that publishes only a summary by now.
    pub(super) fn summarise(&mut self, redactor: &Redactor) {
        self.drop_output();
        // These names come from the gate.
        self.receipt.files.clear();
        self.leaked.clear();
        let captures = std::mem::take(&mut self.captures);
        let hide = |text: String, (name, value): (&String, &Option<Redacted<String>>)| match value {
            Some(value) if !value.is_empty() => {
                text.replace(value.as_str(), &format!("{{{{ {name} }}}}"))
            }
            _ => text,
        };
        if let Some(reason) = self.reason.as_mut().filter(|_| self.attestation.is_none()) {
            reason.message = redactor.composed(&reason.kind.to_string());
        }
        let reasons = self
            .reason
            .iter_mut()
            .flat_map(|r| r.step.iter_mut().chain([&mut r.message]));
        let items = self
            .attestation
            .iter_mut()
            .flat_map(|a| &mut a.items)
            .map(|item| &mut item.text);
        let steps = self.steps.iter_mut().map(|step| &mut step.name);
        for text in reasons.chain(items).chain(steps).chain(&mut self.caveats) {
            *text = redactor.composed(&captures.iter().fold(text.to_string(), hide));
        }
    }

    /// Redacts what came from a gate or a person, and only then cuts it: half a secret is not found.
    pub(super) fn bound(&mut self, redactor: &Redactor) {
        if let Some(failure) = &mut self.failure {
            *failure = redactor.composed(&cut::tail(&redactor.text(failure), FAILURE_BYTES));
        }
        let reason = self.reason.iter_mut();
        let reason = reason.flat_map(|r| r.line.iter_mut().chain([&mut r.message]));
        let commands = self.steps.iter_mut().flat_map(|step| &mut step.command);
        for text in reason
            .chain(self.captures.values_mut().flatten())
            .chain(commands)
        {
            *text = redactor.composed(&cut::head(&redactor.text(text), TEXT_BYTES));
        }
    }

    /// Where it is stored: the same for the same receipt, and different for any other.
    pub fn path(&self) -> String {
        let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '-' };
        let lane: String = self.lane.chars().map(plain).take(60).collect();
        let time = self.finished.format("%Y%m%dT%H%M%SZ");
        let unique = digest(format!("{}\n{}", self.lane, self.receipt.id).as_bytes());
        format!("{RECORDS_FOLDER}/{lane}-{time}-{}.json", &unique[..16])
    }

    /// The fields in which this record differs from the receipt that it names.
    pub fn disagreements(&self, stored: &Stored) -> Vec<&'static str> {
        let other = Self::of(stored);
        let kind = |record: &Self| record.reason.as_ref().map(|reason| reason.kind);
        let fields = [
            (
                "receipt digest",
                self.receipt.sha256 == other.receipt.sha256,
            ),
            ("lane", self.lane == other.lane),
            ("outcome", self.outcome == other.outcome),
            ("reason", kind(self) == kind(&other)),
            ("commit", self.commit == other.commit),
            ("fingerprint", self.fingerprint == other.fingerprint),
            (
                "finished",
                (self.finished, self.after) == (other.finished, other.after),
            ),
            ("by", self.by == other.by),
            ("attestation", self.attestation == other.attestation),
            ("judge", self.judge == other.judge),
            ("tools", self.tools == other.tools),
            ("set", self.set == other.set),
            ("trials", self.trials == other.trials),
            ("spend", self.spent() == other.spent()),
        ];
        let differing = fields.into_iter().filter(|(_, same)| !same);
        differing.map(|(field, _)| field).collect()
    }

    /// Of its file, however a checkout ends its lines.
    pub fn sha256(&self) -> String {
        digest(canonical(&self.file).as_bytes())
    }

    pub fn spent(&self) -> Spend {
        Spend {
            known: self.spend,
            is_incomplete: self.spend_incomplete,
        }
    }

    pub fn ordered(&self) -> DateTime<Utc> {
        ordered(self.finished, self.after)
    }

    pub fn date(&self) -> String {
        self.finished.format("%Y-%m-%d").to_string()
    }

    pub fn short_commit(&self) -> &str {
        self.commit.get(..7).unwrap_or(&self.commit)
    }

    /// The page of the workflow run, if it is a plain web address.
    pub fn url(&self) -> Option<&str> {
        let url = self.workflow.as_ref()?.url.as_deref().map(String::as_str);
        url.filter(|url| markdown::is_web_address(url))
    }

    /// The reason's message, or a person's note.
    pub fn explanation(&self) -> &str {
        let note = self.attestation.as_ref().and_then(|a| a.note.as_deref());
        let message = self.reason.as_ref().map(|reason| reason.message.as_str());
        message.or(note.map(String::as_str)).unwrap_or_default()
    }

    /// `name=value, …` for each `--set`.
    pub fn overrides(&self) -> Option<String> {
        let pairs = self
            .set
            .iter()
            .map(|(name, value)| format!("{name}={value}"));
        (!self.set.is_empty()).then(|| Vec::from_iter(pairs).join(", "))
    }
}

/// A time in the future would outrank every honest result until then.
pub(super) fn refuse_future(time: DateTime<Utc>, skew: TimeDelta, remedy: &str) -> Result<()> {
    if time > Utc::now() + skew {
        Err(Error::usage(format!("it finished in the future, at {time}")).remedy(remedy))
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn all_free_text_has_been_through_the_redactor() {
        let names_and_digests = [
            "commit",
            "fingerprint",
            "host.arch",
            "host.os",
            "lane",
            "pretag",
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
