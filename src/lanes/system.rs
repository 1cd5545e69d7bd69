//! Finds what a lane's steps cannot do on the system that is to run them.

use super::Lane;
use crate::config::{Shell, Step};
use crate::sys::process::{Bash, NO_BASH, NO_TERMINAL, ProcessSignal};

const AVOID_WINDOWS: &str = "give the lane another `platform`, or the step a `where`";

impl Lane {
    /// Why the lane is blocked on its `platform`, or on this system if it names none.
    pub fn why_unsupported(&self) -> Option<String> {
        let platform = self.settings.platform.as_deref();
        if platform.unwrap_or(std::env::consts::OS) != "windows" {
            return None;
        }
        if self.steps.iter().any(|step| step.terminal.is_some()) {
            Some(format!("{NO_TERMINAL}; {AVOID_WINDOWS}"))
        } else if self.steps.iter().any(sends_unix_signal) {
            Some(format!(
                "on Windows a step can send no signal but INT and KILL; {AVOID_WINDOWS}"
            ))
        } else if self.steps.iter().any(needs_bash) && Bash::is_missing() {
            Some(format!(
                "{NO_BASH} for a `run` string; install it, or write `run` as a list"
            ))
        } else {
            None
        }
    }
}

fn sends_unix_signal(step: &Step) -> bool {
    step.signal
        .values()
        .any(|signal| !matches!(signal, ProcessSignal::Int | ProcessSignal::Kill))
}

fn needs_bash(step: &Step) -> bool {
    step.has_script() && step.shell != Some(Shell::Pwsh)
}
