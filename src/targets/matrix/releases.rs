//! Renders the top of the matrix: tables with a row for each release and a column for each lane.

use std::collections::BTreeMap;

use super::cells::{CellWriter, LINE_BREAK, foldable_list};
use crate::evidence::record::State;
use crate::lanes::Lane;
use crate::regions::Placement;
use crate::support::error::Result;
use crate::support::markdown::{table, text};
use crate::support::version::Version;
use crate::targets::data::TargetData;
use crate::targets::releases::Release;
use crate::targets::results::{LaneResults, ResultOnVersion};
use crate::targets::status::ShownStatus;

/// The most columns of results in one table.
const MAX_COLUMNS: usize = 5;
const NOT_COUNTED: &str = "n/a";

/// Returns the headings, tables and notes for the releases of each package. There are none until a
/// seal counts one of the target's lanes.
pub fn release_sections<'a>(
    placement: &Placement<'a>,
    data: &TargetData<'a>,
    cells: &mut CellWriter,
) -> Result<Vec<String>> {
    let mut lanes = data.lanes_with_retired(placement);
    // A lane that nobody has asked for yet would only add an empty column.
    lanes.retain(|lane| {
        !lane.is_requested()
            || !data.history(lane).is_empty()
            || data.releases.iter().any(|release| release.counts(lane))
    });
    let mut packages: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for release in &data.releases {
        if lanes.iter().any(|lane| release.counts(lane)) {
            packages
                .entry(package_name(&release.seal.tag))
                .or_default()
                .push(release);
        }
    }

    let is_monorepo = packages.len() > 1;
    let mut parts = Vec::new();
    for (package, releases) in packages {
        if is_monorepo && !package.is_empty() {
            parts.push(format!("### Releases of {}\n", text(package)));
        } else {
            parts.push("### Releases\n".to_owned());
        }
        let mut package_lanes = lanes.clone();
        if is_monorepo {
            package_lanes.retain(|lane| releases.iter().any(|release| release.counts(lane)));
        }
        let mut rows = Vec::new();
        if !package_lanes
            .iter()
            .all(|lane| is_unchanged_since(releases[0], lane, data))
        {
            rows.push(ReleaseRow::Unreleased(data));
        }
        let columns = group_into_columns(package_lanes);
        let (current, older) = split_by_support(&releases, data);
        rows.extend(current);
        parts.extend(release_tables(&rows, &columns, cells)?);
        if !older.is_empty() {
            let count = older.len();
            parts.push(format!(
                "<details>\n<summary>Earlier releases ({count})</summary>\n"
            ));
            parts.extend(release_tables(&older, &columns, cells)?);
            parts.push("</details>\n".to_owned());
        }
    }
    Ok(parts)
}

/// Whether the lane has the very results on the present content that it has for the release.
fn is_unchanged_since(release: &Release, lane: &Lane, data: &TargetData) -> bool {
    let present = data.present_results(lane);
    match release.results(lane) {
        _ if data.is_retired(lane) => true,
        None => present.status == ShownStatus::Missing,
        Some(released) => {
            released.status == present.status
                && released.records.len() == present.records.len()
                && released.record.map(std::ptr::from_ref) == present.record.map(std::ptr::from_ref)
        }
    }
}

/// Returns the rows that stay in view, and those to fold away. A prerelease above every supported
/// release is still to come, so it stays in view.
fn split_by_support<'s, 'a>(
    releases: &[&'s Release<'a>],
    data: &TargetData,
) -> (Vec<ReleaseRow<'s, 'a>>, Vec<ReleaseRow<'s, 'a>>) {
    let mut current = Vec::new();
    let mut older = Vec::new();
    let mut is_below_supported = false;
    for &release in releases {
        let is_supported = data.is_supported(release.seal);
        if is_below_supported && !is_supported {
            older.push(ReleaseRow::Sealed(release));
        } else {
            current.push(ReleaseRow::Sealed(release));
        }
        is_below_supported |= is_supported;
    }
    (current, older)
}

