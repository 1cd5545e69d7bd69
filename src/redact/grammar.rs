//! Reads what follows a credential's prefix, in text that may not have arrived in full.

use std::ops::Range;

use super::escape::ESC;

/// No token is read past this length, and no private key past the next.
const LONGEST_TOKEN: usize = 8 << 10;
const LONGEST_KEY: usize = 32 << 10;

/// The answer depends on input that has not arrived.
pub struct Undecided;

type Found = Result<Option<Range<usize>>, Undecided>;

/// A set of bytes, such as those that a token is made of.
pub struct Class([bool; 256]);

impl Class {
    pub const fn of(bytes: &[u8]) -> Self {
        Self([false; 256]).and(bytes)
    }

    /// Letters, digits and these.
    pub const fn with(others: &[u8]) -> Self {
        Self::of(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789").and(others)
    }

    const fn and(mut self, mut bytes: &[u8]) -> Self {
        while let [byte, rest @ ..] = bytes {
            (self.0[*byte as usize], bytes) = (true, rest);
        }
        self
    }

    pub const fn without(mut self, mut first: u8, last: u8) -> Self {
        while first <= last {
            self.0[first as usize] = false;
            first += 1;
        }
        self
    }

    pub const fn with_all_but_ascii(mut self) -> Self {
        let mut byte = 0x80;
        while byte < self.0.len() {
            self.0[byte] = true;
            byte += 1;
        }
        self
    }

    #[inline(always)]
    pub fn has(&self, byte: u8) -> bool {
        self.0[usize::from(byte)]
    }
}

pub const BASE64: &Class = &Class::with(b"+/=");

/// Stretches that were seen to be of one class. Without them, prefixes that follow each other
/// closely would each read the same long run.
#[derive(Default)]
pub struct Runs([Option<(&'static Class, Range<usize>)>; 4]);

impl Runs {
    /// Where the run from `text[from]` on ends, at the latest at `limit`.
    #[inline(always)]
    fn end(&mut self, class: &'static Class, text: &[u8], from: usize, limit: usize) -> usize {
        let slot = &mut self.0[std::ptr::from_ref(class).addr() / size_of::<Class>() % 4];
        let mut end = match slot {
            Some((seen, run)) if std::ptr::eq(*seen, class) && run.contains(&from) => run.end,
            _ => from,
        };
        while end < limit && class.has(text[end]) {
            end += 1;
        }
        *slot = Some((class, from..end));
        end.min(limit)
    }
}

pub enum Body {
    /// At least so many bytes of a class.
    Token(&'static Class, usize),
    /// Between so many bytes of a class, after a prefix that must begin a word.
    Word(&'static Class, usize, usize),
    /// The value of a header or setting.
    Header,
    PrivateKey,
    Mask,
}

impl Body {
    /// What to mask, given a prefix from `start` to the cursor.
    #[inline]
    pub fn read(&self, start: usize, mut cursor: Cursor) -> Found {
        let (class, least, most) = match *self {
            Self::Token(class, least) => (class, least, usize::MAX),
            Self::Word(..) if !begins_word(&cursor.text[..start]) => return Ok(None),
            Self::Word(class, least, most) => (class, least, most),
            Self::Header => return header(cursor),
            Self::PrivateKey => return private_key(start, cursor),
            Self::Mask => {
                cursor.run(128, |byte| super::fits_mask(byte.into()))?;
                return Ok(cursor.eat(b"]")?.then_some(start..cursor.at));
            }
        };
        let body = cursor.run_of(LONGEST_TOKEN.min(most.saturating_add(1)), class)?;
        let cut_short =
            most < usize::MAX && cursor.peek()?.is_some_and(|b| b.is_ascii_alphanumeric());
        let fits = (least..=most).contains(&body.len()) && !cut_short;
        Ok(fits.then(|| start..cursor.at - full_stops(body)))
    }
}

/// How many dots end the sentence around a token.
fn full_stops(token: &[u8]) -> usize {
    token
        .iter()
        .rev()
        .take(3)
        .take_while(|&&byte| byte == b'.')
        .count()
}

/// An escape or a colour code ends in a letter or digit, but is no part of the next word.
pub fn begins_word(before: &[u8]) -> bool {
    match before {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] | [.., b'\\', b'u', _, _, _, _] => true,
        [rest @ .., last] if last.is_ascii_alphanumeric() => {
            let mut earlier = rest.iter().rev().take(32);
            let opening = earlier.find(|byte| !matches!(byte, b'0'..=b'?'));
            opening == Some(&b'[') && matches!(earlier.next(), Some(&(ESC | b'b' | b'B' | b'3')))
        }
        _ => true,
    }
}

fn header(mut cursor: Cursor) -> Found {
    const SCHEMES: [&str; 7] = [
        "bearer",
        "basic",
        "token",
        "bot",
        "apikey",
        "negotiate",
        "ntlm",
    ];
    const CREDENTIAL: &Class = &Class::with(b"-._~+/=");
    const NO_DIGITS: &Class = &Class::with(b"-._~+/=").without(b'0', b'9');
    cursor.skip_decoration()?;
    if cursor
        .run(2, |byte| matches!(byte, b':' | b'=' | b'>' | b','))?
        .is_empty()
    {
        return Ok(None);
    }
    cursor.skip_decoration()?;
    let from = cursor.at;
    let before_digit = cursor.run_of(LONGEST_TOKEN, NO_DIGITS)?.len();
    cursor.run_of(LONGEST_TOKEN - before_digit, CREDENTIAL)?;
    let mut value = &cursor.text[from..cursor.at];
    let named = SCHEMES
        .iter()
        .any(|scheme| value.eq_ignore_ascii_case(scheme.as_bytes()));
    if named {
        cursor.skip_decoration()?;
        value = cursor.run_of(LONGEST_TOKEN, CREDENTIAL)?;
    }
    let start = cursor.at - value.len();
    let value = &value[..value.len() - full_stops(value)];
    // Prose and source code have words in this place too.
    let is_credential = if named {
        value.len() >= 16 || value.len() >= 8 && !value[1..].iter().all(u8::is_ascii_lowercase)
    } else {
        value.len() >= 16 && before_digit < value.len()
    };
    // A value of the longest length is masked in any case, so that nothing reads it twice.
    Ok((is_credential || cursor.at - start == LONGEST_TOKEN).then_some(start..start + value.len()))
}

/// The base64 after a `BEGIN` label, whatever stands between its lines.
fn private_key(start: usize, mut cursor: Cursor) -> Found {
    /// Shorter runs of base64 are also words.
    const LINE: usize = 16;
    /// Room for the headers of an encrypted key, or a log's prefix on each line.
    const BETWEEN: usize = 160;
    let label = &cursor.text[start.saturating_sub(24)..start];
    cursor.eat(b" BLOCK")?;
    let begins = |at: usize| label[at..].starts_with(b"-BEGIN ");
    if !memchr::memchr_iter(b'-', label).any(begins) || !cursor.eat(b"-----")? {
        return Ok(None);
    }
    let limit = cursor.at + LONGEST_KEY;
    let mut first = None;
    let mut end = cursor.at;
    let mut last_word = cursor.at;
    while cursor.at < limit.min(end + BETWEEN) {
        if cursor.peek()? == Some(b'-') && cursor.eat(b"-----")? {
            end = if cursor.eat(b"END ")? { last_word } else { end };
            break;
        }
        let run = cursor.run(LONGEST_KEY, |byte| BASE64.has(byte))?;
        if run.len() >= LINE {
            first.get_or_insert(cursor.at - run.len());
            end = cursor.at;
        }
        if !run.is_empty() {
            last_word = cursor.at;
        } else if !cursor.eat(br"\n")? && !cursor.eat(br"\r")? && cursor.next()?.is_none() {
            break;
        }
    }
    Ok(first.map(|first| first..end))
}

pub struct Cursor<'a> {
    text: &'a [u8],
    at: usize,
    /// Whether the text is complete.
    last: bool,
    runs: &'a mut Runs,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8], at: usize, last: bool, runs: &'a mut Runs) -> Self {
        Self {
            text,
            at,
            last,
            runs,
        }
    }

    fn peek(&self) -> Result<Option<u8>, Undecided> {
        match self.text.get(self.at) {
            None if !self.last => Err(Undecided),
            byte => Ok(byte.copied()),
        }
    }

    fn next(&mut self) -> Result<Option<u8>, Undecided> {
        Ok(self.peek()?.inspect(|_| self.at += 1))
    }

    #[inline(always)]
    fn eat<const N: usize>(&mut self, literal: &[u8; N]) -> Result<bool, Undecided> {
        let rest = &self.text[self.at..];
        if rest.first_chunk() == Some(literal) {
            self.at += literal.len();
            Ok(true)
        } else if rest.len() < N && literal.starts_with(rest) && !self.last {
            Err(Undecided)
        } else {
            Ok(false)
        }
    }

    #[inline(always)]
    fn run_of(&mut self, most: usize, class: &'static Class) -> Result<&'a [u8], Undecided> {
        let from = self.at;
        let limit = self.text.len().min(self.at + most);
        self.at = self.runs.end(class, self.text, from, limit);
        if self.at - from < most {
            self.peek()?;
        }
        Ok(&self.text[from..self.at])
    }

    #[inline(always)]
    fn run(&mut self, most: usize, class: impl Fn(u8) -> bool) -> Result<&'a [u8], Undecided> {
        let rest = &self.text[self.at..];
        let length = rest
            .iter()
            .take(most)
            .take_while(|&&byte| class(byte))
            .count();
        self.at += length;
        if length < most {
            self.peek()?;
        }
        Ok(&rest[..length])
    }

    /// Skips spaces, quotes, the bracket of a list of strings, and colour codes.
    fn skip_decoration(&mut self) -> Result<(), Undecided> {
        for _ in 0..4 {
            self.run(16, |byte| {
                matches!(byte, b' ' | b'\t' | b'"' | b'\'' | b'\\')
            })?;
            if self.eat(&[ESC, b'['])? {
                self.run(32, |byte| matches!(byte, b'0'..=b'?'))?;
                self.eat(b"m")?;
            } else if !self.eat(b"[\"")? && !self.eat(b"[\\")? {
                break;
            }
        }
        Ok(())
    }
}
