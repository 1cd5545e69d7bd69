//! Runs a command under a keeper, collects its output, and stops it with all of its descendants.

use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::cancel::Cancel;
use super::confinement::Confinement;
use super::ending::Ending;
use super::input::LaterInput;
use super::launch::Launch;
use super::limit::Limit;
use super::output::{OutputCollector, Sink};
use super::signal::ProcessSignal;
use super::stop::Stop;
use super::system::{self, KeeperHandle, Pty};
use crate::support::text::{Text, TextStore};

/// How long to wait, after a command has ended, for a child such as `tee` to pass on its output.
const LATE_OUTPUT_WAIT: Duration = Duration::from_millis(250);
/// A process that survives KILL this long is stuck in the kernel, or belongs to another user.
const KILL_WAIT: Duration = Duration::from_millis(600);

/// A running or finished command. Dropping it kills the command and all of its descendants.
pub struct Process {
    keeper: KeeperHandle,
    /// Either stdout and stderr, or the terminal alone.
    outputs: Vec<OutputCollector>,
}

impl Process {
    /// Starts a command whose stdout and stderr go through pipes to the two sinks.
    pub fn piped(launch: &Launch, sinks: [Sink; 2]) -> io::Result<Self> {
        Self::piped_within(launch, None, sinks)
    }

    /// Like [`Self::piped`], but with a confinement the command runs within it or not at all.
    pub fn piped_within(
        launch: &Launch,
        confinement: Option<&Confinement>,
        [stdout_sink, stderr_sink]: [Sink; 2],
    ) -> io::Result<Self> {
        let _lock = lock_spawning_on_macos();
        let (stdout_reader, stdout_writer) = system::pipe()?;
        let (stderr_reader, stderr_writer) = system::pipe()?;
        Ok(Self {
            keeper: KeeperHandle::start(launch, confinement, stdout_writer, stderr_writer)?,
            outputs: vec![
                OutputCollector::start(stdout_reader, stdout_sink)?,
                OutputCollector::start(stderr_reader, stderr_sink)?,
            ],
        })
    }

    /// Starts a command in a terminal. All of its output then counts as stdout.
    pub fn in_terminal(
        launch: &Launch,
        confinement: Option<&Confinement>,
        pty: &Pty,
        sink: Sink,
    ) -> io::Result<Self> {
        let _lock = lock_spawning_on_macos();
        let (pretag_end, command_end) = pty.clone_ends()?;
        Ok(Self {
            keeper: KeeperHandle::start(
                launch,
                confinement,
                command_end.try_clone()?,
                command_end,
            )?,
            outputs: vec![OutputCollector::start(pretag_end, sink)?],
        })
    }

    pub fn stdout(&self) -> Text {
        self.outputs
            .first()
            .map(OutputCollector::text)
            .unwrap_or_default()
    }

    pub fn stdout_then_stderr(&self) -> Text {
        self.stdout()
            .followed_by(&"\n".into())
            .followed_by(&self.stderr())
    }

    pub fn stderr(&self) -> Text {
        self.outputs
            .get(1)
            .map(OutputCollector::text)
            .unwrap_or_default()
    }

    /// Returns how the command itself ended. Its descendants may still be running.
    pub fn ending(&self) -> Option<Ending> {
        self.keeper.ending()
    }

    /// Whether the command and all of its descendants had ended when the keeper was last heard.
    pub fn is_gone(&self) -> bool {
        self.keeper.is_gone()
    }

    /// Like [`Self::is_gone`], but first catches up with the keeper. It never waits.
    pub fn poll_is_gone(&mut self) -> bool {
        self.keeper.catch_up();
        self.is_gone()
    }

    /// Frees the process's descriptors and moves its output into `store`, if all has ended.
    pub fn release_descriptors(&mut self, store: &mut TextStore) {
        if self.poll_is_gone() {
            self.keeper.reap();
            for output in &self.outputs {
                output.move_to_store(store);
            }
        }
    }

    /// Waits about one tick for the command to end, and returns its ending if it has.
    pub fn poll(&mut self) -> Result<Option<Ending>, Stop> {
        while self.ending().is_none() && self.keeper.wait_for_event() {}
        if self.ending().is_some() {
            self.wait_until_gone(LATE_OUTPUT_WAIT);
        } else if self.is_gone() {
            let cause = "the process that supervised the command was killed";
            return Err(Stop::Machine(cause.to_owned()));
        }
        for output in &self.outputs {
            output.check()?;
        }
        Ok(self.ending())
    }

    /// Waits for the command's exit, and not for the end of its output. At the limit, or after any
    /// other failure, the command is stopped.
    pub fn wait(&mut self, limit: &Limit) -> Result<Ending, Stop> {
        let result = self.poll_until_ended(limit);
        if result.is_err() {
            stop_all(&mut [self], &limit.cancel);
        }
        result
    }

    fn poll_until_ended(&mut self, limit: &Limit) -> Result<Ending, Stop> {
        loop {
            if let Some(ending) = self.poll()? {
                return Ok(ending);
            }
            limit.check()?;
        }
    }

    /// Waits up to `timeout` for the command and its descendants to end by themselves.
    pub fn wait_until_gone(&mut self, timeout: Duration) {
        let start = Instant::now();
        while !self.is_gone() && start.elapsed() < timeout {
            self.keeper.wait_for_event();
        }
    }

    /// Sends a signal to the command. Returns false if the command has ended.
    pub fn signal(&mut self, signal: ProcessSignal) -> bool {
        self.keeper.signal(signal)
    }

    /// Passes input to a command whose stdin stays open. It does not wait for the command to read.
    pub fn send(&mut self, input: &LaterInput) -> io::Result<()> {
        self.keeper.send_line(&serde_json::to_string(input)?)
    }

    /// Lists the command and those of its descendants that are still alive, as `name (pid 1)`.
    pub fn survivors(&self) -> Vec<String> {
        self.keeper.survivors()
    }

    fn kill(&mut self) {
        let start = Instant::now();
        // One round may miss a process that was started meanwhile.
        while !self.is_gone() && start.elapsed() < KILL_WAIT {
            self.keeper.kill_all();
            self.keeper.wait_for_event();
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Asks these commands and their descendants to stop, with TERM or Ctrl-C. They share one grace
/// period, after which they are killed.
pub fn stop_all(processes: &mut [&mut Process], cancel: &Cancel) {
    let asked_at = Instant::now();
    for process in processes.iter_mut() {
        process.keeper.ask_to_stop();
    }
    for process in processes.iter_mut() {
        while !process.is_gone() && !cancel.grace_is_over(asked_at) {
            process.keeper.wait_for_event();
        }
        process.kill();
    }
}

/// macOS makes a pipe or a socket inheritable at first. A keeper that another lane started at that
/// moment would hold it open and hand it to its command, so there only one keeper starts at a time.
fn lock_spawning_on_macos() -> Option<MutexGuard<'static, ()>> {
    static SPAWNING: Mutex<()> = Mutex::new(());
    if cfg!(target_os = "macos") {
        Some(SPAWNING.lock().unwrap_or_else(PoisonError::into_inner))
    } else {
        None
    }
}
