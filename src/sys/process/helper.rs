//! pretag starts copies of itself for work that needs a process of its own.

use std::io::{self, Read, Write};
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use super::system;

/// This program, with nothing in its environment and `role` as its only argument.
pub fn command(role: &str) -> io::Result<Command> {
    let mut command = system::helper()?;
    command.arg(role);
    Ok(command)
}

/// Hands a request to a helper that calls [`accept`], and waits for its end.
pub fn ask(role: &str, request: &[&[u8]]) -> io::Result<Output> {
    let mut command = command(role)?;
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    // Apart, or Ctrl-C would end it and look like a failed check.
    let mut child = system::spawn_apart(&mut command)?;
    let mut lifeline = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let length: u64 = request.iter().map(|part| part.len() as u64).sum();
    lifeline.write_all(&length.to_le_bytes())?;
    request
        .iter()
        .try_for_each(|part| lifeline.write_all(part))?;
    child.wait_with_output()
}

/// Reads the request. From then on this process ends with pretag, and at either limit.
pub fn accept(time: Duration, memory: u64) -> io::Result<Vec<u8>> {
    system::limit_memory(memory);
    exit_after(move || std::thread::sleep(time));
    let mut length = [0; 8];
    let mut request = Vec::new();
    io::stdin().read_exact(&mut length)?;
    io::stdin()
        .take(u64::from_le_bytes(length))
        .read_to_end(&mut request)?;
    exit_after(|| drop(io::stdin().read(&mut [0])));
    Ok(request)
}

fn exit_after(wait: impl FnOnce() + Send + 'static) {
    std::thread::spawn(|| {
        wait();
        std::process::exit(2);
    });
}
