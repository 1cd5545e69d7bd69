//! Fills a receipt with what a gate or a person produced. Such data has no other way in.

use std::io;

use chrono::{DateTime, Utc};
use secrecy::ExposeSecret;

use super::attested::RawAttestation;
use super::call_reporter::CallReporter;
use super::problem::Problem;
use super::slug::slug;
use super::step::StepRun;
use super::text_filter::TextFilter;
use super::variables::LaneVariables;
use super::visibility::{AFTER_STEPS, StepVisibility, Visibility};
use crate::config::Expectation;
use crate::evidence::receipt::{
    Attestation, ChecklistItem, ExpectationReport, JudgeUsage, MOST_LISTED_CALLS, NamedFile,
    Outcome, Reason, ReasonKind, Receipt, ReceiptDraft, Spend, StepReport, Withheld, digest,
};
use crate::expect::Finding;
use crate::lanes::ProducedFile;
use crate::redact::{Redacted, Redactor};
use crate::relay::Call;
use crate::support::cut;
use crate::support::template::Variables;
use crate::support::text::{Text, plain};
use crate::sys::process::{Ending, Process};

/// A log that is longer than this keeps only its head and its tail.
const LOG_LIMIT: u64 = 16 << 20;
/// The size of that head, and of that tail.
const LOG_END_BYTES: u64 = 2 << 20;
/// How much of the end of each stream a receipt's `failure` quotes.
const FAILURE_BYTES: usize = 1500;
/// How much of the end of a stream is stripped of colour codes to get that quote.
const FAILURE_WINDOW: usize = 64 << 10;
/// The reason that a receipt gives for what a summary-only lane leaves out.
const SUMMARY_ONLY: &str = "publish = \"summary\"";

/// Fills a receipt. Each method takes raw data, and redacts or withholds it as the lane's
/// [`Visibility`] says. The draft is private, so that nothing can get in by another way.
pub struct Publisher<'a> {
    draft: ReceiptDraft,
    redactor: &'a Redactor,
    visibility: &'a Visibility,
    filter: TextFilter<'a>,
}

impl<'a> Publisher<'a> {
    /// The redactor must know all of the trial's secrets, so call this only once it has ended.
    pub fn new(
        receipt: Receipt,
        redactor: &'a Redactor,
        visibility: &'a Visibility,
        variables: &LaneVariables,
    ) -> Self {
        Self {
            draft: ReceiptDraft::new(receipt),
            redactor,
            visibility,
            filter: TextFilter::new(redactor, visibility, variables),
        }
    }

    /// Adds a step's report, logs and screens. Add every step, in the lane's order.
    pub fn add_step(&mut self, run: &StepRun) -> io::Result<()> {
        let step = run.step;
        let name = self.filter.template(&run.name_template());
        let label = if step.name.is_some() { &name } else { "run" };
        let file_stem = format!("steps/{:02}-{}", run.index + 1, slug(label));
        let logs = self.add_logs(run, &file_stem)?;
        let snapshots = self.add_screens(run, &file_stem);

        let command = step.run.as_ref().map(|command| command.items().join(" "));
        let problem = run.problem.as_ref();
        let ending = run.process.as_ref().and_then(Process::ending);
        let report = StepReport {
            name,
            trial: None,
            command: command.map(|command| self.redactor.composed(&command)),
            outcome: step_outcome(run),
            reason: problem.map(|problem| self.filter.reason(problem, run.index)),
            teardown: step.always,
            background: step.background,
            started: run.started,
            finished: run.finished,
            attempts: run.tries,
            exit_code: ending.and_then(Ending::code),
            signal: ending.and_then(Ending::signal),
            logs,
            snapshots,
            expectations: self.expectation_reports(run),
        };

        let receipt = &mut self.draft.receipt;
        receipt.steps.push(report);
        let usages = receipt.judge_usage.iter().chain(&run.judge_usage);
        receipt.judge_usage = JudgeUsage::total(usages.copied());
        if let Some(model) = &run.judge_model {
            receipt.judge = Some(self.filter.text(model));
        }
        Ok(())
    }

    /// Adds a collected or attached file. Where output may not be shown, `alias` replaces its name.
    pub fn add_file(&mut self, folder: &str, name: &str, alias: &str, content: &[u8]) {
        let masked = &mut self.draft.receipt.masked;
        let inspected = self.redactor.file(name, content, masked);
        for (path, reason) in inspected.withheld {
            self.withhold_file(&path, alias, &reason);
        }
        if let Some(content) = inspected.content {
            let path = format!("{folder}/{}", self.shown_or(name, alias));
            self.add_content(AFTER_STEPS, &path, content);
        }
    }

