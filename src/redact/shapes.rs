//! Credentials that nobody declared, known by their shape.

use std::ops::Range;
use std::sync::LazyLock;

use super::findings::{Findings, Label};
use super::grammar::{BASE64, Body, Class, Cursor, Runs, Undecided};
use super::literals::Literals;
use super::words::word;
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
const CAPITALS: &Class = &Class::with(b"").without(b'a', b'z');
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

struct Prefix {
    bytes: &'static [u8],
    /// Its first eight bytes, and which bits of a word they take.
    head: (u64, u64),
    shape: &'static Shape,
}

struct Prefixes {
    by_first_byte: [Vec<Prefix>; 256],
    literals: Literals,
}

static PREFIXES: LazyLock<Prefixes> = LazyLock::new(|| {
    static MASK: Shape = shape("", &[MASK_START], Body::Mask);
    let mut by_first_byte = [const { Vec::new() }; 256];
    let mut literals = Vec::new();
    for shape in SHAPES.iter().chain([&MASK]) {
        for bytes in shape.prefixes.iter().map(|prefix| prefix.as_bytes()) {
            literals.push(bytes);
            let head = (word(bytes, 0), u64::MAX >> (64 - 8 * bytes.len().min(8)));
            by_first_byte[usize::from(bytes[0])].push(Prefix { bytes, head, shape });
        }
    }
    Prefixes {
        by_first_byte,
        literals: Literals::new(literals),
    }
});

const LONGEST_PREFIX: usize = 25;

#[inline(always)]
fn beginning_like(text: &[u8]) -> &'static [Prefix] {
    let first = text.first();
    first.map_or(&[], |&first| &PREFIXES.by_first_byte[usize::from(first)])
}

/// The length of the provider's prefix that `value` starts with.
pub fn prefix_length(value: &[u8]) -> usize {
    let prefixes = beginning_like(value).iter().map(|prefix| prefix.bytes);
    let prefixes = prefixes.filter(|prefix| value.starts_with(prefix));
    prefixes.map(<[u8]>::len).max().unwrap_or(0)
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
        let mut runs = Runs::default();
        while let Some(start) = PREFIXES.literals.find(text, self.at)
            && start < open
        {
            match read(redactor, text, start, last, &mut runs) {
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
    let is_cut = |rest| {
        beginning_like(rest)
            .iter()
            .any(|prefix| prefix.bytes.starts_with(rest))
    };
    starts
        .find(|&start| is_cut(&text[start..]))
        .unwrap_or(text.len())
}

#[inline(always)]
fn read(
    redactor: &Redactor,
    text: &[u8],
    start: usize,
    last: bool,
    runs: &mut Runs,
) -> Result<Option<(Range<usize>, Label)>, Undecided> {
    let rest = &text[start..];
    let first = word(text, start);
    for Prefix {
        bytes: prefix,
        head,
        shape,
    } in beginning_like(rest)
    {
        if first & head.1 != head.0 || prefix.len() > 8 && !rest.starts_with(prefix) {
            continue;
        }
        let cursor = Cursor::new(text, start + prefix.len(), last, runs);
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
