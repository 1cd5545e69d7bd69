//! Makes a record from a receipt, and compares the two later.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::format::{RECORD_VERSION, ReceiptLink, Record, StepOutcome};
use crate::config::Publish;
use crate::evidence::receipt::{
    ModelUsage, REPORT_FILE, RETRIED_NAME_LIMIT, ReasonKind, Receipt, StepReport, StoredReceipt,
};
use crate::evidence::trust::RecordSignatures;
use crate::redact::{Redacted, Redactor};
use crate::support::cut;
use crate::support::version::Version;

// The two limits on text guard against a receipt that pretag did not write. Its own hold far less.
const MAX_FAILURE_BYTES: usize = 8 << 10;
const MAX_TEXT_BYTES: usize = 2 << 10;
const MAX_TEST_TOTALS: usize = 100;
const MAX_LINKED_FILES: usize = 100;

/// From this release on, a run is given a `v1` fingerprint only if `v1` misses nothing.
const FIRST_RELEASE_WITH_COMPLETE_V1: &str = "0.2.0";

impl Record {
    /// Takes over what a receipt says, without redacting or shortening it.
    pub fn from_receipt(stored: &StoredReceipt) -> Self {
        let receipt = stored.receipt.clone();
        let files = linked_files(&receipt);
        let v1_missed_nothing = v1_missed_nothing(&receipt);
        let mut record = Self {
            version: RECORD_VERSION,
            lane: receipt.lane,
            outcome: receipt.outcome,
            reason: receipt.reason,
            failure: receipt.failure,
            commit: receipt.commit,
            ran_from: receipt.ran_from,
            config_from: receipt.config_from,
            fingerprint: receipt.fingerprint,
            v1_missed_nothing,
            started: receipt.started,
            finished: receipt.finished,
            after: receipt.after,
            by: receipt.by,
            attestation: receipt.attestation,
            judge: receipt.judge,
            tools: receipt.tools,
            upstream: receipt.upstream,
            variables: receipt.variables,
            set: receipt.set,
            experiment: receipt.experiment,
            captures: receipt.captures,
            vars: receipt.vars,
            caveats: receipt.caveats,
            trials: receipt.trials,
            spend: receipt.spend,
            spend_incomplete: receipt.spend_incomplete,
            models: ModelUsage::totals(receipt.models),
            produced: receipt.produced,
            needed: receipt.needed,
            steps: receipt.steps.into_iter().map(step_outcome).collect(),
            leaked: receipt.leaked,
            host: receipt.host,
            workflow: receipt.workflow,
            pretag: receipt.pretag,
            receipt: ReceiptLink {
                id: receipt.id,
                sha256: stored.digest.clone(),
                files,
            },
            file: Arc::default(),
            signatures: RecordSignatures::unrecorded(),
        };
        if receipt.publish == Publish::Summary {
            record.drop_output();
        }
        record
    }

    fn drop_output(&mut self) {
        self.failure = None;
        for step in &mut self.steps {
            step.retried_tests.clear();
        }
        if let Some(reason) = &mut self.reason {
            reason.line = None;
        }
    }

    /// Removes all that came from the gate's output. This is for a receipt that was written before
    /// its lane changed to publishing only a summary.
    pub(super) fn reduce_to_summary(&mut self, redactor: &Redactor) {
        self.drop_output();
        // The names of files and processes come from the gate too.
        self.receipt.files.clear();
        self.leaked.clear();
        for usage in &mut self.models {
            usage.model = Redacted::fixed("withheld");
        }
        let captures = std::mem::take(&mut self.captures);

        let mut texts = Vec::new();
        if let Some(reason) = &mut self.reason {
            // A run's message may quote output, whereas a person's is their own words.
            if self.attestation.is_none() {
                reason.message = redactor.composed(&reason.kind.to_string());
            }
            if let Some(step) = &mut reason.step {
                texts.push(step);
            }
            texts.push(&mut reason.message);
        }
        if let Some(attestation) = &mut self.attestation {
            texts.extend(attestation.items.iter_mut().map(|item| &mut item.text));
        }
        texts.extend(self.steps.iter_mut().map(|step| &mut step.name));
        texts.extend(&mut self.caveats);
        for text in texts {
            *text = redactor.composed(&hide_captures(text, &captures));
        }
    }

