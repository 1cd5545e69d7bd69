//! Starts a copy of pretag for work that needs a process of its own, such as running a jq filter.
//!
//! pretag calls [`ask`] and the helper calls [`accept`]. The request travels on the helper's stdin,
//! behind its length as eight bytes.

use std::io::{self, Read, Write};
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use super::system;

/// The helper's exit code when it is out of time, or when pretag has ended.
const ABANDONED: i32 = 2;

/// Returns a command for this program, with an empty environment and `role` as its only argument.
pub fn command(role: &str) -> io::Result<Command> {
    let mut command = system::own_program()?;
    command.arg(role);
    Ok(command)
}

/// Starts a helper, sends it the joined parts of `request`, and waits for its end.
pub fn ask(role: &str, request: &[&[u8]]) -> io::Result<Output> {
    let mut command = command(role)?;
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    // Ctrl-C must not reach the helper, because its death would look like a failed check.
    let mut child = system::spawn_detached(&mut command)?;
    // The helper exits when its stdin closes, so this stays open until the function returns.
    let mut stdin = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let length: u64 = request.iter().map(|part| part.len() as u64).sum();
    stdin.write_all(&length.to_le_bytes())?;
    for part in request {
        stdin.write_all(part)?;
    }
    child.wait_with_output()
}

/// Reads the request in the helper. The helper then ends at either limit, or when pretag does.
pub fn accept(time_limit: Duration, memory_limit: u64) -> io::Result<Vec<u8>> {
    system::limit_memory(memory_limit);
    std::thread::spawn(move || {
        std::thread::sleep(time_limit);
        std::process::exit(ABANDONED);
    });

    let mut length = [0; 8];
    io::stdin().read_exact(&mut length)?;
    let mut request = Vec::new();
    io::stdin()
        .take(u64::from_le_bytes(length))
        .read_to_end(&mut request)?;

    std::thread::spawn(|| {
        // pretag sends nothing more, so this read returns only when pretag has ended.
        let _ = io::stdin().read(&mut [0]);
        std::process::exit(ABANDONED);
    });
    Ok(request)
}
