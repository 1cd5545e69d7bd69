//! Starts a keeper in a job, hears how its command ended, and stops the job's processes.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::windows::process::CommandExt;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use windows_sys::Win32::Foundation::STATUS_CONTROL_C_EXIT;
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

use super::job::{JobObject, program_name};
use super::{keeper, own_process, pipes};
use crate::sys::process::confinement::Confinement;
use crate::sys::process::ending::Ending;
use crate::sys::process::launch::Launch;
use crate::sys::process::signal::ProcessSignal;
use crate::sys::process::tick::TICK;

// An end that pretag brought about is reported as the signal that Unix would use, so that one
// `exit` in the config serves every system.
const INTERRUPTED: Ending = Ending::Signal(2);
const TERMINATED: Ending = Ending::Signal(15);
const KILLED: Ending = Ending::Signal(9);

/// Windows starts this program for each console, and ends it with the console's last process.
const CONSOLE_HOST: &str = "conhost.exe";

/// pretag's side of a keeper.
pub struct KeeperHandle {
    keeper: Child,
    job: JobObject,
    /// Gives the ending, or disconnects if the keeper was killed first. It is `None` after either.
    ending_receiver: Option<Receiver<Ending>>,
    ending: Option<Ending>,
    /// What to report if the command ends by a Ctrl-C that pretag has pressed.
    ctrl_c_ending: Option<Ending>,
    was_killed: bool,
    is_gone: bool,
}

impl KeeperHandle {
    pub fn start(
        launch: &Launch,
        confinement: Option<&Confinement>,
        stdout: File,
        stderr: File,
    ) -> io::Result<Self> {
        if confinement.is_some() {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let (ending_reader, ending_writer) = pipes::pipe()?;
        let mut keeper = own_process::own_program()?
            .arg(keeper::ROLE)
            .creation_flags(CREATE_NO_WINDOW)
            .stdin(Stdio::piped())
            .stdout(stdout)
            .stderr(stderr)
            .spawn()?;
        // The command's arguments are not traced, because they may hold captured values.
        tracing::debug!("started keeper {}", keeper.id());
        // If this fails, the keeper's stdin closes and the keeper exits by itself.
        let job = JobObject::for_child(&keeper)?;
        let pipe_handle = pipes::give_to_child(ending_writer, &keeper)?;
        send_line(&mut keeper, &serde_json::to_string(&(pipe_handle, launch))?)?;
        Ok(Self {
            keeper,
            job,
            ending_receiver: Some(read_ending_in_background(ending_reader)?),
            ending: None,
            ctrl_c_ending: None,
            was_killed: false,
            is_gone: false,
        })
    }

    pub fn ending(&self) -> Option<Ending> {
        self.ending
    }

    pub fn send_line(&mut self, line: &str) -> io::Result<()> {
        send_line(&mut self.keeper, line)
    }

    /// Whether the command and all of its descendants are known to have ended.
    pub fn is_gone(&self) -> bool {
        self.is_gone
    }

    /// Takes note of whatever has ended by now. It never waits for the command.
    pub fn catch_up(&mut self) {
        while self.wait_for_change(Duration::ZERO) {}
    }

    /// Does nothing, because the keeper is reaped as soon as all is found to be gone.
    pub fn reap(&mut self) {}

    /// Waits at most one tick for the command or the whole job to end. Returns whether either did.
    pub fn wait_for_event(&mut self) -> bool {
        self.wait_for_change(TICK)
    }

    fn wait_for_change(&mut self, timeout: Duration) -> bool {
        if self.is_gone {
            return false;
        }
        let Some(receiver) = &self.ending_receiver else {
            return self.wait_for_empty_job(timeout);
        };
        self.ending = match receiver.recv_timeout(timeout) {
            Err(RecvTimeoutError::Timeout) => return false,
            Ok(Ending::Code(STATUS_CONTROL_C_EXIT)) if self.ctrl_c_ending.is_some() => {
                self.ctrl_c_ending
            }
            // The keeper may live just long enough to report the exit code that the kill gave.
            _ if self.was_killed => Some(KILLED),
            Ok(ending) => Some(ending),
            // Something else has killed the keeper.
            Err(RecvTimeoutError::Disconnected) => {
                self.job.kill();
                None
            }
        };
        self.ending_receiver = None;
        true
    }

    fn wait_for_empty_job(&mut self, timeout: Duration) -> bool {
        if !self.survivors().is_empty() {
            std::thread::sleep(timeout);
            return false;
        }
        self.is_gone = true;
        // The keeper holds the output pipes too, so they end only when it does.
        if self.keeper.kill().is_ok() {
            let _ = self.keeper.wait();
        }
        true
    }

    /// Sends INT or KILL to the whole job. Returns false if the command has ended, and for any
    /// other signal, which Windows cannot send.
    pub fn signal(&mut self, signal: ProcessSignal) -> bool {
        // The keeper may not have started the command yet.
        while self.ending_receiver.is_some() {
            if self.wait_for_event() || !self.survivors().is_empty() {
                break;
            }
        }
        if self.ending_receiver.is_none() {
            return false;
        }
        match signal {
            ProcessSignal::Int => self.press_ctrl_c(INTERRUPTED),
            ProcessSignal::Kill => {
                self.kill_all();
                true
            }
            _ => false,
        }
    }

    /// Lists the processes of the job that are still alive, as `name (pid 1)`.
    pub fn survivors(&self) -> Vec<String> {
        if self.is_gone {
            return Vec::new();
        }
        let ids = match self.job.process_ids() {
            Ok(ids) => ids,
            Err(error) => return vec![format!("processes that cannot be listed ({error})")],
        };
        let mut survivors = Vec::new();
        for id in ids {
            if id == self.keeper.id() {
                continue;
            }
            let name = program_name(id).unwrap_or("a process".to_owned());
            if !name.eq_ignore_ascii_case(CONSOLE_HOST) {
                survivors.push(format!("{name} (pid {id})"));
            }
        }
        survivors
    }

    /// Presses Ctrl-C, which is the nearest thing to TERM that Windows has.
    pub fn ask_to_stop(&mut self) {
        self.press_ctrl_c(TERMINATED);
    }

    fn press_ctrl_c(&mut self, reported_as: Ending) -> bool {
        self.ctrl_c_ending = Some(reported_as);
        !self.is_gone && send_line(&mut self.keeper, "").is_ok()
    }

    pub fn kill_all(&mut self) {
        self.was_killed = true;
        self.job.kill();
    }
}

fn send_line(keeper: &mut Child, line: &str) -> io::Result<()> {
    let stdin = keeper.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
    stdin.write_all(format!("{line}\n").as_bytes())
}

/// Reads the pipe on a thread, because a read from a pipe cannot be given a timeout.
fn read_ending_in_background(mut pipe: File) -> io::Result<Receiver<Ending>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        let mut json = Vec::new();
        if pipe.read_to_end(&mut json).is_ok()
            && let Ok(ending) = serde_json::from_slice(&json)
        {
            let _ = sender.send(ending);
        }
    })?;
    Ok(receiver)
}
