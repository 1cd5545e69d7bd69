use serde_json::{Value, json};

use super::selection::Selection;
use super::{Context, Format};
use crate::evidence::receipt::Spend;
use crate::fingerprint::Project;
use crate::lanes::{Need, Plan, Planned};
use crate::redact::Secret;
use crate::regions::Generated;
use crate::support::console::{self, FAINT, STRONG, paint};
use crate::support::error::{Exit, Result};
use crate::verdict::last_spends;

/// Validate the config, and show which lanes would run and why
///
/// Runs no gate and writes nothing. With --pending it asks for the versions of tracked tools.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  pretag plan                      Everything that runs by default
  pretag plan '*/claude'           One backend of every gate
  pretag plan --pending            Only what `check` still wants")]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
}

pub async fn execute(args: Args, context: &Context) -> Result<Exit> {
    let project = context.project_at(args.selection.at.as_deref())?;
    let plan = args.selection.plan(&project)?;
    let generated = Generated::of(&project.runbook, &project.snapshot)?;
    let spends = last_spends(&project, &plan, &args.selection.briefing)?;
    let running = plan
        .lanes
        .iter()
        .zip(&spends)
        .filter(|(planned, _)| planned.refusal.is_none());
    let total: Spend = running.map(|(_, spend)| *spend).sum();
    match context.format {
        Format::Json => {
            let mut json = as_json(&plan, &project, &generated, &spends)?;
            (json["spend"], json["spend_incomplete"]) =
                (json!(total.known), json!(total.is_incomplete));
            console::json(&json)?;
        }
        Format::Text => {
            console::out(as_text(&plan, &project, &generated))?;
            if total.known.is_some() || (total.is_incomplete && args.selection.budget.is_some()) {
                console::out(format!("Last time, these lanes spent {total}."))?;
            }
        }
    }
    let Some(budget) = args
        .selection
        .budget
        .filter(|budget| total.known > Some(*budget))
    else {
        return Ok(Exit::Done);
    };
    console::warn(format!(
        "these lanes last spent {total}, which is over the budget of {budget}; raise it, or select fewer"
    ));
    Ok(Exit::Incomplete)
}

fn as_json(
    plan: &Plan,
    project: &Project,
    generated: &Generated,
    spends: &[Spend],
) -> Result<Value> {
    let mut fingerprints = project.fingerprints()?;
    let lanes = plan.lanes.iter().zip(spends).map(|(planned, spend)| {
        let lane = planned.lane;
        Ok(json!({
            "lane": lane.id,
            "gate": lane.gate,
            "axes": lane.axes,
            "why": planned.why,
            "skipped": planned.refusal,
        "unsupported": lane.unsupported(),
            "description": lane.settings.description,
            "policy": lane.policy(),
            "cost": lane.settings.cost.unwrap_or_default(),
            "needs": planned.needs.iter().map(|(lane, _)| &lane.id).collect::<Vec<_>>(),
            "secrets": lane.secrets_with_judge(&project.runbook.config),
            "tools": lane.settings.tools,
            "set": planned.set,
            "trials": lane.settings.trials,
            "spend": spend.known,
            "fingerprint": fingerprints.of(lane)?,
        }))
    });
    let omitted = plan
        .omitted
        .iter()
        .map(|omitted| json!({ "lane": omitted.lane.id, "why": omitted.why }));
    Ok(json!({
        "lanes": lanes.collect::<Result<Vec<_>>>()?,
        "omitted": Vec::from_iter(omitted),
        "unwatched": generated,
    }))
}

pub fn as_text(plan: &Plan, project: &Project, generated: &Generated) -> String {
    let planned = plan.lanes.iter().map(|planned| planned.lane);
    let ids = planned.chain(plan.omitted.iter().map(|omitted| omitted.lane));
    let width = ids.map(|lane| lane.id.chars().count()).max().unwrap_or(0);
    let mut lines = Vec::new();
    let (skipped, running): (Vec<_>, Vec<_>) = plan
        .lanes
        .iter()
        .partition(|planned| planned.refusal.is_some());
    if running.is_empty() {
        lines.push(paint(STRONG, "No lane would run."));
    }
    for (title, lanes) in [("Would run", running), ("Would be skipped", skipped)] {
        lines.extend(
            (!lanes.is_empty()).then(|| paint(STRONG, format!("{title} ({}):", lanes.len()))),
        );
        lines.extend(lanes.iter().map(|planned| {
            format!(
                "  {:width$}  {}",
                planned.lane.id,
                details(planned, project)
            )
        }));
    }
    if !plan.omitted.is_empty() {
        lines.push(paint(STRONG, format!("Left out ({}):", plan.omitted.len())));
        lines.extend(
            plan.omitted
                .iter()
                .map(|omitted| format!("  {:width$}  {}", omitted.lane.id, omitted.why)),
        );
    }
    let blocks = generated
        .blocks
        .iter()
        .map(|file| format!("{file} (between its markers)"));
    let parts = generated
        .parts
        .iter()
        .map(|file| format!("{file} (its target's table or values)"));
    let unwatched: Vec<_> = generated
        .paths
        .iter()
        .chain(&generated.globs)
        .cloned()
        .chain(blocks)
        .chain(parts)
        .collect();
    lines.push(paint(
        FAINT,
        format!("Never watched: {}", unwatched.join(", ")),
    ));
    lines.join("\n")
}

fn details(planned: &Planned, project: &Project) -> String {
    let lane = planned.lane;
    let mut parts = vec![planned.why.clone()];
    parts.extend(
        planned
            .refusal
            .clone()
            .or(lane.is_paid().then(|| "paid".to_owned())),
    );
    parts.extend(
        (lane.settings.trials)
            .map(|it| format!("{} of up to {} trials must pass", it.pass, it.run)),
    );
    parts.extend((lane.policy() != Default::default()).then(|| lane.policy().to_string()));
    parts.extend(
        lane.settings
            .platform
            .iter()
            .map(|platform| format!("only on {platform}")),
    );
    parts.extend(planned.needs.iter().map(|(needed, need)| match need {
        Need::InRun(_) => format!("after {}", needed.id),
        Need::Met => format!("{} has passed", needed.id),
        Need::Unmet => format!("needs {}, which has no fresh pass", needed.id),
    }));
    let unjudged = lane.has_rubric() && project.runbook.config.judge.is_none();
    parts.extend(unjudged.then(|| "will be blocked: its rubric has no [judge]".to_owned()));
    parts.extend(
        lane.unsupported()
            .map(|why| format!("will be blocked: {why}")),
    );
    let secrets = lane.secrets_with_judge(&project.runbook.config).into_iter();
    let is_on_disk = |name| {
        (project.runbook.secret_source(name, project.repo.root())).is_some_and(|path| path.exists())
    };
    parts.extend(secrets.map(|name| match Secret::from_env(name) {
        // The workflow's plan job has no secrets.
        None if !console::in_actions() && !is_on_disk(name) => {
            format!("uses {name} (not set here)")
        }
        _ => format!("uses {name}"),
    }));
    parts.extend(
        planned
            .set
            .iter()
            .map(|(name, value)| format!("{name}={value}")),
    );
    parts.join("; ")
}
