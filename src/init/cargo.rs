//! What a bump changes in a Cargo package or workspace.

use indexmap::IndexSet;

use super::bump::Bump;
use super::document::{Document, Leaf};
use super::spots::{Spot, VERSION};
use super::tree::{Tree, join};

const MANIFEST: &str = "Cargo.toml";
/// Only the workspace's own packages have no `source` after their version.
const LOCKED: &str = r#"version = ".+?"\n(dependencies|\n|\z)"#;
const RELEASE: &str =
    r#"(?m)\[(?:workspace\.)?package\].*\s+(?:[^\[\s].*\s+)*?version\s*=\s*["'](.+?)["']"#;

pub fn test(tree: &Tree) -> Option<&'static str> {
    tree.has(MANIFEST).then_some("cargo test --workspace")
}

pub fn bump(bump: &mut Bump, root: &str) {
    if !bump.tree.has(&join(root, MANIFEST)) {
        return;
    }
    let members = members(bump.tree, root);
    for folder in &members {
        let file = join(folder, MANIFEST);
        let manifest = bump.tree.document(&file);
        bump.values(&file, &manifest, &manifest.all(&["package", "version"]));
        bump.values(
            &file,
            &manifest,
            &manifest.all(&["workspace", "package", "version"]),
        );
        let siblings = dependencies(&manifest, "version").filter(|version| {
            let path = manifest.beside(version, "path");
            path.is_some_and(|path| members.contains(&join(folder, path)))
        });
        let spots =
            siblings.filter_map(|leaf| Spot::find(&manifest.text, leaf.span.clone(), VERSION));
        bump.spots(&file, spots.map(Spot::with_line_end));
        bump.changelog(folder);
    }
    bump.cut(&join(root, "Cargo.lock"), LOCKED);
    if root.is_empty() {
        bump.names_release(MANIFEST, RELEASE);
    }
}

/// The root, the listed members, and the path dependencies that Cargo adds to them.
fn members(tree: &Tree, root: &str) -> IndexSet<String> {
    let workspace = tree.document(&join(root, MANIFEST));
    let listed = workspace.values(&["workspace", "members", "*"]);
    let excluded = workspace.values(&["workspace", "exclude", "*"]);
    let mut members = IndexSet::from([root.to_owned()]);
    members.extend(tree.members(root, MANIFEST, &listed, &excluded));
    let is_excluded = |folder: &str| {
        let mut excluded = excluded.iter().map(|path| join(root, path));
        excluded.any(|path| std::path::Path::new(folder).starts_with(path))
    };
    let mut next = 0;
    while let Some(folder) = members.get_index(next).cloned() {
        let manifest = tree.document(&join(&folder, MANIFEST));
        let paths = dependencies(&manifest, "path").map(|path| join(&folder, &path.value));
        members.extend(paths.filter(|path| tree.has(&join(path, MANIFEST)) && !is_excluded(path)));
        next += 1;
    }
    members
}

/// This key of every dependency, whatever its kind or target.
fn dependencies<'a>(manifest: &'a Document, key: &'a str) -> impl Iterator<Item = &'a Leaf> {
    manifest.leaves.iter().filter(move |leaf| {
        matches!(&leaf.keys[..], [.., table, _, last] if table.ends_with("dependencies") && last == key)
    })
}
