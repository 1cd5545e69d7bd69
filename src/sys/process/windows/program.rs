//! Builds a command line so that the program gets each argument unchanged.
//!
//! Windows passes one line of text, which each kind of program splits by rules of its own.

use std::io;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::search::{MSYS2_RUNTIME, find_on_path, git_bash, has_extension, runnable_file};
use crate::sys::process::ending::Ending;
use crate::sys::process::launch::{Launch, NO_BASH};

/// A program with one of these libraries beside it parses its arguments as a Unix shell would.
const POSIX_RUNTIMES: [&str; 2] = [MSYS2_RUNTIME, "cygwin1.dll"];
/// Those runtimes silently cut an argument that is a little longer than this.
const LONGEST_POSIX_ARGUMENT: usize = 8000;

pub struct WindowsProgram {
    path: PathBuf,
    /// Whether the program runs on MSYS2 or Cygwin, as Git's bash and its tools do.
    is_posix: bool,
}

impl WindowsProgram {
    /// Looks for `name` on the launch's own `PATH`. Only a name that is a path is looked for in the
    /// launch's folder.
    pub fn find(name: &str, launch: &Launch) -> io::Result<Self> {
        let path_variable = launch
            .environment
            .iter()
            .find(|(variable, _)| variable.eq_ignore_ascii_case("PATH"))
            .map(|(_, value)| value);
        // The first `bash` on a PATH is often the way into WSL, so Git's is taken instead.
        if ["bash", "bash.exe"].contains(&name.to_lowercase().as_str()) {
            return Ok(Self {
                path: git_bash(path_variable).ok_or_else(|| not_found(NO_BASH))?,
                is_posix: true,
            });
        }
        let found = if name.contains(['/', '\\']) {
            runnable_file(Path::new(&launch.folder).join(name))
        } else {
            find_on_path(name, path_variable)
        };
        let Some(found) = found else {
            return Err(not_found("found no such .exe, .com, .cmd or .bat file"));
        };
        // This also removes `/` and `..`, which cmd.exe misreads.
        let path = std::path::absolute(found)?;
        let has_posix_runtime = POSIX_RUNTIMES
            .iter()
            .any(|runtime| path.with_file_name(runtime).is_file());
        Ok(Self {
            is_posix: has_posix_runtime && has_extension(&path, &["exe"]),
            path,
        })
    }

    /// Fails for an argument that cannot reach the program unchanged.
    pub fn command(&self, arguments: &[String], launch: &Launch) -> io::Result<Command> {
        let mut command = Command::new(&self.path);
        let is_batch_file = has_extension(&self.path, &["bat", "cmd"]);
        for argument in arguments {
            if is_batch_file {
                check_batch_argument(argument, launch)?;
            }
            if self.is_posix {
                command.raw_arg(quote_for_posix(argument)?);
            } else {
                // For a batch file, std quotes by the rules of cmd.exe.
                command.arg(argument);
            }
        }
        Ok(command)
    }

    /// Reads this program's exit code.
    pub fn ending(&self, code: i32) -> Ending {
        // The POSIX runtimes report a signal in the second byte of the code, with zero in the
        // first. That byte's top bit stands for a core dump.
        let is_signal = (0x100..=0xff00).contains(&code) && code & 0xff == 0;
        if self.is_posix && is_signal {
            Ending::Signal((code >> 8) & 0x7f)
        } else {
            Ending::Code(code)
        }
    }
}

fn not_found(message: &str) -> io::Error {
    io::Error::new(io::ErrorKind::NotFound, message)
}

/// A batch file may expand its arguments a second time, and then no quoting keeps a line break, a
/// quote or a variable from becoming code.
fn check_batch_argument(argument: &str, launch: &Launch) -> io::Result<()> {
    if argument.contains(['\r', '\n', '"']) || names_a_variable(argument, launch) {
        let message = "an argument of a .cmd or .bat file cannot hold a line break, a `\"` or a variable's `%NAME%`; pass it in `env` or `stdin`";
        return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
    }
    Ok(())
}

/// Whether the argument holds `%NAME%` or `%NAME:...%` for a variable that cmd.exe would know.
fn names_a_variable(argument: &str, launch: &Launch) -> bool {
    let parts: Vec<_> = argument.split('%').collect();
    let [_, between_percent_signs @ .., _] = parts.as_slice() else {
        return false;
    };
    between_percent_signs.iter().any(|part| {
        let name = part.split(':').next().unwrap_or(part);
        let mut variables = launch.environment.iter();
        name.eq_ignore_ascii_case("CMDCMDLINE")
            || variables.any(|(variable, _)| variable.eq_ignore_ascii_case(name))
    })
}

/// Without quotes, the POSIX runtimes would expand `*`, `~`, `{a,b}` and `@file`, and drop `'`.
fn quote_for_posix(argument: &str) -> io::Result<String> {
    if argument.encode_utf16().count() > LONGEST_POSIX_ARGUMENT {
        let message = format!(
            "on Windows it takes no script or argument of over {LONGEST_POSIX_ARGUMENT} characters; put that in a file"
        );
        return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
    }
    let escaped = argument.replace('\\', r"\\").replace('"', "\\\"");
    // The empty `''` keeps the runtimes from reading backslashes differently after a leading `C:`.
    Ok(format!("''\"{escaped}\""))
}
