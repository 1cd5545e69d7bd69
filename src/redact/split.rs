//! Takes a secret apart, and picks the parts that are credentials.
//!
//! A part is a credential because of where it stands (`password=…`, `user:…@host`), or because it
//! looks generated. Neither test needs to know the secret's format.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use regex::bytes::Regex;
use serde_json::Value;

use super::archive::{Budget, Format};
use super::credential::{Credential, CredentialKind, FRAGMENT};
use super::decode;
use super::positions::{compile, has_login};
use super::words::{is_host, is_path, is_random, is_word, letter_runs};

/// How many encodings and documents may lie inside one another.
const DEPTH: usize = 8;
/// How much a secret that is an archive may unpack to.
const UNPACKED: u64 = 1 << 20;

/// A value under a name with one of these endings is a credential, however plain it looks.
const PASSWORD_NAMES: [&str; 10] = [
    "password", "passwd", "pass", "phrase", "pwd", "pw", "pin", "secret", "token", "mnemonic",
];
/// These names also stand before ordinary settings, as in `auth=none`.
const KEY_NAMES: [&str; 10] = [
    "key",
    "auth",
    "authorization",
    "credential",
    "credentials",
    "cookie",
    "session",
    "sig",
    "signature",
    "seed",
];

/// The name in `name=`, `"name": ` or `<name>`.
static NAME: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"(?:^|[\s;&,?{<:])["']?([A-Za-z_-][\w.-]*)["']?[ \t]*[=:>][ \t]*"#));
/// What ends a value without quotes: the next name, a comment, a closing tag or the line.
static VALUE_END: LazyLock<Regex> =
    LazyLock::new(|| compile(r"[ \t;&,]+[A-Za-z_][\w .-]{0,30}=|, +\w+: |[ \t]#|</|[;,]?[ \t]*$"));
/// Places where a password has no `=` or `:` between its name and itself. The group is the password.
static PASSWORD_PLACES: LazyLock<[Regex; 6]> = LazyLock::new(|| {
    [
        // A URL. Real ones hold passwords that nobody escaped, so the last `@` counts.
        r"://[^\s:/@]*(?:@[^\s:/@]*)?:(\S+)@",
        // A login before a host, as proxies and Go's MySQL driver take it, and as Oracle does.
        r"(?:^|[\s=])[a-z][\w.-]*:([^\s:/][^\s:]*)@(?:tcp\(|[\w.-]+[.:/]\w|localhost)",
        r"(?:^|[\s=:])[a-z]\w*/([^\s/]+)@(?://|[\w.-]+[:/]\w)",
        // .pgpass, .netrc and a command line.
        r"^[\w.*-]+:(?:\d+|\*):[^:\n]+:[^:\n]+:(.+)$",
        r"(?:\b(?:login|machine)\s+\S+\s+password|--[a-z-]*(?:password|token|secret))\s+(\S+)",
        // An XML attribute, as NuGet writes it.
        r#"(?i)password"\s+value="([^"]+)""#,
    ]
    .map(compile)
});
static PEM: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"-----BEGIN [A-Z0-9 ]+-----((?s:.)*?)(?:-----END [A-Z0-9 ]+-----|\z)")
});

/// The credentials in a secret, each also in the spellings that decoding a text would give it.
pub fn credentials(secret: &[u8]) -> Vec<Credential> {
    let mut splitter = Splitter::default();
    splitter.add_secret(secret, 0);
    splitter.found
}

#[derive(Default)]
struct Splitter {
    found: Vec<Credential>,
}

