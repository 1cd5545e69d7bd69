use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;

use crate::support::error::{Cause, Error, Remedy, Result};
use crate::support::files;
use crate::support::parallel::joined;

const PIPE_BYTES: usize = 64 << 10;

#[derive(Debug, Clone)]
pub struct Repo {
    root: PathBuf,
}

impl Repo {
    /// The repository whose work tree holds the current folder.
    pub fn discover() -> Result<Self> {
        let ended = Self::at(".")
            .command(&["rev-parse", "--show-toplevel"])
            .output();
        let ended = ended.or_internal(|| "cannot run git").remedy(INSTALL)?;
        if !ended.status.success() {
            let here = std::env::current_dir().unwrap_or_default();
            let said = String::from_utf8_lossy(&ended.stderr);
            return Err(Error::usage(said.trim().trim_start_matches("fatal: "))
                .at(here.display())
                .remedy("run pretag inside a git repository, or make one with `git init`"));
        }
        let root = ended.stdout.strip_suffix(b"\n").unwrap_or(&ended.stdout);
        Ok(Self::at(files::os_string(root)))
    }

    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Git at the root, set never to prompt and not to refresh the index while reading.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new("git");
        if cfg!(windows) {
            command.args(["-c", "core.longpaths=true"]);
        }
        command
            .args(args)
            .current_dir(&self.root)
            // Inside a hook these would aim a scratch repository's commands at the user's.
            .env_remove("GIT_DIR")
            .env_remove("GIT_WORK_TREE")
            .env_remove("GIT_INDEX_FILE")
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_LITERAL_PATHSPECS", "1")
            .stdin(Stdio::null());
        tracing::debug!("git {}", args.join(" "));
        command
    }

    /// The same, with `settings` such as `core.fsmonitor=false` in force.
    pub(super) fn command_with(&self, settings: &[&str], args: &[&str]) -> Command {
        let settings = settings.iter().flat_map(|setting| ["-c", setting]);
        self.command(&settings.chain(args.iter().copied()).collect::<Vec<_>>())
    }

    /// Runs a command from [`Self::command`] with `input` on stdin, and returns its stdout.
    pub fn finish(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
        let mut output = Vec::new();
        Self::stream(command, input, &mut |stdout| {
            stdout.read_to_end(&mut output).map(drop)
        })?;
        Ok(output)
    }

    /// The same, but `read` takes stdout as it comes.
    pub(super) fn stream(
        command: &mut Command,
        input: &[u8],
        read: &mut dyn FnMut(&mut dyn BufRead) -> io::Result<()>,
    ) -> Result<()> {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let ended = piped.stderr(Stdio::piped()).spawn().and_then(|mut child| {
            let stdin = child.stdin.take().filter(|_| !input.is_empty());
            let stdout = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
            thread::scope(|scope| {
                // If git stops reading, its exit status says why.
                stdin.map(|mut stdin| scope.spawn(move || stdin.write_all(input)));
                let ended = scope.spawn(|| child.wait_with_output());
                read(&mut BufReader::with_capacity(PIPE_BYTES, stdout))?;
                joined(ended)
            })
        });
        let ended = ended.or_internal(|| "cannot run git").remedy(INSTALL)?;
        if ended.status.success() {
            return Ok(());
        }
        let args: Vec<_> = command.get_args().map(|a| a.to_string_lossy()).collect();
        Err(Error::internal(format!(
            "`git {}` failed: {}",
            args.join(" "),
            String::from_utf8_lossy(&ended.stderr).trim()
        )))
    }

    pub fn run(&self, args: &[&str]) -> Result<Vec<u8>> {
        Self::finish(&mut self.command(args), &[])
    }

    /// Lends `take` each field of a listing that git makes with `-z`, while git goes on.
    pub(super) fn each_field(&self, args: &[&str], take: &mut dyn FnMut(&[u8])) -> Result<()> {
        let mut field = Vec::new();
        Self::stream(&mut self.command(args), &[], &mut |listing| {
            while listing.read_until(0, &mut field)? > 0 {
                take(field.strip_suffix(b"\0").unwrap_or(&field));
                field.clear();
            }
            Ok(())
        })
    }

    /// Stdout as trimmed text.
    pub fn text(&self, args: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(args)?).trim().to_owned())
    }

    /// The id of the commit that `rev` names.
    pub fn resolve(&self, rev: &str) -> Result<String> {
        let commit = format!("{rev}^{{commit}}");
        self.text(&["rev-parse", "--verify", "-q", "--end-of-options", &commit])
            .map_err(|_| match rev {
                "HEAD" => Error::usage("the repository has no commit yet")
                    .at(self.root.display())
                    .remedy("evidence describes a commit: run `git add -A && git commit` first"),
                _ => Error::usage(format!("`{rev}` names no commit in this repository"))
                    .remedy("check the spelling, or fetch it with `git fetch`"),
            })
    }

    /// Where git keeps this file for this work tree.
    pub fn git_path(&self, name: &str) -> Result<PathBuf> {
        Ok(self
            .root
            .join(self.text(&["rev-parse", "--git-path", name])?))
    }

    pub fn is_shallow(&self) -> bool {
        (self.text(&["rev-parse", "--is-shallow-repository"])).is_ok_and(|answer| answer == "true")
    }

    /// The folder in which git keeps this work tree's own data.
    pub fn git_folder(&self) -> Result<PathBuf> {
        let path = self.run(&["rev-parse", "--absolute-git-dir"])?;
        Ok(files::os_string(path.strip_suffix(b"\n").unwrap_or(&path)).into())
    }

    /// The files below `folder` that `git add` would pass over.
    pub fn ignored_in(&self, folder: &str) -> Result<Vec<String>> {
        let listing = self.text(&[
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

const INSTALL: &str = "install git and put it on PATH";
