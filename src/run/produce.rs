//! Takes the files that a gate's `produces` names out of the trial's folders, unchanged or not at all.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::PathBuf;

use super::collect::publishable_path;
use super::launcher::Launcher;
use super::problem::Problem;
use super::visibility::AFTER_STEPS;
use crate::config::Glob;
use crate::evidence::produced::{ProducedStore, is_portable_name, stage_file};
use crate::evidence::receipt::{Outcome, PathSet, ReasonKind, ReceiptDraft, WorkflowRun};
use crate::expect::files::FoundFile;
use crate::lanes::{PRODUCED_GIB_LIMIT, ProducedFile, is_credential};
use crate::redact::{FileSearch, Redactor};
use crate::support::template::Syntax;
use crate::support::text::Sample;
use crate::support::{console, files};
use crate::sys::process::PrivateFolder;

/// The most files that one lane may produce.
const FILE_COUNT_LIMIT: usize = 500;

/// What has come of a trial's `produces`.
#[derive(Default)]
pub struct Production {
    /// Empty unless every file was taken.
    pub files: Vec<ProducedFile>,
    /// The folder that holds `files`, until the lane has passed and the store takes it.
    pub staged_set: Option<PrivateFolder>,
    /// The name of each file that was left out, with the reason.
    pub withheld: Vec<(String, String)>,
    pub problem: Option<Problem>,
}

impl Production {
    /// Call this once none of the trial's processes is left, and all of its secrets are known.
    pub fn take_from(launcher: &Launcher, store: &ProducedStore) -> Self {
        let mut taker = FileTaker {
            launcher,
            redactor: launcher.machine.redactor(),
            production: Self::default(),
        };
        let taken = taker.find_all().and_then(|paths| taker.stage(paths, store));
        taker.production.problem = taken.err();
        taker.production
    }
}

/// Moves the files of a pass into the store, and has its receipt hold them too. Any other attempt
/// has produced nothing.
pub fn keep_if_passed(staged_set: &PrivateFolder, draft: &mut ReceiptDraft, store: &ProducedStore) {
    if draft.receipt.outcome != Outcome::Pass {
        draft.receipt.produced.clear();
        return;
    }
    let lane = &draft.receipt.lane;
    let set = store.keep(lane, staged_set.path()).unwrap_or_else(|error| {
        console::warn(format!("{lane}: only its receipt keeps its files: {error}"));
        staged_set.path().to_owned()
    });
    for file in draft.receipt.produced.clone() {
        draft.add_produced(&file, ProducedStore::path_in(&set, &file));
    }
}

struct FileTaker<'a> {
    launcher: &'a Launcher<'a>,
    redactor: Redactor,
    production: Production,
}

