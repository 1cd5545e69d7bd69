//! Decides which lanes run, in what order, and why.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Assignments, Lane, ProducedFile, Runbook, ScheduleNotes, needs};
use crate::support::error::Result;
use crate::support::template::Variables;

/// What the user asked to run, and what the evidence already says. A lane is given by its index
/// in the runbook.
#[derive(Debug, Default)]
pub struct PlanRequest {
    pub selectors: Vec<String>,
    pub profile: Option<String>,
    pub assignments: Assignments,
    pub allow_paid: bool,
    /// Plan only the selected lanes, and none that they need.
    pub exact: bool,
    /// A person gives the results, so no lane is refused and a variable may go without its value.
    pub attesting: bool,
    /// The commit that `--at` names, which a suggested command must name too.
    pub at: Option<String>,
    /// With `--pending`: the lanes that `check` still wants.
    pub pending: Option<BTreeSet<usize>>,
    /// With `--pending`: the lanes for which `check` lacks only the record of a receipt.
    pub unrecorded: BTreeSet<usize>,
    /// With `--pending`: the lanes that are wanted only because an upstream version has no result.
    pub untested_versions: BTreeMap<usize, UntestedVersion>,
    /// With `--pending`: the tool versions of each run that a lane still wants.
    pub runs: BTreeMap<usize, Vec<Variables>>,
    /// Whether a needed lane has passed already: by a receipt of this run, else by its record.
    pub passed: BTreeMap<usize, bool>,
    /// The ids of the lanes that have passed, but whose produced files are not at hand.
    pub lacks_files: BTreeSet<String>,
}

impl PlanRequest {
    fn has_passed(&self, index: usize) -> bool {
        self.passed.get(&index) == Some(&true)
    }
}

/// Why a lane's results are not known to cover the current version of a tracked tool.
#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct UntestedVersion {
    pub why: String,
    /// The sets of versions that have a fresh result, each with one for every tracked tool.
    pub settled: Vec<Vec<String>>,
    /// The current versions of the tracked tools, as far as they are known.
    #[serde(default)]
    pub current: Variables,
    /// Whether they may mend a fail on their own level, so that the level's result is not theirs.
    #[serde(default)]
    pub may_be_fix: bool,
}

/// Every lane of a runbook, sorted into those that run and those that do not.
#[derive(Debug)]
pub struct Plan<'a> {
    /// The lanes to run, each after those that it waits for.
    pub lanes: Vec<PlannedLane<'a>>,
    pub omitted: Vec<Omitted<'a>>,
    /// Whether a lane was left out because its result only awaits `record`.
    pub awaits_record: bool,
    /// The files of each producing lane that has passed before this run, by its id.
    pub standing_files: BTreeMap<String, Vec<ProducedFile>>,
    /// The ids of the lanes that run again only because their files are not at hand.
    pub lacks_files: BTreeSet<String>,
    /// Present if a schedule has started the run.
    pub schedule_notes: Option<ScheduleNotes>,
}

/// One run of a lane. A lane is in a plan once for each set of versions that it runs on.
#[derive(Debug, Clone)]
pub struct PlannedLane<'a> {
    pub lane: &'a Lane,
    /// Why the lane is in the plan.
    pub why: String,
    /// The `--set` values that reach the lane.
    pub assigned: Variables,
    /// The exact version to test of each tool that this run is given one of.
    pub versions: Variables,
    /// The versions that exist of each tool that has a list, as the receipt stores them.
    pub upstream: Arc<Variables>,
    pub needs: Vec<(&'a Lane, Need)>,
    /// The files that those lanes have produced. They are known only when the lane's turn comes.
    pub needed_files: Vec<ProducedFile>,
    /// Why the lane will be skipped, if this run may not start it.
    pub refusal: Option<String>,
    /// Set if the lane is wanted only because a tool's version has no result.
    pub untested_version: Option<UntestedVersion>,
}

/// Whether a needed lane has passed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// That depends on the lane at this position in the plan.
    InRun(usize),
    Met,
    Unmet,
}

/// A lane that is not part of the run.
#[derive(Debug)]
pub struct Omitted<'a> {
    pub lane: &'a Lane,
    pub why: String,
    /// Whether the lane was wanted, but only a person can do it.
    pub awaits_person: bool,
}

