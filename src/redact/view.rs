//! Text with its escapes decoded and its layout dropped, so that every spelling of a secret reads
//! the same. Each byte remembers where it came from.

use super::escape::{self, DEPTH, Reading, is_layout};
use super::plain::{self, Output, ROOM};

/// How many original bytes one escape may take, with all that is nested in it.
const LONGEST_ESCAPE: u32 = 256;

#[derive(Default)]
pub struct View {
    /// Both are longer than `len`, so that the hot loop can write before it decides.
    bytes: Vec<u8>,
    starts: Vec<u32>,
    len: usize,
    /// Where each decoded escape starts and ends in the original, in order.
    escapes: Vec<(u32, u32)>,
    /// Where the unfinished escapes begin in `bytes`, outermost first.
    open: Vec<usize>,
}

impl Clone for View {
    /// Without the spare room.
    fn clone(&self) -> Self {
        Self {
            bytes: self.bytes[..self.len].to_vec(),
            starts: self.starts[..self.len].to_vec(),
            len: self.len,
            escapes: self.escapes.clone(),
            open: self.open.clone(),
        }
    }
}

impl PartialEq for View {
    fn eq(&self, other: &Self) -> bool {
        self.bytes[..self.len] == other.bytes[..other.len]
            && self.starts[..self.len] == other.starts[..other.len]
            && self.escapes == other.escapes
            && self.open == other.open
    }
}

impl View {
    pub fn of(text: &[u8]) -> Self {
        let mut view = Self::default();
        view.extend(text, 0);
        view.settle();
        view
    }

