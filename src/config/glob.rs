//! Matches paths and names against the config's globs, so that every key has the same dialect.

use std::path::{Path, is_separator};
use std::sync::OnceLock;

use globset::{GlobBuilder, GlobSet};
use regex_automata::hybrid::dfa::DFA;
use regex_automata::util::syntax;
use regex_automata::{Anchored, Input};

const SPECIAL_CHARACTERS: [char; 5] = ['*', '?', '[', '{', '\\'];
/// The characters that delimit a class or a choice, or that start an escape.
const BRACKETS_AND_ESCAPE: [char; 5] = ['[', ']', '{', '}', '\\'];

/// A glob in which `*` stays within a folder, and `**` crosses folders.
#[derive(Debug)]
pub struct Glob {
    pattern: String,
    /// `None` for a plain `name` or `name/**`, which is compared as text because that is faster.
    matcher: Option<GlobSet>,
    /// The same glob as a regular expression, from which `automaton` is built.
    regex: String,
    /// Built when `reaches_into` first needs it, since few repositories have links or submodules.
    automaton: OnceLock<Option<Box<DFA>>>,
}

impl Glob {
    pub fn new(pattern: &str) -> Result<Self, String> {
        let pattern = normalize(pattern);
        let glob = GlobBuilder::new(pattern)
            // A backslash escapes on Windows too, so that a gate watches the same files everywhere.
            .backslash_escape(true)
            .literal_separator(true)
            .build()
            .map_err(|error| error.to_string())?;
        let regex = glob.regex().to_owned();
        let name = pattern.strip_suffix("/**").unwrap_or(pattern);
        let matcher = if name.is_empty() || name.contains(SPECIAL_CHARACTERS) {
            Some(GlobSet::new([glob]).map_err(|error| error.to_string())?)
        } else {
            None
        };
        Ok(Self {
            pattern: pattern.to_owned(),
            matcher,
            regex,
            automaton: OnceLock::new(),
        })
    }

    pub fn matches(&self, path: impl AsRef<Path>) -> bool {
        match &self.matcher {
            Some(matcher) => matcher.is_match(path),
            None => self.matches_as_text(path.as_ref()),
        }
    }

    /// A plain `name` matches only itself, and `name/**` matches whatever starts with `name/`.
    fn matches_as_text(&self, path: &Path) -> bool {
        let path = path.as_os_str().as_encoded_bytes();
        let prefix = self.prefix();
        let path_start = path
            .iter()
            .take(prefix.len())
            .copied()
            .map(with_forward_slash);
        let is_folder = self.pattern.ends_with("**");
        (is_folder || path.len() == prefix.len()) && path_start.eq(prefix.bytes())
    }

    /// Whether the glob names one file, or one folder with all that it holds.
    pub fn is_plain(&self) -> bool {
        self.matcher.is_none()
    }

    /// Pieces of text that occur in every path that the pattern covers, once a `/` is put in front
    /// of the path. They let a caller rule out most paths without matching them.
    pub fn required_substrings(pattern: &str) -> impl Iterator<Item = &str> {
        let pattern = normalize(pattern);
        // Text between the first and the last bracket or escape may be optional, so it is skipped.
        let head = pattern
            .split(BRACKETS_AND_ESCAPE)
            .next()
            .unwrap_or_default();
        let tail = match pattern.rsplit_once(BRACKETS_AND_ESCAPE) {
            Some((_, tail)) => tail,
            None => "",
        };
        [head, tail]
            .into_iter()
            .flat_map(|text| text.split(['*', '?']))
            .filter(|word| word.len() > 1)
    }

    /// Whether the glob matches the path, or is the plain name of a folder that holds it.
    pub fn covers(&self, path: &str) -> bool {
        let folder = self.pattern.trim_end_matches("/**");
        let is_in_folder = path
            .strip_prefix(folder)
            .is_some_and(|rest| rest.starts_with('/'));
        self.pattern == "**" || is_in_folder || self.matches(path)
    }

    /// Whether the glob could match some path within this folder. In doubt, it could.
    pub fn reaches_into(&self, folder: &str) -> bool {
        let folder = format!("{folder}/");
        let prefix = self.prefix();
        let agrees_with_prefix = folder.starts_with(prefix) || prefix.starts_with(&folder);
        agrees_with_prefix && self.match_can_start_with(&folder).unwrap_or(true)
    }

