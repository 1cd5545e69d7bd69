//! The rules for a lane's steps that depend on the lane, or on the steps before them.

use indexmap::IndexSet;

use crate::config::{ConfigPlace, Step, TerminalAction};
use crate::lanes::Lane;
use crate::support::error::Result;

/// `gate_secrets` are the secrets of all the gate's lanes. A step may name any of them, because
/// the same step serves each lane.
pub fn check(
    lane: &Lane,
    gate_secrets: &IndexSet<&String>,
    gate_place: &ConfigPlace,
) -> Result<()> {
    let mut running = Vec::new();
    let mut is_past_checklist = false;
    for step in &lane.steps {
        let place = step.place(gate_place);
        check_installs(step, lane, &place)?;
        check_secrets(step, lane, gate_secrets, &place)?;
        track_background_steps(step, &mut running, &place)?;

        let checklist = place.key("checklist", lane.is_checklist());
        place
            .key("after-checklist", step.after_checklist)
            .needs(checklist)?;
        place.child("after-checklist").ensure(
            !is_past_checklist || step.after_checklist || step.always,
            "an ordinary step follows one that runs after the checklist",
            "move it up, or mark it too",
        )?;
        is_past_checklist |= step.after_checklist;
    }
    Ok(())
}

fn check_installs(step: &Step, lane: &Lane, place: &ConfigPlace) -> Result<()> {
    for tool in &step.installs {
        place.child("installs").child(tool).ensure(
            lane.settings.tools.contains(tool),
            &format!("`{tool}` is not a tool of {}", lane.id),
            "list it under the gate's `tools`",
        )?;
    }
    Ok(())
}

fn check_secrets(
    step: &Step,
    lane: &Lane,
    gate_secrets: &IndexSet<&String>,
    place: &ConfigPlace,
) -> Result<()> {
    for name in step.secrets.iter().flatten() {
        place.child(name).ensure(
            gate_secrets.contains(name),
            &format!("`{name}` is not a secret of {}", lane.gate),
            "a step can only narrow the lane's `secrets`; add it there",
        )?;
    }
    let step_secrets = step.secrets.as_ref().unwrap_or(&lane.settings.secrets);
    for action in step.terminal_actions() {
        if let TerminalAction::TypeSecret(name) = action
            && !step_secrets.contains(name)
        {
            return Err(place
                .child(name)
                .unknown_name("secret of this step", name, step_secrets));
        }
    }
    Ok(())
}

/// Checks the step against the names of the `running` background steps, and then updates them.
fn track_background_steps<'a>(
    step: &'a Step,
    running: &mut Vec<&'a String>,
    place: &ConfigPlace,
) -> Result<()> {
    for name in step.background_names() {
        if !running.contains(&name) {
            return Err(place.child(name).unknown_name(
                "running background step",
                name,
                running.iter(),
            ));
        }
    }
    if let Some(awaited) = &step.r#await {
        running.retain(|name| *name != awaited);
    }
    if step.background
        && let Some(name) = &step.name
    {
        place.child(name).ensure(
            !running.contains(&name),
            "two background steps have this name",
            "rename one",
        )?;
        running.push(name);
    }
    Ok(())
}
