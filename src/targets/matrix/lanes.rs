//! What last ran in each lane, when, and for which release.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use super::cell::{Cells, LINE_BREAK};
use super::record::{details, pairs, release, result};
use crate::evidence::receipt::Outcome;
use crate::evidence::record::{Freshness, Record, SignaturePolicy, standing};
use crate::lanes::Lane;
use crate::regions::Placement;
use crate::regions::markers::has_extension;
use crate::support::error::Result;
use crate::support::markdown::{code, link, table, text};
use crate::targets::source::Source;
use crate::targets::status::Status;
use crate::targets::view::caveats;

const HISTORY: usize = 20;
/// Standing results other than a pass that are explained beyond the history's length.
const EXPLAINED: usize = 50;

struct Row<'a> {
    lane: &'a Lane,
    record: Option<&'a Record>,
    /// A later attempt that decided nothing.
    since: Option<&'a Record>,
    result: String,
    /// The result on each tracked version, unless the table of releases has it.
    versions: String,
}

impl<'a> Row<'a> {
    fn new(lane: &'a Lane, source: &Source<'a>, cells: &Cells, has_releases: bool) -> Result<Self> {
        let attempts = source
            .history(lane)
            .iter()
            .filter(|record| record.outcome != Outcome::Skipped);
        let present = source.present(lane);
        let decided = present.record.filter(|record| record.outcome.decides());
        let record =
            decided.or_else(|| standing(attempts.clone(), &Freshness::any_content(lane)).shown());
        let absent = if present.status == Status::Untrusted {
            Status::Untrusted
        } else {
            Status::Missing
        };
        let mut result = cells.result(
            lane,
            record,
            record.map_or(absent, |record| record.outcome.into()),
        )?;
        let is_stale = record.is_some_and(|record| !source.is_fresh(lane, record));
        if is_stale {
            result = format!("{}: {result}", cells.label(lane, record, Status::Stale)?);
        }
        let since = attempts
            .rev()
            .find(|later| is_stale || source.is_fresh(lane, later));
        let mut versions = Vec::new();
        if !has_releases && !lane.tracked.is_empty() {
            versions = cells.versions(lane, &present.versions, |_| false)?;
            for line in cells.versions(lane, &source.stale_versions(lane), |_| false)? {
                versions.push(format!(
                    "{}: {line}",
                    cells.label(lane, record, Status::Stale)?
                ));
            }
        }
        Ok(Self {
            lane,
            record,
            since: since.filter(|later| !later.outcome.decides() && Some(*later) != record),
            result,
            versions: versions.join(LINE_BREAK),
        })
    }
}

/// The parts of the page below the releases.
pub fn parts<'a>(
    placement: &Placement<'a>,
    source: &Source<'a>,
    cells: &Cells,
    has_releases: bool,
) -> Result<Vec<String>> {
    let rows = placement
        .lanes
        .iter()
        .map(|lane| Row::new(lane, source, cells, has_releases));
    let rows = rows.collect::<Result<Vec<_>>>()?;
    let mut gates: IndexMap<_, Vec<_>> = IndexMap::new();
    rows.iter()
        .for_each(|row| gates.entry(&row.lane.gate).or_default().push(row));
    let pivots = gates.values().filter(|rows| rows[0].lane.axes.len() == 2);
    let mut parts: Vec<_> = pivots.map(|rows| pivot(rows)).collect();
    if has_releases || !parts.is_empty() {
        parts.push("### Every lane\n".to_owned());
    }
    parts.push(listing(&rows, &placement.file));
    parts.extend(cells.legend());
    parts.extend(limits(&rows));
    parts.extend(history(
        &rows,
        source,
        placement.target.history.unwrap_or(HISTORY),
    ));
    Ok(parts)
}

fn pivot(rows: &[&Row]) -> String {
    let first = rows[0].lane;
    let values = |axis| IndexSet::<_>::from_iter(rows.iter().map(|row| &row.lane.axes[axis]));
    let down = values(0);
    let across = values(1);
    let cells = rows
        .iter()
        .map(|row| ((&row.lane.axes[0], &row.lane.axes[1]), &row.result));
    let cells: HashMap<_, _> = cells.collect();
    let corner = first
        .axes
        .keys()
        .map(|axis| text(axis))
        .collect::<Vec<_>>()
        .join(" / ");
    let header: Vec<_> = std::iter::once(corner)
        .chain(across.iter().map(|value| text(value)))
        .collect();
    let line = |left: &String| {
        let cell = |top: &&String| {
            cells
                .get(&(left, *top))
                .map_or("n/a".to_owned(), |r| (*r).clone())
        };
        std::iter::once(text(left))
            .chain(across.iter().map(cell))
            .collect()
    };
    format!(
        "### {}\n\n{}",
        text(&first.gate),
        table(&header, down.into_iter().map(line))
    )
}

