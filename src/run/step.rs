//! Holds what one step did, and checks its exit, captures and expectations.

use std::ops::RangeInclusive;

use chrono::{DateTime, Utc};
use indexmap::IndexMap;

use super::call_diagnosis::{HOW_TO_REACH_RELAY, StepCalls};
use super::call_window::CallWindow;
use super::capture::take_capture;
use super::launcher::Launcher;
use super::problem::Problem;
use super::secret_capture::{self, CaptureMiss, CapturedSecrets};
use super::terminal::Screen;
use super::unheard::Unheard;
use super::variables::CapturedValue;
use super::visibility::{AFTER_STEPS, UnknownSecret};
use super::{diagnosis, rubric, spending};
use crate::config::{Capture, Exits, Expectation, OnFailure, Step};
use crate::evidence::receipt::{JudgeUsage, Outcome, ReasonKind, Spend};
use crate::expect::{self, Baseline, Finding, Observed, Outputs};
use crate::support::console;
use crate::support::text::{Text, TextStore};
use crate::sys::process::{Ending, Process, Stop};

/// The state of one step in one trial. Nothing in it is redacted.
pub struct StepRun<'a> {
    pub step: &'a Step,
    /// The step's position in the lane, from 0.
    pub index: usize,
    /// The first step that was still running when this one started, or else this step itself.
    pub overlaps_from: usize,
    pub started: Option<DateTime<Utc>>,
    pub finished: Option<DateTime<Utc>>,
    /// How often the step was tried. Only a step with `poll` is tried more than once.
    pub tries: u32,

    /// The command of the latest try.
    pub process: Option<Process>,
    /// For an `await` or a `listen` step, what it has read of the background step's output.
    pub awaited_output: Option<Outputs>,
    /// For a background step, where the next `listen` starts.
    pub unheard: Unheard,
    /// For a terminal step, its snapshots and its last screen.
    pub screens: IndexMap<String, Screen>,
    /// The relayed calls of the latest try.
    pub calls: CallWindow,
    /// Whether the command was stopped before it had printed everything.
    pub was_cut_short: bool,
    /// Whether a later step signalled this background step, or pretag stopped it at the lane's end.
    pub was_stopped_on_purpose: bool,

    /// What `unchanged` compares with, for each of the step's `expect`.
    baselines: Vec<Option<Baseline>>,
    pub findings: Vec<Finding>,
    /// Whether `expect` has been evaluated.
    pub was_checked: bool,

    /// What each try spent.
    pub spends: Vec<Spend>,
    /// Whether a try has begun whose spend has not been read.
    pub has_unread_spend: bool,
    /// The model that judged a rubric.
    pub judge_model: Option<String>,
    pub judge_usage: Vec<JudgeUsage>,

    /// Why the step did not pass.
    pub problem: Option<Problem>,
}

impl<'a> StepRun<'a> {
    pub fn new(index: usize, step: &'a Step) -> Self {
        Self {
            step,
            index,
            overlaps_from: index,
            started: None,
            finished: None,
            tries: 0,
            process: None,
            awaited_output: None,
            unheard: Unheard::default(),
            screens: IndexMap::new(),
            calls: CallWindow::default(),
            was_cut_short: false,
            was_stopped_on_purpose: false,
            baselines: Vec::new(),
            findings: Vec::new(),
            was_checked: false,
            spends: Vec::new(),
            has_unread_spend: false,
            judge_model: None,
            judge_usage: Vec::new(),
            problem: None,
        }
    }

    /// The step's name as the config spells it, with its variables not filled in.
    pub fn name_template(&self) -> String {
        match self.step.name.as_ref().or(self.step.r#use.as_ref()) {
            Some(name) => name.clone(),
            None => format!("step {}", self.index + 1),
        }
    }

    /// Whether the step has started and not finished. Only a background step stays so
    /// after its turn.
    pub fn is_running(&self) -> bool {
        self.started.is_some() && self.finished.is_none()
    }

    pub fn is_background_named(&self, name: &str) -> bool {
        self.step.background && self.step.name.as_deref() == Some(name)
    }

    pub fn begin_try(&mut self, launcher: &Launcher) {
        self.calls = launcher.open_call_window();
        self.tries += 1;
        self.has_unread_spend = true;
    }

