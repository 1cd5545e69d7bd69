//! The text of the matrix's cells, and the legend for the signs that they used.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::ranges::{Point, ranges};
use super::record::result;
use crate::config::Track;
use crate::evidence::record::Record;
use crate::lanes::Lane;
use crate::regions::visible::as_cell;
use crate::support::error::Result;
use crate::support::markdown::text;
use crate::targets::results::OnVersion;
use crate::targets::status::Status;
use crate::targets::view::View;

/// Closed, since MDX takes no other.
pub const LINE_BREAK: &str = "<br />";
const LATER: &str = "†";
/// More items than this on one line are folded away.
const OPEN_ITEMS: usize = 6;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Sign {
    Later,
    Version,
    Range(&'static str),
    Stale(String),
    Untrusted(String),
}

pub struct Cells<'v> {
    view: &'v View<'v>,
    /// The signs in use, and whether a legend has explained each.
    signs: RefCell<BTreeMap<Sign, bool>>,
}

impl<'v> Cells<'v> {
    pub fn new(view: &'v View<'v>) -> Self {
        Self {
            view,
            signs: RefCell::default(),
        }
    }

    /// A status in the target's words.
    pub fn label(&self, lane: &Lane, record: Option<&Record>, status: Status) -> Result<String> {
        // A retired lane lacks the variables that a word may read.
        let word = match self.view.word(lane, record, status) {
            Err(_) if lane.steps.is_empty() && !lane.is_checklist() => None,
            word => word?,
        };
        let label = match word {
            Some(word) => as_cell(&word),
            None if status == Status::Missing => status.word().to_owned(),
            None => format!("{} {}", status.sign(), status.word_for(record)),
        };
        if status == Status::Stale {
            self.note(Sign::Stale(label.clone()));
        }
        if status == Status::Untrusted {
            self.note(Sign::Untrusted(label.clone()));
        }
        Ok(label)
    }

    /// For a line that stands for several records.
    fn plain_label(&self, lane: &Lane, record: &Record, status: Status) -> Result<String> {
        self.label(
            lane,
            Some(record).filter(|_| self.view.has_word(status)),
            status,
        )
    }

    /// The same, with a record's reason and witnesses.
    pub fn result(&self, lane: &Lane, record: Option<&Record>, status: Status) -> Result<String> {
        match record.filter(|record| status == record.outcome.into() && !self.view.has_word(status))
        {
            Some(record) => Ok(as_cell(&result(record))),
            None => self.label(lane, record, status),
        }
    }

    /// Marks what was learned after a release.
    pub fn dated(&self, cell: String, is_later: bool) -> String {
        if !is_later {
            return cell;
        }
        self.note(Sign::Later);
        cell + LATER
    }

    /// A line for each outcome, with its versions, newest first.
    pub fn versions(
        &self,
        lane: &Lane,
        results: &[OnVersion],
        is_later: impl Fn(&OnVersion) -> bool,
    ) -> Result<Vec<String>> {
        let Some((_, track)) = lane.tracked.first() else {
            return Ok(Vec::new());
        };
        // A range runs along the first tool, while the others stay the same.
        let mut results = Vec::from_iter(results);
        results.sort_by_key(|on| (on.versions.get(1..), on.versions.first()));
        let points: Vec<_> = results
            .iter()
            .map(|on| Point {
                version: on.versions.first().and_then(Option::as_ref),
                kind: (
                    on.record.outcome,
                    is_later(on),
                    on.versions.get(1..),
                    on.record
                        .trials
                        .as_ref()
                        .filter(|it| it.failed > 0)
                        .map(ToString::to_string),
                ),
            })
            .collect();
        let mut lines = BTreeMap::new();
        if !results.is_empty() {
            self.note(Sign::Version);
        }
        for range in ranges(&points, *track).into_iter().rev() {
            let oldest = results[range.start];
            let newest = results[range.end - 1];
            let mut item = text(&newest.printed.join(" / "));
            if let Some(from) = oldest.printed.first().filter(|_| range.len() > 1) {
                item = format!("{}–{item}", text(from));
                self.note(Sign::Range(match track {
                    Track::Major => "major",
                    Track::Minor => "minor",
                    Track::Patch => "patch",
                }));
            }
            item.extend(
                newest
                    .record
                    .trials
                    .iter()
                    .filter(|it| it.failed > 0)
                    .map(|it| format!(" ({it})")),
            );
            let (_, items) = lines
                .entry(Status::from(newest.record.outcome))
                .or_insert((newest.record, Vec::new()));
            items.push(self.dated(item, is_later(newest)));
        }
        let line = |(status, (record, items)): (_, (_, Vec<_>))| {
            Ok(format!(
                "{}: {}",
                self.plain_label(lane, record, status)?,
                listed(&items)
            ))
        };
        lines.into_iter().map(line).collect()
    }

    fn note(&self, sign: Sign) {
        self.signs.borrow_mut().entry(sign).or_default();
    }

    /// Explains the signs that no earlier legend has.
    pub fn legend(&self) -> Option<String> {
        let mut sentences = Vec::new();
        let mut levels = Vec::new();
        let mut signs = self.signs.borrow_mut();
        for (sign, is_explained) in signs.iter_mut().filter(|(_, is_explained)| !**is_explained) {
            *is_explained = true;
            match sign {
                Sign::Later => sentences.push(format!("{LATER} Learned after the release.")),
                Sign::Range(level) => levels.push(*level),
                Sign::Version => {
                    sentences.push("A version that is not listed has no result.".to_owned())
                }
                Sign::Stale(label) => {
                    sentences.push(format!("{label}: the content has changed since it ran."))
                }
                Sign::Untrusted(label) => sentences.push(format!(
                    "{label}: its result is not signed as the gate demands."
                )),
            }
        }
        if !levels.is_empty() {
            sentences.push(format!(
                "A range has that result on each {} version in it.",
                levels.join(" or ")
            ));
        }
        (!sentences.is_empty()).then(|| sentences.join(" ") + "\n")
    }
}

/// The first few items, and the rest behind a click.
pub fn listed(items: &[String]) -> String {
    match items
        .split_at_checked(OPEN_ITEMS)
        .filter(|(_, rest)| rest.len() > 1)
    {
        Some((open, rest)) => format!(
            "{}<details><summary>{} more</summary>{}</details>",
            open.join(", "),
            rest.len(),
            rest.join(", ")
        ),
        None => items.join(", "),
    }
}
