//! Brings the working tree up to date with new records, or says what that would change.

use std::fs::File;
use std::path::PathBuf;

use super::edits::{self, FileEdits};
use super::regenerate::regenerate;
use super::render::TargetRenderer;
use crate::config::{OWN_FOLDERS, RECORDS_FOLDER};
use crate::evidence::record::{Admitted, FingerprintPair, Record, Records, Seal, prove_pairs};
use crate::evidence::trust::SignatureIndex;
use crate::fingerprint::Project;
use crate::support::console;
use crate::support::error::{Error, ErrorContext, Remedy, Result};
use crate::sys::git::Repo;

/// A `.gitignore` that overrides the repository's rules within one of pretag's folders.
const IGNORE_NOTHING: &str =
    "# All that pretag keeps here belongs in git, whatever else is ignored.\n!*\n.*\n!.gitignore\n";

/// What recording did, or would do.
#[derive(Default)]
pub struct RecordingUpdate {
    /// The records that were not there yet.
    pub added: Vec<Record>,
    /// Every changed file, records included.
    pub files: Vec<String>,
    /// The changes as a unified diff. It is filled only when nothing is written.
    pub diff: String,
    /// The errors of the receipts and targets that were left out.
    pub refused: Vec<Error>,
}

impl RecordingUpdate {
    /// Stores the records and the seal in the working tree, and renders the targets. Unless
    /// `writes` is set, it only collects the diff.
    pub fn record_in_work_tree(
        project: &Project,
        admitted: &[Admitted],
        seal: Option<&Seal>,
        writes: bool,
    ) -> Result<Self> {
        let mut update = Self::default();
        let stored = read_stored(project);
        // Records are written first, so that no later failure can lose one.
        let mut new_files =
            update.add_records(admitted, |path| edits::read_editable_file(project, path));
        update.apply(project, &new_files, writes)?;
        if writes {
            update.unignore(project, RECORDS_FOLDER)?;
        }
        let (mut records, mut pairs, mut seals) = match stored {
            Ok(stored) => stored,
            Err(error) => {
                update.refused.push(error);
                return Ok(update);
            }
        };
        records.extend(update.added.iter().cloned());
        records.attach(&signatures_in(&new_files));

        // A seal must not name a record that could not be stored.
        if update.refused.is_empty()
            && let Some(seal) = seal
        {
            let seal_file = Self::add_seal(project, seal, &mut seals)?;
            update.apply(project, &seal_file, writes)?;
            new_files.extend(seal_file);
        }
        let pair_files = Self::add_pairs(project, &records, &mut pairs, &project.repo);
        update.apply(project, &pair_files, writes)?;
        new_files.extend(pair_files);
        for folder in OWN_FOLDERS {
            if writes && folder != RECORDS_FOLDER {
                update.unignore(project, folder)?;
            }
        }

        let renderer = TargetRenderer::new(project, &records, &pairs, &seals);
        let pages = update.render(
            project,
            &renderer,
            |path| edits::read_editable_file(project, path),
            &new_files,
        );
        update.apply(project, &pages, writes)?;
        Ok(update)
    }

    /// Returns the targets' files that differ from what `read` gives, and what the generator makes
    /// of them. `earlier` holds the edits by which `read` differs from the project's own files.
    pub fn render(
        &mut self,
        project: &Project,
        renderer: &TargetRenderer,
        read: impl Fn(&str) -> Result<Option<Vec<u8>>>,
        earlier: &FileEdits,
    ) -> FileEdits {
        let (mut pages, refused) = renderer.edits(read);
        self.refused.extend(refused);
        match regenerate(project, earlier.iter().chain(&pages)) {
            Ok(generated) => pages.extend(generated),
            Err(error) => self.refused.push(error),
        }
        pages
    }

