//! pretag's own environment variables, and those that it gives to a command.

use std::collections::BTreeMap;
use std::ffi::OsString;

/// What Windows programs expect to find. None of it means anything elsewhere.
const OF_WINDOWS: [&str; 28] = [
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

/// Holds each variable once, under the spelling that was given last.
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

/// The same for all spellings of one variable: Windows does not mind the case.
pub fn key(name: &str) -> String {
    if cfg!(windows) {
        name.to_uppercase()
    } else {
        name.to_owned()
    }
}

pub fn is_needed_by_system(name: &str) -> bool {
    cfg!(windows) && OF_WINDOWS.contains(&key(name).as_str())
}

pub fn all() -> Environment {
    let named = |(name, value): (OsString, _)| Some((name.into_string().ok()?, value));
    let named = std::env::vars_os().filter_map(named);
    // cmd.exe keeps its folder on each drive in `=C:` and so on.
    let mut all = Environment::from_iter(named.filter(|(name, _)| !name.starts_with('=')));
    if let (true, None, Some(home)) = (cfg!(windows), all.get("HOME"), std::env::home_dir()) {
        all.insert("HOME".to_owned(), home.into());
    }
    all
}

/// The trimmed value, unless it is unset or blank.
pub fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}
