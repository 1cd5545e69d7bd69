//! One result as the templates take it, whether its receipt is at hand or only its record.

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::failure_detail::FailureDetail;
use super::time::{format_duration, format_time, seconds};
use crate::evidence::receipt::{
    ModelUsage, Outcome, Receipt, RedactedValues, Spend, Trials, WorkflowRun,
};
use crate::evidence::record::Record;
use crate::support::markdown::is_web_address;

/// Where a result is read from. A template can take either, since their fields have the same names.
#[derive(Serialize, Clone, Copy)]
#[serde(untagged)]
pub enum ResultSource<'a> {
    Receipt(&'a Receipt),
    Record(&'a Record),
}

/// A result's own fields, together with what a template cannot work out from them.
#[derive(Serialize)]
pub struct Attempt<'a> {
    #[serde(flatten)]
    source: ResultSource<'a>,
    /// How long it took, for a reader.
    duration: String,
    /// How long it took, for JUnit.
    seconds: String,
    /// When it finished.
    date: String,
    /// The page of its workflow run, if that is a plain web address.
    pub link: Option<&'a str>,
    /// How many of its trials passed, such as `4/5`.
    tally: Option<String>,
    spent: Option<String>,
    /// A line for each model that answered through the relay.
    model_totals: Vec<String>,
    /// The tokens that its judge used.
    tokens: Option<String>,
    pub failure_detail: FailureDetail<'a>,
    /// For a fail: the sentence on what has changed since the lane last passed.
    pub regression: Option<String>,
    #[serde(skip)]
    pub facts: AttemptFacts<'a>,
}

/// The facts that a receipt and a record both have.
pub struct AttemptFacts<'a> {
    started: DateTime<Utc>,
    pub finished: DateTime<Utc>,
    pub by: &'a str,
    pub receipt_id: &'a str,
    /// What the result's label adds to its lane's id, such as ` with zod 3.18.0`.
    pub chosen_versions: String,
    pub commit: &'a str,
    pub outcome: Outcome,
    pub is_attested: bool,
    pub tools: &'a RedactedValues,
    pub spend: Spend,
    models: &'a [ModelUsage],
    pub trials: Option<&'a Trials>,
    workflow: Option<&'a WorkflowRun>,
}

impl<'a> Attempt<'a> {
    pub fn from_receipt(receipt: &'a Receipt) -> Self {
        let facts = AttemptFacts {
            started: receipt.started,
            finished: receipt.finished,
            by: &receipt.by,
            receipt_id: &receipt.id,
            chosen_versions: receipt.label().replacen(&receipt.lane, "", 1),
            commit: &receipt.commit,
            outcome: receipt.outcome,
            is_attested: receipt.attestation.is_some(),
            tools: &receipt.tools,
            spend: receipt.spent(),
            models: &receipt.models,
            trials: receipt.trials.as_ref(),
            workflow: receipt.workflow.as_ref(),
        };
        let failure_detail = FailureDetail::from_receipt(receipt);
        Self {
            tokens: receipt.judge_usage.map(|usage| usage.to_string()),
            ..Self::new(ResultSource::Receipt(receipt), facts, failure_detail)
        }
    }

    pub fn from_record(record: &'a Record) -> Self {
        let facts = AttemptFacts {
            started: record.started,
            finished: record.finished,
            by: &record.by,
            receipt_id: &record.receipt.id,
            chosen_versions: record.label().replacen(&record.lane, "", 1),
            commit: &record.commit,
            outcome: record.outcome,
            is_attested: record.attestation.is_some(),
            tools: &record.tools,
            spend: record.spent(),
            models: &record.models,
            trials: record.trials.as_ref(),
            workflow: record.workflow.as_ref(),
        };
        Self::new(
            ResultSource::Record(record),
            facts,
            FailureDetail::from_record(record),
        )
    }

    fn new(
        source: ResultSource<'a>,
        facts: AttemptFacts<'a>,
        failure_detail: FailureDetail<'a>,
    ) -> Self {
        let elapsed = facts.finished - facts.started;
        let url = facts.workflow.and_then(|run| run.url.as_ref());
        Self {
            source,
            duration: format_duration(elapsed),
            seconds: format!("{:.3}", seconds(elapsed)),
            date: format_time(facts.finished),
            link: url
                .map(|url| url.as_str())
                .filter(|url| is_web_address(url)),
            tally: facts.trials.map(ToString::to_string),
            spent: if facts.spend.is_reported() {
                Some(facts.spend.to_string())
            } else {
                None
            },
            model_totals: facts.models.iter().map(ToString::to_string).collect(),
            tokens: None,
            regression: None,
            failure_detail,
            facts,
        }
    }

    pub fn receipt(&self) -> Option<&'a Receipt> {
        match self.source {
            ResultSource::Receipt(receipt) => Some(receipt),
            ResultSource::Record(_) => None,
        }
    }
}
