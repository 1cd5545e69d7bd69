//! Digests a file as it is read or copied, so that memory does not grow with its size.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use sha2::{Digest, Sha256};

const BUFFER_BYTES: usize = 256 << 10;

/// Passes bytes on to another writer, and digests them.
pub struct DigestingWriter<W> {
    inner: W,
    hasher: Sha256,
}

impl<W: Write> Write for DigestingWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = self.inner.write(bytes)?;
        self.hasher.update(&bytes[..length]);
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

/// Returns the SHA-256 of all that `fill` writes, which also goes to `to`.
pub fn write_and_digest<W: Write>(
    to: W,
    fill: impl FnOnce(&mut BufWriter<DigestingWriter<W>>) -> io::Result<()>,
) -> io::Result<String> {
    let digesting = DigestingWriter {
        inner: to,
        hasher: Sha256::new(),
    };
    let mut buffered = BufWriter::with_capacity(BUFFER_BYTES, digesting);
    fill(&mut buffered)?;
    let digesting = buffered.into_inner().map_err(|error| error.into_error())?;
    Ok(format!("{:x}", digesting.hasher.finalize()))
}

/// Returns the SHA-256 of a regular file.
pub fn digest_file(path: &Path) -> io::Result<String> {
    write_and_digest(io::sink(), |sink| copy_regular_file(path, sink))
}

/// Anything else than a regular file, such as a pipe, could block for ever.
pub fn copy_regular_file(path: &Path, to: &mut impl Write) -> io::Result<()> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    io::copy(&mut File::open(path)?, to).map(drop)
}
