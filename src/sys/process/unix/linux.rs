//! Linux: a keeper adopts every orphan of its command, so nothing can leave its tree.

use std::{fs, io};

use rustix::process::{DumpableBehavior, Pid, getpid, set_child_subreaper, set_dumpable_behavior};

use super::tree::{Member, descendants};

/// Keeps other processes of the same user out of this one's environment and memory.
pub fn hide_memory() -> io::Result<()> {
    Ok(set_dumpable_behavior(DumpableBehavior::NotDumpable)?)
}

/// Lets whoever writes to stdin get this far ahead.
pub fn widen_stdin(bytes: usize) {
    // Fails for what is no pipe, and past the user's share. Reading is then only slower.
    let _ = rustix::pipe::fcntl_setpipe_size(io::stdin(), bytes);
}

pub fn ignores_hangup() -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    mask.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok())
        .is_some_and(|mask| mask & 1 == 1)
}

pub fn adopt_orphans() -> io::Result<()> {
    Ok(set_child_subreaper(Some(getpid()))?)
}

/// There are none: every descendant is waited for.
pub fn await_strays(_leader: Pid) {}

/// The living processes below a keeper.
pub fn members(keeper: Pid, _leader: Option<Pid>) -> Vec<Member> {
    let read = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The name may itself hold spaces and brackets.
        let (name, fields) = stat.split_once('(')?.1.rsplit_once(") ")?;
        let fields: Vec<_> = fields.split(' ').collect();
        // A process whose first thread has ended looks dead while its other threads run on.
        let dead = *fields.first()? == "Z" && *fields.get(17)? == "1";
        let parent = Pid::from_raw(fields.get(1)?.parse().ok()?);
        (!dead).then(|| Member {
            pid,
            parent,
            name: name.to_owned(),
        })
    };
    let all = fs::read_dir("/proc").into_iter().flatten().flatten();
    descendants(all.filter_map(read).collect(), keeper)
}
