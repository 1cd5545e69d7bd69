//! Covers one lane from its start to its end, and says which files make its result dirty.

use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::dirty_paths::{DirtyCause, DirtyPaths};
use super::expected::{ExpectedCommit, Tested};
use super::monitor::CheckoutMonitor;
use super::private_checkout::PrivateCheckout;
use crate::evidence::receipt::{Outcome, ReasonKind, Receipt};
use crate::lanes::Lane;
use crate::support::error::Result;

const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// A pause lasts at least this many times as long as the last poll, so that a large tree is polled
/// less often.
const PAUSE_FACTOR: u32 = 10;

pub struct CheckoutGuard<'a> {
    expected: &'a ExpectedCommit<'a>,
    lane: &'a Lane,
    /// This is set if the lane uses the user's checkout.
    monitor: Option<&'a Mutex<CheckoutMonitor>>,
    /// This is set while a trial runs in a checkout of its own.
    private_checkout: Option<PrivateCheckout<'a>>,
    /// What the lane tests. Its dirty paths count against a fail as well as a pass.
    pub tested: Tested,
    /// The further paths that count only against a pass. A fail stands whatever the lane has
    /// written itself.
    against_pass: DirtyPaths,
    /// Whether the lane started on watched files that were not the commit's.
    has_other_content: bool,
    /// Whether the user has been told that the lane is dirty.
    pub(super) was_warned: bool,
}

impl<'a> CheckoutGuard<'a> {
    pub(super) fn begin(
        expected: &'a ExpectedCommit,
        lane: &'a Lane,
        monitor: Option<&'a Mutex<CheckoutMonitor>>,
        planned: Tested,
    ) -> Result<Self> {
        let mut guard = Self {
            expected,
            lane,
            monitor,
            private_checkout: None,
            has_other_content: !planned.dirty_paths.is_empty(),
            was_warned: false,
            tested: planned,
            against_pass: DirtyPaths::default(),
        };
        if let Some(monitor) = monitor {
            let at_start = lock(monitor).enter(expected, lane)?;
            guard.tested.dirty_paths.merge(&at_start.all);
            if let Some(fingerprint) = at_start.fingerprint {
                guard.tested.fingerprint = fingerprint?;
                guard.has_other_content = true;
            }
        }
        Ok(guard)
    }

    /// Must be called before a trial's first command. `checkout` is the one that the trial uses.
    pub fn begin_trial(&mut self, checkout: &Path) -> Result<()> {
        if self.monitor.is_none() {
            self.private_checkout = Some(PrivateCheckout::new(self.expected, self.lane, checkout)?);
        }
        Ok(())
    }

    /// Does a trial's `work`, and meanwhile looks out for other lanes' short-lived files.
    pub fn monitor_during(&self, work: impl FnOnce()) {
        let Some(monitor) = self.monitor else {
            return work();
        };
        let expected = self.expected;
        let (working, ended) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let mut pause = POLL_INTERVAL;
                while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                    let start = Instant::now();
                    // A lasting failure shows when the trial ends.
                    let _ = lock(monitor).poll(expected);
                    pause = POLL_INTERVAL.max(start.elapsed() * PAUSE_FACTOR);
                }
            });
            // The polling ends when this sender is dropped, even if `work` panics.
            let _working = working;
            work();
        });
    }

    /// Takes note of what was written during a trial. Call it once none of its processes is left.
    pub fn end_trial(&mut self, passed: bool) -> Result<()> {
        if let Some(checkout) = self.private_checkout.take()
            && passed
        {
            self.against_pass
                .add(DirtyCause::Rewritten, checkout.changed_files()?);
        }
        if let Some(mut monitor) = self.monitor.map(lock) {
            let overlap = monitor.overlap(self.expected, self.lane)?;
            self.tested.dirty_paths.merge(&overlap.watched);
            self.against_pass.merge(&overlap.all);
            // What a failed trial leaves changed counts too, since the next one may pass on it.
            let at_end = monitor.compare(self.expected, self.lane)?;
            self.against_pass
                .add(DirtyCause::LeftChanged, at_end.watched.paths());
        }
        Ok(())
    }

    /// Ends the lane's time in the checkout, and returns the paths that make its receipt dirty.
    pub fn leave(self, receipt: &Receipt) -> DirtyPaths {
        // What a person says against the commit's content needs no clean checkout to be true.
        let reason = receipt.reason.as_ref().map(|reason| reason.kind);
        if reason == Some(ReasonKind::Attested) && !self.has_other_content {
            return DirtyPaths::default();
        }
        let mut dirty = self.tested.dirty_paths.clone();
        if receipt.outcome == Outcome::Pass {
            dirty.merge(&self.against_pass);
        }
        if !self.was_warned {
            dirty.warn(&[&self.lane.id]);
        }
        dirty
    }
}

impl Drop for CheckoutGuard<'_> {
    fn drop(&mut self) {
        if let Some(monitor) = self.monitor {
            lock(monitor).leave(self.lane);
        }
    }
}

fn lock(monitor: &Mutex<CheckoutMonitor>) -> MutexGuard<'_, CheckoutMonitor> {
    monitor.lock().unwrap_or_else(PoisonError::into_inner)
}
