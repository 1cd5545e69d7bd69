//! The rules for gates and overrides.

use std::collections::HashSet;

use super::{condition, step};
use crate::config::{Config, ConfigPlace, Gate, Override, Scalar};
use crate::support::error::Result;

/// `gates_place` is the place of the `[gates]` table.
pub fn check_all(config: &Config, gates_place: &ConfigPlace) -> Result<()> {
    let mut taken_names: HashSet<_> = config.gates.keys().collect();
    for (name, gate) in &config.gates {
        let place = gates_place.child(name);
        for former in &gate.formerly {
            let is_unique = taken_names.insert(former);
            place.child("formerly").child(former).ensure(
                is_unique && !former.is_empty() && !former.contains('/'),
                &format!("`{former}` cannot be an earlier name of this gate"),
                "give a name that no gate has now, and that no other gate lists under `formerly`",
            )?;
        }
        place.ensure(
            is_gate_name(name),
            "this gate's name cannot be part of a lane id",
            "use up to 100 letters, digits, `.`, `_` and `-`, starting with a letter or digit",
        )?;
        for (axis, values) in &gate.lanes {
            check_axis(values, &place.child("lanes").child(axis))?;
        }
        for (index, declared) in gate.steps.iter().enumerate() {
            step::check(declared, gate, &place.child("steps").item(index))?;
        }
    }
    Ok(())
}

pub fn check_override(change: &Override, config: &Config, place: &ConfigPlace) -> Result<()> {
    let gates: Vec<&Gate> = match &change.gate {
        None => config.gates.values().collect(),
        Some(name) => match config.gates.get(name) {
            Some(gate) => vec![gate],
            None => {
                return Err(place
                    .child("gate")
                    .unknown_name("gate", name, config.gates.keys()));
            }
        },
    };
    condition::check(&change.r#where, &gates, place)
}

fn is_gate_name(name: &str) -> bool {
    name.starts_with(char::is_alphanumeric)
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "._-".contains(c))
        && name.len() <= 100
}

fn check_axis(values: &[Scalar], place: &ConfigPlace) -> Result<()> {
    place.ensure(
        !values.is_empty(),
        "this axis has no value",
        "list at least one",
    )?;
    let mut earlier_values = HashSet::new();
    for (index, Scalar(value)) in values.iter().enumerate() {
        let is_unique = earlier_values.insert(value);
        place.item(index).ensure(
            is_unique && !value.is_empty() && !value.contains(char::is_control),
            "this axis value is empty, repeated or not a single line",
            "give each lane a value of its own",
        )?;
    }
    Ok(())
}
