//! When waiting must end: at a timeout, or on a signal.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use tokio::signal::unix::{SignalKind, signal};

use super::problem::Problem;
use crate::config::Period;
use crate::console;
use crate::error::{Cause, Result};
use crate::receipt::ReasonKind;

/// How often a wait looks at its limit.
pub const TICK: Duration = Duration::from_millis(20);

// GitHub allows 7.5 s after a cancel: stopping and teardown must leave time to write receipts.
const GRACE: Duration = Duration::from_secs(3);
const GRACE_AFTER_CANCEL: Duration = Duration::from_millis(1500);
const TEARDOWN_AFTER_CANCEL: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Default)]
pub struct Cancel(Arc<OnceLock<(Instant, &'static str)>>);

impl Cancel {
    pub fn on_signals() -> Result<Self> {
        let cancel = Self::default();
        let signals = [
            (SignalKind::interrupt(), "SIGINT"),
            (SignalKind::terminate(), "SIGTERM"),
            (SignalKind::hangup(), "SIGHUP"),
            (SignalKind::quit(), "SIGQUIT"),
        ];
        for (kind, name) in signals {
            // Under `nohup`, a closed terminal is meant to change nothing.
            if kind == SignalKind::hangup() && super::process::ignores_hangup() {
                continue;
            }
            let mut arrivals = signal(kind).or_internal(|| format!("cannot listen for {name}"))?;
            let cancel = cancel.clone();
            tokio::spawn(async move {
                if arrivals.recv().await.is_some() && cancel.0.set((Instant::now(), name)).is_ok() {
                    console::note(format!(
                        "{name}: stopping, tearing down and writing receipts"
                    ));
                }
            });
        }
        Ok(cancel)
    }

    pub fn problem(&self) -> Option<Problem> {
        let (_, name) = self.0.get()?;
        Some(Problem::new(
            ReasonKind::Signal,
            format!("cancelled by {name}"),
        ))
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
    pub fn new(cancel: &Cancel, owner: &str, timeout: Period) -> Self {
        Self {
            cancel: cancel.clone(),
            deadline: Instant::now() + timeout.0,
            name: format!("the {owner}'s timeout of {timeout}"),
            is_teardown: false,
        }
    }

    pub fn for_teardown(cancel: &Cancel, timeout: Period) -> Self {
        Self {
            is_teardown: true,
            ..Self::new(cancel, "step", timeout)
        }
    }

    /// This limit, or a timeout from now if that comes first.
    pub fn within(&self, owner: &str, timeout: Option<Period>) -> Self {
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
    pub fn check(&self) -> Result<(), Problem> {
        let patience = if self.is_teardown {
            TEARDOWN_AFTER_CANCEL
        } else {
            Duration::ZERO
        };
        match self
            .cancel
            .problem()
            .filter(|_| self.cancel.has_passed(patience))
        {
            Some(cancelled) => Err(cancelled),
            None if Instant::now() < self.deadline => Ok(()),
            None => Err(Problem::new(
                ReasonKind::Timeout,
                format!("reached {}", self.name),
            )),
        }
    }

    pub fn sleep(&self, time: Duration) -> Result<(), Problem> {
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
    ) -> Result<T, Problem> {
        let (sender, receiver) = std::sync::mpsc::channel();
        std::thread::spawn(move || sender.send(work()));
        loop {
            match receiver.recv_timeout(TICK) {
                Ok(result) => return Ok(result),
                Err(std::sync::mpsc::RecvTimeoutError::Timeout) => self.check()?,
                Err(_) => return Err(Problem::environment("pretag failed while checking a step")),
            }
        }
    }
}
