//! Says whether a result tested the very files that the lanes it needs stand for.

use std::collections::{BTreeSet, HashSet};

use super::format::Record;
use crate::evidence::receipt::Outcome;
use crate::evidence::trust::RecordingStage;
use crate::lanes::ProducedFile;

/// The files that the results of one lane must have tested.
#[derive(Debug, Default)]
pub struct WantedFiles {
    /// The files of the producers' standing passes.
    pub recorded: ProducersFiles,
    /// The files of the passes that will stand once the results at hand are recorded.
    pub upcoming: ProducersFiles,
    /// The receipt ids of the lane's results that are not recorded yet. They are held against
    /// `upcoming`, since they will be recorded together with those passes.
    pub waiting: HashSet<String>,
}

/// The files of one pass of each producer.
#[derive(Debug, Default)]
pub struct ProducersFiles {
    producers: Vec<String>,
    /// The name and the SHA-256 of each file.
    files: BTreeSet<(String, String)>,
    producer_without_pass: Option<String>,
}

impl ProducersFiles {
    pub fn add(&mut self, producer: &str, pass: Option<&Record>) {
        self.producers.push(producer.to_owned());
        match pass {
            Some(pass) => self.files.extend(pass.produced.iter().map(name_and_digest)),
            None => self.producer_without_pass = Some(producer.to_owned()),
        }
    }
}

impl WantedFiles {
    /// Why the result does not count for the wanted files, if it does not.
    pub fn objection(&self, record: &Record) -> Option<String> {
        // A waiver, or an attempt that never got the files, speaks of any.
        let is_of_no_files = record.needed.is_empty() && record.outcome != Outcome::Pass;
        // A job has only the receipts of the lanes that it needs, and not of their producers.
        if is_of_no_files || matches!(record.signatures.stage, RecordingStage::OfThisRun) {
            return None;
        }
        let wanted = if self.waiting.contains(&record.receipt.id) {
            &self.upcoming
        } else {
            &self.recorded
        };
        if let Some(producer) = &wanted.producer_without_pass {
            return Some(format!(
                "it tested files of {producer}, which has no fresh pass"
            ));
        }
        let tested: BTreeSet<_> = record.needed.iter().map(name_and_digest).collect();
        let (name, _) = wanted.files.symmetric_difference(&tested).next()?;
        Some(format!(
            "{} has produced other files than it tested: {name}",
            wanted.producers.join(" or ")
        ))
    }
}

fn name_and_digest(file: &ProducedFile) -> (String, String) {
    (file.name.to_string(), file.sha256.clone())
}
