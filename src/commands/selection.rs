//! Which lanes a command is about, and the plan that follows from that.

use std::path::PathBuf;

use super::tool_versions::VersionProbes;
use crate::config::{Amount, RECEIPTS_FOLDER};
use crate::fingerprint::Project;
use crate::lanes::{self, Assignments, Plan, PlanRequest};
use crate::support::error::{Exit, Result};
use crate::targets;
use crate::verdict::{self, SelectOptions, WorkflowContext};

#[derive(Debug, Default, Clone)]
pub struct LaneSelection {
    /// Ids, leading parts of ids, or globs.
    pub lanes: Vec<String>,
    pub profile: Option<String>,
    /// Whether to select only the lanes that `check` still wants.
    pub pending: bool,
    pub allow_paid: bool,
    /// Whether a paid lane starts although it is dirty.
    pub allow_dirty: bool,
    pub budget: Option<Amount>,
    /// Variables, each written as `NAME=VALUE`.
    pub set: Vec<String>,
    /// The versions to test, each written as `TOOL@VERSION`.
    pub with: Vec<String>,
    /// Whether no step will run, so that no command need be asked for a tool's default version.
    pub leaves_versions_open: bool,
    /// The commit to test, if not the working tree.
    pub at: Option<String>,
    /// Whether to test each supported release.
    pub supported: bool,
    /// The commit whose gates test that commit or those releases, if not their own.
    pub config_from: Option<String>,
    /// The cron of the config's schedule that says what to run. An empty one stands for the only one.
    pub schedule: Option<String>,
    /// Whether to leave out the lanes that the selected ones need.
    pub exact: bool,
    /// A folder of receipts that holds the results of needed lanes.
    pub needs_from: Option<PathBuf>,
    /// Whether a person gives the results.
    pub attesting: bool,
    /// Where this command's receipts go, if not to the usual folder.
    pub out: Option<PathBuf>,
    /// What a workflow's job knows beyond its checkout.
    pub workflow: WorkflowContext,
}

impl LaneSelection {
    pub fn plan<'a>(&self, project: &'a Project) -> Result<Plan<'a>> {
        self.plan_with(project, &mut VersionProbes::new(project))
    }

    /// Plans with `probes`, which remember what the tools' commands have printed.
    pub(super) fn plan_with<'a>(
        &self,
        project: &'a Project,
        probes: &mut VersionProbes,
    ) -> Result<Plan<'a>> {
        let request = PlanRequest {
            selectors: self.lanes.clone(),
            profile: self.profile.clone(),
            assignments: Assignments::parse(&self.set)?,
            allow_paid: self.allow_paid,
            exact: self.exact,
            attesting: self.attesting,
            at: self.at.clone(),
            ..PlanRequest::default()
        };
        // A mistake in a template must come to light before a lane has been paid for.
        lanes::check_templates(&project.runbook, &request.assignments)?;
        targets::validate(project)?;
        let options = SelectOptions {
            only_pending: self.pending,
            needs_from: self.needs_from.as_deref(),
            out: self.out.as_deref(),
            workflow: &self.workflow,
            with: &self.with,
            gives_default_versions: !self.leaves_versions_open || self.pending,
        };
        verdict::select(project, request, &options, probes)
    }

    pub fn receipts_folder(&self, project: &Project) -> PathBuf {
        match &self.out {
            Some(folder) => folder.clone(),
            None => project.repo.root().join(RECEIPTS_FOLDER),
        }
    }

    /// The exit code if the plan has no lane. That is a success only when nothing is pending.
    pub fn exit_if_idle(&self, plan: &Plan) -> Option<Exit> {
        let awaits_person = plan.omitted.iter().any(|omitted| omitted.awaits_person);
        if !plan.lanes.is_empty() {
            None
        } else if self.pending && !awaits_person {
            Some(Exit::Done)
        } else {
            Some(Exit::Incomplete)
        }
    }
}

/// Whether the plan skips a lane only because `--allow-paid` was not given.
pub fn skips_paid_lanes(plan: &Plan) -> bool {
    plan.lanes
        .iter()
        .any(|planned| planned.refusal.is_some() && !planned.lane.is_checklist())
}
