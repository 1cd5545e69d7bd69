//! Shows a command's output on the console.

use super::console::{self, FAINT, paint};
use crate::redact::{Announcements, Secrets, Stream};

/// How many bytes of one stream are shown. The receipt holds more.
pub const ECHO_LIMIT: usize = 256 << 10;

/// Shows a stream's lines as they come, redacted.
pub struct Echo {
    /// Redacts the output. It becomes `None` once [`ECHO_LIMIT`] is passed.
    redaction: Option<Stream>,
    /// A value that one stream announces must be masked in the others too, so all share these.
    secrets: Secrets,
    announcements: Announcements,
    /// Redacted output that waits for its newline.
    unfinished_line: Vec<u8>,
    bytes_received: usize,
}

impl Echo {
    pub fn new(secrets: &Secrets) -> Self {
        Self {
            redaction: Some(secrets.redactor().stream()),
            secrets: secrets.clone(),
            announcements: Announcements::default(),
            unfinished_line: Vec::new(),
            bytes_received: 0,
        }
    }

    /// Takes raw output, and shows the lines that it completes.
    pub fn push(&mut self, bytes: &[u8]) {
        let Some(redaction) = &mut self.redaction else {
            return;
        };
        self.secrets.learn(self.announcements.read(bytes));
        self.secrets.redactor().update(redaction);
        self.unfinished_line.extend(redaction.push(bytes).iter());
        self.bytes_received += bytes.len();
        if let Some(last_newline) = memchr::memrchr(b'\n', &self.unfinished_line) {
            quote(self.unfinished_line.drain(..=last_newline).as_slice());
        }
        if self.bytes_received > ECHO_LIMIT {
            self.redaction = None;
            console::note(paint(FAINT, "  … more is in the receipt"));
        }
    }

    /// Shows what is left when the stream has ended.
    pub fn finish(mut self) {
        if let Some(redaction) = &mut self.redaction {
            self.unfinished_line.extend(redaction.finish().iter());
            quote(&self.unfinished_line);
        }
    }
}

/// Prints each line on stderr behind a bar, which sets it apart from pretag's own messages.
pub fn quote(redacted: &[u8]) {
    let bar = paint(FAINT, "  |");
    let lines: Vec<_> = String::from_utf8_lossy(redacted)
        .lines()
        .map(|line| format!("{bar} {line}"))
        .collect();
    if !lines.is_empty() {
        console::note(lines.join("\n"));
    }
}
