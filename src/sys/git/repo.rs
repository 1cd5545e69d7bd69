//! Runs git in a repository, and asks it simple questions.

use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::thread;

use crate::support::error::{Error, ErrorContext, Remedy, Result};
use crate::support::files;
use crate::support::parallel::join_or_panic;

const READ_BUFFER_BYTES: usize = 64 << 10;
const INSTALL_GIT: &str = "install git and put it on PATH";

/// A git repository, known by the root of its work tree.
#[derive(Debug, Clone)]
pub struct Repo {
    root: PathBuf,
    /// The git folder to use, if that is not the one which git would find from `root`.
    foreign_git_folder: Option<PathBuf>,
}

impl Repo {
    /// Finds the repository whose work tree holds the current folder.
    pub fn discover() -> Result<Self> {
        let output = Self::at(".")
            .command(&["rev-parse", "--show-toplevel"])
            .output()
            .or_internal(|| "cannot run git")
            .remedy(INSTALL_GIT)?;
        if !output.status.success() {
            let current_folder = std::env::current_dir().unwrap_or_default();
            let stderr = String::from_utf8_lossy(&output.stderr);
            return Err(Error::usage(stderr.trim().trim_start_matches("fatal: "))
                .at(current_folder.display())
                .remedy("run pretag inside a git repository, or make one with `git init`"));
        }
        Ok(Self::at(path_from_line(&output.stdout)))
    }

    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self {
            root: root.into(),
            foreign_git_folder: None,
        }
    }

    /// Returns this repository, with its settings and objects, but with the files in `folder`.
    pub(super) fn with_work_tree(&self, folder: &Path) -> Result<Self> {
        Ok(Self {
            root: folder.to_owned(),
            foreign_git_folder: Some(self.git_folder()?),
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Prepares a git command at the root. It never prompts, does not refresh the index while it
    /// reads, and takes no path for a pattern.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new("git");
        if cfg!(windows) {
            command.args(["-c", "core.longpaths=true"]);
        }
        command
            .args(args)
            .current_dir(&self.root)
            // A git hook sets these, which would aim a scratch repository's commands at the user's.
            .env_remove("GIT_DIR")
            .env_remove("GIT_WORK_TREE")
            .env_remove("GIT_INDEX_FILE")
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_LITERAL_PATHSPECS", "1")
            .stdin(Stdio::null());
        if let Some(folder) = &self.foreign_git_folder {
            command
                .env("GIT_DIR", folder)
                .env("GIT_WORK_TREE", &self.root);
        }
        tracing::debug!("git {}", args.join(" "));
        command
    }

    /// Like [`Self::command`], with `settings` such as `core.fsmonitor=false` in force.
    pub(super) fn command_with_settings(&self, settings: &[&str], args: &[&str]) -> Command {
        let mut all_args = Vec::new();
        for setting in settings {
            all_args.extend(["-c", setting]);
        }
        all_args.extend(args);
        self.command(&all_args)
    }

    /// Runs a command from [`Self::command`] with `input` on stdin, and returns its stdout.
    pub fn run_command(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
        let mut output = Vec::new();
        Self::stream(command, input, &mut |stdout| {
            stdout.read_to_end(&mut output)?;
            Ok(())
        })?;
        Ok(output)
    }

    /// Like [`Self::finish`], but lets `read` take stdout while git is still writing it.
    pub(super) fn stream(
        command: &mut Command,
        input: &[u8],
        read: &mut dyn FnMut(&mut dyn BufRead) -> io::Result<()>,
    ) -> Result<()> {
        let output = run_piped(command, input, read)
            .or_internal(|| "cannot run git")
            .remedy(INSTALL_GIT)?;
        if output.status.success() {
            return Ok(());
        }
        let args: Vec<_> = command
            .get_args()
            .map(|arg| arg.to_string_lossy())
            .collect();
        Err(Error::internal(format!(
            "`git {}` failed: {}",
            args.join(" "),
            String::from_utf8_lossy(&output.stderr).trim()
        )))
    }

    /// Runs git and returns its stdout.
    pub fn run(&self, args: &[&str]) -> Result<Vec<u8>> {
        self.run_with_input(args, &[])
    }

    pub(super) fn run_with_input(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        Self::run_command(&mut self.command(args), input)
    }

    /// Runs git and returns its stdout as trimmed text.
    pub fn run_for_text(&self, args: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(args)?).trim().to_owned())
    }

    /// Runs a git command that has `-z`, and calls `visit` with each field as it arrives.
    pub(super) fn for_each_field(&self, args: &[&str], visit: &mut dyn FnMut(&[u8])) -> Result<()> {
        let mut field = Vec::new();
        Self::stream(&mut self.command(args), &[], &mut |listing| {
            while listing.read_until(0, &mut field)? > 0 {
                visit(field.strip_suffix(b"\0").unwrap_or(&field));
                field.clear();
            }
            Ok(())
        })
    }

    /// Returns the id of the commit that `rev` names.
    pub fn resolve(&self, rev: &str) -> Result<String> {
        let commit = format!("{rev}^{{commit}}");
        match self.run_for_text(&["rev-parse", "--verify", "-q", "--end-of-options", &commit]) {
            Ok(id) => Ok(id),
            Err(_) if rev == "HEAD" => Err(Error::usage("the repository has no commit yet")
                .at(self.root.display())
                .remedy("a result describes a commit, so run `git add -A && git commit` first")),
            Err(_) => Err(
                Error::usage(format!("`{rev}` names no commit in this repository"))
                    .remedy("check the spelling, or fetch it with `git fetch`"),
            ),
        }
    }

    pub fn has_tag(&self, name: &str) -> bool {
        let reference = format!("refs/tags/{name}");
        self.run(&["show-ref", "--verify", "--quiet", &reference])
            .is_ok()
    }

    pub fn is_shallow(&self) -> bool {
        self.run_for_text(&["rev-parse", "--is-shallow-repository"])
            .is_ok_and(|answer| answer == "true")
    }

    /// Returns where git keeps a file such as `index` for this work tree.
    pub fn git_path(&self, name: &str) -> Result<PathBuf> {
        let path = self.run_for_text(&["rev-parse", "--git-path", name])?;
        Ok(self.root.join(path))
    }

    /// Returns the folder in which git keeps this work tree's own data.
    pub fn git_folder(&self) -> Result<PathBuf> {
        let line = self.run(&["rev-parse", "--absolute-git-dir"])?;
        Ok(path_from_line(&line))
    }

    /// Returns the `.git` folder that all work trees of the repository share.
    pub fn common_git_folder(&self) -> Result<PathBuf> {
        let path = self.run_for_text(&["rev-parse", "--git-common-dir"])?;
        Ok(self.root.join(path))
    }

    /// Lists the files below `folder` that `git add` would pass over.
    pub fn ignored_in(&self, folder: &str) -> Result<Vec<String>> {
        let listing = self.run_for_text(&[
            "ls-files",
            "-z",
            "--others",
            "--ignored",
            "--exclude-standard",
            "--",
            folder,
        ])?;
        Ok(listing.split_terminator('\0').map(String::from).collect())
    }
}

/// Serves stdin, stdout and stderr each on a thread of its own, so that no full pipe blocks git.
/// The result holds the exit status and stderr.
fn run_piped(
    command: &mut Command,
    input: &[u8],
    read: &mut dyn FnMut(&mut dyn BufRead) -> io::Result<()>,
) -> io::Result<Output> {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let stdout = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    thread::scope(|scope| {
        if let Some(mut stdin) = child.stdin.take()
            && !input.is_empty()
        {
            // If git stops reading, its exit status says why.
            scope.spawn(move || stdin.write_all(input));
        }
        let waiter = scope.spawn(move || child.wait_with_output());
        read(&mut BufReader::with_capacity(READ_BUFFER_BYTES, stdout))?;
        join_or_panic(waiter)
    })
}

/// Drops only the final newline, since a path may end in a space and need not be UTF-8.
fn path_from_line(line: &[u8]) -> PathBuf {
    files::os_string(line.strip_suffix(b"\n").unwrap_or(line)).into()
}
