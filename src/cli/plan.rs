//! The flags and the output of `pretag plan`.

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::output::OutputFormat;
use super::selection::{ScheduleFlag, SelectionFlags};
use crate::commands::plan::{PlanResult, plan, spend_over};
use crate::commands::{Context, LaneSelection, TestedContent};
use crate::config::Policy;
use crate::fingerprint::Project;
use crate::lanes::{Need, Plan, PlannedLane, name_versions};
use crate::redact::Secret;
use crate::regions::GeneratedFiles;
use crate::support::console::{self, FAINT, STRONG, paint};
use crate::support::error::{Exit, Result};

/// Validate the config, and show which lanes would run and why
///
/// This runs no gate and writes nothing. With --pending it asks for the versions of tracked tools.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  pretag plan             # Show all that runs by default
  pretag plan '*/claude'  # Show one backend of every gate
  pretag plan --pending   # Show what the release still lacks")]
pub struct Args {
    #[command(flatten)]
    selection: SelectionFlags,
    #[command(flatten)]
    schedule: ScheduleFlag,
}

pub fn execute(args: Args, context: &Context, format: OutputFormat) -> Result<Exit> {
    let selection = LaneSelection {
        schedule: args.schedule.schedule,
        // A config can be checked without a network.
        leaves_versions_open: true,
        ..args.selection.into()
    };
    let contents = selection.contents(context)?;
    let mut results = Vec::new();
    let mut documents = Vec::new();
    for (content, result) in contents.iter().zip(plan(&contents)?) {
        match format {
            OutputFormat::Json => documents.push(as_json(&result, content)?),
            OutputFormat::Text => print_text(&result, content, contents.len() > 1)?,
        }
        results.push(result);
    }
    match (format, documents.as_slice()) {
        (OutputFormat::Text, _) => {}
        (OutputFormat::Json, [document])
            if !selection.supported && selection.schedule.is_none() =>
        {
            console::json(document)?
        }
        (OutputFormat::Json, _) => console::json(&json!({ "releases": documents }))?,
    }
    if let Some((result, content)) = results.iter().zip(&contents).next() {
        for (name, host) in result.suggested_hosts(&content.project) {
            console::note(format!(
                "lanes hold {name} itself; to give them a stand-in and have their calls counted, put `hosts = [\"{host}\"]` under [secrets.{name}]"
            ));
        }
    }
    if let Some(budget) = contents
        .first()
        .and_then(|content| content.selection.budget)
        && let Some(spend) = spend_over(budget, &results)
    {
        console::warn(format!(
            "these lanes last spent {spend}, which is over the budget of {budget}; raise it, or select fewer"
        ));
        return Ok(Exit::Incomplete);
    }
    Ok(Exit::Done)
}

fn print_text(result: &PlanResult, content: &TestedContent, has_others: bool) -> Result<()> {
    if has_others {
        console::out(paint(STRONG, format!("At {}", content.name())))?;
    }
    console::out(as_text(&result.plan, &content.project, &result.unwatched))?;
    if let Some(notes) = &result.plan.schedule_notes {
        notes.standing_fails.iter().for_each(console::warn);
    }
    let spend = result.expected_spend;
    if spend.known.is_some() || (spend.is_incomplete && content.selection.budget.is_some()) {
        console::out(format!("Last time, these lanes spent {spend}."))?;
    }
    Ok(())
}

fn as_json(result: &PlanResult, content: &TestedContent) -> Result<Value> {
    let project = &content.project;
    let mut fingerprints = project.fingerprints()?;
    let mut lanes = Vec::new();
    for (planned, spend) in result.plan.lanes.iter().zip(&result.last_spends) {
        let lane = planned.lane;
        let needs: IndexSet<_> = planned.needs.iter().map(|(needed, _)| &needed.id).collect();
        lanes.push(json!({
            "lane": lane.id,
            "gate": lane.gate,
            "axes": lane.axes,
            "why": planned.why,
            "skipped": planned.refusal,
            "unsupported": lane.why_unsupported(),
            "description": lane.settings.description,
            "policy": lane.policy(),
            "cost": lane.settings.cost.unwrap_or_default(),
            "needs": needs,
            "secrets": lane.secrets_with_judge(&project.runbook.config),
            "tools": lane.settings.tools,
            "versions": planned.versions,
            "set": planned.assigned,
            "trials": lane.settings.trials,
            "spend": spend.known,
            "fingerprint": fingerprints.current(lane)?,
        }));
    }
    let omitted: Vec<_> = result
        .plan
        .omitted
        .iter()
        .map(|omitted| json!({ "lane": omitted.lane.id, "why": omitted.why }))
        .collect();
    Ok(json!({
        "release": content.release,
        "lanes": lanes,
        "omitted": omitted,
        "unwatched": result.unwatched,
        "spend": result.expected_spend.known,
        "spend_incomplete": result.expected_spend.is_incomplete,
    }))
}

