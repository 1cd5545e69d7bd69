//! Shows on stderr what a run is doing.

use std::sync::{Mutex, PoisonError};

use crate::evidence::receipt::{Outcome, Receipt, ReceiptDraft};
use crate::lanes::{Lane, PlannedLane};
use crate::report::badge;
use crate::support::console::{self, FAINT, STRONG, Spinner, paint};
use crate::support::cut;
use crate::support::echo::{ECHO_LIMIT, quote};

/// Shows the progress of one trial of a lane.
pub struct LaneProgress<'a> {
    lane: &'a Lane,
    /// The run's label, with the trial's number if it has one.
    title: String,
    is_numbered_trial: bool,
    shows_output_live: bool,
    spinner: Option<Spinner>,
}

impl<'a> LaneProgress<'a> {
    pub fn new(
        planned: &PlannedLane<'a>,
        trial_number: Option<usize>,
        shows_output_live: bool,
    ) -> Self {
        let lane = planned.lane;
        let label = planned.label();
        let title = match trial_number {
            Some(number) => format!("{label}, trial {number} of {}", lane.trials().run),
            None => label,
        };
        Self {
            lane,
            title,
            is_numbered_trial: trial_number.is_some(),
            shows_output_live,
            spinner: None,
        }
    }

    /// Starts a spinner, if the console can show one.
    pub fn start_spinner(&mut self) {
        self.spinner = Spinner::start();
    }

    pub fn show_start(&self) {
        if self.shows_output_live {
            open_group(&self.title);
        } else if self.spinner.is_none() {
            console::note(format!("{} {}", paint(FAINT, "started "), self.title));
        }
        self.show_step("");
    }

    pub fn show_step(&self, name: &str) {
        if let Some(spinner) = &self.spinner {
            spinner.show(format!("{} {name}", self.title));
        }
        if self.shows_output_live && self.lane.steps.len() > 1 && !name.is_empty() {
            console::note(paint(FAINT, format!("  {name}")));
        }
    }

    pub fn show_end(mut self, outcome: Outcome) {
        self.spinner = None;
        if self.shows_output_live {
            close_group();
        }
        if self.is_numbered_trial {
            console::note(paint(FAINT, format!("{}: {outcome}", self.title)));
        }
    }
}

/// Shows the redacted output of a lane that was not shown live.
pub fn show_held_output(draft: &ReceiptDraft) {
    // The lock keeps the output of two lanes from mixing.
    static SHOWING: Mutex<()> = Mutex::new(());
    let _showing = SHOWING.lock().unwrap_or_else(PoisonError::into_inner);

    let steps = &draft.receipt.steps;
    if steps.iter().all(|step| step.logs.is_empty()) {
        return;
    }
    open_group(&draft.receipt.label());
    for step in steps.iter().filter(|step| !step.logs.is_empty()) {
        console::note(paint(FAINT, format!("  {}", step.name)));
        for log in step.logs.iter().filter_map(|log| draft.content(&log.path)) {
            quote(&log[log.len().saturating_sub(ECHO_LIMIT)..]);
        }
    }
    close_group();
}

/// Shows one line for a finished lane, and the last screen if a terminal step failed.
pub fn show_outcome(receipt: &Receipt) {
    let seconds = (receipt.finished - receipt.started).as_seconds_f64();
    let details = match &receipt.reason {
        Some(reason) => format!("{}, {seconds:.1}s", reason.kind),
        None => format!("{seconds:.1}s"),
    };
    let badge = badge(receipt.outcome);
    console::note(format!("{badge} {} ({details})", receipt.label()));
    if !receipt.produced.is_empty() {
        let names: Vec<_> = receipt
            .produced
            .iter()
            .map(|file| file.name.as_str())
            .collect();
        console::note(format!(
            "{} produced {}",
            receipt.lane,
            cut::list(&names, 5)
        ));
    }

    let failed_in_terminal = receipt
        .steps
        .iter()
        .any(|step| step.reason.is_some() && !step.snapshots.is_empty());
    if failed_in_terminal && let Some(screen) = &receipt.failure {
        quote(screen.as_bytes());
    }
}

/// Starts a group that can be folded in GitHub Actions, and prints a heading anywhere else.
fn open_group(title: &str) {
    if console::in_actions() {
        console::workflow_command("group", &[], title);
    } else {
        let label = paint(FAINT, "running ");
        console::note(format!("{label} {}", paint(STRONG, title)));
    }
}

fn close_group() {
    console::workflow_command("endgroup", &[], "");
}
