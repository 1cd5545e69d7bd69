//! Names the languages whose values are quoted, and recognises a file's.

use super::{csv, pieces, shell, strings, yaml};
use crate::regions::markers::has_extension;

#[derive(Clone, Copy, PartialEq)]
pub enum QuotedLanguage {
    /// Separated values, with the separator that the file's name suggests.
    Csv(char),
    Yaml,
    Shell,
    /// TOML, JSON with comments, and the programming languages that write strings as those do.
    Strings,
}

impl QuotedLanguage {
    /// Goes by the file's extension, or else by the interpreter that its first line names.
    pub fn of_file(path: &str, first_line: &str) -> Option<Self> {
        const SHELLS: &[&str] = &["sh", "bash", "zsh", "ksh", "dash", "bats"];
        const WITH_STRINGS: &[&str] = &["toml", "jsonc", "json5", "js", "mjs", "cjs", "ts", "py"];

        let is_shell_script = first_line.starts_with("#!")
            && first_line
                .split([' ', '/', '\r'])
                .any(|word| SHELLS.contains(&word));
        if has_extension(path, &["csv"]) {
            Some(Self::Csv(','))
        } else if has_extension(path, &["tsv"]) {
            Some(Self::Csv('\t'))
        } else if has_extension(path, &["yaml", "yml", "cff"]) {
            Some(Self::Yaml)
        } else if has_extension(path, WITH_STRINGS) {
            Some(Self::Strings)
        } else if has_extension(path, SHELLS)
            || is_shell_script
            || path.ends_with(".env")
            || path.ends_with(".envrc")
        {
            Some(Self::Shell)
        } else {
            None
        }
    }

    /// Quotes the marked values of a rendered template.
    pub fn quote_values(self, rendered: &str) -> String {
        let pieces = pieces::split(rendered);
        match self {
            Self::Csv(separator) => csv::quote(&pieces, separator),
            Self::Yaml => yaml::quote(&pieces),
            Self::Shell => shell::quote(&pieces),
            Self::Strings => strings::quote(&pieces),
        }
    }
}
