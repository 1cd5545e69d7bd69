//! Finds credentials that nobody declared, by where they stand: in a URL, a cookie, a JWT, a
//! private key, after a provider's prefix, or under a name such as `api-key`.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, Input, MatchKind};
use regex::bytes::{Regex, RegexBuilder};

use super::findings::{Findings, LONG_REACH, Label};
use super::tokens;
use super::words::{is_path, is_random, is_word};

const MASK_NAMES: [&str; 8] = [
    "authorization",
    "aws-secret-key",
    "credential",
    "cookie",
    "jwt",
    "password",
    "private-key",
    "add-mask",
];

/// Reads the text around a cue, adds what it finds, and returns where to search on.
type Reader = fn(&[u8], Range<usize>, &mut Findings) -> Option<usize>;

/// The words that may stand before a credential. A name's first letter is left out, to fit either case.
#[rustfmt::skip]
const CUES: [(&[&str], Reader); 7] = [
    (&tokens::CUES, tokens::read),
    (&["oken", "OKEN", "ecret", "ECRET", "assword", "ASSWORD", "asswd", "assphrase", "key", "Key", "KEY",
       "uthorization", "UTHORIZATION"], read_field),
    (&["ookie", "OOKIE"], read_cookies),
    (&["://"], read_url),
    (&["eyJ"], read_jwt),
    (&["-----BEGIN "], read_private_key),
    (&["::add-mask::"], read_announcement),
];

/// Spaces, quotes with any number of backslashes, and colour codes.
const DECORATION: &str = r#"(?:[ \t"'\\]|(?:\x1b|\\u001[bB])\[[0-9;]*m){0,16}"#;
/// What leads from a name to its value: a sign, or the rest of a HAR file's `"name": …, "value": …`.
const SEPARATOR: &str = r#"(?:\]?[ ]?(?:=>|[:=])|["'],|["']?,?\s*\\*"?value\\*"?[:=])"#;

pub fn compile(pattern: &str) -> Regex {
    let regex = RegexBuilder::new(pattern)
        .unicode(false)
        .multi_line(true)
        .crlf(true)
        .build();
    regex.expect("the pattern is part of pretag")
}

pub fn is_mask_name(name: &str) -> bool {
    MASK_NAMES.contains(&name) || tokens::is_mask_name(name)
}

/// Whether a value holds an address with a login, in any form that curl or pip accept.
pub fn has_login(value: &[u8]) -> bool {
    static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
        compile(
            r"://[^\s/@]*:[^\s/]+@|https?://[^\s/@]{8,}@|(?:^|\s)[\w.%-]+:[^\s/]+@(?:localhost|[\w-]+[.:]\w)",
        )
    });
    value.contains(&b'@') && LOGIN.is_match(value)
}

pub fn find(text: &[u8], findings: &mut Findings) {
    // A search sifts the text by as many bytes as its shortest word has. With three, it stops at
    // much ordinary text, so two searches are faster than one.
    static SETS: LazyLock<[CueSet; 2]> = LazyLock::new(|| {
        [
            CueSet::new(|word| word.len() < 4),
            CueSet::new(|word| word.len() >= 4),
        ]
    });
    let mut next = SETS.each_ref().map(|set| set.find(text, 0));
    while let Some((cue, read)) = next
        .iter()
        .flatten()
        .min_by_key(|(cue, _)| (cue.start, Reverse(cue.end)))
    {
        let from = read(text, cue.clone(), findings).unwrap_or(cue.end);
        for (set, next) in SETS.iter().zip(&mut next) {
            if next.as_ref().is_some_and(|(cue, _)| cue.start < from) {
                *next = set.find(text, from);
            }
        }
    }
}

/// Some of the cues, and the reader for each.
struct CueSet {
    words: AhoCorasick,
    readers: Vec<Reader>,
}

impl CueSet {
    fn new(takes: fn(&str) -> bool) -> Self {
        let (words, readers): (Vec<&str>, Vec<Reader>) = CUES
            .iter()
            .flat_map(|(words, reader)| words.iter().map(|word| (*word, *reader)))
            .filter(|(word, _)| takes(word))
            .unzip();
        let built = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(words);
        Self {
            words: built.expect("a few short words fit an automaton"),
            readers,
        }
    }

