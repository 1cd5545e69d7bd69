//! Which lanes wait for which.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::Lane;
use crate::config::{Config, Source};
use crate::support::error::Result;

/// Fills in each lane's `needs`: the named gate's lanes that agree with it on shared axes.
pub fn link(lanes: &mut [Lane], config: &Config, source: &Source) -> Result<()> {
    let mut gates: IndexMap<String, Vec<usize>> = IndexMap::new();
    for (index, lane) in lanes.iter().enumerate() {
        gates.entry(lane.gate.clone()).or_default().push(index);
    }
    // One index per pair of gates keeps this linear in the number of lanes.
    let mut indexes: HashMap<_, HashMap<Vec<String>, Vec<usize>>> = HashMap::new();
    for at in 0..lanes.len() {
        let lane = &lanes[at];
        let mut needs = Vec::new();
        for name in &lane.settings.needs {
            let place = lane.place(source).child("needs").child(name);
            let (Some(candidates), Some(gate)) = (gates.get(name), config.gates.get(name)) else {
                return Err(place.unknown("gate", name, gates.keys()));
            };
            let shared = |other: &Lane| -> Vec<String> {
                let axes = gate.lanes.keys().filter(|a| lane.axes.contains_key(*a));
                axes.map(|axis| other.axes[axis].clone()).collect()
            };
            let index = indexes.entry((lane.gate.clone(), name.clone()));
            let index = index.or_insert_with(|| {
                let mut index = HashMap::<_, Vec<_>>::new();
                for &candidate in candidates {
                    index
                        .entry(shared(&lanes[candidate]))
                        .or_default()
                        .push(candidate);
                }
                index
            });
            needs.extend(index.get(&shared(lane)).ok_or_else(|| {
                place
                    .error(format!(
                        "no lane of `{name}` can meet the need of {}",
                        lane.id
                    ))
                    .remedy("give that gate a lane with the same axis values, or exclude this one")
            })?);
        }
        lanes[at].needs = needs;
    }
    let order = in_order(lanes, 0..lanes.len());
    let mut position = vec![0; lanes.len()];
    for (at, &index) in order.iter().enumerate() {
        position[index] = at;
    }
    for (index, lane) in lanes.iter().enumerate() {
        if let Some(&need) = lane.needs.iter().find(|n| position[**n] >= position[index]) {
            let circle = format!(
                "{} needs {}, which leads back to it",
                lane.id, lanes[need].id
            );
            let place = lane.place(source).child("needs");
            return Err(place
                .error(circle)
                .remedy("remove one `needs` to break the cycle"));
        }
    }
    Ok(())
}

/// These lanes and all that they need, each after its needs and otherwise in the given order.
pub fn in_order(lanes: &[Lane], wanted: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut seen = vec![false; lanes.len()];
    let mut order = Vec::new();
    for first in wanted {
        let mut path = Vec::new();
        let mut next = Some(first);
        loop {
            if let Some(index) = next.filter(|index| !seen[*index]) {
                seen[index] = true;
                path.push((index, lanes[index].needs.iter()));
            }
            let Some((index, needs)) = path.last_mut() else {
                break;
            };
            next = needs.next().copied();
            if next.is_none() {
                order.push(*index);
                path.pop();
            }
        }
    }
    order
}
