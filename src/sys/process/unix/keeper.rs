//! The keeper: the process between pretag and one command.
//!
//! Whatever the command leaves behind is adopted by its own keeper, so a leak is blamed on the
//! right lane and no bystander is ever signalled. The keeper's stdin is a socket. pretag sends one
//! [`Launch`] with its [`Confinement`] over it, and then any input for the command. The keeper
//! answers with [`KeeperEvent`]s. Each message is a line of JSON.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitCode};
use std::sync::Mutex;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, WaitStatus, getpid, kill_process, setsid, wait};
use serde::{Deserialize, Serialize};

use super::{os, signals};
use crate::support::files;
use crate::sys::process::confinement::Confinement;
use crate::sys::process::ending::Ending;
use crate::sys::process::input::InputQueue;
use crate::sys::process::launch::Launch;
use crate::sys::process::tick::TICK;

/// The argument that makes a copy of pretag call [`serve`].
pub const ROLE: &str = "__keeper";

/// This lock is held during the cleanup after pretag's death, so that the keeper does not exit
/// in the middle of it.
static CLEANUP: Mutex<()> = Mutex::new(());

#[derive(Debug, Serialize, Deserialize)]
pub enum KeeperEvent {
    /// The command has started with this process id.
    Started(i32),
    Ended(Ending),
}

/// The keeper's `main`. It starts the command, reports its end, and exits when the last of the
/// command's descendants has.
pub fn serve() -> ExitCode {
    match supervise() {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) => ExitCode::FAILURE,
    }
}

fn supervise() -> io::Result<()> {
    setsid()?;
    os::hide_memory()?;
    os::adopt_orphans()?;
    signals::survive_termination_signals()?;

    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut from_pretag = BufReader::new(socket.try_clone()?);
    let mut line = String::new();
    from_pretag.read_line(&mut line)?;
    let (launch, confinement): (Launch, Option<Confinement>) = serde_json::from_str(&line)?;

    let started = match confinement {
        // If confining fails, the keeper exits without an ending, and that blocks the lane.
        Some(confinement) => confinement.run(|| start_command(&launch))?,
        None => start_command(&launch),
    };
    let mut child = match started {
        Ok(child) => child,
        Err(error) => {
            let ending = launch.report_failure_to_start(&error)?;
            return send(&socket, KeeperEvent::Ended(ending));
        }
    };
    let command_pid = Pid::from_child(&child);
    let mut input = InputQueue::start(&mut child, launch.stdin.as_ref());
    // Sending fails if pretag is gone, and then the thread below ends the command.
    let _ = send(&socket, KeeperEvent::Started(command_pid.as_raw_pid()));
    std::thread::spawn(move || {
        // The lines end only when pretag has.
        for line in from_pretag.lines().map_while(Result::ok) {
            if let Ok(later) = serde_json::from_str(&line) {
                input.push(later);
            }
        }
        clean_up(command_pid, launch.scratch);
    });

    reap_children(&socket, command_pid);
    os::wait_for_orphans(command_pid);
    drop(CLEANUP.lock());
    Ok(())
}

fn send(mut socket: &UnixStream, event: KeeperEvent) -> io::Result<()> {
    let line = serde_json::to_string(&event)? + "\n";
    socket.write_all(line.as_bytes())
}

/// Starts the command as the leader of a new process group.
fn start_command(launch: &Launch) -> io::Result<Child> {
    let (program, arguments) = launch.arguments.split_first().ok_or(Errno::INVAL)?;
    std::env::set_current_dir(&launch.folder)?;
    let mut command = Command::new(program);
    command.args(arguments);
    command.envs(launch.environment.iter().cloned());
    if launch.terminal {
        command.stdin(io::stdout().as_fd().try_clone_to_owned()?);
        make_stdin_the_controlling_terminal(&mut command);
    } else {
        command.stdin(launch.stdin_kind()).process_group(0);
    }
    command.spawn()
}

#[expect(unsafe_code, reason = "std has no safe way to start a session")]
fn make_stdin_the_controlling_terminal(command: &mut Command) {
    // SAFETY: these are two plain system calls, which neither allocate nor lock.
    unsafe {
        command.pre_exec(|| {
            setsid()?;
            rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?;
            Ok(())
        });
    }
}

/// Waits until this process has no child left, and reports the command's end on the way.
fn reap_children(socket: &UnixStream, command_pid: Pid) {
    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == command_pid => {
                let _ = send(socket, KeeperEvent::Ended(ending_from(status)));
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(_) => return,
        }
    }
}

fn ending_from(status: WaitStatus) -> Ending {
    match status.terminating_signal() {
        Some(signal) => Ending::Signal(signal),
        None => Ending::Code(status.exit_status().unwrap_or(-1)),
    }
}

/// Kills the command and its descendants, and removes the scratch folder, after pretag has died.
fn clean_up(command_pid: Pid, scratch: Option<OsString>) {
    let _lock = CLEANUP.lock();
    // One round may miss a process that was started meanwhile.
    while kill_descendants(command_pid) > 0 {
        std::thread::sleep(TICK);
    }
    if let Some(scratch) = scratch {
        // Nobody is left to hear of a failure.
        let _ = files::remove_all(scratch.as_ref());
    }
}

/// Returns how many processes the signal reached.
fn kill_descendants(command_pid: Pid) -> usize {
    let mut killed = 0;
    for process in os::processes_below(getpid(), Some(command_pid)) {
        if kill_process(process.pid, Signal::KILL).is_ok() {
            killed += 1;
        }
    }
    killed
}
