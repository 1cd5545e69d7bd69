//! Holds each lane's results against its policy.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use chrono::Utc;

use super::evidence::{Evidence, WaitingPlace, WaitingResult};
use super::policy;
use super::producers::{ProducerPass, ProducerPasses};
use super::scope::Scope;
use super::stored_lists::StoredLists;
use crate::config::Policy;
use crate::evidence::receipt::Outcome;
use crate::evidence::record::{Freshness, Record, Standing, State, standing, unanswered};
use crate::fingerprint::Project;
use crate::lanes::{Lane, UntestedVersion, in_order};
use crate::support::error::Result;

/// What the evidence says about one lane.
#[derive(Clone)]
pub struct Assessment<'a> {
    pub lane: &'a Lane,
    /// The policy that the lane is held to, or `None` if the lane does not count.
    pub policy: Option<Policy>,
    pub freshness: Freshness,
    /// The lane's records, and its adverse attempts that can become records or were records once.
    pub history: Vec<&'a Record>,
    /// The fail or attempt, on any content, for which a lane counts that otherwise would not.
    pub counts_because: Option<&'a Record>,
    /// The lane's standing among its records and its unrecorded fails.
    pub standing: Standing<'a>,
    /// Where the standing's result waits, if it is a fail that is not recorded yet.
    pub unrecorded_fail: Option<&'a WaitingPlace>,
    /// The unrecorded result that will be the standing once it is recorded.
    pub upcoming: Option<WaitingResult<'a>>,
    /// Set if a tracked tool was asked for its current version, and that has no result.
    pub untested_version: Option<UntestedVersion>,
    /// The records whose lists of versions the lane's ranges are held against.
    pub list_sources: Vec<&'a Record>,
}

impl<'a> Assessment<'a> {
    /// Assesses a lane under the policy that its config declares.
    pub fn new(lane: &'a Lane, freshness: Freshness, evidence: &'a Evidence) -> Self {
        let records = evidence.records.of_lane(&lane.id);
        let mut waiting: Vec<_> = evidence.unrecorded_of(&lane.id).collect();
        let answered = answered_elsewhere(records, &waiting, &freshness);
        waiting.retain(|result| !answered.contains(&result.record.receipt.id));

        // A fail counts at once, so that nobody can tag past it by leaving it unrecorded.
        let waiting_fails = waiting
            .iter()
            .map(|result| result.record)
            .filter(|record| record.has_failure() && freshness.may_have_content_of(record));
        let mut now = standing(records.iter().chain(waiting_fails), &freshness);
        // Failed trials that are too few to fail the lane leave its state to the records.
        if !matches!(now.state, State::Fail | State::Stale) && find_waiting(now, &waiting).is_some()
        {
            now = standing(records, &freshness);
        }

        let recordable = waiting.iter().filter(|result| {
            let is_gone = *result.place == WaitingPlace::Deleted && !result.record.has_failure();
            !is_gone && freshness.may_count(result.record) && freshness.trusts(result.record)
        });
        let recordable: Vec<_> = recordable.map(|result| result.record).collect();
        let upcoming = upcoming_result(records, &recordable, now, &freshness);
        let adverse = waiting
            .iter()
            .filter(|result| result.place.can_be_recorded() && result.record.is_adverse())
            .map(|result| result.record);
        Self {
            lane,
            policy: Some(lane.policy()),
            history: records.iter().chain(adverse).collect(),
            counts_because: None,
            standing: now,
            unrecorded_fail: find_waiting(now, &waiting).map(|result| result.place),
            upcoming: find_waiting(upcoming, &waiting).filter(|result| {
                result.place.can_be_recorded() && *result.place != WaitingPlace::Deleted
            }),
            untested_version: None,
            list_sources: Vec::new(),
            freshness,
        }
    }

    pub fn counts(&self) -> bool {
        self.policy.is_some()
    }

    pub fn state(&self) -> State {
        if !self.counts() {
            State::NotRequired
        } else if self.untested_version.is_some() {
            State::Stale
        } else {
            self.standing.state
        }
    }

    /// Whether the lane meets its policy. A lane that does not count always does.
    pub fn is_met(&self) -> bool {
        match self.policy {
            None => true,
            // A fail meets `must-record` only once it is recorded.
            Some(Policy::MustRecord) if self.has_unrecorded_fail() => false,
            Some(policy) => policy::is_met(policy, self.state()),
        }
    }

    /// Whether the standing is a fail that has never been a record of the judged files.
    pub fn has_unrecorded_fail(&self) -> bool {
        self.unrecorded_fail
            .is_some_and(|place| *place != WaitingPlace::Deleted)
    }

