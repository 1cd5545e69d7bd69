//! Picks one process's descendants from a list of all processes.

use std::collections::{HashMap, VecDeque};

use rustix::process::Pid;

pub struct ProcessInfo {
    pub pid: Pid,
    pub parent: Option<Pid>,
    pub name: String,
}

/// Returns the descendants of `root`, each before its own children.
pub fn descendants(all: Vec<ProcessInfo>, root: Pid) -> Vec<ProcessInfo> {
    let mut by_parent: HashMap<Option<Pid>, Vec<ProcessInfo>> = HashMap::new();
    for process in all {
        by_parent.entry(process.parent).or_default().push(process);
    }
    let mut descendants = Vec::new();
    let mut parents = VecDeque::from([root]);
    while let Some(parent) = parents.pop_front() {
        for child in by_parent.remove(&Some(parent)).unwrap_or_default() {
            parents.push_back(child.pid);
            descendants.push(child);
        }
    }
    descendants
}
