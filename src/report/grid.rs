//! A gate's lanes laid out by their axes, and the values that its failures share.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::rows::Row;
use super::wording::natural;

#[derive(Serialize)]
pub struct Gate<'a> {
    name: &'a str,
    /// The policy, where all its lanes have the same unusual one.
    label: Option<&'a str>,
    /// The axis that names the tiles.
    last_axis: Option<&'a str>,
    groups: Vec<Group<'a>>,
    clusters: Vec<Cluster<'a>>,
}

/// The lanes that differ only in their last axis.
#[derive(Serialize)]
struct Group<'a> {
    axes: Vec<(&'a str, &'a str)>,
    tiles: Vec<Tile<'a>>,
}

#[derive(Serialize)]
struct Tile<'a> {
    lane: &'a str,
    state: &'a str,
    anchor: &'a str,
    value: Option<&'a str>,
}

/// Several lanes of a gate in one bad state.
#[derive(Serialize)]
struct Cluster<'a> {
    state: &'static str,
    count: usize,
    /// The values that all of them have, and some other lane lacks.
    shared: Vec<(&'a str, &'a str)>,
    /// By axis, the values that any of them has.
    spread: Vec<(&'a str, Vec<Share<'a>>)>,
}

#[derive(Serialize)]
struct Share<'a> {
    value: &'a str,
    count: usize,
    /// How many lanes of the gate have this value.
    of: usize,
}

/// The gates with the worst lanes come first, as those do in `rows`.
pub fn gates<'a>(rows: &'a [Row]) -> Vec<Gate<'a>> {
    let mut gates = IndexMap::<_, Vec<_>>::new();
    for row in rows {
        gates.entry(row.gate).or_default().push(row);
    }
    gates
        .into_iter()
        .map(|(name, lanes)| Gate::new(name, lanes))
        .collect()
}

fn axes<'a>(row: &'a Row) -> impl Iterator<Item = (&'a str, &'a str)> {
    row.axes.iter().map(|(axis, value)| (&**axis, &**value))
}

impl<'a> Gate<'a> {
    fn new(name: &'a str, mut lanes: Vec<&'a Row>) -> Self {
        lanes.sort_by_cached_key(|row| {
            axes(row)
                .map(|(_, value)| natural(value))
                .collect::<Vec<_>>()
        });
        let last_axis = lanes.iter().find_map(|row| Some(axes(row).last()?.0));
        let mut groups = IndexMap::<_, Vec<_>>::new();
        for row in &lanes {
            let (last, others): (Vec<_>, _) =
                axes(row).partition(|(axis, _)| Some(*axis) == last_axis);
            groups.entry(others).or_default().push(Tile {
                lane: row.lane,
                state: &row.state,
                anchor: &row.anchor,
                value: last.first().map(|(_, value)| *value),
            });
        }
        let clusters = ["fail", "blocked"].map(|state| Cluster::new(state, &lanes));
        let label = lanes.first().and_then(|row| row.label.as_deref());
        Self {
            name,
            label: label.filter(|_| lanes.iter().all(|row| row.label.as_deref() == label)),
            last_axis,
            groups: groups
                .into_iter()
                .map(|(axes, tiles)| Group { axes, tiles })
                .collect(),
            clusters: clusters.into_iter().flatten().collect(),
        }
    }
}

impl<'a> Cluster<'a> {
    /// `None` where the tiles say it all.
    fn new(state: &'static str, lanes: &[&'a Row]) -> Option<Self> {
        let count = lanes.iter().filter(|row| row.state == state).count();
        let names = IndexSet::<_>::from_iter(lanes.iter().flat_map(|row| axes(row)).map(|it| it.0));
        if count < 2 || count == lanes.len() || names.len() < 2 {
            return None;
        }
        let mut shared = Vec::new();
        let mut spread = Vec::new();
        for axis in names {
            let mut shares = IndexMap::new();
            for (row, value) in lanes
                .iter()
                .filter_map(|row| Some((row, row.axes.get(axis)?)))
            {
                let share = shares.entry(value).or_insert(Share {
                    value,
                    count: 0,
                    of: 0,
                });
                share.of += 1;
                share.count += usize::from(row.state == state);
            }
            let mut shares: Vec<_> = shares
                .into_values()
                .filter(|share| share.count > 0)
                .collect();
            shares.sort_by_cached_key(|share| natural(share.value));
            match &shares[..] {
                [] => continue,
                [all] if all.of == lanes.len() => continue,
                [all] if all.count == count => shared.push((axis, all.value)),
                _ => {}
            }
            spread.push((axis, shares));
        }
        Some(Self {
            state,
            count,
            shared,
            spread,
        })
    }
}
