//! Finds a credential that a program has quoted, wrapped or cut into pieces.
//!
//! Only letters and digits have to agree, so quotes, indentation, commas and the lines of a table
//! need no rules of their own. A piece that is too short to mask by itself counts together with the
//! piece that continues it nearby, as in the next row of a dump.

use std::ops::Range;

use super::credential::{Credential, CredentialKind, FRAGMENT};
use super::findings::{CONTEXT, Findings, Label};
use super::index::{GRAM, Index, Place};
use super::words::is_word;

/// The most layout that may lie between two letters, and before a sign of the credential.
const LAYOUT: usize = 4096;
const LAYOUT_BEFORE_SIGN: usize = 8;
/// How far past a piece its continuation may start, with other text between them.
const NEARBY_BYTES: usize = 400;
const NEARBY_LINES: usize = 2;

/// What tools print in place of the middle of a value.
const ELLIPSES: [&str; 6] = ["..", "…", "**", "••", "xxx", "###"];

/// A stretch of the text that spells a stretch of a credential.
#[derive(Clone)]
struct Piece {
    in_text: Range<usize>,
    in_credential: Range<usize>,
    /// How many of the credential's characters the text shows.
    shown: usize,
}

pub fn find(index: &Index, text: &[u8], findings: &mut Findings) {
    let letters = Letters::new(text);
    let mut masked_up_to = 0;
    index.find_grams(&letters.all, |number, places| {
        if letters.place(number + GRAM - 1) < masked_up_to {
            return;
        }
        let start = letters.place(number);
        for place in places {
            if let Some(end) = examine(place, text, start, findings) {
                masked_up_to = masked_up_to.max(end);
            }
        }
    });
}

/// The letters and digits of a text, without all that stands between them.
struct Letters<'a> {
    text: &'a [u8],
    all: Vec<u8>,
    /// For each chunk of the text, how many letters come before it.
    before_chunk: Vec<usize>,
}

impl<'a> Letters<'a> {
    const CHUNK: usize = 64;

    fn new(text: &'a [u8]) -> Self {
        let mut all = vec![0; text.len() + Self::CHUNK];
        let mut before_chunk = Vec::with_capacity(text.len() / Self::CHUNK + 1);
        let (chunks, rest) = text.as_chunks();
        let mut last = [0; Self::CHUNK];
        last[..rest.len()].copy_from_slice(rest);
        let mut total = 0;
        for chunk in chunks.iter().chain([&last]) {
            before_chunk.push(total);
            for bytes in chunk.as_chunks().0 {
                total += copy_letters(bytes, &mut all[total..total + bytes.len()]);
            }
        }
        all.truncate(total);
        Self {
            text,
            all,
            before_chunk,
        }
    }

    /// Where the letter with this number stands in the text.
    fn place(&self, number: usize) -> usize {
        let chunk = self
            .before_chunk
            .partition_point(|&before| before <= number)
            - 1;
        let mut places = (chunk * Self::CHUNK..self.text.len())
            .filter(|&at| self.text[at].is_ascii_alphanumeric());
        places
            .nth(number - self.before_chunk[chunk])
            .unwrap_or(self.text.len())
    }
}

/// Copies the letters and digits to the start of `letters`, and counts them. Every byte is stored,
/// and only a letter is counted, which keeps branches out of the loop.
#[inline]
fn copy_letters(bytes: &[u8; 16], letters: &mut [u8]) -> usize {
    let mut count = 0;
    for &byte in bytes {
        letters[count] = byte;
        count += usize::from(IS_LETTER[usize::from(byte)]);
    }
    count
}

/// Whether each byte is a letter or a digit.
static IS_LETTER: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < table.len() {
        table[byte] = (byte as u8).is_ascii_alphanumeric();
        byte += 1;
    }
    table
};

