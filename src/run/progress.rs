//! What a run shows on stderr while it works.

use std::sync::{Mutex, PoisonError};

use crate::evidence::receipt::{Draft, Outcome, Receipt};
use crate::lanes::Lane;
use crate::report::badge;
use crate::support::console::{self, FAINT, STRONG, Spinner, paint};
use crate::support::echo::{ECHO_LIMIT, quote};

/// One running lane.
pub struct Display<'a> {
    lane: &'a Lane,
    /// The lane's id, and the trial's number.
    title: String,
    trial: Option<usize>,
    is_live: bool,
    spinner: Option<Spinner>,
}

impl<'a> Display<'a> {
    /// `may_animate` is false where a person is about to be asked something.
    pub fn open(lane: &'a Lane, trial: Option<usize>, is_live: bool, may_animate: bool) -> Self {
        let spinner = may_animate.then(Spinner::start).flatten();
        let of = trial.map(|number| format!(", trial {number} of {}", lane.trials().run));
        let display = Self {
            lane,
            trial,
            title: lane.id.clone() + &of.unwrap_or_default(),
            is_live,
            spinner,
        };
        if is_live {
            heading(&display.title);
        } else if display.spinner.is_none() {
            console::note(format!("{} {}", paint(FAINT, "started "), display.title));
        }
        display.step("");
        display
    }

    pub fn step(&self, name: &str) {
        if let Some(spinner) = &self.spinner {
            spinner.show(format!("{} {name}", self.title));
        }
        if self.is_live && self.lane.steps.len() > 1 && !name.is_empty() {
            console::note(paint(FAINT, format!("  {name}")));
        }
    }

    pub fn close(mut self, outcome: Outcome) {
        self.spinner = None;
        if self.is_live {
            console::workflow_command("endgroup", &[], "");
        }
        if self.trial.is_some() {
            console::note(paint(FAINT, format!("{}: {outcome}", self.title)));
        }
    }
}

/// Shows the output that was held back, in one piece.
pub fn show_held(draft: &Draft) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let steps: Vec<_> = draft
        .receipt
        .steps
        .iter()
        .filter(|step| !step.logs.is_empty())
        .collect();
    if steps.is_empty() {
        return;
    }
    heading(&draft.receipt.lane);
    for step in steps {
        console::note(paint(FAINT, format!("  {}", step.name)));
        for log in step.logs.iter().filter_map(|log| draft.content(&log.path)) {
            quote(&log[log.len().saturating_sub(ECHO_LIMIT)..]);
        }
    }
    console::workflow_command("endgroup", &[], "");
}

fn heading(title: &str) {
    if console::in_actions() {
        console::workflow_command("group", &[], title)
    } else {
        console::note(format!(
            "{} {}",
            paint(FAINT, "running "),
            paint(STRONG, title)
        ))
    }
}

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