    /// Lists a file as withheld. Where output may not be shown, `alias` replaces its name.
    pub fn withhold_file(&mut self, name: &str, alias: &str, reason: &str) {
        self.withhold(self.shown_or(name, alias), reason);
    }

    /// Lists a `collect` pattern that could not be searched. The cause may name a gate's file.
    pub fn withhold_unsearchable(&mut self, pattern: &str, cause: &str) {
        self.withhold(pattern, self.shown_or(cause, "it cannot be searched"));
    }

    /// Lists something as withheld. Both texts are published, so neither may come from the gate.
    pub fn withhold(&mut self, path: &str, reason: &str) {
        self.draft
            .withhold(self.filter.text(path), self.filter.text(reason));
    }

    /// Adds the captures that are not secret.
    pub fn add_captures(&mut self, variables: &LaneVariables) {
        for (name, captured) in &variables.captured {
            if captured.is_secret {
                continue;
            }
            match self.visibility.for_step(captured.step) {
                StepVisibility::Withheld(why) => self.withhold(&format!("capture {name}"), why),
                StepVisibility::DigestOnly => {
                    self.withhold(&format!("capture {name}"), SUMMARY_ONLY)
                }
                StepVisibility::Redacted => {
                    let receipt = &mut self.draft.receipt;
                    let value = captured.value.as_ref().map(|value| {
                        self.redactor
                            .screen(value.expose_secret(), &mut receipt.masked)
                    });
                    receipt.captures.insert(name.clone(), value);
                }
            }
        }
    }

    /// Lists the produced files, which must have been searched for secrets.
    pub fn set_produced(&mut self, files: &[ProducedFile]) {
        self.draft.receipt.produced = files.to_vec();
    }

    pub fn set_spend(&mut self, spend: Spend) {
        self.draft.receipt.spend = spend.known;
        self.draft.receipt.spend_incomplete = spend.is_incomplete;
    }

    /// Lists the relayed calls and their totals. Where output may not be shown only the totals are
    /// kept, because the gate chooses the paths and the models' names.
    pub fn set_calls(&mut self, calls: &[Call]) {
        let mut reporter = CallReporter::new(&self.filter);
        let models = reporter.models(calls, self.visibility.shows(AFTER_STEPS));
        let listed = calls.iter().take(MOST_LISTED_CALLS);
        let reports = listed.map(|call| reporter.report(call)).collect();

        self.draft.receipt.models = models;
        if calls.is_empty() {
            return;
        }
        match self.visibility.for_step(AFTER_STEPS) {
            StepVisibility::Withheld(why) => self.withhold("calls", why),
            StepVisibility::DigestOnly => self.withhold("calls", SUMMARY_ONLY),
            StepVisibility::Redacted => {
                self.draft.receipt.calls = reports;
                if calls.len() > MOST_LISTED_CALLS {
                    let reason = format!(
                        "cut: the first {MOST_LISTED_CALLS} of {} are listed; the totals count all",
                        calls.len()
                    );
                    self.withhold("calls", &reason);
                }
            }
        }
    }

    pub fn set_caveats(&mut self, templates: &[String]) {
        self.draft.receipt.caveats = templates
            .iter()
            .map(|template| self.filter.template(template))
            .collect();
    }

