//! Collects what a version bump changes, and turns it into the entries of `ignore`.

use indexmap::{IndexMap, IndexSet};
use regex::Regex;
use serde::Serialize;

use super::data_file::DataFile;
use super::paths::join;
use super::repo_files::RepoFiles;
use super::version_spans::{self, VERSION, VersionSpan};
use crate::config::{compile_regex, first_match};

/// A file or a part of it, as an entry of `ignore` or of `[vars]` gives it.
#[derive(Serialize)]
pub struct IgnoredPart {
    file: String,
    /// A regular expression for the part, or `None` for the whole file.
    matches: Option<String>,
}

/// For each regular expression, the files in which `ignore` is to cut out its matches.
type FilesByExpression = IndexMap<String, IndexSet<String>>;

/// Everything that is known to change when the project's version is bumped.
pub struct VersionBump<'a> {
    pub files: &'a RepoFiles,
    /// Where `[vars]` can read the project's version.
    pub release_name: Option<IgnoredPart>,
    pub warnings: Vec<String>,
    globs: IndexSet<String>,
    whole_files: IndexSet<String>,
    /// Single versions, for which expressions have yet to be built.
    spans_by_file: IndexMap<String, Vec<VersionSpan>>,
    expressions: FilesByExpression,
}

impl<'a> VersionBump<'a> {
    pub fn new(files: &'a RepoFiles) -> Self {
        Self {
            files,
            release_name: None,
            warnings: Vec::new(),
            globs: IndexSet::new(),
            whole_files: IndexSet::new(),
            spans_by_file: IndexMap::new(),
            expressions: IndexMap::new(),
        }
    }

    /// Adds all files that the glob matches, now or later.
    pub fn add_glob(&mut self, glob: &str) {
        self.globs.insert(glob.to_owned());
    }

    /// Adds a whole file, which need not exist yet. A folder is skipped, because ignoring it would
    /// hide all that it holds.
    pub fn add_file(&mut self, path: String) {
        let contents = format!("{}/**", globset::escape(&path));
        let is_folder = path.is_empty() || !self.files.matching(&contents).is_empty();
        if !is_folder {
            self.whole_files.insert(path);
        }
    }

    pub fn add_changelog(&mut self, folder: &str) {
        self.add_file(join(folder, "CHANGELOG.md"));
    }

    /// Adds whatever the expression matches in the file, if the file exists.
    pub fn add_matches(&mut self, file: &str, expression: &str) {
        if self.files.has(file) {
            let files = self.expressions.entry(expression.to_owned()).or_default();
            files.insert(file.to_owned());
        }
    }

    pub fn add_spans(&mut self, file: &str, spans: impl IntoIterator<Item = VersionSpan>) {
        self.spans_by_file
            .entry(file.to_owned())
            .or_default()
            .extend(spans);
    }

    /// Adds the version at these keys of `data`, which is the content of `file`.
    pub fn add_version_at(&mut self, file: &str, data: &DataFile, keys: &[&str]) {
        let spans = data
            .leaves_at(keys)
            .into_iter()
            .filter_map(|leaf| VersionSpan::find(&data.text, leaf.span.clone(), VERSION));
        self.add_spans(file, spans);
    }

    /// Adds the first version in the file that directly follows a match of the expression `prefix`.
    pub fn add_version_after(&mut self, file: &str, prefix: &str) {
        let text = self.files.read(file).unwrap_or_default();
        self.add_spans(file, version_after(&text, prefix));
    }

    /// Offers the first group of `pattern` in the file as the release's name. The first offer that
    /// finds a real version is taken.
    pub fn offer_release_name(&mut self, file: &str, pattern: &str) {
        if self.release_name.is_none()
            && let Some(text) = self.files.read(file)
            && let Ok(regex) = compile_regex(pattern)
            && let Some(version) = first_match(&regex, text.as_bytes())
            // Projects whose version is only in their tags write the like of `0.0.0-development`.
            && !version.starts_with("0.0.0-")
        {
            self.release_name = Some(IgnoredPart {
                file: file.to_owned(),
                matches: Some(pattern.to_owned()),
            });
        }
    }

    /// Warns that a bump may change something, because of this file, that the config won't ignore.
    pub fn warn(&mut self, file: &str, cause: &str) {
        self.warnings.push(format!(
            "{file}: {cause}, so a bump may make evidence stale. Add what it changes to `ignore`."
        ));
    }

    /// The entries of `ignore` for all that was added. This may add warnings.
    pub fn ignore_entries(&mut self) -> Vec<IgnoredPart> {
        let mut entries = Vec::new();
        for file in self
            .globs_for(&self.whole_files)
            .into_iter()
            .chain(self.globs.clone())
        {
            entries.push(IgnoredPart {
                file,
                matches: None,
            });
        }
        // The expressions for spans go first: they spell out text that a general one might cut out.
        let span_expressions = self.take_span_expressions();
        for (expression, files) in span_expressions.iter().chain(&self.expressions) {
            for file in self.globs_for(files) {
                entries.push(IgnoredPart {
                    file,
                    matches: Some(expression.clone()),
                });
            }
        }
        entries
    }

    fn take_span_expressions(&mut self) -> FilesByExpression {
        let mut files_by_expression = FilesByExpression::new();
        for (file, spans) in std::mem::take(&mut self.spans_by_file) {
            let text = self.files.read(&file).unwrap_or_default();
            let Some(expressions) = version_spans::expressions(&text, &spans) else {
                self.warn(&file, "its version cannot be told from the text around it");
                continue;
            };
            for expression in expressions {
                files_by_expression
                    .entry(expression)
                    .or_default()
                    .insert(file.clone());
            }
        }
        files_by_expression
    }

    /// Globs for exactly these files. Files of one name in sibling folders share a glob such as
    /// `packages/*/NAME`, unless it would match another file too.
    fn globs_for(&self, files: &IndexSet<String>) -> Vec<String> {
        let mut by_shared_glob: IndexMap<String, Vec<String>> = IndexMap::new();
        for file in files {
            let own_glob = globset::escape(file);
            by_shared_glob
                .entry(in_any_sibling_folder(&own_glob))
                .or_default()
                .push(own_glob);
        }
        let mut globs = Vec::new();
        for (shared_glob, own_globs) in by_shared_glob {
            if own_globs.len() > 1 && self.matches_no_other_file(&shared_glob, files) {
                globs.push(shared_glob);
            } else {
                globs.extend(own_globs);
            }
        }
        globs
    }

    fn matches_no_other_file(&self, glob: &str, files: &IndexSet<String>) -> bool {
        self.files
            .matching(glob)
            .into_iter()
            .all(|file| files.contains(file))
    }
}

/// Turns `parent/folder/name` into `parent/*/name`. A shorter path stays as it is.
fn in_any_sibling_folder(path: &str) -> String {
    if let Some((folder, name)) = path.rsplit_once('/')
        && let Some((parent, _)) = folder.rsplit_once('/')
    {
        format!("{parent}/*/{name}")
    } else {
        path.to_owned()
    }
}

fn version_after(text: &str, prefix: &str) -> Option<VersionSpan> {
    let up_to_first_digit = Regex::new(&format!("{prefix}[0-9]")).ok()?.find(text)?;
    let start = up_to_first_digit.end() - 1;
    VersionSpan::find(text, start..text.len(), VERSION)
}