/// One line of the plan: a lane's id, and what there is to say about it.
struct PlanLine<'a> {
    id: &'a str,
    details: String,
}

pub fn as_text(plan: &Plan, project: &Project, unwatched: &GeneratedFiles) -> String {
    let mut running = Vec::new();
    let mut skipped = Vec::new();
    for planned in &plan.lanes {
        let line = PlanLine {
            id: &planned.lane.id,
            details: details(planned, project),
        };
        match planned.refusal {
            None => running.push(line),
            Some(_) => skipped.push(line),
        }
    }
    let omitted = plan.omitted.iter().map(|omitted| PlanLine {
        id: &omitted.lane.id,
        details: omitted.why.to_string(),
    });

    let mut lines = Vec::new();
    if running.is_empty() {
        lines.push(paint(STRONG, "No lane would run."));
    }
    let sections = [
        ("Would run", running),
        ("Would be skipped", skipped),
        ("Left out", omitted.collect()),
    ];
    let id_width = sections
        .iter()
        .flat_map(|(_, section)| section)
        .map(|line| line.id.chars().count())
        .max()
        .unwrap_or(0);
    for (title, section) in sections {
        if !section.is_empty() {
            lines.push(paint(STRONG, format!("{title} ({}):", section.len())));
        }
        for PlanLine { id, details } in section {
            lines.push(format!("  {id:id_width$}  {details}"));
        }
    }
    let never_watched = unwatched_places(unwatched).join(", ");
    lines.push(paint(
        FAINT,
        format!("No lane watches pretag's own files, though editing a gate makes its results stale: {never_watched}"),
    ));
    lines.join("\n")
}

fn unwatched_places(unwatched: &GeneratedFiles) -> Vec<String> {
    let mut places: Vec<_> = unwatched
        .paths
        .iter()
        .chain(&unwatched.globs)
        .cloned()
        .collect();
    for file in &unwatched.blocks {
        places.push(format!("{file} (between its markers)"));
    }
    for file in &unwatched.parts {
        places.push(format!("{file} (its target's table or values)"));
    }
    places
}

fn details(planned: &PlannedLane, project: &Project) -> String {
    let lane = planned.lane;
    let config = &project.runbook.config;
    let mut parts = Vec::new();
    // For a lane that will not run, only the obstacle is of interest.
    if planned.refusal.is_none() {
        parts.push(planned.why.clone());
    }
    if !planned.versions.is_empty() {
        parts.push(format!("with {}", name_versions(&planned.versions)));
    }
    if let Some(refusal) = &planned.refusal {
        parts.push(refusal.clone());
    } else if lane.is_paid() {
        parts.push("paid".to_owned());
    }
    if let Some(trials) = lane.settings.trials {
        parts.push(format!(
            "{} of up to {} trials must pass",
            trials.pass, trials.run
        ));
    }
    if lane.policy() != Policy::default() {
        parts.push(lane.policy().to_string());
    }
    if let Some(platform) = &lane.settings.platform {
        parts.push(format!("only on {platform}"));
    }
    for (needed, need) in &planned.needs {
        parts.push(match need {
            Need::InRun(_) => format!("after {}", needed.id),
            Need::Met => format!("{} has passed", needed.id),
            Need::Unmet => format!("needs {}, which has no fresh pass", needed.id),
        });
    }
    if lane.has_rubric() && config.judge.is_none() {
        parts.push("will be blocked: its rubric has no [judge]".to_owned());
    }
    if let Some(why) = lane.why_unsupported() {
        parts.push(format!("will be blocked: {why}"));
    }
    for name in lane.secrets_with_judge(config) {
        let mut part = format!("uses {name}");
        if lane.relayed_secrets.contains(name) {
            part += " through the relay";
        }
        // The workflow's plan job has no secrets, so their absence there means nothing.
        if !console::in_actions() && !has_secret(name, project) {
            part += " (not set here)";
        }
        parts.push(part);
    }
    for (name, value) in &planned.assigned {
        parts.push(format!("{name}={value}"));
    }
    // A lane may wait for several runs of another.
    parts.dedup();
    parts.join("; ")
}

fn has_secret(name: &str, project: &Project) -> bool {
    let file = project.runbook.secret_source(name, project.repo.root());
    Secret::from_env(name).is_some() || file.is_some_and(|path| path.exists())
}