    fn find(&self, text: &[u8], from: usize) -> Option<(Range<usize>, Reader)> {
        let cue = self.words.find(Input::new(text).range(from..))?;
        Some((cue.range(), self.readers[cue.pattern().as_usize()]))
    }
}

/// Where the first group of an anchored expression lies, if the expression matches at `start`.
fn group_at(regex: &Regex, text: &[u8], start: usize) -> Option<Range<usize>> {
    let rest = &text[start..];
    // Asking for groups is slower, and most places do not match.
    if !regex.is_match(rest) {
        return None;
    }
    let group = regex.captures(rest)?.get(1)?;
    Some(start + group.start()..start + group.end())
}

/// Whether a name may end at `at`, with a value after it. This spares most prose the expressions.
fn may_precede_value(text: &[u8], at: usize) -> bool {
    match text[at..] {
        [b' ', next, ..] => matches!(next, b'=' | b':' | b' '),
        [next, ..] => b":=\"'\\\x1b\r\n".contains(&next),
        [] => false,
    }
}

fn read_field(text: &[u8], cue: Range<usize>, findings: &mut Findings) -> Option<usize> {
    static VALUE: LazyLock<Regex> = LazyLock::new(|| {
        let scheme =
            format!("(?i:bearer|basic|token|bot|apikey|negotiate|ntlm)(?: |%20){DECORATION}");
        let value = r"(?:[\w.~+/=%!@#^*|-]|\\/)(?:[\w.~+/=%!@#$^*|:-]|\\/)*";
        compile(&format!(
            r#"\A{DECORATION}{SEPARATOR}{DECORATION}(?:\[["'\\]+|b')?(?:{scheme})?({value})"#
        ))
    });
    if !may_precede_value(text, cue.end) {
        return None;
    }
    let name = mask_name(&text[cue.end.saturating_sub(24)..cue.end])?;
    let mut value = group_at(&VALUE, text, cue.end)?;
    if let Some(quoted) = generated_in_quotes(text, value.start) {
        value = quoted;
    }
    let end = value.end;
    value.end -= text[value.clone()]
        .iter()
        .rev()
        .take_while(|byte| b".:".contains(byte))
        .count();
    // A token of a known shape gets its provider's name.
    if let Some(token_end) = tokens::read(text, value.clone(), findings)
        && token_end >= value.end
    {
        return Some(end);
    }
    let before = text[cue.end..value.start].to_ascii_lowercase();
    let is_after_scheme = before.ends_with(b"bearer ") || before.ends_with(b"basic ");
    let is_call = matches!(text.get(end), Some(b'(' | b'[' | b'<'));
    // In a list of strings, the next one is a value only if it looks like one beyond doubt.
    let is_in_list = before.contains(&b',') && !before.contains(&b'v');
    let candidate = &text[value.clone()];
    let is_credential = if is_after_scheme {
        candidate.len() >= 16
            || candidate.len() >= 8 && !candidate[1..].iter().all(u8::is_ascii_lowercase)
    } else {
        !is_call
            && looks_like_credential(candidate)
            && (!is_in_list || candidate.len() >= 16 && is_random(candidate))
    };
    if !is_credential {
        // A short value may be the next name, as in `secret: token=…`.
        return if candidate.len() > 64 {
            Some(end)
        } else {
            None
        };
    }
    findings.add(value, Label::BuiltIn(name));
    Some(end)
}

/// Between quotes, a generated password may hold signs that would end any other value.
fn generated_in_quotes(text: &[u8], start: usize) -> Option<Range<usize>> {
    let quote = *text[..start].last().filter(|byte| b"\"'".contains(byte))?;
    let length = text[start..]
        .iter()
        .take(128)
        .position(|byte| b"\"'\\ \n".contains(byte))?;
    let value = &text[start..start + length];
    let is_closed = text[start + length] == quote || text[start + length] == b'\\';
    let starts_like_code = value.starts_with(b"+");
    if !is_closed || starts_like_code || !is_random(value) {
        return None;
    }
    Some(start..start + length)
}

