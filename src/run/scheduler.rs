//! Starts each lane when its needs are decided and there is room for it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;

use super::problem::Problem;
use super::{Finished, Performer, Session};
use crate::config::Config;
use crate::evidence::receipt::{Outcome, ReasonKind};
use crate::lanes::{Lane, Need, Plan, Planned};
use crate::support::error::{Error, Result};

/// The lanes' receipts, in the plan's order. If one cannot be written, nothing more is started.
pub fn run_plan(session: &Session, plan: &Plan, performer: &Performer) -> Result<Vec<Finished>> {
    // A person's word that a lane failed, or is waived, waits for nothing.
    let is_word = matches!(performer, Performer::Word(_));
    let starting = plan
        .lanes
        .iter()
        .filter(|planned| planned.refusal.is_none());
    (session.provenance).forecast(starting.map(|planned| planned.lane), !is_word);
    let mut queue = Queue {
        plan,
        waiting: (0..plan.lanes.len()).collect(),
        running: Vec::new(),
        finished: plan.lanes.iter().map(|_| None).collect(),
        refused: Vec::new(),
    };
    let mut trouble = None;
    let (sender, results) = mpsc::channel();
    std::thread::scope(|scope| {
        loop {
            while let Some(index) = queue
                .next(session.machine.jobs, &session.project.runbook.config)
                .filter(|_| trouble.is_none())
            {
                queue.waiting.retain(|other| *other != index);
                queue.running.push(index);
                let planned = &plan.lanes[index];
                let sender = sender.clone();
                let obstacle = queue.obstacle(planned, session).filter(|_| !is_word);
                scope.spawn(move || {
                    let work = AssertUnwindSafe(|| match obstacle {
                        Some(problem) => session.pass_over(planned, problem),
                        None => session.run_lane(planned, performer),
                    });
                    let bug = |_| {
                        Err(Error::internal("pretag failed, and wrote no receipt")
                            .at(&planned.lane.id))
                    };
                    // The loop below listens for as long as a lane runs.
                    let _ = sender.send((index, catch_unwind(work).unwrap_or_else(bug)));
                });
            }
            let Some((index, result)) = queue.running.first().and_then(|_| results.recv().ok())
            else {
                break;
            };
            queue.running.retain(|other| *other != index);
            match result {
                Ok(finished) => {
                    // The person has left, and is not asked about the other lanes.
                    if finished.receipt.outcome == Outcome::Cancelled
                        && matches!(performer, Performer::Person(_))
                    {
                        queue.waiting.clear();
                    }
                    queue
                        .refused
                        .extend((!finished.refused.is_empty()).then_some(index));
                    queue.finished[index] = Some(finished);
                }
                Err(error) => drop(trouble.get_or_insert(error)),
            }
        }
    });
    session.receipts.restore()?;
    trouble.map_or(Ok(queue.finished.into_iter().flatten().collect()), Err)
}

struct Queue<'a> {
    plan: &'a Plan<'a>,
    waiting: Vec<usize>,
    running: Vec<usize>,
    finished: Vec<Option<Finished>>,
    /// The lanes that ended on a refused secret or a spent quota.
    refused: Vec<usize>,
}

impl Queue<'_> {
    fn next(&self, jobs: usize, config: &Config) -> Option<usize> {
        let running = || {
            self.running
                .iter()
                .map(|index| self.plan.lanes[*index].lane)
        };
        let is_exclusive = |lane: &Lane| lane.settings.exclusive == Some(true);
        if self.running.len() >= jobs || running().any(is_exclusive) {
            return None;
        }
        let can_start = |index: &usize| {
            let Planned { lane, needs, .. } = &self.plan.lanes[*index];
            let siblings = || running().filter(|other| other.gate == lane.gate);
            let limits = siblings()
                .chain([*lane])
                .filter_map(|lane| lane.settings.max_parallel);
            let undecided =
                |need: &Need| matches!(need, Need::InRun(at) if self.finished[*at].is_none());
            let is_in_use =
                |(login, _)| running().any(|other| other.settings.secrets.contains(login));
            !lane.rotating(config).any(is_in_use)
                && limits
                    .min()
                    .is_none_or(|most| siblings().count() < most.get())
                && !needs.iter().any(|(_, need)| undecided(need))
        };
        // An exclusive lane keeps its turn while the others drain, so that it cannot starve.
        let first = self.waiting.iter().copied().find(can_start)?;
        (self.running.is_empty() || !is_exclusive(self.plan.lanes[first].lane)).then_some(first)
    }

    /// Why a lane whose turn has come does not run.
    fn obstacle(&self, planned: &Planned, session: &Session) -> Option<Problem> {
        let unauthorised = || {
            Some(Problem::new(
                ReasonKind::NotAuthorised,
                planned.refusal.as_ref()?,
            ))
        };
        let unmet = || {
            planned.needs.iter().find_map(|(lane, need)| {
                let how = match need {
                    Need::Met => return None,
                    Need::Unmet => "has no fresh pass".to_owned(),
                    Need::InRun(at) => match self.finished[*at].as_ref()?.receipt.outcome {
                        Outcome::Pass => return None,
                        outcome => format!("ended as {outcome}"),
                    },
                };
                Some(Problem::new(
                    ReasonKind::Needs,
                    format!("needs {}, which {how}", lane.id),
                ))
            })
        };
        let spent = || {
            let own = planned
                .lane
                .secrets_with_judge(&session.project.runbook.config);
            // Of several secrets it is unknown which one was refused, so only a lane with all is spared.
            let mut refused = self
                .refused
                .iter()
                .filter_map(|index| self.finished[*index].as_ref());
            let Finished {
                receipt,
                refused: spent,
                ..
            } = refused.find(|other| other.refused.iter().all(|name| own.contains(name)))?;
            let kind = receipt.reason.as_ref()?.kind;
            let message = format!(
                "not started: {} was blocked ({kind}) with the same {}",
                receipt.lane,
                spent.join(", ")
            );
            Some(Problem::new(kind, message))
        };
        session
            .machine
            .cancel
            .stop()
            .map(Problem::from)
            .or_else(unauthorised)
            .or_else(unmet)
            .or_else(spent)
    }
}
