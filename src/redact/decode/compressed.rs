//! Unpacks the gzip and zlib streams that lie among other bytes.

use std::io::Read;
use std::ops::Range;

use flate2::bufread::{GzDecoder, ZlibDecoder};

/// What each stream counts towards a limit on unpacked bytes, so that empty ones reach it too.
pub const COST_OF_A_STREAM: usize = 4096;

pub struct Compressed {
    /// Where the stream lies, as far as it could be read.
    pub range: Range<usize>,
    pub content: Vec<u8>,
    /// False if the stream is damaged or cut off.
    pub is_complete: bool,
}

/// The first gzip stream from `from` on, unpacked to at most `limit` bytes.
pub fn next_gzip(bytes: &[u8], from: usize, limit: usize) -> Option<Compressed> {
    // Three bytes also occur by chance, so the flags, the level and the system must fit too.
    let start = memchr::memchr_iter(0x1f, &bytes[from..])
        .map(|at| from + at)
        .find(|start| {
            matches!(
                bytes[*start..],
                [_, 0x8b, 8, 0..32, _, _, _, _, 0 | 2 | 4, 0..20 | 255, ..]
            )
        })?;
    let mut rest = &bytes[start..];
    let (content, is_complete) = unpack(GzDecoder::new(&mut rest), limit);
    Some(Compressed {
        range: start..(bytes.len() - rest.len()).max(start + 1),
        content,
        is_complete,
    })
}

/// The same for zlib. Its header has only two bytes, so most of what this finds is no stream.
pub fn next_zlib(bytes: &[u8], from: usize, limit: usize) -> Option<Compressed> {
    let start = memchr::memchr_iter(0x78, &bytes[from..])
        .map(|at| from + at)
        .find(|start| matches!(bytes.get(start + 1), Some(0x01 | 0x5e | 0x9c | 0xda)))?;
    let mut rest = &bytes[start..];
    let (content, is_complete) = unpack(ZlibDecoder::new(&mut rest), limit);
    let end = if is_complete {
        bytes.len() - rest.len()
    } else {
        start + 1
    };
    Some(Compressed {
        range: start..end,
        content,
        is_complete,
    })
}

fn unpack(decoder: impl Read, limit: usize) -> (Vec<u8>, bool) {
    let mut content = Vec::new();
    let is_complete = decoder.take(limit as u64).read_to_end(&mut content).is_ok();
    (content, is_complete)
}
