//! What is specific to Linux, where a keeper adopts every orphan so that nothing leaves its tree.

use std::{fs, io};

use rustix::process::{DumpableBehavior, Pid, getpid, set_child_subreaper, set_dumpable_behavior};

use super::tree::{ProcessInfo, descendants};

/// Keeps other processes of the same user out of this one's environment and memory.
pub fn hide_memory() -> io::Result<()> {
    Ok(set_dumpable_behavior(DumpableBehavior::NotDumpable)?)
}

/// Enlarges the pipe on stdin, so that its writer can get this many bytes ahead.
pub fn widen_stdin(bytes: usize) {
    // This fails if stdin is no pipe, or past the user's limit. Reading is then only slower.
    let _ = rustix::pipe::fcntl_setpipe_size(io::stdin(), bytes);
}

/// Whether this process was started with SIGHUP ignored, as `nohup` does.
pub fn ignores_hangup() -> bool {
    const SIGHUP_BIT: u128 = 1;
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let Some(mask) = status.lines().find_map(|line| line.strip_prefix("SigIgn:")) else {
        return false;
    };
    u128::from_str_radix(mask.trim(), 16).is_ok_and(|mask| mask & SIGHUP_BIT != 0)
}

/// Makes this process the new parent of each descendant whose own parent ends.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(set_child_subreaper(Some(getpid()))?)
}

/// Does nothing, because the keeper adopts orphans and so reaps them as its own children.
pub fn wait_for_orphans(_command_pid: Pid) {}

/// Lists the living processes below a keeper.
pub fn processes_below(keeper: Pid, _command_pid: Option<Pid>) -> Vec<ProcessInfo> {
    let Ok(entries) = fs::read_dir("/proc") else {
        return Vec::new();
    };
    let all = entries.flatten().filter_map(read_living_process).collect();
    descendants(all, keeper)
}

/// Reads `/proc/PID/stat`, whose form is `pid (name) state parent ...`.
fn read_living_process(entry: fs::DirEntry) -> Option<ProcessInfo> {
    let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
    let stat = fs::read(entry.path().join("stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The name may itself hold spaces and brackets.
    let (_, after_pid) = stat.split_once('(')?;
    let (name, fields) = after_pid.rsplit_once(") ")?;
    let fields: Vec<_> = fields.split(' ').collect();
    let state = *fields.first()?;
    let parent = Pid::from_raw(fields.get(1)?.parse().ok()?);
    let thread_count = *fields.get(17)?;
    // A process whose first thread has ended looks like a zombie while its other threads run on.
    if state == "Z" && thread_count == "1" {
        return None;
    }
    Some(ProcessInfo {
        pid,
        parent,
        name: name.to_owned(),
    })
}
