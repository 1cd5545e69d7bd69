//! Logins that a tool replaces as it uses them: one user at a time, and no new one is lost.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::time::Duration;

use secrecy::ExposeSecret;

use super::launcher::Launcher;
use super::machine::Machine;
use super::problem::Problem;
use crate::config::WriteBack;
use crate::evidence::receipt::digest;
use crate::lanes::{Lane, read_secret_file};
use crate::redact::Secret;
use crate::support::{console, files};
use crate::sys::process::{Ending, Limit, TICK};

const LONGEST_WAIT: Duration = Duration::from_hours(24);
const WRITE_BACK_TIMEOUT: Duration = Duration::from_secs(120);

/// Waits until no other pretag command uses the lane's rotating logins, and keeps it so while the
/// files are open.
pub fn take_turn(lane: &Lane, machine: &Machine) -> Result<Vec<File>, Problem> {
    let logins = lane.rotating(&machine.project.runbook.config);
    // In one order for all, so that two commands cannot wait for each other.
    let locks: BTreeMap<_, _> = logins
        .map(|(name, _)| (lock_path(name, machine), name))
        .collect();
    let limit = Limit::new(&machine.cancel, "wait", LONGEST_WAIT);
    let lock = |(path, name): (PathBuf, &String)| {
        let cannot = |error| {
            Problem::environment(format!(
                "cannot lock {name}, which rotates, at {}: {error}",
                path.display()
            ))
        };
        let file = File::options()
            // Windows locks no file that can only be appended to.
            .read(true)
            .append(true)
            .create(true)
            .open(&path)
            .map_err(cannot)?;
        for tries in 0.. {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(cannot(error)),
                Err(TryLockError::WouldBlock) if tries == 0 => {
                    console::note(format!(
                        "{} waits for another pretag command that uses {name}",
                        lane.id
                    ));
                }
                Err(TryLockError::WouldBlock) => limit.sleep(TICK).map_err(|stop| match machine
                    .cancel
                    .stop()
                {
                    Some(cancelled) => cancelled.into(),
                    None => Problem::environment(format!("{name} stayed in use: {stop}")),
                })?,
            }
        }
        Ok(file)
    };
    locks.into_iter().map(lock).collect()
}

/// Not the login's own file, which each rotation replaces.
fn lock_path(name: &str, machine: &Machine) -> PathBuf {
    match source(name, machine) {
        Some(path) => path.with_added_extension("pretag-lock"),
        None => {
            let owner = format!("{name}{:?}", machine.parent.get("HOME"));
            machine
                .base
                .join(format!("pretag-{}.lock", &digest(owner.as_bytes())[..16]))
        }
    }
}

/// The file that `from` names, if it is there. Where that is a link, the link stays.
fn source(name: &str, machine: &Machine) -> Option<PathBuf> {
    files::real(machine.credentials.source(name)?).ok()
}

/// Stores each of the lane's logins that has changed.
pub fn save(launcher: &mut Launcher) {
    let machine = launcher.machine;
    let changed = launcher
        .logins
        .iter_mut()
        .filter_map(|login| login.rotated(machine.secrets()));
    for (old, new) in Vec::from_iter(changed) {
        let name = &new.name;
        let in_source = replace_source(&old, &new, machine);
        let is_in_source = in_source == Some(Ok(()));
        let write_back = machine.project.runbook.config.secrets[name]
            .write_back
            .as_ref();
        let written_back = write_back.and_then(|command| {
            let secrets = command
                .secrets
                .iter()
                .map(|name| machine.credentials.get(name).ok().flatten());
            let Some(secrets) = secrets.collect::<Option<Vec<_>>>() else {
                console::warn(format!(
                    "the `write-back` of {name} was left out, since its secrets are not set"
                ));
                return None;
            };
            Some(run_write_back(command, &secrets, &new, launcher))
        });
        let results: Vec<_> = in_source.into_iter().chain(written_back).collect();
        for cause in results.iter().filter_map(|result| result.as_ref().err()) {
            console::warn(format!(
                "{name} has rotated, and {cause}; log in again before the next run"
            ));
        }
        if results.is_empty() {
            console::warn(format!(
                "{name} has rotated, and lasts only for this command; read it with `from` instead of the variable, or give it a `write-back`"
            ));
        }
        let is_read_there = is_in_source && Secret::from_env(name).is_none();
        machine
            .credentials
            .rotate(&new, is_read_there, results.iter().all(Result::is_ok));
    }
}

/// `None` where `from` is absent, or holds another login than the variable's.
fn replace_source(old: &Secret, new: &Secret, machine: &Machine) -> Option<Result<(), String>> {
    let name = &new.name;
    let path = source(name, machine).or(machine.credentials.source(name))?;
    let holds_old = read_secret_file(&path)
        .is_ok_and(|held| held.trim_ascii() == old.value.expose_secret().trim_ascii());
    (holds_old || Secret::from_env(name).is_none()).then(|| {
        let replaced = files::replace_private(&path, new.value.expose_secret());
        replaced.map_err(|error| format!("{} cannot be written: {error}", path.display()))
    })
}

fn run_write_back(
    command: &WriteBack,
    secrets: &[Secret],
    login: &Secret,
    launcher: &Launcher,
) -> Result<(), String> {
    let failed = |why: String| format!("its `write-back` failed: {why}");
    let text = str::from_utf8(login.value.expose_secret())
        .map_err(|_| failed("the file is not UTF-8".to_owned()))?;
    let launch = launcher.write_back_launch(&command.run, secrets, text.to_owned());
    let process = launch.and_then(|launch| launcher.spawn(&launch, "write-back", false));
    let mut process = process.map_err(|problem| failed(problem.message))?;
    match process.wait(&Limit::for_teardown(
        &launcher.machine.cancel,
        WRITE_BACK_TIMEOUT,
    )) {
        Ok(Ending::Code(0)) => Ok(()),
        Ok(ending) => {
            let said = process
                .stderr()
                .tail()
                .map(|end| format!(": {}", end.show(&launcher.machine.redactor())));
            Err(failed(format!(
                "it gave {ending}{}",
                said.unwrap_or_default()
            )))
        }
        Err(stop) => Err(failed(stop.to_string())),
    }
}
