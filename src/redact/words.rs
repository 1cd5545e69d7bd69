//! Reads and compares eight bytes at a time.

/// The eight bytes at `at`, the first one lowest, with zeros past the end.
#[inline(always)]
pub fn word(text: &[u8], at: usize) -> u64 {
    match text[at..].first_chunk() {
        Some(bytes) => u64::from_le_bytes(*bytes),
        None => padded(&text[at..]),
    }
}

#[cold]
fn padded(bytes: &[u8]) -> u64 {
    (bytes.iter().rev()).fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// The eight bytes before `at`, the last one highest, with zeros before the start.
#[inline(always)]
pub fn word_before(text: &[u8], at: usize) -> u64 {
    match text[..at].last_chunk() {
        Some(bytes) => u64::from_le_bytes(*bytes),
        None => padded(&text[..at]).unbounded_shl(64 - 8 * at as u32),
    }
}

/// How many bytes are equal at the start of both.
#[inline]
pub fn shared_start(a: &[u8], b: &[u8]) -> usize {
    let most = a.len().min(b.len());
    let mut shared = 0;
    while shared < most {
        match word(a, shared) ^ word(b, shared) {
            0 => shared += 8,
            other => return most.min(shared + other.trailing_zeros() as usize / 8),
        }
    }
    most
}

/// How many bytes are equal at the end of both.
#[inline]
pub fn shared_end(a: &[u8], b: &[u8]) -> usize {
    let most = a.len().min(b.len());
    let mut shared = 0;
    while shared < most {
        match word_before(a, a.len() - shared) ^ word_before(b, b.len() - shared) {
            0 => shared += 8,
            other => return most.min(shared + other.leading_zeros() as usize / 8),
        }
    }
    most
}

/// Whether one of the word's bytes is this one.
#[inline(always)]
pub fn holds(word: u64, byte: u8) -> bool {
    const ONES: u64 = u64::MAX / 255;
    let differences = word ^ (ONES * u64::from(byte));
    differences.wrapping_sub(ONES) & !differences & ONES << 7 != 0
}