    /// Lists the processes that outlived their step.
    pub fn set_leaked<'n>(&mut self, names: impl Iterator<Item = &'n String>) {
        self.draft.receipt.leaked = names
            .map(|name| self.filter.text(self.shown_or(name, "withheld")))
            .collect();
    }

    pub fn add_tool_versions(&mut self, versions: &Variables) {
        // Probes run before the first step, so they may print a secret that is unknown there.
        let may_hold_secret = self.visibility.may_hold_unknown_secret(0);
        for (tool, version) in versions {
            let is_number = version.chars().all(|c| c.is_ascii_digit() || c == '.');
            if is_number || !may_hold_secret {
                let version = self.filter.text(version);
                self.draft.receipt.tools.insert(tool.clone(), version);
            }
        }
    }

    /// Adds what a person said and attached, and gives the receipt their outcome.
    pub fn set_attestation(&mut self, attested: &RawAttestation, checklist: &[String]) {
        for (index, (name, content)) in attested.attachments.iter().enumerate() {
            self.add_file("attachments", name, &format!("file-{}", index + 1), content);
        }

        let filter = &self.filter;
        let items = checklist
            .iter()
            .zip(&attested.answers)
            .map(|(template, answer)| ChecklistItem {
                text: filter.template(template),
                outcome: Some(answer.outcome),
                note: answer.note.as_ref().map(|note| filter.text(note)),
            });
        let attestation = Attestation {
            by: filter.text(&attested.by),
            note: attested.note.as_ref().map(|note| filter.text(note)),
            items: items.collect(),
        };

        let receipt = &mut self.draft.receipt;
        receipt.outcome = attested.outcome;
        receipt.reason = if attested.outcome == Outcome::Pass {
            None
        } else {
            let message = attested_message(&attestation, attested.outcome);
            Some(Reason::new(ReasonKind::Attested, filter.text(&message)))
        };
        receipt.by = attestation.by.clone();
        receipt.attestation = Some(attestation);
    }

    /// Gives the receipt the outcome of `problem`. Its `step`, if any, must have been added.
    pub fn set_problem(&mut self, problem: &Problem, step: Option<usize>) {
        let mut reason = self.filter.reason(problem, step.unwrap_or(AFTER_STEPS));
        if let Some(index) = step {
            reason.step = Some(self.draft.receipt.steps[index].name.clone());
            self.draft.receipt.failure = self.failure_excerpt(problem, index);
        }
        self.draft.receipt.outcome = problem.outcome();
        self.draft.receipt.reason = Some(reason);
    }

    /// Sets the receipt's `finished` and `after`, and gives up the draft.
    pub fn finish(mut self, finished: DateTime<Utc>, after: Option<DateTime<Utc>>) -> ReceiptDraft {
        self.draft.receipt.finished = finished;
        self.draft.receipt.after = after;
        self.draft
    }

    /// Returns `text`, which comes from the gate but from no one step, if such text may be shown.
    fn shown_or<'t>(&self, text: &'t str, replacement: &'t str) -> &'t str {
        if self.visibility.shows(AFTER_STEPS) {
            text
        } else {
            replacement
        }
    }

    /// Adds a file that `step` produced, or lists it as withheld. Returns its path if it was added.
    fn add_content(
        &mut self,
        step: usize,
        path: &str,
        content: Redacted<Vec<u8>>,
    ) -> Option<String> {
        match self.visibility.for_step(step) {
            StepVisibility::Redacted => Some(self.draft.add(&self.filter.text(path), content)),
            StepVisibility::DigestOnly => {
                self.draft.receipt.withheld.push(Withheld {
                    path: self.filter.text(path),
                    reason: Redacted::fixed(SUMMARY_ONLY),
                    sha256: Some(digest(&content)),
                });
                None
            }
            StepVisibility::Withheld(why) => {
                self.withhold(path, why);
                None
            }
        }
    }

    fn add_logs(&mut self, run: &StepRun, file_stem: &str) -> io::Result<Vec<NamedFile>> {
        let mut logs = Vec::new();
        // A terminal's raw output can hold a secret in pieces that only its screens put together.
        if run.step.terminal.is_none()
            && let Some(process) = &run.process
        {
            for (stream, text) in [("stdout", process.stdout()), ("stderr", process.stderr())] {
                if text.is_empty() {
                    continue;
                }
                let path = format!("{file_stem}.{stream}.log");
                if let Some(path) = self.add_log(run.index, &path, &text)? {
                    let name = Redacted::fixed(stream);
                    logs.push(NamedFile { name, path });
                }
            }
        }
        Ok(logs)
    }

    fn add_log(&mut self, step: usize, path: &str, text: &Text) -> io::Result<Option<String>> {
        let length = text.len();
        let masked = &mut self.draft.receipt.masked;
        if length <= LOG_LIMIT {
            let content = text.redact(0..length, self.redactor, masked)?;
            return Ok(self.add_content(step, path, content));
        }

        let (head_end, tail_start) = text.head_and_tail(LOG_END_BYTES)?;
        let mut content = text.redact(0..head_end, self.redactor, masked)?;
        let cut_at = content.len();
        content.append(text.redact(tail_start..length, self.redactor, masked)?);
        let added = self.add_content(step, path, content);
        if let Some(path) = &added {
            // The gap is rounded, because the exact size could reveal a masked secret's length.
            let gap = (tail_start - head_end) >> 20;
            let reason = format!(
                "cut: about {gap} MiB are left out after byte {cut_at} of this log, which keeps the head and the tail"
            );
            self.withhold(path, &reason);
        }
        Ok(added)
    }

    fn add_screens(&mut self, run: &StepRun, file_stem: &str) -> Vec<NamedFile> {
        let mut snapshots = Vec::new();
        for (name, screen) in &run.screens {
            let content = screen.redacted(self.redactor, &mut self.draft.receipt.masked);
            let path = format!("{file_stem}.screen-{}.txt", slug(name));
            if let Some(path) = self.add_content(run.index, &path, content.into()) {
                let name = self.filter.text(name);
                snapshots.push(NamedFile { name, path });
            }
        }
        snapshots
    }

    /// Reports the step's findings, and as skipped the expectations that it never came to.
    fn expectation_reports(&self, run: &StepRun) -> Vec<ExpectationReport> {
        let mut reports = Vec::new();
        for finding in &run.findings {
            reports.push(self.filter.finding(finding, run.index));
        }
        if !run.was_checked {
            for expected in &run.step.expect {
                let skipped = Finding::skipped("expect", as_written(expected));
                reports.push(self.filter.finding(&skipped, run.index));
            }
        }
        reports
    }

    /// Quotes the end of the failed step's output, and the passage that failed a check if that lies
    /// elsewhere.
    fn failure_excerpt(&self, problem: &Problem, step: usize) -> Option<Redacted<String>> {
        let end_of_output = self.end_of_output(step).unwrap_or_default();
        let mut parts = vec![end_of_output.clone()];
        if problem.kind == ReasonKind::Expectation
            && let Some(sample) = &problem.sample
            && sample.quotes_step_output()
            && let Some(passage) = self.filter.excerpt(sample, step)
            && !end_of_output.contains(passage.trim_matches('…'))
        {
            parts.push(passage.into_inner());
        }
        parts.retain(|part| !part.trim().is_empty());
        if parts.is_empty() {
            return None;
        }
        Some(self.redactor.composed(&parts.join("\n")))
    }

    /// Returns the end of what the failed step printed or showed, as far as that was published.
    fn end_of_output(&self, failed_step: usize) -> Option<String> {
        let mut reports = self.draft.receipt.steps.iter().enumerate();
        let (_, report) = reports.find(|(index, report)| {
            let has_output = !report.logs.is_empty() || !report.snapshots.is_empty();
            // An `await` step has no output of its own, so its background step stands in.
            let is_relevant = *index == failed_step || report.background;
            report.reason.is_some() && has_output && is_relevant
        })?;

        let mut ends = Vec::new();
        for file in report.logs.iter().chain(report.snapshots.last()) {
            if let Some(content) = self.draft.content(&file.path) {
                let window = &content[content.len().saturating_sub(FAILURE_WINDOW)..];
                let end = self.filter.with_short_paths(&plain(window));
                ends.push(cut::tail(end.trim_end(), FAILURE_BYTES));
            }
        }
        Some(ends.join("\n"))
    }
}

