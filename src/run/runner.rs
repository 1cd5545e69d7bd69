//! Carries out a lane's steps, and makes sure that none of their processes is left.

use std::time::{Duration, Instant};

use chrono::Utc;

use super::launcher::Launcher;
use super::problem::Problem;
use super::rotation;
use super::step::StepRun;
use super::terminal;
use crate::config::{Command, Step, Work};
use crate::evidence::receipt::{Outcome, ReasonKind, Spend};
use crate::support::template;
use crate::support::text::TextStore;
use crate::sys::process::{Limit, TICK};
use crate::sys::process::{Process, ProcessSignal, stop_all};

/// For processes that teardown has just told to stop.
const LEAK_PATIENCE: Duration = Duration::from_millis(500);

pub struct StepRunner<'a> {
    pub runs: Vec<StepRun<'a>>,
    /// From earlier tries of a step that polls.
    leftovers: Vec<Process>,
    /// The output of the steps that have ended.
    store: TextStore,
    // Last, so that the folders outlive the processes in them.
    pub launcher: Launcher<'a>,
}

impl<'a> StepRunner<'a> {
    pub fn new(launcher: Launcher<'a>) -> Self {
        let steps = launcher.lane.steps.iter().enumerate();
        Self {
            runs: steps
                .map(|(index, step)| StepRun::new(index, step))
                .collect(),
            leftovers: Vec::new(),
            store: TextStore::new(launcher.workspace.root.clone()),
            launcher,
        }
    }

