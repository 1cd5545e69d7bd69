//! Builds a lane's receipt. Raw output enters it only here, through the redactor, once the lane
//! has ended and all of its secrets are known.

use std::io;

use chrono::Utc;

use super::attempt::Attempt;
use super::expect::Finding;
use super::problem::Problem;
use super::process::Ending;
use super::provenance::Tested;
use super::stage::slug;
use super::step::Performance;
use super::text::{Sample, Text, first, last, plain};
use super::{Finished, Session, Testimony, collect, progress};
use crate::config::{Expectation, Form};
use crate::error::{Cause, Result};
use crate::plan::{Lane, Planned};
use crate::receipt::{
    Draft, ExpectationReport, Host, NamedFile, Outcome, RECEIPT_VERSION, Reason, ReasonKind,
    Receipt, StepReport, WorkflowRun,
};
use crate::redact::Redactor;
use crate::{console, report, template};

/// A longer log keeps only its head and its tail.
const LOG_LIMIT: u64 = 16 << 20;
const LOG_PART: u64 = 2 << 20;
const FAILURE_CHARACTERS: usize = 1500;
const MESSAGE_CHARACTERS: usize = 2000;
const LISTED: usize = 20;

pub struct Evidence<'a> {
    session: &'a Session<'a>,
    lane: &'a Lane,
    draft: Draft,
    /// The first thing that went wrong, and the step that it happened in.
    problem: Option<(Problem, Option<String>)>,
    testimony: Option<Testimony>,
}

impl<'a> Evidence<'a> {
    pub fn new(session: &'a Session, planned: &Planned<'a>) -> Self {
        let (lane, settings) = (planned.lane, &planned.lane.settings);
        let variables = lane.axes.iter().chain(&lane.vars).chain(&planned.set);
        let receipt = Receipt {
            version: RECEIPT_VERSION,
            id: crate::receipt::random_id(),
            lane: lane.id.clone(),
            outcome: Outcome::Pass,
            reason: None,
            failure: None,
            gate: lane.gate.clone(),
            axes: lane.axes.clone(),
            description: settings.description.clone(),
            policy: lane.policy(),
            publish: settings.publish.unwrap_or_default(),
            caveats: Vec::new(),
            commit: String::new(),
            fingerprint: String::new(),
            dirty: false,
            uncommitted: Vec::new(),
            started: Utc::now(),
            finished: Utc::now(),
            by: session.user.clone(),
            host: Host::current(),
            pretag: env!("CARGO_PKG_VERSION").to_owned(),
            workflow: WorkflowRun::current(),
            tools: Default::default(),
            variables: variables.map(|(k, v)| (k.clone(), v.clone())).collect(),
            set: planned.set.clone(),
            captures: Default::default(),
            vars: Default::default(),
            attestation: None,
            judge: None,
            steps: Vec::new(),
            leaked: Vec::new(),
            masked: Default::default(),
            withheld: Vec::new(),
            files: Default::default(),
        };
        let mut evidence = Self {
            session,
            lane,
            draft: Draft::new(receipt),
            problem: None,
            testimony: None,
        };
        evidence.tested(session.provenance.at_start(lane));
        evidence.caveats(
            &lane
                .variables()
                .into_iter()
                .chain(planned.set.clone())
                .collect(),
        );
        evidence
    }

    pub fn draft(&self) -> &Draft {
        &self.draft
    }

    pub fn tested(&mut self, tested: Tested) {
        let receipt = &mut self.draft.receipt;
        (receipt.commit, receipt.fingerprint, receipt.vars) =
            (tested.commit, tested.fingerprint, tested.vars);
        receipt.dirty = !tested.uncommitted.is_empty();
        receipt.uncommitted = tested.uncommitted.into_iter().take(LISTED).collect();
    }

    pub fn tool(&mut self, name: &str, version: Option<String>) {
        self.draft
            .receipt
            .tools
            .extend(version.map(|version| (name.to_owned(), version)));
    }

    pub fn attest(&mut self, testimony: Testimony) {
        self.testimony = Some(testimony);
    }

    pub fn decide(&mut self, problem: Problem) {
        if !self.is_decided() {
            self.problem = Some((problem, None));
        }
    }

    pub fn decide_by(&mut self, attempt: &Attempt) {
        if let Some(problem) = attempt.problem.as_ref().filter(|_| !self.is_decided()) {
            self.problem = Some((problem.clone(), Some(attempt.name.clone())));
        }
    }

    /// Whether the lane can no longer pass.
    pub fn is_decided(&self) -> bool {
        self.problem.is_some()
            || self
                .testimony
                .as_ref()
                .is_some_and(|said| said.outcome != Outcome::Pass)
    }

