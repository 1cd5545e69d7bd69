//! Follows a snapshot's links, as the system would in a checkout of it.

use std::collections::BTreeMap;

use super::snapshot::Snapshot;
use crate::support::error::Result;

/// As many as Linux follows in one path.
const HOPS: usize = 40;

pub struct Links<'a> {
    snapshot: &'a Snapshot,
    /// What each link says, by the index of its entry.
    targets: BTreeMap<usize, String>,
    not_files: Vec<usize>,
}

#[derive(Debug, PartialEq)]
pub struct Destination {
    /// A path with no link in it, or the submodule that holds it. `None` if it lies outside.
    pub path: Option<String>,
    /// The entries of the links on the way.
    pub via: Vec<usize>,
}

impl<'a> Links<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Result<Self> {
        let entries = &snapshot.entries;
        let not_files: Vec<_> = (0..entries.len())
            .filter(|at| !entries[*at].is_file())
            .collect();
        let links = not_files.iter().map(|at| (*at, &entries[*at]));
        let (indexes, links): (Vec<_>, Vec<_>) = links.filter(|(_, e)| e.is_link()).unzip();
        let targets = snapshot.read_stored(&links)?.into_iter();
        let targets = targets.map(|target| String::from_utf8_lossy(&target).into_owned());
        Ok(Self {
            snapshot,
            targets: indexes.into_iter().zip(targets).collect(),
            not_files,
        })
    }

    /// The indexes of the entries that a path can lead through.
    pub fn and_submodules(&self) -> &[usize] {
        &self.not_files
    }

    pub fn follow(&self, path: &str) -> Destination {
        let mut via = Vec::new();
        let path = self.walk(path, &mut via);
        Destination { path, via }
    }

    fn walk(&self, path: &str, via: &mut Vec<usize>) -> Option<String> {
        let mut done = Vec::new();
        let mut ahead = Vec::from_iter(path.rsplit('/'));
        while let Some(part) = ahead.pop() {
            match part {
                "" | "." => continue,
                ".." => drop(done.pop()?),
                name => done.push(name),
            }
            let Some(at) = self.snapshot.position(&done.join("/")) else {
                continue;
            };
            if let Some(target) = self.targets.get(&at) {
                via.push(at);
                if via.len() > HOPS || target.starts_with('/') {
                    return None;
                }
                done.pop();
                ahead.extend(target.rsplit('/'));
            } else if self.snapshot.entries[at].is_submodule() && ahead.last() != Some(&"..") {
                break;
            }
        }
        Some(done.join("/"))
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Entry, Repo, SUBMODULE};
    use super::*;

    #[test]
    fn a_path_is_followed_through_links_up_to_a_submodule_and_never_outside() {
        let links = [
            ("a/up", "../b"),
            ("b/next", "./../c/file"),
            ("in", "vendor/src/x.c"),
            ("loop", "loop"),
            ("out", "../elsewhere"),
            ("root", "/etc"),
        ];
        let entries = links.map(|(path, _)| Entry::new(path.as_bytes(), 0o120000, "1"));
        let entries = [&entries[..], &[Entry::new(b"vendor", SUBMODULE, "2")]].concat();
        let snapshot = Snapshot::new(&Repo::at("."), String::new(), false, entries);
        let links = Links {
            snapshot: &snapshot,
            targets: (0..).zip(links.map(|(_, to)| to.to_owned())).collect(),
            not_files: Vec::new(),
        };
        assert_eq!(links.follow("a/up/next").via, [0, 1]);
        for (path, expected) in [
            ("a/up/next", Some("c/file")),
            ("a/up/../d", Some("d")),
            ("in", Some("vendor")),
            ("loop", None),
            ("out", None),
            ("root/passwd", None),
        ] {
            assert_eq!(links.follow(path).path.as_deref(), expected, "{path}");
        }
    }
}
