//! Decodes bytes that are written as numbers: hex strings, lists of bytes, and the rows of a dump.

use std::ops::{Range, RangeInclusive};

use super::decoded::Decoded;
use super::runs::{Alphabet, DIGITS};

/// The digits, and what stands between the numbers of a list, a diff, a table or a dump.
static IN_LIST: Alphabet = Alphabet::new(
    &[DIGITS],
    &[b"abcdefABCDEFx ,:+-|'\"\\\t\r\n", "─│┃║".as_bytes()],
);
/// Eight bytes in hex take this many characters.
const SHORTEST: usize = 16;

/// A way to write one or more bytes as a number, the lowest byte first.
struct Notation {
    radix: u32,
    digits: RangeInclusive<usize>,
    bytes: usize,
}

#[rustfmt::skip]
const NOTATIONS: [Notation; 7] = [
    Notation { radix: 10, digits: 1..=3, bytes: 1 }, // [90, 113], od -tu1
    Notation { radix: 8, digits: 3..=3, bytes: 1 },  // od -b
    Notation { radix: 2, digits: 8..=8, bytes: 1 },  // xxd -b
    Notation { radix: 16, digits: 4..=4, bytes: 2 }, // hexdump, od -x
    Notation { radix: 10, digits: 4..=5, bytes: 2 }, // od -d
    Notation { radix: 8, digits: 6..=6, bytes: 2 },  // od
    Notation { radix: 16, digits: 8..=8, bytes: 4 }, // xxd -e
];

/// What the numbers in a text stand for, in each notation that fits some of them.
pub fn numbers(text: &[u8]) -> Vec<Decoded> {
    let mut readings = Readings::default();
    let mut numbers = Vec::new();
    let mut from = 0;
    while let Some(list) = IN_LIST.next_run(text, from) {
        from = list.end;
        if list.len() < SHORTEST {
            continue;
        }
        // A diff mixes the lines of two lists, so each is read without those of the other.
        let is_diff = memchr::memchr(b'+', &text[list.clone()]).is_some()
            && has_lines_with(text, &list, b'+')
            && has_lines_with(text, &list, b'-');
        let sides: &[_] = if is_diff {
            &[Some(b'-'), Some(b'+')]
        } else {
            &[None]
        };
        for left_out in sides {
            numbers.clear();
            for line in lines(text, list.clone()) {
                if !left_out.is_some_and(|sign| is_marked(&text[line.clone()], sign)) {
                    read_line(text, line, &mut numbers);
                }
            }
            readings.add(text, &numbers);
        }
    }
    let all = [readings.hex, readings.rejoined]
        .into_iter()
        .chain(readings.others);
    all.filter(|decoded| !decoded.bytes.is_empty()).collect()
}

fn has_lines_with(text: &[u8], list: &Range<usize>, sign: u8) -> bool {
    lines(text, list.clone()).any(|line| is_marked(&text[line], sign))
}

fn lines(text: &[u8], list: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let ends =
        memchr::memchr_iter(b'\n', &text[list.clone()]).map(move |length| list.start + length);
    let mut start = list.start;
    ends.chain([list.end])
        .map(move |end| std::mem::replace(&mut start, end + 1)..end)
}

/// A table is faster than comparisons here, because digits and letters alternate at random.
fn is_hex_digit(byte: u8) -> bool {
    static HEX: Alphabet = Alphabet::new(&[DIGITS, b"abcdefABCDEF"], &[]);
    HEX.has(byte)
}

/// How many hex digits a text starts with.
fn hex_length(text: &[u8]) -> usize {
    let chunks = text.as_chunks().0.iter();
    let in_chunks = SHORTEST * chunks.take_while(|chunk| is_all_hex(chunk)).count();
    let rest = text[in_chunks..].iter();
    in_chunks + rest.take_while(|&&byte| is_hex_digit(byte)).count()
}

/// Without an early exit, the compiler checks all the bytes at once.
fn is_all_hex(chunk: &[u8; SHORTEST]) -> bool {
    chunk
        .iter()
        .fold(true, |all, byte| all & byte.is_ascii_hexdigit())
}

fn is_marked(line: &[u8], sign: u8) -> bool {
    line.windows(2).any(|pair| pair == [sign, b' '])
}

/// Adds the places of a line's numbers, without the offset that starts a row of a dump.
fn read_line(text: &[u8], line: Range<usize>, numbers: &mut Vec<Range<usize>>) {
    let first = numbers.len();
    let mut start = line.start;
    while let Some(gap) = text[start..line.end]
        .iter()
        .position(|&byte| is_hex_digit(byte))
    {
        start += gap;
        let length = hex_length(&text[start..line.end]);
        let end = start + length;
        // A short run beside another letter is the `0` of `0x`, or part of a word.
        let is_in_word = text.get(end).is_some_and(u8::is_ascii_alphabetic)
            || text[..start]
                .last()
                .is_some_and(|&before| before.is_ascii_alphabetic() && before != b'x');
        if length >= SHORTEST || !is_in_word {
            numbers.push(start..end);
        }
        start = end;
    }
    if let [offset, next, ..] = &numbers[first..]
        && (4..SHORTEST).contains(&offset.len())
        && (offset.len() != next.len() || text[offset.end] == b':')
    {
        numbers.remove(first);
    }
}

