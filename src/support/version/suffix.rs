//! Reads what follows the numbers of a version, as semantic versioning and PEP 440 mean it.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

/// The words that mark a prerelease even without a hyphen before them, as a regular expression.
pub const PRERELEASE_WORDS: &str = "alpha|beta|rc|cr|preview|pre|ea|nightly|snapshot|[abcm][0-9]";

/// The suffix of a version. The derived ordering depends on the order of the fields.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Suffix {
    stage: Stage,
    prerelease: Vec<SuffixPart>,
    /// What marks a later fix of the same numbers: `.post1`, `p1`, `_292` or a lone letter.
    update: Vec<SuffixPart>,
    development: Development,
    /// What follows a `+`, unless that names a commit, which has no order.
    build: Vec<SuffixPart>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Stage {
    /// `1.0.dev1`, which comes before the first alpha.
    Early,
    Prerelease,
    #[default]
    Release,
}

/// PEP 440's `.devN` puts a version just before what it would be without it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Development {
    Numbered(u64),
    #[default]
    Finished,
}

/// A run of digits or of letters, so that `rc10` follows `rc9`. Numbers sort before words.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum SuffixPart {
    Number(u64),
    Word(String),
}

static SECTIONS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x) ^ (?<label> .*? )
        (?: [-._]? post [-._]? (?<post> [0-9]* ) )?
        (?: [._]? dev (?<dev> [0-9]* ) )? $";
    Regex::new(pattern).expect("a valid pattern")
});

static PRERELEASE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!("^(?:[-~]|[._]?(?:{PRERELEASE_WORDS}))")).expect("a valid pattern")
});

/// The forms of tmux's `3.3a`, OpenSSH's `9.2p1` and Java's `1.8.0_292`.
static UPDATE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?:[a-z]{1,2}(?:$|-)|[pu_][0-9])").expect("a valid pattern"));

impl Suffix {
    pub fn parse(text: &str) -> Self {
        let mut suffix = Self::default();
        if text.is_empty() {
            return suffix;
        }
        let text = text.to_ascii_lowercase();
        let (public, build) = text.split_once('+').unwrap_or((&text, ""));
        if !names_commit(build) {
            suffix.build = parts_of(build);
        }
        // After a hyphen, `dev` is a word of semantic versioning like any other.
        let sections = SECTIONS.captures(public);
        let Some(sections) = sections.filter(|found| !found["label"].ends_with('-')) else {
            suffix.read_label(public);
            return suffix;
        };
        suffix.read_label(&sections["label"]);
        if let Some(post) = sections.name("post") {
            let number = post.as_str().parse().unwrap_or(0);
            suffix.update.push(SuffixPart::Number(number));
        }
        if let Some(dev) = sections.name("dev") {
            suffix.development = Development::Numbered(dev.as_str().parse().unwrap_or(0));
            if suffix.stage == Stage::Release && suffix.update.is_empty() {
                suffix.stage = Stage::Early;
            }
        }
        suffix
    }

    pub fn is_prerelease(&self) -> bool {
        self.stage != Stage::Release || self.development != Development::Finished
    }

    pub fn without_build(&self) -> Self {
        Self {
            build: Vec::new(),
            ..self.clone()
        }
    }

    fn read_label(&mut self, label: &str) {
        let mut parts = parts_of(label);
        if parts.is_empty() {
            return;
        }
        if !PRERELEASE.is_match(label) {
            if UPDATE.is_match(label) {
                self.update = parts;
                return;
            }
            // `2.43.0.windows.1` is a build of its release, and `5.0.Final` is the release itself.
            if label.starts_with(['.', '_']) {
                if label.contains(|c: char| c.is_ascii_digit()) {
                    self.build = parts;
                }
                return;
            }
        }
        if let [SuffixPart::Word(word), SuffixPart::Number(_), ..] = &mut parts[..] {
            *word = spelled_out(word).to_owned();
        }
        self.stage = Stage::Prerelease;
        self.prerelease = parts;
    }
}

fn spelled_out(word: &str) -> &str {
    match word {
        "a" => "alpha",
        "b" => "beta",
        "c" => "rc",
        other => other,
    }
}

fn names_commit(build: &str) -> bool {
    build.split(['.', '-', '_']).any(|word| {
        let digits = word.strip_prefix('g').unwrap_or(word);
        digits.len() >= 7
            && digits.chars().all(|c| c.is_ascii_hexdigit())
            && word.contains(|c: char| c.is_ascii_alphabetic())
    })
}

fn parts_of(text: &str) -> Vec<SuffixPart> {
    text.as_bytes()
        .chunk_by(|a, b| {
            (a.is_ascii_digit() && b.is_ascii_digit())
                || (a.is_ascii_alphabetic() && b.is_ascii_alphabetic())
        })
        .filter(|run| run[0].is_ascii_alphanumeric())
        .map(String::from_utf8_lossy)
        .map(|run| match run.parse() {
            Ok(number) => SuffixPart::Number(number),
            Err(_) => SuffixPart::Word(run.into_owned()),
        })
        .collect()
}

impl fmt::Display for Suffix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_parts(f, "-", ".", &self.prerelease)?;
        match self.update.first() {
            Some(SuffixPart::Number(_)) => write_parts(f, ".post", ".", &self.update)?,
            _ => write_parts(f, "", "", &self.update)?,
        }
        if let Development::Numbered(number) = self.development {
            write!(f, ".dev{number}")?;
        }
        write_parts(f, "+", ".", &self.build)
    }
}

fn write_parts(
    f: &mut fmt::Formatter<'_>,
    opening: &str,
    separator: &str,
    parts: &[SuffixPart],
) -> fmt::Result {
    for (index, part) in parts.iter().enumerate() {
        f.write_str(if index == 0 { opening } else { separator })?;
        match part {
            SuffixPart::Number(number) => write!(f, "{number}")?,
            SuffixPart::Word(word) => f.write_str(word)?,
        }
    }
    Ok(())
}
