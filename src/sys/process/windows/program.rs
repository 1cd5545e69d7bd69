//! Which file a command's first word means, and how its arguments reach that file as they are.
//! Windows passes one line of text, which each kind of program splits by rules of its own.

use std::ffi::OsString;
use std::io;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::sys::process::{Ending, Launch, NO_BASH};

/// In the order of cmd.exe. The rest of `PATHEXT` needs an interpreter.
const EXTENSIONS: [&str; 4] = ["com", "exe", "bat", "cmd"];
const RUNTIMES: [&str; 2] = ["msys-2.0.dll", "cygwin1.dll"];
/// Those runtimes silently cut an argument a little past this.
const LONGEST_ARGUMENT: usize = 8000;

pub struct Program {
    path: PathBuf,
    /// Whether it runs on MSYS2 or Cygwin, as Git's bash and its tools do.
    is_posix: bool,
}

impl Program {
    /// On the launch's own `PATH` and never in its folder, unless the name is a path.
    pub fn find(name: &str, launch: &Launch) -> io::Result<Self> {
        let mut variables = launch.environment.iter();
        let search = variables.find(|(name, _)| name.eq_ignore_ascii_case("PATH"));
        let search = search.map(|(_, value)| value);
        let missing = |why| io::Error::new(io::ErrorKind::NotFound, why);
        // The first `bash` on a PATH is often the way into WSL.
        if ["bash", "bash.exe"].contains(&name.to_lowercase().as_str()) {
            let path = git_bash(search).ok_or_else(|| missing(NO_BASH))?;
            return Ok(Self {
                path,
                is_posix: true,
            });
        }
        let path = if name.contains(['/', '\\']) {
            runnable(Path::new(&launch.folder).join(name))
        } else {
            folders(search).find_map(|folder| runnable(folder.join(name)))
        };
        let path = path.ok_or_else(|| missing("found no such .exe, .com, .cmd or .bat file"))?;
        // Without `/` and `..`, which cmd.exe misreads.
        let path = std::path::absolute(path)?;
        let has_runtime = RUNTIMES.iter().any(|it| path.with_file_name(it).is_file());
        Ok(Self {
            is_posix: has_runtime && has_extension(&path, &["exe"]),
            path,
        })
    }

    pub fn command(&self, arguments: &[String], launch: &Launch) -> io::Result<Command> {
        let mut command = Command::new(&self.path);
        let refuse = |why: String| Err(io::Error::new(io::ErrorKind::InvalidInput, why));
        let is_batch = has_extension(&self.path, &["bat", "cmd"]);
        for argument in arguments {
            if is_batch && could_become_code(argument, launch) {
                return refuse("an argument of a .cmd or .bat file cannot hold a line break, a `\"` or a variable's `%NAME%`; pass it in `env` or `stdin`".to_owned());
            } else if !self.is_posix {
                // For a batch file, std quotes by the rules of cmd.exe.
                command.arg(argument);
            } else if argument.encode_utf16().count() > LONGEST_ARGUMENT {
                return refuse(format!(
                    "on Windows it takes no script or argument of over {LONGEST_ARGUMENT} characters; put that in a file"
                ));
            } else {
                command.raw_arg(quoted_for_posix(argument));
            }
        }
        Ok(command)
    }

    pub fn ending(&self, code: i32) -> Ending {
        match u16::try_from(code).map(u16::to_be_bytes) {
            // How those runtimes tell Windows of a signal.
            Ok([signal @ 1..=255, 0]) if self.is_posix => Ending::Signal((signal & 0x7f).into()),
            _ => Ending::Code(code),
        }
    }
}

/// A batch file may read its arguments a second time, which no quoting of these survives.
fn could_become_code(argument: &str, launch: &Launch) -> bool {
    let is_variable = |text: &str| {
        let name = text.split(':').next().unwrap_or(text);
        let names = launch.environment.iter().map(|(name, _)| name.as_str());
        names
            .chain(["CMDCMDLINE"])
            .any(|it| it.eq_ignore_ascii_case(name))
    };
    let enclosed = argument
        .split_once('%')
        .and_then(|(_, rest)| rest.rsplit_once('%'));
    argument.contains(['\r', '\n', '"'])
        || enclosed.is_some_and(|(within, _)| within.split('%').any(is_variable))
}

/// Unquoted, those runtimes would expand `*`, `~`, `{a,b}` and `@file`, and drop `'`. The empty
/// start keeps them from reading backslashes differently after `C:`.
fn quoted_for_posix(argument: &str) -> String {
    format!(
        "''\"{}\"",
        argument.replace('\\', r"\\").replace('"', "\\\"")
    )
}

/// Git for Windows' bash: beside a git on this PATH or on pretag's own, else where it is installed
/// by default.
pub fn git_bash(search: Option<&OsString>) -> Option<PathBuf> {
    let own = std::env::var_os("PATH");
    let with_git = folders(search)
        .chain(folders(own.as_ref()))
        .filter(|folder| folder.join("git.exe").is_file());
    // git.exe lies in `cmd`, `bin` or `mingw64\bin`.
    let above = with_git.flat_map(|folder| {
        folder
            .ancestors()
            .skip(1)
            .take(2)
            .map(Path::to_owned)
            .collect::<Vec<_>>()
    });
    let usual = [("ProgramFiles", "Git"), ("LOCALAPPDATA", r"Programs\Git")];
    let usual = usual
        .into_iter()
        .filter_map(|(base, below)| Some(Path::new(&std::env::var_os(base)?).join(below)));
    let mut roots = above
        .chain(usual)
        .filter(|root| root.join(r"usr\bin").join(RUNTIMES[0]).is_file());
    // The first is a launcher, which puts sed, grep and the rest on PATH.
    roots.find_map(|root| {
        let places = [r"bin\bash.exe", r"usr\bin\bash.exe"].map(|place| root.join(place));
        places.into_iter().find(|file| file.is_file())
    })
}

fn folders(search: Option<&OsString>) -> impl Iterator<Item = PathBuf> {
    let all = search.into_iter().flat_map(std::env::split_paths);
    all.filter(|folder| folder.is_absolute())
}

/// Never the file without an extension that npm puts beside each `.cmd`: that is a shell script.
fn runnable(stem: PathBuf) -> Option<PathBuf> {
    let as_named = has_extension(&stem, &EXTENSIONS).then(|| stem.clone());
    let completed = EXTENSIONS.map(|extension| stem.with_added_extension(extension));
    as_named
        .into_iter()
        .chain(completed)
        .find(|file| file.is_file())
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let own = path.extension().unwrap_or_default();
    extensions.iter().any(|it| own.eq_ignore_ascii_case(it))
}
