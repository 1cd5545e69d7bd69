//! Puts the real keys into a request, and says how to take them out of its reply.

use std::io;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use http::{HeaderMap, HeaderValue};
use percent_encoding::percent_encode_byte;
use secrecy::ExposeSecret;

use super::stand_in::make_stand_in;
use super::swap::Swaps;
use crate::config::{HostAddress, HostPattern};
use crate::redact::Secret;

const BASIC_SCHEME: &[u8] = b"basic ";
/// The punctuation that the usual encoders of URLs leave as it is.
const UNESCAPED_IN_URLS: [&[u8]; 4] = [b"-_.~", b"-_.~/", b"-_.~!*'()", b"-_.*"];

/// A secret with `hosts`, and its stand-in for one attempt.
pub struct RelayedKey {
    /// What the lane gets, under the secret's name.
    pub stand_in: Secret,
    real: Secret,
    hosts: Vec<HostPattern>,
    to_real: Swaps,
}

impl RelayedKey {
    pub fn new(secret: &Secret, hosts: &[HostPattern]) -> io::Result<Self> {
        let real = secret.value.expose_secret().trim_ascii();
        let stand_in = make_stand_in(real)?;
        let mut to_real = Swaps::default();
        for (from, to) in spellings(&stand_in).iter().zip(&spellings(real)) {
            to_real.add(from, to);
        }
        Ok(Self {
            stand_in: Secret::new(&secret.name, stand_in),
            real: Secret::new(&secret.name, real.to_vec()),
            hosts: hosts.to_vec(),
            to_real,
        })
    }

    fn is_for(&self, host: &HostAddress) -> bool {
        self.hosts.iter().any(|pattern| pattern.matches(host))
    }
}

/// All relayed keys of one attempt.
pub struct RelayedKeys {
    keys: Vec<RelayedKey>,
    /// Replaces every real key with its stand-in.
    pub to_stand_ins: Swaps,
}

/// What became of the keys in one request.
pub struct InsertedKeys {
    /// The names of the secrets that the request now carries.
    pub names: Vec<String>,
    /// Replaces the real keys in the reply.
    pub to_stand_ins: Swaps,
}

impl RelayedKeys {
    pub fn new(keys: Vec<RelayedKey>) -> Self {
        let mut to_stand_ins = Swaps::default();
        for key in &keys {
            let real = key.real.value.expose_secret();
            let stand_in = key.stand_in.value.expose_secret();
            for (from, to) in spellings(real).iter().zip(&spellings(stand_in)) {
                to_stand_ins.add(from, to);
            }
            for (from, to) in base64_cores(real).iter().zip(&base64_cores(stand_in)) {
                to_stand_ins.add(from, to);
            }
        }
        Self { keys, to_stand_ins }
    }

    pub fn hosts(&self) -> Vec<&HostPattern> {
        self.keys.iter().flat_map(|key| &key.hosts).collect()
    }

    /// The first item of any key's `hosts` that stands for this host.
    pub fn pattern_for(&self, host: &HostAddress) -> Option<&HostPattern> {
        let mut patterns = self.keys.iter().flat_map(|key| &key.hosts);
        patterns.find(|pattern| pattern.matches(host))
    }

    /// Replaces the stand-ins of the keys that may go to `host`.
    pub fn insert(
        &self,
        host: &HostAddress,
        headers: &mut HeaderMap,
        query: &mut [u8],
    ) -> InsertedKeys {
        let mut inserted = InsertedKeys {
            names: Vec::new(),
            to_stand_ins: self.to_stand_ins.clone(),
        };
        for key in self.keys.iter().filter(|key| key.is_for(host)) {
            let mut is_carried = key.to_real.apply(query);
            for value in headers.values_mut() {
                is_carried |= swap_in_header(value, &key.to_real);
                is_carried |= swap_in_basic_login(value, &key.to_real, &mut inserted.to_stand_ins);
            }
            if is_carried {
                inserted.names.push(key.real.name.clone());
            }
        }
        inserted
    }
}

/// Returns whether anything was replaced.
pub fn swap_in_header(value: &mut HeaderValue, swaps: &Swaps) -> bool {
    let mut text = value.as_bytes().to_vec();
    let has_replaced = swaps.apply(&mut text);
    if has_replaced {
        set_header(value, &text);
    }
    has_replaced
}

/// Also teaches `back` the whole encoded login, in case the reply repeats it.
fn swap_in_basic_login(value: &mut HeaderValue, swaps: &Swaps, back: &mut Swaps) -> bool {
    let Some((scheme, encoded)) = value.as_bytes().split_at_checked(BASIC_SCHEME.len()) else {
        return false;
    };
    if !scheme.eq_ignore_ascii_case(BASIC_SCHEME) {
        return false;
    }
    let Ok(mut login) = STANDARD.decode(encoded.trim_ascii()) else {
        return false;
    };
    let with_stand_in = STANDARD.encode(&login);
    if !swaps.apply(&mut login) {
        return false;
    }
    let with_key = STANDARD.encode(&login);
    back.add(with_key.as_bytes(), with_stand_in.as_bytes());
    let text = [scheme, with_key.as_bytes()].concat();
    set_header(value, &text);
    true
}

fn set_header(value: &mut HeaderValue, text: &[u8]) {
    // Keys and stand-ins are printable ASCII, so the text is as valid as it was before.
    *value = HeaderValue::from_bytes(text).unwrap_or(HeaderValue::from_static(""));
    value.set_sensitive(true);
}

/// The value as it is, and as JSON and URLs spell it.
fn spellings(value: &[u8]) -> Vec<Vec<u8>> {
    let text = String::from_utf8_lossy(value);
    let in_json = text.replace('\\', r"\\").replace('"', r#"\""#);
    let mut spellings = vec![
        value.to_vec(),
        in_json.replace('/', r"\/").into_bytes(),
        in_json.into_bytes(),
    ];
    for unescaped in UNESCAPED_IN_URLS {
        spellings.push(percent_encode(value, unescaped, str::to_ascii_uppercase));
        spellings.push(percent_encode(value, unescaped, str::to_ascii_lowercase));
    }
    spellings
}

fn percent_encode(value: &[u8], unescaped: &[u8], set_case: fn(&str) -> String) -> Vec<u8> {
    let mut encoded = Vec::new();
    for &byte in value {
        if byte.is_ascii_alphanumeric() || unescaped.contains(&byte) {
            encoded.push(byte);
        } else {
            encoded.extend(set_case(percent_encode_byte(byte)).bytes());
        }
    }
    encoded
}

/// The parts of the value's base64 that do not depend on what stands around it, for each of the
/// three positions at which it can start.
fn base64_cores(value: &[u8]) -> Vec<Vec<u8>> {
    let mut cores = Vec::new();
    for skipped in 0..3 {
        let rest = value.get(skipped..).unwrap_or_default();
        let whole_groups = &rest[..rest.len() - rest.len() % 3];
        cores.push(STANDARD.encode(whole_groups).into_bytes());
        cores.push(URL_SAFE.encode(whole_groups).into_bytes());
    }
    cores
}
