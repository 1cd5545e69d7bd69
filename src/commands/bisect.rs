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
    /// Whether both ends count as tried, because records that are not at hand say so.
    pub trusts_ends: bool,
}

pub struct BisectResult {
    pub lane: String,
    pub tool: String,
    pub ending: BisectEnding,
    pub last_good: Option<String>,
    pub first_bad: Option<String>,
    /// Whether the lane's `supports` claims that version.
    pub supports_first_bad: bool,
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
    /// The needed lane that failed on this version, so that the lane itself was skipped.
    pub failed_need: Option<String>,
}

/// What one try means for the search.
enum TryFinding {
    Passed,
    Failed,
    NeedFailed,
    /// The version gave no result, but another may.
    Blocked,
    /// No other version would get further.
    Stuck,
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
    if request.trusts_ends {
        for (end, has_passed) in [(&request.good, true), (&request.bad, false)] {
            if let Some(version) = end.as_deref().and_then(Version::parse) {
                bisection.note(&version.without_build(), Some(has_passed));
            }
        }
    }
    // Each try is to find the receipts of those before it, and with them a needed lane's files.
    content.selection.out = Some(content.selection.receipts_folder(&content.project));
    let mut result = BisectResult::before_any_try(&subject, request.selection.budget);
    let mut follows_need = false;
    let mut passed_over_in_a_row = 0;
    while let BisectStep::Try(next) = bisection.next_step() {
        let has_passed = match result.try_version(&next, &subject, &mut content)? {
            TryFinding::Passed => Some(true),
            TryFinding::Failed => Some(false),
            // A need's fail is the break to look for, unless the lane itself has shown one first.
            TryFinding::NeedFailed if follows_need || bisection.first_bad().is_none() => {
                follows_need = true;
                Some(false)
            }
            TryFinding::NeedFailed | TryFinding::Blocked => None,
            TryFinding::Stuck => break,
        };
        bisection.note(&next.version, has_passed);
        passed_over_in_a_row = match has_passed {
            Some(_) => 0,
            None => passed_over_in_a_row + 1,
        };
        if passed_over_in_a_row >= MOST_BLOCKED_IN_A_ROW || result.exit != Exit::Done {
            break;
        }
    }
    result.conclude(&bisection, &subject);
    Ok(result)
}

/// `needs` are the receipts of the needed lanes that have the tool.
fn finding_of(own: &Receipt, needs: &[&Receipt]) -> TryFinding {
    let mut all = needs.iter().chain([&own]);
    match own.outcome {
        Outcome::Pass => TryFinding::Passed,
        Outcome::Fail => TryFinding::Failed,
        _ if needs.iter().any(|need| need.outcome == Outcome::Fail) => TryFinding::NeedFailed,
        _ if all.any(|receipt| is_blocked_for_its_version(receipt)) => TryFinding::Blocked,
        _ => TryFinding::Stuck,
    }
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
            supports_first_bad: false,
            tried: Vec::new(),
            untested: Vec::new(),
            lanes: LaneReceipts::default(),
            wants_signatures: false,
            remaining_budget: budget,
            exit: Exit::Done,
        }
    }

    /// Runs the lane on one version, as `run --with` would.
    fn try_version(
        &mut self,
        version: &ListedVersion,
        subject: &BisectSubject,
        content: &mut TestedContent,
    ) -> Result<TryFinding> {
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
        let mut needs = Vec::new();
        for receipt in run.lanes.receipts() {
            if receipt.lane == self.lane {
                own = Some(receipt);
            } else if receipt.tools.contains_key(&self.tool) {
                needs.push(receipt);
            } else if receipt.outcome == Outcome::Pass {
                // A needed lane that does not use the tool runs only once.
                let passed_needs = &mut content.selection.workflow.passed_needs;
                passed_needs.insert(receipt.lane.clone());
            }
        }
        let finding = own.map_or(TryFinding::Stuck, |own| finding_of(own, &needs));
        let failed_need = needs.iter().find(|need| need.outcome == Outcome::Fail);
        self.tried.extend(own.map(|receipt| BisectTry {
            version: version.text.clone(),
            outcome: receipt.outcome,
            failed_need: failed_need.map(|need| need.lane.clone()),
        }));
        self.lanes.0.extend(run.lanes.0);
        Ok(finding)
    }

    /// The needed lane whose fail makes `first_bad` bad, if the lane did not fail there itself.
    pub fn failed_need(&self) -> Option<&str> {
        let mut tries = self.tried.iter();
        let first_bad = tries.find(|tried| Some(&tried.version) == self.first_bad.as_ref())?;
        first_bad.failed_need.as_deref()
    }

    fn conclude(&mut self, bisection: &Bisection, subject: &BisectSubject) {
        if let (Some(range), Some(bad)) = (&subject.supported, bisection.first_bad()) {
            self.supports_first_bad = range.contains(&bad.version);
        }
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
