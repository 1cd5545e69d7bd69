//! When waiting must end: at a timeout, or on a signal.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::system;

use crate::support::console;
use crate::support::error::{Cause, Result};

/// How often a wait looks at its limit.
pub const TICK: Duration = Duration::from_millis(20);

// GitHub allows 7.5 s after a cancel: stopping and teardown must leave time to write receipts.
const GRACE: Duration = Duration::from_secs(3);
const GRACE_AFTER_CANCEL: Duration = Duration::from_millis(1500);
const TEARDOWN_AFTER_CANCEL: Duration = Duration::from_secs(5);

/// Why a wait ended before the work did.
#[derive(Debug, Clone)]
pub enum Stop {
    /// By the signal with this name.
    Cancelled(&'static str),
    /// At the limit with this description.
    Timeout(String),
    TooMuchOutput(String),
    /// The machine, not the command, is at fault.
    Machine(String),
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cancelled(signal) => write!(f, "cancelled by {signal}"),
            Self::Timeout(limit) => write!(f, "reached {limit}"),
            Self::TooMuchOutput(cause) | Self::Machine(cause) => f.write_str(cause),
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Cancel(Arc<OnceLock<(Instant, &'static str)>>);

impl Cancel {
    pub fn on_signals() -> Result<Self> {
        let cancel = Self::default();
        let shared = cancel.clone();
        let listening = system::on_ending(move |name| {
            if shared.0.set((Instant::now(), name)).is_ok() {
                console::note(format!(
                    "{name}: stopping, tearing down and writing receipts"
                ));
            }
        });
        listening.or_internal(|| "cannot listen for signals")?;
        Ok(cancel)
    }

    pub fn stop(&self) -> Option<Stop> {
        self.0.get().map(|(_, name)| Stop::Cancelled(name))
    }

    /// Whether a process that got TERM at `since` has had its time.
    pub fn grace_is_over(&self, since: Instant) -> bool {
        let hurried = self.has_passed(GRACE_AFTER_CANCEL) && since.elapsed() > 10 * TICK;
        hurried || since.elapsed() > GRACE
    }

    /// Whether all that remains after a cancel is needed for writing receipts.
    pub fn is_out_of_time(&self) -> bool {
        self.has_passed(TEARDOWN_AFTER_CANCEL + GRACE_AFTER_CANCEL)
    }

    fn has_passed(&self, time: Duration) -> bool {
        self.0.get().is_some_and(|(at, _)| at.elapsed() >= time)
    }
}

#[derive(Debug, Clone)]
pub struct Limit {
    pub cancel: Cancel,
    deadline: Instant,
    /// Such as `the step's timeout of 3m`.
    name: String,
    is_teardown: bool,
}

impl Limit {
    pub fn new(cancel: &Cancel, owner: &str, timeout: Duration) -> Self {
        Self {
            cancel: cancel.clone(),
            deadline: Instant::now() + timeout,
            name: format!(
                "the {owner}'s timeout of {}",
                humantime::format_duration(timeout)
            ),
            is_teardown: false,
        }
    }

    pub fn for_teardown(cancel: &Cancel, timeout: Duration) -> Self {
        Self {
            is_teardown: true,
            ..Self::new(cancel, "step", timeout)
        }
    }

    /// This limit, or a timeout from now if that comes first.
    pub fn within(&self, owner: &str, timeout: Option<Duration>) -> Self {
        let inner = timeout.map(|timeout| Self::new(&self.cancel, owner, timeout));
        match inner.filter(|inner| inner.deadline < self.deadline) {
            Some(inner) => Self {
                is_teardown: self.is_teardown,
                ..inner
            },
            None => self.clone(),
        }
    }

    pub fn extend(&mut self, by: Duration) {
        self.deadline += by;
    }

    /// Fails once the limit is reached.
    pub fn check(&self) -> Result<(), Stop> {
        let patience = if self.is_teardown {
            TEARDOWN_AFTER_CANCEL
        } else {
            Duration::ZERO
        };
        match self
            .cancel
            .stop()
            .filter(|_| self.cancel.has_passed(patience))
        {
            Some(cancelled) => Err(cancelled),
            None if Instant::now() < self.deadline => Ok(()),
            None => Err(Stop::Timeout(self.name.clone())),
        }
    }

    pub fn sleep(&self, time: Duration) -> Result<(), Stop> {
        let end = Instant::now() + time;
        while let Some(left) = end.checked_duration_since(Instant::now()) {
            self.check()?;
            std::thread::sleep(left.min(TICK));
        }
        self.check()
    }

    /// Runs work that cannot be interrupted, and abandons it at the limit.
    pub fn race<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Stop> {
        let (sender, receiver) = std::sync::mpsc::channel();
        std::thread::spawn(move || sender.send(work()));
        loop {
            match receiver.recv_timeout(TICK) {
                Ok(result) => return Ok(result),
                Err(std::sync::mpsc::RecvTimeoutError::Timeout) => self.check()?,
                Err(_) => {
                    return Err(Stop::Machine(
                        "pretag failed while checking a step".to_owned(),
                    ));
                }
            }
        }
    }
}