impl FileTaker<'_> {
    /// Returns the real path of each file, by its name.
    fn find_all(&mut self) -> Result<BTreeMap<String, PathBuf>, Problem> {
        let mut paths = BTreeMap::new();
        let mut taken_names = PathSet::default();
        for pattern in &self.launcher.lane.settings.produces {
            for FoundFile { name, path } in self.find(pattern)? {
                let real_path = publishable_path(self.launcher, &path)
                    .map_err(|why| self.refuse(&name, &why))?;
                if paths.get(&name) == Some(&real_path) {
                    continue;
                }
                if *self.redactor.text(&name) != name {
                    return Err(self.refuse(&name, "its name holds a secret"));
                }
                if !is_portable_name(&name) || name.contains(char::REPLACEMENT_CHARACTER) {
                    return Err(self.refuse(&name, "not every system can hold a file of its name"));
                }
                if taken_names.collides(&name) {
                    return Err(self.refuse(&name, "another produced file has the same name"));
                }
                taken_names.insert(&name);
                paths.insert(name, real_path);
            }
        }
        check_limits(&paths)?;
        Ok(paths)
    }

    /// The files of this trial that one glob matches, each named from the glob's first wildcard on.
    fn find(&mut self, pattern: &str) -> Result<Vec<FoundFile>, Problem> {
        let launcher = self.launcher;
        let glob = Syntax::Glob
            .render(pattern, &launcher.variables.unmasked())
            .map_err(|cause| unsearchable(pattern, &cause))?;
        let mut found = launcher
            .roots()
            .find(&glob)
            .and_then(|matches| launcher.file_origin.sort(matches.files))
            .map_err(|error| unsearchable(pattern, &error.to_string()))?;
        if found.current.is_empty() {
            return Err(failure(if found.left_over.is_empty() {
                format!(
                    "`produces` matches no file: `{pattern}`; name files that the steps write, and a folder as `FOLDER/**`"
                )
            } else {
                format!(
                    "`produces` matches only files that are left over from an earlier run: `{pattern}`; have a step remove them first"
                )
            }));
        }
        if !found.left_over.is_empty() {
            console::warn(format!(
                "{}: `{pattern}` also matches files of an earlier run, which are not produced; its receipt lists them",
                launcher.lane.id
            ));
        }
        for file in found.left_over {
            let why = "it is left over from an earlier run, and so is not produced";
            self.production.withheld.push((file.name, why.to_owned()));
        }
        let glob = Glob::new(&glob).map_err(|cause| unsearchable(pattern, &cause))?;
        let folder_length = glob.prefix().rfind('/').map_or(0, |slash| slash + 1);
        for file in &mut found.current {
            file.name.drain(..folder_length);
        }
        Ok(found.current)
    }

    /// Copies the files, and then searches the copies, which nothing else can change.
    fn stage(
        &mut self,
        paths: BTreeMap<String, PathBuf>,
        store: &ProducedStore,
    ) -> Result<(), Problem> {
        let launcher = self.launcher;
        if launcher.visibility().may_hold_unknown_secret(AFTER_STEPS) {
            return Err(Problem::environment(
                "the produced files are withheld, since they may hold a secret that pretag could not learn",
            ));
        }
        let set = store
            .staging_area()
            .and_then(|area| launcher.machine.janitor.create_folder(&area))
            .map_err(cannot_keep)?;
        let mut produced = Vec::new();
        for (name, path) in paths {
            if let Some(cancelled) = launcher.machine.cancel.reason_to_stop() {
                return Err(cancelled.into());
            }
            let staged = stage_file(&path, &name, set.path()).map_err(cannot_keep)?;
            let search = File::open(&staged.path)
                .and_then(|mut file| self.redactor.search_file(&mut file, set.path()))
                .map_err(cannot_keep)?;
            if let Some(why) = self.objection_to(search) {
                return Err(self.refuse(&name, &why));
            }
            let executable = files::mode(&path.metadata().map_err(cannot_keep)?) & 0o100 != 0;
            if executable {
                files::make_executable(&staged.path).map_err(cannot_keep)?;
            }
            produced.push(ProducedFile {
                lane: launcher.lane.id.clone(),
                name: self.redactor.text(&name),
                sha256: staged.sha256,
                size: staged.size,
                executable,
                run_id: WorkflowRun::current(&self.redactor).map(|run| run.run_id),
            });
        }
        self.production.files = produced;
        self.production.staged_set = Some(set);
        Ok(())
    }

    fn objection_to(&self, search: FileSearch) -> Option<String> {
        if let Some(secret) = search.secret {
            return Some(format!("it holds {secret}; keep that out of the build"));
        }
        let unopened = search.unopened?;
        if !self.has_secrets() {
            return None;
        }
        Some(format!(
            "it holds {unopened}, which cannot be searched for this lane's secrets; use gzip or zip, or build it in a gate without secrets"
        ))
    }

    /// Whether the lane was given a secret, or has learnt one.
    fn has_secrets(&self) -> bool {
        let launcher = self.launcher;
        let settings = &launcher.lane.settings;
        let passes_credential = settings.pass_env.iter().any(|name| {
            let value = launcher.machine.parent_environment.get(name);
            value.is_some_and(|value| is_credential(name, value))
        });
        let mut captures = launcher.variables.captured.values();
        !settings.secrets.is_empty()
            || passes_credential
            || captures.any(|captured| captured.is_secret)
    }

    /// Withholds a file, and returns the problem that fails the lane.
    fn refuse(&mut self, name: &str, why: &str) -> Problem {
        let withheld = (name.to_owned(), why.to_owned());
        self.production.withheld.push(withheld);
        failure(format!("a produced file is withheld: {why}"))
            .with_sample(Sample::from_own_text(name))
    }
}

fn check_limits(paths: &BTreeMap<String, PathBuf>) -> Result<(), Problem> {
    if paths.len() > FILE_COUNT_LIMIT {
        return Err(failure(format!(
            "`produces` matches more than {FILE_COUNT_LIMIT} files; pack them into an archive"
        )));
    }
    let mut total_size = 0_u64;
    for (name, path) in paths {
        let metadata = path.metadata().map_err(cannot_keep)?;
        if !metadata.is_file() {
            let problem = failure("`produces` matches something that is not a regular file");
            return Err(problem.with_sample(Sample::from_own_text(name)));
        }
        total_size = total_size.saturating_add(metadata.len());
    }
    if total_size > PRODUCED_GIB_LIMIT << 30 {
        return Err(failure(format!(
            "`produces` matches more than {PRODUCED_GIB_LIMIT} GiB; divide the files among lanes"
        )));
    }
    Ok(())
}

fn failure(message: impl std::fmt::Display) -> Problem {
    Problem::new(ReasonKind::Expectation, message)
}

fn unsearchable(pattern: &str, cause: &str) -> Problem {
    failure(format!("`produces` cannot search `{pattern}`"))
        .with_sample(Sample::from_own_text(cause))
}

fn cannot_keep(error: io::Error) -> Problem {
    Problem::environment(format!(
        "cannot keep the produced files: {error}; free some space, or make git's folder writable"
    ))
}
