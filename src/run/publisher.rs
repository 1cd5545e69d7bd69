//! The one way into a receipt for what a gate or a person produced. It is taken when the lane has
//! ended: text is redacted with all of the lane's secrets, or withheld as its visibility says.

use std::io;

use secrecy::ExposeSecret;

use super::launcher::slug;
use super::problem::Problem;
use super::step::StepRun;
use super::values::Values;
use super::visibility::{END, Shown, Visibility};
use crate::config::Expectation;
use crate::evidence::receipt::{
    CriterionReport, Draft, ExpectationReport, FailedTest, JudgeUsage, NamedFile, Outcome, Reason,
    ReasonKind, StepReport, TestResults, Withheld, digest,
};
use crate::expect::{CountedTests, FailedCase, Finding};
use crate::redact::{Redacted, Redactor};
use crate::support::cut;
use crate::support::template::{self, Variables};
use crate::support::text::{Sample, Text, plain};
use crate::sys::process::{Ending, Process};

/// A longer log keeps only its head and its tail.
const LOG_LIMIT: u64 = 16 << 20;
const LOG_PART: u64 = 2 << 20;
/// For each stream.
const FAILURE_BYTES: usize = 1500;
const MESSAGE_BYTES: usize = 2000;
const SUMMARY: &str = "publish = \"summary\"";

pub struct Publisher<'a> {
    pub draft: Draft,
    pub redactor: &'a Redactor,
    pub visibility: &'a Visibility,
    shown: Variables,
}

impl<'a> Publisher<'a> {
    pub fn new(
        draft: Draft,
        redactor: &'a Redactor,
        visibility: &'a Visibility,
        values: &Values,
    ) -> Self {
        let shown = values.shown(redactor, |step| visibility.shows(step));
        Self {
            draft,
            redactor,
            visibility,
            shown,
        }
    }

    /// A name, a note or a message. Such text may be a cut of something longer, so short pieces
    /// of a secret are masked too.
    pub fn text(&self, text: &str) -> Redacted<String> {
        self.redactor.screen(text, &mut Default::default())
    }

    /// A template of the config, filled in with what may be shown of the lane's values.
    pub fn template(&self, source: &str) -> Redacted<String> {
        self.text(&template::render(source, &self.shown).unwrap_or(source.to_owned()))
    }

    pub fn withhold(&mut self, path: &str, reason: &str) {
        self.draft.withhold(self.text(path), self.text(reason));
    }

    /// Adds a step's file, or what may be said of it. Gives its path if it is published.
    fn add(&mut self, step: usize, path: &str, content: Redacted<Vec<u8>>) -> Option<String> {
        match self.visibility.of(step) {
            Shown::Redacted => return Some(self.draft.add(&self.text(path), content)),
            Shown::Nothing(why) => self.withhold(path, why),
            Shown::Digest => {
                let path = self.text(path);
                let reason = Redacted::fixed(SUMMARY);
                let sha256 = Some(digest(&content));
                self.draft.receipt.withheld.push(Withheld {
                    path,
                    reason,
                    sha256,
                });
            }
        }
        None
    }

    /// A collected or attached file. `alias` stands for its name where output may not be shown.
    pub fn add_file(&mut self, folder: &str, name: &str, alias: &str, content: &[u8]) {
        let inspected = self
            .redactor
            .file(name, content, &mut self.draft.receipt.masked);
        for (path, reason) in inspected.withheld {
            self.withhold_file(&path, alias, &reason);
        }
        if let Some(content) = inspected.content {
            let name = if self.visibility.shows(END) {
                name
            } else {
                alias
            };
            self.add(END, &format!("{folder}/{name}"), content);
        }
    }

    pub fn withhold_file(&mut self, name: &str, alias: &str, reason: &str) {
        self.withhold(
            if self.visibility.shows(END) {
                name
            } else {
                alias
            },
            reason,
        );
    }

    pub fn add_captures(&mut self, values: &Values) {
        for (name, captured) in values.captured.iter().filter(|(_, c)| !c.is_secret) {
            match self.visibility.of(captured.step) {
                Shown::Nothing(why) => self.withhold(&format!("capture {name}"), why),
                Shown::Digest => self.withhold(&format!("capture {name}"), SUMMARY),
                Shown::Redacted => {
                    let receipt = &mut self.draft.receipt;
                    let value = captured.value.as_ref().map(ExposeSecret::expose_secret);
                    let value = value.map(|value| self.redactor.screen(value, &mut receipt.masked));
                    receipt.captures.insert(name.clone(), value);
                }
            }
        }
    }