impl Splitter {
    /// Adds a value that is known to be secret, in whole or in part.
    fn add_secret(&mut self, value: &[u8], depth: usize) {
        let value = value
            .strip_prefix(b"\xef\xbb\xbf")
            .unwrap_or(value)
            .trim_ascii();
        if value.len() < FRAGMENT && !value.iter().any(u8::is_ascii_graphic) || value == b"{}" {
            return;
        }
        if depth >= DEPTH {
            return self.add_credential(value);
        }
        self.add_decoded(value, depth + 1);
        if is_document_in_base64(value) {
            let encoded = Credential::new(value, CredentialKind::EncodedDocument);
            return self.found.push(encoded);
        }
        if !is_document(value) {
            return self.add_single_value(value);
        }
        let before = self.found.len();
        self.add_document(value, depth + 1);
        let has_parts = self.found.len() > before;
        let is_json = parse_json(value).is_some();
        if !has_parts && !is_json && !is_url(value) {
            self.add_credential(value);
        } else if !has_parts || !is_json && !value.contains(&b'\n') {
            // A line is masked in full too, in case it was split in the wrong place.
            self.found
                .push(Credential::new(value, CredentialKind::Whole));
        }
    }

    fn add_credential(&mut self, value: &[u8]) {
        let credential = Credential::from_text(value);
        self.add_base64_spellings(&credential);
        self.found.push(credential);
        // A search undoes escapes in the text, also those that belong to the credential.
        if let Some(unescaped) = decode::unescape(value)
            && unescaped.bytes.len() >= value.len().min(FRAGMENT / 2)
        {
            self.found.push(Credential::from_text(&unescaped.bytes));
        }
        // Only ASCII reads the same in UTF-16 once the NUL bytes are dropped.
        if let Ok(text) = str::from_utf8(value)
            && !text.is_ascii()
        {
            for order in [u16::to_le_bytes, u16::to_be_bytes] {
                let bytes: Vec<_> = text.encode_utf16().flat_map(order).collect();
                self.found
                    .push(Credential::new(&bytes, CredentialKind::Random));
            }
        }
    }

    /// Base64 that is short, or wrapped in a narrow column, cannot be recognised and decoded.
    fn add_base64_spellings(&mut self, credential: &Credential) {
        const LONGEST: usize = 256;
        let own = &credential.bytes[credential.prefix..];
        if (FRAGMENT / 2..FRAGMENT).contains(&own.len()) {
            self.found.push(Credential::new(
                STANDARD_NO_PAD.encode(own).as_bytes(),
                CredentialKind::Whole,
            ));
        } else if credential.kind == CredentialKind::Random
            && (FRAGMENT..LONGEST).contains(&own.len())
        {
            // Three bytes make a group, and the groups of the text may start at any of them.
            for skipped in 0..3 {
                let groups = own[skipped..].as_chunks::<3>().0.as_flattened();
                self.found.push(Credential::new(
                    STANDARD_NO_PAD.encode(groups).as_bytes(),
                    CredentialKind::Encoded,
                ));
            }
        }
    }

    /// Adds what a value in base64 stands for.
    fn add_decoded(&mut self, value: &[u8], depth: usize) {
        // The labels of a PEM file, and words, are made of the same characters.
        if is_random(value)
            && !value.starts_with(b"-----")
            && let Some(decoded) = decode::whole_base64(value)
        {
            self.add_file(&decoded, depth, &mut Budget(UNPACKED));
        }
    }

    fn add_file(&mut self, content: &[u8], depth: usize, budget: &mut Budget) {
        if str::from_utf8(content).is_ok_and(|text| !text.contains(is_control)) {
            self.add_secret(content, depth);
        } else if depth < DEPTH
            && let Some(format) = Format::detect(content)
            && let Ok(members) = format.unpack(content, budget)
        {
            for content in members.into_iter().filter_map(|member| member.content.ok()) {
                self.add_file(&content, depth + 1, budget);
            }
        } else if content.len() >= FRAGMENT {
            self.found
                .push(Credential::new(content, CredentialKind::Binary));
        }
    }

