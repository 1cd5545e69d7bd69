//! Renders the middle of the matrix: what last ran in each lane, when, and for which release.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use super::cells::{CellWriter, LINE_BREAK};
use super::record::{self, list_values, release_name};
use crate::evidence::receipt::Outcome;
use crate::evidence::record::{Freshness, Record, standing};
use crate::lanes::Lane;
use crate::regions::markers::has_extension;
use crate::support::error::Result;
use crate::support::markdown::{code, link, table, text};
use crate::targets::data::TargetData;
use crate::targets::status::ShownStatus;
use crate::targets::template_values::caveats;

/// What the matrix shows of one lane.
pub struct LaneRow<'a> {
    pub lane: &'a Lane,
    /// The fresh pass, fail or waiver, or else what last ran.
    pub record: Option<&'a Record>,
    /// A later attempt that decided nothing.
    later_attempt: Option<&'a Record>,
    result_cell: String,
    /// The result on each tracked version. It is empty until [`Self::add_versions`] fills it.
    versions_cell: String,
}

impl<'a> LaneRow<'a> {
    pub fn new(lane: &'a Lane, data: &TargetData<'a>, cells: &mut CellWriter) -> Result<Self> {
        let any_content = Freshness::any_content(lane);
        let attempts: Vec<_> = data
            .history(lane)
            .iter()
            .filter(|record| record.outcome != Outcome::Skipped && !any_content.sets_aside(record))
            .collect();
        let present = data.present_results(lane);
        let record = match present.record {
            Some(record) if record.outcome.decides() || present.status == ShownStatus::Fail => {
                Some(record)
            }
            _ => standing(attempts.iter().copied(), &any_content).shown(),
        };
        let status = match record {
            Some(_) if present.status == ShownStatus::Fail => ShownStatus::Fail,
            Some(record) => record.outcome.into(),
            None if present.status == ShownStatus::Untrusted => ShownStatus::Untrusted,
            None => ShownStatus::Missing,
        };
        let mut result_cell = cells.detailed_label(lane, record, status)?;
        let is_stale = record.is_some_and(|record| !data.is_fresh(lane, record));
        if is_stale {
            let stale = cells.label(lane, record, ShownStatus::Stale)?;
            result_cell = format!("{stale}: {result_cell}");
        }
        // Beside a fresh result, only an attempt on the same content is of interest.
        let later_attempt = attempts
            .into_iter()
            .rfind(|attempt| is_stale || data.is_fresh(lane, attempt))
            .filter(|&attempt| !attempt.outcome.decides() && Some(attempt) != record);
        Ok(Self {
            lane,
            record,
            later_attempt,
            result_cell,
            versions_cell: String::new(),
        })
    }

    /// Fills in the result on each version of the lane's tracked tools, stale ones last.
    pub fn add_versions(&mut self, data: &TargetData<'a>, cells: &mut CellWriter) -> Result<()> {
        let lane = self.lane;
        if lane.tracked_tools.is_empty() {
            return Ok(());
        }
        let mut lines =
            cells.version_lines(lane, &data.present_results(lane).by_version, |_| false)?;
        for line in cells.version_lines(lane, &data.stale_versions(lane), |_| false)? {
            let stale = cells.label(lane, self.record, ShownStatus::Stale)?;
            lines.push(format!("{stale}: {line}"));
        }
        self.versions_cell = lines.join(LINE_BREAK);
        Ok(())
    }

    /// Returns the row's cell for each of [`LANE_COLUMNS`]. `file` is the path of the page.
    fn cells(&self, file: &str) -> Vec<String> {
        let mut result = self.result_cell.clone();
        if let Some(attempt) = self.later_attempt {
            result += &format!(
                "; then {} on {}",
                record::outcome_markdown(attempt),
                attempt.date()
            );
        }
        let mut cells = vec![text(&self.lane.id), result, self.versions_cell.clone()];
        if let Some(record) = self.record {
            cells.extend([
                text(&release_name(&record.vars)),
                record.date(),
                code(record.short_commit()),
                text(&list_values(&record.tools)),
                evidence_links(record, file),
            ]);
        }
        cells.resize(LANE_COLUMNS.len(), String::new());
        cells
    }
}

