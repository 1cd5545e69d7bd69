//! What a version bump changes, gathered into the entries of `ignore`.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::document::{Document, Leaf};
use super::spots::{self, Spot, VERSION};
use super::tree::{Tree, join};
use crate::config::{expression, first_match};

#[derive(Serialize)]
pub struct Part {
    file: String,
    /// `None` for the whole file.
    matches: Option<String>,
}

pub struct Bump<'a> {
    pub tree: &'a Tree,
    /// Where `[vars]` reads the project's version.
    pub release: Option<Part>,
    pub warnings: Vec<String>,
    globs: IndexSet<String>,
    files: IndexSet<String>,
    /// By file.
    spots: IndexMap<String, Vec<Spot>>,
    /// The files to cut each expression from.
    cuts: IndexMap<String, IndexSet<String>>,
}

impl<'a> Bump<'a> {
    pub fn new(tree: &'a Tree) -> Self {
        Self {
            tree,
            release: None,
            warnings: Vec::new(),
            globs: IndexSet::new(),
            files: IndexSet::new(),
            spots: IndexMap::new(),
            cuts: IndexMap::new(),
        }
    }

    pub fn glob(&mut self, glob: &str) {
        self.globs.insert(glob.to_owned());
    }

    /// A whole file, which need not exist yet. The root or another folder would hide all that it holds.
    pub fn file(&mut self, path: String) {
        let inside = format!("{}/**", globset::escape(&path));
        if !path.is_empty() && self.tree.matching(&inside).is_empty() {
            self.files.insert(path);
        }
    }

    pub fn changelog(&mut self, folder: &str) {
        self.file(join(folder, "CHANGELOG.md"));
    }

    /// Whatever the expression matches, if the file exists.
    pub fn cut(&mut self, file: &str, expression: &str) {
        if self.tree.has(file) {
            let files = self.cuts.entry(expression.to_owned()).or_default();
            files.insert(file.to_owned());
        }
    }

    pub fn spots(&mut self, file: &str, spots: impl IntoIterator<Item = Spot>) {
        self.spots.entry(file.to_owned()).or_default().extend(spots);
    }

    /// The versions in these values of the file.
    pub fn values(&mut self, file: &str, document: &Document, leaves: &[&Leaf]) {
        let version = |leaf: &&Leaf| Spot::find(&document.text, leaf.span.clone(), VERSION);
        self.spots(file, leaves.iter().filter_map(version));
    }

    /// The first version that follows a match of `before`.
    pub fn version_after(&mut self, file: &str, before: &str) {
        let text = self.tree.read(file).unwrap_or_default();
        let pattern = regex::Regex::new(&format!("{before}[0-9]")).ok();
        let start = pattern.and_then(|pattern| Some(pattern.find(&text)?.end() - 1));
        self.spots(
            file,
            start.and_then(|at| Spot::find(&text, at..text.len(), VERSION)),
        );
    }

    /// Offers the first group of `matches` as the release's name. The first real version is taken.
    pub fn names_release(&mut self, file: &str, matches: &str) {
        let text = self.tree.read(file).unwrap_or_default();
        let found = expression(matches).ok();
        let found = found.and_then(|matches| first_match(&matches, text.as_bytes()));
        // Such as `0.0.0-development`, where only tags have the version.
        let is_real = found.is_some_and(|version| !version.starts_with("0.0.0-"));
        if is_real && self.release.is_none() {
            self.release = Some(Part {
                file: file.to_owned(),
                matches: Some(matches.to_owned()),
            });
        }
    }

    pub fn cannot_place(&mut self, file: &str, cause: &str) {
        self.warnings.push(format!(
            "{file}: {cause}, so a bump may make evidence stale. Add what it changes to `ignore`."
        ));
    }

    pub fn ignore(&mut self) -> Vec<Part> {
        let whole = self
            .shortened(&self.files)
            .into_iter()
            .chain(self.globs.clone());
        let mut parts: Vec<_> = whole
            .map(|file| Part {
                file,
                matches: None,
            })
            .collect();
        // These go first: they spell out text that a general expression might cut away.
        let mut cuts = IndexMap::<_, IndexSet<_>>::new();
        for (file, spots) in std::mem::take(&mut self.spots) {
            let text = self.tree.read(&file).unwrap_or_default();
            let Some(expressions) = spots::expressions(&text, &spots) else {
                self.cannot_place(&file, "its version cannot be told from the text around it");
                continue;
            };
            for expression in expressions {
                cuts.entry(expression).or_default().insert(file.clone());
            }
        }
        for (expression, files) in cuts.iter().chain(&self.cuts) {
            parts.extend(self.shortened(files).into_iter().map(|file| Part {
                file,
                matches: Some(expression.clone()),
            }));
        }
        parts
    }

    /// Globs for these files, with `packages/*/NAME` for several where that matches no other file.
    fn shortened(&self, files: &IndexSet<String>) -> Vec<String> {
        let mut families = IndexMap::<_, Vec<_>>::new();
        for file in files {
            let path = globset::escape(file);
            let family = match Vec::from_iter(path.rsplitn(3, '/'))[..] {
                [name, _, parent] => format!("{parent}/*/{name}"),
                _ => path.clone(),
            };
            families.entry(family).or_default().push(path);
        }
        let globs = families.into_iter().flat_map(|(family, paths)| {
            let is_exact = || {
                self.tree
                    .matching(&family)
                    .iter()
                    .all(|file| files.contains(*file))
            };
            if paths.len() > 1 && is_exact() {
                vec![family]
            } else {
                paths
            }
        });
        globs.collect()
    }
}
