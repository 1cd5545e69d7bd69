//! The rules for a lane's settings.

use std::collections::BTreeSet;

use crate::config::{
    CommandLine, Config, ConfigPlace, EvidenceRule, Glob, Step, StepStream, TrialRule, WaiverRule,
    stays_inside,
};
use crate::lanes::Lane;
use crate::support::error::Result;

const PLATFORMS: [&str; 3] = ["linux", "macos", "windows"];

/// `place` is that of the lane's gate.
pub fn check(lane: &Lane, config: &Config, place: &ConfigPlace) -> Result<()> {
    let settings = &lane.settings;
    let gate = &config.gates[&lane.gate];
    let steps = place.key("steps", !gate.steps.is_empty());
    place.key("run", settings.run.is_some()).excludes(steps)?;
    place.ensure(
        lane.is_checklist() || lane.steps.iter().any(|step| !step.always),
        &format!("lane {} has nothing to do", lane.id),
        "give it `run`, a `checklist`, or a step that is not teardown",
    )?;
    check_references(lane, config, place)?;

    // Any step of the gate will do: a lane without that step spends nothing that pretag can see.
    let has_spend = gate.steps.iter().any(|step| step.spend.is_some());
    let spend = place.key("spend", has_spend || !lane.relayed_secrets.is_empty());
    place
        .key("budget", settings.budget.is_some())
        .needs(spend)?;
    check_calls(lane, place)?;

    let has_script = settings
        .run
        .as_ref()
        .and_then(CommandLine::script)
        .is_some()
        || gate.steps.iter().any(Step::has_script);
    place.child("shell").ensure(
        gate.shell.is_none() || has_script,
        "only a `run` string has a shell",
        "write `run` as a string, or remove `shell`",
    )?;
    for pattern in &settings.rewrites {
        let place = place.child("rewrites").child(pattern);
        place.check(Glob::new(pattern))?;
    }
    check_ignored_versions(lane, place)?;
    check_trials(lane, place)?;
    check_trust(lane, config, place)
}

fn check_ignored_versions(lane: &Lane, place: &ConfigPlace) -> Result<()> {
    let place = place.child("ignore");
    let mut files = BTreeSet::new();
    for part in lane.ignored_parts() {
        place
            .key("holds", part.holds.is_some())
            .needs(place.key("version-of", part.version_of.is_some()))?;
        files.extend(&part.version_of);
    }
    for file in files {
        place.child(file).ensure(
            lane.version_declaration(file).is_some(),
            &format!("no entry of `ignore` says where {file} declares its version"),
            "add one that has this path as both `file` and `version-of`, and no `holds`",
        )?;
    }
    Ok(())
}

/// Checks the platform, the tools and the fixtures that the lane names.
fn check_references(lane: &Lane, config: &Config, place: &ConfigPlace) -> Result<()> {
    let settings = &lane.settings;
    if let Some(platform) = &settings.platform
        && !PLATFORMS.contains(&platform.as_str())
    {
        return Err(place
            .child("platform")
            .unknown_name("platform", platform, PLATFORMS));
    }
    for tool in &settings.tools {
        if !config.tools.contains_key(tool) {
            let place = place.child("tools").child(tool);
            return Err(place.unknown_name("tool", tool, config.tools.keys()));
        }
    }
    for (key, path) in settings.fixtures() {
        place.child(key).ensure(
            stays_inside(path),
            "a fixture must lie inside the repository",
            "give its path from the repository's root",
        )?;
    }
    Ok(())
}

/// Without a relay the list of calls is empty, and a check of all its items would hold.
fn check_calls(lane: &Lane, place: &ConfigPlace) -> Result<()> {
    for step in &lane.steps {
        let captures = step.capture.values().filter(|capture| !capture.optional);
        let mut streams = captures
            .map(|capture| capture.from)
            .chain(step.expectations().map(|expected| expected.from));
        let reads_calls = streams.any(|stream| stream == Some(StepStream::Calls));
        step.place(place).ensure(
            !reads_calls || !lane.relayed_secrets.is_empty(),
            &format!("this step reads `calls`, and {} has no relay", lane.id),
            "give one of the lane's secrets `hosts`",
        )?;
    }
    Ok(())
}

fn check_trials(lane: &Lane, place: &ConfigPlace) -> Result<()> {
    let TrialRule { run, pass } = lane.trials();
    place.child("trials").child("run").ensure(
        (1..=TrialRule::LIMIT).contains(&run),
        &format!("a lane cannot have {run} trials"),
        &format!("give `run` a number from 1 to {}", TrialRule::LIMIT),
    )?;
    place.child("trials").child("pass").ensure(
        (1..=run).contains(&pass),
        &format!("`pass` is {pass}, and `run` is {run}"),
        "set `pass` to at least 1, and to no more than `run`",
    )?;
    let trials = place.key("trials", lane.settings.trials.is_some());
    trials.excludes(place.key("checklist", lane.is_checklist()))
}

/// Refuses a demand for signatures that nobody in `[trust]` could meet.
fn check_trust(lane: &Lane, config: &Config, place: &ConfigPlace) -> Result<()> {
    let has_signers = config.trust.signers.is_some();
    let has_workflow = config.trust.workflow.is_some();
    match lane.evidence() {
        EvidenceRule::Any => {}
        EvidenceRule::Signed => place.child("evidence").ensure(
            has_signers || has_workflow,
            "no pass could count",
            "add `signers` or `workflow` to [trust]",
        )?,
        EvidenceRule::Workflow => place.child("evidence").ensure(
            has_workflow,
            "no pass could count",
            "add `workflow` to [trust]",
        )?,
    }
    place.child("waivers").ensure(
        has_signers || lane.settings.waivers != Some(WaiverRule::Signed),
        "no waiver could count",
        "add `signers` to [trust], or write \"never\"",
    )
}
