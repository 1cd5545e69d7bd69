//! What a glob names beyond the paths that it matches: behind links, and inside submodules.

use std::collections::HashMap;

use crate::config::Glob;
use crate::sys::git::{Links, Snapshot};

/// A link that is reached by more paths than this counts whole, which bounds a web of links.
const PATHS_PER_LINK: usize = 16;

#[derive(Debug, Clone)]
pub struct Reached {
    /// The index of the entry.
    pub at: usize,
    /// The path by which the glob comes to it.
    pub alias: String,
    /// The entries of the links on that path, which count along with it.
    pub via: Vec<usize>,
}

struct Walk<'a> {
    snapshot: &'a Snapshot,
    links: &'a Links<'a>,
    glob: &'a Glob,
    /// How often each link was followed with the glob, and whether it was followed whole.
    followed: HashMap<usize, (usize, bool)>,
    /// Links to follow: each with whether all behind it counts.
    ahead: Vec<(Reached, bool)>,
    reached: Vec<Reached>,
}

pub fn reach(glob: &Glob, snapshot: &Snapshot, links: &Links) -> Vec<Reached> {
    let mut walk = Walk {
        snapshot,
        links,
        glob,
        followed: HashMap::new(),
        ahead: Vec::new(),
        reached: Vec::new(),
    };
    for &at in links.and_submodules() {
        walk.visit(at, snapshot.entries[at].path.clone(), false, &[]);
    }
    while let Some((link, whole)) = walk.ahead.pop() {
        walk.follow(link, whole);
    }
    walk.reached
}

impl Walk<'_> {
    fn visit(&mut self, at: usize, alias: String, whole: bool, via: &[usize]) {
        let entry = &self.snapshot.entries[at];
        let named = whole || self.glob.covers(&alias);
        if !named && (entry.is_file() || !self.glob.reaches_into(&alias)) {
            return;
        }
        let via = via.to_vec();
        if !entry.is_link() {
            self.reached.push(Reached { at, alias, via });
        } else if !via.contains(&at) {
            self.ahead.push((Reached { at, alias, via }, named));
        }
    }

    fn follow(&mut self, mut link: Reached, named: bool) {
        let (times, was_whole) = self.followed.entry(link.at).or_default();
        *times += 1;
        let whole = named || *times > PATHS_PER_LINK;
        if *times > PATHS_PER_LINK && *was_whole {
            return;
        }
        *was_whole |= whole;
        let destination = self.links.follow(&self.snapshot.entries[link.at].path);
        link.via.extend(destination.via);
        if whole {
            self.reached.push(link.clone());
        }
        let Some(path) = destination.path else {
            return;
        };
        if let Some(at) = self.snapshot.position(&path) {
            return self.visit(at, link.alias.clone(), whole, &link.via);
        }
        let folder = if path.is_empty() { path } else { path + "/" };
        for at in self.snapshot.range(&folder) {
            let inner = &self.snapshot.entries[at].path[folder.len()..];
            self.visit(at, format!("{}/{inner}", link.alias), whole, &link.via);
        }
    }
}
