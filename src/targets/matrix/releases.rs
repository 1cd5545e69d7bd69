//! The top of the matrix: releases against upstream versions.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::cell::{Cells, LINE_BREAK, listed};
use crate::evidence::record::State;
use crate::lanes::Lane;
use crate::regions::Placement;
use crate::support::error::Result;
use crate::support::markdown::{table, text};
use crate::targets::releases::Release;
use crate::targets::results::{OnVersion, Results};
use crate::targets::source::Source;
use crate::targets::status::Status;

/// The most columns of results in one table.
const WIDTH: usize = 5;
const NOT_COUNTED: &str = "n/a";

/// A row: a release, or `None` for the present content.
type Row<'s, 'a> = Option<&'s Release<'a>>;

/// Empty until a seal counts one of the target's lanes.
pub fn parts<'a>(
    placement: &Placement<'a>,
    source: &Source<'a>,
    cells: &Cells,
) -> Result<Vec<String>> {
    let target = &placement.target;
    // A retired lane has no axes left that could choose it.
    let takes_retired = target.r#where.0.is_empty() && !target.has_templated_place();
    let retired = source
        .retired
        .iter()
        .filter(|lane| takes_retired && target.shows(&lane.gate));
    let lanes: Vec<_> = placement.lanes.iter().copied().chain(retired).collect();
    let mut packages = BTreeMap::<_, Vec<_>>::new();
    for release in &source.releases {
        if lanes.iter().any(|lane| release.results(lane).is_some()) {
            packages
                .entry(package(&release.seal.tag))
                .or_default()
                .push(release);
        }
    }
    let mut parts = Vec::new();
    let tables = Tables { source, cells };
    for (name, releases) in &packages {
        let is_alone = packages.len() == 1;
        parts.push(if is_alone || name.is_empty() {
            "### Releases\n".to_owned()
        } else {
            format!("### Releases of {}\n", text(name))
        });
        let is_counted = |lane: &&Lane| {
            is_alone
                || releases
                    .iter()
                    .any(|release| release.results(lane).is_some())
        };
        for columns in
            columns(lanes.iter().copied().filter(is_counted).collect::<Vec<_>>()).chunks(WIDTH)
        {
            parts.push(tables.table(releases, columns)?);
        }
        let unready = releases.iter().filter_map(|release| {
            let tag = text(&release.seal.tag);
            let note = text(release.seal.unready.as_ref()?);
            Some(format!(
                "- ⚠️ {tag} was not ready when it shipped: {note}\n"
            ))
        });
        parts.extend(Some(String::from_iter(unready)).filter(|notes| !notes.is_empty()));
    }
    parts.extend(cells.legend());
    Ok(parts)
}

/// What stands before the version in a monorepo's tag: `api` in `api-v1.2.0` and `api@1.2.0`.
fn package(tag: &str) -> &str {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:[vV]?[0-9]|(.+?)[-_/@ ]+[vV]?[0-9]+(?:\.[0-9]|$))")
            .expect("a valid pattern")
    });
    let name = NAME.captures(tag).and_then(|found| found.get(1));
    name.map_or("", |name| name.as_str())
}

/// The lanes of each column. Those that track a tool come first; the others share one if space is short.
fn columns(lanes: Vec<&Lane>) -> Vec<Vec<&Lane>> {
    let is_crowded = lanes.len() > WIDTH;
    let (tracking, others): (Vec<_>, Vec<_>) =
        lanes.into_iter().partition(|lane| !lane.tracked.is_empty());
    let shared = others.chunks(if is_crowded { usize::MAX } else { 1 });
    tracking
        .chunks(1)
        .chain(shared)
        .map(<[_]>::to_vec)
        .collect()
}

struct Tables<'s, 'a> {
    source: &'s Source<'a>,
    cells: &'s Cells<'s>,
}

