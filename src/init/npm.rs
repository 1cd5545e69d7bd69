//! Finds what a version bump changes in a package or workspace of npm, pnpm or Yarn.

use std::collections::BTreeSet;

use super::paths::{join, relative};
use super::repo_files::RepoFiles;
use super::version_bump::VersionBump;
use super::version_spans::{VERSION, VersionSpan, any_of, line_start, literal, matches_only};

pub const MANIFEST: &str = "package.json";
const NPM_LOCK_FILES: [&str; 2] = ["package-lock.json", "npm-shrinkwrap.json"];
/// Matches the kinds of range that a bump moves along with the package that they ask for.
const RANGE: &str = r"(\^|~|>=)?\d+\.\d+\.\d[\w.+-]*";

/// Adds the package or workspace in the folder `root`, if there is one.
pub fn add_workspace(bump: &mut VersionBump, root: &str) {
    if !bump.files.has(&join(root, MANIFEST)) {
        return;
    }
    let members = members(bump.files, root);
    let mut folders = vec![root];
    folders.extend(members.iter().map(String::as_str));
    for folder in &folders {
        add_package_version(bump, &join(folder, MANIFEST));
        bump.add_changelog(folder);
    }

    // npm's lock file has a version at its top, and one under the path of each package.
    let paths = any_of(folders.iter().map(|folder| relative(root, folder)));
    let name = r#""name": "[^"]*",\s*"#;
    let locked_version =
        format!(r#"(\A\x{{FEFF}}?|"{paths}": )\{{\s*({name})?"version": "{VERSION}""#);
    for lock in NPM_LOCK_FILES {
        bump.add_matches(&join(root, lock), &locked_version);
    }

    let names: Vec<_> = members
        .iter()
        .filter_map(|folder| package_name(bump.files, folder))
        .collect();
    add_sibling_ranges(bump, &folders, &names);
}

pub fn package_name(files: &RepoFiles, folder: &str) -> Option<String> {
    let manifest = files.parse(&join(folder, MANIFEST));
    manifest.value(&["name"]).map(str::to_owned)
}

/// Adds the ranges at which the packages in `folders` ask for the packages with these `names`.
pub fn add_sibling_ranges(bump: &mut VersionBump, folders: &[&str], names: &[String]) {
    if names.is_empty() {
        return;
    }
    let names = any_of(names.iter().map(String::as_str));
    let in_json = format!(r#""{names}":\s*"(workspace:)?{RANGE}""#);
    let in_pnpm_lock = format!(r"specifier: '?(workspace:)?{RANGE}'?\n +version: link:");
    let yarn_range = format!("(npm:|workspace:)?{RANGE}");
    let in_yarn_heading = format!("{names}@{yarn_range}, ");
    let in_yarn_dependencies = format!(r#"(?m)^    "?{names}"?: "?{yarn_range}"?$"#);
    for folder in folders {
        bump.add_matches(&join(folder, MANIFEST), &in_json);
        for lock in NPM_LOCK_FILES {
            bump.add_matches(&join(folder, lock), &in_json);
        }
        bump.add_matches(&join(folder, "pnpm-lock.yaml"), &in_pnpm_lock);
        // Yarn 1 leaves a workspace's own packages out of the lock file.
        let yarn_lock = join(folder, "yarn.lock");
        if let Some(text) = bump.files.read(&yarn_lock)
            && text.contains("@workspace:")
        {
            bump.add_matches(&yarn_lock, &in_yarn_heading);
            bump.add_matches(&yarn_lock, &in_yarn_dependencies);
        }
    }
}

/// The folders of the workspace's packages, without its root.
fn members(files: &RepoFiles, root: &str) -> BTreeSet<String> {
    let manifest = files.parse(&join(root, MANIFEST));
    let pnpm_workspace = files.parse(&join(root, "pnpm-workspace.yaml"));
    let mut globs = manifest.values(&["workspaces", "*"]);
    globs.extend(manifest.values(&["workspaces", "packages", "*"]));
    globs.extend(pnpm_workspace.values(&["packages", "*"]));

    let mut include = Vec::new();
    let mut exclude = Vec::new();
    for glob in globs {
        match glob.strip_prefix('!') {
            Some(negated) => exclude.push(negated),
            None => include.push(glob),
        }
    }
    files.workspace_members(root, MANIFEST, &include, &exclude)
}

/// Adds the top-level `version` of a `package.json`.
fn add_package_version(bump: &mut VersionBump, file: &str) {
    let manifest = bump.files.parse(file);
    let text = &manifest.text;
    // If a key is repeated, the last one counts.
    let Some(leaf) = manifest.leaves_at(&["version"]).pop() else {
        return;
    };
    let Some(span) = VersionSpan::find(text, leaf.span.clone(), VERSION) else {
        return;
    };

    // Indentation usually tells this `version` from a nested one, and then one expression serves
    // all packages.
    let line_prefix = &text[line_start(text, span.range.start)..span.range.start];
    let is_indented_key = line_prefix.starts_with([' ', '\t'])
        && line_prefix.trim_start().starts_with(r#""version""#);
    let by_indentation = format!("(?m)^{}{VERSION}", literal(line_prefix));
    let spans = [span];
    let release_name = if is_indented_key && matches_only(&by_indentation, text, &spans) {
        bump.add_matches(file, &by_indentation);
        format!("(?m)^{}({VERSION})", literal(line_prefix))
    } else {
        bump.add_spans(file, spans);
        format!(r#""version"\s*:\s*"({VERSION})"#)
    };
    if file == MANIFEST {
        bump.offer_release_name(file, &release_name);
    }
}