/// The mask for a value under the name that this text ends in, unless the name is harmless.
fn mask_name(text: &[u8]) -> Option<&'static str> {
    const KEYS: [&str; 9] = [
        "api",
        "access",
        "secret",
        "private",
        "account",
        "subscription",
        "auth",
        "license",
        "master",
    ];
    let mut name = String::from_utf8_lossy(text).to_ascii_lowercase();
    if name.ends_with("authorization") || name.ends_with("-api-key") {
        return Some("authorization");
    }
    name.retain(|character| !matches!(character, '_' | '-'));
    if name.ends_with("secretaccesskey") {
        return Some("aws-secret-key");
    }
    let is_credential = match name.strip_suffix("key") {
        // Caches, maps and keyboards have keys too.
        Some(kind) => KEYS.iter().any(|known| kind.ends_with(known)) || kind.ends_with(['?', '&']),
        // .NET names an assembly by its PublicKeyToken, and an API's next page has a token.
        None if name.ends_with("keytoken") || name.ends_with("pagetoken") => false,
        None => ["token", "secret", "password", "passwd", "passphrase"]
            .iter()
            .any(|known| name.ends_with(known)),
    };
    if is_credential {
        Some("credential")
    } else {
        None
    }
}

/// Source code and prose have names, types, versions and paths where a log has credentials.
fn looks_like_credential(value: &[u8]) -> bool {
    if value.len() < 8 || is_path(value) || value.windows(2).any(|pair| pair == b"::") {
        return false;
    }
    if is_identifier(value) {
        return false;
    }
    let is_dotted = value.contains(&b'.') || value.contains(&b':');
    if value.iter().any(u8::is_ascii_digit) {
        return !is_dotted || value.len() >= 16 && is_random(value);
    }
    // Without digits, only the frequent change of case tells a token from a name in camel case.
    let humps = value
        .array_windows()
        .filter(|[left, right]| left.is_ascii_lowercase() && right.is_ascii_uppercase());
    let is_lower_case = value.iter().all(u8::is_ascii_lowercase);
    value.len() >= 16
        && !is_dotted
        && is_random(value)
        && (is_lower_case || humps.count() * 7 >= value.len())
}

/// Whether a value is words with underscores between them, such as `WIN32_ERROR`.
fn is_identifier(value: &[u8]) -> bool {
    value.contains(&b'_') && value.split(|&byte| byte == b'_').all(is_numbered_word)
}

fn is_numbered_word(part: &[u8]) -> bool {
    let digits = part
        .iter()
        .rev()
        .take(2)
        .take_while(|byte| byte.is_ascii_digit())
        .count();
    digits == part.len() || is_word(&part[..part.len() - digits])
}

