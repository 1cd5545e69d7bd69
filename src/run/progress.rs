//! What a run shows on stderr while it works.

use std::io::IsTerminal;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::console::{self, FAINT, STRONG, paint};
use crate::plan::Lane;
use crate::receipt::{Draft, Receipt};
use crate::redact::Stream;
use crate::report::badge;

/// How much of one stream is shown. The receipt has more.
const ECHO_LIMIT: usize = 256 << 10;

/// Shows a stream's lines as they come, redacted.
pub struct Echo {
    /// Gone once the limit is reached.
    stream: Option<Stream>,
    unfinished: Vec<u8>,
    taken: usize,
}

impl Echo {
    pub fn new() -> Self {
        Self {
            stream: Some(console::redactor().stream()),
            unfinished: Vec::new(),
            taken: 0,
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let Some(stream) = &mut self.stream else {
            return;
        };
        self.unfinished.extend(stream.push(bytes).iter());
        self.taken += bytes.len();
        if let Some(end) = memchr::memrchr(b'\n', &self.unfinished) {
            quote(self.unfinished.drain(..=end).as_slice());
        }
        if self.taken > ECHO_LIMIT {
            self.stream = None;
            console::note(paint(FAINT, "  … more is in the receipt"));
        }
    }

    pub fn finish(mut self) {
        if let Some(stream) = &mut self.stream {
            self.unfinished.extend(stream.finish().iter());
            quote(&self.unfinished);
        }
    }
}

fn quote(redacted: &[u8]) {
    let bar = paint(FAINT, "  |");
    let lines: Vec<_> = String::from_utf8_lossy(redacted)
        .lines()
        .map(|line| format!("{bar} {line}"))
        .collect();
    if !lines.is_empty() {
        console::note(lines.join("\n"));
    }
}

/// One running lane.
pub struct Display<'a> {
    lane: &'a Lane,
    is_live: bool,
    spinner: Option<ProgressBar>,
}

impl<'a> Display<'a> {
    /// `may_animate` is false where a person is about to be asked something.
    pub fn open(lane: &'a Lane, is_live: bool, may_animate: bool) -> Self {
        let spinner = (may_animate && std::io::stderr().is_terminal()).then(|| {
            let style = ProgressStyle::with_template("{spinner} {elapsed:>4} {wide_msg}");
            let spinner = ProgressBar::new_spinner().with_style(style.expect("a valid template"));
            let spinner = console::progress().add(spinner);
            spinner.enable_steady_tick(Duration::from_millis(120));
            spinner
        });
        let display = Self {
            lane,
            is_live,
            spinner,
        };
        if is_live {
            display.heading();
        } else if display.spinner.is_none() {
            console::note(format!("{} {}", paint(FAINT, "started "), lane.id));
        }
        display.step("");
        display
    }

    pub fn step(&self, name: &str) {
        if let Some(spinner) = &self.spinner {
            spinner.set_message(
                console::redactor()
                    .text(&format!("{} {name}", self.lane.id))
                    .into_inner(),
            );
        }
        if self.is_live && self.lane.steps.len() > 1 && !name.is_empty() {
            console::note(paint(FAINT, format!("  {name}")));
        }
    }

    /// Shows the output that was held back, in one piece.
    pub fn close(self, draft: &Draft) {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(spinner) = &self.spinner {
            spinner.finish_and_clear();
        }
        let steps = draft
            .receipt
            .steps
            .iter()
            .filter(|step| !step.logs.is_empty());
        let is_held =
            !self.is_live && self.lane.publishes_output() && steps.clone().next().is_some();
        if is_held {
            self.heading();
            for step in steps {
                console::note(paint(FAINT, format!("  {}", step.name)));
                for log in step.logs.iter().filter_map(|log| draft.content(&log.path)) {
                    quote(&log[log.len().saturating_sub(ECHO_LIMIT)..]);
                }
            }
        }
        if is_held || self.is_live {
            console::workflow_command("endgroup", &[], "");
        }
    }

    fn heading(&self) {
        match console::in_actions() {
            true => console::workflow_command("group", &[], &self.lane.id),
            false => console::note(format!(
                "{} {}",
                paint(FAINT, "running "),
                paint(STRONG, &self.lane.id)
            )),
        }
    }
}

/// An outcome in its colour, padded to a column.
/// One line for a finished lane; and for a terminal step that failed, its last screen.
pub fn announce(receipt: &Receipt) {
    let seconds = (receipt.finished - receipt.started).as_seconds_f64();
    let kind = receipt
        .reason
        .as_ref()
        .map_or(String::new(), |reason| format!("{}, ", reason.kind));
    console::note(format!(
        "{} {} ({kind}{seconds:.1}s)",
        badge(receipt.outcome),
        receipt.lane
    ));
    let on_screen = receipt
        .steps
        .iter()
        .any(|step| step.reason.is_some() && !step.snapshots.is_empty());
    if let Some(screen) = receipt.failure.as_ref().filter(|_| on_screen) {
        quote(screen.as_bytes());
    }
}
