//! Writes the text of the matrix's cells, and the legend for the signs that they use.

use std::collections::{BTreeMap, BTreeSet};

use super::record;
use crate::evidence::record::Record;
use crate::lanes::Lane;
use crate::regions::visible::as_cell;
use crate::support::error::Result;
use crate::support::markdown::text;
use crate::targets::data::{ExistingVersions, TargetData};
use crate::targets::ranges::{VersionPoint, VersionScale};
use crate::targets::results::ResultOnVersion;
use crate::targets::status::ShownStatus;
use crate::targets::templates::TargetTemplates;

/// The tag is self-closing, since MDX accepts no other form.
pub const LINE_BREAK: &str = "<br />";
/// Marks a result that was learned after its release.
const LATER_MARK: &str = "†";
/// Marks a result of gates that are newer than the content.
const NEWER_GATE_MARK: &str = "‡";
/// The fewest levels that make a range, such as the four of 2.1 to 2.4. Fewer are listed one by one.
const SHORTEST_RANGE: usize = 4;
/// How many items of a long list stay visible.
const UNFOLDED_ITEMS: usize = 6;

/// Something in a cell that the legend must explain.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum LegendEntry {
    LaterMark,
    NewerGateMark,
    VersionList,
    /// A range of versions, with the name of the tracked level.
    VersionRange(&'static str),
    /// The label that a cell has used for `stale`.
    Stale(String),
    /// The label that a cell has used for `untrusted`.
    Untrusted(String),
}

/// Writes cells, and remembers what a legend will have to explain.
pub struct CellWriter<'t> {
    existing_versions: &'t ExistingVersions,
    templates: &'t TargetTemplates<'t>,
    /// The entries that cells have needed since the last legend.
    needed: BTreeSet<LegendEntry>,
    explained: BTreeSet<LegendEntry>,
}

impl<'t> CellWriter<'t> {
    pub fn new(templates: &'t TargetTemplates<'t>, data: &'t TargetData) -> Self {
        Self {
            existing_versions: data.existing_versions(),
            templates,
            needed: BTreeSet::new(),
            explained: BTreeSet::new(),
        }
    }

    /// Returns a status in the target's own word, or else in pretag's sign and word.
    pub fn label(
        &mut self,
        lane: &Lane,
        record: Option<&Record>,
        status: ShownStatus,
    ) -> Result<String> {
        let is_retired = lane.steps.is_empty() && !lane.is_checklist();
        let custom_word = match self.templates.custom_word(lane, record, status) {
            Ok(word) => word,
            // A retired lane lacks the variables that a word may read.
            Err(_) if is_retired => None,
            Err(error) => return Err(error),
        };
        let label = match custom_word {
            Some(word) => as_cell(&word),
            None if status == ShownStatus::Missing => status.word().to_owned(),
            None => format!("{} {}", status.sign(), status.word_with_trials(record)),
        };
        if status == ShownStatus::Stale {
            self.needed.insert(LegendEntry::Stale(label.clone()));
        } else if status == ShownStatus::Untrusted {
            self.needed.insert(LegendEntry::Untrusted(label.clone()));
        }
        Ok(label)
    }

    /// Returns the label with the record's reason and witnesses, unless the target has its own word.
    pub fn detailed_label(
        &mut self,
        lane: &Lane,
        record: Option<&Record>,
        status: ShownStatus,
    ) -> Result<String> {
        if let Some(record) = record
            && status == record.outcome.into()
            && !self.templates.has_custom_word(status)
        {
            return Ok(as_cell(&record::outcome_markdown(record)));
        }
        self.label(lane, record, status)
    }

    /// Marks a text as learned after its release.
    pub fn mark_as_later(&mut self, text: &mut String) {
        self.needed.insert(LegendEntry::LaterMark);
        text.push_str(LATER_MARK);
    }

    /// Marks a text if the record behind it comes from `run --config-from`.
    pub fn mark_if_by_newer_gate(&mut self, text: &mut String, record: Option<&Record>) {
        if record.is_some_and(|record| record.config_from.is_some()) {
            self.needed.insert(LegendEntry::NewerGateMark);
            text.push_str(NEWER_GATE_MARK);
        }
    }

