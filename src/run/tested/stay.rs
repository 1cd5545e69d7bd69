//! One lane's time in a checkout.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::expected::{Expected, Tested};
use super::monitor::Monitor;
use crate::fingerprint::Fingerprints;
use crate::lanes::Lane;
use crate::support::error::Result;

const POLL: Duration = Duration::from_millis(100);
/// The pause is at least this many times the last poll, so that a large tree is polled less often.
const POLL_SHARE: u32 = 10;

pub struct CheckoutGuard<'a> {
    expected: &'a Expected<'a>,
    lane: &'a Lane,
    /// Only while the lane is in the user's checkout.
    monitor: Option<&'a Mutex<Monitor>>,
    pub tested: Tested,
}

impl<'a> CheckoutGuard<'a> {
    pub(super) fn begin(
        expected: &'a Expected,
        lane: &'a Lane,
        monitor: Option<&'a Mutex<Monitor>>,
        tested: Tested,
    ) -> Result<Self> {
        let mut stay = Self {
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
                stay.tested.fingerprint = on_disk.of(lane)?;
                stay.tested.differences.merge(&differences);
            }
        }
        Ok(stay)
    }

    /// Does the lane's `work`, and meanwhile looks out for other lanes' short-lived files.
    pub fn during(&self, work: impl FnOnce()) {
        let Some(monitor) = self.monitor.filter(|_| self.lane.watches_untracked()) else {
            return work();
        };
        let (working, ended) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let mut pause = POLL;
                while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                    let start = Instant::now();
                    // A lasting failure shows when the lane leaves.
                    let _ = lock(monitor).poll(self.expected);
                    pause = POLL.max(start.elapsed() * POLL_SHARE);
                }
            });
            let _working = working;
            work();
        });
    }

    /// A pass vouches for the commit only if the lane left its files as they were. Any other result
    /// stands despite the lane's own edits, but not despite those that may be another's.
    pub fn leave(&mut self, passed: bool) -> Result<()> {
        let Some(mut monitor) = self.monitor.take().map(lock) else {
            return Ok(());
        };
        let mut found = monitor.leave(self.expected, self.lane)?;
        if passed {
            let mut left = monitor.disk.differences(self.expected, self.lane)?;
            // An untracked file is what a gate leaves behind; it was not there to be tested.
            let snapshots = [&*self.expected.commit, &monitor.disk.snapshot];
            left.retain(|path| {
                (snapshots.iter().filter_map(|it| it.get(path))).any(|it| it.is_tracked())
            });
            found.merge(&left);
        }
        if self.tested.differences.is_empty() {
            found.warn(&[&self.lane.id]);
        }
        self.tested.differences.merge(&found);
        Ok(())
    }
}

impl Drop for CheckoutGuard<'_> {
    /// For a lane that could not start, and so has no use for the answer.
    fn drop(&mut self) {
        if let Some(monitor) = self.monitor {
            let _ = lock(monitor).leave(self.expected, self.lane);
        }
    }
}

fn lock(monitor: &Mutex<Monitor>) -> MutexGuard<'_, Monitor> {
    monitor.lock().unwrap_or_else(PoisonError::into_inner)
}
