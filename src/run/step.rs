//! What is known about one step, and the judgement of it.

use std::time::Duration;

use chrono::{DateTime, Utc};
use indexmap::IndexMap;

use super::blocked_patterns::{Examination, Rule};
use super::capture::{Miss, capture, secret_values, strays};
use super::failed_files::failed_files;
use super::launcher::Launcher;
use super::problem::Problem;
use super::rubric;
use super::spending;
use super::terminal::Screen;
use super::values::Captured;
use super::visibility::{END, Unlearnt};
use crate::config::{Exits, Expectation, OnFailure, Step, expression};
use crate::evidence::receipt::{JudgeUsage, Outcome, ReasonKind, Spend};
use crate::expect::{self, Baseline, Finding, Observed, Outputs};
use crate::sys::process::Limit;
use crate::sys::process::{Ending, Process};

use crate::support::cut;
use crate::support::template::Syntax;
use crate::support::text::{Text, TextStore};

/// Checking has a limit of its own: a command that ended just in time has not timed out.
const CHECKING: Duration = Duration::from_secs(600);

pub struct StepRun<'a> {
    pub step: &'a Step,
    pub index: usize,
    /// The first step that was still running when this one started; else this one.
    pub overlaps_from: usize,
    /// Whether its command was stopped before it had said all.
    pub was_cut_short: bool,
    pub started: Option<DateTime<Utc>>,
    pub finished: Option<DateTime<Utc>>,
    pub tries: u32,
    pub process: Option<Process>,
    /// For an `await`: the output of the background step.
    pub awaited: Option<Outputs>,
    /// Whether a later step has signalled this one.
    pub was_signalled: bool,
    pub screens: IndexMap<String, Screen>,
    /// For each of the step's `expect`, what `unchanged` compares with.
    pub baselines: Vec<Option<Baseline>>,
    pub findings: Vec<Finding>,
    /// Whether `expect` has been evaluated.
    pub was_checked: bool,

    /// What each try spent.
    pub spends: Vec<Spend>,
    /// Whether a try has begun whose spend has not been read.
    pub owes_spend: bool,
    /// The model that judged a rubric.
    pub judge: Option<String>,
    pub judge_usage: Vec<JudgeUsage>,
    pub problem: Option<Problem>,
}

impl<'a> StepRun<'a> {
    pub fn new(index: usize, step: &'a Step) -> Self {
        Self {
            step,
            index,
            overlaps_from: index,
            was_cut_short: false,
            started: None,
            finished: None,
            tries: 0,
            process: None,
            awaited: None,
            was_signalled: false,
            screens: IndexMap::new(),
            baselines: Vec::new(),
            findings: Vec::new(),
            was_checked: false,

            spends: Vec::new(),
            owes_spend: false,
            judge: None,
            judge_usage: Vec::new(),
            problem: None,
        }
    }

