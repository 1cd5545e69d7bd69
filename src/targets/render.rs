//! Works out what each target wants written, and then applies that to a file's text. Rendering
//! never reads the clock, so the same records always give the same pages.

use indexmap::IndexMap;

use super::change::{FileChange, target_changes};
use super::data::TargetData;
use super::edits::{self, FileEdits};
use super::page::Page;
use super::regenerate;
use super::retired::retired_lanes;
use crate::evidence::record::{FingerprintPair, Records, Seal};
use crate::fingerprint::Project;
use crate::support::error::{Error, ErrorContext, Remedy, Result};

/// The changes that all targets want, ready to be applied to any version of their files.
pub struct TargetRenderer {
    /// The changes to each file, in the order of the targets.
    changes_by_file: IndexMap<String, Vec<FileChange>>,
    /// The errors of the targets that could not be worked out. The other targets are still written.
    refused: Vec<Error>,
}

/// Tries every target on the project's files as if every lane had passed, and then the templates
/// of `[record]`. It writes nothing.
pub fn validate(project: &Project) -> Result<()> {
    let renderer = TargetRenderer::prepare(project, None, &[], &[])?;
    let (_, refused) = renderer.edits(|path| edits::read_editable_file(project, path));
    if let Some(error) = refused.into_iter().next() {
        return Err(error);
    }
    let runbook = &project.runbook;
    let vars = project.vars()?;
    runbook.pull_request_title(&vars, "base")?;
    runbook.commit_message(&vars, "base", "results")?;
    regenerate::command_line(runbook, &vars)?;
    Ok(())
}

impl TargetRenderer {
    /// Works out every target. Errors are kept for [`Self::edits`] to return.
    pub fn new(
        project: &Project,
        records: &Records,
        pairs: &[FingerprintPair],
        seals: &[Seal],
    ) -> Self {
        Self::prepare(project, Some(records), pairs, seals).unwrap_or_else(|error| Self {
            changes_by_file: IndexMap::new(),
            refused: vec![error],
        })
    }

    /// Without `records`, this prepares a rehearsal.
    fn prepare(
        project: &Project,
        records: Option<&Records>,
        pairs: &[FingerprintPair],
        seals: &[Seal],
    ) -> Result<Self> {
        let runbook = &project.runbook;
        let retired = retired_lanes(runbook, seals);
        let data = TargetData::new(project, records, pairs, seals, &retired)?;

        let mut changes_by_file: IndexMap<_, Vec<_>> = IndexMap::new();
        let mut refused = Vec::new();
        for (index, target) in runbook.config.targets_or_default().iter().enumerate() {
            match target_changes(&data, index, target) {
                Ok(changes) => {
                    for (file, change) in changes {
                        changes_by_file.entry(file).or_default().push(change);
                    }
                }
                Err(error) => refused.push(error),
            }
        }
        // If a signature could not be verified at all, the pages would wrongly say "untrusted".
        if let Some(records) = records {
            records.trust().check_no_error()?;
        }
        Ok(Self {
            changes_by_file,
            refused,
        })
    }

    /// Whether a target writes in this file.
    pub fn writes(&self, path: &str) -> bool {
        self.changes_by_file.contains_key(path)
    }

    /// Returns the files that differ from what `read` gives, and every refusal.
    pub fn edits(&self, read: impl Fn(&str) -> Result<Option<Vec<u8>>>) -> (FileEdits, Vec<Error>) {
        let mut edits = FileEdits::new();
        let mut refused = self.refused.clone();
        for path in self.changes_by_file.keys() {
            let old = match read(path) {
                Ok(old) => old,
                Err(error) => {
                    refused.push(error);
                    continue;
                }
            };
            match self.render(path, old.as_deref()) {
                Ok(new) if old.as_ref() == Some(&new) => {}
                Ok(new) => {
                    edits.insert(path.clone(), Some(new));
                }
                Err(error) => refused.push(error),
            }
        }
        (edits, refused)
    }

    /// Applies every change of one file to its `content`, which is `None` if it does not exist.
    /// One refusal fails the whole file.
    pub fn render(&self, path: &str, content: Option<&[u8]>) -> Result<Vec<u8>> {
        let whole_text = str::from_utf8(content.unwrap_or_default())
            .or_usage(|| path)
            .remedy("save the file as UTF-8")?;
        // The byte order mark is set aside, to be written back.
        let text = whole_text.trim_start_matches('\u{feff}');
        let byte_order_mark = &whole_text[..whole_text.len() - text.len()];
        if text.contains('\0') || (text.contains('\r') && !text.contains('\n')) {
            return Err(Error::usage("not UTF-8 text with LF or CRLF line endings")
                .at(path)
                .remedy("save the file that way"));
        }
        let mut page = Page {
            path,
            text: text.to_owned(),
        };
        for change in self.changes_by_file.get(path).into_iter().flatten() {
            let is_absent = content.is_none() && page.text.is_empty();
            if is_absent && !change.can_create_file() {
                return Err(Error::usage("this target's file does not exist")
                    .at(path)
                    .remedy("create it, or correct `file`"));
            }
            change.apply(&mut page)?;
        }
        Ok(format!("{byte_order_mark}{}", page.text).into_bytes())
    }
}
