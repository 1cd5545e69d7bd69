//! The rules of docs/architecture.md, held against the source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use regex::Regex;

use crate::support::{files_under, project_path};

#[test]
fn imports_follow_the_architecture_page() {
    let page = std::fs::read_to_string(project_path("docs/architecture.md")).unwrap();
    let rows = page
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.split(" | ").next());
    let order: Vec<_> = rows
        .flat_map(|names| names.split(", "))
        .map(|name| name.trim_matches('`'))
        .collect();
    let rank = |module: &str| {
        order
            .iter()
            .position(|name| *name == module)
            .unwrap_or_else(|| panic!("{module} is not listed"))
    };
    let import = Regex::new(r"crate::(\w+|\{[\w, ]+\})").unwrap();
    let source = project_path("src");
    for file in files_under(&source)
        .iter()
        .filter(|file| !file.ends_with("lib.rs") && !file.ends_with("main.rs"))
    {
        let module = file
            .strip_prefix(&source)
            .unwrap()
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap();
        let own = rank(module.trim_end_matches(".rs"));
        for found in import.captures_iter(&std::fs::read_to_string(file).unwrap()) {
            for other in found[1].trim_matches(['{', '}']).split(", ") {
                assert!(rank(other) <= own, "{} imports {other}", file.display());
            }
        }
    }
}

/// Each Rust file below `src`, without its comments and tests.
fn sources() -> BTreeMap<PathBuf, String> {
    let source = project_path("src");
    let comment = Regex::new(r"(?m)^\s*//.*$").unwrap();
    let files = files_under(&source).into_iter().filter_map(|file| {
        let path = file.strip_prefix(&source).unwrap().to_owned();
        let text = std::fs::read_to_string(&file).unwrap();
        let code = comment.replace_all(text.split("#[cfg(test)]\nmod tests {").next().unwrap(), "");
        let counts = path.extension()? == "rs" && !path.iter().any(|part| part == "tests");
        counts.then(|| (path, code.into_owned()))
    });
    files.collect()
}

#[test]
fn calls_to_the_system_stand_in_two_places() {
    let call = Regex::new(r"rustix|std::os::|tokio::signal|libc::|windows_sys|junction::").unwrap();
    let sources = sources();
    let callers = sources
        .iter()
        .filter(|(path, code)| call.is_match(code) && !path.starts_with("process"));
    assert_eq!(
        callers
            .map(|(path, _)| path.to_str().unwrap())
            .collect::<Vec<_>>(),
        [
            "support/files/tripwires.rs",
            "support/files/unix.rs",
            "support/files/windows.rs"
        ]
    );
}

#[test]
fn no_folder_has_an_import_circle() {
    let sources = sources();
    let path = Regex::new(r"super::(\w+|\{[^}]*\})").unwrap();
    let export = Regex::new(r"pub use (\w+)::(\w+|\*|\{[^}]*\})").unwrap();
    let words = |list: &str| {
        list.trim_matches(['{', '}'])
            .split(',')
            .map(|word| word.trim().to_owned())
            .collect::<Vec<_>>()
    };
    // The sibling that defines a name, also when the name comes through `mod.rs`.
    let defining = |file: &PathBuf, name: &str| {
        let sibling = |stem: &str| {
            Some(file.with_file_name(format!("{stem}.rs")))
                .filter(|path| sources.contains_key(path))
        };
        let defines = Regex::new(&format!(r"pub (struct|enum|fn|const|type) {name}\b")).unwrap();
        let exported = export
            .captures_iter(&sources[&sibling("mod")?])
            .find_map(|found| {
                let file = sibling(&found[1])?;
                let is_named = words(&found[2]).iter().any(|word| word == name);
                (is_named || (&found[2] == "*" && defines.is_match(&sources[&file])))
                    .then_some(file)
            });
        sibling(name).or(exported)
    };
    let mut imports: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (file, code) in sources.iter().filter(|(file, _)| !file.ends_with("mod.rs")) {
        let names = path.captures_iter(code).flat_map(|found| words(&found[1]));
        let others = names
            .filter_map(|name| defining(file, &name))
            .filter(|other| other != file);
        imports.insert(file.clone(), others.collect());
    }
    assert!(imports.values().any(|others| !others.is_empty()));
    // Peels off the files that import nothing that is left, and those that nothing left imports.
    loop {
        let left = imports.clone();
        imports.retain(|file, others| {
            others.iter().any(|other| left.contains_key(other))
                && left.values().any(|theirs| theirs.contains(file))
        });
        if imports.len() == left.len() {
            break;
        }
    }
    assert!(imports.is_empty(), "{imports:#?}");
}
