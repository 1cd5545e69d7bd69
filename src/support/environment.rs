//! pretag's own environment variables, and those that it gives to a command.

use std::collections::BTreeMap;
use std::ffi::OsString;

/// The variables that Windows programs expect to find. They mean nothing on other systems.
const WINDOWS_VARIABLES: [&str; 28] = [
    "ALLUSERSPROFILE",
    "APPDATA",
    "COMMONPROGRAMFILES",
    "COMMONPROGRAMFILES(X86)",
    "COMMONPROGRAMW6432",
    "COMPUTERNAME",
    "COMSPEC",
    "HOMEDRIVE",
    "HOMEPATH",
    "LOCALAPPDATA",
    "NUMBER_OF_PROCESSORS",
    "OS",
    "PATHEXT",
    "PROCESSOR_ARCHITECTURE",
    "PROGRAMDATA",
    "PROGRAMFILES",
    "PROGRAMFILES(X86)",
    "PROGRAMW6432",
    "PSMODULEPATH",
    "PUBLIC",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "TMP",
    "USERDOMAIN",
    "USERNAME",
    "USERPROFILE",
    "WINDIR",
];

/// The ends of the folders that hold the Unix tools of Git for Windows.
const GIT_BASH_FOLDERS: [&str; 3] = [r"\git\mingw64\bin", r"\git\clangarm64\bin", r"\git\usr\bin"];

/// A set of environment variables. It maps each variable's [`key`] to its name, as that was last
/// spelled, and its value.
#[derive(Debug, Clone, Default)]
pub struct Environment(BTreeMap<String, (String, OsString)>);

impl Environment {
    pub fn get(&self, name: &str) -> Option<&OsString> {
        self.0.get(&key(name)).map(|(_, value)| value)
    }

    pub fn insert(&mut self, name: String, value: OsString) {
        self.0.insert(key(&name), (name, value));
    }

    pub fn iter(&self) -> impl Iterator<Item = &(String, OsString)> {
        self.0.values()
    }
}

impl Extend<(String, OsString)> for Environment {
    fn extend<T: IntoIterator<Item = (String, OsString)>>(&mut self, variables: T) {
        for (name, value) in variables {
            self.insert(name, value);
        }
    }
}

impl FromIterator<(String, OsString)> for Environment {
    fn from_iter<T: IntoIterator<Item = (String, OsString)>>(variables: T) -> Self {
        let mut environment = Self::default();
        environment.extend(variables);
        environment
    }
}

impl IntoIterator for Environment {
    type Item = (String, OsString);
    type IntoIter = std::collections::btree_map::IntoValues<String, Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_values()
    }
}

/// Returns what all spellings of one variable have in common, since Windows ignores their case.
pub fn key(name: &str) -> String {
    if cfg!(windows) {
        name.to_uppercase()
    } else {
        name.to_owned()
    }
}

/// Whether programs on this system fail without the variable, so that every command must get it.
pub fn is_needed_by_system(name: &str) -> bool {
    cfg!(windows) && WINDOWS_VARIABLES.contains(&key(name).as_str())
}

/// Returns pretag's own variables. On Windows it adds `HOME` if that is unset.
pub fn all() -> Environment {
    let mut environment = Environment::default();
    for (name, value) in std::env::vars_os() {
        // cmd.exe keeps its current folder on each drive in variables such as `=C:`.
        if let Ok(name) = name.into_string()
            && !name.starts_with('=')
        {
            environment.insert(name, value);
        }
    }
    if cfg!(windows)
        && environment.get("HOME").is_none()
        && let Some(home) = std::env::home_dir()
    {
        environment.insert("HOME".to_owned(), home.into());
    }
    if cfg!(windows)
        && variable("GITHUB_ACTIONS").is_some()
        && let Some(path) = variable("PATH")
    {
        environment.insert("PATH".to_owned(), without_git_bash_folders(&path).into());
    }
    environment
}

/// Takes off what Git's bash has put in front of a Windows `PATH`, since the action starts pretag
/// through it. Otherwise `tar`, `find` and `link` would be GNU's on a runner, and not on a laptop.
fn without_git_bash_folders(path: &str) -> &str {
    let mut rest = path;
    while let Some((folder, after)) = rest.split_once(';') {
        let folder = folder.trim_end_matches('\\').to_lowercase();
        if !GIT_BASH_FOLDERS.iter().any(|end| folder.ends_with(end)) {
            break;
        }
        rest = after;
    }
    rest
}

/// Returns a variable's trimmed value, or `None` if it is unset or blank.
pub fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
    if value.is_empty() { None } else { Some(value) }
}

#[cfg(test)]
mod tests {
    use super::without_git_bash_folders;

    #[test]
    fn only_the_leading_folders_of_gits_bash_are_dropped() {
        let own = r"C:\Windows\system32;C:\Program Files\Git\usr\bin;D:\tools";
        let path = format!(r"C:\Program Files\Git\mingw64\bin;C:\Program Files\Git\usr\bin\;{own}");
        assert_eq!(without_git_bash_folders(&path), own);
        assert_eq!(without_git_bash_folders(own), own);
    }
}
