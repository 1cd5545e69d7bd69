//! Removes from a file the parts that its targets write, so that a fingerprint can cover the rest.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};

use super::json_paths::PathExpressions;
use super::markers::{self, MATRIX_HEADING, MATRIX_TITLE};
use super::placement::Placement;
use super::tables::{TableAddress, TargetColumns, heading_key, without_tables};
use super::values::without_values;
use super::visible::comparison_key;
use super::wildcards::{self, NamePattern, value_sets};
use crate::config::TargetKind;
use crate::support::markdown;
use crate::support::template::Variables;

/// The parts of one file that targets write. They follow from the config alone, so no record can
/// move them.
#[derive(Default)]
pub struct TargetParts {
    /// The names in the blocks' markers, in lower case.
    blocks: Vec<NamePattern>,
    has_matrix: bool,
    tables: Vec<TableAddress>,
    values: PathExpressions,
}

/// All that one heading or column title may be rendered as.
type Spellings = BTreeSet<String>;

impl TargetParts {
    /// Collects the parts of `placements`, which are all in the same file.
    pub fn new(placements: &[&Placement], vars: &Variables) -> Self {
        let mut parts = Self::default();
        for placement in placements {
            match placement.target.kind {
                TargetKind::Matrix => {
                    parts.has_matrix = true;
                    parts.add_block(placement, vars);
                }
                TargetKind::Block | TargetKind::Support => parts.add_block(placement, vars),
                TargetKind::Json => parts.add_values(placement, vars),
                TargetKind::Table => parts.add_tables(placement, vars),
            }
        }
        parts
    }

    fn add_block(&mut self, placement: &Placement, vars: &Variables) {
        let target = &placement.target;
        let names: Spellings = placement
            .lanes
            .iter()
            .flat_map(|lane| value_sets(lane, vars, target.each))
            .filter_map(|values| wildcards::render(target.marker_name(), &values, str::to_owned))
            .map(|name| name.to_ascii_lowercase())
            .collect();
        self.blocks.push(NamePattern::new(names));
    }

    fn add_values(&mut self, placement: &Placement, vars: &Variables) {
        let target = &placement.target;
        for lane in &placement.lanes {
            for values in value_sets(lane, vars, target.each) {
                for key in target.set.keys() {
                    self.values.add(key, &values);
                }
            }
        }
    }

    fn add_tables(&mut self, placement: &Placement, vars: &Variables) {
        let target = &placement.target;
        // Lanes with the same heading and key columns share a table.
        let mut tables: IndexMap<_, IndexSet<Spellings>> = IndexMap::new();
        for lane in &placement.lanes {
            let values = value_sets(lane, vars, target.each);
            let heading = target
                .heading
                .as_ref()
                .map(|heading| spellings(heading, &values, heading_key));
            let key_columns: Vec<_> = target
                .row
                .keys()
                .map(|title| spellings(title, &values, comparison_key))
                .collect();
            let set_columns = tables.entry((heading, key_columns)).or_default();
            for title in target.set.keys() {
                set_columns.insert(spellings(title, &values, comparison_key));
            }
        }
        for ((heading, key_columns), set_columns) in tables {
            self.tables.push(TableAddress {
                heading: heading.map(|spellings| spellings.into_iter().collect()),
                columns: TargetColumns {
                    keys: key_columns.into_iter().map(NamePattern::new).collect(),
                    set: set_columns.into_iter().map(NamePattern::new).collect(),
                },
            });
        }
    }

    /// Returns what is left of `text`, which must have LF line endings.
    pub fn remove_from(&self, path: &str, text: &str) -> String {
        let mut rest = markers::without_blocks(path, text, |name| self.has_block(name));
        if !self.tables.is_empty() {
            rest = without_tables(&rest, &self.tables);
        }
        if !self.values.is_empty() {
            rest = without_values(&rest, &self.values);
        }
        if self.has_matrix {
            rest = without_matrix_headings(&rest);
        }
        rest.trim_end().to_owned()
    }

    fn has_block(&self, name: &str) -> bool {
        let name = name.to_ascii_lowercase();
        self.blocks.iter().any(|block| block.matches(&name))
    }
}

/// Renders a Markdown template with each set of values, in the form that `to_key` gives.
fn spellings(source: &str, value_sets: &[Variables], to_key: fn(&str) -> String) -> Spellings {
    value_sets
        .iter()
        .filter_map(|values| wildcards::render(source, values, markdown::text))
        .map(|text| to_key(&text))
        .collect()
}

/// Removes the title and the heading that pretag adds along with a matrix's markers.
fn without_matrix_headings(text: &str) -> String {
    let mut lines = text.split_inclusive('\n').peekable();
    lines.next_if(|line| line.trim_end() == MATRIX_TITLE);
    lines
        .filter(|line| line.trim_end() != MATRIX_HEADING)
        .collect()
}
