//! Follows a snapshot's links to find what a glob names behind them, and which submodules it reaches into.

use std::collections::HashMap;

use crate::config::Glob;
use crate::sys::git::{Links, Snapshot};

/// Once more paths than this have led to a link, everything behind it counts as matched, and it is
/// not followed again. That bounds the time for a web of links.
const MAX_PATHS_PER_LINK: usize = 16;

/// A file, link or submodule that a glob reaches.
#[derive(Debug, Clone)]
pub struct Reached {
    /// Its index in the snapshot's entries.
    pub index: usize,
    /// The path by which the glob comes to it, which may lead through links.
    pub alias: String,
    /// The indexes of the links on that path, which count along with it.
    pub via: Vec<usize>,
}

/// Which of the entries at or behind a path count.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    /// An entry counts only if the glob covers the path by which it was reached.
    Matching,
    Everything,
}

#[derive(Default)]
struct LinkVisits {
    count: usize,
    took_everything: bool,
}

struct LinkWalk<'a> {
    snapshot: &'a Snapshot,
    links: &'a Links<'a>,
    glob: &'a Glob,
    visits: HashMap<usize, LinkVisits>,
    links_to_follow: Vec<(Reached, Extent)>,
    reached: Vec<Reached>,
}

/// Returns the submodules, the links and the files behind links that the glob reaches.
pub fn reach(glob: &Glob, snapshot: &Snapshot, links: &Links) -> Vec<Reached> {
    let mut walk = LinkWalk {
        snapshot,
        links,
        glob,
        visits: HashMap::new(),
        links_to_follow: Vec::new(),
        reached: Vec::new(),
    };
    for &index in links.links_and_submodules() {
        let path = snapshot.entries[index].path.clone();
        walk.visit(index, path, &[], Extent::Matching);
    }
    while let Some((link, extent)) = walk.links_to_follow.pop() {
        walk.follow(link, extent);
    }
    walk.reached
}

impl LinkWalk<'_> {
    /// Keeps a file or submodule that the glob reaches under `alias`, and queues such a link.
    fn visit(&mut self, index: usize, alias: String, via: &[usize], extent: Extent) {
        let entry = &self.snapshot.entries[index];
        let extent = if extent == Extent::Everything || self.glob.covers(&alias) {
            Extent::Everything
        } else if !entry.is_file() && self.glob.reaches_into(&alias) {
            Extent::Matching
        } else {
            return;
        };
        let reached = Reached {
            index,
            alias,
            via: via.to_vec(),
        };
        let is_cycle = via.contains(&index);
        if !entry.is_link() {
            self.reached.push(reached);
        } else if !is_cycle {
            self.links_to_follow.push((reached, extent));
        }
    }

    /// Visits the file that a link points to, or every entry of the folder that it points to.
    fn follow(&mut self, mut link: Reached, mut extent: Extent) {
        let visits = self.visits.entry(link.index).or_default();
        visits.count += 1;
        if visits.count > MAX_PATHS_PER_LINK {
            if visits.took_everything {
                return;
            }
            extent = Extent::Everything;
        }
        let destination = self.links.follow(&self.snapshot.entries[link.index].path);
        link.via.extend(destination.via);
        if extent == Extent::Everything {
            visits.took_everything = true;
            self.reached.push(link.clone());
        }

        let Some(path) = destination.path else {
            return;
        };
        if let Some(index) = self.snapshot.position(&path) {
            self.visit(index, link.alias, &link.via, extent);
            return;
        }
        // An empty path is the repository's root.
        let folder = if path.is_empty() { path } else { path + "/" };
        for index in self.snapshot.range(&folder) {
            let below = &self.snapshot.entries[index].path[folder.len()..];
            self.visit(index, format!("{}/{below}", link.alias), &link.via, extent);
        }
    }
}
