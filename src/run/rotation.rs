//! Guards the logins that a tool replaces as it uses them: one command uses each at a time, and
//! every new value is saved.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use secrecy::ExposeSecret;

use super::launcher::Launcher;
use super::login_file::Rotation;
use super::machine::Machine;
use super::problem::Problem;
use crate::config::WriteBack;
use crate::evidence::receipt::digest;
use crate::lanes::{Lane, read_secret_file};
use crate::redact::Secret;
use crate::support::{console, files};
use crate::sys::process::{Ending, Limit, TICK};

const LOCK_TIMEOUT: Duration = Duration::from_hours(24);
const WRITE_BACK_TIMEOUT: Duration = Duration::from_secs(120);

/// Waits until no other pretag command uses the lane's rotating logins. They stay locked for as
/// long as the returned files are open.
pub fn lock_logins(lane: &Lane, machine: &Machine) -> Result<Vec<File>, Problem> {
    // Every command locks in the order of the paths, so that two cannot wait for each other.
    let names_by_path: BTreeMap<_, _> = lane
        .rotating_secrets(machine.config())
        .map(|(name, _)| (lock_path(name, machine), name))
        .collect();
    let limit = Limit::new(&machine.cancel, "wait", LOCK_TIMEOUT);
    names_by_path
        .iter()
        .map(|(path, name)| lock_login(name, path, lane, &limit))
        .collect()
}

fn lock_login(name: &str, path: &Path, lane: &Lane, limit: &Limit) -> Result<File, Problem> {
    let file = File::options()
        // Windows cannot lock a file that is open only for appending.
        .read(true)
        .append(true)
        .create(true)
        .open(path)
        .map_err(|error| cannot_lock(name, path, &error))?;

    let mut has_told_user = false;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(cannot_lock(name, path, &error)),
            Err(TryLockError::WouldBlock) => {}
        }
        if !has_told_user {
            console::note(format!(
                "{} waits for another pretag command that uses {name}",
                lane.id
            ));
            has_told_user = true;
        } else if let Err(stop) = limit.sleep(TICK) {
            return Err(match limit.cancel.reason_to_stop() {
                Some(cancelled) => cancelled.into(),
                None => Problem::environment(format!("{name} stayed in use: {stop}")),
            });
        }
    }
}

fn cannot_lock(name: &str, path: &Path, error: &io::Error) -> Problem {
    Problem::environment(format!(
        "cannot lock {name}, which rotates, at {}: {error}",
        path.display()
    ))
}

/// The lock is a file of its own, because each rotation replaces the login's file.
fn lock_path(name: &str, machine: &Machine) -> PathBuf {
    if let Some(source) = machine.credentials.existing_source(name) {
        return source.with_added_extension("pretag-lock");
    }
    let owner = format!("{name}{:?}", machine.parent_environment.get("HOME"));
    let file_name = format!("pretag-{}.lock", &digest(owner.as_bytes())[..16]);
    machine.workspace_base.join(file_name)
}

/// Saves each of the lane's rotating logins that has changed since the last call.
pub fn save_rotated_logins(launcher: &mut Launcher) {
    launcher.logins.saver = None;
    let secrets = launcher.machine.secrets();
    let rotations: Vec<_> = launcher
        .logins
        .files
        .iter_mut()
        .filter_map(|login| login.take_rotation(secrets))
        .collect();
    for rotation in &rotations {
        save(rotation, launcher);
    }
}

/// How saving a login in one of its two places went.
#[derive(PartialEq, Eq)]
enum SaveOutcome {
    /// The login does not belong in this place.
    NotTried,
    Saved,
    Failed(String),
}

/// Saves the new login in its `from` file and through its `write-back`, and warns where that fails.
fn save(rotation: &Rotation, launcher: &Launcher) {
    let name = &rotation.new.name;
    let credentials = &launcher.machine.credentials;
    let in_source = save_in_source(rotation, launcher.machine);
    let written_back = save_by_write_back(&rotation.new, launcher);

    let mut has_failed = false;
    for outcome in [&in_source, &written_back] {
        if let SaveOutcome::Failed(cause) = outcome {
            console::warn(format!(
                "{name} has rotated, and {cause}; log in again before the next run"
            ));
            has_failed = true;
        }
    }
    if in_source == SaveOutcome::NotTried && written_back == SaveOutcome::NotTried {
        console::warn(format!(
            "{name} has rotated, and lasts only for this command; read it with `from` instead of the variable, or give it a `write-back`"
        ));
    }

    // A variable that is set hides the file, and still holds the old login.
    if in_source == SaveOutcome::Saved && Secret::from_env(name).is_none() {
        credentials.drop_from_memory(name);
    } else {
        credentials.keep_in_memory(&rotation.new);
    }
    if has_failed {
        credentials.mark_unsaved(name);
    } else {
        credentials.mark_saved(name);
    }
}

fn save_in_source(Rotation { old, new }: &Rotation, machine: &Machine) -> SaveOutcome {
    let name = &new.name;
    let Some(path) = machine.credentials.save_path(name) else {
        return SaveOutcome::NotTried;
    };
    // A login that came from the variable must not overwrite a different login in the file.
    let holds_old_login = read_secret_file(&path)
        .is_ok_and(|content| content.trim_ascii() == old.value.expose_secret().trim_ascii());
    if Secret::from_env(name).is_some() && !holds_old_login {
        return SaveOutcome::NotTried;
    }
    match files::replace_private(&path, new.value.expose_secret()) {
        Ok(()) => SaveOutcome::Saved,
        Err(error) => SaveOutcome::Failed(format!("{} cannot be written: {error}", path.display())),
    }
}

fn save_by_write_back(login: &Secret, launcher: &Launcher) -> SaveOutcome {
    let machine = launcher.machine;
    let name = &login.name;
    let Some(write_back) = &machine.config().secrets[name].write_back else {
        return SaveOutcome::NotTried;
    };
    let mut secrets = Vec::new();
    for secret_name in &write_back.secrets {
        let Ok(Some(secret)) = machine.credentials.get(secret_name) else {
            console::warn(format!(
                "the `write-back` of {name} was left out, since its secrets are not set"
            ));
            return SaveOutcome::NotTried;
        };
        secrets.push(secret);
    }
    match run_write_back(write_back, &secrets, login, launcher) {
        Ok(()) => SaveOutcome::Saved,
        Err(why) => SaveOutcome::Failed(format!("its `write-back` failed: {why}")),
    }
}

fn run_write_back(
    write_back: &WriteBack,
    secrets: &[Secret],
    login: &Secret,
    launcher: &Launcher,
) -> Result<(), String> {
    let text = str::from_utf8(login.value.expose_secret()).map_err(|_| "the file is not UTF-8")?;
    let mut process = launcher
        .write_back_launch(&write_back.run, secrets, text.to_owned())
        .and_then(|launch| launcher.spawn_unconfined(&launch, "write-back"))
        .map_err(|problem| problem.message)?;
    let limit = Limit::for_teardown(&launcher.machine.cancel, WRITE_BACK_TIMEOUT);
    let ending = process.wait(&limit).map_err(|stop| stop.to_string())?;
    if ending == Ending::Code(0) {
        return Ok(());
    }
    let mut why = format!("it gave {ending}");
    if let Some(tail) = process.stderr().sample_tail() {
        why += &format!(": {}", tail.show(&launcher.machine.redactor()));
    }
    Err(why)
}