    /// The results that do not count, and that a release's readers should hear of: experiments on
    /// the present content, and retracted results that no later pass has made irrelevant.
    pub fn set_aside(&self) -> Vec<&'a Record> {
        let mut results = self.history.clone();
        results.sort_by_key(|record| record.rank());
        let mut set_aside = Vec::new();
        let mut has_later_pass = false;
        for record in results.into_iter().rev() {
            let is_present = self.freshness.has_content_of(record);
            if record.experiment {
                if is_present && self.counts() && record.outcome.decides() {
                    set_aside.push(record);
                }
            } else if self.freshness.signature_policy.is_retracted(record) {
                if is_present || !has_later_pass {
                    set_aside.push(record);
                }
            } else if matches!(record.outcome, Outcome::Pass | Outcome::Waived) {
                has_later_pass = true;
            }
        }
        set_aside.reverse();
        set_aside
    }

    /// Whether this result is one that the policy asks for: a pass, a waiver, or under
    /// `must-record` a fail.
    pub fn accepts(&self, record: &Record) -> bool {
        match record.outcome {
            Outcome::Pass | Outcome::Waived => true,
            Outcome::Fail => self.policy == Some(Policy::MustRecord),
            Outcome::Blocked | Outcome::Skipped | Outcome::Cancelled => false,
        }
    }

    /// The assessment that the lane will have once its upcoming result is recorded, if it has one.
    pub fn once_recorded(&self) -> Option<Self> {
        let record = self.upcoming?.record;
        let mut later = self.clone();
        later.standing = Standing {
            state: policy::state_after(record.outcome)?,
            record: Some(record),
        };
        later.unrecorded_fail = None;
        if !later
            .history
            .iter()
            .any(|&known| std::ptr::eq(known, record))
        {
            later.history.push(record);
        }
        Some(later)
    }

    /// The upcoming result, if the policy accepts it.
    pub fn accepted_upcoming(&self) -> Option<WaitingResult<'a>> {
        self.upcoming.filter(|result| self.accepts(result.record))
    }

    pub fn standing_pass(&self) -> Option<&'a Record> {
        match self.standing.state {
            State::Pass => self.standing.record,
            _ => None,
        }
    }

    /// The pass that will stand once the results at hand are recorded, if one will.
    pub fn pass_once_recorded(&self) -> Option<&'a Record> {
        match self.upcoming {
            Some(result) if result.record.outcome == Outcome::Pass => Some(result.record),
            Some(result) if result.record.outcome.decides() => None,
            _ => self.standing_pass(),
        }
    }

    /// The commit that the lane last tested, if the lane is stale because its content has changed.
    pub fn outdated_commit(&self) -> Option<&'a str> {
        let record = self.standing.record?;
        if self.state() == State::Stale && !self.freshness.has_content_of(record) {
            Some(&record.commit)
        } else {
            None
        }
    }

    /// Makes a `requested` lane count if it has been tried on this content, or if an earlier
    /// attempt is still unanswered. Neither time nor an edit may take such a lane out of the way.
    pub(super) fn count_if_tried(&mut self, records: &'a [Record]) {
        let freshness = &self.freshness;
        let has_fresh_result = self.unrecorded_fail.is_some()
            || self.has_expired_attempt()
            || records.iter().rev().any(|record| {
                freshness.may_count(record)
                    && !freshness.sets_aside(record)
                    && freshness.trusts(record)
            });
        if has_fresh_result {
            return;
        }
        let fails = self.history[records.len()..]
            .iter()
            .filter(|record| record.has_failure());
        let attempt = unanswered(records.iter().chain(fails.copied()), freshness);
        self.counts_because = attempt.map(|attempt| attempt.record);
        if self.counts_because.is_none() {
            self.policy = None;
        }
    }

    /// Whether the standing is no pass, and is stale only because of its age.
    fn has_expired_attempt(&self) -> bool {
        self.standing.record.is_some_and(|record| {
            !matches!(record.outcome, Outcome::Pass | Outcome::Waived)
                && self.freshness.has_content_of(record)
                && !self.freshness.covers(record)
        })
    }

    /// Makes the lane must-pass if it has failed and not passed since, because a lane that counts
    /// needs it.
    fn require_if_failed(&mut self) {
        if matches!(self.standing.state, State::Pass | State::Waived) {
            return;
        }
        let fail = unanswered(self.history.iter().copied(), &self.freshness)
            .filter(|attempt| attempt.outcome == Outcome::Fail)
            .map(|attempt| attempt.record);
        let has_expired_fail =
            self.has_expired_attempt() && self.standing.record.is_some_and(Record::has_failure);
        if self.standing.state == State::Fail || has_expired_fail || fail.is_some() {
            self.policy = Some(Policy::MustPass);
            self.counts_because = fail;
        }
    }
}