    /// Returns one line for each outcome, which lists its versions from the newest on.
    pub fn version_lines(
        &mut self,
        lane: &Lane,
        results: &[ResultOnVersion],
        is_later: impl Fn(&ResultOnVersion) -> bool,
    ) -> Result<Vec<String>> {
        let Some((tool, track)) = lane.tracked_tools.first() else {
            return Ok(Vec::new());
        };
        let scale = self.existing_versions.scale(tool, *track);
        // A range runs along the first tool, while the others stay the same.
        let mut results: Vec<_> = results.iter().collect();
        results.sort_by_key(|result| (result.versions.get(1..), result.versions.first()));
        let points: Vec<_> = results
            .iter()
            .map(|result| VersionPoint {
                version: result.versions.first().and_then(Option::as_ref),
                kind: (
                    result.status(),
                    is_later(result),
                    result.record.config_from.is_some(),
                    result.versions.get(1..),
                    imperfect_trials(result.record),
                ),
            })
            .collect();

        let mut items_by_status = BTreeMap::new();
        for range in scale.ranges(&points, SHORTEST_RANGE).into_iter().rev() {
            let newest = results[range.end - 1];
            let mut item = self.version_item(&results[range], scale);
            if is_later(newest) {
                self.mark_as_later(&mut item);
            }
            self.mark_if_by_newer_gate(&mut item, Some(newest.record));
            let status = newest.status();
            let (_, items) = items_by_status
                .entry(status)
                .or_insert((newest.record, Vec::new()));
            items.push(item);
        }

        let mut lines = Vec::new();
        for (status, (newest_record, items)) in items_by_status {
            // The line stands for several records, so pretag's label must not show one's trials.
            let record = if self.templates.has_custom_word(status) {
                Some(newest_record)
            } else {
                None
            };
            let label = self.label(lane, record, status)?;
            lines.push(format!("{label}: {}", foldable_list(&items)));
        }
        Ok(lines)
    }

    /// Spells one version, or a range of them. `results` is in rising order and is not empty.
    fn version_item(&mut self, results: &[&ResultOnVersion], scale: VersionScale) -> String {
        self.needed.insert(LegendEntry::VersionList);
        let newest = results[results.len() - 1];
        let mut item = text(&newest.printed_versions.join(" / "));
        if results.len() > 1
            && let Some(oldest) = results[0].printed_versions.first()
        {
            item = format!("{}–{item}", text(oldest));
            self.needed
                .insert(LegendEntry::VersionRange(scale.level_name()));
        }
        if let Some(trials) = imperfect_trials(newest.record) {
            item += &format!(" ({trials})");
        }
        item
    }

    /// Explains what cells have used and no earlier legend has explained.
    pub fn legend(&mut self) -> Option<String> {
        let mut sentences = Vec::new();
        let mut range_levels = Vec::new();
        for entry in self.needed.difference(&self.explained) {
            match entry {
                LegendEntry::LaterMark => {
                    sentences.push(format!("{LATER_MARK} Learned after the release."));
                }
                LegendEntry::NewerGateMark => {
                    sentences.push(format!(
                        "{NEWER_GATE_MARK} Tested with the gates of a later commit."
                    ));
                }
                LegendEntry::VersionList => {
                    sentences.push("A version that is not listed has no result.".to_owned());
                }
                LegendEntry::VersionRange(level) => range_levels.push(*level),
                LegendEntry::Stale(label) => {
                    sentences.push(format!("{label}: the content has changed since it ran."));
                }
                LegendEntry::Untrusted(label) => {
                    sentences.push(format!(
                        "{label}: its result is not signed as the gate demands."
                    ));
                }
            }
        }
        self.explained.append(&mut self.needed);
        if !range_levels.is_empty() {
            let levels = range_levels.join(" or ");
            sentences.push(format!(
                "A range has that result on each {levels} version in it."
            ));
        }
        if sentences.is_empty() {
            None
        } else {
            Some(sentences.join(" ") + "\n")
        }
    }
}

/// Returns the record's trials, such as `4/5`, if any of them failed.
fn imperfect_trials(record: &Record) -> Option<String> {
    match &record.trials {
        Some(trials) if trials.failed > 0 => Some(trials.to_string()),
        _ => None,
    }
}

/// Lists the first few items, and folds the rest away behind a click. One item alone is not folded.
pub fn foldable_list(items: &[String]) -> String {
    if items.len() <= UNFOLDED_ITEMS + 1 {
        return items.join(", ");
    }
    let (visible, folded) = items.split_at(UNFOLDED_ITEMS);
    format!(
        "{}<details><summary>{} more</summary>{}</details>",
        visible.join(", "),
        folded.len(),
        folded.join(", ")
    )
}
