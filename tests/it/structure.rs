//! The rules of docs/internals/architecture.md, held against the source.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::support::{files_under, project_path};

/// A module's path below the crate's root, such as `["sys", "git", "repo"]`.
type Module = Vec<String>;

/// The code of every module, without its comments and its unit tests.
static SOURCES: LazyLock<BTreeMap<Module, String>> = LazyLock::new(|| {
    let root = project_path("src");
    let comment = Regex::new(r"(?m)^\s*//.*$").unwrap();
    let mut sources = BTreeMap::new();
    for file in files_under(&root) {
        let path = file.strip_prefix(&root).unwrap().to_str().unwrap();
        let Some(stem) = path.strip_suffix(".rs") else {
            continue;
        };
        let module = split(stem.trim_end_matches("/mod"), "/");
        if module.iter().any(|part| part == "tests") {
            continue;
        }
        let text = std::fs::read_to_string(&file).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        sources.insert(module, comment.replace_all(code, "").into_owned());
    }
    sources
});

fn split(path: &str, separator: &str) -> Module {
    path.split(separator).map(String::from).collect()
}

/// Every path in the code, with `a::{b, c}` written out as `a::b` and `a::c`.
fn paths_in(code: &str) -> Vec<Module> {
    static INNERMOST_LIST: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"((?:\w+::)+)\{([^{}]*)\}").unwrap());
    static PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+(?:::(?:\w+|\*))+").unwrap());
    let mut code = code.to_owned();
    while let Some(list) = INNERMOST_LIST.captures(&code) {
        let items = list[2].split(',').map(str::trim);
        let paths: Vec<_> = items.map(|item| format!("{}{item}", &list[1])).collect();
        code.replace_range(list.get(0).unwrap().range(), &paths.join(", "));
    }
    let paths = PATH.find_iter(&code);
    paths.map(|path| split(path.as_str(), "::")).collect()
}

/// The module that defines what `path` names in the module `user`, following re-exports.
fn defining_module(user: &Module, path: &[String]) -> Option<Module> {
    let mut module = user.clone();
    for (index, part) in path.iter().enumerate() {
        let child = [&module[..], std::slice::from_ref(part)].concat();
        match part.as_str() {
            "crate" => module.clear(),
            "super" => drop(module.pop()),
            "self" => {}
            _ if SOURCES.contains_key(&child) => module = child,
            // The path starts with another crate's name, or with a name that was imported.
            _ if index == 0 => return None,
            _ => return Some(exporter(&module, part).unwrap_or(module)),
        }
    }
    Some(module)
}

/// The module from which `module` re-exports `name`.
fn exporter(module: &Module, name: &str) -> Option<Module> {
    static EXPORT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"pub use [^;]*;").unwrap());
    for export in EXPORT.find_iter(SOURCES.get(module)?) {
        for path in paths_in(export.as_str()) {
            let last = path.last().unwrap();
            if last != name && last != "*" {
                continue;
            }
            let origin = defining_module(module, &path);
            if last == name || origin.as_ref().is_some_and(|origin| defines(origin, name)) {
                return origin;
            }
        }
    }
    None
}

fn defines(module: &Module, name: &str) -> bool {
    static ITEM: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^pub (?:async )?[a-z]+ (\w+)").unwrap());
    ITEM.captures_iter(&SOURCES[module])
        .any(|item| &item[1] == name)
}

/// For each module, the other modules that its code uses.
fn imports() -> BTreeMap<Module, BTreeSet<Module>> {
    let mut imports = BTreeMap::new();
    for (module, code) in &*SOURCES {
        let used: BTreeSet<_> = paths_in(code)
            .iter()
            .filter_map(|path| defining_module(module, path))
            .filter(|other| other != module && !other.is_empty())
            .collect();
        imports.insert(module.clone(), used);
    }
    let check = &imports[&split("commands/check", "/")];
    assert!(check.contains(&split("commands/context", "/")));
    assert!(check.contains(&split("sys/git/repo", "/")));
    imports
}

/// Reads the page's table of folders. A folder may also import what those in its row may import.
fn allowed_imports() -> BTreeMap<String, BTreeSet<String>> {
    let page = std::fs::read_to_string(project_path("docs/internals/architecture.md")).unwrap();
    let row = Regex::new(r"(?m)^\| `(\w+)` \|.*\|([^|]*)\|$").unwrap();
    let mut allowed: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for cells in row.captures_iter(&page) {
        let mut folders = BTreeSet::from([cells[1].to_owned()]);
        for named in cells[2].split('`').skip(1).step_by(2) {
            folders.extend(allowed[named].clone());
        }
        allowed.insert(cells[1].to_owned(), folders);
    }
    allowed
}

#[test]
fn imports_follow_the_architecture_page() {
    let allowed = allowed_imports();
    for (module, used) in imports() {
        if module == ["lib"] || module == ["main"] {
            continue;
        }
        let allowed = allowed.get(&module[0]);
        let allowed = allowed.unwrap_or_else(|| panic!("{} is not listed", module[0]));
        for other in used {
            assert!(allowed.contains(&other[0]), "{module:?} imports {other:?}");
        }
    }
}

#[test]
fn no_files_import_each_other() {
    let mut imports = imports();
    // Importing a folder as a whole is no use of every file in it.
    imports.retain(|module, _| has_own_code(module));
    // A file that imports nothing that is left, or that nothing left imports, is in no circle.
    loop {
        let left = imports.clone();
        imports.retain(|module, used| {
            used.retain(|other| left.contains_key(other));
            !used.is_empty() && left.values().any(|theirs| theirs.contains(module))
        });
        if imports.len() == left.len() {
            break;
        }
    }
    assert!(imports.is_empty(), "{imports:?}");
}

fn has_own_code(module: &Module) -> bool {
    let item = Regex::new(r"\b(fn|struct|enum|trait|impl|const|static) ").unwrap();
    item.is_match(&SOURCES[module])
}

fn modules_that_match(pattern: &str) -> Vec<String> {
    let pattern = Regex::new(pattern).unwrap();
    let matching = SOURCES.iter().filter(|(_, code)| pattern.is_match(code));
    matching.map(|(module, _)| module.join("/")).collect()
}

#[test]
fn only_the_command_line_knows_clap() {
    let mut users = modules_that_match(r"\bclap(_complete)?::");
    assert!(users.contains(&"cli/entry".to_owned()));
    users.retain(|module| !module.starts_with("cli/"));
    assert_eq!(users, [""; 0]);
}

#[test]
fn calls_to_the_system_stand_in_two_places() {
    let mut callers =
        modules_that_match("rustix|std::os::|tokio::signal|libc::|windows_sys|junction::");
    assert!(!callers.is_empty());
    callers.retain(|module| {
        !module.starts_with("sys/process") && !module.starts_with("support/files/")
    });
    assert_eq!(callers, [""; 0]);
}

#[test]
fn no_two_types_share_a_name() {
    let declaration = Regex::new(r"(?m)^(?:pub\S* )?(?:struct|enum|trait|type) (\w+)").unwrap();
    let mut declared: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (module, code) in &*SOURCES {
        // Each type in these modules is the twin of one for Linux.
        if module
            .iter()
            .any(|part| part == "windows" || part == "no_inotify")
        {
            continue;
        }
        for name in declaration.captures_iter(code) {
            let modules = declared.entry(name[1].to_owned()).or_default();
            modules.push(module.join("/"));
        }
    }
    declared.retain(|name, modules| modules.len() > 1 && name != "Args");
    assert!(declared.is_empty(), "{declared:?}");
}
