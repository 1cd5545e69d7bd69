//! Carries out a step: runs, polls, signals or awaits its command, and has the result checked.

use chrono::Utc;

use super::budget::AttemptBudget;
use super::charges::TrialCost;
use super::dialog;
use super::launcher::Launcher;
use super::problem::Problem;
use super::rotation;
use super::spending;
use super::step::StepRun;
use super::terminal::{self, TerminalDriver};
use super::variables::root_identifier;
use crate::config::{CommandLine, Step, StepWork};
use crate::evidence::receipt::{ReasonKind, Spend};
use crate::support::template;
use crate::support::text::TextStore;
use crate::sys::process::{Limit, Process, ProcessSignal, TICK, stop_all};

/// Runs the steps of one trial, and owns their processes and output.
pub struct StepRunner<'a> {
    /// One for each step of the lane, whether or not it has started.
    pub runs: Vec<StepRun<'a>>,
    /// The processes of a polling step's earlier tries that have not ended yet.
    pub earlier_tries: Vec<Process>,
    /// Holds the output of the steps that have ended.
    output_store: TextStore,
    budget: &'a AttemptBudget,
    // This field is dropped last, so that the folders outlive the processes in them.
    pub launcher: Launcher<'a>,
}

impl<'a> StepRunner<'a> {
    pub fn new(launcher: Launcher<'a>, budget: &'a AttemptBudget) -> Self {
        let steps = launcher.lane.steps.iter().enumerate();
        Self {
            runs: steps
                .map(|(index, step)| StepRun::new(index, step))
                .collect(),
            earlier_tries: Vec::new(),
            output_store: TextStore::new(launcher.workspace.root.clone()),
            budget,
            launcher,
        }
    }

    /// Whether the captures that a step reads exist, and the background steps that it names run.
    /// After an early failure they may not, and a teardown step then has nothing to work on.
    pub fn has_inputs_for(&self, step: &Step) -> bool {
        let variables = self.launcher.variables.unmasked();
        let defined: Vec<String> = variables.keys().map(|name| root_identifier(name)).collect();
        let has_variables = step
            .opening_templates()
            .into_iter()
            .flat_map(|(_, source)| template::names(source).unwrap_or_default())
            .all(|name| defined.contains(&name));
        let mut background_steps = step.background_names();
        has_variables && background_steps.all(|name| self.find_background(name).is_ok())
    }

    /// Runs a step to its end, or a background step until it is ready. If it does not pass, its
    /// [`StepRun`] holds the problem.
    pub fn run_step(&mut self, index: usize, limit: &Limit) {
        let _span = tracing::debug_span!("step", number = index + 1).entered();
        let first_running = self.runs.iter().position(StepRun::is_running);
        let run = &mut self.runs[index];
        run.started = Some(Utc::now());
        run.overlaps_from = first_running.unwrap_or(index);

        self.budget.set_tearing_down(run.step.always);

        let result = self.do_work(index, limit);
        let run = &mut self.runs[index];
        self.launcher
            .logins
            .check_for_logout(run.overlaps_from..=index);
        if result.is_err() || !run.step.background {
            run.finish(result, &self.launcher);
        }

        self.charge_reported_spend();
        for run in &mut self.runs[..=index] {
            run.store_output(&mut self.output_store);
        }
        // A rotated login is saved at once, so that a later cancel or kill cannot lose it. While a
        // background step runs, though, the file may be half written.
        if !self.runs.iter().any(StepRun::is_running) {
            rotation::save_rotated_logins(&mut self.launcher);
        }
    }

    /// What all steps have spent so far.
    pub fn total_spend(&self) -> Spend {
        match &self.launcher.relay {
            Some(relay) => relay.total_spend(self.reported_spend()),
            None => self.reported_spend(),
        }
    }

    /// Fails if the step may pay, and a budget is reached.
    pub fn check_budget(&self, index: usize) -> Result<(), Problem> {
        if spending::may_pay(self.launcher.lane, index) {
            self.budget.check()?;
        }
        Ok(())
    }

    fn charge_reported_spend(&self) {
        let total = self.reported_spend();
        let spends = self.runs.iter().flat_map(|run| &run.spends);
        // A running total makes up for the amounts before it that were unknown.
        let unknown = spends.filter(|spend| total.is_incomplete && spend.is_incomplete);
        self.budget.set_reported(TrialCost {
            known: total.known,
            unknown_amounts: unknown.count(),
        });
    }

