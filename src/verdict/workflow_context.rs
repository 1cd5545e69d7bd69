//! What a job of the workflow knows beyond its own checkout.

use std::collections::{BTreeMap, BTreeSet};

use super::evidence::Evidence;
use super::planned_runs::PlannedRuns;
use crate::config::Schedule;
use crate::evidence::record::Record;
use crate::fingerprint::Project;
use crate::lanes::{PlanRequest, ProducedFile, Runbook, ScheduleNotes, UntestedVersion};
use crate::support::error::Result;

/// What the workflow adds to a selection of lanes. Outside a workflow, the default applies.
#[derive(Debug, Default, Clone)]
pub struct WorkflowContext {
    /// The records of the base branch and of its open bot PR, which count as if they were merged.
    pub proposed_records: Vec<Record>,
    /// The records that were deleted in history which the job's shallow clone lacks.
    pub deleted_records: Vec<Record>,
    /// The lanes will run on other machines, so the tools installed on this one say nothing.
    pub runs_elsewhere: bool,
    /// The schedule that decides what runs.
    pub schedule: Option<Schedule>,
    /// Whether the schedule leaves unfinished second tries and searches for a later run.
    pub postpones_follow_ups: bool,
    /// What the plan job has noted, if a schedule has started the workflow.
    pub schedule_notes: Option<ScheduleNotes>,
    /// The ids of the tested release's lanes that today's workflow cannot run.
    pub lanes_without_job: BTreeSet<String>,
    /// The runs that the same command has planned on other contents.
    pub planned_elsewhere: PlannedRuns,
    /// Whether the checkout may hold the tested commit's files, so that only `HEAD` has today's config.
    pub has_older_files: bool,
    /// The ids of the needed lanes that the plan job found to have passed.
    pub passed_needs: BTreeSet<String>,
    /// The files that those lanes have produced, by id.
    pub files_of_passed_needs: BTreeMap<String, Vec<ProducedFile>>,
    /// The lanes that the plan job wants only for a new version of a tool, by id.
    pub untested_versions: BTreeMap<String, UntestedVersion>,
}

impl WorkflowContext {
    /// The checkout's evidence, together with the proposed and the deleted records.
    pub(super) fn evidence(&self, project: &Project) -> Result<Evidence> {
        let mut evidence = Evidence::gather_with_checkout(project)?;
        evidence
            .records
            .extend(self.proposed_records.iter().cloned());
        evidence.add_deleted(self.deleted_records.clone());
        Ok(evidence)
    }

    /// Adds to the request what the plan job has found out.
    pub(super) fn add_plan_findings(&self, request: &mut PlanRequest, runbook: &Runbook) {
        for (index, lane) in runbook.lanes.iter().enumerate() {
            if self.passed_needs.contains(&lane.id) {
                request.passed.insert(index, true);
            }
            if let Some(untested) = self.untested_versions.get(&lane.id) {
                request.untested_versions.insert(index, untested.clone());
            }
        }
    }
}
