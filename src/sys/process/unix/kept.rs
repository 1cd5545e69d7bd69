//! pretag's side of a keeper.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Child;
use std::sync::{Mutex, PoisonError};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::keeper::{self, Event};
use super::pipes::pipe;
use super::tree::Member;
use super::{calls, os};
use crate::sys::process::{Ending, Launch, ProcessSignal, TICK};

pub struct KeeperHandle {
    keeper: Child,
    /// Closed once the command and all of its descendants have ended.
    events: Option<BufReader<UnixStream>>,
    partial_event: String,
    leader: Option<Pid>,
    ending: Option<Ending>,
}

/// A keeper that has not been told its command yet. It ends when pretag does.
struct Idle {
    keeper: Child,
    socket: UnixStream,
}

impl Idle {
    fn start([stdout, stderr]: [File; 2]) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        // Now, because macOS refuses it once the keeper has ended.
        socket.set_read_timeout(Some(TICK))?;
        let keeper = calls::helper()?
            .arg(keeper::ROLE)
            .stdin(OwnedFd::from(theirs))
            .stdout(stdout)
            .stderr(stderr)
            .spawn()?;
        Ok(Self { keeper, socket })
    }

    fn piped() -> io::Result<(Self, [File; 2])> {
        let ((stdout, out), (stderr, err)) = (pipe()?, pipe()?);
        Ok((Self::start([out, err])?, [stdout, stderr]))
    }

    fn launch(mut self, launch: &Launch) -> io::Result<KeeperHandle> {
        // Not the arguments, which may hold captured values.
        tracing::debug!("started keeper {}", self.keeper.id());
        (self.socket).write_all((serde_json::to_string(launch)? + "\n").as_bytes())?;
        Ok(KeeperHandle {
            keeper: self.keeper,
            events: Some(BufReader::new(self.socket)),
            partial_event: String::new(),
            leader: None,
            ending: None,
        })
    }
}

impl KeeperHandle {
    pub fn start(launch: &Launch, outputs: [File; 2]) -> io::Result<Self> {
        Idle::start(outputs)?.launch(launch)
    }

    /// With the ends from which its stdout and stderr are read. A keeper takes longer to start
    /// than a short command runs, so the next one starts meanwhile.
    pub fn piped(launch: &Launch) -> io::Result<(Self, [File; 2])> {
        static NEXT: Mutex<Option<(Idle, [File; 2])>> = Mutex::new(None);
        let mut next = NEXT.lock().unwrap_or_else(PoisonError::into_inner);
        let alive = next.take_if(|(idle, _)| matches!(idle.keeper.try_wait(), Ok(None)));
        let (idle, outputs) = alive.map_or_else(Idle::piped, Ok)?;
        let kept = idle.launch(launch)?;
        // What keeps it from starting now is reported if it does so again when it is needed.
        *next = Idle::piped().ok();
        Ok((kept, outputs))
    }

    pub fn ending(&self) -> Option<Ending> {
        self.ending
    }

    pub fn is_gone(&self) -> bool {
        self.events.is_none()
    }

    /// Like [`Self::is_gone`], but looks again. Never waits.
    pub fn has_ended(&mut self) -> bool {
        while !self.is_gone() && matches!(self.keeper.try_wait(), Ok(Some(_))) && self.listen() {}
        self.is_gone()
    }

    /// Once all has ended. The keeper closes its socket by exiting, so this does not wait.
    pub fn reap(&mut self) {
        let _ = self.keeper.wait();
    }

    /// Waits at most one tick for an event, and says whether one came.
    pub fn listen(&mut self) -> bool {
        use io::ErrorKind::{TimedOut, WouldBlock};
        let Some(events) = &mut self.events else {
            return false;
        };
        match events.read_line(&mut self.partial_event) {
            Err(error) if matches!(error.kind(), TimedOut | WouldBlock) => return false,
            Ok(0) | Err(_) => {
                self.events = None;
                // With its keeper killed, the command's group is all that can still be found.
                if let Some(leader) = self.leader.filter(|_| self.ending.is_none()) {
                    let _ = kill_process_group(leader, Signal::KILL);
                }
            }
            Ok(_) => match serde_json::from_str(&std::mem::take(&mut self.partial_event)) {
                Ok(Event::Started(pid)) => self.leader = Pid::from_raw(pid),
                Ok(Event::Ended(ending)) => self.ending = Some(ending),
                Err(error) => tracing::debug!("unreadable event from a keeper: {error}"),
            },
        }
        true
    }

    /// Signals the command's process group, as a terminal would. False if it has ended.
    pub fn signal(&mut self, signal: ProcessSignal) -> bool {
        while self.ending.is_none() && (self.listen() || !(self.is_gone() || self.leader.is_some()))
        {
        }
        let leader = self.leader.filter(|_| self.ending.is_none());
        leader.is_some_and(|leader| kill_process_group(leader, signal.into()).is_ok())
    }

    /// The processes of the tree that are still alive, as `name (pid)`.
    pub fn survivors(&self) -> Vec<String> {
        let members = self.members().into_iter();
        members
            .map(|member| format!("{} (pid {})", member.name, member.pid.as_raw_pid()))
            .collect()
    }

    pub fn ask_to_stop(&mut self) {
        // A stopped process would not see TERM.
        self.signal_tree(&[Signal::TERM, Signal::CONT]);
    }

    pub fn kill_all(&mut self) {
        self.signal_tree(&[Signal::KILL]);
    }

    fn members(&self) -> Vec<Member> {
        if self.is_gone() {
            Vec::new()
        } else {
            os::members(Pid::from_child(&self.keeper), self.leader)
        }
    }

    fn signal_tree(&self, signals: &[Signal]) {
        for member in self.members() {
            // One that has just ended needs no signal.
            let _ = signals
                .iter()
                .try_for_each(|signal| kill_process(member.pid, *signal));
        }
    }
}

impl Drop for KeeperHandle {
    fn drop(&mut self) {
        let _ = self.keeper.kill().and_then(|()| self.keeper.wait());
    }
}
