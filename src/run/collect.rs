//! Publishes the files that a gate allows, and lists those that it must withhold.

use std::collections::BTreeSet;
use std::path::Path;

use super::launcher::Launcher;
use super::publisher::Publisher;
use super::visibility::END;
use crate::expect::files::{self, FoundFile};
use crate::redact::Redactor;
use crate::support::template::Syntax;
use crate::support::text::WHOLE_LIMIT;
use crate::support::{self, files::slashed};

/// For one lane.
const TOTAL_LIMIT: u64 = 256 << 20;
const COUNT_LIMIT: usize = 2000;

pub fn files(publisher: &mut Publisher, launcher: &Launcher) {
    let roots = launcher.roots();
    let variables = launcher.values.real();
    let mut seen = BTreeSet::new();
    let mut total = 0;
    for template in &launcher.lane.settings.collect {
        let pattern = Syntax::Glob.render(template, &variables);
        let matches = match pattern
            .and_then(|pattern| roots.find(&pattern).map_err(|error| error.to_string()))
        {
            Ok(matches) if matches.files.is_empty() && matches.unsearched.is_empty() => {
                publisher.withhold(template, "no file matches");
                continue;
            }
            Ok(matches) => matches,
            Err(why) => {
                // The cause may name a path.
                let why = if publisher.visibility.shows(END) {
                    &why
                } else {
                    "it cannot be searched"
                };
                publisher.withhold(template, why);
                continue;
            }
        };
        for folder in &matches.unsearched {
            let name = published_name(folder, launcher);
            publisher.withhold_file(&name, template, "git's own data can hold credentials");
        }
        for (number, found) in (1..).zip(matches.files) {
            if !seen.insert(found.path.clone()) {
                continue;
            }
            let name = published_name(&found, launcher);
            // A name that the config does not spell out comes from the gate.
            let alias = if found.name == *template {
                name.clone()
            } else {
                format!("{template} ({number})")
            };
            let content = if seen.len() > COUNT_LIMIT || launcher.machine.cancel.is_out_of_time() {
                Err(format!(
                    "past the limit of {COUNT_LIMIT} files, or of the time left after a cancel"
                ))
            } else {
                read(
                    &found.path,
                    launcher,
                    publisher.redactor,
                    TOTAL_LIMIT - total,
                )
            };
            match content {
                Ok(content) => {
                    total += content.len() as u64;
                    publisher.add_file("files", &name, &alias, &content);
                }
                Err(why) => publisher.withhold_file(&name, &alias, &why),
            }
        }
    }
}

/// From the working folder, else from the scratch folder, HOME or the repository.
fn published_name(found: &FoundFile, launcher: &Launcher) -> String {
    let workspace = &launcher.workspace;
    let bases = [&workspace.workdir, &workspace.root, &workspace.repo];
    let within = bases
        .iter()
        .find_map(|base| found.path.strip_prefix(base).ok());
    within.map_or(found.name.clone(), slashed)
}

fn read(
    path: &Path,
    launcher: &Launcher,
    redactor: &Redactor,
    room: u64,
) -> Result<Vec<u8>, String> {
    let real = support::files::real(path).map_err(|error| format!("cannot be read: {error}"))?;
    let workspace = &launcher.workspace;
    let own = [&workspace.workdir, &workspace.scratch, &workspace.temporary].into_iter();
    let inside = own
        .chain(&workspace.home)
        .find_map(|folder| real.strip_prefix(folder).ok());
    let Some(inside) = inside else {
        return Err("it lies outside the lane's folders, or is a link that leads there".to_owned());
    };
    let is_it = |path: &Path| support::files::real(path).is_ok_and(|path| path == real);
    if launcher.logins.iter().any(|login| is_it(&login.path)) {
        return Err("it is a secret's file".to_owned());
    }
    // A link's innocent name must not carry out a file that is withheld by its own.
    let by_name = redactor.file(&slashed(inside), &[], &mut Default::default());
    if let Some((_, reason)) = by_name.withheld.into_iter().next() {
        return Err(reason);
    }
    let text = files::open(&real).map_err(|error| format!("cannot be read: {error}"))?;
    if text.len() > room.min(WHOLE_LIMIT) {
        return Err(format!(
            "past the limit of {} MiB for a file or {} MiB for a lane",
            WHOLE_LIMIT >> 20,
            TOTAL_LIMIT >> 20
        ));
    }
    text.read(0..text.len())
        .map_err(|error| format!("cannot be read: {error}"))
}