#[derive(Default)]
struct Readings {
    hex: Decoded,
    /// Readings for numbers that were cut or wrapped in the middle of a byte.
    rejoined: Decoded,
    others: [Decoded; NOTATIONS.len()],
}

impl Readings {
    fn add(&mut self, text: &[u8], numbers: &[Range<usize>]) {
        for number in numbers {
            let is_long = number.len() > SHORTEST;
            if number.len() % 2 == 0 || is_long {
                add_hex(text, number.clone(), &mut self.hex);
            }
            if is_long {
                add_hex(text, number.start + 1..number.end, &mut self.rejoined);
            }
        }
        if is_wrapped_inside_a_byte(text, numbers) {
            add_joined_hex(text, numbers, &mut self.rejoined);
        }
        add_wrapped_decimals(text, numbers, &mut self.rejoined);
        // Times, versions and counts come in twos and threes. So does the end of a dump, but with padding after it.
        if numbers.len() < 4
            && !text
                .get(numbers.last().map_or(0, |last| last.end)..)
                .is_some_and(|rest| rest.starts_with(b"  "))
        {
            return;
        }
        for (notation, decoded) in NOTATIONS.iter().zip(&mut self.others) {
            for number in numbers.iter().filter(|number| !is_index(text, number)) {
                if let Some(value) = notation.parse(&text[number.clone()]) {
                    for byte in &value.to_le_bytes()[..notation.bytes] {
                        decoded.push_byte(*byte, number.clone());
                    }
                }
            }
        }
    }
}

/// Whether a number is the key in `"0": 84`, as JavaScript writes an array of bytes.
fn is_index(text: &[u8], number: &Range<usize>) -> bool {
    matches!(
        text[number.end..],
        [b'"' | b'\'', b':', ..] | [b':', b' ', ..]
    )
}

fn add_hex(text: &[u8], number: Range<usize>, decoded: &mut Decoded) {
    let (pairs, _) = text[number.clone()].as_chunks::<2>();
    let start = decoded.bytes.len();
    decoded
        .bytes
        .extend(pairs.iter().map(|&pair| hex_byte(pair)));
    decoded.mark(start, number.start..number.start + 2 * pairs.len());
}

fn is_wrapped_inside_a_byte(text: &[u8], numbers: &[Range<usize>]) -> bool {
    numbers.array_windows().any(|[number, next]| {
        number.len() % 2 == 1 && text[number.end..next.start].iter().any(is_break)
    })
}

fn is_break(byte: &u8) -> bool {
    *byte == b'\n' || !byte.is_ascii()
}

/// Pairs the digits of all the numbers, from the first digit on and from the second.
fn add_joined_hex(text: &[u8], numbers: &[Range<usize>], decoded: &mut Decoded) {
    let digits: Vec<usize> = numbers.iter().flat_map(Range::clone).collect();
    for skipped in 0..2 {
        decoded.separate();
        for &[high, low] in digits[skipped..].as_chunks().0 {
            let end = if low == high + 1 { low + 1 } else { high + 1 };
            decoded.push_byte(hex_byte([text[high], text[low]]), high..end);
        }
    }
}

/// Reads a list with commas in which a line break divides a number.
fn add_wrapped_decimals(text: &[u8], numbers: &[Range<usize>], decoded: &mut Decoded) {
    let commas = numbers
        .array_windows()
        .filter(|[left, right]| has_comma(text, left, right))
        .count();
    if commas < 3 || commas + 1 == numbers.len() {
        return;
    }
    decoded.separate();
    for parts in numbers.chunk_by(|left, right| !has_comma(text, left, right)) {
        let digits: Vec<u8> = parts
            .iter()
            .flat_map(|part| &text[part.clone()])
            .copied()
            .collect();
        if let Ok(byte) = String::from_utf8_lossy(&digits).parse() {
            decoded.push_byte(byte, parts[0].clone());
        }
    }
}

fn has_comma(text: &[u8], left: &Range<usize>, right: &Range<usize>) -> bool {
    text[left.end..right.start].contains(&b',')
}

fn hex_byte(pair: [u8; 2]) -> u8 {
    // The low four bits of a letter are 1 to 6, and only letters have the bit for 64.
    // Both digits are converted at once.
    let digits = u16::from_le_bytes(pair);
    let values = (digits & 0x0f0f) + 9 * (digits >> 6 & 0x0101);
    (values << 4 | values >> 8) as u8
}

impl Notation {
    fn parse(&self, digits: &[u8]) -> Option<u64> {
        if !self.digits.contains(&digits.len()) {
            return None;
        }
        let value = u64::from_str_radix(str::from_utf8(digits).ok()?, self.radix).ok()?;
        if value < 1 << (8 * self.bytes) {
            Some(value)
        } else {
            None
        }
    }
}
