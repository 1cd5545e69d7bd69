//! Finds the bash that runs scripts.
//!
//! Before bash 4.1, and so on a plain Mac, `set -e` does not stop at a failing `[[ ]]`, `(( ))` or
//! subshell. A bash that does stop there is called *strict*.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError};

use regex::Regex;

/// The folders into which Homebrew and MacPorts install a newer bash.
const PACKAGE_MANAGER_FOLDERS: [&str; 3] =
    ["/opt/homebrew/bin", "/usr/local/bin", "/opt/local/bin"];
const OPTIONS: [&str; 5] = ["--noprofile", "--norc", "-eo", "pipefail", "-c"];

pub struct Bash {
    program: String,
    is_strict: bool,
}

impl Bash {
    /// Plain `bash`, which is taken to be strict.
    pub fn untried() -> Self {
        Self {
            program: "bash".to_owned(),
            is_strict: true,
        }
    }

    /// Picks the first strict bash on `path` or from a package manager, and else plain `bash`.
    pub fn find(path: Option<&OsString>) -> Self {
        let mut bash = Self::untried();
        // On Windows the keeper takes this name to mean Git's bash, which is recent.
        if cfg!(windows) {
            return bash;
        }
        let installed = installed_bashes(path);
        match installed
            .iter()
            .position(|program| is_strict(program, path))
        {
            Some(0) => {}
            Some(index) => bash.program = installed[index].display().to_string(),
            // If there is no bash at all, the step reports that by failing to start.
            None if installed.is_empty() => {}
            None => bash.is_strict = false,
        }
        bash
    }

    /// Whether this is Windows without Git's bash. On other systems the step itself finds out.
    pub fn is_missing() -> bool {
        cfg_select! {
            windows => super::system::git_bash(None).is_none(),
            _ => false,
        }
    }

    /// Returns the command line that runs a script and stops at its first failing command.
    pub fn arguments(&self, script: &str) -> Vec<String> {
        let mut arguments = vec![self.program.clone()];
        arguments.extend(OPTIONS.map(String::from));
        arguments.push(script.to_owned());
        arguments
    }

    /// Returns the opening bracket of a command in `script` whose failure this bash would ignore.
    pub fn would_overlook<'a>(&self, script: &'a str) -> Option<&'a str> {
        if self.is_strict {
            return None;
        }
        first_unguarded_bracket(script)
    }
}

fn installed_bashes(path: Option<&OsString>) -> Vec<PathBuf> {
    path.into_iter()
        .flat_map(std::env::split_paths)
        .chain(PACKAGE_MANAGER_FOLDERS.map(PathBuf::from))
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join("bash"))
        .filter(|file| file.is_file())
        .collect()
}

/// Each program is tried only once, and the answer is remembered.
fn is_strict(program: &Path, path: Option<&OsString>) -> bool {
    static ANSWERS: Mutex<BTreeMap<PathBuf, bool>> = Mutex::new(BTreeMap::new());
    let mut answers = ANSWERS.lock().unwrap_or_else(PoisonError::into_inner);
    *answers
        .entry(program.to_owned())
        .or_insert_with(|| stops_at_failing_test(program, path))
}

/// Runs a script to find out, which is more reliable than reading the program's version.
fn stops_at_failing_test(program: &Path, path: Option<&OsString>) -> bool {
    let mut command = Command::new(program);
    command
        .args(OPTIONS)
        .arg("echo before; [[ a == b ]]; echo after")
        .env_clear()
        .stdin(Stdio::null());
    if let Some(path) = path {
        command.env("PATH", path);
    }
    command
        .output()
        .is_ok_and(|output| output.stdout == b"before\n")
}

/// Finds the first `[[`, `((` or `(` that starts a command which is not followed by `||`. Quotes
/// are not understood, so it errs on the side of finding one.
fn first_unguarded_bracket(script: &str) -> Option<&str> {
    static BRACKETED_COMMAND: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?m)(?:^|[;&|{)]|\b(?:then|else|do|time)\s)[ \t]*(\[\[|\(\(|\()";
        Regex::new(pattern).expect("a valid pattern")
    });
    for captures in BRACKETED_COMMAND.captures_iter(script) {
        let bracket = captures.get(1)?;
        let is_guarded = after_closing_bracket(&script[bracket.start()..])
            .is_some_and(|rest| rest.trim_start().starts_with("||"));
        if !is_guarded {
            return Some(bracket.as_str());
        }
    }
    None
}

/// Returns what follows the bracket that closes the one that `text` starts with.
fn after_closing_bracket(text: &str) -> Option<&str> {
    let opening = text.chars().next()?;
    let closing = if opening == '[' { ']' } else { ')' };
    let mut depth = 0;
    for (offset, character) in text.char_indices() {
        if character == opening {
            depth += 1;
        } else if character == closing {
            depth -= 1;
            if depth == 0 {
                return Some(&text[offset + 1..]);
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::first_unguarded_bracket;

    #[test]
    fn only_a_test_that_relies_on_errexit_is_found() {
        for script in [
            "[[ -e a ]]\necho",
            "make; (( n > 1 )); echo",
            "cd a && (make)\necho",
            "(test $(a) || b); c",
            "[[ a =~ [[:digit:]] || -e b ]]; c",
            "if a; then [[ b ]]; c; fi",
            "case a in a) [[ b ]]; c;; esac",
        ] {
            assert!(first_unguarded_bracket(script).is_some(), "{script}");
        }
        for script in [
            "[[ -e a ]] || exit 1",
            "(( $(a) > 1 )) || exit 1",
            "if [[ a ]]; then b; fi",
            "a=$(b); c=(d); e $((1 + 2)) <(f)",
            "f() { g; }",
        ] {
            assert_eq!(first_unguarded_bracket(script), None, "{script}");
        }
    }
}
