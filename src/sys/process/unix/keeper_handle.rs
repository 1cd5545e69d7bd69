//! Starts a keeper, hears its events, and signals the processes below it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::keeper::{self, KeeperEvent};
use super::tree::ProcessInfo;
use super::{os, own_process};
use crate::sys::process::confinement::Confinement;
use crate::sys::process::ending::Ending;
use crate::sys::process::launch::Launch;
use crate::sys::process::signal::ProcessSignal;
use crate::sys::process::tick::TICK;

/// pretag's side of a keeper.
pub struct KeeperHandle {
    keeper: Child,
    /// `None` once the keeper has exited, which it does after the command's last descendant.
    events: Option<BufReader<UnixStream>>,
    /// The start of a line whose reading was cut short by the timeout.
    partial_event: String,
    /// The command's process id, which is also that of its process group.
    command_pid: Option<Pid>,
    ending: Option<Ending>,
}

impl KeeperHandle {
    pub fn start(
        launch: &Launch,
        confinement: Option<&Confinement>,
        stdout: File,
        stderr: File,
    ) -> io::Result<Self> {
        let (mut socket, keeper_socket) = UnixStream::pair()?;
        // macOS refuses to set the timeout once the keeper has ended, so it is set first.
        socket.set_read_timeout(Some(TICK))?;
        let keeper = own_process::own_program()?
            .arg(keeper::ROLE)
            .stdin(OwnedFd::from(keeper_socket))
            .stdout(stdout)
            .stderr(stderr)
            .spawn()?;
        // The command's arguments are not traced, because they may hold captured values.
        tracing::debug!("started keeper {}", keeper.id());
        let line = serde_json::to_string(&(launch, confinement))? + "\n";
        socket.write_all(line.as_bytes())?;
        Ok(Self {
            keeper,
            events: Some(BufReader::new(socket)),
            partial_event: String::new(),
            command_pid: None,
            ending: None,
        })
    }

    pub fn ending(&self) -> Option<Ending> {
        self.ending
    }

    pub fn send_line(&mut self, line: &str) -> io::Result<()> {
        let events = self.events.as_mut().ok_or(ErrorKind::BrokenPipe)?;
        events.get_mut().write_all(format!("{line}\n").as_bytes())
    }

    /// Whether the command and all of its descendants are known to have ended.
    pub fn is_gone(&self) -> bool {
        self.events.is_none()
    }

    /// Reads the last events of a keeper that has exited. It never waits.
    pub fn catch_up(&mut self) {
        if !self.is_gone() && matches!(self.keeper.try_wait(), Ok(Some(_))) {
            while self.wait_for_event() {}
        }
    }

    /// Reaps the keeper once all is gone. The keeper has exited by then, so this does not block.
    pub fn reap(&mut self) {
        let _ = self.keeper.wait();
    }

    /// Waits at most one tick for an event or for the keeper's exit. Returns whether either came.
    pub fn wait_for_event(&mut self) -> bool {
        let Some(events) = &mut self.events else {
            return false;
        };
        match events.read_line(&mut self.partial_event) {
            Err(error) if matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::WouldBlock) => {
                return false;
            }
            Ok(0) | Err(_) => self.handle_keeper_exit(),
            Ok(_) => self.handle_event(),
        }
        true
    }

    fn handle_event(&mut self) {
        let line = std::mem::take(&mut self.partial_event);
        match serde_json::from_str(&line) {
            Ok(KeeperEvent::Started(pid)) => self.command_pid = Pid::from_raw(pid),
            Ok(KeeperEvent::Ended(ending)) => self.ending = Some(ending),
            Err(error) => tracing::debug!("unreadable event from a keeper: {error}"),
        }
    }

    fn handle_keeper_exit(&mut self) {
        self.events = None;
        // A keeper exits before its command only if it was killed. The command's process group is
        // then all that can still be found.
        self.signal_running_command(Signal::KILL);
    }

    /// Signals the command's process group, as a terminal would. Returns false if it has ended.
    pub fn signal(&mut self, signal: ProcessSignal) -> bool {
        // The command may not have started yet, or the report of its end may still be unread.
        while self.ending.is_none() {
            let had_event = self.wait_for_event();
            let is_starting = self.command_pid.is_none() && !self.is_gone();
            if !had_event && !is_starting {
                break;
            }
        }
        self.signal_running_command(signal.into())
    }

    fn signal_running_command(&self, signal: Signal) -> bool {
        match self.command_pid {
            Some(pid) if self.ending.is_none() => kill_process_group(pid, signal).is_ok(),
            _ => false,
        }
    }

    /// Lists the processes below the keeper that are still alive, as `name (pid 1)`.
    pub fn survivors(&self) -> Vec<String> {
        self.living_processes()
            .iter()
            .map(|process| format!("{} (pid {})", process.name, process.pid.as_raw_pid()))
            .collect()
    }

    /// Sends TERM to every process below the keeper.
    pub fn ask_to_stop(&mut self) {
        for process in self.living_processes() {
            if kill_process(process.pid, Signal::TERM).is_ok() {
                // A suspended process would not see TERM.
                let _ = kill_process(process.pid, Signal::CONT);
            }
        }
    }

    pub fn kill_all(&mut self) {
        for process in self.living_processes() {
            // This fails for a process that has just ended, which needs no signal.
            let _ = kill_process(process.pid, Signal::KILL);
        }
    }

    fn living_processes(&self) -> Vec<ProcessInfo> {
        if self.is_gone() {
            return Vec::new();
        }
        os::processes_below(Pid::from_child(&self.keeper), self.command_pid)
    }
}

impl Drop for KeeperHandle {
    fn drop(&mut self) {
        if self.keeper.kill().is_ok() {
            self.reap();
        }
    }
}
