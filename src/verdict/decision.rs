//! The verdict: whether a commit may be tagged, why, and what to do next.

use chrono::{DateTime, Utc};

use super::assess::assess_all;
use super::assessment::Assessment;
use super::baseline::baseline;
use super::changes::LaneChanges;
use super::evidence::Evidence;
use super::lane_verdict::LaneVerdict;
use super::later::SealedRelease;
use super::new_signers::new_signers;
use super::own_line::prefer_results_of_own_line;
use super::readiness::Readiness;
use super::regression::{FailAfterPass, Regression, Regressions, regressions};
use super::scope::Scope;
use super::tool_source::ToolVersions;
use super::versions::VersionCheck;
use super::{advice, disclosures, weakened};
use crate::evidence::record::{Disclosure, Seal};
use crate::fingerprint::Project;
use crate::support::error::Result;
use crate::support::template::Variables;

/// Whether a commit may be tagged. `check`'s output, a report and a seal are all views of this.
#[derive(Debug, Clone)]
pub struct Verdict {
    /// The answer, as [`Readiness::is_ready`] gives it. Nothing else decides that a commit is ready.
    pub ready: bool,
    /// The facts that decided the answer.
    pub readiness: Readiness,
    /// The reason for the answer, in a few words.
    pub summary: String,
    pub commit: String,
    /// Whether the working tree was judged, not the commit itself.
    pub work_tree: bool,
    pub profile: Option<String>,
    /// The time that the verdict is for, if that is not now.
    pub as_of: Option<DateTime<Utc>>,
    /// Every lane of the config, in declared order.
    pub lanes: Vec<LaneVerdict>,
    pub disclosures: Vec<Disclosure>,
    /// What else there will be to disclose once the results at hand are recorded.
    pub upcoming_disclosures: Vec<Disclosure>,
    /// What has changed before each fail that explains a lane, or that is not recorded yet.
    pub regressions: Regressions,
    /// The places where results were looked for.
    pub consulted: Vec<String>,
    /// The command line that would make the commit ready.
    pub next: Option<String>,
    /// Set if this is the verdict that a tagged release was sealed with, and not one of today.
    pub sealed: Option<SealedRelease>,
}

impl Verdict {
    /// Judges the project by its evidence alone. This runs none of the config's commands.
    pub fn new(project: &Project, evidence: &Evidence, scope: &Scope) -> Result<Self> {
        let assessments = assess_all(project, evidence, scope)?;
        let baseline = baseline(project, &evidence.seals, scope, None)?;
        Self::from_assessments(assessments, project, evidence, scope, baseline)
    }

    /// Like [`Self::new`], but a lane is also stale if the current version of a tool that it
    /// tracks has no result.
    pub fn for_current_versions(
        project: &Project,
        evidence: &Evidence,
        scope: &Scope,
        versions: &mut dyn ToolVersions,
    ) -> Result<Self> {
        let mut assessments = assess_all(project, evidence, scope)?;
        let mut check = VersionCheck::new(project, versions);
        for assessment in &mut assessments {
            if !assessment.counts() || !assessment.standing.is_decided() {
                continue;
            }
            let mut results: Vec<_> = evidence
                .records
                .of_lane(&assessment.lane.id)
                .iter()
                .collect();
            if assessment.unrecorded_fail.is_some()
                && let Some(fail) = assessment.standing.record
            {
                results.push(fail);
            }
            let retry = assessment.retry_rule();
            let wanted = check.wanted_runs(
                assessment.lane,
                &assessment.freshness,
                results,
                &Variables::new(),
                retry,
            )?;
            // A fail inside a range says more than that another version has no result.
            if assessment.lane.supported.is_empty() || assessment.is_met() {
                assessment.untested_version = wanted.untested;
            }
            if let Some(fail) = wanted.current_fail {
                assessment.standing = fail;
            }
        }
        let baseline = baseline(project, &evidence.seals, scope, None)?;
        Self::from_assessments(assessments, project, evidence, scope, baseline)
    }

    /// What has changed since the lane last passed, if it has failed since.
    pub fn regression_of(&self, lane: &LaneVerdict) -> Option<&Regression> {
        self.regressions.get(&lane.current_result()?.receipt.id)
    }

