//! Finds the repository's own packages, and where each one declares its version.

use std::sync::LazyLock;

use regex::Regex;

use super::manifests::{MANIFEST_KINDS, ManifestLayout};
use super::paths::{file_name, folder_of, is_foreign, is_within, join};
use super::repo_files::RepoFiles;
use crate::config::{Glob, leading_version};

/// Something that is released with a version of its own.
pub struct OwnPackage {
    /// All its names, normalised. It takes those of the manifests that share its version.
    pub names: Vec<String>,
    /// The folders of those manifests, with its own first.
    pub folders: Vec<String>,
    /// The file that declares the version.
    pub file: String,
    pub version: DeclaredVersion,
}

#[derive(Clone)]
pub struct DeclaredVersion {
    pub text: String,
    /// Where it starts in the file.
    pub offset: usize,
    /// An expression for what precedes it, which survives most edits to the file.
    pub expression: String,
}

/// What one file declares.
struct Manifest {
    file: String,
    name: Option<String>,
    version: Option<DeclaredVersion>,
    /// Whether the file only holds a version, which may be that of a manifest above it.
    is_version_only: bool,
}

impl OwnPackage {
    /// Projects whose version is only in their tags write the like of `0.0.0-development`.
    pub fn has_real_version(&self) -> bool {
        self.version.text.contains('.') && !self.version.text.starts_with("0.0.0")
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.names.contains(&normalise_name(name))
    }

    fn adopt(&mut self, manifest: &Manifest) {
        self.names
            .extend(manifest.name.as_deref().map(normalise_name));
        self.folders.push(folder_of(&manifest.file).to_owned());
    }
}

/// Python takes names to be the same if they differ only in case, or in `-`, `.` and `_`.
pub fn normalise_name(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}

/// The packages, with those nearest to the root first.
pub fn find_packages(files: &RepoFiles) -> Vec<OwnPackage> {
    let (version_files, manifests): (Vec<_>, Vec<_>) = read_manifests(files)
        .into_iter()
        .partition(|manifest| manifest.is_version_only);
    let excluded = excluded_folders(files);
    let mut packages: Vec<OwnPackage> = Vec::new();
    for manifest in &manifests {
        let folder = folder_of(&manifest.file);
        if let Some(package) = packages
            .iter_mut()
            .rfind(|package| shares_version(manifest, package))
        {
            package.adopt(manifest);
        } else if is_foreign(&manifest.file) || excluded.iter().any(|glob| glob.covers(folder)) {
            continue;
        } else if manifest.version.is_some() {
            packages.extend(new_package(manifest, manifest));
        } else if let Some(source) = version_files
            .iter()
            .find(|source| is_version_file_of(source, manifest))
        {
            packages.extend(new_package(manifest, source));
        }
    }
    // Any other file with a version repeats that of the package around it, if there is one.
    for source in &version_files {
        let is_taken = packages.iter().any(|package| {
            let has_same_text = source
                .version
                .as_ref()
                .is_some_and(|version| version.text == package.version.text);
            (has_same_text && package.names.is_empty())
                || (package.has_real_version() && is_within(&source.file, &package.folders[0]))
        });
        if !is_taken {
            packages.extend(new_package(source, source));
        }
    }
    packages
}

fn new_package(manifest: &Manifest, source: &Manifest) -> Option<OwnPackage> {
    let mut package = OwnPackage {
        names: Vec::new(),
        folders: Vec::new(),
        file: source.file.clone(),
        version: source.version.clone()?,
    };
    package.adopt(manifest);
    Some(package)
}

/// A manifest without a version inherits that of its workspace. One with a version describes the
/// same package for another registry if both are in one folder, or it is in a hidden one below.
fn shares_version(manifest: &Manifest, package: &OwnPackage) -> bool {
    let folder = folder_of(&manifest.file);
    let package_folder = &package.folders[0];
    let Some(version) = &manifest.version else {
        let can_inherit = ["Cargo.toml", "pom.xml"].contains(&file_name(&manifest.file));
        let is_member = can_inherit
            && file_name(&manifest.file) == file_name(&package.file)
            && is_within(&manifest.file, package_folder);
        return is_member || folder == package_folder;
    };
    let is_hidden_below = file_name(folder).starts_with('.') && folder_of(folder) == package_folder;
    version.text == package.version.text && (folder == package_folder || is_hidden_below)
}

/// Python and Ruby packages often leave their version to a file among their sources.
fn is_version_file_of(source: &Manifest, manifest: &Manifest) -> bool {
    let folder = folder_of(&manifest.file);
    let is_beside = folder_of(&source.file) == folder;
    manifest.name.is_some()
        && (is_beside
            || (file_name(&manifest.file) != "package.json" && is_within(&source.file, folder)))
}

