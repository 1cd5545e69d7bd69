//! Lays a gate's lanes out by their axes, and finds the axis values that its failures share.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::natural_order::natural_key;
use super::row::ReportRow;

/// One gate on the page, with a tile for each lane.
#[derive(Serialize)]
pub struct GateGrid<'a> {
    name: &'a str,
    /// The label of its lanes, if they all have the same one.
    label: Option<&'a str>,
    /// The axis whose values name the tiles.
    last_axis: Option<&'a str>,
    groups: Vec<TileGroup<'a>>,
    clusters: Vec<StateCluster<'a>>,
}

/// The lanes that differ only in their last axis.
#[derive(Serialize)]
struct TileGroup<'a> {
    /// The other axes, each with its value.
    axes: Vec<(&'a str, &'a str)>,
    tiles: Vec<Tile<'a>>,
}

#[derive(Serialize)]
struct Tile<'a> {
    lane: String,
    variant: &'a str,
    state: &'a str,
    anchor: &'a str,
    has_caveat: bool,
    /// The lane's value on the last axis.
    value: Option<&'a str>,
}

/// Several lanes of a gate that are in the same bad state.
#[derive(Serialize)]
struct StateCluster<'a> {
    state: &'static str,
    count: usize,
    /// The axes and values that all of these lanes have, and some other lane lacks.
    shared: Vec<(&'a str, &'a str)>,
    /// For each axis, the values that any of these lanes has.
    spread: Vec<(&'a str, Vec<ValueShare<'a>>)>,
}

/// How many of the lanes with one value of an axis are in a cluster.
#[derive(Serialize)]
struct ValueShare<'a> {
    value: &'a str,
    count: usize,
    /// How many lanes of the gate have this value.
    total: usize,
}

/// A grid for each gate, in the order of each gate's first row.
pub fn gate_grids<'a>(rows: &'a [ReportRow]) -> Vec<GateGrid<'a>> {
    let mut rows_by_gate: IndexMap<&str, Vec<&ReportRow>> = IndexMap::new();
    for row in rows {
        rows_by_gate.entry(row.gate).or_default().push(row);
    }
    rows_by_gate
        .into_iter()
        .map(|(name, rows)| GateGrid::new(name, rows))
        .collect()
}

impl<'a> GateGrid<'a> {
    fn new(name: &'a str, mut rows: Vec<&'a ReportRow>) -> Self {
        rows.sort_by_cached_key(|row| {
            row.axes
                .values()
                .map(|value| natural_key(value))
                .collect::<Vec<_>>()
        });
        let last_axis = rows
            .iter()
            .find_map(|row| row.axes.keys().last())
            .map(String::as_str);
        Self {
            name,
            label: common_label(&rows),
            last_axis,
            groups: tile_groups(&rows, last_axis),
            clusters: ["fail", "blocked"]
                .into_iter()
                .filter_map(|state| StateCluster::find(state, &rows))
                .collect(),
        }
    }
}

fn common_label<'a>(rows: &[&'a ReportRow]) -> Option<&'a str> {
    let label = rows.first()?.label.as_deref();
    if rows.iter().all(|row| row.label.as_deref() == label) {
        label
    } else {
        None
    }
}

fn tile_groups<'a>(rows: &[&'a ReportRow], last_axis: Option<&str>) -> Vec<TileGroup<'a>> {
    let mut tiles_by_axes: IndexMap<_, Vec<Tile>> = IndexMap::new();
    for row in rows {
        let mut other_axes = Vec::new();
        let mut last_value = None;
        for (axis, value) in row.axes {
            if Some(axis.as_str()) == last_axis {
                last_value = Some(value.as_str());
            } else {
                other_axes.push((axis.as_str(), value.as_str()));
            }
        }
        tiles_by_axes.entry(other_axes).or_default().push(Tile {
            lane: row.name(),
            variant: if row.has_siblings { &row.variant } else { "" },
            state: &row.state,
            anchor: &row.anchor,
            has_caveat: row.has_caveat,
            value: last_value,
        });
    }
    tiles_by_axes
        .into_iter()
        .map(|(axes, tiles)| TileGroup { axes, tiles })
        .collect()
}

impl<'a> StateCluster<'a> {
    /// The cluster of the lanes in this state, unless the tiles alone show the pattern.
    fn find(state: &'static str, rows: &[&'a ReportRow]) -> Option<Self> {
        let count = rows.iter().filter(|row| row.state == state).count();
        let axes: IndexSet<_> = rows.iter().flat_map(|row| row.axes.keys()).collect();
        if count < 2 || count == rows.len() || axes.len() < 2 {
            return None;
        }
        let mut shared = Vec::new();
        let mut spread = Vec::new();
        for axis in axes {
            let shares = value_shares(axis, state, rows);
            match shares.as_slice() {
                [] => continue,
                // A value that every lane of the gate has explains nothing.
                [only] if only.total == rows.len() => continue,
                [only] if only.count == count => shared.push((axis.as_str(), only.value)),
                _ => {}
            }
            spread.push((axis.as_str(), shares));
        }
        Some(Self {
            state,
            count,
            shared,
            spread,
        })
    }
}

/// The values of this axis that some lane in this state has.
fn value_shares<'a>(axis: &str, state: &str, rows: &[&'a ReportRow]) -> Vec<ValueShare<'a>> {
    let mut shares = IndexMap::new();
    for row in rows {
        let Some(value) = row.axes.get(axis) else {
            continue;
        };
        let share = shares.entry(value).or_insert(ValueShare {
            value,
            count: 0,
            total: 0,
        });
        share.total += 1;
        if row.state == state {
            share.count += 1;
        }
    }
    let mut shares: Vec<_> = shares
        .into_values()
        .filter(|share| share.count > 0)
        .collect();
    shares.sort_by_cached_key(|share| natural_key(share.value));
    shares
}