    /// The sum of what the steps' `spend` keys have read.
    fn reported_spend(&self) -> Spend {
        let mut total = Spend::default();
        for run in &self.runs {
            let source = run.step.spend.as_ref();
            let is_cumulative = source.is_some_and(|source| source.cumulative);
            for &spend in &run.spends {
                total = if is_cumulative {
                    total.with_running_total(spend)
                } else {
                    total.plus(spend)
                };
            }
        }
        total
    }

    fn do_work(&mut self, index: usize, limit: &Limit) -> Result<(), Problem> {
        limit.check()?;
        let step = self.runs[index].step;
        let running_commands: Vec<&Step> = self
            .runs
            .iter()
            .filter(|run| run.is_running() && run.step.run.is_some())
            .map(|run| run.step)
            .collect();
        let machine = self.launcher.machine;
        self.launcher
            .logins
            .provide_for(&running_commands, machine)?;
        self.runs[index].take_baselines(&self.launcher)?;
        for (name, line) in &step.send {
            let background = self.find_background(name)?;
            dialog::send_line(&mut self.runs[background], self.launcher.render(line)?)?;
        }
        for (name, signal) in &step.signal {
            self.signal_background(name, *signal)?;
        }
        match step.work() {
            StepWork::Await(name) => self.await_background(index, name, limit),
            StepWork::Listen(name) => self.listen_to_background(index, name, limit),
            StepWork::Background(command) => self.start_background(index, command, limit),
            StepWork::Command(_) | StepWork::InTerminal(..) | StepWork::Check => {
                self.run_in_foreground(index, limit)
            }
        }
    }

    /// Tries the step once, or with `poll` until it passes or the limit is reached.
    fn run_in_foreground(&mut self, index: usize, limit: &Limit) -> Result<(), Problem> {
        let Some(interval) = self.runs[index].step.poll else {
            return self.try_once(index, limit);
        };
        loop {
            let Err(problem) = self.try_once(index, limit) else {
                return Ok(());
            };
            if !matches!(problem.kind, ReasonKind::Exit | ReasonKind::Expectation) {
                return Err(problem);
            }
            if let Err(stop) = limit.sleep(interval.0) {
                return Err(Problem::from(stop).with_last_failure(&problem));
            }
            // This try's spend is read before the next one replaces its output.
            self.runs[index].read_spend(&self.launcher);
            self.charge_reported_spend();
            self.check_budget(index)?;
        }
    }

    fn try_once(&mut self, index: usize, limit: &Limit) -> Result<(), Problem> {
        let run = &mut self.runs[index];
        let launcher = &mut self.launcher;
        let step = run.step;

        run.begin_try(launcher);
        run.findings.clear();
        if let Some(process) = run.process.take() {
            self.earlier_tries.push(process);
        }
        self.earlier_tries
            .retain_mut(|process| !process.poll_is_gone());

        // A step that only checks has no command, and so no ending.
        let ending = match step.work() {
            StepWork::Command(command) => {
                let process = launcher.spawn_step(step, command, &run.name_template())?;
                let process = run.process.insert(process);
                Some(process.wait(limit).map_err(Problem::from))
            }
            StepWork::InTerminal(command, settings) => {
                let launch = launcher.step_launch(step, command)?;
                let sink = launcher.silent_sink(&run.name_template(), "terminal");
                let (process, pty) = terminal::start(
                    settings,
                    &launch,
                    launcher.confinement(&launch).as_ref(),
                    sink,
                )?;
                let driver = TerminalDriver::new(settings, run.process.insert(process), pty, limit);
                Some(driver.drive(step, launcher, &mut run.screens, &mut run.findings))
            }
            _ => None,
        };
        run.was_cut_short = match &ending {
            Some(Ok(ending)) => ending.is_abrupt(),
            Some(Err(_)) => true,
            None => false,
        };
        if let Some(Ok(ending)) = ending {
            run.check_exit(step.exit.as_ref(), ending);
        }

        let captured = run.take_captures(launcher);
        if let Some(Err(problem)) = ending {
            return Err(problem);
        }
        captured?;
        run.check_expectations(launcher)
    }

