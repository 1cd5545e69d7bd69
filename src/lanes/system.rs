//! What a lane's steps cannot do on the system that is to run them.

use super::Lane;
use crate::config::Shell;
use crate::sys::process::{Bash, NO_BASH, NO_TERMINAL, ProcessSignal};

impl Lane {
    /// Why the lane is blocked on its `platform`, or on this system if it names none.
    pub fn unsupported(&self) -> Option<String> {
        let platform = self.settings.platform.as_deref();
        if platform.unwrap_or(std::env::consts::OS) != "windows" {
            return None;
        }
        const ELSEWHERE: &str = "give the lane another `platform`, or the step a `where`";
        let mut signals = self.steps.iter().flat_map(|step| step.signal.values());
        let mut scripts = self.steps.iter().filter(|step| step.has_script());
        if self.steps.iter().any(|step| step.terminal.is_some()) {
            Some(format!("{NO_TERMINAL}; {ELSEWHERE}"))
        } else if signals.any(|signal| ![ProcessSignal::Int, ProcessSignal::Kill].contains(signal))
        {
            Some(format!(
                "on Windows a step can send no signal but INT and KILL; {ELSEWHERE}"
            ))
        } else if scripts.any(|step| step.shell != Some(Shell::Pwsh)) && Bash::is_missing() {
            Some(format!(
                "{NO_BASH} for a `run` string; install it, or write `run` as a list"
            ))
        } else {
            None
        }
    }
}
