//! The processes below a keeper.

use std::collections::HashMap;

use rustix::process::Pid;

pub struct Member {
    pub pid: Pid,
    pub parent: Option<Pid>,
    pub name: String,
}

pub fn descendants(all: Vec<Member>, root: Pid) -> Vec<Member> {
    let mut children: HashMap<_, Vec<_>> = HashMap::new();
    for member in all {
        children.entry(member.parent).or_default().push(member);
    }
    let mut found = children.remove(&Some(root)).unwrap_or_default();
    let mut visited = 0;
    while let Some(member) = found.get(visited) {
        found.extend(children.remove(&Some(member.pid)).unwrap_or_default());
        visited += 1;
    }
    found
}