/// Masks the piece at `text[start]` if it gives the credential away, and then returns its end.
fn examine(place: &Place, text: &[u8], start: usize, findings: &mut Findings) -> Option<usize> {
    let credential = &place.entry.credential;
    let label = Label::Secret(place.entry.owner);
    let mut piece = follow(credential, place.offset, text, start);
    extend_backwards(&mut piece, credential, text);
    // The word before a piece may end like the credential's earlier part by chance.
    let first_word = text[piece.in_text.clone()]
        .iter()
        .take_while(|byte| byte.is_ascii_alphanumeric());
    if piece.in_credential.start > 0
        && !is_word_edge(text, piece.in_text.start)
        && first_word.take(GRAM).count() < GRAM
    {
        return None;
    }
    let mut is_masked = reveals(credential, piece.in_credential.clone(), piece.shown)
        && !credential.is_lone_word(text, piece.in_text.clone())
        || is_end_beside_ellipsis(&piece, credential, text);

    if piece.in_credential.end < credential.bytes.len() && is_word_edge(text, piece.in_text.end) {
        let nearby = nearby(text, piece.in_text.end);
        // Words of a phrase also meet by chance.
        let may_join = is_masked || credential.kind != CredentialKind::Phrase;
        if may_join
            && let Some(next) = continuation(&piece, credential, text, nearby.clone())
            && reveals(
                credential,
                piece.in_credential.start..next.in_credential.end,
                piece.shown + next.shown,
            )
        {
            mask_continuation(next, credential, text, label, findings);
            is_masked = true;
        } else if !is_masked
            && nearby.end == text.len()
            && piece.in_credential.end > credential.prefix
        {
            findings.add_unfinished(piece.in_text.start, CONTEXT);
        }
    }
    if !is_masked {
        return None;
    }
    mask(&piece, credential, text, label, findings);
    Some(piece.in_text.end)
}

/// Masks a continuation. One with too few letters for a gram is not examined by itself, so the
/// piece that continues it in turn is masked here too.
fn mask_continuation(
    first: Piece,
    credential: &Credential,
    text: &[u8],
    label: Label,
    findings: &mut Findings,
) {
    let mut next = Some(first);
    while let Some(piece) = next.take() {
        mask(&piece, credential, text, label, findings);
        let spelled = &credential.bytes[piece.in_credential.clone()];
        if spelled
            .iter()
            .filter(|byte| byte.is_ascii_alphanumeric())
            .count()
            < GRAM
        {
            next = continuation(&piece, credential, text, nearby(text, piece.in_text.end));
        }
    }
}

fn reveals(credential: &Credential, part: Range<usize>, shown: usize) -> bool {
    shown >= FRAGMENT.min(credential.bytes.len())
        && credential.is_telling(part)
        && !credential.is_commonplace()
}

/// Reads the credential from `offset` on and the text from `start` on, for as long as they agree.
/// The text may leave out a sign of the credential, or spell it in another way.
fn follow(credential: &Credential, offset: usize, text: &[u8], start: usize) -> Piece {
    let mut piece = Piece {
        in_text: start..start,
        in_credential: offset..offset,
        shown: 0,
    };
    let mut before_last_word = piece.clone();
    for (at, &wanted) in credential.bytes.iter().enumerate().skip(offset) {
        let is_letter = wanted.is_ascii_alphanumeric();
        let reach = if is_letter {
            LAYOUT
        } else {
            LAYOUT_BEFORE_SIGN
        };
        let rest = &text[piece.in_text.end..];
        let skipped = rest
            .iter()
            .take(reach)
            .position(|&byte| byte == wanted || byte.is_ascii_alphanumeric());
        match skipped {
            Some(skipped)
                if rest[skipped] == wanted && (is_letter || !rest[..skipped].contains(&b'\n')) =>
            {
                if piece.shown == 0 {
                    piece.in_text.start += skipped;
                } else if skipped > 0 {
                    before_last_word = piece.clone();
                }
                piece.in_text.end += skipped + 1;
                piece.in_credential.end = at + 1;
                piece.shown += 1;
            }
            _ if is_letter => break,
            _ => {}
        }
    }
    // The next word of the text may start like the rest of the credential by chance.
    let before = &text[..before_last_word.in_text.end];
    let follows_long_word = before
        .last_chunk::<FRAGMENT>()
        .is_some_and(|end| end.iter().all(u8::is_ascii_alphanumeric));
    let is_chance = before_last_word.shown > 0
        && piece.shown - before_last_word.shown < GRAM
        && piece.in_credential.end < credential.bytes.len()
        && (follows_long_word || !is_word_edge(text, piece.in_text.end));
    if is_chance { before_last_word } else { piece }
}