    /// Takes in the steps, their logs and the collected files.
    pub fn gather(&mut self, performance: &Performance, leaked: Vec<String>) -> Result<()> {
        let redactor = console::redactor();
        self.caveats(&performance.stage.variables);
        for (index, attempt) in performance.attempts.iter().enumerate() {
            let report = self.step(index, attempt, &redactor);
            let report =
                report.or_internal(|| format!("cannot read the output of {}", self.lane.id))?;
            let receipt = &mut self.draft.receipt;
            receipt.steps.push(report);
            receipt.judge = attempt.judge.clone().or(receipt.judge.take());
            for (name, value) in &attempt.captures {
                let value = value
                    .as_ref()
                    .map(|value| redactor.text(value).into_inner());
                receipt.captures.insert(name.clone(), value);
            }
        }
        self.draft.receipt.leaked = leaked.into_iter().take(LISTED).collect();
        collect::files(&mut self.draft, &performance.stage, &redactor);
        Ok(())
    }

    pub fn publish(mut self) -> Result<Finished> {
        let redactor = console::redactor();
        let mut spent = Vec::new();
        if let Some(testimony) = self.testimony.take() {
            self.take_in(testimony, &redactor);
        }
        if let Some((problem, step)) = self.problem.take() {
            if matches!(problem.kind, ReasonKind::Auth | ReasonKind::Quota) {
                spent.clone_from(&problem.secrets);
            }
            let step = step.map(|name| redactor.text(&name).into_inner());
            let failure = step.as_ref().and_then(|name| self.failure(name));
            let reason = Reason {
                step,
                ..self.reason(&problem, &redactor)
            };
            let receipt = &mut self.draft.receipt;
            (receipt.outcome, receipt.reason, receipt.failure) =
                (problem.outcome(), Some(reason), failure);
        }
        if !self.lane.publishes_output() {
            self.draft.keep_digests_only();
        }
        let receipt = &mut self.draft.receipt;
        let values = receipt
            .variables
            .values_mut()
            .chain(receipt.set.values_mut());
        for value in values.chain(&mut receipt.caveats) {
            *value = redactor.text(value).into_inner();
        }
        receipt.finished = Utc::now();
        let (receipt, path) =
            self.draft
                .publish(&self.session.receipts, &redactor, report::page)?;
        progress::announce(&receipt);
        Ok(Finished {
            receipt,
            path,
            spent,
        })
    }

    fn caveats(&mut self, variables: &template::Variables) {
        let render = |text: &String| template::render(text, variables).unwrap_or(text.clone());
        self.draft.receipt.caveats = self.lane.settings.caveats.iter().map(render).collect();
    }

    fn take_in(&mut self, testimony: Testimony, redactor: &Redactor) {
        let Testimony {
            outcome,
            mut attestation,
            attachments,
        } = testimony;
        let items = attestation
            .items
            .iter_mut()
            .flat_map(|item| item.note.iter_mut().chain([&mut item.text]));
        for text in items.chain(&mut attestation.note) {
            *text = redactor.text(text).into_inner();
        }
        for (name, content) in attachments.iter() {
            collect::add(&mut self.draft, "attachments", name, content, redactor);
        }
        let receipt = &mut self.draft.receipt;
        let item = attestation
            .items
            .iter()
            .find(|item| item.outcome == Some(outcome));
        let item = item.map(|item| {
            item.note
                .iter()
                .fold(item.text.clone(), |text, note| format!("{text}: {note}"))
        });
        let message = attestation
            .note
            .clone()
            .or(item)
            .unwrap_or(format!("attested by {}", attestation.by));
        receipt.outcome = outcome;
        receipt.reason =
            (outcome != Outcome::Pass).then(|| Reason::new(ReasonKind::Attested, message));
        receipt.by.clone_from(&attestation.by);
        receipt.attestation = Some(attestation);
    }

    fn step(
        &mut self,
        index: usize,
        attempt: &Attempt,
        redactor: &Redactor,
    ) -> io::Result<StepReport> {
        let (step, name) = (attempt.step, redactor.text(&attempt.name).into_inner());
        let stem = format!(
            "steps/{:02}-{}",
            index + 1,
            slug(step.name.as_ref().map_or("run", |_| &name))
        );
        let mut logs = Vec::new();
        // What a terminal drew can hold a secret in pieces that only its screens put together.
        if let Some(process) = attempt.process.as_ref().filter(|_| step.terminal.is_none()) {
            for (stream, text) in [("stdout", process.stdout()), ("stderr", process.stderr())] {
                if !text.is_empty() {
                    let path = self.log(&format!("{stem}.{stream}.log"), &text, redactor)?;
                    logs.push(NamedFile {
                        name: stream.to_owned(),
                        path,
                    });
                }
            }
        }
        let snapshots = attempt.screens.iter().map(|(name, screen)| {
            let content = screen.redacted(redactor, &mut self.draft.receipt.masked);
            let path = self
                .draft
                .add(&format!("{stem}.screen-{}.txt", slug(name)), content.into());
            NamedFile {
                name: name.clone(),
                path,
            }
        });
        let snapshots = snapshots.collect();
        let unchecked = step.expect.iter().filter(|_| !attempt.was_checked);
        let unchecked: Vec<_> = unchecked
            .map(|expected| Finding::skipped("expect", spelled(expected)))
            .collect();
        let ending = attempt
            .process
            .as_ref()
            .and_then(|process| process.ending());
        Ok(StepReport {
            name,
            command: step.run.as_ref().map(|run| match run {
                Form::Short(script) => script.clone(),
                Form::Long(arguments) => arguments.join(" "),
            }),
            outcome: match (&attempt.problem, attempt.started) {
                (Some(problem), _) => problem.outcome(),
                (None, Some(_)) if attempt.was_checked || step.expect.is_empty() => Outcome::Pass,
                (None, _) => Outcome::Skipped,
            },
            reason: attempt
                .problem
                .as_ref()
                .map(|problem| self.reason(problem, redactor)),
            teardown: step.always,
            background: step.background,
            started: attempt.started,
            finished: attempt.finished,
            attempts: attempt.tries,
            exit_code: ending.and_then(Ending::code),
            signal: ending.and_then(Ending::signal),
            logs,
            snapshots,
            expectations: attempt
                .findings
                .iter()
                .chain(&unchecked)
                .map(|f| self.expectation(f, redactor))
                .collect(),
        })
    }