    /// Returns how the step's command ended, if it has one and that has ended.
    pub fn poll(&mut self) -> Result<Option<Ending>, Stop> {
        match &mut self.process {
            Some(process) => process.poll(),
            None => Ok(None),
        }
    }

    /// Moves the output into `store` if the command has ended, which frees its open files.
    pub fn store_output(&mut self, store: &mut TextStore) {
        if let Some(process) = &mut self.process {
            process.release_descriptors(store);
        }
    }

    /// The output that the step's captures and expectations read.
    pub fn outputs(&self) -> Outputs {
        let Some(process) = &self.process else {
            return self.awaited_output.clone().unwrap_or_default();
        };
        Outputs {
            stdout: process.stdout(),
            stderr: process.stderr(),
            screen: self.screens.last().map(|(_, screen)| screen.plain.clone()),
            snapshots: self
                .screens
                .iter()
                .map(|(name, screen)| (name.clone(), screen.plain.clone()))
                .collect(),
            calls: self.calls.json().as_str().into(),
        }
    }

    /// Notes the state of the files that `unchanged` is about. Call it before the command starts.
    pub fn take_baselines(&mut self, launcher: &Launcher) -> Result<(), Problem> {
        let expectations = &self.step.expect;
        if expectations
            .iter()
            .all(|expected| expected.unchanged.is_none())
        {
            return Ok(());
        }
        let expectations = expectations.clone();
        let output = launcher.step_output(Outputs::default());
        self.baselines = launcher.check_limit().run_or_abandon(move || {
            expectations
                .iter()
                .map(|expected| Baseline::take(expected, &output))
                .collect()
        })?;
        Ok(())
    }

    /// Adds a finding on how the command ended. Without `allowed`, it must exit with 0.
    pub fn check_exit(&mut self, allowed: Option<&Exits>, ending: Ending) {
        let allowed = allowed.cloned().unwrap_or_default();
        let holds = match &allowed {
            // `nonzero` tests a refusal. A command that crashed, or could not start,
            // refused nothing.
            Exits::Nonzero if ending.is_abrupt() => self.was_stopped_on_purpose,
            Exits::Nonzero => ending != Ending::Code(0) && !ending.is_failure_to_start(),
            Exits::Codes(codes) => {
                let actual = match ending {
                    Ending::Code(code) => code,
                    // A shell reports a death by a signal as this code.
                    Ending::Signal(number) => 128 + number,
                };
                codes.iter().any(|code| i32::from(*code) == actual)
            }
        };
        let observed = Observed::new(holds, ending);
        self.findings
            .push(Finding::new("exit", allowed.to_string(), Ok(observed)));
    }

    /// Stores the step's captures as variables. Call it after a failure too, so that teardown
    /// knows what to remove.
    pub fn take_captures(&mut self, launcher: &mut Launcher) -> Result<(), Problem> {
        self.learn_secrets(launcher);
        for (name, capture) in &self.step.capture {
            let output = launcher.step_output(self.outputs());
            let (value, finding) = launcher.check_limit().run_or_abandon({
                let name = name.clone();
                let capture = capture.clone();
                move || take_capture(&name, &capture, &output)
            })?;
            self.findings.push(finding);
            let captured = CapturedValue {
                step: self.index,
                is_secret: capture.secret,
                value: value.map(Into::into),
            };
            launcher.variables.captured.insert(name.clone(), captured);
        }
        Ok(())
    }

    /// Reads what the latest try spent, unless that has been read already.
    pub fn read_spend(&mut self, launcher: &Launcher) {
        if self.has_unread_spend
            && let Some(source) = &self.step.spend
        {
            let (spend, finding) = spending::read(self.step, source, self.outputs(), launcher);
            self.spends.push(spend);
            self.findings.push(finding);
        }
        self.has_unread_spend = false;
    }

    fn secret_captures(&self) -> impl Iterator<Item = (&String, &Capture)> {
        self.step
            .capture
            .iter()
            .filter(|(_, capture)| capture.secret)
    }

    /// Teaches the redactor all that the step has announced, or its secret captures match, by now.
    /// Where a capture may have missed its secret, the output that could hold it is withheld.
    pub fn learn_secrets(&self, launcher: &mut Launcher) {
        self.learn_announced(launcher);
        let has_output = self.process.is_some() || self.awaited_output.is_some();
        for (name, capture) in self.secret_captures() {
            if has_output || capture.files.is_some() {
                self.learn_secret(name, capture, launcher);
            }
        }
    }

