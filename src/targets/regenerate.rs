//! Runs the user's generator on a copy of the files, and keeps only what it was meant to write.

use std::fs;
use std::time::Duration;

use super::Edits;
use crate::config::{Form, Glob, Regenerate};
use crate::fingerprint::Project;
use crate::lanes;
use crate::lanes::Runbook;
use crate::redact::{Redactor, Tally};
use crate::support::error::{Cause, Error, Result};
use crate::support::template::{self, Variables};
use crate::support::text::{Text, plain};
use crate::support::{console, files};
use crate::sys::git::Scratch;
use crate::sys::process::{Bash, Cancel, Ending, Launch, Limit, Process, Sink, Stop};

const TIMEOUT: Duration = Duration::from_secs(600);
const OUTPUT_READ: u64 = 64 << 10;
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
            Some(entry) => scratch.repo.blobs(&[entry.id.as_str()])?.pop(),
            None => None,
        };
        if let Some(name) = project
            .redactor()
            .find_secret(content.as_deref().unwrap_or_default())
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
        Some(Form::Short(script)) => {
            Ok(Bash::find(std::env::var_os("PATH").as_ref()).arguments(script))
        }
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
            let _ = files::link(
                project.repo.root().join(path),
                scratch.repo.root().join(path),
            );
        }
    }
    Ok(())
}

fn execute(project: &Project, options: &Regenerate, scratch: &Scratch) -> Result<()> {
    let arguments = arguments(&project.runbook, &project.vars()?)?;
    let parent = crate::support::environment::all();
    let secrets = Vec::from_iter(project.runbook.secret_names());
    let timeout = options.timeout.map_or(TIMEOUT, |period| period.0);
    let launch = Launch {
        environment: Vec::from_iter(lanes::inherited(&parent, &options.pass_env, &secrets)),
        folder: scratch.repo.root().into(),
        stdin: None,
        terminal: false,
        scratch: Some(scratch.repo.root().into()),
        arguments,
    };
    let sink = || Sink {
        folder: std::env::temp_dir(),
        name: None,
        echo: None,
    };
    let mut process = Process::piped(&launch, [sink(), sink()]).or_internal(|| "cannot start")?;
    let failure = match process.wait(&Limit::new(&Cancel::default(), "command", timeout)) {
        Ok(Ending::Code(0)) => return Ok(()),
        Ok(ending) => format!("failed with {ending}"),
        Err(Stop::Timeout(_)) => {
            format!("did not finish in {}", humantime::format_duration(timeout))
        }
        Err(stop) => format!("failed: {stop}"),
    };
    let output = process.stdout().then(&process.stderr());
    Err(Error::usage(
        failure + &last_lines(&output, &project.redactor()),
    ))
}

fn last_lines(output: &Text, redactor: &Redactor) -> String {
    let end = output.len().saturating_sub(OUTPUT_READ)..output.len();
    let redacted = output.redact(end, redactor, &mut Tally::new());
    let output = redacted.map_or(String::new(), |bytes| plain(&bytes));
    let lines: Vec<_> = output.lines().collect();
    let shown = lines[lines.len().saturating_sub(LINES_SHOWN)..].iter();
    shown.map(|line| format!("\n  {line}")).collect()
}
