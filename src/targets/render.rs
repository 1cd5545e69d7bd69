//! Works out what each target wants written, then applies that to a file's text. Never reads the clock.

use indexmap::IndexMap;

use super::change::{Change, changes};
use super::page::Page;
use super::releases::{Release, retired_lanes};
use super::source::Source;
use super::{Edits, edits, regenerate};
use crate::evidence::record::{Pair, Records, Seal};
use crate::fingerprint::Project;
use crate::support::error::{Cause, Error, Remedy, Result};

pub struct Renderer {
    /// What to do to each file, in the order of the targets.
    files: IndexMap<String, Vec<Change>>,
    /// Targets that could not be worked out. They cost none of the others.
    refused: Vec<Error>,
}

/// Tries every target on the project's files as if every lane had passed, and writes nothing.
pub fn validate(project: &Project) -> Result<()> {
    let renderer = Renderer::prepare(project, None, &[], &[])?;
    let refused = renderer.edits(|path| edits::read(project, path)).1;
    refused.into_iter().next().map_or(Ok(()), Err)?;
    let runbook = &project.runbook;
    let vars = project.vars()?;
    runbook.pull_request_title(&vars, "base")?;
    runbook.commit_message(&vars, "base", "results")?;
    regenerate::arguments(runbook, &vars).map(drop)
}

impl Renderer {
    pub fn new(project: &Project, records: &Records, pairs: &[Pair], seals: &[Seal]) -> Self {
        Self::prepare(project, Some(records), pairs, seals).unwrap_or_else(|error| Self {
            files: IndexMap::new(),
            refused: vec![error],
        })
    }

    fn prepare(
        project: &Project,
        records: Option<&Records>,
        pairs: &[Pair],
        seals: &[Seal],
    ) -> Result<Self> {
        let (mut files, mut refused) = (IndexMap::<_, Vec<_>>::new(), Vec::new());
        let retired = retired_lanes(&project.runbook, seals);
        let lanes = project.runbook.lanes.iter().chain(&retired);
        let releases = records.map(|records| Release::all(lanes, records, pairs, seals));
        let source = Source::new(
            project,
            records,
            pairs,
            releases.unwrap_or_default(),
            &retired,
        )?;
        for (index, target) in project
            .runbook
            .config
            .targets_or_default()
            .iter()
            .enumerate()
        {
            match changes(&source, index, target) {
                Ok(changes) => changes
                    .into_iter()
                    .for_each(|(file, change)| files.entry(file).or_default().push(change)),
                Err(error) => refused.push(error),
            }
        }
        records.map_or(Ok(()), |records| records.trust().trouble())?;
        Ok(Self { files, refused })
    }

    pub fn writes(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    /// The files that differ from what `read` gives, and every refusal.
    pub fn edits(&self, read: impl Fn(&str) -> Result<Option<Vec<u8>>>) -> (Edits, Vec<Error>) {
        let mut edits = Edits::new();
        let mut refused = self.refused.clone();
        for path in self.files.keys() {
            let edit = read(path).and_then(|old| {
                let new = Some(self.render(path, old.as_deref())?);
                Ok((new != old).then(|| (path.clone(), new)))
            });
            match edit {
                Ok(edit) => edits.extend(edit),
                Err(error) => refused.push(error),
            }
        }
        (edits, refused)
    }

    /// One refusal leaves the whole file as it is.
    pub fn render(&self, path: &str, content: Option<&[u8]>) -> Result<Vec<u8>> {
        let text = str::from_utf8(content.unwrap_or_default()).or_usage(|| path);
        let text = text.remedy("save the file as UTF-8")?;
        let (mark, text) = text.split_at(text.len() - text.trim_start_matches('\u{feff}').len());
        if text.contains('\0') || (text.contains('\r') && !text.contains('\n')) {
            let odd = Error::usage("not UTF-8 text with LF or CRLF line endings").at(path);
            return Err(odd.remedy("save the file that way"));
        }
        let mut page = Page {
            path,
            text: text.to_owned(),
        };
        for change in self.files.get(path).into_iter().flatten() {
            if content.is_none() && !change.creates_file() && page.text.is_empty() {
                let absent = Error::usage("this target's file does not exist").at(path);
                return Err(absent.remedy("create it, or correct `file`"));
            }
            change.apply(&mut page)?;
        }
        Ok(format!("{mark}{}", page.text).into_bytes())
    }
}
