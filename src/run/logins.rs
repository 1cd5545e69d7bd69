//! Holds the login files of one trial, and what watches them while its steps run.

use std::ops::RangeInclusive;
use std::path::Path;

use super::login_file::LoginFile;
use super::login_saver::LoginSaver;
use super::login_watcher::LoginWatcher;
use super::machine::Machine;
use super::problem::Problem;
use super::visibility::UnknownSecret;
use crate::config::Step;
use crate::lanes::Lane;
use crate::redact::{Secret, Secrets};
use crate::support::environment::Environment;

pub struct TrialLogins {
    pub files: Vec<LoginFile>,
    /// Present while steps run with a login that rotates.
    pub saver: Option<LoginSaver>,
    /// Runs for as long as the trial does.
    _watcher: Option<LoginWatcher>,
}

impl TrialLogins {
    /// Finds the login files in the lane's home folder, and starts to watch them.
    pub fn start(
        machine: &Machine,
        lane: &Lane,
        environment: &Environment,
        file_secrets: &[Secret],
    ) -> Result<Self, Problem> {
        let files = match environment.get("HOME") {
            Some(home) => LoginFile::all_in(
                Path::new(home),
                machine.config(),
                file_secrets,
                lane.has_sandbox(),
            ),
            None => Vec::new(),
        };
        for login in files.iter().filter(|login| login.delivered.is_some()) {
            // The secret takes the place of any file that a `home-fixture` put there.
            let _ = std::fs::remove_file(&login.path);
        }
        let watcher = LoginWatcher::start(&files, machine.secrets()).map_err(|error| {
            Problem::environment(format!("cannot watch the login files: {error}"))
        })?;
        Ok(Self {
            files,
            saver: None,
            _watcher: watcher,
        })
    }

    /// Whether the lane gets a login file, or finds one in its home folder.
    pub fn is_any_used_by(&self, lane: &Lane) -> bool {
        self.files
            .iter()
            .any(|login| lane.settings.secrets.contains(&login.name) || login.path.exists())
    }

    /// The secrets that the lane gets as files.
    pub fn delivered(&self) -> impl Iterator<Item = &Secret> {
        self.files
            .iter()
            .filter_map(|login| login.delivered.as_ref())
    }

    /// The secrets that a login file may have held without pretag learning them.
    pub fn unknown_secrets(&self) -> impl Iterator<Item = &UnknownSecret> {
        self.files
            .iter()
            .flat_map(|login| login.unknown_secret.iter().chain(&login.logouts))
    }

    /// Teaches the redactor what the files hold now.
    pub fn learn(&mut self, secrets: &Secrets) {
        for login in &mut self.files {
            login.learn(secrets);
        }
    }

    /// Withholds the output of these steps if one of them removed or emptied a login file.
    pub fn check_for_logout(&mut self, steps: RangeInclusive<usize>) {
        for login in &mut self.files {
            login.check_for_logout(steps.clone());
        }
    }

    /// Puts in place the files that these steps receive, and takes the others away.
    pub fn provide_for(&mut self, steps: &[&Step], machine: &Machine) -> Result<(), Problem> {
        self.saver = None;
        let secrets = machine.secrets();
        for login in &mut self.files {
            let result = if steps.iter().any(|step| step.receives(&login.name)) {
                login.put_in_place(secrets)
            } else {
                login.take_away(secrets)
            };
            result.map_err(|error| {
                Problem::environment(format!("{}: {error}", login.path.display()))
            })?;
        }
        self.saver = LoginSaver::start(&self.files, machine).map_err(|error| {
            Problem::environment(format!("cannot watch the logins that rotate: {error}"))
        })?;
        Ok(())
    }
}
