//! Lists an attempt's calls, and keeps its budget informed of their cost.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::call::Call;
use crate::config::Amount;

/// A running program may keep a connection open without using it, so a wait for it must end.
const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(1);

/// What decides whether another call may be paid for.
pub trait CallBudget: Send + Sync {
    /// Fails, with the reason, if this call must be refused.
    fn admit(&self, call: &Call) -> Result<(), String>;

    /// Hears what all calls so far have cost, whenever that changes.
    fn update(&self, costs: CallCosts);
}

/// What the calls to models have cost together.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct CallCosts {
    pub known: Amount,
    pub priced_calls: usize,
    pub unknown_calls: usize,
}

/// The calls in the order in which they began. Clones share the list.
#[derive(Clone)]
pub struct CallLedger {
    entries: Arc<Mutex<LedgerEntries>>,
    budget: Arc<dyn CallBudget>,
}

#[derive(Default)]
struct LedgerEntries {
    calls: Vec<Call>,
    costs: CallCosts,
    open_handshakes: usize,
}

/// Counts as open until it is dropped.
pub struct OpenHandshake<'a>(&'a CallLedger);

impl Drop for OpenHandshake<'_> {
    fn drop(&mut self) {
        self.0.lock().open_handshakes -= 1;
    }
}

impl CallLedger {
    pub fn new(budget: Arc<dyn CallBudget>) -> Self {
        let entries = Arc::default();
        Self { entries, budget }
    }

    pub fn count(&self) -> usize {
        self.lock().calls.len()
    }

    pub fn all(&self) -> Vec<Call> {
        self.lock().calls.clone()
    }

    pub fn within(&self, positions: Range<usize>) -> Vec<Call> {
        self.lock().calls.get(positions).unwrap_or(&[]).to_vec()
    }

    pub fn costs(&self) -> CallCosts {
        self.lock().costs
    }

    /// A program that refuses the relay's certificate can exit before the relay has listed that.
    pub fn wait_for_handshakes(&self) {
        let began = Instant::now();
        while self.lock().open_handshakes > 0 && began.elapsed() < HANDSHAKE_PATIENCE {
            thread::sleep(Duration::from_millis(1));
        }
    }

    pub(super) fn begin_handshake(&self) -> OpenHandshake<'_> {
        self.lock().open_handshakes += 1;
        OpenHandshake(self)
    }

    pub(super) fn admit(&self, call: &Call) -> Result<(), String> {
        self.budget.admit(call)
    }

    /// Adds a call that has cost nothing yet, and returns its position.
    pub(super) fn add(&self, call: Call) -> usize {
        let mut entries = self.lock();
        entries.calls.push(call);
        entries.calls.len() - 1
    }

    pub(super) fn replace(&self, position: usize, call: Call) {
        let mut entries = self.lock();
        let before = entries.costs;
        let costs = before.without(&entries.calls[position]).with(&call);
        entries.calls[position] = call;
        entries.costs = costs;
        if costs != before {
            self.budget.update(costs);
        }
    }

    fn lock(&self) -> MutexGuard<'_, LedgerEntries> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl CallCosts {
    /// The sum of the known costs, if there is one.
    pub fn priced(self) -> Option<Amount> {
        if self.priced_calls == 0 {
            return None;
        }
        Some(self.known)
    }

    fn with(self, call: &Call) -> Self {
        Self {
            known: self.known.plus(call.cost.unwrap_or_default()),
            priced_calls: self.priced_calls + usize::from(call.cost.is_some()),
            unknown_calls: self.unknown_calls + usize::from(call.is_cost_unknown),
        }
    }

    fn without(self, call: &Call) -> Self {
        Self {
            known: self.known.minus(call.cost.unwrap_or_default()),
            priced_calls: self.priced_calls - usize::from(call.cost.is_some()),
            unknown_calls: self.unknown_calls - usize::from(call.is_cost_unknown),
        }
    }
}
