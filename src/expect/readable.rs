//! Turns raw output into the text that a person would see: decoded, and without colour codes.

use std::io::{self, Write};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8, UTF_16LE};

use crate::support::text::Text;
use crate::support::{ansi, files};

const ESCAPE: u8 = 0x1b;
/// How many bytes are decoded at a time.
const CHUNK: u64 = 1 << 20;
/// The longest escape sequence that is put together again when the end of a chunk splits it.
const SEQUENCE_LIMIT: usize = 64 << 10;
/// How many bytes at the start of a file show whether it is binary.
const HEAD_BYTES: u64 = 8000;

/// Returns the readable form of a text. A long one is kept in an unnamed file, not in memory.
pub fn readable(raw: &Text) -> io::Result<Text> {
    let encoding = marked_encoding(&raw.read(0..HEAD_BYTES)?);
    if encoding.is_none() && !has_escape(raw)? {
        return Ok(raw.clone());
    }
    let encoding = encoding.unwrap_or(UTF_8);
    if raw.len() <= CHUNK {
        let mut bytes = Vec::new();
        write_readable(raw, encoding, &mut bytes)?;
        return Ok(Text::from(&*String::from_utf8_lossy(&bytes)));
    }
    let mut file = files::create_unnamed(&std::env::temp_dir())?;
    write_readable(raw, encoding, &mut file)?;
    let length = file.metadata()?.len();
    Ok(Text::in_file(Arc::new(file), length))
}

/// Whether a file is no text, by git's rule. What looks like a colour code in it is data.
pub fn is_binary(raw: &Text) -> io::Result<bool> {
    let head = raw.read(0..HEAD_BYTES)?;
    Ok(head.contains(&0) && marked_encoding(&head).is_none())
}

/// Returns the encoding that the start of a text gives away.
fn marked_encoding(head: &[u8]) -> Option<&'static Encoding> {
    match head {
        // Some Windows programs write UTF-16 without a byte order mark.
        [
            b'\t'..=b'~',
            0,
            b'\t'..=b'~',
            0,
            b'\t'..=b'~',
            0,
            b'\t'..=b'~',
            0,
            ..,
        ] => Some(UTF_16LE),
        _ => Encoding::for_bom(head).map(|(encoding, _length)| encoding),
    }
}

fn has_escape(raw: &Text) -> io::Result<bool> {
    for start in (0..raw.len()).step_by(CHUNK as usize) {
        if memchr::memchr(ESCAPE, &raw.read(start..start + CHUNK)?).is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

fn write_readable(
    raw: &Text,
    encoding: &'static Encoding,
    target: &mut impl Write,
) -> io::Result<()> {
    let mut decoder = encoding.new_decoder();
    let mut pending = String::new();
    for start in (0..raw.len()).step_by(CHUNK as usize) {
        let chunk = raw.read(start..start + CHUNK)?;
        let is_last = start + CHUNK >= raw.len();
        // With this much room, the decoder takes the whole chunk.
        pending.reserve(
            decoder
                .max_utf8_buffer_length(chunk.len())
                .unwrap_or_default(),
        );
        let _ = decoder.decode_to_string(&chunk, &mut pending, is_last);

        // The last escape sequence may go on in the next chunk, so it waits for that.
        let complete = match memchr::memrchr(ESCAPE, pending.as_bytes()) {
            Some(offset) if !is_last && pending.len() - offset <= SEQUENCE_LIMIT => offset,
            _ => pending.len(),
        };
        target.write_all(ansi::without_sequences(&pending[..complete]).as_bytes())?;
        pending.drain(..complete);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_end_of_a_chunk_splits_neither_a_colour_code_nor_a_character() {
        let ending = "é\x1b[1;31mred\x1b]8;;address\x07link\x1b[0m\r\n";
        for cut in 0..ending.len() {
            let filler = " ".repeat(CHUNK as usize - cut);
            let text = readable(&Text::from(&*format!("{filler}{ending}"))).unwrap();
            let tail = text.read(filler.len() as u64..text.len()).unwrap();
            assert_eq!(String::from_utf8(tail).unwrap(), "éredlink\r\n", "{cut}");
        }
    }
}
