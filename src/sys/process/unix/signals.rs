//! The signals that pretag sends, and those that it listens for.

use std::io;

use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};

use super::os;
use crate::sys::process::ProcessSignal;

const ENDING: [(SignalKind, &str); 4] = [
    (SignalKind::interrupt(), "SIGINT"),
    (SignalKind::terminate(), "SIGTERM"),
    (SignalKind::hangup(), "SIGHUP"),
    (SignalKind::quit(), "SIGQUIT"),
];

impl From<ProcessSignal> for Signal {
    fn from(signal: ProcessSignal) -> Self {
        match signal {
            ProcessSignal::Int => Self::INT,
            ProcessSignal::Term => Self::TERM,
            ProcessSignal::Hup => Self::HUP,
            ProcessSignal::Quit => Self::QUIT,
            ProcessSignal::Kill => Self::KILL,
            ProcessSignal::Usr1 => Self::USR1,
            ProcessSignal::Usr2 => Self::USR2,
        }
    }
}

/// Calls `handle` with the name of each signal that would otherwise have ended pretag.
pub fn on_ending(handle: impl Fn(&'static str) + Clone + Send + 'static) -> io::Result<()> {
    for (kind, name) in ENDING {
        // Under `nohup`, a closed terminal is meant to change nothing.
        if kind == SignalKind::hangup() && os::ignores_hangup() {
            continue;
        }
        let mut arrivals = signal(kind)?;
        let handle = handle.clone();
        tokio::spawn(async move { arrivals.recv().await.map(|()| handle(name)) });
    }
    Ok(())
}

/// `pkill pretag` must not end the helpers that clean up after it. Handlers, unlike ignored
/// signals, are not inherited.
pub fn outlast() -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()?;
    let _entered = runtime.enter();
    ENDING
        .into_iter()
        .try_for_each(|(kind, _)| signal(kind).map(drop))
}
