//! Ends a wait at a timeout, or when the run is cancelled.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::cancel::Cancel;
use super::stop::Stop;
use super::tick::TICK;

/// A deadline, which a cancel cuts short.
#[derive(Debug, Clone)]
pub struct Limit {
    pub cancel: Cancel,
    deadline: Instant,
    /// What messages call this limit, such as `the step's timeout of 3m`.
    description: String,
    is_teardown: bool,
}

impl Limit {
    /// Starts a timeout now. `owner` names what the timeout belongs to, such as `step`.
    pub fn new(cancel: &Cancel, owner: &str, timeout: Duration) -> Self {
        let duration = humantime::format_duration(timeout);
        Self {
            cancel: cancel.clone(),
            deadline: Instant::now() + timeout,
            description: format!("the {owner}'s timeout of {duration}"),
            is_teardown: false,
        }
    }

    /// Starts the timeout of a teardown step, which may go on for a while after a cancel.
    pub fn for_teardown(cancel: &Cancel, timeout: Duration) -> Self {
        Self {
            is_teardown: true,
            ..Self::new(cancel, "step", timeout)
        }
    }

    /// Returns this limit, or a timeout from now if that comes first.
    pub fn within(&self, owner: &str, timeout: Option<Duration>) -> Self {
        let Some(timeout) = timeout else {
            return self.clone();
        };
        let inner = Self {
            is_teardown: self.is_teardown,
            ..Self::new(&self.cancel, owner, timeout)
        };
        if inner.deadline < self.deadline {
            inner
        } else {
            self.clone()
        }
    }

    pub fn extend(&mut self, by: Duration) {
        self.deadline += by;
    }

    /// Fails once the limit is reached.
    pub fn check(&self) -> Result<(), Stop> {
        let cancelled = if self.is_teardown {
            self.cancel.stop_for_teardown()
        } else {
            self.cancel.reason_to_stop()
        };
        if let Some(cancelled) = cancelled {
            return Err(cancelled);
        }
        if Instant::now() >= self.deadline {
            return Err(Stop::Timeout(self.description.clone()));
        }
        Ok(())
    }

    /// Sleeps for `time`, but fails as soon as the limit is reached.
    pub fn sleep(&self, time: Duration) -> Result<(), Stop> {
        let end = Instant::now() + time;
        while let Some(left) = end.checked_duration_since(Instant::now()) {
            self.check()?;
            std::thread::sleep(left.min(TICK));
        }
        self.check()
    }

    /// Runs work that cannot be interrupted on another thread, and abandons it at the limit.
    pub fn run_or_abandon<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Stop> {
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || sender.send(work()));
        loop {
            match receiver.recv_timeout(TICK) {
                Ok(result) => return Ok(result),
                Err(RecvTimeoutError::Timeout) => self.check()?,
                // The work has panicked.
                Err(RecvTimeoutError::Disconnected) => {
                    let cause = "pretag failed while checking a step";
                    return Err(Stop::Machine(cause.to_owned()));
                }
            }
        }
    }
}
