//! The keys of `expect` and `capture`: what a step must produce, and the values to take from it.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Where, is_default};
use crate::support::template::Syntax;

/// One or more checks of the same text or files. All of them must hold.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Expectation {
    #[serde(skip_serializing)]
    pub r#where: Where,
    /// Default: stdout, or the screen of a terminal step.
    #[serde(skip_serializing_if = "StepStream::is_implied")]
    pub from: Option<StepStream>,
    /// Reads a named snapshot of a terminal step.
    pub snapshot: Option<String>,
    /// Reads each file that this glob matches.
    pub files: Option<String>,
    /// How many files must match. Default: at least one.
    pub count: Option<usize>,
    pub contains: Option<String>,
    pub lacks: Option<String>,
    /// A regular expression.
    pub matches: Option<String>,
    /// Exactly how often `contains` or `matches` must be found.
    pub times: Option<usize>,
    /// The whole text, apart from line endings and final newlines.
    pub equals: Option<String>,
    /// A filter that must give at least one result, and neither false nor null.
    pub jq: Option<String>,
    /// Gives the filter one array of all the values of JSON Lines.
    pub slurp: bool,
    /// Reads JUnit XML or TAP.
    pub tests: Option<Tests>,
    /// A file or folder that the step must leave as it found it.
    pub unchanged: Option<String>,
    /// Globs that `unchanged` passes over.
    pub except: Vec<String>,
    /// Criteria for the model that `[judge]` names.
    pub rubric: Vec<String>,
}

/// What an expectation or a capture reads.
#[derive(Debug, Clone, Copy)]
pub enum ReadTarget<'a> {
    Files(&'a str),
    Snapshot(&'a str),
    /// `None` means stdout, or the screen of a terminal step.
    Stream(Option<StepStream>),
}

/// How a capture finds its value.
#[derive(Debug, Clone, Copy)]
pub enum CaptureMethod<'a> {
    Whole,
    Match(&'a str),
    Jq(&'a str),
}

impl<'a> ReadTarget<'a> {
    /// The config's rules let at most one of these keys be set.
    fn from_keys(
        files: &'a Option<String>,
        snapshot: &'a Option<String>,
        from: Option<StepStream>,
    ) -> Self {
        if let Some(glob) = files {
            Self::Files(glob)
        } else if let Some(name) = snapshot {
            Self::Snapshot(name)
        } else {
            Self::Stream(from)
        }
    }
}

impl Expectation {
    pub fn subject(&self) -> ReadTarget<'_> {
        ReadTarget::from_keys(&self.files, &self.snapshot, self.from)
    }

    /// Whether any of its checks looks at content, and not only at which files exist or changed.
    pub fn reads_text(&self) -> bool {
        self.contains.is_some()
            || self.lacks.is_some()
            || self.matches.is_some()
            || self.equals.is_some()
            || self.jq.is_some()
            || self.tests.is_some()
            || !self.rubric.is_empty()
    }

    /// The keys that are templates, each with the syntax of its result.
    pub fn templates(&self) -> Vec<(Syntax, &str)> {
        let known_failures = self
            .tests
            .iter()
            .flat_map(|tests| tests.known_failures.keys());
        let mut templates: Vec<_> = [&self.contains, &self.lacks, &self.equals]
            .into_iter()
            .flatten()
            .chain(&self.rubric)
            .chain(known_failures)
            .map(|text| (Syntax::Text, text.as_str()))
            .collect();
        templates.extend(pattern_templates(&self.files, &self.matches, &self.jq));
        templates.extend(self.baseline_templates());
        templates
    }

    /// The templates of `unchanged` and `except`, which are needed before the step starts.
    pub fn baseline_templates(&self) -> impl Iterator<Item = (Syntax, &str)> {
        let path = self
            .unchanged
            .iter()
            .map(|path| (Syntax::Text, path.as_str()));
        let exceptions = self.except.iter().map(|glob| (Syntax::Glob, glob.as_str()));
        path.chain(exceptions)
    }
}

/// One of a step's outputs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Stream")]
pub enum StepStream {
    #[default]
    Stdout,
    Stderr,
    /// Stdout, then stderr. In a terminal step, every byte that was drawn.
    Output,
    /// The last screen of a terminal step.
    Screen,
    /// The calls that went through the relay while the step ran, as a JSON array.
    Calls,
}

impl StepStream {
    fn is_implied(stream: &Option<Self>) -> bool {
        stream.as_ref().is_none_or(is_default)
    }
}

/// What a test report must show.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Tests {
    /// Default: 1.
    pub min_passed: Option<usize>,
    /// Default: any number. A skipped test never counts as passed.
    pub max_skipped: Option<usize>,
    /// Tests that may fail, by name, each with the reason.
    pub known_failures: IndexMap<String, String>,
}

/// A value from a step: the whole text, what `matches` finds, or what `jq` gives.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Capture {
    #[serde(skip_serializing_if = "StepStream::is_implied")]
    pub from: Option<StepStream>,
    pub snapshot: Option<String>,
    /// Reads the one file that this glob matches.
    pub files: Option<String>,
    /// A regular expression: its first group, or the whole of its first match.
    pub matches: Option<String>,
    /// A filter: its last result that is not null.
    pub jq: Option<String>,
    pub slurp: bool,
    /// Masks the value everywhere, and keeps it out of the record.
    pub secret: bool,
    /// Records the value as unknown when it is not there, instead of failing.
    pub optional: bool,
}

impl Capture {
    pub fn subject(&self) -> ReadTarget<'_> {
        ReadTarget::from_keys(&self.files, &self.snapshot, self.from)
    }

    pub fn method(&self) -> CaptureMethod<'_> {
        if let Some(pattern) = &self.matches {
            CaptureMethod::Match(pattern)
        } else if let Some(filter) = &self.jq {
            CaptureMethod::Jq(filter)
        } else {
            CaptureMethod::Whole
        }
    }

    /// The keys that are templates, each with the syntax of its result.
    pub fn templates(&self) -> impl Iterator<Item = (Syntax, &str)> {
        pattern_templates(&self.files, &self.matches, &self.jq)
    }
}

/// The `files`, `matches` and `jq` keys that are set, each with the syntax of its result.
pub(super) fn pattern_templates<'a>(
    files: &'a Option<String>,
    matches: &'a Option<String>,
    jq: &'a Option<String>,
) -> impl Iterator<Item = (Syntax, &'a str)> {
    [
        (Syntax::Glob, files),
        (Syntax::Regex, matches),
        (Syntax::Jq, jq),
    ]
    .into_iter()
    .filter_map(|(syntax, text)| Some((syntax, text.as_deref()?)))
}