    pub fn add_step(&mut self, run: &StepRun) -> io::Result<()> {
        let step = run.step;
        let index = run.index;
        let name = self.template(&run.name());
        let stem = format!(
            "steps/{:02}-{}",
            index + 1,
            slug(step.name.as_ref().map_or("run", |_| &name))
        );
        let mut logs = Vec::new();
        let mut snapshots = Vec::new();
        // What a terminal drew can hold a secret in pieces that only its screens put together.
        if let Some(process) = run.process.as_ref().filter(|_| step.terminal.is_none()) {
            let streams = [("stdout", process.stdout()), ("stderr", process.stderr())];
            for (stream, text) in streams.into_iter().filter(|(_, text)| !text.is_empty()) {
                let path = self.add_log(index, &format!("{stem}.{stream}.log"), &text)?;
                logs.extend(path.map(|path| NamedFile {
                    name: Redacted::fixed(stream),
                    path,
                }));
            }
        }
        for (name, screen) in &run.screens {
            let content = screen.redacted(self.redactor, &mut self.draft.receipt.masked);
            let path = self.add(
                index,
                &format!("{stem}.screen-{}.txt", slug(name)),
                content.into(),
            );
            snapshots.extend(path.map(|path| NamedFile {
                name: self.text(name),
                path,
            }));
        }
        let unchecked = step.expect.iter().filter(|_| !run.was_checked);
        let unchecked: Vec<_> = unchecked
            .map(|expected| Finding::skipped("expect", spelled(expected)))
            .collect();
        let findings = run.findings.iter().chain(&unchecked);
        let ending = run.process.as_ref().and_then(Process::ending);
        let report = StepReport {
            name,
            trial: None,
            command: step
                .run
                .as_ref()
                .map(|run| self.redactor.composed(&run.items().join(" "))),
            outcome: match (&run.problem, run.started) {
                (Some(problem), _) => problem.outcome(),
                (None, Some(_)) if run.was_checked || step.expect.is_empty() => Outcome::Pass,
                (None, _) => Outcome::Skipped,
            },
            reason: run
                .problem
                .as_ref()
                .map(|problem| self.reason(problem, index)),
            teardown: step.always,
            background: step.background,
            started: run.started,
            finished: run.finished,
            attempts: run.tries,
            exit_code: ending.and_then(Ending::code),
            signal: ending.and_then(Ending::signal),
            logs,
            snapshots,
            expectations: findings
                .map(|finding| self.expectation(finding, index))
                .collect(),
        };
        self.draft.receipt.steps.push(report);
        let usage = &mut self.draft.receipt.judge_usage;
        *usage = JudgeUsage::total(usage.iter().chain(&run.judge_usage).copied());
        if let Some(model) = &run.judge {
            self.draft.receipt.judge = Some(self.text(model));
        }
        Ok(())
    }

    fn add_log(&mut self, step: usize, path: &str, text: &Text) -> io::Result<Option<String>> {
        let length = text.len();
        let masked = &mut self.draft.receipt.masked;
        if length <= LOG_LIMIT {
            let content = text.redact(0..length, self.redactor, masked)?;
            return Ok(self.add(step, path, content));
        }
        let (head, tail) = text.head_and_tail(LOG_PART)?;
        let mut content = text.redact(0..head, self.redactor, masked)?;
        let joint = content.len();
        content.append(text.redact(tail..length, self.redactor, masked)?);
        let path = self.add(step, path, content);
        if let Some(path) = &path {
            // Rounded, since the exact size beside the masked one would tell a secret's length.
            let gap = (tail - head) >> 20;
            self.withhold(path, &format!("cut: about {gap} MiB are left out after byte {joint} of this log, which keeps the head and the tail"));
        }
        Ok(path)
    }

    fn expectation(&self, finding: &Finding, step: usize) -> ExpectationReport {
        let quoted = |text: &String| {
            self.visibility
                .shows(step)
                .then(|| self.message(text, None, step))
        };
        let criteria = finding.criteria.iter().map(|criterion| CriterionReport {
            text: self.message(&criterion.text, None, step),
            met: criterion.met,
            reason: quoted(&criterion.reason).unwrap_or_default(),
            quote: criterion.quote.as_ref().and_then(quoted),
        });
        ExpectationReport {
            kind: finding.kind.to_owned(),
            outcome: finding.outcome,
            wanted: self.message(&finding.wanted, None, step),
            found: self.message(
                &finding.observed.found,
                finding.observed.sample.as_ref(),
                step,
            ),
            criteria: criteria.collect(),
            tests: finding
                .observed
                .tests
                .as_ref()
                .map(|tests| self.tests(tests, step)),
        }
    }

