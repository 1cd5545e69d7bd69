//! The parts of a secret that are secret by themselves, and the parts that anyone knows.

use std::ops::Range;

use memchr::memmem;
use serde_json::Value;

use super::shapes;

/// A shorter value turns up in innocent text, where its mask would give it away.
pub const SHORTEST: usize = 8;
/// A JSON leaf of this length is secret whatever its key.
const LONG_LEAF: usize = 16;

pub struct Part {
    pub value: Vec<u8>,
    /// Whether to mask the text itself. A JSON document is masked by its leaves.
    pub plain: bool,
    /// Whether to mask it in base64, hex and UTF-16. A line is covered by the whole.
    pub encoded: bool,
}

/// Empty when the secret is too short to mask.
pub fn parts(secret: &[u8]) -> Vec<Part> {
    let mut parts = Vec::new();
    add(secret, &mut parts);
    parts
}

fn add(value: &[u8], parts: &mut Vec<Part>) {
    let value = value.strip_prefix(b"\xef\xbb\xbf").unwrap_or(value);
    let value = value.trim_ascii();
    if value.len() < SHORTEST {
        return;
    }
    let before = parts.len();
    let document = serde_json::from_slice(value).unwrap_or(Value::Null);
    add_leaves("", &document, parts);
    let plain = parts.len() == before;
    parts.push(Part {
        value: value.to_vec(),
        plain,
        encoded: true,
    });
    if !plain || document.is_object() {
        return;
    }
    for line in lines(value) {
        if line.len() < value.len() && line.len() >= SHORTEST && !is_armour(line) {
            parts.push(Part {
                value: line.to_vec(),
                plain: true,
                encoded: false,
            });
        }
        if let Some(password) = Url::find(line).and_then(|url| url.password) {
            let password = percent_encoding::percent_decode(&line[password]);
            add(&password.collect::<Vec<_>>(), parts);
        } else if line.len() < value.len() {
            add(assigned_credential(line).unwrap_or_default(), parts);
        }
    }
}

fn add_leaves(key: &str, value: &Value, parts: &mut Vec<Part>) {
    match value {
        Value::Object(members) => members.iter().for_each(|(k, v)| add_leaves(k, v, parts)),
        Value::Array(items) => items.iter().for_each(|item| add_leaves(key, item, parts)),
        // An expiry time shares most of its characters with every other time of that day.
        Value::String(leaf) if chrono::DateTime::parse_from_rfc3339(leaf).is_ok() => {}
        Value::String(leaf) if leaf.len() >= LONG_LEAF || names_credential(key.as_bytes()) => {
            add(leaf.as_bytes(), parts);
        }
        _ => {}
    }
}

/// The value in a line such as `password: "…"` or `API_KEY=…`.
fn assigned_credential(line: &[u8]) -> Option<&[u8]> {
    let sign = memchr::memchr2(b'=', b':', line)?;
    names_credential(&line[..sign]).then(|| match line[sign + 1..].trim_ascii() {
        [b'"', value @ .., b'"'] | [b'\'', value @ .., b'\''] | value => value,
    })
}

fn names_credential(key: &[u8]) -> bool {
    let key = key.trim_ascii().to_ascii_lowercase();
    let endings = [
        "password", "passwd", "pass", "phrase", "pwd", "secret", "token", "key", "auth",
    ];
    endings.iter().any(|end| key.ends_with(end.as_bytes()))
}

pub fn lines(value: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = value.split(|byte| matches!(byte, b'\n' | b'\r'));
    lines.map(<[u8]>::trim_ascii)
}

fn is_armour(line: &[u8]) -> bool {
    matches!(&armour(line)[..], [only] if only.len() == line.len())
}

/// The `-----BEGIN …-----` and `-----END …-----` labels.
fn armour(value: &[u8]) -> Vec<Range<usize>> {
    let starts =
        memmem::find_iter(value, "-----BEGIN ").chain(memmem::find_iter(value, "-----END "));
    starts
        .filter_map(|start| Some(start..start + 10 + memmem::find(&value[start + 5..], b"-----")?))
        .collect()
}

/// Marks the bytes that many values share: they alone do not make a fragment of this one.
pub fn public(value: &[u8]) -> Vec<bool> {
    let mut public = vec![false; value.len()];
    public[..shapes::prefix_length(value)].fill(true);
    for label in armour(value) {
        public[label.start..value.len().min(label.end + 1)].fill(true);
    }
    // The header of a JSON web token.
    if let Some(start) = memmem::find(value, b"eyJ")
        && let Some(length) = memmem::find(&value[start..], b".eyJ")
        && !value[start..start + length].contains(&b'\n')
    {
        public[start..start + length + 4].fill(true);
    }
    if let Some(url) = Url::find(value) {
        public[url.scheme].fill(true);
        if url.password.is_some() || url.host.end < value.len() {
            public[url.host].fill(true);
        }
    }
    public
}

struct Url {
    /// With its `://`.
    scheme: Range<usize>,
    password: Option<Range<usize>>,
    /// With the `@` before it and the `/` after it.
    host: Range<usize>,
}

impl Url {
    /// Not a strict parse: real connection strings hold passwords that nobody escaped.
    fn find(text: &[u8]) -> Option<Self> {
        let colon = memmem::find(text, b"://")?;
        let letters = text[..colon].iter().rev();
        let scheme = colon
            - letters
                .take_while(|byte| byte.is_ascii_alphabetic())
                .count()..colon + 3;
        let rest = text[scheme.end..].split(u8::is_ascii_whitespace).next()?;
        let at = memchr::memrchr(b'@', rest);
        let password = at.and_then(|at| match memchr::memchr2(b':', b'/', &rest[..at]) {
            Some(sign) if rest[sign] == b':' => Some(sign + 1..at),
            // A token in the user's place.
            None if at >= LONG_LEAF => Some(0..at),
            _ => None,
        });
        let host = password.as_ref().map_or(0, |password| password.end);
        let end = memchr::memchr2(b'/', b'?', &rest[host..]).map_or(rest.len(), |n| host + n + 1);
        Some(Self {
            password: password.map(|range| scheme.end + range.start..scheme.end + range.end),
            host: scheme.end + host..scheme.end + end,
            scheme,
        })
    }
}
