use std::process::ExitCode;

#[cfg(unix)]
fn main() -> ExitCode {
    pretag::main()
}

#[cfg(not(unix))]
#[expect(clippy::print_stderr, reason = "the library is empty here")]
fn main() -> ExitCode {
    eprintln!(
        "error: pretag is not supported yet on Windows\n  help: run it in WSL, or on Linux or macOS"
    );
    ExitCode::from(2)
}