    /// Takes back a "ready" for the working tree unless `HEAD` is ready too, because `git tag` would
    /// tag that. `head` is the verdict on it, by the same evidence.
    pub fn require_head(&mut self, head: Result<Self>) {
        self.readiness.head_obstacle = match head {
            Ok(head) if head.ready => return,
            Ok(head) => Some(head.summary),
            Err(error) => Some(
                error
                    .message()
                    .lines()
                    .next()
                    .unwrap_or_default()
                    .to_owned(),
            ),
        };
        self.ready = self.readiness.is_ready();
        self.summary = self.readiness.summary();
        self.next = advice::for_doubt(&self.readiness);
    }

    /// Rules that are looser than in the `baseline` seal are disclosed.
    pub(super) fn from_assessments(
        mut assessments: Vec<Assessment>,
        project: &Project,
        evidence: &Evidence,
        scope: &Scope,
        baseline: Option<&Seal>,
    ) -> Result<Self> {
        prefer_results_of_own_line(&mut assessments, project);
        let assessments = &assessments;
        let unmet: Vec<_> = assessments.iter().filter(|lane| !lane.is_met()).collect();
        let readiness = Readiness {
            counted: assessments.iter().filter(|lane| lane.counts()).count(),
            unmet: unmet.len(),
            unreadable: evidence.unreadable.clone(),
            refused: evidence.refused,
            head_obstacle: None,
        };
        let changes = LaneChanges::find(project, assessments)?;
        let next = if unmet.is_empty() {
            advice::for_doubt(&readiness)
        } else {
            Some(advice::for_unmet_lanes(project, &unmet, scope, &changes))
        };
        let lanes: Vec<_> = assessments
            .iter()
            .map(|lane| LaneVerdict::new(lane, changes.since_tested(lane), evidence, scope))
            .collect();

        let mut disclosures = lane_disclosures(assessments, project);
        if let Some(seal) = baseline {
            disclosures.extend(weakened::since(seal, assessments, project, scope));
            // The seals of 0.1.0 were made without comparing signers.
            if !scope.has_first_rules {
                let anchors = evidence.records.trust().anchors();
                disclosures.extend(new_signers(seal, project, anchors, &lanes));
            }
        }
        let mut upcoming_disclosures = disclosures_once_recorded(assessments, &lanes, project);
        upcoming_disclosures.retain(|disclosure| !disclosures.contains(disclosure));
        let fails: Vec<_> = std::iter::zip(assessments, &lanes)
            .flat_map(|(assessment, lane)| shown_fails(assessment, lane, evidence))
            .collect();
        let regressions = regressions(project, &fails);

        // Signatures are verified on demand, so only now is it known whether that worked.
        evidence.records.trust().check_no_error()?;
        Ok(Self {
            ready: readiness.is_ready(),
            summary: readiness.summary(),
            readiness,
            commit: project.snapshot.commit.clone(),
            work_tree: project.snapshot.is_work_tree,
            profile: scope.profile.clone(),
            as_of: scope.as_of,
            lanes,
            disclosures,
            upcoming_disclosures,
            regressions,
            consulted: evidence.consulted.clone(),
            next,
            sealed: None,
        })
    }
}

fn lane_disclosures(assessments: &[Assessment], project: &Project) -> Vec<Disclosure> {
    let redactor = project.redactor();
    assessments
        .iter()
        .flat_map(|assessment| disclosures::for_lane(assessment, &redactor))
        .collect()
}

/// What there will be to disclose about the lanes that have a result waiting.
fn disclosures_once_recorded(
    assessments: &[Assessment],
    lanes: &[LaneVerdict],
    project: &Project,
) -> Vec<Disclosure> {
    let later: Vec<_> = std::iter::zip(assessments, lanes)
        .filter(|(_, lane)| lane.upcoming_result().is_some())
        .filter_map(|(assessment, _)| assessment.once_recorded())
        .collect();
    lane_disclosures(&later, project)
}

/// The lane's fails that a report of this verdict can show, each with the pass before it.
fn shown_fails<'a>(
    assessment: &Assessment<'a>,
    lane: &LaneVerdict,
    evidence: &'a Evidence,
) -> Vec<FailAfterPass<'a>> {
    let waiting = evidence
        .unrecorded_of(&lane.lane)
        .map(|result| result.record);
    let newest = waiting.max_by_key(|record| record.rank());
    let shown_ids: Vec<_> = [lane.current_result(), newest]
        .into_iter()
        .flatten()
        .filter(|record| record.has_failure())
        .map(|record| &record.receipt.id)
        .collect();
    if shown_ids.is_empty() {
        return Vec::new();
    }
    FailAfterPass::in_evidence(assessment.lane, evidence, |record| {
        shown_ids.contains(&&record.receipt.id)
    })
}
