//! Turns bytes into strings.

use std::borrow::Cow;

use crate::support::ansi;

/// Turns bytes into text. They are UTF-8 unless a byte order mark says UTF-16; the mark is dropped.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let (text, _encoding, _had_errors) = encoding_rs::UTF_8.decode(bytes);
    text
}

/// Like [`decode`], with LF for line endings. Bytes that are no valid text give nothing, since
/// replacing them would hide a change among them.
pub fn decode_exactly(bytes: &[u8]) -> Option<String> {
    let (text, _encoding, had_errors) = encoding_rs::UTF_8.decode(bytes);
    if had_errors {
        None
    } else {
        Some(text.replace("\r\n", "\n"))
    }
}

/// Reads a command's output as UTF-8, and drops colour codes and other terminal controls.
pub fn plain(bytes: &[u8]) -> String {
    ansi::plain(&String::from_utf8_lossy(bytes))
}
