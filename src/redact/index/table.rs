//! Some secrets' forms, and the places of every gram in them. Only every few bytes of a text are
//! looked up: any fragment that counts is long enough to hold one whole gram at a sampled place.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use memchr::memmem;
use secrecy::ExposeSecret;
use secrecy::zeroize::Zeroizing;

use super::super::Secret;
use super::super::forms::{self, Form, Role, Scope};
use super::super::words::{word, word_before};
use super::buckets::{Buckets, hash};
use super::matches::{Entry, Match};

/// For every so many places, the table notes the form.
const STRETCH: usize = 32;
/// So many bytes of forms can be searched from end to end at every read.
const SEARCHABLE: usize = 64 << 10;

#[derive(Default)]
pub struct Table {
    /// Every form, end to end. A place is an index into this.
    forms: Zeroizing<Vec<u8>>,
    roles: Vec<Role>,
    pub entries: Vec<Entry>,
    stretches: Vec<u32>,
    places: Buckets,
    /// A bit for each gram's hash, so that nearly every sample ends at one load.
    filter: Vec<u64>,
    /// Whether the forms hold each byte.
    alphabet: Vec<bool>,
    pub gram: usize,
    /// The fewest and the most bytes that any place needs in order to count.
    shortest: usize,
    widest: usize,
}

impl Table {
    /// Of the secrets from number `first` on.
    pub fn new(secrets: &[Arc<Secret>], first: usize, scope: Scope) -> Self {
        let mut table = Self {
            shortest: forms::FRAGMENT,
            ..Self::default()
        };
        let mut seen = HashMap::new();
        for (number, secret) in secrets.iter().enumerate().skip(first) {
            forms::each(secret.value.expose_secret(), scope, &mut |form| {
                let key = seen.hasher().hash_one(&form.bytes);
                let alike: &mut Vec<usize> = seen.entry(key).or_default();
                if !alike.iter().any(|&entry| table.is_same(entry, &form)) {
                    alike.push(table.entries.len());
                    table.add(number, &form);
                }
            });
        }
        table.link();
        table
    }

    fn is_same(&self, entry: usize, form: &Form) -> bool {
        let entry = &self.entries[entry];
        (entry.is_plain, entry.whole) == (form.is_plain, form.whole)
            && self.forms[entry.range.clone()] == form.bytes
            && self.roles[entry.range.clone()] == form.roles
    }

    fn add(&mut self, secret: usize, form: &Form) {
        let start = self.forms.len();
        self.forms.extend_from_slice(&form.bytes);
        self.roles.extend_from_slice(&form.roles);
        for length in form
            .roles
            .iter()
            .filter_map(|role| role.fragment())
            .chain(form.whole)
        {
            self.shortest = self.shortest.min(length);
            self.widest = self.widest.max(length);
        }
        (self.stretches).resize(
            self.forms.len().div_ceil(STRETCH),
            self.entries.len() as u32,
        );
        self.entries.push(Entry {
            range: start..self.forms.len(),
            secret,
            whole: form.whole,
            is_text: str::from_utf8(&form.bytes).is_ok(),
            is_plain: form.is_plain,
        });
    }

    fn link(&mut self) {
        // Wiping what is spare would make the system hand it out.
        self.forms.shrink_to_fit();
        self.alphabet = vec![false; 256];
        for &byte in self.forms.iter() {
            self.alphabet[usize::from(byte)] = true;
        }
        let gram = if self.shortest >= 10 { 6 } else { 5 };
        let forms = &self.forms[..];
        let size = self.forms.len();
        let grams = self
            .entries
            .iter()
            .flat_map(|entry| entry.range.start..entry.range.end + 1 - gram)
            .map(|place| (hash(word(forms, place), gram), place as u32));
        let mut filter = vec![0; size.next_power_of_two().clamp(1 << 10, 1 << 20)];
        grams.clone().for_each(|(hash, _)| {
            let (index, bit) = filter_bit(hash, filter.len());
            filter[index] |= 1 << bit;
        });
        self.places = Buckets::new(size.min(1 << 20), grams);
        (self.gram, self.filter) = (gram, filter);
    }

    /// The places in the forms that hold the gram at `text[at]`.
    #[inline(always)]
    pub fn places(&self, text: &[u8], at: usize) -> impl Iterator<Item = usize> {
        let gram = word(text, at);
        let places = self.places.get(hash(gram, self.gram)).iter();
        (places.map(|&place| place as usize))
            .filter(move |&place| (word(&self.forms, place) ^ gram) << (64 - 8 * self.gram) == 0)
    }

    /// False if no form has the gram at `text[at]`.
    #[inline(always)]
    pub fn may_hold_gram(&self, text: &[u8], at: usize) -> bool {
        let (index, bit) = filter_bit(hash(word(text, at), self.gram), self.filter.len());
        self.filter[index] >> bit & 1 == 1
    }

