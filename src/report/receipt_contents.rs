//! What a page can show only if a result's receipt is at hand: its files and its steps' timeline.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use serde::Serialize;

use super::preview::{Preview, PreviewBudget};
use super::receipt_files::{ReceiptFiles, file_link};
use super::time::{format_duration, seconds};
use crate::evidence::receipt::{RECEIPT_FILE, REPORT_FILE, Receipt, StepReport};
use crate::support::error::Result;

/// What a receipt has beyond its record.
#[derive(Serialize)]
pub struct ReceiptContents<'a> {
    /// The link to its `receipt.json`.
    address: Option<String>,
    /// One entry for each step. A step that did not run has no bar.
    bars: Vec<Option<TimelineBar>>,
    /// Its files, by path.
    files: BTreeMap<&'a str, ShownFile<'a>>,
    /// The paths of the files that are no step's log or snapshot.
    collected: Vec<&'a str>,
}

#[derive(Serialize)]
struct ShownFile<'a> {
    path: &'a str,
    /// The link to the whole file.
    address: Option<String>,
    #[serde(flatten)]
    preview: Preview,
}

impl<'a> ReceiptContents<'a> {
    pub fn new(
        receipt: &'a Receipt,
        receipt_files: ReceiptFiles,
        budget: &mut PreviewBudget,
    ) -> Result<Self> {
        let folder = receipt_files.folder(receipt);
        let mut files = BTreeMap::new();
        for path in receipt.files.keys().filter(|path| *path != REPORT_FILE) {
            let file = ShownFile {
                path,
                address: folder.as_ref().map(|folder| file_link(folder, path)),
                preview: budget.preview(&receipt_files.read(receipt, path)?),
            };
            files.insert(path.as_str(), file);
        }
        Ok(Self {
            address: folder.map(|folder| file_link(&folder, RECEIPT_FILE)),
            bars: receipt
                .steps
                .iter()
                .map(|step| TimelineBar::new(receipt, step))
                .collect(),
            collected: files
                .keys()
                .copied()
                .filter(|path| !belongs_to_step(path, receipt))
                .collect(),
            files,
        })
    }
}

fn belongs_to_step(path: &str, receipt: &Receipt) -> bool {
    receipt
        .steps
        .iter()
        .flat_map(|step| step.logs.iter().chain(&step.snapshots))
        .any(|file| file.path == path)
}

/// A step's place on its lane's timeline, in percent of the lane's duration.
#[derive(Serialize)]
struct TimelineBar {
    left: u8,
    width: u8,
    duration: String,
}

impl TimelineBar {
    fn new(receipt: &Receipt, step: &StepReport) -> Option<Self> {
        let started = step.started?;
        let step_duration = step.finished? - started;
        let lane_duration = receipt.finished - receipt.started;
        // Even the shortest step, at the very end, gets a bar that can be seen.
        let left = percent(started - receipt.started, lane_duration).min(99);
        Some(Self {
            left,
            width: percent(step_duration, lane_duration).clamp(1, 100 - left),
            duration: format_duration(step_duration),
        })
    }
}

fn percent(part: TimeDelta, whole: TimeDelta) -> u8 {
    (100.0 * seconds(part) / seconds(whole)).round() as u8
}
