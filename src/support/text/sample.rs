//! Picks the short excerpts of a text that messages quote.

use std::ops::Range;

use super::content::{MARGIN, Text};
use super::decoding::plain;
use crate::redact::{Redactor, Tally};
use crate::support::cut;

/// The most bytes of an excerpt that are shown.
const SHOWN_BYTES: usize = 400;

/// A place in a text that a message will quote. The excerpt is cut only when it is shown, after
/// redaction, because a lane can reveal a secret late.
#[derive(Debug, Clone)]
pub struct Sample {
    text: Text,
    focus: SampleFocus,
}

/// Which part of its text a sample shows.
#[derive(Debug, Clone, Copy)]
enum SampleFocus {
    /// The start of a text that pretag put together itself.
    Head,
    /// What follows this offset.
    From(u64),
    /// What follows this offset, up to the end of the line.
    Line(u64),
    Tail,
}

impl Text {
    /// Samples the end of the text. Returns `None` if the text is empty.
    pub fn sample_tail(&self) -> Option<Sample> {
        if self.is_empty() {
            return None;
        }
        Some(self.sample(SampleFocus::Tail))
    }

    /// Samples the text from `offset` on, or only the rest of that line.
    pub fn sample_from(&self, offset: u64, one_line: bool) -> Sample {
        if one_line {
            self.sample(SampleFocus::Line(offset))
        } else {
            self.sample(SampleFocus::From(offset))
        }
    }

    /// Samples the line that holds `offset`. A long line is sampled from shortly before `offset`.
    pub fn sample_line_at(&self, offset: u64) -> Option<Sample> {
        let mut start = offset.saturating_sub(SHOWN_BYTES as u64 / 2);
        let preceding = self.read(start..offset).ok()?;
        if let Some(newline) = memchr::memrchr(b'\n', &preceding) {
            start += newline as u64 + 1;
        }
        Some(self.sample(SampleFocus::Line(start)))
    }

    fn sample(&self, focus: SampleFocus) -> Sample {
        Sample {
            text: self.clone(),
            focus,
        }
    }
}

impl Sample {
    /// Samples a text that pretag put together itself. The result is always `Some`.
    pub fn from_own_text(text: &str) -> Option<Self> {
        Some(Self {
            text: text.into(),
            focus: SampleFocus::Head,
        })
    }

    /// Copies the needed bytes into memory, since the gate may yet change or remove their file.
    pub fn detached(self) -> Option<Self> {
        let range = self.range();
        let start = range.start.saturating_sub(MARGIN);
        let bytes = self.text.read(start..range.end + MARGIN).ok()?;
        let focus = match self.focus {
            SampleFocus::Line(offset) => SampleFocus::Line(offset - start),
            SampleFocus::From(offset) => SampleFocus::From(offset - start),
            SampleFocus::Head | SampleFocus::Tail => self.focus,
        };
        Some(Self {
            text: Text::in_memory(&bytes),
            focus,
        })
    }

    /// Whether the sample quotes what a step printed or wrote, and not a text of pretag's own.
    pub fn quotes_step_output(&self) -> bool {
        !matches!(self.focus, SampleFocus::Head)
    }

    /// Returns the excerpt: redacted, without terminal controls, and cut to a few lines' length.
    pub fn show(&self, redactor: &Redactor) -> String {
        self.show_up_to(SHOWN_BYTES, redactor)
    }

    /// `bytes` must be far below the margin that is redacted around the excerpt.
    pub fn show_up_to(&self, bytes: usize, redactor: &Redactor) -> String {
        let Ok(redacted) = self.text.redact(self.range(), redactor, &mut Tally::new()) else {
            return String::new();
        };
        let text = plain(&redacted);
        let text = text.trim();
        match self.focus {
            SampleFocus::Head | SampleFocus::From(_) => cut::head(text, bytes),
            SampleFocus::Line(_) => cut::head(text.lines().next().unwrap_or_default(), bytes),
            SampleFocus::Tail => cut::tail(text, bytes),
        }
    }

    /// The bytes to redact, which are far more than will be shown.
    fn range(&self) -> Range<u64> {
        match self.focus {
            SampleFocus::Head => 0..MARGIN,
            SampleFocus::From(start) | SampleFocus::Line(start) => start..start + MARGIN,
            SampleFocus::Tail => self.text.len().saturating_sub(MARGIN)..self.text.len(),
        }
    }
}