/// Returns what stands before the version in a monorepo's tag: `api` in `api-v1.2.0` and `api@1.2.0`.
fn package_name(tag: &str) -> &str {
    let (prefix, _) = Version::split_tag(tag);
    prefix.trim_end_matches(['-', '_', '/', '@', ' '])
}

/// Returns the lanes of each column. Those that track a tool come first, with a column each. The
/// others share one column if space is short.
fn group_into_columns(lanes: Vec<&Lane>) -> Vec<Vec<&Lane>> {
    let is_crowded = lanes.len() > MAX_COLUMNS;
    let (tracking, others): (Vec<_>, Vec<_>) = lanes
        .into_iter()
        .partition(|lane| !lane.tracked_tools.is_empty());
    let mut columns: Vec<_> = tracking.into_iter().map(|lane| vec![lane]).collect();
    if is_crowded && !others.is_empty() {
        columns.push(others);
    } else {
        columns.extend(others.into_iter().map(|lane| vec![lane]));
    }
    columns
}

fn column_title(lanes: &[&Lane]) -> String {
    match lanes {
        [lane] if lane.tracked_tools.is_empty() => text(&lane.id),
        [lane] => {
            let tools: Vec<_> = lane
                .tracked_tools
                .iter()
                .map(|(tool, _)| tool.as_str())
                .collect();
            text(&format!("{} ({})", lane.id, tools.join(" / ")))
        }
        _ => format!("{} lanes", lanes.len()),
    }
}

/// Returns as many tables as the columns need, and then the notes on the rows.
fn release_tables(
    rows: &[ReleaseRow],
    columns: &[Vec<&Lane>],
    cells: &mut CellWriter,
) -> Result<Vec<String>> {
    let mut parts = Vec::new();
    for columns in columns.chunks(MAX_COLUMNS) {
        parts.push(release_table(rows, columns, cells)?);
    }
    let mut notes = String::new();
    for row in rows {
        if let ReleaseRow::Sealed(release) = row
            && let Some(note) = &release.seal.unready
        {
            let tag = text(&release.seal.tag);
            notes += &format!("- ⚠️ {tag} was not ready when it shipped: {}\n", text(note));
        }
    }
    if !notes.is_empty() {
        parts.push(notes);
    }
    Ok(parts)
}

fn release_table(
    rows: &[ReleaseRow],
    columns: &[Vec<&Lane>],
    cells: &mut CellWriter,
) -> Result<String> {
    let mut header = vec!["Release".to_owned()];
    header.extend(columns.iter().map(|lanes| column_title(lanes)));
    let mut body = Vec::new();
    for row in rows {
        let mut line = vec![row.title()];
        for lanes in columns {
            line.push(match lanes.as_slice() {
                [lane] => row.lane_cell(lane, cells)?,
                lanes => row.summary_cell(lanes, cells)?,
            });
        }
        body.push(line);
    }
    Ok(table(&header, body))
}

/// The content that one row of a table of releases is about.
#[derive(Clone, Copy)]
enum ReleaseRow<'s, 'a> {
    Unreleased(&'s TargetData<'a>),
    Sealed(&'s Release<'a>),
}

impl<'s, 'a> ReleaseRow<'s, 'a> {
    fn title(self) -> String {
        match self {
            Self::Unreleased(_) => "Unreleased".to_owned(),
            Self::Sealed(release) if release.seal.ready => text(&release.seal.tag),
            Self::Sealed(release) => format!("{} ⚠️ unready", text(&release.seal.tag)),
        }
    }

    /// Returns `None` if the lane does not count in this row.
    fn results(self, lane: &Lane) -> Option<&'s LaneResults<'a>> {
        match self {
            Self::Unreleased(data) if data.is_retired(lane) => None,
            Self::Unreleased(data) => Some(data.present_results(lane)),
            Self::Sealed(release) => release
                .results(lane)
                .or(release.results_of_newer_lane(lane)),
        }
    }

