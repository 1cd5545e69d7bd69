//! Sets the console up, and routes panics and traces through it so that they are redacted too.

use std::io::{self, Write};
use std::panic::PanicHookInfo;

use anstream::{AutoStream, ColorChoice};
use tracing::Level;
use tracing_subscriber::fmt::format::FmtSpan;

use super::print::note;
use super::{masking, stderr, style};
use crate::redact::Secrets;

/// Must be called once, before anything is printed. `verbosity` counts the `-v` flags.
pub fn init(secrets: &Secrets, colour: ColorChoice, verbosity: u8) {
    masking::mask(secrets);
    if wants_colour(colour) {
        style::enable_colour();
    }
    std::panic::set_hook(Box::new(report_panic));
    match verbosity {
        0 => {}
        1 => start_tracing(Level::DEBUG),
        _ => start_tracing(Level::TRACE),
    }
}

fn wants_colour(choice: ColorChoice) -> bool {
    match choice {
        ColorChoice::Always | ColorChoice::AlwaysAnsi => true,
        ColorChoice::Never => false,
        ColorChoice::Auto => {
            AutoStream::choice(&io::stdout()) != ColorChoice::Never
                && AutoStream::choice(&io::stderr()) != ColorChoice::Never
        }
    }
}

fn report_panic(panic: &PanicHookInfo) {
    note(format!("pretag has a bug: {panic}"));
    // A panic of the main thread ends the process, which would lose what is still queued.
    if std::thread::current().name() == Some("main") {
        stderr::flush();
    }
}

fn start_tracing(level: Level) {
    tracing_subscriber::fmt()
        .with_max_level(level)
        .with_span_events(FmtSpan::CLOSE)
        .with_writer(TraceEvent::default)
        .init();
}

/// Collects one tracing event and prints it when dropped, so that no secret is split between two
/// writes.
#[derive(Default)]
struct TraceEvent(Vec<u8>);

impl Write for TraceEvent {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for TraceEvent {
    fn drop(&mut self) {
        note(String::from_utf8_lossy(&self.0).trim_end());
    }
}
