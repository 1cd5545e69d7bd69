//! Reads, searches and redacts a text that may be too large to hold in memory.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use memchr::memmem::Finder;

use crate::redact::{Announcements, Redacted, Redactor, Secret, Tally};
use crate::support::files;

/// The most bytes that [`Text::whole`] reads into memory.
pub const WHOLE_LIMIT: u64 = 64 << 20;
/// How many bytes around an excerpt the redactor sees, so that a cut never splits a secret.
pub(super) const MARGIN: u64 = 32 << 10;
/// How many bytes a search reads at a time.
const SEARCH_CHUNK: u64 = 1 << 20;

/// Unredacted bytes, such as a step's output, in files or in memory. A clone shares the bytes.
#[derive(Debug, Clone, Default)]
pub struct Text(Vec<TextSegment>);

#[derive(Debug, Clone)]
enum TextSegment {
    File(Arc<File>, Range<u64>),
    Memory(Arc<[u8]>),
}

impl TextSegment {
    fn len(&self) -> u64 {
        match self {
            Self::File(_, range) => range.end - range.start,
            Self::Memory(bytes) => bytes.len() as u64,
        }
    }

    /// Appends to `buffer` as much of `range`, counted from this segment's start, as exists.
    fn read_into(&self, buffer: &mut Vec<u8>, range: Range<u64>) -> io::Result<()> {
        let start = range.start.min(self.len());
        let end = range.end.clamp(start, self.len());
        match self {
            Self::Memory(bytes) => buffer.extend(&bytes[start as usize..end as usize]),
            Self::File(file, in_file) => {
                let filled = buffer.len();
                buffer.resize(filled + (end - start) as usize, 0);
                files::read_at(file, &mut buffer[filled..], in_file.start + start)?;
            }
        }
        Ok(())
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self::in_memory(text.as_bytes())
    }
}

impl Text {
    /// The first `length` bytes of a file that may still grow.
    pub fn in_file(file: Arc<File>, length: u64) -> Self {
        Self::in_file_range(file, 0..length)
    }

    pub(super) fn in_file_range(file: Arc<File>, range: Range<u64>) -> Self {
        Self(vec![TextSegment::File(file, range)])
    }

    pub(super) fn in_memory(bytes: &[u8]) -> Self {
        Self(vec![TextSegment::Memory(bytes.into())])
    }

    /// Returns this text followed by `other`.
    pub fn followed_by(&self, other: &Self) -> Self {
        Self(self.0.iter().chain(&other.0).cloned().collect())
    }

    /// Returns as much of `range` as exists, without reading it from a file.
    pub fn part(&self, range: Range<u64>) -> Self {
        let mut segments = Vec::new();
        let mut segment_start = 0;
        for segment in &self.0 {
            let start = range.start.saturating_sub(segment_start).min(segment.len());
            let end = range
                .end
                .saturating_sub(segment_start)
                .clamp(start, segment.len());
            segments.push(match segment {
                TextSegment::File(file, whole) => {
                    TextSegment::File(Arc::clone(file), whole.start + start..whole.start + end)
                }
                TextSegment::Memory(bytes) => {
                    TextSegment::Memory(bytes[start as usize..end as usize].into())
                }
            });
            segment_start += segment.len();
        }
        Self(segments)
    }

    /// Returns the text up to and with its last line break.
    pub fn whole_lines(&self) -> io::Result<Self> {
        let mut end = self.len();
        while end > 0 {
            let start = end.saturating_sub(MARGIN);
            if let Some(newline) = memchr::memrchr(b'\n', &self.read(start..end)?) {
                return Ok(self.part(0..start + newline as u64 + 1));
            }
            end = start;
        }
        Ok(Self::default())
    }

    pub fn len(&self) -> u64 {
        self.0.iter().map(TextSegment::len).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Reads as much of `range` as exists.
    pub fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut segment_start = 0;
        for segment in &self.0 {
            let start = range.start.saturating_sub(segment_start);
            let end = range.end.saturating_sub(segment_start);
            segment.read_into(&mut bytes, start..end)?;
            segment_start += segment.len();
        }
        Ok(bytes)
    }

    /// Reads all bytes, unless there are too many to hold in memory.
    pub fn read_whole(&self) -> io::Result<Vec<u8>> {
        if self.len() > WHOLE_LIMIT {
            return Err(io::Error::other(format!(
                "the text is past the limit of {} MiB; only `contains` and `lacks` read more",
                WHOLE_LIMIT >> 20
            )));
        }
        self.read(0..self.len())
    }

    /// Returns how often `needle` occurs without overlap, and the offset at which it first does.
    pub fn find(&self, needle: &str) -> io::Result<(usize, Option<u64>)> {
        let finder = Finder::new(needle);
        let needle_length = needle.len() as u64;
        let mut count = 0;
        let mut first_offset = None;
        let mut chunk_start = 0;
        while chunk_start < self.len() {
            let mut next_start = chunk_start + SEARCH_CHUNK;
            // The extra bytes complete a match that starts at the very end of the chunk.
            let chunk = self.read(chunk_start..next_start + needle_length - 1)?;
            for position in finder.find_iter(&chunk) {
                let offset = chunk_start + position as u64;
                count += 1;
                first_offset.get_or_insert(offset);
                next_start = next_start.max(offset + needle_length);
            }
            chunk_start = next_start;
        }
        Ok((count, first_offset))
    }

    /// Redacts `range` as it would come out if the whole text were redacted, and adds its masks to
    /// `tally`. Where the range cuts the text, the result may hold a few bytes more or fewer.
    pub fn redact(
        &self,
        range: Range<u64>,
        redactor: &Redactor,
        tally: &mut Tally,
    ) -> io::Result<Redacted<Vec<u8>>> {
        // The redactor sees the text on both sides too, in case a secret crosses an end of the range.
        let start = range.start.saturating_sub(MARGIN);
        let bytes = self.read(start..range.end.saturating_add(MARGIN))?;
        let [from, to] =
            [range.start, range.end].map(|offset| bytes.len().min((offset - start) as usize));
        Ok(redactor.part(&bytes, from..to, tally))
    }

    /// Returns the values that the text announces with `::add-mask::`.
    pub fn announced_secrets(&self) -> io::Result<Vec<Secret>> {
        let mut announcements = Announcements::default();
        let mut secrets = Vec::new();
        for start in (0..self.len()).step_by(SEARCH_CHUNK as usize) {
            secrets.extend(announcements.read(&self.read(start..start + SEARCH_CHUNK)?));
        }
        secrets.extend(announcements.read(b"\n"));
        Ok(secrets)
    }

    /// Returns where a head of about `length` bytes ends, and where such a tail starts. Both
    /// offsets lie between two lines if possible.
    pub fn head_and_tail(&self, length: u64) -> io::Result<(u64, u64)> {
        let head_end = self.next_line_start(length)?;
        let tail_start = self.next_line_start(self.len() - length)?;
        Ok((head_end, tail_start))
    }

    /// Returns the start of the next line, or `offset` itself if no line starts nearby.
    fn next_line_start(&self, offset: u64) -> io::Result<u64> {
        let nearby = self.read(offset..offset + MARGIN)?;
        match memchr::memchr(b'\n', &nearby) {
            Some(newline) => Ok(offset + newline as u64 + 1),
            None => Ok(offset),
        }
    }
}
