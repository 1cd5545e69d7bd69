//! Shows a line of live progress on a terminal.

use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::masking::redactor;
use super::stderr;

const FRAME_INTERVAL: Duration = Duration::from_millis(120);

/// A line of progress that makes way for whatever is printed, and is cleared when dropped.
pub struct Spinner(ProgressBar);

impl Spinner {
    /// Returns `None` unless stderr is a terminal.
    pub fn start() -> Option<Self> {
        if !io::stderr().is_terminal() {
            return None;
        }
        let style = ProgressStyle::with_template("{spinner} {elapsed:>4} {wide_msg}").ok()?;
        let spinner = Self(ProgressBar::new_spinner().with_style(style));
        let bar = spinner.0.clone();
        stderr::enqueue(move |bars| bars.add(bar).enable_steady_tick(FRAME_INTERVAL));
        Some(spinner)
    }

    pub fn show(&self, text: impl Display) {
        let bar = self.0.clone();
        let text = redactor().composed(&text.to_string());
        stderr::enqueue(move |_| bar.set_message(text.into_inner()));
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        let bar = self.0.clone();
        stderr::enqueue(move |_| bar.finish_and_clear());
    }
}
