//! Plans a run in the light of the evidence: which needs are met, and which lanes are still wanted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use chrono::Utc;

use super::assess::assess_with_files;
use super::evidence::{WaitingPlace, warn_of_refused};
use super::needed_files::plan_with_files;
use super::pending::narrow_to_pending;
use super::pinning::VersionChooser;
use super::schedule::{ScheduleFindings, narrow_to_due};
use super::tool_source::ToolVersions;
use super::versions::VersionCheck;
use super::workflow_context::WorkflowContext;
use crate::evidence::produced::FilesAtHand;
use crate::evidence::receipt::{FoundReceipts, StoredReceipt};
use crate::evidence::record::{Freshness, Record};
use crate::evidence::trust::RecordingStage;
use crate::fingerprint::Project;
use crate::lanes::{Plan, PlanRequest, ProducedFile, in_order};
use crate::support::console;
use crate::support::error::Result;

/// Which evidence bears on a plan, and how.
pub struct SelectOptions<'a> {
    /// Whether to plan only the lanes that `check` still wants.
    pub only_pending: bool,
    /// A folder of receipts that count for `needs` as if they were recorded.
    pub needs_from: Option<&'a Path>,
    /// The folder for this run's receipts. A pending run does not repeat a result that is in it.
    pub out: Option<&'a Path>,
    pub workflow: &'a WorkflowContext,
    /// The versions that are asked for, each as `TOOL@VERSION`.
    pub with: &'a [String],
    /// Whether a tool that pretag chooses gets its default version if none is asked for.
    pub gives_default_versions: bool,
}

/// Decides which lanes would run. The caller has validated the config and its targets.
pub fn select<'a>(
    project: &'a Project,
    mut request: PlanRequest,
    options: &SelectOptions,
    versions: &mut dyn ToolVersions,
) -> Result<Plan<'a>> {
    let runbook = &project.runbook;
    let workflow = options.workflow;
    // A lane that cannot be fingerprinted is an error now, not after other lanes have run.
    let mut fingerprints = project.fingerprints()?;
    for lane in &runbook.lanes {
        fingerprints.current(lane)?;
    }

    // In a workflow, the folder is missing if none of the needed jobs left a receipt.
    let needs_folder = options.needs_from.filter(|folder| folder.exists());
    let found = FoundReceipts::search(needs_folder).verified();
    warn_of_refused(&found);
    let mut standing_files = find_passes(project, &mut request, &found.receipts, options)?;
    standing_files.extend(workflow.files_of_passed_needs.clone());
    workflow.add_plan_findings(&mut request, runbook);

    let mut versions = VersionCheck::new(project, versions);
    versions.ignores_installed = workflow.runs_elsewhere;
    let mut findings = ScheduleFindings::default();
    if options.only_pending {
        findings = narrow(project, &mut request, options, &mut versions)?;
    }

    let at_hand = FilesAtHand::new(&project.repo, needs_folder.into_iter().chain(options.out))?;
    let mut plan = plan_with_files(runbook, &mut request, standing_files, &at_hand)?;
    let mut chooser = VersionChooser {
        project,
        source: versions.source,
    };
    chooser.apply(
        &mut plan,
        &request,
        options.with,
        options.gives_default_versions,
    )?;
    for omitted in &mut plan.omitted {
        if let Some(why) = findings.left_out.remove(&omitted.lane.id) {
            omitted.why = why;
        }
    }
    plan.schedule_notes = match workflow.schedule {
        Some(_) => Some(findings.notes),
        None => workflow.schedule_notes.clone(),
    };
    let has_needs = plan.lanes.iter().any(|planned| !planned.needs.is_empty());
    if let Some(folder) = options.needs_from
        && has_needs
        && !request.attesting
        && !folder.exists()
    {
        let folder = folder.display();
        console::warn(format!(
            "--needs-from {folder}: there is no such folder, so only records decide"
        ));
    }
    Ok(plan)
}

/// Narrows the request to the lanes that a schedule finds due, or else that `check` still wants.
fn narrow(
    project: &Project,
    request: &mut PlanRequest,
    options: &SelectOptions,
    versions: &mut VersionCheck,
) -> Result<ScheduleFindings> {
    let workflow = options.workflow;
    let mut evidence = workflow.evidence(project)?;
    evidence.add_unrecorded(WaitingPlace::Receipts, recordable_results(options.out));
    let mut findings = ScheduleFindings::default();
    if let Some(schedule) = &workflow.schedule {
        findings = narrow_to_due(project, request, &evidence, schedule, workflow, versions)?;
    } else {
        let mut named = BTreeSet::new();
        for selector in &request.selectors {
            named.extend(project.runbook.select_to_run(selector)?);
        }
        narrow_to_pending(project, request, &named, &evidence, versions)?;
    }
    for id in workflow.planned_elsewhere.take_out_of(request, project)? {
        let why = "this run tests the same content for a newer commit".to_owned();
        findings.left_out.insert(id, why);
    }
    Ok(findings)
}

/// The results in this folder of receipts that `record` would take.
pub(super) fn recordable_results(folder: Option<&Path>) -> Vec<Record> {
    FoundReceipts::search(folder)
        .receipts
        .iter()
        .filter(|stored| !stored.receipt.dirty)
        .map(Record::from_receipt)
        .collect()
}

/// Notes in the request which of the needed lanes have passed, and returns the files of each
/// producer that has, by its id. A producer's pass need not be recorded, or it would be built twice.
fn find_passes(
    project: &Project,
    request: &mut PlanRequest,
    receipts_of_this_run: &[StoredReceipt],
    options: &SelectOptions,
) -> Result<BTreeMap<String, Vec<ProducedFile>>> {
    let lanes = &project.runbook.lanes;
    let needed: BTreeSet<_> = lanes.iter().flat_map(|lane| &lane.needs).collect();
    let mut indexes = in_order(lanes);
    indexes.retain(|index| needed.contains(index) || lanes[*index].is_producer());
    let mut standing_files = BTreeMap::new();
    if indexes.is_empty() {
        return Ok(standing_files);
    }
    let mut evidence = options.workflow.evidence(project)?;
    evidence.add_unrecorded(WaitingPlace::Receipts, recordable_results(options.out));
    let records_of_this_run = receipts_of_this_run.iter().map(record_of_this_run);
    evidence.records.extend(records_of_this_run);
    let mut fingerprints = project.fingerprints()?;
    let pairs = evidence.pairs(project, &mut fingerprints);

    let assessments = assess_with_files(lanes, indexes, &evidence, true, |lane| {
        let fingerprint = fingerprints.fingerprint(lane)?;
        Ok(Freshness::new(lane, &fingerprint, &pairs, Some(Utc::now())))
    })?;
    for (index, assessment) in assessments {
        let lane = assessment.lane;
        if !lane.is_producer() {
            request
                .passed
                .insert(index, assessment.standing_pass().is_some());
            continue;
        }
        let pass = assessment.pass_once_recorded();
        request.passed.insert(index, pass.is_some());
        if let Some(pass) = pass {
            standing_files.insert(lane.id.clone(), pass.produced.clone());
        }
    }
    evidence.records.trust().check_no_error()?;
    Ok(standing_files)
}

fn record_of_this_run(stored: &StoredReceipt) -> Record {
    let mut record = Record::from_receipt(stored);
    record.signatures.stage = RecordingStage::OfThisRun;
    // An experiment counts here, because the lane that needs it runs with the same `--set`.
    record.experiment = false;
    record
}
