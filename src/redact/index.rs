//! Stores the known credentials, and finds the places where a text repeats one byte for byte.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::credential::{Credential, CredentialKind, FRAGMENT};

/// A search starts from this many bytes of a credential: a gram.
pub const GRAM: usize = 4;
pub type Gram = [u8; GRAM];
/// How many places one gram leads to. The limit keeps a search linear however alike the credentials are.
const PLACES_PER_GRAM: usize = 8;

/// A credential, and the number of its secret's name.
pub struct Entry {
    pub credential: Credential,
    pub owner: usize,
}

/// A byte of a credential.
#[derive(Clone)]
pub struct Place {
    pub entry: Arc<Entry>,
    pub offset: usize,
}

#[derive(Clone, Default)]
pub struct Index {
    /// Every fragment that must be masked.
    fragments: HashMap<[u8; FRAGMENT], Arc<Entry>>,
    fragment_grams: GramFilter,
    /// Every four successive letters or digits, whatever stands between them.
    letters: HashMap<Gram, Vec<Place>>,
    /// The first and the last three letters of each of those.
    letter_triples: GramFilter,
    letter_grams: GramFilter,
    /// The credentials that have no fragments.
    wholes: HashMap<Vec<u8>, Arc<Entry>>,
    /// For each first byte of those, their lengths.
    whole_lengths: Vec<HashSet<usize>>,
    whole_ends: GramFilter,
}

impl Index {
    pub fn is_empty(&self) -> bool {
        self.fragments.is_empty() && self.wholes.is_empty()
    }

    pub fn add(&mut self, credential: Credential, owner: usize) {
        let entry = Arc::new(Entry { credential, owner });
        let credential = &entry.credential;
        let mut has_fragments = false;
        for (start, fragment) in credential.bytes.array_windows::<FRAGMENT>().enumerate() {
            if credential.is_telling(start..start + FRAGMENT) {
                has_fragments = true;
                self.fragments
                    .entry(*fragment)
                    .or_insert_with(|| entry.clone());
                for gram in fragment.array_windows() {
                    self.fragment_grams.insert(*gram);
                }
            }
        }
        if !has_fragments {
            self.add_whole(&entry);
        }
        if !matches!(
            credential.kind,
            CredentialKind::Binary | CredentialKind::Whole
        ) {
            self.add_letters(&entry);
        }
    }

    fn add_whole(&mut self, entry: &Arc<Entry>) {
        let bytes = &entry.credential.bytes;
        let Some(&first) = bytes.first() else {
            return;
        };
        self.whole_lengths.resize(256, HashSet::new());
        self.whole_lengths[usize::from(first)].insert(bytes.len());
        self.whole_ends.insert(ends(bytes));
        self.wholes
            .entry(bytes.clone())
            .or_insert_with(|| entry.clone());
    }

    fn add_letters(&mut self, entry: &Arc<Entry>) {
        let credential = &entry.credential;
        let bytes = &credential.bytes;
        let offsets: Vec<_> = (0..bytes.len())
            .filter(|&at| bytes[at].is_ascii_alphanumeric())
            .collect();
        for offsets in offsets.array_windows::<GRAM>() {
            let gram = offsets.map(|offset| bytes[offset]);
            // Padding and a public prefix are in much other text, and a search looks back over them anyway.
            if gram == [gram[0]; GRAM] || offsets[GRAM - 1] < credential.prefix {
                continue;
            }
            let places = self.letters.entry(gram).or_default();
            let is_known = places.iter().any(|place| {
                place.entry.credential == entry.credential && place.offset == offsets[0]
            });
            if places.len() < PLACES_PER_GRAM && !is_known {
                places.push(Place {
                    entry: entry.clone(),
                    offset: offsets[0],
                });
            }
            self.letter_grams.insert(gram);
            self.letter_triples.insert([gram[0], gram[1], gram[2], 0]);
            self.letter_triples.insert([gram[1], gram[2], gram[3], 0]);
        }
    }

    /// Calls `visit` for each gram of these letters and digits that the credentials have too.
    pub fn find_grams(&self, letters: &[u8], mut visit: impl FnMut(usize, &[Place])) {
        // Two neighbouring grams share three letters, so one look can rule out both.
        let mut from = 0;
        while let Some(start) = self.next_shared_triple(letters, from) {
            for start in [start, start + 1] {
                if let Some(gram) = letters[start..].first_chunk()
                    && self.letter_grams.may_contain(*gram)
                    && let Some(places) = self.letters.get(gram)
                {
                    visit(start, places);
                }
            }
            from = start + 2;
        }
    }

