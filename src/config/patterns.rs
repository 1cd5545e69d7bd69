//! The one dialect each of regular expressions, globs and paths that the config uses.

use std::path::{Component, Path, is_separator};
use std::sync::OnceLock;

use globset::{GlobBuilder, GlobSet};
use regex::bytes::{Regex, RegexBuilder};
use regex_automata::hybrid::dfa::DFA;
use regex_automata::util::syntax;
use regex_automata::{Anchored, Input};

/// `$` under `(?m)` stops before a CRLF as it does before an LF.
pub fn expression(pattern: &str) -> Result<Regex, String> {
    let built = RegexBuilder::new(pattern).crlf(true).build();
    built.map_err(|error| error.to_string())
}

/// The first group of the first match, or the whole match when there is no group.
pub fn first_match(expression: &Regex, text: &[u8]) -> Option<String> {
    matches(expression, text).next()
}

/// The same for every match.
pub fn matches(expression: &Regex, text: &[u8]) -> impl Iterator<Item = String> {
    expression.captures_iter(text).filter_map(|groups| {
        let found = groups.iter().skip(1).flatten().next().or(groups.get(0))?;
        Some(String::from_utf8_lossy(found.as_bytes()).into_owned())
    })
}

const SPECIAL: [char; 5] = ['*', '?', '[', '{', '\\'];

/// `*` stays within a folder, and `**` crosses folders.
#[derive(Debug)]
pub struct Glob {
    pattern: String,
    /// Its length without a last `/**`.
    folder: usize,
    /// `None` for a plain name, which needs no automaton.
    itself: Option<GlobSet>,
    regex: String,
    /// Made when first needed, since few repositories have links or submodules.
    automaton: OnceLock<Option<Box<DFA>>>,
}

impl Glob {
    pub fn new(pattern: &str) -> Result<Self, String> {
        let pattern = trimmed(pattern);
        // On Windows too, so that a gate watches the same files everywhere.
        let glob = GlobBuilder::new(pattern)
            .backslash_escape(true)
            .literal_separator(true)
            .build();
        let glob = glob.map_err(|error| error.to_string())?;
        let regex = glob.regex().to_owned();
        let name = pattern.strip_suffix("/**").unwrap_or(pattern);
        let itself = (name.is_empty() || name.contains(SPECIAL)).then(|| GlobSet::new([glob]));
        Ok(Self {
            pattern: pattern.to_owned(),
            folder: pattern.trim_end_matches("/**").len(),
            regex,
            itself: itself.transpose().map_err(|error| error.to_string())?,
            automaton: OnceLock::new(),
        })
    }

    pub fn matches(&self, path: impl AsRef<Path>) -> bool {
        let path = path.as_ref();
        match (&self.itself, self.pattern.ends_with("**")) {
            (Some(itself), _) => itself.is_match(path),
            (None, is_folder) => {
                let path = path.as_os_str().as_encoded_bytes();
                let as_in_git = |byte: &u8| {
                    if is_separator(char::from(*byte)) {
                        b'/'
                    } else {
                        *byte
                    }
                };
                let name = self.prefix().bytes();
                (is_folder || path.len() == name.len())
                    && path.iter().take(name.len()).map(as_in_git).eq(name)
            }
        }
    }

    /// Whether it names one file, or one folder with all that it holds.
    pub fn is_plain(&self) -> bool {
        self.itself.is_none()
    }

    /// Texts that every path which it covers has in it, once a `/` is put in front.
    pub fn words(pattern: &str) -> impl Iterator<Item = &str> {
        let pattern = trimmed(pattern);
        // What lies from the first bracket or escape to the last is left unread.
        let is_bracket = |c| "[]{}\\".contains(c);
        let head = pattern.split(is_bracket).next();
        let tail = pattern.rsplit(is_bracket).next();
        let plain = head
            .into_iter()
            .chain(tail.filter(|tail| tail.len() < pattern.len()));
        plain
            .flat_map(|text| text.split(['*', '?']))
            .filter(|word| word.len() > 1)
    }

    /// Whether it matches the path, or is the plain name of a folder that holds it.
    pub fn covers(&self, path: &str) -> bool {
        let inside = path.strip_prefix(&self.pattern[..self.folder]);
        self.pattern == "**"
            || inside.is_some_and(|rest| rest.starts_with('/'))
            || self.matches(path)
    }

