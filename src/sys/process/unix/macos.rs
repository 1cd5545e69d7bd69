//! What is specific to macOS, which has no way to adopt orphans. A process that leaves both its
//! parent and its process group is out of reach there.

use std::io::{self, Read};
use std::process::{Command, Stdio};

use rustix::process::{Pid, test_kill_process_group};

use super::tree::{ProcessInfo, descendants};
use crate::sys::process::tick::TICK;

/// Does nothing, because macOS cannot hide a process's environment from its own user.
pub fn hide_memory() -> io::Result<()> {
    Ok(())
}

/// Does nothing, because macOS chooses the size of a pipe itself.
pub fn widen_stdin(_bytes: usize) {}

/// There is no safe way to ask this, so a hangup cancels a run under `nohup` too.
pub fn ignores_hangup() -> bool {
    false
}

pub fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

/// Waits until the command's process group is empty.
pub fn wait_for_orphans(command_pid: Pid) {
    while test_kill_process_group(command_pid).is_ok() {
        std::thread::sleep(TICK);
    }
}

/// Lists the living processes below a keeper, or in its command's process group.
pub fn processes_below(keeper: Pid, command_pid: Option<Pid>) -> Vec<ProcessInfo> {
    let listing = run_ps().unwrap_or_default();
    let mut all = Vec::new();
    for line in String::from_utf8_lossy(&listing).lines() {
        let words: Vec<_> = line.split_whitespace().collect();
        let [pid, parent, group, state, name @ ..] = words.as_slice() else {
            continue;
        };
        let Some(pid) = parse_pid(pid) else {
            continue;
        };
        let name = name.join(" ");
        // In a keeper, the `ps` that made this listing is itself a child.
        if state.starts_with('Z') || name == "ps" {
            continue;
        }
        // An orphan has lost its parent, but its group still ties it to the keeper.
        let is_in_command_group = command_pid.is_some() && parse_pid(group) == command_pid;
        let parent = if is_in_command_group {
            Some(keeper)
        } else {
            parse_pid(parent)
        };
        all.push(ProcessInfo { pid, parent, name });
    }
    descendants(all, keeper)
}

fn parse_pid(word: &str) -> Option<Pid> {
    Pid::from_raw(word.parse().ok()?)
}

fn run_ps() -> io::Result<Vec<u8>> {
    let mut ps = Command::new("/bin/ps")
        .args(["-axo", "pid=,ppid=,pgid=,state=,ucomm="])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let mut listing = Vec::new();
    let read = match ps.stdout.take() {
        Some(mut stdout) => stdout.read_to_end(&mut listing),
        None => Ok(0),
    };
    // Waiting fails in a keeper, whose main thread reaps every child. That rules out `output()`.
    let _ = ps.wait();
    read?;
    Ok(listing)
}