    fn next_shared_triple(&self, letters: &[u8], from: usize) -> Option<usize> {
        let mut start = from;
        while let Some(gram) = letters.get(start..start + GRAM) {
            let last_three = u32::from_le_bytes(gram.try_into().ok()?) >> 8;
            if self.letter_triples.may_contain(last_three.to_le_bytes()) {
                return Some(start);
            }
            start += 2;
        }
        None
    }

    /// The stretches of a text that are made of one secret's fragments.
    pub fn find_fragments(&self, text: &[u8]) -> Vec<(Range<usize>, &Entry)> {
        // Every fragment holds a gram that starts at a multiple of this.
        const STRIDE: usize = FRAGMENT - GRAM + 1;
        let mut stretches: Vec<(Range<usize>, &Entry)> = Vec::new();
        let mut chunks = text.as_chunks::<STRIDE>().0.iter().enumerate();
        while let Some((number, _)) =
            chunks.find(|(_, [_, gram @ ..])| self.fragment_grams.may_contain(*gram))
        {
            let gram_start = number * STRIDE + 1;
            for start in gram_start.saturating_sub(STRIDE - 1)..=gram_start {
                let Some(entry) = text[start..]
                    .first_chunk()
                    .and_then(|fragment: &[u8; FRAGMENT]| self.fragments.get(fragment))
                else {
                    continue;
                };
                match stretches.last_mut() {
                    Some((stretch, last)) if start < stretch.end && last.owner == entry.owner => {
                        stretch.end = start + FRAGMENT
                    }
                    _ => stretches.push((start..start + FRAGMENT, entry)),
                }
            }
        }
        stretches.retain(|(stretch, entry)| !entry.credential.is_lone_word(text, stretch.clone()));
        stretches
    }

    /// The places where a text has all of a credential that has no fragments.
    pub fn find_wholes(&self, text: &[u8]) -> Vec<(Range<usize>, &Entry)> {
        let mut found = Vec::new();
        if self.wholes.is_empty() {
            return found;
        }
        for (start, &first) in text.iter().enumerate() {
            for &length in &self.whole_lengths[usize::from(first)] {
                let range = start..start + length;
                if let Some(candidate) = text.get(range.clone())
                    && self.whole_ends.may_contain(ends(candidate))
                    && let Some(entry) = self.wholes.get(candidate)
                    && (!entry.credential.is_commonplace() || stands_alone(text, &range))
                {
                    found.push((range, &**entry));
                }
            }
        }
        found
    }
}

/// A cheap summary of a value: its first and last bytes, and its length.
fn ends(value: &[u8]) -> Gram {
    match *value {
        [first, second, .., last] => [first, second, last, value.len() as u8],
        _ => [0; GRAM],
    }
}

/// Whether `text[range]` is not just part of a longer word or number, as `test` is in "latest".
fn stands_alone(text: &[u8], range: &Range<usize>) -> bool {
    !is_inside_run(text, range.start) && !is_inside_run(text, range.end)
}

fn is_inside_run(text: &[u8], at: usize) -> bool {
    at > 0
        && text.get(at - 1..=at).is_some_and(|pair| {
            pair.iter().all(u8::is_ascii_alphabetic) || pair.iter().all(u8::is_ascii_digit)
        })
}

/// A set of grams that fits the processor's fastest cache. It may hold a gram that nobody inserted.
#[derive(Clone)]
struct GramFilter(Box<[u32; Self::WORDS]>);

impl Default for GramFilter {
    fn default() -> Self {
        Self(Box::new([0; Self::WORDS]))
    }
}

impl GramFilter {
    const BITS: u32 = 18;
    const WORDS: usize = (1 << Self::BITS) / 32;

    /// A gram sets two bits. Most other grams fail at the first, and hardly any passes both.
    #[inline]
    fn slots(gram: Gram) -> [usize; 2] {
        let number = u32::from_le_bytes(gram);
        [0x9e37_79b1, 0x85eb_ca6b]
            .map(|factor| (number.wrapping_mul(factor) >> (32 - Self::BITS)) as usize)
    }

    fn insert(&mut self, gram: Gram) {
        for slot in Self::slots(gram) {
            self.0[slot / 32] |= 1 << (slot % 32);
        }
    }

    #[inline]
    fn may_contain(&self, gram: Gram) -> bool {
        let [first, second] = Self::slots(gram);
        self.is_set(first) && self.is_set(second)
    }

    #[inline]
    fn is_set(&self, slot: usize) -> bool {
        self.0[slot / 32] & (1 << (slot % 32)) != 0
    }
}