    /// Adds a value without parts, or the password of `user:password`.
    fn add_single_value(&mut self, value: &[u8]) {
        let Some((user, password)) = split_login(value) else {
            return self.add_credential(value);
        };
        self.add_credential(password);
        // What stands before the colon may also be a key's id, or the start of a password.
        if is_host(user) || !is_random(user) && (user.len() > 4 || password.len() >= FRAGMENT) {
            self.found
                .push(Credential::new(value, CredentialKind::Whole));
        } else {
            self.add_credential(value);
        }
    }

    fn add_document(&mut self, document: &[u8], depth: usize) {
        if let Some(json) = parse_json(document) {
            return self.add_json("", &json, depth);
        }
        for block in PEM.captures_iter(document) {
            self.found.push(Credential::new(
                block[1].trim_ascii(),
                CredentialKind::Random,
            ));
            self.add_decoded(&block[1], depth);
        }
        let document = PEM.replace_all(document, b"\n");
        for place in PASSWORD_PLACES.iter() {
            for found in place.captures_iter(&document) {
                self.add_credential(&found[1]);
            }
        }
        for line in document.split(|&byte| byte == b'\n') {
            self.add_line(line.trim_ascii(), depth);
        }
    }

    fn add_line(&mut self, line: &[u8], depth: usize) {
        let mut value_end = 0;
        for found in NAME.captures_iter(line) {
            let start = found.get_match().end();
            let name = String::from_utf8_lossy(&found[1]);
            let is_only_setting = found.get_match().start() == 0 && !line[start..].contains(&b'=');
            if start < value_end
                || !(is_only_setting || names_credential(&name))
                || line[start..].starts_with(b"//")
            {
                continue;
            }
            let value = value_at_start(&line[start..]);
            value_end = start + value.len();
            self.add_field(&name, value, depth);
        }
        if is_bare_value(line) {
            self.add_secret(line, depth);
        }
        self.add_random_words(line, depth);
    }

    fn add_json(&mut self, name: &str, value: &Value, depth: usize) {
        match value {
            Value::Object(members) => {
                for (name, member) in members {
                    self.add_json(name, member, depth);
                }
            }
            Value::Array(items) => {
                for item in items {
                    self.add_json(name, item, depth);
                }
            }
            Value::String(text) => self.add_field(name, text.trim().as_bytes(), depth),
            Value::Number(number) => self.add_field(name, number.to_string().as_bytes(), depth),
            Value::Bool(_) | Value::Null => {}
        }
    }

    fn add_field(&mut self, name: &str, value: &[u8], depth: usize) {
        const SWITCHES: [&str; 10] = [
            "true", "false", "yes", "no", "null", "none", "0", "1", "|", ">",
        ];
        if is_path(value)
            || SWITCHES
                .iter()
                .any(|switch| value.eq_ignore_ascii_case(switch.as_bytes()))
        {
            return;
        }
        let is_long = value.len() >= FRAGMENT;
        if ends_with_any(name, &PASSWORD_NAMES)
            || ends_with_any(name, &KEY_NAMES) && is_long && !is_word(value)
        {
            self.add_secret(value, depth);
        } else if depth < DEPTH && is_document(value) {
            self.add_document(value, depth + 1);
        } else if !value.iter().any(|byte| b" /:".contains(byte)) && looks_generated(value) {
            self.add_secret(value, depth);
        } else {
            self.add_random_words(value, depth);
        }
    }

    fn add_random_words(&mut self, text: &[u8], depth: usize) {
        for word in text.split(is_separator).filter(|word| !is_path(word)) {
            // Base64 has slashes too, but no dots, and hardly ever a long word before one.
            let first = word.split(|&byte| byte == b'/').next().unwrap_or_default();
            let is_address = word.starts_with(b"//")
                || word.contains(&b'.')
                || first.len() > 5 && is_word(first);
            for part in word.split(|&byte| is_address && byte == b'/') {
                if looks_generated(part) {
                    self.add_secret(part, depth);
                }
            }
        }
    }
}

fn is_separator(byte: &u8) -> bool {
    byte.is_ascii_whitespace() || b"\"'`,;:&?@%<>()[]{}=|".contains(byte)
}

