//! Ends a trial after its last step: stops its processes, and reads its last secrets and spends.

use std::time::{Duration, Instant};

use super::launcher::Launcher;
use super::problem::Problem;
use super::rotation;
use super::runner::StepRunner;
use super::step::StepRun;
use crate::config::StepWork;
use crate::sys::process::{Process, stop_all};

/// How long the processes that teardown has just told to stop may take, before they count as leaks.
const LEAK_GRACE: Duration = Duration::from_millis(500);

/// Leaves no process of the trial running, and returns the names of those that had leaked.
///
/// Background steps that nothing awaited are finished here. Their expectations are checked only
/// if the lane can still pass.
pub fn wind_down(runner: &mut StepRunner, can_pass: bool) -> Vec<String> {
    let leaked = stop_processes(runner);
    if let Some(relay) = &mut runner.launcher.relay {
        relay.stop();
    }
    for run in &mut runner.runs {
        if run.is_running() {
            let result = check_unawaited(run, &mut runner.launcher, can_pass);
            run.finish(result, &runner.launcher);
        }
    }
    learn_last_secrets(runner);
    rotation::save_rotated_logins(&mut runner.launcher);
    read_last_spends(runner);
    leaked
}

/// Stops every process, and returns the names of those that outlived the command that started them.
fn stop_processes(runner: &mut StepRunner) -> Vec<String> {
    let began = Instant::now();
    // A background command that still runs is meant to, so nothing below it is a leak.
    let still_running: Vec<bool> = runner
        .runs
        .iter_mut()
        .map(|run| run.is_running() && run.process.is_some() && matches!(run.poll(), Ok(None)))
        .collect();

    let mut leaked = Vec::new();
    let mut processes = Vec::new();
    for process in &mut runner.earlier_tries {
        leaked.extend(survivors_after_grace(process, began));
        processes.push(process);
    }
    for (run, is_still_running) in runner.runs.iter_mut().zip(still_running) {
        let Some(process) = &mut run.process else {
            continue;
        };
        if is_still_running {
            run.was_stopped_on_purpose = true;
        } else {
            leaked.extend(survivors_after_grace(process, began));
        }
        processes.push(process);
    }
    stop_all(&mut processes, &runner.launcher.machine.cancel);
    leaked
}

/// All processes share one grace period, which starts at `began`.
fn survivors_after_grace(process: &mut Process, began: Instant) -> Vec<String> {
    process.wait_until_gone(LEAK_GRACE.saturating_sub(began.elapsed()));
    process.survivors()
}

/// Checks a background step that no step awaited, now that its command has ended.
fn check_unawaited(
    run: &mut StepRun,
    launcher: &mut Launcher,
    can_pass: bool,
) -> Result<(), Problem> {
    let ending = run.poll()?;
    if run.was_stopped_on_purpose && !can_pass {
        return Ok(());
    }
    // A command that was stopped on purpose may end in any way, unless the step has an `exit`.
    let allowed = run.step.exit.as_ref();
    if let Some(ending) = ending
        && (allowed.is_some() || !run.was_stopped_on_purpose)
    {
        run.check_exit(allowed, ending);
    }
    if can_pass {
        run.check_expectations(launcher)
    } else {
        run.require_no_failure()
    }
}

/// Learns secrets from the final state of all files and output. That includes the secret captures
/// of steps that never started.
fn learn_last_secrets(runner: &mut StepRunner) {
    let launcher = &mut runner.launcher;
    launcher.logins.learn(launcher.machine.secrets());
    for index in 0..runner.runs.len() {
        if let (earlier, [run, ..]) = runner.runs.split_at_mut(index) {
            supply_awaited_output(run, earlier);
            run.learn_secrets(&mut runner.launcher);
        }
    }

    let all_output: Vec<_> = runner
        .runs
        .iter()
        .filter_map(|run| run.process.as_ref())
        .flat_map(|process| [process.stdout(), process.stderr()])
        .collect();
    for run in &runner.runs {
        run.learn_secrets_elsewhere(&all_output, &runner.launcher);
    }
}

/// Gives an `await` or `listen` step that never came to wait the output of its background step, so
/// that its secret captures can still be searched for.
fn supply_awaited_output(run: &mut StepRun, earlier: &[StepRun]) {
    if let StepWork::Await(name) | StepWork::Listen(name) = run.step.work()
        && run.awaited_output.is_none()
        && let Some(background) = earlier.iter().rfind(|step| step.is_background_named(name))
        && background.process.is_some()
    {
        run.awaited_output = Some(background.outputs());
        run.overlaps_from = background.index;
        run.was_cut_short = true;
    }
}

/// A step that only reads what an earlier step spent counts even if the lane never came to it.
fn read_last_spends(runner: &mut StepRunner) {
    let any_step_started = runner.runs.iter().any(|run| run.started.is_some());
    for run in &mut runner.runs {
        if run.started.is_none() {
            let only_checks = matches!(run.step.work(), StepWork::Check);
            // Each `listen` that never started would count the same output again.
            let has_awaited = run.step.r#await.is_some() && run.awaited_output.is_some();
            run.has_unread_spend = has_awaited || (only_checks && any_step_started);
            run.read_spend(&runner.launcher);
        }
    }
}
