//! Works with paths as git writes them: from the repository's root, which is the empty path.

/// Joins two paths, and resolves `.` and `..`.
pub fn join(folder: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => {
                parts.pop();
            }
            part => parts.push(part),
        }
    }
    parts.join("/")
}

/// Resolves `.` and `..` in a path from the repository's root.
pub fn normalize(path: &str) -> String {
    join("", path)
}

/// The path of `inner` from the folder `root` that holds it.
pub fn relative<'a>(root: &str, inner: &'a str) -> &'a str {
    inner
        .strip_prefix(root)
        .unwrap_or(inner)
        .trim_start_matches('/')
}

/// What follows the last dot.
pub fn extension(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or_default()
}
