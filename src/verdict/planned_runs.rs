//! Remembers the runs of one command, so that two contents do not pay for the same result.
//!
//! Right after a release, and for a lane whose files did not change between two releases, one run
//! gives the result of both.

use std::collections::HashMap;

use crate::fingerprint::Project;
use crate::lanes::{Plan, PlanRequest, are_among};
use crate::support::error::Result;
use crate::support::template::Variables;

/// The versions of each planned run, by its lane's id and fingerprint.
#[derive(Debug, Default, Clone)]
pub struct PlannedRuns(HashMap<(String, String), Vec<Variables>>);

impl PlannedRuns {
    pub fn add(&mut self, project: &Project, plan: &Plan) -> Result<()> {
        let mut fingerprints = project.fingerprints()?;
        for planned in &plan.lanes {
            let key = (planned.lane.id.clone(), fingerprints.current(planned.lane)?);
            self.0
                .entry(key)
                .or_default()
                .push(planned.versions.clone());
        }
        Ok(())
    }

    /// Takes these runs out of what is pending. Returns the ids of the lanes that have none left.
    pub(super) fn take_out_of(
        &self,
        request: &mut PlanRequest,
        project: &Project,
    ) -> Result<Vec<String>> {
        let mut emptied = Vec::new();
        let Some(pending) = &mut request.pending else {
            return Ok(emptied);
        };
        if self.0.is_empty() {
            return Ok(emptied);
        }
        let mut fingerprints = project.fingerprints()?;
        for index in pending.clone() {
            let lane = &project.runbook.lanes[index];
            let Some(planned) = self.0.get(&(lane.id.clone(), fingerprints.current(lane)?)) else {
                continue;
            };
            let runs = request.runs.entry(index).or_default();
            runs.retain(|run| !planned.iter().any(|other| are_among(run, other)));
            if runs.is_empty() {
                pending.remove(&index);
                emptied.push(lane.id.clone());
            }
        }
        Ok(emptied)
    }
}
