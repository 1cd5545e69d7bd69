//! A supervised command, with every process that it starts.

pub mod keeper;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "macos.rs")]
mod os;
mod output;
mod supervised;

// Compiled here too, so that Linux builds notice when the twin breaks.
#[cfg(all(test, target_os = "linux"))]
#[expect(dead_code)]
mod macos;

use std::collections::HashMap;

use rustix::process::Pid;

pub use keeper::{Ending, Launch};
pub use os::{hide_memory, ignores_hangup};
pub use output::Sink;
pub use supervised::{Process, stop_all};

pub struct Member {
    pid: Pid,
    parent: Option<Pid>,
    name: String,
}

fn descendants(all: Vec<Member>, root: Pid) -> Vec<Member> {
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