const LANE_COLUMNS: [&str; 8] = [
    "Lane",
    "Result",
    "By version",
    "Release",
    "Date",
    "Commit",
    "Tools",
    "Evidence",
];
/// These columns are left out when they are empty in every row.
const OPTIONAL_COLUMNS: [&str; 3] = ["By version", "Release", "Tools"];

/// Renders the table with one row for each lane. `file` is the path of the page.
pub fn lane_table(rows: &[LaneRow], file: &str) -> String {
    let mut header = LANE_COLUMNS.map(String::from).to_vec();
    let mut body: Vec<_> = rows.iter().map(|row| row.cells(file)).collect();
    for (column, title) in LANE_COLUMNS.iter().enumerate().rev() {
        if OPTIONAL_COLUMNS.contains(title) && body.iter().all(|cells| cells[column].is_empty()) {
            header.remove(column);
            for cells in &mut body {
                cells.remove(column);
            }
        }
    }
    table(&header, body)
}

fn evidence_links(record: &Record, file: &str) -> String {
    let mut links = Vec::new();
    if let Some(url) = record.url() {
        links.push(link("run", url));
    }
    // An MDX site refuses to build with a link that leaves its pages.
    if !has_extension(file, &["mdx"]) {
        let to_root = "../".repeat(file.matches('/').count());
        links.push(format!("[record]({to_root}{})", record.path()));
    }
    links.join(", ")
}

/// Renders a grid for each gate that has exactly two axes.
pub fn two_axis_grids(rows: &[LaneRow]) -> Vec<String> {
    let mut gates: IndexMap<_, Vec<_>> = IndexMap::new();
    for row in rows {
        gates.entry(&row.lane.gate).or_default().push(row);
    }
    gates
        .values()
        .filter(|rows| rows[0].lane.axes.len() == 2)
        .map(|rows| two_axis_grid(rows))
        .collect()
}

/// Renders one gate's results, with its first axis down and its second across.
fn two_axis_grid(rows: &[&LaneRow]) -> String {
    let mut values_down = IndexSet::new();
    let mut values_across = IndexSet::new();
    let mut results = HashMap::new();
    for row in rows {
        let down = &row.lane.axes[0];
        let across = &row.lane.axes[1];
        values_down.insert(down);
        values_across.insert(across);
        results.insert((down, across), row.result_cell.as_str());
    }

    let first = rows[0].lane;
    let axis_names: Vec<_> = first.axes.keys().map(|axis| text(axis)).collect();
    let mut header = vec![axis_names.join(" / ")];
    header.extend(values_across.iter().map(|value| text(value)));
    let mut body = Vec::new();
    for down in values_down {
        let mut cells = vec![text(down)];
        for &across in &values_across {
            let result = results.get(&(down, across)).copied();
            cells.push(result.unwrap_or("n/a").to_owned());
        }
        body.push(cells);
    }
    format!("### {}\n\n{}", text(&first.gate), table(&header, body))
}

/// Lists each caveat with the lanes that have it, or with their gate if all of its lanes do.
pub fn caveats_section(rows: &[LaneRow]) -> Option<String> {
    let mut lanes_by_caveat: IndexMap<_, Vec<_>> = IndexMap::new();
    let mut gate_sizes = HashMap::new();
    for row in rows {
        let gate = &row.lane.gate;
        *gate_sizes.entry(gate).or_insert(0) += 1;
        for caveat in caveats(row.lane, row.record) {
            lanes_by_caveat
                .entry((gate, caveat))
                .or_default()
                .push(code(&row.lane.id));
        }
    }
    if lanes_by_caveat.is_empty() {
        return None;
    }
    let mut section = "### Caveats\n\n".to_owned();
    for ((gate, caveat), lanes) in lanes_by_caveat {
        let subject = if lanes.len() == gate_sizes[gate] {
            code(gate)
        } else {
            lanes.join(", ")
        };
        section += &format!("- {subject}: {}\n", text(caveat));
    }
    Some(section)
}
