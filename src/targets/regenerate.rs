//! Runs the user's generator on a copy of the files, and keeps only what it was meant to write.

use std::fs;
use std::time::Duration;

use super::edits::{self, FileEdits};
use crate::config::{ConfigPlace, Glob, Regenerate, ShortOrLong};
use crate::fingerprint::Project;
use crate::lanes::{self, Runbook};
use crate::redact::{Redactor, Tally};
use crate::support::error::{Error, ErrorContext, Result};
use crate::support::template::{self, Variables};
use crate::support::text::{Text, plain};
use crate::support::{console, environment, files};
use crate::sys::git::ScratchRepo;
use crate::sys::process::{Bash, Cancel, Ending, Launch, Limit, Process, Sink, Stop};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
/// When the generator fails, this many last bytes of its output are read.
const OUTPUT_TAIL_BYTES: u64 = 64 << 10;
/// The error shows this many last lines of those bytes.
const OUTPUT_TAIL_LINES: usize = 30;

impl Regenerate {
    /// Whether one of the globs of `writes` covers the path.
    pub fn covers(&self, path: &str) -> bool {
        self.globs().any(|glob| glob.covers(path))
    }

    fn globs(&self) -> impl Iterator<Item = Glob> {
        self.writes.iter().filter_map(|glob| Glob::new(glob).ok())
    }
}

/// Returns what the generator changes once `pending` edits are made. The copy holds the project's
/// own files, so no other code is run.
pub fn regenerate<'a>(
    project: &Project,
    pending: impl Iterator<Item = (&'a String, &'a Option<Vec<u8>>)>,
) -> Result<FileEdits> {
    let Some(options) = &project.runbook.config.record.regenerate else {
        return Ok(FileEdits::new());
    };
    let generator = Generator {
        project,
        options,
        copy: ScratchRepo::copy_of(&project.snapshot)?,
    };
    for (path, content) in pending {
        generator.apply_edit(path, content.as_deref())?;
    }
    generator.link_ignored_files()?;
    let tree_before = generator.copy.write_tree()?;
    generator.run().map_err(|error| {
        generator.refusal(
            error.message(),
            "make it pass in a fresh clone, with no token; then record again",
        )
    })?;
    generator.changes_since(&tree_before)
}

/// Returns the generator's program and arguments, or nothing if there is no generator.
pub fn command_line(runbook: &Runbook, vars: &Variables) -> Result<Vec<String>> {
    let Some(options) = &runbook.config.record.regenerate else {
        return Ok(Vec::new());
    };
    match &options.run {
        ShortOrLong::Short(script) => {
            Ok(Bash::find(std::env::var_os("PATH").as_ref()).arguments(script))
        }
        ShortOrLong::Long(words) => words
            .iter()
            .map(|word| config_place(runbook).check(template::render(word, vars)))
            .collect(),
    }
}

fn config_place(runbook: &Runbook) -> ConfigPlace<'_> {
    runbook.source.place(&["record", "regenerate", "run"])
}

/// The user's generator, with the copy of the repository that it runs in.
struct Generator<'a> {
    project: &'a Project,
    options: &'a Regenerate,
    copy: ScratchRepo,
}

