//! macOS has no way to adopt orphans: a process that leaves both its parent and its process
//! group is out of reach.

use std::io::{self, Read};
use std::process::{Command, Stdio};

use rustix::process::{Pid, test_kill_process_group};

use super::tree::{Member, descendants};
use crate::sys::process::TICK;

/// macOS offers nothing that hides a process's environment from its own user.
pub fn hide_memory() -> io::Result<()> {
    Ok(())
}

/// A pipe's size is the system's choice.
pub fn widen_stdin(_bytes: usize) {}

/// There is no safe way to ask, so a hangup cancels under `nohup` too.
pub fn ignores_hangup() -> bool {
    false
}

pub fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

/// Waits for the orphans in the command's process group.
pub fn await_strays(leader: Pid) {
    while test_kill_process_group(leader).is_ok() {
        std::thread::sleep(TICK);
    }
}

/// The living processes below a keeper, or in its command's process group.
pub fn members(keeper: Pid, leader: Option<Pid>) -> Vec<Member> {
    let listing = listing().unwrap_or_default();
    let read = |line: &str| {
        let mut words = line.split_whitespace();
        let mut number = || Pid::from_raw(words.next()?.parse().ok()?);
        let pid = number()?;
        let parent = number();
        let group = number();
        let parent = if group.is_some() && group == leader {
            Some(keeper)
        } else {
            parent
        };
        let dead = words.next()?.starts_with('Z');
        let name = words.collect::<Vec<_>>().join(" ");
        (!dead && name != "ps").then_some(Member { pid, parent, name })
    };
    let all = String::from_utf8_lossy(&listing)
        .lines()
        .filter_map(read)
        .collect();
    descendants(all, keeper)
}

fn listing() -> io::Result<Vec<u8>> {
    let mut ps = Command::new("/bin/ps")
        .args(["-axo", "pid=,ppid=,pgid=,state=,ucomm="])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let mut listing = Vec::new();
    let read = ps
        .stdout
        .take()
        .map(|mut out| out.read_to_end(&mut listing));
    // Fails in a keeper, whose main thread reaps every child.
    let _ = ps.wait();
    read.transpose().map(|_| listing)
}
