//! The one command line that would make the commit ready.

use indexmap::IndexSet;

use super::policy::Judged;
use super::{Scope, Waiting};
use crate::config::EvidenceRule;
use crate::evidence::record::SignaturePolicy;
use crate::fingerprint::Project;
use crate::lanes::Lane;

/// `wanted` are the lanes whose policy is not met; `uncommitted` is whether they watch an edited file.
pub fn command(project: &Project, wanted: &[&Judged], scope: &Scope, uncommitted: bool) -> String {
    let mut steps = IndexSet::new();
    let mut rest = Vec::new();
    let mut remote = Vec::new();
    let has_signers = project.runbook.config.trust.signers.is_some();
    let is_for_workflow = |lane: &Lane| match lane.evidence() {
        EvidenceRule::Any => false,
        EvidenceRule::Signed => !has_signers,
        EvidenceRule::Workflow => true,
    };
    let signs = has_signers
        && wanted
            .iter()
            .any(|judged| SignaturePolicy::of(judged.lane).asks_for_signature());
    let record = if signs {
        "pretag record --sign"
    } else {
        RECORD
    };
    for judged in wanted {
        match judged.upcoming.filter(|(_, record)| judged.accepts(record)) {
            Some((Waiting::PullRequest { url, .. }, _)) => {
                steps.insert(format!(
                    "gh pr merge --merge {} && git pull",
                    shell_words::quote(url)
                ));
            }
            Some(_) => drop(steps.insert(record.to_owned())),
            None if awaits_history(project, judged) => {
                steps.insert(format!("git fetch --unshallow && {RECORD}"));
            }
            None if is_for_workflow(judged.lane) => remote.push(judged.lane),
            None => rest.push(judged.lane),
        }
    }
    let mut steps = Vec::from_iter(steps);
    let (by_hand, to_run): (Vec<&Lane>, Vec<_>) = rest.iter().partition(|lane| lane.is_checklist());
    if uncommitted && !(rest.is_empty() && remote.is_empty()) {
        steps.push("git add -A && git commit".to_owned());
    }
    if !to_run.is_empty() {
        // `--pending` sees neither `--require` nor the bot PR.
        let is_proposed =
            |j: &&Judged| matches!(j.upcoming, Some((Waiting::PullRequest { .. }, _)));
        let by_name =
            !scope.require.is_empty() || !remote.is_empty() || wanted.iter().any(is_proposed);
        let selection = match &scope.profile {
            _ if by_name => ids(&to_run),
            Some(profile) => format!("--pending --profile {}", shell_words::quote(profile)),
            None => "--pending".to_owned(),
        };
        steps.push(format!(
            "pretag run {selection}{}{}",
            elsewhere(project),
            flags(project, &to_run)
        ));
    }
    if !by_hand.is_empty() {
        steps.push(format!("pretag attest {}", ids(&by_hand)));
    }
    if !rest.is_empty() {
        steps.push(record.to_owned());
    }
    let (by_hand, to_run): (Vec<&Lane>, Vec<_>) =
        remote.iter().partition(|lane| lane.is_checklist());
    if !to_run.is_empty() {
        steps.push(format!(
            "pretag dispatch {}{}",
            ids(&to_run),
            flags(project, &to_run)
        ));
    }
    if !by_hand.is_empty() {
        let file = project.runbook.config.workflow.file_name();
        let lanes = format!("lanes={}", ids(&by_hand));
        steps.push(shell_words::join([
            "gh",
            "workflow",
            "run",
            file,
            "-f",
            &lanes,
            "-f",
            "attest=pass",
        ]));
    }
    // Not `&&`: a run that fails must be recorded too.
    steps.join("; ")
}

const RECORD: &str = "pretag record";

/// Whether the lane's record may turn out to be fresh, which would spare a run.
fn awaits_history(project: &Project, judged: &Judged) -> bool {
    let record = judged.standing.record;
    record.is_some_and(|record| judged.accepts(record) && judged.freshness.lacks_proof_of(record))
        && project.repo.is_shallow()
}

/// For a commit that is not checked out.
fn elsewhere(project: &Project) -> String {
    let commit = &project.snapshot.commit;
    if project.snapshot.is_work_tree
        || project
            .repo
            .resolve("HEAD")
            .is_ok_and(|head| head == *commit)
    {
        String::new()
    } else {
        format!(" --at {commit:.12}")
    }
}

fn flags(project: &Project, lanes: &[&Lane]) -> String {
    let needed = lanes.iter().flat_map(|lane| &lane.needs);
    let mut all = (needed.map(|index| &project.runbook.lanes[*index])).chain(lanes.iter().copied());
    let paid = all.any(Lane::is_paid).then(|| " --allow-paid".to_owned());
    let required: IndexSet<_> = lanes.iter().flat_map(|lane| lane.required()).collect();
    let values = required.iter().map(|name| format!(" --set {name}=VALUE"));
    paid.into_iter().chain(values).collect()
}

fn ids(lanes: &[&Lane]) -> String {
    lanes
        .iter()
        .map(|lane| shell_words::quote(&lane.id))
        .collect::<Vec<_>>()
        .join(" ")
}
