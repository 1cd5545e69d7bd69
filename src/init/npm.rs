//! What a bump changes in a package or workspace of npm, pnpm or Yarn.

use std::collections::BTreeSet;

use super::bump::Bump;
use super::spots::{Spot, VERSION, any_of, line_start, literal, matches_only};
use super::tree::{Tree, join, relative};

const MANIFEST: &str = "package.json";
/// A range that a bump moves along with the sibling.
const RANGE: &str = r"(\^|~|>=)?\d+\.\d+\.\d[\w.+-]*";

pub fn test(tree: &Tree) -> Option<&'static str> {
    let commands = [
        (
            "pnpm-lock.yaml",
            "pnpm install --frozen-lockfile && pnpm test",
        ),
        ("yarn.lock", "yarn install --frozen-lockfile && yarn test"),
        ("package-lock.json", "npm ci && npm test"),
    ];
    let locked = commands.into_iter().find(|(lock, _)| tree.has(lock));
    (tree.has(MANIFEST)).then(|| locked.map_or("npm test", |(_, command)| command))
}

pub fn bump(bump: &mut Bump, root: &str) {
    let tree = bump.tree;
    if !tree.has(&join(root, MANIFEST)) {
        return;
    }
    let members = members(tree, root);
    let folders: Vec<_> = [root]
        .into_iter()
        .chain(members.iter().map(String::as_str))
        .collect();
    for folder in &folders {
        own_version(bump, &join(folder, MANIFEST));
        bump.changelog(folder);
    }
    let keys = any_of(folders.iter().map(|folder| relative(root, folder)));
    let name = r#""name": "[^"]*",\s*"#;
    let locked = format!(r#"(\A\x{{FEFF}}?|"{keys}": )\{{\s*({name})?"version": "{VERSION}""#);
    for lock in ["package-lock.json", "npm-shrinkwrap.json"] {
        bump.cut(&join(root, lock), &locked);
    }
    let names = members
        .iter()
        .filter_map(|folder| package_name(tree, folder));
    siblings(bump, &folders, &Vec::from_iter(names));
}

pub fn package_name(tree: &Tree, folder: &str) -> Option<String> {
    let manifest = tree.document(&join(folder, MANIFEST));
    manifest.value(&["name"]).map(str::to_owned)
}

/// The ranges at which the packages in `folders` ask for those with these `names`.
pub fn siblings(bump: &mut Bump, folders: &[&str], names: &[String]) {
    if names.is_empty() {
        return;
    }
    let names = any_of(names.iter().map(String::as_str));
    let declared = format!(r#""{names}":\s*"(workspace:)?{RANGE}""#);
    for folder in folders {
        for file in [MANIFEST, "package-lock.json", "npm-shrinkwrap.json"] {
            bump.cut(&join(folder, file), &declared);
        }
        let linked = format!(r"specifier: '?(workspace:)?{RANGE}'?\n +version: link:");
        bump.cut(&join(folder, "pnpm-lock.yaml"), &linked);
        // Yarn 1 leaves a workspace's own packages out of the lock file.
        let lock = join(folder, "yarn.lock");
        if (bump.tree.read(&lock)).is_some_and(|text| text.contains("@workspace:")) {
            let range = format!("(npm:|workspace:)?{RANGE}");
            bump.cut(&lock, &format!("{names}@{range}, "));
            bump.cut(&lock, &format!(r#"(?m)^    "?{names}"?: "?{range}"?$"#));
        }
    }
}

fn members(tree: &Tree, root: &str) -> BTreeSet<String> {
    let manifest = tree.document(&join(root, MANIFEST));
    let pnpm = tree.document(&join(root, "pnpm-workspace.yaml"));
    let globs = [
        manifest.values(&["workspaces", "*"]),
        manifest.values(&["workspaces", "packages", "*"]),
        pnpm.values(&["packages", "*"]),
    ];
    let mut include = globs.concat();
    let exclude: Vec<_> = include
        .iter()
        .filter_map(|glob| glob.strip_prefix('!'))
        .collect();
    include.retain(|glob| !glob.starts_with('!'));
    tree.members(root, MANIFEST, &include, &exclude)
}

/// The indentation tells it from a nested `version`, with one expression for all packages.
fn own_version(bump: &mut Bump, file: &str) {
    let manifest = bump.tree.document(file);
    let text = &manifest.text;
    let version = manifest.all(&["version"]).pop();
    let Some(spot) = version.and_then(|leaf| Spot::find(text, leaf.span.clone(), VERSION)) else {
        return;
    };
    let before = &text[line_start(text, spot.span.start)..spot.span.start];
    let indented = format!("(?m)^{}{VERSION}", literal(before));
    let is_indented =
        before.starts_with([' ', '\t']) && before.trim_start().starts_with(r#""version""#);
    let release = if is_indented && matches_only(&indented, text, std::slice::from_ref(&spot)) {
        bump.cut(file, &indented);
        format!("(?m)^{}({VERSION})", literal(before))
    } else {
        bump.spots(file, [spot]);
        format!(r#""version"\s*:\s*"({VERSION})"#)
    };
    if file == MANIFEST {
        bump.names_release(file, &release);
    }
}
