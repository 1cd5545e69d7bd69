//! Notices the signal that cancels a run, and shares out the time that is left after it.
//!
//! GitHub allows a job 7.5 s after a cancel. Stopping the commands and tearing down must leave
//! enough of that to write the receipts.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::stop::Stop;
use super::system;
use crate::support::console;
use crate::support::error::{ErrorContext, Result};

/// How long a process gets between TERM and KILL.
const GRACE: Duration = Duration::from_secs(3);
/// This long after a cancel, the grace period shrinks to [`SHORTEST_GRACE`].
const GRACE_AFTER_CANCEL: Duration = Duration::from_millis(1500);
const SHORTEST_GRACE: Duration = Duration::from_millis(200);
/// How long teardown steps may go on after a cancel.
const TEARDOWN_AFTER_CANCEL: Duration = Duration::from_secs(5);

/// Tells whether the run has been cancelled. All clones give the same answer.
#[derive(Debug, Clone, Default)]
pub struct Cancel(Arc<OnceLock<ReceivedSignal>>);

#[derive(Debug)]
struct ReceivedSignal {
    name: &'static str,
    at: Instant,
}

impl Cancel {
    /// Starts to listen for the signals that would otherwise end pretag. A command that makes
    /// several runs gets the same answer for each, so a signal between two of them is not lost.
    pub fn on_signals() -> Result<Self> {
        static LISTENING: OnceLock<Cancel> = OnceLock::new();
        if let Some(cancel) = LISTENING.get() {
            return Ok(cancel.clone());
        }
        let cancel = Self::default();
        let listener = cancel.clone();
        system::on_termination_signal(move |name| listener.receive(name))
            .or_internal(|| "cannot listen for signals")?;
        Ok(LISTENING.get_or_init(|| cancel).clone())
    }

    fn receive(&self, name: &'static str) {
        let at = Instant::now();
        let is_first = self.0.set(ReceivedSignal { name, at }).is_ok();
        if is_first {
            console::note(format!(
                "{name}: stopping, tearing down and writing receipts"
            ));
        }
    }

    /// Returns the reason to stop, once the run has been cancelled.
    pub fn reason_to_stop(&self) -> Option<Stop> {
        self.0.get().map(|signal| Stop::Cancelled(signal.name))
    }

    /// Like [`Self::stop`], but only once teardown steps have had their time.
    pub(super) fn stop_for_teardown(&self) -> Option<Stop> {
        if self.is_older_than(TEARDOWN_AFTER_CANCEL) {
            self.reason_to_stop()
        } else {
            None
        }
    }

    /// Whether a process that was asked to stop at `asked_at` may now be killed.
    pub(super) fn grace_is_over(&self, asked_at: Instant) -> bool {
        let grace = if self.is_older_than(GRACE_AFTER_CANCEL) {
            SHORTEST_GRACE
        } else {
            GRACE
        };
        asked_at.elapsed() > grace
    }

    /// Whether all the time that remains after a cancel is needed for writing receipts.
    pub fn is_out_of_time(&self) -> bool {
        self.is_older_than(TEARDOWN_AFTER_CANCEL + GRACE_AFTER_CANCEL)
    }

    /// Whether the run was cancelled at least `age` ago.
    fn is_older_than(&self, age: Duration) -> bool {
        self.0
            .get()
            .is_some_and(|signal| signal.at.elapsed() >= age)
    }
}

/// Waits for Ctrl-C.
pub async fn wait_for_ctrl_c() -> std::io::Result<()> {
    tokio::signal::ctrl_c().await
}