/// The folders that the root's workspace leaves out, with `exclude` or with a leading `!`.
fn excluded_folders(files: &RepoFiles) -> Vec<Glob> {
    let mut globs = Vec::new();
    for path in [
        "Cargo.toml",
        "pyproject.toml",
        "package.json",
        "pnpm-workspace.yaml",
    ] {
        for leaf in files.parse(path).leaves {
            let glob = match leaf.keys.as_slice() {
                [.., table, list, _] if table == "workspace" && list == "exclude" => {
                    Some(&*leaf.value)
                }
                [list, ..] if list == "workspaces" || list == "packages" => {
                    leaf.value.strip_prefix('!')
                }
                _ => None,
            };
            globs.extend(glob.and_then(|glob| Glob::new(&join("", glob)).ok()));
        }
    }
    globs
}

/// Reads the manifests, with those nearest to the root first.
fn read_manifests(files: &RepoFiles) -> Vec<Manifest> {
    let mut manifests = Vec::new();
    for kind in MANIFEST_KINDS {
        for path in files.matching(&format!("**/{}", kind.files)) {
            let manifest = match kind.layout {
                ManifestLayout::Tables(tables) => read_tables(files, path, tables),
                ManifestLayout::Text { name, version } => read_text(files, path, name, version),
                ManifestLayout::VersionOnly(_) if is_foreign(path) => continue,
                ManifestLayout::VersionOnly(expression) => Manifest {
                    file: path.to_owned(),
                    name: None,
                    version: version_after(&files.read(path).unwrap_or_default(), 0, expression),
                    is_version_only: true,
                },
            };
            if manifest.name.is_some() || manifest.version.is_some() {
                manifests.push(manifest);
            }
        }
    }
    manifests.sort_by_key(|manifest| manifest.file.matches('/').count());
    manifests
}

fn read_tables(files: &RepoFiles, path: &str, tables: &[&str]) -> Manifest {
    let data = files.parse(path);
    let mut manifest = Manifest {
        file: path.to_owned(),
        name: None,
        version: None,
        is_version_only: false,
    };
    for table in tables.iter().rev() {
        let keys: Vec<_> = table.split_terminator('.').collect();
        if let Some(name) = data.leaf_at(&[&keys[..], &["name"]].concat()) {
            manifest.name = Some(name.value.clone());
        }
        if let Some(leaf) = data.leaf_at(&[&keys[..], &["version"]].concat())
            && leading_version(&leaf.value) == Some(&leaf.value)
            && let Some(offset) = leaf.value_offset(&data.text)
        {
            manifest.version = Some(DeclaredVersion {
                text: leaf.value.clone(),
                offset,
                expression: expression_for_key(table, &data.text, offset),
            });
        }
    }
    manifest
}

/// At the top level, its indentation tells the key from one that is nested.
fn expression_for_key(table: &str, text: &str, offset: usize) -> String {
    if !table.is_empty() {
        let table = regex::escape(table);
        return format!(r#"(?m)^\[{table}\].*\s+(?:[^\[\s].*\s+)*?version *= *["']"#);
    }
    let line = text[..offset].rsplit('\n').next().unwrap_or_default();
    if line
        .trim_start()
        .trim_start_matches('"')
        .starts_with("version")
    {
        format!("(?m)^{}", regex::escape(line))
    } else {
        r#""version"\s*:\s*""#.to_owned()
    }
}

fn read_text(
    files: &RepoFiles,
    path: &str,
    name_expression: &str,
    version_expression: &str,
) -> Manifest {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\A[0-9A-Za-z_.-]+").expect("a valid pattern"));

    let text = files.read(path).unwrap_or_default();
    let name_start = Regex::new(name_expression)
        .ok()
        .and_then(|regex| Some(regex.find(&text)?.end()));
    let name = name_start.and_then(|start| NAME.find(&text[start..]));
    let mut version = version_after(&text, 0, version_expression);
    // Every artifact in a POM has a version, and the project's own comes right after its name.
    if file_name(path) == "pom.xml" {
        let name_end = name_start.unwrap_or(0) + name.map_or(0, |name| name.len());
        version = version_after(&text, name_end, version_expression)
            .filter(|version| !text[name_end..version.offset].contains("<artifactId>"));
    }
    Manifest {
        file: path.to_owned(),
        name: name.map(|name| name.as_str().to_owned()),
        version,
        is_version_only: false,
    }
}

/// The first version that follows a match of the expression, from the offset `start` on.
fn version_after(text: &str, start: usize, expression: &str) -> Option<DeclaredVersion> {
    let regex = Regex::new(expression).ok()?;
    regex.find_iter(&text[start..]).find_map(|found| {
        let offset = start + found.end();
        Some(DeclaredVersion {
            text: leading_version(&text[offset..])?.to_owned(),
            offset,
            expression: expression.to_owned(),
        })
    })
}
