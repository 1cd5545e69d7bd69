//! All that a redactor knows, and one scan of a text for all of it.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Range;

use memchr::memmem;
use secrecy::ExposeSecret;
use sha2::{Digest, Sha256};

use super::announcements::ANNOUNCED;
use super::credential::{Credential, CredentialKind, FRAGMENT};
use super::findings::{Findings, Label, MASK_START, Span, fits_mask};
use super::index::Index;
use super::pattern::Pattern;
use super::search::{Author, UNINSPECTED, search};
use super::secret::Secret;
use super::shares::scan_in_shares;
use super::{json, positions, split};

/// After this many bytes of announced values, further ones are masked only in full. Fragments take
/// hundreds of times the memory, and a step can announce without end.
const ANNOUNCED_IN_DETAIL: usize = 64 << 10;

#[derive(Clone, Default)]
pub struct Rules {
    index: Index,
    /// The names of the secrets, each once.
    secret_names: Vec<String>,
    /// A digest of each secret's name and value.
    learnt: HashSet<[u8; 32]>,
    announced_bytes: usize,
    /// The names of the secrets that are, or hold, a short word or number.
    pub commonplace: Vec<String>,
    pub patterns: Vec<Pattern>,
    /// The names that pretag's own text must keep whole, each followed by a NUL.
    pub public_names: String,
}

impl Rules {
    pub fn has_secrets(&self) -> bool {
        !self.index.is_empty()
    }

    pub fn knows(&self, secret: &Secret) -> bool {
        self.learnt.contains(&digest(secret))
    }

    pub fn learn(&mut self, secret: &Secret) {
        if !self.learnt.insert(digest(secret)) {
            return;
        }
        let name = secret.name.replace(|character| !fits_mask(character), "_");
        let owner = self
            .secret_names
            .iter()
            .position(|known| *known == name)
            .unwrap_or_else(|| {
                self.secret_names.push(name.clone());
                self.secret_names.len() - 1
            });
        let value = secret.value.expose_secret();
        if name == ANNOUNCED {
            self.announced_bytes += value.len();
            if self.announced_bytes > ANNOUNCED_IN_DETAIL {
                return self.index.add(
                    Credential::new(value.trim_ascii(), CredentialKind::Whole),
                    owner,
                );
            }
        }
        let mut added = HashSet::new();
        for credential in split::credentials(value) {
            if credential.is_commonplace() && name != ANNOUNCED && !self.commonplace.contains(&name)
            {
                self.commonplace.push(name.clone());
            }
            if added.insert(credential.clone()) {
                self.index.add(credential, owner);
            }
        }
    }

    pub fn name(&self, label: Label) -> &str {
        match label {
            Label::Secret(number) => &self.secret_names[number],
            Label::Pattern(number) => &self.patterns[number].name,
            Label::BuiltIn(name) => name,
        }
    }

    /// Finds all that must be masked. The spans are in order, and may overlap.
    pub fn scan(&self, text: &[u8], author: Author) -> Findings {
        let mut findings = scan_in_shares(text, |share| self.find_credentials(share, author));
        match author {
            Author::Other => {
                for (number, pattern) in self.patterns.iter().enumerate() {
                    pattern.find(text, Label::Pattern(number), &mut findings);
                }
            }
            Author::Pretag => findings
                .spans
                .retain(|span| !self.is_public_name(&text[span.range.clone()])),
        }
        if !findings.spans.is_empty() {
            self.tidy(text, &mut findings.spans);
        }
        findings
    }

    /// The name of a known secret in the text, or of one of the user's patterns that matches it.
    /// What only has the shape or the position of a credential does not count.
    pub fn find_declared(&self, text: &[u8]) -> Option<String> {
        if self.has_secrets() {
            let spans = search(&self.index, text, Author::Other).spans;
            let mut labels = spans.iter().map(|span| span.label);
            if let Some(label) = labels.find(|label| matches!(label, Label::Secret(_))) {
                return Some(self.name(label).to_owned());
            }
        }
        let pattern = self
            .patterns
            .iter()
            .find(|pattern| pattern.is_match(text))?;
        Some(pattern.name.clone())
    }

    fn find_credentials(&self, text: &[u8], author: Author) -> Findings {
        let mut findings = if self.has_secrets() {
            search(&self.index, text, author)
        } else {
            Findings::default()
        };
        positions::find(text, &mut findings);
        findings
    }

    fn is_public_name(&self, text: &[u8]) -> bool {
        text.len() >= FRAGMENT && memmem::find(self.public_names.as_bytes(), text).is_some()
    }

    fn tidy(&self, text: &[u8], spans: &mut Vec<Span>) {
        let masks = self.masks_in(text);
        for span in spans.iter_mut() {
            span.range = outside(&masks, json::fit(text, span.range.clone()));
        }
        spans.retain(|span| !span.range.is_empty());
        spans.sort_by_key(|span| (span.range.start, Reverse(span.range.end), span.label));
        // What was found by its shape or position takes the name of a known secret inside it.
        let mut next_secret: Option<Span> = None;
        for span in spans.iter_mut().rev() {
            if matches!(span.label, Label::Secret(_)) {
                next_secret = Some(span.clone());
            } else if let Some(secret) = &next_secret
                && secret.range.start < span.range.end
            {
                span.label = secret.label;
            }
        }
    }

    /// The masks that the text has already. One with an unknown name could be a secret in disguise.
    fn masks_in(&self, text: &[u8]) -> Vec<Range<usize>> {
        let mut masks = Vec::new();
        for start in memmem::find_iter(text, MASK_START) {
            let rest = &text[start + MASK_START.len()..];
            let length = rest
                .iter()
                .take_while(|&&byte| fits_mask(byte.into()))
                .count();
            if rest.get(length) == Some(&b']')
                && self.is_mask_name(&String::from_utf8_lossy(&rest[..length]))
            {
                masks.push(start..start + MASK_START.len() + length + 1);
            }
        }
        masks
    }

    fn is_mask_name(&self, name: &str) -> bool {
        self.secret_names.iter().any(|known| known == name)
            || self.patterns.iter().any(|pattern| pattern.name == name)
            || positions::is_mask_name(name)
            || name == UNINSPECTED
    }
}

/// Moves the ends of a range out of any mask, so that a mask is not masked again.
fn outside(masks: &[Range<usize>], range: Range<usize>) -> Range<usize> {
    let start = mask_around(masks, range.start).map_or(range.start, |mask| mask.end);
    let end = mask_around(masks, range.end.saturating_sub(1)).map_or(range.end, |mask| mask.start);
    start..end
}

fn mask_around(masks: &[Range<usize>], at: usize) -> Option<&Range<usize>> {
    let next = masks.get(masks.partition_point(|mask| mask.end <= at));
    next.filter(|mask| mask.start <= at)
}

fn digest(secret: &Secret) -> [u8; 32] {
    let named = Sha256::new().chain_update(&secret.name).chain_update([0]);
    named
        .chain_update(secret.value.expose_secret())
        .finalize()
        .into()
}
