//! Looks for the known secrets in a file that must not be changed, and that may be of any size.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use zip::ZipArchive;

use super::archive::Format;
use super::files::{DEPTH, compression};
use super::rules::Rules;

/// How much of a file is enough to recognise its format.
const HEAD_BYTES: u64 = 512;
const BLOCK_BYTES: usize = 256 << 10;
/// The blocks overlap by this much, so that no secret is cut in two.
const OVERLAP_BYTES: usize = 8 << 10;
/// How much one file may unpack to, over all its levels.
const UNPACKED_GIB: u64 = 32;
/// The length of the record that ends a zip without a comment.
const ZIP_END_BYTES: usize = 22;

/// What a search of a whole file has found.
#[derive(Debug, Default)]
pub struct FileSearch {
    /// The name of a secret, or of one of the user's patterns, that the file holds.
    pub secret: Option<String>,
    /// What could not be looked into, such as "compressed data (xz)".
    pub unopened: Option<String>,
}

/// Searches the file, and whatever gzip, tar and zip hold in it. A zip inside another archive is
/// unpacked into an unnamed file in `spool_folder`.
pub fn search_file(rules: &Rules, file: &mut File, spool_folder: &Path) -> io::Result<FileSearch> {
    if !rules.has_secrets() && rules.patterns.is_empty() {
        return Ok(FileSearch::default());
    }
    let mut searcher = FileSearcher {
        rules,
        spool_folder,
        bytes_left: UNPACKED_GIB << 30,
        found: FileSearch::default(),
    };
    // A zip is known by its end, since a launcher may stand before it.
    if ends_as_zip(file)? {
        searcher.search_blocks(&mut *file, &mut io::sink())?;
        let searched = searcher.search_zip(file, 0);
        searcher.note_unreadable(searched);
    } else {
        let searched = searcher.search(file, 0);
        searcher.note_unreadable(searched);
    }
    Ok(searcher.found)
}

fn ends_as_zip(file: &mut File) -> io::Result<bool> {
    let mut end = [0; ZIP_END_BYTES];
    if file.seek(SeekFrom::End(-(ZIP_END_BYTES as i64))).is_ok() {
        file.read_exact(&mut end)?;
    }
    file.rewind()?;
    Ok(end.starts_with(b"PK\x05\x06"))
}

struct FileSearcher<'a> {
    rules: &'a Rules,
    spool_folder: &'a Path,
    bytes_left: u64,
    found: FileSearch,
}

impl FileSearcher<'_> {
    /// Searches the bytes as they are, since an archive has names and comments, and then unpacked.
    fn search(&mut self, reader: &mut dyn Read, depth: usize) -> io::Result<()> {
        let head = read_head(reader)?;
        let whole = head.as_slice().chain(reader);
        match Format::detect(&head) {
            Some(_) if depth >= DEPTH => Err(io::Error::other("it is nested too deeply")),
            Some(Format::Zip) => {
                let mut spooled = tempfile::tempfile_in(self.spool_folder)?;
                self.search_blocks(whole, &mut spooled)?;
                self.search_zip(&mut spooled, depth)
            }
            Some(format) => {
                let mut packed = SearchingReader::new(whole, self.rules, self.bytes_left);
                let unpacked = if format == Format::Tar {
                    self.search_tar(&mut packed, depth)
                } else {
                    self.search(&mut MultiGzDecoder::new(&mut packed), depth + 1)
                };
                self.note_unreadable(unpacked);
                self.finish(packed, &mut io::sink())
            }
            None => {
                if let Some(kind) = compression(&head) {
                    self.found.unopened = Some(format!("compressed data ({kind})"));
                }
                self.search_blocks(whole, &mut io::sink())
            }
        }
    }

    fn search_tar(&mut self, reader: &mut dyn Read, depth: usize) -> io::Result<()> {
        let mut archive = tar::Archive::new(reader);
        // Archives that were joined end to end have blocks of zeros between them.
        archive.set_ignore_zeros(true);
        for entry in archive.entries()? {
            let mut entry = entry?;
            let head = read_head(&mut entry)?;
            // A plain member is searched as a part of the archive's own bytes.
            if Format::detect(&head).is_some() || compression(&head).is_some() {
                let searched = self.search(&mut head.as_slice().chain(entry), depth + 1);
                self.note_unreadable(searched);
            }
        }
        Ok(())
    }

    fn search_zip(&mut self, file: &mut File, depth: usize) -> io::Result<()> {
        let mut archive = ZipArchive::new(BufReader::new(file))?;
        for index in 0..archive.len() {
            let searched = match archive.by_index(index) {
                Ok(mut member) => self.search(&mut member, depth + 1),
                Err(error) => Err(error.into()),
            };
            self.note_unreadable(searched);
        }
        Ok(())
    }

    /// Searches the bytes without unpacking them, and copies them to `copy`.
    fn search_blocks(&mut self, reader: impl Read, copy: &mut impl io::Write) -> io::Result<()> {
        let reader = SearchingReader::new(reader, self.rules, self.bytes_left);
        self.finish(reader, copy)
    }

    /// Searches what is left in the reader, and takes note of what it has found.
    fn finish(
        &mut self,
        mut reader: SearchingReader<impl Read>,
        copy: &mut impl io::Write,
    ) -> io::Result<()> {
        let copied = io::copy(&mut reader, copy);
        reader.search_block();
        self.bytes_left = self.bytes_left.saturating_sub(reader.length);
        if self.found.secret.is_none() {
            self.found.secret = reader.secret;
        }
        copied.map(drop)
    }

    fn note_unreadable(&mut self, searched: io::Result<()>) {
        if let Err(error) = searched {
            self.found.unopened = Some(format!("data that cannot be unpacked ({error})"));
        }
    }
}

fn read_head(reader: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    reader.take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok(head)
}

/// Searches all that is read through it, one block at a time.
struct SearchingReader<'a, R> {
    inner: R,
    rules: &'a Rules,
    block: Vec<u8>,
    /// How many bytes have been read.
    length: u64,
    limit: u64,
    secret: Option<String>,
}

impl<'a, R: Read> SearchingReader<'a, R> {
    fn new(inner: R, rules: &'a Rules, limit: u64) -> Self {
        Self {
            inner,
            rules,
            block: Vec::new(),
            length: 0,
            limit,
            secret: None,
        }
    }

    fn search_block(&mut self) {
        if self.secret.is_none() {
            self.secret = self.rules.find_declared(&self.block);
        }
        self.block
            .drain(..self.block.len().saturating_sub(OVERLAP_BYTES));
    }
}

impl<R: Read> Read for SearchingReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.length >= self.limit {
            let cause = format!("it unpacks to more than {UNPACKED_GIB} GiB");
            return Err(io::Error::other(cause));
        }
        let length = self.inner.read(buffer)?;
        self.length += length as u64;
        self.block.extend_from_slice(&buffer[..length]);
        if self.block.len() >= BLOCK_BYTES {
            self.search_block();
        }
        Ok(length)
    }
}