    /// A template, as the config spells it.
    pub fn name(&self) -> String {
        let given = self.step.name.as_ref().or(self.step.r#use.as_ref());
        given.cloned().unwrap_or(format!("step {}", self.index + 1))
    }

    /// Whether it is a background step that nothing has concluded yet.
    pub fn is_running(&self) -> bool {
        self.started.is_some() && self.finished.is_none()
    }

    pub fn retire(&mut self, store: &mut TextStore) {
        if let Some(process) = &mut self.process {
            process.retire(store);
        }
    }

    pub fn outputs(&self) -> Outputs {
        let Some(process) = &self.process else {
            return self.awaited.clone().unwrap_or_default();
        };
        let screens = self
            .screens
            .iter()
            .map(|(name, screen)| (name.clone(), screen.plain.clone()));
        Outputs {
            stdout: process.stdout(),
            stderr: process.stderr(),
            screen: self.screens.last().map(|(_, screen)| screen.plain.clone()),
            snapshots: screens.collect(),
        }
    }

    pub fn take_baselines(&mut self, launcher: &Launcher) -> Result<(), Problem> {
        if self
            .step
            .expect
            .iter()
            .any(|expected| expected.unchanged.is_some())
        {
            let expectations = self.step.expect.clone();
            let produced = launcher.step_output(Outputs::default());
            let take = move || {
                expectations
                    .iter()
                    .map(|e| Baseline::take(e, &produced))
                    .collect()
            };
            self.baselines = checking(launcher).race(take)?;
        }
        Ok(())
    }

    pub fn check_exit(&mut self, exits: &Exits, ending: Ending, was_signalled: bool) {
        let holds = match (exits, ending) {
            // A command that could not be run, or that crashed, has refused nothing.
            (Exits::Nonzero, _) if ending.is_abrupt() => was_signalled,
            (Exits::Nonzero, _) => ending != Ending::Code(0) && !ending.is_failure_to_start(),
            (Exits::Codes(codes), Ending::Code(code)) => {
                codes.iter().any(|c| i32::from(*c) == code)
            }
            (Exits::Codes(codes), Ending::Signal(n)) => {
                codes.iter().any(|c| i32::from(*c) == 128 + n)
            }
        };
        self.findings.push(Finding::new(
            "exit",
            exits.to_string(),
            Ok(Observed::new(holds, ending)),
        ));
    }

    /// Also done after a failure, so that teardown knows what to remove.
    pub fn take_captures(&mut self, launcher: &mut Launcher) -> Result<(), Problem> {
        self.learn_secrets(launcher);
        for (name, wanted) in &self.step.capture {
            let produced = launcher.step_output(self.outputs());
            let own = (name.clone(), wanted.clone());
            let (value, finding) =
                checking(launcher).race(move || capture(&own.0, &own.1, &produced))?;
            self.findings.push(finding);
            let captured = Captured {
                step: self.index,
                is_secret: wanted.secret,
                value: value.map(Into::into),
            };
            launcher.values.captured.insert(name.clone(), captured);
        }
        Ok(())
    }

    pub fn take_spend(&mut self, launcher: &Launcher) {
        if let (Some(source), true) = (&self.step.spend, std::mem::take(&mut self.owes_spend)) {
            let (spend, finding) = spending::read(
                self.step,
                source,
                self.outputs(),
                launcher,
                &checking(launcher),
            );
            self.spends.push(spend);
            self.findings.push(finding);
        }
    }

    /// Masks all that the step's secret captures match by now, or notes what must be withheld.
    pub fn learn_secrets(&self, launcher: &mut Launcher) {
        let has_output = self.process.is_some() || self.awaited.is_some();
        for (name, wanted) in self.step.capture.iter().filter(|(_, wanted)| wanted.secret) {
            let reads_files = wanted.files.is_some();
            if !reads_files && !has_output {
                continue;
            }
            let produced = launcher.step_output(self.outputs());
            let own = (name.clone(), wanted.clone());
            let found = checking(launcher).race(move || secret_values(&own.0, &own.1, &produced));
            let (secrets, miss) = found.unwrap_or((Vec::new(), Some(Miss::CutShort)));
            launcher.machine.secrets().learn(secrets);
            let was_taken = self.finished.is_some() && launcher.values.captured.contains_key(name);
            let miss = match miss {
                // A later step may have emptied or removed the file. What it held was judged then.
                None | Some(Miss::NoInput | Miss::NoMatch) if reads_files && was_taken => continue,
                Some(Miss::NoInput) if self.started.is_none() && reads_files => continue,
                _ if self.was_cut_short => Some(Miss::CutShort),
                miss => miss,
            };
            let Some(miss) = miss else {
                launcher.unlearnt.shift_remove(name);
                continue;
            };
            let is_absent = wanted.optional && matches!(miss, Miss::NoInput | Miss::NoMatch);
            let steps = match miss {
                _ if is_absent && !self.step.background => self.overlaps_from..=self.index,
                Miss::NoInput => self.overlaps_from..=END,
                // Any earlier step may have written the file, and printed the same.
                _ if reads_files => 0..=END,
                _ => self.overlaps_from..=END,
            };
            let why = format!(
                "it may hold the secret `{name}`, whose capture {}",
                miss.describe()
            );
            launcher
                .unlearnt
                .insert(name.clone(), Unlearnt { steps, why });
        }
    }

    /// Masks what the step's secret captures match in these texts, which are all the lane's output.
    pub fn learn_strays(&self, texts: &[Text], launcher: &Launcher) {
        for (name, wanted) in self.step.capture.iter().filter(|(_, wanted)| wanted.secret) {
            let own = (
                name.clone(),
                wanted.clone(),
                launcher.step_output(Outputs::default()),
                texts.to_vec(),
            );
            let found = checking(launcher).race(move || strays(&own.0, &own.1, &own.2, &own.3));
            launcher.machine.secrets().learn(found.unwrap_or_default());
        }
    }

    pub fn observe(
        &self,
        expectations: &[Expectation],
        launcher: &Launcher,
    ) -> Result<Vec<Finding>, Problem> {
        if expectations.is_empty() {
            return Ok(Vec::new());
        }
        let produced = launcher.step_output(self.outputs());
        let expectations = expectations.to_vec();
        let baselines = self.baselines.clone();
        Ok(checking(launcher).race(move || {
            let baseline = |index: usize| baselines.get(index)?.as_ref();
            let each = expectations.iter().enumerate();
            each.flat_map(|(index, e)| expect::evaluate(e, baseline(index), &produced))
                .collect()
        })?)
    }

    /// Evaluates `expect`, and asks the judge only if all else holds.
    pub fn check_expectations(&mut self, launcher: &mut Launcher) -> Result<(), Problem> {
        self.findings
            .extend(self.observe(&self.step.expect, launcher)?);
        self.was_checked = true;
        let mut verdict = self.first_failure();
        for expected in self.step.expect.iter().filter(|e| !e.rubric.is_empty()) {
            if verdict.is_err() {
                self.findings
                    .push(Finding::skipped("rubric", expected.rubric.join("; ")));
                continue;
            }
            launcher.learn_logins();
            self.learn_secrets(launcher);
            let judged = rubric::judge(
                expected,
                self.index,
                &launcher.step_output(self.outputs()),
                launcher,
            );
            verdict = judged
                .blocked
                .or(Problem::of(&judged.finding))
                .map_or(Ok(()), Err);
            self.judge = judged.model.or(self.judge.take());
            self.judge_usage.extend(judged.usage);
            self.findings.push(judged.finding);
        }
        verdict
    }

    pub fn first_failure(&self) -> Result<(), Problem> {
        self.findings
            .iter()
            .find_map(Problem::of)
            .map_or(Ok(()), Err)
    }

    /// Ends the step. A failure becomes a block where the output, or the config, says so.
    pub fn conclude(&mut self, result: Result<(), Problem>, launcher: &Launcher) {
        self.finished = Some(Utc::now());
        self.take_spend(launcher);
        self.problem = result.err().map(|problem| {
            if problem.outcome() != Outcome::Fail {
                return problem;
            }
            match self.signal(&problem, launcher) {
                Some(blocked) => {
                    let secrets = launcher
                        .secrets_of(self.step)
                        .map(|secret| secret.name.clone());
                    Problem {
                        secrets: secrets.collect(),
                        ..blocked
                    }
                }
                None if self.step.on_failure == OnFailure::Blocked => Problem {
                    kind: ReasonKind::Environment,
                    ..problem
                },
                None => problem,
            }
        });
    }

    fn signal(&self, problem: &Problem, launcher: &Launcher) -> Option<Problem> {
        // A model's verdict on a step that worked is about the product.
        if self.judge.is_some() {
            return None;
        }
        let settings = &launcher.lane.settings;
        let variables = launcher.values.real();
        let own = settings.signals.iter().filter_map(|signal| {
            let pattern = Syntax::Regex.render(&signal.matches, &variables).ok()?;
            Some(Rule {
                name: signal
                    .name
                    .clone()
                    .unwrap_or(cut::head(&signal.matches, 100)),
                kind: signal.kind,
                expression: expression(&pattern).ok()?,
                is_retry: false,
            })
        });
        let awaited = self
            .step
            .expect
            .iter()
            .flat_map(|e| [&e.contains, &e.equals])
            .flatten();
        let examination = Examination {
            own: &own.collect::<Vec<_>>(),
            built_in: settings.builtin_signals != Some(false),
            timed_out: problem.kind == ReasonKind::Timeout,
            awaited: &awaited
                .filter_map(|text| launcher.render(text).ok())
                .collect::<Vec<_>>(),
        };
        let Outputs {
            stdout,
            stderr,
            screen,
            ..
        } = self.outputs();
        let printed = match screen {
            Some(screen) => examination.of(&[launcher
                .machine
                .redactor()
                .screen(&screen, &mut Default::default())
                .as_str()
                .into()]),
            None => examination.of(&[stdout, stderr]),
        };
        if printed.is_some() || !self.was_checked {
            return printed;
        }
        let expectations = self.step.expect.clone();
        let began = launcher.began;
        let produced = launcher.step_output(self.outputs());
        let files = checking(launcher).race(move || failed_files(&expectations, &produced, began));
        examination.of_every(&files.ok()??)
    }
}

fn checking(launcher: &Launcher) -> Limit {
    Limit::for_teardown(&launcher.machine.cancel, CHECKING)
}