impl Generator<'_> {
    fn apply_edit(&self, path: &str, content: Option<&[u8]>) -> Result<()> {
        // Reading refuses a path through a link, which would lead out of the copy.
        edits::read_editable_file(self.project, path)?;
        let path = self.copy.repo.root().join(path);
        match content {
            Some(content) => files::write(&path, content)?,
            // The copy may lack the file already.
            None => _ = fs::remove_file(path),
        }
        Ok(())
    }

    /// Links what git ignores, such as `node_modules`, into the copy.
    fn link_ignored_files(&self) -> Result<()> {
        if !self.project.snapshot.is_work_tree {
            return Ok(());
        }
        let repo = &self.project.repo;
        let ignored = repo.run_for_text(&[
            "ls-files",
            "-z",
            "--others",
            "--ignored",
            "--exclude-standard",
            "--directory",
        ])?;
        let globs: Vec<_> = self.options.globs().collect();
        for path in ignored.split_terminator('\0') {
            // Through a link, the generator would write into the real working tree.
            let may_be_written = globs
                .iter()
                .any(|glob| glob.covers(path) || glob.prefix().starts_with(path));
            if !may_be_written {
                let path = path.trim_end_matches('/');
                // This fails if the copy lacks the folder or has the path. Neither needs a link.
                let _ = files::link(repo.root().join(path), self.copy.repo.root().join(path));
            }
        }
        Ok(())
    }

    fn run(&self) -> Result<()> {
        let runbook = &self.project.runbook;
        let arguments = command_line(runbook, &self.project.vars()?)?;
        let parent_environment = environment::all();
        let secrets: Vec<_> = runbook.secret_names().into_iter().collect();
        let inherited =
            lanes::inherited_environment(&parent_environment, &self.options.pass_env, &secrets);
        let root = self.copy.repo.root();
        let launch = Launch {
            environment: inherited.into_iter().collect(),
            folder: root.into(),
            stdin: None,
            terminal: false,
            scratch: Some(root.into()),
            arguments,
        };
        let mut process = Process::piped(&launch, [silent_sink(), silent_sink()])
            .or_internal(|| "cannot start")?;
        let timeout = self
            .options
            .timeout
            .map_or(DEFAULT_TIMEOUT, |period| period.0);
        let failure = match process.wait(&Limit::new(&Cancel::default(), "command", timeout)) {
            Ok(Ending::Code(0)) => return Ok(()),
            Ok(ending) => format!("failed with {ending}"),
            Err(Stop::Timeout(_)) => {
                format!("did not finish in {}", humantime::format_duration(timeout))
            }
            Err(stop) => format!("failed: {stop}"),
        };
        let output = process.stdout().followed_by(&process.stderr());
        Err(Error::usage(
            failure + &last_lines(&output, &self.project.redactor()),
        ))
    }

    /// Returns the files that the generator changed, and refuses a change that it must not make.
    fn changes_since(&self, tree_before: &str) -> Result<FileEdits> {
        let repo = &self.copy.repo;
        let mut changes = FileEdits::new();
        for (path, (old, new)) in repo.differences(tree_before, &self.copy.write_tree()?)? {
            if !self.options.covers(&path) {
                if old.is_some() {
                    let problem = format!("changed {path}, which `writes` does not cover");
                    return Err(self.refusal(&problem, "add it to `writes`"));
                }
                console::warn(format!(
                    "regenerate made {path}, which `writes` does not cover; it was dropped"
                ));
                continue;
            }
            let content = match new {
                None => None,
                Some(entry) if !entry.is_file() => {
                    return Err(self.refusal(&format!("made {path} a link"), "write a file"));
                }
                // A working tree takes the checkout's line endings, and a commit takes git's.
                Some(_) if self.project.snapshot.is_work_tree => {
                    Some(fs::read(repo.root().join(&path)).or_internal(|| &path)?)
                }
                Some(entry) => repo.blobs(&[entry.id.as_str()])?.pop(),
            };
            let bytes = content.as_deref().unwrap_or_default();
            if let Some(name) = self.project.redactor().find_secret(bytes) {
                let problem = format!("wrote the secret {name} into {path}");
                return Err(self.refusal(&problem, "keep it out of the generator's reach"));
            }
            changes.insert(path, content);
        }
        Ok(changes)
    }

    fn refusal(&self, problem: &str, remedy: &str) -> Error {
        config_place(&self.project.runbook)
            .error(format!("regenerate {problem}"))
            .remedy(remedy)
    }
}

/// Returns a sink that keeps a stream's output without showing it.
fn silent_sink() -> Sink {
    Sink {
        folder: std::env::temp_dir(),
        name: None,
        echo: None,
    }
}

/// Returns the end of the output, redacted and indented, with a newline before each line.
fn last_lines(output: &Text, redactor: &Redactor) -> String {
    let tail = output.len().saturating_sub(OUTPUT_TAIL_BYTES)..output.len();
    let Ok(redacted) = output.redact(tail, redactor, &mut Tally::new()) else {
        return String::new();
    };
    let text = plain(&redacted);
    let skipped = text.lines().count().saturating_sub(OUTPUT_TAIL_LINES);
    text.lines()
        .skip(skipped)
        .map(|line| format!("\n  {line}"))
        .collect()
}
