//! Lays out one tool's grid: releases down, and versions across.
//!
//! So that hundreds of versions stay readable, neighbours with the same results in every release
//! share a column, and a row's neighbours with the same result share a bar.

use std::collections::BTreeMap;

use serde::Serialize;

use super::addresses::SiteAddresses;
use crate::support::version::Version;
use crate::targets::{Compatibility, ReleaseSupport, SupportLevel, SupportRange, VersionScale};

/// Up to this many versions, each keeps a column of its own.
const FEW_VERSIONS: usize = 10;

#[derive(Serialize)]
pub struct ToolGrid<'a> {
    tool: &'a str,
    anchor: &'a str,
    /// The name of the level that tells the tool's versions apart, such as `minor`.
    level_name: &'static str,
    tested_versions: usize,
    /// Whether the columns are too many for their titles to lie flat.
    is_dense: bool,
    /// Newest first, as are the bars of a row.
    columns: Vec<GridHeading>,
    rows: Vec<GridRow<'a>>,
}

#[derive(Serialize)]
struct GridHeading {
    range: String,
    /// All tested versions that the column stands for.
    versions: String,
    is_tested: bool,
}

#[derive(Serialize)]
struct GridRow<'a> {
    tag: &'a str,
    page: String,
    is_supported: bool,
    bars: Vec<GridBar>,
}

#[derive(Serialize)]
struct GridBar {
    columns: usize,
    /// None where the release has no result.
    level: Option<SupportLevel>,
    word: &'static str,
    range: String,
    evidence: String,
}

/// One or more versions that every release has the same result on.
struct GridColumn<'a> {
    /// The versions' texts, newest first. There is at least one.
    texts: Vec<&'a str>,
    /// Each row's level, and its own spelling of the newest version.
    cells: Vec<Option<(SupportLevel, &'a str)>>,
    /// Whether no untested version lies between this column and the one before it.
    continues: bool,
}

impl<'a> ToolGrid<'a> {
    pub fn new(
        tool: &'a str,
        compatibility: &'a Compatibility<'a>,
        addresses: &'a SiteAddresses<'a>,
    ) -> Self {
        let scale = compatibility.tools[tool];
        let mut releases: Vec<_> = compatibility.releases.iter().collect();
        releases.retain(|release| release.tools.contains_key(tool));
        // The releases of each package of a monorepo stay together.
        releases.sort_by_cached_key(|release| Version::split_tag(release.tag()).0);

        let mut columns = columns(tool, &releases, scale);
        let tested_versions = columns.iter().filter(|column| column.is_tested()).count();
        let has_many = columns.len() > FEW_VERSIONS;
        if has_many {
            columns = merge_alike(columns);
        }
        let rows = releases.iter().enumerate().map(|(row, release)| GridRow {
            tag: release.tag(),
            page: addresses.release_page(release.tag()),
            is_supported: release.is_supported,
            bars: columns
                .chunk_by(|newer, older| has_many && share_a_bar(newer, older, row))
                .map(|run| {
                    bar(run, row, |version| {
                        addresses.evidence(release.tag(), tool, version)
                    })
                })
                .collect(),
        });
        Self {
            tool,
            anchor: addresses.tool_name(tool),
            level_name: scale.level_name(),
            tested_versions,
            is_dense: columns.len() > FEW_VERSIONS,
            rows: rows.collect(),
            columns: columns.iter().map(GridColumn::heading).collect(),
        }
    }
}

impl<'a> GridColumn<'a> {
    fn blank(texts: Vec<&'a str>, rows: usize) -> Self {
        Self {
            texts,
            cells: vec![None; rows],
            continues: false,
        }
    }

    fn is_tested(&self) -> bool {
        self.cells.iter().any(Option::is_some)
    }

    fn level(&self, row: usize) -> Option<SupportLevel> {
        self.cells[row].map(|(level, _)| level)
    }

    fn heading(&self) -> GridHeading {
        GridHeading {
            range: range_text(std::slice::from_ref(self)),
            versions: self.texts.join(", "),
            is_tested: self.is_tested(),
        }
    }
}

/// A column for each tested version, and one for each run of versions that exist between or above
/// those and that no release was tested on.
fn columns<'a>(
    tool: &str,
    releases: &[&ReleaseSupport<'a>],
    scale: VersionScale<'a>,
) -> Vec<GridColumn<'a>> {
    let mut tested = BTreeMap::new();
    for (row, release) in releases.iter().enumerate() {
        for support in &release.tools[tool].versions {
            let column = tested
                .entry(support.key())
                .or_insert_with(|| GridColumn::blank(vec![support.text], releases.len()));
            column.cells[row] = Some((support.level, support.text));
        }
    }

    let mut columns = Vec::new();
    let mut newer = None;
    for ((version, _), mut column) in tested.into_iter().rev() {
        if let Some(version) = version {
            let untested = scale.untested_between(version, newer);
            if let [lowest, .., highest] = untested[..] {
                columns.push(GridColumn::blank(vec![highest, lowest], releases.len()));
            } else if !untested.is_empty() {
                columns.push(GridColumn::blank(untested, releases.len()));
            }
            column.continues = newer.is_some_and(|newer| scale.are_neighbours(version, newer));
            newer = Some(version);
        }
        columns.push(column);
    }
    columns
}

fn merge_alike(columns: Vec<GridColumn>) -> Vec<GridColumn> {
    let mut merged: Vec<GridColumn> = Vec::new();
    for column in columns {
        if let Some(newer) = merged.last_mut()
            && column.continues
            && (0..column.cells.len()).all(|row| newer.level(row) == column.level(row))
        {
            newer.texts.extend(column.texts);
        } else {
            merged.push(column);
        }
    }
    merged
}

fn share_a_bar(newer: &GridColumn, older: &GridColumn, row: usize) -> bool {
    newer.level(row) == older.level(row) && (older.continues || older.level(row).is_none())
}

/// `evidence` gives the link for the bar's newest version.
fn bar(run: &[GridColumn], row: usize, evidence: impl Fn(&str) -> String) -> GridBar {
    let cell = run[0].cells[row];
    GridBar {
        columns: run.len(),
        level: cell.map(|(level, _)| level),
        word: cell.map_or("not tested", |(level, _)| level.word()),
        range: range_text(run),
        evidence: cell.map_or(String::new(), |(_, version)| evidence(version)),
    }
}

fn range_text(run: &[GridColumn]) -> String {
    let oldest = &run[run.len() - 1].texts;
    SupportRange::spell(oldest[oldest.len() - 1], run[0].texts[0])
}
