//! What is left of a file without the parts that its targets write.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};

use super::generated::Placement;
use super::markers::{self, MATRIX_HEADING, MATRIX_TITLE};
use super::tables::{Columns, TableAddress, heading_key, without_tables};
use super::values::{Expressions, paths_of, without_values};
use super::visible::{folded, seen};
use super::wildcards::{Name, fill, readings};
use crate::config::TargetKind;
use crate::support::markdown;
use crate::support::template::Variables;

/// The parts of one file. They follow from the config alone, so no record can move them.
#[derive(Default)]
pub struct Parts {
    blocks: Vec<Name>,
    has_matrix: bool,
    tables: Vec<TableAddress>,
    values: Expressions,
}

impl Parts {
    pub fn of(placements: &[&Placement], vars: &Variables) -> Self {
        let mut parts = Self::default();
        for Placement { target, lanes, .. } in placements {
            let readings = lanes.iter().map(|lane| readings(lane, vars, target.each));
            match target.kind {
                TargetKind::Matrix | TargetKind::Block => {
                    parts.has_matrix |= target.kind == TargetKind::Matrix;
                    let name = target.name.as_deref().unwrap_or("matrix");
                    let names = readings
                        .flatten()
                        .filter_map(|values| fill(name, &values, str::to_owned))
                        .map(|name| name.to_ascii_lowercase());
                    parts.blocks.push(Name::new(BTreeSet::from_iter(names)));
                }
                TargetKind::Json => {
                    for values in readings.flatten() {
                        let keys = target.set.keys();
                        (parts.values).extend(keys.filter_map(|key| paths_of(key, &values)));
                    }
                }
                TargetKind::Table => {
                    let mut tables = IndexMap::<_, IndexSet<_>>::new();
                    for readings in readings {
                        let spellings = |source: &String, key: fn(&str) -> String| {
                            let filled = readings
                                .iter()
                                .filter_map(|values| fill(source, values, markdown::text));
                            filled.map(|text| key(&text)).collect::<BTreeSet<_>>()
                        };
                        let title = |source| spellings(source, |text| folded(&seen(text)));
                        let heading = target.heading.as_ref().map(|h| spellings(h, heading_key));
                        let keys: Vec<_> = target.row.keys().map(title).collect();
                        let set = tables.entry((heading, keys)).or_default();
                        set.extend(target.set.keys().map(title));
                    }
                    let address =
                        |((heading, keys), set): ((Option<_>, Vec<_>), IndexSet<_>)| TableAddress {
                            heading: heading.map(Vec::from_iter),
                            columns: Columns {
                                keys: keys.into_iter().map(Name::new).collect(),
                                set: set.into_iter().map(Name::new).collect(),
                            },
                        };
                    parts.tables.extend(tables.into_iter().map(address));
                }
            }
        }
        parts
    }

    /// `text` has LF line endings.
    pub fn remove_from(&self, path: &str, text: &str) -> String {
        let is_ours = |name: &str| {
            let name = name.to_ascii_lowercase();
            self.blocks.iter().any(|ours| ours.fits(&name))
        };
        let mut rest = markers::without_blocks(path, text, is_ours);
        if !self.tables.is_empty() {
            rest = without_tables(&rest, &self.tables);
        }
        if !self.values.is_empty() {
            rest = without_values(&rest, &self.values);
        }
        if self.has_matrix {
            // pretag adds these two along with the markers.
            let mut lines = rest.split_inclusive('\n').peekable();
            lines.next_if(|line| line.trim_end() == MATRIX_TITLE);
            rest = lines
                .filter(|line| line.trim_end() != MATRIX_HEADING)
                .collect::<String>();
        }
        rest.trim_end().to_owned()
    }
}