    /// Feeds `start` to the automaton, and sees whether a match is still possible. Returns `None`
    /// if the automaton cannot be built, or gives up.
    fn match_can_start_with(&self, start: &str) -> Option<bool> {
        let automaton = self
            .automaton
            .get_or_init(|| build_automaton(&self.regex))
            .as_ref()?;
        let mut cache = automaton.create_cache();
        let input = Input::new(start).anchored(Anchored::Yes);
        let mut state = automaton.start_state_forward(&mut cache, &input).ok()?;
        for byte in start.bytes() {
            state = automaton.next_state(&mut cache, state, byte).ok()?;
        }
        Some(!state.is_dead())
    }

    /// Whether the glob covers whatever this folder may hold.
    pub fn covers_all_in(&self, folder: &str) -> bool {
        // No file is called NUL, so a glob that covers this name covers any name.
        self.covers(&format!("{folder}/\0")) && self.covers(&format!("{folder}/\0/\0"))
    }

    /// The text that every match starts with.
    pub fn prefix(&self) -> &str {
        match self.pattern.split_once(SPECIAL_CHARACTERS) {
            Some((prefix, _)) => prefix,
            None => &self.pattern,
        }
    }

    /// The most components that a matching path can have.
    pub fn max_depth(&self) -> usize {
        if self.pattern.contains("**") {
            usize::MAX
        } else {
            self.pattern.split('/').count()
        }
    }
}

/// Drops a leading `./` and a trailing `/`. The root itself stands for every file.
fn normalize(pattern: &str) -> &str {
    match pattern.trim_start_matches("./").trim_end_matches('/') {
        "" | "." => "**",
        pattern => pattern,
    }
}

/// Turns this system's path separator into git's.
fn with_forward_slash(byte: u8) -> u8 {
    if is_separator(char::from(byte)) {
        b'/'
    } else {
        byte
    }
}

fn build_automaton(regex: &str) -> Option<Box<DFA>> {
    let any_bytes = syntax::Config::new().utf8(false).dot_matches_new_line(true);
    let automaton = DFA::builder().syntax(any_bytes).build(regex).ok()?;
    Some(Box::new(automaton))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every sequence of three pieces: alone, after `**/` and before `/**`.
    fn sample_patterns() -> Vec<String> {
        let pieces = ["a", "ab", "/", "**", "*", "?", "{a,b/}", "[a/]", "\\a", "."];
        let mut patterns = Vec::new();
        for first in pieces {
            for second in pieces {
                for third in pieces {
                    let core = format!("{first}{second}{third}");
                    patterns.extend([format!("**/{core}"), format!("{core}/**"), core]);
                }
            }
        }
        patterns
    }

    fn sample_paths() -> Vec<String> {
        let names = ["a", "b", "ab", "aab", ".a", "{a,b", "[a"];
        let mut paths = Vec::new();
        for folder in ["", "a/", "ab/", "a/a/", "a/b/", "ab/ab/"] {
            paths.extend(names.map(|name| format!("{folder}{name}")));
        }
        paths
    }

    #[test]
    fn a_plain_glob_matches_what_globset_matches() {
        let paths = sample_paths();
        for pattern in sample_patterns() {
            let glob = Glob::new(&pattern).unwrap();
            if !glob.is_plain() {
                continue;
            }
            let reference = GlobBuilder::new(&glob.pattern)
                .literal_separator(true)
                .build()
                .unwrap()
                .compile_matcher();
            for path in &paths {
                assert_eq!(
                    glob.matches(path),
                    reference.is_match(path),
                    "{pattern} {path}"
                );
            }
        }
    }

    #[test]
    fn a_covered_path_holds_every_word_of_the_glob() {
        let paths = sample_paths();
        let mut words_checked = 0;
        for pattern in sample_patterns() {
            let glob = Glob::new(&pattern).unwrap();
            for path in paths.iter().filter(|path| glob.covers(path)) {
                for word in Glob::required_substrings(&pattern) {
                    assert!(format!("/{path}").contains(word), "{pattern} {path}");
                    words_checked += 1;
                }
            }
        }
        assert!(words_checked > 500, "{words_checked}");
    }

    #[test]
    fn a_glob_reaches_into_a_folder_only_if_it_could_match_there() {
        for glob in [
            "**/*.c",
            "vendor/lib/**",
            "vendor/lib/src/a.c",
            "*/l?b/*.c",
            "{src,vendor/lib}/*",
        ] {
            assert!(
                Glob::new(glob).unwrap().reaches_into("vendor/lib"),
                "{glob}"
            );
        }
        for glob in [
            "*.c",
            "src/**",
            "vendor/*.c",
            "vendor/library/**",
            "{src,vendor/other}/**",
        ] {
            assert!(
                !Glob::new(glob).unwrap().reaches_into("vendor/lib"),
                "{glob}"
            );
        }
    }
}