    fn start_background(
        &mut self,
        index: usize,
        command: &CommandLine,
        limit: &Limit,
    ) -> Result<(), Problem> {
        let run = &mut self.runs[index];
        let launcher = &mut self.launcher;
        run.begin_try(launcher);
        run.process = Some(launcher.spawn_step(run.step, command, &run.name_template())?);

        let ready = wait_until_ready(run, launcher, limit);
        run.was_cut_short = ready.is_err();
        let captured = run.take_captures(launcher);
        let result = ready.and(captured).and(run.require_no_failure());
        if result.is_err()
            && let Some(process) = &mut run.process
        {
            stop_all(&mut [process], &limit.cancel);
        }
        result
    }

    /// Returns the index of the running background step with this name.
    fn find_background(&self, name: &str) -> Result<usize, Problem> {
        self.runs
            .iter()
            .position(|run| run.is_running() && run.is_background_named(name))
            .ok_or_else(|| Problem::new(ReasonKind::Exit, format!("`{name}` is not running")))
    }

    fn signal_background(&mut self, name: &str, signal: ProcessSignal) -> Result<(), Problem> {
        let index = self.find_background(name)?;
        let run = &mut self.runs[index];
        let process = run.process.as_mut();
        let was_delivered = process.is_some_and(|process| process.signal(signal));
        // Otherwise a test of an interruption would pass without having interrupted anything.
        if !was_delivered {
            return Err(Problem::new(
                ReasonKind::Exit,
                format!("`{name}` had ended before it could be signalled"),
            ));
        }
        run.was_stopped_on_purpose = true;
        Ok(())
    }

    fn listen_to_background(
        &mut self,
        index: usize,
        name: &str,
        limit: &Limit,
    ) -> Result<(), Problem> {
        let background_index = self.find_background(name)?;
        let Ok([listener, background]) = self.runs.get_disjoint_mut([index, background_index])
        else {
            return Err(Problem::new(
                ReasonKind::Exit,
                "a step cannot listen to itself",
            ));
        };
        dialog::listen(listener, background, &mut self.launcher, limit)
    }

    /// Waits for a background step and finishes it. Both steps' checks then apply to its output.
    fn await_background(&mut self, index: usize, name: &str, limit: &Limit) -> Result<(), Problem> {
        let background_index = self.find_background(name)?;
        let Ok([waiter, background]) = self.runs.get_disjoint_mut([index, background_index]) else {
            return Err(Problem::new(ReasonKind::Exit, "a step cannot await itself"));
        };
        let launcher = &mut self.launcher;

        dialog::close_stdin(background);
        let waited = match &mut background.process {
            Some(process) => process.wait(limit).map(Some),
            None => Ok(None),
        };
        background.store_output(&mut self.output_store);
        background.was_cut_short = waited.is_err();
        waiter.was_cut_short = waited.is_err();
        waiter.begin_try(launcher);
        waiter.calls = background.calls.clone();
        waiter.awaited_output = Some(background.outputs());
        let captured = waiter.take_captures(launcher);

        let result = match waited {
            Ok(ending) => {
                if let Some(ending) = ending {
                    let allowed = waiter.step.exit.as_ref().or(background.step.exit.as_ref());
                    background.check_exit(allowed, ending);
                }
                background.check_expectations(launcher)
            }
            Err(stop) => Err(stop.into()),
        };
        background.finish(result, launcher);

        if let Some(problem) = &background.problem {
            return Err(problem.clone());
        }
        captured?;
        waiter.check_expectations(launcher)
    }
}

/// Waits until a background step's `ready` expectations hold.
fn wait_until_ready(run: &mut StepRun, launcher: &Launcher, limit: &Limit) -> Result<(), Problem> {
    loop {
        let ending = run.poll()?;
        run.findings = run.evaluate(&run.step.ready, launcher)?;
        let Err(not_ready) = run.require_no_failure() else {
            return Ok(());
        };
        if let Some(ending) = ending {
            let message = format!("it gave {ending} before it was ready");
            let ended_early = Problem::new(ReasonKind::Exit, message);
            return Err(ended_early.with_last_failure(&not_ready));
        }
        if let Err(stop) = limit.sleep(TICK) {
            return Err(Problem::from(stop).with_last_failure(&not_ready));
        }
    }
}