    fn lane_cell(self, lane: &Lane, cells: &mut CellWriter) -> Result<String> {
        let Some(results) = self.results(lane) else {
            return Ok(NOT_COUNTED.to_owned());
        };
        let has_versions = results
            .by_version
            .iter()
            .flat_map(|result| &result.versions)
            .any(Option::is_some);
        if has_versions {
            let lines = cells.version_lines(lane, &results.by_version, |result| {
                self.is_learned_later(lane, results, result)
            })?;
            return Ok(lines.join(LINE_BREAK));
        }
        let mut cell = cells.detailed_label(lane, results.record, simplified_status(results))?;
        if self.has_learned_later(lane, results) {
            cells.mark_as_later(&mut cell);
        }
        cells.mark_if_by_newer_gate(&mut cell, results.record);
        Ok(cell)
    }

    /// Renders a cell that several lanes share. It counts those that passed or have no result to
    /// show, and names the others.
    fn summary_cell(self, lanes: &[&Lane], cells: &mut CellWriter) -> Result<String> {
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for &lane in lanes {
            if let Some(results) = self.results(lane) {
                let key = (
                    simplified_status(results),
                    self.has_learned_later(lane, results),
                    results
                        .record
                        .is_some_and(|record| record.config_from.is_some()),
                );
                groups.entry(key).or_default().push((lane, results.record));
            }
        }
        if groups.is_empty() {
            return Ok(NOT_COUNTED.to_owned());
        }
        let total: usize = groups.values().map(Vec::len).sum();
        let mut lines = Vec::new();
        for ((status, is_later, _), group) in groups {
            let (first_lane, first_record) = group[0];
            let mut label = cells.label(first_lane, first_record, status)?;
            if is_later {
                cells.mark_as_later(&mut label);
            }
            cells.mark_if_by_newer_gate(&mut label, first_record);
            let members = match status {
                ShownStatus::Pass
                | ShownStatus::Missing
                | ShownStatus::Stale
                | ShownStatus::Untrusted => {
                    format!("{} of {total}", group.len())
                }
                _ => {
                    let ids: Vec<_> = group.iter().map(|(lane, _)| text(&lane.id)).collect();
                    foldable_list(&ids)
                }
            };
            lines.push(format!("{label}: {members}"));
        }
        Ok(lines.join(LINE_BREAK))
    }

    fn has_learned_later(self, lane: &Lane, results: &LaneResults) -> bool {
        results
            .by_version
            .iter()
            .any(|result| self.is_learned_later(lane, results, result))
    }

    /// Whether one of the lane's `results` was learned after the release, because it is newer than
    /// the sealed verdict or overturns it.
    fn is_learned_later(
        self,
        lane: &Lane,
        results: &LaneResults,
        result: &ResultOnVersion,
    ) -> bool {
        let Self::Sealed(release) = self else {
            return false;
        };
        let Some(sealed) = release.sealed_lane(lane) else {
            return false;
        };
        let sealed_status = match sealed.state {
            State::Pass => ShownStatus::Pass,
            State::Fail => ShownStatus::Fail,
            State::Waived => ShownStatus::Waived,
            State::Blocked | State::Missing | State::Untrusted => ShownStatus::Missing,
            // The verdict may have known the result, and found it too old or not needed.
            State::Stale | State::NotRequired => results.status,
        };
        let decides = results
            .record
            .is_some_and(|record| std::ptr::eq(record, result.record));
        result.since > release.seal.judged_at() || (decides && sealed_status != results.status)
    }
}

/// Shows a skipped or cancelled attempt as not run, since it says nothing about the product.
fn simplified_status(results: &LaneResults) -> ShownStatus {
    match results.status {
        ShownStatus::Skipped | ShownStatus::Cancelled => ShownStatus::Missing,
        status => status,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_package_is_what_stands_before_the_version() {
        for (tag, name) in [
            ("v1.2.0-rc.1", ""),
            ("2024-01-02", ""),
            ("bookworm", ""),
            ("s3-api-v1.2.0-rc.1", "s3-api"),
            ("@org/web@2.0.0", "@org/web"),
            ("cli/v3", "cli"),
        ] {
            assert_eq!(super::package_name(tag), name);
        }
    }
}
