//! The colours of pretag's own output.

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering};

use anstyle::{AnsiColor, Style};

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const UNSURE: Style = AnsiColor::Yellow.on_default().bold();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();

static USES_COLOUR: AtomicBool = AtomicBool::new(false);

pub fn enable_colour() {
    if cfg!(windows) {
        // Making this stream switches the Windows console to interpreting colour codes.
        let _ = anstream::AutoStream::always(std::io::stdout());
    }
    USES_COLOUR.store(true, Ordering::Relaxed);
}

/// Wraps `text` in the codes of `style`, if colour is on.
pub fn paint(style: Style, text: impl Display) -> String {
    if USES_COLOUR.load(Ordering::Relaxed) {
        format!("{style}{text}{style:#}")
    } else {
        text.to_string()
    }
}
