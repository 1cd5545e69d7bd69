//! `pretag bisect`: finds the first version of a tool on which a lane fails.

use std::num::NonZeroUsize;

use super::bisect_setup::{BisectSubject, SearchWishes, prepare_search};
use super::context::Context;
use super::lane_receipts::LaneReceipts;
use super::run_content::{RunRequest, run_content};
use super::selection::LaneSelection;
use super::tested_content::TestedContent;
use crate::config::Amount;
use crate::evidence::receipt::{Outcome, ReasonKind, Receipt};
use crate::support::error::{Exit, Result};
use crate::support::version::{ListedVersion, Version};
use crate::upstream::{BisectStep, Bisection};

/// So many blocked versions in a row mean that the fault is the machine's, and not theirs.
const MOST_BLOCKED_IN_A_ROW: usize = 32;

pub struct BisectRequest {
    /// It selects one lane. Its `with` gives the versions of the lane's other tools.
    pub selection: LaneSelection,
    /// Needed only if the lane has several tools that could be searched.
    pub tool: Option<String>,
    pub good: Option<String>,
    pub bad: Option<String>,
    /// Whether `good` counts as passed without a run, because records that are not at hand say so.
    pub trusts_good: bool,
}

pub struct BisectResult {
    pub lane: String,
    pub tool: String,
    pub ending: BisectEnding,
    pub last_good: Option<String>,
    pub first_bad: Option<String>,
    /// The versions that were run, in that order. Results that were known are not among them.
    pub tried: Vec<BisectTry>,
    /// The versions between the last good and the first bad one, which have no result.
    pub untested: Vec<String>,
    /// The receipts of all tries, and of the lanes that they needed.
    pub lanes: LaneReceipts,
    pub wants_signatures: bool,
    /// What is left of the selection's budget.
    pub remaining_budget: Option<Amount>,
    pub exit: Exit,
}

pub struct BisectTry {
    pub version: String,
    pub outcome: Outcome,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum BisectEnding {
    Found,
    /// Versions were blocked, or the search was stopped.
    Gap,
    BothPass,
    BothFail,
}

pub fn bisect(request: &BisectRequest, context: &Context) -> Result<BisectResult> {
    let mut content = request.selection.content(context)?;
    let wishes = SearchWishes {
        tool: request.tool.as_deref(),
        good: request.good.as_deref(),
        bad: request.bad.as_deref(),
    };
    let (subject, mut bisection) = prepare_search(&wishes, &content)?;
    if request.trusts_good
        && let Some(good) = request.good.as_deref().and_then(Version::parse)
    {
        bisection.note(&good.without_build(), Some(true));
    }
    // Each try is to find the receipts of those before it, and with them a needed lane's files.
    content.selection.out = Some(content.selection.receipts_folder(&content.project));
    let mut result = BisectResult::before_any_try(&subject, request.selection.budget);
    while let BisectStep::Try(next) = bisection.next_step() {
        let receipt = result.try_version(&next, &subject, &mut content)?;
        let has_passed = match receipt.as_ref().map(|receipt| receipt.outcome) {
            Some(Outcome::Pass) => Some(true),
            Some(Outcome::Fail) => Some(false),
            _ if receipt.as_ref().is_some_and(is_blocked_for_its_version) => None,
            _ => break,
        };
        bisection.note(&next.version, has_passed);
        let blocked = result.tried.iter().rev();
        let blocked = blocked.take_while(|tried| tried.outcome == Outcome::Blocked);
        if blocked.count() >= MOST_BLOCKED_IN_A_ROW || result.exit != Exit::Done {
            break;
        }
    }
    result.conclude(&bisection);
    Ok(result)
}

/// A key that is missing or refused would block every other version too.
fn is_blocked_for_its_version(receipt: &Receipt) -> bool {
    let kind = receipt.reason.as_ref().map(|reason| reason.kind);
    receipt.outcome == Outcome::Blocked
        && !matches!(
            kind,
            Some(ReasonKind::MissingSecret | ReasonKind::Auth | ReasonKind::Quota)
        )
}

impl BisectResult {
    fn before_any_try(subject: &BisectSubject, budget: Option<Amount>) -> Self {
        Self {
            lane: subject.lane.clone(),
            tool: subject.tool.clone(),
            ending: BisectEnding::Gap,
            last_good: None,
            first_bad: None,
            tried: Vec::new(),
            untested: Vec::new(),
            lanes: LaneReceipts::default(),
            wants_signatures: false,
            remaining_budget: budget,
            exit: Exit::Done,
        }
    }

    /// Runs the lane on one version, as `run --with` would, and returns its receipt.
    fn try_version(
        &mut self,
        version: &ListedVersion,
        subject: &BisectSubject,
        content: &mut TestedContent,
    ) -> Result<Option<Receipt>> {
        content.selection.with = subject.with_arguments(version);
        let request = RunRequest {
            selection: content.selection.clone(),
            jobs: NonZeroUsize::MIN,
            keep: false,
        };
        let run = run_content(&request, content, &mut self.remaining_budget)?;
        if matches!(run.exit, Exit::Cancelled | Exit::Internal) {
            self.exit = run.exit;
        }
        self.wants_signatures |= run.wants_signatures;
        let mut own = None;
        for receipt in run.lanes.receipts() {
            if receipt.lane == self.lane {
                own = Some(receipt.clone());
            } else if receipt.outcome == Outcome::Pass && !receipt.tools.contains_key(&self.tool) {
                // A needed lane that does not use the tool runs only once.
                let passed_needs = &mut content.selection.workflow.passed_needs;
                passed_needs.insert(receipt.lane.clone());
            }
        }
        self.lanes.0.extend(run.lanes.0);
        self.tried.extend(own.iter().map(|receipt| BisectTry {
            version: version.text.clone(),
            outcome: receipt.outcome,
        }));
        Ok(own)
    }

    fn conclude(&mut self, bisection: &Bisection) {
        self.last_good = bisection.last_good().map(|listed| listed.text.clone());
        self.first_bad = bisection.first_bad().map(|listed| listed.text.clone());
        self.untested = bisection
            .gap()
            .iter()
            .map(|listed| listed.text.clone())
            .collect();
        self.ending = match bisection.next_step() {
            BisectStep::BothPass => BisectEnding::BothPass,
            BisectStep::BothFail => {
                // The lower end fails, but nothing shows that it is the first version to do so.
                self.first_bad = None;
                BisectEnding::BothFail
            }
            BisectStep::Done if self.untested.is_empty() => BisectEnding::Found,
            BisectStep::Done | BisectStep::Try(_) => BisectEnding::Gap,
        };
        if self.exit == Exit::Done && self.ending != BisectEnding::Found {
            self.exit = Exit::Incomplete;
        }
    }
}
