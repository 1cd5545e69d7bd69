//! Writes the one command line that would make the commit ready.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use super::assessment::Assessment;
use super::changes::LaneChanges;
use super::evidence::WaitingPlace;
use super::lane_verdict::LaneVerdict;
use super::range_gaps::with_flags;
use super::readiness::{Doubt, Readiness};
use super::scope::Scope;
use crate::config::{EvidenceRule, WaiverRule};
use crate::evidence::record::{SignaturePolicy, State};
use crate::fingerprint::Project;
use crate::lanes::Lane;

/// The command line for a commit that has no unmet lane. A ready commit needs none.
pub fn for_doubt(readiness: &Readiness) -> Option<String> {
    match readiness.doubt()? {
        Doubt::UnreadableReceipt => {
            let places = shell_words::join(&readiness.unreadable);
            Some(format!("rm -r {places}; pretag run; pretag record"))
        }
        // Only the user knows which lane to request, and the plan lists them.
        Doubt::NoLaneCounts => Some("pretag plan".to_owned()),
        Doubt::RefusedReceipt => None,
        Doubt::HeadNotReady => Some("git add -A && git commit".to_owned()),
    }
}

/// The command line that would get each of these lanes a record that meets its policy.
pub fn for_unmet_lanes(
    project: &Project,
    unmet: &[&Assessment],
    scope: &Scope,
    changes: &LaneChanges,
) -> String {
    let record_command = record_command(project, unmet);
    let mut shortcuts = IndexSet::new();
    let mut local = LanesToDo::default();
    let mut in_workflow = LanesToDo::default();
    for assessment in unmet {
        if let Some(command) = without_new_result(project, assessment, scope, record_command) {
            shortcuts.insert(command);
        } else if needs_workflow(project, assessment.lane) {
            in_workflow.add(assessment.lane);
        } else {
            local.add(assessment.lane);
        }
    }

    let mut commands: Vec<_> = shortcuts.into_iter().collect();
    let needs_new_results = !local.is_empty() || !in_workflow.is_empty();
    if needs_new_results
        && unmet
            .iter()
            .any(|unmet| changes.has_uncommitted_files(unmet.lane))
    {
        commands.push("git add -A && git commit".to_owned());
    }
    if !local.to_run.is_empty() {
        // `--pending` knows nothing of `--require`, of the workflow's lanes or of the bot PR.
        let must_name_lanes = !scope.require.is_empty()
            || !in_workflow.is_empty()
            || unmet.iter().any(|unmet| waits_in_pull_request(unmet));
        let selection = if must_name_lanes {
            named_selection(&local.to_run)
        } else {
            pending_flags(scope)
        };
        let flags = at_flag(project) + &run_flags(project, &local.to_run);
        commands.push(format!("pretag run {selection}{flags}"));
    }
    commands.extend(attest_commands(project, &local.to_attest, unmet));
    if !local.is_empty() {
        commands.push(record_command.to_owned());
    }
    commands.extend(workflow_commands(project, &in_workflow));
    // The commands are not joined by `&&`, because a run that fails must be recorded too.
    commands.join("; ")
}

/// The command line that would waive the lanes that have failed or are blocked, where that is allowed.
pub fn waiver_advice(project: &Project, lanes: &[LaneVerdict]) -> Option<String> {
    let lanes: Vec<_> = lanes
        .iter()
        .filter(|lane| lane.is_in_the_way() && matches!(lane.state, State::Fail | State::Blocked))
        .filter_map(|lane| project.runbook.lane(&lane.lane))
        .filter(|lane| lane.waivers() != WaiverRule::Never)
        .collect();
    if lanes.is_empty() {
        return None;
    }
    let needs_signature = lanes
        .iter()
        .any(|lane| lane.waivers() == WaiverRule::Signed);
    let sign = if needs_signature { " --sign" } else { "" };
    Some(format!(
        "pretag attest {}{} --waive --note 'WHY'; pretag record{sign}",
        quoted_ids(&lanes),
        at_flag(project)
    ))
}

/// Lanes that need a new result.
#[derive(Default)]
struct LanesToDo<'a> {
    to_run: Vec<&'a Lane>,
    /// The checklists, which a person answers.
    to_attest: Vec<&'a Lane>,
}

impl<'a> LanesToDo<'a> {
    fn add(&mut self, lane: &'a Lane) {
        if lane.is_checklist() {
            self.to_attest.push(lane);
        } else {
            self.to_run.push(lane);
        }
    }

    fn is_empty(&self) -> bool {
        self.to_run.is_empty() && self.to_attest.is_empty()
    }
}

fn has_signers(project: &Project) -> bool {
    project.runbook.config.trust.signers.is_some()
}

fn record_command(project: &Project, unmet: &[&Assessment]) -> &'static str {
    let needs_signature = unmet
        .iter()
        .any(|unmet| SignaturePolicy::for_lane(unmet.lane).asks_for_signature());
    if needs_signature && has_signers(project) {
        "pretag record --sign"
    } else {
        "pretag record"
    }
}

