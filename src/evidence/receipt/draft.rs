//! Builds a receipt in memory, scans it for secrets one last time, and writes it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::file_names::{PathSet, produced_path, safe_path};
use super::folder::{MAKE_WRITABLE, ReceiptFolder, ReceiptToWrite};
use super::format::{RECEIPT_FILE, REPORT_FILE, Receipt, Withheld};
use super::ids::digest;
use crate::lanes::ProducedFile;
use crate::redact::{Redacted, Redactor};
use crate::support::console;
use crate::support::error::{Error, ErrorContext, Remedy, Result};

/// A receipt and its files, in memory.
#[derive(Debug)]
pub struct ReceiptDraft {
    pub receipt: Receipt,
    files: BTreeMap<String, Redacted<Vec<u8>>>,
    paths: PathSet,
    /// The path in the receipt of each produced file, and where it is now.
    produced: Vec<(String, PathBuf)>,
}

impl ReceiptDraft {
    pub fn new(receipt: Receipt) -> Self {
        Self {
            receipt,
            files: BTreeMap::new(),
            paths: PathSet::default(),
            produced: Vec::new(),
        }
    }

    /// Adds a file under a free path close to `path`, and returns that path.
    pub fn add(&mut self, path: &Redacted<String>, content: Redacted<Vec<u8>>) -> String {
        let wanted = safe_path(path);
        let mut path = wanted.clone();
        // Two paths may have differed only in what was masked or replaced. The second
        // `files/a` then becomes `files-2/a`.
        let mut copy = 1;
        while self.paths.collides(&path) {
            copy += 1;
            path = wanted.replacen('/', &format!("-{copy}/"), 1);
        }
        self.receipt.files.insert(path.clone(), digest(&content));
        self.paths.insert(&path);
        self.files.insert(path.clone(), content);
        path
    }

    /// Has the receipt hold a file that it lists as produced, and that has been searched for secrets.
    pub fn add_produced(&mut self, file: &ProducedFile, source: PathBuf) {
        self.produced.push((produced_path(file), source));
    }

    /// Moves a trial's steps and files into this draft, marked with the trial's number. Returns the
    /// rest of the trial's receipt.
    pub fn add_trial(&mut self, number: usize, trial: Self, redactor: &Redactor) -> Receipt {
        for (path, content) in trial.files {
            self.add(&redactor.composed(&path_in_trial(&path, number)), content);
        }
        let mut rest = trial.receipt;
        for mut step in rest.steps.drain(..) {
            for file in step.logs.iter_mut().chain(&mut step.snapshots) {
                file.path = path_in_trial(&file.path, number);
            }
            step.name = redactor.composed(&name_in_trial(&step.name, number));
            step.trial = Some(number);
            self.receipt.steps.push(step);
        }
        for mut withheld in rest.withheld.drain(..) {
            let path = if withheld.path.starts_with("steps/") {
                path_in_trial(&withheld.path, number)
            } else {
                name_in_trial(&withheld.path, number)
            };
            withheld.path = redactor.composed(&path);
            self.receipt.withheld.push(withheld);
        }
        for (name, count) in &rest.masked {
            *self.receipt.masked.entry(name.clone()).or_default() += count;
        }
        if let Some(reason) = &mut rest.reason
            && let Some(step) = &mut reason.step
        {
            *step = redactor.composed(&name_in_trial(step, number));
        }
        rest
    }

    pub fn content(&self, path: &str) -> Option<&[u8]> {
        self.files.get(path).map(|content| content.as_slice())
    }

    /// Notes in the receipt that something was left out of it.
    pub fn withhold(&mut self, path: Redacted<String>, reason: Redacted<String>) {
        self.receipt.withheld.push(Withheld {
            path,
            reason,
            sha256: None,
        });
    }

    /// Scans everything once more, adds the page that `render_report` makes, and writes the
    /// receipt's folder. A file in which a secret is still readable is withheld.
    pub fn publish(
        mut self,
        folder: &ReceiptFolder,
        redactor: &Redactor,
        render_report: impl FnOnce(&Self) -> Result<String>,
    ) -> Result<(Receipt, PathBuf)> {
        self.receipt = serde_json::from_str(&redactor.json(&self.receipt)?)
            .or_internal(|| format!("a secret's value is part of {RECEIPT_FILE} itself"))
            .remedy("give that secret a longer, random value")?;
        for path in self.paths() {
            self.withhold_if_leaking(&path, redactor);
        }
        let page = redactor.composed(&render_report(&self)?);
        self.add(&Redacted::fixed(REPORT_FILE), page.into());
        self.withhold_if_leaking(REPORT_FILE, redactor);

        let written = self.write(folder, redactor).or_else(|error| {
            // The outcome matters more than its evidence.
            console::warn(format!("{}; its files are left out", error.message()));
            self.write_without_files(folder, redactor)
        });
        match written {
            Ok(path) => Ok((self.receipt, path)),
            Err(error) => {
                let Receipt { lane, outcome, .. } = &self.receipt;
                Err(error.at(format!("{lane} ended as {outcome}, and has no receipt")))
            }
        }
    }

    fn paths(&self) -> Vec<String> {
        self.files.keys().cloned().collect()
    }

    fn write(&self, folder: &ReceiptFolder, redactor: &Redactor) -> Result<PathBuf> {
        let json = redactor.json(&self.receipt)?;
        if let Some(name) = redactor.find_secret(json.as_bytes()) {
            let error = Error::internal(format!("{name} is still readable in the receipt"));
            return Err(error.remedy("keep the value out of step names, variables and captures"));
        }
        let files: Vec<_> = self
            .files
            .iter()
            .map(|(path, content)| (path.as_str(), content.as_slice()))
            .collect();
        let name = self.receipt.folder_name();
        let contents = ReceiptToWrite {
            id: &self.receipt.id,
            folder_name: &name,
            json: json.as_bytes(),
            files: &files,
            produced: &self.produced,
        };
        folder
            .add(&contents)
            .or_internal(|| format!("cannot write {}", folder.path().join(&name).display()))
            .remedy(MAKE_WRITABLE)
    }

    fn write_without_files(
        &mut self,
        folder: &ReceiptFolder,
        redactor: &Redactor,
    ) -> Result<PathBuf> {
        folder.free_reserve();
        self.produced.clear();
        for path in self.paths() {
            self.withhold_file(&path, "it could not be written to the disk", redactor);
        }
        self.write(folder, redactor)
    }

    fn withhold_if_leaking(&mut self, path: &str, redactor: &Redactor) {
        if let Some(content) = self.content(path)
            && let Some(name) = redactor.find_secret(content)
        {
            let reason = format!("the last scan still found {name} in it");
            self.withhold_file(path, &reason, redactor);
        }
    }

    /// Removes a file and every mention of it, and notes why.
    fn withhold_file(&mut self, path: &str, reason: &str, redactor: &Redactor) {
        self.files.remove(path);
        self.paths.remove(path);
        self.receipt.files.remove(path);
        for step in &mut self.receipt.steps {
            step.logs.retain(|log| log.path != path);
            step.snapshots.retain(|snapshot| snapshot.path != path);
        }
        self.withhold(redactor.composed(path), redactor.composed(reason));
    }
}

/// Turns `steps/a` into `steps/trial-2/a`.
fn path_in_trial(path: &str, number: usize) -> String {
    path.replacen('/', &format!("/trial-{number}/"), 1)
}

fn name_in_trial(name: &str, number: usize) -> String {
    format!("{name} (trial {number})")
}
