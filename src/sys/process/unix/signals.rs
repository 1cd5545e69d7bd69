//! Translates the signals that pretag sends, and listens for those that would end it.

use std::io;

use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};

use super::os;
use crate::sys::process::signal::ProcessSignal;

const TERMINATION_SIGNALS: [(SignalKind, &str); 4] = [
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
pub fn on_termination_signal(
    handle: impl Fn(&'static str) + Clone + Send + 'static,
) -> io::Result<()> {
    for (kind, name) in TERMINATION_SIGNALS {
        // Under `nohup`, a closed terminal is meant to change nothing.
        if kind == SignalKind::hangup() && os::ignores_hangup() {
            continue;
        }
        let mut arrivals = signal(kind)?;
        let handle = handle.clone();
        tokio::spawn(async move {
            if arrivals.recv().await.is_some() {
                handle(name);
            }
        });
    }
    Ok(())
}

/// Keeps `pkill pretag` from ending a helper that must clean up after pretag.
///
/// It installs handlers instead of ignoring the signals, because a command would inherit ignoring.
pub fn survive_termination_signals() -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()?;
    let _entered = runtime.enter();
    for (kind, _name) in TERMINATION_SIGNALS {
        // tokio leaves its handler installed after the listener is dropped.
        drop(signal(kind)?);
    }
    Ok(())
}