fn listing(rows: &[Row], file: &str) -> String {
    let columns = |row: &Row| {
        let field = |of: &dyn Fn(&Record) -> String| row.record.map(of).unwrap_or_default();
        let since = row
            .since
            .map(|later| format!("; then {} on {}", result(later), later.date()));
        [
            ("Lane", text(&row.lane.id)),
            ("Result", row.result.clone() + &since.unwrap_or_default()),
            ("By version", row.versions.clone()),
            ("Release", field(&|record| text(&release(&record.vars)))),
            ("Date", field(&Record::date)),
            ("Commit", field(&|record| code(record.short_commit()))),
            ("Tools", field(&|record| text(&pairs(&record.tools)))),
            ("Evidence", field(&|record| evidence(record, file))),
        ]
    };
    let mut cells: Vec<_> = rows.iter().map(|row| Vec::from(columns(row))).collect();
    for optional in ["By version", "Release", "Tools"] {
        if !cells
            .iter()
            .flatten()
            .any(|(title, cell)| *title == optional && !cell.is_empty())
        {
            cells
                .iter_mut()
                .for_each(|row| row.retain(|(title, _)| *title != optional));
        }
    }
    let header: Vec<_> = cells[0]
        .iter()
        .map(|(title, _)| (*title).to_owned())
        .collect();
    table(
        &header,
        cells
            .into_iter()
            .map(|row| row.into_iter().map(|(_, cell)| cell).collect()),
    )
}

fn evidence(record: &Record, file: &str) -> String {
    let run = record.url().map(|url| link("run", url));
    let up = "../".repeat(file.matches('/').count());
    // An MDX site refuses to build with a link that leaves its pages.
    let stored =
        (!has_extension(file, &["mdx"])).then(|| format!("[record]({up}{})", record.path()));
    run.into_iter().chain(stored).collect::<Vec<_>>().join(", ")
}

fn limits(rows: &[Row]) -> Option<String> {
    let mut limits: IndexMap<_, Vec<_>> = IndexMap::new();
    let mut sizes = HashMap::new();
    for row in rows {
        *sizes.entry(&row.lane.gate).or_insert(0) += 1;
        for caveat in caveats(row.lane, row.record) {
            limits
                .entry((&row.lane.gate, caveat))
                .or_default()
                .push(code(&row.lane.id));
        }
    }
    let items = limits.iter().map(|((gate, caveat), lanes)| {
        let whom = if lanes.len() == sizes[gate] {
            code(gate)
        } else {
            lanes.join(", ")
        };
        format!("- {whom}: {}\n", text(caveat))
    });
    (!limits.is_empty()).then(|| format!("### Caveats\n\n{}", items.collect::<String>()))
}

/// The newest records, and the older ones that still explain a row.
fn history(rows: &[Row], source: &Source, length: usize) -> Option<String> {
    let mut all: Vec<_> = rows
        .iter()
        .flat_map(|row| {
            source
                .history(row.lane)
                .iter()
                .map(|record| (record, row.lane))
        })
        .collect();
    all.sort_by(|a, b| b.0.rank().cmp(&a.0.rank()));
    let deciding = rows
        .iter()
        .filter_map(|row| row.record)
        .filter(|r| r.outcome != Outcome::Pass);
    let deciding: IndexSet<_> = deciding.map(|record| &record.receipt.id).collect();
    let mut older = all.iter();
    let trusted = older
        .by_ref()
        .filter(|(record, lane)| SignaturePolicy::of(lane).is_met_by(record));
    let recent: Vec<_> = trusted.map(|(record, _)| record).take(length).collect();
    let unseen = older.len();
    let explained = older
        .map(|(record, _)| record)
        .filter(|record| length > 0 && deciding.contains(&record.receipt.id));
    let explained: Vec<_> = explained.take(EXPLAINED).collect();
    let rest = unseen - explained.len();
    let mut entries: Vec<_> = (recent.into_iter().chain(explained))
        .map(|record| details(record, text))
        .collect();
    if entries.is_empty() {
        return None;
    }
    if rest > 0 {
        entries.push(format!(
            "Older records, {rest} in all, are in `{}`.\n",
            crate::config::RECORDS_FOLDER
        ));
    }
    Some(format!("### History\n\n{}", entries.join("\n")))
}
