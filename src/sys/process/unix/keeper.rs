//! The process between pretag and a command. Whatever the command leaves behind is adopted by
//! its own keeper, so a leak is blamed on the right lane and no bystander is ever signalled.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode, Stdio};
use std::sync::{Arc, Mutex};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, setsid, wait};
use serde::{Deserialize, Serialize};

use super::{os, signals};
use crate::support::files::remove_all;
use crate::sys::process::{Ending, Launch, TICK};

pub const ROLE: &str = "__keeper";

#[derive(Debug, Serialize, Deserialize)]
pub enum Event {
    Started(i32),
    Ended(Ending),
}

/// Starts the command, reports its end, and exits when the last of its descendants has.
pub fn serve() -> ExitCode {
    ExitCode::from(u8::from(keep().is_err()))
}

fn keep() -> io::Result<()> {
    setsid()?;
    os::hide_memory()?;
    os::adopt_orphans()?;
    signals::outlast()?;
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let report = |event| (&socket).write_all(format!("{}\n", serde_json::json!(event)).as_bytes());
    let mut orders = BufReader::new(socket.try_clone()?);
    let mut line = String::new();
    orders.read_line(&mut line)?;
    let launch: Launch = serde_json::from_str(&line)?;

    let leader = match start(&launch) {
        Ok(leader) => leader,
        Err(error) => return report(Event::Ended(launch.refuse(&error)?)),
    };
    // If pretag is gone the reports go nowhere, and the watcher below ends the tree.
    let _ = report(Event::Started(leader.as_raw_pid()));
    let cleaning = Arc::new(Mutex::new(()));
    let watcher = Arc::clone(&cleaning);
    std::thread::spawn(move || {
        let _ = orders.read_line(&mut line);
        let _held = watcher.lock();
        abandon(leader, launch.scratch);
    });
    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == leader => {
                let signal = status.terminating_signal().map(Ending::Signal);
                let code = Ending::Code(status.exit_status().unwrap_or(-1));
                let _ = report(Event::Ended(signal.unwrap_or(code)));
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(_) => break,
        }
    }
    os::await_strays(leader);
    drop(cleaning.lock());
    Ok(())
}

fn start(launch: &Launch) -> io::Result<Pid> {
    let (program, arguments) = launch.arguments.split_first().ok_or(Errno::INVAL)?;
    std::env::set_current_dir(&launch.folder)?;
    let mut command = Command::new(program);
    command
        .args(arguments)
        .envs(launch.environment.iter().cloned());
    if launch.terminal {
        command.stdin(io::stdout().as_fd().try_clone_to_owned()?);
        take_terminal(&mut command);
    } else {
        let stdin = launch
            .stdin
            .as_ref()
            .map_or(Stdio::null(), |_| Stdio::piped());
        command.stdin(stdin).process_group(0);
    }
    let mut child = command.spawn()?;
    launch.feed(&mut child);
    Ok(Pid::from_child(&child))
}

#[expect(unsafe_code, reason = "std has no safe way to start a session")]
fn take_terminal(command: &mut Command) {
    let take = || {
        setsid()?;
        Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
    };
    // SAFETY: two plain system calls, which neither allocate nor lock.
    unsafe { command.pre_exec(take) };
}

fn abandon(leader: Pid, scratch: Option<OsString>) {
    loop {
        let members = os::members(getpid(), Some(leader));
        let killed = members
            .iter()
            .filter(|member| kill_process(member.pid, Signal::KILL).is_ok());
        if killed.count() == 0 {
            break;
        }
        std::thread::sleep(TICK);
    }
    if let Some(scratch) = scratch {
        // Nobody is left to tell.
        let _ = remove_all(scratch.as_ref());
    }
}