    fn tests(&self, tests: &CountedTests, step: usize) -> TestResults {
        let failed = |case: &FailedCase| {
            Some(FailedTest {
                name: self.excerpt(&case.name, step)?,
                group: case
                    .group
                    .as_ref()
                    .and_then(|group| self.excerpt(group, step)),
                message: self.excerpt(&case.message, step)?,
                known: case.is_known,
            })
        };
        TestResults {
            totals: tests.totals,
            failures: tests.failures.iter().filter_map(failed).collect(),
        }
    }

    /// Gives the receipt the outcome of this problem. The steps must have been added.
    pub fn decide(&mut self, problem: &Problem, step: Option<usize>) {
        let name = step.map(|index| self.draft.receipt.steps[index].name.clone());
        let reason = Reason {
            step: name,
            ..self.reason(problem, step.unwrap_or(END))
        };
        let failure = step.and_then(|index| self.failure(problem, index));
        let receipt = &mut self.draft.receipt;
        (receipt.outcome, receipt.reason, receipt.failure) =
            (problem.outcome(), Some(reason), failure);
    }

    fn reason(&self, problem: &Problem, step: usize) -> Reason {
        let sample = problem.sample.as_ref();
        let line = sample.filter(|_| problem.rule.is_some());
        let message = match self.visibility.of(step) {
            Shown::Nothing(why) => {
                format!("{}; the output is withheld, since {why}", problem.message)
            }
            _ => problem.message.clone(),
        };
        Reason {
            rule: problem.rule.as_ref().map(|rule| self.text(rule)),
            line: line.and_then(|line| self.excerpt(line, step)),
            ..Reason::new(problem.kind, self.message(&message, sample, step))
        }
    }

    fn message(&self, text: &str, sample: Option<&Sample>, step: usize) -> Redacted<String> {
        let text = cut::head(&self.text(text), MESSAGE_BYTES);
        self.redactor.composed(
            &match sample.and_then(|sample| self.excerpt(sample, step)) {
                Some(excerpt) if !excerpt.is_empty() => format!("{text}: {excerpt}"),
                _ => text,
            },
        )
    }

    fn excerpt(&self, sample: &Sample, step: usize) -> Option<Redacted<String>> {
        self.visibility
            .shows(step)
            .then(|| self.text(&sample.show(self.redactor)))
    }

    /// The end of the deciding step's output, and the passage that failed a check if it lies elsewhere.
    fn failure(&self, problem: &Problem, deciding: usize) -> Option<Redacted<String>> {
        let end = self.end_of_output(deciding).unwrap_or_default();
        let passage = problem
            .sample
            .as_ref()
            .filter(|sample| problem.kind == ReasonKind::Expectation && sample.is_passage())
            .and_then(|sample| self.excerpt(sample, deciding))
            .filter(|passage| !end.contains(passage.trim_matches('…')));
        let parts = [end, passage.unwrap_or_default().into_inner()];
        let failure: Vec<_> = parts
            .into_iter()
            .filter(|part| !part.trim().is_empty())
            .collect();
        (!failure.is_empty()).then(|| self.redactor.composed(&failure.join("\n")))
    }

    /// The end of what the deciding step printed or showed, as far as that was published.
    fn end_of_output(&self, deciding: usize) -> Option<String> {
        let steps = self.draft.receipt.steps.iter().enumerate();
        let mut failed = steps.filter(|(_, step)| {
            step.reason.is_some() && !(step.logs.is_empty() && step.snapshots.is_empty())
        });
        // An `await` has no output of its own; the step that it awaited has.
        let (_, step) = failed.find(|(index, step)| *index == deciding || step.background)?;
        let files = step.logs.iter().chain(step.snapshots.last());
        let ends = files
            .filter_map(|file| self.draft.content(&file.path))
            .map(|content| {
                let end = &content[content.len().saturating_sub(64 << 10)..];
                cut::tail(plain(end).trim_end(), FAILURE_BYTES)
            });
        Some(Vec::from_iter(ends).join("\n"))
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
