//! Brings the working tree up to date with new records, or says what that would change.

use std::fs::File;

use super::regenerate::regenerate;
use super::{Edits, Renderer, edits};
use crate::config::{OWN_FOLDERS, RECORDS_FOLDER};
use crate::evidence::record::{Admitted, Pair, Record, Records, Seal, prove};
use crate::evidence::trust::Signatures;
use crate::fingerprint::Project;
use crate::support::console;
use crate::support::error::{Cause, Error, Remedy, Result};
use crate::sys::git::Repo;

/// What recording did, or would do.
#[derive(Default)]
pub struct Update {
    /// The records that were not there yet.
    pub added: Vec<Record>,
    /// Every changed file, records included.
    pub files: Vec<String>,
    /// Only when nothing is written.
    pub diff: String,
    /// Receipts and targets that were left out.
    pub refused: Vec<Error>,
}

impl Update {
    pub fn of_work_tree(
        project: &Project,
        admitted: &[Admitted],
        seal: Option<&Seal>,
        writes: bool,
    ) -> Result<Self> {
        let mut update = Self::default();
        let read = |path: &str| edits::read(project, path);
        let stored = Records::read(project)
            .and_then(|all| Ok((all, Pair::read(project)?, Seal::read(project)?)));
        let mut new = update.add_records(admitted, read);
        // Records go first, so that no later failure can lose one.
        update.apply(project, &new, writes)?;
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
        records.attach(&signatures_in(&new));
        // A seal must not name a record that could not be stored.
        if let Some(seal) = seal.filter(|_| update.refused.is_empty()) {
            let sealed = Self::add_seal(project, seal, &mut seals)?;
            update.apply(project, &sealed, writes)?;
            new.extend(sealed);
        }
        let proved = Self::add_pairs(project, &records, &mut pairs, &project.repo);
        update.apply(project, &proved, writes)?;
        new.extend(proved);
        for folder in OWN_FOLDERS
            .into_iter()
            .filter(|folder| writes && *folder != RECORDS_FOLDER)
        {
            update.unignore(project, folder)?;
        }
        let renderer = Renderer::new(project, &records, &pairs, &seals);
        let pages = update.render(project, &renderer, read, &new);
        update.apply(project, &pages, writes)?;
        Ok(update)
    }

    /// The targets that differ from what `read` gives, and what the generator makes of them.
    /// `earlier` is how `read` differs from the project's own files.
    pub fn render(
        &mut self,
        project: &Project,
        renderer: &Renderer,
        read: impl Fn(&str) -> Result<Option<Vec<u8>>>,
        earlier: &Edits,
    ) -> Edits {
        let (mut pages, refused) = renderer.edits(read);
        self.refused.extend(refused);
        match regenerate(project, earlier.iter().chain(&pages)) {
            Ok(generated) => pages.extend(generated),
            Err(error) => self.refused.push(error),
        }
        pages
    }