/// The standing once the `recordable` results are recorded. If they complete a range whose highest
/// pass is recorded already, the last of their passes takes its place here.
fn upcoming_result<'a>(
    records: &'a [Record],
    recordable: &[&'a Record],
    now: Standing,
    freshness: &Freshness,
) -> Standing<'a> {
    let all = records.iter().chain(recordable.iter().copied());
    if freshness.ranges.is_empty() {
        return standing(all, freshness);
    }
    let mut upcoming = standing(all, &freshness.with_lists_of(recordable));
    let is_recorded = records.iter().any(|record| {
        upcoming
            .record
            .is_some_and(|other| std::ptr::eq(record, other))
    });
    if upcoming.state == State::Pass && now.state != State::Pass && is_recorded {
        let passes = recordable
            .iter()
            .filter(|record| record.outcome == Outcome::Pass);
        upcoming.record = passes.max_by_key(|record| record.rank()).copied();
    }
    upcoming
}

/// The receipt ids of the waiting attempts that a later pass has answered, where that pass is
/// recorded but not in the judged files. Such a pass meets no lane, but neither should a fail that
/// it cleared come back.
fn answered_elsewhere<'a>(
    records: &[Record],
    waiting: &[WaitingResult<'a>],
    freshness: &Freshness,
) -> HashSet<&'a String> {
    let elsewhere: Vec<_> = waiting
        .iter()
        .filter(|result| result.place.is_recorded_elsewhere())
        .map(|result| result.record)
        .collect();
    let mut answered = HashSet::new();
    if elsewhere.is_empty() {
        return answered;
    }
    let all = records.iter().chain(elsewhere);
    let of_present = standing(all.clone(), freshness);
    let of_any = standing(all.clone(), &freshness.for_any_content());
    for result in waiting.iter().filter(|result| result.record.is_adverse()) {
        let attempt = result.record;
        let deciding = if !freshness.ranges.is_empty() {
            standing_after(attempt, all.clone(), freshness)
        } else if freshness.may_have_content_of(attempt) {
            of_present
        } else {
            of_any
        };
        if matches!(deciding.state, State::Pass | State::Waived)
            && let Some(pass) = deciding.record
            && pass.rank() > attempt.rank()
            && !records.iter().any(|record| std::ptr::eq(record, pass))
        {
            answered.insert(&attempt.receipt.id);
        }
    }
    answered
}

/// The standing among the results that could answer an attempt inside a range.
fn standing_after<'a>(
    attempt: &Record,
    records: impl Iterator<Item = &'a Record>,
    freshness: &Freshness,
) -> Standing<'a> {
    let mut freshness = if freshness.may_have_content_of(attempt) {
        freshness.clone()
    } else {
        freshness.for_any_content()
    };
    freshness.ranges.clear();
    standing(
        records.filter(|record| record.can_replace(attempt)),
        &freshness,
    )
}

/// The standing's result, if it is one of those that wait to be recorded.
fn find_waiting<'a>(
    standing: Standing,
    waiting: &[WaitingResult<'a>],
) -> Option<WaitingResult<'a>> {
    let record = standing.record?;
    waiting
        .iter()
        .find(|result| std::ptr::eq(result.record, record))
        .copied()
}

/// Assesses every lane of the project, in declared order. The scope says which of them count.
pub fn assess_all<'a>(
    project: &'a Project,
    evidence: &'a Evidence,
    scope: &Scope,
) -> Result<Vec<Assessment<'a>>> {
    assess_lanes(project, evidence, scope, None, false)
}

/// Like [`assess_all`], for deciding what still has to run. What newer gates have found out about
/// a shipped release spares a run, although no verdict rests on it. So does a producer's pass that
/// is not recorded yet.
pub fn assess_for_planning<'a>(
    project: &'a Project,
    evidence: &'a Evidence,
    scope: &Scope,
) -> Result<Vec<Assessment<'a>>> {
    let seal = evidence.seals.iter().find(|seal| {
        // The point of `--config-from` is to try those gates, whatever others have found.
        let has_sealed_gates =
            project.config_from.is_none() || project.config_from == seal.config_from;
        !project.snapshot.is_work_tree && seal.commit == project.snapshot.commit && has_sealed_gates
    });
    assess_lanes(
        project,
        evidence,
        scope,
        seal.map(|seal| seal.commit.as_str()),
        true,
    )
}