    /// Whether a teardown step lacks what an earlier step should have started or captured.
    pub fn has_nothing_to_work_on(&self, step: &Step) -> bool {
        let variables = self.launcher.values.real();
        let known = |name: &String| {
            variables
                .keys()
                .any(|k| template::identifier(k.split('.').next().unwrap_or(k)) == *name)
        };
        let opening = step.opening_templates().into_iter();
        let mut names = opening.flat_map(|(_, text)| template::names(text).unwrap_or_default());
        let mut others = step.signal.keys().chain(&step.r#await);
        names.any(|name| !known(&name)) || others.any(|name| self.background(name).is_err())
    }

    pub fn perform(&mut self, index: usize, limit: &Limit) {
        let _span = tracing::debug_span!("step", number = index + 1).entered();
        let overlapped = self.runs.iter().position(StepRun::is_running);
        let run = &mut self.runs[index];
        (run.started, run.overlaps_from) = (Some(Utc::now()), overlapped.unwrap_or(index));
        let result = limit
            .check()
            .map_err(Problem::from)
            .and_then(|()| self.act(index, limit));
        let run = &mut self.runs[index];
        if result.is_err() || !run.step.background {
            run.conclude(result, &self.launcher);
        }
        self.runs[..=index]
            .iter_mut()
            .for_each(|run| run.retire(&mut self.store));
        // At once, so that a cancel or a kill later on costs no login; but not while one may be half written.
        if !self.runs.iter().any(StepRun::is_running) {
            rotation::save(&mut self.launcher);
        }
    }

    pub fn spend(&self) -> Spend {
        self.runs.iter().fold(Spend::default(), |before, run| {
            let is_total = run.step.spend.as_ref().is_some_and(|it| it.cumulative);
            let take = if is_total { Spend::up_to } else { Spend::plus };
            run.spends.iter().copied().fold(before, take)
        })
    }

    fn act(&mut self, index: usize, limit: &Limit) -> Result<(), Problem> {
        let step = self.runs[index].step;
        let running = self
            .runs
            .iter()
            .filter(|run| run.is_running() && run.step.run.is_some());
        self.launcher
            .offer_files(&running.map(|run| run.step).collect::<Vec<_>>())?;
        self.runs[index].take_baselines(&self.launcher)?;
        for (name, signal) in &step.signal {
            self.signal(name, *signal)?;
        }
        match step.work() {
            Work::Await(name) => self.await_background(index, name, limit),
            Work::Background(command) => self.start_background(index, command, limit),
            Work::Command(_) | Work::InTerminal(..) | Work::Check => loop {
                let result = self.try_once(index, limit);
                let (Some(interval), Err(last)) = (step.poll, &result) else {
                    return result;
                };
                if !matches!(last.kind, ReasonKind::Exit | ReasonKind::Expectation) {
                    return result;
                }
                limit
                    .sleep(interval.0)
                    .map_err(|reached| while_failing(reached.into(), last))?;
            },
        }
    }

    fn try_once(&mut self, index: usize, limit: &Limit) -> Result<(), Problem> {
        let run = &mut self.runs[index];
        let launcher = &mut self.launcher;
        let step = run.step;
        run.take_spend(launcher);
        (run.tries, run.owes_spend) = (run.tries + 1, true);
        run.findings.clear();
        self.leftovers.extend(run.process.take());
        self.leftovers.retain_mut(|process| !process.has_ended());
        let ending = match step.work() {
            Work::Command(command) => {
                let process =
                    launcher.spawn(&launcher.step_launch(step, command)?, &run.name(), true)?;
                Some(
                    run.process
                        .insert(process)
                        .wait(limit)
                        .map_err(Problem::from),
                )
            }
            Work::InTerminal(command, screen) => {
                let (process, pty) = terminal::start(
                    screen,
                    &launcher.step_launch(step, command)?,
                    launcher.sink(&run.name(), "terminal", false),
                )?;
                let driver = terminal::Driver::new(screen, run.process.insert(process), pty, limit);
                Some(driver.drive(step, launcher, &mut run.screens, &mut run.findings))
            }
            _ => None,
        };
        run.was_cut_short = ending
            .as_ref()
            .is_some_and(|it| it.as_ref().map_or(true, |ending| ending.is_abrupt()));
        let exits = step.exit.clone().unwrap_or_default();
        let ended = ending.map_or(Ok(()), |ending| {
            ending.map(|ending| run.check_exit(&exits, ending, false))
        });
        let captured = run.take_captures(launcher);
        ended.and(captured)?;
        run.check_expectations(launcher)
    }

    fn start_background(
        &mut self,
        index: usize,
        command: &Command,
        limit: &Limit,
    ) -> Result<(), Problem> {
        let run = &mut self.runs[index];
        let launcher = &mut self.launcher;
        (run.tries, run.owes_spend) = (1, true);
        run.process =
            Some(launcher.spawn(&launcher.step_launch(run.step, command)?, &run.name(), true)?);
        let mut await_readiness = || loop {
            let ending = run.process.as_mut().map_or(Ok(None), Process::poll)?;
            run.findings = run.observe(&run.step.ready, launcher)?;
            let Err(unready) = run.first_failure() else {
                return Ok(());
            };
            if let Some(ending) = ending {
                let early = Problem::new(
                    ReasonKind::Exit,
                    format!("it gave {ending} before it was ready"),
                );
                return Err(while_failing(early, &unready));
            }
            limit
                .sleep(TICK)
                .map_err(|reached| while_failing(reached.into(), &unready))?;
        };
        let ready = await_readiness();
        run.was_cut_short = ready.is_err();
        let result = ready
            .and(run.take_captures(launcher))
            .and(run.first_failure());
        if let (Err(_), Some(process)) = (&result, &mut run.process) {
            stop_all(&mut [process], &limit.cancel);
        }
        result
    }

    fn background(&self, name: &str) -> Result<usize, Problem> {
        let is_it = |a: &StepRun| {
            a.is_running() && a.step.background && a.step.name.as_deref() == Some(name)
        };
        let found = self.runs.iter().position(is_it);
        found.ok_or_else(|| Problem::new(ReasonKind::Exit, format!("`{name}` is not running")))
    }

    fn signal(&mut self, name: &str, signal: ProcessSignal) -> Result<(), Problem> {
        let index = self.background(name)?;
        let run = &mut self.runs[index];

        // Otherwise a test of an interruption would pass without having interrupted anything.
        if !run
            .process
            .as_mut()
            .is_some_and(|process| process.signal(signal))
        {
            return Err(Problem::new(
                ReasonKind::Exit,
                format!("`{name}` had ended before it could be signalled"),
            ));
        }
        run.was_signalled = true;
        Ok(())
    }

    fn await_background(&mut self, index: usize, name: &str, limit: &Limit) -> Result<(), Problem> {
        let found = self.background(name)?;
        let Ok([own, other]) = self.runs.get_disjoint_mut([index, found]) else {
            return Err(Problem::new(ReasonKind::Exit, "a step cannot await itself"));
        };
        let launcher = &mut self.launcher;
        let ending = other
            .process
            .as_mut()
            .map(|process| process.wait(limit))
            .transpose()
            .map_err(Problem::from);
        other.retire(&mut self.store);
        (own.tries, own.owes_spend, own.awaited) = (1, true, Some(other.outputs()));
        (own.was_cut_short, other.was_cut_short) = (ending.is_err(), ending.is_err());
        let captured = own.take_captures(launcher);
        let result = ending.and_then(|ending| {
            let exits = own.step.exit.as_ref().or(other.step.exit.as_ref());
            if let Some(ending) = ending {
                other.check_exit(
                    &exits.cloned().unwrap_or_default(),
                    ending,
                    other.was_signalled,
                );
            }
            other.check_expectations(launcher)
        });
        other.conclude(result, launcher);
        other.problem.clone().map_or(captured, Err)?;
        own.check_expectations(launcher)
    }

    /// Stops the background steps that nothing awaited and judges them, unless the lane is lost
    /// already. Then kills whatever else is still alive, and names it.
    pub fn wind_down(&mut self, is_lost: bool) -> Vec<String> {
        let since = Instant::now();
        let cancel = &self.launcher.machine.cancel;
        let mut leaked = Vec::new();
        let mut stopped = Vec::new();
        let mut processes: Vec<_> = self
            .leftovers
            .iter_mut()
            .map(|process| (false, process))
            .collect();
        for run in &mut self.runs {
            let is_running = run.is_running();
            let still_at_it = is_running
                && run
                    .process
                    .as_mut()
                    .is_some_and(|p| matches!(p.poll(), Ok(None)));
            stopped.push(still_at_it);
            processes.extend(run.process.as_mut().map(|process| (still_at_it, process)));
        }
        for (_, process) in processes.iter_mut().filter(|(is_meant, _)| !is_meant) {
            process.settle(LEAK_PATIENCE.saturating_sub(since.elapsed()));
            leaked.extend(process.survivors());
        }
        stop_all(
            &mut processes
                .into_iter()
                .map(|(_, process)| process)
                .collect::<Vec<_>>(),
            cancel,
        );

        for (run, was_stopped) in self.runs.iter_mut().zip(stopped) {
            if !run.is_running() {
                continue;
            }
            let on_purpose = was_stopped || run.was_signalled;
            let exits = run
                .step
                .exit
                .clone()
                .or_else(|| (!on_purpose).then(Default::default));
            let ending = run
                .process
                .as_mut()
                .map(Process::poll)
                .transpose()
                .map_err(Problem::from);
            let result = ending.and_then(|ending| {
                if is_lost && on_purpose {
                    return Ok(());
                }
                if let (Some(exits), Some(Some(ending))) = (exits, ending) {
                    run.check_exit(&exits, ending, on_purpose);
                }
                if is_lost {
                    run.first_failure()
                } else {
                    run.check_expectations(&mut self.launcher)
                }
            });
            run.conclude(result, &self.launcher);
        }
        self.learn_last_secrets();
        rotation::save(&mut self.launcher);
        self.take_last_spends();
        leaked
    }

    /// A step that only reads what an earlier one spent counts even if the lane never came to it.
    fn take_last_spends(&mut self) {
        let has_run = self.runs.iter().any(|run| run.started.is_some());
        for run in self.runs.iter_mut().filter(|run| run.started.is_none()) {
            run.owes_spend =
                run.awaited.is_some() || (has_run && matches!(run.step.work(), Work::Check));
            run.take_spend(&self.launcher);
        }
    }

    /// Now that nothing runs any more, also for the captures whose step never came.
    fn learn_last_secrets(&mut self) {
        self.launcher.learn_logins();
        for index in 0..self.runs.len() {
            let (earlier, [run, ..]) = self.runs.split_at_mut(index) else {
                continue;
            };
            if let (Work::Await(name), None) = (run.step.work(), &run.awaited) {
                let is_it = |other: &&StepRun| {
                    other.step.background && other.step.name.as_deref() == Some(name)
                };
                if let Some(other) = earlier
                    .iter()
                    .rfind(is_it)
                    .filter(|other| other.process.is_some())
                {
                    (run.awaited, run.overlaps_from) = (Some(other.outputs()), other.index);
                    run.was_cut_short = true;
                }
            }
            run.learn_secrets(&mut self.launcher);
        }
        let processes = self.runs.iter().flat_map(|run| &run.process);
        let texts: Vec<_> = processes
            .flat_map(|it| [it.stdout(), it.stderr()])
            .collect();
        self.runs
            .iter()
            .for_each(|run| run.learn_strays(&texts, &self.launcher));
    }
}

/// Adds to a timeout what was still wrong.
fn while_failing(problem: Problem, last: &Problem) -> Problem {
    match problem.outcome() {
        Outcome::Fail => Problem::new(
            problem.kind,
            format!("{}; {}", problem.message, last.message),
        )
        .showing(last.sample.clone()),
        _ => problem,
    }
}