fn is_control(character: char) -> bool {
    character.is_control() && !character.is_whitespace()
}

fn split_login(value: &[u8]) -> Option<(&[u8], &[u8])> {
    let colon = memchr::memchr(b':', value)?;
    let user = &value[..colon];
    let password = &value[colon + 1..];
    let is_name = user
        .iter()
        .all(|byte| byte.is_ascii_alphanumeric() || b"._-@+".contains(byte));
    let is_port = is_host(user) && password.iter().all(u8::is_ascii_digit);
    if !is_name || is_port || is_path(value) || password.len() < FRAGMENT / 2 {
        return None;
    }
    Some((user, password))
}

/// Whether a line is nothing but a value, as in a list of passwords, recovery codes or seed words.
fn is_bare_value(line: &[u8]) -> bool {
    let words: Vec<_> = line.split(|&byte| byte == b' ').collect();
    match words[..] {
        [word] => {
            let is_plain = is_host(word) || is_word(word) && word.len() <= 12;
            word.len() >= FRAGMENT && !is_plain && !word.iter().any(|byte| b"\t=:<[".contains(byte))
        }
        _ => words.len() >= 4 && words.into_iter().all(is_word),
    }
}

fn looks_generated(value: &[u8]) -> bool {
    value.len() >= FRAGMENT && is_random(value) && !is_host(value)
}

/// Whether a value has parts. A generated password may hold `=` or `:` too, so the signs alone prove nothing.
fn is_document(value: &[u8]) -> bool {
    if !value.iter().any(|byte| b"\n:=@< [".contains(byte)) {
        return false;
    }
    if value.contains(&b'\n') || is_url(value) || has_login(value) || parse_json(value).is_some() {
        return true;
    }
    let mut plain_names = 0;
    for found in NAME.captures_iter(value) {
        let name = &found[1];
        // In `token:abc`, the first word is more likely a user's name.
        let is_login = found[0].ends_with(b":");
        let is_plain = !is_random(name) && letter_runs(name).any(|run| run.len() >= 3);
        if is_plain && !is_login {
            plain_names += if names_credential(&String::from_utf8_lossy(name)) {
                2
            } else {
                1
            };
        }
    }
    plain_names >= 2
        || PEM.is_match(value)
        || PASSWORD_PLACES.iter().any(|place| place.is_match(value))
}

fn is_document_in_base64(value: &[u8]) -> bool {
    // A shorter value may be a token that decodes to text by chance.
    value.len() >= 4 * FRAGMENT
        && decode::whole_base64(value)
            .is_some_and(|decoded| decoded.is_ascii() && is_document(decoded.trim_ascii()))
}

fn is_url(value: &[u8]) -> bool {
    memchr::memmem::find(value, b"://").is_some()
}

fn parse_json(value: &[u8]) -> Option<Value> {
    match value.first() {
        Some(b'{' | b'[') => serde_json::from_slice(value).ok(),
        _ => None,
    }
}

fn names_credential(name: &str) -> bool {
    ends_with_any(name, &PASSWORD_NAMES) || ends_with_any(name, &KEY_NAMES)
}

fn ends_with_any(name: &str, endings: &[&str]) -> bool {
    let name = name.to_ascii_lowercase();
    endings.iter().any(|ending| name.ends_with(ending))
}

/// The value that a text starts with, without its quotes or ODBC's braces.
fn value_at_start(text: &[u8]) -> &[u8] {
    let closer = match text.first() {
        Some(b'{') => Some(b'}'),
        Some(&quote @ (b'"' | b'\'')) => Some(quote),
        _ => None,
    };
    if let Some(closer) = closer
        && let Some(end) = (1..text.len()).find(|&at| text[at] == closer && text[at - 1] != b'\\')
    {
        return &text[1..end];
    }
    &text[..VALUE_END.find(text).map_or(text.len(), |end| end.start())]
}