/// The command that meets the lane's policy with a result that exists already, if there is one.
fn without_new_result(
    project: &Project,
    assessment: &Assessment,
    scope: &Scope,
    record_command: &str,
) -> Option<String> {
    if let Some(upcoming) = assessment.accepted_upcoming() {
        return Some(match upcoming.place {
            WaitingPlace::PullRequest { url, .. } => {
                format!(
                    "gh pr merge --merge {} && git pull",
                    shell_words::quote(url)
                )
            }
            WaitingPlace::Checkout if at_flag(project).is_empty() => {
                "git add -A && git commit".to_owned()
            }
            WaitingPlace::Checkout => {
                let commit = &project.snapshot.commit;
                let mut check = format!("pretag check {commit:.12} --records-from HEAD");
                if let Some(profile) = &scope.profile {
                    check += &format!(" --profile {}", shell_words::quote(profile));
                }
                let in_head = format!("HEAD:{}", upcoming.record.path());
                match project.repo.run(&["cat-file", "-e", &in_head]) {
                    Ok(_) => check,
                    Err(_) => format!("git add -A && git commit; {check}"),
                }
            }
            _ => record_command.to_owned(),
        });
    }
    // With the whole history, the lane's record may turn out to be fresh.
    let record = assessment.standing.record?;
    if assessment.accepts(record)
        && assessment.freshness.lacks_proof_of(record)
        && project.repo.is_shallow()
    {
        return Some("git fetch --unshallow && pretag record".to_owned());
    }
    None
}

/// Whether only the workflow can give the lane a result that is trusted.
fn needs_workflow(project: &Project, lane: &Lane) -> bool {
    match lane.evidence() {
        EvidenceRule::Any => false,
        EvidenceRule::Signed => !has_signers(project),
        EvidenceRule::Workflow => true,
    }
}

fn waits_in_pull_request(assessment: &Assessment) -> bool {
    assessment
        .upcoming
        .is_some_and(|result| matches!(result.place, WaitingPlace::PullRequest { .. }))
}

/// One command for the checklists that want the same versions.
fn attest_commands(project: &Project, lanes: &[&Lane], unmet: &[&Assessment]) -> Vec<String> {
    let ids: HashSet<_> = lanes.iter().map(|lane| &lane.id).collect();
    let mut by_versions: IndexMap<String, Vec<&Lane>> = IndexMap::new();
    for assessment in unmet.iter().filter(|unmet| ids.contains(&unmet.lane.id)) {
        by_versions
            .entry(with_flags(assessment))
            .or_default()
            .push(assessment.lane);
    }
    let mut commands = Vec::new();
    for (versions, lanes) in by_versions {
        let mut with_steps = lanes.clone();
        with_steps.retain(|lane| !lane.steps.is_empty());
        let flags = versions + &at_flag(project) + &run_flags(project, &with_steps);
        commands.push(format!("pretag attest {}{flags}", quoted_ids(&lanes)));
    }
    commands
}

/// Without `--pending`, a lane with a range would run only on its highest version.
fn named_selection(lanes: &[&Lane]) -> String {
    if lanes.iter().any(|lane| !lane.supported.is_empty()) {
        format!("--pending {}", quoted_ids(lanes))
    } else {
        quoted_ids(lanes)
    }
}

fn workflow_commands(project: &Project, lanes: &LanesToDo) -> Vec<String> {
    let mut commands = Vec::new();
    if !lanes.to_run.is_empty() {
        let flags = at_flag(project) + &run_flags(project, &lanes.to_run);
        commands.push(format!(
            "pretag dispatch {}{flags}",
            named_selection(&lanes.to_run)
        ));
    }
    if !lanes.to_attest.is_empty() {
        let file = project.runbook.config.workflow.file_name();
        let input = format!("lanes={}", quoted_ids(&lanes.to_attest));
        let arguments = shell_words::join([file, "-f", &input, "-f", "attest=pass"]);
        let at = at_flag(project).replace("--at ", "-f at=");
        commands.push(format!("gh workflow run {arguments}{at}"));
    }
    commands
}

fn pending_flags(scope: &Scope) -> String {
    match &scope.profile {
        Some(profile) => format!("--pending --profile {}", shell_words::quote(profile)),
        None => "--pending".to_owned(),
    }
}

/// ` --at COMMIT` if the judged commit is not the one that is checked out.
fn at_flag(project: &Project) -> String {
    let commit = &project.snapshot.commit;
    let is_checked_out = project.snapshot.is_work_tree
        || project
            .repo
            .resolve("HEAD")
            .is_ok_and(|head| head == *commit);
    if is_checked_out {
        String::new()
    } else {
        format!(" --at {commit:.12}")
    }
}

/// The flags without which these lanes would not start, each with a space before it.
fn run_flags(project: &Project, lanes: &[&Lane]) -> String {
    let all_lanes = &project.runbook.lanes;
    let costs_money = lanes
        .iter()
        .any(|lane| lane.is_paid() || lane.needs.iter().any(|&need| all_lanes[need].is_paid()));
    let mut flags = String::new();
    if costs_money {
        flags += " --allow-paid";
    }
    let unset_variables: IndexSet<_> = lanes
        .iter()
        .flat_map(|lane| lane.required_variables())
        .collect();
    for name in unset_variables {
        flags += &format!(" --set {name}=VALUE");
    }
    flags
}

fn quoted_ids(lanes: &[&Lane]) -> String {
    shell_words::join(lanes.iter().map(|lane| &lane.id))
}
