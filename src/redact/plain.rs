//! The view's hot loop: copies text without its layout, up to the next byte that needs decoding.

use super::escape::{is_dropped, needs_decoding};

/// The most bytes that one copy takes.
const RUN: usize = 960;
/// How far past the kept bytes one copy may write.
pub const ROOM: usize = 1024 + 8;

pub struct Output<'a> {
    pub bytes: &'a mut [u8; ROOM],
    /// Where each byte stands in the text.
    pub starts: &'a mut [u32; ROOM],
    pub kept: usize,
}

/// Copies from `text[at]` on, and returns where it stopped.
pub fn copy(text: &[u8], mut at: usize, output: &mut Output) -> usize {
    const DECODE: u8 = 2;
    /// 0 to drop a byte and 1 to keep it, so that only decoding takes a branch.
    static ACTIONS: [[u8; 256]; 2] = {
        let mut actions = [[DECODE; 256]; 2];
        let mut index = 0;
        while index < 512 {
            let byte = index as u8;
            let quoted = index >= 256;
            if !needs_decoding(byte, quoted) {
                actions[quoted as usize][byte as usize] = !is_dropped(byte, quoted) as u8;
            }
            index += 1;
        }
        actions
    };
    let mut kept = 0;
    let mut quoted = false;
    for &byte in text[at..].iter().take(RUN) {
        let action = ACTIONS[usize::from(quoted)][usize::from(byte)];
        if action == DECODE {
            break;
        }
        output.bytes[kept % 1024] = byte;
        output.starts[kept % 1024] = at as u32;
        kept += usize::from(action);
        quoted = byte == b'\\';
        at += 1;
    }
    output.kept = kept;
    at
}