/// Reads a `Cookie` or `Set-Cookie` header, or the list under `"cookies"` that browsers' tools write.
fn read_cookies(text: &[u8], cue: Range<usize>, findings: &mut Findings) -> Option<usize> {
    static HEADER: LazyLock<Regex> = LazyLock::new(|| {
        compile(&format!(
            r#"\A{DECORATION}{SEPARATOR}{DECORATION}(?:\[[ "'\\]+)?([\w.-]+=(?:\\?"[\w.~+/=%:|-]+\\?"|[^"'\\\r\n])*)"#
        ))
    });
    static IN_HEADER: LazyLock<Regex> =
        LazyLock::new(|| compile(r#"([\w.-]+)=\\?"?([\w.~+/=%:|!*$-]{8,})"#));
    static LIST: LazyLock<Regex> = LazyLock::new(|| compile(r#"\As\\*"?: ?\[([^\]]*)"#));
    static IN_LIST: LazyLock<Regex> =
        LazyLock::new(|| compile(r#"(value)\\*"?: ?\\*["']([^"'\\\s]{8,})"#));
    const ATTRIBUTES: [&str; 5] = ["path", "domain", "expires", "max-age", "samesite"];
    let (cookies, cookie) = if may_precede_value(text, cue.end) {
        (group_at(&HEADER, text, cue.end)?, &IN_HEADER)
    } else {
        (group_at(&LIST, text, cue.end)?, &IN_LIST)
    };
    for found in cookie.captures_iter(&text[cookies.clone()]) {
        let value = found.get(2)?;
        let is_attribute = ATTRIBUTES
            .iter()
            .any(|name| found[1].eq_ignore_ascii_case(name.as_bytes()));
        if !is_attribute && (looks_like_credential(value.as_bytes()) || is_random(value.as_bytes()))
        {
            findings.add(
                cookies.start + value.start()..cookies.start + value.end(),
                Label::BuiltIn("cookie"),
            );
        }
    }
    Some(cookies.end)
}

/// Reads the password of a URL, or a token in the user's place.
fn read_url(text: &[u8], cue: Range<usize>, findings: &mut Findings) -> Option<usize> {
    let rest = &text[cue.end..];
    let authority = rest.split(ends_authority).next()?;
    let login = &authority[..memchr::memrchr(b'@', authority)?];
    let user = login.split(|&byte| byte == b':').next()?;
    if user.len() >= 16 && is_random(user) {
        findings.add(cue.end..cue.end + user.len(), Label::BuiltIn("password"));
    }
    let password = login.get(user.len() + 1..)?;
    let is_placeholder = matches!(
        password,
        [b'$' | b'{' | b'[' | b'*', ..] | b"%s" | b"password" | b"pass"
    );
    if !is_placeholder {
        findings.add(
            cue.end + user.len() + 1..cue.end + login.len(),
            Label::BuiltIn("password"),
        );
    }
    None
}

fn ends_authority(byte: &u8) -> bool {
    byte.is_ascii_whitespace() || b"/\"\\<>`".contains(byte)
}

fn read_jwt(text: &[u8], cue: Range<usize>, findings: &mut Findings) -> Option<usize> {
    let length = text[cue.start..]
        .iter()
        .take_while(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(byte))
        .count();
    let token = &text[cue.start..cue.start + length];
    let dots = token.iter().rev().take_while(|&&byte| byte == b'.').count();
    if length >= 32
        && token
            .split(|&byte| byte == b'.')
            .filter(|part| part.len() >= 3)
            .count()
            >= 3
    {
        findings.add(cue.start..cue.start + length - dots, Label::BuiltIn("jwt"));
    }
    Some(cue.start + length)
}

/// Reads the base64 after the label of a private key, whatever stands between its lines.
fn read_private_key(text: &[u8], cue: Range<usize>, findings: &mut Findings) -> Option<usize> {
    static LABEL: LazyLock<Regex> =
        LazyLock::new(|| compile(r"\A([A-Z0-9 ]{0,16}PRIVATE KEY(?: BLOCK)?-----)"));
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| compile(r"-----(?:END )?|\\+[nr]|[A-Za-z0-9+/=]+"));
    /// Shorter runs of base64 are also words.
    const LINE: usize = 16;
    /// Room for the headers of an encrypted key, or for a log's prefix on each line.
    const BETWEEN: usize = 160;
    let start = group_at(&LABEL, text, cue.end)?.end;
    let mut body = start..start;
    let mut last_word_end = start;
    let mut is_closed = false;
    for word in WORD.find_iter(&text[start..]) {
        let place = start + word.start()..start + word.end();
        is_closed = place.start > body.end + BETWEEN || word.as_bytes().starts_with(b"-");
        if is_closed {
            // The last line before the closing label may be short.
            if word.as_bytes().ends_with(b"END ") && !body.is_empty() {
                body.end = last_word_end;
            }
            break;
        }
        if word.len() >= LINE {
            body = if body.is_empty() {
                place.clone()
            } else {
                body.start..place.end
            };
        }
        if !word.as_bytes().starts_with(b"\\") {
            last_word_end = place.end;
        }
    }
    if !is_closed && text.len() <= body.end + BETWEEN {
        findings.add_unfinished(start, LONG_REACH);
    }
    findings.add(body.clone(), Label::BuiltIn("private-key"));
    Some(body.end)
}

/// Reads an announcement inside a line, as `set -x` shows it before the line itself comes.
fn read_announcement(text: &[u8], cue: Range<usize>, findings: &mut Findings) -> Option<usize> {
    let value = text[cue.end..]
        .split(|byte| b"\r\n\"'\\".contains(byte))
        .next()?;
    if !value.starts_with(b"$") && looks_like_credential(value) {
        findings.add(cue.end..cue.end + value.len(), Label::BuiltIn("add-mask"));
    }
    Some(cue.end + value.len())
}