    /// The files of the records that `read` does not have yet. A record is never rewritten.
    pub fn add_records<'a>(
        &mut self,
        admitted: impl IntoIterator<Item = &'a Admitted>,
        read: impl Fn(&str) -> Result<Option<Vec<u8>>>,
    ) -> Edits {
        let mut files = Edits::new();
        for new in admitted {
            let path = new.record.path();
            let stored = files.get(&path).cloned().map_or_else(|| read(&path), Ok);
            let stored =
                stored.and_then(|json| json.map(|json| Record::parse(&path, &json)).transpose());
            match stored {
                Ok(None) => {
                    files.insert(path, Some(new.record.file.to_vec()));
                    self.added.push(new.record.clone());
                    self.add_signatures(&new.record, &mut files, &read);
                }
                Ok(Some(old)) if old.sha256() == new.record.sha256() => {
                    self.add_signatures(&new.record, &mut files, &read)
                }
                Ok(Some(old)) if old.receipt.sha256 == new.record.receipt.sha256 => {}
                Ok(Some(_)) => {
                    let altered = Error::usage(format!(
                        "differs from the receipt that {path} was taken from"
                    ));
                    self.refused.push(
                        altered
                            .at(&new.place)
                            .remedy("delete the one that was edited"),
                    );
                }
                Err(error) => self.refused.push(error),
            }
        }
        files
    }

    /// A signature is never rewritten either.
    fn add_signatures(
        &mut self,
        record: &Record,
        files: &mut Edits,
        read: impl Fn(&str) -> Result<Option<Vec<u8>>>,
    ) {
        for signature in record.vouchers.signatures() {
            if files.contains_key(&signature.path) {
                continue;
            }
            match read(&signature.path) {
                Ok(None) => {
                    drop(files.insert(signature.path.clone(), Some(signature.content.to_vec())))
                }
                Ok(Some(_)) => {}
                Err(error) => self.refused.push(error),
            }
        }
    }

    /// Adds the seal unless its tag has one, and returns its file. A seal is never rewritten.
    pub fn add_seal(project: &Project, seal: &Seal, seals: &mut Vec<Seal>) -> Result<Edits> {
        if let Some(old) = seals.iter().find(|old| old.tag == seal.tag) {
            return old.refuse_other(&seal.commit).map(|()| Edits::new());
        }
        let json = project.redactor().json(seal)?.into_inner().into_bytes();
        seals.push(Seal::parse(&seal.path(), &json)?);
        Seal::sort(seals);
        Ok(Edits::from([(seal.path(), Some(json))]))
    }

    /// Adds the pairs that `history` proves, and returns their files.
    pub fn add_pairs(
        project: &Project,
        records: &Records,
        pairs: &mut Vec<Pair>,
        history: &Repo,
    ) -> Edits {
        // A config without fingerprints costs no record; `check` reports it.
        let Ok(mut fingerprints) = project.fingerprints() else {
            return Edits::new();
        };
        let proved = prove(project, &mut fingerprints, records.all(), pairs, history);
        let files = (proved
            .iter()
            .map(|pair| (pair.path(), Some(pair.to_json()))))
        .collect();
        pairs.extend(proved);
        files
    }

    /// A pattern such as `coverage*` would keep one lane's records out of every commit.
    fn unignore(&mut self, project: &Project, folder: &str) -> Result<()> {
        let ignored = || {
            let is_litter = |path: &String| {
                path.rsplit('/')
                    .next()
                    .is_some_and(|name| name.starts_with('.'))
            };
            let all = project.repo.ignored_in(folder)?;
            Ok::<_, Error>(all.into_iter().find(|path| !is_litter(path)))
        };
        let exception = format!("{folder}/.gitignore");
        if !project.repo.root().join(folder).exists() || ignored()?.is_none() {
            return Ok(());
        }
        if edits::read(project, &exception)?.is_none() {
            let text = "# All that pretag keeps here belongs in git, whatever else is ignored.\n!*\n.*\n!.gitignore\n";
            self.apply(
                project,
                &Edits::from([(exception, Some(text.into()))]),
                true,
            )?;
        }
        if let Some(path) = ignored()? {
            console::warn(format!(
                "git ignores {folder}, so it cannot be committed; run `git add --force {folder}`, or remove the rule that `git check-ignore -v {path}` names"
            ));
        }
        Ok(())
    }

    fn apply(&mut self, project: &Project, files: &Edits, writes: bool) -> Result<()> {
        for (path, new) in files {
            let old = edits::read(project, path)?;
            let new = new.as_deref();
            if old.as_deref() == new {
                continue;
            }
            if !writes {
                self.diff += &edits::diff(path, old.as_deref(), new);
            } else if let Err(error) = edits::write(project, path, new) {
                self.added.retain(|record| record.path() != *path);
                self.refused.push(error);
                continue;
            }
            self.files.push(path.clone());
        }
        Ok(())
    }
}

/// The signatures among these files.
pub fn signatures_in(files: &Edits) -> Signatures {
    let files = files
        .iter()
        .filter(|(path, _)| Record::is_signature_path(path));
    files
        .filter_map(|(path, content)| Some((path.clone(), content.clone()?)))
        .collect()
}

/// Two commands that render at once would each miss the other's records. The turn lasts as long
/// as the file stays open.
pub fn wait_for_turn(repo: &Repo) -> Result<File> {
    let path = repo.git_folder()?.join("pretag-record.lock");
    let locked = File::create(&path).and_then(|file| file.lock().map(|()| file));
    locked
        .or_internal(|| format!("cannot lock {}", path.display()))
        .remedy("check the folder's permissions")
}
