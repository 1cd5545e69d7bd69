//! The report: one page that needs no network and runs no script.

use std::collections::BTreeMap;

use minijinja::Value;
use minijinja::value::Serde;
use serde::Serialize;

use super::captioned::CaptionedVerdict;
use super::files::{Files, address};
use super::preview::{Preview, Previews};
use super::review::{self, Review};
use super::rows::Rows;
use super::top::Top;
use super::{grid, markup};
use crate::evidence::receipt::{Draft, RECEIPT_FILE, REPORT_FILE, Receipt, StepReport};
use crate::support::error::Result;

/// The `report.html` of one receipt.
pub fn page(draft: &Draft) -> Result<String> {
    html(&Review::new([&draft.receipt], 0), None, Files::Own(draft))
}

/// Without a verdict, the page says that it covers only what ran.
pub fn html(review: &Review, verdict: Option<&CaptionedVerdict>, files: Files) -> Result<String> {
    let rows = Rows::new(review, verdict);
    // Failures come first, also for the room that files have on the page.
    let mut previews = Previews::new();
    let mut contents = BTreeMap::new();
    for receipt in rows.attempts().filter_map(|attempt| attempt.receipt()) {
        let key = format!("{} {}", receipt.lane, receipt.id);
        contents.insert(key, Contents::new(receipt, files, &mut previews)?);
    }
    let context = [
        ("top", Value::from(Serde(Top::new(review, verdict, &rows)))),
        ("gates", Value::from(Serde(grid::gates(&rows.lanes)))),
        ("lanes", Value::from(Serde(&rows.lanes))),
        ("others", Value::from(Serde(&rows.others))),
        ("contents", Value::from(Serde(contents))),
    ];
    markup::render("page.html", Value::from_pairs(context))
}

/// What a receipt has beyond its record.
#[derive(Serialize)]
struct Contents<'a> {
    /// The address of its `receipt.json`.
    address: Option<String>,
    /// One for each step.
    bars: Vec<Option<Bar>>,
    files: BTreeMap<&'a str, File<'a>>,
    /// The files that are no step's log or snapshot.
    collected: Vec<&'a str>,
}

#[derive(Serialize)]
struct File<'a> {
    path: &'a str,
    address: Option<String>,
    #[serde(flatten)]
    preview: Preview,
}

impl<'a> Contents<'a> {
    fn new(receipt: &'a Receipt, source: Files, previews: &mut Previews) -> Result<Self> {
        let folder = source.folder(receipt);
        let link = |path| folder.as_ref().map(|folder| address(folder, path));
        let mut files = BTreeMap::new();
        for path in receipt.files.keys().filter(|path| *path != REPORT_FILE) {
            let address = link(path);
            let preview = previews.of(&source.read(receipt, path)?);
            files.insert(
                &**path,
                File {
                    path,
                    address,
                    preview,
                },
            );
        }
        let steps = || receipt.steps.iter();
        let of_steps = || steps().flat_map(|step| step.logs.iter().chain(&step.snapshots));
        let paths = files.keys().copied();
        Ok(Self {
            address: link(RECEIPT_FILE),
            bars: steps().map(|step| Bar::new(receipt, step)).collect(),
            collected: paths
                .filter(|&path| of_steps().all(|file| file.path != path))
                .collect(),
            files,
        })
    }
}

/// A step's place on its lane's timeline, in percent.
#[derive(Serialize)]
struct Bar {
    left: u8,
    width: u8,
    duration: String,
}

impl Bar {
    fn new(receipt: &Receipt, step: &StepReport) -> Option<Self> {
        let started = step.started?;
        let finished = step.finished?;
        let whole = review::seconds(receipt.finished - receipt.started);
        let percent = |elapsed| (100.0 * review::seconds(elapsed) / whole).round() as u8;
        let left = percent(started - receipt.started).min(99);
        Some(Self {
            left,
            width: percent(finished - started).clamp(1, 100 - left),
            duration: review::duration(finished - started),
        })
    }
}
