//! The process between pretag and a command. pretag puts it in a job before it says what to
//! start, so the command is in that job from its first instruction. It owns the command's
//! console, which is hidden and not pretag's.

use std::io::{self, BufRead};
use std::process::{Child, ExitCode, Stdio};

use super::program::Program;
use super::{calls, pipes, signals};
use crate::sys::process::{Ending, Launch};

pub const ROLE: &str = "__keeper";

/// Starts the command and reports its end. Each further line of input is a Ctrl-C for its processes.
pub fn serve() -> ExitCode {
    ExitCode::from(u8::from(keep().is_err()))
}

fn keep() -> io::Result<()> {
    calls::protect()?;
    signals::outlast()?;
    let mut orders = io::stdin().lock().lines();
    let first = orders.next().ok_or(io::ErrorKind::UnexpectedEof)??;
    let (reports, launch): (usize, Launch) = serde_json::from_str(&first)?;
    let reports = pipes::take_over(reports);
    // Closes the pipe too, which is what pretag waits for.
    let report = |ending: Ending| serde_json::to_writer(reports, &ending).map_err(io::Error::from);
    match start(&launch) {
        Ok((program, mut child)) => drop(std::thread::spawn(move || {
            let code = child.wait()?.code().unwrap_or(-1);
            report(program.ending(code))
        })),
        Err(error) => report(launch.refuse(&error)?)?,
    }
    // Those that it does not reach are killed when their time is up.
    orders
        .map_while(Result::ok)
        .for_each(|_| drop(signals::press_ctrl_c()));
    Ok(())
}

fn start(launch: &Launch) -> io::Result<(Program, Child)> {
    let (name, arguments) = launch
        .arguments
        .split_first()
        .ok_or(io::ErrorKind::InvalidInput)?;
    let program = Program::find(name, launch)?;
    let stdin = launch
        .stdin
        .as_ref()
        .map_or(Stdio::null(), |_| Stdio::piped());
    let mut child = program
        .command(arguments, launch)?
        .current_dir(&launch.folder)
        .env_clear()
        .envs(launch.environment.iter().cloned())
        .stdin(stdin)
        .spawn()?;
    launch.feed(&mut child);
    Ok((program, child))
}
