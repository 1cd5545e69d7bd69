//! Decides which lanes run, in what order, and why.

use std::collections::{BTreeMap, BTreeSet};

use super::{Assignments, Lane, Runbook, needs};
use crate::support::error::Result;
use crate::support::template::Variables;

/// What was asked for, and what the evidence already says. Lanes are indexes into the runbook's.
#[derive(Debug, Default)]
pub struct Request {
    pub selectors: Vec<String>,
    pub profile: Option<String>,
    pub assignments: Assignments,
    pub allow_paid: bool,
    /// Add no lane for a need.
    pub exact: bool,
    /// A person gives the results, so a variable may go without its value.
    pub attesting: bool,
    /// With `--pending`: the lanes that `check` still wants.
    pub pending: Option<BTreeSet<usize>>,
    /// With `--pending`: the lanes for which `check` lacks only the record of a receipt.
    pub unrecorded: BTreeSet<usize>,
    /// With `--pending`: the lanes that are wanted only because an upstream version has no result.
    pub lagging: BTreeMap<usize, UntestedVersion>,
    /// Whether a needed lane has passed already: by a receipt of this run, else by its record.
    pub passed: BTreeMap<usize, bool>,
}

#[derive(Debug)]
pub struct Plan<'a> {
    /// Each after the lanes that it waits for.
    pub lanes: Vec<Planned<'a>>,
    pub omitted: Vec<Omitted<'a>>,
    /// Whether a lane was left out because its result only awaits `record`.
    pub awaits_record: bool,
}

#[derive(Debug)]
pub struct Planned<'a> {
    pub lane: &'a Lane,
    pub why: String,
    /// The `--set` values that reach it.
    pub set: Variables,
    pub needs: Vec<(&'a Lane, Need)>,
    /// Why it will be skipped, as not authorised.
    pub refusal: Option<String>,
    pub lag: Option<UntestedVersion>,
}

/// Why a lane's results are not known to cover the current version of a tracked tool.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct UntestedVersion {
    pub why: String,
    /// For each tracked tool, the levels that have a fresh result.
    pub settled: Vec<BTreeSet<Vec<u64>>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// Decided by the planned lane at this position.
    InRun(usize),
    Met,
    Unmet,
}

#[derive(Debug)]
pub struct Omitted<'a> {
    pub lane: &'a Lane,
    pub why: String,
    /// Whether it was wanted, but only a person can do it.
    pub awaits_person: bool,
}

impl<'a> Plan<'a> {
    pub fn new(runbook: &'a Runbook, request: &Request) -> Result<Self> {
        let lanes = &runbook.lanes;
        let mut decisions = choose(runbook, request)?;
        let passed = |index| request.passed.get(&index) == Some(&true);

        let mut waiting: Vec<_> = (0..lanes.len())
            .filter(|at| decisions[*at].is_ok())
            .collect();
        while let Some(index) = waiting.pop().filter(|_| !request.exact) {
            for &need in &lanes[index].needs {
                if decisions[need].is_err() && !passed(need) {
                    decisions[need] = Ok(format!("needed by {}", lanes[index].id));
                    waiting.push(need);
                }
            }
        }

        let mut plan = Self {
            lanes: Vec::new(),
            omitted: Vec::new(),
            awaits_record: !request.unrecorded.is_empty(),
        };
        let mut positions = BTreeMap::new();
        for index in needs::in_order(lanes, 0..lanes.len()) {
            let lane = &lanes[index];
            let why = match decisions[index].clone() {
                Ok(why) => why,
                Err((why, awaits_person)) => {
                    plan.omitted.push(Omitted {
                        lane,
                        why,
                        awaits_person,
                    });
                    continue;
                }
            };
            let need = |&need: &usize| match positions.get(&need) {
                Some(position) => (&lanes[need], Need::InRun(*position)),
                None if passed(need) => (&lanes[need], Need::Met),
                None => (&lanes[need], Need::Unmet),
            };
            let planned = Planned {
                lane,
                why,
                set: request.assignments.reaching(lane),
                needs: lane.needs.iter().map(need).collect(),
                refusal: refusal(lane, request),
                lag: request.lagging.get(&index).cloned(),
            };
            if planned.refusal.is_none() && !request.attesting {
                request.assignments.check_required(lane)?;
            }
            positions.insert(index, plan.lanes.len());
            plan.lanes.push(planned);
        }
        let planned: Vec<_> = plan.lanes.iter().map(|planned| planned.lane).collect();
        request.assignments.check_fixed(&planned)?;
        // What is pending changes from run to run, and the same command must go on working.
        request.assignments.check_used(&match request.pending {
            Some(_) => lanes.iter().collect(),
            None => planned,
        })?;
        Ok(plan)
    }
}

/// Why a lane is in; or why it is out, and whether a person is to blame.
type Decision = Result<String, (String, bool)>;

fn choose(runbook: &Runbook, request: &Request) -> Result<Vec<Decision>> {
    let mut asked = BTreeMap::new();
    if let Some(profile) = &request.profile {
        let lanes = runbook.profile(profile)?.into_iter();
        asked.extend(lanes.map(|index| (index, (format!("in profile {profile}"), false))));
    }
    for selector in &request.selectors {
        let lanes = runbook.named(selector)?.into_iter();
        asked.extend(lanes.map(|index| (index, (format!("selected by {selector}"), true))));
    }
    let everything = request.profile.is_none() && request.selectors.is_empty();
    let decide = |(index, lane): (usize, &Lane)| {
        let out = |why: &str| Err((why.to_owned(), false));
        let pending = request.pending.as_ref().map(|lanes| lanes.contains(&index));
        let (why, named) = match asked.get(&index) {
            Some(asked) => asked.clone(),
            None if everything && pending == Some(true) => ("pending".to_owned(), false),
            None if lane.is_requested() => return out("runs only when named"),
            None if everything => ("runs by default".to_owned(), false),
            None => return out("not selected"),
        };
        match pending {
            Some(false) if request.unrecorded.contains(&index) => {
                out("not pending: its result awaits `pretag record`")
            }
            Some(false) => out("not pending: `check` has what it wants"),
            _ if lane.is_checklist() && !named => Err((by_hand(lane), true)),
            _ => Ok(request
                .lagging
                .get(&index)
                .map_or(why, |lag| format!("pending: {}", lag.why))),
        }
    };
    Ok(runbook.lanes.iter().enumerate().map(decide).collect())
}

fn refusal(lane: &Lane, request: &Request) -> Option<String> {
    if request.attesting {
        return None;
    }
    if lane.is_checklist() {
        return Some(by_hand(lane));
    }
    (lane.is_paid() && !request.allow_paid)
        .then(|| "costs money, and --allow-paid was not given".to_owned())
}

fn by_hand(lane: &Lane) -> String {
    format!("a checklist for a person: `pretag attest {}`", lane.id)
}
