//! Starts each lane on a thread of its own, once its needs are decided and there is room for it.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;

use indexmap::IndexMap;

use super::lane::{FinishedLane, Performer, run_lane, skip_lane};
use super::problem::Problem;
use super::session::Session;
use super::shared_globs::{may_overlap, shared_globs};
use crate::evidence::receipt::{Outcome, ReasonKind};
use crate::lanes::{Lane, Need, Plan, PlannedLane, ProducedFile};
use crate::support::error::{Error, Result};

/// Runs the plan's lanes and returns their receipts in the plan's order.
///
/// Once a receipt cannot be written, the running lanes finish and no other lane starts.
pub fn run_plan(
    session: &Session,
    plan: &Plan,
    performer: &Performer,
) -> Result<Vec<FinishedLane>> {
    let runs_steps = !matches!(performer, Performer::Statement(_));
    let asks_a_person = matches!(performer, Performer::Interview(_));
    let authorised = plan
        .lanes
        .iter()
        .filter(|planned| planned.refusal.is_none())
        .map(|planned| planned.lane);
    session
        .provenance
        .warn_of_dirty_lanes(authorised, runs_steps);

    let mut queue = LaneQueue::new(session, plan);
    let mut first_error = None;
    let (sender, receiver) = mpsc::channel();
    std::thread::scope(|scope| {
        loop {
            while first_error.is_none()
                && let Some(index) = queue.start_next()
            {
                let mut planned = plan.lanes[index].clone();
                // A person's statement that a lane failed, or is waived, depends on nothing.
                let obstacle = if runs_steps {
                    queue.obstacle(&planned)
                } else {
                    None
                };
                if runs_steps && obstacle.is_none() {
                    planned.needed_files = queue.needed_files(&planned);
                }
                let sender = sender.clone();
                scope.spawn(move || {
                    let result = run_or_skip(session, &planned, performer, obstacle);
                    // Sending cannot fail, because the receiver outlives every lane.
                    let _ = sender.send((index, result));
                });
            }

            if queue.running.is_empty() {
                break;
            }
            let Ok((index, result)) = receiver.recv() else {
                break;
            };
            queue.running.retain(|running| *running != index);
            match result {
                Ok(finished) => {
                    // A person who has left is not asked about the other lanes.
                    if asks_a_person && finished.receipt.outcome == Outcome::Cancelled {
                        queue.waiting.clear();
                    }
                    queue.add_finished(index, finished);
                }
                Err(error) => {
                    first_error.get_or_insert(error);
                }
            }
        }
    });

    session.receipts.restore()?;
    session.uncommitted_records.put_back_missing()?;
    match first_error {
        Some(error) => Err(error),
        None => Ok(queue.finished.into_iter().flatten().collect()),
    }
}

/// The work of one lane's thread. A panic becomes an error, or the scheduler would wait for ever.
fn run_or_skip(
    session: &Session,
    planned: &PlannedLane,
    performer: &Performer,
    obstacle: Option<Problem>,
) -> Result<FinishedLane> {
    let result = catch_unwind(AssertUnwindSafe(|| match obstacle {
        Some(problem) => skip_lane(session, planned, problem),
        None => run_lane(session, planned, performer),
    }));
    result.unwrap_or_else(|_panic| {
        Err(Error::internal("pretag failed, and wrote no receipt").at(&planned.lane.id))
    })
}

/// Tracks which lanes wait, run and have finished. A lane is known by its index in the plan.
struct LaneQueue<'a> {
    session: &'a Session<'a>,
    plan: &'a Plan<'a>,
    waiting: Vec<usize>,
    running: Vec<usize>,
    /// For each lane of the plan, the globs that it must not share with a running lane.
    shared_globs: Vec<BTreeSet<String>>,
    /// One slot for each lane of the plan.
    finished: Vec<Option<FinishedLane>>,
    /// The lanes that ended on a refused secret or a spent quota, in the order that they ended.
    refused: Vec<usize>,
}

impl<'a> LaneQueue<'a> {
    fn new(session: &'a Session, plan: &'a Plan) -> Self {
        Self {
            session,
            plan,
            waiting: (0..plan.lanes.len()).collect(),
            running: Vec::new(),
            shared_globs: plan.lanes.iter().map(shared_globs).collect(),
            finished: plan.lanes.iter().map(|_| None).collect(),
            refused: Vec::new(),
        }
    }

    /// Marks the next lane that may start now as running, and returns it.
    fn start_next(&mut self) -> Option<usize> {
        let is_full = self.running.len() >= self.session.machine.jobs;
        if is_full || self.running_lanes().any(is_exclusive) {
            return None;
        }
        let position = self.next_position()?;
        let index = self.waiting[position];
        // No later lane overtakes an exclusive one that waits to be alone, or it could starve.
        if is_exclusive(self.plan.lanes[index].lane) && !self.running.is_empty() {
            return None;
        }
        self.waiting.remove(position);
        self.running.push(index);
        Some(index)
    }

    /// The place in `waiting` of the first lane that can start. While that one waits for room in
    /// the budget only free lanes overtake it, so that the money goes to the lanes in their order.
    fn next_position(&self) -> Option<usize> {
        let mut startable = self
            .waiting
            .iter()
            .enumerate()
            .filter(|(_, index)| self.can_start(**index))
            .map(|(position, index)| (position, &self.plan.lanes[*index]));
        let (position, first) = startable.next()?;
        let budget = &self.session.budget;
        if budget.has_room_for(first.lane, self.running_lanes()) {
            return Some(position);
        }
        let (position, _) = startable.find(|(_, planned)| !planned.lane.may_spend())?;
        Some(position)
    }

