//! The keeper: the process between pretag and one command.
//!
//! pretag puts the keeper in a job before it says what to start, so the command is in that job from
//! its first instruction. The keeper also owns the command's console, which is hidden and is not
//! pretag's.
//!
//! The first line of the keeper's stdin holds, as JSON, the handle of a pipe and a [`Launch`]. The
//! keeper writes the command's [`Ending`] to that pipe. Each further line is input for the
//! command, or is empty and asks the keeper to press Ctrl-C.

use std::fs::File;
use std::io::{self, BufRead};
use std::process::{Child, ExitCode};

use super::program::WindowsProgram;
use super::{own_process, pipes, signals};
use crate::sys::process::ending::Ending;
use crate::sys::process::input::InputQueue;
use crate::sys::process::launch::Launch;

/// The argument that makes a copy of pretag call [`serve`].
pub const ROLE: &str = "__keeper";

/// The keeper's `main`. It starts the command and reports its end.
pub fn serve() -> ExitCode {
    match supervise() {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) => ExitCode::FAILURE,
    }
}

fn supervise() -> io::Result<()> {
    own_process::protect()?;
    signals::survive_termination_signals()?;

    let mut lines = io::stdin().lock().lines();
    let first_line = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
    let (pipe_handle, launch): (usize, Launch) = serde_json::from_str(&first_line)?;
    let ending_pipe = pipes::receive_from_parent(pipe_handle);

    let mut input = None;
    match start_command(&launch) {
        Ok((program, mut child)) => {
            input = Some(InputQueue::start(&mut child, launch.stdin.as_ref()));
            std::thread::spawn(move || {
                let code = child.wait()?.code().unwrap_or(-1);
                send_ending(ending_pipe, program.ending(code))
            });
        }
        Err(error) => send_ending(ending_pipe, launch.report_failure_to_start(&error)?)?,
    }
    for line in lines.map_while(Result::ok) {
        if line.is_empty() {
            // pretag kills a process that Ctrl-C does not reach, once its grace period is over.
            let _ = signals::press_ctrl_c();
        } else if let Some(input) = &mut input {
            input.push(serde_json::from_str(&line)?);
        }
    }
    Ok(())
}

/// Writes the ending and closes the pipe. pretag waits for that closing.
fn send_ending(pipe: File, ending: Ending) -> io::Result<()> {
    Ok(serde_json::to_writer(pipe, &ending)?)
}

fn start_command(launch: &Launch) -> io::Result<(WindowsProgram, Child)> {
    let Some((name, arguments)) = launch.arguments.split_first() else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    let program = WindowsProgram::find(name, launch)?;
    let child = program
        .command(arguments, launch)?
        .current_dir(&launch.folder)
        .env_clear()
        .envs(launch.environment.iter().cloned())
        .stdin(launch.stdin_kind())
        .spawn()?;
    Ok((program, child))
}
