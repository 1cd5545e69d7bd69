//! Recognises the tools that make releases, and adds what they write besides versions.

use regex::Regex;

use super::bump::Bump;
use super::tree::join;
use super::{npm, release_please};

pub fn recognise(bump: &mut Bump) -> Vec<&'static str> {
    let files = bump.tree.matching(".github/workflows/*.{yml,yaml}");
    let texts: Vec<_> = files
        .iter()
        .filter_map(|file| bump.tree.read(file))
        .collect();
    let lines = texts.iter().flat_map(|text| text.lines());
    let workflows = lines
        .filter(|line| !line.trim_start().starts_with('#'))
        .collect::<Vec<_>>()
        .join("\n");
    let tools = [
        (
            "release-please",
            release_please::recognise(bump, &workflows),
        ),
        ("changesets", changesets(bump)),
        ("semantic-release", semantic_release(bump, &workflows)),
        ("release-plz", release_plz(bump, &workflows)),
    ];
    let found: Vec<_> = tools
        .into_iter()
        .filter_map(|(name, is)| is.then_some(name))
        .collect();
    if found.is_empty() {
        vec!["plain tags"]
    } else {
        found
    }
}

fn changesets(bump: &mut Bump) -> bool {
    let is_used = !bump.tree.matching(".changeset/*").is_empty();
    if is_used {
        // The last two are the state of a prerelease.
        for glob in [
            ".changeset/*.md",
            ".changeset/pre.json",
            ".changeset/pre/*.md",
        ] {
            bump.glob(glob);
        }
    }
    is_used
}

fn semantic_release(bump: &mut Bump, workflows: &str) -> bool {
    let tree = bump.tree;
    let mut configs = tree.matching("{.releaserc,.releaserc.*,release.config.*}");
    let manifest = tree.document("package.json");
    let mut keys = manifest.leaves.iter().map(|leaf| &leaf.keys[..]);
    let called = r"(npx|exec|dlx|yarn|pnpm) (-\S+ )*semantic-release|/semantic-release-action@";
    let is_used = !configs.is_empty()
        || keys.any(|keys| matches!(keys, [key, _, ..] if key == "release"))
        || manifest
            .value(&["devDependencies", "semantic-release"])
            .is_some()
        || Regex::new(called).is_ok_and(|called| called.is_match(workflows));
    if !is_used {
        return false;
    }
    // A config may be JSON, YAML or a script, and an option looks alike in all three.
    let option = r#"(?m)\b(changelogFile|pkgRoot)["']?\s*:\s*["'`]?([\w./@-]+)["'`]?\s*([,}#]|$)"#;
    configs.push("package.json");
    let text = configs
        .iter()
        .filter_map(|file| tree.read(file))
        .collect::<Vec<_>>()
        .join("\n");
    for found in Regex::new(option)
        .iter()
        .flat_map(|option| option.captures_iter(&text))
    {
        match &found[1] {
            "pkgRoot" => npm::bump(bump, &join("", &found[2])),
            _ => bump.file(join("", &found[2])),
        }
    }
    true
}

fn release_plz(bump: &mut Bump, workflows: &str) -> bool {
    let configs = bump.tree.matching("{release-plz.toml,.release-plz.toml}");
    for file in &configs {
        let config = bump.tree.document(file);
        let paths = config.leaves.iter();
        for path in paths.filter(|leaf| leaf.keys.last().is_some_and(|key| key == "changelog_path"))
        {
            bump.file(join("", &path.value));
        }
    }
    !configs.is_empty() || workflows.contains("release-plz")
}
