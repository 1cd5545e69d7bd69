//! Marks how far `listen` has read a background step's output.

use super::call_window::CallWindow;
use crate::expect::Outputs;

/// Where the next `listen` starts. The default is the background step's own start.
#[derive(Default)]
pub struct Unheard {
    stdout_start: u64,
    stderr_start: u64,
    calls: Option<CallWindow>,
}

impl Unheard {
    /// Cuts from all of the step's output what has been heard.
    pub fn part_of(&self, all: Outputs) -> Outputs {
        Outputs {
            stdout: all.stdout.part(self.stdout_start..all.stdout.len()),
            stderr: all.stderr.part(self.stderr_start..all.stderr.len()),
            ..all
        }
    }

    /// The calls since the last `listen`, or before the first one `all` of the step's calls.
    pub fn calls_or(&self, all: &CallWindow) -> CallWindow {
        self.calls.as_ref().unwrap_or(all).clone()
    }

    pub fn skip(&mut self, heard: &Outputs, later_calls: CallWindow) {
        self.stdout_start += heard.stdout.len();
        self.stderr_start += heard.stderr.len();
        self.calls = Some(later_calls);
    }
}
