//! The rule for a `where`: it must name axes and values that exist.

use crate::config::{ConfigPlace, Gate, Scalar, Where};
use crate::support::error::Result;

/// Refuses a `where` that fits no lane of these gates, since it would silently drop a step or a
/// secret. `parent` is the place of the table that has the `where`.
pub fn check(condition: &Where, gates: &[&Gate], parent: &ConfigPlace) -> Result<()> {
    for (axis, wanted) in &condition.0 {
        let place = parent.child("where").child(axis);
        let declared: Vec<&String> = gates
            .iter()
            .filter_map(|gate| gate.lanes.get(axis))
            .flatten()
            .map(|Scalar(value)| value)
            .collect();
        if declared.is_empty() {
            let axes = gates.iter().flat_map(|gate| gate.lanes.keys());
            return Err(place.unknown_name("axis", axis, axes));
        }
        place.ensure(
            !wanted.items().is_empty(),
            "this fits no lane",
            "list a value",
        )?;
        for Scalar(value) in wanted.items() {
            if !declared.contains(&value) {
                return Err(place.child(value).unknown_name("value", value, declared));
            }
        }
    }
    Ok(())
}