    fn log(&mut self, path: &str, text: &Text, redactor: &Redactor) -> io::Result<String> {
        let (length, masked) = (text.len(), &mut self.draft.receipt.masked);
        if length <= LOG_LIMIT {
            let content = text.redact(0..length, redactor, masked)?;
            return Ok(self.draft.add(path, content));
        }
        let (head, tail) = text.head_and_tail(LOG_PART)?;
        let mut content = text.redact(0..head, redactor, masked)?;
        let joint = content.len();
        content.append(text.redact(tail..length, redactor, masked)?);
        let path = self.draft.add(path, content);
        let cut = format!(
            "cut: {} of {length} bytes are left out after byte {joint} of this log, which keeps the head and the tail",
            tail - head
        );
        self.draft.withhold(&path, cut);
        Ok(path)
    }

    fn expectation(&self, finding: &Finding, redactor: &Redactor) -> ExpectationReport {
        let mut criteria = finding.criteria.clone();
        for criterion in &mut criteria {
            if !self.lane.publishes_output() {
                (criterion.reason, criterion.quote) = (String::new(), None);
            }
            let texts = [&mut criterion.text, &mut criterion.reason].into_iter();
            for text in texts.chain(&mut criterion.quote) {
                *text = self.message(text, None, redactor);
            }
        }
        ExpectationReport {
            kind: finding.kind.to_owned(),
            outcome: finding.outcome,
            wanted: self.message(&finding.wanted, None, redactor),
            found: self.message(
                &finding.observed.found,
                finding.observed.sample.as_ref(),
                redactor,
            ),
            criteria,
        }
    }

    fn reason(&self, problem: &Problem, redactor: &Redactor) -> Reason {
        let sample = problem.sample.as_ref();
        let line = sample.filter(|_| problem.rule.is_some() && self.lane.publishes_output());
        Reason {
            rule: problem.rule.clone(),
            line: line.map(|line| line.show(redactor)),
            ..Reason::new(
                problem.kind,
                self.message(&problem.message, sample, redactor),
            )
        }
    }

    fn message(&self, text: &str, sample: Option<&Sample>, redactor: &Redactor) -> String {
        let text = first(&redactor.text(text), MESSAGE_CHARACTERS);
        match sample
            .filter(|_| self.lane.publishes_output())
            .map(|sample| sample.show(redactor))
        {
            Some(sample) if !sample.is_empty() => format!("{text}: {sample}"),
            _ => text,
        }
    }

    /// The end of what the deciding step printed or showed.
    fn failure(&self, name: &str) -> Option<String> {
        let steps = self
            .draft
            .receipt
            .steps
            .iter()
            .filter(|step| step.reason.is_some());
        let has_output = |step: &&StepReport| !(step.logs.is_empty() && step.snapshots.is_empty());
        // An `await` has no output of its own; the step that it awaited has.
        let step = steps
            .clone()
            .filter(has_output)
            .find(|step| step.name == name || step.background)?;
        let files = step.logs.iter().chain(step.snapshots.last());
        let ends = files
            .filter_map(|file| self.draft.content(&file.path))
            .map(|content| {
                let end = &content[content.len().saturating_sub(64 << 10)..];
                last(plain(end).trim_end(), FAILURE_CHARACTERS)
            });
        let failure = ends.collect::<Vec<_>>().join("\n");
        Some(failure).filter(|failure| !failure.trim().is_empty() && self.lane.publishes_output())
    }
}

/// An expectation as the config spells it.
fn spelled(expected: &Expectation) -> String {
    let keys = serde_json::json!(expected);
    let keys = keys.as_object().into_iter().flatten();
    let set =
        keys.filter(|(_, value)| !["null", "false", "[]"].contains(&value.to_string().as_str()));
    set.map(|(key, value)| format!("{key} = {value}"))
        .collect::<Vec<_>>()
        .join(", ")
}