fn step_outcome(run: &StepRun) -> Outcome {
    let is_fully_checked = run.was_checked || run.step.expect.is_empty();
    match &run.problem {
        Some(problem) => problem.outcome(),
        None if run.started.is_some() && is_fully_checked => Outcome::Pass,
        None => Outcome::Skipped,
    }
}

/// Explains a person's outcome by their note, or else by the first item that had this outcome.
fn attested_message(attestation: &Attestation, outcome: Outcome) -> String {
    if let Some(note) = &attestation.note {
        return note.to_string();
    }
    let mut items = attestation.items.iter();
    let Some(item) = items.find(|item| item.outcome == Some(outcome)) else {
        return format!("attested by {}", attestation.by);
    };
    match &item.note {
        Some(note) => format!("{}: {note}", item.text),
        None => item.text.to_string(),
    }
}

/// Lists the keys that the config gives an expectation, as `key = value`.
fn as_written(expected: &Expectation) -> String {
    let json = serde_json::json!(expected);
    let mut keys = Vec::new();
    for (key, value) in json.as_object().into_iter().flatten() {
        let value = value.to_string();
        let is_unset = matches!(value.as_str(), "null" | "false" | "[]");
        if !is_unset {
            keys.push(format!("{key} = {value}"));
        }
    }
    keys.join(", ")
}
