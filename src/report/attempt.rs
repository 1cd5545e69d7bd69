//! One result as the templates take it, whether its receipt is at hand or only its record.

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::review;
use super::trouble::FailureDetail;
use crate::evidence::receipt::{Receipt, Spend, Values};
use crate::evidence::record::Record;
use crate::support::markdown::is_web_address;

/// The two share the names of their fields.
#[derive(Serialize, Clone, Copy)]
#[serde(untagged)]
pub enum Source<'a> {
    Receipt(&'a Receipt),
    Record(&'a Record),
}

/// A result, and what the templates cannot work out from it.
#[derive(Serialize)]
pub struct Attempt<'a> {
    #[serde(flatten)]
    pub source: Source<'a>,
    duration: String,
    seconds: String,
    pub date: String,
    /// Only a web address becomes a link.
    pub link: Option<&'a str>,
    /// Such as `4/5`.
    tally: Option<String>,
    spent: Option<String>,
    tokens: Option<String>,
    pub trouble: FailureDetail<'a>,
    #[serde(skip)]
    pub gist: Gist<'a>,
}

/// What the top of a report sums up.
pub struct Gist<'a> {
    pub finished: DateTime<Utc>,
    pub by: &'a str,
    pub is_attested: bool,
    pub tools: &'a Values,
    pub spend: Spend,
}

impl<'a> Attempt<'a> {
    pub fn new(source: Source<'a>) -> Self {
        macro_rules! shared {
            ($result:ident, $trouble:expr, $tokens:expr) => {{
                let elapsed = $result.finished - $result.started;
                let spend = $result.spent();
                let url = $result.workflow.as_ref().and_then(|run| run.url.as_ref());
                Self {
                    source,
                    duration: review::duration(elapsed),
                    seconds: format!("{:.3}", review::seconds(elapsed)),
                    date: $result.finished.format("%Y-%m-%d %H:%M UTC").to_string(),
                    link: url
                        .map(|url| url.as_str())
                        .filter(|url| is_web_address(url)),
                    tally: $result.trials.as_ref().map(ToString::to_string),
                    spent: spend.is_reported().then(|| spend.to_string()),
                    tokens: $tokens,
                    trouble: $trouble,
                    gist: Gist {
                        finished: $result.finished,
                        by: &$result.by,
                        is_attested: $result.attestation.is_some(),
                        tools: &$result.tools,
                        spend,
                    },
                }
            }};
        }
        match source {
            Source::Receipt(receipt) => {
                let tokens = receipt.judge_usage.map(|usage| usage.to_string());
                shared!(receipt, FailureDetail::of(receipt), tokens)
            }
            Source::Record(record) => {
                let reason = record.reason.as_ref();
                let failure = record.failure.as_ref();
                shared!(
                    record,
                    FailureDetail::new(reason, failure, Vec::new()),
                    None
                )
            }
        }
    }

    pub fn of(receipt: &'a Receipt) -> Self {
        Self::new(Source::Receipt(receipt))
    }

    pub fn receipt(&self) -> Option<&'a Receipt> {
        match self.source {
            Source::Receipt(receipt) => Some(receipt),
            Source::Record(_) => None,
        }
    }
}
