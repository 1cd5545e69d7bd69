//! Stores the known credentials, and finds the places where a text repeats one byte for byte.

use std::collections::HashMap;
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
    /// The lengths of those that are shorter than a fragment, by their first byte.
    short_lengths: Vec<Vec<usize>>,
    /// The lengths of the others, by their start. So a search tries few lengths at each place.
    long_lengths: HashMap<[u8; FRAGMENT], Vec<usize>>,
    long_starts: GramFilter,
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
        self.short_lengths.resize(256, Vec::new());
        let lengths = match bytes.first_chunk::<FRAGMENT>() {
            Some(start @ &[a, b, c, d, ..]) => {
                self.long_starts.insert([a, b, c, d]);
                self.long_lengths.entry(*start).or_default()
            }
            None => &mut self.short_lengths[usize::from(first)],
        };
        if let Err(at) = lengths.binary_search(&bytes.len()) {
            lengths.insert(at, bytes.len());
        }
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
        while let Some(start) = next_gram::<2>(letters, from, |gram| self.may_share_triple(gram)) {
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

    #[inline]
    fn may_share_triple(&self, gram: Gram) -> bool {
        let last_three = u32::from_le_bytes(gram) >> 8;
        self.letter_triples.may_contain(last_three.to_le_bytes())
    }

    /// The stretches of a text that are made of one secret's fragments.
    pub fn find_fragments(&self, text: &[u8]) -> Vec<(Range<usize>, &Entry)> {
        // Every fragment holds a gram that starts at one of the places that lie this far apart.
        const STRIDE: usize = FRAGMENT - GRAM + 1;
        let mut stretches: Vec<(Range<usize>, &Entry)> = Vec::new();
        let mut from = 1;
        while let Some(gram_start) =
            next_gram::<STRIDE>(text, from, |gram| self.fragment_grams.may_contain(gram))
        {
            from = gram_start + STRIDE;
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
            let short = &self.short_lengths[usize::from(first)];
            for &length in short.iter().chain(self.long_lengths_at(&text[start..])) {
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

    fn long_lengths_at(&self, text: &[u8]) -> &[usize] {
        if let Some(gram) = text.first_chunk()
            && self.long_starts.may_contain(*gram)
            && let Some(start) = text.first_chunk::<FRAGMENT>()
            && let Some(lengths) = self.long_lengths.get(start)
        {
            lengths
        } else {
            &[]
        }
    }
}

/// Where the first wanted gram starts, of those at `from` and at every `STRIDE` bytes after it.
fn next_gram<const STRIDE: usize>(
    text: &[u8],
    mut from: usize,
    is_wanted: impl Fn(Gram) -> bool,
) -> Option<usize> {
    /// So many grams share one bounds check.
    const BATCH: usize = 8;
    while let Some(batch) = text.get(from..from + BATCH * STRIDE + GRAM) {
        if let Some(number) =
            (0..BATCH).find(|number| gram_at(batch, number * STRIDE).is_some_and(&is_wanted))
        {
            return Some(from + number * STRIDE);
        }
        from += BATCH * STRIDE;
    }
    (from..text.len())
        .step_by(STRIDE)
        .find(|&at| gram_at(text, at).is_some_and(&is_wanted))
}

#[inline]
fn gram_at(text: &[u8], at: usize) -> Option<Gram> {
    text[at..].first_chunk().copied()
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
    const WORDS: usize = 1 << 13;

    /// A gram sets two bits. Most other grams fail at the first, and hardly any passes both.
    /// A hash of the gram picks each word, and one of its bytes picks the bit in that word.
    #[inline]
    fn slots(gram: Gram) -> [(usize, u32); 2] {
        let number = u32::from_le_bytes(gram);
        let [first, second] = [0x9e37_79b1, 0x85eb_ca6b]
            .map(|factor| (number.wrapping_mul(factor) >> (32 - Self::WORDS.ilog2())) as usize);
        [(first, number % 32), (second, (number >> 8) % 32)]
    }

    fn insert(&mut self, gram: Gram) {
        for (word, bit) in Self::slots(gram) {
            self.0[word] |= 1 << bit;
        }
    }

    #[inline]
    fn may_contain(&self, gram: Gram) -> bool {
        let [first, second] = Self::slots(gram);
        self.is_set(first) && self.is_set(second)
    }

    #[inline]
    fn is_set(&self, (word, bit): (usize, u32)) -> bool {
        self.0[word] & (1 << bit) != 0
    }
}
