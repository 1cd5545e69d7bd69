//! Goes once through a lane: tool probes, steps, the checklist and teardown, each in its turn.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::attested::{Interviewer, RawAttestation};
use super::budget::AttemptBudget;
use super::install::InstalledTools;
use super::journaling::AttemptLog;
use super::launcher::Launcher;
use super::needed_files::provide_needed_files;
use super::prepare::prepare_checkout;
use super::problem::Problem;
use super::progress::LaneProgress;
use super::result::{RawResult, TrialResult};
use super::runner::StepRunner;
use super::session::Session;
use super::tested::CheckoutGuard;
use super::tools;
use super::wind_down::wind_down;
use crate::config::Step;
use crate::evidence::receipt::ReasonKind;
use crate::lanes::{Lane, PlannedLane};
use crate::support::environment;
use crate::support::error::Result;
use crate::support::text::Sample;
use crate::sys::process::{Cancel, Limit};

/// The default timeout of a teardown step, and the timeout of the probes between steps.
const TEARDOWN_TIMEOUT: Duration = Duration::from_secs(300);
/// How long a person may take over the checklist.
const CHECKLIST_TIMEOUT: Duration = Duration::from_secs(7 * 24 * 3600);

/// Runs one trial, in folders of its own. Only a lane with `trials` gives its trials a `number`.
pub fn run(
    session: &Session,
    planned: &PlannedLane,
    person: Option<&Interviewer>,
    number: Option<usize>,
    checkout: &mut CheckoutGuard,
    log: &mut AttemptLog,
    budget: &AttemptBudget,
) -> Result<TrialResult> {
    let lane = planned.lane;
    let mut result = RawResult::new(session, planned);
    result.enter_checkout(checkout);
    let launcher = match prepare(session, planned, checkout, budget) {
        Ok(launcher) => launcher,
        Err(problem) => {
            result.note_problem(problem);
            return result.redact(None);
        }
    };

    let mut progress = LaneProgress::new(planned, number, launcher.shows_output_live);
    // A spinner would draw over the questions that a person is asked.
    if person.is_none() {
        progress.start_spinner();
    }
    progress.show_start();

    let cancel = &session.machine.cancel;
    let mut trial = RunningTrial {
        lane,
        cancel,
        lane_limit: Limit::new(cancel, "lane", lane.timeout()),
        runner: StepRunner::new(launcher, budget),
        result,
        progress,
    };
    checkout.monitor_during(|| trial.run_steps(person, log));
    trial.stop_processes();
    trial.result.take_produced_files(&trial.runner.launcher);
    log.note_failure(&trial.result, None);
    trial.result.leave_checkout(checkout);

    let redacted = trial.result.redact(Some(&trial.runner))?;
    trial.progress.show_end(redacted.draft.receipt.outcome);
    Ok(redacted)
}

/// Returns the result of a lane that `problem` kept from starting.
pub fn not_started(
    session: &Session,
    planned: &PlannedLane,
    problem: Problem,
) -> Result<TrialResult> {
    let mut result = RawResult::new(session, planned);
    result.note_problem(problem);
    result.redact(None)
}

/// Sets up the trial's folders and environment.
fn prepare<'a>(
    session: &'a Session,
    planned: &'a PlannedLane,
    checkout: &mut CheckoutGuard,
    budget: &AttemptBudget,
) -> Result<Launcher<'a>, Problem> {
    let lane = planned.lane;
    let own_checkout = session.provenance.commit_to_check_out(lane);
    let tools = InstalledTools::provide(&session.machine, planned)?;
    let mut variables = planned.given_variables();
    variables.extend(tools.variables());
    let mut launcher = Launcher::new(&session.machine, lane, &variables, own_checkout)?;
    launcher.use_tools(tools)?;
    checkout
        .begin_trial(&launcher.workspace.repo)
        .map_err(Problem::environment)?;
    provide_needed_files(session, planned, &mut launcher)?;
    launcher.start_relay(budget)?;
    Ok(launcher)
}

/// A trial whose folders exist, and whose steps can run.
struct RunningTrial<'a> {
    lane: &'a Lane,
    cancel: &'a Cancel,
    /// The lane's timeout, which bounds all steps but those of teardown.
    lane_limit: Limit,
    runner: StepRunner<'a>,
    result: RawResult<'a>,
    progress: LaneProgress<'a>,
}

