//! Credentials that nobody declared, known by their shape.

use std::ops::Range;
use std::sync::LazyLock;

use regex_automata::util::prefilter::Prefilter;
use regex_automata::{MatchKind, Span};

use super::findings::{Findings, Label};
use super::grammar::{BASE64, Body, Class, Cursor, Undecided};
use super::{MASK_START, Redactor};

pub struct Shape {
    pub name: &'static str,
    prefixes: &'static [&'static str],
    body: Body,
}

const fn shape(name: &'static str, prefixes: &'static [&'static str], body: Body) -> Shape {
    Shape {
        name,
        prefixes,
        body,
    }
}

const ALNUM: &Class = &Class::with(b"");
const CAPITALS: &Class = &Class::with(b"").without_lowercase();
const WORD: &Class = &Class::with(b"_");
const URL: &Class = &Class::with(b"_-");
const DOTTED: &Class = &Class::with(b"_-.");

const SLACK: &Class = &Class::with(b"+/=-%");

/// Providers lengthen their tokens without notice, so only a prefix that is common in other text
/// has an upper limit. The first shape that fits wins.
#[rustfmt::skip]
pub const SHAPES: &[Shape] = {
    use Body::{Header, PrivateKey, Token, Word};
    const ANY: usize = usize::MAX;
    &[
        shape("github-token", &["ghs_"], Token(DOTTED, 36)),
        shape("github-token", &["ghp_", "gho_", "ghu_", "ghr_"], Token(ALNUM, 36)),
        shape("github-token", &["github_pat_"], Token(WORD, 60)),
        shape("anthropic-key", &["sk-ant-"], Word(URL, 32, ANY)),
        shape("anthropic-key", &["sk-ant-api0", "sk-ant-admin0", "sk-ant-oat0", "sk-ant-ort0"], Token(URL, 20)),
        shape("openai-key", &["sk-proj-", "sk-svcacct-", "sk-admin-"], Token(URL, 40)),
        shape("openrouter-key", &["sk-or-v1-"], Token(ALNUM, 40)),
        shape("api-key", &["sk-"], Word(ALNUM, 32, ANY)),
        shape("google-key", &["AIza"], Word(URL, 35, 40)),
        shape("google-key", &["AQ."], Word(URL, 50, ANY)),
        shape("google-token", &["ya29."], Token(DOTTED, 20)),
        shape("xai-key", &["xai-"], Word(URL, 70, ANY)),
        shape("groq-key", &["gsk_"], Token(ALNUM, 48)),
        shape("huggingface-token", &["hf_", "api_org_"], Word(ALNUM, 34, ANY)),
        shape("aws-key-id", &["AKIA", "ASIA", "ABIA", "ACCA"], Word(CAPITALS, 16, 16)),
        shape("aws-secret-key", &["ecret_access_key", "ECRET_ACCESS_KEY", "ecretAccessKey"], Header),
        shape("aws-bedrock-key", &["ABSK"], Word(BASE64, 109, 300)),
        shape("aws-bedrock-key", &["bedrock-api-key-"], Token(BASE64, 40)),
        shape("slack-token", &["xoxb-", "xoxp-", "xoxc-", "xoxd-", "xoxe-", "xoxe.xoxb-", "xoxe.xoxp-"], Token(SLACK, 24)),
        shape("slack-token", &["xapp-"], Word(SLACK, 32, ANY)),
        shape("slack-webhook", &["hooks.slack.com/services/"], Token(BASE64, 32)),
        shape("npm-token", &["npm_"], Token(ALNUM, 36)),
        shape("pypi-token", &["pypi-AgEIcHlwaS5vcmc"], Token(URL, 50)),
        shape("cargo-token", &["cio_tp_"], Token(ALNUM, 32)),
        shape("cargo-token", &["cio"], Word(ALNUM, 32, 32)),
        shape("private-key", &["PRIVATE KEY"], PrivateKey),
        shape("authorization", &["uthorization", "UTHORIZATION", "-api-key", "-Api-Key", "-API-Key", "-API-KEY"], Header),
    ]
};

type Prefix = (&'static [u8], &'static Shape);

/// Every prefix with its shape, by its first byte.
static BY_FIRST_BYTE: LazyLock<[Vec<Prefix>; 256]> = LazyLock::new(|| {
    static MASK: Shape = shape("", &[MASK_START], Body::Mask);
    let mut table = [const { Vec::new() }; 256];
    for shape in SHAPES.iter().chain([&MASK]) {
        for prefix in shape.prefixes.iter().map(|prefix| prefix.as_bytes()) {
            table[usize::from(prefix[0])].push((prefix, shape));
        }
    }
    table
});

/// Three bytes of each prefix, those least like a word, since every hit costs time.
static ANCHORS: LazyLock<Prefilter> = LazyLock::new(|| {
    let commonness = |anchor: &&[u8]| -> usize {
        let weight = |byte: &u8| {
            usize::from(byte.is_ascii_lowercase()) * 2 + usize::from(b"etaoinsr".contains(byte))
        };
        anchor.iter().map(weight).sum()
    };
    let prefixes = BY_FIRST_BYTE.iter().flatten().map(|(prefix, _)| *prefix);
    let mut prefixes = Vec::from_iter(prefixes);
    prefixes.sort_by_key(|prefix| prefix.len());
    let mut anchors = Vec::new();
    for prefix in prefixes {
        if !prefix.windows(3).any(|part| anchors.contains(&part)) {
            anchors.extend(prefix.windows(3).min_by_key(commonness));
        }
    }
    Prefilter::new(MatchKind::LeftmostFirst, &anchors).expect("literals that are not empty")
});

/// Where the first whole prefix from `from` on starts.
fn next_prefix(text: &[u8], mut from: usize) -> Option<usize> {
    loop {
        let anchor = ANCHORS.find(text, Span::from(from..text.len()))?.start;
        let mut starts = from.max(anchor.saturating_sub(LONGEST_PREFIX))..=anchor;
        if let Some(start) = starts.find(|&start| {
            beginning_like(&text[start..]).any(|(prefix, _)| begins(&text[start..], prefix))
        }) {
            return Some(start);
        }
        from = anchor + 1;
    }
}

const LONGEST_PREFIX: usize = 25;

fn beginning_like(text: &[u8]) -> impl Iterator<Item = &Prefix> {
    let first = text.first().into_iter();
    first.flat_map(|&first| &BY_FIRST_BYTE[usize::from(first)])
}

/// As `starts_with`, without a call to `memcmp` for each of these short prefixes.
fn begins(text: &[u8], prefix: &[u8]) -> bool {
    text.len() >= prefix.len() && prefix.iter().zip(text).all(|(a, b)| a == b)
}

/// The length of the provider's prefix that `value` starts with.
pub fn prefix_length(value: &[u8]) -> usize {
    let prefixes = beginning_like(value).filter(|(prefix, _)| begins(value, prefix));
    prefixes.map(|(prefix, _)| prefix.len()).max().unwrap_or(0)
}

#[derive(Default, Clone, PartialEq)]
pub struct ShapeScan {
    at: usize,
}

impl ShapeScan {
    pub fn scan(&mut self, redactor: &Redactor, text: &[u8], last: bool, findings: &mut Findings) {
        let mut open = if last {
            text.len()
        } else {
            cut_prefix(text, self.at)
        };
        while let Some(start) = next_prefix(text, self.at)
            && start < open
        {
            match read(redactor, text, start, last) {
                Ok(Some((range, label))) => {
                    self.at = range.end;
                    findings.add(text, range, label);
                    if self.at > open {
                        open = cut_prefix(text, self.at);
                    }
                }
                Ok(None) => self.at = start + 1,
                Err(Undecided) => open = start,
            }
        }
        self.at = open;
        findings.hold(open);
    }

    pub fn oldest(&self) -> usize {
        self.at
    }

    pub fn shift(&mut self, count: usize) {
        self.at -= count;
    }
}

/// Where the text ends in the first part of a prefix.
fn cut_prefix(text: &[u8], from: usize) -> usize {
    let mut starts = from.max(text.len().saturating_sub(LONGEST_PREFIX))..text.len();
    let is_cut = |rest| beginning_like(rest).any(|(prefix, _)| prefix.starts_with(rest));
    starts
        .find(|&start| is_cut(&text[start..]))
        .unwrap_or(text.len())
}

fn read(
    redactor: &Redactor,
    text: &[u8],
    start: usize,
    last: bool,
) -> Result<Option<(Range<usize>, Label)>, Undecided> {
    for (prefix, shape) in beginning_like(&text[start..]) {
        if !begins(&text[start..], prefix) {
            continue;
        }
        let cursor = Cursor::new(text, start + prefix.len(), last);
        let Some(range) = shape.body.read(start, cursor)? else {
            continue;
        };
        return Ok(match shape.body {
            // Any other name could be a secret that only looks like a mask.
            Body::Mask => (redactor.masks_as(&text[start + prefix.len()..range.end - 1]))
                .then_some((range, Label::Mask)),
            _ => Some((range, Label::Shape(shape.name))),
        });
    }
    Ok(None)
}