impl<'s, 'a> Tables<'s, 'a> {
    fn table(&self, releases: &[&'s Release<'a>], columns: &[Vec<&Lane>]) -> Result<String> {
        let title = |lanes: &Vec<&Lane>| match lanes.as_slice() {
            [lane] if lane.tracked.is_empty() => text(&lane.id),
            [lane] => {
                let tools: Vec<_> = lane.tracked.iter().map(|(tool, _)| tool.as_str()).collect();
                text(&format!("{} ({})", lane.id, tools.join(" / ")))
            }
            _ => format!("{} lanes", lanes.len()),
        };
        let line = |row: Row<'s, 'a>| {
            let name = match row.map(|release| release.seal) {
                Some(seal) if seal.ready => text(&seal.tag),
                Some(seal) => format!("{} ⚠️ unready", text(&seal.tag)),
                None => "Unreleased".to_owned(),
            };
            let cells = columns.iter().map(|lanes| match lanes.as_slice() {
                [lane] => self.cell(row, lane),
                lanes => self.summary(row, lanes),
            });
            [Ok(name)].into_iter().chain(cells).collect()
        };
        let header: Vec<_> = ["Release".to_owned()]
            .into_iter()
            .chain(columns.iter().map(title))
            .collect();
        let rows = [None].into_iter().chain(releases.iter().copied().map(Some));
        Ok(table(&header, rows.map(line).collect::<Result<Vec<_>>>()?))
    }

    fn results(&self, row: Row<'s, 'a>, lane: &Lane) -> Option<&'s Results<'a>> {
        match row {
            Some(release) => release.results(lane),
            None if self
                .source
                .retired
                .iter()
                .any(|retired| retired.id == lane.id) =>
            {
                None
            }
            None => Some(self.source.present(lane)),
        }
    }

    fn cell(&self, row: Row<'s, 'a>, lane: &Lane) -> Result<String> {
        let Some(results) = self.results(row, lane) else {
            return Ok(NOT_COUNTED.to_owned());
        };
        if results
            .versions
            .iter()
            .any(|on| on.versions.iter().any(Option::is_some))
        {
            let lines = self.cells.versions(lane, &results.versions, |on| {
                is_later(row, lane, results, on)
            })?;
            return Ok(lines.join(LINE_BREAK));
        }
        let cell = self.cells.result(lane, results.record, shown(results))?;
        Ok(self.cells.dated(cell, has_later(row, lane, results)))
    }

    /// Counts the lanes that passed or never ran, and names the others.
    fn summary(&self, row: Row<'s, 'a>, lanes: &[&Lane]) -> Result<String> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for &lane in lanes {
            if let Some(results) = self.results(row, lane) {
                groups
                    .entry((shown(results), has_later(row, lane, results)))
                    .or_default()
                    .push((lane, results.record));
            }
        }
        let counted: usize = groups.values().map(Vec::len).sum();
        let line = |((status, is_later), group): (_, Vec<(&Lane, _)>)| {
            let label = self.cells.label(group[0].0, group[0].1, status)?;
            let which = match status {
                Status::Pass | Status::Missing | Status::Stale | Status::Untrusted => {
                    format!("{} of {counted}", group.len())
                }
                _ => listed(
                    &group
                        .iter()
                        .map(|(lane, _)| text(&lane.id))
                        .collect::<Vec<_>>(),
                ),
            };
            Ok(format!("{}: {which}", self.cells.dated(label, is_later)))
        };
        let lines = groups.into_iter().map(line).collect::<Result<Vec<_>>>()?;
        Ok(if lines.is_empty() {
            NOT_COUNTED.to_owned()
        } else {
            lines.join(LINE_BREAK)
        })
    }
}

/// An attempt that never got to the product is not worth a reader's glance.
fn shown(results: &Results) -> Status {
    match results.status {
        Status::Skipped | Status::Cancelled => Status::Missing,
        status => status,
    }
}

fn has_later(row: Row, lane: &Lane, results: &Results) -> bool {
    results
        .versions
        .iter()
        .any(|on| is_later(row, lane, results, on))
}

/// Whether a result was learned after the release: it is newer than the verdict, or overturns it.
fn is_later(row: Row, lane: &Lane, results: &Results, on: &OnVersion) -> bool {
    let Some((release, sealed)) = row.and_then(|release| Some((release, release.sealed(lane)?)))
    else {
        return false;
    };
    let then = match sealed.state {
        State::Pass => Status::Pass,
        State::Fail => Status::Fail,
        State::Waived => Status::Waived,
        State::Blocked | State::Missing | State::Untrusted => Status::Missing,
        // The verdict may have known the result, and found it too old or not needed.
        State::Stale | State::NotRequired => results.status,
    };
    let decides = results
        .record
        .is_some_and(|record| std::ptr::eq(record, on.record));
    on.since > release.seal.judged_at() || (decides && then != results.status)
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
            assert_eq!(super::package(tag), name);
        }
    }
}
