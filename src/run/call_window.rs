//! Marks which of a trial's relayed calls began while a step ran.

use crate::relay::{Call, CallLedger};

/// The default has no calls, as in a lane without a relay.
#[derive(Clone, Default)]
pub struct CallWindow {
    ledger: Option<CallLedger>,
    start: usize,
    end: Option<usize>,
}

impl CallWindow {
    /// A window on the calls from now on.
    pub fn open(ledger: Option<&CallLedger>) -> Self {
        Self {
            start: ledger.map_or(0, CallLedger::count),
            ledger: ledger.cloned(),
            end: None,
        }
    }

    pub fn close(&mut self) {
        if let Some(ledger) = &self.ledger {
            ledger.wait_for_handshakes();
            self.end = Some(ledger.count());
        }
    }

    pub fn calls(&self) -> Vec<Call> {
        match &self.ledger {
            Some(ledger) => ledger.within(self.start..self.end.unwrap_or(ledger.count())),
            None => Vec::new(),
        }
    }

    /// The calls as the JSON array that `from = "calls"` reads.
    pub fn json(&self) -> String {
        serde_json::to_string(&self.calls()).unwrap_or_default()
    }
}
