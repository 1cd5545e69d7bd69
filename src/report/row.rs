//! One lane's row in a report.

use serde::Serialize;

use super::attempt::Attempt;
use super::lane_outlook::LaneOutlook;
use super::review::holds_up_release;
use crate::config::Policy;
use crate::evidence::receipt::Receipt;
use crate::support::template::Variables;
use crate::verdict::{LaneVerdict, Regression, Verdict};

/// The sections of a report, in the order in which they appear.
#[derive(Serialize, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "kebab-case")]
pub enum ReportSection {
    /// The release waits for these lanes.
    InTheWay,
    /// These lanes did not pass, but the release does not wait for them.
    Aside,
    Waived,
    Passed,
    /// These lanes do not count, and have no receipt.
    Idle,
}

impl ReportSection {
    /// The section of a lane that is not in the way.
    fn for_state(state: &str) -> Self {
        match state {
            "pass" => Self::Passed,
            "waived" => Self::Waived,
            "not-required" => Self::Idle,
            _ => Self::Aside,
        }
    }
}

/// One lane, as the templates take it.
#[derive(Serialize)]
pub struct ReportRow<'a> {
    pub lane: &'a str,
    /// What follows the id in the row's name, such as ` with zod 3.18.0`.
    pub variant: String,
    /// Whether the lane has rows for other versions or commits too.
    pub has_siblings: bool,
    pub gate: &'a str,
    pub axes: &'a Variables,
    /// The lane's state in the verdict, or the outcome of its receipt if no verdict counts it.
    pub state: String,
    pub section: ReportSection,
    /// The lane's policy if that is not the usual one, or why the verdict does not count the lane.
    pub label: Option<String>,
    /// The explanation of the state, unless the result's own reason explains it.
    pub why: Option<String>,
    /// Whether a verdict counts the lane.
    pub counts: bool,
    pub is_unrecorded: bool,
    /// Whether it passed, but with something that a release's readers should be told.
    pub has_caveat: bool,
    pub signer: Option<&'a str>,
    claimed_by: Option<&'a str>,
    pub result: Option<Attempt<'a>>,
    /// The id of the lane's element on the page.
    pub anchor: String,
}

impl<'a> ReportRow<'a> {
    pub fn name(&self) -> String {
        format!("{}{}", self.lane, self.variant)
    }

    /// One line that explains the state.
    pub fn line(&self) -> &str {
        match (&self.why, &self.result) {
            (Some(why), _) => why,
            (None, Some(result)) => &result.failure_detail.line,
            (None, None) => "",
        }
    }

    /// Adds what the verdict says about the lane's result beyond its state.
    pub fn annotate(&mut self, verdict: Option<&Verdict>) {
        let Some(result) = &mut self.result else {
            return;
        };
        let regression =
            verdict.and_then(|verdict| verdict.regressions.get(result.facts.receipt_id));
        result.regression = regression.map(Regression::sentence);

        let is_disclosed = verdict.is_some_and(|verdict| {
            let mut all = verdict
                .disclosures
                .iter()
                .chain(&verdict.upcoming_disclosures);
            all.any(|disclosure| disclosure.lane.as_deref() == Some(self.lane))
        });
        let has_failed_trial = result.facts.trials.is_some_and(|trials| trials.failed > 0);
        self.has_caveat = self.state == "pass" && (is_disclosed || has_failed_trial);
    }

    pub fn from_verdict(lane: &'a LaneVerdict, result: Option<Attempt<'a>>) -> Self {
        let outlook = LaneOutlook::new(lane);
        let state = outlook.state.to_string();
        Self {
            lane: &lane.lane,
            variant: String::new(),
            has_siblings: false,
            gate: &lane.gate,
            axes: &lane.axes,
            section: if lane.is_in_the_way() {
                ReportSection::InTheWay
            } else {
                ReportSection::for_state(&state)
            },
            state,
            label: if lane.counts {
                policy_label(lane.policy)
            } else {
                None
            },
            why: outlook.why,
            counts: lane.counts,
            is_unrecorded: outlook.is_unrecorded,
            has_caveat: false,
            signer: outlook.signer,
            claimed_by: outlook.claimed_by,
            result,
            anchor: String::new(),
        }
    }

    /// The row of a lane that is known by its receipt alone.
    pub fn from_receipt(receipt: &'a Receipt) -> Self {
        let state = receipt.outcome.to_string();
        Self {
            lane: &receipt.lane,
            variant: String::new(),
            has_siblings: false,
            gate: &receipt.gate,
            axes: &receipt.axes,
            section: if holds_up_release(receipt) {
                ReportSection::InTheWay
            } else {
                ReportSection::for_state(&state)
            },
            state,
            label: policy_label(receipt.policy),
            why: None,
            counts: false,
            is_unrecorded: false,
            has_caveat: false,
            signer: None,
            claimed_by: None,
            result: Some(Attempt::from_receipt(receipt)),
            anchor: String::new(),
        }
    }

    /// The row of a lane that ran, and that the verdict does not count for this reason.
    pub fn uncounted(receipt: &'a Receipt, reason: &str) -> Self {
        let mut row = Self::from_receipt(receipt);
        row.section = ReportSection::for_state(&row.state);
        row.label = Some(reason.to_owned());
        row
    }
}

fn policy_label(policy: Policy) -> Option<String> {
    match policy {
        Policy::MustPass => None,
        unusual => Some(unusual.to_string()),
    }
}