    /// Whether it could match some path within this folder.
    pub fn reaches_into(&self, folder: &str) -> bool {
        let folder = format!("{folder}/");
        let prefix = self.prefix();
        let is_alive = || {
            let automaton = self.automaton.get_or_init(|| {
                let bytes = syntax::Config::new().utf8(false).dot_matches_new_line(true);
                DFA::builder()
                    .syntax(bytes)
                    .build(&self.regex)
                    .ok()
                    .map(Box::new)
            });
            let automaton = automaton.as_ref()?;
            let mut cache = automaton.create_cache();
            let input = Input::new(&folder).anchored(Anchored::Yes);
            let mut state = automaton.start_state_forward(&mut cache, &input).ok()?;
            for byte in folder.bytes() {
                state = automaton.next_state(&mut cache, state, byte).ok()?;
            }
            Some(!state.is_dead())
        };
        (folder.starts_with(prefix) || prefix.starts_with(&folder)) && is_alive().unwrap_or(true)
    }

    /// Whether it covers whatever this folder may hold.
    pub fn covers_all_in(&self, folder: &str) -> bool {
        ["\0", "\0/\0"]
            .iter()
            .all(|any| self.covers(&format!("{folder}/{any}")))
    }

    /// The text that every match starts with.
    pub fn prefix(&self) -> &str {
        let special = self.pattern.find(SPECIAL);
        &self.pattern[..special.unwrap_or(self.pattern.len())]
    }

    /// How many parts a matching path can have.
    pub fn depth(&self) -> usize {
        if self.pattern.contains("**") {
            usize::MAX
        } else {
            self.pattern.split('/').count()
        }
    }
}

fn trimmed(pattern: &str) -> &str {
    match pattern.trim_start_matches("./").trim_end_matches('/') {
        "" | "." => "**",
        pattern => pattern,
    }
}

/// Whether a path, joined to a folder, names something within that folder.
pub fn stays_inside(path: &str) -> bool {
    let mut parts = Path::new(path).components();
    !path.starts_with('~')
        && Path::new(path).file_name().is_some()
        && parts.all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

pub const RANGE_REMEDY: &str = "write it like `>=2.1 <3`, `^1.0.3` or `2.x`";

/// The parser, like npm's, passes over words that it cannot read; a typo would widen the range.
pub fn is_range(range: &str) -> bool {
    let is_bound = |word: &str| {
        let version = word.trim_start_matches(['<', '>', '=', '^', '~']);
        version.is_empty() || word == "-" || nodejs_semver::Range::parse(version).is_ok()
    };
    let mut words = range.split("||").flat_map(str::split_whitespace);
    !range.contains(',') && words.all(is_bound) && nodejs_semver::Range::parse(range).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortcuts_agree_with_the_matcher() {
        let pieces = ["a", "ab", "/", "**", "*", "?", "{a,b/}", "[a/]", "\\a", "."];
        let names = ["a", "b", "ab", "aab", ".a", "{a,b", "[a"];
        let mut paths = Vec::from(names.map(String::from));
        for outer in ["a", "ab", "a/a", "a/b", "ab/ab"] {
            paths.extend(names.map(|name| format!("{outer}/{name}")));
        }
        let mut covered = 0;
        for number in 0..pieces.len().pow(3) {
            let piece = |place| pieces[number / pieces.len().pow(place) % pieces.len()];
            for pattern in ["@", "**/@", "@/**"] {
                let pattern = pattern.replace('@', &[piece(0), piece(1), piece(2)].concat());
                let glob = Glob::new(&pattern).unwrap();
                let whole = GlobBuilder::new(&glob.pattern)
                    .literal_separator(true)
                    .build();
                let whole = glob.is_plain().then(|| whole.unwrap().compile_matcher());
                for path in &paths {
                    assert!(
                        whole
                            .iter()
                            .all(|it| it.is_match(path) == glob.matches(path)),
                        "{pattern} {path}"
                    );
                    if glob.covers(path) {
                        let has = |word| format!("/{path}").contains(word);
                        assert!(Glob::words(&pattern).all(has), "{pattern} {path}");
                        covered += Glob::words(&pattern).count();
                    }
                }
            }
        }
        assert!(covered > 500, "{covered}");
    }

    #[test]
    fn a_glob_reaches_into_a_folder_only_if_it_could_match_there() {
        let reaches = |glob: &str| Glob::new(glob).unwrap().reaches_into("vendor/lib");
        for glob in [
            "**/*.c",
            "vendor/lib/**",
            "vendor/lib/src/a.c",
            "*/l?b/*.c",
            "{src,vendor/lib}/*",
        ] {
            assert!(reaches(glob), "{glob}");
        }
        for glob in [
            "*.c",
            "src/**",
            "vendor/*.c",
            "vendor/library/**",
            "{src,vendor/other}/**",
        ] {
            assert!(!reaches(glob), "{glob}");
        }
    }
}