    fn add_finished(&mut self, index: usize, finished: FinishedLane) {
        if !finished.refused_secrets.is_empty() {
            self.refused.push(index);
        }
        self.finished[index] = Some(finished);
    }

    fn running_lanes(&self) -> impl Iterator<Item = &Lane> {
        self.running
            .iter()
            .map(|index| self.plan.lanes[*index].lane)
    }

    fn can_start(&self, index: usize) -> bool {
        let planned = &self.plan.lanes[index];
        // A lane's runs on different versions would install over each other, or want the same port.
        !self
            .running_lanes()
            .any(|running| running.id == planned.lane.id)
            && !self.is_login_in_use(planned.lane)
            && !self.is_glob_in_use(index)
            && self.has_room_in_gate(planned.lane)
            && self.are_needs_decided(planned)
    }

    fn is_glob_in_use(&self, index: usize) -> bool {
        let globs = &self.shared_globs[index];
        self.running
            .iter()
            .any(|running| may_overlap(&self.shared_globs[*running], globs))
    }

    /// Whether a running lane has one of this lane's rotating logins.
    fn is_login_in_use(&self, lane: &Lane) -> bool {
        let config = &self.session.project.runbook.config;
        lane.rotating_secrets(config).any(|(login, _)| {
            self.running_lanes()
                .any(|running| running.settings.secrets.contains(login))
        })
    }

    /// Whether `max-parallel` allows one more lane of this gate. Overrides can give its lanes
    /// different limits, and the limit of every lane involved must hold.
    fn has_room_in_gate(&self, lane: &Lane) -> bool {
        let mut together: Vec<&Lane> = self
            .running_lanes()
            .filter(|running| running.gate == lane.gate)
            .collect();
        together.push(lane);
        together
            .iter()
            .filter_map(|lane| lane.settings.max_parallel)
            .all(|limit| together.len() <= limit.get())
    }

    fn are_needs_decided(&self, planned: &PlannedLane) -> bool {
        planned.needs.iter().all(|(_, need)| match need {
            Need::InRun(index) => self.finished[*index].is_some(),
            Need::Met | Need::Unmet => true,
        })
    }

    /// Why a lane whose turn has come must be skipped, if it must.
    fn obstacle(&self, planned: &PlannedLane) -> Option<Problem> {
        if let Some(cancelled) = self.session.machine.cancel.reason_to_stop() {
            return Some(cancelled.into());
        }
        if let Some(refusal) = &planned.refusal {
            return Some(Problem::new(ReasonKind::NotAuthorised, refusal));
        }
        self.unmet_need(planned)
            .or_else(|| self.earlier_refusal(planned.lane))
    }

    fn unmet_need(&self, planned: &PlannedLane) -> Option<Problem> {
        for (needed, need) in &planned.needs {
            let shortfall = match need {
                Need::Met => continue,
                Need::Unmet => "has no fresh pass".to_owned(),
                Need::InRun(index) => match &self.finished[*index] {
                    Some(finished) if finished.receipt.outcome != Outcome::Pass => {
                        format!("ended as {}", finished.receipt.outcome)
                    }
                    _ => continue,
                },
            };
            let message = format!("needs {}, which {shortfall}", needed.id);
            return Some(Problem::new(ReasonKind::Needs, message));
        }
        None
    }

    /// The files of the needed lanes: from this run, or else from their standing passes.
    fn needed_files(&self, planned: &PlannedLane) -> Vec<ProducedFile> {
        let mut by_lane = IndexMap::new();
        for (needed, need) in &planned.needs {
            let files = match need {
                Need::InRun(index) => {
                    let finished = self.finished[*index].as_ref();
                    finished.map(|finished| &finished.receipt.produced)
                }
                Need::Met | Need::Unmet => self.plan.standing_files.get(&needed.id),
            };
            by_lane.insert(&needed.id, files);
        }
        let mut needed_files = Vec::new();
        for (id, files) in by_lane {
            // The gate may have had another name when it produced them.
            needed_files.extend(files.into_iter().flatten().map(|file| ProducedFile {
                lane: id.clone(),
                run_id: None,
                ..file.clone()
            }));
        }
        needed_files
    }

    /// Blocks a lane whose secrets a provider has refused earlier in this run.
    fn earlier_refusal(&self, lane: &Lane) -> Option<Problem> {
        let secrets = lane.secrets_with_judge(&self.session.project.runbook.config);
        // Which of several secrets was refused is unknown, so the lane must share all of them.
        let earlier = self
            .refused
            .iter()
            .filter_map(|index| self.finished[*index].as_ref())
            .find(|earlier| {
                let refused = &earlier.refused_secrets;
                refused.iter().all(|name| secrets.contains(name))
            })?;
        let kind = earlier.receipt.reason.as_ref()?.kind;
        let message = format!(
            "not started: {} was blocked ({kind}) with the same {}",
            earlier.receipt.lane,
            earlier.refused_secrets.join(", ")
        );
        Some(Problem::new(kind, message))
    }
}

fn is_exclusive(lane: &Lane) -> bool {
    lane.settings.exclusive == Some(true)
}
