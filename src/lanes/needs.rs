//! Works out which lanes wait for which, and an order that respects that.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use super::Lane;
use crate::config::{Config, ConfigSource, Gate};
use crate::support::error::Result;

/// Fills in each lane's `needs`, and refuses a cycle.
///
/// A lane that names a gate needs those lanes of that gate that agree with it on the axes that
/// both have.
pub fn link(lanes: &mut [Lane], config: &Config, source: &ConfigSource) -> Result<()> {
    let all_needs = resolve(lanes, config, source)?;
    for (index, needs) in all_needs.into_iter().enumerate() {
        let producers = needs.iter().filter(|need| lanes[**need].is_producer());
        let gates: IndexSet<_> = producers.map(|need| lanes[*need].gate.clone()).collect();
        lanes[index].needed_producers = gates.into_iter().collect();
        lanes[index].needs = needs;
    }
    refuse_cycles(lanes, source)
}

/// The indexes of one gate's lanes, by their values on the axes shared with a gate that needs it.
type LanesBySharedValues<'a> = HashMap<Vec<&'a str>, Vec<usize>>;

/// For each lane, the indexes of the lanes that it needs.
fn resolve(lanes: &[Lane], config: &Config, source: &ConfigSource) -> Result<Vec<Vec<usize>>> {
    let mut lanes_by_gate: IndexMap<&str, Vec<usize>> = IndexMap::new();
    for (index, lane) in lanes.iter().enumerate() {
        lanes_by_gate.entry(&lane.gate).or_default().push(index);
    }
    // Grouping once for each pair of gates keeps the time linear in the number of lanes.
    let mut groups_by_gate_pair = HashMap::new();
    let mut all_needs = Vec::new();
    for lane in lanes {
        let mut needs = Vec::new();
        for name in &lane.settings.needs {
            let place = lane.place(source).child("needs").child(name);
            let Some(needed_gate) = config.gates.get(name) else {
                return Err(place.unknown_name("gate", name, config.gates.keys()));
            };
            let axes = shared_axes(lane, needed_gate);
            let groups = groups_by_gate_pair
                .entry((&lane.gate, name))
                .or_insert_with(|| {
                    // `expand` has refused any gate without lanes.
                    group_by_values(lanes, &lanes_by_gate[name.as_str()], &axes)
                });
            let Some(agreeing) = groups.get(&axis_values(lane, &axes)) else {
                return Err(place
                    .error(format!(
                        "no lane of `{name}` can meet the need of {}",
                        lane.id
                    ))
                    .remedy(
                        "give that gate a lane with the same axis values, or exclude this one",
                    ));
            };
            needs.extend(agreeing);
        }
        all_needs.push(needs);
    }
    Ok(all_needs)
}

fn shared_axes<'a>(lane: &Lane, gate: &'a Gate) -> Vec<&'a String> {
    gate.lanes
        .keys()
        .filter(|axis| lane.axes.contains_key(*axis))
        .collect()
}

fn axis_values<'a>(lane: &'a Lane, axes: &[&String]) -> Vec<&'a str> {
    axes.iter().map(|axis| lane.axes[*axis].as_str()).collect()
}

fn group_by_values<'a>(
    lanes: &'a [Lane],
    indexes: &[usize],
    axes: &[&String],
) -> LanesBySharedValues<'a> {
    let mut groups = LanesBySharedValues::new();
    for &index in indexes {
        groups
            .entry(axis_values(&lanes[index], axes))
            .or_default()
            .push(index);
    }
    groups
}

/// Only in a cycle does `in_order` fail to put a lane after one that it needs.
fn refuse_cycles(lanes: &[Lane], source: &ConfigSource) -> Result<()> {
    let mut positions = vec![0; lanes.len()];
    for (position, index) in in_order(lanes).into_iter().enumerate() {
        positions[index] = position;
    }
    for (index, lane) in lanes.iter().enumerate() {
        for &need in &lane.needs {
            if positions[need] >= positions[index] {
                let message = format!(
                    "{} needs {}, which leads back to it",
                    lane.id, lanes[need].id
                );
                let place = lane.place(source).child("needs");
                return Err(place
                    .error(message)
                    .remedy("remove one `needs` to break the cycle"));
            }
        }
    }
    Ok(())
}

/// The indexes of all lanes, each after those that it needs, and otherwise in declared order.
pub fn in_order(lanes: &[Lane]) -> Vec<usize> {
    let mut is_visited = vec![false; lanes.len()];
    let mut order = Vec::new();
    for start in 0..lanes.len() {
        if is_visited[start] {
            continue;
        }
        is_visited[start] = true;
        // This depth-first search has its own stack, as a chain may be thousands of lanes long.
        let mut stack = vec![(start, lanes[start].needs.iter())];
        while let Some((index, remaining_needs)) = stack.last_mut() {
            if let Some(&need) = remaining_needs.find(|&&need| !is_visited[need]) {
                is_visited[need] = true;
                stack.push((need, lanes[need].needs.iter()));
            } else {
                order.push(*index);
                stack.pop();
            }
        }
    }
    order
}
