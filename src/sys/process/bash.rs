//! The bash that runs scripts. Before 4.1, and so on a plain Mac, `set -e` does not stop at a
//! failing `[[ ]]`, `(( ))` or subshell.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError};

use regex::Regex;

/// Where Homebrew and MacPorts put theirs.
const ELSEWHERE: [&str; 3] = ["/opt/homebrew/bin", "/usr/local/bin", "/opt/local/bin"];
const OPTIONS: [&str; 5] = ["--noprofile", "--norc", "-eo", "pipefail", "-c"];

pub struct Bash {
    program: String,
    is_strict: bool,
}

impl Bash {
    /// The first on `path` that stops at every failure, else the first of all.
    pub fn find(path: Option<&OsString>) -> Self {
        if cfg!(windows) {
            // The keeper takes this name for Git's, which is recent.
            return Self {
                program: "bash".to_owned(),
                is_strict: true,
            };
        }
        let on_path = path.into_iter().flat_map(std::env::split_paths);
        let folders = on_path
            .chain(ELSEWHERE.map(PathBuf::from))
            .filter(|folder| folder.is_absolute());
        let all: Vec<_> = folders
            .map(|folder| folder.join("bash"))
            .filter(|file| file.is_file())
            .collect();
        match all.iter().position(|program| is_strict(program, path)) {
            Some(index) if index > 0 => Self {
                program: all[index].display().to_string(),
                is_strict: true,
            },
            found => Self {
                program: "bash".to_owned(),
                is_strict: found.is_some() || all.is_empty(),
            },
        }
    }

    /// Whether there is none for scripts on Windows. Elsewhere the step finds that out.
    pub fn is_missing() -> bool {
        cfg_select! {
            windows => super::system::git_bash(None).is_none(),
            _ => false,
        }
    }

    /// The arguments that run a script, and stop at its first failing command.
    pub fn arguments(&self, script: &str) -> Vec<String> {
        let words = [self.program.as_str()]
            .into_iter()
            .chain(OPTIONS)
            .chain([script]);
        words.map(String::from).collect()
    }

    /// A construct of the script whose failure this bash would not stop at.
    pub fn would_overlook<'a>(&self, script: &'a str) -> Option<&'a str> {
        (!self.is_strict).then(|| unguarded(script)).flatten()
    }
}

/// Goes by what it does, not by its version. Each program is tried once.
fn is_strict(program: &Path, path: Option<&OsString>) -> bool {
    static TRIED: Mutex<BTreeMap<PathBuf, bool>> = Mutex::new(BTreeMap::new());
    let mut tried = TRIED.lock().unwrap_or_else(PoisonError::into_inner);
    *tried.entry(program.to_owned()).or_insert_with(|| {
        let mut command = Command::new(program);
        command
            .args(OPTIONS)
            .arg("echo before; [[ a == b ]]; echo after");
        command
            .env_clear()
            .envs(path.map(|path| ("PATH", path)))
            .stdin(Stdio::null());
        command
            .output()
            .is_ok_and(|ended| ended.stdout == b"before\n")
    })
}

/// The first `[[`, `((` or `(` that starts a command and is not followed by `||`. It reads no
/// quotes, so it errs on the side of finding one.
fn unguarded(script: &str) -> Option<&str> {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?m)(?:^|[;&|{)]|\b(?:then|else|do|time)\s)[ \t]*(\[\[|\(\(|\()";
        Regex::new(pattern).expect("a valid pattern")
    });
    let mut starts = START.captures_iter(script).filter_map(|found| found.get(1));
    let found = starts.find(|start| {
        let after = after_brackets(&script[start.start()..]);
        !after.is_some_and(|after| after.trim_start().starts_with("||"))
    });
    found.map(|start| start.as_str())
}

/// What follows the bracket that closes the one that `text` starts with.
fn after_brackets(text: &str) -> Option<&str> {
    let pair = if text.starts_with('[') {
        ['[', ']']
    } else {
        ['(', ')']
    };
    let mut depth = 0;
    let (end, _) = text.match_indices(pair).find(|(_, bracket)| {
        depth += if bracket.starts_with(pair[0]) { 1 } else { -1 };
        depth == 0
    })?;
    text.get(end + 1..)
}

#[cfg(test)]
mod tests {
    use super::unguarded;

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
            assert!(unguarded(script).is_some(), "{script}");
        }
        for script in [
            "[[ -e a ]] || exit 1",
            "(( $(a) > 1 )) || exit 1",
            "if [[ a ]]; then b; fi",
            "a=$(b); c=(d); e $((1 + 2)) <(f)",
            "f() { g; }",
        ] {
            assert_eq!(unguarded(script), None, "{script}");
        }
    }
}
