//! Raw output and files of any size, and the excerpts of them that may be shown.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::ops::Range;

use std::path::PathBuf;
use std::sync::Arc;

use memchr::memmem::Finder;

use crate::redact::{Redacted, Redactor, Tally};
use crate::support::{ansi, cut, files};

/// The most that a check which needs all of the text at once will read.
pub const WHOLE_LIMIT: u64 = 64 << 20;
const CHUNK: u64 = 1 << 20;
/// How much around an excerpt the redactor sees, so that a cut never splits a secret.
const MARGIN: u64 = 32 << 10;
const SAMPLE_BYTES: usize = 400;

/// Turns bytes into text. They are UTF-8 unless a byte order mark says UTF-16; the mark is dropped.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let (text, _encoding, _had_errors) = encoding_rs::UTF_8.decode(bytes);
    text
}

#[derive(Debug, Clone, Default)]
pub struct Text(Vec<Piece>);

#[derive(Debug, Clone)]
enum Piece {
    File(Arc<File>, Range<u64>),
    Memory(Arc<[u8]>),
}

impl Piece {
    fn len(&self) -> u64 {
        match self {
            Self::File(_, range) => range.end - range.start,
            Self::Memory(bytes) => bytes.len() as u64,
        }
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(vec![Piece::Memory(text.as_bytes().into())])
    }
}

impl Text {
    /// The first `length` bytes of a file that may still grow.
    pub fn in_file(file: Arc<File>, length: u64) -> Self {
        Self(vec![Piece::File(file, 0..length)])
    }

    pub fn then(&self, other: &Self) -> Self {
        Self([&self.0[..], &other.0[..]].concat())
    }

    pub fn len(&self) -> u64 {
        self.0.iter().map(Piece::len).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Reads as much of `range` as exists.
    pub fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut offset = 0;
        for piece in &self.0 {
            let within = |at: u64| at.saturating_sub(offset).min(piece.len()) as usize;
            let start = within(range.start);
            let end = within(range.end.max(range.start));
            match piece {
                Piece::Memory(all) => bytes.extend(&all[start..end]),
                Piece::File(file, own) => {
                    let filled = bytes.len();
                    bytes.resize(filled + end - start, 0);
                    files::read_at(file, &mut bytes[filled..], own.start + start as u64)?;
                }
            }
            offset += piece.len();
        }
        Ok(bytes)
    }

    /// All of it, without a byte order mark.
    pub fn whole(&self) -> io::Result<Vec<u8>> {
        if self.len() > WHOLE_LIMIT {
            return Err(io::Error::other(format!(
                "the text is past the limit of {} MiB; only `contains` and `lacks` read more",
                WHOLE_LIMIT >> 20
            )));
        }
        let marked = self.read(0..3)? == "\u{feff}".as_bytes();
        self.read(if marked { 3 } else { 0 }..self.len())
    }

    /// How often `needle` occurs without overlap, and where it does first.
    pub fn find(&self, needle: &str) -> io::Result<(usize, Option<u64>)> {
        let finder = Finder::new(needle);
        let length = needle.len() as u64;
        let mut count = 0;
        let mut first = None;
        let mut start = 0;
        while start < self.len() {
            let mut next = start + CHUNK;
            for at in finder.find_iter(&self.read(start..next + length - 1)?) {
                count += 1;
                first.get_or_insert(start + at as u64);
                next = next.max(start + at as u64 + length);
            }
            start = next;
        }
        Ok((count, first))
    }

    /// Redacts a part as it would come out if all were redacted. At an inner edge it may hold a
    /// few bytes more or fewer than asked for.
    pub fn redact(
        &self,
        range: Range<u64>,
        redactor: &Redactor,
        tally: &mut Tally,
    ) -> io::Result<Redacted<Vec<u8>>> {
        let mut stream = redactor.stream();
        stream.push(&self.read(range.start.saturating_sub(MARGIN)..range.start)?);
        let before = stream.tally();
        let mut redacted = stream.push(&self.read(range.clone())?);
        if range.end >= self.len() {
            redacted.append(stream.finish());
        }
        for (name, count) in stream.tally() {
            let within = count - before.get(&name).unwrap_or(&0);
            if within > 0 {
                *tally.entry(name).or_default() += within;
            }
        }
        Ok(redacted)
    }

    /// Where a head of about `part` bytes ends and such a tail starts, between lines if possible.
    pub fn head_and_tail(&self, part: u64) -> io::Result<(u64, u64)> {
        let line_start = |from: u64| {
            let newline = memchr::memchr(b'\n', &self.read(from..from + MARGIN)?);
            io::Result::Ok(from + newline.map_or(0, |at| at as u64 + 1))
        };
        Ok((line_start(part)?, line_start(self.len() - part)?))
    }