impl<'a> Plan<'a> {
    pub fn new(runbook: &'a Runbook, request: &PlanRequest) -> Result<Self> {
        let lanes = &runbook.lanes;
        let mut choices = choose_lanes(runbook, request)?;
        if !request.exact {
            include_needs(&mut choices, lanes, request);
        }

        let mut plan = Self {
            lanes: Vec::new(),
            omitted: Vec::new(),
            awaits_record: !request.unrecorded.is_empty(),
            standing_files: BTreeMap::new(),
            lacks_files: request.lacks_files.clone(),
            schedule_notes: None,
        };
        let mut positions = BTreeMap::new();
        for index in needs::in_order(lanes) {
            let lane = &lanes[index];
            match choices[index].clone() {
                LaneChoice::Include(why) => {
                    plan.lanes.push(PlannedLane {
                        lane,
                        why,
                        assigned: request.assignments.for_lane(lane),
                        versions: Variables::new(),
                        upstream: Arc::default(),
                        needs: needs_of(lane, lanes, &positions, request),
                        needed_files: Vec::new(),
                        refusal: refusal(lane, request),
                        untested_version: request.untested_versions.get(&index).cloned(),
                    });
                    positions.insert(index, plan.lanes.len() - 1);
                }
                LaneChoice::Omit(why) => plan.omitted.push(Omitted {
                    lane,
                    why: why.to_owned(),
                    awaits_person: false,
                }),
                LaneChoice::LeaveToPerson => plan.omitted.push(Omitted {
                    lane,
                    why: checklist_notice(lane, request),
                    awaits_person: true,
                }),
            }
        }
        plan.check_assignments(runbook, request)?;
        Ok(plan)
    }

    /// The ids of the lanes that do not run, and that a lane which may start needs.
    pub fn met_needs(&self) -> BTreeSet<&'a String> {
        self.lanes
            .iter()
            .filter(|planned| planned.refusal.is_none())
            .flat_map(|planned| &planned.needs)
            .filter(|(_, need)| *need == Need::Met)
            .map(|(needed, _)| &needed.id)
            .collect()
    }

    /// The files of earlier passes that this run would use if they were at hand. A run that `seals`
    /// wants those of every producer that it does not build anew.
    pub fn earlier_files(&self, seals: bool) -> Vec<ProducedFile> {
        let needed = self.met_needs();
        let mut files = Vec::new();
        for (id, standing) in &self.standing_files {
            let is_shipped = seals && self.lanes.iter().all(|planned| planned.lane.id != *id);
            if is_shipped || needed.contains(id) || self.lacks_files.contains(id) {
                files.extend(standing.iter().cloned());
            }
        }
        files
    }

    fn check_assignments(&self, runbook: &Runbook, request: &PlanRequest) -> Result<()> {
        let assignments = &request.assignments;
        for planned in &self.lanes {
            if planned.refusal.is_none() && !request.attesting {
                assignments.check_required(planned.lane)?;
            }
        }
        let planned_lanes: Vec<_> = self.lanes.iter().map(|planned| planned.lane).collect();
        assignments.check_changeable(&planned_lanes)?;
        if request.pending.is_some() {
            // What is pending changes from run to run, and the same command must go on working.
            let all_lanes: Vec<_> = runbook.lanes.iter().collect();
            assignments.check_used(&all_lanes)
        } else {
            assignments.check_used(&planned_lanes)
        }
    }
}