fn assess_lanes<'a>(
    project: &'a Project,
    evidence: &'a Evidence,
    scope: &Scope,
    shipped_commit: Option<&str>,
    expects_recording: bool,
) -> Result<Vec<Assessment<'a>>> {
    let runbook = &project.runbook;
    let profile: Option<BTreeSet<usize>> = match &scope.profile {
        Some(name) => Some(runbook.profile(name)?.into_iter().collect()),
        None => None,
    };
    let mut required = BTreeSet::new();
    for selector in &scope.require {
        required.extend(runbook.select(selector)?);
    }
    let mut fingerprints = project.fingerprints()?;
    let pairs = evidence.pairs(project, &mut fingerprints);
    let now = scope.as_of.unwrap_or_else(Utc::now);

    let lanes = &runbook.lanes;
    let mut lists = StoredLists::new(evidence.records.all());
    let by_index = assess_with_files(
        lanes,
        in_order(lanes),
        evidence,
        expects_recording,
        |lane| {
            let mut freshness =
                Freshness::new(lane, &fingerprints.fingerprint(lane)?, &pairs, Some(now));
            freshness.fails_expire = scope.has_first_rules;
            freshness.shipped_commit = shipped_commit.map(String::from);
            lists.fill_in(&mut freshness);
            Ok(freshness)
        },
    )?;

    let mut assessments = Vec::new();
    for (index, mut assessment) in by_index {
        let lane = assessment.lane;
        assessment.list_sources = lists.fill_in(&mut assessment.freshness);
        if required.contains(&index) {
            assessment.policy = Some(policy::when_required(lane.policy()));
        } else if let Some(profile) = &profile {
            if !profile.contains(&index) {
                assessment.policy = None;
            }
        } else if lane.is_requested() {
            assessment.count_if_tried(evidence.records.of_lane(&lane.id));
        }
        assessments.push(assessment);
    }
    count_needed_producers(&mut assessments, lanes);
    if !scope.has_first_rules {
        for index in needed_by_met_lanes(&assessments) {
            assessments[index].require_if_failed();
        }
    }
    Ok(assessments)
}

/// Assesses the lanes with these indexes, which must list each lane after those that it needs.
/// `freshness_of` gives what a lane asks of a record, apart from its files. With
/// `expects_recording`, a producer's pass stands before it is recorded.
pub fn assess_with_files<'a>(
    lanes: &'a [Lane],
    indexes: Vec<usize>,
    evidence: &'a Evidence,
    expects_recording: bool,
    mut freshness_of: impl FnMut(&Lane) -> Result<Freshness>,
) -> Result<BTreeMap<usize, Assessment<'a>>> {
    let mut assessments = BTreeMap::new();
    let mut producers = ProducerPasses::default();
    for index in indexes {
        let lane = &lanes[index];
        let mut freshness = freshness_of(lane)?;
        freshness.wanted_files = producers.wanted_by(lane, evidence);
        let assessment = Assessment::new(lane, freshness, evidence);
        if lane.is_producer() {
            let upcoming = assessment.pass_once_recorded();
            let standing = if expects_recording {
                upcoming
            } else {
                assessment.standing_pass()
            };
            producers.insert(
                index,
                ProducerPass {
                    lane,
                    standing,
                    upcoming,
                },
            );
        }
        assessments.insert(index, assessment);
    }
    Ok(assessments)
}

/// Makes a producer count if a lane that counts rests on its pass, so that a seal names its files.
fn count_needed_producers(assessments: &mut [Assessment], lanes: &[Lane]) {
    for index in in_order(lanes).into_iter().rev() {
        if !assessments[index].counts() {
            continue;
        }
        for &need in &lanes[index].needs {
            let needed = &mut assessments[need];
            if needed.lane.is_producer() && !needed.counts() && needed.standing_pass().is_some() {
                needed.policy = Some(needed.lane.policy());
            }
        }
    }
}

/// The indexes of the lanes that a met lane needs, directly or not. An unmet lane is in the way
/// itself, and an advisory lane never is, so what those need is left out.
fn needed_by_met_lanes(assessments: &[Assessment]) -> BTreeSet<usize> {
    let mut to_visit: Vec<_> = assessments
        .iter()
        .filter(|assessment| !matches!(assessment.policy, None | Some(Policy::Advisory)))
        .filter(|assessment| assessment.is_met())
        .flat_map(|assessment| &assessment.lane.needs)
        .collect();
    let mut needed = BTreeSet::new();
    while let Some(&index) = to_visit.pop() {
        if needed.insert(index) {
            to_visit.extend(&assessments[index].lane.needs);
        }
    }
    needed
}
