//! A command under its keeper, with its output.

use std::fs::File;
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::output::{Output, Sink};
use super::system::KeeperHandle;
use super::{Cancel, Ending, Launch, Limit, ProcessSignal, Pty, Stop};
use crate::support::text::{Text, TextStore};

/// For output that a helper such as `tee` is still passing on when the command has ended.
const STRAGGLERS: Duration = Duration::from_millis(250);
/// A process that survives KILL this long is stuck in the kernel, or belongs to another user.
const UNKILLABLE: Duration = Duration::from_millis(600);

pub struct Process {
    kept: KeeperHandle,
    /// Stdout and stderr, or the terminal alone.
    outputs: Vec<Output>,
}

impl Process {
    pub fn piped(launch: &Launch, sinks: [Sink; 2]) -> io::Result<Self> {
        let _turn = take_turn();
        let (kept, sources) = KeeperHandle::piped(launch)?;
        Self::new(kept, sources.into_iter().zip(sinks))
    }

    pub fn in_terminal(launch: &Launch, pty: &Pty, sink: Sink) -> io::Result<Self> {
        let _turn = take_turn();
        let (ours, theirs) = pty.ends()?;
        Self::new(
            KeeperHandle::start(launch, [theirs.try_clone()?, theirs])?,
            [(ours, sink)],
        )
    }

    fn new(
        kept: KeeperHandle,
        sources: impl IntoIterator<Item = (File, Sink)>,
    ) -> io::Result<Self> {
        let outputs = sources
            .into_iter()
            .map(|(source, sink)| Output::start(source, sink));
        Ok(Self {
            kept,
            outputs: outputs.collect::<io::Result<_>>()?,
        })
    }

    pub fn stdout(&self) -> Text {
        self.outputs.first().map(Output::text).unwrap_or_default()
    }

    pub fn stderr(&self) -> Text {
        self.outputs.get(1).map(Output::text).unwrap_or_default()
    }

    pub fn ending(&self) -> Option<Ending> {
        self.kept.ending()
    }

    /// Whether the command and all of its descendants have ended.
    pub fn is_gone(&self) -> bool {
        self.kept.is_gone()
    }

    /// Like [`Self::is_gone`], but looks again. Never waits.
    pub fn has_ended(&mut self) -> bool {
        self.kept.has_ended()
    }

    /// Once all has ended, gives up the descriptors, and keeps the output in `store`.
    pub fn retire(&mut self, store: &mut TextStore) {
        if self.has_ended() {
            self.kept.reap();
            self.outputs.iter().for_each(|output| output.retire(store));
        }
    }

    /// Waits at most one tick, and gives the ending once there is one.
    pub fn poll(&mut self) -> Result<Option<Ending>, Stop> {
        while self.ending().is_none() && self.kept.listen() {}
        if self.ending().is_some() {
            self.settle(STRAGGLERS);
        } else if self.is_gone() {
            return Err(Stop::Machine(
                "the process that supervised the command was killed".to_owned(),
            ));
        }
        let drained = self.outputs.iter().inspect(|output| drop(output.text()));
        match drained.filter_map(Output::trouble).next() {
            None => Ok(self.ending()),
            Some((kind, cause)) => {
                let cause = format!("cannot keep the output: {cause}");
                Err(match kind {
                    io::ErrorKind::FileTooLarge => Stop::TooMuchOutput(cause),
                    _ => Stop::Machine(cause),
                })
            }
        }
    }

    /// Waits for the command's exit, not for the end of its output. At the limit it is stopped.
    pub fn wait(&mut self, limit: &Limit) -> Result<Ending, Stop> {
        let mut wait = || loop {
            if let Some(ending) = self.poll()? {
                return Ok(ending);
            }
            limit.check()?;
        };
        wait().inspect_err(|_| stop_all(&mut [self], &limit.cancel))
    }

    /// Gives what is left of the tree some time to end by itself.
    pub fn settle(&mut self, patience: Duration) {
        let since = Instant::now();
        while !self.is_gone() && since.elapsed() < patience {
            self.kept.listen();
        }
    }

    /// False if the command has ended.
    pub fn signal(&mut self, signal: ProcessSignal) -> bool {
        self.kept.signal(signal)
    }

    /// The processes of the tree that are still alive, as `name (pid)`.
    pub fn survivors(&self) -> Vec<String> {
        self.kept.survivors()
    }

    fn kill(&mut self) {
        let since = Instant::now();
        while !self.is_gone() && since.elapsed() < UNKILLABLE {
            self.kept.kill_all();
            self.kept.listen();
        }
    }
}

/// macOS makes a pipe or a socket inheritable at first. A keeper that another lane started at that
/// moment would hold it open, and hand it to its command.
fn take_turn() -> Option<MutexGuard<'static, ()>> {
    static TURN: Mutex<()> = Mutex::new(());
    cfg!(target_os = "macos").then(|| TURN.lock().unwrap_or_else(PoisonError::into_inner))
}

/// TERM or Ctrl-C for every process of these trees, one grace period for all, then KILL.
pub fn stop_all(processes: &mut [&mut Process], cancel: &Cancel) {
    let since = Instant::now();
    for process in processes.iter_mut() {
        process.kept.ask_to_stop();
    }
    for process in processes.iter_mut() {
        while !process.is_gone() && !cancel.grace_is_over(since) {
            process.kept.listen();
        }
        process.kill();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
