//! Follows a snapshot's symbolic links, as the system would in a checkout of it.

use std::collections::BTreeMap;

use super::snapshot::Snapshot;
use crate::support::error::Result;

/// Linux follows at most this many links in one path.
const MAX_LINKS: usize = 40;

/// The links of one snapshot. Entries are named by their index in it.
pub struct Links<'a> {
    snapshot: &'a Snapshot,
    /// The path that each link holds.
    targets: BTreeMap<usize, String>,
    links_and_submodules: Vec<usize>,
}

/// Where a path leads.
#[derive(Debug, PartialEq)]
pub struct LinkDestination {
    /// A path with no link in it, or the submodule that holds the destination. It is `None` if the
    /// destination lies outside the repository, or if the links form a loop.
    pub path: Option<String>,
    /// The links that were followed on the way.
    pub via: Vec<usize>,
}

impl<'a> Links<'a> {
    pub fn read(snapshot: &'a Snapshot) -> Result<Self> {
        let mut links_and_submodules = Vec::new();
        let mut link_indexes = Vec::new();
        for (index, entry) in snapshot.entries.iter().enumerate() {
            if !entry.is_file() {
                links_and_submodules.push(index);
            }
            if entry.is_link() {
                link_indexes.push(index);
            }
        }
        let links: Vec<_> = link_indexes
            .iter()
            .map(|index| &snapshot.entries[*index])
            .collect();
        let mut targets = BTreeMap::new();
        for (index, target) in link_indexes.into_iter().zip(snapshot.read_stored(&links)?) {
            targets.insert(index, String::from_utf8_lossy(&target).into_owned());
        }
        Ok(Self {
            snapshot,
            targets,
            links_and_submodules,
        })
    }

    /// Returns the entries that a path can lead through: the links and the submodules.
    pub fn links_and_submodules(&self) -> &[usize] {
        &self.links_and_submodules
    }

    pub fn follow(&self, path: &str) -> LinkDestination {
        let mut via = Vec::new();
        let path = self.resolve(path, &mut via);
        LinkDestination { path, via }
    }

    fn resolve(&self, path: &str, via: &mut Vec<usize>) -> Option<String> {
        let mut resolved = Vec::new();
        // The parts that remain are a stack, with the next one on top.
        let mut remaining: Vec<_> = path.rsplit('/').collect();
        while let Some(part) = remaining.pop() {
            match part {
                "" | "." => continue,
                // A `..` at the root leaves the repository.
                ".." => {
                    resolved.pop()?;
                }
                name => resolved.push(name),
            }
            let Some(index) = self.snapshot.position(&resolved.join("/")) else {
                continue;
            };
            if let Some(target) = self.targets.get(&index) {
                via.push(index);
                if via.len() > MAX_LINKS || target.starts_with('/') {
                    return None;
                }
                // The link's target takes the place of its name.
                resolved.pop();
                remaining.extend(target.rsplit('/'));
            } else if self.snapshot.entries[index].is_submodule() && remaining.last() != Some(&"..")
            {
                // The snapshot does not know what lies within a submodule.
                break;
            }
        }
        Some(resolved.join("/"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::git::entry::{GitEntry, LINK, SUBMODULE};
    use crate::sys::git::repo::Repo;

    #[test]
    fn a_path_is_followed_through_links_up_to_a_submodule_and_never_outside() {
        let sorted_links = [
            ("a/up", "../b"),
            ("b/next", "./../c/file"),
            ("in", "vendor/src/x.c"),
            ("loop", "loop"),
            ("out", "../elsewhere"),
            ("root", "/etc"),
        ];
        let mut entries = vec![GitEntry::new(b"vendor", SUBMODULE, "2")];
        let mut targets = BTreeMap::new();
        for (index, (path, target)) in sorted_links.into_iter().enumerate() {
            entries.push(GitEntry::new(path.as_bytes(), LINK, "1"));
            targets.insert(index, target.to_owned());
        }
        let links = Links {
            snapshot: &Snapshot::from_entries(&Repo::at("."), "", entries),
            targets,
            links_and_submodules: Vec::new(),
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
