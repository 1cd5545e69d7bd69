//! The only way to stdout and stderr. Everything is redacted first, and cannot be taken for a
//! GitHub workflow command.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use anstream::AutoStream;
use anstyle::{AnsiColor, Style};
use clap::ColorChoice;
use indicatif::{ProgressBar, ProgressStyle};
use regex::bytes::Regex;
use serde::Serialize;
use tracing::Level;
use tracing_subscriber::fmt::format::FmtSpan;

use super::stderr;
use crate::redact::{Redacted, Redactor, Secret, Secrets};
use crate::support::error::{Cause, Error, Result};

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const UNSURE: Style = AnsiColor::Yellow.on_default().bold();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();

/// GitHub's own credentials: masked whether or not a config declares them.
pub const PLATFORM_TOKENS: [&str; 4] = [
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "ACTIONS_RUNTIME_TOKEN",
    "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
];

// Global, because panics and traces must be redacted too. Nothing else can get it from here.
static SECRETS: OnceLock<Secrets> = OnceLock::new();
static COLOUR: AtomicBool = AtomicBool::new(false);

pub fn init(secrets: &Secrets, colour: ColorChoice, verbosity: u8) {
    secrets.learn(PLATFORM_TOKENS.into_iter().filter_map(Secret::from_env));
    SECRETS.get_or_init(|| secrets.clone());
    let coloured = match colour {
        ColorChoice::Always => true,
        ColorChoice::Never => false,
        ColorChoice::Auto => {
            let choices = [
                AutoStream::choice(&io::stdout()),
                AutoStream::choice(&io::stderr()),
            ];
            !choices.contains(&anstream::ColorChoice::Never)
        }
    };
    if cfg!(windows) && coloured {
        // This switches the console to reading colour codes.
        let _ = AutoStream::always(io::stdout());
    }
    COLOUR.store(coloured, Ordering::Relaxed);
    std::panic::set_hook(Box::new(|panic| {
        note(format!("pretag has a bug: {panic}"));
        if std::thread::current().name() == Some("main") {
            flush();
        }
    }));
    if verbosity > 0 {
        tracing_subscriber::fmt()
            .with_max_level(if verbosity == 1 {
                Level::DEBUG
            } else {
                Level::TRACE
            })
            .with_span_events(FmtSpan::CLOSE)
            .with_writer(|| Trace(Vec::new()))
            .init();
    }
}

fn redactor() -> Redactor {
    SECRETS.get().map(Secrets::redactor).unwrap_or_default()
}

pub fn paint(style: Style, text: impl Display) -> String {
    if COLOUR.load(Ordering::Relaxed) {
        format!("{style}{text}{style:#}")
    } else {
        text.to_string()
    }
}

/// A result, on stdout.
pub fn out(text: impl Display) -> Result<()> {
    let text = redactor().composed(&format!("{text}\n"));
    if let Some(kept) = kept().as_mut() {
        kept.push_str(&text);
    }
    write_stdout(&defuse(text.as_bytes())).map(drop)
}

/// Keeps a copy of what [`out`] and [`error`] print from now on, for the job summary.
pub fn keep_results() {
    *kept() = Some(String::new());
}

pub fn kept_results() -> String {
    kept().take().unwrap_or_default()
}

fn kept() -> MutexGuard<'static, Option<String>> {
    static KEPT: Mutex<Option<String>> = Mutex::new(None);
    KEPT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A result as JSON, on stdout.
pub fn json(value: &impl Serialize) -> Result<()> {
    let document = redactor().json(value)?;
    // The runner finds `##[` anywhere in a line; the escape reads back as the same string.
    let mut pieces = document
        .split("##[")
        .flat_map(|piece| [r"#\u0023[", piece])
        .skip(1);
    pieces.try_for_each(|piece| write_stdout(piece.as_bytes()).map(drop))
}

/// Redacted bytes on stdout, exactly as they are. Says whether anyone is still reading.
pub fn out_bytes(bytes: &Redacted<Vec<u8>>) -> Result<bool> {
    write_stdout(bytes)
}

/// Progress, on stderr.
pub fn note(text: impl Display) {
    let text = redactor().composed(&format!("{text}\n"));
    stderr::write(defuse(text.as_bytes()).into_owned());
}

pub fn warn(text: impl Display) {
    note(format!("{}: {text}", paint(UNSURE, "warning")));
}

pub fn error(error: &Error) {
    if let Some(kept) = kept().as_mut() {
        kept.push_str(&format!("error: {error}\n"));
    }
    note(format!("{}: {error}", paint(BAD, "error")));
}

pub fn in_actions() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

/// One of pretag's own workflow commands, such as `group` or `error`; silent outside Actions.
pub fn workflow_command(name: &'static str, properties: &[(&'static str, &str)], data: &str) {
    if !in_actions() {
        return;
    }
    let redactor = redactor();
    let escape = |text: &str| {
        let text = redactor.composed(text);
        text.replace('%', "%25")
            .replace('\r', "%0D")
            .replace('\n', "%0A")
            .replace("##[", "## [")
    };
    let properties: Vec<_> = properties
        .iter()
        .map(|(key, value)| {
            format!(
                "{key}={}",
                escape(value).replace(':', "%3A").replace(',', "%2C")
            )
        })
        .collect();
    let command = format!("{name} {}", properties.join(","));
    stderr::write(format!("::{}::{}\n", command.trim_end(), escape(data)).into_bytes());
}

/// Waits until all that was meant for stderr has been written.
pub fn flush() {
    stderr::flush();
}

/// A line of live progress, which steps aside whenever something is printed.
pub struct Spinner(ProgressBar);

impl Spinner {
    /// Gives nothing unless stderr is a terminal.
    pub fn start() -> Option<Self> {
        let style = ProgressStyle::with_template("{spinner} {elapsed:>4} {wide_msg}").ok();
        let bar =
            ProgressBar::new_spinner().with_style(style.filter(|_| io::stderr().is_terminal())?);
        let shown = bar.clone();
        stderr::later(move |bars| {
            bars.add(shown)
                .enable_steady_tick(Duration::from_millis(120))
        });
        Some(Self(bar))
    }

    pub fn show(&self, text: impl Display) {
        let bar = self.0.clone();
        let text = redactor().composed(&text.to_string());
        stderr::later(move |_| bar.set_message(text.into_inner()));
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        let bar = self.0.clone();
        stderr::later(move |_| bar.finish_and_clear());
    }
}

/// Breaks both workflow command syntaxes: `::` after leading space, and `##[` anywhere.
fn defuse(text: &[u8]) -> Cow<'_, [u8]> {
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?mR)(^[\s\u{FEFF}]*:)(:)|(##)(\[)").expect("a valid pattern")
    });
    COMMAND.replace_all(text, b"$1$3 $2$4")
}

fn write_stdout(bytes: &[u8]) -> Result<bool> {
    flush();
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        // A reader such as `head` has seen enough; the verdict still decides the exit code.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        written => written
            .map(|()| true)
            .or_internal(|| "cannot write to stdout"),
    }
}

/// One tracing event, held whole so that no secret is split between two writes.
struct Trace(Vec<u8>);

impl Write for Trace {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        note(String::from_utf8_lossy(&self.0).trim_end());
    }
}