    /// The bytes that no later input can change.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.open.first().copied().unwrap_or(self.len)]
    }

    /// Where each of [`Self::bytes`] starts in the original.
    pub fn starts(&self) -> &[u32] {
        &self.starts[..self.bytes().len()]
    }

    /// Where the byte at `index` ends in the original.
    pub fn end(&self, index: usize) -> usize {
        let start = self.starts[index];
        let escape = self.escapes.binary_search_by_key(&start, |escape| escape.0);
        escape.map_or(start + 1, |found| self.escapes[found].1) as usize
    }

    /// Where an unfinished escape starts in the original.
    pub fn unfinished(&self) -> Option<usize> {
        self.open.first().map(|&index| self.starts[index] as usize)
    }

    /// Adds `text[from..]`.
    pub fn extend(&mut self, text: &[u8], from: usize) {
        let room = self.len + (text.len() - from) + ROOM;
        if self.bytes.len() < room {
            self.bytes.resize(room, 0);
            self.starts.resize(room, 0);
        }
        let mut at = from;
        while at < text.len() {
            // A full stack gives way to the next escape in any case, and the shortcut is faster.
            if self.open.len() == DEPTH && text[at] != b'\\' && escape::opens(text[at]) {
                self.settle();
            }
            // So does a lone backslash to the next.
            if text[at] == b'\\'
                && self.open == [self.len.wrapping_sub(1)]
                && self.bytes[self.len - 1] == b'\\'
            {
                self.close(self.len - 1);
            }
            let taken = if self.open.is_empty() {
                self.shortcut(text, at)
            } else {
                0
            };
            if taken == 0 {
                self.feed(text[at], at as u32, at as u32 + 1);
            }
            at += taken.max(1);
        }
    }

    /// Does for ordinary text what [`Self::feed`] would, much faster. Returns how much it took.
    #[inline]
    fn shortcut(&mut self, text: &[u8], at: usize) -> usize {
        if !escape::opens(text[at]) {
            // One byte between two escapes is not worth the long way.
            if text.get(at + 1).is_some_and(|&next| escape::opens(next)) {
                if !is_layout(text[at]) {
                    self.put(text[at], at as u32);
                }
                return 1;
            }
            return self.copy_plain(text, at);
        }
        let Some((reading, length)) = escape::common(&text[at..]) else {
            return 0;
        };
        match reading {
            Reading::Byte(byte) if !is_layout(byte) => {
                self.escapes.push((at as u32, (at + length) as u32));
                self.put(byte, at as u32);
            }
            Reading::Code(code) => {
                self.escapes.push((at as u32, (at + length) as u32));
                for &byte in escape::encode(code, &mut [0; 4]) {
                    self.put(byte, at as u32);
                }
            }
            Reading::Literal if !is_layout(text[at]) => {
                (at..at + length).for_each(|at| self.put(text[at], at as u32));
            }
            _ => {}
        }
        length
    }

    fn copy_plain(&mut self, text: &[u8], at: usize) -> usize {
        let (Some(bytes), Some(starts)) = (
            self.bytes[self.len..].first_chunk_mut(),
            self.starts[self.len..].first_chunk_mut(),
        ) else {
            return 0;
        };
        let mut output = Output {
            bytes,
            starts,
            kept: 0,
        };
        let end = plain::copy(text, at, &mut output);
        self.len += output.kept;
        // A last backslash waits for what it quotes.
        end - at - usize::from(text[end - 1] == b'\\')
    }

    /// Takes one byte. What an escape yields is taken again, which undoes any nesting.
    #[inline(always)]
    fn feed(&mut self, byte: u8, start: u32, end: u32) {
        if self
            .open
            .first()
            .is_some_and(|&first| end - self.starts[first] > LONGEST_ESCAPE)
        {
            self.settle();
        }
        let innermost = self.open.last().copied();
        if escape::opens(byte) {
            if byte == b'\\' && innermost.is_some_and(|open| self.bytes[open..self.len] == [byte]) {
                // Each layer of JSON doubles the backslashes, so their number says nothing.
                self.starts[self.len - 1] = start;
                return;
            }
            if self.open.len() == DEPTH {
                self.settle();
            }
            self.open.push(self.len);
            return self.put(byte, start);
        }
        let Some(open) = innermost else {
            if !is_layout(byte) {
                self.put(byte, start);
            }
            return;
        };
        self.put(byte, start);
        match escape::read(&self.bytes[open..self.len]) {
            Reading::Partial => {}
            Reading::Literal => self.settle(),
            Reading::Quoting => {
                self.close(open);
                self.feed_again(&[byte], start, end);
            }
            Reading::Nothing => self.close(open),
            Reading::Byte(byte) => self.replace(open, &[byte], end),
            Reading::Code(code) => self.replace(open, escape::encode(code, &mut [0; 4]), end),
        }
    }

    #[inline(always)]
    fn put(&mut self, byte: u8, start: u32) {
        self.bytes[self.len] = byte;
        self.starts[self.len] = start;
        self.len += 1;
    }

    fn close(&mut self, open: usize) {
        self.len = open;
        self.open.pop();
    }

    fn replace(&mut self, open: usize, bytes: &[u8], end: u32) {
        let start = self.starts[open];
        self.close(open);
        while self.escapes.pop_if(|inner| inner.0 >= start).is_some() {}
        self.escapes.push((start, end));
        self.feed_again(bytes, start, end);
    }

    fn feed_again(&mut self, bytes: &[u8], start: u32, end: u32) {
        for &byte in bytes {
            self.feed(byte, start, end);
        }
    }

    /// Takes the unfinished escapes as ordinary text.
    pub fn settle(&mut self) {
        let Some(&first) = self.open.first() else {
            return;
        };
        self.open.clear();
        for index in first..std::mem::replace(&mut self.len, first) {
            if !is_layout(self.bytes[index]) {
                self.put(self.bytes[index], self.starts[index]);
            }
        }
    }

    /// Ends every match here, with a byte that no form has.
    pub fn interrupt(&mut self, at: usize) {
        self.put(b'\n', at as u32);
    }

    /// Drops the first `count` bytes.
    pub fn forget(&mut self, count: usize) {
        self.bytes.copy_within(count..self.len, 0);
        self.starts.copy_within(count..self.len, 0);
        self.len -= count;
        self.open.iter_mut().for_each(|open| *open -= count);
        let oldest = self.oldest().unwrap_or(usize::MAX);
        let stale = (self.escapes).partition_point(|escape| (escape.0 as usize) < oldest);
        self.escapes.drain(..stale);
    }

    /// The earliest place in the original that the view refers to.
    pub fn oldest(&self) -> Option<usize> {
        self.starts[..self.len].first().map(|&start| start as usize)
    }

    /// Follows the original, which has lost its first `count` bytes.
    pub fn shift(&mut self, count: usize) {
        let count = count as u32;
        for start in &mut self.starts[..self.len] {
            *start -= count;
        }
        for escape in &mut self.escapes {
            *escape = (escape.0 - count, escape.1 - count);
        }
    }
}
