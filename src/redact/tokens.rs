//! Finds tokens that nobody declared, by their provider's prefix.

use std::ops::{Range, RangeInclusive};

use super::findings::{Findings, Label};

struct TokenShape {
    name: &'static str,
    prefixes: &'static [&'static str],
    /// What the body may hold besides letters and digits.
    signs: &'static str,
    length: RangeInclusive<usize>,
    /// Whether the prefix also ends ordinary words, as `sk-` ends "task-", and so must start one.
    must_start_word: bool,
}

const fn anywhere(
    name: &'static str,
    prefixes: &'static [&'static str],
    signs: &'static str,
    length: RangeInclusive<usize>,
) -> TokenShape {
    TokenShape {
        name,
        prefixes,
        signs,
        length,
        must_start_word: false,
    }
}

const fn word(
    name: &'static str,
    prefixes: &'static [&'static str],
    signs: &'static str,
    length: RangeInclusive<usize>,
) -> TokenShape {
    TokenShape {
        name,
        prefixes,
        signs,
        length,
        must_start_word: true,
    }
}

/// Providers lengthen their tokens without notice, so only a prefix that is common in other text
/// has an upper limit.
const ANY: usize = usize::MAX;

#[rustfmt::skip]
static SHAPES: [TokenShape; 24] = [
    anywhere("github-token", &["ghs_"], "_-.", 36..=ANY),
    anywhere("github-token", &["ghp_", "gho_", "ghu_", "ghr_"], "", 36..=ANY),
    anywhere("github-token", &["github_pat_"], "_", 60..=ANY),
    word("anthropic-key", &["sk-ant-"], "_-", 32..=ANY),
    anywhere("anthropic-key", &["sk-ant-api03-", "sk-ant-admin01-", "sk-ant-oat01-", "sk-ant-ort01-"], "_-", 18..=ANY),
    anywhere("openai-key", &["sk-proj-", "sk-svcacct-", "sk-admin-"], "_-", 40..=ANY),
    anywhere("openrouter-key", &["sk-or-v1-"], "", 40..=ANY),
    word("api-key", &["sk-"], "", 32..=ANY),
    word("google-key", &["AIza"], "_-", 35..=40),
    word("google-key", &["AQ."], "_-", 50..=ANY),
    anywhere("google-token", &["ya29."], "_-.", 20..=ANY),
    word("xai-key", &["xai-"], "_-", 70..=ANY),
    anywhere("groq-key", &["gsk_"], "", 48..=ANY),
    word("huggingface-token", &["hf_", "api_org_"], "", 34..=ANY),
    word("aws-key-id", &["AKIA", "ASIA", "ABIA", "ACCA"], "", 16..=16),
    word("aws-bedrock-key", &["ABSK"], "+/=", 109..=300),
    anywhere("aws-bedrock-key", &["bedrock-api-key-"], "+/=", 40..=ANY),
    anywhere("slack-token", &["xoxb-", "xoxp-", "xoxc-", "xoxd-", "xoxe-", "xoxe.xox"], "+/=-%", 24..=ANY),
    word("slack-token", &["xapp-"], "+/=-%", 32..=ANY),
    anywhere("slack-webhook", &["hooks.slack.com/services/"], "+/=", 32..=ANY),
    anywhere("npm-token", &["npm_"], "", 36..=ANY),
    anywhere("pypi-token", &["pypi-AgEIcHlwaS5vcmc"], "_-", 50..=ANY),
    anywhere("cargo-token", &["cio_tp_"], "", 32..=ANY),
    word("cargo-token", &["cio"], "", 32..=32),
];

/// How the prefixes start. A search is fastest for few words, so alike prefixes share one.
#[rustfmt::skip]
pub const CUES: [&str; 26] = [
    "ghs_", "ghp_", "gho_", "ghu_", "ghr_", "github_pat_", "sk-", "AIza", "AQ.", "ya29.", "xai-", "gsk_", "hf_",
    "api_org_", "AKIA", "ASIA", "ABIA", "ACCA", "ABSK", "bedrock-api-key-", "xox", "xapp-", "hooks.slack.com/",
    "npm_", "pypi-", "cio",
];

fn longest_prefix(text: &[u8]) -> Option<(&'static str, &'static TokenShape)> {
    SHAPES
        .iter()
        .flat_map(|shape| shape.prefixes.iter().map(move |prefix| (*prefix, shape)))
        .filter(|(prefix, _)| {
            text.first() == prefix.as_bytes().first() && text.starts_with(prefix.as_bytes())
        })
        .max_by_key(|(prefix, _)| prefix.len())
}

/// The length of the provider's prefix that a value starts with.
pub fn prefix_length(value: &[u8]) -> usize {
    longest_prefix(value).map_or(0, |(prefix, _)| prefix.len())
}

pub fn is_mask_name(name: &str) -> bool {
    SHAPES.iter().any(|shape| shape.name == name)
}

/// Masks the token that starts at a cue, and returns its end.
pub fn read(text: &[u8], cue: Range<usize>, findings: &mut Findings) -> Option<usize> {
    let (prefix, shape) = longest_prefix(&text[cue.start..])?;
    if shape.must_start_word && !starts_word(&text[..cue.start]) {
        return None;
    }
    let body = cue.start + prefix.len();
    let end = body + shape.body_length(&text[body..])?;
    findings.add(cue.start..end, Label::BuiltIn(shape.name));
    Some(end)
}

impl TokenShape {
    /// The length of the token's body, if the text starts with one.
    fn body_length(&self, text: &[u8]) -> Option<usize> {
        let length = text
            .iter()
            .take(self.length.end().saturating_add(1))
            .take_while(|byte| byte.is_ascii_alphanumeric() || self.signs.as_bytes().contains(byte))
            .count();
        let body = &text[..length];
        let is_aws_id = self.name == "aws-key-id";
        if !self.length.contains(&length) || is_aws_id && body.iter().any(u8::is_ascii_lowercase) {
            return None;
        }
        // A last dot ends the sentence.
        Some(
            length
                - body
                    .iter()
                    .rev()
                    .take(3)
                    .take_while(|&&byte| byte == b'.')
                    .count(),
        )
    }
}

/// Whether a word starts after this text. An escape or a colour code ends in a letter or a digit,
/// but is no part of the next word.
fn starts_word(before: &[u8]) -> bool {
    match before {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] | [.., b'\\', b'u', _, _, _, _] => true,
        [rest @ .., last] if last.is_ascii_alphanumeric() => {
            let mut earlier = rest.iter().rev().take(32);
            let opening = earlier.find(|byte| !matches!(byte, b'0'..=b'?'));
            // The escape character, or the end of `\u001b` or `\033`.
            opening == Some(&b'[') && matches!(earlier.next(), Some(0x1b | b'b' | b'B' | b'3'))
        }
        _ => true,
    }
}