    /// Redacts the text that came from a gate or a person, and then shortens it. In the other order
    /// a cut could leave half a secret, which the redactor would not find.
    pub(super) fn redact_and_shorten(&mut self, redactor: &Redactor) {
        if let Some(failure) = &mut self.failure {
            *failure = redactor.composed(&cut::tail(&redactor.text(failure), MAX_FAILURE_BYTES));
        }
        let mut texts = Vec::new();
        if let Some(reason) = &mut self.reason {
            if let Some(line) = &mut reason.line {
                texts.push(line);
            }
            texts.push(&mut reason.message);
        }
        texts.extend(self.captures.values_mut().flatten());
        texts.extend(self.models.iter_mut().map(|usage| &mut usage.model));
        for step in &mut self.steps {
            texts.extend(&mut step.command);
            texts.extend(&mut step.retried_tests);
        }
        for text in texts {
            *text = redactor.composed(&cut::head(&redactor.text(text), MAX_TEXT_BYTES));
        }
    }

    /// Names the fields in which this record differs from its receipt.
    pub fn disagreements(&self, stored: &StoredReceipt) -> Vec<&'static str> {
        let other = Self::from_receipt(stored);
        // A fail may have been placed after a pass that was dated in the future when it was recorded.
        let same_order =
            self.after == other.after || (self.has_failure() && self.after > other.after);
        let same_time = self.finished == other.finished && same_order;
        let comparisons = [
            (
                "receipt digest",
                self.receipt.sha256 == other.receipt.sha256,
            ),
            ("lane", self.lane == other.lane),
            ("outcome", self.outcome == other.outcome),
            ("reason", reason_kind(self) == reason_kind(&other)),
            ("commit", self.commit == other.commit),
            ("config_from", self.config_from == other.config_from),
            ("fingerprint", self.fingerprint == other.fingerprint),
            ("finished", same_time),
            ("by", self.by == other.by),
            ("attestation", self.attestation == other.attestation),
            ("judge", self.judge == other.judge),
            (
                "tools",
                self.tools == other.tools && self.upstream == other.upstream,
            ),
            (
                "set",
                self.set == other.set && self.experiment == other.experiment,
            ),
            ("trials", self.trials == other.trials),
            ("spend", self.spent() == other.spent()),
            ("produced", self.produced == other.produced),
            ("needed", self.needed == other.needed),
            ("models", self.models == other.models),
        ];
        comparisons
            .into_iter()
            .filter(|(_, is_same)| !is_same)
            .map(|(field, _)| field)
            .collect()
    }
}

fn reason_kind(record: &Record) -> Option<ReasonKind> {
    record.reason.as_ref().map(|reason| reason.kind)
}

/// This is read from the receipt alone, not from git, because one receipt must give the same bytes
/// in every clone: a signature is made in one job and attached in another.
fn v1_missed_nothing(receipt: &Receipt) -> bool {
    receipt.fingerprint.starts_with("v1:")
        && Version::parse(&receipt.pretag) >= Version::parse(FIRST_RELEASE_WITH_COMPLETE_V1)
}

/// Returns the digests of the first collected and attached files, published or withheld.
fn linked_files(receipt: &Receipt) -> BTreeMap<String, String> {
    let published = receipt
        .files
        .iter()
        .map(|(path, sha256)| (path.as_str(), sha256));
    let withheld = receipt
        .withheld
        .iter()
        .filter_map(|file| Some((file.path.as_str(), file.sha256.as_ref()?)));
    published
        .chain(withheld)
        .filter(|(path, _)| !path.starts_with("steps/") && *path != REPORT_FILE)
        .take(MAX_LINKED_FILES)
        .map(|(path, sha256)| (path.to_owned(), sha256.clone()))
        .collect()
}

fn step_outcome(step: StepReport) -> StepOutcome {
    let tests = step
        .expectations
        .iter()
        .filter_map(|expectation| expectation.tests.as_ref())
        .map(|tests| tests.totals)
        .take(MAX_TEST_TOTALS)
        .collect();
    let retried_tests = step
        .expectations
        .into_iter()
        .filter_map(|expectation| expectation.tests)
        .flat_map(|tests| tests.retried_names)
        .take(RETRIED_NAME_LIMIT)
        .collect();
    let mut outcome = StepOutcome {
        name: step.name,
        outcome: step.outcome,
        attempts: None,
        command: None,
        exit_code: None,
        tests,
        retried_tests,
    };
    if step.attempts > 1 {
        outcome.attempts = Some(step.attempts);
    }
    if step.reason.is_some() {
        outcome.command = step.command;
        outcome.exit_code = step.exit_code;
    }
    outcome
}

/// Replaces each captured value in `text` with `{{ name }}`.
fn hide_captures(text: &str, captures: &IndexMap<String, Option<Redacted<String>>>) -> String {
    let mut text = text.to_owned();
    for (name, value) in captures {
        if let Some(value) = value
            && !value.is_empty()
        {
            text = text.replace(value.as_str(), &format!("{{{{ {name} }}}}"));
        }
    }
    text
}
