//! One value that opens a door, and which parts of it give it away.

use std::ops::Range;

use super::tokens;
use super::words::{has_variety, is_host, is_path, is_random, is_word, letter_runs};

/// This many consecutive characters of a credential are masked.
pub const FRAGMENT: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum CredentialKind {
    /// Generated text, of which any fragment is masked.
    Random,
    /// Made of words. A single one stays readable, because its mask would give it away.
    Phrase,
    /// The base64 of generated text.
    Encoded,
    /// The base64 of a document, whose words other base64 has too. Only long parts are masked.
    EncodedDocument,
    /// Bytes that are no text, such as a decoded key.
    Binary,
    /// Masked only in full: a short word or number, a host, a path, or a line whose parts are known.
    Whole,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Credential {
    pub bytes: Vec<u8>,
    pub kind: CredentialKind,
    /// The length of a start that many values share, such as `sk-proj-`.
    pub prefix: usize,
}

impl Credential {
    pub fn new(bytes: &[u8], kind: CredentialKind) -> Self {
        let prefix = if kind == CredentialKind::Random {
            public_prefix(bytes)
        } else {
            0
        };
        Self {
            bytes: bytes.to_vec(),
            kind,
            prefix,
        }
    }

    /// A credential whose kind follows from how it looks.
    pub fn from_text(text: &[u8]) -> Self {
        let has_words = letter_runs(text).next().is_some();
        let is_one_word = text.iter().all(u8::is_ascii_alphabetic);
        let kind = if is_path(text) || is_host(text) && !is_random(text) {
            CredentialKind::Whole
        } else if is_random(text) {
            CredentialKind::Random
        } else if text.len() < FRAGMENT {
            CredentialKind::Whole
        } else if has_words && !is_one_word {
            CredentialKind::Phrase
        } else {
            CredentialKind::Random
        };
        Self::new(text, kind)
    }

    /// Whether this part of the credential tells it from other values.
    pub fn is_telling(&self, part: Range<usize>) -> bool {
        if part.len() == self.bytes.len() {
            return true;
        }
        let is_past_prefix = part.end >= self.prefix + FRAGMENT / 2;
        let bytes = &self.bytes[part];
        match self.kind {
            // Padding such as `00000000` is everywhere.
            CredentialKind::Random | CredentialKind::Phrase | CredentialKind::Encoded => {
                is_past_prefix && has_variety(bytes, 3)
            }
            CredentialKind::EncodedDocument => bytes.len() >= 3 * FRAGMENT,
            // A key store holds plain names too.
            CredentialKind::Binary => !bytes.is_ascii() && has_variety(bytes, 5),
            CredentialKind::Whole => false,
        }
    }

    /// Whether a match at `text[found]` is only one word of a phrase, as `database` is in
    /// "database path" for the password `database-password`.
    pub fn is_lone_word(&self, text: &[u8], found: Range<usize>) -> bool {
        if self.kind != CredentialKind::Phrase
            || found.len() >= self.bytes.len()
            || !text[found.clone()].iter().all(is_prose)
        {
            return false;
        }
        let cut_words = usize::from(is_inside_word(text, found.start))
            + usize::from(is_inside_word(text, found.end));
        letter_runs(&text[found]).count() <= 1 + cut_words
    }

    /// Whether it is so short and plain that pretag's own words, times and digests may hold it.
    pub fn is_commonplace(&self) -> bool {
        self.bytes.len() < FRAGMENT
            && (self.kind == CredentialKind::Whole || self.bytes.iter().all(u8::is_ascii_hexdigit))
    }
}

fn is_inside_word(text: &[u8], at: usize) -> bool {
    at > 0
        && text
            .get(at - 1..=at)
            .is_some_and(|pair| pair.iter().all(u8::is_ascii_alphabetic))
}

fn is_prose(byte: &u8) -> bool {
    byte.is_ascii_alphabetic() || b" \n-_./".contains(byte)
}

/// The length of a provider's prefix, a JWT's header, or the words in `Bearer …` and `acme_live_…`.
fn public_prefix(value: &[u8]) -> usize {
    let mut prefix = tokens::prefix_length(value);
    if let Some(header) = memchr::memmem::find(value, b".eyJ") {
        prefix = header + ".eyJ".len();
    }
    while let Some(length) = value[prefix..]
        .iter()
        .position(|byte| b"_- ".contains(byte))
    {
        let word = &value[prefix..prefix + length];
        let rest = &value[prefix + length + 1..];
        // Groups of random capitals or hex digits, as in a licence key, only look like words.
        let is_label = is_word(word) && word.iter().any(|letter| matches!(letter, b'g'..=b'z'));
        let ends_in_token = rest
            .split(|byte| b"_- ".contains(byte))
            .take(4)
            .any(|part| part.len() >= 2 * FRAGMENT);
        if !is_label || !ends_in_token {
            break;
        }
        prefix += length + 1;
    }
    if value.len() - prefix < FRAGMENT {
        0
    } else {
        prefix
    }
}
