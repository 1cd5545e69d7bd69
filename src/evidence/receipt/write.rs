//! A receipt in the making, and its last scan.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::folder::WRITABLE;
use super::{Folder, RECEIPT_FILE, REPORT_FILE, Receipt, Withheld, digest};
use crate::redact::{Redacted, Redactor};
use crate::support::console;
use crate::support::error::{Cause, Error, Remedy, Result};
use crate::support::files;

/// A receipt and its files, in memory.
#[derive(Debug)]
pub struct Draft {
    pub receipt: Receipt,
    files: BTreeMap<String, Redacted<Vec<u8>>>,
}

impl Draft {
    pub fn new(receipt: Receipt) -> Self {
        Self {
            receipt,
            files: BTreeMap::new(),
        }
    }

    /// Adds a file under a free name close to `path`, and returns that name.
    pub fn add(&mut self, path: &Redacted<String>, content: Redacted<Vec<u8>>) -> String {
        let wanted = safe_path(path);
        let mut path = wanted.clone();
        // Two names may differ only in what had to be masked or replaced.
        for copy in 2.. {
            if !self.files.keys().any(|other| collide(&path, other)) {
                break;
            }
            path = wanted.replacen('/', &format!("-{copy}/"), 1);
        }
        self.receipt.files.insert(path.clone(), digest(&content));
        self.files.insert(path.clone(), content);
        path
    }

    /// Takes over a trial's steps and files, under its number. Gives what else its receipt says.
    pub fn add_trial(&mut self, number: usize, trial: Self, redactor: &Redactor) -> Receipt {
        let moved = |path: &str| path.replacen('/', &format!("/trial-{number}/"), 1);
        let marked = |text: &str| redactor.composed(&format!("{text} (trial {number})"));
        for (path, content) in trial.files {
            self.add(&redactor.composed(&moved(&path)), content);
        }
        let own = &mut self.receipt;
        let mut rest = trial.receipt;
        for mut step in rest.steps.drain(..) {
            let files = step.logs.iter_mut().chain(&mut step.snapshots);
            files.for_each(|file| file.path = moved(&file.path));
            (step.name, step.trial) = (marked(&step.name), Some(number));
            own.steps.push(step);
        }
        for mut withheld in rest.withheld.drain(..) {
            withheld.path = if withheld.path.starts_with("steps/") {
                redactor.composed(&moved(&withheld.path))
            } else {
                marked(&withheld.path)
            };
            own.withheld.push(withheld);
        }
        for (name, count) in &rest.masked {
            *own.masked.entry(name.clone()).or_default() += count;
        }
        let step = rest.reason.iter_mut().flat_map(|reason| &mut reason.step);
        step.for_each(|name| *name = marked(name));
        rest
    }

    pub fn content(&self, path: &str) -> Option<&[u8]> {
        self.files.get(path).map(|content| content.as_slice())
    }

    pub fn withhold(&mut self, path: Redacted<String>, reason: Redacted<String>) {
        self.receipt.withheld.push(Withheld {
            path,
            reason,
            sha256: None,
        });
    }

    /// Scans everything once more, adds the page that `report` makes, and writes the folder.
    /// A file in which a secret is still readable is withheld.
    pub fn publish(
        mut self,
        folder: &Folder,
        redactor: &Redactor,
        report: impl FnOnce(&Self) -> Result<String>,
    ) -> Result<(Receipt, PathBuf)> {
        self.receipt = serde_json::from_str(&redactor.json(&self.receipt)?)
            .or_internal(|| format!("a secret's value is part of {RECEIPT_FILE} itself"))
            .remedy("give that secret a longer, random value")?;
        for path in self.files.keys().cloned().collect::<Vec<_>>() {
            self.scan(&path, redactor);
        }
        let page = redactor.composed(&report(&self)?);
        self.add(&Redacted::fixed(REPORT_FILE), page.into());
        self.scan(REPORT_FILE, redactor);

        let path = self.write(folder, redactor).or_else(|error| {
            // The outcome matters more than its evidence.
            console::warn(format!("{}; its files are left out", error.message()));
            folder.free_reserve();
            for path in self.files.keys().cloned().collect::<Vec<_>>() {
                self.remove(&path, "it could not be written to the disk", redactor);
            }
            self.write(folder, redactor)
        });
        let Receipt { lane, outcome, .. } = &self.receipt;
        let path = path.map_err(|error| {
            error.at(format!(
                "{lane} ended as {outcome}, which `check` cannot know"
            ))
        })?;
        Ok((self.receipt, path))
    }

    fn write(&self, folder: &Folder, redactor: &Redactor) -> Result<PathBuf> {
        let json = redactor.json(&self.receipt)?;
        if let Some(name) = redactor.find_secret(json.as_bytes()) {
            return Err(
                Error::internal(format!("{name} is still readable in the receipt"))
                    .remedy("keep the value out of step names, variables and captures"),
            );
        }
        let files = self
            .files
            .iter()
            .map(|(name, content)| (name.as_str(), content.as_slice()));
        let files: Vec<_> = files.chain([(RECEIPT_FILE, json.as_bytes())]).collect();
        let name = self.receipt.folder_name();
        let written = folder.add(&name, &files);
        written
            .or_internal(|| format!("cannot write {}", folder.path().join(name).display()))
            .remedy(WRITABLE)
    }

    fn scan(&mut self, path: &str, redactor: &Redactor) {
        let Some(name) = self
            .content(path)
            .and_then(|content| redactor.find_secret(content))
        else {
            return;
        };
        self.remove(
            path,
            &format!("the last scan still found {name} in it"),
            redactor,
        );
    }

    fn remove(&mut self, path: &str, reason: &str, redactor: &Redactor) {
        self.files.remove(path);
        self.receipt.files.remove(path);
        for step in &mut self.receipt.steps {
            step.logs.retain(|log| log.path != path);
            step.snapshots.retain(|snapshot| snapshot.path != path);
        }

        self.withhold(redactor.composed(path), redactor.composed(reason));
    }
}

impl Receipt {
    pub fn folder_name(&self) -> String {
        let lane = &self.lane[..self.lane.floor_char_boundary(60)];
        let name = format!(
            "{lane}-{}-{}",
            self.finished.format("%Y%m%dT%H%M%SZ"),
            self.id
        );
        safe_name(&name.replace('/', "-"))
    }
}

/// A relative path that upload-artifact accepts and does not pass over as hidden, and that every
/// system can hold.
pub fn safe_path(path: &str) -> String {
    let parts = path.split('/').filter(|part| !part.is_empty());
    parts.map(safe_name).collect::<Vec<_>>().join("/")
}

/// Whether two files cannot both be there, where the case of a name may not count.
fn collide(one: &str, other: &str) -> bool {
    let mut parts = one.split('/').zip(other.split('/'));
    match parts.find(|(one, other)| one != other) {
        None => true,
        Some((one, other)) if one.is_ascii() && other.is_ascii() => one.eq_ignore_ascii_case(other),
        Some((one, other)) => one.to_lowercase() == other.to_lowercase(),
    }
}

fn safe_name(name: &str) -> String {
    let name = name.replace(|c: char| c.is_control() || "\":<>*?|\\".contains(c), "_");
    let name = name
        .strip_prefix('.')
        .map_or(name.clone(), |rest| format!("_{rest}"));
    let name = &name[..name.floor_char_boundary(200)];
    // Windows takes these for devices, and drops a last dot or space.
    let before = if files::is_device(name) { "_" } else { "" };
    let after = if name.ends_with(['.', ' ']) { "_" } else { "" };
    format!("{before}{name}{after}")
}
