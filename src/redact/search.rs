//! Looks for the known credentials in a text, and again in everything that the text decodes to.

use super::credential::CredentialKind;
use super::decode::{self, Decoded};
use super::findings::{Findings, LONG_REACH, Label};
use super::index::{GRAM, Index};
use super::pieces;

/// How many encodings may lie inside one another. What lies deeper is masked unseen.
const DEPTH: usize = 8;
/// How many layers of escapes are undone.
const ESCAPE_LAYERS: usize = 4;
/// How much the gzip streams in one block of text may unpack to. The rest is masked unseen.
const UNPACKED: usize = 8 << 20;

pub const UNINSPECTED: &str = "uninspected";

/// Who wrote a text.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    /// A gate, a tool or a person.
    Other,
    /// pretag, from redacted parts and its own words and digests.
    Pretag,
}

pub fn search(index: &Index, text: &[u8], author: Author) -> Findings {
    let mut search = Search {
        index,
        author,
        room: UNPACKED,
    };
    search.in_text(text, 0)
}

/// What the bytes that are searched were decoded from.
#[derive(Clone, Copy, PartialEq)]
enum DecodedFrom {
    Base64,
    Other,
}

struct Search<'a> {
    index: &'a Index,
    author: Author,
    /// How many more bytes may be unpacked.
    room: usize,
}

impl Search<'_> {
    fn in_text(&mut self, text: &[u8], depth: usize) -> Findings {
        let mut findings = self.in_escaped(text, depth, ESCAPE_LAYERS);
        if depth < DEPTH {
            self.in_gzip(text, depth, &mut findings);
            for joined in decode::joined_deltas(text) {
                joined.trace_back(self.in_text(&joined.bytes, depth + 1), text, &mut findings);
            }
        }
        findings
    }

    /// Each layer is searched, because undoing an escape can also swallow the start of a
    /// credential, as in `C:\` before `new-password`.
    fn in_escaped(&mut self, text: &[u8], depth: usize, layers: usize) -> Findings {
        let mut findings = Findings::default();
        self.find_exact(text, DecodedFrom::Other, depth, &mut findings);
        if layers > 0
            && let Some(unescaped) = decode::unescape(text)
        {
            let layers = if unescaped.has_more_escapes {
                layers - 1
            } else {
                0
            };
            unescaped.trace_back(
                self.in_escaped(&unescaped.bytes, depth, layers),
                text,
                &mut findings,
            );
        } else {
            pieces::find(self.index, text, &mut findings);
            self.in_encodings(text, depth, &mut findings);
        }
        findings
    }

    fn find_exact(&self, text: &[u8], source: DecodedFrom, depth: usize, findings: &mut Findings) {
        for (range, entry) in self.index.find_fragments(text) {
            if entry.credential.kind == CredentialKind::Binary {
                // Its base64 is the secret itself, which is found more exactly as text.
                if source != DecodedFrom::Base64 {
                    findings.add(range, Label::Secret(entry.owner));
                }
                continue;
            }
            // A mask never takes a line break, so line numbers hold.
            let mut start = range.start;
            for line in text[range].split(|byte| matches!(byte, b'\n' | b'\r')) {
                let indent = line.len() - line.trim_ascii_start().len();
                findings.add(
                    start + indent..start + line.trim_ascii_end().len(),
                    Label::Secret(entry.owner),
                );
                start += line.len() + 1;
            }
        }
        for (range, entry) in self.index.find_wholes(text) {
            // Decoding any digest gives a few bytes of anything.
            let is_chance = depth > 0 && range.len() < GRAM;
            let is_own_word = self.author == Author::Pretag && entry.credential.is_commonplace();
            if !is_chance && !is_own_word {
                findings.add(range, Label::Secret(entry.owner));
            }
        }
    }

    fn in_encodings(&mut self, text: &[u8], depth: usize, findings: &mut Findings) {
        let binary = decode::base64(text);
        if !binary.bytes.is_empty() {
            binary.trace_back(
                self.in_binary(&binary.bytes, DecodedFrom::Base64, depth + 1),
                text,
                findings,
            );
        }
        for binary in decode::numbers(text) {
            binary.trace_back(
                self.in_binary(&binary.bytes, DecodedFrom::Other, depth + 1),
                text,
                findings,
            );
        }
    }

    /// Most of what decoding gives is noise, so only the text in it gets the full search.
    fn in_binary(&mut self, bytes: &[u8], source: DecodedFrom, depth: usize) -> Findings {
        let mut findings = Findings::default();
        self.find_exact(bytes, source, depth, &mut findings);
        self.in_gzip(bytes, depth, &mut findings);
        let strings = decode::strings(bytes);
        if depth < DEPTH {
            strings.trace_back(self.in_text(&strings.bytes, depth), bytes, &mut findings);
        } else {
            strings.trace_back(unseen(&strings), bytes, &mut findings);
        }
        findings
    }

    /// A compressed stream cannot be masked in part, so all of it goes if it holds a credential.
    fn in_gzip(&mut self, bytes: &[u8], depth: usize, findings: &mut Findings) {
        let mut from = 0;
        while let Some(stream) = decode::next_gzip(bytes, from, self.room) {
            from = stream.range.end;
            self.room = self
                .room
                .saturating_sub(stream.content.len() + decode::COST_OF_A_STREAM);
            if self.room == 0 || depth >= DEPTH {
                return findings.add(stream.range.start..bytes.len(), Label::BuiltIn(UNINSPECTED));
            }
            if let Some(span) = self.in_text(&stream.content, depth + 1).spans.first() {
                findings.add(stream.range, span.label);
            } else if !stream.is_complete {
                findings.add_unfinished(stream.range.start, LONG_REACH);
            }
        }
    }
}

fn unseen(decoded: &Decoded) -> Findings {
    let mut findings = Findings::default();
    findings.add(0..decoded.bytes.len(), Label::BuiltIn(UNINSPECTED));
    findings
}
