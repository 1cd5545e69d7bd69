//! What a bump changes in a Python project or a uv workspace.

use regex::Regex;

use super::bump::Bump;
use super::document::Document;
use super::spots::{Spot, VERSION, any_of};
use super::tree::{Tree, join, relative};

const MANIFEST: &str = "pyproject.toml";
const RELEASE: &str =
    r#"(?m)\[(?:project|tool\.poetry)\].*\s+(?:[^\[\s].*\s+)*?version\s*=\s*["'](.+?)["']"#;
pub const MODULE_VERSION: &str = r#"(?m)^__version__(: str)? ?= ?["']"#;

pub fn test(tree: &Tree) -> Option<&'static str> {
    let command = if tree.has("uv.lock") {
        "uv run pytest"
    } else {
        "python3 -m pytest"
    };
    (tree.has(MANIFEST) || tree.has("setup.py")).then_some(command)
}

pub fn bump(bump: &mut Bump, root: &str) {
    let tree = bump.tree;
    bump.version_after(&join(root, "setup.py"), r#"\bversion ?= ?["']"#);
    bump.version_after(
        &join(root, "setup.cfg"),
        r"(?m)^\[metadata\]\s+([^\[\s].*\s+)*?version ?= ?",
    );
    if !tree.has(&join(root, MANIFEST)) {
        return;
    }
    let workspace = tree.document(&join(root, MANIFEST));
    let globs = |key| workspace.values(&["tool", "uv", "workspace", key, "*"]);
    let mut members = tree.members(root, MANIFEST, &globs("members"), &globs("exclude"));
    members.insert(root.to_owned());
    let manifests = members
        .iter()
        .map(|folder| tree.document(&join(folder, MANIFEST)));
    let manifests = Vec::from_iter(manifests);
    let names: Vec<_> = manifests.iter().filter_map(module_name).collect();
    for (folder, manifest) in members.iter().zip(&manifests) {
        let file = join(folder, MANIFEST);
        bump.values(&file, manifest, &manifest.all(&["project", "version"]));
        bump.values(
            &file,
            manifest,
            &manifest.all(&["tool", "poetry", "version"]),
        );
        bump.spots(&file, sibling_pins(manifest, &names));
        if let Some(name) = module_name(manifest) {
            modules(bump, folder, &name);
        }
        if let Some(path) = manifest.value(&["tool", "hatch", "version", "path"]) {
            bump.version_after(&join(folder, path), MODULE_VERSION);
        }
        bump.changelog(folder);
    }
    let paths = members.iter().map(|folder| match relative(root, folder) {
        "" => ".",
        path => path,
    });
    let source = format!(r#"source = \{{ (editable|virtual) = "{}""#, any_of(paths));
    bump.cut(
        &join(root, "uv.lock"),
        &format!(r#"version = ".+?"\n{source}"#),
    );
    if root.is_empty() {
        bump.names_release(MANIFEST, RELEASE);
    }
}

/// `__version__` in the package of this name.
pub fn modules(bump: &mut Bump, folder: &str, name: &str) {
    for parent in ["", "src"] {
        let file = format!("{parent}/{}/__init__.py", name.replace('-', "_"));
        bump.version_after(&join(folder, &file), MODULE_VERSION);
    }
}

fn module_name(manifest: &Document) -> Option<String> {
    let name = manifest.value(&["project", "name"]);
    Some(normalised(
        name.or(manifest.value(&["tool", "poetry", "name"]))?,
    ))
}

fn normalised(name: &str) -> String {
    name.to_lowercase().replace(['-', '.'], "_")
}

/// The version in a requirement such as `"sibling[extra]>=1.2.0"`.
fn sibling_pins(manifest: &Document, names: &[String]) -> Vec<Spot> {
    let Ok(pin) = Regex::new(r#"\A["']([\w.-]+)(\[.*?\])? *(==|>=|~=)"#) else {
        return Vec::new();
    };
    let is_requirement = |keys: &[String]| keys.iter().any(|key| key.contains("dependenc"));
    let requirements = manifest
        .leaves
        .iter()
        .filter(|leaf| is_requirement(&leaf.keys));
    let pins = requirements.filter_map(|leaf| {
        let found = pin.captures(manifest.text.get(leaf.span.clone())?)?;
        let rest = leaf.span.start + found[0].len()..leaf.span.end;
        Spot::find(&manifest.text, rest, VERSION).filter(|_| names.contains(&normalised(&found[1])))
    });
    pins.collect()
}