    /// Returns the files of the records and signatures that `read` does not have yet. Neither is
    /// ever rewritten.
    pub fn add_records<'a>(
        &mut self,
        admitted: impl IntoIterator<Item = &'a Admitted>,
        read: impl Fn(&str) -> Result<Option<Vec<u8>>>,
    ) -> FileEdits {
        let mut files = FileEdits::new();
        for new in admitted {
            if let Err(error) = self.add_record(new, &mut files, &read) {
                self.refused.push(error);
            }
        }
        files
    }

    fn add_record(
        &mut self,
        new: &Admitted,
        files: &mut FileEdits,
        read: impl Fn(&str) -> Result<Option<Vec<u8>>>,
    ) -> Result<()> {
        let record = &new.record;
        let path = record.path();
        let existing = match files.get(&path) {
            Some(content) => content.clone(),
            None => read(&path)?,
        };
        let Some(existing) = existing else {
            files.insert(path, Some(record.file.to_vec()));
            self.added.push(record.clone());
            self.add_signatures(record, files, read);
            return Ok(());
        };
        let existing = Record::parse(&path, &existing)?;
        // A signature holds only for the very bytes that were signed.
        if existing.sha256() == record.sha256() {
            self.add_signatures(record, files, read);
        } else if existing.receipt.sha256 != record.receipt.sha256 {
            return Err(Error::usage(format!(
                "differs from the receipt that {path} was taken from"
            ))
            .at(&new.place)
            .remedy("delete the one that was edited"));
        }
        Ok(())
    }

    fn add_signatures(
        &mut self,
        record: &Record,
        files: &mut FileEdits,
        read: impl Fn(&str) -> Result<Option<Vec<u8>>>,
    ) {
        for signature in record.signatures.all_files() {
            if files.contains_key(&signature.path) {
                continue;
            }
            match read(&signature.path) {
                Ok(None) => {
                    files.insert(signature.path.clone(), Some(signature.content.to_vec()));
                }
                Ok(Some(_)) => {}
                Err(error) => self.refused.push(error),
            }
        }
    }

    /// Puts the seal into `seals`, and returns its file unless that is there already. The caller
    /// decides whether an earlier seal of the same commit may be replaced.
    pub fn add_seal(project: &Project, seal: &Seal, seals: &mut Vec<Seal>) -> Result<FileEdits> {
        if let Some(existing) = seals.iter().find(|existing| existing.tag == seal.tag) {
            existing.check_same_commit(&seal.commit)?;
            if existing == seal {
                return Ok(FileEdits::new());
            }
        }
        let json = project.redactor().json(seal)?.into_inner().into_bytes();
        seals.retain(|existing| existing.tag != seal.tag);
        seals.push(Seal::parse(&seal.path(), &json)?);
        Seal::sort(seals);
        Ok(FileEdits::from([(seal.path(), Some(json))]))
    }

    /// Adds the pairs that `history` proves to `pairs`, and returns their files.
    pub fn add_pairs(
        project: &Project,
        records: &Records,
        pairs: &mut Vec<FingerprintPair>,
        history: &Repo,
    ) -> FileEdits {
        // Records are still stored when the fingerprints cannot be computed; `check` reports that.
        let Ok(mut fingerprints) = project.fingerprints() else {
            return FileEdits::new();
        };
        let proved = prove_pairs(project, &mut fingerprints, records.all(), pairs, history);
        let files = proved
            .iter()
            .map(|pair| (pair.path(), Some(pair.to_json())))
            .collect();
        pairs.extend(proved);
        files
    }

    /// Makes git stop ignoring the files in one of pretag's folders, or warns if that fails. A
    /// pattern such as `coverage*` would otherwise keep one lane's records out of every commit.
    fn unignore(&mut self, project: &Project, folder: &str) -> Result<()> {
        let repo = &project.repo;
        if !repo.root().join(folder).exists() || first_ignored_file(repo, folder)?.is_none() {
            return Ok(());
        }
        let gitignore = format!("{folder}/.gitignore");
        if edits::read_editable_file(project, &gitignore)?.is_none() {
            let file = FileEdits::from([(gitignore, Some(IGNORE_NOTHING.into()))]);
            let writes = true;
            self.apply(project, &file, writes)?;
        }
        if let Some(path) = first_ignored_file(repo, folder)? {
            console::warn(format!(
                "git ignores {folder}, so it cannot be committed; run `git add --force {folder}`, or remove the rule that `git check-ignore -v {path}` names"
            ));
        }
        Ok(())
    }

    /// Writes the files that differ, or adds them to the diff if `writes` is not set.
    fn apply(&mut self, project: &Project, files: &FileEdits, writes: bool) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let draft = draft_path(&project.repo)?;
        for (path, new) in files {
            let old = edits::read_editable_file(project, path)?;
            if old == *new {
                continue;
            }
            if !writes {
                self.diff += &edits::diff(path, old.as_deref(), new.as_deref());
            } else if let Err(error) = edits::write(project, &draft, path, new.as_deref()) {
                self.added.retain(|record| record.path() != *path);
                self.refused.push(error);
                continue;
            }
            self.files.push(path.clone());
        }
        Ok(())
    }
}

fn read_stored(project: &Project) -> Result<(Records, Vec<FingerprintPair>, Vec<Seal>)> {
    Ok((
        Records::read(project)?,
        FingerprintPair::read(project)?,
        Seal::read(project)?,
    ))
}

/// Finds a file in the folder that git ignores. Hidden files, such as `.DS_Store`, do not count.
fn first_ignored_file(repo: &Repo, folder: &str) -> Result<Option<String>> {
    let ignored = repo.ignored_in(folder)?;
    Ok(ignored.into_iter().find(|path| {
        let name = path.rsplit('/').next().unwrap_or_default();
        !name.starts_with('.')
    }))
}

/// Returns the signatures among these files.
pub fn signatures_in(files: &FileEdits) -> SignatureIndex {
    files
        .iter()
        .filter(|(path, _)| Record::is_signature_path(path))
        .filter_map(|(path, content)| Some((path.clone(), content.clone()?)))
        .collect()
}

/// Takes the repository's recording lock, which is held until the returned file is closed. Two
/// commands that rendered at once would each miss the other's records.
pub fn lock_recording(repo: &Repo) -> Result<File> {
    let path = repo.git_folder()?.join("pretag-record.lock");
    File::create(&path)
        .and_then(|file| file.lock().map(|()| file))
        .or_internal(|| format!("cannot lock {}", path.display()))
        .remedy("check the folder's permissions")
}

/// Where the holder of the recording lock writes a file before it moves it into place. If the
/// command dies there, it leaves nothing that git would commit.
pub fn draft_path(repo: &Repo) -> Result<PathBuf> {
    Ok(repo.git_folder()?.join("pretag-record.draft"))
}