/// Extends a piece over what the credential has before its first gram.
fn extend_backwards(piece: &mut Piece, credential: &Credential, text: &[u8]) {
    let in_credential = credential.bytes[..piece.in_credential.start].iter().rev();
    let in_text = text[..piece.in_text.start].iter().rev();
    let shared = in_credential
        .zip(in_text)
        .take_while(|(wanted, found)| wanted == found)
        .count();
    piece.in_credential.start -= shared;
    piece.in_text.start -= shared;
    piece.shown += shared;
}

/// The text after `start` in which a continuation may begin.
fn nearby(text: &[u8], start: usize) -> Range<usize> {
    let limit = text.len().min(start + NEARBY_BYTES);
    let line_end = memchr::memchr_iter(b'\n', &text[start..limit]).nth(NEARBY_LINES);
    start..line_end.map_or(limit, |length| start + length)
}

/// The longest piece that starts a word nearby, and goes on where this one stops.
fn continuation(
    piece: &Piece,
    credential: &Credential,
    text: &[u8],
    nearby: Range<usize>,
) -> Option<Piece> {
    nearby
        .filter(|&at| text[at - 1].is_ascii_alphanumeric() && !text[at].is_ascii_alphanumeric())
        .map(|word_end| follow(credential, piece.in_credential.end, text, word_end))
        .filter(|next| {
            let is_tail = next.in_credential.end == credential.bytes.len()
                && is_word_edge(text, next.in_text.end);
            next.shown >= GRAM || is_tail && next.shown >= 2
        })
        .max_by_key(|next| next.shown)
}

fn is_word_edge(text: &[u8], at: usize) -> bool {
    at == 0
        || !text
            .get(at - 1..=at)
            .is_some_and(|pair| pair.iter().all(u8::is_ascii_alphanumeric))
}

/// Whether a piece is what a tool left of a credential, as in `'Fk3Zq...O2pA'` or `****O2pA`.
fn is_end_beside_ellipsis(piece: &Piece, credential: &Credential, text: &[u8]) -> bool {
    let before = text[..piece.in_text.start].trim_ascii_end();
    let after = text[piece.in_text.end..].trim_ascii_start();
    let is_head = piece.in_credential.start == 0
        && (ELLIPSES
            .iter()
            .any(|sign| after.starts_with(sign.as_bytes()))
            || matches!(after, [b'[', b'0'..=b'9', ..]));
    let is_tail = piece.in_credential.end == credential.bytes.len()
        && (ELLIPSES
            .iter()
            .any(|sign| before.ends_with(sign.as_bytes()))
            || before.ends_with(b"chars]"));
    let shown = &text[piece.in_text.clone()];
    let is_ordinary = is_word(shown) || shown.iter().all(u8::is_ascii_digit);
    (is_head || is_tail)
        && credential.kind == CredentialKind::Random
        && credential.is_telling(piece.in_credential.clone())
        && (!is_ordinary
            || before.ends_with(b"***")
            || after.starts_with(b"***")
            || before.ends_with(b"..."))
}

/// Gives a piece one mask on each of its lines, so that the layout around it stays.
fn mask(
    piece: &Piece,
    credential: &Credential,
    text: &[u8],
    label: Label,
    findings: &mut Findings,
) {
    let spelled = &credential.bytes[piece.in_credential.clone()];
    let mut start = piece.in_text.start;
    for line in text[piece.in_text.clone()].split(|byte| matches!(byte, b'\n' | b'\r')) {
        if let Some(first) = line.iter().position(|byte| belongs_to(spelled, byte))
            && let Some(last) = line.iter().rposition(|byte| belongs_to(spelled, byte))
        {
            findings.add(start + first..start + last + 1, label);
        }
        start += line.len() + 1;
    }
}

fn belongs_to(spelled: &[u8], byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii_whitespace() && spelled.contains(byte)
}
