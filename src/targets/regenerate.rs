//! Runs the user's generator on a copy of the files, and keeps only what it was meant to write.

use std::fs::{self, File};
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use super::Edits;
use crate::config::{Form, Glob, Regenerate};
use crate::error::{Cause, Error, Result};
use crate::git::Scratch;
use crate::plan::{Project, Runbook};
use crate::template::{self, Variables};
use crate::{console, files, run};

const TIMEOUT: Duration = Duration::from_secs(600);
const OUTPUT_READ: u64 = 4 << 20;
const LINES_SHOWN: usize = 30;

/// What the generator changes once `edits` are made. It runs the project's own code, and no other.
pub fn regenerate<'a>(
    project: &Project,
    edits: impl Iterator<Item = (&'a String, &'a Option<Vec<u8>>)>,
) -> Result<Edits> {
    let runbook = &project.runbook;
    let Some(options) = &runbook.config.record.regenerate else {
        return Ok(Edits::new());
    };
    let place = runbook.source.at(&["record", "regenerate", "run"]);
    let scratch = Scratch::copy_of(&project.snapshot)?;
    let root = scratch.repo.root();
    for (path, content) in edits {
        super::read(project, path)?;
        match content {
            Some(content) => files::write(&root.join(path), content)?,
            None => drop(fs::remove_file(root.join(path))),
        }
    }
    lend_ignored(project, options, &scratch)?;
    let before = scratch.tree()?;
    execute(project, options, &scratch).map_err(|error| {
        let failed = place.error(format!("regenerate {}", error.message()));
        failed.remedy("make it pass in a fresh clone, with no token; then record again")
    })?;

    let mut written = Edits::new();
    for (path, (old, new)) in scratch.repo.differences(&before, &scratch.tree()?)? {
        let refuse = |what: &str, remedy: &str| {
            Err(place.error(format!("regenerate {what}")).remedy(remedy))
        };
        if !options.covers(&path) {
            if old.is_some() {
                return refuse(
                    &format!("changed {path}, which `writes` does not cover"),
                    "add it to `writes`",
                );
            }
            console::warn(format!(
                "regenerate made {path}, which `writes` does not cover; it was dropped"
            ));
            continue;
        }
        let content = match new {
            Some(entry) if !entry.is_file() => {
                return refuse(&format!("made {path} a link"), "write a file");
            }
            // On disk with the checkout's line endings, and in a commit with git's.
            Some(_) if project.snapshot.is_work_tree => {
                Some(fs::read(root.join(&path)).or_internal(|| &path)?)
            }
            Some(entry) => scratch.repo.blobs([entry.id.as_str()])?.pop(),
            None => None,
        };
        if let Some(name) = console::redactor().find_secret(content.as_deref().unwrap_or_default())
        {
            return refuse(
                &format!("wrote the secret {name} into {path}"),
                "keep it out of the generator's reach",
            );
        }
        written.insert(path, content);
    }
    Ok(written)
}

impl Regenerate {
    pub fn covers(&self, path: &str) -> bool {
        self.globs().any(|glob| glob.covers(path))
    }

    fn globs(&self) -> impl Iterator<Item = Glob> {
        self.writes.iter().filter_map(|glob| Glob::new(glob).ok())
    }
}

/// The program and its arguments, if there is a generator.
pub(super) fn arguments(runbook: &Runbook, vars: &Variables) -> Result<Vec<String>> {
    let place = runbook.source.at(&["record", "regenerate", "run"]);
    match runbook
        .config
        .record
        .regenerate
        .as_ref()
        .map(|options| &options.run)
    {
        None => Ok(Vec::new()),
        Some(Form::Short(script)) => Ok(["bash", "-eo", "pipefail", "-c", script]
            .map(String::from)
            .into()),
        Some(Form::Long(items)) => items
            .iter()
            .map(|item| place.accepts(template::render(item, vars)))
            .collect(),
    }
}

/// Links what git ignores, such as `node_modules`, into the copy.
fn lend_ignored(project: &Project, options: &Regenerate, scratch: &Scratch) -> Result<()> {
    if !project.snapshot.is_work_tree {
        return Ok(());
    }
    let ignored = [
        "ls-files",
        "-z",
        "--others",
        "--ignored",
        "--exclude-standard",
        "--directory",
    ];
    let globs: Vec<_> = options.globs().collect();
    for path in project.repo.text(&ignored)?.split_terminator('\0') {
        if !globs
            .iter()
            .any(|glob| glob.covers(path) || glob.prefix().starts_with(path))
        {
            let path = path.trim_end_matches('/');
            // Fails where the copy has no such folder, or has that path already; neither needs a link.
            let _ = std::os::unix::fs::symlink(
                project.repo.root().join(path),
                scratch.repo.root().join(path),
            );
        }
    }
    Ok(())
}

fn execute(project: &Project, options: &Regenerate, scratch: &Scratch) -> Result<()> {
    let arguments = arguments(&project.runbook, &project.vars()?)?;
    let parent = crate::environment::all();
    let secrets = Vec::from_iter(project.runbook.secret_names());
    let limit = options.timeout.map_or(TIMEOUT, |period| period.0);
    let supervise = || {
        let log = tempfile::tempfile()?;
        let mut child = Command::new(&arguments[0])
            .args(&arguments[1..])
            .current_dir(scratch.repo.root())
            .env_clear()
            .envs(run::inherited(&parent, &options.pass_env, &secrets))
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log.try_clone()?)
            .spawn()?;
        let started = Instant::now();
        while child.try_wait()?.is_none() && started.elapsed() < limit {
            std::thread::sleep(Duration::from_millis(5));
        }
        let status = child.try_wait()?;
        // Fails only when nothing is left of it.
        let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        child.wait()?;
        Ok::<_, std::io::Error>((status, log))
    };
    match supervise().or_usage(|| format!("cannot run {}", arguments[0]))? {
        (Some(status), _) if status.success() => Ok(()),
        (Some(status), log) => Err(Error::usage(format!(
            "failed ({status}){}",
            last_lines(log)
        ))),
        (None, log) => {
            let limit = humantime::format_duration(limit);
            Err(Error::usage(format!(
                "did not finish in {limit}{}",
                last_lines(log)
            )))
        }
    }
}

fn last_lines(mut log: File) -> String {
    let mut output = Vec::new();
    // What could be read is still worth showing.
    let _ = log
        .rewind()
        .and_then(|()| log.take(OUTPUT_READ).read_to_end(&mut output));
    let output = console::redactor().text(&String::from_utf8_lossy(&output));
    let lines: Vec<_> = output.lines().collect();
    let shown = lines[lines.len().saturating_sub(LINES_SHOWN)..].iter();
    shown.map(|line| format!("\n  {line}")).collect()
}
