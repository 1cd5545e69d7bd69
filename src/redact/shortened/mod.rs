//! Finds the pieces of a secret that a tool left on either side of an ellipsis. They are too short
//! to count as fragments, but the ellipsis says where to look.

mod cut;
mod ellipsis;
mod lines;

use super::findings::Findings;
use cut::{Cut, Pieces};
use ellipsis::Starts;
pub use lines::Input;
use lines::Lines;

#[derive(Default, Clone, PartialEq)]
pub struct Shortened {
    /// Every ellipsis that starts before this byte of the view has been dealt with.
    at: usize,
}

impl Shortened {
    /// Returns the first byte of the view that is still needed.
    pub fn scan(&mut self, input: &Input, findings: &mut Findings) -> usize {
        let bytes = input.bytes;
        let mut needed = bytes.len();
        let mut waiting = None;
        let mut starts = Starts::new(bytes);
        let mut lines = Lines::default();
        let mut pieces = Pieces::default();
        let mut at = self.at;
        while let Some(start) = starts.next(at) {
            let mut length = 0;
            if let Some(cut) = Cut::at(input, start, &mut lines) {
                length = cut.ellipsis.len();
                if waiting.is_none() && cut.is_decided {
                    cut.report(&mut pieces, findings);
                } else {
                    needed = needed.min(cut.hold(&mut pieces, findings));
                    waiting.get_or_insert(start);
                }
            }
            // Which later places start an ellipsis depends on the one that waits.
            let is_certain = waiting.is_none_or(|waiting| waiting == start);
            at = start + if is_certain { length.max(1) } else { 1 };
        }
        self.at = waiting.unwrap_or(bytes.len());
        needed
    }

    /// Follows the view, which has lost its first `count` bytes.
    pub fn forget(&mut self, count: usize) {
        self.at -= count;
    }
}
