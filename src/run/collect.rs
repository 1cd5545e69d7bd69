//! Publishes the files that a gate's `collect` names, and lists those that must be withheld.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use super::launcher::Launcher;
use super::publisher::Publisher;
use crate::expect::{self, files::FoundFile};
use crate::support::files;
use crate::support::template::Syntax;
use crate::support::text::WHOLE_LIMIT;

/// The most bytes that one lane may collect.
const TOTAL_SIZE_LIMIT: u64 = 256 << 20;
/// The most files that one lane may collect.
const FILE_COUNT_LIMIT: usize = 2000;

/// Hands the publisher every file that the lane's `collect` patterns match.
pub fn collect_files(publisher: &mut Publisher, launcher: &Launcher) {
    let mut collector = FileCollector {
        launcher,
        paths: BTreeSet::new(),
        total_size: 0,
    };
    for pattern in &launcher.lane.settings.collect {
        if let Err(cause) = collector.collect_pattern(pattern, publisher) {
            publisher.withhold_unsearchable(pattern, &cause);
        }
    }
}

/// Keeps count of what has been collected, across all of a lane's patterns.
struct FileCollector<'a> {
    launcher: &'a Launcher<'a>,
    /// Every file that a pattern has matched so far.
    paths: BTreeSet<PathBuf>,
    total_size: u64,
}

impl FileCollector<'_> {
    /// The error says why the pattern cannot be searched.
    fn collect_pattern(&mut self, pattern: &str, publisher: &mut Publisher) -> Result<(), String> {
        let glob = Syntax::Glob.render(pattern, &self.launcher.variables.unmasked())?;
        let roots = self.launcher.roots();
        let matches = roots.find(&glob).map_err(|error| error.to_string())?;
        if matches.files.is_empty() && matches.unsearched.is_empty() {
            publisher.withhold(pattern, "no file matches");
        }
        for folder in &matches.unsearched {
            let name = self.published_name(folder);
            publisher.withhold_file(&name, pattern, "git's own data can hold credentials");
        }

        for (index, file) in matches.files.iter().enumerate() {
            if !self.paths.insert(file.path.clone()) {
                continue;
            }
            let name = self.published_name(file);
            // A name that the config does not spell out comes from the gate, and may be secret.
            let alias = if file.name == pattern {
                name.clone()
            } else {
                format!("{pattern} ({})", index + 1)
            };
            match self.read(&file.path) {
                Ok(content) => {
                    self.total_size += content.len() as u64;
                    publisher.add_file("files", &name, &alias, &content);
                }
                Err(why) => publisher.withhold_file(&name, &alias, &why),
            }
        }
        Ok(())
    }

    /// The file's path from the working folder, or else from the workspace or the repository.
    fn published_name(&self, file: &FoundFile) -> String {
        let workspace = &self.launcher.workspace;
        for base in [&workspace.workdir, &workspace.root, &workspace.repo] {
            if let Ok(relative) = file.path.strip_prefix(base) {
                return files::slashed(relative);
            }
        }
        file.name.clone()
    }

    /// Returns the file's content, or the reason to withhold it.
    fn read(&self, path: &Path) -> Result<Vec<u8>, String> {
        if self.paths.len() > FILE_COUNT_LIMIT || self.launcher.machine.cancel.is_out_of_time() {
            return Err(format!(
                "past the limit of {FILE_COUNT_LIMIT} files, or of the time left after a cancel"
            ));
        }
        let real_path = publishable_path(self.launcher, path)?;
        let text = expect::files::open(&real_path).map_err(unreadable)?;
        let room_left = TOTAL_SIZE_LIMIT - self.total_size;
        if text.len() > room_left.min(WHOLE_LIMIT) {
            return Err(format!(
                "past the limit of {} MiB for a file or {} MiB for a lane",
                WHOLE_LIMIT >> 20,
                TOTAL_SIZE_LIMIT >> 20
            ));
        }
        text.read(0..text.len()).map_err(unreadable)
    }
}

/// Returns the path with all links followed, or the reason to withhold a file that lies there.
pub fn publishable_path(launcher: &Launcher, path: &Path) -> Result<PathBuf, String> {
    let real_path = files::real(path).map_err(unreadable)?;
    let workspace = &launcher.workspace;
    let relative = [
        &workspace.workdir,
        &workspace.scratch,
        &workspace.temporary,
        &workspace.needs,
    ]
    .into_iter()
    .chain(&workspace.home)
    .find_map(|folder| real_path.strip_prefix(folder).ok())
    .ok_or("it lies outside the lane's folders, or is a link that leads there")?;

    let mut logins = launcher.logins.files.iter();
    if logins.any(|login| files::real(&login.path).is_ok_and(|path| path == real_path)) {
        return Err("it is a secret's file".to_owned());
    }

    // A link with a harmless name must not publish a file that is withheld for its own name.
    let redactor = launcher.machine.redactor();
    let by_name = redactor.file(&files::slashed(relative), &[], &mut Default::default());
    match by_name.withheld.into_iter().next() {
        Some((_path, reason)) => Err(reason),
        None => Ok(real_path),
    }
}

fn unreadable(error: io::Error) -> String {
    format!("cannot be read: {error}")
}
