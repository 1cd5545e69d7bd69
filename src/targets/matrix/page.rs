//! Puts the parts of the matrix together: the releases, what last ran in each lane, and the history.

use super::cells::CellWriter;
use super::history::history_section;
use super::lanes::{LaneRow, caveats_section, lane_table, two_axis_grids};
use super::releases::release_sections;
use crate::regions::Placement;
use crate::support::error::Result;
use crate::targets::data::TargetData;
use crate::targets::templates::TargetTemplates;

/// How many records the history lists, unless the target sets `history`.
const DEFAULT_HISTORY_LENGTH: usize = 5;

/// Returns the Markdown that goes between a matrix's markers.
pub fn render<'a>(
    placement: &Placement<'a>,
    templates: &TargetTemplates,
    data: &TargetData<'a>,
) -> Result<String> {
    let mut cells = CellWriter::new(templates, data);
    let mut parts = release_sections(placement, data, &mut cells)?;
    let has_releases = !parts.is_empty();
    parts.extend(cells.legend());

    let mut rows = Vec::new();
    for lane in &placement.lanes {
        let mut row = LaneRow::new(lane, data, &mut cells)?;
        // Once there is a table of releases, that one shows the versions.
        if !has_releases {
            row.add_versions(data, &mut cells)?;
        }
        rows.push(row);
    }
    parts.extend(two_axis_grids(&rows));
    if !parts.is_empty() {
        parts.push("### Every lane\n".to_owned());
    }
    parts.push(lane_table(&rows, &placement.file));
    parts.extend(cells.legend());
    parts.extend(caveats_section(&rows));
    let history_length = placement.target.history.unwrap_or(DEFAULT_HISTORY_LENGTH);
    parts.extend(history_section(&rows, data, history_length));
    Ok(format!("\n{}\n", parts.join("\n")))
}
