//! Lists what is in the way for a report's header, with one entry for lanes that say the same.

use indexmap::IndexMap;
use serde::Serialize;

use super::row::{ReportRow, ReportSection};
use crate::support::cut;

/// Up to this many lanes with the same explanation each keep an entry of their own.
const FEW_LANES: usize = 3;

#[derive(Serialize)]
pub struct Obstacle<'a> {
    state: &'a str,
    /// The ids of the first few lanes.
    lanes: String,
    count: usize,
    /// The anchor of the first lane.
    anchor: &'a str,
    line: &'a str,
    /// Whether `line` is a person's note, whose backticks are their own.
    is_note: bool,
}

pub fn obstacles<'a>(rows: &'a [ReportRow]) -> Vec<Obstacle<'a>> {
    let mut alike: IndexMap<_, Vec<&ReportRow>> = IndexMap::new();
    for row in rows
        .iter()
        .filter(|row| row.section == ReportSection::InTheWay)
    {
        alike.entry((&row.state, row.line())).or_default().push(row);
    }
    let mut obstacles = Vec::new();
    for rows in alike.values() {
        let size = if rows.len() > FEW_LANES {
            rows.len()
        } else {
            1
        };
        obstacles.extend(rows.chunks(size).map(Obstacle::new));
    }
    obstacles
}

impl<'a> Obstacle<'a> {
    fn new(rows: &[&'a ReportRow]) -> Self {
        let first = rows[0];
        let ids: Vec<_> = rows.iter().map(|row| row.name()).collect();
        Self {
            state: &first.state,
            lanes: cut::list(&ids, FEW_LANES),
            count: rows.len(),
            anchor: &first.anchor,
            line: first.line(),
            is_note: first.why.is_none()
                && first
                    .result
                    .as_ref()
                    .is_some_and(|result| result.facts.is_attested),
        }
    }
}
