//! Covers one lane from its start to its end, and records whether its files stayed as committed.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::expected::{ExpectedCommit, Tested};
use super::monitor::CheckoutMonitor;
use crate::fingerprint::Fingerprints;
use crate::lanes::Lane;
use crate::support::error::Result;
use crate::sys::git::Snapshot;

const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// A pause lasts at least this many times as long as the last poll, so that a large tree is polled
/// less often.
const PAUSE_FACTOR: u32 = 10;

pub struct CheckoutGuard<'a> {
    expected: &'a ExpectedCommit<'a>,
    lane: &'a Lane,
    /// This is set only while the lane is in the user's checkout.
    monitor: Option<&'a Mutex<CheckoutMonitor>>,
    pub tested: Tested,
}

impl<'a> CheckoutGuard<'a> {
    pub(super) fn begin(
        expected: &'a ExpectedCommit,
        lane: &'a Lane,
        monitor: Option<&'a Mutex<CheckoutMonitor>>,
        tested: Tested,
    ) -> Result<Self> {
        let mut guard = Self {
            expected,
            lane,
            monitor,
            tested,
        };
        if let Some(mut monitor) = monitor.map(lock) {
            let differences = monitor.enter(expected, lane)?;
            if !differences.is_empty() {
                let mut on_disk =
                    Fingerprints::new(&expected.project.runbook, &monitor.disk.snapshot)?;
                guard.tested.fingerprint = on_disk.current(lane)?;
                guard.tested.dirty_paths.merge(&differences);
            }
        }
        Ok(guard)
    }

    /// Does the lane's `work`, and meanwhile looks out for other lanes' short-lived files.
    pub fn monitor_during(&self, work: impl FnOnce()) {
        let monitor = match self.monitor {
            Some(monitor) if self.lane.watches_untracked() => monitor,
            _ => return work(),
        };
        let (working, ended) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let mut pause = POLL_INTERVAL;
                while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                    let start = Instant::now();
                    // A lasting failure shows when the lane leaves.
                    let _ = lock(monitor).poll(self.expected);
                    pause = POLL_INTERVAL.max(start.elapsed() * PAUSE_FACTOR);
                }
            });
            // The polling ends when this sender is dropped, even if `work` panics.
            let _working = working;
            work();
        });
    }

    /// Ends the lane's time in the checkout, and adds what made it dirty to `tested`.
    ///
    /// A pass vouches for the commit only if the lane left its files as they were. Any other result
    /// stands despite the lane's own edits, but not despite those that may be another lane's.
    pub fn leave(&mut self, passed: bool) -> Result<()> {
        let Some(mut monitor) = self.monitor.take().map(lock) else {
            return Ok(());
        };
        let mut dirty = monitor.leave(self.expected, self.lane)?;
        if passed {
            let mut left_behind = monitor.disk.dirty_paths(self.expected, self.lane)?;
            // An untracked file is what a gate leaves behind; it was not there to be tested.
            left_behind.retain(|path| {
                is_tracked(&self.expected.commit, path) || is_tracked(&monitor.disk.snapshot, path)
            });
            dirty.merge(&left_behind);
        }
        if self.tested.dirty_paths.is_empty() {
            dirty.warn(&[&self.lane.id]);
        }
        self.tested.dirty_paths.merge(&dirty);
        Ok(())
    }
}

impl Drop for CheckoutGuard<'_> {
    /// Removes a lane that could not start, and so never called [`Self::leave`].
    fn drop(&mut self) {
        if let Some(monitor) = self.monitor {
            let _ = lock(monitor).leave(self.expected, self.lane);
        }
    }
}

fn is_tracked(snapshot: &Snapshot, path: &str) -> bool {
    snapshot.get(path).is_some_and(|entry| entry.is_tracked())
}

fn lock(monitor: &Mutex<CheckoutMonitor>) -> MutexGuard<'_, CheckoutMonitor> {
    monitor.lock().unwrap_or_else(PoisonError::into_inner)
}