/// Whether a lane goes into the plan, with the reason that the user is shown.
#[derive(Clone)]
enum LaneChoice {
    Include(String),
    Omit(&'static str),
    /// The lane is wanted, but it is a checklist.
    LeaveToPerson,
}

impl LaneChoice {
    fn is_included(&self) -> bool {
        matches!(self, Self::Include(_))
    }
}

/// How the request asks for a lane.
#[derive(Clone, Copy)]
enum AskedBy<'a> {
    Profile(&'a str),
    Selector(&'a str),
}

/// The choice for each lane of the runbook, before needs are considered.
fn choose_lanes(runbook: &Runbook, request: &PlanRequest) -> Result<Vec<LaneChoice>> {
    let mut asked_by = vec![None; runbook.lanes.len()];
    if let Some(profile) = &request.profile {
        for index in runbook.profile(profile)? {
            asked_by[index] = Some(AskedBy::Profile(profile));
        }
    }
    for selector in &request.selectors {
        for index in runbook.select_to_run(selector)? {
            asked_by[index] = Some(AskedBy::Selector(selector));
        }
    }
    let choices = runbook
        .lanes
        .iter()
        .enumerate()
        .map(|(index, lane)| choose_lane(index, lane, asked_by[index], request))
        .collect();
    Ok(choices)
}

fn choose_lane(
    index: usize,
    lane: &Lane,
    asked_by: Option<AskedBy>,
    request: &PlanRequest,
) -> LaneChoice {
    let asks_for_all = request.profile.is_none() && request.selectors.is_empty();
    let is_pending = request
        .pending
        .as_ref()
        .is_some_and(|pending| pending.contains(&index));
    let why = match asked_by {
        Some(AskedBy::Profile(profile)) => format!("in profile {profile}"),
        Some(AskedBy::Selector(selector)) => format!("selected by {selector}"),
        // Outside the profile, a lane is pending if it has failed and the profile needs it.
        None if is_pending && (asks_for_all || request.profile.is_some()) => "pending".to_owned(),
        None if lane.is_requested() => return LaneChoice::Omit("runs only when named"),
        None if asks_for_all => "runs by default".to_owned(),
        None => return LaneChoice::Omit("not selected"),
    };
    if request.pending.is_some() && !is_pending {
        return if request.unrecorded.contains(&index) {
            LaneChoice::Omit("not pending: its result awaits `pretag record`")
        } else {
            LaneChoice::Omit("not pending: `check` has what it wants")
        };
    }
    if lane.is_checklist() && !matches!(asked_by, Some(AskedBy::Selector(_))) {
        return LaneChoice::LeaveToPerson;
    }
    match request.untested_versions.get(&index) {
        Some(untested) => LaneChoice::Include(format!("pending: {}", untested.why)),
        None => LaneChoice::Include(why),
    }
}

/// Includes each lane that an included one needs, directly or not, unless it has passed already
/// and its files are at hand.
fn include_needs(choices: &mut [LaneChoice], lanes: &[Lane], request: &PlanRequest) {
    let mut to_visit: Vec<_> = (0..lanes.len())
        .filter(|&index| choices[index].is_included())
        .collect();
    while let Some(index) = to_visit.pop() {
        for &need in &lanes[index].needs {
            let lacks_files = request.lacks_files.contains(&lanes[need].id);
            if choices[need].is_included() || (request.has_passed(need) && !lacks_files) {
                continue;
            }
            let mut why = format!("needed by {}", lanes[index].id);
            if lacks_files {
                why += ", and the files of its pass are not at hand";
            }
            choices[need] = LaneChoice::Include(why);
            to_visit.push(need);
        }
    }
}

/// `positions` maps the index of each lane that is planned so far to its position in the plan.
fn needs_of<'a>(
    lane: &Lane,
    lanes: &'a [Lane],
    positions: &BTreeMap<usize, usize>,
    request: &PlanRequest,
) -> Vec<(&'a Lane, Need)> {
    let mut needs = Vec::new();
    for &index in &lane.needs {
        let need = match positions.get(&index) {
            Some(&position) => Need::InRun(position),
            None if request.has_passed(index) => Need::Met,
            None => Need::Unmet,
        };
        needs.push((&lanes[index], need));
    }
    needs
}

fn refusal(lane: &Lane, request: &PlanRequest) -> Option<String> {
    if request.attesting {
        None
    } else if lane.is_checklist() {
        Some(checklist_notice(lane, request))
    } else if lane.is_paid() && !request.allow_paid {
        Some("costs money, and --allow-paid was not given".to_owned())
    } else {
        None
    }
}

fn checklist_notice(lane: &Lane, request: &PlanRequest) -> String {
    let mut words = vec!["pretag", "attest", &lane.id];
    if let Some(rev) = &request.at {
        words.extend(["--at", rev]);
    }
    format!("a checklist for a person: `{}`", shell_words::join(words))
}