    fn learn_announced(&self, launcher: &Launcher) {
        let Some(process) = &self.process else {
            return;
        };
        for stream in [process.stdout(), process.stderr()] {
            // Output that cannot be read cannot be published either.
            launcher
                .machine
                .secrets()
                .learn(stream.announced_secrets().unwrap_or_default());
        }
    }

    fn learn_secret(&self, name: &str, capture: &Capture, launcher: &mut Launcher) {
        let output = launcher.step_output(self.outputs());
        let search = launcher.check_limit().run_or_abandon({
            let name = name.to_owned();
            let capture = capture.clone();
            move || secret_capture::find_all(&name, &capture, &output)
        });
        let CapturedSecrets { secrets, mut miss } = search.unwrap_or(CapturedSecrets {
            secrets: Vec::new(),
            miss: Some(CaptureMiss::CutShort),
        });
        launcher.machine.secrets().learn(secrets);

        if capture.files.is_some() {
            // A later step may have emptied or removed the file, so what was decided when the step
            // took the capture stands.
            let was_taken =
                self.finished.is_some() && launcher.variables.captured.contains_key(name);
            if was_taken && miss.is_none_or(CaptureMiss::found_nothing) {
                return;
            }
            // The step never started and its file does not exist, so there is no secret.
            if self.started.is_none() && miss == Some(CaptureMiss::NoInput) {
                return;
            }
        }
        if self.was_cut_short {
            miss = Some(CaptureMiss::CutShort);
        }

        let Some(miss) = miss else {
            launcher.missed_captures.shift_remove(name);
            return;
        };
        let unknown = UnknownSecret {
            steps: self.steps_to_withhold(capture, miss),
            why: format!("it may hold the secret `{name}`, whose capture {miss}"),
        };
        launcher.missed_captures.insert(name.to_owned(), unknown);
    }

    /// The steps whose output may hold the secret that `capture` missed.
    fn steps_to_withhold(&self, capture: &Capture, miss: CaptureMiss) -> RangeInclusive<usize> {
        if capture.optional && miss.found_nothing() && !self.step.background {
            self.overlaps_from..=self.index
        } else if capture.files.is_some() && miss != CaptureMiss::NoInput {
            // Any earlier step may have written the file, and printed the same text.
            0..=AFTER_STEPS
        } else {
            self.overlaps_from..=AFTER_STEPS
        }
    }

    /// Teaches the redactor what the step's secret captures match in the whole lane's output.
    pub fn learn_secrets_elsewhere(&self, lane_output: &[Text], launcher: &Launcher) {
        for (name, capture) in self.secret_captures() {
            let name = name.clone();
            let capture = capture.clone();
            let context = launcher.step_output(Outputs::default());
            let texts = lane_output.to_vec();
            let found = launcher.check_limit().run_or_abandon(move || {
                secret_capture::find_elsewhere(&name, &capture, &context, &texts)
            });
            launcher.machine.secrets().learn(found.unwrap_or_default());
        }
    }

    /// Evaluates these expectations, apart from their rubrics, against the output so far.
    pub fn evaluate(
        &self,
        expectations: &[Expectation],
        launcher: &Launcher,
    ) -> Result<Vec<Finding>, Problem> {
        if expectations.is_empty() {
            return Ok(Vec::new());
        }
        let output = launcher.step_output(self.outputs());
        let expectations = expectations.to_vec();
        let baselines = self.baselines.clone();
        let findings = launcher.check_limit().run_or_abandon(move || {
            let mut findings = Vec::new();
            for (index, expected) in expectations.iter().enumerate() {
                let baseline = baselines.get(index).and_then(Option::as_ref);
                findings.extend(expect::evaluate(expected, baseline, &output));
            }
            findings
        })?;
        Ok(findings)
    }