    pub fn tail(&self) -> Option<Sample> {
        (!self.is_empty()).then(|| Sample {
            text: self.clone(),
            focus: Focus::Tail,
        })
    }

    /// The text from this offset on, or only the rest of that line.
    pub fn starting_at(&self, offset: u64, one_line: bool) -> Sample {
        Sample {
            text: self.clone(),
            focus: if one_line {
                Focus::Line(offset)
            } else {
                Focus::From(offset)
            },
        }
    }

    /// The line that holds this offset.
    pub fn line_at(&self, offset: u64) -> Option<Sample> {
        let from = offset.saturating_sub(SAMPLE_BYTES as u64 / 2);
        let lead = self.read(from..offset).ok()?;
        let start = from + memchr::memrchr(b'\n', &lead).map_or(0, |at| at as u64 + 1);
        Some(Sample {
            text: self.clone(),
            focus: Focus::Line(start),
        })
    }
}

/// One unlinked file for many finished texts, so that a long lane does not run out of descriptors.
pub struct TextStore {
    folder: PathBuf,
    file: Option<Arc<File>>,
}

impl TextStore {
    /// A larger text is rare, and cheaper to leave where it is.
    const LARGEST: u64 = 16 << 20;

    pub fn new(folder: PathBuf) -> Self {
        Self { folder, file: None }
    }

    /// The same text, from this store if it could be copied there.
    pub fn take_in(&mut self, text: Text) -> Text {
        let copied = (text.len() <= Self::LARGEST).then(|| self.append(&text).ok());
        copied.flatten().unwrap_or(text)
    }

    fn append(&mut self, text: &Text) -> io::Result<Text> {
        let file = match &self.file {
            Some(file) => Arc::clone(file),
            None => Arc::new(files::create_unnamed(&self.folder)?),
        };
        let start = self.file.insert(Arc::clone(&file)).metadata()?.len();
        files::write_at(&file, &text.read(0..text.len())?, start)?;
        Ok(Text(vec![Piece::File(file, start..start + text.len())]))
    }
}

/// An excerpt that is cut only after redaction, once every secret of the lane is known.
#[derive(Debug, Clone)]
pub struct Sample {
    text: Text,
    focus: Focus,
}

#[derive(Debug, Clone, Copy)]
enum Focus {
    /// Of a text that pretag put together.
    Head,
    From(u64),
    Line(u64),
    Tail,
}

impl Sample {
    pub fn of(text: &str) -> Option<Self> {
        Some(Self {
            text: text.into(),
            focus: Focus::Head,
        })
    }

    /// Copies what is needed, since the gate may yet change or remove a file.
    pub fn detached(self) -> Option<Self> {
        let range = self.range();
        let start = range.start.saturating_sub(MARGIN);
        let bytes = self.text.read(start..range.end + 1).ok()?;
        let focus = match self.focus {
            Focus::Line(at) => Focus::Line(at - start),
            Focus::From(at) => Focus::From(at - start),
            other => other,
        };
        Some(Self {
            text: Text(vec![Piece::Memory(bytes.into())]),
            focus,
        })
    }

    /// Whether it is a passage of what a step printed or wrote.
    pub fn is_passage(&self) -> bool {
        !matches!(self.focus, Focus::Head)
    }

    fn range(&self) -> Range<u64> {
        match self.focus {
            Focus::Head => 0..MARGIN,
            Focus::From(start) | Focus::Line(start) => start..start + MARGIN,
            Focus::Tail => self.text.len().saturating_sub(MARGIN)..self.text.len(),
        }
    }

    pub fn show(&self, redactor: &Redactor) -> String {
        let redacted = self.text.redact(self.range(), redactor, &mut Tally::new());
        let text = redacted.map_or(String::new(), |bytes| plain(&bytes));
        match self.focus {
            Focus::Head | Focus::From(_) => cut::head(text.trim(), SAMPLE_BYTES),
            Focus::Line(_) => {
                cut::head(text.trim().lines().next().unwrap_or_default(), SAMPLE_BYTES)
            }
            Focus::Tail => cut::tail(text.trim(), SAMPLE_BYTES),
        }
    }
}

/// Bytes as text, without colour codes and other terminal controls.
pub fn plain(bytes: &[u8]) -> String {
    ansi::plain(&String::from_utf8_lossy(bytes))
}