    /// The first sample from `at` on whose gram may be in a form.
    #[inline(never)]
    fn next_hit(&self, text: &[u8], mut at: usize, stride: usize) -> Option<usize> {
        let filter = &self.filter[..];
        let factor = hash(1, self.gram);
        let stride = stride % 16;
        assert!(!filter.is_empty());
        // A window of fixed size needs one bounds check for all its samples.
        while let Some(window) = text.get(at..).and_then(<[u8]>::first_chunk::<64>) {
            // Written out, since the compiler may leave a loop rolled.
            macro_rules! sample {
                ($($number:literal)*) => {$(
                    let hash = word(window, $number * stride).wrapping_mul(factor);
                    let (index, bit) = filter_bit(hash, filter.len());
                    if filter[index] >> bit & 1 == 1 {
                        return Some(at + $number * stride);
                    }
                )*};
            }
            sample!(0 1 2 3);
            at += 4 * stride;
        }
        (at..(text.len() + 1).saturating_sub(self.gram))
            .step_by(stride)
            .find(|&at| self.may_hold_gram(text, at))
    }

    /// Every match that counts.
    pub fn find<'a>(&'a self, text: &[u8], found: &mut dyn FnMut(Match<'a>)) {
        let stride = self.shortest + 1 - self.gram;
        // The end of each match that has been tried, and how far its place is from the text's.
        let mut running: Vec<(usize, usize)> = Vec::new();
        // The last place where each gram led to nothing.
        let mut fruitless = [None; 16];
        let mut next = 0;
        let mut counted = 0;
        while let Some(at) = self.next_hit(text, next, stride) {
            next = at + stride;
            let before = word_before(text, at);
            let after = word(text, at);
            let hash = hash(after, self.gram);
            let places = self.places.get(hash);
            // Text that repeats itself would try the same places again at every sample.
            let fruitless = &mut fruitless[(hash >> 60) as usize];
            let around = |at: usize| text.get(at.checked_sub(self.widest)?..at + self.widest);
            if places.len() > 4
                && fruitless
                    .and_then(around)
                    .is_some_and(|tried| Some(tried) == around(at))
            {
                continue;
            }
            running.retain(|&(end, _)| end > at);
            for &place in places {
                let place = place as usize;
                let offset = place.wrapping_sub(at);
                if self.roles[place].is_inside()
                    && self.may_count(place, before, after, &text[at..])
                    && running.iter().all(|other| other.1 != offset)
                {
                    let candidate = self.at(place, at).extended(text);
                    running.push((candidate.range.end, offset));
                    if candidate.counts() {
                        counted = counted.max(candidate.range.end);
                        found(candidate);
                    }
                }
            }
            *fruitless = (counted <= at).then_some(at);
        }
    }

    /// False if a glance at the words around a sample shows that it matches too little here.
    #[inline(always)]
    fn may_count(&self, place: usize, before: u64, after: u64, rest: &[u8]) -> bool {
        let mut ahead = (word(&self.forms, place) ^ after).trailing_zeros() as usize / 8;
        if ahead == 8 && rest.len() >= 8 && place + 8 <= self.forms.len() {
            ahead += (word(&self.forms, place + 8) ^ word(rest, 8)).trailing_zeros() as usize / 8;
        }
        let behind = (word_before(&self.forms, place) ^ before).leading_zeros() as usize / 8;
        let is_open = behind == 8 || ahead == 16;
        ahead >= self.gram && (is_open || behind + ahead >= self.shortest)
    }

    /// Adds every match that reaches the end of `text`, and that more text could lengthen.
    pub fn unfinished<'a>(&'a self, text: &[u8], matches: &mut Vec<Match<'a>>) {
        if let Some(at) = text.len().checked_sub(self.gram) {
            let all = self.places(text, at).map(|place| self.at(place, at));
            let inner = all.filter(|found| found.at + self.gram < found.form.len());
            matches.extend(inner.map(|found| found.extended(text)));
        }
        // Of those shorter than a gram only the longest matters, and no such match counts yet.
        let starts = (text.len().saturating_sub(self.gram - 1)..text.len()).rev();
        let short = starts.map_while(|start| {
            let place = self.short_place(&text[start..])?;
            Some(self.at(place, start).narrowed(start..text.len()))
        });
        matches.extend(short.last());
    }

    /// Where the forms hold these bytes, which are fewer than a gram. A large table only asks if it
    /// has each of them: a wrong yes holds a few bytes back until more text comes.
    fn short_place(&self, bytes: &[u8]) -> Option<usize> {
        if self.forms.len() <= SEARCHABLE {
            memmem::find(&self.forms, bytes)
        } else {
            (bytes.iter().all(|&byte| self.alphabet[usize::from(byte)])).then_some(0)
        }
    }

    pub fn holds(&self, bytes: &[u8]) -> bool {
        if bytes.len() < self.gram {
            self.short_place(bytes).is_some()
        } else {
            (self.places(bytes, 0)).any(|place| self.forms[place..].starts_with(bytes))
        }
    }

    /// An empty match between this place and the byte `start` of a text.
    #[inline(always)]
    pub fn at(&self, place: usize, start: usize) -> Match<'_> {
        let mut number = self.stretches[place / STRETCH] as usize;
        while self.entries[number].range.end <= place {
            number += 1;
        }
        let entry = &self.entries[number];
        let Range { start: first, end } = entry.range;
        Match {
            range: start..start,
            at: place - first,
            form: &self.forms[first..end],
            roles: &self.roles[first..end],
            entry,
        }
    }
}

/// Which word of a filter stands for this hash, and which bit of it.
#[inline(always)]
fn filter_bit(hash: u64, words: usize) -> (usize, u32) {
    ((hash >> 38) as usize & (words - 1), (hash >> 58) as u32)
}