    /// Evaluates `expect`. The judge is asked about a rubric only while everything else holds.
    pub fn check_expectations(&mut self, launcher: &mut Launcher) -> Result<(), Problem> {
        let findings = self.evaluate(&self.step.expect, launcher)?;
        self.findings.extend(findings);
        self.was_checked = true;

        let mut result = self.require_no_failure();
        for expected in &self.step.expect {
            if expected.rubric.is_empty() {
                continue;
            }
            if result.is_ok() {
                result = self.check_rubric(expected, launcher);
            } else {
                let skipped = Finding::skipped("rubric", expected.rubric.join("; "));
                self.findings.push(skipped);
            }
        }
        result
    }

    fn check_rubric(
        &mut self,
        expected: &Expectation,
        launcher: &mut Launcher,
    ) -> Result<(), Problem> {
        // The evidence goes to the judge, so every secret in it must be known first.
        launcher.logins.learn(launcher.machine.secrets());
        self.learn_secrets(launcher);
        let output = launcher.step_output(self.outputs());
        let judged = rubric::judge(expected, self.index, &output, launcher);

        if judged.model.is_some() {
            self.judge_model = judged.model;
        }
        self.judge_usage.extend(judged.usage);
        self.findings.push(judged.finding);
        match judged.problem {
            Some(problem) => Err(problem),
            None => Ok(()),
        }
    }

    /// Fails with the first finding that failed, if there is one.
    pub fn require_no_failure(&self) -> Result<(), Problem> {
        match self.findings.iter().find_map(Problem::from_finding) {
            Some(problem) => Err(problem),
            None => Ok(()),
        }
    }

    /// Ends the step with this result.
    pub fn finish(&mut self, result: Result<(), Problem>, launcher: &Launcher) {
        self.finished = Some(Utc::now());
        self.read_spend(launcher);
        self.calls.close();
        let calls = launcher.calls_of(self.step, &self.calls);
        self.problem = match result {
            Ok(()) => self.problem_despite_pass(&calls, launcher),
            Err(problem) if problem.outcome() == Outcome::Fail => {
                Some(self.fail_or_block(problem, &calls, launcher))
            }
            Err(problem) => Some(problem),
        };
    }

    /// A step that was to exit with an error may have done so only because it was blocked.
    fn problem_despite_pass(&self, calls: &StepCalls, launcher: &Launcher) -> Option<Problem> {
        let refusal = calls.problem_despite_pass(self.has_exited_with_error());
        if refusal.is_some() || !self.has_exited_with_error() {
            return refusal;
        }
        let mut block = self.find_signal(None, calls, launcher)?;
        block.message += " (if the step tests this refusal, put its words in `contains`)";
        Some(block)
    }

    fn find_signal(
        &self,
        failure: Option<&Problem>,
        calls: &StepCalls,
        launcher: &Launcher,
    ) -> Option<Problem> {
        let ending = self.process.as_ref().and_then(Process::ending);
        let failed_step = diagnosis::FailedStep {
            step: self.step,
            outputs: self.outputs(),
            timed_out: failure.is_some_and(|failure| failure.kind == ReasonKind::Timeout),
            exited_with_zero: ending == Some(Ending::Code(0)),
            was_checked: self.was_checked,
            was_served: calls.rule_out_provider_trouble(),
        };
        diagnosis::find_block(failed_step, launcher).map(|block| calls.correct(block))
    }

    fn has_exited_with_error(&self) -> bool {
        let ending = self.process.as_ref().and_then(Process::ending);
        !self.was_stopped_on_purpose && ending.is_some_and(|ending| ending != Ending::Code(0))
    }

    /// Turns a failure into a block where the calls, the output or the step's `on-failure` say so.
    fn fail_or_block(
        &self,
        mut failure: Problem,
        calls: &StepCalls,
        launcher: &Launcher,
    ) -> Problem {
        // The judge is asked only about a step that worked, so its verdict is about the product.
        if self.judge_model.is_none() {
            if let Some(refusal) = calls.refusal() {
                return refusal;
            }
            if let Some(block) = self.find_signal(Some(&failure), calls, launcher) {
                return block;
            }
        }
        if !calls.relayed_secrets.is_empty() && calls.calls.is_empty() {
            console::note(format!(
                "{}: no call of the failed step reached the relay; if it made one, note that {HOW_TO_REACH_RELAY}",
                launcher.lane.id
            ));
        }
        if self.step.on_failure == OnFailure::Blocked {
            failure.kind = ReasonKind::Environment;
        }
        failure
    }
}
