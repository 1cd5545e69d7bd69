//! pretag's side of a keeper.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::windows::process::CommandExt;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use windows_sys::Win32::Foundation::STATUS_CONTROL_C_EXIT;
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

use super::job::{Job, name_of};
use super::{calls, keeper, pipes};
use crate::sys::process::{Ending, Launch, ProcessSignal, TICK};

/// An end that pretag brought about reads as on other systems, so that one `exit` serves all.
const INTERRUPTED: Ending = Ending::Signal(2);
const TERMINATED: Ending = Ending::Signal(15);
const KILLED: Ending = Ending::Signal(9);
/// Windows starts one for each console, and ends it with the console's last process.
const CONSOLE_HOST: &str = "conhost.exe";

pub struct KeeperHandle {
    keeper: Child,
    job: Job,
    /// Gives the ending, or nothing if the keeper was killed first. `None` after either.
    report: Option<Receiver<Ending>>,
    ending: Option<Ending>,
    /// What an end by Ctrl-C means, once pretag has pressed it.
    pressed: Option<Ending>,
    was_killed: bool,
    is_gone: bool,
}

impl KeeperHandle {
    pub fn start(launch: &Launch, [stdout, stderr]: [File; 2]) -> io::Result<Self> {
        let (mut reports, theirs) = pipes::pipe()?;
        let mut keeper = calls::helper()?
            .arg(keeper::ROLE)
            .creation_flags(CREATE_NO_WINDOW)
            .stdin(Stdio::piped())
            .stdout(stdout)
            .stderr(stderr)
            .spawn()?;
        // Not the arguments, which may hold captured values.
        tracing::debug!("started keeper {}", keeper.id());
        // A keeper that gets no order exits.
        let job = Job::around(&keeper)?;
        let order = serde_json::to_string(&(pipes::hand_over(theirs, &keeper)?, launch))?;
        tell(&mut keeper, &order)?;
        let (sender, report) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            let mut text = Vec::new();
            reports.read_to_end(&mut text).ok()?;
            sender.send(serde_json::from_slice(&text).ok()?).ok()
        })?;
        Ok(Self {
            keeper,
            job,
            report: Some(report),
            ending: None,
            pressed: None,
            was_killed: false,
            is_gone: false,
        })
    }

    /// With the ends from which its stdout and stderr are read.
    pub fn piped(launch: &Launch) -> io::Result<(Self, [File; 2])> {
        let ((stdout, out), (stderr, err)) = (pipes::pipe()?, pipes::pipe()?);
        Ok((Self::start(launch, [out, err])?, [stdout, stderr]))
    }

    pub fn ending(&self) -> Option<Ending> {
        self.ending
    }

    pub fn is_gone(&self) -> bool {
        self.is_gone
    }

    /// Like [`Self::is_gone`], but looks again. Never waits for the command.
    pub fn has_ended(&mut self) -> bool {
        while self.look(Duration::ZERO) {}
        self.is_gone
    }

    /// Once all has ended. The keeper has been reaped by then.
    pub fn reap(&mut self) {}

    /// Waits at most one tick for a change, and says whether one came.
    pub fn listen(&mut self) -> bool {
        self.look(TICK)
    }

    fn look(&mut self, patience: Duration) -> bool {
        if self.is_gone {
            return false;
        }
        if let Some(report) = &self.report {
            self.ending = match report.recv_timeout(patience) {
                Err(RecvTimeoutError::Timeout) => return false,
                Ok(Ending::Code(STATUS_CONTROL_C_EXIT)) if self.pressed.is_some() => self.pressed,
                // The keeper may live just long enough to see the job's end.
                _ if self.was_killed => Some(KILLED),
                Ok(ending) => Some(ending),
                Err(RecvTimeoutError::Disconnected) => {
                    self.job.kill();
                    None
                }
            };
            self.report = None;
            return true;
        }
        self.is_gone = self.survivors().is_empty();
        match self.is_gone {
            // The output ends with the keeper, which holds it too.
            true => drop(self.keeper.kill().and_then(|()| self.keeper.wait())),
            false => std::thread::sleep(patience),
        }
        self.is_gone
    }

    /// INT and KILL reach the whole job, and no other can be sent. False if the command has ended.
    pub fn signal(&mut self, signal: ProcessSignal) -> bool {
        // The keeper may not have started it yet.
        while self.report.is_some() && !self.listen() && self.survivors().is_empty() {}
        match signal {
            _ if self.report.is_none() => false,
            ProcessSignal::Int => self.press_ctrl_c(INTERRUPTED),
            ProcessSignal::Kill => {
                self.kill_all();
                true
            }
            _ => false,
        }
    }

    /// The processes of the job that are still alive, as `name (pid)`.
    pub fn survivors(&self) -> Vec<String> {
        let members = match self.job.members() {
            _ if self.is_gone => return Vec::new(),
            Ok(members) => members.into_iter(),
            Err(error) => return vec![format!("processes that cannot be listed ({error})")],
        };
        let named = members
            .filter(|id| *id != self.keeper.id())
            .map(|id| (name_of(id).unwrap_or("a process".to_owned()), id));
        named
            .filter(|(name, _)| !name.eq_ignore_ascii_case(CONSOLE_HOST))
            .map(|(name, id)| format!("{name} (pid {id})"))
            .collect()
    }

    pub fn ask_to_stop(&mut self) {
        self.press_ctrl_c(TERMINATED);
    }

    fn press_ctrl_c(&mut self, meaning: Ending) -> bool {
        self.pressed = Some(meaning);
        !self.is_gone && tell(&mut self.keeper, "").is_ok()
    }

    pub fn kill_all(&mut self) {
        self.was_killed = true;
        self.job.kill();
    }
}

fn tell(keeper: &mut Child, order: &str) -> io::Result<()> {
    let input = keeper.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
    input.write_all(format!("{order}\n").as_bytes())
}