impl RunningTrial<'_> {
    fn run_steps(&mut self, person: Option<&Interviewer>, log: &mut AttemptLog) {
        if let Err(problem) = self
            .prepare_checkout()
            .and_then(|()| self.probe_tools_at_start())
        {
            // No step has set anything up, so there is nothing to tear down.
            self.result.note_problem(problem);
            return;
        }

        let steps = &self.lane.steps;
        let checklist_position = steps
            .iter()
            .rposition(|step| !step.always && !step.after_checklist)
            .map_or(0, |last_before| last_before + 1);
        for index in 0..checklist_position {
            self.run_step(index, log);
        }
        if let Some(person) = person
            && self.result.can_pass()
        {
            self.run_checklist(person);
            log.note_failure(&self.result, None);
        }
        for index in checklist_position..steps.len() {
            self.run_step(index, log);
        }
    }

    /// `prepare` has a timeout of its own, so it takes no time from the steps.
    fn prepare_checkout(&mut self) -> Result<(), Problem> {
        let started = Instant::now();
        prepare_checkout(&self.runner.launcher)?;
        self.lane_limit.extend(started.elapsed());
        Ok(())
    }

    fn probe_tools_at_start(&mut self) -> Result<(), Problem> {
        let launcher = &self.runner.launcher;
        let versions = &mut self.result.tool_versions;
        tools::record_versions(versions, None, launcher, &self.lane_limit)?;
        tools::require_pwsh_at_start(launcher, &self.lane_limit)?;
        tools::require_untested_version(versions, self.result.planned)
    }

    /// Runs the step if it is still due. Once the lane cannot pass, only teardown steps are.
    fn run_step(&mut self, index: usize, log: &mut AttemptLog) {
        let step = &self.lane.steps[index];
        let is_due = self.result.can_pass() || (step.always && self.runner.has_inputs_for(step));
        if !is_due {
            return;
        }

        if let Err(over_budget) = self.runner.check_budget(index) {
            self.result.note_problem(over_budget);
            return;
        }

        let probe_limit = Limit::for_teardown(self.cancel, TEARDOWN_TIMEOUT);
        if let Err(problem) = tools::require_pwsh_before(step, &self.runner.launcher, &probe_limit)
        {
            self.result.note_problem(problem);
            return;
        }

        let name = self.runner.runs[index].name_template();
        self.progress
            .show_step(&self.runner.launcher.render_masked(&name));
        let limit = self.step_limit(step);
        self.runner.run_step(index, &limit);
        self.result.note_step_problem(&self.runner.runs[index]);
        log.note_failure(&self.result, Some(&name));

        if let Err(problem) = self.probe_tools_after(index) {
            self.result.note_problem(problem);
        }
    }

    fn step_limit(&self, step: &Step) -> Limit {
        let timeout = step.timeout.map(|period| period.0);
        if step.always {
            Limit::for_teardown(self.cancel, timeout.unwrap_or(TEARDOWN_TIMEOUT))
        } else {
            self.lane_limit.within("step", timeout)
        }
    }

    /// Confirms that no tool has changed its version, and records the tools that the
    /// step installed.
    fn probe_tools_after(&mut self, index: usize) -> Result<(), Problem> {
        let steps = &self.lane.steps;
        let step = &steps[index];
        let is_last_before_teardown =
            !self.result.can_pass() || steps[index + 1..].iter().all(|later| later.always);
        let launcher = &self.runner.launcher;
        let versions = &mut self.result.tool_versions;
        let limit = Limit::new(self.cancel, "probe", TEARDOWN_TIMEOUT);

        // Teardown may put an earlier version back, so versions are confirmed before it.
        if !step.always {
            if step.env.keys().any(|name| environment::key(name) == "PATH") {
                // With a PATH of its own, the step may have seen another program of the same name.
                tools::confirm_versions(versions, Some(step), launcher, &limit)?;
            } else if is_last_before_teardown {
                tools::confirm_versions(versions, None, launcher, &limit)?;
            }
        }

        let step_passed = self.runner.runs[index].problem.is_none();
        if step_passed && !step.installs.is_empty() {
            tools::record_versions(versions, Some(step), launcher, &limit)?;
            tools::require_untested_version(versions, self.result.planned)?;
        }
        Ok(())
    }

    fn run_checklist(&mut self, person: &Interviewer) {
        let asked_at = Instant::now();
        match self.ask(person) {
            Ok(attested) => self.result.attested = Some(attested),
            Err(problem) => self.result.note_problem(problem),
        }
        // The time that a person takes does not count against the lane's timeout.
        self.lane_limit.extend(asked_at.elapsed());
    }

    fn ask(&self, person: &Interviewer) -> Result<RawAttestation, Problem> {
        let launcher = &self.runner.launcher;
        let mut items = Vec::new();
        for template in &self.lane.settings.checklist {
            // Only `render` reports a template that cannot be filled in.
            launcher.render(template)?;
            items.push(launcher.render_masked(template));
        }

        let person = Arc::clone(person);
        let lane_id = self.lane.id.clone();
        let limit = Limit::new(self.cancel, "checklist", CHECKLIST_TIMEOUT);
        let answer = limit.run_or_abandon(move || person(&lane_id, items))?;
        answer.ok_or_else(|| {
            Problem::new(
                ReasonKind::Signal,
                "the input ended before the checklist did",
            )
        })
    }

    /// Stops every process of the trial. A background step or a leak can still fail the lane here.
    fn stop_processes(&mut self) {
        let leaked = wind_down(&mut self.runner, self.result.can_pass());
        for run in &self.runner.runs {
            self.result.note_step_problem(run);
        }
        if !leaked.is_empty() && self.lane.settings.allow_leaks != Some(true) {
            let problem = Problem::new(
                ReasonKind::LeakedProcess,
                "pretag killed what outlived the lane; stop it in a teardown step, or set `allow-leaks`",
            );
            self.result
                .note_problem(problem.with_sample(Sample::from_own_text(&leaked.join(", "))));
        }
        self.result.leaked = leaked;
        if let Some(relay) = &self.runner.launcher.relay
            && let Err(problem) = relay.require_answered_call(self.lane)
        {
            self.result.note_problem(problem);
        }
    }
}
