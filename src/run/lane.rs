//! One lane, from its preconditions to its receipt.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::launcher::Launcher;
use super::machine::Machine;
use super::problem::Problem;
use super::progress::Display;
use super::result::LaneResult;
use super::runner::StepRunner;
use super::trials::{self, TrialResult};
use super::{Attested, Finished, Person, Session, progress, rotation, tools};
use crate::support::environment;

use crate::evidence::receipt::ReasonKind;
use crate::lanes::{Lane, Planned};
use crate::sys::process::Limit;

use crate::report;
use crate::support::text::Sample;

use crate::support::error::Result;

const TEARDOWN_TIMEOUT: Duration = Duration::from_secs(300);
const THINKING_TIME: Duration = Duration::from_secs(7 * 24 * 3600);

/// Who gives the lanes their results.
pub enum Performer {
    Steps,
    /// The steps, with this person at the place of the checklist.
    Person(Person),
    /// A person's word alone: nothing runs.
    Word(Attested),
}

impl Session<'_> {
    pub(super) fn run_lane(&self, planned: &Planned, performer: &Performer) -> Result<Finished> {
        let lane = planned.lane;
        let _span = tracing::debug_span!("lane", id = lane.id).entered();
        let person = match performer {
            Performer::Steps => None,
            Performer::Person(person) => Some(person),
            Performer::Word(attested) => {
                let mut result = LaneResult::new(self, planned);
                result.attested = Some(attested.clone());
                return self.publish(played(&result, None)?);
            }
        };
        let machine = &self.machine;
        let rule = lane.trials();
        let turn = preconditions(lane, machine).and_then(|()| rotation::take_turn(lane, machine));
        let _turn = match turn {
            Ok(turn) => turn,
            Err(problem) => return self.pass_over(planned, problem),
        };
        let mut all = Vec::new();
        let stop = loop {
            let cancelled = machine.cancel.stop().map(Problem::from);
            if let Some(problem) = cancelled.or(self.budget.allows(lane, trials::spent(&all)).err())
            {
                break Some(problem);
            }
            let number = lane.settings.trials.map(|_| all.len() + 1);
            let trial = self.run_trial(planned, person, number)?;
            let receipt = &trial.draft.receipt;
            self.budget.count(receipt.spent());
            if number.is_none() {
                return self.publish(trial);
            }
            // What kept this trial from its first step would keep the next one too.
            let could_start = receipt.steps.iter().any(|step| step.started.is_some());
            all.push(trial);
            if !could_start || trials::tally(rule, &all).outcome().is_some() {
                break None;
            }
        };
        match (
            trials::join(rule, all, stop.as_ref(), &self.project.redactor()),
            stop,
        ) {
            (Some(joined), _) => self.publish(joined),
            (None, stop) => self.pass_over(
                planned,
                stop.unwrap_or(Problem::environment("no trial started")),
            ),
        }
    }

    /// Goes through the steps once, in folders of its own. `number` is for a lane with `trials`.
    fn run_trial(
        &self,
        planned: &Planned,
        person: Option<&Person>,
        number: Option<usize>,
    ) -> Result<TrialResult> {
        let lane = planned.lane;
        let mut result = LaneResult::new(self, planned);
        let prepare = || {
            let stay = self.provenance.enter(lane).map_err(Problem::environment)?;
            let checkout = self.provenance.checkout(lane);
            Ok((
                stay,
                Launcher::set_up(&self.machine, lane, &planned.set, checkout)?,
            ))
        };
        let (stay, mut runner) = match prepare() {
            Ok((stay, launcher)) => (stay, StepRunner::new(launcher)),
            Err(problem) => {
                result.decide(problem);
                return played(&result, None);
            }
        };
        let display = Display::open(lane, number, runner.launcher.is_live, person.is_none());
        stay.during(|| self.play(&mut runner, &mut result, person, &display));

        result.leaked = runner.wind_down(result.is_decided());
        runner.runs.iter().for_each(|run| result.decide_by(run));
        if !result.leaked.is_empty() && lane.settings.allow_leaks != Some(true) {
            let message = "stop in a teardown step what outlived the lane, or set `allow-leaks`; pretag killed it";
            let names = Sample::of(&result.leaked.join(", "));
            result.decide(Problem::new(ReasonKind::LeakedProcess, message).showing(names));
        }
        result.confirm_tested(stay);
        let trial = played(&result, Some(&runner))?;
        display.close(trial.draft.receipt.outcome);
        Ok(trial)
    }

    /// Writes the receipt of a lane that does not run.
    pub(super) fn pass_over(&self, planned: &Planned, problem: Problem) -> Result<Finished> {
        let mut result = LaneResult::new(self, planned);
        result.decide(problem);
        self.publish(played(&result, None)?)
    }

    fn publish(
        &self,
        TrialResult {
            draft,
            refused,
            was_live,
        }: TrialResult,
    ) -> Result<Finished> {
        // Only now, since a later trial may have told of a secret.
        if !was_live {
            progress::show_held(&draft);
        }
        let (receipt, path) =
            draft.publish(&self.receipts, &self.project.redactor(), report::page)?;
        progress::announce(&receipt);
        Ok(Finished {
            receipt,
            path,
            refused,
        })
    }

    fn play(
        &self,
        runner: &mut StepRunner,
        result: &mut LaneResult,
        mut person: Option<&Person>,
        display: &Display,
    ) {
        let lane = runner.launcher.lane;
        let mut limit = Limit::new(&self.machine.cancel, "lane", lane.timeout());
        let probed = tools::probe(&mut result.tools, None, &runner.launcher, &limit)
            .and_then(|()| tools::require_pwsh(None, &runner.launcher, &limit));
        if let Err(problem) = probed.and_then(|()| tools::is_news(&result.tools, result.planned)) {
            // Nothing has been set up, so there is nothing to tear down.
            return result.decide(problem);
        }
        // Before teardown, which may put the earlier version back.
        let last_tested = lane.steps.iter().rposition(|step| !step.always);
        let last_before = lane
            .steps
            .iter()
            .rposition(|step| !step.always && !step.after_checklist);
        for index in 0..=lane.steps.len() {
            let is_due = last_before.is_none_or(|last| index > last) && !result.is_decided();
            if let Some(person) = person.take_if(|_| is_due) {
                let asked = Instant::now();
                match self.ask(person, &runner.launcher) {
                    Ok(attested) => result.attested = Some(attested),
                    Err(problem) => result.decide(problem),
                }
                limit.extend(asked.elapsed());
            }
            let Some(step) = lane.steps.get(index) else {
                break;
            };
            if result.is_decided() && (!step.always || runner.has_nothing_to_work_on(step)) {
                continue;
            }
            let probing = Limit::for_teardown(&self.machine.cancel, TEARDOWN_TIMEOUT);
            if let Err(problem) = tools::require_pwsh(Some(step), &runner.launcher, &probing) {
                result.decide(problem);
                continue;
            }
            display.step(&runner.launcher.show(&runner.runs[index].name()));
            runner.perform(
                index,
                &if step.always {
                    Limit::for_teardown(
                        &self.machine.cancel,
                        step.timeout.map_or(TEARDOWN_TIMEOUT, |period| period.0),
                    )
                } else {
                    limit.within("step", step.timeout.map(|period| period.0))
                },
            );
            result.decide_by(&runner.runs[index]);
            let is_last = !step.always && (result.is_decided() || Some(index) == last_tested);
            let step_passed = runner.runs[index].problem.is_none();
            let launcher = &runner.launcher;
            let probing = Limit::new(&self.machine.cancel, "probe", TEARDOWN_TIMEOUT);
            // A step with a PATH of its own may have seen another program of the same name.
            let has_path = step.env.keys().any(|name| environment::key(name) == "PATH");
            let own_path = Some(step).filter(|step| !step.always && has_path);
            let mut probed = Ok(());
            if is_last || own_path.is_some() {
                probed = tools::confirm(&mut result.tools, own_path, launcher, &probing);
            }
            if step_passed && !step.installs.is_empty() {
                probed = probed
                    .and_then(|()| tools::probe(&mut result.tools, Some(step), launcher, &probing))
                    .and_then(|()| tools::is_news(&result.tools, result.planned));
            }
            if let Err(problem) = probed {
                result.decide(problem);
            }
        }
    }

    fn ask(&self, person: &Person, launcher: &Launcher) -> Result<Attested, Problem> {
        let checklist = &launcher.lane.settings.checklist;
        checklist
            .iter()
            .try_for_each(|item| launcher.render(item).map(drop))?;
        let items = checklist.iter().map(|item| launcher.show(item)).collect();
        let person = Arc::clone(person);
        let id = launcher.lane.id.clone();
        let answer = Limit::new(&self.machine.cancel, "checklist", THINKING_TIME)
            .race(move || person(&id, items))?;
        answer.ok_or_else(|| {
            Problem::new(
                ReasonKind::Signal,
                "the input ended before the checklist did",
            )
        })
    }
}

fn played(result: &LaneResult, runner: Option<&StepRunner>) -> Result<TrialResult> {
    Ok(TrialResult {
        draft: result.draft(runner)?,
        refused: result.refused(),
        was_live: runner.is_some_and(|runner| runner.launcher.is_live),
    })
}

fn preconditions(lane: &Lane, machine: &Machine) -> Result<(), Problem> {
    let config = &machine.project.runbook.config;
    let here = std::env::consts::OS;
    if let Some(platform) = lane
        .settings
        .platform
        .as_ref()
        .filter(|platform| *platform != here)
    {
        return Err(Problem::environment(format!(
            "the lane is for {platform}, and this is {here}"
        )));
    }
    if let Some(why) = lane.unsupported() {
        return Err(Problem::environment(why));
    }
    if let Some(why) = lane.job.obstacle().filter(|_| !lane.steps.is_empty()) {
        return Err(Problem::environment(why));
    }
    if lane.has_rubric() && config.judge.is_none() {
        return Err(Problem::new(
            ReasonKind::Judge,
            "the lane has a rubric; add a `[judge]` table to the config",
        ));
    }
    if lane.steps.is_empty() {
        Ok(())
    } else {
        machine.credentials.require(lane)
    }
}
